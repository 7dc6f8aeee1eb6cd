//! `mapsieve cache`, and the folder that `--cache` names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use mapsieve_core::Result;
use mapsieve_core::text::{bytes, counted, printable};
use mapsieve_io::disk_cache::{self, DiskCache};

use super::output::print;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve cache
  mapsieve cache --clear")]
pub struct Arguments {
    /// Remove all that is kept
    #[arg(long)]
    clear: bool,
}

/// The cache's folder: that of `--cache`, of `MAPSIEVE_CACHE` or of the system.
pub fn folder(option: Option<OsString>) -> Option<PathBuf> {
    match option.or_else(|| std::env::var_os("MAPSIEVE_CACHE")).filter(|name| !name.is_empty()) {
        Some(name) => (!name.eq_ignore_ascii_case("none")).then(|| name.into()),
        None => disk_cache::default_folder(),
    }
}

pub fn run(arguments: &Arguments, folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else { return print("nothing is kept, since there is no cache folder") };
    print(printable(&folder.to_string_lossy()))?;
    for kind in disk_cache::KINDS {
        let cache = DiskCache::new(folder, kind);
        let (files, size) = cache.usage();
        let (title, files, size) = (kind.description, counted(files, "file"), bytes(size));
        if arguments.clear {
            cache.clear()?;
            print(format_args!("{title}: removed {files}, {size}"))?;
        } else {
            print(format_args!("{title}: {files}, {size} of at most {}", bytes(kind.max_bytes)))?;
        }
    }
    Ok(())
}
