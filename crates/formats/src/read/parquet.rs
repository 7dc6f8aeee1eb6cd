//! Parquet and GeoParquet, on disk or over HTTP.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::Field;
use bytes::{Buf, Bytes};
use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;
use mapsieve_io::ranges::Ranges;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::LogicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::statistics::Statistics;

use super::columnar::{GeometryColumns, GeometryMetadata, Layout, default_crs, parse_geo};
use super::geoarrow::Encoding;
use super::parquet_types;
use crate::input::{Input, RangeReader};
use crate::table::{
    Emit, OpenedTable, Piece, Pieces, RUN_BYTES, RUN_ROWS, ReadRequest, StatedCrs, StoredGroup, Table,
};
use crate::write::{ORDER_KEY, morton_order};

/// Row groups with more rows than this are shared among threads.
const PIECE_ROWS: u64 = 1 << 21;

/// Columns that lie no further apart are fetched in one request.
const MAX_GAP_BYTES: u64 = 16 << 10;

/// The first request for a footer takes this much of the file's end, which is often all of it.
const TAIL_BYTES: u64 = 16 << 10;

/// The most column chunks of a remote file whose footer stays in memory. A larger one comes from the cache again.
const MAX_KEPT_CHUNKS: usize = 2000;

struct Parquet {
    input: Input,
    layout: Layout,
    /// The footer, kept only for a remote file: those of thousands of local files would fill the memory.
    footer: Option<ArrowReaderMetadata>,
}

pub fn open(input: Input, options: &SourceOptions) -> Result<OpenedTable> {
    let footer = read_footer(&input)?;
    let file = footer.metadata().file_metadata();
    let value = |key: &str| file.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref();
    let geo = parse_geo(value("geo"))?;
    let declare = |(field, stored): (&Arc<Field>, &Arc<parquet::schema::types::Type>)| {
        let (crs, is_spherical) = match stored.get_basic_info().logical_type_ref() {
            _ if geo["columns"].get(field.name()).is_some() => return GeometryMetadata::of(field, &geo),
            Some(LogicalType::Geometry(geometry)) => (geometry.crs.as_deref(), false),
            Some(LogicalType::Geography(geography)) => (geography.crs.as_deref(), true),
            _ => return GeometryMetadata::of(field, &geo),
        };
        let crs = match crs {
            None | Some("") => default_crs(),
            Some("srid:0") => StatedCrs::Unknown,
            Some(crs) => {
                StatedCrs::Stated(crs.strip_prefix("projjson:").and_then(value).unwrap_or(crs).into())
            }
        };
        Some(GeometryMetadata { encoding: "WKB".into(), crs, is_spherical })
    };
    let declared: Vec<_> =
        footer.schema().fields().iter().zip(file.schema().get_fields()).map(declare).collect();
    let (layout, mut metadata) = Layout::new(footer.schema(), &geo, &declared, options)?;
    metadata.rows = u64::try_from(file.num_rows()).ok();
    metadata.is_sorted = parse_geo(value(ORDER_KEY)).is_ok_and(|order| order == morton_order());
    let mut table = Parquet { input, layout, footer: None };
    if table.input.is_remote() {
        let groups = footer.metadata().row_groups();
        metadata.groups = groups.iter().map(|group| table.describe(&footer, group)).collect();
        let is_small = groups.len() * footer.parquet_schema().num_columns() <= MAX_KEPT_CHUNKS;
        table.footer = is_small.then_some(footer);
    }
    Ok(OpenedTable { table: Box::new(table), metadata })
}

fn read_footer(input: &Input) -> Result<ArrowReaderMetadata> {
    let tail_start = input.length().saturating_sub(if input.is_remote() { TAIL_BYTES } else { 8 });
    let tail = input.read(tail_start, input.length() - tail_start)?;
    let Some(length) = tail.strip_suffix(b"PAR1").and_then(<[u8]>::last_chunk) else {
        return Err(Error::malformed("the Parquet footer is missing, so the file is cut short or encrypted"));
    };
    let start = input.length().saturating_sub(8 + u64::from(u32::from_le_bytes(*length))).min(tail_start);
    let bytes = [input.read(start, tail_start - start)?, tail].concat().into();
    let file = PrefetchedFile {
        ranges: input.ranges()?,
        length: input.length(),
        fetched: vec![FetchedSpan { start, bytes }],
    };
    let footer = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
    Ok(parquet_types::retyped(footer))
}

fn damaged(cause: impl Into<mapsieve_core::Cause>) -> Error {
    Error::malformed("the Parquet data cannot be read").caused_by(cause)
}

impl Table for Parquet {
    fn fields(&self) -> Result<Vec<Field>> {
        Ok(self.layout.fields())
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let footer = self.footer.clone().map_or_else(|| read_footer(&self.input), Ok)?;
        let total = footer.metadata().file_metadata().num_rows().max(1) as f64;
        let (mut pieces, mut before) = (Vec::new(), 0.0);
        for (index, group) in footer.metadata().row_groups().iter().enumerate() {
            let rows = u32::try_from(group.num_rows())
                .map_err(|_| damaged("a row group has no valid length"))?
                .into();
            if request.window.is_none() || request.wants_group(&self.describe(&footer, group)) {
                let step = if self.input.is_remote() { u64::MAX } else { PIECE_ROWS };
                for start in (0..rows).step_by(step as usize) {
                    let part = start..start + step.min(rows - start);
                    let (footer, request) = (footer.clone(), request.clone());
                    let (rows, progress) = (part.end - start, (before + part.end as f64) / total);
                    let decode_part = move |some: Range<u64>, emit: Emit<'_>| {
                        self.decode(&footer, index, start + some.start..start + some.end, &request, emit)
                    };
                    let decode = decode_part.clone();
                    let mut piece = Piece::new(Some(rows), progress, move |emit| decode(0..rows, emit));
                    if !self.input.is_remote() {
                        piece.decode_part = Some(Box::new(decode_part));
                    }
                    pieces.push(piece);
                }
            } else {
                pieces.push(Piece::unread(rows, (before + rows as f64) / total));
            }
            before += rows as f64;
        }
        Ok(Box::new(pieces.into_iter().map(Ok)))
    }
}

impl Parquet {
    fn decode(
        &self,
        footer: &ArrowReaderMetadata,
        index: usize,
        part: Range<u64>,
        request: &ReadRequest,
        emit: Emit<'_>,
    ) -> Result<()> {
        let (schema, roots) = (footer.parquet_schema(), self.layout.projection(request));
        let is_wanted = |&leaf: &usize| {
            let root = schema.get_column_root_idx(leaf);
            roots.binary_search(&root).is_ok()
                && self.layout.wants_leaf(request, root, &schema.columns()[leaf].path().parts()[1..])
        };
        let mask = ProjectionMask::leaves(schema, (0..schema.num_columns()).filter(is_wanted));
        let group = footer.metadata().row_group(index);
        let columns = group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf));
        // Encodings shrink a column, so its size in the file says too little.
        let decoded = |column: &ColumnChunkMetaData| {
            let unencoded = column.unencoded_byte_array_data_bytes().unwrap_or(0);
            column.uncompressed_size().max(unencoded).max(column.num_values().saturating_mul(8)) as u64
        };
        let bytes = columns.clone().map(|(_, column)| decoded(column)).fold(1, u64::saturating_add);
        let run = (RUN_BYTES as u64 * group.num_rows() as u64 / bytes).clamp(16, RUN_ROWS as u64);
        let spans =
            columns.map(|(_, column)| column.byte_range()).map(|(start, length)| start..start + length);
        let file = PrefetchedFile::fetch(&self.input, spans.filter(|_| self.input.is_remote()))?;
        let mut left = part.end - part.start;
        let is_whole = left == group.num_rows() as u64;
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer.clone())
            .with_row_groups(vec![index])
            .with_projection(mask)
            .with_batch_size(run as usize);
        if !is_whole {
            builder = builder.with_offset(part.start as usize).with_limit(left as usize);
        }
        for batch in builder.build().map_err(damaged)? {
            let batch = batch.map_err(damaged)?;
            left = left
                .checked_sub(batch.num_rows() as u64)
                .ok_or_else(|| damaged("a row group has surplus rows"))?;
            self.layout.emit(&batch, request, emit)?;
        }
        if left == 0 { Ok(()) } else { Err(damaged("a row group lacks rows")) }
    }

    fn describe(&self, footer: &ArrowReaderMetadata, group: &RowGroupMetaData) -> StoredGroup {
        let geometry = self.layout.projection(&ReadRequest::default());
        let bytes_where = |is_wanted: &dyn Fn(usize) -> bool| {
            let columns = group.columns().iter().enumerate().filter(|(leaf, _)| is_wanted(*leaf));
            columns
                .map(|(_, column)| column.compressed_size().max(0) as u64)
                .fold(0, u64::saturating_add)
                .min(self.input.length())
        };
        StoredGroup {
            extent: self.extent(footer, group).or(self.layout.extent),
            has_only_points: self.layout.has_only_points,
            rows: u32::try_from(group.num_rows()).unwrap_or(0).into(),
            geometry_bytes: bytes_where(&|leaf| {
                geometry.contains(&footer.parquet_schema().get_column_root_idx(leaf))
            }),
            bytes: bytes_where(&|_| true),
        }
    }

    /// The box around a row group, from whichever statistics the file has.
    fn extent(&self, footer: &ArrowReaderMetadata, group: &RowGroupMetaData) -> Option<[f64; 4]> {
        let name = |index: usize| footer.schema().field(index).name();
        let find = |has_path: &dyn Fn(&[String]) -> bool| {
            group.columns().iter().find(|column| has_path(column.column_path().parts()))
        };
        let span = |has_path: &dyn Fn(&[String]) -> bool| match find(has_path)?.statistics()? {
            Statistics::Double(values) => Some([*values.min_opt()?, *values.max_opt()?]),
            Statistics::Float(values) => Some([*values.min_opt()?, *values.max_opt()?].map(f64::from)),
            _ => None,
        };
        if let Some(paths) = &self.layout.covering {
            let [west, south, east, north] = paths.each_ref().map(|wanted| span(&|path| path == wanted));
            return Some([west?[0], south?[0], east?[1], north?[1]]);
        }
        let [x, y] = match self.layout.geometry_columns {
            GeometryColumns::Absent => return None,
            GeometryColumns::Pair(pair) => {
                pair.map(|index| span(&|path| path.len() == 1 && path[0] == *name(index)))
            }
            GeometryColumns::Column { index, encoding: Encoding::Native(_) } => {
                ["x", "y"].map(|axis| span(&|path| path[0] == *name(index) && path[path.len() - 1] == axis))
            }
            GeometryColumns::Column { index, encoding: Encoding::WellKnown } => {
                let edges = find(&|path| path[0] == *name(index))?.geo_statistics()?.bounding_box()?;
                [Some([edges.get_xmin(), edges.get_xmax()]), Some([edges.get_ymin(), edges.get_ymax()])]
            }
        };
        Some([x?[0], y?[0], x?[1], y?[1]])
    }
}

/// A file, of which some spans have been read ahead.
struct PrefetchedFile {
    ranges: Arc<dyn Ranges>,
    length: u64,
    fetched: Vec<FetchedSpan>,
}

struct FetchedSpan {
    start: u64,
    bytes: Bytes,
}

impl PrefetchedFile {
    fn fetch(input: &Input, spans: impl Iterator<Item = Range<u64>>) -> Result<Self> {
        let mut joined: Vec<Range<u64>> = Vec::new();
        for span in spans {
            match joined.last_mut() {
                Some(last) if (last.end..=last.end + MAX_GAP_BYTES).contains(&span.start) => {
                    last.end = span.end;
                }
                _ => joined.push(span),
            }
        }
        let read =
            |Range { start, end }| Ok(FetchedSpan { start, bytes: input.read(start, end - start)?.into() });
        let fetched = joined.into_iter().map(read).collect::<Result<_>>()?;
        Ok(Self { ranges: input.ranges()?, length: input.length(), fetched })
    }

    fn fetched_from(&self, offset: u64) -> Option<Bytes> {
        let holds =
            |span: &&FetchedSpan| (span.start..span.start + span.bytes.len() as u64).contains(&offset);
        self.fetched.iter().find(holds).map(|span| span.bytes.slice((offset - span.start) as usize..))
    }
}

impl Length for PrefetchedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for PrefetchedFile {
    type T = Box<dyn Read>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(match self.fetched_from(start) {
            Some(bytes) => Box::new(bytes.reader()),
            // Only page headers are read this way.
            None => Box::new(BufReader::with_capacity(1024, RangeReader::new(self.ranges.clone(), start))),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if let Some(bytes) = self.fetched_from(start).filter(|bytes| bytes.len() >= length) {
            return Ok(bytes.slice(..length));
        }
        match self.ranges.read(start, length as u64) {
            Ok(bytes) if bytes.len() == length => Ok(bytes.into()),
            Ok(_) => Err(ParquetError::EOF("a page runs past the end of the file".into())),
            Err(error) => Err(ParquetError::External(Box::new(error))),
        }
    }
}
