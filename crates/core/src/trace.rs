//! The recent spans of every thread and of the GPU, as a Chrome trace or a table of frames.
//! Names are fixed words, so that no path or URL gets in.

use std::collections::{BTreeSet, VecDeque};
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::json;

use crate::error::{Error, Result};

/// Frames and spans beyond these many are forgotten.
const MAX_FRAMES: usize = 10_000;
const MAX_SPANS: usize = 20 * MAX_FRAMES;

const FRAME_TRACK: u32 = 0;
const LOAD_TRACK: u32 = 1;

/// A timed piece of work, such as a GPU pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pass {
    pub name: &'static str,
    /// From the start of the frame or the load that it belongs to.
    pub start_ms: f64,
    pub ms: f64,
}

/// What a trace keeps of one frame.
pub struct Frame {
    pub encoded: Instant,
    pub gpu_ms: Option<f64>,
    pub passes: Vec<Pass>,
    pub survivors: u64,
    pub drawn: u64,
}

#[derive(Default)]
struct Record {
    /// Each span after the number of its track.
    spans: VecDeque<(u32, Pass)>,
    frames: VecDeque<Frame>,
    /// The GPU passes of all loads so far, summed by name.
    loads: Vec<Pass>,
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
        self.spans.drain(..self.spans.len().saturating_sub(MAX_SPANS));
        let placed = |pass: &Pass| (track, Pass { start_ms: milliseconds(origin) + pass.start_ms, ..*pass });
        self.spans.extend(passes.iter().map(placed));
    }
}

/// Work of this thread, until it is dropped.
#[must_use]
pub struct Span {
    name: &'static str,
    start: Instant,
    _logged: tracing::span::EnteredSpan,
}

/// Starts a span, which goes both into `--trace` and to the `tracing` subscriber.
pub fn span(name: &'static str) -> Span {
    LazyLock::force(&START);
    Span { name, start: Instant::now(), _logged: tracing::debug_span!("work", name).entered() }
}

impl Drop for Span {
    fn drop(&mut self) {
        let pass = Pass { name: self.name, start_ms: 0.0, ms: self.start.elapsed().as_secs_f64() * 1e3 };
        tracing::trace!(ms = pass.ms, "done");
        RECORD.lock().add(TRACK.with(|track| *track), self.start, &[pass]);
    }
}

/// Records a frame. The GPU has a separate clock, so its passes are placed from when they were encoded.
pub fn add_frame(frame: Frame) {
    let record = &mut *RECORD.lock();
    record.add(FRAME_TRACK, frame.encoded, &frame.passes);
    record.frames.drain(..record.frames.len().saturating_sub(MAX_FRAMES));
    record.frames.push_back(frame);
}

/// Records GPU passes that ran while a layer was loaded.
pub fn add_load(encoded: Instant, passes: &[Pass]) {
    let record = &mut *RECORD.lock();
    record.add(LOAD_TRACK, encoded, passes);
    for pass in passes {
        match record.loads.iter_mut().find(|load| load.name == pass.name) {
            Some(load) => load.ms += pass.ms,
            None => record.loads.push(*pass),
        }
    }
}

/// The GPU passes of all loads so far, summed by name.
pub fn load_times() -> Vec<Pass> {
    RECORD.lock().loads.clone()
}

/// Writes the spans in Chrome's Trace Event Format, which Perfetto reads too.
pub fn write_spans(out: impl Write) -> Result<()> {
    let spans = RECORD.lock().spans.clone();
    let names = [(FRAME_TRACK, "GPU frames"), (LOAD_TRACK, "GPU loading")]
        .map(|(track, name)| json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}}));
    let events = spans.into_iter().map(|(track, Pass { name, start_ms, ms })| {
        let kind = if track > LOAD_TRACK { "cpu" } else { "gpu" };
        json!({"ph": "X", "name": name, "cat": kind, "pid": 1, "tid": track, "ts": start_ms * 1e3, "dur": ms * 1e3})
    });
    let trace =
        json!({"displayTimeUnit": "ms", "traceEvents": names.into_iter().chain(events).collect::<Vec<_>>()});
    serde_json::to_writer(out, &trace).map_err(Error::io)
}

/// Writes the frames as CSV. A time that is unknown is empty.
pub fn write_frames(mut out: impl Write) -> Result<()> {
    let frames = &RECORD.lock().frames;
    let names: BTreeSet<_> = frames.iter().flat_map(|frame| &frame.passes).map(|pass| pass.name).collect();
    let titles: Vec<_> = names.iter().map(|name| format!(",{}_ms", name.replace(' ', "_"))).collect();
    writeln!(out, "start_ms,survivors,drawn,gpu_ms{}", titles.concat())?;
    for Frame { encoded, gpu_ms, passes, survivors, drawn } in frames {
        let pass_ms =
            names.iter().map(|&name| passes.iter().find(|pass| pass.name == name).map(|pass| pass.ms));
        let times: Vec<_> = [*gpu_ms]
            .into_iter()
            .chain(pass_ms)
            .map(|ms| ms.map_or(String::new(), |ms| format!("{ms:.4}")))
            .collect();
        writeln!(out, "{:.3},{survivors},{drawn},{}", milliseconds(*encoded), times.join(","))?;
    }
    Ok(())
}
