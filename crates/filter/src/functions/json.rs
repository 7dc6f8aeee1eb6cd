//! Members of JSON text. Its arrays count from 0, and its null is SQL's.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ListArray, StringArray};
use arrow_buffer::OffsetBuffer;
use mapsieve_core::{Error, Result};
use serde_json::value::RawValue;

use super::table::Function;
use crate::arguments::Arguments;
use crate::convert::{call, convert, unfit};
use crate::evaluate::apply;
use crate::node::{Bound, Node};
use crate::types::Type::{self, Bool, Int, Json, Text};

pub const FUNCTIONS: &[Function] = &[
    ("json_extract json_extract_path", 2..=2, extract),
    ("json_extract_string json_extract_path_text", 2..=2, |x| convert(extract(x)?, &Text)),
    ("json_exists", 2..=2, |mut x| {
        let steps = path(&x[1])?;
        let (json, name) = source(x.remove(0))?;
        apply([json], Bool, move |a| {
            let found = follow(a, name.as_deref(), &steps)?;
            a.map(|row| Some(found[row.index].is_some()))
        })
    }),
    ("json_array_length", 1..=2, |mut x| {
        let list = items(if x.len() == 2 { extract(x)? } else { x.remove(0) })?;
        apply([list], Int, |a| {
            a.map(|row| Some(i64::from(a.columns[0].as_list::<i32>().value_length(row.index))))
        })
    }),
    ("json_valid", 1..=1, |x| {
        call(x, &[Json], Bool, |a| a.map(|row| Some(parse::<&RawValue>(row.text(0)).is_some())))
    }),
];

pub enum Step {
    Key(String),
    /// A negative one counts from the end.
    Index(i64),
}

fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Option<T> {
    serde_json::from_str(json).ok()
}

impl Step {
    /// Returns an error if the text is no JSON, and nothing if it has no such member.
    fn take<'a>(&self, json: &'a str) -> serde_json::Result<Option<&'a str>> {
        let index = match self {
            Self::Key(key) if json.starts_with('{') => {
                let members: BTreeMap<String, &RawValue> = serde_json::from_str(json)?;
                return Ok(members.get(key).copied().map(RawValue::get));
            }
            Self::Index(index) if json.starts_with('[') => *index,
            _ => return serde_json::from_str::<&RawValue>(json).map(|_| None),
        };
        let items: Vec<&RawValue> = serde_json::from_str(json)?;
        let index = usize::try_from(if index < 0 { items.len() as i64 + index } else { index }).ok();
        Ok(index.and_then(|index| items.get(index).copied()).map(RawValue::get))
    }
}

/// Reads a key, an index, a path such as `$.a[0]."b c"`, or a pointer such as `/a/0`.
fn path(path: &Node) -> Bound<Vec<Step>> {
    if let Some(index) = path.as_whole() {
        return Ok(vec![Step::Index(index as i64)]);
    }
    let text = path.fixed_text("a key or a path")?;
    if let Some(pointer) = text.strip_prefix('/') {
        let key = |key: &str| Step::Key(key.replace("~1", "/").replace("~0", "~"));
        return Ok(pointer
            .split('/')
            .map(|step| step.parse().map_or_else(|_| key(step), Step::Index))
            .collect());
    }
    let Some(mut rest) = text.strip_prefix('$') else { return Ok(vec![Step::Key(text.into())]) };
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, tail) =
            next_step(rest).ok_or_else(|| path.mistake("expected a path such as '$.names[0].first'"))?;
        steps.push(step);
        rest = tail;
    }
    Ok(steps)
}

fn next_step(path: &str) -> Option<(Step, &str)> {
    if let Some(quoted) = path.strip_prefix(".\"") {
        quoted.split_once('"').map(|(key, rest)| (Step::Key(key.into()), rest))
    } else if let Some(plain) = path.strip_prefix('.') {
        let (key, rest) = plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()));
        (!matches!(key, "" | "*" | "**")).then(|| (Step::Key(key.into()), rest))
    } else {
        let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
        Some((Step::Index(index.trim_start_matches('#').parse().ok()?), rest))
    }
}

/// A node as JSON, and its name for messages.
fn source(node: Node) -> Bound<(Node, Option<Arc<str>>)> {
    let name = node.name.clone();
    Ok((convert(node, &Json)?, name))
}

/// For each row of the first argument, the text at the end of the steps.
fn follow<'a>(a: &Arguments<'a>, name: Option<&str>, steps: &[Step]) -> Result<Vec<Option<&'a str>>> {
    let texts = a.columns[0].as_string::<i32>().iter();
    let follow = |(row, json): (usize, Option<&'a str>)| {
        let start = json.map(str::trim).filter(|json| !json.is_empty());
        let end = steps.iter().try_fold(start, |json, step| json.map_or(Ok(None), |json| step.take(json)));
        end.map_err(|_| unfit(name, &a.columns[0], row, "is no JSON"))
    };
    texts.enumerate().map(follow).collect()
}

fn extract(mut x: Vec<Node>) -> Bound {
    let steps = path(&x[1])?;
    member(x.remove(0), steps)
}

pub fn member(json: Node, steps: Vec<Step>) -> Bound {
    let (json, name) = source(json)?;
    apply([json], Json, move |a| {
        let found = follow(a, name.as_deref(), &steps)?;
        Ok(Arc::new(
            found.into_iter().map(|json| json.filter(|&json| json != "null")).collect::<StringArray>(),
        ))
    })
}

/// The items of an array as a list. Other values have none.
pub fn items(json: Node) -> Bound {
    let (json, name) = source(json)?;
    apply([json], Type::List(Json.as_item()), move |a| {
        let (mut all, mut lengths) = (Vec::new(), Vec::new());
        for (row, json) in follow(a, name.as_deref(), &[])?.into_iter().enumerate() {
            let items =
                json.filter(|json| json.starts_with('[')).map_or(Some(Vec::new()), parse::<Vec<&RawValue>>);
            let items = items.ok_or_else(|| unfit(name.as_deref(), &a.columns[0], row, "is no JSON"))?;
            lengths.push(items.len());
            all.extend(items.into_iter().map(|item| Some(item.get()).filter(|&json| json != "null")));
        }
        let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths), a.columns[0].logical_nulls());
        let list = ListArray::try_new(Json.as_item(), offsets, Arc::new(StringArray::from(all)), nulls);
        Ok(Arc::new(list.map_err(Error::usage)?))
    })
}
