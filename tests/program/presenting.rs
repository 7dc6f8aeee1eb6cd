//! Styles with sources of their own, posters, tours and packs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Outcome, mapsieve, render, run, sample};

const STYLE: &str = r##"{"version": 8, "center": [11, 44], "zoom": 4,
"sources": {"towns": {"type": "geojson", "data": "data/towns.geojson", "attribution": "<b>Ours</b>"},
  "road": {"type": "geojson", "data": {"type": "Feature", "id": 7, "geometry": {"type": "LineString", "coordinates": [[2, 41], [11, 46], [21, 42]]}}}},
"layers": [{"id": "sea", "type": "background", "paint": {"background-color": "#123456"}},
  {"id": "road", "type": "line", "source": "road", "filter": ["==", "$id", 7], "paint": {"line-color": "lime", "line-width": 7, "line-dasharray": [2, 1]}},
  {"id": "dots", "type": "circle", "source": "towns", "paint": {"circle-color": "red", "circle-radius": ["get", "size"], "circle-translate": [1, 1]}},
  {"id": "names", "type": "symbol", "source": "towns", "layout": {"text-field": "{name}", "text-anchor": "left", "text-offset": [0.6, 0]}, "paint": {"text-color": "white"}}]}"##;

/// Version 1 of the format, with a style and a tour. It must keep opening as it is.
const PROJECT: &str = r#"version = 1
style = "style.json"

[[stop]]
caption = "Tutte le città"
center = [11.0, 44.0]
zoom = 3.0
hold = 0.5

[stop.layer.towns]
keep.size.range = [0.0, 9.0]

[[stop]]
caption = "Large ones"
center = [12.0, 43.0]
zoom = 4.0
fly = 1.0
hold = 1.0

[stop.layer.towns]
where = "name <> 'Roma'"
keep.size.range = [7.0, 9.0]
"#;

fn talk_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let town = |(name, lon, lat, size)| serde_json::json!({"type": "Feature", "properties": {"name": name, "size": size}, "geometry": {"type": "Point", "coordinates": [lon, lat]}});
    let towns = [("Firenze", 11.0, 44.0, 5), ("Roma", 12.5, 41.9, 8), ("Αθήνα", 14.0, 45.0, 6)].map(town);
    fs::create_dir(folder.path().join("data")).unwrap();
    let towns = serde_json::json!({"type": "FeatureCollection", "features": towns}).to_string();
    for (name, text) in [("data/towns.geojson", &*towns), ("style.json", STYLE), ("talk.toml", PROJECT)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn tour_frames(project: &Path, output: &Path) -> Vec<Vec<u8>> {
    run("tour", project, &format!("-o {} --fps 8 --size 240x160", output.display())).succeeded();
    let mut frames: Vec<_> = fs::read_dir(output).unwrap().map(|entry| entry.unwrap().path()).collect();
    frames.sort();
    frames.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn has_red(png: &[u8]) -> bool {
    image::load_from_memory(png).unwrap().into_rgba8().pixels().any(|pixel| pixel.0 == [255, 0, 0, 255])
}

#[test]
fn a_style_opens_the_sources_that_it_names_unless_others_are_given() {
    let folder = talk_folder();
    let style = format!("--style={}", folder.path().join("style.json").display());
    let rendered = render(&style, "--size 400x300");
    assert_eq!((&rendered.report["survivors"], &rendered.report["labels"]), (&4.into(), &3.into()));
    assert_eq!(
        (rendered.pixels[0], rendered.pixels[150 * 400 + 200]),
        ([0x12, 0x34, 0x56, 255], [255, 0, 0, 255])
    );
    assert!(rendered.pixels.contains(&[0, 255, 0, 255]) && !rendered.stderr.contains("not drawn"));
    assert_ne!(render(&style, "--size 400x300 --attribution").png, rendered.png);

    fs::write(folder.path().join("other.csv"), "lon,lat,size,name\n1,2,9,a\n").unwrap();
    assert_eq!(
        render(folder.path().join("other.csv"), &format!("{style} --size 64x64")).report["resident"],
        1
    );
    fs::write(folder.path().join("style.json"), STYLE.replace(r#""source": "road""#, r#""source": "rod""#))
        .unwrap();
    run("render", &style, "-o unwritten.png").failed(1, &["style.json", "line 5", "'rod'"]);
}

#[test]
fn a_poster_in_parts_equals_the_picture_that_is_drawn_at_once() {
    let folder = talk_folder();
    let decorations = "--title Poster --legend --scale-bar --attribution --size 300x210 --scale 2";
    let points =
        |more: &str| (PathBuf::from("demo:points:300k"), format!("--center 10,48 --zoom 2.6 {more}"));
    let cases = [
        (folder.path().join("talk.toml"), "--center 11,44 --zoom 3.7".into()),
        points(""),
        points("--mode grid"),
        points("--mode density --color-by value --label-by kind"),
    ];
    for (source, options) in cases {
        let [whole, parts] =
            ["", "--part-size 256"].map(|parts| render(&source, &format!("{decorations} {options} {parts}")));
        let differs =
            |(a, b): &(&[u8; 4], &[u8; 4])| (0..4).any(|channel| a[channel].abs_diff(b[channel]) > 2);
        // A point or an edge that lies exactly between two pixels may round either way.
        let differing = whole.pixels.iter().zip(&parts.pixels).filter(differs).count();
        assert!(parts.pixels.len() == 600 * 420 && differing < 25, "{differing} differ with {options}");
        for count in ["survivors", "plotted", "labels"] {
            assert_eq!(whole.report[count], parts.report[count], "{count} with {options}");
        }
    }
}

#[test]
fn a_picture_can_be_wider_than_any_texture() {
    let poster = render("demo:points:1k", "--size 20000x40 --center 0,30 --zoom 5 --basemap none");
    assert_eq!((poster.width, poster.pixels.len()), (20_000, 800_000));
    run("render", "demo:points:1k", "--size 32768x10 --scale 4 -o unwritten.png").failed(2, &["65536"]);
}

#[test]
fn a_tour_gives_the_same_frames_twice_and_moves_its_filters() {
    let folder = talk_folder();
    let (project, output) = (folder.path().join("talk.toml"), folder.path().join("frames"));
    let frames = tour_frames(&project, &output);
    assert!(frames.len() == 20 && tour_frames(&project, &output) == frames);
    assert!(frames[0] == frames[3] && frames[5..12].windows(2).all(|pair| pair[0] != pair[1]));
    assert_eq!([0, 6, 19].map(|index| has_red(&frames[index])), [true, true, false]);

    fs::write(output.join("notes.txt"), "mine").unwrap();
    run("tour", &project, &format!("-o {}", output.display())).failed(2, &["holds other files"]);
    assert_eq!(fs::read_dir(&output).unwrap().count(), 21);
    fs::write(&project, PROJECT.replace("fly = 1.0", "fly = -1")).unwrap();
    run("tour", &project, "-o unwritten").failed(1, &["talk.toml: line 17"]);
}

#[test]
fn a_tour_becomes_a_video_if_there_is_ffmpeg() {
    let folder = talk_folder();
    let (project, video) = (folder.path().join("talk.toml"), folder.path().join("-talk.mp4"));
    let command = || {
        let mut command = mapsieve();
        command.arg("tour").arg(&project).args("--fps 8 --size 161x91 -o".split(' ')).arg(&video);
        command
    };
    Outcome::of(command().env("PATH", "")).failed(1, &["ffmpeg", "folder"]);
    assert!(!video.exists());
    Outcome::of(&mut command()).succeeded();
    let mut probe = std::process::Command::new("ffprobe");
    probe.args("-v error -show_entries stream=width,nb_frames -of csv=p=0".split(' ')).arg(&video);
    assert_eq!(Outcome::of(&mut probe).stdout.trim(), "162,20");
}

#[test]
fn a_pack_plays_as_its_project_did_once_that_and_its_server_are_gone() {
    let (folder, elsewhere) = (talk_folder(), tempfile::tempdir().unwrap());
    let server = mapsieve_io::loopback::Server::start(|request| {
        let shade = request.path.bytes().fold(0_u8, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte));
        let mut png = std::io::Cursor::new(Vec::new());
        image::GrayImage::from_pixel(256, 256, [shade].into())
            .write_to(&mut png, image::ImageFormat::Png)
            .unwrap();
        (200, vec![], png.into_inner())
    });
    let photos = format!(r#""sources": {{"photos": {{"tiles": ["{}?key=secret"]}}, "#, server.template());
    let style = STYLE
        .replace(r#""sources": {"#, &photos)
        .replace(r#"{"id": "road""#, r#"{"type": "raster", "source": "photos"}, {"id": "road""#);
    fs::write(folder.path().join("style.json"), style).unwrap();
    let (project, packed) = (folder.path().join("talk.toml"), elsewhere.path().join("packed"));
    let frames = tour_frames(&project, &folder.path().join("frames"));
    run("pack", &project, &format!("-o {} --size 240x160", packed.display())).succeeded();
    run("pack", &project, &format!("-o {}", packed.display())).failed(2, &["holds other files"]);
    drop((server, folder));
    let moved = elsewhere.path().join("moved");
    fs::rename(packed, &moved).unwrap();
    assert!(tour_frames(&moved.join("project.toml"), &elsewhere.path().join("frames")) == frames);
    assert!(
        ["project.toml", "style.json"]
            .iter()
            .all(|name| !fs::read_to_string(moved.join(name)).unwrap().contains("secret"))
    );
}

#[test]
#[ignore = "reads ../shared/data"]
fn real_styles_and_raster_sets_draw() {
    for (tiles, style, view) in [
        ("pmtiles/firenze.pmtiles", "protomaps-light", "11.255,43.772"),
        ("mvt/chicago", "mapbox-basic-v9", "-87.65,41.875"),
    ] {
        let style = sample(&format!("styles/{style}.json"));
        let drawn = render(
            sample(tiles),
            &format!("--style {} --center {view} --zoom 14.5 --size 600x400", style.display()),
        );
        assert!(drawn.report["labels"].as_u64() > Some(3) && drawn.pixels.contains(&[255; 4]), "{tiles}");
        assert_eq!(drawn.stderr.contains("not drawn"), tiles == "mvt/chicago", "{}", drawn.stderr);
    }
    for name in
        ["pmtiles/stamen_toner_z3.pmtiles", "pmtiles/webp2.pmtiles", "mbtiles/geography-class-png.mbtiles"]
    {
        let drawn = render(
            sample(name),
            "--basemap none --background transparent --center 0,20 --zoom 1 --size 300x200",
        );
        let colors: std::collections::HashSet<_> = drawn.pixels.iter().collect();
        assert!(colors.len() > 20 && colors.iter().all(|color| color[3] == 255), "{name}");
        assert_eq!(run("info", sample(name), "--json").json()["layers"][0]["name"], "raster");
    }
}

#[test]
fn a_figure_has_its_paper_size_its_resolution_and_its_notes() {
    let folder = tempfile::tempdir().unwrap();
    let bare = "--basemap none --center 0,0 --zoom 3";
    let figure = render("demo:points:1k", &format!("{bare} --paper 2x1in --dpi 150"));
    let reader = png::Decoder::new(std::io::Cursor::new(&figure.png)).read_info().unwrap();
    assert_eq!((reader.info().size(), reader.info().pixel_dims.unwrap().xppu), ((300, 150), 5906));
    let noted = render("demo:points:1k", &format!("{bare} --paper 2x1in --dpi 150 --note 0,0,Here"));
    assert_ne!(noted.pixels, figure.pixels);

    let path = folder.path().join("figure.JPG");
    run("render", "demo:points:1k", &format!("{bare} --paper A6-portrait --dpi 72 -o {}", path.display()))
        .succeeded();
    let jpeg =
        image::load_from_memory_with_format(&fs::read(path).unwrap(), image::ImageFormat::Jpeg).unwrap();
    assert_eq!((jpeg.width(), jpeg.height()), (298, 420));
    run("render", "demo:points:1k", "--paper B9 -o unwritten.png").failed(2, &["A4", "180x120mm"]);
}
