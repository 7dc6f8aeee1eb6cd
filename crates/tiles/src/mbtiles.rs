//! MBTiles. Flat, hashed and normalised files all offer a table or view called `tiles`.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Progress, Result};
use mapsieve_geo::TileId;
use mapsieve_io::Scheme;
use parking_lot::Mutex;
use rayon::prelude::*;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::inflate::{self, TileBytes};
use super::metadata::Metadata;
use super::set::{TileSet, TileSource, no_tiles};

pub struct MbTiles {
    database: Mutex<Connection>,
    scheme: Scheme,
    set: TileSet,
}

impl MbTiles {
    pub fn open(path: &Path, scheme: Option<Scheme>) -> Result<Self> {
        let database =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(unreadable)?;
        let metadata = Metadata::from_json(&read_metadata(&database).unwrap_or_default());
        // One aggregate to a query lets SQLite answer from the index.
        let zoom = |query| {
            let zoom: Option<u8> = database.query_row(query, [], |row| row.get(0)).map_err(unreadable)?;
            zoom.map(|zoom| zoom.min(TileId::MAX_ZOOM)).ok_or_else(no_tiles)
        };
        let zooms = [zoom("SELECT MIN(zoom_level) FROM tiles")?, zoom("SELECT MAX(zoom_level) FROM tiles")?];
        let mut tiles = Self {
            database: Mutex::new(database),
            scheme: scheme.or(metadata.scheme).unwrap_or(Scheme::Tms),
            set: TileSet { format: "mbtiles", ..Default::default() },
        };
        tiles.set = TileSet::survey(&tiles, zooms, metadata)?;
        Ok(tiles)
    }
}

impl TileSource for MbTiles {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>> {
        let TileId { z, x, y } = self.scheme.apply(id);
        let query =
            "SELECT tile_data FROM tiles WHERE zoom_level = ?1 AND tile_column = ?2 AND tile_row = ?3";
        let copy = |row: &rusqlite::Row<'_>| match row.get_ref(0)? {
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => Ok(inflate::read_capped(bytes)),
            _ => Ok(Ok(Vec::new())),
        };
        let stored = self.database.lock().query_row(query, (z, x, y), copy).optional().map_err(unreadable)?;
        stored.map(|bytes| inflate::tile(bytes?)).transpose()
    }

    fn list(&self, zoom: u8, limit: usize) -> Result<Option<Vec<TileId>>> {
        let database = self.database.lock();
        let query = "SELECT tile_column, tile_row FROM tiles WHERE zoom_level = ?1 LIMIT ?2";
        let mut query = database.prepare(query).map_err(unreadable)?;
        let rows = query.query_map((zoom, limit as i64 + 1), |row| Ok((row.get(0)?, row.get(1)?)));
        let rows: Vec<(i64, i64)> = rows.and_then(Iterator::collect).map_err(unreadable)?;
        // Some writers keep the buffer tiles that lie off the map.
        let on_map = rows.iter().filter_map(|&(x, y)| TileId::checked(zoom.into(), x, y));
        Ok((rows.len() <= limit).then(|| on_map.map(|id| self.scheme.apply(id)).collect()))
    }
}

/// Copies those of the `wanted` tiles that a set has into a new file.
pub fn write_mbtiles(
    path: &Path,
    source: &dyn TileSource,
    wanted: &[TileId],
    progress: &Progress,
) -> Result<()> {
    let (set, database) = (source.describe(), Connection::open(path).map_err(Error::io)?);
    let tables = "BEGIN; CREATE TABLE metadata (name TEXT, value TEXT);
        CREATE TABLE tiles (zoom_level INTEGER, tile_column INTEGER, tile_row INTEGER, tile_data BLOB);
        CREATE UNIQUE INDEX tile_index ON tiles (zoom_level, tile_column, tile_row);";
    database.execute_batch(tables).map_err(Error::io)?;
    let mut format = None;
    for group in wanted.chunks(set.reads_at_once()) {
        let stored = |&id: &TileId| source.read(id)?.map(StoredTile::new).transpose();
        for (id, tile) in group.iter().zip(group.par_iter().map(stored).collect::<Vec<_>>()) {
            if let Some(tile) = tile.map_err(|error| error.about(format_args!("tile {id}")))? {
                let TileId { z, x, y } = id.flipped();
                let insert = "INSERT INTO tiles VALUES (?1, ?2, ?3, ?4)";
                database.execute(insert, (z, x, y, tile.bytes)).map_err(Error::io)?;
                format = Some(tile.format);
            }
            progress.done.fetch_add(1, Relaxed);
        }
    }
    let format = format.ok_or_else(|| {
        Error::usage("none of its tiles is ever in view").with_advice("remove it from the project")
    })?;
    let attribution = set.attribution.as_deref().map(|text| html_escape::encode_text(text).into_owned());
    let bounds = set.bounds.map(|bounds| bounds.to_array().map(|edge| edge.to_string()).join(","));
    let metadata = [
        ("name", Some("packed".into())),
        ("format", Some(format.into())),
        ("attribution", attribution),
        ("bounds", bounds),
    ];
    for row in metadata.into_iter().filter(|(_, value)| value.is_some()) {
        database.execute("INSERT INTO metadata VALUES (?1, ?2)", row).map_err(Error::io)?;
    }
    database.execute_batch("COMMIT").map_err(Error::io)
}

struct StoredTile {
    bytes: Vec<u8>,
    /// The format's name in the metadata table.
    format: &'static str,
}

impl StoredTile {
    /// Keeps an image as it is, and compresses a vector tile.
    fn new(raw: Vec<u8>) -> Result<Self> {
        if let Some(format) = super::image_format(&raw) {
            return Ok(Self { format: format.extensions_str()[0], bytes: raw });
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(&raw)?;
        Ok(Self { bytes: encoder.finish()?, format: "pbf" })
    }
}

fn read_metadata(database: &Connection) -> rusqlite::Result<serde_json::Value> {
    let mut query = database.prepare("SELECT LOWER(name), CAST(value AS TEXT) FROM metadata LIMIT 1000")?;
    query.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?)))?.collect()
}

fn unreadable(cause: rusqlite::Error) -> Error {
    Error::io("not a readable MBTiles file").caused_by(cause)
}
