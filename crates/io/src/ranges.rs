//! Reading parts of a file, wherever it is, and noticing when it changes.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use mapsieve_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt};

/// A file that can be read at any offset: in memory, on disk or on a server.
pub trait Ranges: Send + Sync {
    /// Reads `length` bytes from `offset`, or fewer at the end of the file.
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>>;

    /// The file's length. A remote file knows it after its first read, if its server tells.
    fn length(&self) -> Option<u64>;

    /// Its length, for which a server may have to be asked.
    fn ask_length(&self) -> Result<u64> {
        if self.length().is_none() {
            self.read(0, 1)?;
        }
        self.length().ok_or_else(|| Error::io("it is empty, or the server does not tell its length"))
    }

    fn is_remote(&self) -> bool {
        false
    }

    /// The address of a remote file, and what differs whenever it is written, if its server has told that.
    fn url_and_version(&self) -> Option<[String; 2]> {
        None
    }
}

impl<T: Ranges> Ranges for Arc<T> {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        T::read(self, offset, length)
    }

    fn length(&self) -> Option<u64> {
        T::length(self)
    }

    fn is_remote(&self) -> bool {
        T::is_remote(self)
    }

    fn url_and_version(&self) -> Option<[String; 2]> {
        T::url_and_version(self)
    }
}

impl Ranges for Vec<u8> {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        Ranges::read(&self.as_slice(), offset, length)
    }

    fn length(&self) -> Option<u64> {
        Some(self.len() as u64)
    }
}

impl Ranges for &[u8] {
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

/// A file that many threads read at once. It does not notice changes, so its reader must check what it gets.
pub struct SharedFile {
    file: RandomAccessFile,
    length: u64,
}

impl SharedFile {
    pub fn new(file: File) -> Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: RandomAccessFile::try_new(file)? })
    }
}

impl Ranges for SharedFile {
    fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.length.saturating_sub(offset)) as usize];
        self.file.read_exact_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    fn length(&self) -> Option<u64> {
        Some(self.length)
    }
}
