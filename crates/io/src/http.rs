//! HTTP requests, with the user's headers and messages that keep secrets out.

use std::io::{self, Read};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, SystemTime};

use mapsieve_core::{Cause, Error, Result};
use ureq::http::{HeaderName, HeaderValue, Response, StatusCode};
use url::Url;

use super::retry::{RequestFailure, RetryPolicy};

/// The most that one response may hold.
pub const MAX_RESPONSE_BYTES: u64 = 64 << 20;

const MAX_REDIRECTS: usize = 5;

/// The wait for a connection, and for the next piece of a download. A tile or a range may take twice that in all.
const SILENCE: Duration = Duration::from_secs(if cfg!(test) { 3 } else { 15 });

/// `Name: value`.
#[derive(Clone, Debug)]
pub struct Header(HeaderName, HeaderValue);

impl FromStr for Header {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse =
            |(name, value): (&str, &str)| Some(Self(name.trim().parse().ok()?, value.trim().parse().ok()?));
        let mut header = text.split_once(':').and_then(parse).ok_or("expected 'Name: value' on one line")?;
        header.1.set_sensitive(true);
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

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    headers: Vec<Header>,
    /// The user's headers go here alone: not to where a redirect or a fetched document points.
    origin: Option<url::Origin>,
    retry: Arc<RetryPolicy>,
}

impl Client {
    pub fn new(url: &str, headers: &[Header]) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(8)
            .timeout_resolve(Some(SILENCE))
            .timeout_connect(Some(SILENCE))
            .user_agent(concat!("mapsieve/", env!("CARGO_PKG_VERSION")))
            .build();
        Self {
            agent: config.into(),
            headers: headers.to_vec(),
            retry: Arc::default(),
            origin: Url::parse(url).ok().map(|url| url.origin()),
        }
    }

    /// The whole body, or `None` where the server says that there is nothing.
    pub fn get(&self, url: &str) -> Result<Option<Vec<u8>>> {
        self.ask(url, None, |response| match response.status() {
            StatusCode::OK => body(response, MAX_RESPONSE_BYTES).map(Some),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(None),
            status => Err(refusal(status).into()),
        })
    }

    pub fn get_existing(&self, url: &str) -> Result<Vec<u8>> {
        self.get(url)?.ok_or_else(|| refusal(StatusCode::NOT_FOUND))
    }

    /// The body as it arrives, however long that takes.
    pub fn download(&self, url: &str) -> Result<impl Read + use<>> {
        let (client, url) = (self.clone(), url.to_owned());
        let (sender, pieces) = sync_channel(16);
        // On a thread of its own, since a read of the socket cannot be given a time limit by itself.
        std::thread::spawn(move || {
            let opened = client.retry.persist(|| match client.request(&url, None, None)? {
                response if response.status() == StatusCode::OK => Ok(response.into_body().into_reader()),
                response => Err(refusal(response.status()).into()),
            });
            let mut body = match opened {
                Ok(body) => body,
                Err(error) => return drop(sender.send(Err(error))),
            };
            loop {
                let mut piece = vec![0; 1 << 16];
                let read = body
                    .read(&mut piece)
                    .map(|length| piece.truncate(length))
                    .map_err(|cause| broken_off(cause));
                let is_last = read.is_err() || piece.is_empty();
                if sender.send(read.map(|()| piece)).is_err() || is_last {
                    return;
                }
            }
        });
        let mut download = Download { pieces, piece: io::Cursor::default() };
        download.fetch(3 * SILENCE).map(|()| download)
    }

    /// Has `read` take the answer, trying again where that may help.
    pub fn ask<T>(
        &self,
        url: &str,
        range: Option<&str>,
        read: impl Fn(Response<ureq::Body>) -> Result<T, RequestFailure>,
    ) -> Result<T> {
        self.retry.persist(|| read(self.request(url, range, Some(2 * SILENCE))?))
    }

    /// Follows redirects, and leaves the body unread.
    fn request(
        &self,
        url: &str,
        range: Option<&str>,
        limit: Option<Duration>,
    ) -> Result<Response<ureq::Body>, RequestFailure> {
        let invalid = |cause| Error::io(cause).about("not a valid URL");
        let mut url = Url::parse(url).map_err(invalid)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.agent.get(url.as_str()).config().timeout_global(limit).build();
            for Header(name, value) in self.headers.iter().filter(|_| self.origin == Some(url.origin())) {
                request = request.header(name, value);
            }
            if let Some(range) = range {
                request = request.header("Range", range);
            }
            let response = request.call().map_err(unanswered)?;
            match (response.status().as_u16(), header(&response, "location")) {
                (300..400, Some(location)) => url = url.join(location).map_err(invalid)?,
                (408 | 429 | 500 | 502..=504, _) => {
                    return Err(RequestFailure::Passing(
                        refusal(response.status()),
                        header(&response, "retry-after").and_then(pause_in),
                    ));
                }
                _ => return Ok(response),
            }
        }
        Err(Error::io(format!("the server redirects more than {MAX_REDIRECTS} times; check the address"))
            .into())
    }
}

struct Download {
    pieces: Receiver<Result<Vec<u8>>>,
    piece: io::Cursor<Vec<u8>>,
}

impl Download {
    fn fetch(&mut self, limit: Duration) -> Result<()> {
        self.piece = io::Cursor::new(match self.pieces.recv_timeout(limit) {
            Ok(piece) => piece?,
            Err(RecvTimeoutError::Timeout) => return Err(broken_off("the server has gone silent")),
            Err(RecvTimeoutError::Disconnected) => Vec::new(),
        });
        Ok(())
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 {
            self.fetch(SILENCE).map_err(io::Error::other)?;
        }
        self.piece.read(buffer)
    }
}

/// `Retry-After` holds seconds or a date.
fn pause_in(text: &str) -> Option<Duration> {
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
        ureq::Error::BadUri(_) => error("bad URL".into()).into(),
        ureq::Error::Timeout(_) | ureq::Error::HostNotFound => RequestFailure::Silence(error(cause.into())),
        ureq::Error::Io(_) | ureq::Error::ConnectionFailed => {
            RequestFailure::Passing(error(cause.into()), None)
        }
        cause => error(cause.into()).into(),
    }
}

fn broken_off(cause: impl Into<Cause>) -> Error {
    Error::io("the download broke off").caused_by(cause).with_advice("try again")
}

pub fn header<'a>(response: &'a Response<ureq::Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn body(response: Response<ureq::Body>, limit: u64) -> Result<Vec<u8>, RequestFailure> {
    let mut bytes = Vec::new();
    let read = response.into_body().into_reader().take(limit + 1).read_to_end(&mut bytes);
    read.map_err(|cause| match ureq::Error::from(cause) {
        cause @ ureq::Error::Timeout(_) => RequestFailure::Silence(broken_off(cause)),
        cause => RequestFailure::Passing(broken_off(cause), None),
    })?;
    if bytes.len() as u64 > limit {
        return Err(Error::io(format!("the server sent more than the {limit} bytes that are allowed")).into());
    }
    Ok(bytes)
}

pub fn refusal(status: StatusCode) -> Error {
    let remedy = match status.as_u16() {
        401 | 403 => "check the key in the URL, or pass one with --header",
        429 | 500.. => "try again later",
        _ => "check the address",
    };
    Error::io(format!("the server answered {status}; {remedy}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_cut_from_urls() {
        assert_eq!(super::redacted("https://me:pw@localhost/a@2x/{z}?key=1#x"), "https://localhost/a@2x/{z}");
    }
}
