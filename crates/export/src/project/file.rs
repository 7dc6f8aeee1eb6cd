//! A project as a TOML file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_document::{
    Appearance, CameraSetting, Document, Figure, Framing, LayerSettings, Note, Role, SourceEntry, Stop,
    StyleFile, is_default,
};
use mapsieve_engine::open_style;
use mapsieve_geo::{Bounds, LonLat, MAX_PITCH, MAX_ZOOM};
use mapsieve_io::atomic_file::{folder_of, write_atomically};
use mapsieve_io::{
    AddedFields, ComputedField, Edges, Header, Join, Scheme, SourceName, SourceOptions, has_extension,
    text_file,
};
use mapsieve_style::{Color, PointMode, Shade, Theme};
use serde::{Deserialize, Serialize};

/// The name of the project inside the program.
pub const BUILT_IN_TOUR: &str = "builtin:tour";

/// Version 1 differs only in lacking some keys, and in having labels on top unless it says otherwise.
const VERSION: i64 = 2;
const MAX_MEBIBYTES: u64 = 256;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectFile {
    version: i64,
    center: Option<[f64; 2]>,
    zoom: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    bearing: f64,
    #[serde(skip_serializing_if = "is_default")]
    pitch: f64,
    mode: PointMode,
    shade: Shade,
    theme: Theme,
    background: Option<Color>,
    /// A MapLibre style: a path from the project's folder, or a URL.
    style: Option<String>,
    /// Draws each layer in one colour, whatever style there is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    plain: bool,
    labels_on_top: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    high_contrast: bool,
    #[serde(skip_serializing_if = "is_default")]
    large_text: bool,
    picture: Option<Figure>,
    /// In paint order.
    #[serde(rename = "source")]
    sources: Vec<StoredSource>,
    #[serde(rename = "note", skip_serializing_if = "Vec::is_empty")]
    notes: Vec<Note>,
    #[serde(rename = "stop", skip_serializing_if = "Vec::is_empty")]
    stops: Vec<Stop>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StoredSource {
    /// The source's name as on the command line, with paths taken from the project's folder.
    open: String,
    /// Further files of the same layer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    with: Vec<String>,
    /// GeoJSON or TileJSON itself, to which `open` then only gives a name.
    json: Option<String>,
    /// The source's name among the style's sources.
    in_style: Option<String>,
    attribution: Option<String>,
    role: Role,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
    accent: Option<u16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    only_layers: Vec<String>,
    scheme: Option<Scheme>,
    crs: Option<String>,
    x: Option<String>,
    y: Option<String>,
    geometry: Option<String>,
    encoding: Option<String>,
    edges: Option<Edges>,
    bbox: Option<[f64; 4]>,
    fetch_limit: Option<u64>,
    #[serde(rename = "join", skip_serializing_if = "Vec::is_empty")]
    joins: Vec<StoredJoin>,
    #[serde(rename = "field", skip_serializing_if = "Vec::is_empty")]
    computed: Vec<ComputedField>,
    #[serde(rename = "layer", skip_serializing_if = "BTreeMap::is_empty")]
    layers: BTreeMap<String, LayerSettings>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredJoin {
    table: String,
    layer_key: String,
    table_key: String,
    encoding: Option<String>,
}

fn relative(path: &Path, folder: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    // The path is resolved as far as it exists, since the rest may be a pattern, or missing.
    let real = path
        .ancestors()
        .skip(1)
        .find_map(|base| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?)));
    let real = real.unwrap_or(path);
    let relative = pathdiff::diff_paths(&real, folder).unwrap_or(real);
    let text = relative
        .to_str()
        .ok_or_else(|| Error::io(format!("the name of {} is not Unicode", relative.display())))?;
    let text = text.replace(std::path::MAIN_SEPARATOR, "/");
    Ok(if text.is_empty() || !matches!(SourceName::from(&text), SourceName::Path(_)) {
        format!("./{text}")
    } else {
        text
    })
}

/// A source's name as on the command line, with paths taken from `folder`. A group of files has several.
fn stored_names(name: &SourceName, folder: &Path) -> Result<Vec<String>> {
    Ok(match name {
        SourceName::Stdin | SourceName::Piped { .. } => {
            return Err(Error::usage(format!("{name} cannot be opened again; export it, and open that")));
        }
        SourceName::Url(url) => vec![url.clone()],
        SourceName::Path(path) => vec![relative(path, folder)?],
        SourceName::Group(paths) => paths.iter().map(|path| relative(path, folder)).collect::<Result<_>>()?,
        SourceName::World | SourceName::Demo(_) | SourceName::Inline { .. } => vec![name.to_string()],
    })
}

fn resolve_name(folder: &Path, word: &str) -> SourceName {
    match SourceName::from(word) {
        SourceName::Path(path) => {
            let path = folder.join(path);
            // It counts as an input even if the command reads only another of the project's sources.
            mapsieve_io::inputs::record(&path);
            SourceName::Path(path)
        }
        name => name,
    }
}

impl StoredSource {
    fn of(source: &SourceEntry, folder: &Path) -> Result<Self> {
        let mut names = stored_names(&source.name, folder)?;
        // Headers are left out, since they often hold secrets.
        let SourceOptions {
            scheme,
            layers,
            crs,
            x,
            y,
            geometry,
            encoding,
            edges,
            bbox,
            in_style,
            attribution,
            headers: _,
            timeouts: _,
            added,
            table_key: _,
            fetch_limit,
            traffic: _,
        } = source.options.clone();
        let stored_join = |Join { table, layer_key, table_key, encoding }| {
            let (table, encoding) =
                (stored_names(&table, folder)?.concat(), encoding.map(|encoding| encoding.0.name().into()));
            Ok(StoredJoin { table, layer_key, table_key, encoding })
        };
        Ok(Self {
            open: names.remove(0),
            with: names,
            json: if let SourceName::Inline { json, .. } = &source.name {
                Some(json.to_string())
            } else {
                None
            },
            in_style,
            attribution,
            role: source.role,
            hidden: source.visible == Some(false),
            accent: source.accent.and_then(|accent| accent.try_into().ok()),
            only_layers: layers,
            scheme,
            crs: crs.map(|crs| crs.text().into()),
            x,
            y,
            geometry,
            encoding: encoding.map(|encoding| encoding.0.name().into()),
            edges,
            bbox: bbox.map(Bounds::to_array),
            fetch_limit,
            joins: added.joins.into_iter().map(stored_join).collect::<Result<_>>()?,
            computed: added.computed,
            layers: source.layers.clone(),
        })
    }

    fn resolve(self, folder: &Path, headers: &[Header]) -> Result<SourceEntry> {
        let name = match (resolve_name(folder, &self.open), self.json) {
            _ if self.open.is_empty() => return Err(Error::malformed("a source lacks its 'open'")),
            (_, Some(json)) => SourceName::Inline { title: self.open, json: json.into() },
            (SourceName::Path(first), None) if !self.with.is_empty() => SourceName::Group(
                [first].into_iter().chain(self.with.iter().map(|path| folder.join(path))).collect(),
            ),
            (name, None) => name,
        };
        let bbox = self
            .bbox
            .map(|edges| Bounds::checked(edges).ok_or_else(|| Error::malformed("a bbox is not in degrees")));
        let join = |StoredJoin { table, layer_key, table_key, encoding }| {
            let encoding = encoding.map(|label| label.parse()).transpose()?;
            Ok(Join { table: resolve_name(folder, &table), layer_key, table_key, encoding })
        };
        let joins = self.joins.into_iter().map(join).collect::<Result<_>>()?;
        let options = SourceOptions {
            added: AddedFields { joins, computed: self.computed, members: Vec::new() },
            headers: headers.into(),
            scheme: self.scheme,
            layers: self.only_layers,
            crs: self.crs.map(|text| text.parse()).transpose().map_err(Error::malformed)?,
            x: self.x,
            y: self.y,
            geometry: self.geometry,
            encoding: self.encoding.map(|label| label.parse()).transpose()?,
            edges: self.edges,
            bbox: bbox.transpose()?,
            fetch_limit: self.fetch_limit,
            in_style: self.in_style,
            attribution: self.attribution,
            ..Default::default()
        };
        let mut entry = SourceEntry::new(name, options, self.role);
        (entry.visible, entry.layers) = (self.hidden.then_some(false), self.layers);
        entry.accent = self.accent.map(usize::from);
        Ok(entry)
    }
}

/// The path of a source that is a project.
pub fn path_of(name: &SourceName) -> Option<&Path> {
    let SourceName::Path(path) = name else { return None };
    (has_extension(path, &["toml"]) || path == BUILT_IN_TOUR).then_some(path)
}

/// The sources that a style names, as data.
pub fn style_sources(file: &StyleFile, headers: &[Header]) -> Result<Vec<SourceEntry>> {
    let sources = mapsieve_sources::sources_of(&file.style, &file.name, headers)
        .map_err(|error| error.about(&file.name))?;
    Ok(sources.into_iter().map(|(name, options)| SourceEntry::new(name, options, Role::Data)).collect())
}

/// Writes a project file. For a map that is open, pass what [`Engine::resolve`](mapsieve_engine::Engine::resolve) returns.
/// If there is a project at that path, its comments and its layout are kept.
pub fn save(document: &Document, path: &Path) -> Result<()> {
    write_atomically(path, |file| {
        // Links are followed, since `..` follows them.
        let folder = folder_of(path).canonicalize()?;
        let (appearance, framing) = (&document.appearance, document.camera.framing());
        let style = appearance.style.as_ref().map(|file| stored_names(&file.name, &folder)).transpose()?;
        let stored = ProjectFile {
            version: VERSION,
            center: framing.center.map(|center| [center.lon, center.lat]),
            zoom: framing.zoom,
            bearing: framing.bearing.unwrap_or(0.0),
            pitch: framing.pitch.unwrap_or(0.0),
            notes: document.notes.clone(),
            mode: appearance.point_mode,
            shade: appearance.shade,
            theme: appearance.theme,
            background: appearance.background,
            style: style.map(|names| names.concat()),
            plain: appearance.is_plain,
            labels_on_top: appearance.has_labels_on_top.then_some(true),
            high_contrast: appearance.has_high_contrast,
            large_text: appearance.has_large_text,
            picture: document.figure.clone(),
            sources: document
                .sources
                .iter()
                .map(|source| StoredSource::of(source, &folder))
                .collect::<Result<_>>()?,
            stops: document.stops.clone(),
        };
        let fresh = toml::to_string(&stored).map_err(Error::io)?;
        let as_written = |text: &str| toml::to_string(&ProjectFile::parse(text).ok()?).ok();
        let old = text_file::read(path, MAX_MEBIBYTES).ok();
        let merged = old.and_then(|old| super::merge::merged(&old, &as_written(&old)?, &fresh));
        let text = merged.filter(|merged| as_written(merged).as_ref() == Some(&fresh)).unwrap_or(fresh);
        Ok(file.write_all(text.as_bytes())?)
    })
}

/// Reads a project file and its style. `headers` go to the servers of its sources.
pub fn open(path: &Path, headers: &[Header]) -> Result<Document> {
    let attempt = || {
        let on_disk = (path != BUILT_IN_TOUR).then(|| PathBuf::from(path));
        let text = on_disk.as_ref().map(|path| text_file::read(path, MAX_MEBIBYTES)).transpose()?;
        let stored = ProjectFile::parse(text.as_deref().unwrap_or(mapsieve_assets::TOUR))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let style = stored.style.map(|name| open_style(&resolve_name(folder, &name), headers)).transpose()?;
        let mut sources = match &style {
            Some(style) if stored.sources.is_empty() => style_sources(style, headers)?,
            _ => stored
                .sources
                .into_iter()
                .map(|source| source.resolve(folder, headers))
                .collect::<Result<_>>()?,
        };
        sources.sort_by_key(|source| source.role == Role::Data);
        let ProjectFile { mode: point_mode, shade, theme, background, plain: is_plain, zoom, .. } = stored;
        let center = stored.center.map(|[lon, lat]| LonLat { lon, lat });
        Ok(Document {
            sources,
            appearance: Appearance {
                theme,
                background,
                point_mode,
                shade,
                style,
                is_plain,
                has_labels_on_top: stored.labels_on_top.unwrap_or(stored.version == 1),
                has_high_contrast: stored.high_contrast,
                has_large_text: stored.large_text,
            },
            figure: stored.picture,
            notes: stored.notes,
            stops: stored.stops,
            path: on_disk,
            camera: CameraSetting::fit(Framing {
                center,
                zoom,
                bbox: None,
                bearing: Some(stored.bearing),
                pitch: Some(stored.pitch),
            }),
            ..Default::default()
        })
    };
    attempt().map_err(|error: Error| error.about(path.display()))
}

impl ProjectFile {
    fn parse(text: &str) -> Result<Self> {
        let located = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Error::malformed(format!("line {}: {}", 1 + before.matches('\n').count(), error.message()))
        };
        let table = text.parse::<toml::Table>().map_err(located)?;
        if let Some(key) = table.iter().find_map(|(key, value)| key_of_nan(key, value)) {
            return Err(Error::malformed(format!("its '{key}' holds nan, which is no number")));
        }
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(1..=VERSION) => {}
            Some(version) if version > VERSION => {
                return Err(Error::malformed(format!(
                    "its format is version {version}, which needs a newer mapsieve"
                )));
            }
            _ => return Err(Error::malformed("it is no mapsieve project, which starts with 'version = 2'")),
        }
        let project: Self = toml::from_str(text).map_err(located)?;
        let is_off_map = |stop: &Stop| {
            stop.center[0].abs() > 360.0
                || stop.center[1].abs() > 90.0
                || !(0.0..=MAX_ZOOM).contains(&stop.zoom)
        };
        if let Some(index) = project.stops.iter().position(is_off_map) {
            return Err(Error::malformed(format!(
                "stop {}: its center is longitude and then latitude, and its zoom 0 to 22",
                index + 1
            )));
        }
        let mut angles = project
            .stops
            .iter()
            .map(|stop| (stop.bearing, stop.pitch))
            .chain([(project.bearing, project.pitch)]);
        if !angles.all(|(bearing, pitch)| bearing.abs() <= 360.0 && (0.0..=MAX_PITCH).contains(&pitch)) {
            return Err(Error::malformed(
                "a bearing runs from -360 to 360 degrees, and a pitch from 0 to 60",
            ));
        }
        let mut notes = project.stops.iter().flat_map(|stop| &stop.notes).chain(&project.notes);
        if let Some(Note { text, .. }) =
            notes.find(|note| note.at[0].abs() > 360.0 || note.at[1].abs() > 90.0)
        {
            return Err(Error::malformed(format!(
                "the note '{text}': its place is longitude and then latitude"
            )));
        }
        let is_finite = project.center.iter().flatten().chain(&project.zoom).all(|number| number.is_finite());
        is_finite.then_some(project).ok_or_else(|| Error::malformed("its center or zoom is no number"))
    }
}

/// The key of a value that is NaN. A setting with NaN would never equal itself, and so never be done.
fn key_of_nan<'a>(key: &'a str, value: &'a toml::Value) -> Option<&'a str> {
    match value {
        toml::Value::Float(number) => number.is_nan().then_some(key),
        toml::Value::Array(values) => values.iter().find_map(|value| key_of_nan(key, value)),
        toml::Value::Table(table) => table.iter().find_map(|(key, value)| key_of_nan(key, value)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use mapsieve_engine::Viewer;

    use super::*;

    #[test]
    fn the_built_in_tour_needs_no_download_and_is_saved_as_it_was_read() {
        let (tour, folder) = (open(BUILT_IN_TOUR.as_ref(), &[]).unwrap(), tempfile::tempdir().unwrap());
        assert!(
            tour.sources.iter().all(|source| matches!(source.name, SourceName::World | SourceName::Demo(_)))
        );
        save(&tour, &folder.path().join("a.toml")).unwrap();
        assert!(
            tour.stops.len() > 3 && open(&folder.path().join("a.toml"), &[]).unwrap().stops == tour.stops
        );
    }

    #[test]
    fn saving_keeps_what_was_written_by_hand() {
        let folder = tempfile::tempdir().unwrap();
        let (path, by_hand) = (
            folder.path().join("a.toml"),
            "\
# My map
version = 1
zoom = 5 # close

# The wells
[[source]]
open = 'a.csv'
hidden = false # for now
layer.a.explore = { where = 'depth > 1', color_by = { field = 'depth' } } # deep ones

# The rivers
[[source]]
open = 'b.csv'
# The end
",
        );
        std::fs::write(&path, by_hand).unwrap();
        let mut document = open(&path, &[]).unwrap();
        assert!(document.appearance.has_labels_on_top);
        document.sources.reverse();
        document.sources[1].layers.get_mut("a").unwrap().query.filter = "depth > 2".into();
        document.sources[0]
            .layers
            .insert("b".into(), LayerSettings { title: Some("Rivers".into()), ..Default::default() });
        save(&document, &path).unwrap();

        let (text, reopened) = (std::fs::read_to_string(&path).unwrap(), open(&path, &[]).unwrap());
        let comments = [
            "# My map",
            "5 # close",
            "# The rivers",
            "# The wells",
            "false # for now",
            "# deep ones",
            "# The end",
        ];
        assert!(comments.map(|comment| text.find(comment).expect(comment)).is_sorted(), "{text}");
        assert!(reopened.appearance == document.appearance);
        assert!(
            reopened
                .sources
                .iter()
                .zip(&document.sources)
                .all(|(a, b)| a.name == b.name && a.layers == b.layers)
        );
    }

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
        let mut viewer = Viewer::new(&mapsieve_compute::gpu::testing::gpu(), || ()).unwrap();
        viewer.start_with(open(&first, &[]).unwrap());
        viewer.load(glam::UVec2::splat(64), 1.0).unwrap();
        assert!(viewer.engine.notices()[0].text.contains("gone.csv"));
        save(&viewer.engine.resolve(viewer.document()), &second).unwrap();
        let text = std::fs::read_to_string(second).unwrap();
        assert!(text.contains("open = \"../gone.csv\"") && text.contains("where = \"a > 1\""), "{text}");
    }
}
