//! An expression whose fields and types are settled.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array, StringArray, new_null_array};
use mapsieve_core::Result;
use sqlparser::tokenizer::Location;

use crate::arguments::Arguments;
use crate::types::Type;

/// What is wrong with an expression, and where it starts.
pub struct Mistake {
    pub at: Location,
    pub message: String,
    pub advice: Option<String>,
}

impl Mistake {
    pub fn new(at: Location, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), advice: None }
    }

    pub fn with_advice(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

pub type Bound<T = Node> = Result<T, Mistake>;

pub trait Kernel: Fn(&Arguments<'_>) -> Result<ArrayRef> + Send + Sync + 'static {}
impl<T: Fn(&Arguments<'_>) -> Result<ArrayRef> + Send + Sync + 'static> Kernel for T {}

pub enum Operation {
    /// An index into the columns that the expression is evaluated over.
    Column(usize),
    Constant(ArrayRef),
    Call(Box<dyn Kernel>, Vec<Node>),
    /// AND or OR. One term that equals `deciding` settles the whole: false for AND, true for OR.
    Junction {
        deciding: bool,
        terms: Vec<Node>,
    },
    /// CASE or `coalesce`: the first value whose condition holds or, if it has none, that is not null.
    Choice(Vec<(Option<Node>, Node)>),
}

/// The columns that a node reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Nothing,
    One(usize),
    Several,
}

#[derive(Clone)]
pub struct Node {
    pub operation: Arc<Operation>,
    pub kind: Type,
    /// Where it starts in the text.
    pub at: Location,
    /// The name for messages, if it is a field or a member of one.
    pub name: Option<Arc<str>>,
    pub reads: Reads,
    /// The nodes in its tree, with those that are shared counted at each use.
    pub size: usize,
    pub depth: usize,
    /// Whether it cannot fail, and takes less time than leaving rows out would.
    pub is_cheap: bool,
    /// Whether it is the days between two dates, which may also be used as an interval.
    pub counts_days: bool,
}

impl Node {
    pub fn new(operation: Operation, kind: Type) -> Self {
        let (children, reads): (Vec<_>, _) = match &operation {
            Operation::Column(index) => (Vec::new(), Reads::One(*index)),
            Operation::Constant(_) => (Vec::new(), Reads::Nothing),
            Operation::Call(_, nodes) | Operation::Junction { terms: nodes, .. } => {
                (nodes.iter().collect(), Reads::Nothing)
            }
            Operation::Choice(branches) => {
                (branches.iter().flat_map(|(when, then)| when.iter().chain([then])).collect(), Reads::Nothing)
            }
        };
        let reads = children.iter().fold(reads, |reads, child| match (reads, child.reads) {
            (Reads::Nothing, other) | (other, Reads::Nothing) => other,
            (reads, other) if reads == other => reads,
            _ => Reads::Several,
        });
        let is_call = matches!(operation, Operation::Call(..) | Operation::Choice(_));
        Self {
            at: children.first().map_or(Location::empty(), |first| first.at),
            name: None,
            reads,
            size: children.iter().fold(1, |size, child| child.size.saturating_add(size)),
            depth: 1 + children.iter().map(|child| child.depth).max().unwrap_or(0),
            is_cheap: !is_call && children.iter().all(|child| child.is_cheap),
            counts_days: false,
            operation: Arc::new(operation),
            kind,
        }
    }

    pub fn column(index: usize, kind: Type) -> Self {
        Self::new(Operation::Column(index), kind)
    }

    pub fn constant(value: ArrayRef, kind: Type) -> Self {
        Self::new(Operation::Constant(value), kind)
    }

    pub fn null(kind: Type) -> Self {
        Self::constant(new_null_array(&kind.arrow(), 1), kind)
    }

    pub fn truth(truth: bool) -> Self {
        Self::constant(Arc::new(BooleanArray::from(vec![truth])), Type::Bool)
    }

    pub fn int(number: i64) -> Self {
        Self::constant(Arc::new(Int64Array::from(vec![number])), Type::Int)
    }

    pub fn text(text: &str) -> Self {
        Self::constant(Arc::new(StringArray::from(vec![text])), Type::Text)
    }

    pub fn placed(self, at: Location) -> Self {
        Self { at, ..self }
    }

    /// Says that the node's own kernel is quick and cannot fail.
    pub fn cheap(self) -> Self {
        let Operation::Call(_, arguments) = &*self.operation else { return self };
        Self { is_cheap: arguments.iter().all(|argument| argument.is_cheap), ..self }
    }

    pub fn value(&self) -> Option<&ArrayRef> {
        if let Operation::Constant(value) = &*self.operation { Some(value) } else { None }
    }

    pub fn is_constant(&self) -> bool {
        self.value().is_some()
    }

    pub fn as_text(&self) -> Option<&str> {
        self.value()?.as_string_opt::<i32>().filter(|text| text.is_valid(0)).map(|text| text.value(0))
    }

    /// Its value, if it is a constant whole number.
    pub fn as_whole(&self) -> Option<i128> {
        let value = self.value().filter(|value| value.is_valid(0))?;
        match self.kind {
            Type::Int => Some(value.as_primitive::<Int64Type>().value(0).into()),
            Type::Decimal(0) => Some(value.as_primitive::<Decimal128Type>().value(0)),
            _ => None,
        }
    }

    /// The text of an argument that has to be the same in every row. `what` describes it.
    pub fn fixed_text(&self, what: &str) -> Bound<&str> {
        self.as_text().ok_or_else(|| self.mistake(format!("expected {what} in single quotes")))
    }

    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.at, message)
    }

    pub fn is_not(&self, expected: &str) -> Mistake {
        self.mistake(format!("expected {expected}, not {}", self.kind.name()))
    }
}
