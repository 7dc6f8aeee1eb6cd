//! The job that loads a file's layers.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use mapsieve_core::{Error, Job, Priority, catch_panic};
use mapsieve_formats::Dataset;
use mapsieve_geo::Bounds;

use crate::layer_loader::LayerLoader;
use crate::load_event::{LoadContext, LoadEvent};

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
