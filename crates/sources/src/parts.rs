//! What a layer provides whose parts can be opened by themselves: a remote folder, or an index.

use std::sync::Arc;

use mapsieve_core::Result;
use mapsieve_formats::{Dataset, RowGroup};
use mapsieve_geo::{Bounds, Rect};
use mapsieve_io::http::Cancellation;

use crate::source::Source;

/// What a name has turned out to stand for.
pub enum Found {
    Source(Source),
    Parts(Box<dyn Parts>),
}

impl Found {
    pub fn parts(parts: impl Parts + 'static) -> Self {
        Self::Parts(Box::new(parts))
    }
}

pub trait Parts: Send + Sync {
    /// Opens all of it, or at least what touches the box of its options.
    fn open(&self) -> Result<Vec<Arc<Dataset>>>;

    /// Prepares for loading by view. `None` if it is better read whole. In a window, the user `can_be_asked` first.
    fn layout(&self, can_be_asked: bool) -> Result<Option<Layout>>;

    /// Finds what lies in a box, without reading any rows.
    fn survey(&self, request: SurveyRequest<'_>) -> Result<Survey>;

    /// Opens the rows in a box that has been surveyed, with others that are stored with them.
    fn open_part(&self, bbox: Bounds, cancellation: &Cancellation) -> Result<Dataset>;
}

pub struct Layout {
    pub first_view: Rect,
    /// Whether a smaller view needs fewer bytes.
    pub is_ordered: bool,
    /// Has the layer's name and fields, but no rows.
    pub empty: Dataset,
}

#[derive(Clone, Copy)]
pub struct SurveyRequest<'a> {
    pub bbox: Bounds,
    /// The view's detail level.
    pub level: u8,
    /// The most footers that are read before an answer.
    pub max_files: usize,
    pub cancellation: &'a Cancellation,
}

pub struct Survey {
    pub groups: Vec<RowGroup>,
    /// What their geometry takes to fetch.
    pub bytes: u64,
    /// Whether the box leaves nothing out.
    pub is_everything: bool,
    /// Whether another survey would tell no more.
    pub is_final: bool,
}
