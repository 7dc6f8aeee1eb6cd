//! The body of a response, and the removal of its `Content-Encoding`.

use std::io::{self, Read, Seek, SeekFrom, Write};

use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use crate::ranges::Ranges;

/// A longer body goes to a temporary file without a name.
const MAX_BYTES_IN_MEMORY: usize = 8 << 20;

/// Beyond this length, a body may be only `MAX_INFLATION` times as long as it was when it was sent.
const FREELY_INFLATED_BYTES: u64 = 256 << 20;
const MAX_INFLATION: u64 = 200;

pub struct Body {
    file: Mutex<SpooledTempFile>,
    length: u64,
}

impl Default for Body {
    fn default() -> Self {
        Self { file: Mutex::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)), length: 0 }
    }
}

impl Body {
    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn into_reader(self) -> Result<impl Read> {
        let mut file = self.file.into_inner();
        file.rewind()?;
        Ok(file)
    }

    pub(super) fn to_vec(&self) -> Result<Vec<u8>> {
        self.read(0, self.length)
    }

    pub(super) fn copy_to(&self, out: &mut impl Write) -> io::Result<()> {
        let mut file = self.file.lock();
        file.rewind()?;
        io::copy(&mut *file, out).map(drop)
    }

    /// Appends all that `reader` gives. A failure to read is returned inside, and what came before it is kept.
    pub(super) fn append(&mut self, mut reader: impl Read) -> Result<io::Result<()>> {
        let (file, mut buffer) = (self.file.get_mut(), vec![0; 1 << 16]);
        file.seek(SeekFrom::End(0))?;
        loop {
            match reader.read(&mut buffer) {
                Ok(0) => return Ok(Ok(())),
                Ok(length) => {
                    file.write_all(&buffer[..length])
                        .map_err(|cause| Error::io(cause).about("the temporary folder"))?;
                    self.length += length as u64;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Ok(Err(cause)),
            }
        }
    }

    /// Undoes the `encodings`, which are listed in the order in which they were applied. `None` if none was.
    pub(super) fn decoded(&self, encodings: Option<&str>, limit: u64) -> Result<Option<Self>> {
        let limit = limit.min(self.length.saturating_mul(MAX_INFLATION).max(FREELY_INFLATED_BYTES));
        let mut decoded: Option<Self> = None;
        for encoding in encodings.into_iter().flat_map(|names| names.rsplit(',').take(3)) {
            decoded = decoded.as_ref().unwrap_or(self).inflated(encoding, limit)?.or(decoded);
        }
        Ok(decoded)
    }

    fn inflated(&self, encoding: &str, limit: u64) -> Result<Option<Self>> {
        let start = self.read(0, 2)?;
        let file = &mut *self.file.lock();
        file.rewind()?;
        let reader: Box<dyn Read> = match (encoding, &start[..]) {
            ("gzip" | "x-gzip", [0x1f, 0x8b]) => Box::new(flate2::read::MultiGzDecoder::new(file)),
            ("deflate", &[a, b]) if a & 15 == 8 && u16::from_be_bytes([a, b]).is_multiple_of(31) => {
                Box::new(flate2::read::ZlibDecoder::new(file))
            }
            ("deflate", [_, ..]) => Box::new(flate2::read::DeflateDecoder::new(file)),
            ("br", [_, ..]) => Box::new(brotli_decompressor::Decompressor::new(file, 1 << 16)),
            ("zstd", [0x28, 0xb5]) => Box::new(zstd::Decoder::new(file)?),
            // Static hosts often label plain files as compressed, or put a character set into this header.
            _ => return Ok(None),
        };
        let mut body = Self::default();
        let damaged =
            |cause| Error::malformed(format!("the server's {encoding} data is damaged")).caused_by(cause);
        body.append(reader.take(limit + 1))?.map_err(damaged)?;
        if body.length > limit { Err(too_long(limit).about("once inflated")) } else { Ok(Some(body)) }
    }
}

pub(super) fn too_long(limit: u64) -> Error {
    Error::malformed(format!("it holds more than the limit of {} MiB", limit >> 20))
}

impl Ranges for Body {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.length.saturating_sub(offset)) as usize];
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(offset.min(self.length)))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn length(&self) -> Option<u64> {
        Some(self.length)
    }
}
