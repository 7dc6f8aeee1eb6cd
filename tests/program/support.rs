//! Running the program, and finding the sample files.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The program, without the user's cache and proxies.
pub fn mapsieve() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mapsieve"));
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command.env("MAPSIEVE_CACHE", "none");
    command
}

/// The program in `folder`, with `arguments` split at spaces.
pub fn mapsieve_in(folder: &Path, arguments: &str) -> Command {
    let mut command = mapsieve();
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeded().stdout).unwrap()
    }

    #[track_caller]
    pub fn failed(self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, status, "{}", self.stderr);
        assert!(phrases.iter().all(|phrase| self.stderr.contains(phrase)), "{phrases:?} in {}", self.stderr);
    }
}

/// Runs `mapsieve COMMAND SOURCE OPTIONS`, where the options are split at spaces.
pub fn run(command: &str, source: impl AsRef<Path>, options: &str) -> Outcome {
    Outcome::of(mapsieve().arg(command).arg(source.as_ref()).args(options.split_whitespace()))
}

/// The path of a real file or folder. A test that reads one is marked `#[ignore = "reads ../shared/data"]`.
#[track_caller]
pub fn sample(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// What independent readers found in each sample, by its name.
pub fn expected_of_samples() -> Value {
    read_json(sample("expected.json"))["files"].take()
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub struct Rendered {
    pub png: Vec<u8>,
    pub pixels: Vec<[u8; 4]>,
    pub width: usize,
    pub report: Value,
    pub stderr: String,
}

/// Renders with `--verify`, and expects success.
#[track_caller]
pub fn render(source: impl AsRef<Path>, options: &str) -> Rendered {
    let folder = tempfile::tempdir().unwrap();
    let (picture, report) = (folder.path().join("map.png"), folder.path().join("map.json"));
    let mut command = mapsieve();
    command.arg("render").arg(source.as_ref()).args(options.split_whitespace()).arg("--verify");
    let stderr = Outcome::of(command.arg("-o").arg(&picture).arg("--report").arg(&report)).succeeded().stderr;
    let png = std::fs::read(picture).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(&png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    let report = read_json(report);
    Rendered { pixels: bytes.as_chunks().0.to_vec(), png, width, report, stderr }
}
