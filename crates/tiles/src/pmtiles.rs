//! PMTiles version 3.
//!
//! The `pmtiles` crate needs an async runtime, inflates without a cap and keeps its directory
//! entries private, so the header and the directories are read here.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use mapsieve_core::{Error, Result};
use mapsieve_geo::{Bounds, TileId};
use mapsieve_io::ranges::Ranges;
use parking_lot::Mutex;
use prost::bytes::Buf;

use super::inflate::{self, Compression};
use super::metadata::Metadata;
use super::set::{Fetched, TileSet, TileSource, no_tiles};

const HEADER_BYTES: u64 = 127;

/// Directories from the root to a tile. It stops a leaf that points at itself.
const MAX_DEPTH: u32 = 4;
const MAX_CACHED_LEAVES: usize = 64;

#[derive(Clone, Copy, Default)]
struct Entry {
    index: u64,
    /// How many tiles from `index` on share these bytes; 0 if they are a leaf directory.
    run: u64,
    length: u64,
    offset: u64,
}

type Directory = Arc<[Entry]>;

pub struct PmTiles {
    file: Box<dyn Ranges>,
    set: TileSet,
    root: Directory,
    leaves: Mutex<HashMap<u64, Directory>>,
    leaves_offset: u64,
    tiles_offset: u64,
    directory_compression: Compression,
    tile_compression: Compression,
}

impl PmTiles {
    pub fn open(file: Box<dyn Ranges>) -> Result<Self> {
        let header = file.read(0, HEADER_BYTES)?;
        check_header(&header)?;
        let mut fields = &header[8..];
        let [root, metadata, leaves, tiles] = [(); 4].map(|()| [fields.get_u64_le(), fields.get_u64_le()]);
        let end = [root, metadata, leaves, tiles]
            .map(|[offset, length]| offset.saturating_add(length))
            .into_iter()
            .max();
        if let Some((length, end)) = file.length().zip(end).filter(|(length, end)| length < end) {
            return Err(Error::io(format!(
                "the archive is truncated: it has {length} of {end} bytes; download it again"
            )));
        }
        let mut archive = Self {
            set: TileSet { format: "pmtiles", remote: file.is_remote(), ..Default::default() },
            file,
            root: Arc::new([]),
            leaves: Mutex::default(),
            leaves_offset: leaves[0],
            tiles_offset: tiles[0],
            directory_compression: compression(header[97])?,
            tile_compression: compression(header[98])?,
        };
        archive.root = archive.read_directory(root[0], root[1])?;
        let json = archive.directory_compression.inflate(archive.read_exactly(metadata[0], metadata[1])?);
        let json = json.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let mut degrees = &header[102..];
        let bounds = Bounds::checked([(); 4].map(|()| f64::from(degrees.get_i32_le()) / 1e7));
        let first = archive.root.first().ok_or_else(no_tiles)?.index;
        let zooms = [tile_at(first)?.z, tile_at(archive.last_index()?)?.z];
        archive.set = TileSet::survey(&archive, zooms, Metadata { bounds, ..Metadata::from_json(&json) })?;
        Ok(archive)
    }

    fn read_exactly(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        inflate::check_size(length)?;
        let bytes = self.file.read(offset, length)?;
        if (bytes.len() as u64) < length {
            return Err(Error::io("the archive is truncated; download it again"));
        }
        Ok(bytes)
    }

    fn read_directory(&self, offset: u64, length: u64) -> Result<Directory> {
        let bytes = self.directory_compression.inflate(self.read_exactly(offset, length)?)?;
        parse_directory(&bytes).ok_or_else(|| Error::malformed("a directory of the archive is damaged"))
    }

    fn leaf(&self, entry: Entry, depth: u32) -> Result<Directory> {
        if depth >= MAX_DEPTH {
            return Err(Error::malformed(format!("its directories nest more than {MAX_DEPTH} deep")));
        }
        // Held while reading: neighbouring tiles want the same leaf, which is fetched once.
        let mut leaves = self.leaves.lock();
        if let Some(leaf) = leaves.get(&entry.offset) {
            return Ok(leaf.clone());
        }
        let leaf = self.read_directory(self.leaves_offset.saturating_add(entry.offset), entry.length)?;
        if leaves.len() == MAX_CACHED_LEAVES {
            leaves.clear();
        }
        leaves.insert(entry.offset, leaf.clone());
        Ok(leaf)
    }

    /// The run of tiles that starts last, at or before `index`.
    fn run_before(&self, index: u64) -> Result<Option<Entry>> {
        let (mut directory, mut depth) = (self.root.clone(), 1);
        loop {
            let before = directory[..directory.partition_point(|entry| entry.index <= index)].last().copied();
            match before {
                Some(entry) if entry.run == 0 => directory = self.leaf(entry, depth)?,
                run => return Ok(run),
            }
            depth += 1;
        }
    }

    fn last_index(&self) -> Result<u64> {
        let last = self.run_before(u64::MAX)?.ok_or_else(no_tiles)?;
        Ok(last.index.saturating_add(last.run - 1))
    }

    /// Appends the tiles in `wanted`, and stops once `found` holds more than `limit`.
    fn collect(
        &self,
        directory: &[Entry],
        depth: u32,
        wanted: Range<u64>,
        limit: usize,
        found: &mut Vec<u64>,
    ) -> Result<()> {
        for (position, &entry) in directory.iter().enumerate() {
            let next = directory.get(position + 1).map_or(u64::MAX, |next| next.index);
            let reach = entry.index.max(wanted.start)..next.min(wanted.end);
            if reach.is_empty() || found.len() > limit {
                continue;
            }
            if entry.run == 0 {
                self.collect(&self.leaf(entry, depth)?, depth + 1, reach, limit, found)?;
            } else {
                found.extend(
                    (reach.start..reach.end.min(entry.index.saturating_add(entry.run))).take(limit + 1),
                );
            }
        }
        Ok(())
    }
}

impl TileSource for PmTiles {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<Fetched>> {
        let index = index_of(id);
        let Some(entry) = self.run_before(index)?.filter(|entry| index - entry.index < entry.run) else {
            return Ok(None);
        };
        let stored = self.read_exactly(self.tiles_offset.saturating_add(entry.offset), entry.length)?;
        match self.tile_compression {
            Compression::Brotli => Compression::Brotli.inflate(stored).map(|raw| Some((raw, entry.length))),
            _ => inflate::tile(stored).map(Some),
        }
    }

    fn list(&self, zoom: u8, limit: usize) -> Result<Option<Vec<TileId>>> {
        let mut found = Vec::new();
        self.collect(&self.root, 1, first_index(zoom)..first_index(zoom + 1), limit, &mut found)?;
        (found.len() <= limit).then(|| found.into_iter().map(tile_at).collect()).transpose()
    }
}

fn check_header(header: &[u8]) -> Result<()> {
    if !header.starts_with(b"PMTiles\x03") {
        return Err(Error::malformed(
            "not a PMTiles version 3 archive; 'pmtiles convert' upgrades older ones",
        ));
    }
    if (header.len() as u64) < HEADER_BYTES {
        return Err(Error::io("the archive is truncated within its header; download it again"));
    }
    match header[99] {
        6 => Err(Error::malformed(
            "it holds MapLibre Tiles (MLT); mapsieve draws Mapbox Vector Tiles (MVT) only",
        )),
        _ => Ok(()),
    }
}

fn compression(code: u8) -> Result<Compression> {
    let known =
        [Compression::None, Compression::None, Compression::Gzip, Compression::Brotli, Compression::Zstd];
    known
        .get(usize::from(code))
        .copied()
        .ok_or_else(|| Error::malformed(format!("its header names an unknown compression, {code}")))
}

fn parse_directory(mut bytes: &[u8]) -> Option<Directory> {
    let most = bytes.len() as u64 / 4;
    let mut next = || prost::encoding::decode_varint(&mut bytes).ok();
    let mut entries = vec![Entry::default(); next().filter(|&count| count <= most)? as usize];
    let mut index = 0_u64;
    for entry in &mut entries {
        index = index.checked_add(next()?)?;
        entry.index = index;
    }
    for entry in &mut entries {
        entry.run = next()?;
    }
    for entry in &mut entries {
        entry.length = next()?;
    }
    let mut previous_end = None;
    for entry in &mut entries {
        // Zero means "straight after the entry before".
        entry.offset = next()?.checked_sub(1).or(previous_end)?;
        previous_end = entry.offset.checked_add(entry.length);
    }
    Some(entries.into())
}

/// Tiles are numbered by zoom, and within it along a Hilbert curve.
fn first_index(zoom: u8) -> u64 {
    ((1 << (2 * zoom)) - 1) / 3
}

pub(super) fn index_of(id: TileId) -> u64 {
    first_index(id.z) + if id.z == 0 { 0 } else { fast_hilbert::xy2h(id.x, id.y, id.z) }
}

fn tile_at(index: u64) -> Result<TileId> {
    let z = (0..=TileId::MAX_ZOOM).find(|&zoom| index < first_index(zoom + 1));
    let z = z.ok_or_else(|| Error::malformed(format!("it lists a tile beyond zoom {}", TileId::MAX_ZOOM)))?;
    let (x, y) = if z == 0 { (0, 0) } else { fast_hilbert::h2xy(index - first_index(z), z) };
    Ok(TileId { z, x, y })
}
