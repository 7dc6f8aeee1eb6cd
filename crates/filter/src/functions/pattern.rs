//! LIKE and regular expressions.

use regex::{Regex, RegexBuilder};

use super::table::Function;
use super::text::lower;
use crate::compare::conditions;
use crate::convert::call;
use crate::node::{Bound, Node};
use crate::types::Type::{Bool, Text};

pub const FUNCTIONS: &[Function] = &[
    ("regexp_matches", 2..=3, |x| matches(x, false)),
    ("regexp_full_match", 2..=3, |x| matches(x, true)),
    ("regexp_extract", 2..=4, extract),
    ("regexp_replace", 3..=4, replace),
];

pub fn like(text: Node, pattern: Node, escape: Option<&Node>, ignores_case: bool) -> Bound {
    let character = |node: &Node| {
        node.as_text()
            .and_then(|text| text.parse::<char>().ok())
            .ok_or_else(|| node.mistake("expected one character in single quotes"))
    };
    let escape = escape.map(character).transpose()?;
    // To Arrow a backslash always escapes, and nothing else does.
    let pattern = call(vec![pattern], &[Text], Text, move |a| {
        a.texts(|row, out| {
            let mut characters = row.text(0).chars();
            while let Some(character) = characters.next() {
                let is_escape = Some(character) == escape;
                let character = if is_escape { characters.next()? } else { character };
                let is_special = character == '\\' || (is_escape && matches!(character, '%' | '_'));
                out.chars(is_special.then_some('\\').into_iter().chain([character]))?;
            }
            Some(())
        })
    })?;
    let sides = if ignores_case { vec![lower(text)?, lower(pattern)?] } else { vec![text, pattern] };
    call(sides, &[Text, Text], Bool, |a| conditions(arrow_string::like::like(&a.operand(0), &a.operand(1))))
}

/// In DuckDB's regular expressions, `\d`, `\w`, `\s` and `\b` know only ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut result, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        match escaped {
            Some('d') => result += "[0-9]",
            Some('D') => result += "[^0-9]",
            Some('w') => result += "[[:word:]]",
            Some('W') => result += "[[:^word:]]",
            Some('s') => result += r"[\t\n\f\r ]",
            Some('S') => result += r"[^\t\n\f\r ]",
            Some('b') => result += r"(?-u:\b)",
            Some('B') => result += r"(?-u:\B)",
            // These would be the start and the end of a word.
            Some(bracket @ ('<' | '>')) => result.push(bracket),
            _ => result.extend([character].into_iter().chain(escaped)),
        }
    }
    result
}

fn compile(pattern: &Node, options: Option<&Node>, is_whole: bool) -> Bound<Regex> {
    let letters = options.map_or(Ok(""), |options| options.fixed_text("options such as 'i'"))?;
    if let Some((options, letter)) = options.zip(letters.chars().find(|&letter| !"cilmnpsg".contains(letter)))
    {
        return Err(options
            .mistake(format!("there is no option '{letter}'"))
            .with_advice("'i' ignores case"));
    }
    let text = pattern.fixed_text("a regular expression")?;
    let text = if letters.contains('l') { regex::escape(text) } else { with_ascii_classes(text) };
    let build = |text: &str| {
        let mut builder = RegexBuilder::new(text);
        builder.case_insensitive(letters.contains('i')).dot_matches_new_line(letters.contains('s'));
        builder.build().map_err(|error| {
            // The lines before the last draw the pattern.
            let message = error.to_string();
            let reason = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            pattern.mistake(format!("this regular expression is wrong: {reason}"))
        })
    };
    let anywhere = build(&text)?;
    if is_whole { build(&format!(r"\A(?:{text})\z")) } else { Ok(anywhere) }
}

fn matches(x: Vec<Node>, is_whole: bool) -> Bound {
    let regex = compile(&x[1], x.get(2), is_whole)?;
    call(x, &[Text], Bool, move |a| a.map(|row| Some(regex.is_match(row.text(0)))))
}

fn extract(x: Vec<Node>) -> Bound {
    let regex = compile(&x[1], x.get(3), false)?;
    let number = |group: &Node| {
        let number = group.as_whole().filter(|number| (0..regex.captures_len() as i128).contains(number));
        number.ok_or_else(|| group.mistake("expected the number of one of the pattern's groups"))
    };
    let group = x.get(2).map_or(Ok(0), number)? as usize;
    call(x, &[Text], Text, move |a| {
        let mut groups = regex.capture_locations();
        a.texts(|row, out| {
            let span = regex.captures_read(&mut groups, row.text(0)).and_then(|_| groups.get(group));
            out.push(span.map_or("", |(start, end)| &row.text(0)[start..end]))
        })
    })
}

/// Replaces the first match, or with the option `g` every one. `\1` in the replacement stands for the first group.
fn replace(mut x: Vec<Node>) -> Bound {
    let regex = compile(&x.remove(1), x.get(2), false)?;
    let is_global = x.get(2).and_then(Node::as_text).is_some_and(|options| options.contains('g'));
    call(x, &[Text, Text], Text, move |a| {
        a.texts(|row, out| {
            let (text, mut done) = (row.text(0), 0);
            for groups in regex.captures_iter(text).take(if is_global { usize::MAX } else { 1 }) {
                out.push(&text[done..groups.get(0)?.start()])?;
                done = groups.get(0)?.end();
                let mut characters = row.text(1).chars();
                while let Some(character) = characters.next() {
                    let escaped = if character == '\\' { characters.next() } else { None };
                    match escaped.and_then(|digit| digit.to_digit(10)) {
                        Some(group) => {
                            out.push(groups.get(group as usize).map_or("", |found| found.as_str()))
                        }
                        None => out.chars([escaped.unwrap_or(character)].into_iter()),
                    }?;
                }
            }
            out.push(&text[done..])
        })
    })
}
