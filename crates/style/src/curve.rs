//! Interpolation between values at stops.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Easing {
    Step,
    /// Interpolation with this base; 1 is linear.
    Exponential(f64),
    /// The control points of a cubic Bézier curve.
    Bezier([f64; 4]),
}

#[derive(Clone, Debug)]
pub struct Curve<T> {
    pub easing: Easing,
    /// At least one stop, in ascending order of input.
    pub stops: Vec<Stop<T>>,
}

#[derive(Clone, Debug)]
pub struct Stop<T> {
    pub input: f64,
    pub output: T,
}

impl<T> Curve<T> {
    pub fn constant(value: T) -> Self {
        Self { easing: Easing::Step, stops: vec![Stop { input: 0.0, output: value }] }
    }

    pub fn outputs(&self) -> impl Iterator<Item = &T> {
        self.stops.iter().map(|stop| &stop.output)
    }

    /// The indices of the stops on either side of `input`, and the share of the second.
    pub fn locate(&self, input: f64) -> ([usize; 2], f64) {
        let after = self.stops.partition_point(|stop| stop.input <= input);
        if after == 0 || after == self.stops.len() || self.easing == Easing::Step {
            return ([after.saturating_sub(1); 2], 0.0);
        }
        let (from, to) = (self.stops[after - 1].input, self.stops[after].input);
        let linear = (input - from) / (to - from);
        let share = match self.easing {
            Easing::Exponential(base) if (base - 1.0).abs() > 1e-9 => {
                (base.powf(input - from) - 1.0) / (base.powf(to - from) - 1.0)
            }
            Easing::Bezier(controls) => bezier(controls, linear),
            _ => linear,
        };
        ([after - 1, after], if share.is_finite() { share } else { linear })
    }
}

fn bezier([x1, y1, x2, y2]: [f64; 4], x: f64) -> f64 {
    let at = |first: f64, second: f64, time: f64| {
        3.0 * (1.0 - time) * time * ((1.0 - time) * first + time * second) + time.powi(3)
    };
    let halve = |time: f64, halving: i32| time + 0.5_f64.powi(halving).copysign(x - at(x1, x2, time));
    at(y1, y2, (2..24).fold(0.5, halve))
}
