//! CAST, and the names of SQL's types.

use std::ops::RangeInclusive;

use sqlparser::ast::{CastKind, DataType};

use crate::convert::{Mode, as_time, cast, checked};
use crate::node::{Bound, Node};
use crate::numbers::power_of_ten;
use crate::types::{MAX_DIGITS, Type};

/// Binds `DATE '2024-01-31'` and the like. A zone that is written in a timestamp is never ignored.
pub fn typed_text(text: Node, name: &DataType) -> Bound {
    let has_zone = as_time(text.clone()).ok().filter(|time| time.kind.zone().is_some());
    let node = cast_to(text, name, &CastKind::Cast)?;
    Ok(has_zone.filter(|_| matches!(node.kind, Type::Timestamp { .. })).unwrap_or(node))
}

pub fn cast_to(node: Node, name: &DataType, how: &CastKind) -> Bound {
    let mode = if matches!(how, CastKind::TryCast | CastKind::SafeCast) { Mode::TryCast } else { Mode::Cast };
    let spelling = name.to_string().to_uppercase();
    let (kind, range) = target(&spelling, &node).ok_or_else(|| {
        node.mistake(format!("there is no cast to {spelling}")).with_advice(
            "there are BOOLEAN, INTEGER, DECIMAL, DOUBLE, VARCHAR, DATE, TIME, TIMESTAMP, INTERVAL and JSON",
        )
    })?;
    let (name, node) = (node.name.clone(), cast(node, &kind, mode)?);
    let Some(range) = range else { return Ok(node) };
    let is_int = kind == Type::Int;
    checked(Node { name, ..node }, kind, mode, format!("does not fit {spelling}"), move |a| {
        if is_int {
            a.map(|row| range.contains(&row.exact(0)).then(|| row.int(0)))
        } else {
            a.map(|row| Some(row.exact(0)).filter(|digits| range.contains(digits)))
        }
    })
}

/// The type with a name, and the digits that it allows if that is fewer than can be held.
fn target(spelling: &str, node: &Node) -> Option<(Type, Option<RangeInclusive<i128>>)> {
    let (word, sizes) =
        spelling.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((spelling, ""));
    let signed = |bits: u32| Some((Type::Int, Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1)));
    let unsigned =
        |bits: u32| Some((if bits < 64 { Type::Int } else { Type::WIDE_INT }, Some(0..=(1 << bits) - 1)));
    let written = || as_time(node.clone()).map_or(Type::TIMESTAMP, |time| time.kind);
    let kind = match word {
        "TINYINT" | "INT1" => return signed(8),
        "SMALLINT" | "INT2" | "INT16" | "SHORT" => return signed(16),
        "INTEGER" | "INT" | "INT4" | "INT32" | "SIGNED" => return signed(32),
        "UTINYINT" | "UINT8" => return unsigned(8),
        "USMALLINT" | "UINT16" => return unsigned(16),
        "UINTEGER" | "UINT32" => return unsigned(32),
        "UBIGINT" | "UINT64" => return unsigned(64),
        "DECIMAL" | "NUMERIC" | "DEC" => {
            let (digits, scale) =
                sizes.split_once(',').unwrap_or(if sizes.is_empty() { ("18", "3") } else { (sizes, "0") });
            let digits = digits.parse::<u8>().ok().filter(|digits| (1..=MAX_DIGITS).contains(digits))?;
            let scale = scale.trim().parse::<u8>().ok().filter(|&scale| scale <= digits)?;
            let most = power_of_ten(digits.into())? - 1;
            return Some((Type::Decimal(scale as i8), Some(-most..=most)));
        }
        "BIGINT" | "INT8" | "INT64" | "LONG" => Type::Int,
        "HUGEINT" | "INT128" => Type::WIDE_INT,
        "FLOAT" | "REAL" | "FLOAT4" => Type::Float,
        "DOUBLE" | "DOUBLE PRECISION" | "FLOAT8" => Type::Double,
        "BOOLEAN" | "BOOL" => Type::Bool,
        "VARCHAR" | "TEXT" | "STRING" | "CHAR" | "CHARACTER VARYING" => Type::Text,
        "JSON" => Type::Json,
        "DATE" => Type::Date,
        "TIME" => Type::Time,
        "INTERVAL" => Type::Interval,
        "TIMESTAMP" | "DATETIME" | "TIMESTAMP WITHOUT TIME ZONE" | "TIMESTAMP_NS" => {
            Type::Timestamp { is_fine: written().is_fine() || word == "TIMESTAMP_NS", zone: None }
        }
        // A column of text may name any zone in each row.
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" if node.kind.is_text() && !node.is_constant() => Type::UTC,
        // What has no zone takes that of the time which it meets.
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => {
            Type::Timestamp { is_fine: written().is_fine(), zone: written().zone() }
        }
        _ => return None,
    };
    Some((kind, None))
}
