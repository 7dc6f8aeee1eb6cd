//! How often and how soon a server is asked again, and how many ask it at once.

use std::time::{Duration, Instant};

use mapsieve_core::{Error, Result};
use parking_lot::{Condvar, Mutex};

pub const CONNECTIONS: usize = 6;

const TRIES: u32 = 3;

/// Before the second try. It is three times as long before the third.
const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 20 } else { 300 });

/// A server that asks for a longer pause gets it, but the request fails in place of waiting.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_REFUSAL: Duration = Duration::from_mins(10);

/// For so long, requests to a silent server fail at once, so that each tile does not wait its own turn.
const RESPITE: Duration = Duration::from_millis(if cfg!(test) { 300 } else { 1500 });

pub enum RequestFailure {
    /// Asking again would not help.
    Final(Error),
    /// With the pause that the server has asked for.
    Passing(Error, Option<Duration>),
    /// It has been waited for once already.
    Silence(Error),
}

impl From<Error> for RequestFailure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

#[derive(Default)]
struct State {
    connections: usize,
    /// Nobody asks before then. With an error, nobody waits either.
    pause: Option<(Instant, Option<Error>)>,
}

/// Shared by all requests of one source.
#[derive(Default)]
pub struct RetryPolicy {
    state: Mutex<State>,
    freed: Condvar,
}

impl RetryPolicy {
    pub fn persist<T>(&self, attempt: impl Fn() -> Result<T, RequestFailure>) -> Result<T> {
        let mut tried = 0;
        loop {
            self.wait_for_turn()?;
            let outcome = attempt();
            let mut state = self.state.lock();
            state.connections -= 1;
            self.freed.notify_all();
            tried += 1;
            let (error, pause) = match outcome {
                Ok(value) => return Ok(value),
                Err(RequestFailure::Final(error)) => return Err(error),
                Err(RequestFailure::Silence(error)) => {
                    state.pause = Some((Instant::now() + RESPITE, Some(error.clone())));
                    return Err(error);
                }
                Err(RequestFailure::Passing(error, asked)) => (error, asked),
            };
            let is_too_long = pause.is_some_and(|pause| pause > LONGEST_PAUSE);
            if let Some(pause) = pause {
                state.pause =
                    Some((Instant::now() + pause.min(LONGEST_REFUSAL), is_too_long.then(|| error.clone())));
            }
            drop(state);
            if tried == TRIES || is_too_long {
                return Err(error);
            }
            // With some jitter, or all workers would come back together.
            std::thread::sleep((FIRST_PAUSE * 3_u32.pow(tried - 1)).mul_f64(1.0 + fastrand::f64() / 2.0));
        }
    }

    fn wait_for_turn(&self) -> Result<()> {
        let mut state = self.state.lock();
        loop {
            match state.pause.clone().filter(|pause| Instant::now() < pause.0) {
                Some((_, Some(error))) => return Err(error),
                Some((until, None)) => _ = self.freed.wait_until(&mut state, until),
                None if state.connections == CONNECTIONS => self.freed.wait(&mut state),
                None => break,
            }
        }
        state.connections += 1;
        Ok(())
    }
}
