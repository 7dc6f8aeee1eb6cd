//! A full disk, inputs past the limits, and damaged files of every format, under a cap on memory and time.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Outcome, run, sample};

/// Runs the program in `folder` with 1.5 GB of memory for a minute. The exit status is over 100 if it was killed.
pub fn capped(folder: &Path, limits: &str, arguments: &str) -> Outcome {
    let script = format!("ulimit -d 1500000 {limits}; trap '' XFSZ; timeout 60 \"$0\" {arguments}; exit $?");
    Outcome::of(
        Command::new("bash")
            .args(["-c", &script, env!("CARGO_BIN_EXE_mapsieve")])
            .env("MAPSIEVE_CACHE", "none")
            .current_dir(folder),
    )
}

#[test]
fn a_disk_that_fills_up_gives_an_error_and_leaves_what_was_there() {
    let folder = tempfile::tempdir().unwrap();
    let project = format!(
        "version = 1\n[[source]]\nopen = 'demo:points:9k'\n[[stop]]\ncenter = [0, 0]\nzoom = 1\ncaption = '{}'",
        "a".repeat(9000)
    );
    fs::write(folder.path().join("a.toml"), project).unwrap();
    let outputs = ["o.csv", "o.parquet", "o.fgb", "o.geojson", "o.png"];
    for name in &outputs {
        fs::write(folder.path().join(name), "earlier").unwrap();
    }
    let commands = [
        "query a.toml -o o.csv",
        "query a.toml -o o.fgb",
        "query a.toml -o o.geojson",
        "query a.toml -o o.parquet",
        "render a.toml -o o.png",
        "tour a.toml -o frames",
        "pack a.toml -o packed",
    ];
    for command in commands {
        // No file may grow past 4 KiB.
        capped(folder.path(), "-f 4", command).failed(1, &["too large"]);
    }
    assert!(outputs.iter().all(|name| fs::read(folder.path().join(name)).unwrap() == b"earlier"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1 + outputs.len());
}

/// Gzips `head`, followed by as many copies of `body` as fill `mebibytes`.
pub fn gzip_bomb(head: &[u8], body: &[u8], mebibytes: usize) -> Vec<u8> {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    gzip(&[head, &body.repeat((mebibytes << 20) / body.len())].concat())
}

#[test]
fn what_passes_a_limit_is_refused_within_the_cap() {
    let folder = tempfile::tempdir().unwrap();
    let names = (0..10_001).map(|column| format!(",c{column}")).collect::<Vec<_>>().concat();
    let mut wide = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(5000, 1).write_to(&mut wide, image::ImageFormat::Png).unwrap();
    fs::create_dir_all(folder.path().join("wide/0/0")).unwrap();
    let line = [&b"wkt\n\"LINESTRING (0 0"[..], &b",1 1".repeat(12_000_000), b")\"\nPOINT (1 2)\n"].concat();
    let nested = |open: &str, close: &str| open.repeat(100_000) + &close.repeat(100_000);
    let cases: [(&str, Vec<u8>, &str, &str); 9] = [
        ("a.mvt.gz", gzip_bomb(b"", &[0], 70), "info a.mvt.gz", "64 MiB"),
        ("a.csv.gz", gzip_bomb(b"lon,lat\n1,2\n\"", b"a", 270), "info a.csv.gz", "256 MiB"),
        ("b.csv", format!("lon,lat{names}\n1,2{names}\n").into(), "info b.csv", "columns"),
        ("c.csv", line, "info c.csv", "12,000,000 vertices"),
        (
            "d.csv",
            format!("wkt\nPOINT (1 2)\n{}\n", nested("GEOMETRYCOLLECTION (", ")")).into(),
            "info d.csv",
            "nest",
        ),
        (
            "a.geojson",
            format!(r#"{{"type": "Feature", "properties": {}}}"#, nested(r#"{"a":"#, "}")).into(),
            "info a.geojson",
            "nest",
        ),
        ("a.toml", format!("version = 1\nzoom = {}", nested("[", "]")).into(), "info a.toml", "line 2"),
        ("a.json", vec![b' '; 33 << 20], "render --style a.json -o a.png", "32 MiB"),
        ("wide/0/0/0.png", wide.into_inner(), "render wide --size 64x64 -o a.png", "4096 pixels"),
    ];
    for (name, bytes, command, cause) in cases {
        fs::write(folder.path().join(name), bytes).unwrap();
        let outcome = capped(folder.path(), "", command);
        assert!(
            outcome.status <= 1 && outcome.stderr.contains(cause),
            "{name}: {} {}",
            outcome.status,
            outcome.stderr
        );
    }
}

fn mutated(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    const EDGE_VALUES: [&[u8]; 9] =
        [&[0], &[0xff], &[0x7f], &[0x80], &[0xff; 4], &[0xff, 0xff, 0xff, 0x7f], &[0; 8], b"1e999", b"-"];
    let mut bytes = bytes.to_vec();
    for _ in 0..random.u32(1..4) {
        // Headers and footers hold the sizes.
        let near_end = random.usize(..bytes.len().min(400));
        let at =
            [near_end, bytes.len() - 1 - near_end, random.usize(..bytes.len()), random.usize(..bytes.len())]
                [random.usize(..4)];
        let (end, edge_value) =
            ((at + random.usize(1..40)).min(bytes.len()), EDGE_VALUES[random.usize(..EDGE_VALUES.len())]);
        match random.u32(..12) {
            0 => bytes.truncate(at + 1),
            1 => _ = bytes.splice(at..end, [bytes[at]]),
            2 => _ = bytes.splice(at..at, bytes[at..end].repeat(random.usize(1..30))),
            3..7 => bytes[at] ^= 1 << random.u32(..8),
            _ => bytes[at..].iter_mut().zip(edge_value).for_each(|(byte, new)| *byte = *new),
        }
    }
    bytes
}

/// Runs the program on damaged copies of each file, and fails if it crashes, hangs or runs out of memory.
/// `MAPSIEVE_MUTATIONS=N` tries so many copies of each file in place of a few, and `MAPSIEVE_SEED` picks others.
fn survive_mutations(files: &[PathBuf]) {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut faults = Vec::new();
    for file in files {
        let (scratch, name) = (tempfile::tempdir().unwrap(), file.file_name().unwrap().to_str().unwrap());
        let shapes = file.with_extension("shp");
        for sibling in ["shp", "shx", "dbf", "prj"]
            .map(|extension| file.with_extension(extension))
            .iter()
            .filter(|sibling| shapes.exists() && sibling.exists())
        {
            fs::write(scratch.path().join(sibling.file_name().unwrap()), fs::read(sibling).unwrap()).unwrap();
        }
        fs::create_dir_all(scratch.path().join("tiles/0/0")).unwrap();
        let render = |source: &str| format!("render {source} --size 96x64 --basemap none -o out.png");
        let (path, commands) = match file.extension().unwrap().to_str().unwrap() {
            "png" | "jpg" | "webp" => (format!("tiles/0/0/{name}"), vec![render("tiles")]),
            "json" => (name.into(), vec![render(&format!("builtin:world --style {name}"))]),
            "toml" => (name.into(), vec![render(name)]),
            _ => (
                name.into(),
                [
                    vec![format!("info {name}"); 2],
                    vec![format!("query {name} -o out.geojson"); 3],
                    vec![render(name)],
                ]
                .concat(),
            ),
        };
        let (original, first) = (fs::read(file).unwrap(), setting("MAPSIEVE_SEED", 0));
        for (seed, command) in (first..first + setting("MAPSIEVE_MUTATIONS", 6)).zip(commands.iter().cycle())
        {
            let bytes = mutated(&original, &mut fastrand::Rng::with_seed(seed));
            fs::write(scratch.path().join(&path), &bytes).unwrap();
            let Outcome { status, stderr, .. } = capped(scratch.path(), "", command);
            if status > 2 || stderr.contains("panicked") || stderr.contains("internal error") {
                let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{seed}-{name}"));
                fs::write(&kept, bytes).unwrap();
                faults.push(format!(
                    "{}, {command}: {status}, {}",
                    kept.display(),
                    stderr.trim().replace('\n', " ")
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn mutated_files_that_we_wrote_never_crash_hang_or_exhaust_memory() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let table = "name,day,size,wkt\na,2024-01-02,1.5,POINT Z (1 2 3)\nb,2024-03-04,,\"LINESTRING (0 0,5 5,179 9)\"\n\
        c,,7,\"MULTIPOLYGON (((0 0,9 0,9 9,0 9,0 0),(1 1,2 1,2 2,1 1)))\"\n";
    fs::write(path("a.csv"), table).unwrap();
    fs::write(path("a.csv.gz"), gzip_bomb(table.as_bytes(), b"\n", 0)).unwrap();
    for name in ["a.geojson", "a.fgb", "a.parquet"] {
        run("query", path("a.csv"), &format!("-o {}", path(name).display())).succeeded();
    }
    let rows = parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(
        fs::File::open(path("a.parquet")).unwrap(),
        9,
    )
    .unwrap()
    .next()
    .unwrap()
    .unwrap();
    let mut writer =
        arrow_ipc::writer::FileWriter::try_new(fs::File::create(path("a.arrow")).unwrap(), &rows.schema())
            .unwrap();
    writer.write(&rows).and_then(|()| writer.finish()).unwrap();
    for (name, text) in [
        (
            "a.kml",
            "<kml><Placemark><name>a</name><LineString><coordinates>1,2 179,4 -179,5</coordinates></LineString></Placemark></kml>",
        ),
        (
            "a.gpx",
            r#"<gpx><trk><trkseg><trkpt lat="1" lon="2"><ele>3</ele></trkpt><trkpt lat="4" lon="5"/></trkseg></trk></gpx>"#,
        ),
        (
            "a.topojson",
            r#"{"type":"Topology","arcs":[[[0,0],[9,0],[9,9],[0,0]]],"objects":{"a":{"type":"Polygon","arcs":[[-1]]}}}"#,
        ),
        ("a.jsonl", r#"[{"lon":1,"lat":2,"day":"3/15/2023 6:15 PM"},{"lon":"3,5","lat":"4°30'N"}]"#),
        (
            "esri.geojson",
            r#"{"spatialReference":{"wkid":27700},"features":[{"attributes":{},"geometry":{"rings":[[[0,0],[0,9],[9,9]],[[1,2],[2,3],[1,3]]]}}]}"#,
        ),
        (
            "curves.tsv",
            "a\twkt\n\"b\tCURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (170 0,175 5,190 0),(190 0,170 0)))\n",
        ),
    ] {
        fs::write(path(name), text).unwrap();
    }
    for name in ["0.png", "0.jpg", "0.webp"] {
        image::RgbImage::from_fn(32, 32, |x, y| [8 * x as u8, 8 * y as u8, 0].into())
            .save(path(name))
            .unwrap();
    }
    let style = include_str!("../../assets/styles/map.json")
        .replace("minor roads", "rivers")
        .replace("towns", "cities");
    fs::write(path("a.json"), style).unwrap();
    fs::write(path("a.toml"), include_str!("../../assets/tour.toml").replace("10M", "1k")).unwrap();
    let mut files: Vec<_> = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    survive_mutations(&files);
}

#[test]
#[ignore = "reads ../shared/data"]
fn mutated_files_of_other_writers_never_crash_hang_or_exhaust_memory() {
    let names = "flatgeobuf/alldatatypes.fgb geoparquet/overture/boston.parquet geoparquet/spec/data-multipolygon-encoding_native.parquet \
        gpkg/nc.gpkg las/autzen.las las/simple.laz shapefile/storms_xyzm_feature.shp shapefile/storms_xyzm_feature.dbf \
        shapefile/nybb_16a.zip mbtiles/uncompressed_mvt.mbtiles pmtiles/hackspots.pmtiles mvt/spec/022/tile.mvt";
    survive_mutations(&names.split_whitespace().map(sample).collect::<Vec<_>>());
}
