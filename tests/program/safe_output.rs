//! What the program writes never destroys an input, shows a key or steers the terminal, whatever the names.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use mapsieve_io::loopback::Server;
use tempfile::TempDir;

use crate::support::{Outcome, mapsieve, mapsieve_in};

const TABLE: &str = "lon,lat\n1,2\n30,40\n";
const ZONES: &str = r#"{"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 9], [0, 9], [0, 0]]]}"#;
const PICTURE: &str = "--size 16x16 --basemap none -o out.png";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn run_in(folder: &TempDir, arguments: &str) -> Outcome {
    Outcome::of(&mut mapsieve_in(folder.path(), arguments))
}

fn text_of(folder: &TempDir, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(folder.path().join(name)).unwrap()).into()
}

#[test]
fn an_input_that_is_also_an_output_is_kept_as_a_backup() {
    let files = [
        ("a.csv", TABLE),
        ("parts/b.csv", TABLE),
        ("zones.geojson", ZONES),
        ("style.json", r#"{"version": 8, "layers": []}"#),
        ("a.toml", "version = 1\n[[source]]\nopen = 'a.csv'"),
        ("two.toml", "version = 1\n[[source]]\nopen = 'a.csv'\n[[source]]\nopen = 'zones.geojson'"),
    ];
    for (command, input) in [
        ("query a.csv --within zones.geojson -o zones.geojson".to_owned(), "zones.geojson"),
        ("query link.csv --where lon<9 -o parts/../a.csv".into(), "a.csv"),
        ("query a.toml --where lon<9 -o link.csv".into(), "a.csv"),
        ("query two.toml --layer a -o zones.geojson".into(), "zones.geojson"),
        ("query parts --where lon<9 -o parts/b.csv".into(), "parts/b.csv"),
        ("query - --where lon<9 -o a.csv".into(), "a.csv"),
        (format!("render a.csv {PICTURE} --report a.csv --trace a.csv"), "a.csv"),
        (format!("render a.csv {PICTURE} --style style.json --trace style.json"), "style.json"),
        (format!("render a.toml {PICTURE} --report a.toml"), "a.toml"),
    ] {
        let folder = folder_with(&files);
        symlink("a.csv", folder.path().join("link.csv")).unwrap();
        let (before, mut program) = (text_of(&folder, input), mapsieve_in(folder.path(), &command));
        if command.contains(" - ") {
            program.stdin(fs::File::open(folder.path().join(input)).unwrap());
        }
        let said = Outcome::of(&mut program).succeeded().stderr;
        assert!(
            said.contains("is also an input") && said.contains(&format!("{input}.bak")),
            "{command}: {said}"
        );
        assert!(
            text_of(&folder, &format!("{input}.bak")) == before && text_of(&folder, input) != before,
            "{command}"
        );
    }
}

#[test]
fn an_earlier_backup_is_kept_too_and_other_outputs_get_none() {
    let folder = folder_with(&[("a.csv", TABLE), ("a.csv.bak", "earlier"), ("b.csv", "earlier")]);
    run_in(&folder, "query a.csv -o b.csv").succeeded();
    run_in(&folder, "query a.csv --where nothing>1 -o a.csv").failed(2, &["nothing"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    run_in(&folder, "query a.csv --where lon<9 -o a.csv").succeeded();
    assert_eq!(["a.csv.bak", "a.csv.bak.1"].map(|name| text_of(&folder, name)), [TABLE, "earlier"]);
}

#[test]
fn a_replaced_file_keeps_its_mode_and_a_link_stays_a_link() {
    let folder = folder_with(&[("a.csv", TABLE), ("real/private.csv", ""), ("shared.csv", "")]);
    let path = |name: &str| folder.path().join(name);
    symlink("real/private.csv", path("link.csv")).unwrap();
    symlink("real/new.csv", path("dangling.csv")).unwrap();
    symlink("circle.csv", path("circle.csv")).unwrap();
    for (output, mode) in [("link.csv", 0o600), ("shared.csv", 0o664)] {
        fs::set_permissions(path(output), fs::Permissions::from_mode(mode)).unwrap();
        run_in(&folder, &format!("query a.csv -o {output}")).succeeded();
        assert_eq!(fs::metadata(path(output)).unwrap().permissions().mode() & 0o777, mode);
    }
    run_in(&folder, "query a.csv -o dangling.csv").succeeded();
    run_in(&folder, "query a.csv -o circle.csv").failed(1, &["circle.csv", "links"]);
    assert!(path("link.csv").is_symlink() && path("dangling.csv").is_symlink());
    assert!(["real/private.csv", "real/new.csv"].iter().all(|name| text_of(&folder, name).contains("30")));
}

#[test]
fn a_named_pipe_is_written_to_and_not_replaced() {
    let folder = folder_with(&[("a.csv", TABLE)]);
    let pipe = folder.path().join("pipe.csv");
    Outcome::of(std::process::Command::new("mkfifo").arg(&pipe)).succeeded();
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        move || fs::read_to_string(pipe).unwrap()
    });
    run_in(&folder, "query a.csv -o pipe.csv").succeeded();
    assert!(!pipe.is_file() && reader.join().unwrap().contains("30"));
}

#[test]
fn a_token_is_never_printed() {
    let (folder, server) = (folder_with(&[("a.csv", TABLE)]), Server::start(|_| (200, vec![], TABLE.into())));
    let url = format!("{}/a.csv?token=hush", server.url.replace("//", "//me:hush@"));
    for (command, status) in [
        (format!("info {url} --json"), 0),
        (format!("render {url} {PICTURE} --report report.json"), 0),
        (format!("info {}", url.replace("http:", "s3:")), 1),
        (format!("query a.csv -o {url}.csv"), 1),
        (format!("pack {url} -o packed"), 2),
        (format!("pack a.toml {url} -o packed"), 2),
        (format!("info a.csv --zoom {url}"), 2),
        (format!("info a.csv --crs {url}"), 2),
        (format!("info a.csv --geometry {url}=shape"), 2),
        ("info a.csv --header hush".into(), 2),
        ("pack a.toml -o packed --header Authorization: Bearer-hush".into(), 2),
    ] {
        let outcome =
            Outcome::of(mapsieve_in(folder.path(), &command).env("RUST_LOG", "trace,naga=off,wgpu=off"));
        let said = outcome.stdout + &outcome.stderr;
        let leaks: Vec<_> = said.lines().filter(|line| line.contains("hush")).collect();
        assert!(
            outcome.status == status && !said.is_empty() && leaks.is_empty(),
            "{command}: {} {leaks:?}",
            outcome.status
        );
    }
    assert!(!text_of(&folder, "report.json").contains("hush"));
}

#[test]
fn a_pack_saves_no_token() {
    let server = Server::start(|_| (200, vec!["Content-Type: text/csv".into()], TABLE.into()));
    let url = format!("{}/export?token=hush", server.url);
    let project =
        format!("version = 1\nstyle = 's.json'\n[[source]]\nopen = '{url}'\nattribution = 'From {url}'");
    let style = format!(r#"{{"version": 8, "layers": [], "metadata": {{"from": ["{url}"]}}}}"#);
    let folder = folder_with(&[("a.toml", &project), ("s.json", &style)]);
    run_in(&folder, "pack a.toml -o packed").succeeded();
    assert!(
        ["packed/project.toml", "packed/style.json"]
            .iter()
            .all(|name| !text_of(&folder, name).contains("hush"))
    );
    assert_eq!(text_of(&folder, "packed/data/1/export.csv"), TABLE);
}

#[test]
fn the_export_is_written_though_nobody_reads_standard_error() {
    let folder = folder_with(&[("a.csv", "lon,lat\n1,2\nnone,3\n")]);
    assert!(run_in(&folder, "query a.csv -o heard.csv").succeeded().stderr.contains("warning"));
    for (command, status) in [("query a.csv -o b.csv", 0), ("info gone.csv", 1), ("info --wrong", 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut program = mapsieve_in(folder.path(), command);
        assert_eq!(Outcome::of(program.env("RUST_LOG", "debug").stderr(writer)).status, status, "{command}");
    }
    assert_eq!(text_of(&folder, "b.csv"), text_of(&folder, "heard.csv"));
}

#[test]
fn files_open_whatever_their_names_look_like() {
    let names =
        ["http:a.csv", "demo:a.csv", "file:a.csv", "dir [1]/a.csv", "dir [1]/b [2].csv", "dir 1/c.csv"];
    let folder = folder_with(&names.map(|name| (name, TABLE)));
    let url = format!("file://{}/dir%20%5B1%5D/a.csv", folder.path().display());
    let count = |source: &str| {
        Outcome::of(mapsieve().current_dir(&folder).args(["query", source, "--count"])).succeeded().stdout
    };
    for source in
        names.into_iter().chain([url.as_str(), "dir [1]/[a]*.csv", "dir [1]/* [2].csv", "dir [0-9]/*.csv"])
    {
        assert_eq!(count(source), "2\n", "{source}");
    }
    assert_eq!(count("dir [1]/*.csv"), "4\n");
    assert_eq!(count(folder.path().join("dir [1]/*.csv").to_str().unwrap()), "4\n");
}

#[test]
fn control_and_bidirectional_characters_are_escaped() {
    let field = "a\u{202e}b\u{9b}c\u{2066}\u{7f}";
    let name = format!("{field}.csv");
    let folder = folder_with(&[(&name, &format!("lon,lat,{field}\n1,2,3\n"))]);
    for command in [
        format!("info {name}"),
        format!("info {name} --json"),
        format!("query {name} --count --where abc=1"),
        format!("query {name} --count --where \"{field}\"=1+"),
        format!("info {name} --zoom {field}"),
    ] {
        let outcome = Outcome::of(mapsieve_in(folder.path(), &command).env("RUST_LOG", "mapsieve=debug"));
        let said = outcome.stdout + &outcome.stderr;
        assert!(
            said.contains("202e") && !said.contains(['\u{202e}', '\u{9b}', '\u{2066}', '\u{7f}']),
            "{said:?}"
        );
    }
    let json = run_in(&folder, &format!("info {name} --json")).json();
    assert!(json["layers"][0]["fields"].as_array().unwrap().iter().any(|found| found["name"] == field));
}
