//! Counts what a source fetches, and breaks off what is no longer wanted.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use mapsieve_core::{Error, Result};

/// What one source has asked of its servers. What came from the cache does not count.
#[derive(Debug, Default)]
pub struct Traffic {
    requests: AtomicU64,
    bytes: AtomicU64,
}

impl Traffic {
    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    /// Those of the responses' bodies, as they were sent.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}

/// Says whether some requests are still wanted.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

/// Cancels the requests of its [`Cancellation`] when it is dropped, even those that are being answered.
#[derive(Default)]
pub struct CancelOnDrop(pub Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

#[derive(Clone)]
pub(super) struct Meter {
    pub traffic: Arc<Traffic>,
    pub cancellation: Cancellation,
}

impl Meter {
    pub fn check(&self) -> Result<()> {
        if self.cancellation.0.load(Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub fn count_request(&self) {
        self.traffic.requests.fetch_add(1, Relaxed);
    }

    pub fn reader(&self, body: impl Read) -> impl Read {
        Metered { body, meter: self }
    }
}

struct Metered<'a, R> {
    body: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.meter.check().map_err(io::Error::other)?;
        self.body
            .read(buffer)
            .inspect(|&length| _ = self.meter.traffic.bytes.fetch_add(length as u64, Relaxed))
    }
}
