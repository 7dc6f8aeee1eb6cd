//! What the headers of a response say about its file.

use std::time::{Duration, SystemTime};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use ureq::http::HeaderMap;

/// The cache stores this, so a change to its fields needs a new version of that format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Head {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// The length of the whole file as it is sent, even if the response holds only a part.
    pub length: Option<u64>,
    pub encoding: Option<String>,
    /// The media type in lower case, without parameters.
    pub content_type: Option<String>,
    pub file_name: Option<String>,
    /// For how many seconds it may be used without asking again.
    pub lifetime: Option<u64>,
    pub forbids_storing: bool,
}

impl Head {
    pub fn of(headers: &HeaderMap) -> Self {
        let get = |name| text(headers, name);
        let list = |name| {
            let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
            lines
                .flat_map(|line| line.split(','))
                .map(|item| item.trim().to_ascii_lowercase())
                .collect::<Vec<_>>()
        };
        let (control, encodings) = (list("cache-control"), list("content-encoding").join(","));
        let has = |directive| control.iter().any(|item| item == directive);
        let max_age = control.iter().find_map(|item| item.strip_prefix("max-age="));
        let until =
            |expires| parse_date(expires)?.checked_sub(get("date").and_then(parse_date).unwrap_or_else(now));
        // A malformed value means that the response has expired.
        let lifetime = match max_age {
            _ if has("no-cache") => Some(0),
            Some(seconds) => Some(seconds.trim_matches('"').parse().unwrap_or(0)),
            None => get("expires").map(|expires| until(expires).unwrap_or(0)),
        };
        let age = get("age").and_then(|age| age.parse().ok()).unwrap_or(0);
        let total = get("content-range").and_then(|range| range.rsplit('/').next());
        let disposition =
            headers.get("content-disposition").map(|line| String::from_utf8_lossy(line.as_bytes()));
        Self {
            etag: get("etag").map(String::from),
            last_modified: get("last-modified").map(String::from),
            length: total.or(get("content-length")).and_then(|length| length.parse().ok()),
            encoding: Some(encodings).filter(|names| !["", "identity"].contains(&names.as_str())),
            content_type: get("content-type")
                .and_then(|line| line.split(';').next())
                .map(|name| name.trim().to_ascii_lowercase()),
            file_name: disposition.and_then(|line| file_name(&line)),
            lifetime: lifetime.map(|seconds| seconds.saturating_sub(age)),
            forbids_storing: has("no-store") || list("vary").contains(&"*".into()),
        }
    }

    /// A weak tag says nothing of the bytes, and servers that share a file may each give another.
    pub fn strong_etag(&self) -> Option<&str> {
        self.etag.as_deref().filter(|tag| !tag.starts_with("W/")).map(|tag| tag.trim_matches('"'))
    }

    /// Whether nothing that both responses state shows that the file has changed between them.
    pub fn is_same_file(&self, other: &Self) -> bool {
        let agree = |tags: Option<(&str, &str)>| tags.map(|(a, b)| a == b);
        let by_date = agree(self.last_modified.as_deref().zip(other.last_modified.as_deref()));
        self.length.zip(other.length).is_none_or(|(a, b)| a == b)
            && agree(self.strong_etag().zip(other.strong_etag())).or(by_date).unwrap_or(true)
    }

    /// Adds what a later response states of the same file, and this one left out.
    pub fn learn_from(&mut self, later: &Self) {
        if self.strong_etag().is_none() {
            self.etag.clone_from(&later.etag);
        }
        self.last_modified = self.last_modified.take().or_else(|| later.last_modified.clone());
        self.length = self.length.or(later.length);
    }
}

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// Seconds since 1970.
pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

fn parse_date(text: &str) -> Option<u64> {
    chrono::DateTime::parse_from_rfc2822(text).ok()?.timestamp().try_into().ok()
}

/// Reads a `Retry-After` header, which holds seconds or a date.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = text(headers, "retry-after")?;
    text.parse().ok().or_else(|| parse_date(text)?.checked_sub(now())).map(Duration::from_secs)
}

/// The first and the last byte of a partial response.
pub(super) fn content_range(headers: &HeaderMap) -> Option<(u64, u64)> {
    let (first, last) =
        text(headers, "content-range")?.strip_prefix("bytes ")?.split('/').next()?.split_once('-')?;
    first.parse().ok().zip(last.parse().ok())
}

/// The name in a `Content-Disposition` header. RFC 6266 prefers `filename*`, which is percent-encoded.
fn file_name(disposition: &str) -> Option<String> {
    let lower = disposition.to_ascii_lowercase();
    let value = |key: &str| {
        let rest = disposition[lower.find(key)? + key.len()..].trim_start();
        rest.strip_prefix('"')
            .map_or_else(|| rest.split(';').next(), |quoted| quoted.split('"').next())
            .map(str::trim)
    };
    let encoded = value("filename*=").and_then(|value| value.rsplit('\'').next());
    encoded
        .map(|name| percent_decode_str(name).decode_utf8_lossy().into())
        .or(value("filename=").map(String::from))
}
