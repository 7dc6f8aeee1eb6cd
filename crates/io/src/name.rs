//! How the user names a source.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::text::counted;

/// A source as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceName {
    /// The map inside the binary.
    World,
    Demo(String),
    Url(String),
    /// A file, a folder or a pattern.
    Path(PathBuf),
    Stdin,
    /// Two or more files of one format, which form one layer as far as their columns are alike.
    Group(Vec<PathBuf>),
    /// GeoJSON or TileJSON that is embedded in a style or a project.
    Inline {
        title: String,
        json: Arc<str>,
    },
}

impl<T: AsRef<OsStr> + ?Sized> From<&T> for SourceName {
    fn from(argument: &T) -> Self {
        let text = argument.as_ref().to_string_lossy();
        match text.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, "world")) if scheme == "builtin" => Self::World,
            Some((scheme, _)) if scheme == "demo" => Self::Demo(text.to_ascii_lowercase()),
            Some((scheme, _)) if scheme == "http" || scheme == "https" => Self::Url(text.into()),
            None if text == "-" => Self::Stdin,
            _ => Self::Path(argument.as_ref().into()),
        }
    }
}

/// The text is safe to show and to log: a URL loses its credentials and its query.
impl fmt::Display for SourceName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => out.write_str("builtin:world"),
            Self::Demo(name) | Self::Inline { title: name, .. } => out.write_str(name),
            Self::Url(url) => out.write_str(&crate::http::redacted(url)),
            Self::Path(path) => path.display().fmt(out),
            Self::Stdin => out.write_str("standard input"),
            Self::Group(paths) => write!(out, "{} and {}", paths[0].display(), other_files(paths)),
        }
    }
}

impl SourceName {
    /// A short name to show in the list of layers.
    pub fn title(&self) -> String {
        match self {
            Self::World => "World map".into(),
            Self::Demo(name) => format!("{name} (synthetic)"),
            Self::Url(_) | Self::Stdin | Self::Inline { .. } => self.to_string(),
            Self::Group(paths) => {
                format!("{} and {}", Self::Path(paths[0].clone()).title(), other_files(paths))
            }
            Self::Path(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }
}

fn other_files(paths: &[PathBuf]) -> String {
    counted(paths.len() as u64 - 1, "other file")
}

/// Whether a path ends in one of `extensions`, in either letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Whether a file's name says that it is a single vector tile, compressed or not.
pub fn is_tile_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.split('.').skip(1).any(|suffix| ["mvt", "pbf"].contains(&suffix))
}
