//! A value that a worker derives from its inputs, again whenever they change.

use crate::error::{Error, ErrorKind, Result};
use crate::job::{Job, Progress, Waker};
use crate::scheduler::Priority;

/// A derived value, with the inputs that it was made from. One job runs at a time, and the last outcome
/// stays until there is a new one.
pub struct Task<K, T> {
    done: Option<(K, Result<T>)>,
    running: Option<(K, Job<T>)>,
    /// A cancelled job whose inputs gave way to those of `done`. It counts as running if they change again.
    unwanted: Option<(K, Job<T>)>,
}

impl<K, T> Default for Task<K, T> {
    fn default() -> Self {
        Self { done: None, running: None, unwanted: None }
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
        if self.done.as_ref().is_some_and(|(done_inputs, _)| *done_inputs == inputs) {
            // A job for other inputs might still finish, and would replace the right value.
            self.unwanted = self.running.take().or(self.unwanted.take());
            self.unwanted.take_if(|(_, job)| {
                job.cancel();
                job.poll().is_some()
            });
        } else if self.running.is_none() {
            self.running = self.unwanted.take();
        }
        self.collect();
        match &self.running {
            Some((running_inputs, job)) if *running_inputs != inputs => job.cancel(),
            None if self.done.as_ref().is_none_or(|(done_inputs, _)| *done_inputs != inputs) => {
                let key = inputs.clone();
                let work = move |progress: &Progress| work(inputs, progress);
                self.running =
                    Some((key, Job::start("work on attributes", Priority::Interactive, waker, work)));
            }
            _ => {}
        }
        self.value()
    }

    /// Takes in the job's outcome, if there is one.
    pub fn collect(&mut self) {
        let Some(outcome) = self.running.as_ref().and_then(|(_, job)| job.poll()) else { return };
        let is_cancelled = outcome.as_ref().is_err_and(|error| *error.kind() == ErrorKind::Cancelled);
        if let Some((inputs, _)) = self.running.take().filter(|_| !is_cancelled) {
            self.done = Some((inputs, outcome));
        }
    }

    /// Replaces the latest value with what `convert` makes of it. A running job, an error, or a value that
    /// cannot be converted is dropped, so that the next [`Self::want`] starts the work again.
    pub fn convert(&mut self, convert: impl FnOnce(T) -> Result<T>) {
        (self.running, self.unwanted) = (None, None);
        let converted = self.done.take().map(|(inputs, outcome)| (inputs, outcome.and_then(convert)));
        self.done = converted.filter(|(_, outcome)| outcome.is_ok());
    }

    /// The latest value, which may be of earlier inputs.
    pub fn value(&self) -> Option<&T> {
        self.latest().map(|(_, value)| value)
    }

    /// The latest value, after the inputs that it came from.
    pub fn latest(&self) -> Option<(&K, &T)> {
        self.done.as_ref().and_then(|(inputs, outcome)| Some((inputs, outcome.as_ref().ok()?)))
    }

    /// Why the present inputs have no value.
    pub fn error(&self) -> Option<&Error> {
        let (_, outcome) = self.done.as_ref().filter(|_| !self.is_busy())?;
        outcome.as_ref().err()
    }

    /// The share of the running job that is done.
    pub fn progress(&self) -> Option<f32> {
        self.running.as_ref().map(|(_, job)| job.progress().share())
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::Ordering::Relaxed;
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn going_back_to_the_last_inputs_keeps_their_value() {
        let (sender, woken) = channel();
        let waker: Waker = Arc::new(move || sender.send(()).unwrap());
        let mut task = Task::default();
        for input in [1, 2] {
            task.want(Some(input), &waker, |input, _| Ok(input));
            woken.recv().unwrap();
        }
        assert_eq!(task.want(Some(1), &waker, |input, _| Ok(input)), Some(&1));
        assert!(!task.is_busy());
    }

    #[test]
    fn inputs_that_go_back_and_forth_start_no_job_beside_one_that_cannot_stop() {
        let (sender, woken) = channel();
        let waker: Waker = Arc::new(move || sender.send(()).unwrap());
        let mut task = Task::default();
        task.want(Some(1), &waker, |input, _| Ok(input));
        woken.recv().unwrap();
        let ((started, has_started), (release, released)) = (channel(), channel());
        task.want(Some(2), &waker, move |input, _| {
            started.send(()).unwrap();
            released.recv().unwrap();
            Ok(input)
        });
        has_started.recv().unwrap();
        for input in [1, 3, 1, 4] {
            task.want(Some(input), &waker, |_, _| panic!("a second job"));
            assert_eq!(task.is_busy(), input != 1);
        }
        release.send(()).unwrap();
        woken.recv().unwrap();
        assert_eq!(task.want(Some(4), &waker, |input, _| Ok(input)), Some(&2));
        woken.recv().unwrap();
        assert_eq!(task.want(Some(4), &waker, |input, _| Ok(input)), Some(&4));
    }

    #[test]
    fn new_inputs_cancel_the_job_and_a_panic_is_an_internal_error() {
        let (sender, woken) = channel();
        let waker: Waker = Arc::new(move || sender.send(()).unwrap());
        let work = |input: u32, progress: &Progress| {
            while input == 1 && !progress.cancelled.load(Relaxed) {
                std::thread::yield_now();
            }
            if input == 1 { Err(Error::cancelled()) } else { Ok(100 / input) }
        };
        let mut task = Task::default();
        task.want(Some(1), &waker, work);
        let mut settle = |input| {
            task.want(Some(input), &waker, work);
            while task.is_busy() {
                woken.recv().unwrap();
                task.want(Some(input), &waker, work);
            }
            (task.value().copied(), task.error().map(|error| error.kind().clone()))
        };
        assert_eq!(settle(4), (Some(25), None));
        assert_eq!(settle(0), (None, Some(ErrorKind::Internal)));
    }
}
