//! The box of a GeoParquet file from its last few kilobytes.
//!
//! A footer can take megabytes, and lists the row groups before the `geo` metadata. Finding that metadata by its key
//! spares the rest for the many files of a folder that lie outside the view.

use mapsieve_core::Result;
use mapsieve_geo::{Bounds, Crs};
use mapsieve_io::Edges;
use mapsieve_io::ranges::Ranges;
use serde_json::Value;

use crate::table::reach;

/// The key `geo` and the start of its value, in Thrift's compact protocol.
const KEY: &[u8] = b"\x18\x03geo\x18";

/// The box in degrees that the rows stay within, and how far from the file's end that is stated. `None` unless the
/// last `tail_bytes` state it.
pub fn stated_box(file: &dyn Ranges, tail_bytes: u64, edges: Edges) -> Result<Option<(Bounds, u64)>> {
    let length = file.ask_length()?;
    let tail = file.read(length.saturating_sub(tail_bytes), tail_bytes.min(length))?;
    let find = || {
        let footer_bytes = u32::from_le_bytes(*tail.strip_suffix(b"PAR1")?.last_chunk()?) as usize;
        let footer = &tail[tail.len().saturating_sub(footer_bytes + 8)..];
        let entry = &footer[memchr::memmem::rfind(footer, KEY)?..];
        // The value's length comes first, as a varint.
        let value = entry.get(KEY.len() + 1 + entry[KEY.len()..].iter().position(|&byte| byte < 0x80)?..)?;
        let geo: Value = serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()?;
        let column = &geo["columns"][geo["primary_column"].as_str()?];
        let crs =
            column.get("crs").map_or(Some(Crs::wgs84()), |projjson| projjson.to_string().parse().ok())?;
        let has_only_points = column["geometry_types"] == serde_json::json!(["Point"]);
        Some((reach(sides(&column["bbox"])?, has_only_points, &crs, edges)?, entry.len() as u64))
    };
    Ok(find())
}

/// West, south, east and north of a `bbox` of GeoParquet or STAC, which may have heights too.
pub fn sides(bbox: &Value) -> Option<[f64; 4]> {
    match serde_json::from_value::<Vec<f64>>(bbox.clone()).ok()?[..] {
        [west, south, east, north] | [west, south, _, east, north, _] => Some([west, south, east, north]),
        _ => None,
    }
}
