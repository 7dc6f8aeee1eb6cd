//! Answers the process that has opened the window.
//!
//! A reply is a line of JSON with the request's `id` and a number of `bytes`, and then those bytes.

use std::io::Write;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use mapsieve_analysis::FeatureSelection;
use mapsieve_core::{Error, Priority, Progress, Result, scheduler};
use mapsieve_document::Document;
use mapsieve_engine::{Layer, Severity, Source, Viewer};
use mapsieve_formats::write::Writer;
use mapsieve_io::SourceName;
use mapsieve_io::secrets::redacted_text;
use serde_json::{Value, json};

/// So long a check waits for problems. What takes longer to load shows them in the window.
const CHECK_TIME: Duration = Duration::from_secs(2);

pub enum Request {
    /// Shows the map of these arguments, if there are any, and replies with its first problem.
    Check(Option<Result<Box<Document>>>),
    Selection,
}

pub struct Parent {
    /// Each request comes after its id.
    requests: Receiver<(u64, Request)>,
    /// The map of the last arguments.
    asked: Document,
    /// The id of the request that has yet to be answered, and for a check its deadline.
    pending: Option<(u64, Option<Instant>)>,
}

/// The top layer that has a selection, or else none.
fn selected(viewer: &Viewer) -> Option<(&Source, &Layer)> {
    let mut layers = viewer
        .engine
        .data()
        .rev()
        .flat_map(|source| source.layers.values().map(move |layer| (source, layer)));
    layers.find(|(_, layer)| layer.settings.query.selection.is_some())
}

/// Where selected rows come from: the number of a piped table, if it is one, and the rows.
type Chosen = (Option<u64>, FeatureSelection);

fn chosen(viewer: &Viewer) -> Option<Chosen> {
    let (source, layer) = selected(viewer)?;
    let table = if let SourceName::Piped { number, .. } = source.entry.name { Some(number) } else { None };
    Some((table, layer.pipeline.selection()?))
}

fn problem(viewer: &Viewer) -> Option<Error> {
    let of_source = |source: &Source| {
        let gap = source.notices().into_iter().find(|notice| notice.severity == Severity::Incomplete);
        source
            .failure()
            .cloned()
            .or(gap.map(|gap| Error::io(gap.text)))
            .map(|error| error.about(&source.entry.name))
    };
    viewer.engine.data().find_map(of_source).or_else(|| viewer.engine.problems().into_iter().next())
}

/// Writes a reply. That of a piped table has the numbers of the rows, and any other the rows themselves.
fn reply(id: Option<u64>, outcome: Result<Option<Chosen>>) {
    let mut output = std::io::stdout().lock();
    let payload = |(table, chosen): Chosen| -> Result<_> {
        let rows = chosen.rows()?;
        if table.is_some() {
            return Ok((json!({"table": table}), rows.iter().flat_map(|row| row.to_le_bytes()).collect()));
        }
        let (source, bytes) = (&chosen.feature_index.row_source, SharedBytes::default());
        let writer = Writer::stream(bytes.clone(), "the selection", &*source.schema()?, true)?;
        source.write(&rows, writer, &Progress::default())?;
        Ok((json!({}), bytes.0.lock().map(|mut bytes| std::mem::take(&mut *bytes)).unwrap_or_default()))
    };
    let (mut head, bytes): (Value, Vec<u8>) = match outcome.and_then(|chosen| chosen.map(payload).transpose())
    {
        Ok(found) => found.unwrap_or((json!({}), Vec::new())),
        Err(error) => {
            (json!({"error": redacted_text(&error.to_string()), "usage": error.is_usage()}), Vec::new())
        }
    };
    (head["id"], head["bytes"]) = (id.into(), bytes.len().into());
    // If the parent has gone, so has the other pipe, and that ends the process.
    _ = writeln!(output, "{head}").and_then(|()| output.write_all(&bytes)).and_then(|()| output.flush());
}

#[derive(Clone, Default)]
struct SharedBytes(std::sync::Arc<std::sync::Mutex<Vec<u8>>>);

impl Write for SharedBytes {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().map_err(|_| std::io::ErrorKind::Other)?.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Parent {
    pub fn new(requests: Receiver<(u64, Request)>, asked: Document) -> Self {
        Self { requests, asked, pending: None }
    }

    /// Works on the requests. `update` brings the engine up to date, since a hidden window draws no frames.
    /// Returns whether it has to be called again soon.
    pub fn serve(&mut self, viewer: &mut Viewer, update: impl Fn(&mut Viewer)) -> bool {
        if self.pending.is_none() {
            let Ok((id, request)) = self.requests.try_recv() else { return false };
            self.pending =
                Some((id, matches!(request, Request::Check(_)).then(|| Instant::now() + CHECK_TIME)));
            match request {
                Request::Check(Some(Ok(mut asked))) => {
                    let mut document = viewer.document().clone();
                    document.follow(&self.asked, &mut asked, viewer.engine.camera());
                    self.asked = *asked;
                    // Undo could not bring back the tables that have been replaced.
                    viewer.start_with(document);
                }
                Request::Check(Some(Err(error))) => {
                    self.pending = None;
                    reply(Some(id), Err(error));
                }
                Request::Check(None) | Request::Selection => {}
            }
        }
        let Some((id, deadline)) = self.pending else { return true };
        update(viewer);
        let is_opening = viewer.engine.data().any(Source::is_opening);
        let chosen = chosen(viewer).filter(|_| deadline.is_none() && !is_opening);
        let is_due = deadline
            .map_or(chosen.is_some() || selected(viewer).is_none(), |deadline| Instant::now() >= deadline);
        if !is_due && viewer.engine.is_loading() {
            return true;
        }
        let outcome = problem(viewer).map_or(Ok(chosen), Err);
        self.pending = None;
        scheduler::spawn(Priority::Interactive, move || reply(Some(id), outcome));
        true
    }

    /// Hands over the selection as the window closes.
    pub fn finish(viewer: &mut Viewer, update: impl Fn(&mut Viewer)) {
        update(viewer);
        while selected(viewer).is_some() && chosen(viewer).is_none() && viewer.engine.is_loading() {
            viewer.wait();
            update(viewer);
        }
        reply(None, Ok(chosen(viewer).filter(|_| !viewer.engine.data().any(Source::is_opening))));
    }
}
