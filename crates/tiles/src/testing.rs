//! Tiles and archives that tests build for themselves.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use std::io::Write;
use std::path::{Path, PathBuf};

use prost::Message;

use super::protobuf::{self, CLOSE_PATH, LINE_TO, MOVE_TO, command};
pub use super::protobuf::{Feature, LINE, Layer, POINT, POLYGON};
use mapsieve_geo::TileId;
pub use mapsieve_io::loopback::Server;

pub const fn id(z: u8, x: u32, y: u32) -> TileId {
    TileId { z, x, y }
}

pub fn feature(geometry_type: u32, paths: &[&[[i32; 2]]]) -> Feature {
    let (mut geometry, mut cursor) = (Vec::new(), [0; 2]);
    for path in paths {
        for (index, vertex) in path.iter().enumerate() {
            match index {
                0 => geometry.push(command(MOVE_TO, 1)),
                1 => geometry.push(command(LINE_TO, path.len() as u32 - 1)),
                _ => {}
            }
            geometry.extend(
                [vertex[0] - cursor[0], vertex[1] - cursor[1]].map(|step| (step << 1 ^ step >> 31) as u32),
            );
            cursor = *vertex;
        }
        geometry.extend((geometry_type == POLYGON).then_some(command(CLOSE_PATH, 1)));
    }
    Feature { id: None, tags: Vec::new(), geometry_type, geometry }
}

pub fn point(x: i32, y: i32) -> Feature {
    feature(POINT, &[&[[x, y]]])
}

pub fn ring(low: i32, high: i32) -> [[i32; 2]; 4] {
    [[low, low], [high, low], [high, high], [low, high]]
}

pub fn square(low: i32, high: i32) -> Feature {
    feature(POLYGON, &[&ring(low, high)])
}

pub fn layer(name: &str, features: Vec<Feature>) -> Layer {
    Layer { name: Some(name.into()), features, version: Some(2), ..Default::default() }
}

/// A layer in which each feature has its number both as its id and in the field `number`.
pub fn numbered(name: &str, features: impl IntoIterator<Item = (u32, Feature)>) -> Layer {
    let mut layer = Layer { keys: vec!["number".into()], ..layer(name, Vec::new()) };
    for (place, (number, feature)) in (0..).zip(features) {
        layer.values.push(protobuf::Value { uint: Some(number.into()), ..Default::default() });
        layer.features.push(Feature { id: Some(number.into()), tags: vec![0, place], ..feature });
    }
    layer
}

pub fn tile(layers: Vec<Layer>) -> Vec<u8> {
    protobuf::Tile { layers }.encode_to_vec()
}

/// A tile with one point, in a layer called `name`.
pub fn named(name: &str) -> Vec<u8> {
    tile(vec![layer(name, vec![point(2048, 2048)])])
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Brotli data: one uncompressed meta-block, and the empty last one.
pub fn brotli(bytes: &[u8]) -> Vec<u8> {
    let header = (bytes.len() as u32 - 1) << 4 | 1 << 20;
    [&header.to_le_bytes()[..3], bytes, &[3]].concat()
}

pub fn folder(tiles: impl IntoIterator<Item = (TileId, Vec<u8>)>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (id, bytes) in tiles {
        let path = folder.path().join(format!("{id}.mvt"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn save(folder: &Path, name: &str, bytes: &[u8]) -> PathBuf {
    std::fs::write(folder.join(name), bytes).unwrap();
    folder.join(name)
}

/// A PMTiles directory. Entries are index, run, length, and the offset as stored.
pub fn directory(entries: &[[u64; 4]]) -> Vec<u8> {
    let mut numbers = vec![entries.len() as u64];
    numbers.extend(entries.iter().scan(0, |last, entry| Some(entry[0] - std::mem::replace(last, entry[0]))));
    numbers.extend((1..4).flat_map(|column| entries.iter().map(move |entry| entry[column])));
    let mut bytes = Vec::new();
    for number in numbers {
        prost::encoding::encode_varint(number, &mut bytes);
    }
    bytes
}

/// A PMTiles archive. Sections are root, metadata, leaves and tiles. The header claims zooms 0 to 0 and no bounds.
pub fn archive(sections: [&[u8]; 4], directory_compression: u8, tile_compression: u8) -> Vec<u8> {
    let mut bytes = b"PMTiles\x03".to_vec();
    let mut offset = 127;
    for length in sections.map(|section| section.len() as u64) {
        bytes.extend([offset, length].map(u64::to_le_bytes).as_flattened());
        offset += length;
    }
    bytes.resize(96, 0);
    bytes.extend([1, directory_compression, tile_compression, 1]);
    bytes.resize(127, 0);
    [bytes, sections.concat()].concat()
}

/// A PMTiles archive with gzipped directories and one leaf. The tiles are stored as given, one after the other.
pub fn pmtiles(tiles: &[(TileId, Vec<u8>)], tile_compression: u8) -> Vec<u8> {
    let mut tiles: Vec<_> =
        tiles.iter().map(|(id, bytes)| (super::pmtiles::index_of(*id), &bytes[..])).collect();
    tiles.sort_unstable();
    let (first_index, _) = tiles[0];
    let entry =
        |&(index, bytes): &(u64, &[u8])| [index, 1, bytes.len() as u64, u64::from(index == first_index)];
    let entries: Vec<_> = tiles.iter().map(entry).collect();
    let leaf = gzip(&directory(&entries));
    let root = gzip(&directory(&[[first_index, 0, leaf.len() as u64, 1]]));
    let data: Vec<_> = tiles.iter().flat_map(|&(_, bytes)| bytes).copied().collect();
    archive([&root, &gzip(b"{}"), &leaf, &data], 2, tile_compression)
}
