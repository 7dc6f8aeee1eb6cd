//! A filter whose fields and types are settled, and its value for a row.

use std::cmp::Ordering;

use crate::cells::Cells;
use crate::value::Value;

pub type Unary = for<'a> fn(Value<'a>) -> Option<Value<'a>>;
pub type Binary = for<'a> fn(Value<'a>, Value<'a>) -> Option<Value<'a>>;

/// An expression. Wherever a function returns `None`, the value is null.
#[derive(Clone)]
pub enum Node {
    /// An index into the filter's columns.
    Column(usize),
    Constant(Value<'static>),
    /// AND or OR. One term that equals `deciding` settles the whole: false for AND, true for OR.
    Junction {
        deciding: bool,
        terms: Vec<Node>,
    },
    Compare(fn(Ordering) -> bool, Box<[Node; 2]>),
    /// Whether a column's value is among `values`, which are sorted and not null.
    InList {
        column: usize,
        values: Vec<Value<'static>>,
    },
    Like {
        text: Box<Node>,
        pattern: Box<Node>,
        escape: Option<char>,
    },
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    Coalesce(Vec<Node>),
}

impl Node {
    pub fn value<'a>(&'a self, cells: &'a [Cells], row: usize) -> Value<'a> {
        let evaluate = |node: &'a Self| node.value(cells, row);
        let value = match self {
            Self::Column(column) => return cells[*column].get(row),
            Self::Constant(value) => return value.borrowed(),
            Self::Junction { deciding, terms } => {
                let mut outcome = Value::Bool(!deciding);
                for term in terms {
                    match evaluate(term) {
                        Value::Bool(truth) if truth == *deciding => return Value::Bool(truth),
                        Value::Bool(_) => {}
                        _ => outcome = Value::Null,
                    }
                }
                return outcome;
            }
            Self::Compare(test, sides) => {
                evaluate(&sides[0]).compare(&evaluate(&sides[1])).map(test).map(Value::Bool)
            }
            Self::InList { column, values } => match cells[*column].get(row) {
                Value::Null => None,
                cell => Some(Value::Bool(
                    values.binary_search_by(|value| value.compare(&cell).unwrap_or(Ordering::Less)).is_ok(),
                )),
            },
            Self::Like { text, pattern, escape } => {
                let (text, pattern) = (evaluate(text), evaluate(pattern));
                text.text()
                    .zip(pattern.text())
                    .map(|(text, pattern)| Value::Bool(is_like(text, pattern, *escape)))
            }
            Self::Unary(function, argument) => function(evaluate(argument)),
            Self::Binary(function, sides) => function(evaluate(&sides[0]), evaluate(&sides[1])),
            Self::Coalesce(choices) => {
                choices.iter().map(evaluate).find(|value| !matches!(value, Value::Null))
            }
        };
        value.unwrap_or(Value::Null)
    }
}

/// SQL's LIKE. Only the last `%` is ever tried again, so the time is at most the product of the two lengths.
fn is_like(text: &str, pattern: &str, escape: Option<char>) -> bool {
    let (mut text, mut pattern, mut retry) = (text.chars(), pattern.chars(), None);
    loop {
        let is_match = match pattern.next() {
            wanted @ Some(_) if wanted == escape => {
                text.next().is_some_and(|character| pattern.next() == Some(character))
            }
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            None if text.as_str().is_empty() => return true,
            wanted => text.next() == wanted,
        };
        if !is_match {
            let Some((rest, after)) = &mut retry else { return false };
            if rest.next().is_none() {
                return false;
            }
            (text, pattern) = (rest.clone(), after.clone());
        }
    }
}
