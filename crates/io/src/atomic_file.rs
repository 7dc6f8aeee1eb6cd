//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Once;

use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};

/// What an interrupt has to clear away, since it runs no destructors.
static STARTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file beside its destination. It is removed unless it is published.
pub struct AtomicFile {
    file: NamedTempFile,
    destination: PathBuf,
}

impl AtomicFile {
    pub fn beside(destination: &Path) -> Result<Self> {
        // Opened by hand, since a temporary file's own permissions would keep others from reading it.
        let file = tempfile::Builder::new()
            .prefix(".mapsieve")
            .make_in(folder_of(destination), |atomic_file| File::create_new(atomic_file))?;
        note_start(file.path());
        Ok(Self { file, destination: destination.into() })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn publish(self) -> Result<()> {
        self.file().sync_all()?;
        self.file.persist(self.destination).map(drop).map_err(|failure| Error::io(failure.error))
    }
}

/// The same for a folder.
pub struct AtomicFolder {
    folder: TempDir,
    destination: PathBuf,
}

impl AtomicFolder {
    /// The destination may hold only files that are `replaceable` by their name.
    pub fn beside(destination: &Path, is_replaceable: fn(&str) -> bool) -> Result<Self> {
        let taken =
            || Error::usage(format!("{} holds other files; name a new folder", destination.display()));
        if destination.exists() {
            for entry in fs::read_dir(destination).map_err(|_| taken())? {
                entry?.file_name().to_str().is_some_and(is_replaceable).then_some(()).ok_or_else(taken)?;
            }
        }
        let destination = destination.canonicalize().unwrap_or_else(|_| destination.into());
        let folder = tempfile::Builder::new().prefix(".mapsieve").tempdir_in(folder_of(&destination))?;
        note_start(folder.path());
        Ok(Self { folder, destination })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn publish(self) -> Result<()> {
        let former = tempfile::Builder::new().prefix(".mapsieve").tempdir_in(folder_of(&self.destination))?;
        if self.destination.exists() {
            fs::rename(&self.destination, former.path().join("former"))?;
        }
        Ok(fs::rename(self.path(), &self.destination)?)
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn note_start(atomic_file: &Path) {
    static HANDLER: Once = Once::new();
    // Without the handler an interrupt leaves a hidden draft behind, which is no reason to fail.
    HANDLER.call_once(|| _ = ctrlc::set_handler(remove_drafts_and_exit));
    let mut started = STARTED.lock();
    started.retain(|path| path.exists());
    started.push(atomic_file.into());
}

fn remove_drafts_and_exit() {
    for path in STARTED.lock().iter() {
        _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    }
    std::process::exit(130);
}

/// Writes beside `path` and then renames, so that a failure leaves any existing file whole.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || {
        let atomic_file = AtomicFile::beside(path)?;
        let mut writer = BufWriter::new(atomic_file.file());
        write(&mut writer)?;
        writer.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        atomic_file.publish()
    };
    attempt().map_err(|error| error.about(format_args!("cannot write {}", path.display())))
}
