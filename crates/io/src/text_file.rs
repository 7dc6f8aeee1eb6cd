//! Reading a document that people edit: a project, a style, a camera path.

use std::io::Read;
use std::path::Path;

use mapsieve_core::{Error, Result};

use crate::http::{Client, Header};
use crate::name::SourceName;
use crate::timeouts::Timeouts;

/// Decodes UTF-8, or UTF-16 with a byte order mark as PowerShell writes it.
fn decode(bytes: impl Read, max_mib: u64) -> Result<String> {
    let mut text = Vec::new();
    let decoded =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    decoded.take((max_mib << 20) + 1).read_to_end(&mut text)?;
    if text.len() as u64 > max_mib << 20 {
        return Err(Error::malformed(format!("it may be up to {max_mib} MiB")));
    }
    String::from_utf8(text).map_err(|_| Error::malformed("it should be UTF-8 text, and is not"))
}

/// Reads the text of a file on disk.
pub fn read(path: &Path, max_mib: u64) -> Result<String> {
    crate::inputs::record(path);
    decode(std::fs::File::open(path).map_err(|cause| Error::io(cause).about("cannot open it"))?, max_mib)
}

/// Reads the text of a file on disk or on a server.
pub fn fetch(name: &SourceName, headers: &[Header], max_mib: u64) -> Result<String> {
    match name {
        SourceName::Path(path) => read(path, max_mib),
        SourceName::Url(url) => {
            let client = Client::new(url, headers, Timeouts::default());
            decode(client.download(url, max_mib << 20)?.body.into_reader()?, max_mib)
        }
        _ => Err(Error::usage("expected a file or a URL")),
    }
}
