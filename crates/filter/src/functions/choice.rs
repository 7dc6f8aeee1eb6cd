//! CASE, and the functions that choose among values of any type.

use super::table::{Function, MANY};
use crate::compare::{Test, compare, is_null};
use crate::convert::convert;
use crate::evaluate::{apply, build, evaluate_over};
use crate::node::{Bound, Node, Operation};
use crate::types::Type;
use crate::unify::unified;

pub const FUNCTIONS: &[Function] = &[
    ("coalesce", 1..=MANY, |values| choose(Vec::new(), values)),
    ("ifnull", 2..=2, |values| choose(Vec::new(), values)),
    ("if", 3..=3, |mut values| choose(vec![values.remove(0)], values)),
    ("nullif", 2..=2, |values| {
        let is_equal = compare(Test::Equal, values[0].clone(), values[1].clone())?;
        choose(vec![is_equal], vec![Node::null(Type::Null), values[0].clone()])
    }),
    ("greatest", 1..=MANY, |values| extreme(values, Test::Greater)),
    ("least", 1..=MANY, |values| extreme(values, Test::Less)),
];

/// The first of the values whose condition holds. Those beyond the conditions count if they are not null.
pub fn choose(conditions: Vec<Node>, values: Vec<Node>) -> Bound {
    let (values, kind) = unified(values)?;
    let mut conditions = conditions.into_iter().map(|condition| convert(condition, &Type::Bool));
    let branches = values.into_iter().map(|value| Ok((conditions.next().transpose()?, value)));
    build(Operation::Choice(branches.collect::<Bound<_>>()?), kind)
}

/// CASE, with or without a value after that word.
pub fn case(operand: Option<&Node>, cases: Vec<Node>, values: Vec<Node>) -> Bound {
    let condition = |case| match operand {
        Some(operand) => compare(Test::Equal, operand.clone(), case),
        None => Ok(case),
    };
    choose(cases.into_iter().map(condition).collect::<Bound<_>>()?, values)
}

/// The value that beats all others. Nulls are passed over.
fn extreme(values: Vec<Node>, beats: Test) -> Bound {
    let (values, kind) = unified(values)?;
    let [best, other] = [0, 1].map(|index| Node::column(index, kind.clone()).placed(values[0].at));
    let conditions = vec![is_null(best.clone())?, compare(beats, other.clone(), best.clone())?];
    let better = choose(conditions, vec![other.clone(), other, best])?;
    apply(values, kind, move |a| {
        a.columns[1..].iter().try_fold(a.columns[0].clone(), |best, other| {
            evaluate_over(&better, [best, other.clone()], a.len)
        })
    })
}
