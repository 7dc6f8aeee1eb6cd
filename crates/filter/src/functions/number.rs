//! Functions of numbers.

use std::f64::consts::PI;
use std::sync::Arc;

use arrow_array::Float64Array;

use super::table::Function;
use crate::arithmetic::{Operator, arithmetic};
use crate::compare::{Test, compare, is_null};
use crate::convert::{as_number, call, convert};
use crate::evaluate::apply;
use crate::node::{Bound, Node};
use crate::numbers::{power_of_ten, rescale};
use crate::types::Type::{self, Bool, Double, Int};

pub const FUNCTIONS: &[Function] = &[
    ("abs", 1..=1, |mut x| abs(as_number(x.remove(0))?)),
    ("sign", 1..=1, |x| {
        call(x, &[Double], Int, |a| a.map(|row| row.double(0).partial_cmp(&0.0).map(|sign| sign as i64)))
    }),
    ("round", 1..=2, |x| round(x, Rounding::Nearest)),
    ("trunc", 1..=2, |x| round(x, Rounding::Inwards)),
    ("floor", 1..=1, |x| round(x, Rounding::Down)),
    ("ceil ceiling", 1..=1, |x| round(x, Rounding::Up)),
    ("mod", 2..=2, |mut x| arithmetic(Operator::Remainder, x.remove(0), x.remove(0))),
    ("sqrt", 1..=1, |x| unary(x, f64::sqrt)),
    ("cbrt", 1..=1, |x| unary(x, f64::cbrt)),
    ("exp", 1..=1, |x| unary(x, f64::exp)),
    ("ln", 1..=1, |x| unary(x, f64::ln)),
    ("log10", 1..=1, |x| unary(x, f64::log10)),
    ("log2", 1..=1, |x| unary(x, f64::log2)),
    ("log", 1..=2, |x| {
        if x.len() == 1 { unary(x, f64::log10) } else { binary(x, |base, x| x.log10() / base.log10()) }
    }),
    ("pow power", 2..=2, |x| binary(x, f64::powf)),
    ("sin", 1..=1, |x| unary(x, f64::sin)),
    ("cos", 1..=1, |x| unary(x, f64::cos)),
    ("tan", 1..=1, |x| unary(x, f64::tan)),
    ("asin", 1..=1, |x| unary(x, f64::asin)),
    ("acos", 1..=1, |x| unary(x, f64::acos)),
    ("atan", 1..=1, |x| unary(x, f64::atan)),
    ("atan2", 2..=2, |x| binary(x, f64::atan2)),
    ("radians", 1..=1, |x| unary(x, f64::to_radians)),
    ("degrees", 1..=1, |x| unary(x, f64::to_degrees)),
    ("pi", 0..=0, |_| Ok(Node::constant(Arc::new(Float64Array::from(vec![PI])), Double))),
    // NaN has become null by now, so the two cannot be told apart.
    ("isnan", 1..=1, |mut x| is_null(as_number(x.remove(0))?)),
    ("isinf", 1..=1, |x| call(x, &[Double], Bool, |a| a.map(|row| Some(row.double(0).is_infinite())))),
    ("isfinite", 1..=1, |x| {
        let is_finite = call(x, &[Double], Bool, |a| a.map(|row| Some(row.double(0).is_finite())))?;
        compare(Test::Same, is_finite, Node::truth(true))
    }),
    ("xor", 2..=2, |x| bits(x, |a, b| Some(a ^ b))),
    ("&", 2..=2, |x| bits(x, |a, b| Some(a & b))),
    ("|", 2..=2, |x| bits(x, |a, b| Some(a | b))),
    ("<<", 2..=2, |x| bits(x, |a, b| a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?))),
    (">>", 2..=2, |x| bits(x, |a, b| Some(if (0..64).contains(&b) { a >> b } else { 0 }))),
];

fn unary(x: Vec<Node>, function: fn(f64) -> f64) -> Bound {
    call(x, &[Double], Double, move |a| a.map(|row| Some(function(row.double(0)))))
}

fn binary(x: Vec<Node>, function: fn(f64, f64) -> f64) -> Bound {
    call(x, &[Double, Double], Double, move |a| a.map(|row| Some(function(row.double(0), row.double(1)))))
}

fn bits(x: Vec<Node>, function: fn(i64, i64) -> Option<i64>) -> Bound {
    call(x, &[Int, Int], Int, move |a| a.map(|row| function(row.int(0), row.int(1))))
}

fn abs(number: Node) -> Bound {
    let node = match number.kind.scale() {
        Some(scale) => apply([number], Type::Decimal(scale), |a| a.map(|row| row.exact(0).checked_abs())),
        None => apply([number.clone()], number.kind, |a| a.map(|row| Some(row.double(0).abs()))),
    };
    Ok(node?.cheap())
}

#[derive(Clone, Copy)]
enum Rounding {
    Nearest,
    Inwards,
    Down,
    Up,
}

impl Rounding {
    fn float(self, number: f64, places: i64) -> f64 {
        let whole = |number: f64| match self {
            Self::Nearest => number.round(),
            Self::Inwards => number.trunc(),
            Self::Down => number.floor(),
            Self::Up => number.ceil(),
        };
        let power = || 10_f64.powi(places.unsigned_abs().min(400) as i32);
        let (rounded, otherwise) = match places {
            0 => return whole(number),
            1.. => (whole(number * power()) / power(), number),
            _ => (whole(number / power()) * power(), 0.0),
        };
        if rounded.is_finite() { rounded } else { otherwise }
    }

    /// Drops the last `count` digits of a decimal.
    fn decimal(self, digits: i128, count: i64) -> Option<i128> {
        let Some(step) = power_of_ten(count) else { return Some(0) };
        match self {
            _ if count == 0 => Some(digits),
            Self::Nearest => rescale(digits, count, 0),
            Self::Inwards => Some(digits / step),
            Self::Down => Some(digits.div_euclid(step)),
            Self::Up => Some(-digits.checked_neg()?.div_euclid(step)),
        }
    }
}

fn round(mut x: Vec<Node>, rounding: Rounding) -> Bound {
    let number = as_number(x.remove(0))?;
    let places = convert(x.pop().unwrap_or(Node::int(0)), &Int)?;
    let Some(from) = number.kind.scale().map(i64::from) else {
        let kind = number.kind.clone();
        return apply([number, places], kind, move |a| {
            a.map(|row| Some(rounding.float(row.double(0), row.int(1))))
        });
    };
    let to = places.as_whole().map_or(from, |places| (places as i64).clamp(0, from));
    apply([number, places], Type::Decimal(to as i8), move |a| {
        a.map(|row| {
            let places = row.int(1).clamp(-100, from);
            match rounding.decimal(row.exact(0), from - places)? {
                0 => Some(0),
                digits => rescale(digits, places, to),
            }
        })
    })
}
