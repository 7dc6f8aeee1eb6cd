//! `mapsieve bench`: wall times, skipped checks and baselines.

use serde_json::Value;

use crate::support::{Outcome, run};

/// Replays three tiny frames over `source`, with the files of the run in `folder`.
fn replay(folder: &std::path::Path, source: impl AsRef<std::path::Path>, options: &str) -> Outcome {
    let path = folder.join("path.json");
    std::fs::write(&path, r#"{"version":1,"size":[64,64],"scale":1,"cameras":[[2,48,0],[2,48,1],[2,48,2]]}"#)
        .unwrap();
    run("bench", source, &format!("--path {} --n 1000 {options}", path.display()))
}

fn last_line(outcome: &Outcome) -> Value {
    serde_json::from_str(outcome.stdout.lines().last().unwrap()).unwrap()
}

#[test]
fn a_baseline_gates_the_tail_and_the_wall_times() {
    let folder = tempfile::tempdir().unwrap();
    let mut line = last_line(&replay(folder.path(), "demo:points:1000", "--json").succeeded());
    assert_eq!(line["check"], "passed");
    assert!(line["wall_worst_ms"].as_f64() >= line["wall_median_ms"].as_f64());
    // Times that no run can miss or meet, so that the test does not depend on the clock.
    for (field, time) in [
        ("median_ms", 1e9),
        ("p99_ms", -1e9),
        ("wall_median_ms", 1e9),
        ("wall_p99_ms", -1e9),
        ("wall_worst_ms", 1e9),
    ] {
        assert!(line[field].is_number(), "{field}");
        line[field] = time.into();
    }
    let baseline = folder.path().join("baseline.json");
    std::fs::write(&baseline, line.to_string()).unwrap();
    let outcome = replay(folder.path(), "demo:points:1000", &format!("--baseline {}", baseline.display()));
    assert!(outcome.stdout.contains("  yes") && outcome.stdout.contains("wall_worst_ms"));
    outcome.failed(1, &["slower than the baseline: replay (p99_ms), replay (wall_p99_ms)\n"]);
}

#[test]
fn frames_of_images_alone_are_not_called_verified() {
    let folder = tempfile::tempdir().unwrap();
    let tiles = folder.path().join("tiles");
    std::fs::create_dir_all(tiles.join("0/0")).unwrap();
    let mut encoder = png::Encoder::new(std::fs::File::create(tiles.join("0/0/0.png")).unwrap(), 256, 256);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&vec![200; 256 * 256 * 4]).unwrap();
    let outcome = replay(folder.path(), &tiles, "--json").succeeded();
    let line = last_line(&outcome);
    assert!(line["verified"] == false && line["check"] == "skipped", "{line}");
    assert!(outcome.stderr.contains("replay: its output could not be checked"), "{}", outcome.stderr);
}
