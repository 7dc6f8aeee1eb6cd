//! A map's sources, styles, filters and camera as a TOML file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::geo::{Bounds, LonLat};
use crate::map::{Framing, LayerSettings, Map, MapSource, Role};
use crate::passes::points::{PointMode, Shade};
use crate::source::draft::write_atomically;
use crate::source::tiles::Scheme;
use crate::source::{Header, SourceName, SourceOptions};
use crate::style::{Color, Theme};

const VERSION: i64 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    version: i64,
    center: Option<[f64; 2]>,
    zoom: Option<f64>,
    mode: PointMode,
    shade: Shade,
    theme: Theme,
    background: Option<Color>,
    /// In paint order.
    #[serde(rename = "source")]
    sources: Vec<Entry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    /// As on the command line, but from the project's folder.
    open: String,
    /// Further files of the same layer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    with: Vec<String>,
    role: Role,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    only_layers: Vec<String>,
    scheme: Option<Scheme>,
    crs: Option<String>,
    x: Option<String>,
    y: Option<String>,
    geometry: Option<String>,
    bbox: Option<[f64; 4]>,
    #[serde(rename = "layer", skip_serializing_if = "BTreeMap::is_empty")]
    layers: BTreeMap<String, LayerSettings>,
}

/// A source of a project, ready to be opened.
#[derive(Clone)]
pub struct Listed {
    pub name: SourceName,
    pub options: SourceOptions,
    pub role: Role,
    pub hidden: bool,
    pub layers: BTreeMap<String, LayerSettings>,
}

impl Listed {
    /// A source that no project says anything of.
    pub fn data(name: SourceName, options: SourceOptions) -> Self {
        Self { name, options, role: Role::Data, hidden: false, layers: BTreeMap::new() }
    }
}

/// A project that has been read and checked.
pub struct Opened {
    pub path: PathBuf,
    project: Project,
    pub sources: Vec<Listed>,
}

/// The folder that a project's paths start from. Links are followed, since `..` follows them.
fn folder_of(project: &Path) -> Result<PathBuf> {
    Ok(project
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
        .canonicalize()?)
}

fn relative(path: &Path, folder: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    // As far as it exists: the rest may be a pattern, or missing.
    let real = path
        .ancestors()
        .skip(1)
        .find_map(|base| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?)));
    let real = real.unwrap_or(path);
    let relative = pathdiff::diff_paths(&real, folder).unwrap_or(real);
    let text = relative
        .to_str()
        .ok_or_else(|| Error::Io(format!("the name of {} is not Unicode", relative.display())))?;
    let text = text.replace(std::path::MAIN_SEPARATOR, "/");
    Ok(if text.is_empty() || !matches!(SourceName::from(&text), SourceName::Path(_)) {
        format!("./{text}")
    } else {
        text
    })
}

impl Entry {
    fn of(source: &MapSource, folder: &Path) -> Result<Self> {
        let mut names = match &source.name {
            SourceName::Stdin => {
                return Err(Error::Usage(
                    "standard input cannot be opened again; export it, and open that".into(),
                ));
            }
            SourceName::Url(url) => vec![url.clone()],
            SourceName::Path(path) => vec![relative(path, folder)?],
            SourceName::Group(paths) => {
                paths.iter().map(|path| relative(path, folder)).collect::<Result<_>>()?
            }
            name @ (SourceName::World | SourceName::Demo(_)) => vec![name.to_string()],
        };
        // Headers are left out, since they often hold secrets.
        let SourceOptions { scheme, layers, crs, x, y, geometry, bbox, headers: _ } = source.options.clone();
        Ok(Self {
            open: names.remove(0),
            with: names,
            role: source.role,
            hidden: !source.visible,
            only_layers: layers,
            scheme,
            crs: crs.map(|crs| crs.text().into()),
            x,
            y,
            geometry,
            bbox: bbox.map(Bounds::to_array),
            layers: source.layer_settings(),
        })
    }

    fn resolve(self, folder: &Path, headers: &[Header]) -> Result<Listed> {
        let path = |text: &String| folder.join(text);
        let name = match SourceName::from(&self.open) {
            _ if self.open.is_empty() => return Err(Error::malformed("a source lacks its 'open'")),
            SourceName::Path(_) if self.with.is_empty() => SourceName::Path(path(&self.open)),
            SourceName::Path(_) => {
                SourceName::Group([&self.open].into_iter().chain(&self.with).map(path).collect())
            }
            name => name,
        };
        let bbox = self
            .bbox
            .map(|edges| Bounds::checked(edges).ok_or_else(|| Error::malformed("a bbox is not in degrees")));
        let options = SourceOptions {
            headers: headers.into(),
            scheme: self.scheme,
            layers: self.only_layers,
            crs: self.crs.map(|text| text.parse()).transpose().map_err(Error::Malformed)?,
            x: self.x,
            y: self.y,
            geometry: self.geometry,
            bbox: bbox.transpose()?,
        };
        Ok(Listed { name, options, role: self.role, hidden: self.hidden, layers: self.layers })
    }
}

impl Project {
    /// The path of a source that is a project.
    pub fn path_of(name: &SourceName) -> Option<&Path> {
        let SourceName::Path(path) = name else { return None };
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")).then_some(path)
    }

    pub fn save(map: &Map, path: &Path) -> Result<()> {
        write_atomically(path, |file| {
            let (folder, center) = (folder_of(path)?, LonLat::from_world(map.camera.center));
            let project = Self {
                version: VERSION,
                center: Some([center.lon, center.lat]),
                zoom: Some(map.camera.zoom),
                mode: map.point_mode,
                shade: map.shade,
                theme: map.theme,
                background: map.background,
                sources: map
                    .sources
                    .iter()
                    .map(|source| Entry::of(source, &folder))
                    .collect::<Result<_>>()?,
            };
            Ok(file.write_all(toml::to_string(&project).map_err(Error::io)?.as_bytes())?)
        })
    }

    /// `headers` go to the servers of its sources.
    pub fn open(path: &Path, headers: &[Header]) -> Result<Opened> {
        let attempt = || {
            if path.metadata().map_err(|cause| Error::Io(format!("cannot open it: {cause}")))?.len()
                > MAX_BYTES
            {
                return Err(Error::malformed("a project may be up to 256 MiB"));
            }
            let mut bytes = Vec::new();
            std::io::copy(
                &mut encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(path)?),
                &mut bytes,
            )?;
            let mut project = Self::parse(
                &String::from_utf8(bytes)
                    .map_err(|_| Error::malformed("a project is UTF-8 text, and this is not"))?,
            )?;
            let folder = path.parent().unwrap_or(Path::new(""));
            let sources =
                std::mem::take(&mut project.sources).into_iter().map(|entry| entry.resolve(folder, headers));
            Ok(Opened { path: path.into(), sources: sources.collect::<Result<_>>()?, project })
        };
        attempt().map_err(|error| error.about(path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let located = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Error::Malformed(format!("line {}: {}", 1 + before.matches('\n').count(), error.message()))
        };
        let table = text.parse::<toml::Table>().map_err(located)?;
        if let Some(key) = table.iter().find_map(|(key, value)| key_of_nan(key, value)) {
            return Err(Error::Malformed(format!("its '{key}' holds nan, which is no number")));
        }
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(VERSION) => {}
            Some(version @ VERSION..) => {
                return Err(Error::Malformed(format!(
                    "its format is version {version}, which needs a newer mapsieve"
                )));
            }
            _ => return Err(Error::malformed("it is no mapsieve project, which starts with 'version = 1'")),
        }
        let project: Self = toml::from_str(text).map_err(located)?;
        let is_finite = project.center.iter().flatten().chain(&project.zoom).all(|number| number.is_finite());
        is_finite.then_some(project).ok_or_else(|| Error::malformed("its center or zoom is no number"))
    }
}

/// A setting with NaN would never equal itself, and so never be done.
fn key_of_nan<'a>(key: &'a str, value: &'a toml::Value) -> Option<&'a str> {
    match value {
        toml::Value::Float(number) => number.is_nan().then_some(key),
        toml::Value::Array(values) => values.iter().find_map(|value| key_of_nan(key, value)),
        toml::Value::Table(table) => table.iter().find_map(|(key, value)| key_of_nan(key, value)),
        _ => None,
    }
}

impl Opened {
    /// Takes the place of what the map shows.
    pub fn apply(&self, map: &mut Map) {
        let Project { center, zoom, mode, shade, theme, background, .. } = self.project;
        while !map.sources.is_empty() {
            map.remove(0);
        }
        map.project = Some(self.path.clone());
        map.framing =
            Some(Framing { center: center.map(|[lon, lat]| LonLat { lon, lat }), zoom, bbox: None });
        (map.point_mode, map.shade, map.theme, map.background) = (mode, shade, theme, background);
        for Listed { name, options, role, hidden, layers } in self.sources.iter().cloned() {
            let source = map.open(name, options, role);
            (source.visible, source.saved) = (!hidden, layers);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map::Viewer;

    #[test]
    fn a_missing_source_is_reported_and_stays_in_the_file_with_a_path_from_its_new_place() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = (folder.path().join("a.toml"), folder.path().join("deeper/b.toml"));
        std::fs::create_dir(folder.path().join("deeper")).unwrap();
        std::fs::write(
            &first,
            "version = 1\n[[source]]\nopen = 'gone.csv'\nlayer.gone.explore.where = 'a > 1'",
        )
        .unwrap();
        let mut viewer = Viewer::new(&crate::gpu::testing::gpu(), || ()).unwrap();
        Project::open(&first, &[]).unwrap().apply(&mut viewer.map);
        viewer.load(glam::UVec2::splat(64), 1.0).unwrap();
        assert!(viewer.map.notices()[0].text.contains("gone.csv"));
        Project::save(&viewer.map, &second).unwrap();
        let text = std::fs::read_to_string(second).unwrap();
        assert!(text.contains("open = \"../gone.csv\"") && text.contains("where = \"a > 1\""), "{text}");
    }
}
