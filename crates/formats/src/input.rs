//! Random access to the bytes of a file, a pipe or a URL.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use encoding_rs::Encoding;
use mapsieve_core::{Error, Result};
use mapsieve_io::ranges::{FileRanges, Ranges, Version};
use parking_lot::Mutex;

/// The most bytes that are copied to disk from a pipe, a download or a zip archive.
const MAX_SPOOL_BYTES: u64 = 256 << 30;

/// The most bytes in one HTTP request, which must end within the client's time limit even on a slow line.
const MAX_REQUEST_BYTES: u64 = 4 << 20;

/// The most bytes of a text that has to be parsed as a whole.
const MAX_WHOLE_BYTES: usize = 1 << 30;

/// A path that stays valid while this is held. It may be that of a temporary copy.
#[derive(Clone)]
pub struct DiskPath(Arc<dyn AsRef<Path> + Send + Sync>);

impl std::ops::Deref for DiskPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        (*self.0).as_ref()
    }
}

#[derive(Clone)]
enum Store {
    /// A file that is opened for each use, so that a layer may have more files than a process may have open.
    Path {
        path: PathBuf,
        version: Version,
    },
    Open(Arc<dyn Ranges>),
    /// An Arrow stream that has been decoded. Its bytes are only those of the schema.
    Decoded {
        schema: Arc<dyn Ranges>,
        batches: Arc<[RecordBatch]>,
    },
}

#[derive(Clone)]
pub struct Input {
    store: Store,
    length: u64,
    /// The encoding of its text, if that is known and has no byte order mark.
    encoding: Option<&'static Encoding>,
}

impl Input {
    pub fn file(path: &Path) -> Result<Self> {
        let file = File::open(path)
            .map_err(|cause| Error::io(cause).about("cannot open it").with_advice("check the path"))?;
        if !file.metadata()?.is_file() {
            return Self::spool(file);
        }
        let version = FileRanges::version(path)?;
        Ok(Self {
            store: Store::Path { path: path.into(), version },
            length: file.metadata()?.len(),
            encoding: None,
        })
    }

    /// Opens standard input. It is read once, however often it is opened.
    pub fn stdin() -> Result<Self> {
        static SPOOLED: OnceLock<Result<Input>> = OnceLock::new();
        SPOOLED.get_or_init(|| Self::spool(io::stdin().lock())).clone()
    }

    /// Copies a stream to a file without a name, which goes when the process does.
    pub fn spool(stream: impl Read) -> Result<Self> {
        let mut file = Self::temporary_file()?;
        if io::copy(&mut stream.take(MAX_SPOOL_BYTES + 1), &mut file)? > MAX_SPOOL_BYTES {
            return Err(Error::io("it is longer than the 256 GiB that are copied to the temporary folder"));
        }
        Self::of_temporary(file)
    }

    pub(super) fn temporary_file() -> Result<File> {
        tempfile::tempfile().map_err(|cause| Error::io(cause).about("the temporary folder"))
    }

    /// Reads what has been written to a [`Self::temporary_file`].
    pub(super) fn of_temporary(file: File) -> Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self {
            store: Store::Open(Arc::new(Spool { file: Mutex::new(file), length })),
            length,
            encoding: None,
        })
    }

    pub(super) fn of_batches(schema: Vec<u8>, batches: Arc<[RecordBatch]>) -> Self {
        let length = schema.len() as u64;
        Self { store: Store::Decoded { schema: Arc::new(schema), batches }, length, encoding: None }
    }

    pub(super) fn batches(&self) -> Option<&[RecordBatch]> {
        if let Store::Decoded { batches, .. } = &self.store { Some(batches) } else { None }
    }

    pub fn remote(ranges: Arc<dyn Ranges>) -> Result<Self> {
        let length = ranges.ask_length()?;
        Ok(Self { store: Store::Open(ranges), length, encoding: None })
    }

    pub(super) fn with_encoding(self, encoding: Option<&'static Encoding>) -> Self {
        Self { encoding, ..self }
    }

    pub(super) fn encoding(&self) -> Option<&'static Encoding> {
        self.encoding
    }

    /// The same input, with one byte changed.
    pub(super) fn with_byte(self, offset: u64, byte: u8) -> Result<Self> {
        Ok(Self { store: Store::Open(Arc::new(Patched { ranges: self.ranges()?, offset, byte })), ..self })
    }

    /// Its path, or that of a temporary copy, for a library that takes nothing else.
    pub(super) fn on_disk(&self) -> Result<DiskPath> {
        if let Some(path) = self.path() {
            return Ok(DiskPath(Arc::new(path.to_owned())));
        }
        let mut copy =
            tempfile::NamedTempFile::new().map_err(|cause| Error::io(cause).about("the temporary folder"))?;
        io::copy(&mut self.reader()?, &mut copy)?;
        Ok(DiskPath(Arc::new(copy.into_temp_path())))
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Store::Path { path, .. } = &self.store { Some(path) } else { None }
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(&self.store, Store::Open(ranges) if ranges.is_remote())
    }

    pub(super) fn ranges(&self) -> Result<Arc<dyn Ranges>> {
        Ok(match &self.store {
            Store::Path { path, version } => Arc::new(FileRanges::reopen(path, *version)?),
            Store::Open(ranges) | Store::Decoded { schema: ranges, .. } => ranges.clone(),
        })
    }

    /// Reads exactly `length` bytes from `offset`.
    pub(super) fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let end = offset.checked_add(length).filter(|&end| end <= self.length).ok_or_else(cut_short)?;
        let ranges = self.ranges()?;
        let step = if self.is_remote() { MAX_REQUEST_BYTES } else { u64::MAX };
        let mut bytes = ranges.read(offset, length.min(step))?;
        for start in (offset.saturating_add(step)..end).step_by(step as usize) {
            bytes.extend(ranges.read(start, step.min(end - start))?);
        }
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(cut_short()) }
    }

    pub(super) fn reader(&self) -> Result<BufReader<RangeReader>> {
        Ok(BufReader::with_capacity(1 << 16, RangeReader::new(self.ranges()?, 0)))
    }

    /// Streams its bytes, inflating them if they are compressed with gzip or Zstandard.
    pub(super) fn inflated(&self) -> Result<TextReader> {
        // Each read from a server waits for its answer.
        let capacity = if self.is_remote() { 1 << 20 } else { 1 << 16 };
        let reader = BufReader::with_capacity(capacity, RangeReader::new(self.ranges()?, 0));
        let progress = reader.get_ref().progress();
        let bytes: Box<dyn Read + Send> = match self.ranges()?.read(0, 4)?[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                Box::new(zstd::Decoder::with_buffer(reader)?)
            }
            _ => Box::new(reader),
        };
        Ok(TextReader { bytes, progress, allowance: usize::MAX })
    }

    /// Streams it as UTF-8. It may be compressed, and may have a byte order mark.
    pub(super) fn text(&self) -> Result<TextReader> {
        let inflated = self.inflated()?;
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let encoding = self.encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        decoder
            .encoding(encoding)
            .bom_override(encoding.is_some())
            .utf8_passthru(encoding.is_none())
            .strip_bom(true);
        Ok(TextReader { bytes: Box::new(decoder.build(inflated.bytes)), ..inflated })
    }

    /// The first bytes of its text.
    pub(super) fn head(&self, length: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.text()?.read_more(&mut start, length)?;
        Ok(start)
    }

    pub(super) fn whole_text(&self) -> Result<Vec<u8>> {
        let (mut text, mut bytes) = (self.text()?, Vec::new());
        while text.read_more(&mut bytes, 1 << 22)? {
            if bytes.len() > MAX_WHOLE_BYTES {
                return Err(Error::malformed("it is longer than 1 GiB, which is the limit for this format"));
            }
        }
        Ok(bytes)
    }
}

pub fn cut_short() -> Error {
    Error::malformed("the file is cut short").with_advice("copy or download it again")
}

pub struct TextReader {
    bytes: Box<dyn Read + Send>,
    pub progress: Box<dyn Fn() -> f64 + Send>,
    /// The bytes that may be read before reading fails.
    allowance: usize,
}

impl Read for TextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        self.allowance = self
            .allowance
            .checked_sub(length)
            .ok_or_else(|| io::Error::other("a value in it is too long"))?;
        Ok(length)
    }
}

impl TextReader {
    /// Makes [`Read`] fail after this many more bytes, for a parser that has no limit of its own.
    pub fn limit_next(&mut self, bytes: usize) {
        self.allowance = bytes;
    }

    /// Appends up to `length` bytes, and says whether there were any.
    pub fn read_more(&mut self, buffer: &mut Vec<u8>, length: usize) -> Result<bool> {
        buffer.reserve(length);
        match self.bytes.by_ref().take(length as u64).read_to_end(buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(cut_short()),
            read => Ok(read? > 0),
        }
    }
}

/// The temporary copy of a stream.
struct Spool {
    file: Mutex<File>,
    length: u64,
}

impl Ranges for Spool {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        mapsieve_io::ranges::read_at(&mut self.file.lock(), self.length, offset, length)
    }

    fn length(&self) -> Option<u64> {
        Some(self.length)
    }
}

struct Patched {
    ranges: Arc<dyn Ranges>,
    offset: u64,
    byte: u8,
}

impl Ranges for Patched {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = self.ranges.read(offset, length)?;
        if let Some(byte) = self.offset.checked_sub(offset).and_then(|at| bytes.get_mut(at as usize)) {
            *byte = self.byte;
        }
        Ok(bytes)
    }

    fn length(&self) -> Option<u64> {
        self.ranges.length()
    }
}

/// Reads [`Ranges`] as a seekable stream.
pub struct RangeReader {
    ranges: Arc<dyn Ranges>,
    offset: Arc<AtomicU64>,
}

impl RangeReader {
    pub fn new(ranges: Arc<dyn Ranges>, offset: u64) -> Self {
        Self { ranges, offset: Arc::new(offset.into()) }
    }

    /// Returns a function that tells which share of the file has been read. It works after the reader has moved.
    pub fn progress(&self) -> Box<dyn Fn() -> f64 + Send> {
        let (offset, length) = (self.offset.clone(), self.ranges.length().unwrap_or(0).max(1));
        Box::new(move || offset.load(Ordering::Relaxed) as f64 / length as f64)
    }
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = MAX_REQUEST_BYTES.min(buffer.len() as u64);
        let bytes =
            self.ranges.read(self.offset.load(Ordering::Relaxed), length).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(bytes.len())
    }
}

impl Seek for RangeReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => self.offset.load(Ordering::Relaxed).checked_add_signed(by),
            SeekFrom::End(by) => self.ranges.length().and_then(|length| length.checked_add_signed(by)),
        };
        let offset = offset.ok_or(io::ErrorKind::UnexpectedEof)?;
        self.offset.store(offset, Ordering::Relaxed);
        Ok(offset)
    }
}
