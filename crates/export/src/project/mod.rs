//! All that makes a map: its sources, style, filters, camera and tour.

mod pack;
mod stored;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::pack::pack;
use mapsieve_core::Result;
use mapsieve_engine::tour::Stop;
use mapsieve_engine::{Framing, LayerSettings, Map, MapSource, Role, StyleFile};
use mapsieve_geo::LonLat;
use mapsieve_io::{Header, SourceName, SourceOptions};
use mapsieve_sources::sources_of;
use mapsieve_style::{Color, PointMode, Shade, Theme};

/// The name of the project inside the binary.
pub const BUILT_IN_TOUR: &str = "builtin:tour";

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

    pub fn of_style(file: &StyleFile, headers: &[Header]) -> Result<Vec<Self>> {
        let sources =
            sources_of(&file.style, &file.name, headers).map_err(|error| error.about(&file.name))?;
        Ok(sources.into_iter().map(|(name, options)| Self::data(name, options)).collect())
    }

    fn of(source: &MapSource) -> Self {
        let (name, options) = (source.name.clone(), source.options.clone());
        Self { name, options, role: source.role, hidden: !source.visible, layers: source.layer_settings() }
    }
}

#[derive(Clone)]
pub struct Project {
    /// The file that it is kept in.
    pub path: Option<PathBuf>,
    /// In paint order.
    pub sources: Vec<Listed>,
    pub stops: Vec<Stop>,
    style: Option<StyleFile>,
    is_plain: bool,
    framing: Framing,
    modes: (PointMode, Shade),
    theme: Theme,
    background: Option<Color>,
}

impl Project {
    /// The path of a source that is a project.
    pub fn path_of(name: &SourceName) -> Option<&Path> {
        let SourceName::Path(path) = name else { return None };
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        (is_toml || path == BUILT_IN_TOUR).then_some(path)
    }

    pub fn of(map: &Map) -> Self {
        Self {
            path: map.project.clone(),
            sources: map.sources.iter().map(Listed::of).collect(),
            stops: map.stops.clone(),
            style: map.styling.file().cloned(),
            is_plain: map.styling.is_plain,
            framing: Framing {
                center: Some(LonLat::from_world(map.camera.center)),
                zoom: Some(map.camera.zoom),
                bbox: None,
            },
            modes: (map.point_mode, map.shade),
            theme: map.theme,
            background: map.background,
        }
    }

    /// Gives a map on a new device all that another has, with what a project does not store.
    pub fn carry_over(old: &Map, new: &mut Map) {
        Self::of(old).apply(new);
        (new.camera, new.framing, new.decorations) = (old.camera, old.framing, old.decorations.clone());
        (new.styling.has_high_contrast, new.styling.has_large_text) =
            (old.styling.has_high_contrast, old.styling.has_large_text);
        new.debug = old.debug;
        new.sources
            .iter_mut()
            .zip(&old.sources)
            .filter(|(_, old)| old.layers.is_empty())
            .for_each(|(new, old)| new.asked = old.asked.clone());
    }

    /// Takes the place of what the map shows.
    pub fn apply(&self, map: &mut Map) {
        while !map.sources.is_empty() {
            map.remove(0);
        }
        let Self { path, sources, stops, style, is_plain, framing, modes, theme, background } = self.clone();
        map.set_style(style);
        (map.project, map.stops, map.styling.is_plain, map.framing) = (path, stops, is_plain, Some(framing));
        ((map.point_mode, map.shade), map.theme, map.background) = (modes, theme, background);
        // Each basemap goes to the very bottom.
        let (data, basemaps): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|source| source.role == Role::Data);
        for Listed { name, options, role, hidden, layers } in basemaps.into_iter().rev().chain(data) {
            let source = map.open(name, options, role);
            (source.visible, source.saved) = (!hidden, layers);
        }
    }
}
