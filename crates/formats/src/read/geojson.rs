//! GeoJSON, whole or a feature to a line, and Esri JSON.

use std::borrow::Cow;
use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use mapsieve_core::{Error, Result};
use rayon::prelude::*;
use serde_json::Value;

use super::geojson_feature::Object;
use super::geojson_split::{Block, KEPT_MEMBERS, Splitter};
use crate::cells::ColumnsBuilder;
use crate::geometries::GeometryBuilder;
use crate::infer::{Guess, InferredType};
use crate::input::Input;
use crate::table::{
    Emit, MAX_COLUMNS, OpenedTable, Piece, Pieces, ReadRequest, Remarks, StatedCrs, Table, TableMetadata,
    pieces_from, try_from_fn,
};

/// Python writes these, although JSON has no such values.
const NON_NUMBERS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];

type Properties = HashMap<String, Property>;

#[derive(Clone, Copy)]
struct Property {
    first_seen: Occurrence,
    guess: Guess,
}

/// Orders properties as the file does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    block: usize,
    index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    GeoJson,
    Esri,
}

struct GeoJson {
    input: Input,
    dialect: Dialect,
    /// Whether a third coordinate is M.
    is_measured: bool,
    /// The properties whose numbers are milliseconds since 1970.
    times: Vec<String>,
    remarks: Remarks,
}

/// Tells from its first features what a file is, or returns `None` if they are none. One that is damaged or empty
/// counts as GeoJSON.
pub fn dialect(input: &Input) -> Option<Dialect> {
    let Ok(Some(block)) = input.text().and_then(|text| Splitter::new(text).next_block()) else {
        return Some(Dialect::GeoJson);
    };
    dialect_of(&block).unwrap_or(Some(Dialect::GeoJson))
}

/// Fails with the fault of the first feature if none of them can be parsed.
fn dialect_of(block: &Block) -> Result<Option<Dialect>> {
    let (mut fault, mut has_parsed) = (None, false);
    for json in features(block, &Remarks::default()).take(200) {
        match Object::parse(&json) {
            Ok(object) if object.is_geojson() => return Ok(Some(Dialect::GeoJson)),
            Ok(object) if object.is_esri() => return Ok(Some(Dialect::Esri)),
            Ok(_) => has_parsed = true,
            // A plain record may have any value under a name that GeoJSON uses.
            Err(_)
                if !json.to_ascii_lowercase().contains("\"feature\"")
                    && serde_json::from_str::<Value>(&json).is_ok() =>
            {
                has_parsed = true;
            }
            Err(cause) => _ = fault.get_or_insert(cause),
        }
    }
    fault.filter(|_| !has_parsed).map_or(Ok(None), Err)
}

pub fn open(input: Input) -> Result<OpenedTable> {
    let mut splitter = Splitter::new(input.text()?);
    let mut metadata = TableMetadata { crs: StatedCrs::PresumedWgs84, ..Default::default() };
    let (mut dialect, mut own_reference) = (Dialect::GeoJson, None);
    if let Some(mut block) = splitter.next_block()? {
        block.features.truncate(200);
        let none = || Error::malformed("its JSON holds no features or geometries");
        dialect = dialect_of(&block)
            .and_then(|found| found.ok_or_else(none))
            .map_err(|error| error.about("not GeoJSON"))?;
        metadata.column_names = properties(0, &block, &metadata.remarks).into_keys().collect();
        own_reference = features(&block, &metadata.remarks)
            .find_map(|json| Object::parse(&json).ok()?.spatial_reference());
    }
    let mut members = splitter.members;
    add_last_members(&input, &mut members)?;
    let reference = own_reference
        .filter(|_| members["spatialReference"].is_null())
        .unwrap_or(members["spatialReference"].take());
    let named = &members["crs"]["properties"];
    let spellings = [
        &named["name"],
        &named["code"],
        &named["href"],
        &named["urn"],
        &members["crs"],
        &reference["latestWkid"],
        &reference["wkid"],
        &reference["wkt"],
    ];
    let stated = spellings
        .into_iter()
        .find_map(|value| value.as_str().map(String::from).or(value.as_f64().map(|code| code.to_string())));
    metadata.crs = stated.map_or(metadata.crs, StatedCrs::Stated);
    if dialect == Dialect::Esri && members["transform"].is_object() {
        let error = Error::malformed("its coordinates are quantised");
        return Err(error.with_advice("ask the service without quantizationParameters"));
    }
    if members["exceededTransferLimit"] == true {
        metadata.remarks.add("the service that wrote it says that it sent only some of its features");
    }
    let times = members["fields"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|field| field["type"] == "esriFieldTypeDate");
    let times = times.filter_map(|field| field["name"].as_str().map(String::from)).collect();
    let is_measured = members["hasM"] == true && members["hasZ"] != true;
    let table = GeoJson { input, dialect, is_measured, times, remarks: metadata.remarks.clone() };
    Ok(OpenedTable { table: Box::new(table), metadata })
}

/// Looks at the end of a long file for the members that some servers write after the features.
fn add_last_members(input: &Input, members: &mut Value) -> Result<()> {
    let start = input.length().saturating_sub(1 << 13);
    let tail = input.read(start, input.length() - start)?;
    let tail = String::from_utf8_lossy(&tail);
    // After the list of features, the rest of the collection is a valid object by itself.
    let rests = tail.match_indices(']').filter_map(|(at, _)| tail[at + 1..].trim_start().strip_prefix(','));
    let last = rests
        .into_iter()
        .find_map(|rest| serde_json::from_str::<Value>(&format!("{{{rest}")).ok())
        .unwrap_or_default();
    for name in KEPT_MEMBERS {
        if members[name].is_null() {
            members[name] = last[name].clone();
        }
    }
    Ok(())
}

/// The text of each feature, as valid JSON.
pub fn features<'a>(block: &'a Block, remarks: &'a Remarks) -> impl Iterator<Item = Cow<'a, str>> {
    let has_non_numbers =
        NON_NUMBERS.iter().any(|word| memchr::memmem::find(&block.text, word.as_bytes()).is_some());
    block.features.iter().map(move |feature| {
        let json = remarks.text_of(&block.text[feature.clone()]);
        if has_non_numbers { with_nulls(&json).into() } else { json }
    })
}

/// Replaces [`NON_NUMBERS`] outside strings.
fn with_nulls(json: &str) -> String {
    let (mut valid, mut is_string) = (String::with_capacity(json.len()), false);
    for segment in json.split_inclusive('"') {
        if is_string {
            valid.push_str(segment);
        } else {
            valid += &NON_NUMBERS.iter().fold(segment.to_string(), |text, word| text.replace(word, "null"));
        }
        let backslashes = segment.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_string ^= backslashes % 2 == 0;
    }
    valid
}

fn properties(number: usize, block: &Block, remarks: &Remarks) -> Properties {
    let mut found = Properties::new();
    for json in features(block, remarks) {
        let Ok(feature) = Object::parse(&json) else { continue };
        feature.each_attribute(|key, value| {
            if let Some(Property { guess, .. }) = found.get_mut(&*key) {
                *guess = guess.widened(value.guess());
            } else {
                let first_seen = Occurrence { block: number, index: found.len() };
                found.insert(key.into(), Property { first_seen, guess: value.guess() });
            }
        });
    }
    found
}

impl Table for GeoJson {
    fn fields(&self) -> Result<Vec<Field>> {
        let mut splitter = Splitter::new(self.input.text()?);
        let blocks = try_from_fn(|| splitter.next_block());
        let join = |mut all: Properties, more: Properties| {
            for (key, property) in more {
                let known = all.entry(key).or_insert(property);
                known.first_seen = known.first_seen.min(property.first_seen);
                known.guess = known.guess.widened(property.guess);
            }
            let too_many =
                || Error::malformed(format!("it has more than {MAX_COLUMNS} different properties"));
            if all.len() > MAX_COLUMNS { Err(too_many()) } else { Ok(all) }
        };
        let per_block = blocks
            .enumerate()
            .par_bridge()
            .map(|(number, block)| Ok(properties(number, &block?, &self.remarks)));
        let mut found: Vec<_> = per_block.try_reduce(Properties::new, join)?.into_iter().collect();
        found.sort_unstable_by_key(|(_, property)| property.first_seen);
        let field = |(name, Property { guess, .. }): (String, Property)| {
            if guess.kind == InferredType::Nothing {
                Field::new(name, DataType::Null, true)
            } else if guess.kind == InferredType::Integer && self.times.contains(&name) {
                Field::new(name, DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())), true)
            } else {
                guess.field(&name)
            }
        };
        Ok(found.into_iter().map(field).collect())
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let mut splitter = Splitter::new(self.input.text()?);
        Ok(pieces_from(move || {
            let (block, fields) = (splitter.next_block()?, request.fields.clone());
            let progress = (splitter.text.progress)();
            Ok(block.map(|block| {
                Piece::new(Some(block.features.len() as u64), progress, move |emit| {
                    self.decode(&block, &fields, emit)
                })
            }))
        }))
    }
}

impl GeoJson {
    fn decode(&self, block: &Block, fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let wanted: HashMap<_, _> =
            fields.iter().enumerate().map(|(column, field)| (field.name().as_str(), column)).collect();
        let stored = |field: &Field| match field.data_type() {
            DataType::Timestamp(TimeUnit::Millisecond, _) => field.clone().with_data_type(DataType::Int64),
            _ => field.clone(),
        };
        let stored: Fields = fields.iter().map(|field| stored(field)).collect();
        let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(&stored));
        for (row, json) in features(block, &self.remarks).enumerate() {
            geometries.try_row(|builder| {
                let feature = Object::parse(&json)?;
                if !wanted.is_empty() {
                    feature.each_attribute(|key, value| {
                        if let Some(&column) = wanted.get(&*key) {
                            columns.set(row, column, value.cell());
                        }
                    });
                }
                match self.dialect {
                    Dialect::GeoJson => feature.add_geometry(builder),
                    Dialect::Esri => feature.add_esri_geometry(builder, self.is_measured),
                }
            });
        }
        // The scan casts each column to its field's type.
        emit(geometries.finish(), columns.finish(block.features.len())?)
    }
}
