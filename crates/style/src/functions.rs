//! The operators of expressions that only compute a value from their arguments.

use std::cmp::Ordering;
use std::f64::consts;
use std::ops::RangeInclusive;

use super::{Section, Value};

pub type Function = fn(&[Value]) -> Option<Value>;

const MANY: usize = usize::MAX;

/// Looks an operator up. Returns its function, and how many arguments that takes.
pub fn named(name: &str) -> Lookup {
    logic(name).or_else(|| arithmetic(name)).or_else(|| text(name))
}

type Lookup = Option<(Function, RangeInclusive<usize>)>;

fn logic(name: &str) -> Lookup {
    fn order(pair: &[Value], holds: fn(Ordering) -> bool) -> Option<Value> {
        let order = match pair {
            [Value::Number(a), Value::Number(b)] => a.partial_cmp(b)?,
            _ => pair[0].text()?.cmp(pair[1].text()?),
        };
        Some(Value::Bool(holds(order)))
    }
    Some(match name {
        "==" => (|args| Some(Value::Bool(args[0] == args[1])), 2..=2),
        "!=" => (|args| Some(Value::Bool(args[0] != args[1])), 2..=2),
        "<" => (|args| order(args, Ordering::is_lt), 2..=2),
        "<=" => (|args| order(args, Ordering::is_le), 2..=2),
        ">" => (|args| order(args, Ordering::is_gt), 2..=2),
        ">=" => (|args| order(args, Ordering::is_ge), 2..=2),
        "!" => {
            (|args| if let Value::Bool(truth) = args[0] { Some(Value::Bool(!truth)) } else { None }, 1..=1)
        }
        "in" => (|args| Some(Value::Bool(index_of(args).is_some())), 2..=2),
        "typeof" => {
            let name_of: Function = |args| {
                Some(Value::from(match args[0] {
                    Value::Null => "null",
                    Value::Bool(_) => "boolean",
                    Value::Number(_) => "number",
                    Value::Color(_) => "color",
                    Value::List(_) => "array",
                    _ => "string",
                }))
            };
            (name_of, 1..=1)
        }
        "to-boolean" => {
            let is_true: Function = |args| {
                let falsy = [Value::Null, Value::Bool(false), Value::Number(0.0), "".into()];
                Some(Value::Bool(!falsy.contains(&args[0])))
            };
            (is_true, 1..=1)
        }
        _ => return None,
    })
}

fn arithmetic(name: &str) -> Lookup {
    fn one(args: &[Value], apply: fn(f64) -> f64) -> Option<Value> {
        Some(Value::Number(apply(args[0].number()?)))
    }
    fn fold(args: &[Value], apply: fn(f64, f64) -> f64) -> Option<Value> {
        let step = |sum, next: &Value| Some(apply(sum, next.number()?));
        args[1..].iter().try_fold(args[0].number()?, step).map(Value::Number)
    }
    fn color(args: &[Value]) -> Option<Value> {
        let alpha = args.get(3).map_or(Some(1.0), Value::number)?.clamp(0.0, 1.0);
        let channels = [args[0].number()?, args[1].number()?, args[2].number()?, 255.0 * alpha];
        Some(Value::Color(channels.map(|channel| (channel.clamp(0.0, 255.0) / 255.0) as f32)))
    }
    Some(match name {
        "+" => (|args| fold(args, |a, b| a + b), 1..=MANY),
        "*" => (|args| fold(args, |a, b| a * b), 1..=MANY),
        "-" => (|args| if args.len() == 1 { one(args, |a| -a) } else { fold(args, |a, b| a - b) }, 1..=2),
        "/" => (|args| fold(args, |a, b| a / b), 2..=2),
        "%" => (|args| fold(args, |a, b| a % b), 2..=2),
        "^" => (|args| fold(args, f64::powf), 2..=2),
        "min" => (|args| fold(args, f64::min), 1..=MANY),
        "max" => (|args| fold(args, f64::max), 1..=MANY),
        "abs" => (|args| one(args, f64::abs), 1..=1),
        "ceil" => (|args| one(args, f64::ceil), 1..=1),
        "floor" => (|args| one(args, f64::floor), 1..=1),
        "round" => (|args| one(args, f64::round), 1..=1),
        "sqrt" => (|args| one(args, f64::sqrt), 1..=1),
        "ln" => (|args| one(args, f64::ln), 1..=1),
        "log2" => (|args| one(args, f64::log2), 1..=1),
        "log10" => (|args| one(args, f64::log10), 1..=1),
        "sin" => (|args| one(args, f64::sin), 1..=1),
        "cos" => (|args| one(args, f64::cos), 1..=1),
        "tan" => (|args| one(args, f64::tan), 1..=1),
        "asin" => (|args| one(args, f64::asin), 1..=1),
        "acos" => (|args| one(args, f64::acos), 1..=1),
        "atan" => (|args| one(args, f64::atan), 1..=1),
        "pi" => (|_| Some(Value::Number(consts::PI)), 0..=0),
        "e" => (|_| Some(Value::Number(consts::E)), 0..=0),
        "rgb" => (color, 3..=3),
        "rgba" => (color, 4..=4),
        _ => return None,
    })
}

fn text(name: &str) -> Lookup {
    fn length(of: &Value) -> Option<usize> {
        of.text().map(|text| text.chars().count()).or(of.list().map(<[_]>::len))
    }
    fn slice(args: &[Value]) -> Option<Value> {
        let length = length(&args[0])? as f64;
        let place = |at: f64| if at < 0.0 { at + length } else { at.min(length) } as usize;
        let (start, end) =
            (place(args[1].number()?), place(args.get(2).map_or(Some(length), Value::number)?));
        Some(match args[0].text() {
            Some(text) => Value::Text(text.chars().take(end).skip(start).collect::<String>().into()),
            None => Value::List(args[0].list()?.iter().take(end).skip(start).cloned().collect()),
        })
    }
    let joined: Function =
        |args| Some(Value::Text(args.iter().map(Value::to_text).collect::<Vec<_>>().concat().into()));
    Some(match name {
        "concat" => (joined, 1..=MANY),
        "to-string" => (joined, 1..=1),
        "upcase" => (|args| Some(Value::Text(args[0].to_text().to_uppercase().into())), 1..=1),
        "downcase" => (|args| Some(Value::Text(args[0].to_text().to_lowercase().into())), 1..=1),
        "length" => (|args| Some(Value::Number(length(&args[0])? as f64)), 1..=1),
        "index-of" => (|args| Some(Value::Number(index_of(args).map_or(-1.0, |at| at as f64))), 2..=3),
        "at" => (|args| args[1].list()?.get(args[0].number()? as usize).cloned(), 2..=2),
        "slice" => (slice, 2..=3),
        "array" => (|args| args.last().filter(|last| last.list().is_some()).cloned(), 1..=3),
        _ => return None,
    })
}

/// The arguments are what is sought, where, and perhaps from which place on.
fn index_of(args: &[Value]) -> Option<usize> {
    let start = args.get(2).and_then(Value::number).unwrap_or(0.0) as usize;
    let found = match args {
        [Value::Null, Value::Text(_), ..] => None,
        [needle, Value::Text(text), ..] => {
            let rest = &text[text.char_indices().nth(start).map_or(text.len(), |(at, _)| at)..];
            rest.find(&*needle.to_text()).map(|at| rest[..at].chars().count())
        }
        _ => args[1].list()?.iter().skip(start).position(|item| *item == args[0]),
    };
    found.map(|place| start + place)
}

/// Takes the four values of each [`Section`] in turn.
pub const FORMAT: Function = |args| {
    let section = |[content, scale, font, color]: [Value; 4]| Section { content, scale, font, color };
    Some(Value::Formatted(args.as_chunks().0.iter().cloned().map(section).collect()))
};
