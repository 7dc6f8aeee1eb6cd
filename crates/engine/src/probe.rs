//! What lies under the cursor, in every data layer that is shown.

use glam::DVec2;
use mapsieve_analysis::{FeatureIndex, FilterSet, MAX_SIZE_FACTOR, Nearest};
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_document::Outline;
use mapsieve_mesh::Kind;
use mapsieve_render::draw::LayerId;

use super::Map;

/// Logical pixels within which anything is found.
const REACH: f32 = 4.0;

#[derive(Clone, PartialEq)]
struct Target {
    layer: LayerId,
    name: String,
    feature_index: Shared<FeatureIndex>,
    filters: FilterSet,
    radius: f64,
}

/// A question that can be taken to a worker.
#[derive(Clone, PartialEq)]
pub struct PickQuery {
    center: DVec2,
    lists: bool,
    targets: Vec<Target>,
}

#[derive(Clone)]
pub struct Hit {
    pub layer: LayerId,
    pub name: String,
    pub feature_index: Shared<FeatureIndex>,
    pub found: Nearest,
}

impl Map {
    /// At a world coordinate. If it `lists`, every row is named, and otherwise just the nearest.
    pub fn probe(&self, center: DVec2, lists: bool) -> PickQuery {
        let layers = self.data().filter(|source| source.visible).flat_map(|source| &source.layers);
        let targets = layers.filter(|(_, layer)| layer.style.visible).filter_map(|(name, layer)| {
            let (pipeline, marker) = (&layer.pipeline, layer.style.radius(Kind::Marker, self.camera.zoom));
            let growth = if pipeline.query.size_by.is_some() { MAX_SIZE_FACTOR / 2.0 } else { 1.0 };
            let radius = f64::from(REACH.max(marker * growth + 1.0)) * self.camera.resolution();
            Some(Target {
                layer: layer.id,
                name: name.clone(),
                feature_index: pipeline.feature_index.clone()?,
                filters: pipeline.filters.clone(),
                radius,
            })
        });
        PickQuery { center, lists, targets: targets.collect() }
    }
}

impl PickQuery {
    /// Points come first, and then the smallest shapes, since those are what one aims at.
    pub fn run(self, progress: &Progress) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for Target { layer, name, feature_index, filters, radius } in self.targets.into_iter().rev() {
            let found = feature_index.around(self.center, radius, &filters, self.lists, progress)?;
            hits.extend((found.count > 0).then_some(Hit { layer, name, feature_index, found }));
        }
        hits.sort_by_key(|hit| hit.found.size);
        Ok(hits)
    }

    /// The smallest polygon that holds the place itself.
    pub fn polygon(mut self, progress: &Progress) -> Result<Option<Shared<Outline>>> {
        self.lists = false;
        self.targets.iter_mut().for_each(|target| target.radius = 0.5);
        let mut polygons = Vec::new();
        for hit in self.run(progress)?.into_iter().filter(|hit| !hit.found.rows.is_empty()) {
            let found = hit.feature_index.row_source.fetch(&hit.found.rows, progress)?.geometries;
            let shapes = (0..found.len()).filter_map(|row| found.shape(row));
            polygons.extend(shapes.map(|shape| {
                (shape.bounds().east - shape.bounds().west, mapsieve_analysis::outline_of(shape))
            }));
        }
        let smallest =
            polygons.into_iter().filter(|own| !own.1.0.is_empty()).min_by(|a, b| a.0.total_cmp(&b.0));
        Ok(smallest.map(|own| Shared::new(own.1)))
    }
}
