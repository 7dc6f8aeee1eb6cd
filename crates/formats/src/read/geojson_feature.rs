//! One feature of GeoJSON or Esri JSON, parsed no further than it is needed.

use std::borrow::Cow;
use std::fmt;

use mapsieve_core::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::ShapeType;
use crate::cells::Cell;
use crate::geometries::{GeometryBuilder, Vertex};
use crate::infer::{Guess, InferredType};
use crate::rings;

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
    // The rest is Esri's.
    attributes: Option<&'a RawValue>,
    x: Option<&'a RawValue>,
    y: Option<&'a RawValue>,
    z: Option<&'a RawValue>,
    points: Option<&'a RawValue>,
    #[serde(alias = "curvePaths")]
    paths: Option<&'a RawValue>,
    #[serde(alias = "curveRings")]
    rings: Option<&'a RawValue>,
    #[serde(rename = "spatialReference")]
    spatial_reference: Option<&'a RawValue>,
}

/// Visits the name and the JSON text of each member of an object. Returns whether it was a valid object.
pub fn each_member<'a>(json: &'a str, visit: impl FnMut(Cow<'a, str>, &'a str)) -> bool {
    struct Members<F>(F);

    impl<'a, F: FnMut(Cow<'a, str>, &'a str)> Visitor<'a> for Members<F> {
        type Value = ();

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(mut self, mut members: M) -> Result<(), M::Error> {
            while let Some((Text(key), value)) = members.next_entry::<_, &RawValue>()? {
                self.0(key, value.get());
            }
            Ok(())
        }
    }

    serde_json::Deserializer::from_str(json).deserialize_map(Members(visit)).is_ok()
}

/// What a JSON string says, or the JSON text of any other value but null.
pub fn text_of(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes().first() {
        Some(b'n') | None => None,
        Some(b'"') => Some(serde_json::from_str(json).map_or(json.into(), |Text(text)| text)),
        _ => Some(json.into()),
    }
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
        self.kind().eq_ignore_ascii_case("Feature")
            || self.geometry.is_some() && self.properties.is_some()
            || self.shape_type().is_some() && (self.coordinates.is_some() || self.geometries.is_some())
    }

    pub fn is_esri(&self) -> bool {
        self.kind.is_none()
            && (self.attributes.is_some() && self.id.is_none()
                || self.geometry.as_ref().is_some_and(|geometry| geometry.has_esri_shape()))
    }

    fn has_esri_shape(&self) -> bool {
        self.kind.is_none() && self.x.or(self.points).or(self.paths).or(self.rings).is_some()
    }

    /// The CRS that an Esri feature states for its own geometry.
    pub fn spatial_reference(&self) -> Option<serde_json::Value> {
        serde_json::from_str(self.geometry.as_ref()?.spatial_reference?.get()).ok()
    }

    /// Visits the properties, and then the id unless a property has that name.
    pub fn each_attribute(&self, mut visit: impl FnMut(Cow<'a, str>, Attribute<'a>)) {
        let mut has_id = false;
        if let Some(properties) = self.properties.or(self.attributes) {
            // The text is valid JSON already; what is no object, such as `[]`, has no members.
            each_member(properties.get(), |key, value| {
                has_id |= key == "id";
                visit(key, Attribute(value));
            });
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

    /// Adds the geometry of an Esri feature. `is_measured` says that a third coordinate is M and not Z.
    pub fn add_esri_geometry(&self, builder: &mut GeometryBuilder, is_measured: bool) -> Result<()> {
        let Some(geometry) = &self.geometry else { return Ok(()) };
        let path = |rest: &mut Coordinates<'_>| {
            let mut path = Vec::new();
            rest.list(|rest| rest.position().map(|at| path.extend(at)))?;
            path.iter_mut().filter(|_| is_measured).for_each(|vertex| vertex.m = vertex.z.take());
            Some(path)
        };
        let paths = |json: &RawValue| {
            let mut paths = Vec::new();
            Coordinates(json.get()).list(|rest| path(rest).map(|path| paths.push(path))).map(|()| paths)
        };
        let number = |json: Option<&RawValue>| text_of(json?.get())?.parse::<f64>().ok();
        let added = match (geometry.points, geometry.paths, geometry.rings) {
            (Some(points), ..) => path(&mut Coordinates(points.get())).map(|points| {
                builder.shape(ShapeType::MultiPoint, |builder| {
                    for at in points {
                        builder.point(at);
                    }
                });
            }),
            (_, Some(json), _) => paths(json).map(|paths| rings::add_paths(builder, &paths)),
            (.., Some(json)) => paths(json).map(|paths| rings::add_rings(builder, &paths)),
            _ if geometry.x.is_none() => Some(()),
            _ => number(geometry.x)
                .zip(number(geometry.y))
                .map(|(x, y)| builder.point(Vertex { x, y, z: number(geometry.z), m: None })),
        };
        added.ok_or_else(|| {
            Error::malformed("its coordinates are not valid, or have curves")
                .with_advice("ask the service without returnTrueCurves")
        })
    }

    fn shape_type(&self) -> Option<ShapeType> {
        ShapeType::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(self.kind()))
    }
}

/// The JSON text of a property's value.
#[derive(Clone, Copy)]
pub struct Attribute<'a>(&'a str);

impl<'a> Attribute<'a> {
    pub fn guess(self) -> Guess {
        let kind = match self.0.as_bytes().first() {
            Some(b'n') | None => return InferredType::Nothing.into(),
            Some(b'"') => return Guess::of_string(self.0.trim_matches('"')),
            Some(b't' | b'f') => InferredType::Boolean,
            Some(b'{' | b'[') => InferredType::Json,
            Some(_) if self.0.contains('E') => InferredType::Float,
            Some(_) => InferredType::of_number(self.0).unwrap_or(InferredType::Text),
        };
        Guess { has_json_values: true, ..kind.into() }
    }

    pub fn cell(self) -> Cell<'a> {
        text_of(self.0).map_or(Cell::Null, Cell::Text)
    }
}

/// The rest of a valid JSON value. Its numbers go to Rust's own parser, which unlike serde's rounds exactly.
struct Coordinates<'a>(&'a str);

impl Coordinates<'_> {
    fn add(&mut self, builder: &mut GeometryBuilder, kind: ShapeType) -> Option<()> {
        builder.shape(kind, |builder| match kind.part() {
            Some(part) => self.list(|rest| rest.add(builder, part)),
            None if kind == ShapeType::Point => self.add_position(builder),
            None => self.list(|rest| rest.add_position(builder)),
        })
    }

    fn add_position(&mut self, builder: &mut GeometryBuilder) -> Option<()> {
        self.position().map(|at| at.for_each(|vertex| builder.vertex(vertex)))
    }

    /// Returns `None` if the position is not valid, and no vertices if it is empty.
    fn position(&mut self) -> Option<std::option::IntoIter<Vertex>> {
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
        let [x, y, z, m] = numbers;
        Some(if count > 0 { Some(Vertex { x: x?, y: y?, z, m }) } else { None }.into_iter())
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
