//! Finding the features in a stream of JSON, without parsing them.
//!
//! The stream may be a feature collection, a list of features, or any number of collections, features
//! and bare geometries one after the other.

use std::ops::Range;

use mapsieve_core::{Error, Result};

use crate::input::{TextReader, cut_short};
use crate::table::{MAX_ROW_BYTES, PIECE_BYTES};

const MAX_DEPTH: u32 = 100;

/// The members of a collection that say how to read its features, in GeoJSON and in Esri JSON.
pub const KEPT_MEMBERS: [&str; 7] =
    ["crs", "spatialReference", "fields", "hasZ", "hasM", "transform", "exceededTransferLimit"];

/// A part of the stream, and the byte ranges of the features in it.
pub struct Block {
    pub text: Vec<u8>,
    pub features: Vec<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    BareList,
    Collection,
}

pub struct Splitter {
    pub text: TextReader,
    /// The last value that was passed of each of [`KEPT_MEMBERS`].
    pub members: serde_json::Value,
    buffer: Vec<u8>,
    at: usize,
    /// The number of bytes in the stream before `buffer`.
    buffer_offset: usize,
    within: Within,
}

impl Splitter {
    pub fn new(text: TextReader) -> Self {
        Self {
            text,
            members: serde_json::json!({}),
            buffer: Vec::new(),
            at: 0,
            buffer_offset: 0,
            within: Within::Nothing,
        }
    }

    pub fn next_block(&mut self) -> Result<Option<Block>> {
        let mut features = Vec::new();
        while self.at < PIECE_BYTES || features.is_empty() {
            match self.next_feature()? {
                Some(feature) => features.push(feature),
                None => break,
            }
        }
        let rest = self.buffer.split_off(self.at);
        self.buffer_offset += std::mem::take(&mut self.at);
        let text = std::mem::replace(&mut self.buffer, rest);
        Ok((!features.is_empty()).then_some(Block { text, features }))
    }

    fn next_feature(&mut self) -> Result<Option<Range<usize>>> {
        loop {
            match (self.within, self.peek()?) {
                (Within::Nothing, None) => return Ok(None),
                (_, None) => return Err(cut_short()),
                (Within::Nothing, Some(b'[')) => (self.at, self.within) = (self.at + 1, Within::BareList),
                (Within::Nothing, Some(b'{')) => {
                    let start = self.at;
                    self.at += 1;
                    if !self.skip_members()? {
                        return Ok(Some(start..self.at));
                    }
                }
                (Within::Nothing, Some(_)) => return Err(self.unexpected("'{'")),
                (within, Some(b']')) => {
                    (self.at, self.within) = (self.at + 1, Within::Nothing);
                    if within == Within::Collection {
                        self.skip_members()?;
                    }
                }
                (_, Some(_)) => return self.skip_value().map(Some),
            }
        }
    }

    /// Goes to the end of an object, or into its list of features, and says whether it was the latter.
    fn skip_members(&mut self) -> Result<bool> {
        loop {
            match self.peek()?.ok_or_else(cut_short)? {
                b'}' => {
                    self.at += 1;
                    return Ok(false);
                }
                b'"' => {}
                _ => return Err(self.unexpected("a name in double quotes")),
            }
            let key = self.skip_value()?;
            if self.peek()?.ok_or_else(cut_short)? != b':' {
                return Err(self.unexpected("':'"));
            }
            self.at += 1;
            if self.peek()? == Some(b'[') && self.buffer[key.clone()].eq_ignore_ascii_case(b"\"features\"") {
                (self.at, self.within) = (self.at + 1, Within::Collection);
                return Ok(true);
            }
            let value = self.skip_value()?;
            if let Some(name) =
                KEPT_MEMBERS.iter().find(|name| name.as_bytes() == &self.buffer[key.start + 1..key.end - 1])
            {
                self.members[name] = serde_json::from_slice(&self.buffer[value]).unwrap_or_default();
            }
        }
    }

    /// Skips white space, commas and record separators, and returns the next byte.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.buffer.get(self.at).copied() {
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1a | 0x1e) => self.at += 1,
                Some(byte) => return Ok(Some(byte)),
                None if self.read_more()? => {}
                None => return Ok(None),
            }
        }
    }

    fn skip_value(&mut self) -> Result<Range<usize>> {
        loop {
            match value_length(&self.buffer[self.at..])? {
                Some(0) => return Err(self.unexpected("a value")),
                Some(length) => {
                    self.at += length;
                    return Ok(self.at - length..self.at);
                }
                None if self.read_more()? => {}
                None => return Err(cut_short()),
            }
        }
    }

    /// Reads on. It at least doubles what is unread, so that a long value is not gone through again and again.
    fn read_more(&mut self) -> Result<bool> {
        if self.buffer.len() > MAX_ROW_BYTES {
            return Err(Error::malformed("it has a feature that is longer than 256 MiB"));
        }
        let wanted =
            (PIECE_BYTES / 4).max(self.buffer.len() - self.at).min(MAX_ROW_BYTES + 1 - self.buffer.len());
        self.text.read_more(&mut self.buffer, wanted)
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = String::from_utf8_lossy(&self.buffer[self.at..self.buffer.len().min(self.at + 20)]);
        let at = self.buffer_offset + self.at;
        Error::malformed(format!("not valid JSON: expected {expected} at byte {at}, but found '{found}'"))
    }
}

/// The length of the JSON value that `text` starts with, or `None` if it may go on after `text`.
fn value_length(text: &[u8]) -> Result<Option<usize>> {
    if !matches!(text.first(), Some(b'{' | b'[' | b'"')) {
        return Ok(text.iter().position(|byte| b",]}".contains(byte) || byte.is_ascii_whitespace()));
    }
    let (mut at, mut depth) = (0, 0);
    // Lists need no watching within an object, and most of the bytes are lists of numbers.
    let (open, close) = if text[0] == b'[' { (b'[', b']') } else { (b'{', b'}') };
    while let Some(skipped) = memchr::memchr3(b'"', open, close, &text[at..]) {
        at += skipped + 1;
        match text[at - 1] {
            b'"' => loop {
                match text.get(at) {
                    None => return Ok(None),
                    Some(b'\\') => at += 2,
                    Some(b'"') => break at += 1,
                    Some(_) => at += 1,
                }
            },
            byte if byte == close => depth -= 1,
            _ if depth == MAX_DEPTH => {
                return Err(Error::malformed(format!("its JSON nests more than {MAX_DEPTH} deep")));
            }
            _ => depth += 1,
        }
        if depth == 0 {
            return Ok(Some(at));
        }
    }
    Ok(None)
}
