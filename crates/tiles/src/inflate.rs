//! Decompression, with a cap on the result.

use std::io::Read;

use mapsieve_core::{Error, Result};

/// The most that a tile, a directory or metadata may hold, stored or inflated.
pub const MAX_BYTES: u64 = 64 << 20;

/// A tile's inflated bytes, and their length as stored.
#[derive(Clone)]
pub struct TileBytes {
    pub raw: Vec<u8>,
    pub stored_len: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zlib,
    Zstd,
    Brotli,
}

impl Compression {
    pub fn inflate(self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let damaged = |cause: std::io::Error| {
            Error::malformed(cause).about(format_args!("its {self:?} data is damaged"))
        };
        let reader: Box<dyn Read> = match self {
            Self::None => return Ok(bytes),
            Self::Gzip => Box::new(flate2::bufread::GzDecoder::new(&bytes[..])),
            Self::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(&bytes[..])),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(&bytes[..]).map_err(damaged)?),
            Self::Brotli => Box::new(brotli_decompressor::Decompressor::new(&bytes[..], 4096)),
        };
        read_or(reader, damaged)
    }
}

/// Reads to the end, and fails if that is more than [`MAX_BYTES`].
pub fn read_capped(reader: impl Read) -> Result<Vec<u8>> {
    read_or(reader, Error::io)
}

fn read_or(reader: impl Read, failed: impl Fn(std::io::Error) -> Error) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(failed)?;
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::malformed(format!("it holds more than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(())
}

/// Inflates a tile by what its first bytes say, since containers misstate or omit the compression.
pub fn tile(bytes: Vec<u8>) -> Result<TileBytes> {
    let stored_len = bytes.len() as u64;
    let raw = match bytes[..] {
        [0x1f, 0x8b, ..] => Compression::Gzip.inflate(bytes),
        [0x78, ..] => Compression::Zlib.inflate(bytes),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Compression::Zstd.inflate(bytes),
        // The tag of a layer, or no layer at all.
        [0x1a, ..] | [] => Ok(bytes),
        // Brotli has no signature. If this is something else, the decoder will say what.
        _ => match Compression::Brotli.inflate(bytes.clone()) {
            Ok(raw) if raw.first() == Some(&0x1a) => Ok(raw),
            _ => Ok(bytes),
        },
    };
    Ok(TileBytes { raw: raw?, stored_len })
}
