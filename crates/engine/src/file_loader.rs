//! The job that loads a file's layers.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use mapsieve_core::{Error, Job, Priority, catch_panic};
use mapsieve_formats::Dataset;
use mapsieve_geo::Bounds;

use crate::layer_loader::LayerLoader;
use crate::load_event::{LoadContext, LoadEvent};

/// A style's own file of up to this size is drawn exactly as MapLibre would. A larger one is drawn as data is.
const MAX_AS_WRITTEN_BYTES: u64 = 16 << 20;

/// Loads the datasets one after another. Each event comes after the index of its dataset.
pub fn start(
    datasets: Vec<Arc<Dataset>>,
    bbox: Option<Bounds>,
    context: LoadContext,
) -> (Job<()>, Receiver<(usize, LoadEvent)>) {
    let (sender, events) = channel();
    let job = Job::start("read a file", Priority::Loading, &context.waker.clone(), move |progress| {
        for (layer, dataset) in datasets.iter().enumerate() {
            let send = &|event| {
                sender.send((layer, event)).map(|()| (context.waker)()).map_err(|_| Error::cancelled())
            };
            let gpu = context.gpu.current();
            let loader = LayerLoader {
                context: &context,
                bbox,
                origin: mapsieve_mesh::place(dataset.origin()),
                is_as_written: context.is_in_style && dataset.bytes() <= MAX_AS_WRITTEN_BYTES,
                free_host_bytes: gpu.free_host_bytes(),
                is_software: gpu.is_software(),
                send,
            };
            send(LoadEvent::Finished(catch_panic(|| loader.load(dataset, progress))))?;
        }
        Ok(())
    });
    (job, events)
}
