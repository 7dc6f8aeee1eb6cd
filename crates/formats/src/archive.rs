//! The files in a zip archive.

use std::io::{BufReader, Read};

use mapsieve_core::{Error, Result};

use crate::input::{Input, RangeReader};

/// How many times its size an archive may unpack to. Deflate reaches about 1,000, and only on pure padding.
const MAX_RATIO: u64 = 1100;

pub struct Archive {
    zip: zip::ZipArchive<BufReader<RangeReader>>,
    /// The path of each entry.
    pub names: Vec<String>,
    /// The bytes that may still be unpacked.
    allowance: u64,
    input: Input,
}

fn damaged(cause: zip::result::ZipError) -> Error {
    Error::malformed("the zip archive is cut short or cannot be read").caused_by(cause)
}

impl Archive {
    pub fn open(input: &Input) -> Result<Self> {
        let mut zip = zip::ZipArchive::new(input.reader()?).map_err(damaged)?;
        let mut names = Vec::new();
        for index in 0..zip.len() {
            names.push(
                String::from_utf8_lossy(zip.by_index_raw(index).map_err(damaged)?.name_raw())
                    .replace('\\', "/"),
            );
        }
        Ok(Self { zip, names, allowance: MAX_RATIO.saturating_mul(input.length()), input: input.clone() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// Whether it is a file of Excel or of OpenDocument.
    pub fn is_workbook(&self) -> bool {
        self.has("xl/workbook.xml")
            || self.has("xl/workbook.bin")
            || self.has("mimetype") && self.has("content.xml")
    }

    /// Unpacks the file of a name, in any case, if there is one.
    pub fn extract(&mut self, name: &str) -> Result<Option<Input>> {
        let exact = self.names.iter().position(|known| known == name);
        let Some(index) =
            exact.or_else(|| self.names.iter().position(|known| known.eq_ignore_ascii_case(name)))
        else {
            return Ok(None);
        };
        let file = Input::spool(self.zip.by_index(index).map_err(damaged)?.take(self.allowance + 1))?;
        let too_large = || Error::malformed(format!("it unpacks to more than {MAX_RATIO} times its size"));
        self.allowance = self.allowance.checked_sub(file.length()).ok_or_else(too_large)?;
        Ok(Some(file.with_encoding(self.input.encoding())))
    }
}
