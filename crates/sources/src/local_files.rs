//! Which files on disk make up a source.

use std::path::{Path, PathBuf};

use mapsieve_formats::listing::INDEX_MANIFEST;
use mapsieve_formats::{Format, listing};
use mapsieve_io::{SourceName, has_extension};

/// The extensions of the files that accompany a `.shp` file.
pub const SIDECARS: [&str; 8] = ["dbf", "shx", "prj", "cpg", "sbn", "sbx", "qix", "qmd"];

/// A file, and for a Shapefile the sidecars that it has.
pub fn with_sidecars(path: &Path) -> Vec<PathBuf> {
    let endings = SIDECARS.iter().filter(|_| has_extension(path, &["shp"]));
    let spellings = endings.flat_map(|ending| [ending.to_lowercase(), ending.to_uppercase()]);
    spellings
        .map(|ending| path.with_extension(ending))
        .filter(|path| path.is_file())
        .chain([path.into()])
        .collect()
}

/// Joins the files of each format into one source, in the place of the first of them, and drops the sidecars of
/// Shapefiles. It reads no file.
pub fn group(names: Vec<SourceName>) -> Vec<SourceName> {
    struct Group {
        first: SourceName,
        format: Option<Format>,
        paths: Vec<PathBuf>,
    }
    let mut groups: Vec<Group> = Vec::new();
    for name in names {
        let path = if let SourceName::Path(path) = &name { Some(path.clone()) } else { None };
        let format = path.as_deref().and_then(|path| Format::of_path(path).filter(|_| path.is_file()));
        match groups.iter_mut().find(|group| format.is_some() && group.format == format) {
            Some(group) => group.paths.extend(path),
            None => groups.push(Group { first: name, format, paths: Vec::from_iter(path) }),
        }
    }
    let shapefiles = groups.iter().filter(|group| group.format == Some(Format::Shapefile));
    let stems: Vec<_> =
        shapefiles.flat_map(|group| &group.paths).map(|path| path.with_extension("")).collect();
    let is_sidecar = |path: &Path| has_extension(path, &SIDECARS) && stems.contains(&path.with_extension(""));
    let names = groups.into_iter().filter_map(|Group { first, paths, .. }| match first {
        SourceName::Path(path) if is_sidecar(&path) => None,
        _ if paths.len() > 1 => Some(SourceName::Group(paths)),
        name => Some(name),
    });
    names.collect()
}

/// The files on disk that a source is read from. A folder of tiles stands for itself.
pub fn files_of(name: &SourceName) -> Vec<PathBuf> {
    let paths = match name {
        SourceName::Path(path) if path.is_file() => vec![path.clone()],
        SourceName::Path(path) if path.join(INDEX_MANIFEST).is_file() => listing::all_below(path),
        SourceName::Path(path) if path.is_dir() => {
            listing::in_folder(path).ok().filter(|paths| !paths.is_empty()).unwrap_or(vec![path.clone()])
        }
        SourceName::Path(pattern) => listing::matching(&pattern.to_string_lossy()).unwrap_or_default(),
        SourceName::Group(paths) => paths.clone(),
        _ => Vec::new(),
    };
    let tables =
        paths.iter().filter(|path| has_extension(path, &["shp"])).map(|path| path.with_extension("dbf"));
    tables.chain(paths.iter().cloned()).collect()
}
