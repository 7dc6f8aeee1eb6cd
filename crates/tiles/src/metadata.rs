//! What a tile set says of itself, in TileJSON's terms.

use clap::ValueEnum;
use mapsieve_core::Result;
use mapsieve_geo::{Bounds, TileId};
use mapsieve_io::Scheme;
use serde_json::Value;

/// What a tile set states about itself. Whatever is missing or senseless is `None`.
#[derive(Default)]
pub struct Metadata {
    pub attribution: Option<String>,
    pub bounds: Option<Bounds>,
    pub scheme: Option<Scheme>,
    pub min_zoom: Option<u8>,
    pub max_zoom: Option<u8>,
}

impl Metadata {
    /// Fails if the tiles are on a grid other than Web Mercator's.
    pub fn checked(json: &Value) -> Result<Self> {
        super::grid::check(json).map(|()| Self::from_json(json))
    }

    /// Reads TileJSON's keys. MBTiles and tile folders write numbers and lists as text, so both forms are read.
    pub fn from_json(json: &Value) -> Self {
        let text = |key: &str| match &json[key] {
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string().replace(['[', ']'], ""),
        };
        let zoom = |key: &str| text(key).parse().ok().filter(|&zoom| zoom <= TileId::MAX_ZOOM);
        Self {
            attribution: json["attribution"].as_str().map(plain_text).filter(|text| !text.is_empty()),
            bounds: text("bounds").parse().ok(),
            scheme: Scheme::from_str(&text("scheme"), true).ok(),
            min_zoom: zoom("minzoom"),
            max_zoom: zoom("maxzoom"),
        }
    }
}

/// Strips the markup from an attribution, which is HTML and usually has links.
fn plain_text(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    text.extend(pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, after)| after)));
    html_escape::decode_html_entities(&text).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_json_spellings_agree() {
        let attribution = "<a href=\"x\">&copy; Some one</a>\n &amp; another";
        for json in [
            serde_json::json!({"bounds": [1, 2, 3, 4.5], "maxzoom": 7, "scheme": "tms", "attribution": attribution}),
            serde_json::json!({"bounds": "1, 2, 3, 4.5", "maxzoom": " 7", "scheme": "TMS", "attribution": attribution}),
        ] {
            let metadata = Metadata::from_json(&json);
            assert_eq!(metadata.bounds, Bounds::checked([1.0, 2.0, 3.0, 4.5]));
            assert_eq!(
                (metadata.min_zoom, metadata.max_zoom, metadata.scheme),
                (None, Some(7), Some(Scheme::Tms))
            );
            assert_eq!(metadata.attribution.unwrap(), "© Some one & another");
        }
    }
}
