//! A filter whose fields and types are settled, and its value for a row.

use std::cmp::Ordering;

use super::{Cells, Value};

pub type Unary = for<'a> fn(Value<'a>) -> Option<Value<'a>>;
pub type Binary = for<'a> fn(Value<'a>, Value<'a>) -> Option<Value<'a>>;

/// A function that returns `None` gives null.
#[derive(Clone)]
pub enum Node {
    Column(usize),
    Constant(Value<'static>),
    /// AND or OR, with the truth that settles it: false for AND.
    Junction(bool, Vec<Node>),
    Compare(fn(Ordering) -> bool, Box<[Node; 2]>),
    /// A column, and values in order, none of them null.
    Among(usize, Vec<Value<'static>>),
    /// A text and its pattern, with the escape character.
    Like(Box<[Node; 2]>, Option<char>),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    Coalesce(Vec<Node>),
}

impl Node {
    pub fn value<'a>(&'a self, cells: &'a [Cells], row: usize) -> Value<'a> {
        let of = |node: &'a Self| node.value(cells, row);
        let value = match self {
            Self::Column(column) => return cells[*column].get(row),
            Self::Constant(value) => return value.borrowed(),
            Self::Junction(settling, terms) => {
                let mut outcome = Value::Bool(!settling);
                for term in terms {
                    match of(term) {
                        Value::Bool(truth) if truth == *settling => return Value::Bool(truth),
                        Value::Bool(_) => {}
                        _ => outcome = Value::Null,
                    }
                }
                return outcome;
            }
            Self::Compare(test, sides) => of(&sides[0]).compare(&of(&sides[1])).map(test).map(Value::Bool),
            Self::Among(column, values) => match cells[*column].get(row) {
                Value::Null => None,
                own => Some(Value::Bool(
                    values.binary_search_by(|value| value.compare(&own).unwrap_or(Ordering::Less)).is_ok(),
                )),
            },
            Self::Like(sides, escape) => {
                let [text, pattern] = sides.each_ref().map(of);
                text.text()
                    .zip(pattern.text())
                    .map(|(text, pattern)| Value::Bool(is_like(text, pattern, *escape)))
            }
            Self::Unary(function, argument) => function(of(argument)),
            Self::Binary(function, sides) => function(of(&sides[0]), of(&sides[1])),
            Self::Coalesce(choices) => choices.iter().map(of).find(|value| !matches!(value, Value::Null)),
        };
        value.unwrap_or(Value::Null)
    }
}

/// Only the last `%` is ever tried again, so no pattern takes more than the product of the lengths.
fn is_like(text: &str, pattern: &str, escape: Option<char>) -> bool {
    let (mut text, mut pattern, mut retry) = (text.chars(), pattern.chars(), None);
    loop {
        let agrees = match pattern.next() {
            wanted @ Some(_) if wanted == escape => {
                text.next().is_some_and(|own| pattern.next() == Some(own))
            }
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            None if text.as_str().is_empty() => return true,
            wanted => text.next() == wanted,
        };
        if !agrees {
            let Some((rest, after)) = &mut retry else { return false };
            if rest.next().is_none() {
                return false;
            }
            (text, pattern) = (rest.clone(), after.clone());
        }
    }
}
