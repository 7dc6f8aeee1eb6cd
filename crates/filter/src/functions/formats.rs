//! Times as text in a format of the user's choice.

use chrono::format::{Item, Parsed, StrftimeItems, parse};
use chrono::{NaiveDateTime, TimeZone};

use super::table::Function;
use crate::convert::{Mode, as_time, checked, convert};
use crate::evaluate::apply;
use crate::node::{Bound, Node};
use crate::types::Type;
use crate::zone::Zone;

pub const FUNCTIONS: &[Function] = &[
    ("strftime", 2..=2, |mut x| {
        // Either may come first.
        let format = x.remove(usize::from(x[1].as_text().is_some()));
        write(x.remove(0), &format)
    }),
    ("dayname", 1..=1, |mut x| write(x.remove(0), &Node::text("%A"))),
    ("monthname", 1..=1, |mut x| write(x.remove(0), &Node::text("%B"))),
    ("strptime", 2..=2, |mut x| read(x.remove(0), &x[0], Mode::Implied)),
    ("try_strptime", 2..=2, |mut x| read(x.remove(0), &x[0], Mode::TryCast)),
];

/// Reads a format. `own` are the codes whose meaning differs between reading and writing, in `chrono`'s terms.
fn items(format: &Node, own: &[(char, &str)]) -> Bound<Vec<Item<'static>>> {
    let shared = [('f', "%6f"), ('g', "%3f"), ('n', "%9f"), ('c', "%F %T"), ('x', "%F"), ('X', "%T")];
    let (mut respelled, mut characters) = (String::new(), format.fixed_text("a format")?.chars());
    while let Some(character) = characters.next() {
        let code = if character == '%' { characters.next() } else { None };
        match own.iter().chain(&shared).find(|(known, _)| Some(*known) == code) {
            // Unlike `%6f`, this takes any number of digits.
            Some((_, "%.f")) if respelled.ends_with('.') => {
                respelled.replace_range(respelled.len() - 1.., "%.f");
            }
            Some((_, spelling)) => respelled += spelling,
            None => respelled.extend([character].into_iter().chain(code)),
        }
    }
    let items = StrftimeItems::new(&respelled).parse_to_owned();
    items.map_err(|_| format.mistake("expected a format such as '%Y-%m-%d %H:%M:%S'"))
}

fn write(time: Node, format: &Node) -> Bound {
    let time = as_time(time)?;
    let name = time.kind.zone().map(|zone| zone.to_string()).unwrap_or_default();
    let zone = time.kind.zone().unwrap_or(Zone::UTC);
    let is_whole_hours = zone.offset(NaiveDateTime::default()).local_minus_utc() % 3600 == 0;
    let items = items(format, &[('z', if is_whole_hours { "%:::z" } else { "%:z" }), ('Z', &name)])?;
    apply([time], Type::Text, move |a| {
        let mut text = String::new();
        a.texts(|row, out| {
            let utc = row.stored(0).filter(|&utc| zone.clock(utc).is_some())?;
            text.clear();
            zone.offset(utc)
                .from_utc_datetime(&utc)
                .format_with_items(items.iter())
                .write_to(&mut text)
                .ok()?;
            out.push(&text)
        })
    })
}

fn read(text: Node, format: &Node, mode: Mode) -> Bound {
    let spelling = format.fixed_text("a format")?;
    if spelling.contains("%Z") {
        return Err(format.mistake("a zone's name cannot be read").with_advice("use %z, or AT TIME ZONE"));
    }
    let fraction = if spelling.contains(".%f") { "%.f" } else { "%6f" };
    let items = items(format, &[('z', "%#z"), ('f', fraction)])?;
    let kind = if spelling.contains("%z") { Type::UTC } else { Type::TIMESTAMP };
    let problem = format!("does not have the format '{}'", spelling.escape_debug());
    checked(convert(text, &Type::Text)?, kind, mode, problem, move |a| {
        a.map(|row| read_one(row.text(0), &items))
    })
}

/// What the format leaves out is as at the start of 1900.
fn read_one(text: &str, items: &[Item<'_>]) -> Option<NaiveDateTime> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, text.trim(), items.iter()).ok()?;
    // Setting what has been read already fails, and changes nothing.
    if parsed.year_mod_100().is_none() && parsed.isoyear().is_none() {
        _ = parsed.set_year(1900);
    }
    if parsed.to_naive_date().is_err() {
        _ = (parsed.set_month(1), parsed.set_day(1));
    }
    _ = (parsed.set_ampm(false), parsed.set_hour12(12), parsed.set_minute(0));
    let clock = parsed.to_naive_date().ok()?.and_time(parsed.to_naive_time().ok()?);
    clock.checked_sub_signed(chrono::TimeDelta::seconds(parsed.offset().unwrap_or(0).into()))
}
