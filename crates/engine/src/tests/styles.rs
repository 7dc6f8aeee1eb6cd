use std::path::Path;

use mapsieve_compute::gpu::{Gpu, testing};
use mapsieve_document::Edit;
use mapsieve_render::draw::Image;
use mapsieve_tiles::testing::{
    LINE, Server, feature, folder, id, layer, numbered, pmtiles, point, save, square, tile,
};
use serde_json::{Value as Json, json};

use super::{viewer, whole_zoom};
use crate::{Viewer, open_style};

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];
const CLEAR: [u8; 4] = [0; 4];

impl Viewer {
    pub(super) fn set_style(&mut self, folder: &Path, layers: &Json) {
        let path = save(folder, "style.json", json!({"version": 8, "layers": layers}).to_string().as_bytes());
        let style = open_style(&(&path).into(), &[]).unwrap();
        self.edit_appearance(|appearance| appearance.choose_style(Some(style)));
    }

    /// The middle of the world at zoom 0, where a pixel is 8 units of a tile. It is checked against the CPU.
    fn middle(&mut self) -> Image {
        self.look_at([0.5, 0.5], 0.0);
        assert!(self.verify().unwrap());
        self.picture()
    }
}

/// A line 20 pixels wide from 48,56 east to 168,56 and south to 168,156.
fn corner(gpu: &Gpu, layout: &Json, paint: &Json) -> Image {
    let bend = feature(LINE, &[&[[1408, 1728], [1808, 1728], [2368, 1728], [2368, 2528]]]);
    let tiles = folder([(id(0, 0, 0), tile(vec![layer("track", vec![bend])]))]);
    let (mut viewer, mut full) = (viewer(gpu, tiles.path()), json!({"line-color": "red", "line-width": 20}));
    paint.as_object().unwrap().iter().for_each(|(name, value)| full[name] = value.clone());
    viewer.set_style(
        tiles.path(),
        &json!([{"type": "line", "source-layer": "track", "layout": layout, "paint": full}]),
    );
    viewer.middle()
}

fn coverage(picture: &Image) -> f64 {
    picture.pixels.iter().map(|pixel| f64::from(pixel[3]) / 255.0).sum()
}

#[test]
fn caps_and_joins_cover_their_area_once_even_when_translucent() {
    let quarter = std::f64::consts::PI * 25.0;
    let caps = [("butt", 0.0), ("round", 4.0 * quarter), ("square", 400.0)];
    for ((cap, of_caps), (join, of_join)) in
        caps.into_iter().zip([("miter", 100.0), ("bevel", 50.0), ("round", quarter)])
    {
        let picture = corner(
            &testing::gpu(),
            &json!({"line-cap": cap, "line-join": join}),
            &json!({"line-opacity": 0.5}),
        );
        let expected = 220.0 * 20.0 - 100.0 + of_caps + of_join;
        assert!(
            (coverage(&picture) * 255.0 / 128.0 - expected).abs() < 40.0,
            "{cap} {join}: {}",
            coverage(&picture)
        );
        assert!(picture.pixels.iter().all(|pixel| pixel[3] <= 128), "{cap} {join}");
        assert_eq!(
            (picture.at(176, 47)[3] > 0, picture.at(174, 50)[3] > 100),
            (join == "miter", join != "bevel")
        );
        assert_eq!((picture.at(40, 48)[3] > 0, picture.at(42, 56)[3] > 0), (cap == "square", cap != "butt"));
    }
}

#[test]
fn gaps_and_dashes_leave_out_what_they_should_across_vertices() {
    for gpu in testing::both_paths() {
        let cased = corner(&gpu, &json!({}), &json!({"line-width": 3, "line-gap-width": 10}));
        assert_eq!([47, 49, 56, 62, 65].map(|y| cased.at(100, y)), [CLEAR, RED, CLEAR, RED, CLEAR]);
        let dashed = corner(&gpu, &json!({}), &json!({"line-dasharray": [1, 0.5]}));
        assert!((48..150).all(|x| (dashed.at(x, 56) == RED) == ((x - 48) % 30 < 20)));
        assert!((70..156).all(|y| (dashed.at(168, y) == RED) == ((y - 56) % 30 < 20)));
    }
}

#[test]
fn rules_choose_and_paint_the_features_of_tiles_and_outline_no_cut_edge() {
    let zones =
        || numbered("zones", [(1, square(-64, 4160)), (2, square(100, 400)), (3, square(3600, 4000))]);
    let tiles = folder(whole_zoom(1).map(|id| (id, tile(vec![zones()]))));
    for gpu in testing::both_paths() {
        let mut viewer = viewer(&gpu, tiles.path());
        let color = json!(["match", ["get", "number"], 2, "red", "blue"]);
        viewer.set_style(tiles.path(), &json!([
            {"type": "fill", "source-layer": "zones", "filter": [">", "number", 1], "paint": {"fill-color": color}},
            {"type": "line", "source-layer": "zones", "filter": ["<", "number", 3], "paint": {"line-color": "lime", "line-width": 4}},
            {"type": "fill", "source-layer": "zones", "minzoom": 2},
        ]));
        viewer.look_at([0.5, 0.5], 1.0);
        assert!(viewer.verify().unwrap());
        let picture = viewer.picture();
        let seen = [(158, 126), (100, 70), (178, 126), (128, 96), (127, 20)].map(|(x, y)| picture.at(x, y));
        assert_eq!(seen, [RED, BLUE, [0, 255, 0, 255], CLEAR, CLEAR]);
    }
}

#[test]
fn a_filter_on_the_zoom_is_decided_anew_past_the_last_tiles() {
    let tiles = folder([(id(0, 0, 0), tile(vec![layer("zone", vec![square(0, 4096)])]))]);
    let mut viewer = viewer(&testing::gpu(), tiles.path());
    viewer.set_style(tiles.path(), &json!([{"type": "fill", "source-layer": "zone", "filter": [">=", ["zoom"], 5], "paint": {"fill-color": "red"}}]));
    let seen = [4.5, 6.0, 1.0].map(|zoom| {
        viewer.look_at([0.5, 0.5], zoom);
        viewer.picture().at(9, 9)
    });
    assert_eq!(seen, [CLEAR, RED, CLEAR]);
}

#[test]
fn rules_choose_paint_and_label_the_rows_of_a_file_and_each_counts_once() {
    let scratch = tempfile::tempdir().unwrap();
    let rows = "wkt,size\nPOINT (-45 0),4\nPOINT (0 0.1),12\nPOINT (45 0),0\n\"POLYGON ((-10 30,10 30,10 50,-10 50,-10 30))\",5\n";
    let mut viewer = viewer(&testing::gpu(), save(scratch.path(), "things.csv", rows.as_bytes()));
    let paint = json!({"circle-radius": ["get", "size"], "circle-color": ["step", ["get", "size"], "red", 10, "blue"]});
    let mut layers = json!([
        {"type": "fill", "paint": {"fill-color": ["match", ["get", "size"], 5, "blue", "red"]}},
        {"type": "circle", "filter": [">", "size", 0], "paint": paint},
        {"type": "circle", "filter": [">", "size", 10], "paint": {"circle-color": "red", "circle-radius": 2}},
        {"type": "symbol", "filter": ["<", "size", 5], "layout": {"text-field": "{size}", "text-offset": [0, 2]}},
    ]);
    viewer.set_style(scratch.path(), &layers);
    let picture = viewer.middle();
    let seen =
        [(64, 96), (70, 96), (128, 96), (137, 96), (192, 96), (128, 35)].map(|(x, y)| picture.at(x, y));
    assert_eq!(seen, [RED, CLEAR, RED, BLUE, CLEAR, BLUE]);
    let stats = viewer.look_at([0.5, 0.5], 0.0);
    assert_eq!((viewer.survivors(&stats, "things"), viewer.engine.labels().placed()), (3, 2));

    viewer.set_filter("things", "size <> 4");
    assert_eq!((viewer.middle().at(64, 96), viewer.engine.labels().placed()), (CLEAR, 1));
    layers[0]["filter"] = json!(["has", "sise"]);
    viewer.set_style(scratch.path(), &layers);
    assert!(viewer.middle().at(128, 35) == CLEAR && viewer.notice_text().contains("no field 'sise'"));
}

#[test]
fn what_lies_in_several_tiles_has_one_label() {
    let of_tile = |id: mapsieve_geo::TileId| {
        let [x, y] = [id.x, id.y].map(|index| 4096 - 4096 * index as i32);
        let lake = feature(
            mapsieve_tiles::testing::POLYGON,
            &[&[[x - 600, y - 600], [x + 600, y - 600], [x + 600, y + 600], [x - 600, y + 600]]],
        );
        (id, tile(vec![numbered("named", [(1, point(x + 16, y + 8)), (2, lake)])]))
    };
    let tiles = folder(whole_zoom(1).map(of_tile));
    let mut viewer = viewer(&testing::gpu(), tiles.path());
    viewer.set_style(
        tiles.path(),
        &json!([{"type": "symbol", "source-layer": "named", "layout": {"text-field": "{number}"}}]),
    );
    viewer.look_at([0.5, 0.5], 1.0);
    assert!(viewer.engine.labels().placed() == 2 && coverage(&viewer.picture()) > 25.0);
}

#[test]
fn a_field_labels_any_layer_and_a_wrong_one_is_named() {
    let mut viewer = viewer(&testing::gpu(), "demo:points:50k");
    viewer.look_at([0.52, 0.34], 3.0);
    viewer.edit_query("points", |query| query.label_by = Some("KIND".into()));
    viewer.look_at([0.52, 0.34], 3.0);
    assert!(viewer.engine.labels().placed() > 15);
    viewer.edit_query("points", |query| query.label_by = Some("knd".into()));
    viewer.look_at([0.52, 0.34], 3.0);
    assert!(viewer.engine.labels().placed() == 0 && viewer.notice_text().contains("did you mean 'kind'"));
}

#[test]
fn a_built_in_style_changes_the_look_but_no_count() {
    let layers = vec![
        layer("earth", vec![square(0, 4096)]),
        layer("pois", vec![point(2048, 2048)]),
        layer("water", vec![square(0, 1500)]),
        layer("mine", vec![point(2400, 2048)]),
    ];
    let tiles = folder([(id(0, 0, 0), tile(layers))]);
    let mut viewer = viewer(&testing::gpu(), tiles.path());
    let [styled, plain] = [false, true].map(|is_plain| {
        viewer.edit_appearance(|appearance| appearance.is_plain = is_plain);
        let (picture, stats) = (viewer.middle(), viewer.look_at([0.5, 0.5], 0.0));
        let counts = ["earth", "pois", "water", "mine"].map(|name| viewer.survivors(&stats, name));
        (counts, [128, 172].map(|x| picture.at(x, 96) != picture.at(250, 150)))
    });
    assert_eq!((styled, plain), (([1; 4], [false, true]), ([1; 4], [true, true])));
}

#[test]
fn a_style_that_breaks_is_reported_and_the_map_keeps_its_look_until_it_is_mended() {
    let tiles = folder([(id(0, 0, 0), tile(vec![layer("zone", vec![square(0, 4096)])]))]);
    let mut viewer = viewer(&testing::gpu(), tiles.path());
    let layers =
        |color: &str| json!([{"type": "fill", "source-layer": "zone", "paint": {"fill-color": color}}]);
    viewer.set_style(tiles.path(), &layers("red"));
    let seen = ["bleu", "blue"].map(|color| {
        save(
            tiles.path(),
            "style.json",
            format!("{:#}", json!({"version": 8, "layers": layers(color)})).as_bytes(),
        );
        viewer.engine.reload();
        (viewer.middle().at(9, 9), viewer.notice_text().contains("style.json: line 5: fill-color"))
    });
    assert_eq!(seen, [(RED, true), (BLUE, false)]);
}

#[test]
fn images_of_every_format_are_drawn_from_every_container_with_stand_ins() {
    use image::ImageFormat::{Jpeg, Png, WebP};
    for format in [Png, Jpeg, WebP] {
        let encoded = |[left, right]: [[u8; 3]; 2]| {
            let (image, mut bytes) = (
                image::RgbImage::from_fn(256, 256, |x, _| if x < 128 { left } else { right }.into()),
                Vec::new(),
            );
            image.write_to(&mut std::io::Cursor::new(&mut bytes), format).unwrap();
            bytes
        };
        let all =
            [(id(0, 0, 0), encoded([[255, 0, 0], [0, 0, 255]])), (id(1, 1, 1), encoded([[0, 255, 0]; 2]))];
        let (tiles, on_offer) = (folder(all.clone()), all.clone());
        let server = Server::start(move |request| {
            on_offer
                .iter()
                .find(|(id, _)| request.path == format!("/{id}"))
                .map_or((404, vec![], vec![]), |(_, bytes)| (200, vec![], bytes.clone()))
        });
        let scratch = tempfile::tempdir().unwrap();
        for source in [
            tiles.path().into(),
            save(scratch.path(), "a.pmtiles", &pmtiles(&all, 1)),
            server.template().into(),
        ] {
            let picture = viewer(&testing::gpu(), &source).middle();
            let seen = [(60, 150), (200, 40), (128, 96), (255, 191)]
                .map(|(x, y)| picture.at(x, y).map(|channel| channel / 128 * 255));
            assert_eq!(
                seen,
                [RED, BLUE, [0, 255, 0, 255], [0, 255, 0, 255]],
                "{format:?} from {}",
                source.display()
            );
            assert!(picture.pixels.iter().all(|pixel| pixel[3] == 255));
        }
    }
}

#[test]
fn zooming_far_out_shows_the_tiles_at_hand_while_others_load() {
    let gate = std::sync::Arc::new(parking_lot::RwLock::new(()));
    let held = gate.clone();
    let server = Server::start(move |_| {
        drop(held.read());
        (200, vec![], tile(vec![layer("zone", vec![square(0, 4096)])]))
    });
    let mut viewer = viewer(&testing::gpu(), server.template());
    viewer.look_at([0.3, 0.3], 8.0);
    let _closed = gate.write();
    viewer.apply(Edit::SetCamera(super::camera([0.3, 0.3], 5.5)));
    viewer.glance();
    assert!(viewer.engine.is_fetching() && viewer.picture().at(128, 96)[3] > 0);
}

#[test]
fn a_style_that_is_read_again_unchanged_stays_the_same_style() {
    let tiles = folder([(id(0, 0, 0), tile(vec![layer("land", vec![square(0, 4096)])]))]);
    let mut viewer = viewer(&testing::gpu(), tiles.path());
    viewer.set_style(tiles.path(), &json!([{"type": "fill", "source-layer": "land"}]));
    let before = viewer.engine.styling.custom().cloned();
    viewer.engine.reload();
    assert!(before.is_some() && viewer.engine.styling.custom() == before.as_ref());
}
