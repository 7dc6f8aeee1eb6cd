//! `+`, `-`, `*`, `/`, `//` and `%`, on numbers and on times.

use arrow_arith::numeric;
use arrow_buffer::IntervalMonthDayNano as Interval;
use chrono::{NaiveDate, TimeDelta};
use mapsieve_core::Error;

use crate::convert::{as_number, as_time, call, convert};
use crate::evaluate::apply;
use crate::load::load;
use crate::node::{Bound, Node};
use crate::times::{self, DAY, Written, parse_interval};
use crate::types::Type;
use crate::unify::{MAX_SCALE, common_type, unified};
use crate::zone::Zone;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideWhole,
    Remainder,
}

pub fn arithmetic(operator: Operator, left: Node, right: Node) -> Bound {
    use Operator::{Add, Divide, Multiply, Subtract};
    let is_temporal = |node: &Node| node.kind.has_date() || matches!(node.kind, Type::Time | Type::Interval);
    let at = left.at;
    let node = match (operator, &left.kind, &right.kind) {
        _ if !is_temporal(&left) && !is_temporal(&right) => numbers(operator, left, right),
        (_, Type::Null, _) | (_, _, Type::Null) => Ok(Node::null(Type::Null)),
        (Multiply, Type::Interval, _) => scale(left, right, false),
        (Multiply, _, Type::Interval) => scale(right, left, false),
        (Divide, Type::Interval, _) => scale(left, right, true),
        (Add, Type::Date, Type::Time) => {
            call(vec![left, right], &[Type::Date, Type::Time], Type::TIMESTAMP, |a| {
                a.map(|row| row.stored(0)?.checked_add_signed(TimeDelta::nanoseconds(row.int(1))))
            })
        }
        (Add | Subtract, Type::Date, days) if days.scale() == Some(0) => {
            let sign = if operator == Add { 1 } else { -1 };
            call(vec![left, right], &[Type::Date, Type::Int], Type::Date, move |a| {
                a.map(|row| {
                    let days = row.int(0).checked_add(row.int(1).checked_mul(sign)?)?;
                    NaiveDate::from_epoch_days(days.try_into().ok()?)
                })
            })
        }
        (Add, Type::Time | Type::Int | Type::Decimal(0), Type::Date) => arithmetic(Add, right, left),
        (Add, Type::Interval, kind) if *kind != Type::Interval && right.as_text().is_none() => {
            shift(right, left)
        }
        (Add, ..) => shift(left, right),
        (Subtract, _, kind) if *kind == Type::Interval || is_interval_text(&right) || right.counts_days => {
            shift(left, negate(convert(right, &Type::Interval)?)?)
        }
        (Subtract, Type::Interval, _) => Err(right.is_not("an interval")),
        (Subtract, _, kind) if kind.is_number() && right.is_constant() => Err(right.is_not("an interval")),
        (Subtract, ..) => difference(left, right),
        _ => numbers(operator, left, right),
    };
    Ok(node?.placed(at))
}

fn is_interval_text(node: &Node) -> bool {
    node.as_text().is_some_and(|text| Written::parse(text).is_none() && parse_interval(text).is_some())
}

pub fn negate(node: Node) -> Bound {
    if node.kind == Type::Interval {
        return apply([node], Type::Interval, |a| a.map(|row| row.interval(0).checked_neg()));
    }
    numbers(Operator::Subtract, Node::int(0).placed(node.at), as_number(node)?)
}

fn numbers(operator: Operator, left: Node, right: Node) -> Bound {
    let (left, right) = (as_number(left)?, as_number(right)?);
    let common = common_type(&[&left, &right])?;
    let scales = left.kind.scale().zip(right.kind.scale());
    let kind = match (operator, scales) {
        (Operator::Multiply, Some((a, b))) if a + b <= MAX_SCALE => Type::Decimal(a + b),
        (Operator::DivideWhole, Some((0, 0))) => common,
        (Operator::Multiply | Operator::Divide | Operator::DivideWhole, Some(_)) => Type::Double,
        // Sums of integers have 128 bits, so that they do not overflow.
        (Operator::Add | Operator::Subtract, _) if common == Type::Int => Type::WIDE_INT,
        _ => common,
    };
    let side = |node: Node| match node.kind.scale() {
        Some(scale) if operator == Operator::Multiply && !kind.is_float() => {
            convert(node, &Type::Decimal(scale))
        }
        _ => convert(node, &kind),
    };
    let (sides, is_float) = ([side(left)?, side(right)?], kind.is_float());
    let kernel = match operator {
        Operator::Add => numeric::add,
        Operator::Subtract => numeric::sub,
        Operator::Multiply => numeric::mul,
        _ => return divide(operator == Operator::Remainder, sides, kind),
    };
    let node = apply(sides, kind, move |a| {
        let too_large =
            |_| Error::usage("a number in the filter has over 38 digits").with_advice("cast it to DOUBLE");
        let result = kernel(&a.operand(0), &a.operand(1)).map_err(too_large)?;
        if is_float { load(&result) } else { Ok(result) }
    })?;
    Ok(match node.as_whole().map(i64::try_from) {
        Some(Ok(short)) => Node::int(short).placed(node.at),
        _ if is_float => node.cheap(),
        _ => node,
    })
}

/// Unlike Arrow's kernels, this gives null for a division by zero.
fn divide(wants_remainder: bool, sides: [Node; 2], kind: Type) -> Bound {
    let to = kind.clone();
    let node = apply(sides, kind, move |a| match (&to, wants_remainder) {
        (Type::Int, true) => a.map(|row| (row.int(1) != 0).then(|| row.int(0).wrapping_rem(row.int(1)))),
        (Type::Int, false) => a.map(|row| row.int(0).checked_div(row.int(1))),
        (Type::Decimal(_), true) => a.map(|row| row.exact(0).checked_rem(row.exact(1))),
        (Type::Decimal(_), false) => a.map(|row| row.exact(0).checked_div(row.exact(1))),
        (_, true) => a.map(|row| Some(row.double(0) % row.double(1))),
        (_, false) => a.map(|row| (row.double(1) != 0.0).then(|| row.double(0) / row.double(1))),
    });
    Ok(node?.cheap())
}

pub fn scale(interval: Node, factor: Node, divides: bool) -> Bound {
    call(vec![interval, factor], &[Type::Interval, Type::Double], Type::Interval, move |a| {
        a.map(|row| {
            times::scaled(row.interval(0), if divides { row.double(1).recip() } else { row.double(1) })
        })
    })
}

/// Adds an interval to a time or to another interval.
fn shift(start: Node, interval: Node) -> Bound {
    if interval.kind.is_number() && !interval.counts_days {
        return Err(interval.is_not("an interval").with_advice("write one as INTERVAL '2 hours'"));
    }
    let interval = convert(interval, &Type::Interval)?;
    if start.kind == Type::Interval || start.counts_days {
        let sides = [convert(start, &Type::Interval)?, interval];
        return apply(sides, Type::Interval, |a| a.map(|row| row.interval(0).checked_add(row.interval(1))));
    }
    if start.kind == Type::Time {
        return apply([start, interval], Type::Time, |a| {
            a.map(|row| Some((row.int(0) % DAY + row.interval(1).nanoseconds % DAY).rem_euclid(DAY)))
        });
    }
    let start = as_time(start)?;
    let (is_fine, zone) = (start.kind.is_fine(), start.kind.zone());
    apply([start, interval], Type::Timestamp { is_fine, zone }, move |a| {
        a.map(|row| times::add(row.stored(0)?, row.interval(1), zone.unwrap_or(Zone::UTC)))
    })
}

fn difference(left: Node, right: Node) -> Bound {
    let (sides, kind) = unified(vec![left, right])?;
    match (&kind, kind.zone()) {
        (Type::Date, _) => {
            let days = apply(sides, Type::Int, |a| a.map(|row| Some(row.int(0) - row.int(1))))?;
            Ok(Node { counts_days: true, ..days })
        }
        (Type::Time, _) => apply(sides, Type::Interval, |a| {
            a.map(|row| Some(Interval::new(0, 0, row.int(0).checked_sub(row.int(1))?)))
        }),
        (_, zone) => apply(sides, Type::Interval, move |a| {
            a.map(|row| match (row.exact(0) - row.exact(1), zone) {
                // A day of such a zone may have 23 or 25 hours.
                (passed, Some(zone @ Zone::Named(_))) if passed.abs() >= (DAY - times::HOUR).into() => {
                    times::between(row.stored(1)?, row.stored(0)?, zone)
                }
                (passed, _) => times::interval_of(passed),
            })
        }),
    }
}
