//! Wrapping at 180°. The world repeats to the east and west; these functions choose among its copies.

use std::ops::RangeInclusive;

use super::WORLD;

/// The whole number of worlds, in world units, to add to `x` to bring it nearest to `target`.
#[inline]
pub fn shift_to_nearest_copy(x: f64, target: f64) -> f64 {
    ((target - x) / WORLD).round() * WORLD
}

/// The multiple of 360° to add to `lon` to bring it nearest to `target`.
#[inline]
pub fn shift_to_nearest_longitude(lon: f64, target: f64) -> f64 {
    ((target - lon) / 360.0).round() * 360.0
}

/// The whole number of worlds, in world units, to add to `x` to bring it into `0..WORLD`.
#[inline]
pub fn shift_to_first_copy(x: f64) -> f64 {
    -(x / WORLD).floor() * WORLD
}

/// The copies of the world, counted to the east, in which the x range `span` touches the x range `window`.
#[inline]
pub fn copies_meeting(span: RangeInclusive<f64>, window: RangeInclusive<f64>) -> RangeInclusive<i32> {
    ((window.start() - span.end()) / WORLD).ceil() as i32
        ..=((window.end() - span.start()) / WORLD).floor() as i32
}

/// The multiples of 360° by which the longitudes `span` must be moved to touch `window`, or to miss it by a
/// rounding error.
pub fn longitude_shifts(span: RangeInclusive<f64>, window: RangeInclusive<f64>) -> impl Iterator<Item = f64> {
    let first = ((window.start() - span.end()) / 360.0 - 1e-12).ceil() as i32;
    let last = ((window.end() - span.start()) / 360.0 + 1e-12).floor() as i32;
    (first..=last).map(|worlds| 360.0 * f64::from(worlds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifts_are_whole_worlds_in_the_right_direction() {
        let shifts = [
            shift_to_nearest_copy(0.9 * WORLD, 0.1 * WORLD),
            shift_to_first_copy(-0.1 * WORLD),
            shift_to_nearest_longitude(-179.0, 179.0),
        ];
        assert_eq!(shifts.to_vec(), [-WORLD, WORLD, 360.0]);
        assert_eq!(copies_meeting(0.0..=1.0, -WORLD..=WORLD - 1.0), -1..=0);
        assert!(copies_meeting(0.0..=1.0, 2.0..=3.0).is_empty());
    }
}
