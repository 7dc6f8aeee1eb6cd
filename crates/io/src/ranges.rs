//! Reading parts of a file, wherever it is, and noticing when it changes.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use mapsieve_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use ureq::http::{Response, StatusCode};

use crate::http::{self, Client};
use crate::retry::RequestFailure;

/// A file that can be read at any offset: in memory, on disk or on a server.
pub trait Ranges: Send + Sync {
    /// Reads `length` bytes from `offset`, or fewer at the end of the file.
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>>;

    /// The file's length. A remote file knows it after its first read, if its server tells.
    fn length(&self) -> Option<u64>;

    fn is_remote(&self) -> bool {
        false
    }
}

impl Ranges for &'static [u8] {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let rest = self.get(offset as usize..).unwrap_or_default();
        Ok(rest[..rest.len().min(length as usize)].to_vec())
    }

    fn length(&self) -> Option<u64> {
        Some(self.len() as u64)
    }
}

/// A file's length, and when it was last written.
pub type Version = (u64, Option<SystemTime>);

/// A file on disk, whose reads fail once it has changed.
pub struct FileRanges {
    file: Mutex<File>,
    path: PathBuf,
    version: Version,
}

impl FileRanges {
    pub fn open(path: &Path) -> Result<Self> {
        Self::reopen(path, Self::version(path)?)
    }

    /// Opens a file whose reads fail unless it still has this `version`.
    pub fn reopen(path: &Path, version: Version) -> Result<Self> {
        Ok(Self { file: Mutex::new(File::open(path)?), path: path.into(), version })
    }

    pub fn version(path: &Path) -> Result<Version> {
        let metadata = fs::metadata(path)?;
        Ok((metadata.len(), metadata.modified().ok()))
    }
}

impl Ranges for FileRanges {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        if Self::version(&self.path).map_err(|error| error.about("the file is gone"))? != self.version {
            return Err(Error::new(ErrorKind::Changed, "the file changed on disk while it was open"));
        }
        let (end, _) = self.version;
        read_at(&mut self.file.lock(), end, offset, length)
    }

    fn length(&self) -> Option<u64> {
        let (length, _) = self.version;
        Some(length)
    }
}

/// Reads up to `length` bytes from `offset` of a file that ends at `end`.
pub fn read_at(file: &mut File, end: u64, offset: u64, length: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length.min(end.saturating_sub(offset)) as usize];
    file.seek(SeekFrom::Start(offset.min(end)))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// What tells one state of a remote file from another.
#[derive(Clone, PartialEq)]
struct RemoteVersion {
    etag: Option<String>,
    length: Option<u64>,
}

/// A file on a server that honours `Range` requests. Its reads fail once it has changed.
pub struct HttpRanges {
    url: String,
    client: Client,
    /// The version in the first response.
    version: OnceLock<RemoteVersion>,
}

impl HttpRanges {
    pub fn new(url: &str, client: Client) -> Self {
        Self { url: url.into(), client, version: OnceLock::new() }
    }

    fn read_response(
        &self,
        response: Response<ureq::Body>,
        offset: u64,
        length: u64,
    ) -> Result<Vec<u8>, RequestFailure> {
        let content_range = http::header(&response, "content-range").unwrap_or_default();
        let total = content_range.rsplit('/').next().and_then(|total| total.parse().ok());
        let changed = || Error::new(ErrorKind::Changed, "the file changed on the server while it was open");
        match response.status() {
            StatusCode::PARTIAL_CONTENT if content_range.starts_with(&format!("bytes {offset}-")) => {}
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => {
                let error = Error::io("the server ignores Range requests, so the download was stopped");
                return Err(error
                    .with_advice("use a server that supports them, or download the file")
                    .into());
            }
            StatusCode::RANGE_NOT_SATISFIABLE if self.length().is_some_and(|known| offset < known) => {
                return Err(changed().into());
            }
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(Vec::new()),
            status => return Err(http::status_error(status).into()),
        }
        let version =
            RemoteVersion { etag: http::header(&response, "etag").map(String::from), length: total };
        if *self.version.get_or_init(|| version.clone()) != version {
            return Err(changed().into());
        }
        http::read_body(response, length)
    }
}

impl Ranges for HttpRanges {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        if length == 0 {
            return Ok(Vec::new());
        }
        let range = format!("bytes={offset}-{}", offset.saturating_add(length - 1));
        self.client.fetch(&self.url, Some(&range), |response| self.read_response(response, offset, length))
    }

    fn length(&self) -> Option<u64> {
        self.version.get()?.length
    }

    fn is_remote(&self) -> bool {
        true
    }
}
