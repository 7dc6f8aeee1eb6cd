//! Finds a function by its name.

use sqlparser::tokenizer::Location;

use super::table::Function;
use super::{calendar, choice, formats, json, nested, number, pattern, text, time};
use crate::fields::most_similar;
use crate::node::{Bound, Mistake, Node};

fn functions() -> impl Iterator<Item = &'static Function> {
    let functions = [
        choice::FUNCTIONS,
        number::FUNCTIONS,
        text::FUNCTIONS,
        pattern::FUNCTIONS,
        time::FUNCTIONS,
        formats::FUNCTIONS,
        nested::FUNCTIONS,
        json::FUNCTIONS,
    ];
    functions.into_iter().flatten()
}

pub fn function_names() -> Vec<&'static str> {
    let names = functions().map(|(names, ..)| *names).chain(calendar::part_names());
    names.flat_map(|names| names.split(' ')).collect()
}

pub fn call_named(name: &str, arguments: Vec<Node>, at: Location) -> Bound {
    let name = name.to_lowercase();
    let check = |least: usize, most: usize| {
        let count = match most - least {
            _ if (least..=most).contains(&arguments.len()) => return Ok(()),
            0 if least == 1 => "one argument".into(),
            0 => format!("{least} arguments"),
            1..=4 => format!("{least} to {most} arguments"),
            _ => format!("{least} or more arguments"),
        };
        Err(Mistake::new(at, format!("{name} takes {count}")))
    };
    let node = if let Some((_, count, make)) =
        functions().find(|(names, ..)| names.split(' ').any(|known| known == name))
    {
        check(*count.start(), *count.end())?;
        make(arguments)
    } else if let Some(part) = calendar::part_named(&name) {
        check(1, 1)?;
        calendar::extract(part, arguments[0].clone())
    } else {
        let mistake = Mistake::new(at, format!("there is no function {name}"));
        Err(match most_similar(&name, &function_names()) {
            Some(similar) => mistake.with_advice(format!("did you mean {similar}?")),
            None => mistake,
        })
    };
    Ok(node?.placed(at))
}
