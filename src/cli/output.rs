//! Results to standard output and to files, warnings to standard error.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::source::draft::Draft;
use crate::text::printable;

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(line: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::io(cause).about("standard output")),
        _ => Ok(()),
    }
}

pub fn warn(text: &str) {
    eprintln!("warning: {}", printable(text));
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
