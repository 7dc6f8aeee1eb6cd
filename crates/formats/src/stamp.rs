//! Tells whether a file is still the one that something was derived from.

use std::fs::Metadata;
use std::path::Path;

use crate::format::Format;
use crate::input::Input;

#[derive(Clone)]
pub struct FileStamp {
    /// Which table it is, and how its geometry is read.
    pub identity: String,
    /// Differs whenever the file, or one that is read with it, has been written.
    pub version: String,
}

impl FileStamp {
    pub(crate) fn of_remote(input: &Input) -> Option<Self> {
        let [identity, version] = input.is_remote().then(|| input.ranges().ok()?.url_and_version())??;
        Some(Self { identity, version })
    }

    pub(crate) fn of(path: &Path, format: Format) -> Option<Self> {
        let mut files = vec![path.to_owned()];
        match format {
            Format::Shapefile => {
                files.extend(["dbf", "DBF", "shx", "SHX"].map(|ending| path.with_extension(ending)));
            }
            Format::GeoPackage => files.push(path.with_file_name({
                let mut name = path.file_name()?.to_owned();
                name.push("-wal");
                name
            })),
            _ => {}
        }
        let version =
            |path: &Path| path.metadata().ok().filter(|file| file.len() > 0).map(|file| version(&file));
        let versions: Vec<_> = files.iter().map(|path| version(path)).collect();
        Some(Self {
            identity: format!("{:?}", path.canonicalize().ok()?.as_os_str().as_encoded_bytes()),
            version: format!("{versions:?}"),
        })
    }
}

fn version(file: &Metadata) -> String {
    // Tools can put the time of writing back, but not that of the last change to the inode.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = file.created().ok();
    format!("{:?}", (file.len(), file.modified().ok(), changed))
}
