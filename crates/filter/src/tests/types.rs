//! Decimals, times, zones and nested values. `scripts/compare_duckdb.py` covers far more, against DuckDB itself.

use std::sync::Arc;

use arrow_array::builder::{MapBuilder, StringBuilder};
use arrow_array::types::Int8Type;
use arrow_array::{
    Array, ArrayRef, Decimal128Array, DictionaryArray, DurationSecondArray, Float32Array, Int32Array,
    ListArray, RecordBatch, StringArray, StructArray, Time32SecondArray, TimestampSecondArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;

use super::kept;
use crate::Filter;

/// 2024-03-09 12:00 in New York, where clocks went forward that night.
const NOON: i64 = 1_710_003_600;

fn texts(values: [Option<&str>; 3]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

pub fn table() -> RecordBatch {
    let cents = |values: [i128; 3]| {
        Arc::new(Decimal128Array::from(values.to_vec()).with_precision_and_scale(9, 2).unwrap())
    };
    let named = |name: &str, nulls: Option<Vec<bool>>| {
        let values = texts([Some("a"), Some("b"), Some("c")]);
        let field = Field::new(name, values.data_type().clone(), true);
        StructArray::new(vec![field].into(), vec![values], nulls.map(Into::into))
    };
    let item = Arc::new(Field::new_list_field(named("dataset", None).data_type().clone(), true));
    let sources =
        ListArray::new(item, OffsetBuffer::from_lengths([2, 0, 1]), Arc::new(named("dataset", None)), None);
    let mut tags = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for key in ["name", "ref", "name"] {
        tags.keys().append_value(key);
        tags.values().append_value("x");
        tags.append(true).unwrap();
    }
    let times = TimestampSecondArray::from(vec![NOON, NOON - 5 * 3600, NOON + 86_400]);
    let columns: [(&str, ArrayRef); 15] = [
        ("fare", cents([10, 20, -255])),
        ("tip", cents([20, 10, 0])),
        ("mag", Arc::new(Float32Array::from(vec![4.1, -4.1, 4.2]))),
        ("ny", Arc::new(times.with_timezone("America/New_York"))),
        ("ymd", Arc::new(Int32Array::from(vec![Some(20_241_231), Some(20_240_531), None]))),
        ("t", Arc::new(Time32SecondArray::from(vec![13 * 3600, 8 * 3600, 9 * 3600]))),
        ("clock", texts([Some("13:00"), Some("8:59:59"), Some("25:10")])),
        ("wait", Arc::new(DurationSecondArray::from(vec![60, 5400, 90_000]))),
        ("code", texts([Some("7"), Some("n/a"), Some("")])),
        (
            "kind",
            Arc::new([Some("bar"), None, Some("bar")].into_iter().collect::<DictionaryArray<Int8Type>>()),
        ),
        ("names", Arc::new(named("primary", Some(vec![true, true, false])))),
        ("names.common", texts([None, Some("a"), None])),
        ("sources", Arc::new(sources)),
        ("tags", Arc::new(tags.finish())),
        ("doc", texts([Some(r#"{"a": {"b": "x"}, "n": [1, 2]}"#), Some(r#"{"a": null}"#), None])),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

#[track_caller]
fn assert_keeps(cases: &[(&str, &[usize])]) {
    for &(text, expected) in cases {
        assert_eq!(kept(&table(), text), expected, "{text}");
    }
}

#[test]
fn decimals_and_narrow_floats_keep_their_type_through_arithmetic() {
    assert_keeps(&[
        ("fare + tip = 0.3", &[0, 1]),
        ("fare * 3 = 0.3", &[0]),
        ("round(fare, 1) = -2.6 AND floor(fare) = -3", &[2]),
        ("abs(mag) = 4.1", &[0, 1]),
        ("coalesce(-mag, 0) IN (4.1, 1, 2, 3, 4)", &[1]),
    ]);
}

#[test]
fn a_zone_in_a_literal_counts() {
    assert_keeps(&[
        ("ny = '2024-03-09 12:00:00'", &[0]),
        ("ny = '2024-03-09 12:00:00 UTC'", &[1]),
        ("ny = TIMESTAMP '2024-03-09 12:00 utc'", &[1]),
        ("ny = TIMESTAMPTZ '2024-03-09 17:30+05:30'", &[1]),
        ("ny = '2024-03-09 21:00 Asia/Tokyo'", &[1]),
        ("hour(ny AT TIME ZONE 'UTC') = 17", &[0, 2]),
    ]);
}

#[test]
fn days_follow_the_clock_and_hours_the_time_that_passes() {
    assert_keeps(&[
        ("ny + INTERVAL 1 DAY = '2024-03-10 16:00 UTC'", &[0]),
        ("ny + INTERVAL 24 HOUR = '2024-03-10 13:00'", &[0]),
        ("hour(ny - INTERVAL 1 DAY) = 13", &[2]),
        ("ny - '2024-03-09 12:00' = INTERVAL '1 day 1 hour'", &[2]),
        ("date_trunc('day', ny) = '2024-03-10 05:00 UTC'", &[2]),
        ("wait > INTERVAL 1 HOUR", &[1, 2]),
    ]);
}

#[test]
fn digits_are_a_date_and_times_of_day_are_not_ordered_as_text() {
    assert_keeps(&[
        ("ymd >= '2024-06-01'", &[0]),
        ("month(ymd) = 5 AND ymd = DATE '2024-05-31'", &[1]),
        ("hour(ymd * 1000000 + 235959) = 23", &[0, 1]),
        ("t > '9:00'", &[0]),
        ("clock > '9:00'", &[0, 2]),
        ("clock BETWEEN '8:30' AND '1:00 PM'", &[0, 1]),
    ]);
}

#[test]
fn members_are_reached_and_a_field_with_a_dot_still_is() {
    assert_keeps(&[
        ("names.primary = 'b'", &[1]),
        ("names.primary IS NULL", &[2]),
        ("names.common = 'a'", &[1]),
        ("sources[1].dataset IN ('a', 'c') AND sources[-1].dataset <> 'a'", &[0, 2]),
        ("tags['name'] = 'x'", &[0, 2]),
        ("doc.a.b = 'x' AND doc ->> '$.n[1]' = 2 AND list_contains(doc.n, 1)", &[0]),
        ("doc.a IS NULL", &[1, 2]),
    ]);
}

#[test]
fn a_value_that_is_ruled_out_first_is_no_error() {
    assert_keeps(&[
        ("code <> 'n/a' AND code > 5", &[0]),
        ("code = 'n/a' OR code::INT = 7", &[0, 1]),
        ("CASE WHEN code ~ '^\\d+$' THEN code::INT ELSE 0 END = 0", &[1, 2]),
        ("TRY_CAST(code AS INT) IS NULL", &[1, 2]),
    ]);
    for (text, words) in [("code::INT = 7", "the field 'code' holds 'n/a'"), ("code.a = 'b'", "is no JSON")] {
        let filter = Filter::new(text, &table().schema()).unwrap();
        let error = filter.over(table().project(&filter.columns).unwrap().columns()).err().unwrap();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_dictionary_of_several_runs_keeps_what_plain_text_does() {
    let words = || (0..40_000).map(|row| [Some("1"), Some("22"), None, Some("x"), Some("1")][row % 5]);
    let columns: [(&str, ArrayRef); 3] = [
        ("plain", Arc::new(words().collect::<StringArray>())),
        ("keyed", Arc::new(words().collect::<DictionaryArray<Int8Type>>())),
        ("id", Arc::new(Int32Array::from_iter_values(0..40_000))),
    ];
    let table = RecordBatch::try_from_iter(columns).unwrap().slice(5, 39_990);
    let cases = [
        ("coalesce(@, 'x') = 'x'", 15_996),
        ("id % 5 = 1 AND @ > 5", 7998),
        ("id % 2 = 0 AND @ = '1'", 7998),
    ];
    for (text, count) in cases {
        let [plain, keyed] = ["plain", "keyed"].map(|name| kept(&table, &text.replace('@', name)));
        assert!(plain == keyed && plain.len() == count, "{text}");
    }
}
