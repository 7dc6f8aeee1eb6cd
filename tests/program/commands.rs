//! What each command prints, writes and returns.

use serde_json::Value;

use crate::support::{Outcome, mapsieve, render, run};

#[test]
fn two_renders_of_a_view_are_the_same_bytes() {
    // The small budget spreads the tiles over several pages.
    let view = "demo:points:50k --size 520x400 --center -3.7,40.4 --zoom 4.2 --basemap none --gpu-budget 9MB";
    let [first, second] = [(); 2].map(|()| render("builtin:world", view));
    assert!(first.png == second.png && first.report["survivors"].as_u64() > Some(1000));
}

#[test]
fn the_report_counts_the_data_and_leaves_the_basemap_out() {
    let rendered =
        render("demo:points:30k", "--size 600x520 --zoom 0 --center 0,0 --mode density --scale 1.5");
    let report = &rendered.report;
    assert_eq!(
        [&report["resident"], &report["survivors"], &report["plotted"], &report["layers"][0]["survivors"]],
        [30_000; 4]
    );
    assert_eq!((rendered.width, report["layers"].as_array().unwrap().len()), (900, 1));
    assert!(
        report["draws"].as_u64() > Some(2)
            && report["gpu_bytes"].as_u64() > Some(240_000)
            && report["adapter"].is_string()
    );
    let passes: Vec<_> =
        report["passes"].as_array().unwrap().iter().map(|pass| pass["name"].as_str().unwrap()).collect();
    assert_eq!(passes, ["chunk cull", "flag", "scan", "compact", "arguments", "accumulate", "shade", "draw"]);
}

#[test]
fn only_the_chosen_layer_is_drawn_over_nothing() {
    let rendered = render(
        "builtin:world",
        "--layer land --bbox -40,10,20,30 --size 300x100 --basemap none --background transparent",
    );
    assert_eq!(rendered.report["layers"].as_array().unwrap().len(), 1);
    let (atlantic, sahara) = (rendered.pixels[50 * 300 + 40], rendered.pixels[50 * 300 + 250]);
    assert_eq!([atlantic[3], sahara[3]], [0, 255]);
}

#[test]
fn info_needs_no_gpu_and_render_says_how_to_get_one() {
    let without_gpu =
        |arguments: &str| Outcome::of(mapsieve().env("WGPU_BACKEND", "noop").args(arguments.split(' ')));
    let info = without_gpu("info builtin:world --zoom 0 --json --layer cities").json();
    assert_eq!(
        info["layers"][0]["fields"],
        serde_json::json!([{"name": "name", "type": "text"}, {"name": "population", "type": "integer"}])
    );
    without_gpu("render -o never.png").failed(1, &["no graphics adapter", "mesa-vulkan-drivers"]);
}

#[test]
fn a_failed_render_leaves_the_old_picture() {
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("map.png");
    std::fs::write(&picture, "old").unwrap();
    let output = format!("-o {}", picture.display());
    run("render", "absent.pmtiles", &output).failed(1, &["absent.pmtiles", "cannot open"]);
    run("render", "demo:points:100M", &format!("{output} --gpu-budget 40MB"))
        .failed(1, &["needs 50.0 MB", "--gpu-budget"]);
    run("render", "builtin:world", &format!("{output} --adapter abacus"))
        .failed(1, &["abacus", "choose from"]);
    assert_eq!(
        (std::fs::read(picture).unwrap(), folder.path().read_dir().unwrap().count()),
        (b"old".into(), 1)
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    run("render", "builtin:world", "-o a.png --zoom 23").failed(2, &["0 to 22"]);
    run("render", "builtin:world", "-o a.png --center 43,120").failed(2, &["longitude comes first"]);
    run("render", "builtin:world", "-o a.gif").failed(2, &[".png", ".jpg"]);
    run("info", "builtin:world", "--zoom 9").failed(2, &["0 to 6"]);
    run("bench", "warp-speed", "").failed(2, &["cull-flat"]);
}

#[test]
fn bench_prints_verified_lines_and_always_the_copy() {
    let output = run("bench", "cull-flat", "cull-1pct --n 50k --json").succeeded().stdout;
    let lines: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines.iter().map(|line| &line["name"]).collect::<Vec<_>>(),
        ["copy", "cull-flat", "cull-1pct"]
    );
    for line in lines {
        assert!(
            line["verified"] == true
                && line["n"] == 50_000
                && line["median_ms"].as_f64() <= line["p99_ms"].as_f64(),
            "{line}"
        );
    }
}

#[test]
fn the_doctor_names_the_adapter_and_checks_both_sets_of_kernels() {
    let report = Outcome::of(mapsieve().arg("doctor")).succeeded().stdout;
    assert!(report.contains("\nin use  ") && report.matches("kernels").count() == 2, "{report}");
    assert_eq!(report.matches("passed in").count(), 2, "{report}");
}
