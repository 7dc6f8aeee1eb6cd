//! HTTP requests, with the user's headers and messages that keep secrets out.

use std::io::Read;
use std::str::FromStr;
use std::time::Duration;

use ureq::http::{HeaderName, HeaderValue, Response, StatusCode};
use url::Url;

use crate::error::{Error, Result};

/// The most that one response may hold.
pub const MAX_RESPONSE_BYTES: u64 = 64 << 20;

const MAX_REDIRECTS: usize = 5;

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

pub struct Client {
    agent: ureq::Agent,
    headers: Vec<Header>,
    /// The user's headers go here alone: not to where a redirect or a fetched document points.
    origin: Option<url::Origin>,
}

impl Client {
    pub fn new(url: &str, headers: &[Header]) -> Self {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(8)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(Duration::from_secs(30)))
            .user_agent(concat!("mapsieve/", env!("CARGO_PKG_VERSION")))
            .build();
        Self {
            agent: config.into(),
            headers: headers.to_vec(),
            origin: Url::parse(url).ok().map(|url| url.origin()),
        }
    }

    /// The whole body, or `None` where the server says that there is nothing.
    pub fn get(&self, url: &str) -> Result<Option<Vec<u8>>> {
        let response = self.request(url, None)?;
        match response.status() {
            StatusCode::OK => body(response, MAX_RESPONSE_BYTES).map(Some),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(None),
            status => Err(refusal(status)),
        }
    }

    pub fn get_existing(&self, url: &str) -> Result<Vec<u8>> {
        self.get(url)?.ok_or_else(|| refusal(StatusCode::NOT_FOUND))
    }

    /// The body as it arrives, however long it is.
    pub fn download(&self, url: &str) -> Result<impl Read + use<>> {
        let response = self.request(url, None)?;
        if response.status() == StatusCode::OK {
            Ok(response.into_body().into_reader())
        } else {
            Err(refusal(response.status()))
        }
    }

    /// Follows redirects, and leaves the body unread.
    pub fn request(&self, url: &str, range: Option<&str>) -> Result<Response<ureq::Body>> {
        let invalid = |cause| Error::Io(format!("not a valid URL: {cause}"));
        let mut url = Url::parse(url).map_err(invalid)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.agent.get(url.as_str());
            for Header(name, value) in self.headers.iter().filter(|_| self.origin == Some(url.origin())) {
                request = request.header(name, value);
            }
            if let Some(range) = range {
                request = request.header("Range", range);
            }
            let response = request.call().map_err(|cause| {
                let cause =
                    if let ureq::Error::BadUri(_) = cause { "bad URL".into() } else { cause.to_string() };
                Error::Io(format!(
                    "no answer from the server ({cause}); check the address and your connection"
                ))
            })?;
            match header(&response, "location") {
                Some(location) if response.status().is_redirection() => {
                    url = url.join(location).map_err(invalid)?;
                }
                _ => return Ok(response),
            }
        }
        Err(Error::Io(format!("the server redirects more than {MAX_REDIRECTS} times; check the address")))
    }
}

pub fn header<'a>(response: &'a Response<ureq::Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn body(response: Response<ureq::Body>, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = response.into_body().into_reader().take(limit + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::Io(format!("the download broke off ({cause}); try again")))?;
    if bytes.len() as u64 > limit {
        return Err(Error::Io(format!("the server sent more than the {limit} bytes that are allowed")));
    }
    Ok(bytes)
}

pub fn refusal(status: StatusCode) -> Error {
    let remedy = match status.as_u16() {
        401 | 403 => "check the key in the URL, or pass one with --header",
        429 | 500.. => "try again later",
        _ => "check the address",
    };
    Error::Io(format!("the server answered {status}; {remedy}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_are_cut_from_urls() {
        assert_eq!(super::redacted("https://me:pw@localhost/a@2x/{z}?key=1#x"), "https://localhost/a@2x/{z}");
    }
}
