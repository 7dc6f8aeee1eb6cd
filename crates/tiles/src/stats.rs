//! What a tile costs to fetch and to draw.

use std::time::Instant;

use mapsieve_core::Result;
use mapsieve_geo::TileId;

use super::inflate::TileBytes;
use super::{TileLayer, TileSource};

#[derive(Clone, Debug, Default)]
pub struct TileStats {
    /// The time taken to fetch and inflate the tile.
    pub latency_ms: f64,
    pub stored_bytes: u64,
    pub raw_bytes: u64,
    pub layers: Vec<LayerStats>,
}

#[derive(Clone, Debug)]
pub struct LayerStats {
    pub name: String,
    pub features: u64,
    /// The number of vertices. Rings count without their closing vertex.
    pub vertices: u64,
}

impl TileStats {
    /// Fetches a tile. Returns its inflated bytes, and its statistics as yet without layers.
    pub fn fetch(source: &dyn TileSource, id: TileId) -> Result<Option<(Vec<u8>, Self)>> {
        let (start, _span) =
            (Instant::now(), mapsieve_core::trace::span("fetch a tile").of_tile(id.z, id.x, id.y));
        Ok(source.fetch(id)?.map(|TileBytes { raw, stored_len: stored_bytes }| {
            let (latency_ms, raw_bytes) = (start.elapsed().as_secs_f64() * 1e3, raw.len() as u64);
            (raw, Self { latency_ms, stored_bytes, raw_bytes, layers: Vec::new() })
        }))
    }

    pub fn add(&mut self, layer: &TileLayer) {
        let vertices =
            layer.features.iter().flat_map(|feature| &feature.paths).map(|path| path.len() as u64).sum();
        self.layers.push(LayerStats { name: layer.name.clone(), features: layer.stored.into(), vertices });
    }

    /// The layers, from the most vertices to the fewest.
    pub fn heaviest_layers(&self) -> Vec<&LayerStats> {
        let mut layers: Vec<_> = self.layers.iter().collect();
        layers.sort_by_key(|layer| !layer.vertices);
        layers
    }

    pub fn features(&self) -> u64 {
        self.layers.iter().map(|layer| layer.features).sum()
    }

    pub fn vertices(&self) -> u64 {
        self.layers.iter().map(|layer| layer.vertices).sum()
    }
}
