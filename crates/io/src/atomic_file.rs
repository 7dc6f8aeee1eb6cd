//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};

const TEMPORARY_PREFIX: &str = ".mapsieve";

const MAX_LINKS: usize = 40;

/// The temporary paths that [`remove_unfinished`] removes.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary file beside its destination. It is removed unless it is published.
pub struct AtomicFile {
    file: NamedTempFile,
    /// Where any symbolic links lead, so that they stay links.
    destination: PathBuf,
    /// The destination is a device or a pipe, which is written to and not replaced.
    is_stream: bool,
}

impl AtomicFile {
    pub fn beside(destination: &Path) -> Result<Self> {
        let former = fs::metadata(destination).ok();
        let is_stream = former.as_ref().is_some_and(|former| !former.is_file() && !former.is_dir());
        let destination = if is_stream { destination.into() } else { follow_links(destination)? };
        let folder = if is_stream { std::env::temp_dir() } else { folder_of(&destination).into() };
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_PREFIX);
        // A temporary file is private. That suits one which gets its permissions from the file that it replaces,
        // while a new file is opened by hand to get the usual ones.
        let file = match former {
            Some(_) => builder.tempfile_in(folder)?,
            None => builder.make_in(folder, |path| File::create_new(path))?,
        };
        register_unfinished(file.path());
        Ok(Self { file, destination, is_stream })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Flushes the file to disk and renames it to its destination.
    pub fn publish(self) -> Result<()> {
        if self.is_stream {
            let mut stream = File::options().write(true).open(&self.destination)?;
            return Ok(std::io::copy(&mut File::open(self.path())?, &mut stream).map(drop)?);
        }
        self.file().sync_all()?;
        copy_permissions(&self.destination, self.path());
        crate::inputs::back_up(&self.destination)?;
        self.file.persist(self.destination).map(drop).map_err(|failure| Error::io(failure.error))
    }
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    Err(Error::io("its symbolic links form a circle"))
}

/// Failures are ignored, since some file systems have no permissions and few users may give a file away.
fn copy_permissions(from: &Path, to: &Path) {
    let Ok(former) = fs::metadata(from) else { return };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        _ = chown(to, Some(former.uid()), Some(former.gid()))
            .or_else(|_| chown(to, None, Some(former.gid())));
    }
    _ = fs::set_permissions(to, former.permissions());
}

/// A temporary folder beside its destination. It is removed unless it is published.
pub struct AtomicFolder {
    folder: TempDir,
    destination: PathBuf,
}

impl AtomicFolder {
    /// Fails if the destination holds a file whose name `is_replaceable` rejects.
    pub fn beside(destination: &Path, is_replaceable: fn(&str) -> bool) -> Result<Self> {
        let taken = || {
            Error::usage(format!("{} holds other files", destination.display()))
                .with_advice("name a new folder")
        };
        if destination.exists() {
            for entry in fs::read_dir(destination).map_err(|_| taken())? {
                if !entry?.file_name().to_str().is_some_and(is_replaceable) {
                    return Err(taken());
                }
            }
        }
        let destination = destination.canonicalize().or_else(|_| follow_links(destination))?;
        let folder = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(folder_of(&destination))?;
        register_unfinished(folder.path());
        Ok(Self { folder, destination })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Renames the folder to its destination, and removes the folder that was there.
    pub fn publish(self) -> Result<()> {
        let former =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(folder_of(&self.destination))?;
        if self.destination.exists() {
            copy_permissions(&self.destination, self.path());
            fs::rename(&self.destination, former.path().join("former"))?;
        }
        Ok(fs::rename(self.path(), &self.destination)?)
    }
}

/// The folder that holds `path`, which is `.` for a bare file name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn register_unfinished(path: &Path) {
    let mut unfinished = UNFINISHED.lock();
    unfinished.retain(|path| path.exists());
    unfinished.push(path.into());
}

/// Removes every file and folder that is still being written. A program calls this before it exits on an
/// interrupt, since no destructor runs then.
pub fn remove_unfinished() {
    for path in UNFINISHED.lock().iter() {
        _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
}

/// Writes beside `path` and then renames, so that a failure leaves any existing file whole.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || {
        let file = AtomicFile::beside(path)?;
        let mut writer = BufWriter::new(file.file());
        write(&mut writer)?;
        writer.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        file.publish()
    };
    attempt().map_err(|error| error.about(format_args!("cannot write {}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unfinished_files_and_folders_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        write_atomically(&path("whole"), |_| Ok(())).unwrap();
        let _file = AtomicFile::beside(&path("file")).unwrap();
        let _folder = AtomicFolder::beside(&path("folder"), |_| true).unwrap();
        remove_unfinished();
        assert!(path("whole").exists() && fs::read_dir(folder.path()).unwrap().count() == 1);
    }
}
