//! Object storage that speaks S3: the addresses and signatures of requests, and what its answers mean.

use std::collections::HashMap;
use std::io::Read;
use std::time::Duration;

use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use roxmltree::{Document, Node};
use rusty_s3::{Bucket, S3Action, UrlStyle};
use ureq::http::Response;
use url::Url;

use super::failure::status_error;
use super::head;
use super::s3_settings::S3Settings;
use crate::retry::RequestFailure;

/// Each try is signed anew, so this only has to cover a clock that is wrong.
const SIGNATURE_LIFETIME: Duration = Duration::from_mins(15);

/// The bucket and the key of an `s3://` URL. As in the AWS tools, the key is not percent-encoded.
pub fn bucket_and_key(url: &str) -> Option<(&str, &str)> {
    let (_, rest) = url.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("s3"))?;
    Some(rest.split_once('/').unwrap_or((rest, "")))
}

/// A request for an object or, without a key, to its bucket.
#[derive(Clone, Copy)]
pub(super) struct S3Request<'a> {
    pub bucket: &'a str,
    pub key: &'a str,
    pub query: &'a [(&'a str, &'a str)],
}

/// A file in a bucket's listing.
pub struct S3Object {
    pub key: String,
    pub bytes: u64,
    pub etag: Option<String>,
}

pub(super) struct ObjectStore {
    settings: S3Settings,
    /// Those that the server has named for buckets.
    regions: Mutex<HashMap<String, String>>,
}

/// What to do about an answer that is no success.
pub(super) enum Refusal {
    /// The bucket lies in another region, which the next request is signed for.
    Moved,
    Final(Error),
}

/// Where a request goes.
pub(super) struct S3Address {
    /// It holds no secret, and names the response in the cache.
    pub plain: Url,
    pub signed: Url,
    pub region: String,
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

fn text_of<'a>(parent: Node<'a, '_>, name: &str) -> Option<&'a str> {
    parent.children().find(|child| child.tag_name().name() == name)?.text()
}

impl ObjectStore {
    pub fn new(settings: S3Settings) -> Self {
        Self { settings, regions: Mutex::default() }
    }

    pub fn address(&self, S3Request { bucket: name, key, query }: S3Request<'_>) -> Result<S3Address> {
        let region = self.regions.lock().get(name).unwrap_or(&self.settings.region).clone();
        if !is_name(name) || !is_name(&region) {
            return Err(Error::io("the name of its bucket or region is not valid")
                .with_advice("write s3://BUCKET/PATH, and put any keys into AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
                .permanent());
        }
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let amazon =
            || Url::parse(&format!("https://s3.{region}.amazonaws.com{country}")).map_err(Error::usage);
        // Amazon's certificate does not cover a host name with a further dot.
        let is_host = self.settings.endpoint.is_none()
            && !name.contains(|letter| matches!(letter, '.' | '_' | 'A'..='Z'));
        let style = if is_host { UrlStyle::VirtualHost } else { UrlStyle::Path };
        let endpoint = self.settings.endpoint.clone().map_or_else(amazon, Ok)?;
        let bucket = Bucket::new(endpoint, style, name.to_owned(), region.clone()).map_err(Error::usage)?;
        let [plain, signed] = [None, self.settings.credentials.as_ref()].map(|credentials| {
            let mut action = bucket.get_object(credentials, key);
            for &(name, value) in query {
                action.query_mut().insert(name, value);
            }
            action.sign(SIGNATURE_LIFETIME)
        });
        Ok(S3Address { plain, signed, region })
    }

    /// Of the answer's text only the code is passed on, since the rest may repeat a key or a token.
    pub fn refusal(
        &self,
        bucket: &str,
        signed_for: &str,
        response: Response<ureq::Body>,
    ) -> Result<Refusal, RequestFailure> {
        let (status, stated) =
            (response.status(), head::text(response.headers(), "x-amz-bucket-region").map(String::from));
        let mut text = String::new();
        _ = response.into_body().into_reader().take(1 << 16).read_to_string(&mut text);
        let document = Document::parse(&text).ok();
        let value = |name| text_of(document.as_ref()?.root_element(), name).filter(|text| is_name(text));
        let code = value("Code").unwrap_or_default();
        let is_misplaced = status.is_redirection() || status == 400 && !code.contains("Token");
        if let Some(region) =
            stated.as_deref().or(value("Region")).filter(|&region| is_misplaced && region != signed_for)
        {
            self.regions.lock().insert(bucket.into(), region.into());
            return Ok(Refusal::Moved);
        }
        let for_public = "for a public bucket, set AWS_NO_SIGN_REQUEST=YES";
        let (message, advice) = match code {
            "RequestTimeout" => {
                return Err(RequestFailure::Transient { error: status_error(status), retry_after: None });
            }
            "ExpiredToken" | "TokenRefreshRequired" => {
                ("your keys have expired", format!("renew them or, {for_public}"))
            }
            "InvalidAccessKeyId"
            | "SignatureDoesNotMatch"
            | "InvalidToken"
            | "InvalidTokenId"
            | "InvalidSecurity" => {
                ("the server does not accept your keys", format!("check them or, {for_public}"))
            }
            "RequestTimeTooSkewed" => ("this computer's clock is wrong", "set it".into()),
            "NoSuchBucket" => ("there is no such bucket", "check its name, and AWS_ENDPOINT_URL".into()),
            "NoSuchKey" => {
                return Ok(Refusal::Final(
                    Error::io("there is no such file").with_advice("check the address").missing(),
                ));
            }
            _ if ![401, 403].contains(&status.as_u16()) => {
                let error = status_error(status);
                return Ok(Refusal::Final(if code.is_empty() {
                    error
                } else {
                    error.caused_by(code.to_owned())
                }));
            }
            _ => {
                let advice = match self.settings.credentials {
                    Some(_) => "check what your keys may read, and this computer's clock",
                    None => {
                        "no keys were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                    }
                };
                // This is also the answer for a missing file, to someone who may not list its bucket.
                return Ok(Refusal::Final(
                    Error::io("access is denied").with_advice(advice).permanent().missing(),
                ));
            }
        };
        Err(Error::io(message).with_advice(advice).permanent().into())
    }
}

/// The files of one page of a listing, and the token of the next page.
pub(super) fn parse_listing(xml: &[u8]) -> Result<(Vec<S3Object>, Option<String>)> {
    let unusable = || {
        Error::malformed("the server's answer is no listing of a bucket")
            .with_advice("check AWS_ENDPOINT_URL")
    };
    let document = Document::parse(str::from_utf8(xml).map_err(|_| unusable())?).map_err(|_| unusable())?;
    let root = Some(document.root_element())
        .filter(|root| root.tag_name().name() == "ListBucketResult")
        .ok_or_else(unusable)?;
    let object = |node| {
        Some(S3Object {
            key: text_of(node, "Key")?.into(),
            bytes: text_of(node, "Size")?.parse().ok()?,
            etag: text_of(node, "ETag").map(String::from),
        })
    };
    let objects = root.children().filter(|child| child.tag_name().name() == "Contents").map(object);
    let next = (text_of(root, "IsTruncated") == Some("true"))
        .then(|| text_of(root, "NextContinuationToken").ok_or_else(unusable));
    Ok((objects.collect::<Option<_>>().ok_or_else(unusable)?, next.transpose()?.map(String::from)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_follows_from_the_bucket_and_the_region() {
        let address = |region: &str, url| {
            let store =
                ObjectStore::new(S3Settings { credentials: None, region: region.into(), endpoint: None });
            let (bucket, key) = bucket_and_key(url).unwrap();
            store.address(S3Request { bucket, key, query: &[] }).map(|address| String::from(address.signed))
        };
        assert_eq!(
            address("eu-west-1", "s3://b/a=1/c d#%.csv").unwrap(),
            "https://b.s3.eu-west-1.amazonaws.com/a%3D1/c%20d%23%25.csv"
        );
        assert_eq!(
            address("cn-north-1", "S3://b.c/k").unwrap(),
            "https://s3.cn-north-1.amazonaws.com.cn/b.c/k"
        );
        assert!(address("a/", "s3://b/k").is_err());
        assert!(!address("a", "s3://key:hush@b/k").unwrap_err().to_string().contains("hush"));
    }
}
