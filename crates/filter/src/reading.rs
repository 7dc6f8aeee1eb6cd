//! A column that a filter reads as another type than its own. A value that cannot be read so would silently fail every test.

use mapsieve_core::{Error, Result};

use super::functions::Type;
use super::{Cells, Moment, Value};

/// Smaller numbers are years, or a spreadsheet's days, and not the first hours of 1970.
const LEAST_EPOCH: f64 = 1e5;

pub struct Reading {
    /// Among the filter's columns.
    pub column: usize,
    pub name: String,
    pub wanted: Type,
}

impl Reading {
    pub fn check(&self, cells: &Cells, rows: usize) -> Result<()> {
        let quoted = |text: &str| format!("'{}'", text.chars().take(40).collect::<String>());
        let fault = |row| match (cells.text(row).filter(|text| !text.trim().is_empty()), self.wanted) {
            (Some(text), Type::Time) => Moment::parse(text)
                .is_none()
                .then(|| format!("{}, which is no date of the form 2024-01-31", quoted(text))),
            (Some(text), _) => Value::parse_number(text)
                .is_none()
                .then(|| format!("{}, which is no number; text takes single quotes", quoted(text))),
            (None, _) => {
                let small = cells.number(row).filter(|number| (1.0..LEAST_EPOCH).contains(number));
                small.map(|number| {
                    format!("{number}, which is hardly a time since 1970; if it is, use to_timestamp")
                })
            }
        };
        (0..rows)
            .find_map(fault)
            .map_or(Ok(()), |fault| Err(Error::usage(format!("the field '{}' holds {fault}", self.name))))
    }
}
