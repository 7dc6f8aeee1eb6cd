//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Once;

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// What an interrupt has to clear away, since it runs no destructors.
static STARTED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file beside its destination. It is removed unless it is published.
pub struct Draft {
    file: NamedTempFile,
    destination: PathBuf,
}

impl Draft {
    pub fn beside(destination: &Path) -> Result<Self> {
        static HANDLER: Once = Once::new();
        // Without the handler an interrupt leaves a hidden draft behind, which is no reason to fail.
        HANDLER.call_once(|| _ = ctrlc::set_handler(remove_drafts_and_exit));
        let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty());
        // Opened by hand, since a temporary file's own permissions would keep others from reading it.
        let file = tempfile::Builder::new()
            .prefix(".mapsieve")
            .make_in(folder.unwrap_or(Path::new(".")), |draft| File::create_new(draft))?;
        STARTED.lock().push(file.path().into());
        Ok(Self { file, destination: destination.into() })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn publish(self) -> Result<()> {
        self.file().sync_all()?;
        STARTED.lock().retain(|path| path != self.file.path());
        self.file.persist(self.destination).map(drop).map_err(|failure| Error::io(failure.error))
    }
}

fn remove_drafts_and_exit() {
    for path in STARTED.lock().iter() {
        _ = fs::remove_file(path);
    }
    std::process::exit(130);
}

/// Writes beside `path` and then renames, so that a failure leaves any existing file whole.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || {
        let draft = Draft::beside(path)?;
        let mut writer = BufWriter::new(draft.file());
        write(&mut writer)?;
        writer.into_inner().map_err(Error::io)?;
        draft.publish()
    };
    attempt().map_err(|error| error.about(format_args!("cannot write {}", path.display())))
}
