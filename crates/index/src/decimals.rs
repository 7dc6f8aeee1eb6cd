//! A position is finer than the seventh decimal of a degree, so it gives back coordinates that have no more decimals.

use mapsieve_geo::{LonLat, Position};

fn rounded(degrees: f64) -> f64 {
    (degrees * 1e7).round() / 1e7
}

/// Whether [`recover`] gives a place back. A missing place has nothing to lose.
#[expect(clippy::float_cmp, reason = "the last bit counts")]
pub fn is_recoverable(LonLat { lon, lat }: LonLat) -> bool {
    lon.is_nan() || lon.abs() <= 180.0 && rounded(lon) == lon && rounded(lat) == lat
}

/// The recoverable place that has this position. `None` on the border of the map, where many places lie.
pub fn recover(position: Position) -> Option<LonLat> {
    let LonLat { lon, lat } = LonLat::at(position);
    position
        .iter()
        .all(|at| (1..u32::MAX).contains(at))
        .then(|| LonLat { lon: rounded(lon), lat: rounded(lat) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seven_decimals_come_back_and_eight_are_not_trusted() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let [lon, lat] = [1_799_999_990, 850_000_000]
                .map(|end| format!("{}e-7", random.i32(-end..end)).parse().unwrap());
            let at = LonLat { lon, lat };
            assert!(is_recoverable(at) && !is_recoverable(LonLat { lat: lat + 1e-8, ..at }));
            assert_eq!(recover(mapsieve_mesh::place(at)), Some(at));
        }
        assert_eq!(recover(mapsieve_mesh::place(LonLat { lon: 1.0, lat: 89.0 })), None);
    }
}
