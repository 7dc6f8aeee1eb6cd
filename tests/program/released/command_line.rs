//! Flags, JSON fields and exit statuses, which scripts rely on.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ADAPTER, fixture, program, read_json, read_text};
use crate::support::Outcome;

#[track_caller]
fn assert_has_all(now: &BTreeSet<String>, released: &Value, subject: &str) {
    let released = released.as_array().unwrap();
    let lost: Vec<_> = released.iter().filter(|fact| !now.contains(fact.as_str().unwrap())).collect();
    assert!(!released.is_empty() && lost.is_empty(), "'{subject}' has lost {lost:#?}");
}

/// What a short help says, as `--output`, `--output <>` if it takes a value, `--output -o` and `--theme = dark`.
fn flags_in(help: &str) -> BTreeSet<String> {
    let (mut facts, mut name) = (BTreeSet::new(), "");
    for line in help.lines() {
        let is_entry = line.trim_start().starts_with(['-', '<']) && !line.starts_with("        ");
        if is_entry {
            let words = line.trim_start().split("  ").next().unwrap().split([',', ' ']);
            let flags: Vec<_> = words.clone().filter(|word| word.starts_with('-')).collect();
            name = flags.last().unwrap_or(&"argument");
            facts.extend(flags.iter().map(ToString::to_string));
            if let [short, long] = flags[..] {
                facts.insert(format!("{long} {short}"));
            }
            let takes_value = words.into_iter().any(|word| word.starts_with('<'));
            facts.extend(
                flags.iter().map(|flag| format!("{flag} {}", if takes_value { "<>" } else { "alone" })),
            );
        }
        let values =
            line.split_once("[possible values: ").map(|(_, rest)| (name, rest.split(']').next().unwrap()));
        if let Some((name, values)) =
            values.or(line.strip_prefix("Benchmarks: ").map(|list| ("argument", list)))
        {
            facts.extend(values.split(", ").map(|value| format!("{name} = {value}")));
        }
    }
    facts
}

#[test]
fn every_command_keeps_its_flags_and_their_values() {
    let released = read_json(fixture("flags.json"));
    assert_eq!(released.as_object().unwrap().len(), 10);
    for (command, flags) in released.as_object().unwrap() {
        let help = Outcome::of(program(command).arg("-h")).succeeded().stdout;
        assert_has_all(&flags_in(&help), flags, command);
    }
}

#[test]
fn spellings_that_the_help_leaves_out_are_still_taken() {
    // A value is checked before the help that follows it is printed.
    Outcome::of(&mut program("render --shade unknown -h")).failed(2, &["unknown"]);
    for option in ["--shade equalized", "--shade eq-hist", "--theme LIGHT", "--size 32X20", "--center -1,-2"]
    {
        Outcome::of(program("render").args(option.split(' ')).arg("-h")).succeeded();
    }
}

/// Adds a fact such as `/layers/*/name: string` for each value. An integer is a number too.
fn add_fields(value: &Value, place: &str, facts: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::String(_) => "string",
        Value::Number(number) => {
            facts.extend((!number.is_f64()).then(|| format!("{place}: integer")));
            "number"
        }
        Value::Array(items) => {
            for item in items {
                add_fields(item, &format!("{place}/*"), facts);
            }
            "array"
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                add_fields(field, &format!("{place}/{key}"), facts);
            }
            "object"
        }
    };
    facts.insert(format!("{place}: {kind}"));
}

/// Runs each command line of a group in `fields.json`, and checks what it prints.
#[track_caller]
fn assert_prints_fields(group: &str, options: &[&str]) {
    let released = read_json(fixture("fields.json"));
    for (arguments, fields) in released[group].as_object().unwrap() {
        let mut facts = BTreeSet::new();
        for line in Outcome::of(program(arguments).args(options)).succeeded().stdout.lines() {
            let value: Value = serde_json::from_str(line).unwrap();
            // Each benchmark has fields that the others lack.
            add_fields(&value, value["name"].as_str().unwrap_or_default(), &mut facts);
        }
        assert_has_all(&facts, fields, arguments);
    }
}

#[test]
fn info_keeps_its_fields() {
    assert_prints_fields("info", &[]);
}

#[test]
fn bench_keeps_its_fields() {
    assert_prints_fields("bench", &ADAPTER);
}

#[test]
fn reports_and_traces_keep_their_fields() {
    let (folder, released) = (tempfile::tempdir().unwrap(), read_json(fixture("fields.json")));
    let mut command = program("render data/towns.csv --basemap none --size 64x64");
    for (flag, name) in
        [("-o", "map.png"), ("--report", "report.json"), ("--trace", "trace.json"), ("--trace", "frames.csv")]
    {
        command.arg(flag).arg(folder.path().join(name));
    }
    Outcome::of(command.args(ADAPTER)).succeeded();
    for name in ["report.json", "trace.json"] {
        let mut facts = BTreeSet::new();
        add_fields(&read_json(folder.path().join(name)), "", &mut facts);
        assert_has_all(&facts, &released["render"][name], name);
    }
    let table = read_text(folder.path().join("frames.csv"));
    let titles = table.lines().next().unwrap().split(',').map(String::from).collect();
    assert_has_all(&titles, &released["render"]["frames.csv"], "frames.csv");
}

#[test]
fn the_status_is_0_when_done_1_after_a_failure_and_2_for_wrong_usage() {
    for (status, arguments) in [
        (0, "--version"),
        (0, "--help"),
        (0, "completions bash"),
        (0, "info data/towns.csv"),
        (0, "query data/towns.csv --where size>50 --count"),
        (1, "info absent.csv"),
        (1, "info data/tiles --tile 9/0/0"),
        (1, "pack absent.toml -o absent"),
        (1, "bench --path style.json"),
        (1, "bench scan --adapter absent"),
        (2, "--unknown"),
        (2, "info"),
        (2, "info data/towns.csv --tiles"),
        (2, "render -o map.gif"),
        (2, "query data/towns.csv"),
        (2, "query data/towns.csv --where size> --count"),
        (2, "pack data/towns.csv -o absent"),
        (2, "bench unknown"),
    ] {
        let outcome = Outcome::of(&mut program(arguments));
        assert_eq!(outcome.status, status, "{arguments}: {}", outcome.stderr);
        assert_eq!(outcome.stdout.is_empty(), status != 0, "{arguments}: only results go to standard output");
        assert!(status == 0 || outcome.stderr.contains("error:"), "{arguments}: {}", outcome.stderr);
    }
}
