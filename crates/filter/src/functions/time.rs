//! Functions that make times and intervals, or move them.

use std::sync::Arc;
use std::time::SystemTime;

use arrow_array::cast::AsArray;
use arrow_array::types::IntervalMonthDayNanoType;
use arrow_array::{IntervalMonthDayNanoArray, TimestampMicrosecondArray};
use chrono::{NaiveDate, NaiveTime, TimeDelta};

use super::calendar::{self, adjust, month_start, months_of, part_named, part_of};
use super::table::Function;
use crate::arguments::Row;
use crate::arithmetic::{Operator, arithmetic, scale};
use crate::convert::{Mode, as_number, as_time, call, cast, convert, from_epoch};
use crate::evaluate::apply;
use crate::node::{Bound, Node};
use crate::times::{DAY, HOUR, MINUTE, SECOND, length_of};
use crate::types::Type::{self, Date, Double, Int};
use crate::zone::Zone;

pub const FUNCTIONS: &[Function] = &[
    ("date_part datepart", 2..=2, |mut x| calendar::extract(part_of(&x.remove(0))?, x.remove(0))),
    ("date_trunc datetrunc", 2..=2, |mut x| calendar::truncate(part_of(&x.remove(0))?, x.remove(0))),
    ("date_diff datediff", 3..=3, |mut x| calendar::difference(part_of(&x.remove(0))?, x)),
    ("date_add", 2..=2, |mut x| arithmetic(Operator::Add, x.remove(0), x.remove(0))),
    ("time_bucket", 2..=2, |mut x| bucket(x.remove(0), x.remove(0))),
    ("date", 1..=1, |mut x| convert(x.remove(0), &Date)),
    ("timestamp datetime", 1..=1, |mut x| as_time(x.remove(0))),
    ("last_day", 1..=1, |x| {
        call(x, &[Date], Date, |a| a.map(|row| month_start(months_of(row.stored(0)?) + 1)?.pred_opt()))
    }),
    ("make_date", 3..=3, |x| call(x, &[Int, Int, Int], Date, |a| a.map(date_in))),
    ("make_time", 3..=3, |x| call(x, &[Int, Int, Double], Type::Time, |a| a.map(|row| time_in(row, 0)))),
    ("make_timestamp", 6..=6, |x| {
        call(x, &[Int, Int, Int, Int, Int, Double], Type::TIMESTAMP, |a| {
            a.map(|row| {
                date_in(row)?
                    .and_time(NaiveTime::MIN)
                    .checked_add_signed(TimeDelta::nanoseconds(time_in(row, 3)?))
            })
        })
    }),
    ("to_timestamp", 1..=1, |mut x| since_1970(x.remove(0), 1)),
    ("epoch_ms", 1..=1, |mut x| match x.remove(0) {
        time if time.kind.has_date() => ticks(time, 1_000_000),
        number => since_1970(number, 1000),
    }),
    ("epoch_us", 1..=1, |mut x| ticks(x.remove(0), 1000)),
    ("epoch_ns", 1..=1, |mut x| ticks(x.remove(0), 1)),
    ("timezone", 2..=2, |mut x| in_zone(&x.remove(0), x.remove(0))),
    ("now current_timestamp get_current_timestamp", 0..=0, |_| Ok(now())),
    ("today current_date", 0..=0, |_| convert(now(), &Date)),
    ("to_years", 1..=1, |mut x| interval_in("year", x.remove(0))),
    ("to_months", 1..=1, |mut x| interval_in("month", x.remove(0))),
    ("to_weeks", 1..=1, |mut x| interval_in("week", x.remove(0))),
    ("to_days", 1..=1, |mut x| interval_in("day", x.remove(0))),
    ("to_hours", 1..=1, |mut x| interval_in("hour", x.remove(0))),
    ("to_minutes", 1..=1, |mut x| interval_in("minute", x.remove(0))),
    ("to_seconds", 1..=1, |mut x| interval_in("second", x.remove(0))),
    ("to_milliseconds", 1..=1, |mut x| interval_in("millisecond", x.remove(0))),
];

/// An interval of `count` times a unit, such as an hour.
pub fn interval_in(unit: &str, count: Node) -> Bound {
    let part = part_named(unit).ok_or_else(|| count.mistake(format!("intervals have no unit {unit}")))?;
    let one =
        Node::constant(Arc::new(IntervalMonthDayNanoArray::from(vec![part.interval()])), Type::Interval);
    scale(one.placed(count.at), count, false)
}

fn now() -> Node {
    let passed = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let time = TimestampMicrosecondArray::from(vec![passed.as_micros() as i64]);
    Node::constant(Arc::new(time.with_data_type(Type::UTC.arrow())), Type::UTC)
}

fn date_in(row: Row<'_>) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(
        row.int(0).try_into().ok()?,
        row.int(1).try_into().ok()?,
        row.int(2).try_into().ok()?,
    )
}

/// The time of day whose hour, minute and second are the arguments from `first` on.
fn time_in(row: Row<'_>, first: usize) -> Option<i64> {
    let (hour, minute, second) = (row.int(first), row.int(first + 1), row.double(first + 2));
    let is_valid = (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&second);
    is_valid.then(|| hour * HOUR + minute * MINUTE + (second * 1e6).round() as i64 * 1000)
}

fn since_1970(number: Node, per_second: i64) -> Bound {
    let number = as_number(number)?;
    if number.kind == Int {
        return apply([number], Type::UTC, move |a| a.map(|row| from_epoch(row.int(0), 0.0, per_second)));
    }
    call(vec![number], &[Double], Type::UTC, move |a| {
        a.map(|row| from_epoch(row.double(0) as i64, row.double(0).fract(), per_second))
    })
}

/// How many ticks of so many nanoseconds lie between 1970 and a time.
fn ticks(time: Node, tick: i128) -> Bound {
    let time = as_time(time)?;
    let time = if time.kind == Date { convert(time, &Type::TIMESTAMP)? } else { time };
    apply([time], Int, move |a| a.map(|row| i64::try_from(row.exact(0) / tick).ok()))
}

/// AT TIME ZONE. A time with a zone becomes what that zone's clocks show, and one without is taken to be in it.
fn in_zone(name: &Node, time: Node) -> Bound {
    let zone = Zone::parse(name.fixed_text("a time zone")?).ok_or_else(|| {
        name.mistake("there is no such time zone").with_advice("write it as 'Europe/Paris' or '+01:00'")
    })?;
    let time = as_time(time)?;
    let (is_fine, had_zone) = (time.kind.is_fine(), time.kind.zone().is_some());
    let zoned = cast(time, &Type::Timestamp { is_fine, zone: Some(zone) }, Mode::Cast)?;
    if had_zone { convert(zoned, &Type::Timestamp { is_fine, zone: None }) } else { Ok(zoned) }
}

/// The start of the span of `width` that holds a time. Spans are counted from the first month or Monday of 2000.
fn bucket(width: Node, time: Node) -> Bound {
    const FIRST_MONDAY: i64 = 10_959 * (DAY / SECOND) * 1_000_000;
    let width = convert(width, &Type::Interval)?;
    let value =
        width.value().and_then(|value| value.as_primitive::<IntervalMonthDayNanoType>().iter().next()?);
    match value.map(|span| (span.months, span.days, span.nanoseconds, i64::try_from(length_of(span) / 1000)))
    {
        Some((months @ 1.., 0, 0, _)) => adjust(time, move |clock| {
            let start = months_of(clock).checked_sub((months_of(clock) - 2000 * 12).rem_euclid(months))?;
            Some(month_start(start)?.and_time(NaiveTime::MIN))
        }),
        Some((0, .., Ok(microseconds @ 1..))) => adjust(time, move |clock| {
            let within = (clock.and_utc().timestamp_micros() - FIRST_MONDAY).rem_euclid(microseconds);
            clock.checked_sub_signed(TimeDelta::microseconds(within))
        }),
        _ => Err(width.mistake("expected a fixed, positive interval, either of months or without any")),
    }
}
