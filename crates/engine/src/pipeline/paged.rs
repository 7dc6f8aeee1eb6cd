//! The last stage for a layer whose fields the GPU cannot hold: one mask for its filters, and a colour for each leaf.

use mapsieve_analysis::{FeatureIndex, FeatureStyles, FilterSet, PointStyles};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_render::passes::points::PointAttributes;

#[derive(Clone, PartialEq)]
pub struct PagedInputs {
    pub filters: FilterSet,
    pub styles: Option<Shared<FeatureStyles>>,
    /// Each rule of a style has a mask of its own, so the leaves cannot stand for the points of all.
    pub has_rules: bool,
}

impl PagedInputs {
    pub fn build(self, gpu: &Gpu, index: &FeatureIndex, progress: &Progress) -> Result<PointAttributes> {
        let mask = if self.filters.field_filters.is_empty() {
            self.filters.expression_mask
        } else {
            Some(Shared::new(index.passing_points(gpu, &self.filters, |_| true, progress)?))
        };
        let for_gpu = |styles: Shared<FeatureStyles>| {
            if self.has_rules {
                return PointStyles::of_points(gpu, styles, index.chunks());
            }
            index
                .leaf_codes(gpu, &styles, mask.as_deref(), progress)
                .map(|codes| PointStyles::paged(styles, codes))
        };
        let styles = self.styles.clone().map(for_gpu).transpose()?;
        Ok(PointAttributes {
            filters: FilterSet { expression_mask: mask, field_filters: Vec::new() },
            styles,
            ..Default::default()
        })
    }
}
