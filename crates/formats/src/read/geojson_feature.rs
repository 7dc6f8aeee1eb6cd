//! One GeoJSON feature, parsed no further than it is needed.

use std::borrow::Cow;
use std::fmt;

use mapsieve_core::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::ShapeType;
use crate::cells::Cell;
use crate::geometries::{GeometryBuilder, Vertex};
use crate::infer::InferredType;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A feature or a geometry.
#[derive(Deserialize)]
pub struct Object<'a> {
    #[serde(borrow, rename = "type", alias = "Type", alias = "TYPE")]
    kind: Option<Text<'a>>,
    id: Option<&'a RawValue>,
    #[serde(alias = "Properties", alias = "PROPERTIES")]
    properties: Option<&'a RawValue>,
    #[serde(alias = "Geometry", alias = "GEOMETRY")]
    geometry: Option<Box<Object<'a>>>,
    #[serde(alias = "Coordinates", alias = "COORDINATES")]
    coordinates: Option<&'a RawValue>,
    geometries: Option<Vec<Object<'a>>>,
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        serde_json::from_str(json)
            .map_err(|cause| Error::malformed("it is not a valid feature").caused_by(cause))
    }

    pub fn kind(&self) -> &str {
        self.kind.as_ref().map_or("", |kind| kind.0.trim())
    }

    pub fn is_geojson(&self) -> bool {
        self.kind().eq_ignore_ascii_case("Feature") || self.geometry.is_some() || self.shape_type().is_some()
    }

    /// Visits the properties, and then the id unless a property has that name.
    pub fn each_attribute(&self, mut visit: impl FnMut(Cow<'a, str>, Attribute<'a>)) {
        struct Members<F>(F);

        impl<'a, F: FnMut(Cow<'a, str>, Attribute<'a>)> Visitor<'a> for Members<F> {
            type Value = ();

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<M: MapAccess<'a>>(mut self, mut members: M) -> Result<(), M::Error> {
                while let Some((Text(key), value)) = members.next_entry::<_, &RawValue>()? {
                    self.0(key, Attribute(value.get()));
                }
                Ok(())
            }
        }

        let mut has_id = false;
        if let Some(properties) = self.properties {
            // The text is valid JSON already; what is no object, such as `[]`, has no members.
            _ = properties.deserialize_map(Members(|key: Cow<'a, str>, value| {
                has_id |= key == "id";
                visit(key, value);
            }));
        }
        if let Some(id) = self.id.filter(|_| !has_id) {
            visit("id".into(), Attribute(id.get()));
        }
    }

    pub fn add_geometry(&self, builder: &mut GeometryBuilder) -> Result<()> {
        match (&self.geometry, self.shape_type()) {
            (Some(geometry), _) => geometry.add_geometry(builder),
            (None, Some(kind @ ShapeType::GeometryCollection)) => builder.shape(kind, |builder| {
                self.geometries.iter().flatten().try_for_each(|member| member.add_geometry(builder))
            }),
            (None, Some(kind)) => {
                let Some(coordinates) = self.coordinates else { return Ok(()) };
                let added = Coordinates(coordinates.get()).add(builder, kind);
                added.ok_or_else(|| {
                    Error::malformed(format!("its coordinates are not those of a {}", kind.name()))
                })
            }
            (None, None) if self.kind().eq_ignore_ascii_case("Feature") => Ok(()),
            (None, None) => Err(Error::malformed(format!("'{:.40}' is no GeoJSON type", self.kind()))),
        }
    }

    fn shape_type(&self) -> Option<ShapeType> {
        ShapeType::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(self.kind()))
    }
}

/// The JSON text of a property's value.
#[derive(Clone, Copy)]
pub struct Attribute<'a>(&'a str);

impl<'a> Attribute<'a> {
    pub fn guess(self) -> InferredType {
        match self.0.as_bytes().first() {
            Some(b'n') | None => InferredType::Nothing,
            Some(b't' | b'f') => InferredType::Boolean,
            Some(b'{' | b'[') => InferredType::Json,
            Some(b'"') => InferredType::of_string(self.0.trim_matches('"')),
            Some(_) => InferredType::of_number(self.0, '.').unwrap_or(InferredType::Text),
        }
    }

    pub fn cell(self) -> Cell<'a> {
        match self.0.as_bytes().first() {
            Some(b'n') => Cell::Null,
            Some(b'"') => Cell::Text(serde_json::from_str(self.0).map_or(self.0.into(), |Text(text)| text)),
            _ => Cell::Text(self.0.into()),
        }
    }
}

/// The rest of a valid JSON value. Its numbers go to Rust's own parser, which unlike serde's rounds exactly.
struct Coordinates<'a>(&'a str);

impl Coordinates<'_> {
    fn add(&mut self, builder: &mut GeometryBuilder, kind: ShapeType) -> Option<()> {
        builder.shape(kind, |builder| match kind.part() {
            Some(part) => self.list(|rest| rest.add(builder, part)),
            None if kind == ShapeType::Point => self.position(builder),
            None => self.list(|rest| rest.position(builder)),
        })
    }

    fn position(&mut self, builder: &mut GeometryBuilder) -> Option<()> {
        let (mut numbers, mut count) = ([None; 4], 0);
        self.list(|rest| {
            let (number, after) =
                rest.0.split_at(rest.0.bytes().position(|byte| byte == b',' || byte == b']')?);
            let number = number.trim_ascii().trim_matches('"');
            if let Some(slot) = numbers.get_mut(count).filter(|_| number != "null") {
                *slot = Some(number.parse::<f64>().ok()?);
            }
            (rest.0, count) = (after, count + 1);
            Some(())
        })?;
        if count > 0 {
            let [x, y, z, m] = numbers;
            builder.vertex(Vertex { x: x?, y: y?, z, m });
        }
        Some(())
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.consume('[').then_some(())?;
        while !self.consume(']') {
            item(self)?;
            self.consume(',');
        }
        Some(())
    }

    fn consume(&mut self, mark: char) -> bool {
        self.0.trim_ascii_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }
}
