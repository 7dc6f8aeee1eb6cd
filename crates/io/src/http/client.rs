//! Fetches tiles, files and ranges: through redirects and the cache, and again after a failure.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mapsieve_core::scheduler::PARALLEL_REQUESTS;
use mapsieve_core::text::grouped;
use mapsieve_core::{Error, Result};
use ureq::http::{Response, StatusCode};
use url::Url;

use super::body::{Body, too_long};
use super::cache::{self, Slot, Stored};
use super::connections::Connections;
use super::failure::status_error;
use super::head::{self, Head};
use super::header::Header;
use super::s3::{self, ObjectStore, Refusal, S3Object, S3Request, bucket_and_key};
use super::s3_settings::S3Settings;
use super::traffic::{Cancellation, Meter, Traffic};
use super::transfer::Transfer;
use crate::disk_cache::DiskCache;
use crate::retry::{CONNECTIONS, RequestFailure, RetryPolicy};
use crate::secrets::redacted;
use crate::timeouts::Timeouts;

/// The most that a tile may hold.
const MAX_TILE_BYTES: u64 = 64 << 20;

const MAX_REDIRECTS: usize = 5;

/// A page of a listing has up to a thousand keys.
const MAX_PAGES: u64 = 2000;
const MAX_PAGE_BYTES: u64 = 16 << 20;

/// A whole file from a server, without its `Content-Encoding`.
pub struct Download {
    /// Where it came from, after any redirects.
    pub url: String,
    /// The media type in lower case, without parameters.
    pub content_type: Option<String>,
    /// The name that the server suggests. It is not safe to use as a path.
    pub file_name: Option<String>,
    pub body: Body,
}

pub enum TileAnswer {
    Found {
        bytes: Vec<u8>,
        sent_bytes: u64,
    },
    Missing,
    /// Object stores say this of a missing file, and other servers of a wrong key.
    Forbidden,
}

pub(super) struct Reply {
    pub url: Url,
    pub status: StatusCode,
    pub head: Head,
    /// The body as it was sent, if the answer is the one that was wanted.
    pub body: Option<Body>,
    /// Whether the cache lacks this reply, or has it with an earlier date.
    is_new: bool,
    /// What object storage has said in place of a body.
    refusal: Option<Error>,
}

impl Reply {
    fn of_cache(url: Url, head: Head, body: Body, is_new: bool) -> Self {
        Self { url, status: StatusCode::OK, head, body: Some(body), is_new, refusal: None }
    }

    /// Why it has no body.
    pub fn error(&self) -> Error {
        self.refusal.clone().unwrap_or_else(|| status_error(self.status))
    }
}

/// What a request is for.
#[derive(Clone)]
enum Target<'a> {
    Http(Url),
    S3(S3Request<'a>),
}

/// Makes the requests of one source. Its clones share their connections and their pauses.
#[derive(Clone)]
pub struct Client {
    connections: Arc<Connections>,
    headers: Vec<Header>,
    /// The only origin that gets the user's headers. They do not go to where a redirect or a fetched document points.
    origin: Option<url::Origin>,
    retry: Arc<RetryPolicy>,
    pub(super) cache: Option<Arc<DiskCache>>,
    meter: Meter,
    store: Arc<OnceLock<Result<ObjectStore>>>,
}

impl Client {
    pub fn new(url: &str, headers: &[Header], timeouts: Timeouts) -> Self {
        Self {
            connections: Arc::new(Connections::new(timeouts.silence)),
            headers: headers.to_vec(),
            retry: Arc::new(RetryPolicy::new(timeouts, CONNECTIONS)),
            origin: Url::parse(url).ok().map(|url| url.origin()),
            cache: cache::shared(),
            meter: Meter { traffic: Arc::default(), cancellation: Cancellation::default() },
            store: Arc::default(),
        }
    }

    pub fn counted_in(self, traffic: &Arc<Traffic>) -> Self {
        Self { meter: Meter { traffic: traffic.clone(), ..self.meter }, ..self }
    }

    /// A client that makes many requests at once. Servers of tiles forbid that, but stores of files are made for it.
    pub fn for_files(&self) -> Self {
        Self { retry: Arc::new(RetryPolicy::new(self.retry.timeouts, PARALLEL_REQUESTS)), ..self.clone() }
    }

    pub(super) fn until(&self, cancellation: &Cancellation) -> Self {
        Self { meter: Meter { cancellation: cancellation.clone(), ..self.meter.clone() }, ..self.clone() }
    }

    /// The files of a bucket whose keys start with `prefix`.
    pub fn list(&self, bucket: &str, prefix: &str) -> Result<Vec<S3Object>> {
        let (mut objects, mut token) = (Vec::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let mut query = vec![("list-type", "2"), ("prefix", prefix)];
            query.extend(token.as_deref().map(|token| ("continuation-token", token)));
            let target = Target::S3(S3Request { bucket, key: "", query: &query });
            let mut reply = self.fetch_from(&target, Transfer::whole(MAX_PAGE_BYTES), 3)?;
            let (page, next) = s3::parse_listing(&self.decode(&mut reply, MAX_PAGE_BYTES)?.to_vec()?)?;
            objects.extend(page);
            match next {
                None => return Ok(objects),
                next if next == token => {
                    return Err(Error::malformed("the server repeats a page of its listing"));
                }
                next => token = next,
            }
        }
        Err(Error::usage(format!("its listing has more than {} pages", grouped(MAX_PAGES)))
            .with_advice("name a folder within it"))
    }

    pub fn tile(&self, url: &str) -> Result<TileAnswer> {
        let mut reply = self.fetch(url, Transfer::whole(MAX_TILE_BYTES), 2)?;
        let sent_bytes = reply.body.as_ref().map_or(0, Body::len);
        match reply.status.as_u16() {
            204 | 404 | 410 => Ok(TileAnswer::Missing),
            403 => Ok(TileAnswer::Forbidden),
            _ => Ok(TileAnswer::Found {
                bytes: self.decode(&mut reply, MAX_TILE_BYTES)?.to_vec()?,
                sent_bytes,
            }),
        }
    }

    /// Fetches a file of at most `limit` bytes, however long that takes, but fails if the server falls silent.
    pub fn download(&self, url: &str, limit: u64) -> Result<Download> {
        let (Reply { url: location, head, .. }, body) = self.whole(url, limit)?;
        let url = if bucket_and_key(url).is_some() { url.into() } else { location.into() };
        Ok(Download { url, content_type: head.content_type, file_name: head.file_name, body })
    }

    /// Where a URL's redirects end.
    pub fn locate(&self, url: &str) -> Result<String> {
        Ok(if bucket_and_key(url).is_some() { url.into() } else { self.part(url, 0..1)?.url.into() })
    }

    pub(super) fn whole(&self, url: &str, limit: u64) -> Result<(Reply, Body)> {
        // A server may have to prepare an export before it answers.
        let mut reply = self.fetch(url, Transfer::whole(limit), 3)?;
        self.decode(&mut reply, limit).map(|body| (reply, body))
    }

    pub(super) fn part(&self, url: &str, range: Range<u64>) -> Result<Reply> {
        self.fetch(url, Transfer::part(range), 2)
    }

    /// Takes the body out of a reply, decodes it and has the cache keep it.
    fn decode(&self, reply: &mut Reply, limit: u64) -> Result<Body> {
        let body = reply.body.take().ok_or_else(|| reply.error())?;
        if body.len() > limit {
            return Err(too_long(limit));
        }
        let decoded = body.decoded(reply.head.encoding.as_deref(), limit)?;
        if let Some(slot) = self.slot(&reply.url).filter(|_| reply.is_new) {
            slot.store(&reply.head, &body, decoded.as_ref().unwrap_or(&body));
        }
        Ok(decoded.unwrap_or(body))
    }

    fn slot(&self, url: &Url) -> Option<Slot<'_>> {
        self.range_slot(url, "")
    }

    pub(super) fn range_slot(&self, url: &Url, part: &str) -> Option<Slot<'_>> {
        Some(Slot::new(self.cache.as_ref()?, url.as_str(), self.headers_for(url), part))
    }

    fn headers_for(&self, url: &Url) -> &[Header] {
        if self.origin == Some(url.origin()) { &self.headers } else { &[] }
    }

    /// The answer may take `patience` times the limit on silence to begin.
    fn fetch(&self, url: &str, transfer: Transfer, patience: u32) -> Result<Reply> {
        let target = match bucket_and_key(url) {
            Some((bucket, key)) => Target::S3(S3Request { bucket, key, query: &[] }),
            None => Target::Http(Url::parse(url).map_err(invalid_url)?),
        };
        self.fetch_from(&target, transfer, patience)
    }

    fn fetch_from(&self, target: &Target<'_>, mut transfer: Transfer, patience: u32) -> Result<Reply> {
        self.retry.run(|| {
            let outcome =
                self.try_once(target.clone(), &mut transfer, patience * self.retry.timeouts.silence);
            self.meter.check()?;
            outcome
        })
    }

    fn store(&self) -> Result<&ObjectStore> {
        let read = || S3Settings::read(|name| std::env::var(name).ok()).map_err(Error::permanent);
        self.store.get_or_init(|| read().map(ObjectStore::new)).as_ref().map_err(Clone::clone)
    }

    /// Each step of a redirect has its own place in the cache, since a passing redirect may lead to a lasting file.
    fn try_once(
        &self,
        mut target: Target<'_>,
        transfer: &mut Transfer,
        patience: Duration,
    ) -> Result<Reply, RequestFailure> {
        for _ in 0..=MAX_REDIRECTS {
            self.meter.check()?;
            let (url, in_bucket) = match &target {
                Target::Http(url) => (url.clone(), None),
                Target::S3(request) => {
                    let address = self.store()?.address(*request)?;
                    (address.plain.clone(), Some((request.bucket, address)))
                }
            };
            if !["http", "https"].contains(&url.scheme()) {
                return Err(invalid_url("it starts with neither http:// nor https://").into());
            }
            let mut ours = transfer.request_headers();
            let stored = match self.slot(&url).filter(|_| transfer.wants_all()).and_then(|slot| slot.load()) {
                Some(Stored { head, body, is_fresh: true }) => {
                    tracing::debug!(url = redacted(url.as_str()), "taken from the cache");
                    return Ok(Reply::of_cache(url, head, body, false));
                }
                stale => stale,
            };
            if let Some(Stored { head, .. }) = &stored {
                ours.extend(head.etag.clone().map(|tag| ("if-none-match", tag)));
                ours.extend(head.last_modified.clone().map(|date| ("if-modified-since", date)));
            }
            let sent = in_bucket.as_ref().map_or(&url, |(_, address)| &address.signed);
            self.meter.count_request();
            let response = self.connections.get(sent, self.headers_for(&url), &ours, patience)?;
            let status = response.status();
            let range = ours.iter().find_map(|(name, value)| (*name == "range").then_some(value));
            tracing::debug!(url = redacted(url.as_str()), range, %status, "GET");
            match (status.as_u16(), head::text(response.headers(), "location"), stored) {
                (304, _, Some(stored)) => return Ok(confirmed(url, stored, &response)),
                (301 | 307 | 400..=404, ..) if let Some((bucket, address)) = &in_bucket => {
                    if let Refusal::Final(error) = self.store()?.refusal(bucket, &address.region, response)? {
                        return Ok(Reply {
                            url,
                            status,
                            head: Head::default(),
                            body: None,
                            is_new: true,
                            refusal: Some(error),
                        });
                    }
                }
                (300..400, Some(location), _) => {
                    target = Target::Http(url.join(location).map_err(invalid_url)?);
                }
                (429 | 503, ..) if in_bucket.is_some() => {
                    return Err(RequestFailure::Throttled(status_error(status)));
                }
                (408 | 429 | 500 | 502..=504, ..) => {
                    let retry_after = head::retry_after(response.headers());
                    return Err(RequestFailure::Transient { error: status_error(status), retry_after });
                }
                _ => {
                    let (head, body) = transfer.receive(response, &self.meter)?;
                    return Ok(Reply { url, status, head, body, is_new: true, refusal: None });
                }
            }
        }
        let message = format!("the server redirects more than {MAX_REDIRECTS} times");
        Err(Error::io(message).with_advice("check the address").into())
    }
}

/// A stored response that the server has found to be current.
fn confirmed(url: Url, Stored { head, body, .. }: Stored, response: &Response<ureq::Body>) -> Reply {
    let Head { lifetime, forbids_storing, .. } = Head::of(response.headers());
    let head = Head { lifetime: lifetime.or(head.lifetime), forbids_storing, ..head };
    let is_new = head.lifetime > Some(0) || forbids_storing;
    Reply::of_cache(url, head, body, is_new)
}

fn invalid_url(cause: impl Into<mapsieve_core::Cause>) -> Error {
    Error::io(cause).about("not a valid URL").permanent()
}
