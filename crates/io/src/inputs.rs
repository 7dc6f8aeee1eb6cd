//! The files that this process has read, so that an output which replaces one of them does not destroy it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use same_file::Handle;

struct Inputs {
    files: BTreeSet<PathBuf>,
    tile_folders: BTreeSet<PathBuf>,
    /// Files that have a backup already, and now hold an output.
    replaced: BTreeSet<PathBuf>,
    /// Tells the user of a backup. None is made without it.
    tell: Option<fn(&str)>,
}

static INPUTS: Mutex<Inputs> = Mutex::new(Inputs {
    files: BTreeSet::new(),
    tile_folders: BTreeSet::new(),
    replaced: BTreeSet::new(),
    tell: None,
});

pub fn record(file: &Path) {
    INPUTS.lock().files.insert(file.into());
}

/// Records every file in the subfolders of `root`.
pub fn record_tile_folder(root: &Path) {
    INPUTS.lock().tile_folders.extend(root.canonicalize());
}

/// From now on, an input that an output replaces is kept as `NAME.bak`, and `tell` gets a sentence that says so.
pub fn keep_backups(tell: fn(&str)) {
    INPUTS.lock().tell = Some(tell);
}

impl Inputs {
    fn contains(&self, real_path: &Path) -> bool {
        let Ok(file) = Handle::from_path(real_path) else { return false };
        let is_same = |other: std::io::Result<Handle>| other.is_ok_and(|other| other == file);
        is_same(Handle::stdin())
            || real_path.ancestors().skip(2).any(|folder| self.tile_folders.contains(folder))
            // Opening a named pipe would wait for a writer.
            || self.files.iter().any(|path| path.is_file() && is_same(Handle::from_path(path)))
    }
}

/// Keeps a file that is about to be replaced, if it is an input. An earlier backup gets a number.
pub(crate) fn back_up(path: &Path) -> Result<()> {
    let mut inputs = INPUTS.lock();
    let (Some(tell), Ok(real_path)) = (inputs.tell, path.canonicalize()) else { return Ok(()) };
    if !path.is_file() || !inputs.contains(&real_path) || !inputs.replaced.insert(real_path) {
        return Ok(());
    }
    drop(inputs);
    let backup = path.with_added_extension("bak");
    let failed = |cause| {
        Error::io(format!("it is an input, and cannot be kept as {}", backup.display())).caused_by(cause)
    };
    let is_free = |path: &PathBuf| path.symlink_metadata().is_err();
    let mut numbered = (1..=u32::MAX).map(|number| backup.with_added_extension(number.to_string()));
    let mut moved = String::new();
    if !is_free(&backup)
        && let Some(older) = numbered.find(is_free)
    {
        fs::rename(&backup, &older).map_err(failed)?;
        moved = format!(", and the earlier backup as {}", older.display());
    }
    // A second name takes no space, and the file never lacks its first. Some file systems can only rename.
    fs::hard_link(path, &backup).or_else(|_| fs::rename(path, &backup)).map_err(failed)?;
    tell(&format!("{} is also an input, so it is kept as {}{moved}", path.display(), backup.display()));
    Ok(())
}
