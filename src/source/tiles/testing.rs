//! Tiles, archives and servers that tests build for themselves.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use prost::Message;

use super::protobuf::{self, CLOSE_PATH, LINE_TO, MOVE_TO, command};
pub use super::protobuf::{Feature, LINE, Layer, POINT, POLYGON};
use crate::geo::TileId;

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

/// Each feature has the id and the field `number` that it comes with.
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

/// One uncompressed meta-block, and the empty last one.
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

/// Entries are index, run, length, and the offset as stored.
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

/// Sections are root, metadata, leaves and tiles. The header claims zooms 0 to 0 and no bounds.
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

/// Gzipped directories with one leaf, and tiles as given, each following the one before.
pub fn pmtiles(tiles: &[(TileId, Vec<u8>)], tile_compression: u8) -> Vec<u8> {
    let mut tiles: Vec<_> =
        tiles.iter().map(|(id, bytes)| (super::pmtiles::index_of(*id), &bytes[..])).collect();
    tiles.sort_unstable();
    let entries: Vec<_> = tiles
        .iter()
        .map(|&(index, bytes)| [index, 1, bytes.len() as u64, u64::from(index == tiles[0].0)])
        .collect();
    let leaf = gzip(&directory(&entries));
    let root = gzip(&directory(&[[entries[0][0], 0, leaf.len() as u64, 1]]));
    let data: Vec<_> = tiles.iter().flat_map(|tile| tile.1).copied().collect();
    archive([&root, &gzip(b"{}"), &leaf, &data], 2, tile_compression)
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    headers: Vec<tiny_http::Header>,
}

impl Request {
    pub fn header(&self, name: &'static str) -> Option<&str> {
        self.headers.iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
    }

    /// Answers as a server that honours `Range` does.
    pub fn range_of(&self, file: &[u8], etag: &str) -> Answer {
        let (first, last) =
            self.header("range").unwrap().trim_start_matches("bytes=").split_once('-').unwrap();
        let (first, last) =
            (first.parse::<usize>().unwrap(), last.parse::<usize>().unwrap().min(file.len() - 1));
        let headers =
            vec![format!("Content-Range: bytes {first}-{last}/{}", file.len()), format!("ETag: {etag}")];
        (206, headers, file[first..=last].to_vec())
    }
}

/// Status, header lines and body.
pub type Answer = (u16, Vec<String>, Vec<u8>);

/// On loopback, until it is dropped.
pub struct Server {
    pub url: String,
    pub requests: Arc<Mutex<Vec<Request>>>,
    listener: Arc<tiny_http::Server>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let (incoming, log, answer) = (listener.clone(), requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for raw in incoming.incoming_requests() {
                let request = Request { path: raw.url().into(), headers: raw.headers().to_vec() };
                log.lock().push(request.clone());
                let answer = answer.clone();
                std::thread::spawn(move || {
                    let (status, headers, body) = answer(&request);
                    let headers = headers.iter().map(|line| line.parse().unwrap()).collect();
                    _ = raw.respond(tiny_http::Response::new(
                        status.into(),
                        headers,
                        &body[..],
                        Some(body.len()),
                        None,
                    ));
                });
            }
        });
        Self { url: format!("http://{}", listener.server_addr()), requests, listener }
    }

    pub fn template(&self) -> String {
        format!("{}/{{z}}/{{x}}/{{y}}", self.url)
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests.lock().iter().map(|request| request.path.clone()).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}
