//! Joins the features of the tiles in view into one index for each layer, so that tiles are analysed as files are.

use std::collections::BTreeMap;

use mapsieve_analysis::{FeatureIndex, TileTable};
use mapsieve_core::{Error, Result, Shared, Task, Waker};
use mapsieve_formats::FieldType;
use mapsieve_geo::TileId;
use mapsieve_tiles::decode;
use rayon::prelude::*;

use crate::tile_cache::TileCache;

#[derive(Clone, PartialEq)]
struct Inputs {
    tiles: Vec<TileId>,
    layers: Vec<String>,
}

struct LayerIndex {
    index: Shared<FeatureIndex>,
    /// Fields stay known once they have been seen.
    fields: BTreeMap<String, FieldType>,
}

#[derive(Default)]
pub struct TileIndexes {
    task: Task<Inputs, Shared<BTreeMap<String, LayerIndex>>>,
}

impl TileIndexes {
    /// Has these `layers` of the placed tiles indexed.
    pub fn update(&mut self, cache: &TileCache, layers: Vec<String>, waker: &Waker) {
        if layers.is_empty() {
            return *self = Self::default();
        }
        let placed: BTreeMap<_, _> =
            cache.placed().map(|(id, _, tile)| (id, tile.fetched.bytes.clone())).collect();
        let inputs = Inputs { tiles: placed.keys().copied().collect(), layers };
        let earlier = self.task.value().cloned().unwrap_or_default();
        self.task.want(Some(inputs), waker, move |inputs, _| {
            let tiles: Vec<_> =
                placed.par_iter().map(|(&id, bytes)| (id, decode(bytes).unwrap_or_default())).collect();
            let index = |name: String| {
                let mut table = TileTable::default();
                table.fields = earlier.get(&name).map(|earlier| earlier.fields.clone()).unwrap_or_default();
                for (id, layers) in &tiles {
                    layers.iter().filter(|layer| layer.name == name).for_each(|layer| table.add(*id, layer));
                }
                let fields = table.fields.clone();
                Ok((name, LayerIndex { index: Shared::new(table.into_feature_index()?), fields }))
            };
            inputs.layers.into_par_iter().map(index).collect::<Result<_>>().map(Shared::new)
        });
    }

    pub fn get(&self, layer: &str) -> Option<&Shared<FeatureIndex>> {
        self.task.value()?.get(layer).map(|layer| &layer.index)
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_busy()
    }

    pub fn error(&self) -> Option<&Error> {
        self.task.error()
    }
}
