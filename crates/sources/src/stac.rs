//! The data files of a STAC collection, from a static catalogue or from an API.

use std::collections::HashSet;
use std::path::Path;

use mapsieve_core::text::{counted, grouped};
use mapsieve_core::{Error, Result, scheduler};
use mapsieve_formats::{Format, parquet_box};
use mapsieve_geo::Bounds;
use mapsieve_io::http::{Client, HttpRanges, bucket_and_key};
use mapsieve_io::ranges::Ranges;
use mapsieve_io::secrets::redacted;
use mapsieve_io::{SourceName, SourceOptions};
use rayon::prelude::*;
use serde_json::Value as Json;
use url::Url;

use crate::documents;
use crate::remote_folder::{RemoteFile, RemoteFolder};

const MAX_DOCUMENTS: usize = 100_000;
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// Catalogues round their boxes. This many degrees cover four decimals.
const BOX_SLACK: f64 = 1e-4;

/// The roles of assets that describe the data.
const OTHER_ROLES: [&str; 5] = ["thumbnail", "overview", "metadata", "index", "collection-mirror"];

/// The document, if it is a collection or a catalogue. Items are GeoJSON, and open as their footprints.
pub fn parse(file: &dyn Ranges) -> Option<Json> {
    let is_catalogue = |json: &Json| {
        json["stac_version"].is_string() && (json["type"] == "Collection" || json["type"] == "Catalog")
    };
    documents::parse_if_short_with(file, "\"stac_version\"").filter(is_catalogue)
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A document, and the URL that its relative links count from.
struct Located {
    json: Json,
    url: Option<String>,
}

impl Located {
    fn resolve(&self, href: &str) -> Result<String> {
        let join = |base: &str| {
            let joined = Url::parse(base).ok()?.join(href).ok()?;
            let decoded = || percent_encoding::percent_decode_str(joined.as_str()).decode_utf8_lossy().into();
            Some(if bucket_and_key(joined.as_str()).is_some() {
                decoded()
            } else {
                String::from(joined.as_str())
            })
        };
        let url = if href.contains("://") { Some(href.into()) } else { self.url.as_deref().and_then(join) };
        let error = || {
            Error::malformed(format!("its link to '{}' cannot be followed", redacted(href)))
                .with_advice("links must lead to https://, http:// or s3://")
        };
        url.filter(|url| matches!(SourceName::from(url), SourceName::Url(_))).ok_or_else(error)
    }

    fn links(&self, relation: &str) -> Result<Vec<String>> {
        let links = list(&self.json["links"]).iter().filter(|link| link["rel"] == relation);
        // An API offers its pages as HTML too.
        let links = links.filter(|link| link["type"].as_str().is_none_or(|kind| kind.contains("json")));
        let follow = |link: &Json| match link["href"].as_str() {
            Some(href) if link["method"] != "POST" => self.resolve(href),
            _ => Err(Error::malformed(format!("its '{relation}' link has no address that can be fetched"))),
        };
        links.map(follow).collect()
    }

    /// The documents that hold more of its items.
    fn further(&self) -> Result<Vec<String>> {
        let listed = [self.links("item")?, self.links("child")?].concat();
        match self.json["type"].as_str() {
            Some("Feature") => Ok(Vec::new()),
            Some("FeatureCollection") => self.links("next"),
            _ if listed.is_empty() => Ok(self.links("items")?.into_iter().take(1).collect()),
            _ => Ok(listed),
        }
    }

    /// The assets of an item in its best format. Those of one name are copies on different servers.
    fn files_of(&self, item: &Json, client: &Client) -> Result<Vec<RemoteFile>> {
        let mut files = Vec::new();
        for asset in item["assets"].as_object().into_iter().flat_map(|assets| assets.values()) {
            let (roles, href) = (list(&asset["roles"]), asset["href"].as_str().unwrap_or_default());
            let is_data = roles.iter().any(|role| role == "data")
                || !roles.iter().any(|role| OTHER_ROLES.iter().any(|other| role == other));
            let is_parquet = asset["type"].as_str().is_some_and(|kind| kind.contains("parquet"));
            let format =
                Format::of_path(Path::new(&redacted(href))).or(is_parquet.then_some(Format::Parquet));
            if let Some(format) = format.filter(|_| is_data) {
                files.push((
                    [Format::Parquet, Format::Las, format].iter().position(|&best| best == format),
                    format,
                    href,
                ));
            }
        }
        let best = files.iter().min_by_key(|&&(rank, ..)| rank).map(|&(_, format, _)| format);
        let mut names = HashSet::new();
        files.retain(|&(_, format, href)| {
            Some(format) == best && names.insert(redacted(href).rsplit('/').next().map(String::from))
        });
        let bounds = parquet_box::sides(&item["bbox"]).and_then(|[west, south, east, north]| {
            Bounds::checked([
                west - BOX_SLACK,
                (south - BOX_SLACK).max(-90.0),
                east + BOX_SLACK,
                (north + BOX_SLACK).min(90.0),
            ])
        });
        let rows = ["table:row_count", "num_rows", "pc:count"]
            .iter()
            .find_map(|key| item["properties"][key].as_u64());
        let file = |&(.., href): &(_, _, &str)| {
            let url = self.resolve(href)?;
            let mut file = RemoteFile::new(&url, HttpRanges::new(&url, client.clone()));
            file.rows = rows.map(|rows| rows.min(1 << 42) / files.len() as u64);
            bounds.inspect(|&bounds| _ = file.bounds.set(bounds));
            Ok(file)
        };
        files.iter().map(file).collect()
    }
}

fn fetch(url: &str, client: &Client) -> Result<Located> {
    let download = client.download(url, MAX_DOCUMENT_BYTES)?;
    Ok(Located { json: documents::parse(&download.body)?, url: Some(download.url) })
}

/// `url` is the one that the user has named, and `location` where its redirects end. A file on disk has neither.
pub fn open(
    json: Json,
    url: Option<&str>,
    location: Option<String>,
    options: &SourceOptions,
) -> Result<RemoteFolder> {
    let mut root = Located { json, url: location };
    root.url = root.url.clone().or_else(|| root.links("self").ok()?.pop());
    let client = &options.client(url.or(root.url.as_deref()).unwrap_or_default()).for_files();
    let (mut title, is_collection) =
        (root.json["id"].as_str().unwrap_or("collection").to_owned(), root.json["type"] == "Collection");
    let (mut files, mut own_files, mut unusable) = (Vec::new(), Vec::new(), 0);
    let (mut seen, mut documents): (HashSet<_>, _) = (root.url.iter().cloned().collect(), vec![root]);
    while !documents.is_empty() {
        let collections: Vec<_> = documents
            .iter()
            .filter(|document| !is_collection && document.json["type"] == "Collection")
            .collect();
        match collections[..] {
            [] => {}
            [only] => only.json["id"].as_str().unwrap_or_default().clone_into(&mut title),
            _ => {
                let urls: Vec<_> = collections
                    .iter()
                    .take(20)
                    .filter_map(|collection| collection.url.as_deref().map(redacted))
                    .collect();
                return Err(Error::usage("it is a catalogue of several collections")
                    .with_advice(format!("open one, such as {}", urls.join(" or "))));
            }
        }
        let mut further = Vec::new();
        for document in &documents {
            let items = match document.json["type"].as_str() {
                Some("Feature") => std::slice::from_ref(&document.json),
                Some("FeatureCollection") => list(&document.json["features"]),
                Some("Collection" | "Catalog") => {
                    own_files.extend(document.files_of(&document.json, client)?);
                    &[]
                }
                _ => {
                    return Err(Error::malformed("it is no STAC document")
                        .about(redacted(document.url.as_deref().unwrap_or_default())));
                }
            };
            for item in items {
                let found = document.files_of(item, client)?;
                unusable += u64::from(found.is_empty());
                files.extend(found);
            }
            further.extend(document.further()?.into_iter().filter(|url| seen.insert(url.clone())));
        }
        if seen.len().max(files.len()) > MAX_DOCUMENTS {
            return Err(Error::usage(format!("it has more than {} items", grouped(MAX_DOCUMENTS as u64))));
        }
        let fetch = |url: &String| fetch(url, client).map_err(|error| error.about(redacted(url)));
        documents = scheduler::overlapping(true, || {
            further.par_iter().with_max_len(1).map(fetch).collect::<Result<_>>()
        })?;
    }
    let mut paths = HashSet::new();
    files.retain(|file| paths.insert(file.path.clone()));
    let mut folder =
        RemoteFolder::new(Some(&title), if files.is_empty() { own_files } else { files }, options)?;
    folder.warnings.extend(
        (unusable > 0)
            .then(|| format!("skipped {} without an asset of a known format", counted(unusable, "item"))),
    );
    Ok(folder)
}
