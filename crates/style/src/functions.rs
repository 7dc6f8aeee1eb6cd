//! The operators of expressions that only compute a value from their arguments.

use std::cmp::Ordering;
use std::f64::consts;
use std::ops::RangeInclusive;

use super::Value;

pub type Function = fn(&[Value]) -> Option<Value>;

const MANY: usize = usize::MAX;

/// With the number of arguments that it takes.
pub fn named(name: &str) -> Option<(Function, RangeInclusive<usize>)> {
    logic(name).or_else(|| arithmetic(name)).or_else(|| of_text(name))
}

type Found = Option<(Function, RangeInclusive<usize>)>;

fn logic(name: &str) -> Found {
    fn order(pair: &[Value], holds: fn(Ordering) -> bool) -> Option<Value> {
        let order = match pair {
            [Value::Number(a), Value::Number(b)] => a.partial_cmp(b)?,
            _ => pair[0].text()?.cmp(pair[1].text()?),
        };
        Some(Value::Bool(holds(order)))
    }
    Some(match name {
        "==" => (|own| Some(Value::Bool(own[0] == own[1])), 2..=2),
        "!=" => (|own| Some(Value::Bool(own[0] != own[1])), 2..=2),
        "<" => (|own| order(own, Ordering::is_lt), 2..=2),
        "<=" => (|own| order(own, Ordering::is_le), 2..=2),
        ">" => (|own| order(own, Ordering::is_gt), 2..=2),
        ">=" => (|own| order(own, Ordering::is_ge), 2..=2),
        "!" => (|own| if let Value::Bool(truth) = own[0] { Some(Value::Bool(!truth)) } else { None }, 1..=1),
        "in" => (|own| Some(Value::Bool(index_of(own).is_some())), 2..=2),
        "to-boolean" => {
            let is_true: Function = |own| {
                let lacking = [Value::Null, Value::Bool(false), Value::Number(0.0), "".into()];
                Some(Value::Bool(!lacking.contains(&own[0])))
            };
            (is_true, 1..=1)
        }
        _ => return None,
    })
}

fn arithmetic(name: &str) -> Found {
    fn one(own: &[Value], apply: fn(f64) -> f64) -> Option<Value> {
        Some(Value::Number(apply(own[0].number()?)))
    }
    fn fold(own: &[Value], apply: fn(f64, f64) -> f64) -> Option<Value> {
        let step = |sum, next: &Value| Some(apply(sum, next.number()?));
        own[1..].iter().try_fold(own[0].number()?, step).map(Value::Number)
    }
    fn color(own: &[Value]) -> Option<Value> {
        let alpha = own.get(3).map_or(Some(1.0), Value::number)?.clamp(0.0, 1.0);
        let channels = [own[0].number()?, own[1].number()?, own[2].number()?, 255.0];
        Some(Value::Color(channels.map(|channel| (channel.clamp(0.0, 255.0) / 255.0 * alpha) as f32)))
    }
    Some(match name {
        "+" => (|own| fold(own, |a, b| a + b), 1..=MANY),
        "*" => (|own| fold(own, |a, b| a * b), 1..=MANY),
        "-" => (|own| if own.len() == 1 { one(own, |a| -a) } else { fold(own, |a, b| a - b) }, 1..=2),
        "/" => (|own| fold(own, |a, b| a / b), 2..=2),
        "%" => (|own| fold(own, |a, b| a % b), 2..=2),
        "^" => (|own| fold(own, f64::powf), 2..=2),
        "min" => (|own| fold(own, f64::min), 1..=MANY),
        "max" => (|own| fold(own, f64::max), 1..=MANY),
        "abs" => (|own| one(own, f64::abs), 1..=1),
        "ceil" => (|own| one(own, f64::ceil), 1..=1),
        "floor" => (|own| one(own, f64::floor), 1..=1),
        "round" => (|own| one(own, f64::round), 1..=1),
        "sqrt" => (|own| one(own, f64::sqrt), 1..=1),
        "ln" => (|own| one(own, f64::ln), 1..=1),
        "log2" => (|own| one(own, f64::log2), 1..=1),
        "log10" => (|own| one(own, f64::log10), 1..=1),
        "sin" => (|own| one(own, f64::sin), 1..=1),
        "cos" => (|own| one(own, f64::cos), 1..=1),
        "pi" => (|_| Some(Value::Number(consts::PI)), 0..=0),
        "e" => (|_| Some(Value::Number(consts::E)), 0..=0),
        "rgb" => (color, 3..=3),
        "rgba" => (color, 4..=4),
        _ => return None,
    })
}

fn of_text(name: &str) -> Found {
    fn length(of: &Value) -> Option<usize> {
        of.text().map(|text| text.chars().count()).or(of.list().map(<[_]>::len))
    }
    fn slice(own: &[Value]) -> Option<Value> {
        let length = length(&own[0])? as f64;
        let place = |at: f64| if at < 0.0 { at + length } else { at.min(length) } as usize;
        let (start, end) = (place(own[1].number()?), place(own.get(2).map_or(Some(length), Value::number)?));
        Some(match own[0].text() {
            Some(text) => Value::Text(text.chars().take(end).skip(start).collect::<String>().into()),
            None => Value::List(own[0].list()?.iter().take(end).skip(start).cloned().collect()),
        })
    }
    let joined: Function =
        |own| Some(Value::Text(own.iter().map(Value::to_text).collect::<Vec<_>>().concat().into()));
    Some(match name {
        "concat" => (joined, 1..=MANY),
        "to-string" => (joined, 1..=1),
        "upcase" => (|own| Some(Value::Text(own[0].to_text().to_uppercase().into())), 1..=1),
        "downcase" => (|own| Some(Value::Text(own[0].to_text().to_lowercase().into())), 1..=1),
        "length" => (|own| Some(Value::Number(length(&own[0])? as f64)), 1..=1),
        "index-of" => (|own| Some(Value::Number(index_of(own).map_or(-1.0, |at| at as f64))), 2..=2),
        "at" => (|own| own[1].list()?.get(own[0].number()? as usize).cloned(), 2..=2),
        "slice" => (slice, 2..=3),
        "is-supported-script" => (|_| Some(Value::Bool(true)), 1..=1),
        _ => return None,
    })
}

fn index_of(pair: &[Value]) -> Option<usize> {
    match pair {
        [Value::Null, Value::Text(_)] => None,
        [needle, Value::Text(text)] => text.find(&*needle.to_text()).map(|at| text[..at].chars().count()),
        _ => pair[1].list()?.iter().position(|item| *item == pair[0]),
    }
}
