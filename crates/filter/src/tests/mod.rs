mod limits;
mod types;

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float32Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampNanosecondArray, TimestampSecondArray, UInt64Array,
};
use mapsieve_core::ErrorKind;
use proptest::prelude::*;

use crate::Filter;

fn kept(table: &RecordBatch, text: &str) -> Vec<usize> {
    let filter = Filter::new(text, &table.schema()).unwrap_or_else(|error| panic!("{text}: {error}"));
    let keeps = filter.over(table.project(&filter.columns).unwrap().columns()).unwrap();
    (0..table.num_rows()).filter(|&row| keeps(row)).collect()
}

/// 2024-03-09 23:30 UTC, a Saturday.
const EVENING: i64 = 1_710_027_000;

fn table() -> RecordBatch {
    let times = vec![Some(EVENING), Some(EVENING + 3600), None];
    let columns: [(&str, ArrayRef); 11] = [
        ("id", Arc::new(Int64Array::from(vec![1 << 53, (1 << 53) + 1, i64::MIN]))),
        ("big", Arc::new(UInt64Array::from(vec![u64::MAX, u64::MAX - 1, 0]))),
        ("Magnitude", Arc::new(Float32Array::from(vec![4.1, f32::NAN, -0.0]))),
        ("depth", Arc::new(Float64Array::from(vec![0.3, 0.1 + 0.2, 7.0]))),
        ("name:en", Arc::new(StringArray::from(vec![Some("Zürich 5%"), Some("O'Hare"), None]))),
        ("open", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None]))),
        ("time", Arc::new(TimestampSecondArray::from(times.clone()))),
        ("tokyo", Arc::new(TimestampSecondArray::from(times).with_timezone("Asia/Tokyo"))),
        (
            "fine",
            Arc::new(TimestampNanosecondArray::from_iter_values(
                [0, 1, 2].map(|tick| EVENING * 1_000_000_000 + tick),
            )),
        ),
        ("date", Arc::new(Date32Array::from(vec![19_791, 19_792, -1]))),
        ("epoch", Arc::new(Int64Array::from(vec![EVENING * 1000, EVENING + 3600, 0]))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn values_compare_exactly_and_times_as_they_are_stored() {
    let cases: [(&str, &[usize]); 24] = [
        ("id = 9007199254740993", &[1]),
        ("id > 9007199254740992.0", &[1]),
        ("id = -9223372036854775808 OR big = 18446744073709551615", &[0, 2]),
        ("big - 1 IN (18446744073709551613, -1)", &[1, 2]),
        ("magnitude = 4.1", &[0]),
        ("MAGNITUDE IS NULL OR magnitude = 0", &[1, 2]),
        ("depth > 0.3 AND depth / 2 < 3.6", &[1, 2]),
        ("depth / 0 IS NULL AND depth == '7'", &[2]),
        (r#""name:en" ILIKE 'z_R%'"#, &[0]),
        (r#""name:en" LIKE '%!%' ESCAPE '!'"#, &[0]),
        (r#"contains("name:en", '''') OR coalesce("name:en", 'x') = 'x'"#, &[1, 2]),
        ("open", &[0]),
        ("open IS NOT TRUE", &[1, 2]),
        ("time >= '2024-03-10'", &[1]),
        ("time = TIMESTAMP '2024-03-09 23:30' AND hour(time) = 23 AND weekday(time) = 6", &[0]),
        ("EXTRACT(HOUR FROM tokyo) = 8 AND EXTRACT(DOW FROM tokyo) = 0", &[0]),
        ("tokyo = '2024-03-10 09:30'", &[1]),
        ("tokyo = '2024-03-10T01:30:00+01:00'", &[1]),
        ("fine > '2024-03-09T23:30:00.000000001'", &[2]),
        ("date = DATE '2024-03-09' OR date < '1970-01-01'", &[0, 2]),
        ("date = CAST(time AS DATE)", &[0, 1]),
        ("time - fine > INTERVAL '59 minutes' AND time - INTERVAL 1 DAY < date", &[1]),
        ("epoch BETWEEN '2024-03-09' AND '2024-03-10'", &[0]),
        ("hour(epoch) = 0", &[1, 2]),
    ];
    for (text, expected) in cases {
        assert_eq!(kept(&table(), text), expected, "{text}");
    }
}

#[test]
fn a_mistake_is_pointed_at() {
    let cases = [
        ("depth > 1 AND magnitdue > 4", 14, "did you mean 'Magnitude'?"),
        ("depth >", 7, "but it ends"),
        ("depth > 1 open", 10, "before open"),
        ("depth = 'deep", 8, "never closed"),
        ("time > 'tuesday'", 7, "expected a date"),
        ("time > 2024-01-31", 7, "single quotes"),
        ("depth + 1", 0, "expected a condition"),
        ("huor(time) = 1", 0, "there is no function huor; did you mean hour?"),
        ("depth = xyzzy", 8, "date, epoch. Text takes single quotes"),
    ];
    for (text, place, words) in cases {
        let outcome = Filter::new(text, &table().schema()).err();
        let error = outcome.unwrap_or_else(|| panic!("{text} was accepted"));
        let (&ErrorKind::Filter { at, .. }, message) = (error.kind(), error.to_string()) else {
            panic!("{error}")
        };
        assert!(at == place && message.contains(words), "{text}: {message} at {at}");
    }
}

#[test]
fn text_is_read_as_numbers_or_dates_and_an_unreadable_value_is_named() {
    let table = |values: [&str; 2]| {
        RecordBatch::try_from_iter([("a", Arc::new(StringArray::from(values.to_vec())) as ArrayRef)]).unwrap()
    };
    assert_eq!(kept(&table(["9", " 10"]), "a > 9"), [1]);
    assert_eq!(kept(&table(["2024/01/31", ""]), "a < '2024-02-01'"), [0]);
    let serials =
        RecordBatch::try_from_iter([("a", Arc::new(Int64Array::from(vec![45_322])) as ArrayRef)]).unwrap();
    for (table, text, words) in [
        (table(["9", "1,200"]), "a > 9", "'1,200'"),
        (table(["01/02/2024", ""]), "a < '2024-02-01'", "'01/02/2024'"),
        (serials, "year(a) = 2024", "45322"),
    ] {
        let error = Filter::new(text, &table.schema()).unwrap().over(table.columns()).err().unwrap();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn terms_may_be_many_but_not_deep() {
    let terms: Vec<_> = (0..20_000).map(|number| format!("depth = {number}")).collect();
    assert_eq!(kept(&table(), &terms.join(" OR ")), [2]);
    let deep = [
        format!("{}open{}", "(".repeat(5000), ")".repeat(5000)),
        "NOT ".repeat(5000) + "open",
        "1+".repeat(100_000) + "1 > 0",
    ];
    for text in deep {
        assert!(Filter::new(&text, &table().schema()).is_err());
    }
}

fn predicates() -> impl Strategy<Value = String> {
    let constants = ["a", "b", "x", "a", "0", "2", "(-1)", "1.5", "NULL"];
    let number =
        prop::sample::select(constants.to_vec()).prop_map(String::from).prop_recursive(2, 4, 2, |side| {
            (side.clone(), "[-+*]", side).prop_map(|(a, operator, b)| format!("({a} {operator} {b})"))
        });
    let test = prop_oneof![
        (number.clone(), "[<>]=?|=|<>", number.clone())
            .prop_map(|(a, operator, b)| format!("{a} {operator} {b}")),
        (number.clone(), "(NOT )?", number.clone(), number.clone())
            .prop_map(|(a, not, b, c)| format!("{a} {not}BETWEEN {b} AND {c}")),
        (number.clone(), "(NOT )?", prop::collection::vec(number.clone(), 1..4))
            .prop_map(|(a, not, list)| format!("{a} {not}IN ({})", list.join(","))),
        (number, "(NOT )?").prop_map(|(a, not)| format!("{a} IS {not}NULL")),
        "s (NOT )?LIKE '[pq%_é]{0,4}'|s [<=] '[pqé]{0,2}'|s (NOT )?IN \\('p', '[pq]{2}'(, NULL)?\\)",
    ];
    test.prop_recursive(4, 16, 2, |term| {
        ("(NOT )?", term.clone(), "AND|OR", term)
            .prop_map(|(not, a, junction, b)| format!("{not}({a} {junction} {b})"))
    })
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(300))]

    #[test]
    fn random_predicates_keep_what_sqlite_keeps(
        text in predicates(),
        rows in prop::collection::vec(
            (prop::option::of(-2..4_i64), prop::option::of(-2..4_i64), prop::option::of(-4..8_i32), prop::option::of("[pqé]{0,3}")), 40),
    ) {
        let halves: Vec<_> = rows.iter().map(|(_, _, x, _)| x.map(|x| f64::from(x) / 2.0)).collect();
        let columns: [(&str, ArrayRef); 4] = [
            ("a", Arc::new(rows.iter().map(|&(a, ..)| a).collect::<Int64Array>())),
            ("b", Arc::new(rows.iter().map(|&(_, b, ..)| b).collect::<Int64Array>())),
            ("x", Arc::new(Float64Array::from(halves.clone()))),
            ("s", Arc::new(rows.iter().map(|(.., s)| s.clone()).collect::<StringArray>())),
        ];
        let sqlite = rusqlite::Connection::open_in_memory().unwrap();
        let sql = format!("SELECT coalesce({text}, 0) FROM (SELECT ?1 a, ?2 b, ?3 x, ?4 s)");
        let mut statement = sqlite.prepare(&sql).unwrap();
        let mut keeps = |row: usize| {
            let (a, b, _, s) = &rows[row];
            statement.query_row((a, b, halves[row], s), |found| found.get(0)).unwrap()
        };
        let expected: Vec<_> = (0..rows.len()).filter(|&row| keeps(row)).collect();
        prop_assert_eq!(kept(&RecordBatch::try_from_iter(columns).unwrap(), &text), expected);
    }
}
