//! The real cities around which the scenes are laid out.

use mapsieve_geo::LonLat;

#[derive(Clone, Copy)]
pub struct City {
    pub center: LonLat,
    pub population: f64,
}

/// Lists the cities, the most populous first. Each is stored as three little-endian `f32`.
pub fn cities() -> impl Iterator<Item = City> {
    let (numbers, _) = mapsieve_assets::CITIES.as_chunks::<4>();
    let (records, _) = numbers.as_chunks::<3>();
    records.iter().map(|record| {
        let [lon, lat, population] = record.map(|bytes| f64::from(f32::from_le_bytes(bytes)));
        City { center: LonLat { lon, lat }, population }
    })
}
