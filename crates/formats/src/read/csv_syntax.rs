//! How a CSV file parts and quotes its fields.

use std::borrow::Cow;
use std::ops::Range;

/// The delimiter that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

#[derive(Clone, Copy)]
pub struct Syntax {
    pub delimiter: u8,
    /// Whether each delimiter is followed by spaces that are no part of the next field.
    pub is_padded: bool,
}

impl Syntax {
    pub const COMMAS: Self = Self { delimiter: b',', is_padded: false };

    /// The syntax of a file that starts with this text. Nearly all its delimiters must show any padding.
    pub fn of(start: &[u8], delimiter: u8) -> Self {
        let padded = Self { delimiter, is_padded: true };
        let (mut all, mut bare) = (0, 0);
        for stretch in stretches(start, padded, true) {
            let Stretch::Bare(range) = stretch else { continue };
            for at in memchr::memchr_iter(delimiter, &start[range.clone()]) {
                all += 1;
                bare +=
                    usize::from(start.get(range.start + at + 1).is_some_and(|next| !b" \r\n".contains(next)));
            }
        }
        Self { delimiter, is_padded: delimiter != SPACES && 10 * bare < all }
    }
}

pub fn reader(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// A stretch of text, by what its quotation marks mean.
pub enum Stretch {
    Bare(Range<usize>),
    /// A field in quotes, including those.
    Quoted(Range<usize>),
    /// A field that merely starts with a quotation mark, in a file that does not quote.
    Stray(Range<usize>),
    /// A quote that the text does not close.
    Open(usize),
}

/// Cuts text that starts with a record into stretches. `is_whole` says that nothing follows it.
pub fn stretches(
    text: &[u8],
    Syntax { delimiter, is_padded }: Syntax,
    is_whole: bool,
) -> impl Iterator<Item = Stretch> {
    let ends_field =
        move |byte: u8| [delimiter, b'\n', b'\r'].contains(&byte) || delimiter == SPACES && byte == b'\t';
    // A quote opens a field only at its start. Elsewhere it is inches.
    let opens = move |at: usize| {
        let mut before = text[..at].iter().rev().skip_while(|&&byte| is_padded && byte == b' ');
        text[at] == b'"' && before.next().is_none_or(|&byte| ends_field(byte))
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = Some(at).filter(|&at| at < text.len())?;
        if !opens(start) {
            let next =
                memchr::memchr_iter(b'"', &text[start..]).map(|offset| start + offset).find(|&at| opens(at));
            at = next.unwrap_or(text.len());
            return Some(Stretch::Bare(start..at));
        }
        let end =
            closing_quote(text, start + 1).map(|close| close + 1).filter(|&end| is_whole || end < text.len());
        let is_tidy = |end: usize| {
            let after = text[end..].iter().find(|&&byte| byte != b' ' || delimiter == SPACES);
            // Outside files of tabs, `"a, b"c` on one line is sloppy quoting and not the lack of it.
            after.is_none_or(|&byte| ends_field(byte))
                || delimiter != b'\t'
                    && text[start..end].contains(&delimiter)
                    && memchr::memchr2(b'\n', b'\r', &text[start..end]).is_none()
        };
        Some(match end {
            Some(end) if is_tidy(end) => {
                at = end;
                Stretch::Quoted(start..end)
            }
            None if !is_whole || delimiter != b'\t' => {
                at = text.len();
                Stretch::Open(start)
            }
            _ => {
                at = text[start..]
                    .iter()
                    .position(|&byte| ends_field(byte))
                    .map_or(text.len(), |length| start + length);
                Stretch::Stray(start..at)
            }
        })
    })
}

/// Finds the first quote from `at` on that is not one of a doubled pair.
fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', text.get(at..)?)?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Rewrites whole records as regular CSV: stray quotation marks are quoted, runs of spaces become one, and
/// padding goes.
pub fn regular(text: &[u8], syntax @ Syntax { delimiter, is_padded }: Syntax) -> Cow<'_, [u8]> {
    let stretches = || stretches(text, syntax, true);
    if delimiter != SPACES && !is_padded && !stretches().any(|stretch| matches!(stretch, Stretch::Stray(_))) {
        return text.into();
    }
    let mut out = Vec::with_capacity(text.len());
    for stretch in stretches() {
        match stretch {
            Stretch::Bare(range) if delimiter == SPACES => {
                for &byte in &text[range] {
                    match (byte, out.last()) {
                        (b' ' | b'\t', None | Some(b' ' | b'\n' | b'\r')) => {}
                        (b' ' | b'\t', _) => out.push(SPACES),
                        (b'\n' | b'\r', Some(b' ')) => *out.last_mut().unwrap_or(&mut 0) = byte,
                        _ => out.push(byte),
                    }
                }
            }
            Stretch::Bare(range) if is_padded => {
                for &byte in &text[range] {
                    while (byte == delimiter || b"\r\n".contains(&byte))
                        && out.pop_if(|last| *last == b' ').is_some()
                    {}
                    if byte != b' ' || out.last().is_some_and(|&last| last != delimiter) {
                        out.push(byte);
                    }
                }
            }
            Stretch::Bare(range) | Stretch::Quoted(range) => out.extend(&text[range]),
            Stretch::Open(start) => out.extend(&text[start..]),
            Stretch::Stray(range) => {
                let doubled = text[range]
                    .iter()
                    .flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"')));
                out.extend([b'"'].into_iter().chain(doubled).chain([b'"']));
            }
        }
    }
    out.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn irregular_text_is_rewritten_and_regular_text_is_not() {
        let rewritten = |text: &str, delimiter| {
            String::from_utf8(regular(text.as_bytes(), Syntax::of(text.as_bytes(), delimiter)).into())
                .unwrap()
        };
        assert_eq!(rewritten("\"a\t1\n\"b\" c\t2\n", b'\t'), "\"\"\"a\"\t1\n\"\"\"b\"\" c\"\t2\n");
        assert_eq!(rewritten("  1 \t 2  \"a  b\" \n", SPACES), "1 2 \"a  b\"\n");
        assert_eq!(rewritten("a b  , \"c,  d\",  e\n", b','), "a b,\"c,  d\",e\n");
        for text in ["a, b,c\n", "\"a\n\"\"b\"\"\",5\" pipe\n", "\"a, b\"c,d\n"] {
            assert_eq!(rewritten(text, b','), text);
        }
    }
}
