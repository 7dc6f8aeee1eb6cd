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
use crate::scheduler::WORKER_NAME;

/// Frames and spans beyond these many are forgotten.
const MAX_FRAMES: usize = 10_000;
const MAX_SPANS: usize = 20 * MAX_FRAMES;

const FRAME_TRACK: Track = Track { id: 0, name: "GPU frames" };
const LOAD_TRACK: Track = Track { id: 1, name: "GPU loading" };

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
    /// The least that its passes read and write.
    pub bytes: Option<u64>,
    pub kind: FrameKind,
}

/// Why a frame was drawn. Only the times of normal frames stand for the map's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FrameKind {
    #[default]
    Normal,
    /// With fewer pixels, while the camera moves on a slow adapter.
    Reduced,
    /// For a comparison, and never shown.
    Trial,
}

impl FrameKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Reduced => "reduced",
            Self::Trial => "trial",
        }
    }
}

/// A thread, or one of the GPU's two rows in a trace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Track {
    id: u32,
    name: &'static str,
}

/// What a span is about, besides its name.
#[derive(Clone, Copy)]
enum Subject {
    Nothing,
    Tile([u32; 3]),
    Bytes(u64),
    Frame(FrameKind),
}

#[derive(Clone, Copy)]
struct Event {
    track: Track,
    /// It starts from the start of the trace.
    pass: Pass,
    subject: Subject,
}

#[derive(Default)]
struct Record {
    spans: VecDeque<Event>,
    frames: VecDeque<Frame>,
    /// The GPU passes of all loads so far, summed by name.
    loads: Vec<Pass>,
}

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
static RECORD: LazyLock<Mutex<Record>> = LazyLock::new(Mutex::default);

thread_local! {
    static TRACK: Track = {
        static NEXT: AtomicU32 = AtomicU32::new(LOAD_TRACK.id + 1);
        let thread = std::thread::current();
        let name = ["main", WORKER_NAME].into_iter().find(|&name| thread.name() == Some(name));
        Track { id: NEXT.fetch_add(1, Relaxed), name: name.unwrap_or("parallel loop") }
    };
}

fn milliseconds(at: Instant) -> f64 {
    at.saturating_duration_since(*START).as_secs_f64() * 1e3
}

impl Record {
    fn add(&mut self, track: Track, origin: Instant, passes: &[Pass], subject: Subject) {
        self.spans.drain(..self.spans.len().saturating_sub(MAX_SPANS));
        let placed = |pass: &Pass| Pass { start_ms: milliseconds(origin) + pass.start_ms, ..*pass };
        self.spans.extend(passes.iter().map(|pass| Event { track, pass: placed(pass), subject }));
    }
}

/// Work of this thread, until it is dropped.
#[must_use]
pub struct Span {
    name: &'static str,
    start: Instant,
    subject: Subject,
    _logged: tracing::span::EnteredSpan,
}

/// Starts a span, which goes both into `--trace` and to the `tracing` subscriber.
pub fn span(name: &'static str) -> Span {
    LazyLock::force(&START);
    Span {
        name,
        start: Instant::now(),
        subject: Subject::Nothing,
        _logged: tracing::debug_span!("work", name).entered(),
    }
}

impl Span {
    pub fn of_tile(mut self, z: u8, x: u32, y: u32) -> Self {
        self.subject = Subject::Tile([z.into(), x, y]);
        self
    }

    pub fn of_bytes(mut self, bytes: u64) -> Self {
        self.subject = Subject::Bytes(bytes);
        self
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let pass = Pass { name: self.name, start_ms: 0.0, ms: self.start.elapsed().as_secs_f64() * 1e3 };
        tracing::trace!(ms = pass.ms, "done");
        RECORD.lock().add(TRACK.with(|track| *track), self.start, &[pass], self.subject);
    }
}

/// Records a frame. The GPU has a separate clock, so its passes are placed from when they were encoded.
pub fn add_frame(frame: Frame) {
    let record = &mut *RECORD.lock();
    record.add(FRAME_TRACK, frame.encoded, &frame.passes, Subject::Frame(frame.kind));
    record.frames.drain(..record.frames.len().saturating_sub(MAX_FRAMES));
    record.frames.push_back(frame);
}

/// Records GPU passes that ran while a layer was loaded.
pub fn add_load(encoded: Instant, passes: &[Pass]) {
    let record = &mut *RECORD.lock();
    record.add(LOAD_TRACK, encoded, passes, Subject::Nothing);
    sum_by_name(&mut record.loads, passes);
}

/// Adds the time of each pass to the sum of its name.
pub fn sum_by_name(sums: &mut Vec<Pass>, passes: &[Pass]) {
    for pass in passes {
        match sums.iter_mut().find(|sum| sum.name == pass.name) {
            Some(sum) => sum.ms += pass.ms,
            None => sums.push(*pass),
        }
    }
}

/// The GPU passes of all loads so far, summed by name.
pub fn load_times() -> Vec<Pass> {
    RECORD.lock().loads.clone()
}

/// The latest span of this name that lasted through `moment`, and then the spans of its thread within it.
pub fn spans_around(name: &str, moment: Instant) -> Vec<Pass> {
    let (spans, moment) = (&RECORD.lock().spans, milliseconds(moment));
    let holds = |pass: &Pass, at: f64| (pass.start_ms..=pass.start_ms + pass.ms).contains(&at);
    let Some(outer) = spans.iter().rfind(|event| event.pass.name == name && holds(&event.pass, moment))
    else {
        return Vec::new();
    };
    let inner =
        spans.iter().filter(|event| event.track == outer.track && holds(&outer.pass, event.pass.start_ms));
    let mut passes: Vec<_> = inner.map(|event| event.pass).collect();
    passes.sort_by(|a, b| a.start_ms.total_cmp(&b.start_ms));
    passes
}

/// Writes the spans and the frames' counts in Chrome's Trace Event Format, which Perfetto reads too.
pub fn write_spans(out: impl Write) -> Result<()> {
    let record = RECORD.lock();
    let tracks: BTreeSet<_> =
        record.spans.iter().map(|event| event.track).chain([FRAME_TRACK, LOAD_TRACK]).collect();
    let names = tracks.into_iter().map(
        |Track { id, name }| json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": id, "args": {"name": name}}),
    );
    let spans = record.spans.iter().map(|&Event { track, pass: Pass { name, start_ms, ms }, subject }| {
        let kind = if track > LOAD_TRACK { "cpu" } else { "gpu" };
        let args = match subject {
            Subject::Nothing => json!({}),
            Subject::Tile([z, x, y]) => json!({"tile": format!("{z}/{x}/{y}")}),
            Subject::Bytes(bytes) => json!({"bytes": bytes}),
            Subject::Frame(kind) => json!({"frame": kind.name()}),
        };
        let (start, duration) = (start_ms * 1e3, ms * 1e3);
        json!({"ph": "X", "name": name, "cat": kind, "pid": 1, "tid": track.id, "ts": start, "dur": duration, "args": args})
    });
    let counters = record.frames.iter().filter(|frame| frame.kind != FrameKind::Trial).flat_map(|frame| {
        let counts = [("survivors", Some(frame.survivors)), ("drawn", Some(frame.drawn)), ("bytes", frame.bytes)];
        let (start, track) = (milliseconds(frame.encoded) * 1e3, FRAME_TRACK.id);
        counts.into_iter().filter_map(move |(name, count)| {
            Some(json!({"ph": "C", "name": name, "pid": 1, "tid": track, "ts": start, "args": {"count": count?}}))
        })
    });
    let events: Vec<_> = names.chain(spans).chain(counters).collect();
    drop(record);
    serde_json::to_writer(out, &json!({"displayTimeUnit": "ms", "traceEvents": events})).map_err(Error::io)
}

/// Writes the frames as CSV. A time that is unknown is empty.
pub fn write_frames(mut out: impl Write) -> Result<()> {
    let frames = &RECORD.lock().frames;
    let names: BTreeSet<_> = frames.iter().flat_map(|frame| &frame.passes).map(|pass| pass.name).collect();
    let titles: Vec<_> = names.iter().map(|name| format!(",{}_ms", name.replace(' ', "_"))).collect();
    writeln!(out, "start_ms,survivors,drawn,gpu_ms{},bytes,kind", titles.concat())?;
    for Frame { encoded, gpu_ms, passes, survivors, drawn, bytes, kind } in frames {
        let pass_ms =
            names.iter().map(|&name| passes.iter().find(|pass| pass.name == name).map(|pass| pass.ms));
        let times: Vec<_> = [*gpu_ms]
            .into_iter()
            .chain(pass_ms)
            .map(|ms| ms.map_or(String::new(), |ms| format!("{ms:.4}")))
            .collect();
        let (bytes, kind) = (bytes.map_or(String::new(), |bytes| bytes.to_string()), kind.name());
        writeln!(
            out,
            "{:.3},{survivors},{drawn},{},{bytes},{kind}",
            milliseconds(*encoded),
            times.join(",")
        )?;
    }
    Ok(())
}
