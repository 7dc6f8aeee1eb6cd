//! Settles the type of a CSV column, and the way it spells numbers and dates, from all its values.

use arrow_schema::Field;

use crate::dates::{self, DateOrder};
use crate::infer::{Doubt, Guess, InferredType};
use crate::locate;
use crate::numbers::{self, Mark};

/// The words in a column's name which say that it holds codes, however much they look like numbers.
const CODE_WORDS: [&str; 13] = [
    "code", "codes", "id", "key", "ref", "sku", "version", "release", "section", "icd", "item", "part",
    "name",
];

/// The words in a column's name which say that it holds dates.
const DATE_WORDS: [&str; 6] = ["date", "day", "datetime", "timestamp", "datum", "fecha"];

/// The numbers that a spreadsheet stores for the days from 1954 to 2064.
const SERIAL_DATES: std::ops::Range<f64> = 20_000.0..60_000.0;

/// What the values of a column allow.
#[derive(Clone, Copy, Default)]
#[expect(clippy::struct_excessive_bools, reason = "the facts are independent of each other")]
pub struct Evidence {
    /// The column if it has decimal points.
    guess: Guess,
    /// Its type if it has decimal commas.
    with_comma: InferredType,
    /// Whether a value has a mark, so that the two differ.
    has_mark: bool,
    /// Whether a value, such as `1.234`, would have a fraction if the column had decimal points.
    has_point: bool,
    /// Whether a value such as `1.10` or `1e3` has a spelling that a number would lose.
    has_own_spelling: bool,
    /// Whether a value lies outside [`SERIAL_DATES`].
    has_other_than_serial: bool,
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
                Some((iso, order)) => {
                    let has_short_year = iso.get(..4).is_some_and(|year| !text.contains(year));
                    Guess { order, doubt: has_short_year.then_some(Doubt::Century), ..Guess::of_string(&iso) }
                }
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
            has_own_spelling: fraction.len() > 1 && fraction.ends_with('0') || text.contains('e'),
            has_other_than_serial: !(text.len() >= 5
                && numbers::decimal(text).is_some_and(|number| SERIAL_DATES.contains(&number))),
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            guess: self.guess.widened(other.guess),
            with_comma: self.with_comma.widened(other.with_comma),
            has_mark: self.has_mark || other.has_mark,
            has_point: self.has_point || other.has_point,
            has_own_spelling: self.has_own_spelling || other.has_own_spelling,
            has_other_than_serial: self.has_other_than_serial || other.has_other_than_serial,
        }
    }

    /// Makes the field of a column of coordinates, which are never codes. Without a `mark` they are degrees, which
    /// have no thousands.
    pub fn coordinate_field(self, name: &str, mark: Option<Mark>) -> Field {
        let lone = if self.guess.kind == InferredType::Float { Mark::Point } else { Mark::Comma };
        let guess = Guess { decimals: None, ..self.guess };
        Self { guess, has_own_spelling: false, ..self }.field(name, mark.or(Some(lone)), true)
    }

    pub fn is_text(self) -> bool {
        self.guess.kind == InferredType::Text && self.with_comma == InferredType::Text
    }

    /// Makes the column's field. `usual` is the decimal mark that the file's other values prove.
    pub fn field(self, name: &str, usual: Option<Mark>, allows_commas: bool) -> Field {
        use InferredType::{Float, Text};
        let has_word = |words: &[&str]| locate::words(name).iter().any(|word| words.contains(&word.as_str()));
        let with_comma = Guess { kind: self.with_comma, mark: Mark::Comma, ..self.guess };
        let guess = match (self.guess.kind, self.with_comma, usual) {
            _ if !self.has_mark => self.guess,
            _ if self.has_own_spelling && has_word(&CODE_WORDS) => Text.into(),
            (_, Text, _) => self.guess,
            // Points alone, as in 192.168.100.200, group digits only in a file of decimal commas.
            (Text, _, Some(Mark::Comma)) => with_comma,
            (Text, Float, _) if allows_commas && !self.has_point => with_comma,
            (Text, ..) => self.guess,
            (_, _, Some(mark)) => {
                let guess = if mark == Mark::Comma { with_comma } else { self.guess };
                Guess { doubt: (guess.kind != Float).then_some(Doubt::Grouping), ..guess }
            }
            (Float, kind, None) if kind != Float => self.guess,
            _ => Guess { doubt: Some(Doubt::Mark), ..Text.into() },
        };
        let is_serial = matches!(guess.kind, InferredType::Integer | Float)
            && !self.has_other_than_serial
            && has_word(&DATE_WORDS);
        Guess { doubt: guess.doubt.or(is_serial.then_some(Doubt::SerialDate)), ..guess }.field(name)
    }
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType;

    use super::*;

    fn kind(name: &str, values: &[&str], usual: Option<Mark>) -> DataType {
        let evidence = values.iter().map(|text| Evidence::of(text)).reduce(Evidence::with).unwrap();
        evidence.field(name, usual, true).data_type().clone()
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
