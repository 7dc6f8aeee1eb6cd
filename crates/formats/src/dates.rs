//! Dates and times as people write them.

use std::borrow::Cow;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What some dates say about the order of their day and month.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum DateOrder {
    /// They mean the same in either order.
    #[default]
    Irrelevant,
    Unsettled,
    DayFirst,
    MonthFirst,
    Contradictory,
}

impl DateOrder {
    pub fn with(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::DayFirst, Self::MonthFirst) => Self::Contradictory,
            (_, later) => later,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        matches!(self, Self::Unsettled | Self::Contradictory)
    }
}

/// Rewrites a date, and any time after it, in ISO 8601. Also returns what it says about the order. `order` is used
/// where it could have either.
pub fn iso(text: &str, order: DateOrder) -> Option<(Cow<'_, str>, DateOrder)> {
    let text = text.trim();
    if let [_, _, _, _, b'-', _, _, b'-', _, _]
    | [_, _, _, _, b'-', _, _, b'-', _, _, _, _, _, b':', _, _, b':', .., b'0'..=b'9' | b'Z'] =
        text.as_bytes()
    {
        return Some((text.into(), DateOrder::Irrelevant));
    }
    let (parts, separator, rest) = split(text)?;
    let number = |part: &str| part.parse::<u32>().ok().filter(|_| part.len() <= 2);
    let named = |part: &str| {
        let is_it = |name: &&str| {
            part.len() >= 3 && name.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part))
        };
        MONTHS.iter().position(is_it).map(|index| index as u32 + 1)
    };
    let [first, second, last] = parts;
    let year = |part: &str| match (part.len(), part.parse::<u32>().ok()?) {
        (4, year @ 1000..) => Some(year),
        (2, year) => Some(year + if year < 69 { 2000 } else { 1900 }),
        _ => None,
    };
    let mut said = DateOrder::Irrelevant;
    let [year, month, day] = match (number(first), number(second)) {
        _ if first.len() == 4 && named(first).is_none() => {
            [year(first)?, number(second).or(named(second))?, number(last)?]
        }
        (Some(day), None) => [year(last)?, named(second)?, day],
        (None, Some(day)) => [year(last)?, named(first)?, day],
        (Some(day), Some(month)) if separator == '.' && last.len() == 4 => [year(last)?, month, day],
        (Some(a), Some(b)) if separator == '/' || separator == '-' && last.len() == 4 => {
            said = match (a, b) {
                (_, 13..) => DateOrder::MonthFirst,
                // With a short year, 23/03/15 may also start with that.
                _ if last.len() == 2 => DateOrder::Unsettled,
                (13.., _) => DateOrder::DayFirst,
                _ if a == b => DateOrder::Irrelevant,
                _ => DateOrder::Unsettled,
            };
            if last.len() == 2 && a > 12 {
                said = DateOrder::Contradictory;
            }
            let is_day_first = a > 12 || b <= 12 && order == DateOrder::DayFirst;
            if is_day_first { [year(last)?, b, a] } else { [year(last)?, a, b] }
        }
        _ => return None,
    };
    let time = if rest.is_empty() { String::new() } else { iso_time(rest)? };
    Some((format!("{year}-{month:02}-{day:02}{time}").into(), said))
}

/// Splits off the three parts of a date. Also returns the first separator, and what follows the date.
fn split(text: &str) -> Option<([&str; 3], char, &str)> {
    const SEPARATORS: [char; 5] = ['/', '-', '.', ' ', ','];
    let (first, rest) = text.split_at(text.find(SEPARATORS)?);
    let separator = rest.chars().next()?;
    let (second, rest) = rest.trim_start_matches(SEPARATORS).split_once(SEPARATORS)?;
    let rest = rest.trim_start_matches(SEPARATORS);
    let (last, rest) =
        rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()));
    // Three numbers with spaces or commas between them are no date.
    let has_name = [first, second].iter().any(|part| part.starts_with(char::is_alphabetic));
    (has_name || "/-.".contains(separator)).then_some(([first, second, last], separator, rest))
}

/// Rewrites what follows a date, such as ` 6:15 PM`, as `T18:15:00`. A zone stays at the end.
fn iso_time(text: &str) -> Option<String> {
    let text = text.strip_prefix([' ', 'T', ','])?.trim_start();
    let end =
        text.find(|letter: char| !letter.is_ascii_digit() && !":.".contains(letter)).unwrap_or(text.len());
    let (clock, rest) = text.split_at(end);
    let mut parts = clock.splitn(3, ':');
    let (mut hour, minute) = (parts.next()?.parse::<u32>().ok()?, parts.next()?);
    let mut zone = rest.trim();
    let is_half = |half: &str| half.eq_ignore_ascii_case("AM") || half.eq_ignore_ascii_case("PM");
    if let Some((half, after)) = zone
        .split_at_checked(2)
        .filter(|&(half, after)| is_half(half) && !after.starts_with(char::is_alphabetic))
    {
        hour =
            Some(hour).filter(|&hour| hour <= 12)? % 12 + if half.starts_with(['P', 'p']) { 12 } else { 0 };
        zone = after.trim();
    }
    let gap = if zone.len() > 1 && zone.starts_with(char::is_alphabetic) { " " } else { "" };
    Some(format!("T{hour:02}:{minute}:{}{gap}{zone}", parts.next().unwrap_or("00")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_people_write_them() {
        let read = |text: &str| iso(text, DateOrder::Irrelevant).map(|(iso, _)| iso.into_owned());
        let days = [
            "2023/3/15",
            "15.03.2023",
            "3/15/23",
            "15/3/2023",
            "15-03-2023",
            "15-Mar-23",
            "March 15, 2023",
            "2023.03.15",
        ];
        for day in days {
            assert_eq!(read(day).as_deref(), Some("2023-03-15"), "{day}");
        }
        assert_eq!(read("03/15/2023 12:15:00 AM").as_deref(), Some("2023-03-15T00:15:00"));
        assert_eq!(read("2023-03-15 6:15 pm -05:00").as_deref(), Some("2023-03-15T18:15:00-05:00"));
        assert_eq!(
            read("2023-03-15 10:00:00 America/Lima").as_deref(),
            Some("2023-03-15T10:00:00 America/Lima")
        );
        assert_eq!(
            ["1.2.3", "10 20 2023", "12-34-56", "1/2", "3 Main Street"].map(read),
            [const { None }; 5]
        );
    }
}
