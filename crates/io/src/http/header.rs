//! A request header that the user gave.

use std::str::FromStr;

use ureq::http::{HeaderName, HeaderValue};

/// It is parsed from `Name: value`. Its value is hidden from `Debug`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub(super) name: HeaderName,
    pub(super) value: HeaderValue,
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
