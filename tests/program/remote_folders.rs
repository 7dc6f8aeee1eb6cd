//! Buckets, lists of URLs and STAC collections open as one layer, and only what is needed is fetched.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_io::loopback::{Answer, Request, Server};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Outcome, mapsieve_in, read_json, sample};

const FILES: usize = 12;
const FILE_ROWS: usize = 15_000;
const PAGE_KEYS: usize = 5;

/// It lies in the fourth file.
const BOX: &str = "--bbox 30.2,0.2,30.6,0.7";

/// Files of points in squares of one degree that lie `spacing` degrees apart, beside what Spark leaves there.
fn towns(spacing: usize) -> TempDir {
    let (root, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    for number in 0..FILES {
        let mut text = "lon,lat,size\n".to_owned();
        for row in 0..FILE_ROWS {
            writeln!(text, "{},{},{}", (spacing * number) as f64 + random.f64(), random.f64(), row % 4)
                .unwrap();
        }
        fs::write(root.path().join("town.csv"), text).unwrap();
        fs::create_dir_all(root.path().join(format!("towns/half={}", number / 6))).unwrap();
        Outcome::of(&mut mapsieve_in(root.path(), &format!("query town.csv -o {}", key(number)))).succeeded();
    }
    for name in ["_SUCCESS", "_temporary.parquet", "notes.md"] {
        fs::write(root.path().join("towns").join(name), "x").unwrap();
    }
    root
}

fn key(number: usize) -> String {
    format!("towns/half={}/{number:02}.parquet", number / 6)
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut pairs = request.path.split_once('?')?.1.split('&').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| decoded(value))
}

fn decoded(text: &str) -> String {
    text.replace("%3D", "=").replace("%2F", "/")
}

fn refusal(status: u16, code: &str) -> Answer {
    (status, Vec::new(), format!("<Error><Code>{code}</Code><Token-0>hush-token</Token-0></Error>").into())
}

/// Answers as the bucket `data` does.
fn bucket(root: &Path, request: &Request) -> Answer {
    let etag = |path: &Path| format!("\"{}\"", path.metadata().unwrap().len());
    let Some(prefix) = parameter(request, "prefix") else {
        let path = root.join(decoded(request.path.split('?').next().unwrap().trim_start_matches("/data/")));
        return match (fs::read(&path), request.header("range")) {
            (Ok(file), Some(_)) => request.range_of(&file, &etag(&path)),
            (Ok(file), None) => (200, Vec::new(), file),
            (Err(_), _) => refusal(404, "NoSuchKey"),
        };
    };
    let name = |path: &Path| path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
    let mut files = mapsieve_formats::listing::all_below(root);
    files.retain(|path| name(path).starts_with(&prefix));
    let first = parameter(request, "continuation-token")
        .map_or(0, |token| token.trim_end_matches('=').parse().unwrap());
    let mut xml = format!(
        "<ListBucketResult xmlns='s3'><IsTruncated>{}</IsTruncated><NextContinuationToken>{}=</NextContinuationToken>",
        first + PAGE_KEYS < files.len(),
        first + PAGE_KEYS
    );
    for path in files.iter().skip(first).take(PAGE_KEYS) {
        let (key, size, etag) =
            (name(path), path.metadata().unwrap().len(), etag(path).replace('"', "&quot;"));
        write!(xml, "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>{etag}</ETag></Contents>").unwrap();
    }
    (200, Vec::new(), (xml + "</ListBucketResult>").into())
}

fn serve(root: &TempDir) -> Server {
    let root = root.path().to_owned();
    Server::start(move |request| bucket(&root, request))
}

fn run(root: &TempDir, server: &Server, arguments: &str) -> Outcome {
    let mut command = mapsieve_in(root.path(), arguments);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
        command.env_remove(name);
    }
    command.envs([
        ("AWS_ENDPOINT_URL", server.url.as_str()),
        ("AWS_ACCESS_KEY_ID", "key"),
        ("AWS_SECRET_ACCESS_KEY", "hush-secret"),
        ("AWS_SESSION_TOKEN", "hush-token"),
        ("AWS_CONFIG_FILE", "none"),
        ("AWS_SHARED_CREDENTIALS_FILE", "none"),
    ]);
    let outcome = Outcome::of(command.env("RUST_LOG", "mapsieve=debug"));
    assert!(!outcome.stderr.contains("hush"), "{}", outcome.stderr);
    outcome
}

fn export(root: &TempDir, server: &Server, arguments: &str) -> String {
    run(root, server, &format!("query {arguments} -o -")).succeeded().stdout
}

/// The report of a picture, and what the command has said.
fn draw(root: &TempDir, server: &Server, arguments: &str) -> (Value, String) {
    let files = "--size 300x200 --basemap none -o map.png --report report.json";
    let said = run(root, server, &format!("render {arguments} {files}")).succeeded().stderr;
    (read_json(root.path().join("report.json")), said)
}

/// The files of which more than their end has been asked for since the last call.
fn opened(server: &Server) -> Vec<String> {
    let bytes = |request: &Request| {
        let (first, last) = request.header("range")?.trim_start_matches("bytes=").split_once('-')?;
        Some(last.parse::<u64>().ok()? - first.parse::<u64>().ok()?)
    };
    let requests = std::mem::take(&mut *server.requests.lock());
    let large =
        requests.iter().filter(|request| request.path.contains(".parquet") && bytes(request) > Some(70_000));
    let names: std::collections::BTreeSet<_> =
        large.map(|request| decoded(request.path.split('?').next().unwrap())).collect();
    names.into_iter().collect()
}

#[test]
fn every_kind_of_remote_folder_gives_the_rows_of_a_local_one() {
    let root = towns(10);
    let server = serve(&root);
    let write = |name: &str, text: String| fs::write(root.path().join(name), text).unwrap();
    let urls: Vec<_> = (0..FILES).map(|number| format!("{}/data/{}", server.url, key(number))).collect();
    write("urls.txt", format!("\u{feff}# Towns\r\n\r\n{}\r\n", urls.join(" \r\n")));
    let item = |number: usize| {
        let west = 10.0 * number as f64;
        let assets = json!({
            "aws": {"href": format!("./{}", key(number)), "roles": ["data"]},
            "mirror": {"href": format!("./elsewhere/{number:02}.parquet")},
            "about": {"href": "./about.csv", "roles": ["metadata"]},
        });
        json!({"type": "Feature", "bbox": [west, 0, west + 1.0, 1], "assets": assets})
    };
    let collection = |links: Vec<Value>| {
        json!({"type": "Collection", "stac_version": "1.1.0", "id": "towns", "links": links}).to_string()
    };
    (0..FILES).for_each(|number| write(&format!("{number}.json"), item(number).to_string()));
    write(
        "static.json",
        collection(
            (0..FILES).map(|number| json!({"rel": "item", "href": format!("{number}.json")})).collect(),
        ),
    );
    write("api", collection(vec![json!({"rel": "items", "href": "page0", "type": "application/geo+json"})]));
    for page in 0..2 {
        // The last page leads back to the first.
        let (features, next): (Vec<_>, _) =
            ((6 * page..6 * page + 6).map(item).collect(), format!("page{}", 1 - page));
        write(&format!("page{page}"), json!({"type": "FeatureCollection", "features": features, "links": [{"rel": "next", "href": next}]}).to_string());
    }
    write("zone.csv", "wkt\n\"POLYGON((30.2 0.2,30.6 0.2,30.5 0.7,30.2 0.2))\"\n".into());

    let local = [BOX, "--where lat<0.01"].map(|options| export(&root, &server, &format!("towns {options}")));
    assert!(local[0].lines().count() > 2000 && local[0].starts_with("lon,lat,size,half"));
    let in_bucket = ["towns", "towns/", "towns/*/*.parquet", "towns/half=*", "static.json"]
        .map(|key| format!("s3://data/{key}"));
    let on_server = ["static.json", "api", "urls.txt"].map(|path| format!("{}/data/{path}", server.url));
    for name in in_bucket.into_iter().chain(on_server).chain(["urls.txt".into(), urls.join(" ")]) {
        assert!(export(&root, &server, &format!("{name} --where lat<0.01")) == local[1], "{name}");
        assert_eq!(opened(&server).len(), FILES, "{name}");
        assert!(export(&root, &server, &format!("{name} {BOX}")) == local[0], "{name}");
        assert_eq!(opened(&server), [format!("/data/{}", key(3))], "{name}");
    }
    let [remote, local] =
        ["s3://data/towns", "towns"].map(|name| export(&root, &server, &format!("{name} --within zone.csv")));
    assert!(remote == local && opened(&server).len() == 1);
    run(&root, &server, "info s3://data/nothing/").failed(1, &["no file of a known format"]);
    run(&root, &server, "info s3://data/nothing.parquet").failed(1, &["no such file"]);
}

#[test]
fn a_far_view_is_an_overview_and_a_near_one_is_fetched_once() {
    let root = towns(10);
    let server = serve(&root);
    run(&root, &server, "index towns -o towns.index").succeeded();
    let near = "--center 30.5,0.5 --zoom 8 --color-by size";
    let (local, _) = draw(&root, &server, &format!("towns {near}"));
    let picture = fs::read(root.path().join("map.png")).unwrap();
    for name in ["s3://data/towns", "s3://data/towns.index"] {
        let source = format!("{name} --fetch-limit 1MB --cache cache");
        let (far, said) = draw(&root, &server, &source);
        assert!(
            said.contains("overview") && far["overview_rows"] == FILES * FILE_ROWS && far["survivors"] == 0,
            "{far}"
        );
        assert!(far["fetched_bytes"].as_u64() > Some(0) && opened(&server).is_empty(), "{far}");
        for is_cached in [false, true] {
            server.requests.lock().clear();
            let (report, _) = draw(&root, &server, &format!("{source} {near}"));
            assert!(report["survivors"] == local["survivors"] && report["overview_rows"].is_null(), "{name}");
            assert!(fs::read(root.path().join("map.png")).unwrap() == picture, "{name}");
            assert_eq!(report["requests"], server.paths().len());
            let is_validation = |request: &Request| {
                request.path.contains("list-type")
                    || request.path.contains(".json")
                    || request.header("range").is_none_or(|range| range == "bytes=0-0")
            };
            assert_eq!(server.requests.lock().iter().all(is_validation), is_cached, "{name}");
        }
    }
    let cached = mapsieve_formats::listing::all_below(&root.path().join("cache"));
    assert!(cached.iter().all(|path| !String::from_utf8_lossy(&fs::read(path).unwrap()).contains("hush-")));
}

#[test]
fn rows_in_no_order_are_read_whole_after_a_note_of_the_cost() {
    let root = towns(0);
    let server = serve(&root);
    let (report, said) = draw(&root, &server, "s3://data/towns --fetch-limit 1MB");
    assert!(
        report["survivors"] == FILES * FILE_ROWS && said.contains("no spatial order, so reading it fetches"),
        "{said}"
    );
    let said = run(&root, &server, "query s3://data/towns --fetch-limit 1MB --bbox 0,0,0.1,0.1 --count")
        .succeeded()
        .stderr;
    assert!(said.find("reading it fetches").unwrap() < said.rfind("GET").unwrap());
}

#[test]
fn a_wrong_region_and_throttling_are_overcome_and_other_refusals_are_explained() {
    let root = towns(10);
    let (path, count) = (root.path().to_owned(), AtomicUsize::new(0));
    let server = Server::start(move |request| match count.fetch_add(1, Relaxed) {
        _ if !parameter(request, "X-Amz-Credential").unwrap().contains("/eu-north-1/") => {
            (301, vec!["x-amz-bucket-region: eu-north-1".into()], Vec::new())
        }
        2..=5 | 12..=20 => refusal(503, "SlowDown"),
        _ => bucket(&path, request),
    });
    assert_eq!(
        run(&root, &server, "query s3://data/towns/ --count").succeeded().stdout.trim(),
        (FILES * FILE_ROWS).to_string()
    );
    for (status, code, text) in [
        (400, "ExpiredToken", "keys have expired"),
        (403, "SignatureDoesNotMatch", "does not accept your keys"),
        (403, "AccessDenied", "access is denied"),
        (500, "InternalError", "500"),
    ] {
        // A count without one of the files would be wrong, so there is none.
        let path = root.path().to_owned();
        let server = Server::start(move |request| {
            if request.path.contains("07.parquet") { refusal(status, code) } else { bucket(&path, request) }
        });
        run(&root, &server, "query s3://data/towns/ --count").failed(1, &[text, "07.parquet"]);
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn a_remote_point_cloud_gives_the_rows_of_a_local_one() {
    let root = tempfile::tempdir().unwrap();
    fs::copy(sample("las/simple.copc.laz"), root.path().join("cloud.laz")).unwrap();
    let server = serve(&root);
    let [remote, local] = ["s3://data/cloud.laz", "cloud.laz"]
        .map(|name| export(&root, &server, &format!("{name} --crs EPSG:2992")));
    assert!(remote == local && local.lines().count() > 1000);
}
