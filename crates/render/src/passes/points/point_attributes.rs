//! What a layer's attributes do to a set of its points.

use mapsieve_analysis::{Coloring, Column, FeatureStyles, FilterSet, PointHeights, PointStyles};
use mapsieve_core::Shared;

use super::PointRenderParams;

#[derive(Clone, Default, PartialEq)]
pub struct PointAttributes {
    pub filters: FilterSet,
    pub styles: Option<Shared<PointStyles>>,
    pub heights: Option<Shared<PointHeights>>,
    /// The columns whose codes each frame counts.
    pub charts: Vec<Shared<Column>>,
}

impl PointAttributes {
    pub fn applied_to(&self, render_params: PointRenderParams) -> PointRenderParams {
        let styles = self.styles.as_ref().map(|point_styles| &point_styles.styles);
        PointRenderParams {
            coloring: styles.map_or(Coloring::None, |styles| styles.coloring),
            categories: styles.map(|styles| styles.categories),
            is_sized: styles.is_some_and(|styles| styles.is_sized),
            reads_points: self.styles.as_ref().is_some_and(|styles| !styles.uses_leaves()),
            cloud: self.heights.as_ref().map_or([0.0; 2], |heights| [heights.step, heights.spacing]),
            is_masked: !self.filters.is_empty(),
            ..render_params
        }
    }

    /// The words that the charts take in the frame's counts.
    pub fn chart_words(&self) -> u32 {
        self.charts.iter().map(|column| column.buckets.len() as u32).sum()
    }

    /// Whether the GPU has only a sample of the codes that it filters or summarizes, so that its picture is an estimate.
    pub fn is_sampled(&self) -> bool {
        let columns = self.filters.field_filters.iter().map(|filter| &filter.column.pages);
        columns.chain(self.styles.as_ref().map(|styles| &styles.pages)).any(|pages| pages.is_sampled)
    }

    /// The styles whose codes have to come onto the GPU with the positions.
    pub fn paged_styles(&self) -> Option<&Shared<FeatureStyles>> {
        self.styles.as_ref().filter(|styles| styles.is_paged()).map(|styles| &styles.styles)
    }
}
