//! From a layer's attributes to masks, colours, statistics and selections.
//!
//! A [`FeatureIndex`] numbers a layer's features as *items*, in the order in which the GPU has them, and leads
//! back to their source rows. Whatever is known of each feature is a column of codes or of bits by item. A *slot* is
//! the position of a point, or of a dot, among the chunks of its set.

mod areas;
mod bits;
mod cell_grid;
mod cell_request;
mod cell_totals;
mod class_breaks;
mod code_pages;
mod codes;
mod column;
mod column_encoder;
mod column_store;
mod feature_index;
mod feature_styles;
mod filters;
mod flows;
mod heights;
mod label_request;
mod leaf_codes;
mod legend;
mod legend_text;
mod links;
mod locate;
mod memory;
mod outline;
pub mod overlap;
mod paged_fields;
mod point_styler;
mod ramp;
mod region;
mod row_classes;
mod row_filter;
mod row_source;
mod scope;
mod statistics;
mod style_code;
mod style_lookup;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tile_table;
mod total;
mod tracks;
mod typed_filter;
mod unit;

pub use areas::AreaAggregator;
pub use bits::Bits;
pub use cell_grid::Grid;
pub use cell_request::CellRequest;
pub use cell_totals::{CellTotals, Latitudes};
pub use code_pages::CodePage;
pub use code_pages::CodePages;
pub use codes::Codes;
pub use column::{Bucket, BucketSplits, Column};
pub use feature_index::{FeatureIndex, FieldHome};
pub use feature_styles::{FeatureStyles, PointStyles};
pub use filters::{FeatureSelection, FieldFilter, FilterSet, Mask};
pub use flows::Destinations;
pub use heights::{PointHeights, Ray, ShapeHeights};
pub use label_request::{LabelExtent, LabelRequest};
pub use leaf_codes::{CHUNK_LEAF_CODES, leaf_codes};
pub use legend::{CLASSES, Class, Legend};
pub use links::{BEND, LinkKind, LinkTimes, Links, way_between};
pub use locate::Nearest;
pub use locate::NearestRow;
pub use memory::check_room_to_list;
pub use outline::outline_of;
pub use point_styler::{PointStyler, StyledPoints};
pub use ramp::{CATEGORY_COLORS, heat_color, ramp_color};
pub use region::{Cover, Region};
pub use row_classes::{FieldBinding, RowClasses, RuleClasses};
pub use row_filter::RowFilter;
pub use row_source::{AddedColumn, RowSource, ScanRequest};
pub use scope::Scope;
pub use statistics::{Axis, Statistics, Totals};
pub use style_code::{
    CATEGORIES, Coloring, MAX_CATEGORIES, MAX_SIZE_FACTOR, MAX_WEIGHT, NO_VALUE, PLAIN_SIZE, SELECTED_BIT,
    vote_of,
};
pub use style_lookup::StyleLookup;
pub use tile_table::{TileTable, tile_schema};
pub use total::{Statistic, Total};
pub use tracks::{Fix, fixes_of, track_columns, unbroken_tracks};
pub use unit::Unit;
