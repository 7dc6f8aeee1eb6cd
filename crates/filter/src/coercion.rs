//! Checks of the columns that a filter reads as another type than they have.

use mapsieve_core::{Error, Result};

use crate::cells::Cells;
use crate::functions::Type;
use crate::value::{Moment, Value};

/// Smaller numbers are years, or a spreadsheet's days, and not the first hours of 1970.
const MIN_EPOCH: f64 = 1e5;

/// A column that is read as the `wanted` type.
pub struct Coercion {
    /// An index into the filter's columns.
    pub column: usize,
    pub name: String,
    pub wanted: Type,
}

impl Coercion {
    /// Names the first value that cannot be converted, which would otherwise silently fail every test.
    pub fn check(&self, cells: &Cells, rows: usize) -> Result<()> {
        let holds = |what: String| Error::usage(format!("the field '{}' holds {what}", self.name));
        let quoted = |text: &str| format!("'{}'", text.chars().take(40).collect::<String>());
        let error_in = |row| match (cells.text(row).filter(|text| !text.trim().is_empty()), self.wanted) {
            (Some(text), Type::Time) => Moment::parse(text)
                .is_none()
                .then(|| holds(format!("{}, which is no date of the form 2024-01-31", quoted(text)))),
            (Some(text), _) => Value::parse_number(text).is_none().then(|| {
                holds(format!("{}, which is no number", quoted(text))).with_advice("text takes single quotes")
            }),
            (None, _) => {
                let number = cells.number(row).filter(|number| (1.0..MIN_EPOCH).contains(number))?;
                let error = holds(format!("{number}, which is hardly a time since 1970"));
                Some(error.with_advice("if it is, use to_timestamp"))
            }
        };
        (0..rows).find_map(error_in).map_or(Ok(()), Err)
    }
}
