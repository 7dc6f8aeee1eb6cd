//! A MapLibre style document.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mapsieve_core::{Error, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json, json};

use super::expression::Expression;
use super::parser::{ParseError, Parser, Type};
use super::{Images, Property, Rule, RuleKind, SpriteAddress, Value, legacy};

const MAX_LAYERS: usize = 2000;

/// The members of a style, and those of its sources, that change a picture and are not followed.
const IGNORED_MEMBERS: [&str; 5] = ["terrain", "sky", "light", "roll", "projection"];
const IGNORED_OF_GEOJSON: [&str; 2] = ["cluster", "generateId"];
const IGNORED_BESIDE_URL: [&str; 3] = ["minzoom", "maxzoom", "bounds"];

type Members<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "a MapLibre style, which is an object with \"version\": 8 and \"layers\"")]
struct Document<'a> {
    #[serde(borrow)]
    version: &'a RawValue,
    #[serde(borrow)]
    layers: Vec<Layer<'a>>,
    #[serde(default)]
    sources: BTreeMap<String, Map<String, Json>>,
    #[serde(default)]
    state: BTreeMap<String, Json>,
    center: Option<[f64; 2]>,
    zoom: Option<f64>,
    bearing: Option<f64>,
    pitch: Option<f64>,
    #[serde(default)]
    sprite: Json,
}

#[derive(Clone, Deserialize)]
#[serde(expecting = "a layer, which is an object")]
struct Layer<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(rename = "type", borrow)]
    kind: Option<&'a RawValue>,
    #[serde(rename = "ref", borrow)]
    reference: Option<&'a RawValue>,
    #[serde(default)]
    source: String,
    #[serde(rename = "source-layer")]
    source_layer_name: Option<String>,
    minzoom: Option<f64>,
    maxzoom: Option<f64>,
    #[serde(borrow)]
    filter: Option<&'a RawValue>,
    #[serde(default, borrow)]
    paint: Members<'a>,
    #[serde(default, borrow)]
    layout: Members<'a>,
}

impl Layer<'_> {
    fn name(&self) -> &str {
        self.id.map_or("", |raw| raw.get().trim_matches('"'))
    }
}

#[derive(Debug)]
pub struct Style {
    /// The rules in paint order.
    pub rules: Vec<Rule>,
    /// Whether [`Rule::chooses_by_zoom`] holds for any rule.
    pub chooses_by_zoom: bool,
    /// The names of all the fields that its expressions read.
    pub fields: Vec<String>,
    pub sources: BTreeMap<String, Map<String, Json>>,
    pub center: Option<[f64; 2]>,
    pub zoom: Option<f64>,
    pub bearing: Option<f64>,
    pub pitch: Option<f64>,
    /// The sheets that it names, if it uses any image.
    pub sprites: Vec<SpriteAddress>,
    pub images: Arc<Images>,
    /// The features of the specification that it uses and that are not drawn.
    pub unsupported: BTreeSet<String>,
    /// The source layers that it names, even if only in layers that are switched off.
    pub source_layers: BTreeSet<String>,
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser,
    sources: &'a BTreeMap<String, Map<String, Json>>,
}

impl Style {
    pub fn parse(text: &str) -> Result<Self> {
        Self::with_images(text, Images::default())
    }

    /// Parses a style whose [`Self::sprites`] have been read.
    pub fn with_images(text: &str, images: Images) -> Result<Self> {
        let document: Document<'_> = serde_json::from_str(text).map_err(|cause| json_error(&cause))?;
        let mut reader = Reader { text, parser: Parser::default(), sources: &document.sources };
        reader.parser.images = images.into();
        if document.version.get() != "8" {
            return Err(
                reader.locate(Error::malformed("only styles of version 8 are read"), document.version)
            );
        } else if document.layers.len() > MAX_LAYERS {
            return Err(Error::malformed(format!("a style may have up to {MAX_LAYERS} layers")));
        }
        reader.parser.state =
            document.state.into_iter().map(|(key, variable)| (key, variable["default"].clone())).collect();
        let mut rules = Vec::new();
        for layer in &document.layers {
            let is_named = |other: &&Layer<'_>| {
                layer.reference.is_some_and(|reference| reference.get().trim_matches('"') == other.name())
            };
            let base = document.layers.iter().find(is_named).unwrap_or(layer).clone();
            rules.extend(reader.rules(&Layer { id: layer.id, paint: layer.paint.clone(), ..base })?);
        }
        let Parser { fields, images, mut unsupported, needs_images, .. } = reader.parser;
        let members: Members<'_> = serde_json::from_str(text).unwrap_or_default();
        let is_missed =
            |name: &&str| members.get(*name).is_some_and(|raw| !raw.get().contains("\"mercator\""));
        unsupported.extend(IGNORED_MEMBERS.into_iter().filter(is_missed).map(String::from));
        unsupported.extend(
            document
                .pitch
                .filter(|&pitch| pitch > mapsieve_geo::MAX_PITCH)
                .map(|_| "a pitch over 60°".into()),
        );
        let sprites = match document.sprite {
            _ if !needs_images => Vec::new(),
            Json::String(url) => vec![SpriteAddress { id: "default".into(), url }],
            list => serde_json::from_value(list).unwrap_or_default(),
        };
        unsupported.extend(
            (needs_images && sprites.is_empty() && images.texels.is_empty())
                .then(|| "icons and patterns, since it names no sprite".into()),
        );
        Ok(Self {
            chooses_by_zoom: rules.iter().any(Rule::chooses_by_zoom),
            rules,
            source_layers: document.layers.into_iter().filter_map(|layer| layer.source_layer_name).collect(),
            fields,
            sources: document.sources,
            center: document.center,
            zoom: document.zoom,
            bearing: document.bearing,
            pitch: document.pitch,
            sprites,
            images,
            unsupported,
        })
    }

    /// The options of one of its sources that are not followed.
    pub fn ignored_options(&self, id: &str) -> Vec<&'static str> {
        let Some(source) = self.sources.get(id) else { return Vec::new() };
        let names = if source.contains_key("url") { &IGNORED_BESIDE_URL[..] } else { &IGNORED_OF_GEOJSON };
        names.iter().copied().filter(|&name| source.get(name).is_some_and(|value| *value != false)).collect()
    }
}

/// `serde_json` offers its message only with the position appended, and names Rust's types in it.
fn json_error(cause: &serde_json::Error) -> Error {
    let position = format!(" at line {} column {}", cause.line(), cause.column());
    let message = cause.to_string().trim_end_matches(&position).replace("expected f64", "expected a number");
    Error::malformed(message).about(format_args!("line {}", cause.line()))
}

impl Reader<'_> {
    fn line_of(&self, at: &RawValue) -> usize {
        let offset = at.get().as_ptr().addr() - self.text.as_ptr().addr();
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count()
    }

    /// Adds the line of `at` to an error.
    fn locate(&self, error: Error, at: &RawValue) -> Error {
        error.about(format_args!("line {}", self.line_of(at)))
    }

    /// Parses a property of a `wanted` type, or else a filter. `None` if the expression is unsupported.
    fn expression(&mut self, raw: &RawValue, wanted: Option<Type>, what: &str) -> Result<Option<Expression>> {
        let too_deep =
            |_| ParseError::Invalid("it is nested over 128 deep, or a number is out of range".into());
        let modern = serde_json::from_str(raw.get()).map_err(too_deep).and_then(|json| match wanted {
            Some(wanted) => legacy::property(&json, wanted),
            None => Ok(legacy::filter(&json)),
        });
        let parsed = modern.and_then(|json| self.parser.parse(&json, wanted.unwrap_or(Type::Any)));
        self.supported(parsed).map_err(|error| self.locate(error.about(what), raw))
    }

    fn supported(&mut self, parsed: Result<Expression, ParseError>) -> Result<Option<Expression>> {
        match parsed {
            Ok(expression) => return Ok(Some(expression)),
            Err(ParseError::Invalid(cause)) => return Err(Error::malformed(cause)),
            Err(ParseError::Unsupported(what)) => self.parser.unsupported.insert(what),
        };
        Ok(None)
    }

    /// The layer's filter together with that of its source. `None` if either is unsupported.
    fn filter(&mut self, layer: &Layer<'_>, of_source: &Json) -> Result<Option<Expression>> {
        let own = match layer.filter {
            Some(raw) => self.expression(raw, None, &format!("the filter of '{}'", layer.name()))?,
            None => Some(Expression::Literal(Value::Bool(true))),
        };
        if of_source.is_null() {
            return Ok(own);
        }
        let shared = self.parser.parse(&legacy::filter(of_source), Type::Any);
        let shared = self
            .supported(shared)
            .map_err(|error| error.about(format_args!("the filter of the source '{}'", layer.source)))?;
        Ok(own.zip(shared).map(|(own, shared)| Expression::All(vec![shared, own])))
    }

    fn rules(&mut self, layer: &Layer<'_>) -> Result<Vec<Rule>> {
        let Some(kind) = self.kind_of(layer)? else { return Ok(Vec::new()) };
        let source = self.sources.get(&layer.source);
        let [source_filter, promoted] = ["filter", "promoteId"]
            .map(|name| source.and_then(|source| source.get(name)).unwrap_or(&Json::Null));
        let of_layer = promoted[layer.source_layer_name.as_deref().unwrap_or_default()].as_str();
        self.parser.id_field = promoted.as_str().or(of_layer).map(String::from);
        let (filter, mut properties) = (self.filter(layer, source_filter)?, self.properties(layer)?);
        if kind == RuleKind::Heatmap && !properties.contains_key(&Property::Ramp) {
            let usual = json!([
                "interpolate",
                ["linear"],
                ["heatmap-density"],
                0,
                "rgba(0,0,255,0)",
                0.1,
                "royalblue",
                0.3,
                "cyan",
                0.5,
                "lime",
                0.7,
                "yellow",
                1,
                "red"
            ]);
            properties
                .extend(self.parser.parse(&usual, Type::Color).ok().map(|colors| (Property::Ramp, colors)));
        }
        // Without its pattern or its words, it would be a black patch or nothing.
        let lacks = |property| !properties.contains_key(&property);
        let is_blank = match kind {
            RuleKind::Symbol => lacks(Property::Text) && lacks(Property::Icon),
            _ => lacks(Property::Pattern) && layer.paint.keys().any(|key| key.ends_with("-pattern")),
        };
        let is_off = layer.layout.get("visibility").is_some_and(|raw| raw.get() == "\"none\"");
        let Some(filter) = filter.filter(|_| !is_blank && !is_off) else { return Ok(Vec::new()) };
        self.parser.needs_images |= !lacks(Property::Icon) || !lacks(Property::Pattern);
        let is_antialiased = layer.paint.get("fill-antialias").is_none_or(|raw| raw.get() != "false");
        let has_outline = kind == RuleKind::Fill && is_antialiased && !lacks(Property::EdgeColor);
        let rule = |kind| {
            let mut rule = Rule::new(kind, filter.clone(), properties.clone(), self.parser.images.clone());
            (rule.source, rule.source_layer) = (layer.source.clone(), layer.source_layer_name.clone());
            rule.name = layer.name().into();
            rule.line = layer.kind.map_or(0, |raw| self.line_of(raw));
            rule.zooms = layer.minzoom.unwrap_or(0.0)..layer.maxzoom.unwrap_or(f64::INFINITY);
            rule
        };
        Ok([kind].into_iter().chain(has_outline.then_some(RuleKind::Outline)).map(rule).collect())
    }

    fn kind_of(&mut self, layer: &Layer<'_>) -> Result<Option<RuleKind>> {
        let Some(raw) = layer.kind else {
            let error = Error::malformed(format!("the layer '{}' has no \"type\"", layer.name()));
            let near = layer.id.or(layer.filter).or(layer.paint.values().next().copied());
            return Err(if let Some(near) = near { self.locate(error, near) } else { error });
        };
        Ok(Some(match raw.get().trim_matches('"') {
            "background" => RuleKind::Background,
            "fill" => RuleKind::Fill,
            "fill-extrusion" => RuleKind::Extrusion,
            "heatmap" => RuleKind::Heatmap,
            "line" => RuleKind::Line,
            "circle" => RuleKind::Circle,
            "symbol" => RuleKind::Symbol,
            "raster" => RuleKind::Raster,
            other => {
                self.parser.unsupported.insert(format!("{other} layers"));
                return Ok(None);
            }
        }))
    }

    fn properties(&mut self, layer: &Layer<'_>) -> Result<BTreeMap<Property, Expression>> {
        let mut properties = BTreeMap::new();
        for (name, raw) in layer.layout.iter().chain(&layer.paint) {
            let Some((property, wanted)) = Property::named(name) else {
                let is_missed = !Property::is_ignored(name) && raw.get() != "false";
                self.parser.unsupported.extend(is_missed.then(|| name.clone()));
                continue;
            };
            match self.expression(raw, Some(wanted), &format!("{name} of '{}'", layer.name()))? {
                Some(expression) if property.is_per_layer() && expression.reads_feature() => {
                    self.parser.unsupported.insert(format!("{name} by feature"));
                }
                expression => properties.extend(expression.map(|expression| (property, expression))),
            }
        }
        Ok(properties)
    }
}
