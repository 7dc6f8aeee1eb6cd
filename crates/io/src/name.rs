//! How the user names a source.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::text::counted;
use url::Url;

use crate::secrets::redacted;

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
    /// A table that the parent process has sent, named as `pipe:NUMBER:TITLE`.
    Piped {
        number: u64,
        title: String,
    },
    /// Two or more files of one format, which form one layer as far as their columns are alike.
    Group(Vec<PathBuf>),
    /// GeoJSON or TileJSON that is embedded in a style or a project, or the URLs of a command line, one on each line.
    Inline {
        title: String,
        json: Arc<str>,
    },
}

impl<T: AsRef<OsStr> + ?Sized> From<&T> for SourceName {
    fn from(argument: &T) -> Self {
        let text = argument.as_ref().to_string_lossy();
        let as_path = || Self::Path(argument.as_ref().into());
        // A scene's count may have a decimal point, as in `demo:points:2.5M`.
        let is_file_name = text.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        match text.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, "world")) if scheme == "builtin" => Self::World,
            Some((scheme, _)) if scheme == "demo" && !is_file_name => Self::Demo(text.to_ascii_lowercase()),
            Some((scheme, rest))
                if ["http", "https", "s3"].contains(&scheme.as_str()) && rest.starts_with("//") =>
            {
                Self::Url(text.into())
            }
            Some((scheme, rest)) if scheme == "file" && rest.starts_with('/') => Url::parse(&text)
                .ok()
                .and_then(|url| url.to_file_path().ok())
                .map_or_else(as_path, Self::Path),
            Some((scheme, rest)) if scheme == "pipe" => rest
                .split_once(':')
                .and_then(|(number, title)| {
                    Some(Self::Piped { number: number.parse().ok()?, title: title.into() })
                })
                .unwrap_or_else(as_path),
            None if text == "-" => Self::Stdin,
            _ => as_path(),
        }
    }
}

/// The text is safe to show and to log: a URL loses its credentials and its query.
impl fmt::Display for SourceName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => out.write_str("builtin:world"),
            Self::Demo(name) | Self::Inline { title: name, .. } | Self::Piped { title: name, .. } => {
                out.write_str(name)
            }
            Self::Url(url) => out.write_str(&redacted(url)),
            Self::Path(path) if is_other_url(path) => out.write_str(&redacted(&path.to_string_lossy())),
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
            Self::Url(_) | Self::Stdin | Self::Inline { .. } | Self::Piped { .. } => self.to_string(),
            Self::Group(paths) => {
                format!("{} and {}", Self::Path(paths[0].clone()).title(), other_files(paths))
            }
            Self::Path(path) if is_other_url(path) => self.to_string(),
            Self::Path(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        }
    }
}

/// A URL whose scheme is unknown or mistyped is taken for a path, and may still hold a token.
fn is_other_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://")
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
