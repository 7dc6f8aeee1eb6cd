//! Responses on disk. An entry is a line of JSON and then the body as it was sent, and holds no URL.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use flate2::{CrcReader, CrcWriter};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::head::Head;
use super::header::Header;
use crate::disk_cache::{self, DiskCache, Key};
use crate::ranges::Ranges;
use crate::secrets::secrets_of;

/// Documents that repeat a key are short, so only the start of a body is searched for one.
const SEARCHED_BYTES: u64 = 4 << 20;

/// A shorter value is no key, and would be found in any file.
const MIN_SECRET_BYTES: usize = 6;

static SHARED: OnceLock<Arc<DiskCache>> = OnceLock::new();

/// Entries from before this moment are stale.
static REVALIDATED_AT_MS: AtomicU64 = AtomicU64::new(0);

/// Has servers asked again about all that is cached so far, however fresh it is.
pub fn revalidate_cache() {
    REVALIDATED_AT_MS.store(now_ms(), Relaxed);
}

pub(super) fn shared() -> Option<Arc<DiskCache>> {
    disk_cache::root()
        .map(|root| SHARED.get_or_init(|| Arc::new(DiskCache::new(root, disk_cache::HTTP))).clone())
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

#[derive(Serialize, Deserialize)]
struct Label {
    stored_at_ms: u64,
    crc32: u32,
    head: Head,
}

pub(super) struct Stored {
    pub head: Head,
    pub body: Body,
    pub is_fresh: bool,
}

/// The place of one response in the cache.
pub(super) struct Slot<'a> {
    cache: &'a DiskCache,
    key: Key,
    secrets: Vec<String>,
}

impl<'a> Slot<'a> {
    /// `part` tells apart the ranges of one file. The headers count, since another key may get another answer.
    pub fn new(cache: &'a DiskCache, url: &str, headers: &[Header], part: &str) -> Self {
        let (mut identity, mut secrets) = (format!("{url}\n{part}").into_bytes(), secrets_of(url));
        for Header { name, value } in headers {
            identity.extend([b"\n", name.as_str().as_bytes(), b":", value.as_bytes()].concat());
            secrets
                .extend(String::from_utf8_lossy(value.as_bytes()).split([' ', ';', '=']).map(String::from));
        }
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        Self { cache, key: Key::of(&identity), secrets }
    }

    /// A damaged entry counts as none.
    pub fn load(&self) -> Option<Stored> {
        let (mut file, mut line) = (BufReader::new(self.cache.open(&self.key)?), Vec::new());
        file.by_ref().take(1 << 20).read_until(b'\n', &mut line).ok()?;
        let Label { stored_at_ms, crc32, head } = serde_json::from_slice(&line).ok()?;
        let (mut body, mut reader) = (Body::default(), CrcReader::new(file));
        body.append(&mut reader).ok()?.ok()?;
        let age_ms =
            now_ms().checked_sub(stored_at_ms).filter(|_| stored_at_ms > REVALIDATED_AT_MS.load(Relaxed));
        let is_fresh = age_ms.zip(head.lifetime).is_some_and(|(age_ms, lifetime)| age_ms / 1000 < lifetime);
        (reader.crc().sum() == crc32).then_some(Stored { head, body, is_fresh })
    }

    /// Keeps a response if it may be kept and can be used again. `decoded` is `body` without its encoding.
    pub fn store(&self, head: &Head, body: &Body, decoded: &Body) {
        let is_reusable = head.lifetime > Some(0) || head.etag.is_some() || head.last_modified.is_some();
        if head.forbids_storing
            || !is_reusable
            || !self.cache.has_room_for(body.len())
            || self.holds_secret(head, decoded)
        {
            return self.cache.remove(&self.key);
        }
        let stored = self.cache.store(&self.key, |file| {
            let (mut sum, mut file) = (CrcWriter::new(io::sink()), BufWriter::new(file));
            body.copy_to(&mut sum)?;
            serde_json::to_writer(
                &mut file,
                &Label { stored_at_ms: now_ms(), crc32: sum.crc().sum(), head: head.clone() },
            )?;
            file.write_all(b"\n")?;
            body.copy_to(&mut file)?;
            file.flush()
        });
        if let Err(error) = stored {
            tracing::warn!(%error, "cannot write to the cache");
        }
    }

    /// Whether a response repeats a secret of its request, or is TileJSON or a style whose URLs may have their own.
    fn holds_secret(&self, head: &Head, decoded: &Body) -> bool {
        let (Ok(start), Ok(head)) = (decoded.read(0, SEARCHED_BYTES), serde_json::to_vec(head)) else {
            return true;
        };
        let has = |bytes: &[u8], text: &str| memmem::find(bytes, text.as_bytes()).is_some();
        let names_sources =
            has(&start, "\"tiles\"") || has(&start, "\"sources\"") && has(&start, "\"layers\"");
        let is_secret_url = |text: &str| {
            text.contains('/') && !text.contains(' ') && !secrets_of(&text.replace("\\/", "/")).is_empty()
        };
        self.secrets.iter().any(|secret| has(&start, secret) || has(&head, secret))
            || names_sources && String::from_utf8_lossy(&start).split('"').any(is_secret_url)
    }
}
