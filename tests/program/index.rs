//! A layer that goes through an index on disk gives the answers of one that is read into memory.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Outcome, mapsieve_in, read_json};

/// So little memory that 40,000 points are sorted in several runs on disk.
pub const INDEXED: &str = "--memory 1MB --cache cache";

/// Points on a grid of hundredths of a degree, so that many lie exactly on the edge of a box, with some at 0,0, at
/// 180° and nowhere.
pub fn table(seed: u64, rows: usize) -> String {
    let (mut random, mut text) = (fastrand::Rng::with_seed(seed), String::from("lon,lat,fare\n"));
    for row in 0..rows {
        let [lon, lat] = [1000..1300, 5000..5200].map(|range| f64::from(random.i32(range)) / 100.0);
        match row % 500 {
            1 => writeln!(text, "0,0,1"),
            2 => writeln!(text, ",,2"),
            3 => writeln!(text, "{},{lat},3", if random.bool() { 180 } else { -180 }),
            _ => writeln!(text, "{lon},{lat},{}", random.u32(..90)),
        }
        .unwrap();
    }
    text
}

/// Buildings, roads, a few large areas and some points, none of which overlap their own kind.
pub fn shapes(rows: usize) -> String {
    let (mut random, mut text) = (fastrand::Rng::with_seed(5), String::from("height,wkt\n"));
    let mut cells: Vec<_> = (0..rows).collect();
    random.shuffle(&mut cells);
    for cell in cells {
        let [x, y] = [10.0 + (cell % 100) as f64 / 100.0, 50.0 + (cell / 100) as f64 / 100.0];
        let [east, south] = [x, y].map(|start| start + 0.008 / f64::from(1 << random.u32(..6)));
        let wkt = match cell % 10 {
            0 => format!("POINT({x} {y})"),
            1 => format!("LINESTRING({x} {y},{east} {y},{east} {south})"),
            _ => format!("POLYGON(({x} {y},{east} {y},{east} {south},{x} {south},{x} {y}))"),
        };
        writeln!(text, "{:.2},\"{wkt}\"", f64::from(random.u32(..900)) / 10.0).unwrap();
    }
    text + "1.00,\"LINESTRING(179 0,-179 1)\"\n2.00,\n"
}

pub fn trips() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("trips")).unwrap();
    for (seed, name) in (0..).zip(["a", "b"]) {
        fs::write(folder.path().join(format!("trips/{name}.csv")), table(seed, 20_000)).unwrap();
    }
    folder
}

pub fn run(folder: &Path, arguments: &str) -> Outcome {
    Outcome::of(mapsieve_in(folder, arguments).env("RUST_LOG", "mapsieve=debug"))
}

pub struct Drawn {
    pub png: Vec<u8>,
    pub counts: [Value; 3],
    pub warnings: Vec<String>,
    /// The rows of each scan.
    pub scans: Vec<u64>,
}

pub fn draw(folder: &Path, arguments: &str) -> Drawn {
    draw_unverified(folder, &format!("{arguments} --verify"))
}

pub fn draw_unverified(folder: &Path, arguments: &str) -> Drawn {
    let out = tempfile::tempdir().unwrap();
    let out = out.path().display();
    let command =
        format!("render {arguments} --size 200x150 --basemap none -o {out}/a.png --report {out}/a.json");
    let stderr = run(folder, &command).succeeded().stderr;
    let report = read_json(format!("{out}/a.json"));
    let rows = |line: &str| line.split_once("report.rows=")?.1.split(' ').next()?.parse().ok();
    Drawn {
        png: fs::read(format!("{out}/a.png")).unwrap(),
        counts: ["resident", "survivors", "plotted"].map(|name| report[name].clone()),
        warnings: stderr.lines().filter(|line| line.starts_with("warning")).map(String::from).collect(),
        scans: stderr.lines().filter_map(rows).collect(),
    }
}

fn segments(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder.join("cache/index-v2")).unwrap().map(|file| file.unwrap().path()).collect()
}

#[test]
fn pictures_counts_and_warnings_are_those_of_memory_and_the_second_opening_reads_no_row() {
    let folder = trips();
    let near = "--center 11.5,51 --zoom 9";
    for (index, view) in
        ["", near, &format!("{near} --color-by fare"), "--where fare>70 --mode density"].iter().enumerate()
    {
        let plain = draw(folder.path(), &format!("trips {view}"));
        let indexed = draw(folder.path(), &format!("trips {view} {INDEXED}"));
        assert_eq!((&indexed.counts, &indexed.warnings), (&plain.counts, &plain.warnings), "{view}");
        assert!(indexed.png == plain.png && plain.warnings.len() == 2, "{view}");
        assert_eq!(indexed.scans.len() + usize::from(index > 0), plain.scans.len(), "{view}");
    }
    assert_eq!(segments(folder.path()).len(), 1);
    let unkept = draw(folder.path(), "trips --memory 1MB");
    assert!(unkept.png == draw(folder.path(), "trips").png);
    assert!(
        run(folder.path(), "cache --cache cache --clear")
            .succeeded()
            .stdout
            .contains("layers: removed 1 file")
    );
}

#[test]
fn counts_through_the_index_are_those_of_a_scan() {
    let folder = trips();
    fs::create_dir(folder.path().join("parquet")).unwrap();
    for name in ["a", "b"] {
        run(folder.path(), &format!("query trips/{name}.csv -o parquet/{name}.parquet")).succeeded();
    }
    // Its last decimals are lost in a position, so the points on an edge are read from their files.
    fs::write(folder.path().join("fine.csv"), "lon,lat,fare\n10.499999999,51,1\n10.500000001,51,1\n")
        .unwrap();
    run(folder.path(), "query fine.csv -o parquet/c.parquet").succeeded();
    let boxes = [
        "10.5,50.5,12,51.25",
        "11,51,11,51",
        "11.001,50,11.999,52",
        "0,0,11,51",
        "179,50,180,51",
        "-180,50,-179,51",
        "12,50.5,10.5,51",
        "-180,-90,180,90",
        "20,20,30,30",
    ];
    for source in ["trips", "parquet"] {
        draw(folder.path(), &format!("{source} {INDEXED}"));
        for bbox in boxes {
            let query = format!("query {source} --count --bbox {bbox}");
            let indexed = run(folder.path(), &format!("{query} {INDEXED}"));
            assert!(indexed.stderr.contains("segments=1"), "{}", indexed.stderr);
            assert_eq!(indexed.json(), run(folder.path(), &query).json(), "{query}");
        }
    }
}

#[test]
fn a_new_file_costs_only_itself_and_a_changed_one_is_never_shown_stale() {
    let folder = trips();
    let compare = |view: &str| {
        let [plain, indexed] =
            ["", INDEXED].map(|options| draw(folder.path(), &format!("trips {view} {options}")));
        assert_eq!((&indexed.counts, &indexed.warnings), (&plain.counts, &plain.warnings));
        indexed.scans
    };
    let near = "--center 11,51 --zoom 8";
    assert_eq!(compare(near), [40_000]);
    // One comes before the others, and so shifts their rows.
    for (name, rows) in [("c", 700), ("0", 900)] {
        fs::write(folder.path().join(format!("trips/{name}.csv")), table(rows, rows as usize)).unwrap();
        assert_eq!(compare(near), [rows]);
    }
    compare(&format!("{near} --where fare>70"));

    let path = folder.path().join("trips/b.csv");
    let written = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("\n11.", "\n12.")).unwrap();
    if cfg!(unix) {
        fs::File::options().write(true).open(&path).unwrap().set_modified(written).unwrap();
    }
    assert_eq!(compare(near), [40_000]);
    assert_eq!(compare(&format!("{near} --x lat --y lon")), [41_600]);
}

#[test]
fn a_damaged_index_is_built_again_and_two_processes_may_build_at_once() {
    let folder = trips();
    let view = format!("trips --center 11.5,51 --zoom 4 --where fare>9 {INDEXED}");
    let [first, second] = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| draw(folder.path(), &view))).map(|thread| thread.join().unwrap())
    });
    assert!(first.png == second.png && first.counts == second.counts);
    let [path] = &segments(folder.path())[..] else { panic!("there should be one segment") };
    let intact = fs::read(path).unwrap();
    for place in [100, intact.len() / 2, intact.len() - 50] {
        let mut bytes = intact.clone();
        bytes[place] ^= 1;
        fs::write(path, bytes).unwrap();
        let again = draw(folder.path(), &view);
        assert!(again.png == first.png && again.counts == first.counts, "{place}");
        assert_eq!(again.scans.first(), Some(&40_000));
    }
}

#[test]
fn shapes_through_the_index_give_the_pictures_counts_and_exports_of_memory() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("town.csv"), shapes(10_000)).unwrap();
    let views = [
        "--zoom 6",
        "--zoom 9 --color-by height",
        "--zoom 11 --where height>40",
        "--zoom 11 --label-by height",
    ];
    for (index, view) in views.iter().enumerate() {
        let view = format!("town.csv --center 10.5,50.5 {view}");
        let [plain, indexed] = ["", INDEXED].map(|options| draw(folder, &format!("{view} {options}")));
        assert_eq!((&indexed.counts, &indexed.warnings), (&plain.counts, &plain.warnings), "{view}");
        assert_ne!(plain.counts[1], 0, "{view}");
        assert!(indexed.png == plain.png, "{view}");
        assert_eq!(indexed.scans.len() + usize::from(index > 0), plain.scans.len(), "{view}");
    }
    fs::write(folder.join("area.csv"), "wkt\n\"POLYGON((10.1 50.1,10.9 50.2,10.3 50.8,10.1 50.1))\"\n")
        .unwrap();
    for region in [
        "--bbox 10.2,50.2,10.504,50.7",
        "--bbox 179.5,0,-179.5,1",
        "--within area.csv",
        "--within area.csv --where height>9",
    ] {
        let [plain, indexed] = ["", INDEXED].map(|options| {
            let count = run(folder, &format!("query town.csv {region} {options} --count")).succeeded();
            assert_eq!(count.stderr.contains("found an index"), !options.is_empty());
            run(folder, &format!("query town.csv {region} {options} -o found.csv")).succeeded();
            (count.stdout, fs::read_to_string(folder.join("found.csv")).unwrap())
        });
        assert!(plain == indexed && plain.0 != "0\n", "{region}");
    }
    for name in ["hover", "lasso"] {
        let lines = run(folder, &format!("bench {name} town.csv {INDEXED} --json")).succeeded().stdout;
        assert!(
            lines.lines().any(|line| line.contains(name) && line.contains(r#""check":"passed""#)),
            "{lines}"
        );
    }
}

#[test]
fn a_sort_that_spills_writes_the_rows_of_one_that_does_not() {
    let folder = trips();
    fs::write(folder.path().join("town.csv"), shapes(10_000)).unwrap();
    for source in ["trips", "town.csv"] {
        let [plain, spilled] = ["", "--memory 1MB"].map(|options| {
            run(folder.path(), &format!("sort {source} -o sorted.parquet {options}")).succeeded();
            run(folder.path(), "query sorted.parquet -o rows.csv").succeeded();
            fs::read_to_string(folder.path().join("rows.csv")).unwrap()
        });
        assert!(plain == spilled && plain.lines().count() > 10_000);
    }
}

#[test]
fn a_cache_that_cannot_be_written_loses_nothing() {
    assert_eq!(draw(trips().path(), "trips --memory 1MB --cache trips/a.csv").counts[0], 39_920);
}

#[test]
fn a_build_that_is_killed_at_any_moment_leaves_nothing_wrong() {
    let folder = trips();
    let query = "query trips --bbox 10.5,50.5,12,51.25 --count";
    let expected = run(folder.path(), query).json();
    for milliseconds in (0..12).map(|step| step * step) {
        _ = fs::remove_dir_all(folder.path().join("cache"));
        let mut child = mapsieve_in(folder.path(), &format!("index trips {INDEXED}"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(run(folder.path(), &format!("{query} {INDEXED}")).json(), expected);
        run(folder.path(), &format!("index trips {INDEXED}")).succeeded();
        let indexed = run(folder.path(), &format!("{query} {INDEXED}"));
        assert!(indexed.stderr.contains("found an index") && indexed.json() == expected);
    }
}

#[test]
fn a_budget_too_small_for_the_points_pages_them_from_the_index() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "query demo:points:600k -o points.parquet").succeeded();
    for view in ["", "--center 10,48 --zoom 3"] {
        let plain = draw(folder.path(), &format!("points.parquet {view}"));
        let paged = draw(folder.path(), &format!("points.parquet {view} {INDEXED} --gpu-budget 5MB"));
        assert!(paged.png == plain.png && paged.counts == plain.counts, "{view}");
    }
    for name in ["hover", "lasso"] {
        let lines =
            run(folder.path(), &format!("bench {name} points.parquet {INDEXED} --json")).succeeded().stdout;
        assert!(
            lines.lines().any(|line| line.contains(name) && line.contains(r#""check":"passed""#)),
            "{lines}"
        );
    }
}

#[test]
fn fields_that_do_not_fit_are_read_once_and_paged_from_disk() {
    const PAGED: &str = "--memory 3MB --cache cache";
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    run(folder, "query demo:points:600k -o points.parquet").succeeded();
    let near = "points.parquet --center 2.35,48.85 --zoom 8 --color-by value --size-by value";
    for view in [
        "points.parquet --color-by kind --where value>20",
        "points.parquet --color-by value --center 10,48 --zoom 2 --gpu-budget 8MB",
        "points.parquet --color-by time --size-by value --mode markers",
        "points.parquet --color-by kind --mode grid",
        near,
    ] {
        let (plain, paged) = (draw(folder, view), draw(folder, &format!("{view} {PAGED}")));
        assert!(paged.counts == plain.counts && plain.counts[1] != 0, "{view}");
    }
    let (plain, again) = (draw(folder, near), draw(folder, &format!("{near} {PAGED}")));
    assert!(again.png == plain.png && again.scans.is_empty());

    for file in fs::read_dir(folder.join("cache/fields-v1")).unwrap().map(|file| file.unwrap().path()) {
        let mut bytes = fs::read(&file).unwrap();
        bytes[100] ^= 1;
        fs::write(file, bytes).unwrap();
    }
    let mended = draw(folder, &format!("{near} {PAGED}"));
    assert!(mended.png == plain.png && !mended.scans.is_empty());
    run(folder, "render points.parquet --color-by value --verify -o a.png --memory 1MB")
        .failed(1, &["the field 'value' needs 1.2 MB of memory, and 1.0 MB is free; raise --memory"]);
}

#[test]
#[cfg(unix)]
fn a_full_disk_is_named_and_leaves_nothing_behind() {
    let folder = trips();
    let script =
        format!("trap '' XFSZ; ulimit -f 100; exec \"$0\" render trips --size 64x64 -o a.png {INDEXED}");
    let mut command = std::process::Command::new("sh");
    command.current_dir(&folder).env("MESA_SHADER_CACHE_DISABLE", "true").args([
        "-c",
        &script,
        env!("CARGO_BIN_EXE_mapsieve"),
    ]);
    Outcome::of(&mut command)
        .failed(1, &["cannot write its index in cache", "24 bytes of disk for each point"]);
    assert!(segments(folder.path()).is_empty());
}
