//! Single dates, times and intervals: reading, adding and writing them.

use arrow_buffer::IntervalMonthDayNano as Interval;
use chrono::{DateTime, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};

use crate::types::Type;
use crate::zone::Zone;

/// In nanoseconds.
pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// A date as it was written, with its time of day and its zone if it has them.
pub struct Written {
    pub clock: NaiveDateTime,
    has_time: bool,
    pub zone: Option<Zone>,
}

impl Written {
    /// Reads ISO 8601, and also slashes for its dashes and a zone's name for its offset.
    pub fn parse(text: &str) -> Option<Self> {
        let rest = &mut text.trim();
        let year = digits(rest, 4, 4)?;
        let [month, day] = if rest.starts_with(['-', '/']) {
            [after(rest, &['-', '/'])?, after(rest, &['-', '/'])?]
        } else {
            [digits(rest, 2, 2)?, digits(rest, 2, 2)?]
        };
        let midnight =
            NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?.and_time(NaiveTime::MIN);
        if rest.is_empty() {
            return Some(Self { clock: midnight, has_time: false, zone: None });
        }
        *rest = rest.strip_prefix(['T', 't', ' '])?.trim_start();
        let compact = |rest: &mut &str| {
            let [hours, minutes, seconds] = [digits(rest, 2, 2)?, digits(rest, 2, 2)?, digits(rest, 2, 2)?];
            (minutes < 60 && seconds < 60).then_some(hours * HOUR + minutes * MINUTE + seconds * SECOND)
        };
        let is_compact = rest.as_bytes().get(..3).is_some_and(|start| start.iter().all(u8::is_ascii_digit));
        let time = if is_compact { compact(rest) } else { clock(rest) }.filter(|&time| time <= DAY)?;
        let zone = if rest.is_empty() { None } else { Some(Zone::parse(rest.trim_start())?) };
        Some(Self { clock: midnight + TimeDelta::nanoseconds(time), has_time: true, zone })
    }

    /// The narrowest type that holds it.
    pub fn kind(&self) -> Type {
        let is_fine = !self.clock.nanosecond().is_multiple_of(1000);
        if self.has_time { Type::Timestamp { is_fine, zone: self.zone } } else { Type::Date }
    }

    /// Its value in a column that has the zone `column`. In one without a zone, that is the time as it was written.
    pub fn stored(&self, column: Option<Zone>) -> Option<NaiveDateTime> {
        column.map_or(Some(self.clock), |column| self.zone.unwrap_or(column).instant(self.clock))
    }
}

/// Takes a number of `least` to `most` digits from the start of `rest`.
fn digits(rest: &mut &str, least: usize, most: usize) -> Option<i64> {
    let count = rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
    let number = rest.bytes().take(count).fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
    *rest = &rest[count..];
    (count >= least).then_some(number)
}

fn after(rest: &mut &str, marks: &[char]) -> Option<i64> {
    *rest = rest.strip_prefix(marks)?;
    digits(rest, 1, 2)
}

/// Takes `9:00`, `09:00:05.25` or `9:00 PM` from the start of `rest`, as nanoseconds.
fn clock(rest: &mut &str) -> Option<i64> {
    let (mut hours, minutes) = (digits(rest, 1, 6)?, after(rest, &[':']).filter(|&minutes| minutes < 60)?);
    let seconds =
        if rest.starts_with(':') { after(rest, &[':']).filter(|&seconds| seconds <= 60)? } else { 0 };
    let mut fraction = 0;
    if let Some(tail) = rest.strip_prefix('.') {
        *rest = tail;
        fraction = digits(rest, 1, 9)? * 10_i64.pow((9 + rest.len() - tail.len()) as u32);
        *rest = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
    }
    if let Some(half) = ["AM", "PM"].iter().position(|half| half.eq_ignore_ascii_case(rest.trim_start())) {
        hours = (hours <= 12).then_some(hours % 12 + 12 * half as i64)?;
        *rest = "";
    }
    Some(hours * HOUR + minutes * MINUTE + seconds * SECOND + fraction)
}

/// Reads a time of day as nanoseconds. Hours may go beyond 24, as they do in timetables.
pub fn parse_time(text: &str) -> Option<i64> {
    let rest = &mut text.trim();
    clock(rest).filter(|_| rest.is_empty() || Zone::parse(rest.trim_start()).is_some())
}

/// Reads `3 days`, `1 hour 30 minutes`, `1:30:00` or `2 days 1:30:00`.
pub fn parse_interval(text: &str) -> Option<Interval> {
    let text = text.trim();
    let (start, last) = text.rsplit_once(' ').unwrap_or(("", text));
    let time = last.strip_prefix('-').map_or(parse_time(last), |last| parse_time(last).map(|time| -time));
    let words = if time.is_some() { start } else { text };
    let counted = match words {
        "" if time.is_some() => Interval::ZERO,
        // Arrow would take a number without a unit for months.
        _ if !words.ends_with(char::is_alphabetic) => return None,
        _ => arrow_cast::parse::parse_interval_month_day_nano(words).ok()?,
    };
    counted.checked_add(Interval::new(0, 0, time.unwrap_or(0)))
}

/// Guesses how many of a number's units make a second, taking it for a time between 1970 and the year 5000.
pub fn units_per_second(magnitude: f64) -> f64 {
    [1.0, 1e3, 1e6].into_iter().find(|units| magnitude.abs() < 1e11 * units).unwrap_or(1e9)
}

/// The time that lies `ticks` after 1970, where `per_second` of them make a second.
#[inline]
pub fn from_ticks(ticks: i64, per_second: i64) -> Option<NaiveDateTime> {
    let nanoseconds = ticks.rem_euclid(per_second) * (SECOND / per_second);
    Some(DateTime::from_timestamp(ticks.div_euclid(per_second), nanoseconds as u32)?.naive_utc())
}

/// Reads the digits of 20241231 or 20241231235959 as a date.
pub fn from_digits(number: i64) -> Option<NaiveDateTime> {
    let (date, time) = match number {
        10_000_101..=29_991_231 => (number, 0),
        10_000_101_000_000..=29_991_231_235_959 => (number / 1_000_000, number % 1_000_000),
        _ => return None,
    };
    let pairs = |number: i64| [number / 10_000, number / 100 % 100, number % 100].map(|part| part as u32);
    let ([year, month, day], [hour, minute, second]) = (pairs(date), pairs(time));
    NaiveDate::from_ymd_opt(year as i32, month, day)?.and_hms_opt(hour, minute, second)
}

pub fn since_midnight(clock: NaiveDateTime) -> i64 {
    i64::from(clock.num_seconds_from_midnight()) * SECOND + i64::from(clock.nanosecond())
}

/// An interval of so many nanoseconds, in days and the rest.
#[inline]
pub fn interval_of(nanoseconds: i128) -> Option<Interval> {
    // Dividing 128 bits is slow.
    let days =
        i64::try_from(nanoseconds).map_or_else(|_| nanoseconds / i128::from(DAY), |n| (n / DAY).into());
    Some(Interval::new(0, days.try_into().ok()?, (nanoseconds - days * i128::from(DAY)) as i64))
}

/// The nanoseconds by which intervals are compared, with 30 days to a month.
#[inline]
pub fn length_of(interval: Interval) -> i128 {
    let days = i64::from(interval.months) * 30 + i64::from(interval.days);
    i128::from(days) * i128::from(DAY) + i128::from(interval.nanoseconds)
}

/// Multiplies an interval. Parts of months become days, and parts of days become microseconds.
pub fn scaled(interval: Interval, factor: f64) -> Option<Interval> {
    let months = f64::from(interval.months) * factor;
    let days = f64::from(interval.days) * factor + (months.fract() * 30e6).round() / 1e6;
    let microseconds = interval.nanoseconds as f64 / 1e3 * factor + days.fract() * 86_400e6;
    let whole = |count: f64| i32::try_from(count as i64).ok();
    let nanoseconds = (microseconds.round() as i64).checked_mul(1000)?;
    Some(Interval::new(whole(months)?, whole(days)?, nanoseconds)).filter(|_| factor.is_finite())
}

/// Adds an interval to an instant. Months and days keep the zone's time of day, and the rest is time that passes.
pub fn add(utc: NaiveDateTime, interval: Interval, zone: Zone) -> Option<NaiveDateTime> {
    let Interval { months, days, nanoseconds } = interval;
    let add_months = |utc: NaiveDateTime| {
        let count = Months::new(months.unsigned_abs());
        match months {
            0 => Some(utc),
            1.. => zone.instant(zone.clock(utc)?.checked_add_months(count)?),
            _ => zone.instant(zone.clock(utc)?.checked_sub_months(count)?),
        }
    };
    let add_days = |utc: NaiveDateTime| {
        let later = utc.checked_add_signed(TimeDelta::days(days.into()))?;
        if days == 0 || zone.offset(later) == zone.offset(utc) {
            return Some(later);
        }
        zone.instant(later.checked_add_offset(zone.offset(utc))?)
    };
    let add_rest = |utc: NaiveDateTime| utc.checked_add_signed(TimeDelta::nanoseconds(nanoseconds));
    // In a named zone, DuckDB takes the steps in the other order when it goes back.
    if matches!(zone, Zone::Named(_)) && (months < 0 || days < 0 || nanoseconds < 0) {
        add_months(add_days(add_rest(utc)?)?)
    } else {
        add_rest(add_days(add_months(utc)?)?)
    }
}

/// The interval that [`add`] would take from one instant to another: whole days of the zone, and the rest.
pub fn between(from: NaiveDateTime, to: NaiveDateTime, zone: Zone) -> Option<Interval> {
    if to < from {
        return between(to, from, zone)?.checked_neg();
    }
    let most = (to - from).num_days() as i32 + 1;
    (0..=most).rev().find_map(|days| {
        let reached = add(from, Interval::new(0, days, 0), zone).filter(|&reached| reached <= to)?;
        Some(Interval::new(0, days, (to - reached).num_nanoseconds()?))
    })
}

/// Writes nanoseconds as `09:00:05.25`.
pub fn time_text(time: i64) -> String {
    let (sign, time) = (if time < 0 { "-" } else { "" }, time.saturating_abs());
    let text = format!("{sign}{:02}:{:02}:{:02}", time / HOUR, time / MINUTE % 60, time / SECOND % 60);
    match time % SECOND {
        0 => text,
        fraction => format!("{text}.{fraction:09}").trim_end_matches('0').into(),
    }
}

pub fn timestamp_text(utc: NaiveDateTime, zone: Option<Zone>) -> Option<String> {
    let clock = zone.unwrap_or(Zone::UTC).clock(utc)?;
    let offset = zone.map(|zone| zone.offset(utc).to_string()).unwrap_or_default();
    let offset = offset.strip_suffix(":00").unwrap_or(&offset);
    Some(format!("{} {}{offset}", clock.date(), time_text(since_midnight(clock))))
}

pub fn interval_text(Interval { months, days, nanoseconds }: Interval) -> String {
    let counts = [(months / 12, "year"), (months % 12, "month"), (days, "day")];
    let counted = |(count, unit): (i32, _)| {
        (count != 0).then(|| format!("{count} {unit}{}", if count.unsigned_abs() == 1 { "" } else { "s" }))
    };
    let time = (nanoseconds != 0 || (months, days) == (0, 0)).then(|| time_text(nanoseconds));
    counts.into_iter().filter_map(counted).chain(time).collect::<Vec<_>>().join(" ")
}
