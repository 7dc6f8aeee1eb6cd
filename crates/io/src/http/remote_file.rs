//! A file on a server, read by ranges.

use mapsieve_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use ureq::http::StatusCode;
use url::Url;

use super::body::Body;
use super::cache::Slot;
use super::client::Client;
use super::head::Head;
use super::traffic::Cancellation;
use crate::ranges::Ranges;

/// A file up to this long is downloaded whole if its server gives no ranges.
const MAX_WHOLE_BYTES: u64 = 64 << 20;

/// Its reads fail once the file has changed.
pub struct HttpRanges {
    url: String,
    client: Client,
    /// What the server has said of the file since it was opened.
    version: Mutex<Option<Head>>,
    whole: Mutex<Option<Body>>,
}

impl HttpRanges {
    pub fn new(url: &str, client: Client) -> Self {
        Self { url: url.into(), client, version: Mutex::default(), whole: Mutex::default() }
    }

    /// A file that a listing has just described, so that what the cache has of it serves without any request.
    pub fn listed(url: &str, client: Client, length: u64, etag: Option<String>) -> Self {
        let head = etag.map(|etag| Head { length: Some(length), etag: Some(etag), ..Head::default() });
        Self { version: Mutex::new(head), ..Self::new(url, client) }
    }

    /// The same version of the file, whose reads fail once they are cancelled.
    pub fn until(&self, cancellation: &Cancellation) -> Self {
        Self {
            version: Mutex::new(self.version.lock().clone()),
            ..Self::new(&self.url, self.client.until(cancellation))
        }
    }

    fn check_version(&self, head: &Head) -> Result<()> {
        let mut version = self.version.lock();
        let known = version.get_or_insert_with(|| head.clone());
        known.is_same_file(head).then(|| known.learn_from(head)).ok_or_else(changed)
    }

    /// A range is cached under its file's version, which the server tells anew at each opening. That keeps
    /// ranges of two versions from being mixed, and lets them serve however old they are.
    fn slot(&self, offset: u64, length: u64) -> Option<Slot<'_>> {
        let [url, version] = self.url_and_version()?;
        self.client.range_slot(&Url::parse(&url).ok()?, &format!("{offset}+{length} of {version}"))
    }

    fn read_from_whole(&self, stated: &Head, offset: u64, length: u64) -> Result<Vec<u8>> {
        let refused = || {
            let limit = MAX_WHOLE_BYTES >> 20;
            Error::io(format!("the server ignores Range requests, and the file is longer than {limit} MiB"))
                .with_advice("use a server that supports them, or download the file")
                .permanent()
        };
        let mut whole = self.whole.lock();
        if let Some(body) = &*whole {
            return body.read(offset, length);
        } else if stated.length > Some(MAX_WHOLE_BYTES) {
            return Err(refused());
        }
        let (reply, body) =
            self.client.whole(&self.url, MAX_WHOLE_BYTES).map_err(|error| match error.kind() {
                ErrorKind::Malformed => {
                    error.about("the server ignores Range requests").with_advice("download the file")
                }
                _ => error,
            })?;
        // A server that compresses a file gives it another tag.
        let etag = reply.head.etag.clone().filter(|_| reply.head.encoding.is_none());
        self.check_version(&Head { length: Some(body.len()), etag, ..reply.head })?;
        whole.insert(body).read(offset, length)
    }
}

fn changed() -> Error {
    Error::new(ErrorKind::Changed, "the file changed on the server while it was open")
}

impl Ranges for HttpRanges {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let _span = mapsieve_core::trace::span("read from a server").of_bytes(length);
        let range = offset..offset.saturating_add(length);
        if range.is_empty() {
            return Ok(Vec::new());
        } else if let Some(body) = &*self.whole.lock() {
            return body.read(offset, length);
        }
        let slot = self.slot(offset, length);
        if let Some(stored) = slot.as_ref().and_then(Slot::load) {
            return stored.body.to_vec();
        }
        let mut reply = self.client.part(&self.url, range)?;
        let (body, status, head) = (reply.body.take(), reply.status, reply.head.clone());
        // A part of a compressed stream cannot be read by itself.
        let is_compressed =
            matches!(head.encoding.as_deref(), Some("gzip" | "x-gzip" | "deflate" | "br" | "zstd"));
        match (body, status) {
            (Some(body), _) if !is_compressed => {
                self.check_version(&head)?;
                if let Some(slot) = slot {
                    slot.store(&head, &body, &body);
                }
                body.to_vec()
            }
            (_, StatusCode::OK | StatusCode::PARTIAL_CONTENT) => self.read_from_whole(&head, offset, length),
            (_, StatusCode::RANGE_NOT_SATISFIABLE) if self.length() > Some(offset) => Err(changed()),
            (_, StatusCode::RANGE_NOT_SATISFIABLE) => Ok(Vec::new()),
            _ => Err(reply.error()),
        }
    }

    fn length(&self) -> Option<u64> {
        self.version.lock().as_ref()?.length
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn url_and_version(&self) -> Option<[String; 2]> {
        let version = self.version.lock().clone()?;
        let tag = version.strong_etag().or(version.last_modified.as_deref())?;
        Some([self.url.clone(), format!("{} {tag}", version.length?)])
    }
}
