//! Tells Web Mercator's grid, which is the only one that is drawn, from the others that a tile set may declare.

use mapsieve_core::{Error, Result};
use mapsieve_geo::Bounds;
use serde_json::Value;

/// The distance from the middle of the grid to its edges, in metres.
pub const HALF_WORLD_METRES: f64 = std::f64::consts::PI * 6_378_137.0;

/// The current code, and those that it has replaced.
const MERCATOR_CODES: [&str; 6] = ["3857", "900913", "3785", "102100", "102113", "41001"];

/// Whether a code, a URI, a name, WKT or a PROJ string stands for Web Mercator.
fn is_web_mercator(crs: &str) -> bool {
    let crs = crs.to_ascii_lowercase();
    let letters = crs.replace(|character: char| !character.is_ascii_alphabetic(), "");
    let names = ["pseudomercator", "webmercator", "sphericalmercator", "googlemapscompatible"];
    let is_sphere = ["+b=6378137", "+r=6378137"].iter().any(|radius| crs.contains(radius));
    crs.split(|character: char| !character.is_ascii_digit() && character != '.')
        .any(|code| MERCATOR_CODES.contains(&code))
        || names.iter().any(|name| letters.contains(name))
        || crs.contains("+proj=merc") && is_sphere
}

fn other_grid(name: &str) -> Error {
    // WKT starts with the system's name in quotes.
    let name: String =
        name.split('"').nth(1).filter(|_| name.contains('[')).unwrap_or(name).chars().take(100).collect();
    Error::malformed(format!(
        "its tiles are on another grid ({name}), and only Web Mercator tiles can be placed"
    ))
    .with_advice("make them again in EPSG:3857")
}

/// Checks a coordinate system, and a profile as gdal2tiles and the Tile Map Service name them.
fn check_names(crs: &str, profile: &str) -> Result<()> {
    if !crs.is_empty() && !is_web_mercator(crs) {
        Err(other_grid(crs))
    } else if ["geodetic", "global-geodetic", "raster", "local"].contains(&profile) {
        Err(other_grid(&format!("the {profile} profile")))
    } else {
        Ok(())
    }
}

/// Refuses metadata that declares another grid, in the keys that GDAL, OGC, Esri and others use.
pub fn check(json: &Value) -> Result<()> {
    let reference = &json["tileInfo"]["spatialReference"];
    let code = reference["latestWkid"].as_u64().or(reference["wkid"].as_u64());
    let named = [
        &json["crs"],
        &json["crs"]["uri"],
        &json["crs"]["properties"]["name"],
        &json["srs"],
        &reference["wkt"],
    ];
    let crs = code.or(json["crs"].as_u64()).map(|code| format!("EPSG:{code}"));
    let crs = crs.as_deref().or(named.into_iter().find_map(Value::as_str)).unwrap_or_default();
    check_names(crs.trim(), json["profile"].as_str().unwrap_or_default())?;
    let expected = [
        ("tile_origin_upper_left_x", -1.0),
        ("tile_origin_upper_left_y", 1.0),
        ("tile_dimension_zoom_0", 2.0),
    ];
    for (key, halves) in expected {
        let metres = json[key].as_f64().or_else(|| json[key].as_str()?.trim().parse().ok());
        if let Some(metres) = metres.filter(|metres| (metres - halves * HALF_WORLD_METRES).abs() > 2.0) {
            return Err(other_grid(&format!("its {key} is {metres}")));
        }
    }
    Ok(())
}

/// Checks the grid in the `tilemapresource.xml` of a Tile Map Service. Returns its bounds, if they are in degrees.
pub fn check_tile_map(xml: &str) -> Result<Option<Bounds>> {
    // The free text is left out, since gdal2tiles long wrote a file's name there without escaping it.
    let without =
        |xml: String, tag: &str| match xml.find(&format!("<{tag}>")).zip(xml.find(&format!("</{tag}>"))) {
            Some((start, end)) if start < end => format!("{}{}", &xml[..start + tag.len() + 2], &xml[end..]),
            _ => xml,
        };
    let xml = ["Title", "Abstract"].into_iter().fold(xml.trim_start().to_owned(), without);
    // The parser recurses into nested elements. A real file has one for each zoom, and a few more.
    if xml.matches('<').count() > 300 {
        return Err(Error::malformed("it has more than 300 tags"));
    }
    let document = roxmltree::Document::parse(&xml).map_err(Error::malformed)?;
    let element = |name| document.descendants().find(|node| node.has_tag_name(name));
    let crs = element("SRS").and_then(|node| node.text()).unwrap_or_default();
    check_names(
        crs.trim(),
        element("TileSets").and_then(|node| node.attribute("profile")).unwrap_or_default(),
    )?;
    let edge = |name| element("BoundingBox").and_then(|node| node.attribute(name)?.parse::<f64>().ok());
    let [Some(west), Some(south), Some(east), Some(north)] = ["minx", "miny", "maxx", "maxy"].map(edge)
    else {
        return Ok(None);
    };
    Ok(Bounds::checked([west, south, east, north]))
}
