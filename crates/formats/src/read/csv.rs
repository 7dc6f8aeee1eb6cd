//! CSV and its relatives, with coordinate or WKT columns.

use arrow_schema::{DataType, Field, Fields};
use mapsieve_core::text::counted;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_io::SourceOptions;

use super::csv_blocks::Blocks;
use super::csv_dialect::{self, Dialect};
use crate::cells::{self, Cell, ColumnsBuilder};
use crate::geometries::GeometryBuilder;
use crate::guess::{Guess, survey};
use crate::input::Input;
use crate::locate::{self, ColumnChoice, Location};
use crate::table::{Emit, Opened, Piece, Pieces, Request, StatedCrs, Table, TableMetadata, pieces_from};
use crate::well_known;

const SAMPLE_BYTES: usize = 1 << 18;

struct Csv {
    input: Input,
    delimiter: u8,
    decimal_mark: char,
    offset: usize,
    names: Vec<String>,
    /// One column of WKT, or those of x and y.
    place: Vec<usize>,
}

pub fn open(input: Input, options: &SourceOptions) -> Result<Opened> {
    let mut start = Vec::new();
    input.text()?.read_more(&mut start, SAMPLE_BYTES)?;
    if start.iter().take(1024).any(|&byte| byte == 0) {
        return Err(Error::malformed("it holds binary data, not CSV text"));
    }
    let dialect = Dialect::of(&start, options)?;
    let mut facts = TableMetadata {
        choice: choose(&dialect, options)?,
        column_names: dialect.names.clone(),
        is_nameless: !dialect.has_header,
        ..Default::default()
    };
    let place = match &facts.choice.chosen {
        Some(Location::Pair { x, y }) => vec![x, y],
        Some(Location::Geometry(name)) => vec![name],
        None => Vec::new(),
    };
    let place: Vec<_> =
        place.into_iter().filter_map(|name| dialect.names.iter().position(|own| own == name)).collect();
    if let Some(code) =
        place.iter().find_map(|&column| well_known::split_srid(dialect.values(column).next()?).0)
    {
        facts.crs = StatedCrs::Stated(code.into());
    }
    if dialect.title_rows > 0 {
        facts
            .notes
            .push(format!("passed over {} above the table", counted(dialect.title_rows as u64, "row")));
    }
    for (column, name) in dialect.names.iter().enumerate() {
        let is_ambiguous = |text: &&str| {
            matches!(text.split([' ', '/']).map(str::len).collect::<Vec<_>>()[..], [1 | 2, 1 | 2, 4, ..])
                && text.matches('/').count() == 2
        };
        if let Some(date) = dialect.values(column).next().filter(is_ambiguous) {
            facts.notes.push(format!("'{name}' stays text, since '{date:.20}' may have the day or the month first; write dates as 2024-12-31"));
        }
    }
    if std::str::from_utf8(&start).is_err_and(|fault| fault.error_len().is_some()) {
        facts
            .notes
            .push("its text is not UTF-8, so some letters show as \u{fffd}; save it as CSV UTF-8".into());
    }
    let Dialect { delimiter, decimal_mark, offset, names, .. } = dialect;
    Ok(Opened { table: Box::new(Csv { input, delimiter, decimal_mark, offset, names, place }), facts })
}

fn choose(dialect: &Dialect, options: &SourceOptions) -> Result<ColumnChoice> {
    let columns: Vec<_> =
        dialect.names.iter().enumerate().map(|(index, name)| (name.as_str(), dialect.holds(index))).collect();
    let has_fractions = |&index: &usize| {
        let mut values = dialect.values(index).filter_map(cells::coordinate);
        columns[index].1 == locate::Holds::Numbers && values.any(|value| value.fract() != 0.0)
    };
    let fractional: Vec<_> =
        (0..columns.len()).filter(has_fractions).map(|index| dialect.names[index].clone()).collect();
    let choice = locate::choose(&columns, options);
    match (choice.as_ref().map_err(Error::kind), &fractional[..]) {
        // Without names to go by, the only two columns with fractions are the place.
        (Err(ErrorKind::NeedsColumns { numeric }), [x, y]) if !dialect.has_header && options.x.is_none() => {
            let pair = Location::Pair { x: x.clone(), y: y.clone() };
            Ok(ColumnChoice {
                chosen: Some(pair.clone()),
                is_guess: true,
                offered: vec![pair],
                numeric: numeric.clone(),
            })
        }
        _ => choice,
    }
}

impl Table for Csv {
    fn fields(&self) -> Result<Vec<Field>> {
        let attributes = self.names.iter().enumerate().filter(|&(index, _)| self.place != [index]);
        let fields = attributes.map(|(_, name)| Field::new(name, DataType::Null, true)).collect();
        survey(self, fields, |text| match Guess::of(text, self.decimal_mark) {
            Guess::Text => Guess::of_string(&cells::iso_time(text)),
            guess => guess,
        })
    }

    fn pieces(&self, request: Request) -> Result<Pieces<'_>> {
        let mut blocks = Blocks::new(self.input.text()?, self.delimiter, self.offset)?;
        Ok(pieces_from(move || {
            let (block, fields) = (blocks.next()?, request.fields.clone());
            let reach = (blocks.text.progress)();
            Ok(block.map(|block| Piece::new(None, reach, move |emit| self.decode(&block, &fields, emit))))
        }))
    }
}

impl Csv {
    fn decode(&self, block: &[u8], fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let wanted: Vec<_> = fields
            .iter()
            .filter_map(|field| self.names.iter().position(|name| name == field.name()))
            .collect();
        let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(fields));
        let block = std::str::from_utf8(block).map_or_else(|_| String::from_utf8_lossy(block), Into::into);
        let (mut reader, mut record) =
            (csv_dialect::reader(block.as_bytes(), self.delimiter), csv::StringRecord::new());
        let mut rows = 0;
        while reader.read_record(&mut record).map_err(Error::malformed)? {
            if record.as_slice().trim_start().is_empty() {
                continue;
            }
            let outcome = self.place(&record, &mut geometries);
            geometries.end_row(outcome);
            for (column, &index) in wanted.iter().enumerate() {
                if let Some(text) = record.get(index).filter(|text| !text.is_empty()) {
                    let is_time = fields[column].data_type().is_temporal();
                    columns.set(
                        rows,
                        column,
                        Cell::Text(if is_time { cells::iso_time(text) } else { text.into() }),
                    );
                }
            }
            rows += 1;
        }
        emit(geometries.finish(), columns.finish(rows)?)
    }

    fn place(&self, record: &csv::StringRecord, geometries: &mut GeometryBuilder) -> Result<(), String> {
        if record.len() > self.names.len()
            && record.iter().skip(self.names.len()).any(|cell| !cell.trim().is_empty())
        {
            return Err(format!(
                "it has {} fields, not {}; a delimiter may lack quotes",
                record.len(),
                self.names.len()
            ));
        }
        let cell = |index: usize| record.get(index).unwrap_or_default();
        let number = |index: usize| {
            cells::coordinate(cell(index)).ok_or_else(|| match cell(index).trim() {
                "" => format!("its '{}' is empty", self.names[index]),
                text => format!("its '{}' is '{text:.40}', which is no number", self.names[index]),
            })
        };
        if let [x, y] = self.place[..] {
            geometries.point(number(x)?, number(y)?, [None; 2]);
            return Ok(());
        }
        well_known::read_text(geometries, cell(self.place[0]))
    }
}
