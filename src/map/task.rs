//! A value that a worker derives from its inputs, again whenever they change.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use crate::error::{Error, Result};
use crate::source::files::Progress;
use crate::source::tiles::Waker;

struct Running<K, T> {
    inputs: K,
    outcome: Receiver<Result<T>>,
    progress: Arc<Progress>,
}

impl<K, T> Drop for Running<K, T> {
    fn drop(&mut self) {
        self.progress.cancelled.store(true, Relaxed);
    }
}

/// One worker runs at a time, and the last outcome stays until there is a new one.
pub struct Task<K, T> {
    done: Option<(K, Result<T>)>,
    running: Option<Running<K, T>>,
}

impl<K, T> Default for Task<K, T> {
    fn default() -> Self {
        Self { done: None, running: None }
    }
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Task<K, T> {
    /// Starts `work` unless the outcome for these inputs is known, and returns the latest value.
    /// Without inputs it forgets everything.
    pub fn want(
        &mut self,
        inputs: Option<K>,
        waker: &Waker,
        work: impl FnOnce(K, &Progress) -> Result<T> + Send + 'static,
    ) -> Option<&T> {
        let Some(inputs) = inputs else {
            *self = Self::default();
            return None;
        };
        self.collect();
        match &self.running {
            Some(running) if running.inputs != inputs => running.progress.cancelled.store(true, Relaxed),
            None if self.done.as_ref().is_none_or(|done| done.0 != inputs) => {
                let ((sender, outcome), progress, waker) =
                    (channel(), Arc::<Progress>::default(), waker.clone());
                self.running = Some(Running { inputs: inputs.clone(), outcome, progress: progress.clone() });
                std::thread::spawn(move || {
                    let _span = crate::trace::span("work on attributes");
                    let outcome =
                        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(inputs, &progress)));
                    _ = sender
                        .send(outcome.unwrap_or_else(|_| Err(Error::malformed("working it out crashed"))));
                    waker();
                });
            }
            _ => {}
        }
        self.value()
    }

    /// Takes in the worker's outcome, if there is one.
    pub fn collect(&mut self) {
        let Some(running) = &self.running else { return };
        match running.outcome.try_recv() {
            Err(TryRecvError::Empty) => return,
            Err(TryRecvError::Disconnected) | Ok(Err(Error::Cancelled)) => {}
            Ok(outcome) => self.done = Some((running.inputs.clone(), outcome)),
        }
        self.running = None;
    }

    pub fn value(&self) -> Option<&T> {
        self.latest().map(|latest| latest.1)
    }

    /// With the inputs that it came from.
    pub fn latest(&self) -> Option<(&K, &T)> {
        self.done.as_ref().and_then(|(inputs, outcome)| Some((inputs, outcome.as_ref().ok()?)))
    }

    /// Not that of inputs which have been replaced.
    pub fn error(&self) -> Option<&Error> {
        self.done.as_ref().filter(|_| !self.is_busy())?.1.as_ref().err()
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }
}
