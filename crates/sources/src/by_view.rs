//! A layer that is too large to fetch whole, and what fetching it would take.

use std::sync::Arc;

use mapsieve_core::Result;
use mapsieve_core::text::bytes;
use mapsieve_formats::{Dataset, RowGroup};
use mapsieve_geo::{Bounds, Rect};
use mapsieve_io::SourceOptions;
use mapsieve_io::http::Cancellation;

use crate::added_fields::JoinedTables;
use crate::parts::{Layout, Parts, Survey, SurveyRequest};

pub struct LayerByView {
    pub first_view: Rect,
    /// Whether a smaller view needs fewer bytes.
    pub is_ordered: bool,
    /// Has the layer's name and fields, but no rows.
    pub empty: Arc<Dataset>,
    pub options: SourceOptions,
    parts: Box<dyn Parts>,
    joined: JoinedTables,
}

impl LayerByView {
    pub(crate) fn new(
        parts: Box<dyn Parts>,
        layout: Layout,
        options: &SourceOptions,
        joined: JoinedTables,
    ) -> Result<Self> {
        let Layout { first_view, is_ordered, mut empty } = layout;
        joined.extend(&mut empty, options)?;
        Ok(Self { first_view, is_ordered, empty: empty.into(), options: options.clone(), parts, joined })
    }

    pub fn survey(&self, request: SurveyRequest<'_>) -> Result<Survey> {
        self.parts.survey(request)
    }

    /// Opens the rows in a box that has been surveyed, with others that are stored with them.
    pub fn open_part(&self, bbox: Bounds, cancellation: &Cancellation) -> Result<Arc<Dataset>> {
        let mut dataset = self.parts.open_part(bbox, cancellation)?;
        self.joined.extend(&mut dataset, &self.options)?;
        Ok(dataset.into())
    }
}

/// Says what reading a remote layer is going to fetch, if that is more than a view may.
pub fn cost_of(dataset: &Dataset, options: &SourceOptions) -> Option<String> {
    let groups =
        (dataset.is_remote() && dataset.index.segments.is_empty()).then(|| dataset.groups_in_box())?;
    let (geometry, all) = groups
        .iter()
        .fold((0, 0), |(geometry, all), group| (geometry + group.geometry_bytes, all + group.bytes));
    let cause =
        if RowGroup::are_ordered(&dataset.groups()) { "" } else { "its rows are in no spatial order, so " };
    let with_fields =
        if all > geometry { format!(", and up to {} with its fields", bytes(all)) } else { String::new() };
    (all > options.view_bytes())
        .then(|| format!("{cause}reading it fetches {}{with_fields}", bytes(geometry)))
}
