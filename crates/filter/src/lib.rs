//! SQL predicates over a layer's attributes, with SQL's handling of null and exact comparisons.

mod bind;
mod cells;
mod functions;
mod node;
mod reading;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use mapsieve_core::ErrorKind;

pub use self::cells::Cells;
use self::node::Node;
pub use self::value::{Moment, Value};
use mapsieve_core::{Error, Result};

/// What is wrong with a filter, and at which of its characters.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub message: String,
    pub at: usize,
}

impl Mistake {
    /// With the characters round it, and a mark under the first wrong one.
    pub fn pointing_into(&self, text: &str) -> Error {
        const CONTEXT: usize = 36;
        let first = self.at.saturating_sub(CONTEXT);
        let plain = |character: char| if character.is_control() { ' ' } else { character };
        let excerpt: String = text.chars().skip(first).take(2 * CONTEXT).map(plain).collect();
        Error::new(ErrorKind::Filter { excerpt, at: self.at - first }, self.message.clone())
    }
}

pub struct Filter {
    root: Node,
    /// The places in the schema of the columns that it reads.
    pub columns: Vec<usize>,
    readings: Vec<reading::Reading>,
}

impl Filter {
    pub fn new(text: &str, schema: &Schema) -> Result<Self> {
        syntax::parse(text, |expression| bind::bind(text, expression, schema))
            .map_err(|mistake| mistake.pointing_into(text))
    }

    /// Finds what is wrong whatever the fields are.
    pub fn check(text: &str) -> Result<()> {
        syntax::parse(text, |_| Ok(())).map_err(|mistake| mistake.pointing_into(text))
    }

    /// The test of the rows of `columns`, which are those that [`Self::columns`] names.
    pub fn over(&self, columns: &[ArrayRef]) -> Result<impl Fn(usize) -> bool + Sync + use<'_>> {
        let cells = columns.iter().map(Cells::of).collect::<Result<Vec<_>>>()?;
        self.readings.iter().try_for_each(|own| own.check(&cells[own.column], columns[own.column].len()))?;
        Ok(move |row| matches!(self.root.value(&cells, row), Value::Bool(true)))
    }
}

/// The place of a field, whose name may be typed in any case.
pub fn find_field(schema: &Schema, name: &str) -> Result<usize> {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let lower = name.to_lowercase();
    let exact = names.iter().position(|known| *known == name);
    exact.or_else(|| names.iter().position(|known| known.to_lowercase() == lower)).ok_or_else(|| {
        Error::usage(match nearest(&lower, &names) {
            Some(near) => format!("there is no field '{name}'; did you mean '{near}'?"),
            None if names.is_empty() => format!("there is no field '{name}'; this layer has none"),
            None if names.len() > 20 => format!("there is no field '{name}'; 'mapsieve info' lists them"),
            None => format!("there is no field '{name}'; the fields are {}", names.join(", ")),
        })
    })
}

fn nearest<'a>(lower: &str, names: &[&'a str]) -> Option<&'a str> {
    let typed: String = lower.chars().take(100).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::jaro_winkler(&typed, &name).max(strsim::normalized_damerau_levenshtein(&typed, &name) + 0.1)
    };
    let best = names.iter().rev().map(|&name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|best| best.0 > 0.7).map(|best| best.1)
}
