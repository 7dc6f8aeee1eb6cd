//! Reading a document that people edit: a project, a style, a camera path.

use std::io::Read;
use std::path::Path;

use mapsieve_core::{Error, Result};

use super::SourceName;
use super::http::{Client, Header};

/// UTF-8, or UTF-16 with a byte order mark as PowerShell writes it.
fn decode(bytes: impl Read, mebibytes: u64) -> Result<String> {
    let mut text = Vec::new();
    let decoded =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    decoded.take((mebibytes << 20) + 1).read_to_end(&mut text)?;
    if text.len() as u64 > mebibytes << 20 {
        return Err(Error::malformed(format!("it may be up to {mebibytes} MiB")));
    }
    String::from_utf8(text).map_err(|_| Error::malformed("it should be UTF-8 text, and is not"))
}

pub fn read(path: &Path, mebibytes: u64) -> Result<String> {
    decode(std::fs::File::open(path).map_err(|cause| Error::io(cause).about("cannot open it"))?, mebibytes)
}

pub fn fetch(name: &SourceName, headers: &[Header], mebibytes: u64) -> Result<String> {
    match name {
        SourceName::Path(path) => read(path, mebibytes),
        SourceName::Url(url) => decode(Client::new(url, headers).download(url)?, mebibytes),
        _ => Err(Error::usage("expected a file or a URL")),
    }
}
