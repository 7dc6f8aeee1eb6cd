//! Tiles from a server: an XYZ URL template, given alone or in a TileJSON document.

use mapsieve_core::{Error, Result};
use mapsieve_geo::{MAX_ZOOM, TileId};
use mapsieve_io::http::Client;
use mapsieve_io::{Scheme, SourceOptions};
use url::Url;

use super::inflate::{self, TileBytes};
use super::metadata::Metadata;
use super::set::{TileSet, TileSource};

pub struct Template {
    url: String,
    client: Client,
    scheme: Scheme,
    set: TileSet,
}

impl Template {
    /// Opens a URL template. Without metadata every zoom is tried, and a parent stands in where the server has no tile.
    pub fn open(url: &str, client: Client, scheme: Option<Scheme>) -> Result<Self> {
        let spellings = [("{Z}", "{z}"), ("{X}", "{x}"), ("{Y}", "{y}"), ("{-Y}", "{-y}")];
        let url = spellings.iter().fold(url.to_owned(), |url, (from, to)| url.replace(from, to));
        if !(url.contains("{z}") && url.contains("{x}") && (url.contains("{y}") || url.contains("{-y}"))) {
            return Err(Error::malformed("a tile URL needs {z}, {x} and {y}"));
        }
        let set = TileSet { format: "xyz", max_zoom: MAX_ZOOM as u8, remote: true, ..Default::default() };
        Ok(Self { url, client, scheme: scheme.unwrap_or(Scheme::Xyz), set })
    }

    /// Opens the first template of a TileJSON document. `location` is the document's URL, if it was fetched.
    pub fn from_tilejson(json: &[u8], location: Option<&str>, options: &SourceOptions) -> Result<Self> {
        let (text, ..) = encoding_rs::UTF_8.decode(json);
        let json: serde_json::Value =
            serde_json::from_str(&text).map_err(|cause| Error::malformed(cause).about("not TileJSON"))?;
        let url = json["tiles"][0].as_str().ok_or_else(|| {
            if json["layers"].is_array() {
                Error::malformed("it is a style").with_advice("pass it with --style")
            } else {
                Error::malformed("not TileJSON: it has no \"tiles\" list")
            }
        })?;
        let base = location.and_then(|location| Url::parse(location).ok());
        let is_http = |url: &Url| url.scheme().starts_with("http");
        let Some(url) = Url::options().base_url(base.as_ref()).parse(url.trim()).ok().filter(is_http) else {
            return Err(Error::malformed("its \"tiles\" are not at an http:// or https:// URL"));
        };
        let url = url.as_str().replace("%7B", "{").replace("%7D", "}");
        let stated = Metadata::from_json(&json);
        let client = Client::new(location.unwrap_or(&url), &options.headers, options.timeouts);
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
}

impl TileSource for Template {
    fn describe(&self) -> &TileSet {
        &self.set
    }

    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>> {
        let parts =
            [("{z}", id.z.into()), ("{x}", id.x), ("{y}", self.scheme.apply(id).y), ("{-y}", id.flipped().y)];
        let url =
            parts.iter().fold(self.url.clone(), |url, (name, number)| url.replace(name, &number.to_string()));
        self.client.get(&url)?.map(inflate::tile).transpose()
    }

    fn list(&self, _: u8, _: usize) -> Result<Option<Vec<TileId>>> {
        Ok(None)
    }
}
