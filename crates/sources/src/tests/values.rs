//! Values that must come through reading, merging and writing as they were.

use std::fs;
use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use mapsieve_core::Progress;
use mapsieve_formats::{Geometries, Rows};
use mapsieve_geo::LonLat;
use mapsieve_io::SourceOptions;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::LogicalType;
use shapefile::dbase;
use tempfile::tempdir;

use super::tables::{Scanned, column, open, open_with, read, read_text, read_text_with, write};

fn encoded_as(label: &str) -> SourceOptions {
    SourceOptions { encoding: label.parse().ok(), ..Default::default() }
}

fn one_row(columns: Vec<(Field, ArrayRef)>) -> Rows {
    let (fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let point = Geometries::from_points(vec![LonLat { lon: 1.0, lat: 2.0 }]);
    Rows::new(0, point, Arc::new(Schema::new(fields)), columns).unwrap()
}

fn plain(name: &str, column: impl Array + 'static) -> (Field, ArrayRef) {
    (Field::new(name, column.data_type().clone(), true), Arc::new(column))
}

#[test]
fn types_and_zones_survive_an_export_to_parquet_and_a_sort() {
    let extension = |(field, column): (Field, ArrayRef), name: &str| {
        let metadata = [("ARROW:extension:name", name), ("ARROW:extension:metadata", "")];
        let kept = metadata.into_iter().take(1 + usize::from(name == "arrow.json"));
        (
            field.with_metadata(
                kept.map(|(key, value)| (key.to_string(), value.to_string()))
                    .collect::<std::collections::HashMap<_, _>>(),
            ),
            column,
        )
    };
    let rows = one_row(vec![
        plain("zoned", TimestampSecondArray::from(vec![1_704_114_000]).with_timezone("America/New_York")),
        plain("day", Date64Array::from(vec![86_400_000])),
        plain("clock", Time32SecondArray::from(vec![3600])),
        plain("span", DurationMillisecondArray::from(vec![1500])),
        extension(
            plain("key", FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap()),
            "arrow.uuid",
        ),
        extension(plain("more", StringArray::from(vec!["[1]"])), "arrow.json"),
    ]);
    let folder = tempdir().unwrap();
    let [exported, sorted, text] = ["a.parquet", "b.parquet", "a.csv"].map(|name| folder.path().join(name));
    write(&exported, &rows);
    mapsieve_formats::sort(&open(&exported), &sorted, &Progress::default()).unwrap();
    let back = read(&open(&sorted)).rows;
    let zoned = DataType::Timestamp(TimeUnit::Millisecond, Some("America/New_York".into()));
    let kinds: Vec<_> =
        back.attributes.columns().iter().take(4).map(|column| column.data_type().clone()).collect();
    assert_eq!(
        kinds,
        [
            zoned,
            DataType::Date32,
            DataType::Time32(TimeUnit::Millisecond),
            DataType::Duration(TimeUnit::Millisecond)
        ]
    );
    let file = ParquetRecordBatchReaderBuilder::try_new(fs::File::open(&sorted).unwrap()).unwrap();
    let logical = |leaf| file.parquet_schema().column(leaf).logical_type_ref().cloned();
    assert!(matches!(
        [0, 1, 2, 4, 5].map(logical),
        [
            Some(LogicalType::Timestamp { .. }),
            Some(LogicalType::Date),
            Some(LogicalType::Time { .. }),
            Some(LogicalType::Uuid),
            Some(LogicalType::Json)
        ]
    ));
    write(&text, &back);
    let line = "2024-01-01T08:00:00-05:00,1970-01-02,01:00:00,PT1.5S,abababab-abab-abab-abab-abababababab,[1],POINT (1 2)";
    assert_eq!(fs::read_to_string(text).unwrap().lines().nth(1), Some(line));
}

#[test]
fn times_in_text_say_which_zone_and_order_they_were_read_in() {
    let text = "lon,lat,at,day,either\n1,2,2024-01-01T23:00-05:00,03/04/2023 6:15 PM,01/02/2024\n\
        1,2,2024-01-01T23:00Z,03/15/2023 12:05 AM,03/02/2024\n";
    let Scanned { rows, report } = read_text("a.csv", text);
    assert_eq!(column(&rows, "at")[0], "2024-01-02T04:00:00Z");
    assert_eq!(column(&rows, "day"), ["2023-03-04T18:15:00", "2023-03-15T00:05:00"]);
    assert_eq!(column(&rows, "either"), ["01/02/2024", "03/02/2024"]);
    let warnings = report.warnings();
    assert!(
        warnings[0].contains("'at'")
            && warnings[0].contains("in UTC")
            && warnings[1].contains("'either' stays text"),
        "{warnings:?}"
    );
}

#[test]
fn padding_is_no_part_of_a_value_and_serial_dates_are_pointed_out() {
    let Scanned { rows, report } =
        read_text("a.csv", ", lon, lat, name, day\n, 1, 2, \"Bar, old\", 45366\n, 1, 2, Hut, 45367\n");
    assert_eq!(
        (column(&rows, "name"), rows.attributes.num_columns()),
        (vec!["Bar, old".into(), "Hut".into()], 4)
    );
    assert!(report.warnings()[0].contains("spreadsheet's dates"));
}

#[test]
fn codes_and_long_integers_are_kept_in_exports_and_across_files() {
    let folder = tempdir().unwrap();
    let rows = read_text("a.csv", "lon,lat,lot,version,fare\n1,2,1E5,1.10,2.50\n1,2,12,1.1,3.00\n").rows;
    write(&folder.path().join("out.csv"), &rows);
    let written = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert!(written.contains("1,2,1E5,1.10,2.50,") && written.contains("1,2,12,1.1,3.00,"), "{written}");

    let (texts, tables) = (tempdir().unwrap(), tempdir().unwrap());
    fs::write(texts.path().join("a.csv"), "lon,lat,n,day\n1,2,9007199254740993,01/02/2024\n").unwrap();
    fs::write(texts.path().join("b.csv"), "lon,lat,n,day\n1,2,0.5,13/02/2024\n").unwrap();
    write(
        &tables.path().join("a.parquet"),
        &one_row(vec![plain("n", Int64Array::from(vec![9_007_199_254_740_993]))]),
    );
    write(&tables.path().join("b.parquet"), &one_row(vec![plain("n", Float64Array::from(vec![0.5]))]));
    for folder in [&texts, &tables] {
        assert_eq!(column(&read(&open(folder)).rows, "n"), ["9007199254740993", "0.5"]);
    }
    assert_eq!(column(&read(&open(&texts)).rows, "day"), ["2024-02-01", "2024-02-13"]);
}

#[test]
fn text_that_is_not_unicode_is_decoded_on_request_and_reported_otherwise() {
    let late = ["lon,lat,name\n", &"1,2,plain\n".repeat(200_000), "1,2,"].concat();
    let json = r#"{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},"properties":{"name":""#;
    for (name, bytes, label, expected) in [
        ("a.csv", [late.as_bytes(), b"caf\xe9\n"].concat(), "windows-1252", "café"),
        ("a.geojson", [json.as_bytes(), b"\x95\x5c\"}}"].concat(), "shift_jis", "表"),
    ] {
        let Scanned { rows, report } = read_text_with(name, &bytes, &encoded_as(label));
        assert!(column(&rows, "name").last().unwrap() == expected && report.warnings().is_empty());
    }
    for (name, bytes) in [
        ("a.csv", [late.as_bytes(), b"caf\xe9\n"].concat()),
        ("a.geojson", [json.as_bytes(), b"\xe9\"}}"].concat()),
    ] {
        assert!(read_text(name, bytes).report.warnings()[0].contains("--encoding"));
    }
}

#[test]
fn a_dbf_follows_its_declared_code_page_and_leaves_out_deleted_rows() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.shp");
    let table = dbase::TableWriterBuilder::new().add_character_field("name".try_into().unwrap(), 2);
    let mut writer = shapefile::Writer::from_path(&path, table).unwrap();
    for name in ["##", "@@"] {
        let mut record = dbase::Record::default();
        record.insert("name".into(), name.to_string().into());
        writer.write_shape_and_record(&shapefile::Point::new(1.0, 2.0), &record).unwrap();
    }
    drop(writer);
    let mut dbf = fs::read(path.with_extension("dbf")).unwrap();
    let at = dbf.windows(2).position(|bytes| bytes == b"@@").unwrap();
    dbf[at - 4] = b'*';
    let mut read_as = |driver: u8, bytes: &[u8], options: &SourceOptions| {
        dbf[29] = driver;
        dbf[at..at + 2].copy_from_slice(bytes);
        fs::write(path.with_extension("dbf"), &dbf).unwrap();
        let Scanned { rows, report } = read(&open_with(&path, options));
        (column(&rows, "name").join("|"), report.warnings().concat().contains("--encoding"))
    };
    for (driver, bytes, text) in
        [(0x01, b"\x9b ", "¢"), (0x02, b"\x9b ", "ø"), (0x78, b"\xa4\xa4", "中"), (0xcc, b"\xe0 ", "ą")]
    {
        assert_eq!(read_as(driver, bytes, &SourceOptions::default()), (text.into(), false));
    }
    assert_eq!(read_as(0, "é".as_bytes(), &SourceOptions::default()), ("Ã©".into(), true));
    assert_eq!(read_as(0, "é".as_bytes(), &encoded_as("utf-8")), ("é".into(), false));
}

#[test]
fn one_column_does_not_change_what_another_says() {
    let mixed = read_text("a.csv", "lon;lat;depth;price\n10.51;50.52;1.234;9,5\n").rows;
    assert_eq!([column(&mixed, "depth"), column(&mixed, "price")].concat(), ["1.234", "9.5"]);
    let text = "lon,lat,floors,name,at\n1.5,2.5,\"1,2\",\"Big\" Joe,2024-01-01 10:00:00 CET\n";
    let rows = read_text("a.csv", text).rows;
    assert_eq!(
        ["floors", "name", "at"].map(|name| column(&rows, name)).concat(),
        ["1,2", "\"Big\" Joe", "2024-01-01T09:00:00Z"]
    );
    let Scanned { rows, report } = read_text("a.csv", "lon;lat;people\n1,5;2,5;1.234\n");
    assert!(column(&rows, "people") == ["1234"] && report.warnings()[0].contains("read as 1234"));
}
