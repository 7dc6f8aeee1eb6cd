//! The polygons of the expression `within`.

use glam::DVec2;
use mapsieve_geo::LonLat;
use serde_json::Value as Json;

/// The rings of each polygon, in world coordinates.
#[derive(Debug, Default)]
pub struct Polygons(Vec<Vec<Vec<DVec2>>>);

fn edges(ring: &[DVec2]) -> impl Iterator<Item = (DVec2, DVec2)> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

impl Polygons {
    /// Those of a GeoJSON geometry, feature or collection. `None` if it has none.
    pub fn of(json: &Json) -> Option<Self> {
        let vertex = |at: &Json| Some(LonLat { lon: at[0].as_f64()?, lat: at[1].as_f64()? }.to_world());
        let polygon = |rings: &Json| items(rings).map(|ring| items(ring).map(vertex).collect()).collect();
        let polygons: Vec<_> = match json["type"].as_str()? {
            "Polygon" => vec![polygon(&json["coordinates"])?],
            "MultiPolygon" => items(&json["coordinates"]).map(polygon).collect::<Option<_>>()?,
            "Feature" => return Self::of(&json["geometry"]),
            _ => items(&json["features"]).filter_map(Self::of).flat_map(|polygons| polygons.0).collect(),
        };
        (!polygons.is_empty()).then_some(Self(polygons))
    }

    /// Whether a point, or a line, lies wholly in one of them.
    pub fn hold(&self, path: &[DVec2]) -> bool {
        let Some(&first) = path.first() else { return false };
        let parts = |(a, b): (DVec2, DVec2), [c, d]: [DVec2; 2]| {
            (b - a).perp_dot(c - a) * (b - a).perp_dot(d - a) < 0.0
        };
        self.0.iter().any(|rings| {
            let all = || rings.iter().flat_map(|ring| edges(ring));
            let is_to_the_east = |&(a, b): &(DVec2, DVec2)| {
                (a.y > first.y) != (b.y > first.y)
                    && first.x < a.x + (b.x - a.x) * (first.y - a.y) / (b.y - a.y)
            };
            let leaves = |step: &[DVec2]| {
                all().any(|edge| parts(edge, [step[0], step[1]]) && parts((step[0], step[1]), edge.into()))
            };
            all().filter(is_to_the_east).count() % 2 == 1 && !path.windows(2).any(leaves)
        })
    }
}
