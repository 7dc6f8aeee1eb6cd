//! The one pool of threads for background work.
//!
//! Work here may block on a disk, a server or the GPU, so the pool grows with demand. Loops over many rows
//! inside such work go to rayon, which has one thread for each core.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::catch_panic;

/// Waiting work starts in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The answer to something that the user has just done, such as a filter or a hover.
    Interactive,
    /// Data that the view lacks.
    Loading,
    /// Work that nobody waits for, such as watching files and freeing memory.
    Background,
}

impl Priority {
    /// Work starts only while fewer threads than this are busy, which keeps some free for more urgent work.
    fn thread_limit(self) -> usize {
        match self {
            Self::Interactive => 256,
            Self::Loading => 96,
            Self::Background => 64,
        }
    }
}

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    /// The keys end in a serial number, so that equal work runs in the order in which it came.
    ready: BTreeMap<(Priority, u64), Work>,
    delayed: BTreeMap<(Instant, u64), (Priority, Work)>,
    serial: u64,
    busy_threads: usize,
    idle_threads: usize,
}

static QUEUE: LazyLock<Mutex<Queue>> = LazyLock::new(Mutex::default);
static WORK_ADDED: Condvar = Condvar::new();

/// Runs `work` on the pool. For work that has a result or can be cancelled, use a [`Job`](crate::Job).
pub fn spawn(priority: Priority, work: impl FnOnce() + Send + 'static) {
    spawn_after(Duration::ZERO, priority, work);
}

pub(crate) const WORKER_NAME: &str = "worker";

/// Runs `work` on the pool once `delay` has passed. It holds no thread until then.
pub fn spawn_after(delay: Duration, priority: Priority, work: impl FnOnce() + Send + 'static) {
    let mut queue = QUEUE.lock();
    queue.serial += 1;
    let key = (Instant::now() + delay, queue.serial);
    queue.delayed.insert(key, (priority, Box::new(work)));
    wake_a_thread(queue);
}

/// The most requests that the files of one source have in flight.
pub const PARALLEL_REQUESTS: usize = 64;

/// Runs `work`. If it `waits` for a server, its parallel loops get a thread for each request, not for each core.
pub fn overlapping<T: Send>(waits: bool, work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Option<rayon::ThreadPool>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_REQUESTS).build().ok());
    match waits.then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Drops a value on the pool, where freeing it cannot hold up a frame.
pub fn drop_later(value: impl Send + 'static) {
    spawn(Priority::Background, move || drop(value));
}

/// Starts at most one thread. That thread starts the next, so a burst of work costs the caller little.
fn wake_a_thread(mut queue: MutexGuard<'_, Queue>) {
    if queue.idle_threads > 0 {
        WORK_ADDED.notify_one();
    } else {
        queue.idle_threads += 1;
        drop(queue);
        if let Err(error) = std::thread::Builder::new().name(WORKER_NAME.into()).spawn(run_worker) {
            // The work stays queued for the next thread that is free.
            QUEUE.lock().idle_threads -= 1;
            tracing::error!(%error, "cannot start a worker thread");
        }
    }
}

fn run_worker() {
    let mut queue = QUEUE.lock();
    loop {
        if let Some(work) = queue.take(Instant::now()) {
            queue.idle_threads -= 1;
            queue.busy_threads += 1;
            if queue.ready.is_empty() && queue.delayed.is_empty() {
                drop(queue);
            } else {
                wake_a_thread(queue);
            }
            let outcome = catch_panic(|| {
                work();
                Ok(())
            });
            if let Err(error) = outcome {
                tracing::error!(%error, "background work failed");
            }
            queue = QUEUE.lock();
            queue.busy_threads -= 1;
            queue.idle_threads += 1;
        } else if let Some(&(due, _)) = queue.delayed.keys().next() {
            WORK_ADDED.wait_until(&mut queue, due);
        } else {
            WORK_ADDED.wait(&mut queue);
        }
    }
}

impl Queue {
    /// The most urgent work that is due and may start.
    fn take(&mut self, now: Instant) -> Option<Work> {
        for ((_, serial), (priority, work)) in self.delayed.extract_if(..=(now, u64::MAX), |_, _| true) {
            self.ready.insert((priority, serial), work);
        }
        let first = self.ready.first_entry()?;
        let &(priority, _) = first.key();
        (self.busy_threads < priority.thread_limit()).then(|| first.remove())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn urgent_work_goes_first_and_still_starts_when_loading_has_taken_its_threads() {
        let (now, (sender, ran)) = (Instant::now(), channel());
        let mut queue = Queue { busy_threads: Priority::Loading.thread_limit(), ..Default::default() };
        for (serial, priority) in (0..).zip([Priority::Background, Priority::Loading, Priority::Interactive])
        {
            let sender = sender.clone();
            queue.delayed.insert((now, serial), (priority, Box::new(move || sender.send(priority).unwrap())));
        }
        let run_all = |queue: &mut Queue| {
            std::iter::from_fn(|| queue.take(now)).for_each(|work| work());
            ran.try_iter().collect::<Vec<_>>()
        };
        assert_eq!(run_all(&mut queue), [Priority::Interactive]);
        queue.busy_threads = 0;
        assert_eq!(run_all(&mut queue), [Priority::Loading, Priority::Background]);
    }

    #[test]
    fn blocked_work_holds_up_no_other_and_delayed_work_waits() {
        let (barrier, start, delay) = (Arc::new(Barrier::new(11)), Instant::now(), Duration::from_millis(30));
        for _ in 0..10 {
            let barrier = barrier.clone();
            spawn_after(delay, Priority::Loading, move || _ = barrier.wait());
        }
        barrier.wait();
        assert!(start.elapsed() >= delay);
    }
}
