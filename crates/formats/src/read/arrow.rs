//! Arrow IPC, as a file or as a stream.

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, Field};
use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;

use super::columnar::{Declared, Layout, parse_geo};
use crate::input::Input;
use crate::table::{Opened, Piece, Pieces, RUN_ROWS, Request, Table, pieces_from};

pub const FILE_MAGIC: &[u8] = b"ARROW1";

struct Arrow {
    input: Input,
    layout: Layout,
}

pub fn open(input: Input, options: &SourceOptions) -> Result<Opened> {
    let schema = batches(&input, None)?.0.schema();
    let geo = parse_geo(schema.metadata().get("geo").map(String::as_str))?;
    let declared: Vec<_> = schema.fields().iter().map(|field| Declared::of(field, &geo)).collect();
    let (layout, facts) = Layout::new(&schema, &geo, &declared, options)?;
    Ok(Opened { table: Box::new(Arrow { input, layout }), facts })
}

type Batches = (Box<dyn RecordBatchReader + Send>, Box<dyn Fn() -> f64 + Send>);

fn batches(input: &Input, projection: Option<Vec<usize>>) -> Result<Batches> {
    let reader = input.reader()?;
    let progress = reader.get_ref().progress();
    Ok(if input.read(0, 6)? == FILE_MAGIC {
        (Box::new(FileReader::try_new(reader, projection).map_err(damaged)?), progress)
    } else {
        (Box::new(StreamReader::try_new(reader, projection).map_err(damaged)?), progress)
    })
}

#[expect(clippy::needless_pass_by_value, reason = "the signature that `map_err` takes")]
fn damaged(cause: ArrowError) -> Error {
    Error::malformed("the Arrow data is cut short or damaged").caused_by(cause)
}

impl Table for Arrow {
    fn fields(&self) -> Result<Vec<Field>> {
        Ok(self.layout.fields())
    }

    fn pieces(&self, request: Request) -> Result<Pieces<'_>> {
        let (mut batches, progress) = batches(&self.input, Some(self.layout.projection(&request.fields)))?;
        let mut rest = None;
        Ok(pieces_from(move || {
            let Some(batch) = rest.take().map(Ok).or_else(|| batches.next()) else { return Ok(None) };
            let (batch, fields) = (batch.map_err(damaged)?, request.fields.clone());
            let rows = batch.num_rows().min(RUN_ROWS);
            rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
            Ok(Some(Piece::new(Some(rows as u64), progress(), move |emit| {
                self.layout.emit(&batch.slice(0, rows), &fields, emit)
            })))
        }))
    }
}
