//! The debug options: tile statistics, traces, replays, baselines and shader folders.

use serde_json::Value;

use crate::support::{Outcome, read_json, render, run};

fn json_lines(outcome: Outcome) -> Vec<Value> {
    outcome.succeeded().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_statistics_of_tiles_add_up_to_the_summary_and_one_tile_opens() {
    let summary = run("info", "builtin:world", "--zoom 1 --layer cities --json").json();
    let tiles = json_lines(run("info", "builtin:world", "--zoom 1 --layer cities --tiles --json"));
    let features: u64 = tiles.iter().map(|tile| tile["layers"][0]["features"].as_u64().unwrap()).sum();
    assert_eq!((tiles.len(), &summary["layers"][0]["features"]), (4, &features.into()));
    assert!(tiles.iter().all(|tile| tile["stored_bytes"].as_u64() < tile["raw_bytes"].as_u64()));
    let opened = run("info", "builtin:world", "--tile 1/1/0 --layer cities").succeeded().stdout;
    assert!(opened.contains(r#""name":"Shanghai""#), "{opened}");
    run("info", "builtin:world", "--tile 1/2/0").failed(2, &["Z/X/Y"]);
    run("info", "demo:points:5", "--tiles").failed(2, &["no tile set"]);
}

#[test]
fn a_trace_has_cpu_and_gpu_spans_and_a_table_has_the_frames() {
    let folder = tempfile::tempdir().unwrap();
    let [trace, table] = ["a.json", "a.csv"].map(|name| folder.path().join(name));
    let report = render(
        "builtin:world",
        &format!("--size 200x200 --cull atomic --trace {} --trace {}", trace.display(), table.display()),
    )
    .report;
    assert!(report["passes"].as_array().unwrap().iter().all(|pass| pass["name"] != "scan"));
    let trace = read_json(trace);
    let spans: Vec<_> =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert!(
        spans
            .iter()
            .all(|span| ["ts", "dur", "pid", "tid"].iter().all(|key| span[key].as_f64() >= Some(0.0)))
    );
    for (kind, name) in [
        ("gpu", "flag"),
        ("gpu", "draw"),
        ("cpu", "encode"),
        ("cpu", "fetch a tile"),
        ("cpu", "wait for the GPU"),
    ] {
        assert!(spans.iter().any(|span| span["cat"] == kind && span["name"] == name), "{name}");
    }
    let has = |phase: &str, key: &str, value: Value| {
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .any(|event| event["ph"] == phase && event["args"][key] == value)
    };
    assert!(has("M", "name", "main".into()) && has("M", "name", "worker".into()));
    assert!(has("X", "tile", "0/0/0".into()) && has("X", "frame", "normal".into()));
    assert!(has("C", "count", report["survivors"].clone()));
    let table = std::fs::read_to_string(table).unwrap();
    assert!(table.contains(",bytes,kind\n") && table.ends_with(",normal\n"));
    assert!(table.starts_with("start_ms,survivors,drawn,gpu_ms,arguments_ms,chunk_cull_ms"));
    assert_eq!(table.lines().last().unwrap().split(',').nth(1).unwrap(), report["survivors"].to_string());
}

#[test]
fn a_path_is_replayed_and_compared_with_a_baseline() {
    let folder = tempfile::tempdir().unwrap();
    let [path, baseline] = ["path.json", "base.json"].map(|name| folder.path().join(name));
    // Version 1 of the format, which every later release has to read.
    let cameras = [[2.0, 48.0, 3.0]; 15];
    std::fs::write(&path, format!(r#"{{"version":1,"size":[64,64],"scale":1.0,"cameras":{cameras:?}}}"#))
        .unwrap();
    let options = format!("--path {} --n 1000 --json", path.display());
    let mut replay = json_lines(run("bench", "demo:points:1000", &options)).remove(1);
    assert_eq!(
        [&replay["name"], &replay["n"], &replay["verified"]],
        [&"replay".into(), &15.into(), &Value::Bool(true)]
    );
    // Whether a real time counts as slower is left to a unit test, so that no test depends on the clock.
    for field in ["p99_ms", "wall_median_ms", "wall_p99_ms", "wall_worst_ms"] {
        replay[field] = 1e9.into();
    }
    let mut compared = |key: &str, value: Value| {
        replay[key] = value;
        std::fs::write(&baseline, replay.to_string()).unwrap();
        run("bench", "demo:points:1000", &format!("{options} --baseline {}", baseline.display()))
    };
    compared("median_ms", 1e9.into()).succeeded();
    compared("median_ms", (-1e9).into()).failed(1, &["slower than the baseline: replay"]);
    compared("adapter", "abacus".into()).failed(2, &["measured on abacus"]);
}

#[test]
fn a_broken_kernel_is_named_with_its_line_and_a_wrong_one_is_caught() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("points")).unwrap();
    let options = format!(
        "--size 64x64 --zoom 2 --basemap none --verify --shaders {0} -o {0}/a.png",
        folder.path().display()
    );
    run("render", "demo:points:1000", &options).failed(1, &["it has no shaders"]);
    let embedded = include_str!("../../shaders/points/flag.wgsl");
    // The wrong kernel also drops a binding.
    let wrong = embedded
        .replace("u32(holds(settings.origin, settings.span, settings.frustum, positions[position]))", "1u");
    // Crowded points are not listed, so only their chunk can be named.
    let cases: [(_, _, &[_]); 3] = [
        (&format!("\nfn (\n{embedded}"), "demo:points:1000", &["points/flag.wgsl:2: "]),
        (
            &wrong,
            "demo:points:1000",
            &["verification failed", "the GPU has 1000 and the CPU 2; first, chunk 0 has 1000 and 2"],
        ),
        (
            &wrong,
            "demo:points:20",
            &["the GPU has 20 and the CPU ", "; first, row ", " in chunk 0 survives only on the GPU"],
        ),
    ];
    for (text, source, words) in cases {
        std::fs::write(folder.path().join("points/flag.wgsl"), text).unwrap();
        run("render", source, &options).failed(1, words);
    }
}
