//! HTTP requests, with the user's headers and messages that keep secrets out.

use std::io::{self, Read};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, SystemTime};

use mapsieve_core::{Cause, Error, Priority, Result, scheduler};
use ureq::http::{HeaderName, HeaderValue, Response, StatusCode};
use url::Url;

use crate::retry::{RequestFailure, RetryPolicy};
use crate::timeouts::Timeouts;

/// The most that one response may hold.
const MAX_RESPONSE_BYTES: u64 = 64 << 20;

const MAX_REDIRECTS: usize = 5;

/// A request header that the user gave as `Name: value`. Its value is hidden from `Debug`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    name: HeaderName,
    value: HeaderValue,
}

impl FromStr for Header {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(name, value): (&str, &str)| {
            Some(Self { name: name.trim().parse().ok()?, value: value.trim().parse().ok()? })
        };
        let mut header = text.split_once(':').and_then(parse).ok_or("expected 'Name: value' on one line")?;
        header.value.set_sensitive(true);
        Ok(header)
    }
}

/// A URL without its credentials, query and fragment.
pub fn redacted(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// Makes the requests of one source. Its clones share their connections and their pauses.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    headers: Vec<Header>,
    /// The only origin that gets the user's headers. They do not go to where a redirect or a fetched document points.
    origin: Option<url::Origin>,
    retry: Arc<RetryPolicy>,
}

impl Client {
    pub fn new(url: &str, headers: &[Header], timeouts: Timeouts) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(8)
            .timeout_resolve(Some(timeouts.silence))
            .timeout_connect(Some(timeouts.silence))
            // Longer than anyone waits. It returns the worker of a stalled download to the scheduler.
            .timeout_per_read(Some(4 * timeouts.silence))
            .user_agent(concat!("mapsieve/", env!("CARGO_PKG_VERSION")))
            .build();
        Self {
            agent: config.into(),
            headers: headers.to_vec(),
            retry: Arc::new(RetryPolicy::new(timeouts)),
            origin: Url::parse(url).ok().map(|url| url.origin()),
        }
    }

    /// Fetches the whole body, or `None` if the server says that there is nothing.
    pub fn get(&self, url: &str) -> Result<Option<Vec<u8>>> {
        self.fetch(url, None, |response| match response.status() {
            StatusCode::OK => read_body(response, MAX_RESPONSE_BYTES).map(Some),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(None),
            status => Err(status_error(status).into()),
        })
    }

    /// Fetches the whole body, which must exist.
    pub fn get_existing(&self, url: &str) -> Result<Vec<u8>> {
        self.get(url)?.ok_or_else(|| status_error(StatusCode::NOT_FOUND))
    }

    /// Streams the body, however long that takes, but fails if the server falls silent.
    pub fn download(&self, url: &str) -> Result<impl Read + use<>> {
        let (client, url, silence) = (self.clone(), url.to_owned(), self.retry.timeouts.silence);
        let (sender, chunks) = sync_channel(16);
        // A worker reads the socket, so that the first chunk and the later ones can have different time limits.
        // It outranks loading, because loading work that holds a thread waits for it.
        scheduler::spawn(Priority::Interactive, move || {
            if let Err(error) = client.send_body(&url, &sender) {
                _ = sender.send(Err(error));
            }
        });
        let mut download = Download { chunks, chunk: io::Cursor::default(), silence };
        download.receive(3 * silence).map(|()| download)
    }

    /// Sends the body in chunks, until it ends or nobody receives them.
    fn send_body(&self, url: &str, sender: &SyncSender<Result<Vec<u8>>>) -> Result<()> {
        let mut body = self.retry.run(|| match self.request(url, None, None)? {
            response if response.status() == StatusCode::OK => Ok(response.into_body().into_reader()),
            response => Err(status_error(response.status()).into()),
        })?;
        loop {
            let mut chunk = vec![0; 1 << 16];
            let length = body.read(&mut chunk).map_err(broken_off)?;
            chunk.truncate(length);
            if length == 0 || sender.send(Ok(chunk)).is_err() {
                return Ok(());
            }
        }
    }

    /// Requests `url` and hands the response to `read`. A transient failure of either step is retried.
    pub(crate) fn fetch<T>(
        &self,
        url: &str,
        range: Option<&str>,
        read: impl Fn(Response<ureq::Body>) -> Result<T, RequestFailure>,
    ) -> Result<T> {
        self.retry.run(|| read(self.request(url, range, Some(2 * self.retry.timeouts.silence))?))
    }

    /// Makes one try of a request. It follows redirects, and leaves the body unread.
    fn request(
        &self,
        url: &str,
        range: Option<&str>,
        timeout: Option<Duration>,
    ) -> Result<Response<ureq::Body>, RequestFailure> {
        let invalid = |cause| Error::io(cause).about("not a valid URL");
        let mut url = Url::parse(url).map_err(invalid)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.agent.get(url.as_str()).config().timeout_global(timeout).build();
            for Header { name, value } in self.headers.iter().filter(|_| self.origin == Some(url.origin())) {
                request = request.header(name, value);
            }
            if let Some(range) = range {
                request = request.header("Range", range);
            }
            let response = request.call().map_err(unanswered)?;
            tracing::debug!(url = redacted(url.as_str()), range, status = %response.status(), "GET");
            match (response.status().as_u16(), header(&response, "location")) {
                (300..400, Some(location)) => url = url.join(location).map_err(invalid)?,
                (408 | 429 | 500 | 502..=504, _) => {
                    let retry_after = header(&response, "retry-after").and_then(parse_retry_after);
                    return Err(RequestFailure::Transient {
                        error: status_error(response.status()),
                        retry_after,
                    });
                }
                _ => return Ok(response),
            }
        }
        let message = format!("the server redirects more than {MAX_REDIRECTS} times");
        Err(Error::io(message).with_advice("check the address").into())
    }
}

/// The receiving end of [`Client::download`].
struct Download {
    chunks: Receiver<Result<Vec<u8>>>,
    chunk: io::Cursor<Vec<u8>>,
    silence: Duration,
}

impl Download {
    /// Waits for the next chunk, which is empty at the end of the body.
    fn receive(&mut self, timeout: Duration) -> Result<()> {
        self.chunk = io::Cursor::new(match self.chunks.recv_timeout(timeout) {
            Ok(chunk) => chunk?,
            Err(RecvTimeoutError::Timeout) => return Err(broken_off("the server has gone silent")),
            Err(RecvTimeoutError::Disconnected) => Vec::new(),
        });
        Ok(())
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.receive(self.silence).map_err(io::Error::other)?;
        }
        self.chunk.read(buffer)
    }
}

/// Reads a `Retry-After` header, which holds seconds or a date.
fn parse_retry_after(text: &str) -> Option<Duration> {
    let until = || {
        let moment = chrono::DateTime::parse_from_rfc2822(text).ok()?.timestamp().try_into().ok()?;
        Duration::from_secs(moment).checked_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?)
    };
    text.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

fn unanswered(cause: ureq::Error) -> RequestFailure {
    let error = |cause: Cause| {
        Error::io("no answer from the server")
            .caused_by(cause)
            .with_advice("check the address and your connection")
    };
    match cause {
        // This cause quotes the URL, which may hold a token.
        ureq::Error::BadUri(_) => error("bad URL".into()).into(),
        ureq::Error::Timeout(_) | ureq::Error::HostNotFound => RequestFailure::TimedOut(error(cause.into())),
        ureq::Error::Io(_) | ureq::Error::ConnectionFailed => {
            RequestFailure::Transient { error: error(cause.into()), retry_after: None }
        }
        cause => error(cause.into()).into(),
    }
}

fn broken_off(cause: impl Into<Cause>) -> Error {
    Error::io("the download broke off").caused_by(cause).with_advice("try again")
}

pub(crate) fn header<'a>(response: &'a Response<ureq::Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Reads a whole body of at most `limit` bytes.
pub(crate) fn read_body(response: Response<ureq::Body>, limit: u64) -> Result<Vec<u8>, RequestFailure> {
    let mut bytes = Vec::new();
    let read = response.into_body().into_reader().take(limit + 1).read_to_end(&mut bytes);
    read.map_err(|cause| match ureq::Error::from(cause) {
        cause @ ureq::Error::Timeout(_) => RequestFailure::TimedOut(broken_off(cause)),
        cause => RequestFailure::Transient { error: broken_off(cause), retry_after: None },
    })?;
    if bytes.len() as u64 > limit {
        return Err(Error::io(format!("the server sent more than the {limit} bytes that are allowed")).into());
    }
    Ok(bytes)
}

pub(crate) fn status_error(status: StatusCode) -> Error {
    let advice = match status.as_u16() {
        401 | 403 => "check the key in the URL, or pass one with --header",
        429 | 500.. => "try again later",
        _ => "check the address",
    };
    Error::io(format!("the server answered {status}")).with_advice(advice)
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_cut_from_urls() {
        assert_eq!(super::redacted("https://me:pw@localhost/a@2x/{z}?key=1#x"), "https://localhost/a@2x/{z}");
    }
}
