//! A smooth zoom and pan from one camera to another (van Wijk and Nuij, 2003).

use glam::DVec2;

use super::{Camera, shift_to_nearest_copy};

/// How far a flight zooms out on its way. The paper's testers liked this value best.
const RHO: f64 = std::f64::consts::SQRT_2;

#[derive(Clone, Copy, Debug)]
pub struct Flight {
    from: Camera,
    to: Camera,
    /// The offset from one centre to the other, the short way round the world.
    offset: DVec2,
    /// The paper's r0 and r1. `None` if the flight only zooms.
    ends: Option<[f64; 2]>,
}

impl Flight {
    /// `width` is that of the picture, in logical pixels.
    pub fn new(from: Camera, to: Camera, width: f64) -> Self {
        let offset = to.center - from.center + DVec2::X * shift_to_nearest_copy(to.center.x, from.center.x);
        let [first, last] = [from, to].map(|camera| width * camera.resolution());
        let span = RHO * RHO * offset.length();
        let end = |width: f64, sign: f64| {
            -((last * last - first * first + sign * span * span) / (2.0 * width * span)).asinh()
        };
        let ends = (span > 1e-4 * first.max(last)).then(|| [end(first, 1.0), end(last, -1.0)]);
        Self { from, to, offset, ends }
    }

    /// The path's length: about how many widths of the picture pass by.
    pub fn length(self) -> f64 {
        let zoomed = (self.to.zoom - self.from.zoom).abs() * std::f64::consts::LN_2;
        self.ends.map_or(zoomed, |[first, last]| last - first) / RHO
    }

    /// The camera at `share` of the flight, from 0 to 1, at a speed that looks even.
    pub fn at(self, share: f64) -> Camera {
        let Self { from, to, offset, ends } = self;
        let (covered, zoom) = match ends {
            _ if share >= 1.0 => return to,
            None => (share, from.zoom + (to.zoom - from.zoom) * share),
            Some([first, last]) => {
                let now = first + (last - first) * share;
                let covered = (now - first).sinh() * last.cosh() / ((last - first).sinh() * now.cosh());
                (covered, from.zoom + (now.cosh() / first.cosh()).log2())
            }
        };
        let turn = to.turned(to.bearing - from.bearing, 0.0).bearing;
        Camera::new(from.center + offset * covered, zoom)
            .turned(from.bearing + turn * share, from.pitch + (to.pitch - from.pitch) * share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LonLat;

    #[test]
    fn a_flight_joins_its_ends_without_a_jump_and_takes_the_short_way() {
        let at = |lon, lat, zoom| Camera::new(LonLat { lon, lat }.to_world(), zoom);
        let trips = [
            [at(179.0, -17.0, 9.0), at(-172.0, -13.0, 12.0)],
            [at(11.0, 43.0, 2.0), at(11.0, 43.0, 18.0)],
            [at(11.25, 43.77, 21.0), at(139.7, 35.7, 20.0)],
        ];
        for [from, to] in trips {
            let cameras: Vec<_> =
                (0..=2000).map(|step| Flight::new(from, to, 1280.0).at(f64::from(step) / 2000.0)).collect();
            assert!(cameras[0].center.distance(from.center) < 1e-3 && cameras[2000] == to);
            for pair in cameras.windows(2) {
                let pixels = Flight::new(pair[0], pair[1], 1280.0).offset.length() / pair[0].resolution();
                assert!(pixels < 25.0 && (pair[0].zoom - pair[1].zoom).abs() < 0.03, "{pair:?}");
            }
        }
        let [short, _, long] = trips.map(|[from, to]| Flight::new(from, to, 1280.0).at(0.5).zoom);
        assert!(short > 5.0 && long < 4.0);
    }
}
