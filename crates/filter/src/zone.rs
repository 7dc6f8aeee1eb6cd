//! Time zones: from an instant to what a clock shows, and back.

use std::fmt::{self, Display};

use arrow_schema::DataType;
use chrono::{FixedOffset, MappedLocalTime, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use mapsieve_core::{Error, Result};
use mapsieve_formats::attributes::value_type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Seconds east of UTC, less than a day.
    Fixed(i32),
    Named(Tz),
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    /// Reads `Z`, an offset such as `-05` or `+05:30`, or a name such as `Europe/Paris` in any case.
    pub fn parse(text: &str) -> Option<Self> {
        if ["Z", "UTC", "GMT", "Etc/UTC"].iter().any(|name| name.eq_ignore_ascii_case(text)) {
            return Some(Self::UTC);
        }
        let Some(digits) = text.strip_prefix(['+', '-']) else {
            let in_any_case =
                || TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(text)).copied();
            return text.parse().ok().or_else(in_any_case).map(Self::Named);
        };
        let parts = digits.split_once(':').or(digits.split_at_checked(2).filter(|_| digits.len() == 4));
        let (hours, minutes) = parts.unwrap_or((digits, "0"));
        let below = |text: &str, limit| text.parse::<u8>().ok().filter(|&n| n < limit).map(i32::from);
        let seconds = below(hours, 24)? * 3600 + below(minutes, 60)? * 60;
        Some(Self::Fixed(if text.starts_with('-') { -seconds } else { seconds }))
    }

    /// The zone of a column, if it holds timestamps that have one.
    pub fn of(kind: &DataType) -> Result<Option<Self>> {
        let DataType::Timestamp(_, Some(name)) = value_type(kind) else { return Ok(None) };
        Self::parse(name)
            .map(Some)
            .ok_or_else(|| Error::malformed(format!("the time zone '{name}' is unknown")))
    }

    /// How far the zone's clocks are ahead of UTC at an instant.
    pub fn offset(self, utc: NaiveDateTime) -> FixedOffset {
        match self {
            Self::Fixed(seconds) => FixedOffset::east_opt(seconds).unwrap_or(chrono::Utc.fix()),
            Self::Named(zone) => zone.offset_from_utc_datetime(&utc).fix(),
        }
    }

    /// What the zone's clocks show at an instant.
    #[inline]
    pub fn clock(self, utc: NaiveDateTime) -> Option<NaiveDateTime> {
        if self == Self::UTC { Some(utc) } else { utc.checked_add_offset(self.offset(utc)) }
    }

    /// The instant at which the zone's clocks show a time. As in DuckDB, a time that they show twice is the later
    /// one, and a time that they skip is read with the offset from before the change.
    pub fn instant(self, clock: NaiveDateTime) -> Option<NaiveDateTime> {
        let offset = match self {
            Self::Fixed(_) => self.offset(clock),
            Self::Named(zone) => match zone.offset_from_local_datetime(&clock) {
                MappedLocalTime::Single(offset) | MappedLocalTime::Ambiguous(_, offset) => offset.fix(),
                MappedLocalTime::None => self.offset(clock.checked_sub_signed(TimeDelta::days(1))?),
            },
        };
        clock.checked_sub_offset(offset)
    }

    /// The name as Arrow's types spell it.
    pub(crate) fn arrow_name(self) -> String {
        match self {
            Self::Fixed(_) => self.offset(NaiveDateTime::default()).to_string(),
            Self::Named(zone) => zone.name().into(),
        }
    }
}

impl Display for Zone {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::UTC => out.write_str("UTC"),
            Self::Fixed(_) => write!(out, "UTC{}", self.arrow_name()),
            Self::Named(zone) => out.write_str(zone.name()),
        }
    }
}
