//! PMTiles version 3.
//!
//! The `pmtiles` crate needs an async runtime, inflates without a cap and keeps its directory
//! entries private, so the header and the directories are read here.

use std::ops::Range;
use std::sync::Arc;

use mapsieve_core::{Cache, Error, Result};
use mapsieve_geo::{Bounds, TileId};
use mapsieve_io::ranges::Ranges;
use parking_lot::Mutex;
use prost::bytes::Buf;

use super::inflate::{self, Compression, TileBytes};
use super::metadata::Metadata;
use super::set::{TileSet, TileSource, no_tiles};

const HEADER_BYTES: u64 = 127;

/// The most directories from the root to a tile. It stops a leaf that points at itself.
const MAX_DEPTH: u32 = 4;

/// The most that cached leaf directories may weigh, beside the one in use.
const MAX_LEAF_CACHE_BYTES: u64 = 64 << 20;

/// A leaf counts as at least this heavy, since finding the oldest takes a look at each.
const MIN_LEAF_BYTES: u64 = 256 << 10;

/// A range of the archive's bytes.
#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    length: u64,
}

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
    leaves: Mutex<Cache<u64, Directory>>,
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
        let [root, metadata, leaves, tiles] =
            [(); 4].map(|()| Section { offset: fields.get_u64_le(), length: fields.get_u64_le() });
        let ends =
            [root, metadata, leaves, tiles].map(|section| section.offset.saturating_add(section.length));
        if let Some((length, end)) =
            file.length().zip(ends.into_iter().max()).filter(|(length, end)| length < end)
        {
            return Err(truncated(format!("the archive is truncated: it has {length} of {end} bytes")));
        }
        let mut archive = Self {
            set: TileSet { format: "pmtiles", remote: file.is_remote(), ..Default::default() },
            file,
            root: Arc::new([]),
            leaves: Mutex::default(),
            leaves_offset: leaves.offset,
            tiles_offset: tiles.offset,
            directory_compression: compression(header[97])?,
            tile_compression: compression(header[98])?,
        };
        archive.root = archive.read_directory(root.offset, root.length)?;
        let json =
            archive.directory_compression.inflate(archive.read_exactly(metadata.offset, metadata.length)?);
        let json = json.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let mut degrees = &header[102..];
        let bounds = Bounds::checked([(); 4].map(|()| f64::from(degrees.get_i32_le()) / 1e7));
        let first = archive.root.first().ok_or_else(no_tiles)?.index;
        let zooms = [tile_at(first)?.z, tile_at(archive.last_index()?)?.z];
        archive.set = TileSet::survey(&archive, zooms, Metadata { bounds, ..Metadata::checked(&json)? })?;
        Ok(archive)
    }

    fn read_exactly(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        inflate::check_size(length)?;
        let bytes = self.file.read(offset, length)?;
        if (bytes.len() as u64) < length {
            return Err(truncated("the archive is truncated"));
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
        leaves.start_round();
        leaves.touch(entry.offset);
        if let Some(leaf) = leaves.get(entry.offset) {
            return Ok(leaf.clone());
        }
        let leaf = self.read_directory(self.leaves_offset.saturating_add(entry.offset), entry.length)?;
        tracing::debug!(offset = entry.offset, entries = leaf.len(), "read a leaf directory");
        leaves.insert(entry.offset, leaf.clone(), MIN_LEAF_BYTES.max(size_of_val(&*leaf) as u64));
        for offset in leaves.surplus(MAX_LEAF_CACHE_BYTES) {
            leaves.remove(offset);
        }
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
            let range = entry.index.max(wanted.start)..next.min(wanted.end);
            if range.is_empty() || found.len() > limit {
                continue;
            }
            if entry.run == 0 {
                self.collect(&self.leaf(entry, depth)?, depth + 1, range, limit, found)?;
            } else {
                let end = range.end.min(entry.index.saturating_add(entry.run));
                found.extend((range.start..end).take(limit + 1));
            }
        }
        Ok(())
    }
}

impl TileSource for PmTiles {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>> {
        let index = index_of(id);
        let Some(entry) = self.run_before(index)?.filter(|entry| index - entry.index < entry.run) else {
            return Ok(None);
        };
        let stored = self.read_exactly(self.tiles_offset.saturating_add(entry.offset), entry.length)?;
        Ok(Some(match self.tile_compression {
            Compression::Brotli => {
                TileBytes { raw: Compression::Brotli.inflate(stored)?, stored_len: entry.length }
            }
            _ => inflate::tile(stored)?,
        }))
    }

    fn list(&self, zoom: u8, limit: usize) -> Result<Option<Vec<TileId>>> {
        let mut found = Vec::new();
        self.collect(&self.root, 1, first_index(zoom)..first_index(zoom + 1), limit, &mut found)?;
        (found.len() <= limit).then(|| found.into_iter().map(tile_at).collect()).transpose()
    }
}

fn truncated(message: impl Into<String>) -> Error {
    Error::io(message.into()).with_advice("download it again")
}

fn check_header(header: &[u8]) -> Result<()> {
    if !header.starts_with(b"PMTiles\x03") {
        Err(Error::malformed("not a PMTiles version 3 archive")
            .with_advice("'pmtiles convert' upgrades older ones"))
    } else if (header.len() as u64) < HEADER_BYTES {
        Err(truncated("the archive is truncated within its header"))
    } else if header[99] == 6 {
        Err(Error::malformed("it holds MapLibre Tiles (MLT)")
            .with_advice("mapsieve draws Mapbox Vector Tiles (MVT) only"))
    } else {
        Ok(())
    }
}

fn compression(code: u8) -> Result<Compression> {
    match code {
        0 | 1 => Ok(Compression::None),
        2 => Ok(Compression::Gzip),
        3 => Ok(Compression::Brotli),
        4 => Ok(Compression::Zstd),
        _ => Err(Error::malformed(format!("its header names an unknown compression, {code}"))),
    }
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

/// The index of a zoom's first tile. Tiles are numbered by zoom, and within it along a Hilbert curve.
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
