//! The one type in which several values are compared or chosen among.

use crate::convert::convert;
use crate::node::{Bound, Node};
use crate::numbers::literal_type;
use crate::times::Written;
use crate::types::Type;

/// With more digits than this after the point, too few would be left before it, so doubles are used.
pub const MAX_SCALE: i8 = 20;

/// Text gives way to any other type, and a constant's zone to a field's.
pub fn common_type(nodes: &[&Node]) -> Bound<Type> {
    let mut nodes = nodes.to_vec();
    nodes.sort_by_key(|node| (node.kind.is_text(), node.is_constant()));
    nodes.into_iter().try_fold(Type::Null, |kind, node| {
        let own = match node.kind {
            Type::Text | Type::Json => text_beside(&kind, node.as_text()),
            Type::Int if kind == Type::Bool && node.is_constant() => Type::Bool,
            Type::Int if kind == Type::Interval && node.counts_days => Type::Interval,
            _ => node.kind.clone(),
        };
        wider(&kind, &own).ok_or_else(|| node.is_not(kind.name()))
    })
}

/// Converts nodes to their common type, and returns that too.
pub fn unified(nodes: Vec<Node>) -> Bound<(Vec<Node>, Type)> {
    let kind = common_type(&nodes.iter().collect::<Vec<_>>())?;
    Ok((nodes.into_iter().map(|node| convert(node, &kind)).collect::<Bound<_>>()?, kind))
}

/// What text is read as beside a value of another type. `constant` is the text, if it is known.
fn text_beside(other: &Type, constant: Option<&str>) -> Type {
    let date = || match constant.and_then(Written::parse)?.kind() {
        // Its zone is applied when it is read.
        Type::Timestamp { is_fine, .. } => Some(Type::Timestamp { is_fine, zone: None }),
        kind => Some(kind),
    };
    match other {
        _ if other.is_number() => constant.and_then(literal_type).or_else(date).unwrap_or(Type::Double),
        _ if other.has_date() => date().unwrap_or(Type::TIMESTAMP),
        _ if *other == Type::Null || other.is_nested() => Type::Text,
        _ => other.clone(),
    }
}

fn wider(a: &Type, b: &Type) -> Option<Type> {
    let is_time = |kind: &Type| kind.has_date() || kind.is_number();
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Type::Null, other) | (other, Type::Null) => other.clone(),
        _ if a.is_number() && b.is_number() => match a.scale().zip(b.scale()) {
            Some((a, b)) if a.abs_diff(b) <= MAX_SCALE as u8 => Type::Decimal(a.max(b)),
            None if *a != Type::Double && *b != Type::Double => Type::Float,
            _ => Type::Double,
        },
        _ if is_time(a) && is_time(b) => {
            let counted = if a.is_number() || b.is_number() { Type::UTC.zone() } else { None };
            Type::Timestamp { is_fine: a.is_fine() || b.is_fine(), zone: counted.or(a.zone()).or(b.zone()) }
        }
        (Type::Int, Type::Interval) => Type::Interval,
        (Type::List(a), Type::List(b)) => {
            Type::List(wider(&Type::of(a).ok()?, &Type::of(b).ok()?)?.as_item())
        }
        (_, Type::Text) if a.is_nested() => Type::Text,
        _ => return None,
    })
}
