//! The log that `RUST_LOG` turns on.

use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

use super::output::{to_stderr, warn};

/// Gets each event in one piece.
struct LogWriter;

impl std::io::Write for LogWriter {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        String::from_utf8_lossy(event).lines().for_each(to_stderr);
        Ok(event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Writes the events that `RUST_LOG` picks, such as `mapsieve=debug,wgpu=warn`, to standard error.
pub fn start() {
    let Ok(setting) = std::env::var("RUST_LOG") else { return };
    match setting.parse::<Targets>() {
        Ok(targets) => {
            let layer = tracing_subscriber::fmt::layer().with_writer(|| LogWriter);
            // The HTTP library logs whole requests, with their keys.
            let no_requests = filter_fn(|event| !event.target().starts_with("ureq"));
            // A program that embeds mapsieve may have a subscriber already, which then gets the events.
            _ = tracing_subscriber::registry().with(layer).with(targets).with(no_requests).try_init();
        }
        Err(cause) => warn(&format!("RUST_LOG is ignored: {cause}")),
    }
}
