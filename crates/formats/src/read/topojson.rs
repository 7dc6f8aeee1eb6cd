//! TopoJSON: a layer for each of its objects, rewritten as GeoJSON.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use mapsieve_core::{Error, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::geojson;
use crate::input::Input;
use crate::table::{OpenedTable, Remarks};

/// Shapes share their arcs, but no real map uses each more often than this on average.
const MAX_ARC_USES: usize = 100;

#[derive(Deserialize)]
struct Topology<'a> {
    transform: Option<Transform>,
    #[serde(default)]
    arcs: Vec<Vec<Position>>,
    #[serde(borrow)]
    objects: BTreeMap<String, Object<'a>>,
    crs: Option<Value>,
}

type Position = Vec<f64>;

#[derive(Clone, Copy, Deserialize)]
struct Transform {
    scale: [f64; 2],
    translate: [f64; 2],
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    properties: Option<&'a RawValue>,
    #[serde(default, alias = "coordinates")]
    arcs: Value,
    #[serde(default)]
    geometries: Vec<Object<'a>>,
}

/// Turns the objects of a topology into GeoJSON geometries.
struct Decoder {
    transform: Option<Transform>,
    arcs: Vec<Vec<Position>>,
    /// The vertices that may still be written.
    allowance: usize,
}

pub fn open(input: &Input) -> Result<Vec<OpenedTable>> {
    let (bytes, remarks) = (input.whole_text()?, Remarks::default());
    let text = remarks.text_of(&bytes);
    let topology: Topology<'_> = serde_json::from_str(&text)
        .map_err(|cause| Error::malformed("it is not valid TopoJSON").caused_by(cause))?;
    let mut decoder = Decoder::new(topology.transform, topology.arcs);
    let mut layers = Vec::new();
    for (name, object) in &topology.objects {
        let mut out = BufWriter::new(Input::temporary_file()?);
        write!(out, r#"{{"crs":{},"features":["#, json!(topology.crs))?;
        let is_collection = object.kind.as_deref() == Some("GeometryCollection");
        for feature in if is_collection { &object.geometries[..] } else { std::slice::from_ref(object) } {
            let [id, properties] =
                [feature.id, feature.properties].map(|json| json.map_or("null", RawValue::get));
            let geometry = decoder.geometry(feature);
            if decoder.allowance == 0 {
                return Err(Error::malformed(format!(
                    "it uses its arcs more than {MAX_ARC_USES} times each"
                )));
            }
            writeln!(
                out,
                r#"{{"type":"Feature","id":{id},"properties":{properties},"geometry":{geometry}}}"#
            )?;
        }
        write!(out, "]}}")?;
        let mut layer = geojson::open(Input::of_temporary(out.into_inner().map_err(std::io::Error::from)?)?)?;
        layer.metadata.name = Some(name.clone());
        layer.metadata.notes.extend(remarks.all());
        layers.push(layer);
    }
    if layers.is_empty() { Err(Error::malformed("the topology has no objects")) } else { Ok(layers) }
}

impl Transform {
    fn apply(self, position: &mut [f64]) {
        for (axis, value) in position.iter_mut().take(2).enumerate() {
            *value = *value * self.scale[axis] + self.translate[axis];
        }
    }
}

impl Decoder {
    fn new(transform: Option<Transform>, mut arcs: Vec<Vec<Position>>) -> Self {
        // In a quantised topology, each position of an arc is a step from the one before.
        for (arc, transform) in arcs.iter_mut().zip(transform.into_iter().cycle()) {
            let mut sum = [0.0; 2];
            for position in arc {
                for (sum, value) in sum.iter_mut().zip(&mut *position) {
                    *sum += *value;
                    *value = *sum;
                }
                transform.apply(position);
            }
        }
        let allowance = MAX_ARC_USES * arcs.iter().map(Vec::len).sum::<usize>() + (1 << 20);
        Self { transform, arcs, allowance }
    }

    /// Coordinates that cannot be decoded become null, which makes the geometry invalid and has it counted.
    fn geometry(&mut self, object: &Object<'_>) -> Value {
        let Some(kind) = object.kind.as_deref() else { return Value::Null };
        let (depth, is_point) = match kind {
            "GeometryCollection" => {
                let parts: Vec<_> = object
                    .geometries
                    .iter()
                    .map(|part| self.geometry(part))
                    .filter(|part| !part.is_null())
                    .collect();
                return json!({"type": kind, "geometries": parts});
            }
            "Point" => (0, true),
            "MultiPoint" => (1, true),
            "LineString" => (0, false),
            "MultiPolygon" => (2, false),
            _ => (1, false),
        };
        json!({"type": kind, "coordinates": self.coordinates(&object.arcs, depth, is_point).unwrap_or(json!([null]))})
    }

    fn coordinates(&mut self, json: &Value, depth: u32, is_point: bool) -> Option<Value> {
        let items = json.as_array()?.iter();
        if depth > 0 {
            return items.map(|item| self.coordinates(item, depth - 1, is_point)).collect();
        } else if is_point {
            let mut position: Position = items.map(Value::as_f64).collect::<Option<_>>()?;
            self.transform.inspect(|transform| transform.apply(&mut position));
            return Some(position.into());
        }
        let mut path = Vec::new();
        for index in items {
            // A negative index is the complement of that of an arc to run backwards.
            let index = index.as_i64()?;
            let arc = self.arcs.get(index.max(!index) as usize)?;
            self.allowance = self.allowance.saturating_sub(arc.len());
            (self.allowance > 0).then_some(())?;
            path.pop();
            if index < 0 { path.extend(arc.iter().rev()) } else { path.extend(arc) }
        }
        Some(json!(path))
    }
}
