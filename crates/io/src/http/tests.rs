use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use mapsieve_core::testing::assert_refused;
use mapsieve_core::{ErrorKind, Result};

use super::{CancelOnDrop, Client, HttpRanges};
use crate::Timeouts;
use crate::disk_cache::{DiskCache, HTTP};
use crate::loopback::{Answer, Request, Server};
use crate::ranges::Ranges;

fn client(url: &str) -> Client {
    Client::new(url, &[], Timeouts::short())
}

fn caching(url: &str, headers: &[&str], root: &Path) -> Client {
    let headers: Vec<_> = headers.iter().map(|line| line.parse().unwrap()).collect();
    let mut client = Client::new(url, &headers, Timeouts::short());
    client.cache = Some(Arc::new(DiskCache::new(root, HTTP)));
    client
}

fn download(client: &Client, url: &str) -> Result<Vec<u8>> {
    client.download(url, 1 << 20)?.body.to_vec()
}

/// A server whose answers may depend on how many it has given.
fn counting(answer: impl Fn(&Request, usize) -> Answer + Send + Sync + 'static) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |request| answer(request, count.fetch_add(1, SeqCst)))
}

fn file(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; 10_000];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn whole_or_range(request: &Request, file: &[u8], etag: &str) -> Answer {
    match request.header("range") {
        Some(_) => request.range_of(file, etag),
        None => (200, vec![format!("ETag: {etag}")], file.into()),
    }
}

fn dropped_after(bytes: usize, (status, mut head, body): Answer) -> Answer {
    head.push(format!("Content-Length: {}", body.len()));
    (status, head, body[..bytes.min(body.len())].into())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_download_or_a_range_that_keeps_dropping_is_resumed() {
    let server = Server::start(|request| dropped_after(1000, whole_or_range(request, &file(1), "1")));
    assert!(download(&client(&server.url), &server.url).unwrap() == file(1));
    assert_eq!((server.paths().len(), server.requests.lock()[9].header("range")), (10, Some("bytes=9000-")));
    assert!(HttpRanges::new(&server.url, client(&server.url)).read(500, 6000).unwrap() == file(1)[500..6500]);
}

#[test]
fn a_download_starts_again_if_the_file_has_changed_or_the_server_has_no_ranges() {
    for has_ranges in [true, false] {
        let server = counting(move |request, count| match count {
            0 => dropped_after(1000, whole_or_range(request, &file(1), "1")),
            _ if has_ranges => whole_or_range(request, &file(2), "2"),
            _ => (200, vec![], file(2)),
        });
        assert!(download(&client(&server.url), &server.url).unwrap() == file(2));
    }
    let server = Server::start(|_| dropped_after(1000, (200, vec![], file(1))));
    assert_refused(download(&client(&server.url), &server.url), "broke off");
    assert_eq!(server.paths().len(), 3);
}

#[test]
fn a_slow_range_is_waited_for_and_a_silent_one_is_resumed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut held = Vec::new();
        for (first, sent) in [(0, 0..30_u8), (30, 30..40)] {
            let (mut stream, _) = listener.accept().unwrap();
            let request: Vec<_> = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            assert!(request.contains(&format!("range: bytes={first}-39")), "{request:?}");
            write!(
                stream,
                "HTTP/1.1 206 Part\r\nContent-Range: bytes {first}-39/99\r\nContent-Length: {}\r\n\r\n",
                40 - first
            )
            .unwrap();
            for byte in sent {
                std::thread::sleep(Duration::from_millis(100));
                stream.write_all(&[byte]).unwrap();
            }
            held.push(stream);
        }
    });
    let client = Client::new(&url, &[], Timeouts { silence: Duration::from_secs(1), ..Timeouts::short() });
    assert_eq!(HttpRanges::new(&url, client).read(0, 40).unwrap(), (0..40).collect::<Vec<_>>());
    server.join().unwrap();
}

#[test]
fn every_content_encoding_is_undone_within_the_limit() {
    let text = b"{\"a\": 1}";
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(text).unwrap();
    let zlib = zlib.finish().unwrap();
    // One uncompressed block, and the empty last one.
    let brotli = [&((text.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes()[..3], text, &[3]].concat();
    let fetch = |(encoding, body): (&'static str, Vec<u8>)| {
        let server =
            Server::start(move |_| (200, vec![format!("Content-Encoding: {encoding}")], body.clone()));
        download(&client(&server.url), &server.url)
    };
    for form in [
        ("GZIP", gzip(text)),
        ("gzip, gzip", gzip(&gzip(text))),
        ("gzip", text.into()),
        ("deflate", zlib[2..zlib.len() - 4].into()),
        ("deflate", zlib),
        ("br", brotli),
        ("zstd", zstd::encode_all(&text[..], 1).unwrap()),
    ] {
        assert_eq!(fetch(form).unwrap(), text);
    }
    assert_refused(fetch(("gzip", gzip(&vec![0; 2 << 20]))), "limit of 1 MiB");
    assert_refused(fetch(("identity", vec![0; 2 << 20])), "limit of 1 MiB");
    assert_refused(fetch(("gzip", gzip(text)[..15].into())), "damaged");
}

#[test]
fn a_change_is_told_by_a_strong_etag_or_else_by_the_date() {
    let [monday, tuesday] =
        ["Mon, 01", "Tue, 02"].map(|day| format!("Last-Modified: {day} Jan 2024 00:00:00 GMT"));
    let cases: [([&str; 3], bool); 7] = [
        (["ETag: \"a\"", "ETag: W/\"a\"", "X: none"], false),
        (["ETag: W/\"a\"", "ETag: W/\"b\"", "ETag: \"c\""], false),
        ([&format!("ETag: \"a\"\r\n{monday}"), &format!("ETag: \"a\"\r\n{tuesday}"), "X: none"], false),
        (["ETag: \"a\"", "X: none", "ETag: \"b\""], true),
        (["X: none", "ETag: \"a\"", "ETag: \"b\""], true),
        ([&monday, &monday, &tuesday], true),
        ([&format!("ETag: W/\"a\"\r\n{monday}"), &monday, &format!("ETag: W/\"a\"\r\n{tuesday}")], true),
    ];
    for (lines, has_changed) in cases {
        let owned = lines.map(String::from);
        let server = counting(move |request, count| {
            let (status, head, body) = request.range_of(&file(1), "");
            (status, vec![head[0].clone(), owned[count].clone()], body)
        });
        let ranges = HttpRanges::new(&server.url, client(&server.url));
        let kinds = [0, 10, 20].map(|offset| ranges.read(offset, 10).err().map(|error| error.kind().clone()));
        assert_eq!(kinds, [None, None, has_changed.then_some(ErrorKind::Changed)], "{lines:?}");
    }
}

#[test]
fn a_small_file_without_ranges_is_downloaded_once_and_a_large_one_is_refused() {
    let server = Server::start(|request| match request.path.as_str() {
        "/large" => (200, vec!["Content-Length: 9000000000".into()], vec![]),
        "/gzip" => (200, vec!["Content-Encoding: gzip".into()], gzip(&file(1))),
        _ => (200, vec![], file(1)),
    });
    let open = |path| HttpRanges::new(&format!("{}{path}", server.url), client(&server.url));
    for ranges in ["/plain", "/gzip"].map(open) {
        assert!((0..9).all(|at| ranges.read(at as u64, 5).unwrap() == file(1)[at..at + 5]));
        assert_eq!(ranges.length(), Some(10_000));
    }
    assert_refused(open("/large").read(0, 5), "ignores Range");
    assert_eq!(server.paths().len(), 5);
}

#[test]
fn the_cache_heeds_lifetimes_and_validators() {
    let date = "Mon, 01 Jan 2024 00:00:00 GMT";
    // The headers, and how many of three requests reach the server and get a body.
    let cases = [
        ("Cache-Control: public, Max-Age=600".to_owned(), 1, 1),
        (format!("Date: {date}\r\nExpires: Tue, 02 Jan 2024 00:00:00 GMT"), 1, 1),
        ("Cache-Control: max-age=600\r\nAge: 600".into(), 3, 3),
        ("Cache-Control: max-age=600, no-store\r\nETag: \"a\"".into(), 3, 3),
        ("Cache-Control: max-age=600\r\nVary: *".into(), 3, 3),
        ("Cache-Control: max-age=600\r\nCache-Control: no-cache\r\nETag: W/\"a\"".into(), 3, 1),
        (format!("Last-Modified: {date}"), 3, 1),
        ("X: none".into(), 3, 3),
    ];
    for (lines, requests, bodies) in cases {
        let is_conditional = move |request: &Request| {
            request.header("if-none-match").is_some() || request.header("if-modified-since") == Some(date)
        };
        let (root, head) = (tempfile::tempdir().unwrap(), vec![lines.clone()]);
        let server = Server::start(move |request| {
            if is_conditional(request) { (304, vec![], vec![]) } else { (200, head.clone(), file(1)) }
        });
        assert!(
            (0..3)
                .all(|_| download(&caching(&server.url, &[], root.path()), &server.url).unwrap() == file(1))
        );
        let log = server.requests.lock();
        assert_eq!(
            (log.len(), log.iter().filter(|request| !is_conditional(request)).count()),
            (requests, bodies),
            "{lines}"
        );
    }
}

#[test]
fn a_stale_or_damaged_entry_is_replaced_and_a_redirect_is_not_cached() {
    let root = tempfile::tempdir().unwrap();
    let server = counting(|request, count| match request.path.as_str() {
        "/latest" => (302, vec![format!("Location: /{count}")], vec![]),
        "/brief" => {
            (200, vec!["Cache-Control: max-age=1".into(), format!("ETag: {count}")], vec![count as u8])
        }
        _ => (200, vec!["Cache-Control: max-age=600".into()], vec![count as u8]),
    });
    let get = |path| {
        download(&caching(&server.url, &[], root.path()), &format!("{}{path}", server.url)).unwrap()[0]
    };
    assert_eq!([get("/a"), get("/a"), get("/latest"), get("/latest"), get("/brief")], [0, 0, 2, 4, 5]);
    std::thread::sleep(Duration::from_millis(1100));
    assert_eq!(get("/brief"), 6);
    for entry in std::fs::read_dir(root.path().join("http-v1")).unwrap() {
        std::fs::File::options().append(true).open(entry.unwrap().path()).unwrap().write_all(b"x").unwrap();
    }
    assert_eq!([get("/a"), get("/a")], [7, 7]);
}

#[test]
fn the_cache_holds_no_secret_and_keeps_the_answers_to_different_keys_apart() {
    let root = tempfile::tempdir().unwrap();
    let server = Server::start(|request| {
        let body = match &request.path[..2] {
            "/a" => request.header("x-key").unwrap().len().to_string(),
            "/b" => format!("you asked for {}", request.path),
            "/c" => format!("you sent {}", request.header("x-key").unwrap()),
            _ => r#"{"tiles": ["/{z}/{x}/{y}?signature=hush-of-the-server"]}"#.into(),
        };
        (
            200,
            vec!["Cache-Control: max-age=600".into(), "Content-Encoding: gzip".into()],
            gzip(body.as_bytes()),
        )
    });
    let get = |path, header| {
        download(&caching(&server.url, &[header], root.path()), &format!("{}{path}", server.url)).unwrap()
    };
    assert_eq!(
        ["X-Key: hush-1", "X-Key: hush-22"].map(|header| get("/a?token=hush-hush", header)),
        [b"6", b"7"]
    );
    for path in ["/b?token=hush-hush", "/c", "/d"] {
        get(path, "X-Key: hush-1");
    }
    let entries: Vec<_> = std::fs::read_dir(root.path().join("http-v1")).unwrap().flatten().collect();
    let text = |entry: &std::fs::DirEntry| {
        String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into_owned()
    };
    assert!(entries.len() == 2 && entries.iter().all(|entry| !text(entry).contains("hush")));
}

#[test]
fn cached_ranges_are_used_only_for_the_version_that_the_server_has() {
    let root = tempfile::tempdir().unwrap();
    let server = counting(|request, count| {
        let version = if count < 3 { 1 } else { 2 };
        let (status, head, body) = request.range_of(&file(version), &version.to_string());
        (status, [head, vec!["Cache-Control: max-age=600".into()]].concat(), body)
    });
    for (version, requests) in [(1, 2), (1, 3), (2, 5)] {
        let ranges = HttpRanges::new(&server.url, caching(&server.url, &[], root.path()));
        assert!([ranges.read(0, 9).unwrap(), ranges.read(9, 90).unwrap()].concat() == file(version)[..99]);
        assert_eq!(server.paths().len(), requests);
    }
}

#[test]
fn a_request_that_is_no_longer_wanted_is_broken_off_and_not_tried_again() {
    let requests = Arc::new(parking_lot::Mutex::new(Some(CancelOnDrop::default())));
    let cancellation = requests.lock().as_ref().unwrap().0.clone();
    let server = Server::start(move |request| {
        requests.lock().take();
        request.range_of(&file(1), "1")
    });
    let traffic = Arc::default();
    let ranges = HttpRanges::new(&server.url, client(&server.url).counted_in(&traffic)).until(&cancellation);
    assert_eq!(*ranges.read(0, 5000).unwrap_err().kind(), mapsieve_core::ErrorKind::Cancelled);
    assert_eq!((traffic.requests(), traffic.bytes()), (1, 0));
}
