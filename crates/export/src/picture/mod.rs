//! Pictures and films of a map, of any size and length.

mod film;
mod poster;

pub use film::{VideoOptions, film};
pub use poster::Poster;

use mapsieve_core::{Error, Result};
use mapsieve_engine::{Map, Severity};

/// Fails if the map lacks something that it should show.
fn ensure_whole(map: &Map) -> Result<()> {
    map.problems().into_iter().next().map_or(Ok(()), Err)?;
    let gaps = map.notices().into_iter().filter(|notice| notice.severity == Severity::Incomplete);
    let causes: Vec<_> = gaps.map(|notice| notice.text).collect();
    if causes.is_empty() {
        Ok(())
    } else {
        Err(Error::io(format!("{}. No picture was written.", causes.join("; "))))
    }
}
