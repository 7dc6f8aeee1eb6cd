//! A web server for tests. Each connection has a thread and one request, so that none waits for another.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone)]
pub struct Request {
    pub path: String,
    headers: Vec<String>,
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut lines =
            BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        Some(Self { path: lines.next()?.split(' ').nth(1)?.into(), headers: lines.collect() })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        headers.find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
    }

    /// Answers as a server that honours `Range` does.
    pub fn range_of(&self, file: &[u8], etag: &str) -> Answer {
        let (first, last) =
            self.header("range").unwrap().trim_start_matches("bytes=").split_once('-').unwrap();
        let (first, last) =
            (first.parse::<usize>().unwrap(), last.parse().unwrap_or(usize::MAX).min(file.len() - 1));
        let headers =
            vec![format!("Content-Range: bytes {first}-{last}/{}", file.len()), format!("ETag: {etag}")];
        (206, headers, file[first..=last].to_vec())
    }
}

/// A response's status, header lines and body.
pub type Answer = (u16, Vec<String>, Vec<u8>);

/// Serves on a free loopback port until it is dropped.
pub struct Server {
    pub url: String,
    pub requests: Arc<Mutex<Vec<Request>>>,
    _alive: Arc<()>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (requests, alive) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(()));
        let (log, answer, owner) = (requests.clone(), Arc::new(answer), Arc::downgrade(&alive));
        // Not on the scheduler: the server stands for another machine, and must not take the client's threads.
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take_while(|_| owner.strong_count() > 0) {
                let (log, answer) = (log.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    log.lock().push(request.clone());
                    let (status, mut head, body) = answer(&request);
                    // An answer that states a greater length than it has stands for a dropped connection.
                    if !head.iter().any(|line| line.starts_with("Content-Length")) {
                        head.push(format!("Content-Length: {}", body.len()));
                    }
                    head.push("Connection: close\r\n\r\n".into());
                    let head = format!("HTTP/1.1 {status} Status\r\n{}", head.join("\r\n"));
                    stream.write_all(&[head.into_bytes(), body].concat()).ok()
                });
            }
        });
        Self { url, requests, _alive: alive }
    }

    /// An XYZ tile URL on this server.
    pub fn template(&self) -> String {
        format!("{}/{{z}}/{{x}}/{{y}}", self.url)
    }

    /// The paths that have been requested, in order.
    pub fn paths(&self) -> Vec<String> {
        self.requests.lock().iter().map(|request| request.path.clone()).collect()
    }
}
