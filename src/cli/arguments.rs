//! Options that several commands share.

use std::ffi::OsString;

use glam::UVec2;

use crate::geo::{Bounds, LonLat, MAX_ZOOM};
use crate::gpu::GpuOptions;
use crate::map::{Framing, Map, Role};
use crate::render::PointMode;
use crate::source::tiles::Scheme;
use crate::source::{Header, SourceName, SourceOptions};
use crate::style::Color;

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
}

impl SourceArguments {
    pub fn options(&self) -> SourceOptions {
        SourceOptions { headers: self.header.clone(), scheme: self.scheme, layers: self.layer.clone() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "GPU")]
pub struct GpuArguments {
    /// Memory for features, scratch and pictures, such as 512MB [default: 4GB on a discrete GPU, else 2GB]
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
    #[command(flatten)]
    pub source: SourceArguments,
    #[command(flatten)]
    pub gpu: GpuArguments,
}

impl ViewArguments {
    pub fn set_up(&self, map: &mut Map) {
        map.framing = Some(Framing { center: self.center, zoom: self.zoom, bbox: self.bbox });
        map.background = self.background.unwrap_or(map.background);
        map.point_mode = self.mode;
        for source in &self.sources {
            map.open(source.into(), self.source.options(), Role::Data);
        }
        let basemap_options = SourceOptions { headers: self.source.options().headers, ..Default::default() };
        match &self.basemap {
            Some(name) if !name.eq_ignore_ascii_case("none") => {
                map.open(name.into(), basemap_options, Role::Basemap)
            }
            None if self.sources.is_empty() => map.open(SourceName::World, self.source.options(), Role::Data),
            None => map.open(SourceName::World, basemap_options, Role::DefaultBasemap),
            Some(_) => {}
        }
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
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let size = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some(UVec2::new(side(width)?, side(height)?)));
    size.ok_or_else(|| format!("expected WIDTHxHEIGHT, such as 1920x1080, each from 1 to {MAX_SIDE}"))
}

fn parse_budget(text: &str) -> Result<u64, String> {
    let bytes =
        text.parse::<bytesize::ByteSize>().ok().map(|size| size.0).filter(|&bytes| bytes >= 1_000_000);
    bytes.ok_or_else(|| "expected a size of at least 1MB, such as 512MB or 2GB".into())
}
