//! Tiles from a server: an XYZ URL template, given alone or in a TileJSON document.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use mapsieve_core::text::counted;
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, Result};
use mapsieve_geo::{MAX_ZOOM, TileId};
use mapsieve_io::http::{Client, TileAnswer};
use mapsieve_io::{Scheme, SourceOptions};
use url::Url;

use super::grid::HALF_WORLD_METRES;
use super::inflate::{self, TileBytes};
use super::metadata::Metadata;
use super::set::{TileSet, TileSource};

/// Each of these names a tile by itself.
const WHOLE_ADDRESSES: [&str; 2] = ["{quadkey}", "{bbox-epsg-3857}"];

/// Whether a URL stands for many tiles.
pub fn is_template(url: &str) -> bool {
    url.to_ascii_lowercase().contains("{z}") || WHOLE_ADDRESSES.iter().any(|name| url.contains(name))
}

/// What the server has answered so far.
#[derive(Default)]
struct Answers {
    has_found: AtomicBool,
    has_forbidden: AtomicBool,
    missing: AtomicU64,
}

pub struct Template {
    url: String,
    client: Client,
    scheme: Scheme,
    set: TileSet,
    pixel_ratio: OnceLock<u32>,
    answers: Answers,
}

impl Template {
    /// Opens a URL template. Without metadata every zoom is tried, and a parent stands in where the server has no tile.
    pub fn open(url: &str, client: Client, scheme: Option<Scheme>) -> Result<Self> {
        let spellings =
            [("{Z}", "{z}"), ("{X}", "{x}"), ("{Y}", "{y}"), ("{-Y}", "{-y}"), ("{r}", "{ratio}")];
        let url = spellings.iter().fold(url.to_owned(), |url, (from, to)| url.replace(from, to));
        let has = |name: &str| url.contains(name);
        if !(has("{z}") && has("{x}") && (has("{y}") || has("{-y}")) || WHOLE_ADDRESSES.into_iter().any(has))
        {
            return Err(Error::malformed(
                "a tile URL needs {z}, {x} and {y}, or {quadkey}, or {bbox-epsg-3857}",
            ));
        }
        let set = TileSet { format: "xyz", max_zoom: MAX_ZOOM as u8, remote: true, ..Default::default() };
        let scheme = scheme.unwrap_or(Scheme::Xyz);
        Ok(Self { url, client, scheme, set, pixel_ratio: OnceLock::new(), answers: Answers::default() })
    }

    /// Opens the first template of a TileJSON document. If that was fetched, `urls` are the one that was asked for
    /// and the one that its redirects led to.
    pub fn from_tilejson(
        json: &serde_json::Value,
        urls: Option<(&str, &str)>,
        options: &SourceOptions,
    ) -> Result<Self> {
        let stated = Metadata::checked(json)?;
        let url = json["tiles"][0]
            .as_str()
            .ok_or_else(|| Error::malformed("it is TileJSON without a \"tiles\" list"))?;
        let (named, location) = urls.unzip();
        let base = location.and_then(|location| Url::parse(location).ok());
        let is_http = |url: &Url| url.scheme().starts_with("http");
        let Some(url) = Url::options().base_url(base.as_ref()).parse(url.trim()).ok().filter(is_http) else {
            return Err(Error::malformed("its \"tiles\" are not at an http:// or https:// URL"));
        };
        let url = url.as_str().replace("%7B", "{").replace("%7D", "}");
        let client = options.client(named.unwrap_or(&url));
        let template = Self::open(&url, client, options.scheme.or(stated.scheme))?;
        let max_zoom = stated.max_zoom.unwrap_or(template.set.max_zoom);
        let set = TileSet {
            format: "tilejson",
            min_zoom: stated.min_zoom.unwrap_or(0).min(max_zoom),
            max_zoom,
            bounds: stated.bounds,
            attribution: stated.attribution,
            ..template.set
        };
        Ok(Self { set, ..template })
    }

    /// Fills in the placeholders as MapLibre does. Only `{y}` depends on the scheme.
    fn url_of(&self, id: TileId) -> String {
        let TileId { z, x, y } = id;
        let digit = |bit: u8| char::from(b'0' + (x >> bit & 1) as u8 + 2 * (y >> bit & 1) as u8);
        let metres = |edge: u32| (f64::from(edge) / f64::from(1_u32 << z) * 2.0 - 1.0) * HALF_WORLD_METRES;
        let from_south = id.flipped().y;
        let parts = [
            ("{z}", z.to_string()),
            ("{x}", x.to_string()),
            ("{y}", self.scheme.apply(id).y.to_string()),
            ("{-y}", from_south.to_string()),
            ("{prefix}", format!("{:x}{:x}", x % 16, y % 16)),
            ("{ratio}", if self.pixel_ratio(1.0) > 1 { "@2x" } else { "" }.into()),
            ("{quadkey}", (0..z).rev().map(digit).collect()),
            (
                "{bbox-epsg-3857}",
                [x, from_south, x + 1, from_south + 1].map(|edge| metres(edge).to_string()).join(","),
            ),
        ];
        parts.iter().fold(self.url.clone(), |url, (name, value)| url.replace(name, value))
    }
}

impl TileSource for Template {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>> {
        let answer = self.client.tile(&self.url_of(id))?;
        let TileAnswer::Found { bytes, sent_bytes } = answer else {
            self.answers.has_forbidden.fetch_or(matches!(answer, TileAnswer::Forbidden), Relaxed);
            self.answers.missing.fetch_add(1, Relaxed);
            return Ok(None);
        };
        self.answers.has_found.store(true, Relaxed);
        Ok(Some(TileBytes { stored_len: sent_bytes, ..inflate::tile(bytes)? }))
    }

    fn absence(&self) -> Option<String> {
        let Answers { has_found, has_forbidden, missing } = &self.answers;
        let tiles = Some(missing.load(Relaxed)).filter(|&count| count > 0 && !has_found.load(Relaxed))?;
        let advice = if has_forbidden.load(Relaxed) {
            worded(
                "the server answered 403 Forbidden, so check the key in the URL, or pass one with --header",
                "the server answered 403 Forbidden, so check the key in the URL",
            )
        } else {
            "check the address, and the zooms and the area that the server covers"
        };
        Some(format!("every tile is missing ({} asked for); {advice}", counted(tiles, "tile")))
    }

    fn pixel_ratio(&self, scale: f64) -> u32 {
        *self.pixel_ratio.get_or_init(|| if scale > 1.0 && self.url.contains("{ratio}") { 2 } else { 1 })
    }

    fn list(&self, _: u8, _: usize) -> Result<Option<Vec<TileId>>> {
        Ok(None)
    }
}
