//! LAS and LAZ point clouds.

use std::io::{Seek, SeekFrom};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use arrow_array::{ArrayRef, Float32Array, Float64Array, UInt8Array, UInt16Array};
use arrow_schema::{DataType, Field, Fields};
use las::{Header, PointData, PointDataBuilder, Reader};
use laz::laszip::ChunkTable;
use mapsieve_core::{Error, Priority, Result, scheduler};
use mapsieve_geo::LonLat;

use super::copc::{self, Node};
use super::las_crs;
use crate::Geometries;
use crate::input::{Input, cut_short};
use crate::table::{
    Emit, OpenedTable, Piece, Pieces, ReadRequest, Remarks, StatedCrs, StoredGroup, Table, TableMetadata,
    catch_reader_panic, pieces_from,
};

/// The number of points that LAZ compresses as one chunk by default.
const PIECE_ROWS: u64 = 50_000;

/// The offset of the minor version in the header.
const VERSION_OFFSET: u64 = 25;

/// The offset of the byte in a point that has the "withheld" flag.
const FLAGS_OFFSET: usize = 15;

/// The offset of the header field that says at which byte the points start.
const POINTS_OFFSET: u64 = 96;

/// How many rows a chunk may claim in a file that has fewer.
const MAX_SPARE_ROWS: u64 = 5_000_000;

struct Las {
    input: Input,
    header: Header,
    remarks: Remarks,
    /// Present for a remote file that has an octree.
    nodes: Option<Vec<Node>>,
}

pub fn open(input: Input) -> Result<OpenedTable> {
    // Version 1.5 only appends fields to the header of 1.4, which is the last that the crate knows.
    let input =
        if input.read(VERSION_OFFSET, 1)? == [5] { input.with_byte(VERSION_OFFSET, 4)? } else { input };
    let header = Header::new(input.reader()?).map_err(damaged)?;
    let nodes = if input.is_remote() { copc::nodes(&input, &header)? } else { None };
    if nodes.is_none() {
        check_chunks(&input, &header)?;
    }
    let groups = match &nodes {
        Some(nodes) => nodes.iter().map(|node| node.group).collect(),
        None => Vec::from_iter(input.is_remote().then(|| all_points(&input, &header))),
    };
    let from_keys = || las_crs::from_keys(&header.get_geotiff_crs().ok()??);
    let wkt = header.get_wkt_crs_bytes().map(|wkt| String::from_utf8_lossy(wkt).into_owned());
    let crs = wkt.filter(|wkt| wkt.contains('[')).or_else(from_keys);
    let metadata = TableMetadata {
        rows: Some(header.number_of_points()),
        crs: crs.map_or(StatedCrs::Unknown, StatedCrs::Stated),
        column_names: vec!["height".into()],
        groups,
        ..Default::default()
    };
    Ok(OpenedTable {
        table: Box::new(Las { input, header, remarks: metadata.remarks.clone(), nodes }),
        metadata,
    })
}

fn all_points(input: &Input, header: &Header) -> StoredGroup {
    let (las::Bounds { min, max }, bytes) = (header.bounds(), input.length());
    let extent = Some([min.x, min.y, max.x, max.y]);
    StoredGroup {
        extent,
        has_only_points: true,
        rows: header.number_of_points(),
        geometry_bytes: bytes,
        bytes,
    }
}

/// Checks a LAZ file's table of chunks, since the decoder allocates whatever that claims.
fn check_chunks(input: &Input, header: &Header) -> Result<()> {
    let Some(layout) = header.laz_vlr().ok().filter(|_| header.point_format().is_compressed) else {
        return Ok(());
    };
    let number = |offset, length| -> Result<u64> {
        Ok(input.read(offset, length)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    };
    let start = number(POINTS_OFFSET, 4)?;
    // A writer that could not seek puts the table's place last.
    let table = match number(start, 8)? {
        table if table as i64 > start as i64 => table,
        _ => number(input.length() - 8, 8)?,
    };
    if table as i64 <= start as i64 {
        return Ok(());
    }
    let wrong_table = || damaged("its table of chunks is wrong");
    if number(table + 4, 4)? > input.length() / u64::from(header.point_format().len()) {
        return Err(wrong_table());
    }
    let mut reader = input.reader()?;
    reader.seek(SeekFrom::Start(start)).map_err(damaged)?;
    let (chunks, mut bytes_left) = (ChunkTable::read_from(reader, &layout).map_err(damaged)?, input.length());
    for chunk in chunks.as_ref() {
        let fits = chunk.point_count <= header.number_of_points().max(MAX_SPARE_ROWS);
        bytes_left = bytes_left.checked_sub(chunk.byte_count).filter(|_| fits).ok_or_else(wrong_table)?;
    }
    Ok(())
}

fn damaged(cause: impl Into<mapsieve_core::Cause>) -> Error {
    Error::malformed("the point cloud is cut short or damaged").caused_by(cause)
}

impl Table for Las {
    fn fields(&self) -> Result<Vec<Field>> {
        let format = self.header.point_format();
        let fields = [
            ("height", DataType::Float64, true),
            ("class", DataType::UInt8, true),
            ("intensity", DataType::UInt16, true),
            ("red", DataType::UInt16, format.has_color),
            ("green", DataType::UInt16, format.has_color),
            ("blue", DataType::UInt16, format.has_color),
            ("near_infrared", DataType::UInt16, format.has_nir),
            ("return_number", DataType::UInt8, true),
            ("number_of_returns", DataType::UInt8, true),
            ("scan_angle", DataType::Float32, true),
            ("point_source_id", DataType::UInt16, true),
            ("gps_time", DataType::Float64, format.has_gps_time),
        ];
        let present = fields.into_iter().filter(|&(_, _, is_present)| is_present);
        Ok(present.map(|(name, kind, _)| Field::new(name, kind, true)).collect())
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        let total = self.header.number_of_points();
        if let Some(nodes) = &self.nodes {
            return Ok(self.pieces_of(nodes, request));
        } else if !request.wants_group(&all_points(&self.input, &self.header)) {
            return Ok(Piece::unread(total, 1.0).alone());
        }
        let reads = read_ahead(self.input.clone(), total);
        let (mut points, mut first, mut done) = (Arc::new(PointDataBuilder::new().build()), 0, 0);
        Ok(pieces_from(move || {
            if done == total {
                return Ok(None);
            } else if first == points.len() {
                (points, first) = (Arc::new(reads.recv().map_err(damaged)??), 0);
            }
            let rows = first..points.len().min(first + PIECE_ROWS as usize);
            if rows.is_empty() {
                return Err(cut_short());
            }
            (first, done) = (rows.end, done + rows.len() as u64);
            let (points, fields, stride) = (points.clone(), request.fields.clone(), points.record_len());
            let records = rows.start * stride..rows.end * stride;
            let kept = self.kept(&points.raw_bytes()[records.clone()]).count();
            Ok(Some(Piece::new(Some(kept as u64), done as f64 / total as f64, move |emit| {
                self.decode(&points.raw_bytes()[records], &fields, emit)
            })))
        }))
    }
}

impl Las {
    fn pieces_of<'a>(&'a self, nodes: &'a [Node], request: ReadRequest) -> Pieces<'a> {
        Box::new(nodes.iter().enumerate().map(move |(index, node)| {
            let (progress, fields) = ((index + 1) as f64 / nodes.len() as f64, request.fields.clone());
            Ok(if request.wants_group(&node.group) {
                // Only its records tell how many of them are withheld.
                Piece::new(None, progress, move |emit| {
                    self.decode(&node.records(&self.input, &self.header)?, &fields, emit)
                })
            } else {
                Piece::unread(node.group.rows, progress)
            })
        }))
    }

    /// The format says that a withheld point counts as deleted.
    fn kept<'a>(&'a self, records: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let flag = if self.header.point_format().is_extended { 1 << 2 } else { 1 << 7 };
        records
            .chunks(self.header.point_format().len().into())
            .filter(move |record| record[FLAGS_OFFSET] & flag == 0)
    }

    fn decode(&self, records: &[u8], fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let mut bytes = Vec::with_capacity(records.len());
        self.kept(records).for_each(|record| bytes.extend_from_slice(record));
        if bytes.len() < records.len() {
            self.remarks.add("the points that it marks as withheld were left out");
        }
        let points = PointDataBuilder::new().for_header(&self.header).build_from_bytes(bytes);
        emit_points(&points.map_err(damaged)?, fields, emit)
    }
}

/// Reads points in the background until the receiver is dropped. One task does all the reading, since the `las`
/// crate's reader cannot move between threads.
fn read_ahead(input: Input, total: u64) -> Receiver<Result<PointData>> {
    let (sender, receiver) = sync_channel(0);
    // The crate inflates the chunks of one read side by side.
    let per_read = PIECE_ROWS * rayon::current_num_threads() as u64;
    // A scan that already holds a thread waits for this, so it must not queue behind other scans.
    scheduler::spawn(Priority::Interactive, move || {
        let read = || {
            let mut reader = Reader::new(input.reader()?).map_err(damaged)?;
            for first in (0..total).step_by(per_read as usize) {
                let points = reader.read_points(per_read.min(total - first)).map_err(damaged)?;
                sender.send(Ok(points)).map_err(|_| Error::cancelled())?;
            }
            Ok(())
        };
        if let Err(error) = catch_reader_panic(read) {
            _ = sender.send(Err(error));
        }
    });
    receiver
}

fn emit_points(points: &PointData, fields: &Fields, emit: Emit<'_>) -> Result<()> {
    let channel = |pick: fn((u16, u16, u16)) -> u16| {
        UInt16Array::from_iter_values(points.rgb().into_iter().flatten().map(pick))
    };
    let column = |name: &str| -> ArrayRef {
        match name {
            "height" => Arc::new(Float64Array::from_iter_values(points.z())),
            "class" => Arc::new(UInt8Array::from_iter_values(points.classification())),
            "intensity" => Arc::new(UInt16Array::from_iter_values(points.intensity())),
            "red" => Arc::new(channel(|(red, _, _)| red)),
            "green" => Arc::new(channel(|(_, green, _)| green)),
            "blue" => Arc::new(channel(|(_, _, blue)| blue)),
            "near_infrared" => Arc::new(UInt16Array::from_iter_values(points.nir().into_iter().flatten())),
            "return_number" => Arc::new(UInt8Array::from_iter_values(points.return_number())),
            "number_of_returns" => Arc::new(UInt8Array::from_iter_values(points.number_of_returns())),
            "scan_angle" => Arc::new(Float32Array::from_iter_values(points.scan_angle_degrees())),
            "point_source_id" => Arc::new(UInt16Array::from_iter_values(points.point_source_id())),
            _ => Arc::new(Float64Array::from_iter_values(points.gps_time().into_iter().flatten())),
        }
    };
    let vertices = points.x().zip(points.y()).map(|(lon, lat)| LonLat { lon, lat }).collect();
    emit(Geometries::from_points(vertices), fields.iter().map(|field| column(field.name())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_ahead_yields_every_point_and_reports_a_cut() {
        let mut writer = las::Writer::new(std::io::Cursor::new(Vec::new()), Header::default()).unwrap();
        (0..=PIECE_ROWS).for_each(|_| writer.write_point(las::Point::default()).unwrap());
        let bytes = writer.into_inner().unwrap().into_inner();
        let piece_rows = |bytes: &[u8]| -> Result<Vec<_>> {
            let table = open(Input::spool(bytes)?)?.table;
            table.pieces(ReadRequest::default())?.map(|piece| Ok(piece?.rows)).collect()
        };
        assert_eq!(piece_rows(&bytes).unwrap(), [Some(PIECE_ROWS), Some(1)]);
        assert!(piece_rows(&bytes[..bytes.len() / 2]).is_err());
    }
}
