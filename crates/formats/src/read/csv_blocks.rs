//! Cutting CSV between records, without parsing it.

use mapsieve_core::{Error, Result};

use crate::input::TextReader;
use crate::table::{MAX_ROW_BYTES, PIECE_BYTES};

pub struct Blocks {
    pub text: TextReader,
    delimiter: u8,
    rest: Vec<u8>,
}

impl Blocks {
    /// Starts at the first record, which lies `offset` bytes into the text.
    pub fn new(mut text: TextReader, delimiter: u8, offset: usize) -> Result<Self> {
        text.read_more(&mut Vec::new(), offset)?;
        Ok(Self { text, delimiter, rest: Vec::new() })
    }

    /// Reads the next block of whole records.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let mut block = std::mem::take(&mut self.rest);
        loop {
            let wanted = PIECE_BYTES.max(block.len());
            let has_more = self.text.read_more(&mut block, wanted)?;
            let BlockEnd { end, is_in_quotes } = last_break(&block, self.delimiter);
            if !has_more && !is_in_quotes {
                return Ok((!block.is_empty()).then_some(block));
            } else if end > 0 {
                self.rest = block.split_off(end);
                return Ok(Some(block));
            } else if !has_more || block.len() > MAX_ROW_BYTES {
                let start = String::from_utf8_lossy(&block[..block.len().min(60)]);
                let fault =
                    if has_more { "is longer than 256 MiB" } else { "has a quote that is never closed" };
                return Err(Error::malformed(format!("the row that starts with '{start}' {fault}")));
            }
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

fn last_break(text: &[u8], delimiter: u8) -> BlockEnd {
    // `outside` is where the current unquoted text starts, or `None` within quotes.
    let (mut end, mut outside) = (0, Some(0));
    let mut note = |start: usize, stop: usize| {
        end = memchr::memrchr2(b'\n', b'\r', &text[start..stop]).map_or(end, |at| start + at + 1);
    };
    for quote in memchr::memchr_iter(b'"', text) {
        match outside {
            None => outside = Some(quote + 1),
            // A quote opens a field only at its start, or is the second of a doubled pair. Elsewhere it is inches.
            Some(start) if quote == start || [delimiter, b'\n', b'\r'].contains(&text[quote - 1]) => {
                note(start, quote);
                outside = None;
            }
            Some(_) => {}
        }
    }
    if let Some(start) = outside {
        note(start, text.len());
    }
    BlockEnd { end, is_in_quotes: outside.is_none() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_within_quotes_end_no_record() {
        assert_eq!(last_break(b"a,b\n\"c\n\"\"d\n", b','), BlockEnd { end: 4, is_in_quotes: true });
        assert_eq!(last_break(b"5\" pipe,b\n\"c\n\",d", b','), BlockEnd { end: 10, is_in_quotes: false });
    }
}
