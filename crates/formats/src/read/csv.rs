//! CSV and its relatives, with coordinate or WKT columns.

use arrow_schema::{DataType, Field, Fields};
use mapsieve_core::text::counted;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_io::SourceOptions;

use super::csv_blocks::Blocks;
use super::csv_dialect::{self, Dialect};
use crate::cells::{self, Cell, ColumnsBuilder};
use crate::geometries::{GeometryBuilder, Vertex};
use crate::infer::{InferredType, infer_field_types};
use crate::input::Input;
use crate::locate::{self, ColumnChoice, Location};
use crate::table::{
    Emit, OpenedTable, Piece, Pieces, ReadRequest, StatedCrs, Table, TableMetadata, pieces_from,
};
use crate::well_known;

const SAMPLE_BYTES: usize = 1 << 18;

struct Csv {
    input: Input,
    delimiter: u8,
    decimal_mark: char,
    offset: usize,
    names: Vec<String>,
    /// The index of the WKT column, or the indices of x and y.
    geometry_columns: Vec<usize>,
}

pub fn open(input: Input, options: &SourceOptions) -> Result<OpenedTable> {
    let mut start = Vec::new();
    input.text()?.read_more(&mut start, SAMPLE_BYTES)?;
    if start.iter().take(1024).any(|&byte| byte == 0) {
        return Err(Error::malformed("it holds binary data, not CSV text"));
    }
    let dialect = Dialect::of(&start, options)?;
    let mut metadata = TableMetadata {
        choice: choose(&dialect, options)?,
        column_names: dialect.names.clone(),
        lacks_header: !dialect.has_header,
        notes: notes(&dialect, &start),
        ..Default::default()
    };
    let index = |name| dialect.names.iter().position(|known| known == name);
    let geometry_columns: Vec<_> = match &metadata.choice.chosen {
        Some(Location::Pair { x, y }) => [x, y].into_iter().filter_map(index).collect(),
        Some(Location::Geometry(name)) => index(name).into_iter().collect(),
        None => Vec::new(),
    };
    let srid = geometry_columns.iter().find_map(|&column| well_known::srid(dialect.values(column).next()?));
    metadata.crs = srid.map_or(StatedCrs::Unknown, |code| StatedCrs::Stated(code.into()));
    let Dialect { delimiter, decimal_mark, offset, names, .. } = dialect;
    let table = Box::new(Csv { input, delimiter, decimal_mark, offset, names, geometry_columns });
    Ok(OpenedTable { table, metadata })
}

/// Tells the user what may surprise them about the way the file is read. `start` is the file's first bytes.
fn notes(dialect: &Dialect, start: &[u8]) -> Vec<String> {
    let mut notes = Vec::new();
    if dialect.title_rows > 0 {
        notes.push(format!("passed over {} above the table", counted(dialect.title_rows as u64, "row")));
    }
    for (column, name) in dialect.names.iter().enumerate() {
        let is_ambiguous = |text: &&str| {
            matches!(text.split([' ', '/']).map(str::len).collect::<Vec<_>>()[..], [1 | 2, 1 | 2, 4, ..])
                && text.matches('/').count() == 2
        };
        if let Some(date) = dialect.values(column).next().filter(is_ambiguous) {
            notes.push(format!("'{name}' stays text, since '{date:.20}' may have the day or the month first; write dates as 2024-12-31"));
        }
    }
    if std::str::from_utf8(start).is_err_and(|fault| fault.error_len().is_some()) {
        notes.push("its text is not UTF-8, so some letters show as \u{fffd}; save it as CSV UTF-8".into());
    }
    notes
}

fn choose(dialect: &Dialect, options: &SourceOptions) -> Result<ColumnChoice> {
    let names: Vec<_> = dialect.names.iter().map(String::as_str).collect();
    let contents: Vec<_> = (0..names.len()).map(|column| dialect.content(column)).collect();
    let has_fractions = |&index: &usize| {
        let mut values = dialect.values(index).filter_map(cells::coordinate);
        contents[index] == locate::ColumnContent::Numbers && values.any(|value| value.fract() != 0.0)
    };
    let fractional: Vec<_> =
        (0..names.len()).filter(has_fractions).map(|index| dialect.names[index].clone()).collect();
    let choice = locate::choose(&names, &contents, options);
    match (choice.as_ref().map_err(Error::kind), &fractional[..]) {
        // Without names to go by, the only two columns with fractions are the coordinates.
        (Err(ErrorKind::NeedsColumns { numeric }), [x, y]) if !dialect.has_header && options.x.is_none() => {
            let pair = Location::Pair { x: x.clone(), y: y.clone() };
            let (chosen, numeric) = (Some(pair.clone()), numeric.clone());
            Ok(ColumnChoice { chosen, is_guess: true, offered: vec![pair], numeric })
        }
        _ => choice,
    }
}

impl Table for Csv {
    fn fields(&self) -> Result<Vec<Field>> {
        let attributes = self.names.iter().enumerate().filter(|&(index, _)| self.geometry_columns != [index]);
        let fields = attributes.map(|(_, name)| Field::new(name, DataType::Null, true)).collect();
        infer_field_types(self, fields, |text| match InferredType::of(text, self.decimal_mark) {
            InferredType::Text => InferredType::of_string(&cells::iso_time(text)),
            guess => guess,
        })
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let mut blocks = Blocks::new(self.input.text()?, self.delimiter, self.offset)?;
        Ok(pieces_from(move || {
            let (block, fields) = (blocks.next()?, request.fields.clone());
            let progress = (blocks.text.progress)();
            Ok(block.map(|block| Piece::new(None, progress, move |emit| self.decode(&block, &fields, emit))))
        }))
    }
}

impl Csv {
    fn decode(&self, block: &[u8], fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let index = |wanted| self.names.iter().position(|name| name == wanted);
        let wanted: Vec<_> = fields.iter().filter_map(|field| index(field.name())).collect();
        let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(fields));
        let block = cells::lossy_text(block);
        let (mut reader, mut record) =
            (csv_dialect::reader(block.as_bytes(), self.delimiter), csv::StringRecord::new());
        let mut rows = 0;
        while reader.read_record(&mut record).map_err(Error::malformed)? {
            if record.as_slice().trim_start().is_empty() {
                continue;
            }
            geometries.try_row(|builder| self.add_geometry(&record, builder));
            for (column, &index) in wanted.iter().enumerate() {
                if let Some(text) = record.get(index).filter(|text| !text.is_empty()) {
                    let is_time = fields[column].data_type().is_temporal();
                    let text = if is_time { cells::iso_time(text) } else { text.into() };
                    columns.set(rows, column, Cell::Text(text));
                }
            }
            rows += 1;
        }
        emit(geometries.finish(), columns.finish(rows)?)
    }

    fn add_geometry(&self, record: &csv::StringRecord, builder: &mut GeometryBuilder) -> Result<()> {
        if record.len() > self.names.len()
            && record.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty())
        {
            let error = Error::malformed(format!("it has {} fields, not {}", record.len(), self.names.len()));
            return Err(error.with_advice("a delimiter may lack quotes"));
        }
        let cell = |index: usize| record.get(index).unwrap_or_default();
        let number = |index: usize| {
            let name = &self.names[index];
            cells::coordinate(cell(index)).ok_or_else(|| match cell(index).trim() {
                "" => Error::malformed(format!("its '{name}' is empty")),
                text => Error::malformed(format!("its '{name}' is '{text:.40}', which is no number")),
            })
        };
        if let [x, y] = self.geometry_columns[..] {
            builder.point(Vertex { x: number(x)?, y: number(y)?, z: None, m: None });
            return Ok(());
        }
        well_known::read_text(builder, cell(self.geometry_columns[0]))
    }
}
