//! Files whose features used to land in the wrong place: curves, LAS, grouped digits, and systems named in odd ways.

use std::fs;

use mapsieve_formats::Rows;
use mapsieve_geo::LonLat;
use mapsieve_io::SourceOptions;
use tempfile::tempdir;

use super::tables::{Scanned, assert_refused_text, open, read, read_text, read_text_with, wkt};

const LONDON: LonLat = LonLat { lon: -0.128_354, lat: 51.503_991 };

fn british() -> SourceOptions {
    SourceOptions { crs: "EPSG:27700".parse().ok(), ..Default::default() }
}

#[track_caller]
fn assert_at(rows: &Rows, expected: LonLat, metres: f64) {
    let at = rows.geometries.shape(0).unwrap().vertices()[0];
    assert!(at.metres_to(expected) < metres, "{at:?}");
}

/// Writes hexadecimal WKB from a type, a count and the rest.
fn wkb(code: u32, count: u32, numbers: &[f64], parts: &[String]) -> String {
    let bytes = [1].into_iter().chain(code.to_le_bytes()).chain(count.to_le_bytes());
    let bytes = bytes.chain(numbers.iter().flat_map(|number| number.to_le_bytes()));
    bytes.map(|byte| format!("{byte:02x}")).chain(parts.iter().cloned()).collect()
}

#[test]
fn curves_are_linearised_and_an_unknown_type_is_counted() {
    let arc = wkb(8, 3, &[-6.0, 39.0, -5.0, 40.0, -4.0, 39.0], &[]);
    let ring = wkb(9, 2, &[], &[arc, wkb(2, 2, &[-4.0, 39.0, -6.0, 39.0], &[])]);
    let surface = wkb(12, 1, &[], &[wkb(10, 1, &[], &[ring])]);
    let text =
        "\"MULTISURFACE (CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (-6 39,-5 40,-4 39),(-4 39,-6 39))))\"";
    let unknown = wkb(25, 1, &[1.0, 2.0], &[]);
    let Scanned { rows, report } =
        read_text("a.csv", format!("id,geom\n1,{surface}\n2,{text}\n3,{unknown}\n"));
    let texts = wkt(&rows);
    assert!(texts[0].starts_with("MULTIPOLYGON (((-6 39,") && texts[0] == texts[1], "{texts:?}");
    let vertices = rows.geometries.shape(0).unwrap().vertices();
    assert!(
        vertices.len() > 80
            && vertices
                .iter()
                .all(|at| ((at.lon + 5.0).hypot(at.lat - 39.0) - 1.0).abs() < 1e-9 && at.lat >= 39.0)
    );
    assert!(report.skipped == 1 && report.warnings()[0].contains("type 25"), "{:?}", report.warnings());
}

#[test]
fn grouped_digits_in_eastings_are_read_or_refused() {
    for text in [
        "easting,northing\n\"530,000\",\"180,000\"\n",
        "easting,northing\n\"530,000.0\",180 000\n",
        "easting;northing;size\n530.000;180.000;1,5\n",
        "easting;northing\n530.000,0;180.000,0\n",
    ] {
        let rows = read_text_with("a.csv", text, &british()).rows;
        assert_at(&rows, LONDON, 0.1);
        assert_eq!(super::tables::column(&rows, "easting")[0].trim_end_matches(".0"), "530000");
    }
    assert_refused_text("a.csv", "easting;northing\n530.034;180.381\n", &british(), "grouped digits");
    assert_eq!(wkt(&read_text("a.csv", "lon;lat\n1,234;51,507\n").rows), ["POINT (1.234 51.507)"]);
}

#[test]
fn eastings_and_northings_of_zero_are_reported() {
    let Scanned { report, .. } = read_text_with("a.csv", "x,y\n530000,180000\n0,0\n", &british());
    assert_eq!(report.warnings(), ["1 row at 0,0"]);
}

#[test]
fn a_crs_is_found_wherever_a_file_names_it() {
    let point =
        r#"{"type":"Feature","properties":{},"geometry":{"type":"Point","coordinates":[530000,180000]}}"#;
    let many = vec![point; 20_000].join(",");
    let ewkb = wkb(1 | 1 << 29, 27_700, &[530_000.0, 180_000.0], &[]);
    for (name, text) in [
        ("a.geojson", format!(r#"{{"crs":{{"type":"EPSG","properties":{{"code":"27700"}}}},"features":[{point}]}}"#)),
        ("a.geojson", format!(r#"{{"features":[{many}],"crs":{{"properties":{{"name":"urn:ogc:def:crs:EPSG::27700"}}}}}}"#)),
        ("a.json", r#"{"features":[{"attributes":{},"geometry":{"x":530000,"y":180000,"spatialReference":{"wkid":27700}}}]}"#.into()),
        ("a.csv", format!("id,geom\n1,{ewkb}\n")),
    ] {
        assert_at(&read_text(name, text).rows, LONDON, 0.1);
    }
    let mixed = read_text("a.csv", "id,geom\n1,SRID=27700;POINT(530000 180000)\n2,SRID=4326;POINT(1 2)\n");
    assert!(mixed.report.warnings()[0].contains("SRID is 4326"));
}

/// Writes two points, of which the second is withheld, with a CRS as GeoTIFF keys or as WKT.
fn las_file(minor: u8, [x, y]: [f64; 2], keys: &[[u16; 2]], wkt: &str) -> Vec<u8> {
    let mut builder = las::Builder::from((1, minor.min(4)));
    builder.point_format = las::point::Format::new(if minor < 4 { 1 } else { 6 }).unwrap();
    (builder.transforms.x.offset, builder.transforms.y.offset) = (x, y);
    let words = [1, 1, 0, keys.len() as u16]
        .into_iter()
        .chain(keys.iter().flat_map(|&[id, value]| [id, 0, 1, value]));
    let (record_id, data) = if wkt.is_empty() {
        (34_735, words.flat_map(u16::to_le_bytes).collect())
    } else {
        (2112, wkt.into())
    };
    builder.vlrs.push(las::Vlr { user_id: "LASF_Projection".into(), record_id, data, ..Default::default() });
    // Version 1.5 has 18 more bytes in its header.
    builder.padding = vec![0; if minor == 5 { 18 } else { 0 }];
    let mut writer =
        las::Writer::new(std::io::Cursor::new(Vec::new()), builder.into_header().unwrap()).unwrap();
    for is_withheld in [false, true] {
        writer
            .write_point(las::Point { x, y, is_withheld, gps_time: Some(0.0), ..Default::default() })
            .unwrap();
    }
    let mut bytes = writer.into_inner().unwrap().into_inner();
    bytes[25] = minor;
    bytes
}

#[test]
fn las_keys_compound_systems_withheld_points_and_version_1_5_follow_the_specification() {
    // The middle of UTM zone 15N at 45° north.
    let (metres, expected) = ([500_000.0, 4_982_950.4], LonLat { lon: -93.0, lat: 45.0 });
    let compound = r#"COMPD_CS["",PROJCS["",UNIT["metre",1],AUTHORITY["EPSG","26915"]],VERT_CS["",AUTHORITY["EPSG","5703"]]]"#;
    let folder = tempdir().unwrap();
    for bytes in [
        las_file(
            2,
            metres.map(|length| length * 3937.0 / 1200.0),
            &[[1024, 1], [3072, 26_915], [3076, 9003]],
            "",
        ),
        las_file(2, metres, &[[1024, 1], [2048, 4269], [3072, 32_767], [3074, 16_015], [3076, 9001]], ""),
        las_file(4, metres, &[], compound),
        las_file(5, metres, &[], compound),
    ] {
        fs::write(folder.path().join("a.las"), bytes).unwrap();
        let Scanned { rows, report } = read(&open(folder.path().join("a.las")));
        assert_at(&rows, expected, 1.0);
        assert!(rows.len() == 1 && report.warnings()[0].contains("withheld"));
    }
}

#[test]
fn coordinates_are_found_in_one_column_between_spaces_and_after_row_names() {
    for text in [
        "id,Location\n1,\"(2.5, 1.5)\"\n",
        "id,lon_lat\n1,\"1.5,2.5\"\n",
        "Location\n\"2.5, 1.5\"\n",
        "id,route\n1,\"{\"\"type\"\":\"\"Point\"\",\"\"coordinates\"\":[1.5,2.5]}\"\n",
        "  lon   lat  name\n  1.5   2.5  \"a b\"\n",
        "1.5 2.5 7.25\n",
        "id,geometry\n1,\"c(1.5, 2.5)\"\n",
        "\"lat\",\"lon\"\n\"1\",2.5,1.5\n",
        "id,x_lon,y_lat\n1,1:30:00,2:30:00\n",
        "name\tlon\tlat\n\"Big tree\t1.5\t2.5\n",
    ] {
        assert_eq!(wkt(&read_text("a.csv", text).rows), ["POINT (1.5 2.5)"], "{text}");
    }
}

#[test]
fn a_header_can_name_a_hemisphere_and_an_unnamed_last_column_shifts_nothing() {
    assert_eq!(wkt(&read_text("a.csv", "Lat (N),Long (W)\n40.5,74.2\n").rows), ["POINT (-74.2 40.5)"]);
    assert_eq!(read_text("a.csv", "id,lat,lon\n1,50.5,10.5,7\n2,51.5,11.5,8\n").report.skipped, 2);
}

#[test]
fn long_edges_keep_their_course_on_a_projection() {
    let bounds = |code: u32, [west, south, east, north]: [f64; 4]| {
        let ring = format!("{west} {south},{east} {south},{east} {north},{west} {north},{west} {south}");
        let rows = read_text("a.csv", format!("id,wkt\n1,\"SRID={code};POLYGON(({ring}))\"\n")).rows;
        rows.geometries.bounds(0).unwrap().to_array().map(|degrees| degrees.round() as i32)
    };
    assert_eq!(bounds(3031, [-2e6, -2e6, 2e6, 2e6]), [-180, -90, 180, -64]);
    assert_eq!(bounds(3832, [-3e6, -2e6, 14e6, 2e6]), [123, -18, -84, 18]);
}
