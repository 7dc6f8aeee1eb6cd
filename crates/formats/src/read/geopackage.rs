//! GeoPackage: a layer for each table of features.

use std::path::Path;

use arrow_schema::{DataType, Field, Fields};
use mapsieve_core::{Error, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::cells::{Cell, ColumnsBuilder};
use crate::geometries::GeometryBuilder;
use crate::infer::{Guess, infer_field_types};
use crate::input::{DiskPath, Input};
use crate::table::{
    Emit, OpenedTable, PIECE_BYTES, Piece, Pieces, ReadRequest, StatedCrs, Table, TableMetadata, pieces_from,
};
use crate::well_known_binary;

const PIECE_ROWS: u64 = 1 << 14;

/// A view is a program, which may never end. SQLite stops one that runs this many steps for each byte of the file.
const MAX_VIEW_STEPS_PER_BYTE: u64 = 50;

const LAYERS: &str = "\
    SELECT g.table_name, g.column_name, s.organization, s.organization_coordsys_id, s.definition, m.type = 'view' \
    FROM gpkg_geometry_columns g LEFT JOIN gpkg_spatial_ref_sys s USING (srs_id) \
    JOIN sqlite_master m ON m.name = g.table_name COLLATE NOCASE AND m.type IN ('table', 'view') ORDER BY 1";

struct GeoPackage {
    path: DiskPath,
    quoted_table: String,
    quoted_geometry: String,
    columns: Vec<Column>,
    rows: u64,
    is_view: bool,
}

struct Column {
    name: String,
    /// The declared SQL type, in upper case.
    declared: String,
}

impl Column {
    /// Whether the column's values have to be examined to know its type.
    fn needs_probe(&self) -> bool {
        !self.declared.starts_with("TEXT") && !self.declared.starts_with("DATE")
    }
}

pub fn has_features(path: &Path) -> bool {
    connect(path, false).is_ok_and(|database| database.prepare("SELECT 1 FROM gpkg_geometry_columns").is_ok())
}

pub fn open(input: &Input) -> Result<Vec<OpenedTable>> {
    let path = input.on_disk()?;
    let database = connect(&path, true)?;
    let describe = |row: &rusqlite::Row<'_>| {
        let (name, geometry): (String, String) = (row.get(0)?, row.get(1)?);
        let id = row.get::<_, Option<String>>(2)?.zip(row.get::<_, Option<i64>>(3)?);
        let id =
            id.filter(|(authority, _)| ["EPSG", "ESRI"].contains(&authority.to_ascii_uppercase().as_str()));
        let code = id.map(|(authority, code)| format!("{authority}:{code}"));
        let code = code.filter(|code| code.parse::<mapsieve_geo::Crs>().is_ok());
        // GDAL spells "undefined" as a local system.
        let is_georeferenced =
            |wkt: &String| wkt.contains('[') && !wkt.starts_with("LOCAL_CS") && !wkt.starts_with("ENGCRS");
        let crs = code.or(row.get::<_, Option<String>>(4)?.filter(is_georeferenced));
        let mut columns = database
            .prepare("SELECT name, upper(type) FROM pragma_table_info(?1) WHERE name <> ?2 COLLATE NOCASE")?;
        let column = |row: &rusqlite::Row<'_>| Ok(Column { name: row.get(0)?, declared: row.get(1)? });
        let columns: Vec<_> = columns.query_map([&name, &geometry], column)?.collect::<Result<_, _>>()?;
        let quoted_table = quoted(&name);
        let rows = database
            .query_row(&format!("SELECT count(*) FROM {quoted_table}"), [], |row| row.get::<_, i64>(0))?
            as u64;
        let metadata = TableMetadata {
            name: Some(name),
            rows: Some(rows),
            crs: crs.map_or(StatedCrs::Unknown, StatedCrs::Stated),
            column_names: columns.iter().map(|column| column.name.clone()).collect(),
            ..Default::default()
        };
        let table = GeoPackage {
            path: path.clone(),
            quoted_table,
            quoted_geometry: quoted(&geometry),
            columns,
            rows,
            is_view: row.get(5)?,
        };
        Ok(OpenedTable { table: Box::new(table), metadata })
    };
    let layers: rusqlite::Result<Vec<_>> =
        database.prepare(LAYERS).and_then(|mut all| all.query_map([], describe)?.collect());
    let layers = layers.map_err(unreadable)?;
    if layers.is_empty() {
        Err(Error::malformed("the GeoPackage has no table of features"))
    } else {
        Ok(layers)
    }
}

fn connect(path: &Path, may_run_views: bool) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut database = Connection::open_with_flags(path, flags).map_err(unreadable)?;
    if may_run_views {
        const STEPS: u64 = 100_000;
        let mut left = 100 + MAX_VIEW_STEPS_PER_BYTE * std::fs::metadata(path)?.len() / STEPS;
        let is_spent = move || {
            left = left.saturating_sub(1);
            left == 0
        };
        database.progress_handler(STEPS as i32, Some(is_spent)).map_err(unreadable)?;
    } else {
        // A scan reads each page once, so a cache would only be fresh memory to fault in.
        database.pragma_update(None, "cache_size", 16).map_err(unreadable)?;
    }
    Ok(database)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn unreadable(cause: rusqlite::Error) -> Error {
    if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::OperationInterrupted) {
        return Error::malformed("a view in it takes too long").with_advice("save the view as a table");
    }
    Error::malformed("it is cut short, damaged or no GeoPackage").caused_by(cause)
}

impl Table for GeoPackage {
    /// Finds the fields' types from their values, since SQLite lets a column hold other types than it declares.
    fn fields(&self) -> Result<Vec<Field>> {
        let candidates = || self.columns.iter().filter(|column| column.needs_probe());
        let probe = |column: &Column| format!(", max({0}), max(typeof({0}) = 'real')", quoted(&column.name));
        let probes: String = candidates().map(probe).collect();
        let describe = |row: &rusqlite::Row<'_>| {
            let mut probe = 0;
            let mut fields = Vec::new();
            for column @ Column { name, declared } in &self.columns {
                let is_float = ["REAL", "DOUBLE", "FLOAT"].contains(&declared.as_str());
                probe += if column.needs_probe() { 2 } else { 0 };
                let kind = match row.get_ref(probe.max(1) - 1)? {
                    _ if declared.starts_with("TEXT") => DataType::Utf8,
                    _ if declared.starts_with("DATE") => DataType::Null,
                    ValueRef::Blob(_) => DataType::Binary,
                    ValueRef::Text(_) => DataType::Utf8,
                    _ if is_float || row.get::<_, Option<bool>>(probe)? == Some(true) => DataType::Float64,
                    ValueRef::Null | ValueRef::Integer(0 | 1) if declared == "BOOLEAN" => DataType::Boolean,
                    _ => DataType::Int64,
                };
                fields.push(Field::new(name, kind, true));
            }
            Ok(fields)
        };
        // Probing is slow, so it is kept to the rows that may hold something else than is declared.
        let mismatch = |Column { name, declared }: &Column| match declared.as_str() {
            _ if self.is_view => " OR 1".into(),
            "INTEGER" | "INT" | "MEDIUMINT" | "SMALLINT" | "TINYINT" => {
                format!(" OR {0} <> CAST({0} AS INTEGER)", quoted(name))
            }
            "REAL" | "DOUBLE" | "FLOAT" => format!(" OR {} >= ''", quoted(name)),
            "BOOLEAN" => format!(" OR {} NOT IN (0, 1)", quoted(name)),
            _ => format!(" OR {} NOTNULL", quoted(name)),
        };
        let mismatches: String = candidates().map(mismatch).collect();
        let query = format!("SELECT count(*){probes} FROM {} WHERE 0{mismatches}", self.quoted_table);
        let fields =
            connect(&self.path, self.is_view)?.query_row(&query, [], describe).map_err(unreadable)?;
        infer_field_types(self, fields, Guess::of_string)
    }

    fn pieces(&self, request: ReadRequest) -> Result<Pieces<'_>> {
        if self.is_view {
            let piece = Piece::new(Some(self.rows), 1.0, move |emit| self.decode("", &request.fields, emit));
            return Ok(piece.alone());
        }
        let database = connect(&self.path, false)?;
        let query = format!(
            "SELECT _rowid_ FROM {} WHERE _rowid_ >= ?1 ORDER BY 1 LIMIT 1 OFFSET {PIECE_ROWS}",
            self.quoted_table
        );
        let (mut next, mut done) = (Some(i64::MIN), 0);
        Ok(pieces_from(move || {
            let Some(first) = next else { return Ok(None) };
            next = database.query_row(&query, [first], |row| row.get(0)).optional().map_err(unreadable)?;
            let rows = if next.is_some() { PIECE_ROWS } else { self.rows.saturating_sub(done) };
            done += rows;
            let (fields, progress) = (request.fields.clone(), done as f64 / self.rows.max(1) as f64);
            let clause = format!("WHERE _rowid_ >= {first} ORDER BY _rowid_ LIMIT {rows}");
            Ok(Some(Piece::new(Some(rows), progress, move |emit| self.decode(&clause, &fields, emit))))
        }))
    }
}

impl GeoPackage {
    fn decode(&self, clause: &str, fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let names: Vec<_> =
            fields.iter().map(|field| quoted(field.name())).chain([self.quoted_geometry.clone()]).collect();
        let database = connect(&self.path, self.is_view)?;
        let query = format!("SELECT {} FROM {} {clause}", names.join(", "), self.quoted_table);
        let mut statement = database.prepare(&query).map_err(unreadable)?;
        let mut records = statement.query([]).map_err(unreadable)?;
        loop {
            let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(fields));
            let (mut rows, mut bytes) = (0, 0);
            while bytes < 4 * PIECE_BYTES
                && let Some(record) = records.next().map_err(unreadable)?
            {
                for column in 0..fields.len() {
                    let cell = match record.get_ref(column).map_err(unreadable)? {
                        ValueRef::Null => Cell::Null,
                        ValueRef::Integer(value) => Cell::Integer(value),
                        ValueRef::Real(value) => Cell::Float(value),
                        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Bytes(bytes),
                    };
                    columns.set(rows, column, cell);
                }
                let blob = record.get_ref(fields.len()).map_err(unreadable)?.as_bytes().unwrap_or_default();
                geometries.try_row(|builder| well_known_binary::read(builder, without_header(blob)?));
                (rows, bytes) = (rows + 1, bytes + 16 + blob.len());
            }
            if rows == 0 {
                return Ok(());
            }
            emit(geometries.finish(), columns.finish(rows)?)?;
        }
    }
}

fn without_header(blob: &[u8]) -> Result<&[u8]> {
    let wkb = match blob {
        [] => Some(blob),
        [b'G', b'P', _, flags, ..] => {
            [0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 7)).and_then(|envelope| blob.get(8 + envelope..))
        }
        _ => None,
    };
    wkb.ok_or_else(|| Error::malformed("its geometry has no GeoPackage header"))
}
