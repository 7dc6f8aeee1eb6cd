//! Numbers and coordinates as people write them.

use std::borrow::Cow;

/// The character before a number's fraction. The other of the two may group its digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mark {
    #[default]
    Point,
    Comma,
}

/// Groups of digits are parted by these in any language.
const GROUPERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

impl Mark {
    /// Rewrites a number as Rust writes it. Returns `None` if its digits are not grouped in threes.
    pub fn plain(self, text: &str) -> Option<Cow<'_, str>> {
        let (mark, grouper) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = text.trim();
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || b"+-".contains(&byte) || byte == b'.' && mark == '.';
        if text.bytes().all(is_plain) {
            return Some(text.into());
        }
        let (whole, fraction) =
            text.split_once(mark).map_or((text, None), |(whole, rest)| (whole, Some(rest)));
        let (sign, digits) = whole.strip_prefix(['-', '−']).map_or(("", whole), |digits| ("-", digits));
        let mut groups = digits.split(|letter| letter == grouper || GROUPERS.contains(&letter));
        let mut plain = format!("{sign}{}", groups.next()?);
        let can_lead = (1..=3).contains(&(plain.len() - sign.len())) && !digits.starts_with('0');
        for group in groups {
            (can_lead && group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
            plain.push_str(group);
        }
        plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        Some(plain.into())
    }

    pub fn parse(self, text: &str) -> Option<f64> {
        self.plain(text)?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// The mark that a number must have: `1,5` and `1.234,5` prove the comma, but `1,234` proves nothing.
    pub fn proven_by(text: &str) -> Option<Self> {
        match (Self::Point.parse(text), Self::Comma.parse(text)) {
            (Some(_), None) if text.contains('.') => Some(Self::Point),
            (None, Some(_)) if text.contains(',') => Some(Self::Comma),
            _ => None,
        }
    }

    /// How many of the texts prove the point, and how many the comma.
    pub fn votes<'a>(texts: impl Iterator<Item = &'a str>) -> [usize; 2] {
        let mut votes = [0; 2];
        texts.filter_map(Self::proven_by).for_each(|mark| votes[mark as usize] += 1);
        votes
    }

    /// The mark that some texts prove, if none proves the other.
    pub fn unanimous(votes: [usize; 2]) -> Option<Self> {
        match votes {
            [0, 0] => None,
            [_, 0] => Some(Self::Point),
            [0, _] => Some(Self::Comma),
            _ => None,
        }
    }
}

/// Parses a finite number in which a lone point or comma starts the fraction.
pub fn decimal(text: &str) -> Option<f64> {
    let is_lone_comma = || !text.contains('.') && text.matches(',').count() == 1;
    let respelled = || {
        let marks = if is_lone_comma() { [Mark::Comma, Mark::Point] } else { [Mark::Point, Mark::Comma] };
        marks.into_iter().find_map(|mark| mark.parse(text))
    };
    text.parse().ok().filter(|number: &f64| number.is_finite()).or_else(respelled)
}

/// Parses a decimal number, or degrees, minutes and seconds: `51°30'26"N`, `0.1275 W`, `-34:39:19.05`.
pub fn coordinate(text: &str) -> Option<f64> {
    decimal(text).or_else(|| {
        const HEMISPHERES: [char; 4] = ['N', 'E', 'S', 'W'];
        const MARKS: [char; 12] = ['°', 'º', '˚', 'd', ':', '\'', '′', '’', '"', '″', '”', ' '];
        // In 51d30m26s, the last letter is no hemisphere.
        let text = if text.contains('d') { text.replace(['m', 's'], " ") } else { text.to_ascii_uppercase() };
        let text = text.trim();
        let numbers = text.strip_suffix(HEMISPHERES).or(text.strip_prefix(HEMISPHERES));
        let is_marked = text.contains(&MARKS[..5]) || text.split_whitespace().count() == 3;
        let mut parts = numbers.or(is_marked.then_some(text))?.split(MARKS).filter(|part| !part.is_empty());
        let degrees = decimal(parts.next()?)?;
        let mut sum = degrees.abs();
        for (part, divisor) in parts.by_ref().take(2).zip([60.0, 3600.0]) {
            sum += decimal(part).filter(|part| (0.0..=60.0).contains(part))? / divisor;
        }
        let is_negative = degrees.is_sign_negative() || text.contains(['S', 'W']);
        parts.next().is_none().then_some(if is_negative { -sum } else { sum })
    })
}

/// Parses two coordinates in one value, such as `37.77, -122.41`. In brackets they may follow an address.
pub fn pair(text: &str) -> Option<[f64; 2]> {
    let text = text.trim();
    let inner = text
        .strip_suffix([')', ']'])
        .and_then(|open| open.rsplit_once(['(', '[']))
        .map_or(text, |(_, inner)| inner);
    let after_hemisphere = || inner.find(['N', 'S']).filter(|&at| at > 0).map(|at| inner.split_at(at + 1));
    let halves = [";", ", ", ","].into_iter().filter_map(|separator| inner.split_once(separator));
    let mut halves = halves.chain(after_hemisphere()).chain(inner.trim().split_once(' '));
    halves.find_map(|(first, second)| Some([coordinate(first)?, coordinate(second)?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_are_read_as_people_write_them() {
        let spellings = [
            "-0.5",
            " -0,5 ",
            "−5e-1",
            "0.5° W",
            "S0.5",
            "0°30'0\"S",
            "-0° 30′",
            "-0:30:00",
            "0d30m0sW",
            "-0 30 0",
            "0.5w",
        ];
        assert_eq!(spellings.map(coordinate), [Some(-0.5); 11]);
        assert_eq!(["", "NaN", "inf", "1.23,5", "N", "1°75'"].map(coordinate), [None; 6]);
        assert_eq!(["1.234,5", "1,234.5", "1 234.5", "1'234.5"].map(coordinate), [Some(1234.5); 4]);
    }

    #[test]
    fn only_a_mark_that_cannot_group_digits_is_proven() {
        assert_eq!(["1,5", "0,123", "1234,567", "1.234,567"].map(Mark::proven_by), [Some(Mark::Comma); 4]);
        assert_eq!(["1,234", "1.234", "12", "1.2.3", "1,234,567"].map(Mark::proven_by), [None; 5]);
    }

    #[test]
    fn a_pair_is_read_with_any_separator() {
        let spellings = [
            "1.5,-2.5",
            "(1.5, -2.5)",
            "[1.5,-2.5]",
            "1,5; -2,5",
            "1,5, -2,5",
            "1.5 -2.5",
            "1°30'N 2°30'W",
            "1 Main St\n(1.5, -2.5)",
        ];
        assert_eq!(spellings.map(pair), [Some([1.5, -2.5]); 8]);
    }
}
