use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use mapsieve_core::Progress;
use mapsieve_io::SourceOptions;
use mapsieve_tiles::testing::{Server, gzip, id, named, pmtiles, save};
use parking_lot::Mutex;

use super::{assert_refused, name_at, open, open_with, short_timeouts};
use crate::Source;
use crate::summary::{Scope, summarize};

#[test]
fn a_remote_archive_is_read_in_ranges() {
    let file = pmtiles(&[(id(0, 0, 0), named("top")), (id(1, 1, 0), named("below"))], 1);
    let server = Server::start(move |request| request.range_of(&file, "1"));
    let tiles = open(format!("{}/a.pmtiles?key=1", server.url)).unwrap();
    let opening = server.paths().len();
    assert_eq!(name_at(&tiles, id(1, 1, 0)).unwrap(), "below");
    assert_eq!(server.paths()[opening..], ["/a.pmtiles?key=1"]);
}

#[test]
fn a_server_that_ignores_ranges_serves_a_small_archive_and_is_named_as_the_cause_for_a_large_one() {
    let server = Server::start(|request| {
        let length = request.path.contains("large").then(|| "Content-Length: 9000000000".into());
        (200, Vec::from_iter(length), pmtiles(&[(id(0, 0, 0), named("a"))], 1))
    });
    assert_eq!(name_at(&open(format!("{}/a.pmtiles", server.url)).unwrap(), id(0, 0, 0)).unwrap(), "a");
    assert_refused(open(format!("{}/large.pmtiles", server.url)), "ignores Range");
}

#[test]
fn missing_tiles_are_no_error_and_failures_name_a_remedy() {
    let server = Server::start(|request| (request.path[5..].parse().unwrap(), vec![], vec![]));
    let tiles = open(server.template()).unwrap();
    assert_eq!(
        (tiles.absence(), [204, 404].map(|status| name_at(&tiles, id(9, 0, status)))),
        (None, [None, None])
    );
    assert!(
        tiles.absence().unwrap().starts_with("every tile is missing (2 tiles asked for); check the address")
    );
    assert_eq!(name_at(&tiles, id(9, 0, 403)), None);
    assert!(
        tiles
            .absence()
            .unwrap()
            .contains("403 Forbidden, so check the key in the URL, or pass one with --header")
    );
    assert_refused(tiles.read(id(9, 0, 500)), "500 Internal Server Error; try again");
    assert!(tiles.read(id(9, 0, 200)).unwrap().is_some() && tiles.absence().is_none());
}

#[test]
fn a_wrong_key_is_tried_once() {
    let server = Server::start(|_| (401, vec![], vec![]));
    let of_tile = open(server.template()).unwrap().read(id(0, 0, 0)).err();
    let of_files = ["a.csv", "a.parquet"].map(|name| open(format!("{}/{name}", server.url)).err());
    for error in of_files.into_iter().chain([of_tile]).map(Option::unwrap) {
        assert!(
            error.to_string().contains("401 Unauthorized; check the key") && !error.is_transient(),
            "{error}"
        );
    }
    assert_eq!(server.paths().len(), 3);
}

#[test]
fn placeholders_are_filled_in_as_maplibre_does() {
    let server = Server::start(|request| (200, vec![], named(&request.path)));
    let path_of = |template: &str, tile, scale| {
        let tiles = open(format!("{}/{template}", server.url)).unwrap();
        tiles.pixel_ratio(scale);
        name_at(&tiles, tile).unwrap()
    };
    assert_eq!(path_of("{quadkey}{ratio}", id(3, 3, 5), 1.0), "/213");
    assert_eq!(path_of("{prefix}/{z}/{x}/{y}{ratio}.png", id(5, 27, 2), 1.5), "/b2/5/27/2@2x.png");
    let wms = path_of("wms?bbox={bbox-epsg-3857}", id(2, 2, 0), 1.0);
    let edges = wms["/wms?bbox=".len()..].split(',').map(|edge| edge.parse::<f64>().unwrap().round() as i64);
    assert_eq!(edges.collect::<Vec<_>>(), [0, 10_018_754, 10_018_754, 20_037_508]);
}

#[test]
fn compressed_documents_open_and_their_relative_urls_count_from_the_end_of_a_redirect() {
    let server = Server::start(|request| {
        let document = match request.path.as_str() {
            "/set.json" | "/style.json" => {
                return (302, vec![format!("Location: /v2{}", request.path)], vec![]);
            }
            "/v2/set.json" => r#"{"tiles": ["t/{z}/{x}/{y}"], "description": "\"features\""}"#,
            "/v2/style.json" => {
                r#"{"version": 8, "sources": {"a": {"type": "vector", "tiles": ["q/{quadkey}"]}},
                "layers": [{"id": "a", "type": "circle", "source": "a", "source-layer": "a"}]}"#
            }
            path => return (200, vec!["Content-Encoding: gzip".into()], gzip(&gzip(&named(path)))),
        };
        (200, vec!["Content-Encoding: gzip".into()], gzip(document.as_bytes()))
    });
    assert_eq!(
        name_at(&open(format!("{}/set.json", server.url)).unwrap(), id(1, 1, 0)).unwrap(),
        "/v2/t/1/1/0"
    );
    let location = format!("{}/style.json", server.url).as_str().into();
    let style =
        mapsieve_style::Style::parse(&mapsieve_io::text_file::fetch(&location, &[], 1).unwrap()).unwrap();
    let (name, options) = crate::sources_of(&style, &location, &[]).unwrap().remove(0);
    let Source::Tiles(tiles) = crate::open(&name, &options).unwrap() else { panic!("not tiles") };
    assert_eq!(name_at(&tiles, id(1, 1, 0)).unwrap(), "/v2/q/1");
}

#[test]
fn a_url_without_a_known_extension_opens_by_what_the_server_says_or_sends() {
    let server = Server::start(|request| {
        let table = b"lon,lat\n1,2\n".to_vec();
        let (header, body) = match &request.path[1..] {
            "export" => ("Content-Type: Text/CSV; charset=utf-8", table),
            "get.php?id=7" => ("Content-Disposition: attachment; filename=\"../a; b.csv.gz\"", gzip(&table)),
            "star" => (
                "Content-Disposition: attachment; filename=a.bin; filename*=UTF-8''%C3%A9.csv.gz",
                gzip(&table),
            ),
            "latest" => return (302, vec!["Location: /a.csv.gz".into()], vec![]),
            "a.csv.gz" | "query?format=csv" => ("X: none", gzip(&table)),
            "api" => ("Content-Type: text/csv", br#"{"type": "Point", "coordinates": [1, 2]}"#.into()),
            _ => ("Content-Type: application/vnd.ms-excel", table),
        };
        (200, vec![header.into()], body)
    });
    let folder = tempfile::tempdir().unwrap();
    for path in ["export", "get.php?id=7", "star", "latest", "query?format=csv", "plain.aspx", "api"] {
        let url = format!("{}/{path}", server.url);
        let copy = crate::download(&url, &short_timeouts(), folder.path()).unwrap();
        assert_eq!(copy.parent(), Some(folder.path()));
        for name in [url.as_str().into(), copy.as_path().into()] {
            let Source::Files(layers) = crate::open(&name, &short_timeouts()).unwrap() else {
                panic!("{path}")
            };
            assert_eq!(layers[0].format(), if path == "api" { "geojson" } else { "csv" }, "{path}");
            assert_eq!(Some(layers[0].name()), path.split(['.', '?']).next());
        }
    }
}

#[test]
fn what_is_no_data_is_refused_as_what_it_is() {
    let page = "\n<!DOCTYPE html><title>Sign in</title>";
    let cases = [
        ("login", page, "an HTML page"),
        ("a.csv", page, "an HTML page"),
        ("a.parquet", page, "an HTML page"),
        ("a.pmtiles", page, "an HTML page"),
        ("a.json", r#"{"error": "quota"}"#, "it is the error message of a service: quota"),
        ("d.json", r#"{"a": 1}"#, "it is JSON that holds no features, records or tiles"),
        ("b.json", r#"{"error": "#, "it is not valid JSON"),
        ("c.json", r#"{"version": 8, "layers": []}"#, "it is a style"),
        ("a.bin", "\0\u{1}\u{2}", "unknown format"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (name, body, phrase) in cases {
        let server = Server::start(move |_| (200, vec![], body.into()));
        assert_refused(open(format!("{}/{name}", server.url)), phrase);
        assert_refused(open(save(folder.path(), name, body.as_bytes())), phrase);
    }
}

#[test]
fn tilejson_gives_urls_zooms_and_the_scheme() {
    let document = br#"{"tiles": ["t/{z}/{x}/{y}.pbf"], "maxzoom": 4, "scheme": "tms", "attribution": "Us"}"#;
    let server = Server::start(|request| {
        (200, vec![], if request.path == "/v/set" { document.into() } else { gzip(&named(&request.path)) })
    });
    let tiles = open(format!("{}/v/set", server.url)).unwrap();
    assert_eq!((tiles.describe().max_zoom, tiles.describe().attribution.as_deref()), (4, Some("Us")));
    assert_eq!(name_at(&tiles, id(2, 1, 0)).unwrap(), "/v/t/2/1/3.pbf");
}

#[test]
fn headers_go_to_the_named_server_and_no_further() {
    let elsewhere = Server::start(|_| (200, vec![], named("moved")));
    let location = format!("Location: {}/there", elsewhere.url);
    let server = Server::start(move |_| (302, vec![location.clone()], vec![]));
    let options = SourceOptions { headers: vec!["X-Key: secret".parse().unwrap()], ..Default::default() };
    assert_eq!(name_at(&open_with(server.template(), &options).unwrap(), id(0, 0, 0)).unwrap(), "moved");
    assert_eq!(server.requests.lock()[0].header("x-key"), Some("secret"));
    assert_eq!(elsewhere.requests.lock()[0].header("x-key"), None);
}

#[test]
fn a_template_is_never_crawled() {
    let server = Server::start(|_| (200, vec![], named("a")));
    let source = Source::Tiles(open(server.template()).unwrap());
    let count = |zoom, bbox: &str| {
        summarize(
            &source,
            &SourceOptions::default(),
            Scope { zoom, bbox: bbox.parse().ok() },
            &Progress::default(),
        )
    };
    assert_refused(count(Some(3), ""), "--bbox");
    assert_refused(count(Some(14), "-170,-80,170,80"), "more than 4096 tiles");
    assert!(server.paths().is_empty());
    assert_eq!(count(Some(3), "170,1,-170,2").unwrap().layers["a"].features, 2);
    assert_eq!(server.paths().len(), 2);
}

#[test]
fn transient_failures_are_tried_three_times_and_a_pause_that_is_asked_for_is_kept() {
    let seen = Mutex::new(HashMap::<String, u32>::new());
    let server = Server::start(move |request| {
        let tries = *seen.lock().entry(request.path.clone()).and_modify(|tries| *tries += 1).or_insert(1);
        match (&request.path[5..], tries) {
            ("0", _) | ("1", ..3) => (500, vec![], vec![]),
            ("2", 1) => (429, vec!["Retry-After: 1".into()], vec![]),
            ("3", _) => (429, vec!["Retry-After: Fri, 31 Dec 2100 23:59:59 GMT".into()], vec![]),
            _ => (200, vec![], named("here")),
        }
    });
    let (tiles, asked) = (open(server.template()).unwrap(), || server.paths().len());
    assert_refused(tiles.read(id(9, 0, 0)), "500");
    assert_eq!((asked(), name_at(&tiles, id(9, 0, 1)).is_some(), asked()), (3, true, 6));
    let start = Instant::now();
    assert!(name_at(&tiles, id(9, 0, 2)).is_some() && start.elapsed() >= Duration::from_secs(1));
    // A long pause is kept by all the source's requests, and none waits for it.
    for y in [3, 4] {
        assert_refused(tiles.read(id(9, 0, y)), "429");
    }
    assert_eq!(asked(), 9);
}

/// Answers each connection with the next of `replies`, and then holds it open if `stalls`. Returns its URL.
fn raw_server(replies: Vec<Vec<u8>>, stalls: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut held = Vec::new();
        for (reply, stream) in replies.into_iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(&reply));
            held.extend(stalls.then_some(stream));
        }
        for mut stream in held {
            _ = stream.read_to_end(&mut Vec::new());
        }
    });
    url
}

/// A response that announces `missing` bytes more than it has.
fn reply(body: &[u8], missing: usize) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len() + missing);
    [head.as_bytes(), body].concat()
}

#[test]
fn dropped_connections_are_tried_again() {
    let url = raw_server(vec![vec![], reply(&named("cut"), 9), reply(&named("whole"), 0)], false);
    assert_eq!(name_at(&open(url + "/{z}/{x}/{y}").unwrap(), id(0, 0, 0)).unwrap(), "whole");
}

#[test]
fn a_stall_before_or_within_an_answer_ends_in_an_error_without_the_token() {
    let stalls =
        [("/{z}/{x}/{y}", vec![]), ("/{z}/{x}/{y}", reply(b"", 9)), ("/a.csv", reply(b"lon,lat\n1,2\n", 9))];
    let wait = |(path, reply): (&'static str, Vec<u8>)| {
        std::thread::spawn(move || {
            // A download that has begun is tried again, and stalls again.
            let url = format!("{}{path}?token=secret", raw_server(vec![reply; 2], true));
            let outcome = crate::open(&url.as_str().into(), &short_timeouts()).and_then(|source| {
                match source {
                    // The second tile does not wait again.
                    Source::Tiles(tiles) => {
                        tiles.read(id(1, 0, 0)).or_else(|_| tiles.read(id(1, 0, 1))).map(drop)
                    }
                    _ => Ok(()),
                }
            });
            outcome.unwrap_err().to_string()
        })
    };
    for message in stalls.map(wait).map(|thread| thread.join().unwrap()) {
        assert!(
            (message.contains("timeout") || message.contains("silent")) && !message.contains("secret"),
            "{message}"
        );
    }
}

#[test]
fn a_slow_server_is_waited_for_on_six_connections_at_most() {
    let (connections, peak) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let peak_seen = peak.clone();
    let server = Server::start(move |_| {
        peak_seen.fetch_max(connections.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(150));
        connections.fetch_sub(1, SeqCst);
        (200, vec![], named("slow"))
    });
    let tiles = &open(server.template()).unwrap();
    std::thread::scope(|scope| {
        (0..20).for_each(|x| _ = scope.spawn(move || name_at(tiles, id(9, x, 0)).unwrap()));
    });
    assert!(peak.load(SeqCst) <= 6 && server.paths().len() == 20);
}
