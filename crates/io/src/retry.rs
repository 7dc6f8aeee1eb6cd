//! How often and how soon a server is asked again, and how many requests it gets at once.

use std::time::{Duration, Instant};

use mapsieve_core::{Error, Result};
use parking_lot::{Condvar, Mutex};

use crate::timeouts::Timeouts;

/// The most requests that a source of tiles has in flight.
pub const CONNECTIONS: usize = 6;

const MAX_TRIES: u32 = 3;

/// Object storage asks for fewer requests while it adapts to their rate, which takes a while.
const MAX_THROTTLED_TRIES: u32 = 9;

/// If a server asks for a longer pause than this, requests fail during the pause in place of waiting.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// The longest pause that a server can ask for.
const MAX_PAUSE: Duration = Duration::from_mins(10);

/// Why one try of a request failed, which decides whether there is another.
pub(crate) enum RequestFailure {
    /// Asking again would not help.
    Permanent(Error),
    /// Asking again may help, after any pause that the server has asked for.
    Transient { error: Error, retry_after: Option<Duration> },
    /// The server wants fewer requests at once.
    Throttled(Error),
    /// The answer broke off after it had brought the download further, so the count of tries starts again.
    Interrupted(Error),
    /// The server did not answer in time, and is not waited for a second time.
    TimedOut(Error),
}

impl From<Error> for RequestFailure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

/// A time during which no request is sent.
#[derive(Clone)]
struct Pause {
    until: Instant,
    /// If there is an error, requests fail with it in place of waiting for the pause to end.
    error: Option<Error>,
}

struct State {
    connections: usize,
    /// It halves when the server throttles, and grows back with each success.
    allowed: usize,
    pause: Option<Pause>,
}

/// Retries and throttles all requests of one source.
pub(crate) struct RetryPolicy {
    pub timeouts: Timeouts,
    max_connections: usize,
    state: Mutex<State>,
    connection_freed: Condvar,
}

impl RetryPolicy {
    pub fn new(timeouts: Timeouts, max_connections: usize) -> Self {
        let state = Mutex::new(State { connections: 0, allowed: max_connections, pause: None });
        Self { timeouts, max_connections, state, connection_freed: Condvar::new() }
    }

    /// Calls `attempt` until it succeeds, fails for good, or has had all its tries.
    pub fn run<T>(&self, mut attempt: impl FnMut() -> Result<T, RequestFailure>) -> Result<T> {
        let (mut tries, mut max_tries) = (0, MAX_TRIES);
        loop {
            self.acquire_connection()?;
            let outcome = attempt();
            let mut state = self.state.lock();
            state.connections -= 1;
            self.connection_freed.notify_all();
            tries += 1;
            let (error, retry_after) = match outcome {
                Ok(value) => {
                    state.allowed = self.max_connections.min(state.allowed + 1);
                    return Ok(value);
                }
                Err(RequestFailure::Throttled(error)) => {
                    (state.allowed, max_tries) = (state.allowed.div_ceil(2), MAX_THROTTLED_TRIES);
                    (error, None)
                }
                Err(RequestFailure::Permanent(error)) => return Err(error),
                Err(RequestFailure::TimedOut(error)) => {
                    let until = Instant::now() + self.timeouts.cooldown;
                    state.pause = Some(Pause { until, error: Some(error.clone()) });
                    return Err(error);
                }
                Err(RequestFailure::Transient { error, retry_after }) => (error, retry_after),
                Err(RequestFailure::Interrupted(error)) => {
                    tries = 1;
                    (error, None)
                }
            };
            let is_too_long = retry_after.is_some_and(|pause| pause > MAX_WAIT);
            if let Some(pause) = retry_after {
                let until = Instant::now() + pause.min(MAX_PAUSE);
                state.pause = Some(Pause { until, error: is_too_long.then(|| error.clone()) });
            }
            drop(state);
            if tries >= max_tries || is_too_long {
                return Err(error);
            }
            tracing::debug!(%error, tries, ?retry_after, "retrying a request");
            // Without jitter, all workers would come back together.
            let jitter = 1.0 + fastrand::f64() / 2.0;
            std::thread::sleep((self.timeouts.retry_pause * 3_u32.pow((tries - 1).min(2))).mul_f64(jitter));
        }
    }

    fn acquire_connection(&self) -> Result<()> {
        let mut state = self.state.lock();
        loop {
            match state.pause.clone().filter(|pause| Instant::now() < pause.until) {
                Some(Pause { error: Some(error), .. }) => return Err(error),
                Some(Pause { until, .. }) => _ = self.connection_freed.wait_until(&mut state, until),
                None if state.connections >= state.allowed => self.connection_freed.wait(&mut state),
                None => break,
            }
        }
        state.connections += 1;
        Ok(())
    }
}
