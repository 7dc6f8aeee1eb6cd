//! Names the formats that people have and that mapsieve does not read, and says how to convert them.

use std::path::Path;

use mapsieve_core::Error;

use crate::extension::extension;

const VECTOR: &str = "convert it with GDAL: ogr2ogr out.gpkg FILE";
const RASTER: &str = "make tiles of it with GDAL: gdal2tiles FILE FOLDER";
const PACKED: &str = "unpack it, or pack it as zip, gzip or Zstandard";

/// What a file is, its extensions, its possible first bytes, and what to do with it.
type Known = (&'static str, &'static [&'static str], &'static [&'static [u8]], &'static str);

const FORMATS: [Known; 16] = [
    (
        "an Esri File Geodatabase",
        &["gdb", "gdbtable", "gdbtablx"],
        &[],
        "convert it with GDAL: ogr2ogr out.gpkg NAME.gdb",
    ),
    ("an Access database or Personal Geodatabase", &["mdb", "accdb"], &[b"\0\x01\0\0Standard "], VECTOR),
    ("a GeoTIFF or TIFF image", &["tif", "tiff"], &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"], RASTER),
    ("a raster image", &["jp2", "ecw", "sid", "img", "vrt", "hgt"], &[], RASTER),
    ("an Esri ASCII raster", &[], &[b"ncols ", b"NCOLS "], RASTER),
    (
        "a NetCDF, HDF or GRIB grid",
        &["nc", "h5", "hdf", "grib", "grib2"],
        &[b"CDF\x01", b"CDF\x02", b"\x89HDF"],
        RASTER,
    ),
    ("GML", &["gml"], &[], VECTOR),
    (
        "a DXF drawing",
        &["dxf"],
        &[b"AutoCAD Binary DXF"],
        "convert it with GDAL: ogr2ogr -a_srs EPSG:CODE out.gpkg FILE",
    ),
    ("a DWG drawing", &["dwg"], &[], "save it as DXF, and convert that with GDAL's ogr2ogr"),
    ("a MicroStation drawing", &["dgn"], &[], VECTOR),
    ("a MapInfo table", &["mif", "mid"], &[b"!table"], VECTOR),
    (
        "OpenStreetMap data",
        &["osm", "o5m"],
        &[b"\0\0\0\x0d\n\tOSMHeader", b"\0\0\0\x0e\n\tOSMHeader"],
        VECTOR,
    ),
    (
        "a point cloud in E57 or PLY",
        &["e57", "ply"],
        &[b"ASTM-E57"],
        "convert it with PDAL: pdal translate FILE out.laz",
    ),
    (
        "a QGIS or ArcGIS project",
        &["qgs", "qgz", "mxd", "aprx", "lyr", "lyrx"],
        &[],
        "open the files of its layers",
    ),
    ("a 7z, RAR or tar archive", &["7z", "rar", "tar", "tgz"], &[b"7z\xbc\xaf", b"Rar!\x1a"], PACKED),
    ("compressed with xz or bzip2", &["xz", "bz2"], &[b"\xfd7zXZ"], PACKED),
];

/// The error for a file or folder of a known format that is not read. `start` is a file's first bytes.
pub fn refusal(path: Option<&Path>, start: &[u8]) -> Option<Error> {
    let is_xml_with = |word: &[u8]| {
        start.trim_ascii_start().starts_with(b"<") && memchr::memmem::find(start, word).is_some()
    };
    let ending = path.map(extension).unwrap_or_default();
    let by_content = match () {
        () if is_xml_with(b"opengis.net/gml") => "gml",
        () if is_xml_with(b"<osm ") => "osm",
        () => "",
    };
    let fits = |(_, endings, starts, _): &&Known| {
        endings.contains(&ending.as_str())
            || endings.contains(&by_content)
            || starts.iter().any(|bytes| start.starts_with(bytes))
    };
    let (what, .., advice) = FORMATS.iter().find(fits)?;
    Some(Error::malformed(format!("it is {what}, which mapsieve does not read")).with_advice(*advice))
}
