use mapsieve_mesh::Kind;
use serde_json::{Value as Json, json};

use super::{Classifier, FeatureContext, Property, RuleKind, Schema, Style, Theme, Value};

fn one_layer(layer: &Json) -> mapsieve_core::Result<Style> {
    Style::parse(&json!({"version": 8, "layers": [layer]}).to_string())
}

/// Calls `ask` with a sample feature: a line with the id 7.
fn with_feature<T>(style: &Style, zoom: f64, ask: impl FnOnce(&FeatureContext<'_>) -> T) -> T {
    let feature = json!({"name": "Arno", "lanes": 3, "height": "12.5", "bridge": true});
    let fields: Vec<_> = style.fields.iter().map(|field| Value::from(&feature[field])).collect();
    ask(&FeatureContext { zoom, fields: &fields, kind: Some(Kind::Line), id: Some(7), ..Default::default() })
}

fn text_at(zoom: f64, expression: &str) -> String {
    let layout = json!({"text-field": serde_json::from_str::<Json>(expression).unwrap()});
    let style = one_layer(&json!({"type": "symbol", "layout": layout})).unwrap();
    with_feature(&style, zoom, |feature| style.rules[0].value(Property::Text, feature).to_text().to_string())
}

fn paint_at(zoom: f64, paint: &str) -> super::Paint {
    let style =
        one_layer(&json!({"type": "line", "paint": serde_json::from_str::<Json>(paint).unwrap()})).unwrap();
    with_feature(&style, zoom, |feature| style.rules[0].paint(&style.rules[0].class_of(feature), zoom))
}

#[test]
fn expressions_have_the_values_that_the_specification_gives() {
    for (expression, expected) in [
        (r#""{name} ({lanes}{none})""#, "Arno (3)"),
        (
            r#"["concat", ["upcase", ["get", "name"]], "-", ["+", 1, ["*", 2, ["get", "lanes"]], ["-", 4]]]"#,
            "ARNO-3",
        ),
        (r#"["coalesce", ["get", "name:en"], ["get", "name"]]"#, "Arno"),
        (r#"["match", ["get", "lanes"], 1, "one", [2, 3], "few", "many"]"#, "few"),
        (r#"["match", ["get", "lanes"], "3", "text", "other"]"#, "other"),
        (
            r#"["case", ["has", "tunnel"], "t", ["all", ["get", "bridge"], ["!", ["<", ["get", "lanes"], 3]]], "b", ""]"#,
            "b",
        ),
        (r#"["step", ["get", "lanes"], "a", 3, "b", 4, "c"]"#, "b"),
        (r#"["interpolate", ["linear"], ["to-number", ["get", "height"]], 10, 0, 20, 100]"#, "25"),
        (
            r#"["round", ["interpolate", ["cubic-bezier", 0, 0, 1, 1], ["get", "lanes"], 0, 0, 10, 100]]"#,
            "30",
        ),
        (
            r#"["concat", ["in", "rn", ["get", "name"]], ["in", 4, ["literal", [1, 3]]], ["geometry-type"], ["id"]]"#,
            "truefalseLineString7",
        ),
        (r#"["let", "n", ["get", "lanes"], ["max", ["^", ["var", "n"], 2], ["%", 17, 10]]]"#, "9"),
        (
            r#"["format", ["slice", ["get", "name"], 1, -1], {"font-scale": 2}, ["length", ["get", "name"]], {}]"#,
            "rn4",
        ),
        (r#"["+", 1, ["get", "name"]]"#, ""),
        (r#"{"stops": [[0, "{lanes}"], [11, "{name}"]]}"#, "3"),
        (r#"{"property": "name", "type": "categorical", "stops": [["Po", "a"]], "default": "b"}"#, "b"),
    ] {
        assert_eq!(text_at(10.0, expression), expected, "{expression}");
    }
}

#[test]
fn legacy_and_modern_filters_keep_the_same_features() {
    for (filter, expected) in [
        (r#"["==", "$type", "LineString"]"#, true),
        (
            r#"["all", [">=", "lanes", 3], ["in", "name", "Po", "Arno"], ["has", "bridge"], ["==", "$id", 7]]"#,
            true,
        ),
        (r#"["any", ["<", "name", 5], ["!has", "tunnel"]]"#, true),
        (r#"["none", ["==", "lanes", 3]]"#, false),
        (r#"["!in", "tunnel", "yes"]"#, true),
        (r#"["!=", "tunnel", "yes"]"#, true),
        (r#"["==", "lanes", "3"]"#, false),
        (r#"["all", ["==", ["get", "name"], "Arno"], [">", ["zoom"], 12]]"#, false),
        ("[]", true),
    ] {
        let style =
            one_layer(&json!({"type": "line", "filter": serde_json::from_str::<Json>(filter).unwrap()}))
                .unwrap();
        assert_eq!(with_feature(&style, 10.0, |feature| style.rules[0].keeps(feature)), expected, "{filter}");
    }
}

#[test]
fn paints_change_smoothly_with_the_zoom_and_by_feature() {
    let widths = [
        (r#"{"base": 2, "stops": [[10, 1], [12, 7]]}"#, 3.0),
        (
            r#"["interpolate", ["linear"], ["zoom"], 10, ["get", "lanes"], 12, ["*", 3, ["get", "lanes"]]]"#,
            6.0,
        ),
        (
            r#"{"property": "lanes", "stops": [[{"zoom": 10, "value": 0}, 0], [{"zoom": 10, "value": 6}, 6], [{"zoom": 12, "value": 0}, 5]]}"#,
            4.0,
        ),
        (r#"["*", ["zoom"], 2]"#, 22.0),
        (r#"["get", "name"]"#, 1.0),
    ];
    for (width, expected) in widths {
        assert!(
            (paint_at(11.0, &format!(r#"{{"line-width": {width}}}"#)).size - expected).abs() < 1e-5,
            "{width}"
        );
    }
    let color = paint_at(
        1.0,
        r#"{"line-color": {"stops": [[0, "red"], [4, "hsl(240, 100%, 50%)"]]}, "line-opacity": 0.5}"#,
    )
    .color;
    assert!(glam::Vec4::from(color).abs_diff_eq([0.375, 0.0, 0.125, 0.5].into(), 1e-5), "{color:?}");
}

#[test]
fn a_broken_style_is_refused_with_its_line() {
    let deep = format!(r#""filter": {}true{}"#, r#"["!", "#.repeat(500), "]".repeat(500));
    let doubling = (0..40).fold(r#"["var", "a"]"#.to_owned(), |body, _| {
        format!(r#"["let", "a", ["+", ["var", "a"], ["var", "a"]], {body}]"#)
    });
    let doubling = format!(r#""filter": ["let", "a", ["get", "x"], {doubling}]"#);
    for (member, cause) in [
        (r#""paint": {"line-color": "bleu"}"#, "line-color of 'a': expected a colour, found 'bleu'"),
        (r#""paint": {"line-width": ["step", ["zoom"], 1, 5, 2, 4, 3]}"#, "ascending"),
        (r#""layout": {"line-cap": "flat"}"#, "one of butt, round, square"),
        (r#""filter": ["case", true]"#, "'case' has the wrong number"),
        (r#""paint": {"line-width": 1,}"#, "trailing comma"),
        (r#""minzoom": "3""#, "expected a number"),
        (&deep, "nested"),
        (&doubling, "million parts"),
    ] {
        let text =
            format!("{{\"version\": 8, \"layers\": [\n{{\"id\": \"a\", \"type\": \"line\",\n{member}}}]}}");
        let message = Style::parse(&text).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn what_is_unsupported_is_listed_once_and_the_rest_is_kept() {
    let icon = json!({"type": "symbol", "layout": {"icon-image": "a", "icon-size": 2, "text-field": "b"}});
    let layers = json!([
        icon, icon, {"type": "hillshade"},
        {"type": "fill-extrusion", "paint": {"fill-extrusion-pattern": "p"}},
        {"type": "line", "filter": ["<", ["distance", {}], 5]},
        {"type": "fill", "layout": {"fill-sort-key": 9}},
    ]);
    let style = Style::parse(&json!({"version": 8, "layers": layers}).to_string()).unwrap();
    assert_eq!(
        Vec::from_iter(&style.unsupported),
        [
            "fill-extrusion-pattern",
            "fill-sort-key",
            "hillshade layers",
            "icons and patterns, since it names no sprite",
            "the expression 'distance'"
        ]
    );
    assert_eq!(
        style.rules.iter().map(|rule| rule.kind).collect::<Vec<_>>(),
        [RuleKind::Symbol, RuleKind::Symbol, RuleKind::Fill]
    );
}

#[test]
fn a_colour_for_every_row_still_makes_few_classes() {
    let color = json!(["rgb", ["get", "r"], ["get", "g"], 0]);
    let style = one_layer(&json!({"type": "fill", "paint": {"fill-color": color}})).unwrap();
    let channels = |row: u32| [row % 256, row / 256].map(|channel| Value::Number(channel.into()));
    let (rule, mut classifier) = (&style.rules[0], Classifier::new(&style, &[0], 0.0, 65_536));
    for row in 0..65_536 {
        classifier.add(row as usize, &FeatureContext { fields: &channels(row), ..Default::default() });
    }
    let (_, classes) = classifier.finish().next().unwrap();
    assert!(classes.classes.len() <= 8192);
    for row in (0..65_536).step_by(97) {
        let red = 255.0 * rule.paint(&classes.classes[classes.number(row) as usize - 1], 0.0).color[0];
        assert!((red - (row % 256) as f32).abs() <= 8.0);
    }
}

#[test]
fn merged_batches_keep_each_rows_class_and_sort_key() {
    let layout = json!({"text-field": "a", "text-size": ["get", "n"], "symbol-sort-key": ["get", "n"]});
    let style = one_layer(&json!({"type": "symbol", "layout": layout})).unwrap();
    let mut whole = Classifier::new(&style, &[0], 0.0, 5);
    for (first_row, sizes) in [(0, [8.0, 9.0]), (3, [9.0, 7.0])] {
        let mut batch = Classifier::new(&style, &[0], 0.0, 2);
        for (row, size) in sizes.into_iter().enumerate() {
            batch.add(row, &FeatureContext { fields: &[Value::Number(size)], ..Default::default() });
        }
        whole.merge(first_row, batch);
    }
    let (_, classes) = whole.finish().next().unwrap();
    assert_eq!(**classes.numbers.as_ref().unwrap(), [1, 2, 0, 2, 3]);
    assert_eq!(classes.sort_keys, [8.0, 9.0, 0.0, 9.0, 7.0]);
}

#[test]
fn every_built_in_style_is_whole_and_is_chosen_by_the_names_of_layers() {
    let sets = [
        (Some(Schema::Protomaps), "earth water"),
        (Some(Schema::OpenMapTiles), "water landcover boundary place"),
        (Some(Schema::Shortbread), "ocean land boundaries boundary_labels"),
        (Some(Schema::MapboxStreets), "water road place_label"),
        (None, "water buildings roads"),
        (None, "earth"),
    ];
    for (expected, names) in sets {
        assert_eq!(Schema::of(|name| names.split(' ').any(|present| present == name)), expected, "{names}");
    }
    for schema in sets.into_iter().filter_map(|(schema, _)| schema).chain([Schema::World]) {
        for (theme, contrast) in
            [Theme::Dark, Theme::Light].into_iter().flat_map(|theme| [(theme, false), (theme, true)])
        {
            let style = schema.style(theme, contrast);
            let is_black = |rule: &super::Rule| {
                rule.paint(&rule.class_of(&FeatureContext::default()), 15.0).color[..3]
                    .iter()
                    .all(|&channel| channel == 0.0)
            };
            assert!(
                style.unsupported.is_empty() && style.rules.len() >= 7 && !style.rules.iter().any(is_black),
                "{schema:?}"
            );
        }
    }
    assert_eq!(Style::of_field_labels().fields, ["label"]);
}
