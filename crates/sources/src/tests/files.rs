use std::fmt::Write as _;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::builder::{Int32Builder, ListBuilder};
use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use mapsieve_core::{ErrorKind, Progress};
use mapsieve_formats::write::Writer;
use mapsieve_formats::*;
use mapsieve_geo::{LonLat, morton};
use mapsieve_io::SourceOptions;
use mapsieve_mesh::{Kind, read_parts};
use tempfile::tempdir;

use super::tables::{Scanned, column, open, open_with, read, read_text, wkt, write};

/// Makes numbered points on a diagonal.
fn diagonal(count: u32) -> Rows {
    let at = |row| f64::from(row) / f64::from(count) * 80.0 + 1.0;
    let ids: ArrayRef = Arc::new(arrow_array::UInt32Array::from_iter_values(0..count));
    Rows {
        first_row: 0,
        geometries: Geometries::from_points(
            (0..count).map(|row| LonLat { lon: at(row), lat: at(row) }).collect(),
        ),
        attributes: RecordBatch::try_from_iter([("id", ids)]).unwrap(),
    }
}

const SHAPES: [&str; 8] = [
    "POINT (0.30000000000000004 -2)",
    "",
    "LINESTRING (0 0,1 1)",
    "POLYGON ((0 0,4 0,4 4,0 0),(2 1,3 2,3 1,2 1))",
    "MULTIPOINT ((1 2),(3 4))",
    "MULTILINESTRING ((0 0,1 1),(2 2,3 3))",
    "MULTIPOLYGON (((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))",
    "GEOMETRYCOLLECTION (POINT (1 2),GEOMETRYCOLLECTION (LINESTRING (0 0,1 1)))",
];

fn every_shape() -> Rows {
    let mut text = String::from("id,note,geometry\n");
    for (row, shape) in SHAPES.iter().enumerate() {
        writeln!(text, "{},\"é \"\"{row}\"\",\n\",\"{shape}\"", 9_007_199_254_740_993 + row).unwrap();
    }
    read_text("shapes.csv", text).rows
}

#[test]
fn every_writer_keeps_every_shape_and_value() {
    let (folder, rows) = (tempdir().unwrap(), every_shape());
    assert_eq!(wkt(&rows), SHAPES);
    assert_eq!(column(&rows, "id")[0], "9007199254740993");
    for extension in ["csv", "geojson", "fgb", "parquet"] {
        let path = folder.path().join("out").with_extension(extension);
        write(&path, &rows);
        let Scanned { rows: back, report } = read(&open(&path));
        assert_eq!(wkt(&back), SHAPES, "{extension}");
        let names = |rows: &Rows| {
            rows.attributes.schema().fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>()
        };
        assert_eq!(
            (names(&back), back.attributes.columns()),
            (names(&rows), rows.attributes.columns()),
            "{extension}"
        );
        assert!(report.skipped == 1 && matches!(report.first_skipped, Some((1, _))), "{report:?}");
    }
}

#[test]
fn heights_measures_times_and_lists_survive_an_export() {
    let folder = tempdir().unwrap();
    let mut rows = read_text("z.csv", "wkt\nPOINT ZM (1 2 3 4)\n").rows;
    let mut lists = ListBuilder::new(Int32Builder::new());
    lists.append_value([Some(1), None]);
    let time = TimestampMicrosecondArray::from(vec![1_700_000_000_123_456]).with_timezone("UTC");
    let columns: [(_, ArrayRef); 2] = [("time", Arc::new(time)), ("list", Arc::new(lists.finish()))];
    rows.attributes = RecordBatch::try_from_iter(columns).unwrap();
    for extension in ["csv", "geojson", "fgb", "parquet"] {
        let path = folder.path().join("out").with_extension(extension);
        write(&path, &rows);
        let back = read(&open(&path)).rows;
        assert_eq!(
            wkt(&back),
            [if extension == "geojson" { "POINT Z (1 2 3)" } else { "POINT ZM (1 2 3 4)" }]
        );
        assert_eq!(back.attributes["time"].as_ref(), rows.attributes["time"].as_ref(), "{extension}");
        assert_eq!(column(&back, "list"), ["[1,null]"]);
    }
}

#[test]
fn formulas_stay_text_in_csv() {
    let folder = tempdir().unwrap();
    let mut rows = diagonal(3);
    let text: ArrayRef = Arc::new(StringArray::from(vec!["=1+1", " @SUM(A1)", "-5"]));
    rows.attributes = RecordBatch::try_from_iter([("+name", text)]).unwrap();
    write(&folder.path().join("out.csv"), &rows);
    assert_eq!(
        column(&read(&open(folder.path().join("out.csv"))).rows, "'+name"),
        ["'=1+1", "' @SUM(A1)", "-5"]
    );
}

#[test]
fn an_unfinished_write_leaves_the_old_file_and_nothing_else() {
    let (folder, rows) = (tempdir().unwrap(), diagonal(3));
    let path = folder.path().join("out.parquet");
    fs::write(&path, "old").unwrap();
    Writer::create(&path, rows.attributes.schema()).unwrap().write(&rows).unwrap();
    assert!(
        Writer::create(&path.with_extension("xlsx"), rows.attributes.schema())
            .is_err_and(|error| *error.kind() == ErrorKind::Usage)
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn csv_as_people_save_it_gives_the_same_rows() {
    let clean =
        read_text("a.csv", "lon,lat,day,size\n0.00001,51.5,2024-12-31,1.5\n-120.25,-3,2024-01-02,2\n").rows;
    let utf16 = "\u{feff}lon\tlat\tday\tsize\r\n0.00001\t51.5\t2024/12/31\t1.5\r\n-120.25\t-3\t2024/1/2\t2"
        .encode_utf16();
    for text in [
        "\u{feff}Export;;;\r\n;;;\r\nLAT;Lon;day;size;\r\n51,5;1e-5;31.12.2024;1,5;\r\n;;;\r\n-3;-120,25;2.1.2024;2;\r\n".into(),
        "lat, long, day, size\r51.5, 1E-5, 2024-12-31, 1.5\r\r-3, -120.25, 2024-01-02, 2".into(),
        utf16.flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
    ] {
        let Scanned { rows, report } = read_text("a.csv", text);
        assert_eq!((wkt(&rows), report.skipped), (wkt(&clean), 0));
        for name in ["day", "size"] {
            assert_eq!(rows.attributes[name].as_ref(), clean.attributes[name].as_ref());
        }
    }
    assert_eq!(wkt(&read_text("a.csv", "a,51.5,0.00001\nb,-3,-120.25\n").rows), wkt(&clean));
}

#[test]
fn unusable_rows_keep_their_place_and_are_counted() {
    let Scanned { rows, report } =
        read_text("a.csv", "id,lon,lat\n0,1,2\n1,east,2\n2,,\n3,NaN,1\n4,1,95\n5,0,0\n6,3,4\n");
    assert_eq!(wkt(&rows), ["POINT (1 2)", "", "", "", "", "POINT (0 0)", "POINT (3 4)"]);
    assert_eq!(rows.geometries.extent().map(mapsieve_geo::Extent::as_written), "0,0,3,4".parse().ok());
    assert_eq!((report.rows, report.skipped, report.at_origin), (7, 4, 1));
    let (row, reason) = report.first_skipped.unwrap();
    assert_eq!((row, reason.to_string()), (1, "its 'lon' is 'east', which is no number".into()));
}

#[test]
fn geojson_is_read_in_every_arrangement() {
    let a = r#"{"type":"Feature","id":7,"properties":{"n":NaN,"s":"NaN \"}"},"geometry":{"coordinates":[1,2],"type":"Point"}}"#;
    let b = r#"{"geometry":{"type":"LineString","coordinates":[[0,0],[1e0,1]]},"properties":{"n":1.5},"type":"Feature"}"#;
    for text in [
        format!("\u{feff}{{\"features\":[{a},\r\n{b}],\"type\":\"FeatureCollection\"}}"),
        format!("{a}\n\n{b}\n"),
        format!("\u{1e}{a}\n\u{1e}{b}"),
        format!("[{a},{b}]"),
    ] {
        let rows = read_text("a.geojson", text).rows;
        assert_eq!(wkt(&rows), ["POINT (1 2)", "LINESTRING (0 0,1 1)"]);
        assert_eq!(
            ["n", "s", "id"].map(|name| column(&rows, name)),
            [["∅", "1.5"], ["NaN \"}", "∅"], ["7", "∅"]]
        );
    }
}

#[test]
fn rows_keep_their_numbers_across_pieces_and_a_late_value_widens_its_column() {
    let mut text = String::from("id,late,padding,lon,lat\n");
    let padding = "x\n".repeat(200);
    for row in 0..8000 {
        writeln!(text, "{row},{},\"{padding}\",1,2", if row == 7999 { "word" } else { "1" }).unwrap();
    }
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("a.csv"), text).unwrap();
    let (dataset, runs, progress) =
        (open(folder.path().join("a.csv")), AtomicUsize::new(0), Progress::default());
    let check = |rows: Rows| {
        assert_eq!(column(&rows, "id")[0], rows.first_row.to_string());
        runs.fetch_add(1, Ordering::Relaxed);
        Ok(())
    };
    assert_eq!(dataset.scan(Columns::Only(&[0]), &progress, &check).unwrap().rows, 8000);
    assert!(runs.load(Ordering::Relaxed) > 2);
    assert_eq!(column(&read(&dataset).rows, "late")[7999], "word");
    let cancel = |_| {
        progress.cancelled.store(true, Ordering::Relaxed);
        Ok(())
    };
    assert!(
        dataset
            .scan(Columns::None, &progress, &cancel)
            .is_err_and(|error| *error.kind() == ErrorKind::Cancelled)
    );
}

#[test]
fn a_partitioned_folder_is_one_layer_without_its_bad_file() {
    let folder = tempdir().unwrap();
    for (name, text) in [
        ("city=New%20York/a.csv", "lon,lat,Size\n1,2,3\n"),
        ("city=Oslo/b.csv", "LAT,LON,size,extra\n4,3,0.5,x\n"),
        ("city=Oslo/c.csv", ""),
        ("_temporary/d.csv", "lon,lat\n9,9\n"),
    ] {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    for path in [folder.path().into(), folder.path().join("city=*/*.csv")] {
        let Scanned { rows, report } = read(&open(path));
        assert_eq!(wkt(&rows), ["POINT (1 2)", "POINT (3 4)"]);
        let columns = ["Size", "extra", "city"].map(|name| column(&rows, name));
        assert_eq!(columns, [["3.0", "0.5"], ["∅", "x"], ["New York", "Oslo"]]);
        assert!(matches!(&report.skipped_files[..], [file] if file.name.ends_with("c.csv")));
    }
}

#[test]
fn a_table_offers_each_of_its_pairs() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("trips.arrow");
    let values = |value| Arc::new(Float64Array::from(vec![Some(value), None])) as ArrayRef;
    let names = ["pickup_lon", "pickup_lat", "dropoff_lon", "dropoff_lat"];
    let batch = RecordBatch::try_from_iter(names.into_iter().zip([1.0, 2.0, 3.0, 4.0].map(values))).unwrap();
    let mut writer =
        arrow_ipc::writer::FileWriter::try_new(fs::File::create(&path).unwrap(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.finish().unwrap();
    let (dataset, mut options) = (open(&path), SourceOptions::default());
    assert_eq!(wkt(&read(&dataset).rows), ["POINT (1 2)", ""]);
    dataset.columns().offered[1].apply(&mut options);
    assert_eq!(wkt(&read(&open_with(&path, &options)).rows), ["POINT (3 4)", ""]);
}

#[test]
fn geoparquet_without_a_crs_is_degrees_and_with_a_null_one_is_guessed() {
    let folder = tempdir().unwrap();
    let open_point = |crs: &str, x: f64| {
        let (path, wkb) =
            (folder.path().join("a.parquet"), [&[1, 1, 0, 0, 0][..], &x.to_le_bytes(), &[0; 8]].concat());
        let point = || Arc::new(arrow_array::BinaryArray::from_vec(vec![&wkb])) as ArrayRef;
        let batch = RecordBatch::try_from_iter([("other", point()), ("main", point())]).unwrap();
        let geo = format!(
            r#"{{"primary_column":"main","columns":{{"other":{{"encoding":"WKB"}},"main":{{"encoding":"WKB"{crs}}}}}}}"#
        );
        let mut writer =
            parquet::arrow::ArrowWriter::try_new(fs::File::create(&path).unwrap(), batch.schema(), None)
                .unwrap();
        writer.append_key_value_metadata(parquet::file::metadata::KeyValue::new("geo".into(), geo));
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        open(path)
    };
    let says_degrees =
        |dataset: &Dataset| dataset.notes().iter().any(|note| note.contains("taken as degrees"));
    assert_eq!(open_point("", 10.0).columns().chosen, Some(Location::Geometry("main".into())));
    assert!(!says_degrees(&open_point("", 10.0)) && says_degrees(&open_point(r#","crs":null"#, 10.0)));
    assert!(open_point(r#","crs":null"#, 1e6).crs().is_err_and(|error| *error.kind() == ErrorKind::NeedsCrs));
    let projected = open_point(r#","crs":{"id":{"authority":"EPSG","code":3857}}"#, 1_113_194.908);
    assert!((read(&projected).rows.geometries.point(0).unwrap().lon - 10.0).abs() < 1e-8);
}

/// Reads a box near the diagonal's end over HTTP, and checks that most of the file is not fetched.
fn assert_reads_little(bytes: Vec<u8>, name: &str, count: u32) {
    let (length, bbox) = (bytes.len(), "80,80,80.5,80.5".parse().unwrap());
    let sent = Arc::new(AtomicUsize::new(0));
    let counted = sent.clone();
    let server = mapsieve_io::loopback::Server::start(move |request| {
        let answer = request.range_of(&bytes, "1");
        let (_, _, body) = &answer;
        counted.fetch_add(body.len(), Ordering::Relaxed);
        answer
    });
    let url = format!("{}/{name}", server.url);
    let Scanned { rows, report } =
        read(&open_with(url, &SourceOptions { bbox: Some(bbox), ..Default::default() }));
    assert_eq!(rows.geometries.touching(bbox).len(), diagonal(count).geometries.touching(bbox).len());
    assert!(
        report.rows < u64::from(count) / 4 && sent.load(Ordering::Relaxed) < length / 4,
        "{report:?} {sent:?}"
    );
}

#[test]
fn row_groups_outside_a_box_are_not_fetched() {
    let folder = tempdir().unwrap();
    write(&folder.path().join("a.parquet"), &diagonal(140_000));
    assert_reads_little(fs::read(folder.path().join("a.parquet")).unwrap(), "a.parquet", 140_000);
}

#[test]
fn flatgeobuf_features_outside_a_box_are_not_fetched() {
    use flatgeobuf::geozero::{FeatureProcessor, GeomProcessor};
    let mut writer = flatgeobuf::FgbWriter::create("a", flatgeobuf::GeometryType::Point).unwrap();
    for at in diagonal(100_000).geometries.as_points().unwrap() {
        writer
            .point_begin(0)
            .and_then(|()| writer.xy(at.lon, at.lat, 0))
            .and_then(|()| writer.feature_end(0))
            .unwrap();
    }
    let mut bytes = Vec::new();
    writer.write(&mut bytes).unwrap();
    assert_reads_little(bytes, "a.fgb", 100_000);
}

#[test]
fn a_sorted_file_is_in_morton_order_and_says_so() {
    let (folder, mut order) = (tempdir().unwrap(), (0..1000).collect::<Vec<_>>());
    let (input, output) = (folder.path().join("in.parquet"), folder.path().join("out.parquet"));
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    write(&input, &diagonal(1000).take(&order).unwrap());
    sort(&open(&input), &output, &Progress::default()).unwrap();
    assert!(open(&output).is_morton_ordered() && !open(&input).is_morton_ordered());
    let rows = read(&open(&output)).rows;
    assert!(shapes::Drawable::of(&rows.geometries).points.into_iter().map(morton::encode).is_sorted());
    let ids: Vec<u32> = column(&rows, "id").iter().map(|id| id.parse().unwrap()).collect();
    assert_eq!((ids.len(), wkt(&rows)), (1000, wkt(&diagonal(1000).take(&ids).unwrap())));
}

#[test]
fn batches_name_the_row_of_every_part() {
    let rows = every_shape();
    let drawable = shapes::Drawable::of(&rows.geometries);
    assert_eq!((drawable.points.len(), drawable.shapes.len()), (1, 6));
    let rows_of = |kind| {
        let mut rows = std::collections::BTreeSet::new();
        for batch in drawable.blocks.iter().map(|block| &block.batch) {
            for chunk in batch.chunks.iter().filter(|chunk| chunk.kind == kind) {
                rows.extend(
                    read_parts(&batch.words, chunk.words.start, chunk.parts, kind.stride())
                        .into_iter()
                        .map(|(_, _, row)| row),
                );
            }
        }
        Vec::from_iter(rows)
    };
    assert_eq!(Kind::ALL.map(rows_of), [vec![1, 4], vec![0, 1, 3, 4, 5], vec![2, 5]]);
}

#[test]
fn shapefile_text_follows_its_code_page_and_holes_find_their_rings() {
    use shapefile::{Point, Polygon, PolygonRing, dbase};
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.shp");
    let square = |from: f64, to: f64| {
        [(from, from), (from, to), (to, to), (to, from)].map(|(x, y)| Point::new(x, y)).to_vec()
    };
    let rings = vec![
        PolygonRing::Outer(square(0.0, 3.0)),
        PolygonRing::Outer(square(5.0, 6.0)),
        PolygonRing::Inner(square(1.0, 2.0)),
    ];
    let table = dbase::TableWriterBuilder::new().add_character_field("name".try_into().unwrap(), 4);
    let mut record = dbase::Record::default();
    record.insert("name".into(), "@@@".to_string().into());
    shapefile::Writer::from_path(&path, table)
        .unwrap()
        .write_shape_and_record(&Polygon::with_rings(rings), &record)
        .unwrap();
    let mut dbf = fs::read(path.with_extension("dbf")).unwrap();
    let at = dbf.windows(3).position(|bytes| bytes == b"@@@").unwrap();
    dbf[at..at + 3].copy_from_slice(b"\xcc\xe8\xf0");
    fs::write(path.with_extension("dbf"), dbf).unwrap();
    for (code_page, name) in [("1251", "Мир"), ("ISO-8859-1", "Ìèð"), ("UTF-8", "\u{fffd}\u{fffd}\u{fffd}")]
    {
        fs::write(path.with_extension("cpg"), code_page).unwrap();
        let rows = read(&open(&path)).rows;
        assert_eq!(column(&rows, "name"), [name]);
        let rings: Vec<_> =
            rows.geometries.shape(0).unwrap().parts().map(|polygon| polygon.parts().count()).collect();
        assert_eq!(rings, [2, 1]);
    }
}

#[test]
fn geopackage_names_are_not_sql_and_stray_values_widen_their_column() {
    let folder = tempdir().unwrap();
    let point = "x'4750000100000000 0101000000 000000000000f03f 0000000000000040'".replace(' ', "");
    let script = format!(
        r#"CREATE TABLE gpkg_spatial_ref_sys(srs_id, organization, organization_coordsys_id, definition);
        CREATE TABLE gpkg_geometry_columns(table_name, column_name, srs_id);
        INSERT INTO gpkg_geometry_columns VALUES ('a"; --', 'g', 0);
        CREATE TABLE "a""; --"(fid INTEGER PRIMARY KEY, g, "n""" INTEGER, yes BOOLEAN, day DATE);
        INSERT INTO "a""; --" VALUES (9007199254740993, {point}, 'many', 1, '2024-12-31'), (1, NULL, 2, 0, NULL);"#
    );
    rusqlite::Connection::open(folder.path().join("a.gpkg")).unwrap().execute_batch(&script).unwrap();
    let rows = read(&open(folder.path().join("a.gpkg"))).rows;
    assert_eq!(wkt(&rows), ["", "POINT (1 2)"]);
    let columns = ["fid", "n\"", "yes", "day"].map(|name| column(&rows, name));
    assert_eq!(columns, [["1", "9007199254740993"], ["2", "many"], ["false", "true"], ["∅", "2024-12-31"]]);
}
