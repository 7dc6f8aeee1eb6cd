//! The pauses and time limits of reading a source.

use std::time::Duration;

/// How long to wait for a server, and how long to pause after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// The limit on connecting, and on each wait for more of an answer. The wait for the start of an answer may be
    /// twice this for a tile or a range, and three times this for a file.
    pub silence: Duration,
    /// The pause before a request's second try. The pause before its third is three times as long.
    pub retry_pause: Duration,
    /// For this long after a timeout, requests fail at once, so that not every tile waits for a silent server.
    pub cooldown: Duration,
    /// The first pause before a source that has failed is asked for again.
    pub recovery_pause: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            silence: Duration::from_secs(15),
            retry_pause: Duration::from_millis(300),
            cooldown: Duration::from_millis(1500),
            recovery_pause: Duration::from_secs(2),
        }
    }
}

#[cfg(any(test, feature = "testing"))]
impl Timeouts {
    /// Values that keep tests against a loopback server quick.
    pub fn short() -> Self {
        Self {
            silence: Duration::from_secs(3),
            retry_pause: Duration::from_millis(20),
            cooldown: Duration::from_millis(300),
            recovery_pause: Duration::from_millis(400),
        }
    }
}
