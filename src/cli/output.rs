//! Results to standard output and to files, warnings to standard error.

use std::io::{ErrorKind, Write};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use mapsieve_core::text::printable;
use mapsieve_core::{Error, Progress, Result};

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(line: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::io(cause).about("standard output")),
        _ => Ok(()),
    }
}

pub fn warn(text: &str) {
    eprintln!("warning: {}", printable(text));
}

/// Says what was guessed, which may well be right.
pub fn note(text: &str) {
    eprintln!("note: {}", printable(text));
}

/// Shows a bar on a terminal while `work` runs, unless it ends at once.
pub fn with_progress<T>(label: &str, work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    let (running, ended) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%");
            let bar = ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while ended.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                bar.set_message(printable(label));
                bar.set_length(progress.total.load(Ordering::Relaxed).max(1));
                bar.set_position(progress.done.load(Ordering::Relaxed));
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work(progress)
    })
}
