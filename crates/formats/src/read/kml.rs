//! KML: its placemarks as one layer.

use mapsieve_core::Result;
use mapsieve_core::text::counted;
use serde_json::{Value, json};

use super::text_rows::TextRows;
use super::xml::{self, Element};
use crate::input::Input;
use crate::table::OpenedTable;

/// The standard fields, and where a placemark has them.
const FIELDS: [(&str, &[&str]); 6] = [
    ("name", &["name"]),
    ("description", &["description"]),
    ("address", &["address"]),
    ("timestamp", &["TimeStamp", "when"]),
    ("begin", &["TimeSpan", "begin"]),
    ("end", &["TimeSpan", "end"]),
];

pub fn open(input: &Input) -> Result<OpenedTable> {
    let (mut rows, mut others) = (TextRows::new()?, 0);
    xml::for_each(
        input,
        &["Placemark", "NetworkLink", "GroundOverlay", "PhotoOverlay"],
        |element, around| {
            if element.name != "Placemark" {
                others += 1;
                return Ok(());
            }
            let folders = around.iter().filter(|parent| parent.name == "Folder");
            let folder = folders.filter_map(|folder| folder.text_at(&["name"])).collect::<Vec<_>>().join("/");
            let mut values: Vec<_> =
                FIELDS.iter().filter_map(|&(name, path)| Some((name, element.text_at(path)?))).collect();
            values.extend(element.attribute("id").map(|id| ("id", id)));
            values.extend((!folder.is_empty()).then_some(("folder", folder.as_str())));
            let tracks = element.descendants().filter(|part| part.name == "Track");
            let times: Vec<_> = tracks.flat_map(|track| track.all("when")).map(Element::text).collect();
            if let (Some(begin), Some(end), None) =
                (times.first(), times.last(), element.text_at(&["TimeSpan"]))
            {
                values.extend([("begin", *begin), ("end", *end)]);
            }
            for data in element.all("ExtendedData").flat_map(Element::descendants) {
                match (data.name.as_str(), data.attribute("name")) {
                    ("Data", Some(name)) => values.push((name, data.text_at(&["value"]).unwrap_or_default())),
                    ("SimpleData", Some(name)) => values.push((name, data.text())),
                    _ => {}
                }
            }
            rows.push_feature(
                &element.children.iter().find_map(geometry).unwrap_or_default(),
                values.into_iter(),
            )
        },
    )?;
    let mut opened = rows.open_features()?;
    if others > 0 {
        opened
            .metadata
            .notes
            .push(format!("passed over {}, which are not opened", counted(others, "link or overlay")));
    }
    Ok(opened)
}

/// Converts an element to GeoJSON, if it is a geometry.
fn geometry(element: &Element) -> Option<Value> {
    let path = |element: &Element| positions(element.text_at(&["coordinates"]).unwrap_or_default());
    let (kind, coordinates) = match element.name.as_str() {
        "Point" => ("Point", path(element).into_iter().next().unwrap_or(json!([]))),
        "LineString" | "LinearRing" => ("LineString", path(element).into()),
        "Polygon" => {
            let boundaries = element.all("outerBoundaryIs").chain(element.all("innerBoundaryIs"));
            ("Polygon", boundaries.flat_map(|boundary| boundary.all("LinearRing")).map(path).collect())
        }
        "Track" => {
            ("LineString", element.all("coord").map(|at| position(at.text().split_whitespace())).collect())
        }
        "Model" => {
            let part = |name| element.text_at(&["Location", name]);
            ("Point", position(["longitude", "latitude", "altitude"].into_iter().filter_map(part)))
        }
        "MultiGeometry" | "MultiTrack" => {
            let parts: Vec<_> = element.children.iter().filter_map(geometry).collect();
            let kind = parts.first().and_then(|first| first["type"].as_str()).unwrap_or_default();
            if !["Point", "LineString", "Polygon"].contains(&kind)
                || parts.iter().any(|part| part["type"] != kind)
            {
                return Some(json!({"type": "GeometryCollection", "geometries": parts}));
            }
            let coordinates: Vec<_> = parts.iter().map(|part| &part["coordinates"]).collect();
            return Some(json!({"type": format!("Multi{kind}"), "coordinates": coordinates}));
        }
        _ => return None,
    };
    Some(json!({"type": kind, "coordinates": coordinates}))
}

/// Parses `lon,lat,height` tuples with white space between them. People also put spaces after the commas.
fn positions(text: &str) -> Vec<Value> {
    let tight = text.split(',').map(str::trim).collect::<Vec<_>>().join(",");
    tight.split_whitespace().map(|tuple| position(tuple.split(','))).collect()
}

/// What is no number becomes null, which makes the geometry invalid and has it counted.
fn position<'a>(numbers: impl Iterator<Item = &'a str>) -> Value {
    let numbers: Vec<_> =
        numbers.filter(|number| !number.is_empty()).map(|number| number.parse::<f64>().ok()).collect();
    if numbers.len() > 3 { json!([null, null]) } else { json!(numbers) }
}
