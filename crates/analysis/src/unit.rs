//! What a column's numbers mean, and how they are written.

use chrono::{DateTime, NaiveDateTime};
use mapsieve_filter::{Zone, units_per_second};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Text,
    Whole,
    Real,
    /// Units since 1970. Times are shown in their zone, as filters read them, or else as stored.
    Time {
        per_second: f64,
        zone: Option<Zone>,
    },
}

impl Unit {
    /// The unit on a timeline: large numbers count from 1970, and small ones, such as years, stay as they are.
    pub fn as_time(self, [from, to]: [f64; 2]) -> Self {
        match (self, from.abs().max(to.abs())) {
            (Self::Whole | Self::Real, size @ 1e8..) => {
                Self::Time { per_second: units_per_second(size), zone: Some(Zone::UTC) }
            }
            _ => self,
        }
    }

    pub fn zone(self) -> Option<Zone> {
        if let Self::Time { zone, .. } = self { zone } else { None }
    }

    /// A field's name, followed by the zone in which its times are shown if they have one.
    pub fn title(self, field: &str) -> String {
        self.zone().map_or(field.into(), |zone| format!("{field} ({zone})"))
    }

    /// A time's date and time of day, as it is stored.
    fn stored(self, value: f64) -> Option<NaiveDateTime> {
        let Self::Time { per_second, .. } = self else { return None };
        Some(DateTime::from_timestamp_millis((value / per_second * 1e3).round() as i64)?.naive_utc())
    }

    /// Moves a value by as much as `change` moves its time in the zone.
    fn moved(self, value: f64, change: fn(Zone, NaiveDateTime) -> Option<NaiveDateTime>) -> f64 {
        let Self::Time { per_second, zone: Some(zone) } = self else { return value };
        let shift = self.stored(value).and_then(|stored| Some(change(zone, stored)? - stored));
        value + shift.map_or(0.0, |shift| shift.num_seconds() as f64 * per_second)
    }

    /// What the zone's clocks show at a time, in the same units.
    pub(crate) fn to_clock(self, value: f64) -> f64 {
        self.moved(value, Zone::clock)
    }

    /// The time at which the zone's clocks show `clock`.
    pub(crate) fn to_instant(self, clock: f64) -> f64 {
        self.moved(clock, Zone::instant)
    }

    /// The same unit with clocks that never change from how they are set at `value`.
    pub(crate) fn fixed_at(self, value: f64) -> Self {
        let Self::Time { per_second, zone: Some(_) } = self else { return self };
        let offset = ((self.to_clock(value) - value) / per_second).round();
        Self::Time { per_second, zone: Some(Zone::Fixed(offset as i32)) }
    }

    /// Writes a value with enough digits to tell apart values that lie `step` from each other.
    pub fn label(self, value: f64, step: f64) -> String {
        if let Self::Time { per_second, .. } = self
            && let Some(clock) = self.stored(self.to_clock(value))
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
