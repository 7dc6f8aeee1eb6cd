//! The sources that a style names.

use std::cell::OnceCell;
use std::path::Path;

use mapsieve_core::{Error, Result};
use mapsieve_io::http::Client;
use mapsieve_io::{Header, SourceName, SourceOptions, Timeouts};
use mapsieve_style::{Rule, Style};
use mapsieve_tiles::{Metadata, is_template};
use serde_json::{Map, Value as Json, json};
use url::Url;

/// The sources that a style's rules use, in the order of their first use. `location` is where the style is.
pub fn sources_of(
    style: &Style,
    location: &SourceName,
    headers: &[Header],
) -> Result<Vec<(SourceName, SourceOptions)>> {
    if let Some(Rule { line, source, .. }) =
        style.rules.iter().find(|rule| !rule.source.is_empty() && !style.sources.contains_key(&rule.source))
    {
        return Err(Error::malformed(format!("line {line}: there is no source '{source}'"))
            .with_advice("define it, or name data on the command line"));
    }
    let first_use = |id: &String| style.rules.iter().position(|rule| rule.source == *id);
    let mut used: Vec<_> = style.sources.iter().filter(|(id, _)| first_use(id).is_some()).collect();
    used.sort_by_key(|(id, _)| first_use(id));
    // A relative address counts from where the style's redirects end. The server is asked only if there is one.
    let redirected = OnceCell::new();
    let base_of = |url: &str| {
        redirected.get_or_init(|| Client::new(url, headers, Timeouts::default()).locate(url)).clone()
    };
    let resolve = |(id, source): (&String, &Map<String, Json>)| {
        let (name, address) = name_of(id, source, location, base_of)
            .map_err(|error| error.about(format_args!("its source '{id}'")))?;
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        // A style from a server does not get to choose who sees the user's headers.
        let is_trusted = if let SourceName::Url(location) = location {
            origin(location) == origin(&address)
        } else {
            true
        };
        let headers = if is_trusted { headers.to_vec() } else { Vec::new() };
        let attribution = Metadata::from_json(&json!({"attribution": source.get("attribution")})).attribution;
        let scheme = source.get("scheme").and_then(|scheme| serde_json::from_value(scheme.clone()).ok());
        Ok((
            name,
            SourceOptions { headers, scheme, in_style: Some(id.clone()), attribution, ..Default::default() },
        ))
    };
    used.into_iter().map(resolve).collect()
}

/// Turns a style's entry for a source into its name. Also returns the address that its data is fetched from.
pub(crate) fn name_of(
    id: &str,
    source: &Map<String, Json>,
    location: &SourceName,
    base_of: impl Fn(&str) -> Result<String>,
) -> Result<(SourceName, String)> {
    let inline = |json: Json| SourceName::Inline { title: id.into(), json: json.to_string().into() };
    let member = |key| source.get(key).unwrap_or(&Json::Null);
    if member("data").is_object() {
        return Ok((inline(member("data").clone()), String::new()));
    }
    let address = member("url").as_str().or(member("data").as_str()).or(member("tiles")[0].as_str());
    let address = address.ok_or_else(|| Error::malformed("it has no \"url\", \"tiles\" or \"data\""))?;
    let archive = ["pmtiles://", "mbtiles://"].iter().find_map(|scheme| address.strip_prefix(scheme));
    let strip_tile_template = |address: &'_ str| address.split("/{z}").next().unwrap_or_default().to_owned();
    let address = archive.map_or(address.into(), strip_tile_template);
    let url = match (location, SourceName::from(&address)) {
        (_, SourceName::Url(url)) => url,
        (SourceName::Path(_), SourceName::Path(path)) if address.starts_with("file:/") => {
            return Ok((SourceName::Path(path), address));
        }
        _ if address.contains("://") => {
            let scheme = address.split(':').next().unwrap_or_default();
            return Err(Error::usage(format!("{scheme}:// cannot be opened"))
                .with_advice("name the data on the command line"));
        }
        (SourceName::Url(location), _) => {
            let joined = Url::parse(&base_of(location)?)
                .and_then(|location| location.join(&address))
                .map_err(Error::malformed)?;
            joined.as_str().replace("%7B", "{").replace("%7D", "}")
        }
        (SourceName::Path(location), _) => {
            let path = location.parent().unwrap_or(Path::new("")).join(strip_tile_template(&address));
            return Ok((SourceName::Path(path), address));
        }
        _ => return Err(Error::malformed("its address is no URL")),
    };
    if !is_template(&url) {
        return Ok((SourceName::Url(url.clone()), url));
    }
    let mut tilejson = source.clone();
    tilejson.insert("tiles".into(), vec![url.clone()].into());
    Ok((inline(tilejson.into()), url))
}
