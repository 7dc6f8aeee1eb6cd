//! The log that `RUST_LOG` turns on.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output::warn;

/// Writes the events that `RUST_LOG` picks, such as `mapsieve=debug,wgpu=warn`, to standard error.
pub fn start() {
    let Ok(setting) = std::env::var("RUST_LOG") else { return };
    match setting.parse::<Targets>() {
        Ok(targets) => {
            let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
            // A program that embeds mapsieve may have a subscriber already, which then gets the events.
            _ = tracing_subscriber::registry().with(layer).with(targets).try_init();
        }
        Err(cause) => warn(&format!("RUST_LOG is ignored: {cause}")),
    }
}
