//! A layer that goes through an index on disk gives the answers of one that is read into memory.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Outcome, mapsieve_in, read_json};

/// So little memory that 40,000 points are sorted in several runs on disk.
const INDEXED: &str = "--memory 1MB --cache cache";

/// Points on a grid of hundredths of a degree, so that many lie exactly on the edge of a box, with some at 0,0, at
/// 180° and nowhere.
fn table(seed: u64, rows: usize) -> String {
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

fn trips() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("trips")).unwrap();
    for (seed, name) in (0..).zip(["a", "b"]) {
        fs::write(folder.path().join(format!("trips/{name}.csv")), table(seed, 20_000)).unwrap();
    }
    folder
}

fn run(folder: &Path, arguments: &str) -> Outcome {
    Outcome::of(mapsieve_in(folder, arguments).env("RUST_LOG", "mapsieve=debug"))
}

struct Drawn {
    png: Vec<u8>,
    counts: [Value; 3],
    warnings: Vec<String>,
    /// The rows of each scan.
    scans: Vec<u64>,
}

fn draw(folder: &Path, arguments: &str) -> Drawn {
    let out = tempfile::tempdir().unwrap();
    let out = out.path().display();
    let command = format!(
        "render {arguments} --size 200x150 --basemap none --verify -o {out}/a.png --report {out}/a.json"
    );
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
    fs::read_dir(folder.join("cache/index-v1")).unwrap().map(|file| file.unwrap().path()).collect()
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
fn shapes_among_the_points_are_kept_and_a_cache_that_cannot_be_written_loses_nothing() {
    let folder = trips();
    let mut text = String::from("wkt\n\"LINESTRING(1 1,2 2)\"\n");
    (0..40_000).for_each(|row| writeln!(text, "POINT({} {})", row % 90, row % 70).unwrap());
    fs::write(folder.path().join("mixed.csv"), text).unwrap();
    for _ in 0..2 {
        assert_eq!(draw(folder.path(), &format!("mixed.csv {INDEXED}")).counts[0], 40_001);
    }
    assert_eq!(draw(folder.path(), "trips --memory 1MB --cache mixed.csv").counts[0], 39_920);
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
    run(folder.path(), &format!("render points.parquet --color-by value -o a.png {INDEXED}"))
        .failed(1, &["of memory, and 1.0 MB is free; raise --memory"]);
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
