//! Functions of text. Places and lengths count characters, from 1.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ListArray, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_string::like;
use mapsieve_core::Error;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::choice::choose;
use super::table::{Function, MANY};
use crate::arguments::{Row, place};
use crate::compare::conditions;
use crate::convert::{Mode, call, cast};
use crate::evaluate::apply;
use crate::node::{Bound, Node};
use crate::types::Type::{self, Bool, Int, Text};

pub const FUNCTIONS: &[Function] = &[
    ("lower lcase", 1..=1, |mut x| lower(x.remove(0))),
    ("upper ucase", 1..=1, |x| change_case(x, str::make_ascii_uppercase, upper_of)),
    ("trim", 1..=2, |x| part(x, &[Text, Text], |row| row.text(0).trim_matches(trimmed(row)))),
    ("ltrim", 1..=2, |x| part(x, &[Text, Text], |row| row.text(0).trim_start_matches(trimmed(row)))),
    ("rtrim", 1..=2, |x| part(x, &[Text, Text], |row| row.text(0).trim_end_matches(trimmed(row)))),
    ("substr substring", 2..=3, |x| part(x, &[Text, Int, Int], substring)),
    ("left", 2..=2, |x| part(x, &[Text, Int], |row| &row.text(0)[..boundary(row.text(0), row.int(1))])),
    ("right", 2..=2, |x| {
        part(x, &[Text, Int], |row| match row.int(1) {
            0 => "",
            count => &row.text(0)[boundary(row.text(0), count.saturating_neg())..],
        })
    }),
    ("split_part", 3..=3, |x| part(x, &[Text, Text, Int], split_part)),
    ("string_split str_split string_to_array split", 2..=2, split),
    ("starts_with prefix", 2..=2, |x| {
        call(x, &[Text, Text], Bool, |a| conditions(like::starts_with(&a.operand(0), &a.operand(1))))
    }),
    ("ends_with suffix", 2..=2, |x| {
        call(x, &[Text, Text], Bool, |a| conditions(like::ends_with(&a.operand(0), &a.operand(1))))
    }),
    ("strpos instr position", 2..=2, |x| {
        call(x, &[Text, Text], Int, |a| {
            a.map(|row| Some(row.text(0).find(row.text(1)).map_or(0, |at| count(&row.text(0)[..at]) + 1)))
        })
    }),
    ("strlen", 1..=1, |x| call(x, &[Text], Int, |a| a.map(|row| Some(row.text(0).len() as i64)))),
    ("ascii", 1..=1, |x| {
        call(x, &[Text], Int, |a| a.map(|row| Some(row.text(0).chars().next().map_or(0, |c| c as i64))))
    }),
    ("chr", 1..=1, |x| {
        call(x, &[Int], Text, |a| {
            a.texts(|row, out| out.chars([char::from_u32(row.int(0).try_into().ok()?)?].into_iter()))
        })
    }),
    ("reverse", 1..=1, |x| {
        call(x, &[Text], Text, |a| a.texts(|row, out| out.chars(row.text(0).chars().rev())))
    }),
    ("strip_accents", 1..=1, |x| {
        call(x, &[Text], Text, |a| {
            a.texts(|row, out| out.chars(row.text(0).nfd().filter(|&c| !is_combining_mark(c)).nfc()))
        })
    }),
    ("replace", 3..=3, |x| {
        call(x, &[Text, Text, Text], Text, |a| {
            a.texts(|row, out| {
                if row.text(1).is_empty() {
                    return out.push(row.text(0));
                }
                out.joined(row.text(0).split(row.text(1)), row.text(2))
            })
        })
    }),
    ("repeat", 2..=2, |x| {
        call(x, &[Text, Int], Text, |a| {
            a.texts(|row, out| {
                (0..row.int(1))
                    .take_while(|_| !row.text(0).is_empty())
                    .try_for_each(|_| out.push(row.text(0)))
            })
        })
    }),
    ("lpad", 3..=3, |x| pad(x, true)),
    ("rpad", 3..=3, |x| pad(x, false)),
    ("||", 2..=MANY, join),
    ("concat", 1..=MANY, |x| {
        let or_empty = |piece| choose(Vec::new(), vec![cast(piece, &Text, Mode::Cast)?, Node::text("")]);
        join(x.into_iter().map(or_empty).collect::<Bound<_>>()?)
    }),
    ("concat_ws", 2..=MANY, join_parted),
    ("levenshtein editdist3", 2..=2, |x| {
        call(x, &[Text, Text], Int, |a| {
            a.map(|row| Some(strsim::levenshtein(row.text(0), row.text(1)) as i64))
        })
    }),
];

pub fn count(text: &str) -> i64 {
    text.chars().count() as i64
}

/// The byte at which `characters` of them lie before or, if that is negative, after.
pub fn boundary(text: &str, characters: i64) -> usize {
    let mut starts = text.char_indices().map(|(at, _)| at);
    match characters {
        0.. => starts.nth(characters as usize).unwrap_or(text.len()),
        _ => starts.nth_back(!characters as usize).unwrap_or(0),
    }
}

/// A function whose result is a part of an argument.
pub fn part(x: Vec<Node>, parameters: &[Type], function: fn(Row<'_>) -> &str) -> Bound {
    call(x, parameters, Text, move |a| a.texts(|row, out| out.push(function(row))))
}

pub fn lower(text: Node) -> Bound {
    change_case(vec![text], str::make_ascii_lowercase, |letter| {
        letter.to_lowercase().next().unwrap_or(letter)
    })
}

/// As in DuckDB, one letter never becomes two.
fn upper_of(letter: char) -> char {
    match letter.to_uppercase() {
        _ if letter == 'ß' => 'ẞ',
        mut upper if upper.len() == 1 => upper.next().unwrap_or(letter),
        _ => letter,
    }
}

fn change_case(x: Vec<Node>, ascii: fn(&mut str), change: fn(char) -> char) -> Bound {
    call(x, &[Text], Text, move |a| {
        let mut copy = String::new();
        a.texts(|row, out| {
            if !row.text(0).is_ascii() {
                return out.chars(row.text(0).chars().map(change));
            }
            row.text(0).clone_into(&mut copy);
            ascii(&mut copy);
            out.push(&copy)
        })
    })
}

fn trimmed(row: Row<'_>) -> impl Fn(char) -> bool {
    move |character| if row.has(1) { row.text(1).contains(character) } else { character.is_whitespace() }
}

/// A negative start counts from the end, and a negative length goes backwards.
fn substring(row: Row<'_>) -> &str {
    let (text, length) = (row.text(0), if row.has(2) { row.int(2) } else { i64::MAX });
    let start = match row.int(1) {
        start @ 0.. if length >= 0 => start - 1,
        start @ 0.. => (start - 1).min(count(text)),
        start => count(text) + start,
    };
    let end = start.saturating_add(length);
    &text[boundary(text, start.min(end).max(0))..boundary(text, start.max(end).max(0))]
}

/// An empty separator parts every character from the next.
fn pieces<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> + Clone {
    text.split(separator).filter(|piece| !separator.is_empty() || !piece.is_empty())
}

fn split_part(row: Row<'_>) -> &str {
    let mut pieces = pieces(row.text(0), row.text(1));
    let index = if row.int(2) < 0 { pieces.clone().count() as i64 + row.int(2) } else { row.int(2) - 1 };
    usize::try_from(index).ok().and_then(|index| pieces.nth(index)).unwrap_or_default()
}

fn split(x: Vec<Node>) -> Bound {
    call(x, &[Text, Text], Type::List(Text.as_item()), |a| {
        let is_given = |row| a.columns.iter().all(|column| column.is_valid(place(column, row)));
        let (mut items, nulls) = (Vec::new(), (0..a.len).map(is_given).collect::<NullBuffer>());
        let offsets = OffsetBuffer::from_lengths((0..a.len).map(|row| {
            let before = items.len();
            if nulls.is_valid(row) {
                items.extend(pieces(a.row(row).text(0), a.row(row).text(1)));
            }
            items.len() - before
        }));
        let list =
            ListArray::try_new(Text.as_item(), offsets, Arc::new(StringArray::from(items)), Some(nulls));
        Ok(Arc::new(list.map_err(Error::usage)?))
    })
}

fn pad(x: Vec<Node>, is_left: bool) -> Bound {
    call(x, &[Text, Int, Text], Text, move |a| {
        a.texts(|row, out| {
            let text = &row.text(0)[..boundary(row.text(0), row.int(1).max(0))];
            let filling = row.text(2).chars().cycle().take((row.int(1).max(0) - count(text)) as usize);
            if is_left {
                out.chars(filling).and(out.push(text))
            } else {
                out.push(text).and(out.chars(filling))
            }
        })
    })
}

fn as_texts(x: Vec<Node>) -> Bound<Vec<Node>> {
    x.into_iter().map(|piece| cast(piece, &Text, Mode::Cast)).collect()
}

fn join(x: Vec<Node>) -> Bound {
    apply(as_texts(x)?, Text, |a| {
        a.texts(|row, out| (0..a.columns.len()).try_for_each(|piece| out.push(row.text(piece))))
    })
}

/// Joins those after the first that are not null, with the first between them.
fn join_parted(x: Vec<Node>) -> Bound {
    apply(as_texts(x)?, Text, |a| {
        a.nullable_from(1).texts(|row, out| {
            let pieces =
                a.columns[1..].iter().map(|column| (column.as_string::<i32>(), place(column, row.index)));
            let pieces = pieces.filter(|(column, row)| column.is_valid(*row));
            out.joined(pieces.map(|(column, row)| column.value(row)), row.text(0))
        })
    })
}
