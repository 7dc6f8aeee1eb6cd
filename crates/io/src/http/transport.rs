//! Two things that ureq's connections lack: a shorter time limit once an answer has begun, and plain HTTP through a
//! proxy without `CONNECT`, which many proxies allow only to port 443.

use std::time::Duration;

use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

#[derive(Clone, Copy, Debug)]
pub(super) struct Adjustments {
    /// The longest wait within an answer.
    pub silence: Duration,
    /// Requests are for the path `/http://host/path` of a proxy, which expects that without its first slash.
    pub is_forwarded: bool,
}

impl<Inner: Transport> Connector<Inner> for Adjustments {
    type Out = Adjusted<Inner>;

    fn connect(
        &self,
        _: &ConnectionDetails<'_>,
        inner: Option<Inner>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(inner.map(|inner| Adjusted { inner, adjustments: *self, has_answered: false }))
    }
}

#[derive(Debug)]
pub(super) struct Adjusted<Inner> {
    inner: Inner,
    adjustments: Adjustments,
    has_answered: bool,
}

impl<Inner: Transport> Transport for Adjusted<Inner> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, mut amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.has_answered = false;
        let output = &mut self.inner.buffers().output()[..amount];
        if self.adjustments.is_forwarded && output.starts_with(b"GET /http://") {
            output.copy_within("GET /".len().., "GET ".len());
            amount -= 1;
        }
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, mut timeout: NextTimeout) -> Result<bool, ureq::Error> {
        if self.has_answered {
            timeout.per_read = Some(self.adjustments.silence.into());
        }
        self.inner.await_input(timeout).inspect(|_| self.has_answered = true)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
