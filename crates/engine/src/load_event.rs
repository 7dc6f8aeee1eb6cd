//! What passes between the main thread and the job that loads a source.

use mapsieve_core::{Result, Waker};
use mapsieve_formats::ScanReport;
use mapsieve_geo::Rect;

use crate::device::SharedGpu;
use crate::features::{Features, Run};

/// What the job has to tell of one layer.
pub enum LoadEvent {
    Preview(Run),
    FirstView(Rect),
    /// Takes the place of the preview.
    Indexed(Box<Features>),
    Finished(Result<ScanReport>),
}

/// What opening and loading a source needs.
#[derive(Clone)]
pub struct LoadContext {
    pub gpu: SharedGpu,
    pub waker: Waker,
    /// Files are shown as they load, and read again when they change.
    pub is_live: bool,
}
