//! Picks the layer that a command works on.

use mapsieve_core::{Error, Result};

/// Returns the only one of the named `layers`. If there are several, the error asks to pick one with `flag`.
pub fn only_layer<T>(layers: impl IntoIterator<Item = (String, T)>, flag: &str) -> Result<(String, T)> {
    let mut layers: Vec<_> = layers.into_iter().collect();
    if layers.len() > 1 {
        let names: Vec<_> = layers.into_iter().map(|(name, _)| name).collect();
        return Err(Error::usage(format!("pick one of its layers with {flag}: {}", names.join(", "))));
    }
    layers.pop().ok_or_else(|| Error::usage("it has no such layer here"))
}
