//! From a filter's text to a test of rows.

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use mapsieve_core::Result;

use crate::bind::Binder;
use crate::cells::Cells;
use crate::coercion::Coercion;
use crate::node::Node;
use crate::syntax;
use crate::value::Value;

/// A predicate that has been checked against a schema.
pub struct Filter {
    root: Node,
    /// The indices in the schema of the columns that the filter reads.
    pub columns: Vec<usize>,
    coercions: Vec<Coercion>,
}

impl Filter {
    pub fn new(text: &str, schema: &Schema) -> Result<Self> {
        syntax::parse(text, |expression| {
            let mut binder = Binder::new(text, schema);
            let root = binder.condition(expression)?;
            Ok(Self { root, columns: binder.columns, coercions: binder.coercions })
        })
    }

    /// Checks the syntax alone, for which no schema is needed.
    pub fn check(text: &str) -> Result<()> {
        syntax::parse(text, |_| Ok(()))
    }

    /// Returns a function that says whether a row passes. `columns` are those that [`Self::columns`] names.
    pub fn over(&self, columns: &[ArrayRef]) -> Result<impl Fn(usize) -> bool + Sync + use<'_>> {
        let cells = columns.iter().map(Cells::of).collect::<Result<Vec<_>>>()?;
        for coercion in &self.coercions {
            coercion.check(&cells[coercion.column], columns[coercion.column].len())?;
        }
        Ok(move |row| matches!(self.root.value(&cells, row), Value::Bool(true)))
    }
}
