//! `mapsieve crs`.

use mapsieve_core::{Error, Result};
use mapsieve_geo::RegisteredCrs;

use super::output::print;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve crs british national grid
  mapsieve crs long island ftUS")]
pub struct Arguments {
    /// Words of its name, its code or the region where it is used
    #[arg(value_name = "WORD", required = true)]
    words: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let words = arguments.words.join(" ");
    let found = RegisteredCrs::search(&words);
    if found.is_empty() {
        return Err(Error::malformed(format!("no coordinate system matches '{words}'"))
            .with_advice("try fewer words"));
    }
    found.into_iter().try_for_each(|RegisteredCrs { id, name, region, is_deprecated, .. }| {
        print(format_args!(
            "{id:<12} {name}{}  [{region:.70}]",
            if *is_deprecated { " (deprecated)" } else { "" }
        ))
    })
}
