//! What lies under the cursor, in every data layer that is shown.

use glam::DVec2;
use mapsieve_analysis::{
    FeatureIndex, FilterSet, Links, MAX_SIZE_FACTOR, Nearest, PointHeights, Ray, Scope, ShapeHeights,
    outline_of,
};
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_document::Outline;
use mapsieve_geo::{Rect, View, WORLD};
use mapsieve_mesh::Kind;
use mapsieve_render::draw::LayerId;
use mapsieve_render::passes::points::{Overlap, grid_cell_side};
use mapsieve_style::PointMode;

use crate::engine::Engine;

/// Logical pixels within which anything is found.
const MIN_RADIUS: f32 = 4.0;

#[derive(Clone, PartialEq)]
struct Target {
    layer: LayerId,
    name: String,
    index: Shared<FeatureIndex>,
    filters: FilterSet,
    radius: f64,
    /// The lines that are aimed at in place of its points.
    links: Option<Shared<Links>>,
    prisms: Option<Shared<ShapeHeights>>,
    cloud: Option<Shared<PointHeights>>,
}

/// A search round one place, in a form that a worker can run.
#[derive(Clone, PartialEq)]
pub struct PickQuery {
    ray: Ray,
    lists_all: bool,
    targets: Vec<Target>,
}

/// What a search has found in one layer.
#[derive(Clone)]
pub struct Hit {
    pub layer: LayerId,
    pub name: String,
    pub index: Shared<FeatureIndex>,
    pub found: Nearest,
}

impl PickQuery {
    /// A search round a world coordinate. It names every row if it `lists_all`, and otherwise just the nearest.
    pub fn new(engine: &Engine, center: DVec2, lists_all: bool) -> Self {
        let view = View {
            camera: engine.camera,
            ..engine.paged_view.unwrap_or(engine.view(glam::UVec2::splat(512), 1.0))
        };
        let (projection, pixel) = (view.projection(), engine.camera.resolution());
        let (under_eye, height) = projection.eye();
        let ray =
            Ray { ground: center, under_eye, metres: height / view.resolution() / view.pixels_per_metre() };
        let layers =
            engine.data().filter(|source| source.is_visible()).flat_map(|source| source.layers.values());
        let targets = layers.filter(|layer| layer.style.visible).filter_map(|layer| {
            let marker = layer.style.radius(Kind::Marker, engine.camera.zoom);
            let growth = if layer.settings.query.size_by.is_some() { MAX_SIZE_FACTOR / 2.0 } else { 1.0 };
            let target = Target {
                layer: layer.id,
                links: layer.pipeline.links().cloned(),
                name: layer.title().into(),
                index: layer.pipeline.index()?.clone(),
                filters: layer.pipeline.filters().clone(),
                radius: f64::from(MIN_RADIUS.max(marker * growth + 1.0))
                    * pixel
                    * projection.depth(center).max(0.1),
                prisms: layer.pipeline.shape_heights().cloned(),
                cloud: layer.pipeline.point_attributes().points.heights.clone(),
            };
            Some(match layer.pipeline.cells() {
                Some(painted) => Target {
                    index: painted.cells.index.clone(),
                    filters: FilterSet::default(),
                    radius: 0.5,
                    prisms: painted.heights.clone(),
                    ..target
                },
                None => target,
            })
        });
        Self { ray, lists_all, targets: targets.collect() }
    }

    /// Runs the search. Points come first, and then the smallest shapes, since those are what one aims at.
    pub fn run(self, progress: &Progress) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for Target { layer, name, index, filters, radius, links, prisms, cloud } in
            self.targets.into_iter().rev()
        {
            let around = |at, radius| index.around(at, radius, &filters, self.lists_all, progress);
            let raised = prisms
                .filter(|prisms| prisms.index == index)
                .map(|prisms| prisms.pick(self.ray, &filters, progress));
            let found = match (links, cloud, raised.transpose()?) {
                (Some(links), ..) => links.near(self.ray.ground, radius, &filters),
                (.., Some(found)) if found.count > 0 => found,
                (_, Some(cloud), _) => cloud
                    .pick(&index, self.ray, radius, &filters)
                    .map(|at| around(at, 0.5))
                    .transpose()?
                    .unwrap_or_default(),
                _ => around(self.ray.ground, radius)?,
            };
            hits.extend((found.count > 0).then_some(Hit { layer, name, index, found }));
        }
        hits.sort_by_key(|hit| hit.found.size);
        Ok(hits)
    }

    /// The smallest polygon that holds the place itself.
    pub fn polygon(mut self, progress: &Progress) -> Result<Option<Shared<Outline>>> {
        self.lists_all = false;
        self.targets.iter_mut().for_each(|target| target.radius = 0.5);
        let mut polygons = Vec::new();
        for hit in self.run(progress)?.into_iter().filter(|hit| !hit.found.rows.is_empty()) {
            let found = hit.index.row_source.fetch(&hit.found.rows, progress)?.geometries;
            let shapes = (0..found.len()).filter_map(|row| found.shape(row));
            polygons.extend(shapes.map(|shape| (shape.bounds().width(), outline_of(shape))));
        }
        polygons.retain(|(_, outline)| !outline.0.is_empty());
        Ok(polygons
            .into_iter()
            .min_by(|(a, _), (b, _)| a.total_cmp(b))
            .map(|(_, outline)| Shared::new(outline)))
    }
}

/// The cell of a grid at some place, in a form that a worker can count.
#[derive(Clone, PartialEq)]
pub struct CellQuery {
    pub layer: String,
    pub cell: Rect,
    index: Shared<FeatureIndex>,
    filters: FilterSet,
}

impl CellQuery {
    /// The cell of the top layer that is drawn as a grid, if there is one.
    pub fn new(engine: &Engine, at: DVec2) -> Option<Self> {
        let sources = engine.data().rev().filter(|source| source.is_visible() && source.has_data_points());
        let mut layers =
            sources.flat_map(|source| source.layers.values()).filter(|layer| layer.style.visible);
        let layer = layers
            .find(|layer| engine.drawn_mode(layer) == PointMode::Grid)
            .filter(|_| (0.0..WORLD).contains(&at.y))?;
        let (within, position) =
            (grid_cell_side(engine.camera) as u32 - 1, [at.x.rem_euclid(WORLD) as u32, at.y as u32]);
        let cell = Rect { min: position.map(|at| at & !within), max: position.map(|at| at | within) };
        let (index, filters) = (layer.pipeline.index()?.clone(), layer.pipeline.filters().clone());
        Some(Self { layer: layer.title().into(), cell, index, filters })
    }

    pub fn count(self, _: &Progress) -> Result<u64> {
        let span = [0, 1].map(|axis| self.cell.max[axis] - self.cell.min[axis]);
        let cover = |bounds| Overlap::of(bounds, self.cell.min, span).into();
        self.index.checked(self.index.count_points(Scope::View(&cover), &self.filters))
    }
}
