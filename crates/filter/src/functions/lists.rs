//! Lists: making them, taking items out and searching them. They count from 1.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, UInt32Array, new_empty_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_select::interleave::interleave;
use mapsieve_core::{Error, Result};

use super::json;
use crate::arguments::place;
use crate::compare::{Test, all, any, compare, in_list, is_null, not};
use crate::convert::{Mode, cast, convert};
use crate::evaluate::{apply, evaluate_over, take};
use crate::load::load;
use crate::node::{Bound, Node};
use crate::types::Type::{self, Bool, Int, Text};
use crate::unify::unified;

const MAX_REPEATED: usize = 1 << 24;

/// A node that is a list, and the type of its items.
#[derive(Clone)]
pub struct List {
    pub node: Node,
    pub item: Type,
}

/// Where the items of one row lie.
fn span(list: &ListArray, row: usize) -> Range<usize> {
    let row = place(list, row);
    let bounds = &list.value_offsets()[row..];
    if list.is_valid(row) { bounds[0] as usize..bounds[1] as usize } else { 0..0 }
}

/// Fails if a constant list would take too much memory when it is repeated for each row.
fn check_repeats(list: &ListArray, rows: usize) -> Result<()> {
    let is_small = list.len() > 1 || span(list, 0).len() * rows <= MAX_REPEATED;
    is_small.then_some(()).ok_or_else(|| Error::usage("a list in the filter is too long for this use"))
}

/// Loads the items at `picks`.
fn picked(list: &ListArray, picks: &UInt32Array) -> Result<ArrayRef> {
    load(&take(list.values(), picks)?)
}

pub fn list_of(items: Vec<Node>) -> Bound {
    let (items, kind) = unified(items)?;
    let field = kind.as_item();
    apply(items, Type::List(field.clone()), move |a| {
        let columns: Vec<_> = a.columns.iter().map(AsRef::as_ref).collect();
        let row = |row| columns.iter().enumerate().map(move |(index, column)| (index, place(*column, row)));
        let values = match columns.len() {
            0 => new_empty_array(field.data_type()),
            _ => interleave(&columns, &(0..a.len).flat_map(row).collect::<Vec<_>>()).map_err(Error::usage)?,
        };
        let offsets = OffsetBuffer::from_lengths(vec![columns.len(); a.len]);
        Ok(Arc::new(ListArray::try_new(field.clone(), offsets, values, None).map_err(Error::usage)?))
    })
}

impl List {
    /// Text is taken for a JSON array.
    pub fn of(node: Node) -> Bound<Self> {
        match &node.kind {
            Type::List(item) => {
                Ok(Self { item: Type::of(item).map_err(|error| node.mistake(error.to_string()))?, node })
            }
            Type::Text | Type::Json | Type::Null => Self::of(json::items(node)?),
            _ => Err(node.is_not("a list")),
        }
    }

    /// Its items, if it is a constant.
    fn constants(&self) -> Option<Vec<Node>> {
        let items = load(&self.node.value()?.as_list::<i32>().iter().next()??).ok()?;
        let item = |index| Node::constant(items.slice(index, 1), self.item.clone()).placed(self.node.at);
        Some((0..items.len()).map(item).collect())
    }

    pub fn constants_without_nulls(&self) -> Option<Vec<Node>> {
        let is_given = |item: &Node| item.value().is_some_and(|value| value.logical_null_count() == 0);
        Some(self.constants()?.into_iter().filter(is_given).collect())
    }

    pub fn length(self) -> Bound {
        apply([self.node], Int, |a| {
            let list = a.columns[0].as_list();
            a.map(|row| Some(span(list, row.index).len() as i64))
        })
    }

    /// A negative index counts from the end.
    pub fn item(self, index: Node) -> Bound {
        apply([self.node, convert(index, &Int)?], self.item, |a| {
            let (list, indices) = (a.columns[0].as_list(), &a.columns[1]);
            let pick = |row| {
                let mut span = span(list, row);
                match indices.is_valid(place(indices, row)).then(|| a.row(row).int(1))? {
                    0 => None,
                    index @ 1.. => span.nth(index as usize - 1),
                    index => span.nth_back(!index as usize),
                }
            };
            picked(list, &(0..a.len).map(|row| pick(row).map(|pick| pick as u32)).collect())
        })
    }

    /// The items between two places, both included.
    pub fn slice(self, from: Node, to: Node) -> Bound {
        let kind = self.node.kind.clone();
        apply([self.node, convert(from, &Int)?, convert(to, &Int)?], kind, |a| {
            let list = a.columns[0].as_list();
            check_repeats(list, a.len)?;
            let is_given = |row| a.columns.iter().all(|column| column.is_valid(place(column, row)));
            let (nulls, mut picks) = ((0..a.len).map(is_given).collect::<NullBuffer>(), Vec::new());
            let offsets = OffsetBuffer::from_lengths((0..a.len).map(|row| {
                let whole = span(list, row);
                let part = within(whole.len() as i64, a.row(row).int(1), a.row(row).int(2));
                picks.extend(part.clone().map(|index| whole.start as u32 + index as u32));
                part.count()
            }));
            let (field, ..) = list.clone().into_parts();
            let part = ListArray::try_new(field, offsets, take(list.values(), &picks.into())?, Some(nulls));
            Ok(Arc::new(part.map_err(Error::usage)?))
        })
    }

    pub fn joined(self, separator: Node) -> Bound {
        let as_text = cast(Node::column(0, self.item), &Text, Mode::Cast)?;
        apply([self.node, convert(separator, &Text)?], Text, move |a| {
            let list = a.columns[0].as_list();
            let picks: Vec<_> =
                (0..list.len()).flat_map(|row| span(list, row)).map(|pick| pick as u32).collect();
            let (len, mut starts) = (picks.len(), vec![0]);
            (0..list.len()).for_each(|row| starts.push(starts[row] + span(list, row).len()));
            let texts = evaluate_over(&as_text, [picked(list, &picks.into())?], len)?;
            a.texts(|row, out| {
                let (texts, own) = (texts.as_string::<i32>(), place(list, row.index));
                let picks = (starts[own]..starts[own + 1]).map(|pick| place(texts, pick));
                out.joined(
                    picks.filter(|&pick| texts.is_valid(pick)).map(|pick| texts.value(pick)),
                    row.text(1),
                )
            })
        })
    }

    /// The place of the first item that passes a test: 0 if none does, or -1 if it was null for some.
    /// `test` makes the condition from an item and from `other`.
    pub fn search(self, other: Node, test: impl FnOnce(Node, Node) -> Bound) -> Bound {
        let item = Node { name: self.node.name.clone(), ..Node::column(0, self.item).placed(self.node.at) };
        let given = if other.is_constant() {
            other.clone()
        } else {
            Node::column(1, other.kind.clone()).placed(other.at)
        };
        let condition = test(item, given)?;
        apply([self.node, other], Int, move |a| {
            let (list, other) = (a.columns[0].as_list(), &a.columns[1]);
            check_repeats(list, a.len)?;
            let pairs = (0..a.len).flat_map(|row| span(list, row).map(move |pick| (row as u32, pick as u32)));
            let (rows, picks): (Vec<_>, Vec<_>) = pairs.unzip();
            let (len, mut done) = (rows.len(), 0);
            let others = if other.len() == 1 { other.clone() } else { take(other, &rows.into())? };
            let results = evaluate_over(&condition, [picked(list, &picks.into())?, others], len)?;
            let results = results.as_boolean();
            a.nullable_from(1).map(|row| {
                let own = done..done + span(list, row.index).len();
                done = own.end;
                let mut own = own.map(|pick| place(results, pick));
                let first = own.clone().position(|pick| results.is_valid(pick) && results.value(pick));
                Some(first.map_or_else(
                    || -i64::from(own.any(|pick| results.is_null(pick))),
                    |index| index as i64 + 1,
                ))
            })
        })
    }

    /// What [`Self::search`] gives for an item that equals `wanted`, but null if that is and there are items.
    pub fn position(self, wanted: Node) -> Bound {
        let is_null = is_null(wanted.clone())?;
        let found = self.search(wanted, |item, wanted| compare(Test::Equal, item, wanted))?;
        apply([found, is_null], Int, |a| {
            a.map(|row| (row.int(1) == 0 || row.int(0) == 0).then(|| row.int(0)))
        })
    }

    pub fn contains(self, wanted: Node) -> Bound {
        match self.constants_without_nulls() {
            Some(items) if !items.is_empty() => in_list(&wanted, items),
            _ => compare(Test::Greater, self.position(wanted)?, Node::int(0)),
        }
    }

    /// `left = ANY (list)` or `left > ALL (list)`, with any comparison.
    pub fn quantified(self, left: Node, test: Test, is_all: bool) -> Bound {
        if let Some(items) = self.constants() {
            if test == Test::Equal && !is_all {
                return in_list(&left, items);
            }
            let terms =
                items.into_iter().map(|item| compare(test, left.clone(), item)).collect::<Bound<_>>()?;
            return if is_all { all(terms) } else { any(terms) };
        }
        let deciding =
            |item, left| if is_all { not(compare(test, left, item)?) } else { compare(test, left, item) };
        // A list that is null has no items.
        apply([self.search(left, deciding)?], Bool, move |a| {
            let found = &a.columns[0];
            a.nullable_from(0).map(|row| match found.is_valid(row.index).then(|| row.int(0)) {
                Some(-1) => None,
                place => Some((place > Some(0)) != is_all),
            })
        })
    }
}

/// The indices from 0 that a slice `[from:to]` takes of `len` things.
pub fn within(len: i64, from: i64, to: i64) -> Range<i64> {
    let start = if from < 0 { len + from } else { from - 1 }.clamp(0, len);
    start..if to < 0 { len + to + 1 } else { to }.clamp(start, len)
}
