//! Options that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::{Gpu, GpuOptions};
use mapsieve_compute::primitives::open_checked;
use mapsieve_core::Error;
use mapsieve_document::{Appearance, CameraSetting, Document, Framing, Note, Role, SourceEntry, StyleFile};
use mapsieve_engine::Viewer;
use mapsieve_geo::{Bounds, LonLat, MAX_PITCH, MAX_ZOOM, View};
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_render::passes::Cull;
use mapsieve_style::{Color, PointMode, Shade, Theme};

use super::attributes::AttributeArguments;
use super::sources::SourceArguments;
use super::values::{parse_budget, parse_size, within};

/// Logical pixels from which a marker outside the picture can still show.
const MARKER_MARGIN: f64 = 8.0;

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct GpuArguments {
    /// Memory for features, scratch and pictures, such as 512MB [default: half of a discrete GPU's]
    #[arg(long, value_name = "BYTES", value_parser = parse_budget)]
    gpu_budget: Option<u64>,
    /// Part of the name or backend of the adapter to use
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    /// Use the kernels that need no subgroups and keep to WebGPU's default limits
    #[arg(long)]
    portable: bool,
    /// Read every scan, sort and survivor list back, and check it; slow
    #[arg(long)]
    verify: bool,
    /// How frames compact their survivors. The answers of 'query' do not depend on it
    #[arg(long, ignore_case = true, default_value = "scan")]
    pub cull: Cull,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub struct DebugArguments {
    /// At the end, write a Chrome trace of CPU and GPU spans (.json) or a row for each frame (.csv); repeatable
    #[arg(long, value_name = "FILE", value_parser = parse_trace)]
    trace: Vec<PathBuf>,
    /// Take WGSL files from this folder, and in the window again whenever they change
    #[arg(long, value_name = "DIR")]
    pub shaders: Option<PathBuf>,
}

impl DebugArguments {
    pub fn write_traces(&self) -> Result<(), Error> {
        self.trace.iter().try_for_each(|path| mapsieve_bench::save_trace(path))
    }
}

fn parse_trace(text: &str) -> Result<PathBuf, Error> {
    mapsieve_formats::write::Writer::extension(text.as_ref(), &["json", "csv"]).map(|_| text.into())
}

impl GpuArguments {
    /// Opens the device, with `budget` unless the user has set one.
    pub fn open(&self, budget: Option<u64>) -> Result<Gpu, Error> {
        let mut options = self.options();
        options.budget = options.budget.or(budget);
        let (gpu, problem) = Gpu::on_best_adapter(&Gpu::instance(), None, &options, |adapter| {
            open_checked(adapter, &options)
        })?;
        problem.inspect(|problem| super::output::warn(&problem.to_string()));
        Ok(gpu)
    }

    pub fn options(&self) -> GpuOptions {
        let mut options = GpuOptions::default();
        options.adapter.clone_from(&self.adapter);
        options.budget = self.gpu_budget;
        options.portable = self.portable;
        options.verify = self.verify;
        options
    }
}

#[derive(clap::Args)]
pub struct AngleArguments {
    /// The direction that is up, in degrees east of north [default: 0]
    #[arg(long, value_name = "DEGREES", value_parser = within(-360.0, 360.0), allow_hyphen_values = true, help_heading = "View")]
    pub bearing: Option<f64>,
    /// How far the map is tilted, from 0 to 60 [default: 0]
    #[arg(long, value_name = "DEGREES", value_parser = within(0.0, MAX_PITCH), allow_hyphen_values = true, help_heading = "View")]
    pub pitch: Option<f64>,
}

#[derive(clap::Args)]
pub struct ViewArguments {
    /// Files, folders, URLs, a project, or a synthetic scene such as demo:points:10M [default: the built-in world map]
    #[arg(value_name = "SOURCE")]
    sources: Vec<OsString>,
    /// The middle of the picture [default: that of the data]
    #[arg(long, value_name = "LON,LAT", allow_hyphen_values = true, help_heading = "View")]
    center: Option<LonLat>,
    /// 0 to 22; the world is 512 logical pixels wide at 0 [default: fit the data]
    #[arg(long, value_name = "Z", value_parser = within(0.0, MAX_ZOOM), allow_hyphen_values = true, help_heading = "View")]
    zoom: Option<f64>,
    /// Fit this box; W > E crosses the antimeridian
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true, conflicts_with_all = ["center", "zoom"], help_heading = "View")]
    bbox: Option<Bounds>,
    #[command(flatten)]
    angles: AngleArguments,
    /// In logical pixels
    #[arg(long, value_name = "WxH", value_parser = parse_size, default_value = "1280x800", help_heading = "View")]
    pub size: UVec2,
    /// Physical pixels to a logical one [default: the display's, or 1]
    #[arg(long, value_name = "F", value_parser = within(0.25, 8.0), help_heading = "View")]
    pub scale: Option<f64>,
    /// What lies under the data, or 'none' [default: the built-in world map]
    #[arg(long, value_name = "SOURCE|none", help_heading = "View")]
    basemap: Option<OsString>,
    /// A CSS colour, or 'transparent'
    #[arg(long, value_name = "COLOR", help_heading = "View")]
    background: Option<Color>,
    /// A MapLibre style, or 'none' for each layer in its own colour [default: a built-in one for known tiles]
    #[arg(long, value_name = "FILE.json|URL|none", help_heading = "View")]
    style: Option<OsString>,
    /// Draw the place names of the basemap over the data, and not under it
    #[arg(long, help_heading = "View")]
    labels_on_top: bool,
    /// A callout that points at a place; repeatable
    #[arg(long, value_name = "LON,LAT,TEXT", allow_hyphen_values = true, help_heading = "View")]
    note: Vec<Note>,
    /// Stronger colours for the built-in styles, as a projector needs
    #[arg(long, help_heading = "View")]
    high_contrast: bool,
    /// Larger labels and captions
    #[arg(long, help_heading = "View")]
    large_text: bool,
    /// [default: dark]
    #[arg(long, ignore_case = true, help_heading = "View")]
    theme: Option<Theme>,
    /// How the points of data layers are shown [default: auto]
    #[arg(long, ignore_case = true, help_heading = "View")]
    mode: Option<PointMode>,
    /// How counts become colours in density, grid and heatmap mode [default: equalised, or root for a heatmap]
    #[arg(long, ignore_case = true, help_heading = "View")]
    shade: Option<Shade>,
    #[command(flatten)]
    attributes: AttributeArguments,
    #[command(flatten)]
    pub source: SourceArguments,
    #[command(flatten)]
    pub gpu: GpuArguments,
    #[command(flatten)]
    pub debug: DebugArguments,
    /// Show the data's tiles of this zoom, wherever the camera is
    #[arg(long, value_name = "Z", help_heading = "Profiling")]
    tile_zoom: Option<u8>,
}

impl ViewArguments {
    /// The mode that is named, or that other options imply.
    fn mode(&self) -> Option<PointMode> {
        self.mode.or(self.attributes.implied_mode())
    }

    /// Whether nothing says what to show.
    pub fn is_blank(&self) -> bool {
        self.sources.is_empty()
            && self.style.is_none()
            && self.basemap.is_none()
            && self.center.is_none()
            && self.bbox.is_none()
    }

    /// Returns what has a viewer show the [`Self::document`].
    pub fn set_up(&self, document: Document) -> impl Fn(&mut Viewer) {
        move |viewer: &mut Viewer| {
            (viewer.engine.debug.strategy.cull, viewer.engine.debug.tile_zoom) =
                (self.gpu.cull, self.tile_zoom);
            if let Some(folder) = &self.debug.shaders {
                viewer.engine.follow_shaders(folder);
            }
            viewer.start_with(document.clone());
        }
    }

    pub fn document(&self) -> Result<Document, Error> {
        self.document_for(self.size.as_dvec2())
    }

    /// The map that the arguments describe, on `size` logical pixels. They override a project's settings.
    pub fn document_for(&self, size: DVec2) -> Result<Document, Error> {
        self.attributes.check_mode(self.mode())?;
        let (project, mut sources) =
            (self.source.project(&self.sources)?, self.source.sources(&self.sources, &[])?);
        let (is_project, mut document) = (project.is_some(), project.unwrap_or_default());
        let style = open_style(self.style.as_ref(), &self.source)?;
        let has_basemap = self.basemap.as_ref().is_some_and(|name| !name.eq_ignore_ascii_case("none"));
        let mut framing = document.camera.framing();
        if let Some(Some(file)) = style.as_ref().filter(|_| self.sources.is_empty() && !has_basemap) {
            sources = mapsieve_export::project::style_sources(file, &self.source.options().headers)?;
            for source in &mut sources {
                source.options.layers = self.source.options().layers;
            }
            (framing.center, framing.zoom) =
                (file.style.center.map(|[lon, lat]| LonLat { lon, lat }), file.style.zoom);
            (framing.bearing, framing.pitch) = (file.style.bearing, file.style.pitch);
        }
        let has_data = !self.sources.is_empty()
            || matches!(style, Some(Some(_))) && (has_basemap || !sources.is_empty());
        let framing = Framing {
            center: self.center.or(framing.center).filter(|_| self.bbox.is_none()),
            zoom: self.zoom.or(framing.zoom).filter(|_| self.bbox.is_none()),
            bbox: self.bbox,
            bearing: self.angles.bearing.or(framing.bearing),
            pitch: self.angles.pitch.or(framing.pitch),
        };
        document.camera = CameraSetting::fit(framing);
        document.notes.extend(self.note.iter().cloned());
        if let Some(style) = style {
            document.appearance.choose_style(style);
        }
        self.override_appearance(&mut document.appearance);
        for settings in document.sources.iter_mut().flat_map(|source| source.layers.values_mut()) {
            settings.mode.take_if(|_| self.mode().is_some());
            settings.shade.take_if(|_| self.shade.is_some());
        }

        // All that the picture shows is loaded, which is more than the box unless their shapes agree.
        let query = self.attributes.query()?;
        // Cells, heat and lines also follow from points beyond the picture.
        let reaches_out = query.has_links()
            || matches!(document.appearance.point_mode, PointMode::Hex | PointMode::Heatmap);
        let loaded = self.bbox.filter(|_| !reaches_out).map(|_| {
            View::new(framing.camera(None, size), size.ceil().as_uvec2(), 1.0).bounds(MARKER_MARGIN)
        });
        for mut source in sources {
            source.options.bbox = loaded;
            document.add_source(source);
        }
        self.add_basemap(&mut document, has_data, is_project);
        for source in document.sources.iter_mut().filter(|source| source.role == Role::Data) {
            source.shared_query = query.clone();
        }
        Ok(document)
    }

    fn override_appearance(&self, appearance: &mut Appearance) {
        appearance.has_high_contrast |= self.high_contrast;
        appearance.has_large_text |= self.large_text;
        appearance.has_labels_on_top |= self.labels_on_top;
        appearance.background = self.background.or(appearance.background);
        appearance.theme = self.theme.unwrap_or(appearance.theme);
        appearance.point_mode = self.mode().unwrap_or(appearance.point_mode);
        appearance.shade = self.shade.unwrap_or(appearance.shade);
    }

    fn add_basemap(&self, document: &mut Document, has_data: bool, is_project: bool) {
        document.sources.retain(|source| source.role == Role::Data || self.basemap.is_none());
        let options = SourceOptions { headers: self.source.options().headers, ..Default::default() };
        document.add_source(match &self.basemap {
            Some(name) if !name.eq_ignore_ascii_case("none") => {
                SourceEntry::new(name.into(), options, Role::Basemap)
            }
            None if !has_data => SourceEntry::new(SourceName::World, self.source.options(), Role::Data),
            None if !is_project => SourceEntry::new(SourceName::World, options, Role::DefaultBasemap),
            _ => return,
        });
    }
}

/// Opens the style that `--style` names. The result is `Some(None)` for 'none'.
#[expect(clippy::option_option, reason = "an option that may be left out, or say 'none'")]
pub fn open_style(
    name: Option<&OsString>,
    source: &SourceArguments,
) -> Result<Option<Option<StyleFile>>, Error> {
    let open = |name: &OsString| {
        (!name.eq_ignore_ascii_case("none"))
            .then(|| mapsieve_engine::open_style(&name.into(), &source.options().headers))
            .transpose()
    };
    name.map(open).transpose()
}
