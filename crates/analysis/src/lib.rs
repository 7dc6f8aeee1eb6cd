//! From a layer's attributes to masks, colours, statistics and selections.
//!
//! A [`FeatureIndex`] numbers a layer's features as *items*, in the order in which the GPU has them, and leads
//! back to their source rows. Whatever is known of each feature is a column of codes or of bits by item.

mod areas;
mod bits;
mod classing;
mod code_pages;
mod coding;
mod column;
mod feature_index;
mod filters;
mod labelling;
mod legend;
mod locate;
mod marking;
mod outline;
pub mod overlap;
mod region;
mod row_filter;
mod row_source;
mod statistics;
mod styles;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tile_table;
mod unit;

pub use areas::AreaAggregator;
pub use bits::Bits;
pub use classing::{FieldBinding, RowClasses, RuleClasses};
pub use code_pages::CodePages;
pub use coding::BucketSplits;
pub use column::{Bucket, Column};
pub use feature_index::{FeatureIndex, FeatureSelection};
pub use filters::{FieldFilter, FilterSet, Mask};
pub use labelling::{LabelExtent, LabelRequest};
pub use legend::Legend;
pub use locate::Nearest;
pub use marking::{PointStyler, StyledPoints};
pub use outline::outline_of;
pub use region::Region;
pub use row_filter::RowFilter;
pub use row_source::{RowSource, ScanRequest};
pub use statistics::{Axis, Statistics};
pub use styles::{
    CATEGORIES, Coloring, FeatureStyles, MAX_SIZE_FACTOR, NO_VALUE, PLAIN_SIZE, PointStyles, SELECTED_BIT,
};
pub use tile_table::{TileTable, tile_schema};
pub use unit::Unit;
