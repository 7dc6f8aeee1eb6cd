//! JSON that is a list of plain records, as web services give them: bare, one to a line, or within an envelope.

use std::borrow::Cow;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;
use serde_json::value::RawValue;

use super::geojson_feature::{each_member, text_of};
use super::geojson_split::Splitter;
use super::text_rows::TextRows;
use crate::input::Input;
use crate::locate;
use crate::table::{OpenedTable, Remarks};

/// How many objects deep an envelope may hold its list, as in `{"data": {"stations": [...]}}`.
const MAX_ENVELOPES: u32 = 3;

/// Whether it starts with records. Those in an envelope count only if `allows_envelope`.
pub fn has_records(input: &Input, allows_envelope: bool) -> bool {
    let starts_list = input.head(4096).is_ok_and(|start| start.trim_ascii_start().starts_with(b"["));
    let Ok(Some(block)) = input.text().and_then(|text| Splitter::new(text).next_block()) else {
        return false;
    };
    let first = String::from_utf8_lossy(&block.text[block.features[0].clone()]);
    first.starts_with('{')
        && (starts_list
            || block.features.len() > 1
            || allows_envelope && (has_coordinates(&first) || !enveloped(&first, MAX_ENVELOPES).is_empty()))
}

fn has_coordinates(record: &str) -> bool {
    let mut names = Vec::new();
    each_member(record, |name, _| names.push(name));
    !locate::pairs(&names.iter().map(AsRef::as_ref).collect::<Vec<_>>()).is_empty()
}

/// The longest list of objects among the members of an object, or of those within it.
fn enveloped(json: &str, depth: u32) -> Vec<&str> {
    let mut longest = Vec::new();
    each_member(json, |_, value| {
        let list = match value.as_bytes().first() {
            Some(b'{') if depth > 1 => enveloped(value, depth - 1),
            Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(value)
                .into_iter()
                .flatten()
                .map(RawValue::get)
                .collect(),
            _ => Vec::new(),
        };
        if list.len() > longest.len() && list[0].starts_with('{') {
            longest = list;
        }
    });
    longest
}

pub fn open(input: &Input, options: &SourceOptions) -> Result<OpenedTable> {
    let (mut rows, mut splitter, remarks) =
        (TextRows::new()?, Splitter::new(input.text()?), Remarks::default());
    let starts_list = input.head(4096)?.trim_ascii_start().starts_with(b"[");
    while let Some(block) = splitter.next_block()? {
        let is_alone = !starts_list && rows.count == 0 && block.features.len() == 1;
        for json in super::geojson::features(&block, &remarks) {
            let within = if is_alone && !has_coordinates(&json) {
                enveloped(&json, MAX_ENVELOPES)
            } else {
                Vec::new()
            };
            if within.is_empty() {
                add(&mut rows, &json)
            } else {
                within.into_iter().try_for_each(|record| add(&mut rows, record))
            }?;
        }
    }
    let mut opened = rows.open_named(options)?;
    opened.metadata.notes.extend(remarks.all());
    Ok(opened)
}

fn add(rows: &mut TextRows, record: &str) -> Result<()> {
    let mut values: Vec<(Cow<'_, str>, Cow<'_, str>)> = Vec::new();
    let is_valid = each_member(record, |name, value| {
        // An object such as `"location": {"lat": 1, "lon": 2}` becomes columns, so that those can be the coordinates.
        if value.starts_with('{') && has_coordinates(value) {
            each_member(value, |inner, value| {
                values.push((format!("{name}.{inner}").into(), text_of(value).unwrap_or_default()));
            });
        } else {
            values.push((name, text_of(value).unwrap_or_default()));
        }
    });
    if !is_valid {
        return Err(Error::malformed(format!(
            "its record {} is not a valid JSON object: {record:.60}",
            rows.count + 1
        )));
    }
    rows.push_named(values.iter().map(|(name, value)| (name.as_ref(), value.as_ref())))
}
