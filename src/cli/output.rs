//! Results to standard output and to files, warnings to standard error.

use std::fmt::Write as _;
use std::io::{ErrorKind, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use mapsieve_core::text::{printable, steers_terminal};
use mapsieve_core::{Error, Progress, Result};
use mapsieve_io::secrets::redacted_text;

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(line: impl std::fmt::Display) -> Result<()> {
    // JSON lets some characters through that steer a terminal. This form of escape leaves its meaning as it is.
    let mut text = String::new();
    for character in line.to_string().chars() {
        if steers_terminal(character) && !matches!(character, '\n' | '\t') {
            _ = write!(text, "\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    match writeln!(std::io::stdout(), "{text}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::io(cause).about("standard output")),
        _ => Ok(()),
    }
}

/// Writes one line without secrets or control characters. The work goes on even if nobody reads it.
pub fn to_stderr(line: &str) {
    _ = std::io::stderr().write_all((printable(&redacted_text(line)) + "\n").as_bytes());
}

pub fn warn(text: &str) {
    to_stderr(&format!("warning: {text}"));
}

/// Says what was guessed, which may well be right.
pub fn note(text: &str) {
    to_stderr(&format!("note: {text}"));
}

/// Shows a bar on a terminal while `work` runs, unless it ends at once.
pub fn with_progress<T>(label: &str, work: impl FnOnce(&Progress) -> T) -> T {
    const STEPS: u64 = 10_000;
    let progress = &Progress::default();
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
            let bar =
                ProgressBar::new(STEPS).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while ended.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                bar.set_message(printable(label));
                bar.set_position((progress.share() * STEPS as f32) as u64);
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work(progress)
    })
}
