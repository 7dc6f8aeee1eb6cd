//! Single numbers: reading, rounding and writing them.

use crate::types::{MAX_DIGITS, Type};

const POWERS: [i128; MAX_DIGITS as usize + 1] = {
    let (mut powers, mut index) = ([1; MAX_DIGITS as usize + 1], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

pub fn power_of_ten(exponent: i64) -> Option<i128> {
    POWERS.get(usize::try_from(exponent).ok()?).copied()
}

/// The type of a number as it is typed: with a point it is a decimal, and with an exponent a double.
pub fn literal_type(text: &str) -> Option<Type> {
    let text = text.trim();
    text.parse::<f64>().ok()?;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+'));
    Some(match text.parse::<i64>() {
        Ok(_) => Type::Int,
        _ if is_plain && whole.len() + fraction.len() <= MAX_DIGITS.into() => {
            Type::Decimal(fraction.len() as i8)
        }
        _ => Type::Double,
    })
}

/// Reads text as a decimal with `scale` digits after the point.
pub fn parse_decimal(text: &str, scale: i8) -> Option<i128> {
    let text = text.trim();
    match literal_type(text)?.scale() {
        Some(0) => rescale(text.trim_end_matches('.').parse().ok()?, 0, scale.into()),
        Some(typed) => rescale(text.replace('.', "").parse().ok()?, typed.into(), scale.into()),
        None => to_decimal(text.parse().ok()?, scale),
    }
}

/// Changes how many digits a decimal has after its point. Halves are rounded away from zero.
#[inline]
pub fn rescale(digits: i128, from: i64, to: i64) -> Option<i128> {
    if to >= from {
        return digits.checked_mul(power_of_ten(to - from)?);
    }
    let Some(step) = power_of_ten(from.saturating_sub(to)) else { return Some(0) };
    Some(digits.checked_add(digits.signum() * (step / 2))? / step)
}

pub fn to_decimal(number: f64, scale: i8) -> Option<i128> {
    let digits = (number * power_of_ten(scale.into())? as f64).round();
    (digits.abs() < 1e38).then_some(digits as i128)
}

/// The double that is nearest to a decimal or, if that has over 15 digits, one next to it.
#[inline]
pub fn to_double(digits: i128, scale: i8) -> f64 {
    const EXACT: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17,
        1e18, 1e19, 1e20, 1e21, 1e22,
    ];
    match EXACT.get(scale as usize) {
        // Both are exact as doubles, so only the quotient is rounded.
        Some(power) if digits.unsigned_abs() <= 1 << 53 => digits as i64 as f64 / power,
        _ if scale == 0 => digits as f64,
        _ => power_of_ten(scale.into())
            .map_or(f64::NAN, |power| (digits / power) as f64 + (digits % power) as f64 / power as f64),
    }
}

/// Rewrites Rust's `1e-5` as `1e-05`, which is how DuckDB writes it.
pub fn float_text(debug: String) -> String {
    match debug.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => debug,
    }
}
