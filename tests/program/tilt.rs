//! Turned and tilted views, and heights. Every picture is checked against the CPU as it is drawn.

use std::fmt::Write;
use std::fs;

use serde_json::json;

use crate::support::{Rendered, render, run};

const BARE: &str = "--basemap none --background transparent --size 300x200";

/// The least and the greatest column and row that are painted.
fn painted(picture: &Rendered) -> [usize; 4] {
    let places = (0..picture.pixels.len()).filter(|&index| picture.pixels[index][3] > 127);
    places
        .map(|index| (index % picture.width, index / picture.width))
        .fold([usize::MAX, usize::MAX, 0, 0], |[left, top, right, bottom], (x, y)| {
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        })
}

#[track_caller]
fn assert_near(found: [usize; 4], expected: [usize; 4]) {
    assert!(found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1), "{found:?}, not {expected:?}");
}

#[test]
fn every_kind_of_layer_agrees_with_the_cpu_in_seeded_views() {
    let mut random = fastrand::Rng::with_seed(21);
    let cases = [
        ("demo:points:200k", "--zoom 3.5"),
        ("demo:points:200k", "--zoom 3 --mode density --color-by value --where value>20"),
        ("demo:points:200k", "--zoom 3 --mode grid"),
        ("demo:points:200k", "--zoom 3 --mode heatmap"),
        ("demo:points:200k", "--zoom 3 --mode hex --height-by count"),
        ("demo:points:200k", "--zoom 3 --height-by value --height-scale 3000 --color-by value"),
        ("demo:points:3k", "--zoom 3 --mode markers --portable"),
        ("demo:moving:20k", "--zoom 3"),
        ("demo:buildings:5k", "--height-by value --color-by value"),
        ("demo:buildings:50k", "--height-by value --zoom 1"),
    ];
    for (source, options) in cases {
        let place = if options.contains("--zoom") { "--center 10,48" } else { "" };
        let angles = format!("--bearing {} --pitch {}", random.u32(..360), random.u32(30..=60));
        let picture = render(source, &format!("{BARE} {place} {options} {angles}"));
        let is_drawn = picture.pixels.iter().any(|pixel| pixel[3] > 0);
        assert!(is_drawn && picture.report["survivors"].as_u64() > Some(0), "{options} {angles}");
    }
}

#[test]
fn a_polygon_turns_tilts_and_rises_as_in_maplibre() {
    let folder = tempfile::tempdir().unwrap();
    // At zoom 14 it is 80 by 40 pixels, and 50 pixels high.
    let (degrees, metres) = (360.0 / 512.0 / 16384.0, 40_075_017.0 / 512.0 / 16384.0);
    let ring = [[-40.0, -20.0], [40.0, -20.0], [40.0, 20.0], [-40.0, 20.0], [-40.0, -20.0]];
    let geometry =
        json!({"type": "Polygon", "coordinates": [ring.map(|at| at.map(|pixels| pixels * degrees))]});
    let path = folder.path().join("block.geojson");
    let block = json!({"type": "Feature", "properties": {"high": 50.0 * metres}, "geometry": geometry});
    fs::write(&path, block.to_string()).unwrap();
    let seen = |options| painted(&render(&path, &format!("{BARE} --center 0,0 --zoom 14 {options}")));
    assert_near(seen("--bearing 90"), [130, 60, 169, 139]);
    // The eye is 1.5 picture heights from the centre.
    assert_near(seen("--pitch 60"), [107, 90, 192, 110]);
    assert_near(seen("--pitch 60 --height-by high"), [103, 45, 196, 110]);
    assert_near(seen("--height-by high --height-scale 2"), [90, 70, 209, 129]);
    run("render", &path, "--pitch 61 -o unwritten.png").failed(2, &["60"]);
    run("render", &path, "--height-by low -o unwritten.png").failed(2, &["'low'", "high"]);
}

#[test]
fn a_cloud_shows_its_nearest_points() {
    let (folder, mut text) = (tempfile::tempdir().unwrap(), "lon,lat,up,kind\n".to_owned());
    // A roof over the whole of the ground, and the ground written last.
    for (up, kind) in [(30, "roof"), (0, "ground")] {
        for index in 0..10_000 {
            let [lon, lat] = [index % 100, index / 100].map(|step| 1.0 + f64::from(step - 50) * 2e-5);
            writeln!(text, "{lon},{lat},{up},{kind}").unwrap();
        }
    }
    let path = folder.path().join("cloud.csv");
    fs::write(&path, text).unwrap();
    let middle = |options: &str| {
        let view = "--center 1,1 --zoom 15 --height-by up --color-by kind --pitch 20";
        let [red, green, blue, alpha] =
            render(&path, &format!("{BARE} {view} {options}")).pixels[100 * 300 + 150];
        (alpha, red > green, green > blue)
    };
    assert_eq!(middle(""), middle("--where up>0"));
    assert!(middle("").0 == 255 && middle("") != middle("--where up<1"));
}

#[test]
fn a_tilted_poster_in_parts_equals_the_picture_that_is_drawn_at_once() {
    let view = "--size 600x420 --bearing 30 --pitch 55";
    for (source, options) in [
        ("demo:points:100k", "--center 10,48 --zoom 3.6 --mode density"),
        ("demo:points:100k", "--center 10,48 --zoom 3.6 --mode hex --height-by count"),
    ] {
        let [whole, parts] =
            ["", "--part-size 256"].map(|parts| render(source, &format!("{view} {options} {parts}")));
        let differs = |(a, b): &(&[u8; 4], &[u8; 4])| (0..4).any(|at| a[at].abs_diff(b[at]) > 8);
        let differing = whole.pixels.iter().zip(&parts.pixels).filter(differs).count();
        assert!(differing < 250, "{differing} differ with {options}");
        assert_eq!(whole.report["survivors"], parts.report["survivors"], "{options}");
    }
}

#[test]
fn a_stop_keeps_its_framing_and_its_angles_at_any_size() {
    let folder = tempfile::tempdir().unwrap();
    let field = json!({"type": "Polygon", "coordinates": [[[-8, -3], [8, -3], [8, 3], [-8, 3], [-8, -3]]]});
    fs::write(folder.path().join("field.geojson"), field.to_string()).unwrap();
    let project = "version = 2\nbackground = 'transparent'\n[[source]]\nopen = 'field.geojson'\n\
        [[stop]]\ncenter = [0, 0]\nzoom = 3\nbearing = 90\npitch = 40\nsize = [400, 300]\nhold = 1\n";
    fs::write(folder.path().join("tour.toml"), project).unwrap();
    let [small, large] = ["200x150", "600x450"].map(|size| {
        let frames = folder.path().join(size);
        let options = format!("--basemap none --fps 1 --size {size} -o {}", frames.display());
        run("tour", folder.path().join("tour.toml"), &options).succeeded();
        let first = fs::read_dir(frames).unwrap().next().unwrap().unwrap().path();
        let picture = image::open(first).unwrap().into_rgba8();
        let is_field = |&(x, y): &(u32, u32)| picture[(x, y)] != picture[(0, 0)];
        let (width, height) = picture.dimensions();
        let down = (0..height).map(|y| (width / 2, y)).filter(is_field).count();
        [(0..width).map(|x| (x, height / 2)).filter(is_field).count(), down]
    });
    assert!(small[1] > small[0] && small[0] > 30, "{small:?}");
    assert!((0..2).all(|axis| (3 * small[axis]).abs_diff(large[axis]) <= 9), "{small:?} {large:?}");
}

#[test]
fn what_does_not_go_with_heights_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (point, line) = (folder.path().join("point.csv"), folder.path().join("line.csv"));
    fs::write(&point, "lon,lat,up\n1,2,30\n").unwrap();
    fs::write(&line, "wkt,up\n\"LINESTRING(1 2,3 4)\",30\n").unwrap();
    for (path, options, warning) in [
        (&point, "--size-by up", "one size"),
        (&point, "--mode grid", "drawn as a cloud"),
        (&line, "", "lines take no heights"),
    ] {
        let picture = render(path, &format!("{BARE} --height-by up --pitch 40 {options}"));
        let [left, _, right, _] = painted(&picture);
        assert!(picture.stderr.contains(warning) && right > left + 3, "{options}: {}", picture.stderr);
    }
}
