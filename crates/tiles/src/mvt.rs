//! Decodes Mapbox Vector Tiles into paths and tags.
//!
//! `mvt-reader` decodes the coordinates, but is handed one checked path at a time, starting at
//! 0,0 and without tags. Given whole features it fails a layer over one bad feature, groups rings
//! by a winding that it computes in `f32`, reserves a whole feature's capacity for each of its paths,
//! and copies every tag for every feature.

use geo_types::Geometry;
use glam::{DVec2, I64Vec2};
use mapsieve_core::{Error, Result};
use mapsieve_geo::TileId;
use mapsieve_mesh::{Clip, Kind, ShapeBatch, Tessellator};
use mvt_reader::feature::Value;
use prost::Message;

use super::protobuf::{self, CLOSE_PATH, LINE, LINE_TO, MOVE_TO, POINT, POLYGON, command};

const DEFAULT_EXTENT: u32 = 4096;

#[derive(Default)]
pub struct TileLayer {
    pub name: String,
    pub extent: u32,
    /// The number of features in the layer, broken ones included.
    pub stored: u32,
    pub features: Vec<TileFeature>,
    pub keys: Vec<String>,
    pub values: Vec<Value>,
}

pub struct TileFeature {
    /// Its index among the layer's stored features.
    pub row: u32,
    pub id: Option<u64>,
    pub kind: Kind,
    /// Groups of points, lines, or rings without their closing vertex, in tile units.
    pub paths: Vec<Vec<I64Vec2>>,
    /// Indices into the layer's keys and values.
    pub tags: Vec<[u32; 2]>,
}

/// Decodes an inflated tile. A broken feature is left out of its layer; anything worse is an error.
pub fn decode(bytes: &[u8]) -> Result<Vec<TileLayer>> {
    if super::image_format(bytes).is_some() {
        return Err(Error::malformed("it holds raster tiles, which have no features"));
    }
    let tile = protobuf::Tile::decode(bytes)
        .map_err(|cause| Error::malformed("not a valid vector tile").caused_by(cause))?;
    tile.layers.into_iter().map(decode_layer).collect()
}

fn decode_layer(layer: protobuf::Layer) -> Result<TileLayer> {
    let name = layer.name.ok_or_else(|| Error::malformed("a layer has no name"))?;
    let extent = layer.extent.unwrap_or(DEFAULT_EXTENT);
    if extent == 0 {
        return Err(Error::malformed(format!("layer '{name}' has an extent of 0")));
    }
    if let Some(version @ (0 | 3..)) = layer.version {
        let error = Error::malformed(format!("layer '{name}' has MVT version {version}"));
        return Err(error.with_advice("only 1 and 2 exist"));
    }
    let mut bare_paths = Vec::new();
    let mut checked = Vec::new();
    for (row, feature) in (0..).zip(&layer.features) {
        let (tags, odd) = feature.tags.as_chunks::<2>();
        let exists = |&[key, value]: &[u32; 2]| {
            (key as usize) < layer.keys.len() && (value as usize) < layer.values.len()
        };
        let tags_exist = odd.is_empty() && tags.iter().all(exists);
        if let Some((kind, paths)) = split_paths(feature).filter(|_| tags_exist) {
            bare_paths.extend(paths.iter().map(|path| path.bare(kind)));
            let feature = TileFeature { row, id: feature.id, kind, paths: Vec::new(), tags: tags.to_vec() };
            checked.push((feature, paths));
        }
    }
    let mut decoded = read_coordinates(bare_paths)?;
    let place = |(mut feature, paths): (TileFeature, Vec<Path<'_>>)| {
        let mut cursor = I64Vec2::ZERO;
        for (path, mut vertices) in paths.iter().zip(&mut decoded) {
            let start = cursor + path.jump;
            for vertex in &mut vertices {
                *vertex += start;
                cursor = *vertex;
            }
            if path.closed && feature.kind == Kind::Line {
                vertices.push(start);
            }
            feature.paths.push(vertices);
        }
        feature
    };
    Ok(TileLayer {
        name,
        extent,
        stored: layer.features.len() as u32,
        features: checked.into_iter().map(place).collect(),
        keys: layer.keys.iter().map(|key| String::from_utf8_lossy(key).into()).collect(),
        values: layer.values.into_iter().map(value).collect(),
    })
}

/// The commands from one `MoveTo` to the next.
struct Path<'a> {
    /// The offset of its start from the end of the path before.
    jump: I64Vec2,
    /// The parameters after the first pair, and any `LineTo` commands.
    rest: &'a [u32],
    moves: u32,
    closed: bool,
}

impl Path<'_> {
    fn bare(&self, kind: Kind) -> protobuf::Feature {
        protobuf::Feature {
            id: None,
            tags: Vec::new(),
            geometry_type: if kind == Kind::Marker { POINT } else { LINE },
            geometry: [&[command(MOVE_TO, self.moves), 0, 0], self.rest].concat(),
        }
    }
}

/// Splits a feature's commands into paths. `None` if they do not fit the feature's type or their counts.
fn split_paths(feature: &protobuf::Feature) -> Option<(Kind, Vec<Path<'_>>)> {
    let kind = match feature.geometry_type {
        POINT => Kind::Marker,
        LINE => Kind::Line,
        POLYGON => Kind::Fill,
        _ => return None,
    };
    let words = &feature.geometry[..];
    let count_at = |at: usize, id: u32| words.get(at).filter(|&word| word & 7 == id).map(|word| word >> 3);
    let unzigzag = |word: u32| i64::from(word >> 1) ^ -i64::from(word & 1);
    let mut paths = Vec::new();
    let mut start = 0;
    while start < words.len() {
        let moves = count_at(start, MOVE_TO).filter(|&moves| moves == 1 || kind == Kind::Marker)?;
        let mut end = start + 1 + 2 * moves as usize;
        while let Some(lines) = count_at(end, LINE_TO).filter(|_| kind != Kind::Marker) {
            end += 1 + 2 * lines as usize;
        }
        let rest = words.get(start + 3..end)?;
        let closed = count_at(end, CLOSE_PATH) == Some(1);
        if kind == Kind::Fill && !closed {
            return None;
        }
        let jump = I64Vec2::new(unzigzag(words[start + 1]), unzigzag(words[start + 2]));
        paths.push(Path { jump, rest, moves, closed });
        start = end + usize::from(closed);
    }
    (!paths.is_empty()).then_some((kind, paths))
}

fn read_coordinates(features: Vec<protobuf::Feature>) -> Result<impl Iterator<Item = Vec<I64Vec2>>> {
    let layer = protobuf::Layer { features, version: Some(2), ..Default::default() };
    let reader = mvt_reader::Reader::new(protobuf::Tile { layers: vec![layer] }.encode_to_vec())
        .map_err(Error::malformed)?;
    let vertex = |at: geo_types::Coord<i32>| I64Vec2::new(at.x.into(), at.y.into());
    Ok(reader.get_features_as::<i32>(0).map_err(Error::malformed)?.into_iter().map(move |path| {
        match path.geometry {
            Geometry::LineString(line) => line.into_iter().map(vertex).collect(),
            Geometry::MultiPoint(points) => points.into_iter().map(|point| vertex(point.0)).collect(),
            _ => Vec::new(),
        }
    }))
}

fn value(value: protobuf::Value) -> Value {
    let text = value.string.map(|bytes| Value::String(String::from_utf8_lossy(&bytes).into()));
    text.or(value.float.map(Value::Float))
        .or(value.double.map(Value::Double))
        .or(value.int.map(Value::Int))
        .or(value.uint.map(Value::UInt))
        .or(value.sint.map(Value::SInt))
        .or(value.boolean.map(Value::Bool))
        .unwrap_or(Value::Null)
}

/// Decodes the layers of an inflated vector tile that `options` keep.
pub fn decode_kept(tile: &[u8], options: &mapsieve_io::SourceOptions) -> Result<Vec<TileLayer>> {
    Ok(decode(tile)?.into_iter().filter(|layer| options.keeps(&layer.name)).collect())
}

impl TileLayer {
    pub fn skipped(&self) -> u32 {
        self.stored - self.features.len() as u32
    }

    pub fn to_world(&self, tile: TileId, vertex: I64Vec2) -> DVec2 {
        (DVec2::new(tile.x.into(), tile.y.into()) + vertex.as_dvec2() / f64::from(self.extent))
            * TileId::side(tile.z)
    }

    pub fn path_in_world(&self, tile: TileId, path: &[I64Vec2]) -> Vec<DVec2> {
        path.iter().map(|&vertex| self.to_world(tile, vertex)).collect()
    }

    pub fn tessellate(&self, tile: TileId, batch: &mut ShapeBatch) {
        let mut shapes = Tessellator::new(batch, &self.name, Clip::tile(tile));
        let project = |path: &Vec<I64Vec2>| self.path_in_world(tile, path);
        for TileFeature { row, kind, paths, .. } in &self.features {
            match kind {
                Kind::Marker => {
                    paths.iter().flatten().for_each(|&at| shapes.point(*row, self.to_world(tile, at)));
                }
                Kind::Line => paths.iter().for_each(|path| shapes.line(*row, &project(path))),
                Kind::Fill => {
                    for rings in polygons(paths) {
                        shapes.polygon(*row, &rings.iter().map(project).collect::<Vec<_>>());
                    }
                }
            }
        }
        shapes.finish();
    }
}

/// Groups rings into polygons. Writers disagree on the winding of outer rings, so a feature's
/// first ring with area sets it.
fn polygons(rings: &[Vec<I64Vec2>]) -> Vec<&[Vec<I64Vec2>]> {
    let winding = |ring: &Vec<I64Vec2>| {
        let edges = ring.iter().zip(ring.iter().cycle().skip(1));
        edges
            .map(|(a, b)| i128::from(a.x) * i128::from(b.y) - i128::from(b.x) * i128::from(a.y))
            .sum::<i128>()
            .signum()
    };
    let mut outer = 0;
    let mut starts = vec![0];
    for (index, sign) in rings.iter().map(winding).enumerate().filter(|&(_, sign)| sign != 0) {
        if outer == 0 {
            outer = sign;
        }
        if sign == outer && index > 0 {
            starts.push(index);
        }
    }
    starts.push(rings.len());
    starts.windows(2).map(|pair| &rings[pair[0]..pair[1]]).collect()
}
