//! Real cities, round which the scenes are laid out.

use mapsieve_geo::LonLat;

/// Longitude, latitude and population as little-endian `f32`.
static CITIES: &[u8] = mapsieve_assets::CITIES;

/// Each with its population, the most populous first.
pub fn cities() -> impl Iterator<Item = (LonLat, f64)> {
    CITIES.as_chunks::<4>().0.as_chunks::<3>().0.iter().map(|record| {
        let [lon, lat, population] = record.map(|bytes| f64::from(f32::from_le_bytes(bytes)));
        (LonLat { lon, lat }, population)
    })
}
