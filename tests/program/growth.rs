//! Wide, long and repetitive inputs, under a cap on memory and time.
#![cfg(target_os = "linux")]

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray,
};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::faults::{capped, gzip_bomb};
use crate::support::{Outcome, mapsieve_in};

/// Writes points at 1,1 with more columns, as a writer does that keeps neither statistics nor Arrow's schema.
fn write_parquet(path: &Path, columns: Vec<(String, ArrayRef)>) {
    let ones: ArrayRef = Arc::new(Float64Array::from_value(1.0, columns[0].1.len()));
    let batch = RecordBatch::try_from_iter(
        [("lon".into(), ones.clone()), ("lat".into(), ones)].into_iter().chain(columns),
    )
    .unwrap();
    let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None).build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(fs::File::create(path).unwrap(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

#[test]
fn wide_tables_are_exported_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    for (name, columns, rows, limit) in [("wide", 500, 150_000, 700_000), ("wider", 900, 200, 300_000)] {
        let values: ArrayRef = Arc::new(Int64Array::from_value(7, rows));
        write_parquet(
            &folder.path().join(format!("{name}.parquet")),
            (0..columns).map(|index| (format!("c{index}"), values.clone())).collect(),
        );
        capped(
            folder.path(),
            &format!("-d {limit}"),
            &format!("query {name}.parquet --bbox 0,0,2,2 -o out.parquet"),
        )
        .succeeded();
        assert_eq!(
            capped(folder.path(), "", &format!("query out.parquet --where c{}=7 --count", columns - 1))
                .json(),
            rows
        );
    }
}

#[test]
fn long_values_in_a_dictionary_and_many_columns_of_one_name_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let long = Arc::new(StringArray::from(vec!["a".repeat(40_000)]));
    let values = DictionaryArray::<Int32Type>::new(Int32Array::from_value(0, 60_000), long);
    write_parquet(&folder.path().join("a.parquet"), vec![("text".into(), Arc::new(values))]);
    assert_eq!(
        capped(folder.path(), "", "query a.parquet --where 'strlen(text) = 40000' --count").json(),
        60_000
    );
    fs::write(
        folder.path().join("a.csv"),
        format!("lon,lat{}\n1,2{}\n", ",n".repeat(9000), ",3".repeat(9000)),
    )
    .unwrap();
    assert_eq!(capped(folder.path(), "", "query a.csv --where n_9000=3 --count").json(), 1);
}

#[test]
fn a_row_past_the_limits_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (name, head, body, mebibytes, cause) in [
        ("commas.csv.gz", "lon,lat\n1,2\n3,4", ",", 200, "columns"),
        ("long.csv.gz", "lon,lat,a\n1,2,b\n3,4,", "b", 300, "256 MiB"),
        ("long.geojson.gz", r#"{"type":"Feature","properties":{"a":""#, "b", 300, "256 MiB"),
    ] {
        fs::write(folder.path().join(name), gzip_bomb(head.as_bytes(), body.as_bytes(), mebibytes)).unwrap();
        capped(folder.path(), "", &format!("info {name}")).failed(1, &[cause]);
    }
}

#[test]
fn a_long_ring_is_counted_by_many_areas_without_a_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let vertex = |step: u32| {
        glam::DVec2::from_angle(f64::from(step % 100_000) * std::f64::consts::TAU / 1e5) * 4.5 + 5.0
    };
    let ring: Vec<_> = (0..=100_000).map(vertex).map(|at| format!("{} {}", at.x, at.y)).collect();
    fs::write(folder.path().join("disc.csv"), format!("id,wkt\n1,\"POLYGON (({}))\"\n", ring.join(",")))
        .unwrap();
    let (mut areas, mut points, mut expected) = (String::from("id,wkt\n"), String::from("lon,lat\n"), 0);
    for index in 0..10_000 {
        let [x, y] = [index % 100, index / 100].map(|step| f64::from(step) / 10.0 + 0.013);
        let [right, top] = [x + 0.05, y + 0.05];
        writeln!(areas, "{index},\"POLYGON (({x} {y},{right} {y},{right} {top},{x} {top},{x} {y}))\"")
            .unwrap();
        writeln!(points, "{x},{y}\n{right},{top}").unwrap();
        expected += usize::from((5f64.clamp(x, right) - 5.0).hypot(5f64.clamp(y, top) - 5.0) < 4.5);
    }
    fs::write(folder.path().join("areas.csv"), areas).unwrap();
    fs::write(folder.path().join("points.csv"), points).unwrap();
    capped(folder.path(), "", "query disc.csv --by areas.csv -o out.csv").succeeded();
    assert_eq!(capped(folder.path(), "", "query out.csv --where count=1 --count").json(), expected);
    for (query, count) in [("--bbox 0,0,1,1", 200), ("--nearest 1,1 -k 5", 5)] {
        let mut command = mapsieve_in(folder.path(), &format!("query points.csv {query} --count"));
        assert_eq!(
            Outcome::of(command.env("VK_DRIVER_FILES", "none").env("VK_ICD_FILENAMES", "none")).json(),
            count
        );
    }
}
