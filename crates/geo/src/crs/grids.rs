//! The datum grids that the user has supplied, in NTv2 or GeoTIFF.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use proj4rs::nadgrids::{NadGrids, catalog, files};

/// Looks for a grid file in the folders that `PROJ_DATA` lists.
pub fn in_data_folders(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PROJ_DATA")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// Looks for a grid file that a PROJ string names, by its path or in the data folders.
pub fn find(name: &str) -> Option<PathBuf> {
    Path::new(name).is_file().then(|| name.into()).or_else(|| in_data_folders(name))
}

/// Reads a grid. It stays in memory, so each file is read once.
pub fn load(path: &Path) -> Result<NadGrids, String> {
    // The library holds a lock while it reads, which a panic over a damaged file must not poison.
    catalog::set_builder(|catalog, name| {
        let read = catch_unwind(AssertUnwindSafe(|| files::read_from_file(catalog, name)));
        read.unwrap_or(Err(proj4rs::errors::Error::UnknownGridFormat))
    });
    NadGrids::new_grid_transform(&path.to_string_lossy()).map_err(|_| {
        format!("{} is no NTv2 or GeoTIFF grid of horizontal shifts, or is damaged", path.display())
    })
}
