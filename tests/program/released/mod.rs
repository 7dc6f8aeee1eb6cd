//! What version 0.1.0 (commit c1c4801) gave its users. Additions pass; a removal or a change fails.
//!
//! That version wrote the expectations in `tests/fixtures/c1c4801`. Never write them again with a later one.

mod api;
mod command_line;
mod formats;
mod pictures;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::mapsieve;

/// Lavapipe, on which the fixtures were made.
const ADAPTER: [&str; 2] = ["--adapter", "llvmpipe"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/c1c4801").join(name)
}

fn read_text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read_text(path)).unwrap()
}

/// The program in the fixtures' folder, with `arguments` split at spaces.
fn program(arguments: &str) -> Command {
    let mut command = mapsieve();
    command.current_dir(fixture("")).args(arguments.split_whitespace());
    command
}

/// Objects may have gained keys. Everything else is equal.
#[track_caller]
fn assert_keeps(now: &Value, released: &Value, place: &str) {
    match (now, released) {
        (Value::Object(_), Value::Object(released)) => {
            for (key, value) in released {
                let kept = now.get(key).unwrap_or_else(|| panic!("{place}/{key} is gone"));
                assert_keeps(kept, value, &format!("{place}/{key}"));
            }
        }
        (Value::Array(now), Value::Array(released)) => {
            assert_eq!(now.len(), released.len(), "the length of {place}");
            for (index, (now, released)) in now.iter().zip(released).enumerate() {
                assert_keeps(now, released, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(now, released, "{place}"),
    }
}
