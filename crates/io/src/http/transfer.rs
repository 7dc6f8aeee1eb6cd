//! Receives a file or a range of one, over as many connections as that takes.

use std::io::Read;
use std::ops::Range;

use mapsieve_core::Error;
use ureq::http::{Response, StatusCode};

use super::body::{Body, too_long};
use super::failure::broken_off;
use super::head::{Head, content_range};
use super::traffic::Meter;
use crate::retry::RequestFailure;

/// A try has brought a download further if it has added this much, or a hundredth of the whole.
const PROGRESS_BYTES: u64 = 1 << 20;

/// What has arrived so far. It outlives a failed try.
pub(super) struct Transfer {
    /// `None` for the whole file.
    range: Option<Range<u64>>,
    limit: u64,
    head: Head,
    body: Body,
    /// The most bytes that any try has ended with.
    furthest: u64,
    /// What a server compresses as it sends cannot be resumed, so that is given up after a failure.
    accepts_gzip: bool,
}

impl Transfer {
    pub fn whole(limit: u64) -> Self {
        Self {
            range: None,
            limit,
            head: Head::default(),
            body: Body::default(),
            furthest: 0,
            accepts_gzip: true,
        }
    }

    pub fn part(range: Range<u64>) -> Self {
        Self { range: Some(range), accepts_gzip: false, ..Self::whole(u64::MAX) }
    }

    /// Whether the next request is for the file from its start to its end.
    pub fn wants_all(&self) -> bool {
        self.range.is_none() && self.body.len() == 0
    }

    fn start(&self) -> u64 {
        self.range.as_ref().map_or(0, |range| range.start)
    }

    pub fn request_headers(&self) -> Vec<(&'static str, String)> {
        let mut headers =
            vec![("accept-encoding", if self.accepts_gzip { "gzip" } else { "identity" }.into())];
        let last = self.range.as_ref().map(|range| (range.end - 1).to_string()).unwrap_or_default();
        headers.extend(
            (!self.wants_all())
                .then(|| ("range", format!("bytes={}-{last}", self.start() + self.body.len()))),
        );
        headers
    }

    /// Reads a response. Returns the body once it is complete, or no body if this is not the answer that was wanted.
    pub fn receive(
        &mut self,
        response: Response<ureq::Body>,
        meter: &Meter,
    ) -> Result<(Head, Option<Body>), RequestFailure> {
        let (head, next) = (Head::of(response.headers()), self.start() + self.body.len());
        let part = content_range(response.headers()).filter(|&(first, last)| first == next && first <= last);
        let is_resuming = self.body.len() > 0;
        // Starting again is always safe, so even weak tags must agree.
        let tags =
            [&self.head, &head].map(|head| head.etag.as_deref().map(|tag| tag.trim_start_matches("W/")));
        let is_same = self.head.is_same_file(&head)
            && self.head.encoding == head.encoding
            && !matches!(tags, [Some(a), Some(b)] if a != b);
        let end = match (response.status(), part) {
            (StatusCode::OK, _) if self.range.is_none() => {
                self.body = Body::default();
                head.length
            }
            (StatusCode::PARTIAL_CONTENT, Some((_, last))) if !is_resuming || is_same => {
                let end = head.length.unwrap_or(last.saturating_add(1));
                Some(self.range.as_ref().map_or(end, |range| end.min(range.end)))
            }
            (StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE, _) if is_resuming => {
                self.body = Body::default();
                let error = broken_off("the file changed on the server");
                return Err(RequestFailure::Transient { error, retry_after: None });
            }
            _ => return Ok((head, None)),
        };
        let expected = end.map(|end| end.saturating_sub(self.start()));
        if expected > Some(self.limit) {
            return Err(too_long(self.limit).into());
        }
        if self.body.len() == 0 {
            self.head = head;
        }
        // One byte more shows a body that is too long, and lets ureq see the end and reuse the connection.
        let room = expected.unwrap_or(self.limit).saturating_sub(self.body.len()).saturating_add(1);
        let read = self.body.append(meter.reader(response.into_body().into_reader()).take(room))?;
        match (read.map_err(ureq::Error::from), expected) {
            _ if self.body.len() > self.limit => Err(too_long(self.limit).into()),
            (_, Some(expected)) if self.body.len() > expected => {
                Err(Error::io("the server sent more than was asked for").into())
            }
            (Ok(()), None) => Ok(self.finish()),
            (_, Some(expected)) if self.body.len() == expected => Ok(self.finish()),
            (read, _) => Err(self.break_off(read.err(), expected)),
        }
    }

    fn finish(&mut self) -> (Head, Option<Body>) {
        (std::mem::take(&mut self.head), Some(std::mem::take(&mut self.body)))
    }

    fn break_off(&mut self, cause: Option<ureq::Error>, expected: Option<u64>) -> RequestFailure {
        let step = expected.map_or(PROGRESS_BYTES, |expected| (expected / 100).clamp(1, PROGRESS_BYTES));
        let has_progressed = self.body.len() >= self.furthest + step;
        self.furthest = self.furthest.max(self.body.len());
        // Without a length, nothing would show that the rest belongs to the same file.
        if self.head.length.is_none() {
            (self.body, self.accepts_gzip) = (Body::default(), false);
        }
        let is_silent = matches!(cause, Some(ureq::Error::Timeout(_)));
        let error = match cause {
            _ if is_silent => broken_off("the server has gone silent"),
            Some(cause) => broken_off(cause),
            None => broken_off("the server sent less than was asked for"),
        };
        if has_progressed {
            RequestFailure::Interrupted(error)
        } else if is_silent {
            RequestFailure::TimedOut(error)
        } else {
            RequestFailure::Transient { error, retry_after: None }
        }
    }
}
