//! The outcome of comparing the timed work with the CPU's.

use std::ops::BitAndAssign;

use glam::UVec2;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_engine::{Severity, Viewer};
use mapsieve_render::draw::Content;

/// The outcome of one check or of several. `&=` keeps the one that is declared first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Failed,
    /// Some output could not be compared.
    Skipped,
    Passed,
    /// There was no output to compare. It does not spoil other checks, but alone it counts as skipped.
    Empty,
}

impl From<bool> for Check {
    fn from(agrees: bool) -> Self {
        if agrees { Self::Passed } else { Self::Failed }
    }
}

impl BitAndAssign for Check {
    fn bitand_assign(&mut self, other: Self) {
        *self = other.min(*self);
    }
}

/// Fails if the picture lacks something that was asked for.
pub fn ensure_complete(viewer: &Viewer) -> Result<()> {
    let notice = viewer.engine.notices().into_iter().find(|notice| notice.severity == Severity::Incomplete);
    notice.map_or(Ok(()), |notice| Err(Error::io(notice.text)))
}

/// Draws the present view completely, and compares the frame with the CPU's.
pub fn check_view(viewer: &mut Viewer, size: UVec2, scale: f64) -> Result<Check> {
    viewer.draw_complete(size, scale)?;
    ensure_complete(viewer)?;
    check_last_frame(viewer)
}

/// Compares the last frame with the CPU's, which can draw shapes and points, but no images or text.
pub fn check_last_frame(viewer: &Viewer) -> Result<Check> {
    let scene = viewer.engine.scene();
    if !scene.layers.iter().any(|layer| matches!(layer.content, Content::Shapes(..) | Content::Points(_))) {
        return Ok(Check::Empty);
    }
    match verify_fully(viewer) {
        Ok(true) => Ok(Check::Passed),
        Ok(false) => Ok(Check::Skipped),
        Err(error) if matches!(error.kind(), ErrorKind::Verification { .. }) => Ok(Check::Failed),
        Err(error) => Err(error),
    }
}

/// Fails if the last frame differs from the CPU's. Returns whether all of it could be compared.
fn verify_fully(viewer: &Viewer) -> Result<bool> {
    if viewer.renderer.picture().is_none() || viewer.renderer.is_stale() || viewer.engine.is_loading() {
        return Ok(false);
    }
    viewer.verify()
}
