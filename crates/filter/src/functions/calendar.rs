//! The parts of a time, such as its hour: taking one out, cutting a time down to one, and counting them.

use arrow_buffer::IntervalMonthDayNano as Interval;
use chrono::{Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use crate::convert::{as_time, convert};
use crate::evaluate::apply;
use crate::node::{Bound, Node};
use crate::times::{DAY, HOUR, MINUTE, SECOND, since_midnight};
use crate::types::Type;
use crate::unify::unified;
use crate::zone::Zone;

#[derive(Clone, Copy)]
pub enum Part {
    /// A part of the time of day: its nanoseconds, and those after which its count starts again.
    Clock(i64, i64),
    /// A part of the date, and the span of time that it counts.
    Date(fn(NaiveDate) -> i64, Span),
    Epoch,
}

#[derive(Clone, Copy)]
pub enum Span {
    Days(i32),
    Months(i32),
    /// It starts on a Monday.
    IsoYear,
}

const PARTS: [(&str, Part); 18] = [
    ("microsecond microseconds us", Part::Clock(1000, MINUTE)),
    ("millisecond milliseconds ms", Part::Clock(1_000_000, MINUTE)),
    ("second seconds sec", Part::Clock(SECOND, MINUTE)),
    ("minute minutes", Part::Clock(MINUTE, HOUR)),
    ("hour hours", Part::Clock(HOUR, DAY)),
    ("day days dayofmonth", Part::Date(|date| date.day().into(), Span::Days(1))),
    ("weekday dayofweek dow", Part::Date(|date| date.weekday().num_days_from_sunday().into(), Span::Days(1))),
    ("isodow", Part::Date(|date| date.weekday().number_from_monday().into(), Span::Days(1))),
    ("dayofyear doy", Part::Date(|date| date.ordinal().into(), Span::Days(1))),
    ("week weeks weekofyear", Part::Date(|date| date.iso_week().week().into(), Span::Days(7))),
    (
        "yearweek",
        Part::Date(
            |date| i64::from(date.iso_week().year()) * 100 + i64::from(date.iso_week().week()),
            Span::Days(7),
        ),
    ),
    ("month months", Part::Date(|date| date.month().into(), Span::Months(1))),
    ("quarter quarters", Part::Date(|date| date.quarter().into(), Span::Months(3))),
    ("year years", Part::Date(|date| date.year().into(), Span::Months(12))),
    ("isoyear", Part::Date(|date| date.iso_week().year().into(), Span::IsoYear)),
    ("decade decades", Part::Date(|date| (date.year() / 10).into(), Span::Months(120))),
    ("century centuries", Part::Date(|date| ((date.year() + 99) / 100).into(), Span::Months(1200))),
    ("epoch", Part::Epoch),
];

pub fn part_names() -> impl Iterator<Item = &'static str> {
    PARTS.into_iter().map(|(names, _)| names)
}

pub fn part_named(name: &str) -> Option<Part> {
    let is_named = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
    PARTS.into_iter().find_map(|(names, part)| is_named(names).then_some(part))
}

pub fn part_of(name: &Node) -> Bound<Part> {
    name.as_text()
        .and_then(part_named)
        .ok_or_else(|| name.mistake("expected a part of a time, such as 'hour' or 'month'"))
}

impl Part {
    pub fn interval(self) -> Interval {
        match self {
            Self::Clock(nanoseconds, _) => Interval::new(0, 0, nanoseconds),
            Self::Epoch => Interval::new(0, 0, SECOND),
            Self::Date(_, Span::Days(days)) => Interval::new(0, days, 0),
            Self::Date(_, Span::Months(months)) => Interval::new(months, 0, 0),
            Self::Date(_, Span::IsoYear) => Interval::new(12, 0, 0),
        }
    }

    /// When the one that holds a time starts.
    fn start(self, clock: NaiveDateTime) -> Option<NaiveDateTime> {
        let date = match self {
            Self::Clock(..) | Self::Epoch => {
                return Some(
                    clock - TimeDelta::nanoseconds(since_midnight(clock) % self.interval().nanoseconds),
                );
            }
            Self::Date(_, Span::Days(1)) => Some(clock.date()),
            Self::Date(_, Span::Days(_)) => {
                clock.date().checked_sub_days(Days::new(clock.weekday().num_days_from_monday().into()))
            }
            Self::Date(_, Span::Months(count)) => month_start(months_of(clock).div_euclid(count) * count),
            Self::Date(_, Span::IsoYear) => {
                NaiveDate::from_isoywd_opt(clock.iso_week().year(), 1, chrono::Weekday::Mon)
            }
        };
        Some(date?.and_time(NaiveTime::MIN))
    }
}

/// The months since the start of the year 0.
pub fn months_of(clock: NaiveDateTime) -> i32 {
    clock.year() * 12 + clock.month0() as i32
}

pub fn month_start(months: i32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(months.div_euclid(12), months.rem_euclid(12) as u32 + 1, 1)
}

pub fn extract(part: Part, time: Node) -> Bound {
    let time = match (&time.kind, part) {
        (Type::Interval, _) => return extract_from_interval(part, time),
        (Type::Time, Part::Date(..)) => return Err(time.is_not("a date")),
        // Text may hold times of day as well as dates.
        (Type::Time, _) | (Type::Text | Type::Json, Part::Clock(..)) => convert(time, &Type::Time)?,
        _ => as_time(time)?,
    };
    let zone = time.kind.zone().unwrap_or(Zone::UTC);
    match part {
        Part::Epoch if time.kind == Type::Date => {
            apply([time], Type::Int, |a| a.map(|row| Some(row.int(0) * 86_400)))
        }
        Part::Epoch => apply([time], Type::Double, |a| a.map(|row| Some((row.exact(0) / 1000) as f64 / 1e6))),
        Part::Clock(unit, cycle) if time.kind == Type::Time => {
            apply([time], Type::Int, move |a| a.map(|row| Some(row.int(0) % cycle / unit)))
        }
        Part::Clock(unit, cycle) => apply([time], Type::Int, move |a| {
            a.map(|row| Some(since_midnight(zone.clock(row.stored(0)?)?) % cycle / unit))
        }),
        Part::Date(of, _) => {
            apply([time], Type::Int, move |a| a.map(|row| Some(of(zone.clock(row.stored(0)?)?.date()))))
        }
    }
}

fn extract_from_interval(part: Part, interval: Node) -> Bound {
    if let Part::Epoch = part {
        return apply([interval], Type::Double, |a| {
            a.map(|row| {
                let Interval { months, days, nanoseconds } = row.interval(0);
                let days = f64::from(months / 12) * 365.25 + f64::from(months % 12) * 30.0 + f64::from(days);
                Some(days * 86_400.0 + nanoseconds as f64 / 1e9)
            })
        });
    }
    let of: fn(Interval, Interval) -> i64 = match part {
        Part::Clock(HOUR, _) => |whole, unit| whole.nanoseconds / unit.nanoseconds,
        Part::Clock(MINUTE, _) => |whole, unit| whole.nanoseconds % HOUR / unit.nanoseconds,
        Part::Clock(..) => |whole, unit| whole.nanoseconds % MINUTE / unit.nanoseconds,
        Part::Date(_, Span::Days(1)) => |whole, _| whole.days.into(),
        Part::Date(_, Span::Months(1)) => |whole, _| (whole.months % 12).into(),
        Part::Date(_, Span::Months(12..)) => |whole, unit| (whole.months / unit.months).into(),
        _ => return Err(interval.is_not("a date")),
    };
    apply([interval], Type::Int, move |a| a.map(|row| Some(of(row.interval(0), part.interval()))))
}

/// Changes what the clock of a time's zone shows.
pub fn adjust(
    time: Node,
    change: impl Fn(NaiveDateTime) -> Option<NaiveDateTime> + Send + Sync + 'static,
) -> Bound {
    let time = as_time(time)?;
    let kind = Type::Timestamp { is_fine: false, zone: time.kind.zone() };
    let zone = kind.zone().unwrap_or(Zone::UTC);
    apply([time], kind, move |a| a.map(|row| zone.instant(change(zone.clock(row.stored(0)?)?)?)))
}

pub fn truncate(part: Part, time: Node) -> Bound {
    adjust(time, move |clock| part.start(clock))
}

/// How many times a new one of the parts starts between two times.
pub fn difference(part: Part, times: Vec<Node>) -> Bound {
    let is_of_day = times.iter().any(|time| time.kind == Type::Time);
    if let (Part::Clock(unit, _), true) = (part, is_of_day) {
        return apply(unified(times)?.0, Type::Int, move |a| {
            a.map(|row| Some(row.int(1) / unit - row.int(0) / unit))
        });
    }
    let (times, kind) = unified(times.into_iter().map(as_time).collect::<Bound<_>>()?)?;
    let zone = kind.zone().unwrap_or(Zone::UTC);
    apply(times, Type::Int, move |a| {
        a.map(|row| {
            let [from, to] = [zone.clock(row.stored(0)?)?, zone.clock(row.stored(1)?)?];
            Some(match part {
                Part::Date(_, Span::Days(days)) => (to.date() - from.date()).num_days() / i64::from(days),
                Part::Date(_, Span::Months(count)) => {
                    (months_of(to) / count - months_of(from) / count).into()
                }
                Part::Date(of, Span::IsoYear) => of(to.date()) - of(from.date()),
                Part::Clock(..) | Part::Epoch => {
                    let passed = zone.instant(part.start(to)?)? - zone.instant(part.start(from)?)?;
                    passed.num_microseconds()? / (part.interval().nanoseconds / 1000)
                }
            })
        })
    })
}
