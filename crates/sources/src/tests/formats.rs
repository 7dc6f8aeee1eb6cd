//! Workbooks, XML, the other kinds of JSON, archives, and the formats that are refused by name.

use std::fs;
use std::io::{Cursor, Write};

use mapsieve_core::testing::assert_refused;
use mapsieve_io::SourceOptions;
use tempfile::tempdir;

use super::tables::{Scanned, assert_refused_text, column, read, read_text, read_text_with, wkt, write};
use crate::Source;

const KML: &str = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"><Document><Folder><name>Alps</name>
<Placemark><name>A &amp; B</name><ExtendedData><Data name="beds"><value>12</value></Data></ExtendedData>
  <Point><coordinates> 1.5, 2.5 </coordinates></Point></Placemark>
<Placemark><name><![CDATA[<lake>]]></name><MultiGeometry><Polygon>
  <outerBoundaryIs><LinearRing><coordinates>0,0 3,0 3,3 0,0</coordinates></LinearRing></outerBoundaryIs>
  <innerBoundaryIs><LinearRing><coordinates>2,1 2,2 1,1 2,1</coordinates></LinearRing></innerBoundaryIs>
</Polygon></MultiGeometry></Placemark></Folder>
<Placemark><gx:Track><when>2024-01-01T00:00:00Z</when><gx:coord>1 2 3</gx:coord><gx:coord>4 5 6</gx:coord></gx:Track></Placemark>
<Placemark/></Document></kml>"#;

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn layers(name: &str, bytes: impl AsRef<[u8]>) -> Vec<(String, Vec<String>)> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    let opened = crate::open(&folder.path().join(name).as_path().into(), &SourceOptions::default()).unwrap();
    let Source::Files(layers) = opened else { panic!("no files") };
    layers.iter().map(|layer| (layer.name().into(), wkt(&read(layer).rows))).collect()
}

#[test]
fn workbooks_are_read_below_their_titles_with_their_dates() {
    let text = |text: &str| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#);
    let header = ["Lat", "Lon", "day", "zip"].map(text).concat();
    let sheet = format!(
        r#"<worksheet><sheetData><row r="1">{}</row><row r="3">{header}</row><row r="4"><c><v>2.5</v></c>
        <c><v>1.234</v></c><c s="1"><v>45292</v></c>{}</row></sheetData></worksheet>"#,
        text("Our sites"),
        text("01234")
    );
    let relation = |id: &str, kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="{id}" Target="{target}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"/></Relationships>"#
        )
    };
    let xlsx = zip(&[
        ("_rels/.rels", relation("r0", "officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/workbook.xml", br#"<workbook xmlns:r="r"><sheets><sheet name="Sites" sheetId="1" r:id="r1"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", relation("r1", "worksheet", "worksheets/sheet1.xml").as_bytes()),
        ("xl/styles.xml", br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#),
        ("xl/worksheets/sheet1.xml", sheet.as_bytes()),
    ]);
    let text = |text: &str| {
        format!(r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#)
    };
    let content = format!(
        r#"<office:document-content><table:table table:name="Notes"><table:table-row>{}</table:table-row></table:table>
        <table:table table:name="Sites"><table:table-row>{}</table:table-row><table:table-row><table:table-cell office:value="2.5"/><table:table-cell office:value="1.234"/><table:table-cell office:date-value="2024-01-01"/>{}</table:table-row></table:table></office:document-content>"#,
        text("Read me"),
        ["Lat", "Lon", "day", "zip"].map(text).concat(),
        text("01234")
    );
    let ods = zip(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest/>"),
        ("content.xml", content.as_bytes()),
    ]);
    for (name, bytes) in [("a.xlsx", xlsx), ("a.ods", ods)] {
        assert_eq!(layers(name, &bytes), [("Sites".into(), vec!["POINT (1.234 2.5)".into()])]);
        let rows = read_text(name, &bytes).rows;
        assert_eq!([column(&rows, "day"), column(&rows, "zip")].concat(), ["2024-01-01", "01234"]);
    }
}

#[test]
fn placemarks_keep_their_shapes_fields_and_folders() {
    let latin: Vec<_> = KML.replace("Alps", "Süd").chars().map(|letter| letter as u8).collect();
    for (name, bytes) in [("a.kmz", zip(&[("doc.kml", &latin), ("files/icon.png", b"")])), ("a.kml", latin)] {
        let Scanned { rows, report } = read_text(name, bytes);
        let shapes = [
            "POINT (1.5 2.5)",
            "MULTIPOLYGON (((0 0,3 0,3 3,0 0),(2 1,2 2,1 1,2 1)))",
            "LINESTRING Z (1 2 3,4 5 6)",
            "",
        ];
        assert_eq!((wkt(&rows), report.skipped), (shapes.map(String::from).to_vec(), 1));
        assert_eq!(column(&rows, "name"), ["A & B", "<lake>", "∅", "∅"]);
        assert_eq!(column(&rows, "folder"), ["Süd", "Süd", "∅", "∅"]);
        assert!(
            rows.attributes["beds"].data_type().is_integer()
                && rows.attributes["begin"].data_type().is_temporal()
        );
    }
    assert_refused_text(
        "a.kml",
        &KML[..KML.find("</Folder>").unwrap()],
        &SourceOptions::default(),
        "cut short",
    );
}

#[test]
fn gpx_has_a_layer_for_each_kind_and_track_points_on_request() {
    let gpx = r#"<gpx><wpt lat="2" lon="1"><ele>3</ele><name>Hut</name></wpt><trk><name>Run</name><trkseg>
        <trkpt lat="0" lon="1"><time>2024-01-01T10:00:00Z</time><extensions><a:x><a:hr>99</a:hr></a:x></extensions></trkpt>
        <trkpt lat="1" lon="1"/></trkseg></trk></gpx>"#;
    let expected = [("waypoints", "POINT Z (1 2 3)"), ("tracks", "MULTILINESTRING ((1 0,1 1))")];
    assert_eq!(layers("a.gpx", gpx), expected.map(|(name, shape)| (name.into(), vec![shape.into()])));
    let options = SourceOptions { layers: vec!["track_points".into()], ..Default::default() };
    assert_eq!(column(&read_text_with("a.gpx", gpx, &options).rows, "hr"), ["99", "∅"]);
}

#[test]
fn topojson_shares_and_reverses_its_arcs() {
    let topology = r#"{"type":"Topology","transform":{"scale":[0.5,1],"translate":[10,40]},
        "arcs":[[[2,0],[0,1]],[[2,1],[-2,0],[2,-1]],[[2,0],[2,0],[-2,1]]],"objects":{"counties":{"type":"GeometryCollection",
        "geometries":[{"type":"Polygon","id":"01001","arcs":[[0,1]]},{"type":"Polygon","arcs":[[2,-1]]},
        {"type":"Point","coordinates":[2,2]},{"type":"LineString","arcs":[9]}]}}}"#;
    let Scanned { rows, report } = read_text("a.json", topology);
    assert_eq!(
        wkt(&rows),
        ["POLYGON ((11 40,11 41,10 41,11 40))", "POLYGON ((11 40,12 40,11 41,11 40))", "POINT (11 42)", ""]
    );
    assert_eq!((column(&rows, "id")[0].as_str(), report.skipped), ("01001", 1));
}

#[test]
fn esri_json_has_dates_and_rings_of_either_winding_and_says_when_it_is_partial() {
    let json = r#"{"fields":[{"name":"at","type":"esriFieldTypeDate"}],"features":[
        {"attributes":{"at":1704067200000},"geometry":{"rings":[[[1,1],[2,1],[2,2],[1,1]],[[0,0],[3,3],[3,0],[0,0]]]}},
        {"attributes":{"at":null},"geometry":{"rings":[[[0,0],[3,0],[3,3],[0,0]],[[1,1],[2,2],[2,1],[1,1]]]}},
        {"attributes":{},"geometry":{"paths":[[[0,0],[1,1]]]}}],"exceededTransferLimit":true}"#;
    let Scanned { rows, report } = read_text("a.json", json);
    let shapes = [
        "POLYGON ((0 0,3 3,3 0,0 0),(1 1,2 1,2 2,1 1))",
        "POLYGON ((0 0,3 0,3 3,0 0),(1 1,2 2,2 1,1 1))",
        "LINESTRING (0 0,1 1)",
    ];
    assert_eq!(wkt(&rows), shapes);
    assert!(column(&rows, "at")[0] == "2024-01-01T00:00:00Z" && report.warnings()[0].contains("only some"));
}

#[test]
fn json_records_are_read_bare_by_line_and_in_an_envelope() {
    let flat = r#"{"name":"a","type":3,"latitude":"2.5","longitude":1.5}"#;
    let nested = r#"{"name":"a","location":{"lat":2.5,"lng":1.5},"features":["wifi"]}"#;
    let shaped = r#"{"name":"a","the_geom":{"type":"Point","coordinates":[1.5,2.5]}}"#;
    for (name, text) in [
        ("a.json", format!("[{flat},{flat}]")),
        ("a.jsonl", format!("{flat}\n{flat}\n")),
        ("a.json", format!(r#"{{"count":2,"data":{{"stations":[{flat},{flat}]}}}}"#)),
        ("a.json", format!("[{nested},{nested}]")),
        ("a.json", format!("[{shaped},{shaped}]")),
    ] {
        let rows = read_text(name, &text).rows;
        assert_eq!(
            [wkt(&rows), column(&rows, "name")].concat(),
            ["POINT (1.5 2.5)", "POINT (1.5 2.5)", "a", "a"],
            "{text}"
        );
    }
}

#[test]
fn any_format_opens_from_a_zip_or_compressed() {
    let (folder, csv) = (tempdir().unwrap(), b"lon,lat\n1,2\n");
    write(&folder.path().join("a.parquet"), &read_text("a.csv", csv).rows);
    let parquet = fs::read(folder.path().join("a.parquet")).unwrap();
    let packed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    for (name, bytes) in [
        ("a.zip", zip(&[("README.txt", b"x,y\n3,4\n"), ("data/a.csv", csv), ("__MACOSX/._a.csv", b"\0")])),
        ("b.zip", zip(&[("a.parquet", &parquet)])),
        ("c.zip", zip(&[("a.txt", csv)])),
        ("a.csv.zst", packed(csv)),
        ("a.parquet.zst", packed(&parquet)),
    ] {
        assert_eq!(layers(name, bytes), [("a".into(), vec!["POINT (1 2)".into()])], "{name}");
    }
    let partly = read_text("a.zip", zip(&[("a.csv", csv), ("b.geojson", b"{")]));
    assert!(partly.report.warnings()[0].starts_with("skipped b.geojson"));
}

#[test]
fn a_format_that_is_not_read_is_named_with_a_way_to_convert_it() {
    let gml = br#"<wfs:FeatureCollection xmlns:gml="http://www.opengis.net/gml"/>"#;
    for (name, bytes, phrase) in [
        (
            "a.gdb.zip",
            zip(&[("a.gdb/a00000001.gdbtable", b"")]),
            "File Geodatabase, which mapsieve does not read; convert",
        ),
        ("a.tif", b"II*\0".into(), "GeoTIFF"),
        ("image", b"MM\0*".into(), "gdal2tiles"),
        ("a.xml", gml.into(), "GML"),
        ("a.dxf", b"0\nSECTION\n".into(), "DXF"),
    ] {
        assert_refused_text(name, bytes, &SourceOptions::default(), phrase);
    }
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("a.gdb")).unwrap();
    assert_refused(
        crate::open(&folder.path().join("a.gdb").as_path().into(), &SourceOptions::default()),
        "Geodatabase",
    );
}
