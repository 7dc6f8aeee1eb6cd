//! What a column's numbers mean, and how they are written.

use mapsieve_filter::Moment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Text,
    Whole,
    Real,
    /// Units since 1970. Times with a zone are shown in UTC, and others as stored.
    Time {
        per_second: f64,
        has_zone: bool,
    },
}

impl Unit {
    /// The unit on a timeline: large numbers count from 1970, and small ones, such as years, stay as they are.
    pub fn as_time(self, [from, to]: [f64; 2]) -> Self {
        match (self, from.abs().max(to.abs())) {
            (Self::Whole | Self::Real, size @ 1e8..) => {
                Self::Time { per_second: Moment::units_per_second(size), has_zone: true }
            }
            _ => self,
        }
    }

    /// Writes a value with enough digits to tell apart values that lie `step` from each other.
    pub fn label(self, value: f64, step: f64) -> String {
        if let Self::Time { per_second, .. } = self
            && let Some(clock) =
                (Moment { wall: (value / per_second * 1e3).round() as i128 * 1_000_000, offset: None })
                    .clock()
        {
            let pattern = match step / per_second {
                86_400.0.. => "%Y-%m-%d",
                60.0.. => "%Y-%m-%d %H:%M",
                1.0.. => "%Y-%m-%d %H:%M:%S",
                _ => "%Y-%m-%d %H:%M:%S%.3f",
            };
            return clock.format(pattern).to_string();
        }
        let decimals = if step > 0.0 { (-step.log10()).ceil().max(0.0) as usize } else { 6 };
        if value != 0.0 && (value.abs() >= 1e16 || decimals > 12) {
            return format!("{value:.3e}");
        }
        let digits = format!("{value:.decimals$}");
        let digits = if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
        match digits.parse::<u64>() {
            // Years stay whole.
            Ok(whole @ 10_000..) => mapsieve_core::text::grouped(whole),
            _ if digits == "-0" => "0".into(),
            _ => digits.into(),
        }
    }
}

/// The least of 1, 2 or 5 times a power of ten that is at least `step`.
pub fn round_step(step: f64) -> f64 {
    let power = 10_f64.powf(step.log10().floor());
    let round = [power, 2.0 * power, 5.0 * power].into_iter().find(|&round| round >= step);
    round.unwrap_or(10.0 * power)
}

/// The `count`th multiple of a round step, as it would be typed.
pub fn multiple(count: f64, step: f64) -> f64 {
    if step < 1.0 { count / step.recip().round() } else { count * step }
}
