//! From a query's `height_by` to the heights of a layer's shapes and points.

use mapsieve_analysis::{Column, FeatureIndex, PointHeights, ShapeHeights, Unit};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result, Shared};

#[derive(Clone, PartialEq)]
pub struct HeightInputs {
    pub column: Shared<Column>,
    pub scale: f64,
    /// Whether the layer's points make a cloud, rather than cells or lines.
    pub has_cloud: bool,
}

#[derive(Clone, PartialEq)]
pub struct LayerHeights {
    pub shapes: Option<Shared<ShapeHeights>>,
    pub points: Option<Shared<PointHeights>>,
}

impl HeightInputs {
    /// It blocks, so it belongs on a worker.
    pub fn build(self, gpu: &Gpu, index: &Shared<FeatureIndex>) -> Result<LayerHeights> {
        let (Self { column, scale, has_cloud }, field) = (&self, &self.column.field);
        if column.unit == Unit::Text {
            return Err(Error::usage(format!("'{field}' cannot give heights, since it holds no numbers")));
        } else if *has_cloud && index.pages_fields() {
            return Err(Error::usage(format!(
                "its points are too many for the GPU to hold '{field}' of each"
            ))
            .with_advice("raise --gpu-budget, or open a part with --bbox"));
        }
        let points =
            has_cloud.then(|| PointHeights::new(gpu, index, column.clone(), *scale).map(Shared::new));
        let shapes =
            (!index.shapes.is_empty()).then(|| Shared::new(ShapeHeights::of_column(index, column, *scale)));
        Ok(LayerHeights { shapes, points: points.transpose()? })
    }
}
