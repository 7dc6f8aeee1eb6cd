//! The icons, patterns and heatmaps of styles, and the sources that a style holds.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Rendered, render};

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

/// Draws the world's middle at zoom 0, 128 pixels square. The sprite's `flag` is 16 pixels, red beside blue.
fn drawn(data: &Value, mut layer: Value) -> Rendered {
    let folder = tempfile::tempdir().unwrap();
    let flag = image::RgbaImage::from_fn(16, 16, |x, _| if x < 8 { RED } else { BLUE }.into());
    flag.save(folder.path().join("icons.png")).unwrap();
    let index = json!({"flag": {"x": 0, "y": 0, "width": 16, "height": 16, "pixelRatio": 1}});
    fs::write(folder.path().join("icons.json"), index.to_string()).unwrap();
    (layer["id"], layer["source"]) = ("only".into(), "own".into());
    let sources = json!({"own": {"type": "geojson", "data": data, "lineMetrics": true}});
    let style = json!({"version": 8, "sprite": "icons", "sources": sources, "layers": [layer]});
    let path = folder.path().join("style.json");
    fs::write(&path, style.to_string()).unwrap();
    let view = "--center 0,0 --zoom 0 --size 128x128 --basemap none --background transparent";
    render(format!("--style={}", path.display()), view)
}

fn at(picture: &Rendered, x: usize, y: usize) -> [u8; 4] {
    picture.pixels[y * picture.width + x]
}

fn count(picture: &Rendered, color: [u8; 4]) -> usize {
    picture.pixels.iter().filter(|&&pixel| pixel == color).count()
}

fn points(properties: &[Value]) -> Value {
    let point = |(index, properties): (i32, _)| {
        let geometry = json!({"type": "Point", "coordinates": [7 * index, 0]});
        json!({"type": "Feature", "properties": properties, "geometry": geometry})
    };
    json!({"type": "FeatureCollection", "features": (0..).zip(properties).map(point).collect::<Vec<_>>()})
}

fn equator() -> Value {
    json!({"type": "LineString", "coordinates": [[-40, 0], [40, 0]]})
}

#[test]
fn icons_turn_and_give_way_unless_they_may_overlap() {
    let icons =
        |layout: Value| drawn(&points(&[json!({}), json!({})]), json!({"type": "symbol", "layout": layout}));
    let plain = icons(json!({"icon-image": "flag"}));
    assert_eq!([at(&plain, 60, 64), at(&plain, 68, 64), at(&plain, 78, 64)], [RED, BLUE, [0; 4]]);
    let turned = icons(json!({"icon-image": "flag", "icon-rotate": 90}));
    assert_eq!([at(&turned, 64, 60), at(&turned, 64, 68)], [RED, BLUE]);
    assert_eq!(at(&icons(json!({"icon-image": "flag", "icon-allow-overlap": true})), 78, 64), BLUE);
    assert!(icons(json!({"icon-image": "mast"})).stderr.contains("the image 'mast', which its sprite lacks"));
}

#[test]
fn symbols_are_spaced_along_the_lines_of_a_file() {
    let layout = json!({"icon-image": "flag", "symbol-placement": "line", "symbol-spacing": 30});
    let picture = drawn(&equator(), json!({"type": "symbol", "layout": layout}));
    assert_eq!(picture.report["labels"], 4);
    let layout = json!({"text-field": "Equator", "symbol-placement": "line"});
    assert_eq!(drawn(&equator(), json!({"type": "symbol", "layout": layout})).report["labels"], 1);
}

#[test]
fn patterns_gradients_offsets_and_translations_are_drawn() {
    let square =
        json!({"type": "Polygon", "coordinates": [[[-60, -50], [60, -50], [60, 50], [-60, 50], [-60, -50]]]});
    let tiled = drawn(&square, json!({"type": "fill", "paint": {"fill-pattern": "flag"}}));
    assert_eq!([count(&tiled, RED), count(&tiled, BLUE)], [128 * 64; 2]);
    let colors = json!(["step", ["line-progress"], "red", 0.25, "blue"]);
    let paint =
        json!({"line-width": 4, "line-gradient": colors, "line-offset": 10, "line-translate": [0, 20]});
    let line = drawn(&equator(), json!({"type": "line", "paint": paint}));
    assert_eq!([at(&line, 30, 94), at(&line, 42, 94), at(&line, 42, 64)], [RED, BLUE, [0; 4]]);
    assert!(!line.stderr.contains("not drawn"), "{}", line.stderr);
}

#[test]
fn a_heatmap_takes_the_colours_of_its_style() {
    let colors = json!(["step", ["heatmap-density"], "transparent", 0.1, "blue", 0.5, "red"]);
    let paint = json!({"heatmap-color": colors, "heatmap-weight": ["get", "weight"]});
    let picture = drawn(&points(&[json!({"weight": 2})]), json!({"type": "heatmap", "paint": paint}));
    // Its density is 0.8 exp(-4.5 (d / 30)²), which passes 0.5 at 9.7 pixels and 0.1 at 20.4.
    assert_eq!([72, 75, 83, 85].map(|x| at(&picture, x, 64)), [RED, BLUE, BLUE, [0; 4]]);
}

#[test]
fn each_feature_has_its_own_kind_of_value_and_its_own_paint() {
    let data = points(&[
        json!({"size": 3, "tags": ["barbecue"]}),
        json!({"size": "n/a", "tags": ["bar"]}),
        json!({"size": 9, "tags": []}),
    ]);
    let shown = |filter: Value, opacity: Value| {
        let paint = json!({"circle-color": "red", "circle-radius": 4, "circle-opacity": opacity});
        let picture = drawn(&data, json!({"type": "circle", "filter": filter, "paint": paint}));
        [64, 74, 84].map(|x| at(&picture, x, 64)[3])
    };
    assert_eq!(shown(json!([">", "size", 5]), json!(1)), [0, 0, 255]);
    assert_eq!(shown(json!(["in", "bar", ["get", "tags"]]), json!(1)), [0, 255, 0]);
    assert_eq!(shown(json!(["==", ["index-of", "a", "banana", 2], 3]), json!(1)), [255; 3]);
    assert_eq!(shown(json!(true), json!(["match", ["get", "size"], 3, 0.2, 1])), [51, 255, 255]);
}

#[test]
fn colours_mix_straight_and_long_edges_stay_as_written() {
    let color = json!(["interpolate", ["linear"], ["zoom"], -1, "transparent", 1, "white"]);
    let long = json!({"type": "LineString", "coordinates": [[-170, 0], [170, 0]]});
    let picture = drawn(&long, json!({"type": "line", "paint": {"line-color": color, "line-width": 8}}));
    assert!(
        at(&picture, 64, 64).iter().all(|channel| channel.abs_diff(128) <= 2),
        "{:?}",
        at(&picture, 64, 64)
    );
}
