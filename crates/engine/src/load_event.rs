//! What passes between the main thread and the job that loads a source.

use mapsieve_core::{Result, Waker};
use mapsieve_formats::ScanReport;
use mapsieve_geo::Rect;

use crate::device::SharedGpu;
use crate::features::Features;
use crate::run::Run;
use crate::streamed::{SimplePicture, Stream};

/// What the job has to tell of one layer.
pub enum LoadEvent {
    Preview(Run),
    FirstView(Rect),
    /// Takes the place of the preview.
    Indexed(Box<Features>),
    /// The layer is going to be drawn as it is read.
    Streamed(Box<Stream>),
    /// The layer has all its rows, although a box was given.
    Uncropped,
    Finished(Result<ScanReport>),
}

/// What opening and loading a source needs.
#[derive(Clone)]
pub struct LoadContext {
    pub gpu: SharedGpu,
    pub waker: Waker,
    /// Files are shown as they load, and read again when they change.
    pub is_live: bool,
    /// Whether the source is one that a style names.
    pub is_in_style: bool,
    /// Present if the source serves only one picture, for which points may be counted as they are read.
    pub picture: Option<SimplePicture>,
}
