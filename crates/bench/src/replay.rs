//! Flying a recorded camera path again.

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result};
use mapsieve_document::Edit;
use mapsieve_formats::demo::Demo;

use crate::check::{Check, check_view};
use crate::frames::{FrameLog, Missing};
use crate::measure::{Measurement, WarmupLoad};
use crate::workload::Workload;

const CHECKED_FRAMES: usize = 5;

/// Every frame waits for its data, so that runs can be compared.
pub fn replay(gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
    let missing = || Error::usage("it needs --path FILE.json, which the window's profiler records");
    let path = workload.path.as_ref().ok_or_else(missing)?;
    let (size, cameras) = (path.size.into(), path.cameras());
    let (viewer, mut check) = (&mut workload.open(gpu, Demo::points(workload.n))?, Check::Empty);
    // These also compile the passes and grow the lists.
    for &camera in cameras.iter().step_by(cameras.len().div_ceil(CHECKED_FRAMES)) {
        viewer.apply(Edit::SetCamera(camera));
        check &= check_view(viewer, size, path.scale)?;
    }
    WarmupLoad::warm_up_beside(gpu)?;
    let log = FrameLog::new(size, path.scale, Missing::WaitFor).fly_with_full_lists(viewer, &cameras)?;
    Ok(log.measurement(cameras.len() as u64, check))
}
