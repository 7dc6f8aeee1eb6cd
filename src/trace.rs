//! The recent spans of every thread and of the GPU, as a Chrome trace or a table of frames.
//! Names are fixed words, so that no path or URL gets in.

use std::collections::{BTreeSet, VecDeque};
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::json;

use crate::error::{Error, Result};

/// Older ones are forgotten.
const FRAMES: usize = 10_000;
const SPANS: usize = 20 * FRAMES;

const FRAME_TRACK: u32 = 0;
const LOAD_TRACK: u32 = 1;

/// A name, and milliseconds to its start and for its length.
pub type Pass = (&'static str, f64, f64);

pub struct Frame {
    pub encoded: Instant,
    pub gpu_ms: Option<f64>,
    pub passes: Vec<Pass>,
    pub survivors: u64,
    pub drawn: u64,
}

#[derive(Default)]
struct Record {
    /// Each with its track.
    spans: VecDeque<(u32, Pass)>,
    frames: VecDeque<Frame>,
    /// The milliseconds of each pass of all loads so far.
    loads: Vec<(&'static str, f64)>,
}

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
static RECORD: LazyLock<Mutex<Record>> = LazyLock::new(Mutex::default);

thread_local! {
    static TRACK: u32 = {
        static NEXT: AtomicU32 = AtomicU32::new(LOAD_TRACK + 1);
        NEXT.fetch_add(1, Relaxed)
    };
}

fn milliseconds(at: Instant) -> f64 {
    at.saturating_duration_since(*START).as_secs_f64() * 1e3
}

impl Record {
    fn add(&mut self, track: u32, origin: Instant, passes: &[Pass]) {
        self.spans.drain(..self.spans.len().saturating_sub(SPANS));
        self.spans.extend(
            passes.iter().map(|&(name, start, ms)| (track, (name, milliseconds(origin) + start, ms))),
        );
    }
}

/// Work of this thread, until it is dropped.
#[must_use]
pub struct Span(&'static str, Instant);

pub fn span(name: &'static str) -> Span {
    LazyLock::force(&START);
    Span(name, Instant::now())
}

impl Drop for Span {
    fn drop(&mut self) {
        let ms = self.1.elapsed().as_secs_f64() * 1e3;
        RECORD.lock().add(TRACK.with(|track| *track), self.1, &[(self.0, 0.0, ms)]);
    }
}

/// The GPU has a clock of its own, so its passes are placed from when they were encoded.
pub fn add_frame(frame: Frame) {
    let record = &mut *RECORD.lock();
    record.add(FRAME_TRACK, frame.encoded, &frame.passes);
    record.frames.drain(..record.frames.len().saturating_sub(FRAMES));
    record.frames.push_back(frame);
}

pub fn add_load(encoded: Instant, passes: &[Pass]) {
    let record = &mut *RECORD.lock();
    record.add(LOAD_TRACK, encoded, passes);
    for &(name, _, ms) in passes {
        match record.loads.iter_mut().find(|load| load.0 == name) {
            Some(load) => load.1 += ms,
            None => record.loads.push((name, ms)),
        }
    }
}

pub fn load_times() -> Vec<(&'static str, f64)> {
    RECORD.lock().loads.clone()
}

/// In Chrome's Trace Event Format, which Perfetto reads too.
pub fn write_spans(out: impl Write) -> Result<()> {
    let spans = RECORD.lock().spans.clone();
    let names = [(FRAME_TRACK, "GPU frames"), (LOAD_TRACK, "GPU loading")]
        .map(|(track, name)| json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}}));
    let events = spans.into_iter().map(|(track, (name, start, ms))| {
        let kind = if track > LOAD_TRACK { "cpu" } else { "gpu" };
        json!({"ph": "X", "name": name, "cat": kind, "pid": 1, "tid": track, "ts": start * 1e3, "dur": ms * 1e3})
    });
    let trace =
        json!({"displayTimeUnit": "ms", "traceEvents": names.into_iter().chain(events).collect::<Vec<_>>()});
    serde_json::to_writer(out, &trace).map_err(Error::io)
}

/// As CSV. A time that is unknown is empty.
pub fn write_frames(mut out: impl Write) -> Result<()> {
    let frames = &RECORD.lock().frames;
    let names: BTreeSet<_> = frames.iter().flat_map(|frame| &frame.passes).map(|pass| pass.0).collect();
    let titles: Vec<_> = names.iter().map(|name| format!(",{}_ms", name.replace(' ', "_"))).collect();
    writeln!(out, "start_ms,survivors,drawn,gpu_ms{}", titles.concat())?;
    for Frame { encoded, gpu_ms, passes, survivors, drawn } in frames {
        let own = names.iter().map(|&name| passes.iter().find(|pass| pass.0 == name).map(|pass| pass.2));
        let times: Vec<_> = [*gpu_ms]
            .into_iter()
            .chain(own)
            .map(|ms| ms.map_or(String::new(), |ms| format!("{ms:.4}")))
            .collect();
        writeln!(out, "{:.3},{survivors},{drawn},{}", milliseconds(*encoded), times.join(","))?;
    }
    Ok(())
}
