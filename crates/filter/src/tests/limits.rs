//! Filters that are wrong or extreme get an error, and never a panic.

use mapsieve_core::{ErrorKind, Result};
use proptest::prelude::*;

use super::types::table;
use crate::Filter;
use crate::functions::function_names;

fn run(text: &str) -> Result<bool> {
    let table = table();
    let filter = Filter::new(text, &table.schema())?;
    Ok(filter.over(table.project(&filter.columns).unwrap().columns())?(0))
}

#[test]
fn a_mistake_in_a_call_or_a_member_is_pointed_at() {
    let cases = [
        ("names.primry = 'a'", 6, "did you mean 'primary'?"),
        ("sources.dataset = 'a'", 8, "choose an item first"),
        ("regexp_matches(code, '(a')", 21, "unclosed group"),
        ("mag > 1 AND substr(code) = 'a'", 19, "substr takes 2 to 3 arguments"),
        ("date_trunc('fortnight', ny) = ny", 11, "a part of a time"),
        ("ny AT TIME ZONE 'Mars' > ny", 16, "no such time zone"),
        ("ny > '2024-01-01 12:00 Mars'", 5, "expected a date"),
        ("t > 'noon'", 4, "expected a time of day"),
        ("ny + 1 > ny", 5, "expected an interval"),
        ("mag::BLOB IS NULL", 0, "no cast to BLOB"),
    ];
    for (text, place, words) in cases {
        let error = run(text).unwrap_err();
        let is_placed = matches!(error.kind(), &ErrorKind::Filter { at, .. } if at == place);
        assert!(is_placed && error.to_string().contains(words), "{text}: {error:?}");
    }
}

#[test]
fn work_and_memory_do_not_multiply() {
    let nested = |start: &str, wrap: &str, times| {
        (0..times).fold(start.to_string(), |inner, _| wrap.replace('@', &inner))
    };
    let cases = [
        (nested("mag", "nullif(@, 1)", 60) + " > 0", "too long"),
        (nested("code", "replace(@, '7', '7777777777')", 30) + " = ''", "too long"),
        ("repeat(code, 9223372036854775807) = ''".into(), "too long"),
        (nested("fare", "(@ * 9223372036854775807)", 3) + " > 0", "over 38 digits"),
        (format!("doc{} IS NULL", "['a']".repeat(50_000)), "nested"),
        (format!("concat({}code) = ''", "code, ".repeat(5000)), "up to 1000"),
    ];
    for (text, words) in cases {
        let error = run(&text).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    assert!(run(&(nested("mag", "coalesce(@, 1)", 99) + " > 0")).unwrap());
    assert!(run(&format!("doc{} IS NULL", "['a']".repeat(590))).unwrap());
    assert!(run(&format!("ymd IN ({}20241231)", "1234, ".repeat(50_000))).unwrap());
}

fn expressions() -> impl Strategy<Value = String> {
    let values = "fare;mag;ny;ymd;t;clock;wait;code;kind;names;sources;tags;doc;NULL;true;0;-1;2;0.5;1e308;'';'é';'hour';\
        '%Y';'UTC';9223372036854775807;-9223372036854775808;99999999999999999999999999999999999999;[];[NULL];[1, 2];\
        DATE '0001-01-01';TIMESTAMP '9999-12-31 23:59:59';INTERVAL 2147483647 MONTH;INTERVAL '-1 day';NULL::INT;NULL::TEXT";
    let pick = |list: &'static str| prop::sample::select(list.split(';').collect::<Vec<_>>());
    let mut names = function_names();
    names.retain(|name| name.starts_with(char::is_alphabetic));
    pick(values).prop_map(String::from).prop_recursive(2, 6, 3, move |value| {
        let signs = pick("+;-;*;/;//;%;||;=;<;<<;->;IS DISTINCT FROM");
        let types = pick(
            "INT;UBIGINT;DECIMAL(38, 30);FLOAT;TEXT;BOOL;DATE;TIME;TIMESTAMPTZ;TIMESTAMP_NS;INTERVAL;JSON",
        );
        prop_oneof![
            4 => (prop::sample::select(names.clone()), prop::collection::vec(value.clone(), 1..4))
                .prop_map(|(name, arguments)| format!("{name}({})", arguments.join(", "))),
            2 => (value.clone(), signs, value.clone()).prop_map(|(a, sign, b)| format!("({a} {sign} {b})")),
            1 => (value.clone(), types).prop_map(|(a, kind)| format!("TRY_CAST({a} AS {kind})")),
            1 => (value.clone(), value.clone()).prop_map(|(a, b)| format!("({a})[{b}]")),
            1 => (value.clone(), value).prop_map(|(a, b)| format!("({a} IN ({b}, {b}, {b}, {b}, {b}))")),
        ]
    })
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(4000))]

    /// Choosing between an expression and null also fails if its column is not of the type that was bound.
    #[test]
    fn any_function_of_any_values_gives_a_column_or_a_plain_error(text in expressions()) {
        if let Err(error) = run(&format!("coalesce({text}, NULL) IS NULL")) {
            let message = error.to_string();
            prop_assert!(!message.contains("crashed") && !message.contains("argument error"), "{}", message);
        }
    }
}
