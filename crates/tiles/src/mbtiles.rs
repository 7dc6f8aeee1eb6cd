//! MBTiles. Flat, hashed and normalised files all offer a table or view called `tiles`.

use std::path::Path;

use mapsieve_core::{Error, Result};
use mapsieve_geo::TileId;
use mapsieve_io::Scheme;
use parking_lot::Mutex;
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
        let metadata = Metadata::checked(&read_metadata(&database).unwrap_or_default())?;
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

fn read_metadata(database: &Connection) -> rusqlite::Result<serde_json::Value> {
    let mut query = database.prepare("SELECT LOWER(name), CAST(value AS TEXT) FROM metadata LIMIT 1000")?;
    query.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?)))?.collect()
}

fn unreadable(cause: rusqlite::Error) -> Error {
    Error::io("not a readable MBTiles file").caused_by(cause)
}
