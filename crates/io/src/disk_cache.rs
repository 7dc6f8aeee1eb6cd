//! The folder in which things are kept between runs.
//!
//! Each kind of content has a subfolder whose name ends in the version of its format, such as `http-v1`. Its entries
//! are files that are named by a hash. Nothing else is ever counted or removed, since the user may pick any folder.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use aws_lc_rs::digest::{SHA256, digest};
use etcetera::BaseStrategy;
use mapsieve_core::{Error, Result};
use tempfile::NamedTempFile;

const UNFINISHED_PREFIX: &str = ".mapsieve";

/// A living process writes to its unfinished entry more often than this.
const ABANDONED_AFTER: Duration = Duration::from_mins(10);

/// The least that a file takes on disk.
const BLOCK_BYTES: u64 = 4096;

/// A kind of content.
#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    pub description: &'static str,
    version: u32,
    pub max_bytes: u64,
}

pub const HTTP: Kind =
    Kind { name: "http", description: "tiles and downloads", version: 1, max_bytes: 5_000_000_000 };

pub const INDEX: Kind =
    Kind { name: "index", description: "indexes of large layers", version: 2, max_bytes: 40_000_000_000 };

pub const FIELDS: Kind =
    Kind { name: "fields", description: "their fields", version: 1, max_bytes: 20_000_000_000 };

pub const KINDS: [Kind; 3] = [HTTP, INDEX, FIELDS];

static ROOT: OnceLock<PathBuf> = OnceLock::new();

/// Has this process keep things below `root`. Until then it keeps nothing.
pub fn set_root(root: &Path) {
    _ = ROOT.set(root.into());
}

pub fn root() -> Option<&'static Path> {
    ROOT.get().map(PathBuf::as_path)
}

/// The system's usual place for this program's cache.
pub fn default_folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join("mapsieve"))
}

/// The name of an entry. What it was made from cannot be recovered from it.
pub struct Key(String);

impl Key {
    pub fn of(identity: &[u8]) -> Self {
        let mut name = String::new();
        digest(&SHA256, identity).as_ref().iter().for_each(|byte| _ = write!(name, "{byte:02x}"));
        Self(name)
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.0
    }
}

/// The entries of one kind. Several processes may use them at once.
pub struct DiskCache {
    root: PathBuf,
    kind: Kind,
    /// How much more may be written before the folder is measured again.
    allowance: AtomicU64,
}

struct Entry {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl DiskCache {
    /// Nothing is created until something is stored.
    pub fn new(root: &Path, kind: Kind) -> Self {
        Self { root: root.into(), kind, allowance: AtomicU64::new(0) }
    }

    fn folder(&self) -> PathBuf {
        self.root.join(format!("{}-v{}", self.kind.name, self.kind.version))
    }

    /// Opens an entry, which then counts as recently used.
    pub fn open(&self, key: &Key) -> Option<File> {
        let path = self.folder().join(&key.0);
        let file = File::options().read(true).write(true).open(&path).or_else(|_| File::open(&path)).ok()?;
        _ = file.set_modified(SystemTime::now());
        Some(file)
    }

    pub fn remove(&self, key: &Key) {
        _ = fs::remove_file(self.folder().join(&key.0));
    }

    /// Whether an entry is small enough to be kept without driving out most others.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        bytes <= self.kind.max_bytes / 4
    }

    /// Adds or replaces an entry, which only its owner can read. It is not flushed, so its reader must check it.
    pub fn store(&self, key: &Key, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let mut file = self.create()?;
        write(file.as_file_mut())?;
        self.keep(key, file)
    }

    pub fn create_folder(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(self.folder()).map(|()| self.folder())
    }

    /// Starts an entry, which goes when it is dropped unless it is given to [`Self::keep`].
    pub fn create(&self) -> io::Result<NamedTempFile> {
        tempfile::Builder::new().prefix(UNFINISHED_PREFIX).tempfile_in(self.create_folder()?)
    }

    pub fn keep(&self, key: &Key, file: NamedTempFile) -> io::Result<()> {
        let bytes = file.persist(self.folder().join(&key.0))?.metadata()?.len().next_multiple_of(BLOCK_BYTES);
        let step = self.kind.max_bytes / 16;
        let spend = |left: u64| Some(left.checked_sub(bytes).unwrap_or(step));
        if self.allowance.fetch_update(Relaxed, Relaxed, spend).is_ok_and(|left| left < bytes) {
            self.shrink_to(self.kind.max_bytes - step);
        }
        Ok(())
    }

    /// Removes what killed processes have left unfinished.
    pub fn remove_abandoned(&self) {
        let is_unfinished = |entry: &Entry| {
            entry.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(UNFINISHED_PREFIX))
        };
        for entry in self.entries().into_iter().filter(is_unfinished) {
            if entry.used.elapsed().is_ok_and(|idle| idle > ABANDONED_AFTER) {
                _ = fs::remove_file(entry.path);
            }
        }
    }

    /// Removes the entries that were used longest ago.
    fn shrink_to(&self, limit: u64) {
        let mut entries = self.entries();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        let mut total = 0;
        for entry in entries {
            total += entry.bytes.next_multiple_of(BLOCK_BYTES);
            if total > limit {
                _ = fs::remove_file(entry.path);
            }
        }
    }

    /// The entries in every version of the format, with what a killed process left unfinished.
    fn entries(&self) -> Vec<Entry> {
        let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let prefix = format!("{}-v", self.kind.name);
        let is_version =
            |name: &str| name.strip_prefix(&prefix).is_some_and(|end| end.parse::<u32>().is_ok());
        let is_entry = |name: &str| {
            name.starts_with(UNFINISHED_PREFIX)
                || name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let folders = list(&self.root).filter(|folder| folder.file_name().to_str().is_some_and(is_version));
        let files = folders.flat_map(|folder| list(&folder.path()));
        let entry = |file: fs::DirEntry| {
            let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
            Some(Entry { used: metadata.modified().ok()?, bytes: metadata.len(), path: file.path() })
        };
        files.filter(|file| file.file_name().to_str().is_some_and(is_entry)).filter_map(entry).collect()
    }

    /// The number of entries, and their bytes.
    pub fn usage(&self) -> (u64, u64) {
        let entries = self.entries();
        (entries.len() as u64, entries.iter().map(|entry| entry.bytes).sum())
    }

    pub fn clear(&self) -> Result<()> {
        self.entries().iter().try_for_each(|entry| match fs::remove_file(&entry.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::io(cause).about(entry.path.display()))
            }
            _ => Ok(()),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_unfinished_entries_that_have_lain_idle_are_abandoned() {
        let root = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(root.path(), INDEX);
        cache.store(&Key::of(b"a"), |file| file.set_modified(SystemTime::UNIX_EPOCH)).unwrap();
        let [idle, busy] = [(); 2].map(|()| cache.create().unwrap());
        idle.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        cache.remove_abandoned();
        assert!(!idle.path().exists() && busy.path().exists() && cache.open(&Key::of(b"a")).is_some());
    }

    #[test]
    fn the_least_recently_used_entries_go_and_no_foreign_file_does() {
        let root = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(root.path(), Kind { max_bytes: 32 * BLOCK_BYTES, ..HTTP });
        fs::create_dir(cache.folder()).unwrap();
        let foreign = [root.path().join("a".repeat(64)), cache.folder().join("notes.txt")];
        for path in &foreign {
            fs::write(path, "mine").unwrap();
        }
        for number in 0..100_u8 {
            let write = |file: &mut File| {
                file.write_all(&[number; BLOCK_BYTES as usize])?;
                file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number.into()))
            };
            cache.store(&Key::of(&[number]), write).unwrap();
            assert!(cache.open(&Key::of(&[0])).is_some() && cache.usage().1 <= 32 * BLOCK_BYTES);
        }
        assert!(cache.open(&Key::of(&[1])).is_none() && cache.open(&Key::of(&[80])).is_some());
        cache.clear().unwrap();
        assert!(cache.usage() == (0, 0) && foreign.iter().all(|path| path.exists()));
    }
}
