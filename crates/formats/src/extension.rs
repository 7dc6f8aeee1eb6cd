//! The parts of a file's name.

use std::path::Path;

/// A path's extension in lower case, ignoring a final `.gz` or `.zst`.
pub fn extension(path: &Path) -> String {
    uncompressed(path).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// A file's name without its extensions: `a` for `folder/a.csv.gz`.
pub fn stem(path: &Path) -> String {
    uncompressed(path).file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

pub fn is_compressed(path: &Path) -> bool {
    mapsieve_io::has_extension(path, &["gz", "zst", "zstd"])
}

fn uncompressed(path: &Path) -> &Path {
    path.file_stem().filter(|_| is_compressed(path)).map_or(path, Path::new)
}
