use mapsieve_core::testing::assert_refused;
use mapsieve_mesh::{Kind, ShapeBatch, read_parts};
use serde_json::{Value as Json, json};

use crate::testing::{Feature, LINE, Layer, POLYGON, feature, id, layer, point, ring, square, tile};
use crate::{TileLayer, Value, decode};

/// The share of its tile that a layer's triangles cover, overlaps counted twice.
fn filled_share(layer: Layer) -> f64 {
    let mut batch = ShapeBatch::default();
    decode(&tile(vec![layer])).unwrap()[0].tessellate(id(12, 7, 9), &mut batch);
    let corner = |address: u32| glam::UVec2::from(batch.words[address as usize]).as_dvec2();
    let parts =
        batch.chunks.iter().flat_map(|chunk| read_parts(&batch.words, chunk.words.start, chunk.parts, 3));
    let areas = parts
        .flat_map(|(_, triangles, _)| triangles)
        .map(|at| (corner(at + 1) - corner(at)).perp_dot(corner(at + 2) - corner(at)).abs());
    areas.sum::<f64>() / 2.0 / 2_f64.powi(40)
}

#[track_caller]
fn assert_fills(layer: Layer, share: f64) {
    let found = filled_share(layer);
    assert!((found - share).abs() < 1e-5, "{found}");
}

#[test]
fn extents_scale_their_layer() {
    for (extent, half) in [(Some(512), 256), (Some(1 << 20), 1 << 19), (None, 2048)] {
        assert_fills(Layer { extent, ..layer("a", vec![square(0, half)]) }, 0.25);
    }
    assert_refused(decode(&tile(vec![Layer { extent: Some(0), ..layer("a", vec![]) }])), "extent of 0");
}

#[test]
fn the_first_ring_with_area_sets_the_winding() {
    for (reversed, repeated) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut rings = [
            vec![[5, 5], [9, 9], [7, 7]],
            ring(0, 2048).into(),
            ring(512, 1536).into(),
            ring(3072, 4096).into(),
        ];
        rings[2].reverse();
        for ring in &mut rings {
            ring.extend(repeated.then_some(ring[0]));
            if reversed {
                ring.reverse();
            }
        }
        assert_fills(layer("a", vec![feature(POLYGON, &rings.each_ref().map(|ring| &ring[..]))]), 0.25);
    }
}

#[test]
fn fills_are_cut_to_their_tile() {
    assert_fills(layer("a", vec![square(-200, 4296)]), 1.0);
    assert_fills(layer("a", vec![feature(POLYGON, &[&[[-4096, -4096], [8192, -4096], [-4096, 8192]]])]), 0.5);
}

#[test]
fn a_broken_feature_costs_only_itself() {
    let unfinished = Feature { geometry: vec![9, 2], ..point(0, 0) };
    let bad_tag = Feature { tags: vec![7, 7], ..point(0, 0) };
    let layers =
        decode(&tile(vec![layer("a", vec![point(1, 2), unfinished, bad_tag, point(3, 4)])])).unwrap();
    let kept: Vec<_> =
        layers[0].features.iter().map(|feature| (feature.row, feature.paths[0][0].to_array())).collect();
    assert_eq!((layers[0].skipped(), kept), (2, vec![(0, [1, 2]), (3, [3, 4])]));
}

#[test]
fn a_line_of_many_parts_takes_memory_in_step_with_its_size() {
    let parts: Vec<_> = (0..20_000).map(|x| [[x, 0], [x, 9]]).collect();
    let line = feature(LINE, &parts.iter().map(|part| &part[..]).collect::<Vec<_>>());
    let paths = &decode(&tile(vec![layer("a", vec![line])])).unwrap()[0].features[0].paths;
    assert_eq!(paths[19_999][1].to_array(), [19_999, 9]);
    assert!(paths.iter().map(Vec::capacity).sum::<usize>() < 8 * parts.len());
}

#[test]
fn mutated_tiles_never_panic() {
    let whole = tile(vec![layer("a", vec![square(0, 900), point(4, 5), feature(LINE, &[&ring(-90, 5000)])])]);
    let mut random = fastrand::Rng::with_seed(5);
    let mut decoded = 0;
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        (0..2).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
        for layer in decode(&bytes).into_iter().flatten() {
            layer.tessellate(id(0, 0, 0), &mut ShapeBatch::default());
            decoded += 1;
        }
    }
    assert!(decoded > 300, "{decoded}");
}

/// A layer as the fixtures' `tile.json` states it, with the commands written again from the paths.
fn restated(layer: &TileLayer) -> Json {
    let features = layer.features.iter().map(|feature| {
        let mut cursor = glam::I64Vec2::ZERO;
        let mut words = Vec::new();
        for path in &feature.paths {
            let moves = if feature.kind == Kind::Marker { path.len() } else { 1 };
            for (index, &vertex) in path.iter().enumerate() {
                words.extend((index == 0).then_some(moves as i64 * 8 + 1));
                words.extend((index == moves).then_some((path.len() - moves) as i64 * 8 + 2));
                let step = vertex - std::mem::replace(&mut cursor, vertex);
                words.extend(step.to_array().map(|step| step << 1 ^ step >> 63));
            }
            words.extend((feature.kind == Kind::Fill).then_some(15));
        }
        json!([3 - feature.kind as u32, words, feature.tags.as_flattened()])
    });
    json!([layer.name, layer.extent, layer.keys, features.collect::<Vec<_>>()])
}

fn is_stated(value: &Value, stated: &Json) -> bool {
    match value {
        Value::String(text) => {
            stated["string_value"].as_str().map_or_else(|| stated["string_value"].to_string(), String::from)
                == *text
        }
        Value::Float(number) => stated["float_value"].as_f64().map(|stated| stated as f32) == Some(*number),
        Value::Double(number) => stated["double_value"] == *number,
        Value::Int(number) => stated["int_value"] == *number,
        Value::UInt(number) => stated["uint_value"] == *number,
        Value::SInt(number) => stated["sint_value"] == *number,
        Value::Bool(truth) => stated["bool_value"] == *truth,
        Value::Null => false,
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn the_specifications_fixtures_decode_to_their_stated_content() {
    let fixtures =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/mvt/spec")).unwrap();
    let mut compared = 0;
    for fixture in fixtures.map(|entry| entry.unwrap().path()) {
        let read = |name| std::fs::read(fixture.join(name)).unwrap();
        let decoded = decode(&read("tile.mvt"));
        decoded.iter().flatten().for_each(|layer| layer.tessellate(id(0, 0, 0), &mut ShapeBatch::default()));
        if serde_json::from_slice::<Json>(&read("info.json")).unwrap()["validity"]["v2"] != true {
            continue;
        }
        let layers = decoded.unwrap();
        // Marked valid, but with no geometry type, or with fewer coordinates than they announce.
        if ["016", "039", "057"].iter().any(|odd| fixture.ends_with(odd)) {
            assert_eq!(layers[0].skipped(), 1);
            continue;
        }
        let list = |json: &Json| json.as_array().cloned().unwrap_or_default();
        let stated = list(&serde_json::from_slice::<Json>(&read("tile.json")).unwrap()["layers"]);
        assert_eq!(layers.len(), stated.len());
        for (layer, stated) in layers.iter().zip(stated) {
            let features: Vec<_> = list(&stated["features"])
                .iter()
                .map(|feature| json!([feature["type"], feature["geometry"], list(&feature["tags"])]))
                .collect();
            let expected = json!([
                stated["name"],
                stated["extent"].as_u64().unwrap_or(4096),
                list(&stated["keys"]),
                features
            ]);
            assert_eq!(restated(layer), expected, "{}", fixture.display());
            let values = list(&stated["values"]);
            assert!(
                layer.values.len() == values.len()
                    && layer.values.iter().zip(&values).all(|(value, stated)| is_stated(value, stated))
            );
        }
        compared += 1;
    }
    assert_eq!(compared, 43);
}
