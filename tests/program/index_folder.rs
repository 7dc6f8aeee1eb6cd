//! An index that `mapsieve index` has written opens as its source does, from disk and from a server.

use std::fs;
use std::path::{Path, PathBuf};

use mapsieve_io::loopback::Server;

use crate::index::{draw, run, shapes, table, trips};

fn serve(root: PathBuf) -> Server {
    Server::start(move |request| {
        let (path, query) = request.path.split_once('?').unwrap_or_default();
        match fs::read(root.join(path.trim_start_matches('/'))) {
            Ok(file) if query == "token=1" => request.range_of(&file, "\"1\""),
            _ => (404, Vec::new(), Vec::new()),
        }
    })
}

fn export(folder: &Path, arguments: &str) -> String {
    run(folder, &format!("query {arguments} -o found.csv")).succeeded();
    fs::read_to_string(folder.join("found.csv")).unwrap()
}

#[test]
fn an_index_gives_the_pictures_and_rows_of_its_source_without_it() {
    let folder = trips();
    let folder = folder.path();
    fs::write(folder.join("town.csv"), shapes(3000)).unwrap();
    for year in [2024, 2025] {
        fs::create_dir_all(folder.join(format!("parts/year={year}"))).unwrap();
        run(folder, &format!("query trips/a.csv -o parts/year={year}/a.parquet")).succeeded();
    }
    let server = serve(folder.into());
    for (source, options, field) in
        [("parts", "--x lon --y lat", "year"), ("town.csv", "", "height"), ("trips", "", "fare")]
    {
        let (view, region) = (
            format!("--center 10.5,50.2 --zoom 8 --color-by {field}"),
            format!("--bbox 10.2,50,10.6,51 --where {field}>9"),
        );
        let plain = draw(folder, &format!("{source} {options} {view}"));
        let rows = export(folder, &format!("{source} {options} {region}"));
        run(folder, &format!("index {source} {options} -o layer.index --memory 1MB")).succeeded();
        fs::rename(folder.join(source), folder.join(format!("{source}.moved"))).unwrap();
        let urls = ["layer.index", "layer.index/", "layer.index/mapsieve-index.json"]
            .map(|path| format!("{}/{path}?token=1", server.url));
        for name in ["layer.index", "layer.index/mapsieve-index.json"]
            .into_iter()
            .chain(urls.iter().map(String::as_str))
        {
            let indexed = draw(folder, &format!("{name} {view}"));
            assert!(indexed.png == plain.png && indexed.counts == plain.counts, "{source} {name}");
            assert_eq!(indexed.scans.len() + 1, plain.scans.len(), "{source} {name}");
            assert!(export(folder, &format!("{name} {region}")) == rows, "{source} {name}");
        }
    }
}

#[test]
fn an_index_says_when_it_is_outdated_damaged_or_in_the_way() {
    let folder = trips();
    let folder = folder.path();
    // It may lie among the files that it indexes.
    run(folder, "index trips -o trips/index").succeeded();
    let count = |name: &str| run(folder, &format!("query {name} --count")).succeeded();
    assert_eq!([count("trips").stdout, count("trips/index").stdout], ["40000\n"; 2]);
    assert!(!count("trips/index").stderr.contains("has changed"));
    fs::write(folder.join("trips/c.csv"), table(3, 10)).unwrap();
    assert!(count("trips/index").stderr.contains("the source of this index has changed"));
    run(folder, "index trips -o trips/index").succeeded();
    assert_eq!(count("trips/index").stdout, "40010\n");
    run(folder, "index trips/a.csv -o trips").failed(2, &["holds other files"]);
    run(folder, "index trips").failed(2, &["name a folder with -o"]);

    let (segment, expected) = (folder.join("trips/index/geometry.bin"), draw(folder, "trips").counts);
    let mut bytes = fs::read(&segment).unwrap();
    bytes[100] ^= 1;
    fs::write(&segment, &bytes).unwrap();
    run(folder, "render trips/index -o a.png").failed(1, &["damaged", "'mapsieve index' writes it anew"]);
    // So would the segment of another release be: the rows serve in its place.
    fs::write(&segment, &bytes[..bytes.len() - 1]).unwrap();
    assert_eq!(draw(folder, "trips/index").counts, expected);

    let path = folder.join("trips/index/mapsieve-index.json");
    let manifest = fs::read_to_string(&path).unwrap();
    for (from, to, message) in [
        ("\"version\": 1", "\"version\": 2", "a later release"),
        ("_rows/0", "../0", "outside its folder"),
        ("{", "", "is damaged"),
    ] {
        fs::write(&path, manifest.replace(from, to)).unwrap();
        run(folder, "query trips/index --count").failed(1, &[message]);
    }
}

/// Never write this fixture again: it stands for the indexes that users have.
#[test]
fn an_index_of_the_first_version_opens_whole() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let folder = tempfile::tempdir().unwrap();
    let [source, index] =
        ["c1c4801/data/zones.geojson", "index-1"].map(|name| fixtures.join(name).display().to_string());
    assert!(export(folder.path(), &source) == export(folder.path(), &index));
    let [plain, indexed] = [source, index].map(|name| draw(folder.path(), &name));
    assert!(plain.png == indexed.png && plain.counts == indexed.counts);
}
