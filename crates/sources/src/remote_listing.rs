//! The files that a prefix or a pattern in a bucket stands for, or a list of URLs.

use mapsieve_core::{Error, Result};
use mapsieve_formats::listing;
use mapsieve_io::http::{Client, HttpRanges, S3Object, bucket_and_key};
use mapsieve_io::ranges::Ranges;
use mapsieve_io::{SourceName, SourceOptions};

use crate::remote_folder::{RemoteFile, RemoteFolder};

const WILDCARDS: [char; 2] = ['*', '['];

const MAX_LIST_BYTES: u64 = 64 << 20;

/// Whether a URL of a bucket cannot name a single file.
pub fn is_prefix(url: &str) -> bool {
    bucket_and_key(url).is_some_and(|(_, key)| key.is_empty() || key.ends_with('/') || key.contains('*'))
}

fn files_below(url: &str, client: &Client) -> Result<(String, Vec<RemoteFile>)> {
    let (bucket, key) = bucket_and_key(url).unwrap_or_default();
    let (folder, pattern) = match key.find(WILDCARDS) {
        Some(wildcard) => key.split_at(key[..wildcard].rfind('/').map_or(0, |slash| slash + 1)),
        None => (key, ""),
    };
    let name = folder.trim_end_matches('/');
    let folder = if name.is_empty() { String::new() } else { format!("{name}/") };
    let mut objects =
        client.list(bucket, &format!("{folder}{}", pattern.split(WILDCARDS).next().unwrap_or_default()))?;
    objects.retain(|object| object.key.starts_with(&folder) && !object.key.ends_with('/'));
    // The order of the files is that of the rows, and not every store lists in order.
    objects.sort_by(|a, b| a.key.split('/').cmp(b.key.split('/')));
    let paths: Vec<_> = objects.iter().map(|object| &object.key[folder.len()..]).collect();
    let file = |place: usize| {
        let S3Object { key, bytes, etag } = &objects[place];
        let url = format!("s3://{bucket}/{key}");
        RemoteFile::new(&url, HttpRanges::listed(&url, client.clone(), *bytes, etag.clone()))
    };
    let places = listing::among(&paths, Some(pattern).filter(|pattern| !pattern.is_empty()))?;
    let title = name.rsplit('/').next().filter(|title| !title.is_empty()).unwrap_or(bucket);
    Ok((title.into(), places.into_iter().map(file).collect()))
}

pub fn open_prefix(url: &str, client: &Client, options: &SourceOptions) -> Result<RemoteFolder> {
    let (title, files) = files_below(url, &client.for_files())?;
    RemoteFolder::new(Some(&title), files, options)
}

/// Opens a text with a URL on each line. `None` if it is something else. The user's headers go to the server at
/// `location` or, without one, to that of the first URL.
pub fn open_list(
    title: &str,
    file: &dyn Ranges,
    location: Option<&str>,
    options: &SourceOptions,
) -> Option<Result<RemoteFolder>> {
    let lines_of = |bytes: Vec<u8>| {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect::<Vec<_>>()
    };
    let is_url = |line: &String| matches!(SourceName::from(line), SourceName::Url(_));
    // A table may start with a URL too, but has further columns.
    let is_alone =
        |line: &String| !line.split('?').next().unwrap_or_default().contains([',', ';', '\t', '|']);
    let first = lines_of(file.read(0, 1 << 16).ok()?)
        .into_iter()
        .next()
        .filter(|line| is_url(line) && is_alone(line))?;
    let client = options.client(location.unwrap_or(&first)).for_files();
    let open = || {
        if file.length() > Some(MAX_LIST_BYTES) {
            return Err(Error::malformed("a list of URLs may take up to 64 MiB"));
        }
        let mut files = Vec::new();
        for (number, url) in (1..).zip(lines_of(file.read(0, MAX_LIST_BYTES)?)) {
            if !is_url(&url) {
                return Err(Error::malformed(format!(
                    "entry {number} of its list starts with none of https://, http:// and s3://"
                )));
            } else if is_prefix(&url) {
                files.extend(files_below(&url, &client)?.1);
            } else {
                files.push(RemoteFile::new(&url, HttpRanges::new(&url, client.clone())));
            }
        }
        RemoteFolder::new(Some(title), files, options)
    };
    Some(open())
}
