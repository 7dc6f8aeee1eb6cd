//! Comparisons and the logic that joins them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_ord::cmp;
use arrow_schema::ArrowError;
use mapsieve_core::{Error, Result};

use crate::arguments::{Arguments, Row};
use crate::convert::convert;
use crate::evaluate::{apply, build};
use crate::node::{Bound, Node, Operation};
use crate::times::{Written, length_of, parse_time};
use crate::types::Type;
use crate::unify::common_type;
use crate::value::compare_mixed;

#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    /// Equal, or both null.
    Same,
}

/// The result of one of Arrow's kernels that gives conditions.
pub fn conditions(result: Result<BooleanArray, ArrowError>) -> Result<ArrayRef> {
    Ok(Arc::new(result.map_err(Error::usage)?))
}

pub fn not(node: Node) -> Bound {
    let node = convert(node, &Type::Bool)?;
    Ok(apply([node], Type::Bool, |a| conditions(arrow_arith::boolean::not(a.columns[0].as_boolean())))?
        .cheap())
}

pub fn not_if(negated: bool, node: Node) -> Bound {
    if negated { not(node) } else { Ok(node) }
}

pub fn is_null(node: Node) -> Bound {
    Ok(apply([node], Type::Bool, |a| conditions(arrow_arith::boolean::is_null(&a.columns[0])))?.cheap())
}

pub fn all(terms: Vec<Node>) -> Bound {
    build(Operation::Junction { deciding: false, terms }, Type::Bool)
}

pub fn any(terms: Vec<Node>) -> Bound {
    build(Operation::Junction { deciding: true, terms }, Type::Bool)
}

pub fn compare(test: Test, left: Node, right: Node) -> Bound {
    let is_ordered = !matches!(test, Test::Equal | Test::Unequal | Test::Same);
    let sides = match comparison_type(&left, &right, is_ordered)? {
        Some(kind) => [comparable(left, &kind)?, comparable(right, &kind)?],
        None if test == Test::Same => {
            let equal =
                compare(Test::Same, compare(Test::Equal, left.clone(), right.clone())?, Node::truth(true))?;
            return any(vec![equal, all(vec![is_null(left)?, is_null(right)?])?]);
        }
        None if left.kind.is_float() => [Node::int(0).placed(left.at), mixed_order(right, left)?],
        None => [mixed_order(left, right)?, Node::int(0)],
    };
    let kernel = match test {
        Test::Equal => cmp::eq,
        Test::Unequal => cmp::neq,
        Test::Less => cmp::lt,
        Test::AtMost => cmp::lt_eq,
        Test::Greater => cmp::gt,
        Test::AtLeast => cmp::gt_eq,
        Test::Same => cmp::not_distinct,
    };
    Ok(apply(sides, Type::Bool, move |a| conditions(kernel(&a.operand(0), &a.operand(1))))?.cheap())
}

/// The type in which two sides are compared, or `None` for an integer and a float that no one type holds exactly.
fn comparison_type(left: &Node, right: &Node, is_ordered: bool) -> Bound<Option<Type>> {
    let kind = common_type(&[left, right])?;
    let (field, other) = if left.is_constant() { (right, left) } else { (left, right) };
    let exact_up_to: u128 = if kind == Type::Float { 1 << 24 } else { 1 << 53 };
    let is_rounded = |node: &Node| {
        node.kind.scale() == Some(0) && node.as_whole().is_none_or(|whole| whole.unsigned_abs() > exact_up_to)
    };
    let has_rounded = kind.is_float() && (is_rounded(left) || is_rounded(right));
    Ok(Some(match (&kind, other.as_text()) {
        _ if has_rounded && (left.kind.is_float() || right.kind.is_float()) => return Ok(None),
        // Text may hold an id that is too long for a double.
        _ if has_rounded && field.kind.is_text() && other.as_whole().is_some() => Type::WIDE_INT,
        // Dates and times would otherwise be ordered by their letters, with 13:00 before 9:00.
        (Type::Text, Some(text)) if is_ordered && !field.is_constant() => match Written::parse(text) {
            Some(written) if written.kind() != Type::Date => written.kind(),
            Some(_) if text.contains(['-', '/']) => Type::TIMESTAMP,
            _ if parse_time(text).is_some() => Type::Time,
            _ => kind,
        },
        (Type::Null, _) => Type::Bool,
        _ if kind.is_nested() && is_ordered => {
            return Err(left.mistake(format!("{} has no order", kind.name())));
        }
        _ => kind,
    }))
}

/// Converts to `kind`, and from there to something that Arrow compares rightly.
fn comparable(node: Node, kind: &Type) -> Bound {
    let node = convert(node, kind)?;
    match kind {
        Type::Interval => {
            Ok(apply([node], Type::WIDE_INT, |a| a.map(|row| Some(length_of(row.interval(0)))))?.cheap())
        }
        _ if kind.is_nested() => convert(node, &Type::Text),
        _ => Ok(node),
    }
}

/// Whether an integer is less than a float, equal or greater, as -1, 0 or 1.
fn mixed_order(whole: Node, float: Node) -> Bound {
    apply([whole, float], Type::Int, |a| {
        a.map(|row| compare_mixed(row.exact(0), row.double(1)).map(|order| order as i64))
    })
}

/// SQL's IN. The constants of each type are looked up at once.
pub fn in_list(operand: &Node, items: Vec<Node>) -> Bound {
    let (mut sets, mut terms) = (Vec::<(Type, Vec<Node>)>::new(), Vec::new());
    for item in items {
        match comparison_type(operand, &item, false)? {
            Some(kind) if item.value().is_some_and(|value| value.logical_null_count() == 0) => {
                let item = comparable(item, &kind)?;
                match sets.iter_mut().find(|(known, _)| *known == kind) {
                    Some((_, set)) => set.push(item),
                    None => sets.push((kind, vec![item])),
                }
            }
            _ => terms.push(compare(Test::Equal, operand.clone(), item)?),
        }
    }
    let lookups = sets.into_iter().map(|(kind, set)| lookup(comparable(operand.clone(), &kind)?, &set));
    let node = any(lookups.chain(terms.into_iter().map(Ok)).collect::<Bound<_>>()?)?;
    Ok(node.placed(operand.at))
}

/// Whether a value is among constants of its own type.
fn lookup(operand: Node, set: &[Node]) -> Bound {
    // Arrow compares a column with a few values faster than each row could be looked up.
    if set.len() <= 4 && operand.depth == 1
        || set.iter().any(|item| item.value().is_some_and(|value| value.is_null(0)))
    {
        return any(set
            .iter()
            .map(|item| compare(Test::Equal, operand.clone(), item.clone()))
            .collect::<Bound<_>>()?);
    }
    if operand.kind.is_text() {
        let mut texts: Vec<_> = set.iter().filter_map(Node::as_text).map(String::from).collect();
        texts.sort_unstable();
        return apply([operand], Type::Bool, move |a| {
            a.map(|row| Some(texts.binary_search_by(|text| text.as_str().cmp(row.text(0))).is_ok()))
        });
    }
    let is_float = operand.kind.is_float();
    let key = move |row: Row<'_>| if is_float { row.double(0).to_bits().into() } else { row.exact(0) };
    let key_of = |item: &Node| {
        let column = std::slice::from_ref(item.value()?);
        Some(key(Arguments::new(column, [&item.kind].into_iter(), &Type::Bool).row(0)))
    };
    let mut keys: Vec<i128> = set.iter().filter_map(key_of).collect();
    keys.sort_unstable();
    apply([operand], Type::Bool, move |a| a.map(|row| Some(keys.binary_search(&key(row)).is_ok())))
}
