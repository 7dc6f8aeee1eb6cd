//! Each way of drawing gives the released picture and counts.

use std::path::Path;

use image::{Rgba, RgbaImage};
use serde_json::Value;

use super::{ADAPTER, assert_keeps, fixture, program, read_json};
use crate::support::Outcome;

/// Another Mesa may round any pixel by this much in a channel.
const ROUNDING: u8 = 3;
/// It may also cover one more sample of an edge, which is a quarter of the contrast, in a few pixels.
const EDGE: u8 = 64;
const MOST_BEYOND_ROUNDING: usize = 100;
const MOST_BEYOND_EDGE: usize = 8;

fn open(path: &Path) -> RgbaImage {
    image::open(path).unwrap().into_rgba8()
}

/// Says how two pictures differ, unless a driver could be the cause.
fn difference(now: &RgbaImage, released: &RgbaImage) -> Option<String> {
    assert_eq!(now.dimensions(), released.dimensions());
    let beyond = |limit: u8| {
        let differs =
            |(a, b): &(&Rgba<u8>, &Rgba<u8>)| a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > limit);
        now.pixels().zip(released.pixels()).filter(differs).count()
    };
    let (slight, strong) = (beyond(ROUNDING), beyond(EDGE));
    (slight > MOST_BEYOND_ROUNDING || strong > MOST_BEYOND_EDGE)
        .then(|| format!("{slight} pixels differ, {strong} of them strongly"))
}

/// The released picture of a name, or the corrected one where that showed a fault.
fn expected(name: &str) -> RgbaImage {
    let corrected = fixture("../corrected").join(name);
    open(&if corrected.exists() { corrected } else { fixture(name) })
}

#[track_caller]
pub fn assert_alike(now: &Path, name: &str) {
    assert_eq!(difference(&open(now), &expected(name)), None, "{name}");
}

/// The picture and the report of `mapsieve render SOURCE OPTIONS`.
fn draw(source: &Path, options: &str) -> (RgbaImage, Value) {
    let folder = tempfile::tempdir().unwrap();
    let (picture, report) = (folder.path().join("map.png"), folder.path().join("map.json"));
    let mut command = program("render --size 320x200");
    command.arg(source).args(options.split_whitespace()).args(ADAPTER);
    Outcome::of(command.arg("-o").arg(&picture).arg("--report").arg(&report)).succeeded();
    (open(&picture), read_json(report))
}

/// Draws the case `name` of `pictures.json`, from `source` if that is to replace the case's.
#[track_caller]
pub fn assert_draws(name: &str, source: Option<&Path>) {
    let case = &read_json(fixture("pictures.json"))[name];
    let source = source.unwrap_or(case["source"].as_str().unwrap().as_ref());
    let (picture, report) = draw(source, case["options"].as_str().unwrap());
    let mut counts = case["report"].clone();
    for (key, value) in
        read_json(fixture("../corrected/reports.json"))[name].as_object().into_iter().flatten()
    {
        counts[key] = value.clone();
    }
    assert_keeps(&report, &counts, name);
    assert_eq!(difference(&picture, &expected(&format!("pictures/{name}.png"))), None, "{name}");
}

#[test]
fn the_built_in_map_with_labels() {
    assert_draws("world", None);
}

#[test]
fn markers_coloured_sized_and_filtered() {
    assert_draws("markers", None);
}

#[test]
fn density() {
    assert_draws("density", None);
}

#[test]
fn grid() {
    assert_draws("grid", None);
}

#[test]
fn polygons_and_lines_coloured_by_a_field() {
    assert_draws("shapes", None);
}

#[test]
fn a_style_file() {
    assert_draws("style", None);
}

#[test]
fn a_view_across_180_degrees() {
    assert_draws("antimeridian", None);
}

#[test]
fn the_tolerance_allows_rounding_but_no_missing_label_or_wrong_colour() {
    let released = expected("pictures/style.png");
    let shifted = |step: u8| {
        let mut picture = released.clone();
        picture.pixels_mut().for_each(|pixel| pixel[1] = pixel[1].saturating_sub(step));
        picture
    };
    assert_eq!(difference(&shifted(2), &released), None);
    assert!(difference(&shifted(5), &released).is_some());

    let folder = tempfile::tempdir().unwrap();
    let (mut style, path) = (read_json(fixture("style.json")), folder.path().join("style.json"));
    let labels = style["layers"].as_array_mut().unwrap().last_mut().unwrap();
    labels["filter"] = serde_json::json!(["!=", ["get", "name"], "Elm"]);
    for source in style["sources"].as_object_mut().unwrap().values_mut() {
        if let Some(name) = source["data"].as_str() {
            source["data"] = read_json(fixture(name));
        }
    }
    std::fs::write(&path, style.to_string()).unwrap();
    let case = &read_json(fixture("pictures.json"))["style"];
    let (picture, report) =
        draw(Path::new(&format!("--style={}", path.display())), case["options"].as_str().unwrap());
    assert_eq!(report["labels"].as_u64().unwrap() + 1, case["report"]["labels"]);
    assert!(difference(&picture, &released).is_some());
}
