//! Cutting CSV between records, without parsing it.

use mapsieve_core::{Error, Result};

use super::csv_syntax::{SPACES, Stretch, Syntax, stretches};
use crate::input::TextReader;
use crate::table::{MAX_COLUMNS, MAX_ROW_BYTES, PIECE_BYTES};

/// A spreadsheet may pad its rows with empty fields, up to its own number of columns.
const MAX_FIELDS: usize = 2 * MAX_COLUMNS;

pub struct Blocks {
    pub text: TextReader,
    syntax: Syntax,
    rest: Vec<u8>,
}

impl Blocks {
    pub fn new(text: TextReader, syntax: Syntax) -> Self {
        Self { text, syntax, rest: Vec::new() }
    }

    /// Reads the next block of whole records.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let mut block = std::mem::take(&mut self.rest);
        loop {
            let wanted = PIECE_BYTES.max(block.len()).min(MAX_ROW_BYTES + 1 - block.len().min(MAX_ROW_BYTES));
            let has_more = self.text.read_more(&mut block, wanted)?;
            let BlockEnd { end, is_in_quotes } = last_break(&block, self.syntax, !has_more);
            if !has_more && !is_in_quotes {
                return Ok((!block.is_empty()).then_some(block));
            } else if end > 0 {
                self.rest = block.split_off(end);
                return Ok(Some(block));
            }
            let fault = if !has_more {
                "has a quote that is never closed".into()
            } else if block.len() > MAX_ROW_BYTES {
                "is longer than 256 MiB".into()
            } else if self.syntax.delimiter != SPACES && count_delimiters(&block, self.syntax) > MAX_FIELDS {
                format!("has more than {MAX_COLUMNS} columns")
            } else {
                continue;
            };
            let start = String::from_utf8_lossy(&block[..block.len().min(60)]);
            return Err(Error::malformed(format!("the row that starts with '{start}' {fault}")));
        }
    }
}

#[derive(Debug, PartialEq)]
struct BlockEnd {
    /// The offset after the last line break outside quotes, or 0 if there is none.
    end: usize,
    /// Whether the text ends within quotes.
    is_in_quotes: bool,
}

fn last_break(text: &[u8], syntax: Syntax, is_whole: bool) -> BlockEnd {
    let (mut end, mut is_in_quotes) = (0, false);
    for stretch in stretches(text, syntax, is_whole) {
        match stretch {
            Stretch::Bare(range) => {
                end = memchr::memrchr2(b'\n', b'\r', &text[range.clone()])
                    .map_or(end, |at| range.start + at + 1);
            }
            Stretch::Open(_) => is_in_quotes = true,
            Stretch::Quoted(_) | Stretch::Stray(_) => {}
        }
    }
    BlockEnd { end, is_in_quotes }
}

fn count_delimiters(text: &[u8], syntax: Syntax) -> usize {
    let count = |stretch| match stretch {
        Stretch::Bare(range) => memchr::memchr_iter(syntax.delimiter, &text[range]).count(),
        _ => 0,
    };
    stretches(text, syntax, false).map(count).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_within_quotes_end_no_record() {
        assert_eq!(
            last_break(b"a,b\n\"c\n\"\"d\n", Syntax::COMMAS, false),
            BlockEnd { end: 4, is_in_quotes: true }
        );
        assert_eq!(
            last_break(b"5\" pipe,b\n\"c\n\",d", Syntax::COMMAS, false),
            BlockEnd { end: 10, is_in_quotes: false }
        );
    }
}
