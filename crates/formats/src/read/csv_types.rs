//! Settles the type of a CSV column, and the way it spells numbers and dates, from all its values.

use arrow_schema::Field;

use crate::dates::{self, DateOrder};
use crate::infer::{Guess, InferredType};
use crate::locate;
use crate::numbers::Mark;

/// The words in a column's name which say that it holds codes, however much they look like numbers.
const CODE_WORDS: [&str; 12] =
    ["code", "codes", "id", "key", "ref", "sku", "version", "release", "section", "icd", "item", "part"];

/// What the values of a column allow.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// The column if it has decimal points.
    guess: Guess,
    /// Its type if it has decimal commas.
    with_comma: InferredType,
    /// Whether a value has a mark, so that the two differ.
    has_mark: bool,
    /// Whether a value, such as `1.234`, would have a fraction if the column had decimal points.
    has_point: bool,
    /// Whether a fraction such as `.10` ends in a zero that a number would lose.
    is_padded: bool,
}

impl Evidence {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        let read = |mark: Mark| {
            // Telephone numbers and postcodes have spaces too, but no fraction.
            let is_spaced = text.contains(' ') && !text.contains(['.', ',']);
            mark.plain(text).filter(|_| !is_spaced).and_then(|plain| InferredType::of_number(&plain))
        };
        let mark = text.bytes().rposition(|byte| byte == b'.' || byte == b',');
        let with_point = read(Mark::Point);
        let with_comma = if mark.is_some() { read(Mark::Comma) } else { with_point };
        if with_point.is_none() && with_comma.is_none() {
            let guess = match dates::iso(text, DateOrder::Irrelevant) {
                Some((iso, order)) => Guess { order, ..Guess::of_string(&iso) },
                None => InferredType::of(text).into(),
            };
            return Self { guess, with_comma: guess.kind, ..Default::default() };
        }
        let fraction = mark.map_or("", |at| &text[at + 1..]);
        let is_fixed = text.len() <= 16 && !text.contains(['e', 'E']);
        Self {
            guess: Guess {
                decimals: is_fixed.then_some(fraction.len() as u8),
                ..with_point.unwrap_or(InferredType::Text).into()
            },
            with_comma: with_comma.unwrap_or(InferredType::Text),
            has_mark: mark.is_some(),
            has_point: mark.is_some() && with_point == Some(InferredType::Float),
            is_padded: fraction.len() > 1 && fraction.ends_with('0'),
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            guess: self.guess.widened(other.guess),
            with_comma: self.with_comma.widened(other.with_comma),
            has_mark: self.has_mark || other.has_mark,
            has_point: self.has_point || other.has_point,
            is_padded: self.is_padded || other.is_padded,
        }
    }

    /// Makes the field of a column of coordinates, which are never codes. Without a `mark` they are degrees, which
    /// have no thousands.
    pub fn coordinate_field(self, name: &str, mark: Option<Mark>) -> Field {
        let lone = if self.guess.kind == InferredType::Float { Mark::Point } else { Mark::Comma };
        let guess = Guess { decimals: None, ..self.guess };
        Self { guess, is_padded: false, ..self }.field(name, mark.or(Some(lone)))
    }

    pub fn is_text(self) -> bool {
        self.guess.kind == InferredType::Text && self.with_comma == InferredType::Text
    }

    /// Makes the column's field. `usual` is the decimal mark that the file's other values prove.
    pub fn field(self, name: &str, usual: Option<Mark>) -> Field {
        use InferredType::{Float, Text};
        let with_comma = Guess { kind: self.with_comma, mark: Mark::Comma, ..self.guess };
        let guess = match (self.guess.kind, self.with_comma, usual) {
            _ if !self.has_mark => self.guess,
            _ if self.is_padded
                && locate::words(name).iter().any(|word| CODE_WORDS.contains(&word.as_str())) =>
            {
                Text.into()
            }
            (_, Text, _) => self.guess,
            // Points alone, as in 192.168.100.200, group digits only in a file of decimal commas.
            (_, _, Some(Mark::Comma)) => with_comma,
            (Text, Float, _) if !self.has_point => with_comma,
            (_, _, Some(Mark::Point)) | (Text, _, _) => self.guess,
            (Float, kind, None) if kind != Float => self.guess,
            _ => Guess { is_ambiguous_number: true, ..Text.into() },
        };
        guess.field(name)
    }
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType;

    use super::*;

    fn kind(name: &str, values: &[&str], usual: Option<Mark>) -> DataType {
        let evidence = values.iter().map(|text| Evidence::of(text)).reduce(Evidence::with).unwrap();
        evidence.field(name, usual).data_type().clone()
    }

    #[test]
    fn a_column_is_numbers_only_where_that_loses_nothing() {
        assert_eq!(kind("n", &["1,234", "12"], Some(Mark::Point)), DataType::Int64);
        assert_eq!(kind("n", &["1.234", "12"], Some(Mark::Comma)), DataType::Int64);
        assert_eq!(kind("n", &["1.234,5", "1,5", "NA"], Some(Mark::Point)), DataType::Float64);
        assert_eq!(kind("fare", &["1.10", "1.1"], None), DataType::Float64);
        assert_eq!(kind("item code", &["1.10", "1.1"], None), DataType::Utf8);
        for values in [&["1,234"][..], &["1E5", "12"], &["555 123"], &["192.168.100.200"], &["1.5", "1,5"]] {
            assert_eq!(kind("n", values, None), DataType::Utf8, "{values:?}");
        }
    }

    #[test]
    fn the_dates_themselves_settle_their_order() {
        assert_eq!(kind("d", &["01/02/2024", "13/02/2024"], None), DataType::Date32);
        assert_eq!(kind("d", &["01/02/2024", "03/02/2024"], None), DataType::Utf8);
        assert_eq!(kind("d", &["02/13/2024", "13/02/2024"], None), DataType::Utf8);
    }
}
