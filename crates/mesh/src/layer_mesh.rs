//! All the geometry of a data layer, in Morton order, wherever it is kept.

use std::sync::Arc;

use crate::{Block, PointRun, ShapeTable};

pub struct PlacedBlock {
    pub block: Arc<Block>,
    /// The number that is added to the block's rows to give shapes of the layer.
    pub first_shape: u32,
}

#[derive(Default)]
pub struct LayerMesh {
    /// The points away from 0,0, whose ids are rows.
    pub elsewhere: Vec<Arc<PointRun>>,
    pub at_origin: Vec<Arc<PointRun>>,
    /// The middles of the shapes, whose ids are the numbers of those.
    pub dots: Vec<Arc<PointRun>>,
    pub shapes: ShapeTable,
    /// In the order of their levels.
    pub blocks: Vec<PlacedBlock>,
}

impl LayerMesh {
    /// The runs of all its points. Those at 0,0 come last.
    pub fn points(&self) -> Vec<Arc<PointRun>> {
        [&self.elsewhere[..], &self.at_origin].concat()
    }
}
