//! The styles that come with the program.
//!
//! They share one MapLibre style, whose source layers are roles such as "highways" and whose colours are global
//! state. A schema's file lists, for each role, source layers with an optional filter and layout.

use std::sync::{LazyLock, OnceLock};

use mapsieve_assets::{MAP_COLORS, MAP_STYLE, schemas};
use mapsieve_core::{Error, Result, Shared};
use serde_json::{Map, Value as Json, json};

use super::{Images, Style, Theme};

/// A convention for naming the layers of vector tiles, which has a built-in style.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    World,
    Protomaps,
    OpenMapTiles,
    Shortbread,
    MapboxStreets,
}

impl Schema {
    /// Recognises a schema by the source layers that a tile set `has`: two of the schema's, of which one is distinctive.
    pub fn of(has: impl Fn(&str) -> bool) -> Option<Self> {
        let count = |names: &str| names.split(' ').filter(|name| has(name)).count();
        let fits = |distinctive, common| count(distinctive) > 0 && count(distinctive) + count(common) >= 2;
        if fits("earth", "water roads landuse places boundaries") {
            Some(Self::Protomaps)
        } else if fits(
            "water_polygons street_labels place_labels boundary_labels",
            "ocean streets boundaries",
        ) {
            Some(Self::Shortbread)
        } else if fits("transportation transportation_name water_name boundary", "place landcover water") {
            Some(Self::OpenMapTiles)
        } else if fits("road_label place_label poi_label landuse_overlay admin", "road water landuse") {
            Some(Self::MapboxStreets)
        } else {
            None
        }
    }

    pub fn style(self, theme: Theme, has_high_contrast: bool) -> Shared<Style> {
        static STYLES: [[OnceLock<Shared<Style>>; 4]; 5] = [const { [const { OnceLock::new() }; 4] }; 5];
        let variant = 2 * usize::from(has_high_contrast) + theme as usize;
        let style = || Shared::new(self.assemble(variant).expect("a test reads every built-in style"));
        STYLES[self as usize][variant].get_or_init(style).clone()
    }

    fn assemble(self, variant: usize) -> Result<Style> {
        let parse = |text| serde_json::from_str::<Map<String, Json>>(text).map_err(Error::malformed);
        let (mut style, roles) = (parse(MAP_STYLE)?, parse(self.roles())?);
        let entries = |role: &str| roles.get(role).and_then(Json::as_array).into_iter().flatten();
        let mut layers = Vec::new();
        for layer in style["layers"].as_array().into_iter().flatten() {
            for entry in entries(layer["source-layer"].as_str().unwrap_or_default()) {
                let mut layer = layer.clone();
                (layer["source-layer"], layer["filter"]) = (entry[0].clone(), entry[1].clone());
                for (name, value) in entry[2].as_object().into_iter().flatten() {
                    layer["layout"][name] = value.clone();
                }
                layers.push(layer);
            }
        }
        style["layers"] = layers.into();
        let color = |(name, colors): (String, Json)| (name, json!({"default": colors[variant]}));
        style.insert("state".into(), parse(MAP_COLORS)?.into_iter().map(color).collect());
        let mut style = Style::built_in(&Json::from(style).to_string())?;
        style
            .source_layers
            .extend(entries("left out").filter_map(|entry| entry[0].as_str().map(String::from)));
        Ok(style)
    }

    fn roles(self) -> &'static str {
        match self {
            Self::World => schemas::WORLD,
            Self::Protomaps => schemas::PROTOMAPS,
            Self::OpenMapTiles => schemas::OPENMAPTILES,
            Self::Shortbread => schemas::SHORTBREAD,
            Self::MapboxStreets => schemas::MAPBOX_STREETS,
        }
    }
}

impl Style {
    fn built_in(text: &str) -> Result<Self> {
        let mut style = Self::with_images(text, Images::built_in())?;
        style.rules.iter_mut().for_each(|rule| rule.is_tidy = true);
        Ok(style)
    }

    /// The style with one rule, which labels features by the style's one field.
    pub fn of_field_labels() -> &'static Self {
        static STYLE: LazyLock<Style> =
            LazyLock::new(|| Style::built_in(mapsieve_assets::FIELD_LABEL_STYLE).expect("a test reads it"));
        &STYLE
    }
}
