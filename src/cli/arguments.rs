//! Options that several commands share.

use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

use glam::UVec2;

use crate::error::Error;
use crate::geo::{Bounds, Camera, Crs, LonLat, MAX_ZOOM};
use crate::gpu::GpuOptions;
use crate::map::{Framing, Map, Role};
use crate::passes::points::{PointMode, Shade};
use crate::source::tiles::Scheme;
use crate::source::{self, Header, SourceName, SourceOptions};
use crate::style::Color;

/// Logical pixels from which a marker outside the picture can still show.
const MARKER_REACH: f64 = 8.0;

const MAX_SIDE: u32 = 32_768;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct SourceArguments {
    /// Only this source layer; repeatable
    #[arg(long, value_name = "NAME")]
    layer: Vec<String>,
    /// An HTTP header for the sources' own servers; repeatable
    #[arg(long, value_name = "'NAME: VALUE'")]
    header: Vec<Header>,
    /// Where tile rows count from, if the source says it wrongly
    #[arg(long, ignore_case = true)]
    scheme: Option<Scheme>,
    /// The CRS of files: an EPSG code, WKT, PROJJSON or a PROJ string. SOURCE= aims it at one of them
    #[arg(long, value_name = "[SOURCE=]CODE")]
    crs: Vec<Aimed<Crs>>,
    /// The column of longitudes or eastings, by name or by number from 1
    #[arg(long, value_name = "[SOURCE=]FIELD", requires = "y")]
    x: Vec<Aimed<String>>,
    /// The column of latitudes or northings
    #[arg(long, value_name = "[SOURCE=]FIELD", requires = "x")]
    y: Vec<Aimed<String>>,
    /// The geometry column, if a table has several
    #[arg(long, value_name = "[SOURCE=]FIELD")]
    geometry: Vec<Aimed<String>>,
}

impl SourceArguments {
    /// Those that are aimed at no source in particular.
    pub fn options(&self) -> SourceOptions {
        self.options_for(&SourceName::World)
    }

    pub fn options_for(&self, name: &SourceName) -> SourceOptions {
        SourceOptions {
            headers: self.header.clone(),
            scheme: self.scheme,
            layers: self.layer.clone(),
            crs: Aimed::pick(&self.crs, name),
            x: Aimed::pick(&self.x, name),
            y: Aimed::pick(&self.y, name),
            geometry: Aimed::pick(&self.geometry, name),
            bbox: None,
        }
    }

    /// The sources that `arguments` name, each with its options. Similar files are joined, unless different
    /// options are aimed at them.
    pub fn sources(&self, arguments: &[OsString]) -> Result<Vec<(SourceName, SourceOptions)>, Error> {
        let names: Vec<_> = arguments.iter().map(SourceName::from).collect();
        let columns = [&self.x, &self.y, &self.geometry].into_iter().flatten().map(|aimed| &aimed.target);
        let targets: Vec<_> = self.crs.iter().map(|aimed| &aimed.target).chain(columns).flatten().collect();
        if let Some(stray) = targets.iter().find(|target| !names.iter().any(|name| is_named(name, target))) {
            return Err(Error::Usage(format!(
                "an option is aimed at '{stray}', which is none of the sources"
            )));
        }
        let aims =
            |name: &SourceName| targets.iter().map(|target| is_named(name, target)).collect::<Vec<_>>();
        let alike = names.chunk_by(|a, b| aims(a) == aims(b));
        let with_options = |names: &[SourceName]| {
            let options = self.options_for(&names[0]);
            source::group(names.to_vec()).into_iter().map(move |name| (name, options.clone()))
        };
        Ok(alike.flat_map(with_options).collect())
    }

    /// For a command that takes one source, which may be many similar files.
    pub fn one_source(&self, arguments: &[OsString]) -> Result<(SourceName, SourceOptions), Error> {
        let several =
            |_| Error::Usage("pass one source, or files of one format with the same options".into());
        <[_; 1]>::try_from(self.sources(arguments)?).map(|[source]| source).map_err(several)
    }
}

/// A value for every source, or as `SOURCE=VALUE` for one.
#[derive(Clone)]
struct Aimed<T> {
    target: Option<String>,
    value: T,
}

impl<T: FromStr> FromStr for Aimed<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        // Both a path and a definition of a CRS may have equals signs of their own.
        let definition = text.find("+proj=").or(text.find(['[', '{']).filter(|_| text.ends_with([']', '}'])));
        Ok(match text[..definition.unwrap_or(text.len())].rfind('=') {
            Some(at) => Self { target: Some(text[..at].into()), value: text[at + 1..].parse()? },
            None => Self { target: None, value: text.parse()? },
        })
    }
}

impl<T: Clone> Aimed<T> {
    /// The last that is aimed at the source, or else the last that is aimed at none.
    fn pick(all: &[Self], name: &SourceName) -> Option<T> {
        let applying =
            all.iter().filter(|aimed| aimed.target.as_ref().is_none_or(|target| is_named(name, target)));
        applying.max_by_key(|aimed| aimed.target.is_some()).map(|aimed| aimed.value.clone())
    }
}

/// A source answers to what was typed, and a file also to its name with or without the extension.
fn is_named(name: &SourceName, target: &str) -> bool {
    let is_file = |path: &Path| {
        path.ends_with(target) || [path.file_stem(), path.file_prefix()].contains(&Some(target.as_ref()))
    };
    match name {
        SourceName::Path(path) => is_file(path),
        SourceName::Group(paths) => paths.iter().any(|path| is_file(path)),
        SourceName::Url(url) => url == target || is_file(Path::new(&name.to_string())),
        SourceName::Stdin => target == "-" || target == "stdin",
        SourceName::World | SourceName::Demo(_) => false,
    }
}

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
}

impl GpuArguments {
    pub fn options(&self) -> GpuOptions {
        GpuOptions {
            adapter: self.adapter.clone(),
            budget: self.gpu_budget,
            portable: self.portable,
            verify: self.verify,
        }
    }
}

#[derive(clap::Args)]
pub struct ViewArguments {
    /// Files, folders, URLs, or a synthetic scene such as demo:points:10M [default: the built-in world map]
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
    /// How the points of data layers are shown
    #[arg(long, ignore_case = true, default_value = "auto", help_heading = "View")]
    mode: PointMode,
    /// How counts become colours in density and grid mode
    #[arg(long, ignore_case = true, default_value = "equalised", help_heading = "View")]
    shade: Shade,
    #[command(flatten)]
    pub source: SourceArguments,
    #[command(flatten)]
    pub gpu: GpuArguments,
}

impl ViewArguments {
    /// Checks the arguments, and returns what applies them to a map.
    pub fn set_up(&self) -> Result<impl Fn(&mut Map), Error> {
        let sources = self.source.sources(&self.sources)?;
        // All that the picture shows, which is more than the box unless their shapes agree.
        let loaded = self.bbox.map(|bbox| {
            Camera::fitting(bbox, self.size.as_dvec2()).bounds(self.size.as_dvec2() + 2.0 * MARKER_REACH)
        });
        Ok(move |map: &mut Map| {
            map.framing = Some(Framing { center: self.center, zoom: self.zoom, bbox: self.bbox });
            map.background = self.background.unwrap_or(map.background);
            (map.point_mode, map.shade) = (self.mode, self.shade);
            for (name, options) in sources.iter().cloned() {
                map.open(name, SourceOptions { bbox: loaded, ..options }, Role::Data);
            }
            let basemap_options =
                SourceOptions { headers: self.source.options().headers, ..Default::default() };
            match &self.basemap {
                Some(name) if !name.eq_ignore_ascii_case("none") => {
                    map.open(name.into(), basemap_options, Role::Basemap);
                }
                None if sources.is_empty() => map.open(SourceName::World, self.source.options(), Role::Data),
                None => map.open(SourceName::World, basemap_options, Role::DefaultBasemap),
                Some(_) => {}
            }
        })
    }
}

fn within(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        text.parse()
            .ok()
            .filter(|number| (least..=most).contains(number))
            .ok_or_else(|| format!("expected a number from {least} to {most}"))
    }
}

fn parse_size(text: &str) -> Result<UVec2, String> {
    let length = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let size = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some(UVec2::new(length(width)?, length(height)?)));
    size.ok_or_else(|| format!("expected WIDTHxHEIGHT, such as 1920x1080, each from 1 to {MAX_SIDE}"))
}

fn parse_budget(text: &str) -> Result<u64, String> {
    let bytes =
        text.parse::<bytesize::ByteSize>().ok().map(|size| size.0).filter(|&bytes| bytes >= 1_000_000);
    bytes.ok_or_else(|| "expected a size of at least 1MB, such as 512MB or 2GB".into())
}
