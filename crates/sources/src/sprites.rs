//! The sprite sheets that a style names.

use std::io::Read;

use mapsieve_core::{Error, Result};
use mapsieve_io::http::Client;
use mapsieve_io::{Header, SourceName, Timeouts};
use mapsieve_style::{Images, SpriteAddress, Style};
use mapsieve_tiles::{TileImage, image_format};
use serde_json::Map;
use url::Url;

use crate::style_sources::name_of;

const MAX_BYTES: u64 = 32 << 20;

/// The two files of a sheet.
pub struct Sheet {
    pub id: String,
    /// What its files' names end in before their extensions: `@2x` for dense displays, or nothing.
    pub suffix: &'static str,
    pub index: Vec<u8>,
    pub image: Vec<u8>,
}

fn fetch(address: &str, ending: &str, location: &SourceName, headers: &[Header]) -> Result<Vec<u8>> {
    let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    let source = Map::from_iter([("url".into(), format!("{path}{ending}{query}").into())]);
    let base_of = |url: &str| Client::new(url, headers, Timeouts::default()).locate(url);
    let (name, _) = name_of("sprite", &source, location, base_of)?;
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let read = || {
        let file: Box<dyn Read> = match &name {
            SourceName::Path(path) => Box::new(std::fs::File::open(path)?),
            SourceName::Url(url) => {
                // The user's headers go only to the style's own server.
                let is_own = matches!(location, SourceName::Url(style) if origin(style) == origin(url));
                let client = Client::new(url, if is_own { headers } else { &[] }, Timeouts::default());
                Box::new(client.download(url, MAX_BYTES)?.body.into_reader()?)
            }
            _ => return Err(Error::malformed("it is neither a file nor a URL")),
        };
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|error: Error| error.about(&name))
}

/// Reads the sheets of a style that lies at `location`. Those for dense displays may be absent.
pub fn sheets_of(style: &Style, location: &SourceName, headers: &[Header]) -> Result<Vec<Sheet>> {
    let mut sheets = Vec::new();
    for SpriteAddress { id, url } in &style.sprites {
        let read = |suffix: &'static str| -> Result<_> {
            let file = |extension| fetch(url, &format!("{suffix}.{extension}"), location, headers);
            Ok(Sheet { id: id.clone(), suffix, index: file("json")?, image: file("png")? })
        };
        sheets.push(read("")?);
        sheets.extend(read("@2x").ok());
    }
    Ok(sheets)
}

pub fn images_of(sheets: &[Sheet]) -> Result<Images> {
    let mut images = Images::default();
    for Sheet { id, suffix, index, image } in sheets {
        let format = image_format(image).ok_or_else(|| Error::malformed("its picture is no PNG"))?;
        let TileImage { size, texels } = TileImage::decode(image, format)?;
        images.add(id, !suffix.is_empty(), index, (size, &texels))?;
    }
    Ok(images)
}
