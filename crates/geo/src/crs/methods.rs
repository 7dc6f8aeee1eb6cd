//! Turns a projection, as EPSG, GDAL or Esri name it and its parameters, into a PROJ string.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::database::normalised;
use super::wkt::Node;

/// The start of a PROJ string, and the [`normalised`] names of the methods that it stands for.
const METHODS: [(&str, &str); 37] = [
    ("aea", "albers albersconicequalarea albersequalarea"),
    ("aeqd", "azimuthalequidistant modifiedazimuthalequidistant"),
    ("aeqd +guam", "guamprojection"),
    ("cass", "cassini cassinisoldner"),
    ("cass +hyperbolic", "hyperboliccassinisoldner"),
    ("cea", "cylindricalequalarea lambertcylindricalequalarea lambertcylindricalequalareaspherical behrmann"),
    ("col_urban", "colombiaurban igacplanocartesiano"),
    ("eqc", "equidistantcylindrical equidistantcylindricalspherical equirectangular platecarree"),
    ("eqdc", "equidistantconic"),
    ("eqearth", "equalearth"),
    ("geos", "geostationarysatellite geostationarysatellitesweepy"),
    ("geos +sweep=x", "geostationarysatellitesweepx"),
    ("gnom", "gnomonic"),
    ("krovak", "krovak krovaknorthorientated"),
    ("labrd", "labordeobliquemercator"),
    ("laea", "lambertazimuthalequalarea"),
    ("laea +R_A", "lambertazimuthalequalareaspherical"),
    (
        "lcc",
        "lambertconformalconic lambertconformalconic1sp lambertconformalconic2sp lambertconicconformal1sp \
         lambertconicconformal2sp lambertconicconformal1spvariantb lambertconicconformal2spmichigan \
         lambertconformalconic2spbelgium lambertconicconformal2spbelgium",
    ),
    ("merc", "mercator mercator1sp mercator2sp mercatorvarianta mercatorvariantb mercatorspherical"),
    ("mill +R_A", "millercylindrical"),
    ("moll", "mollweide"),
    ("nzmg", "newzealandmapgrid"),
    (
        "omerc",
        "hotineobliquemercatorazimuthcenter hotineobliquemercatorvariantb rectifiedskeworthomorphiccenter \
         obliquemercator",
    ),
    (
        "omerc +no_uoff",
        "hotineobliquemercator hotineobliquemercatorazimuthnaturalorigin hotineobliquemercatorvarianta \
         rectifiedskeworthomorphicnaturalorigin hotineobliquemercatortwopointnaturalorigin",
    ),
    ("ortho", "orthographic orthographicspherical local localorthographic"),
    ("poly", "polyconic americanpolyconic"),
    ("robin", "robinson"),
    ("sinu", "sinusoidal"),
    ("somerc", "swissobliquecylindrical"),
    ("stere", "stereographic polarstereographicvarianta"),
    (
        "stere +polar",
        "polarstereographic polarstereographicvariantb stereographicnorthpole stereographicsouthpole",
    ),
    ("sterea", "obliquestereographic doublestereographic"),
    ("tmerc", "transversemercator gausskruger transversemercator3d transversemercatorcomplex"),
    ("tmerc +axis=wsu", "transversemercatorsouthorientated transversemercatorsouthoriented"),
    ("ups", "projups"),
    ("ups +south", "projupssouth"),
    ("webmerc", "mercatorauxiliarysphere popularvisualisationpseudomercator"),
];

/// PROJ's key for a parameter, and the [`normalised`] names that stand for it.
const PARAMETERS: [(&str, &str); 16] = [
    ("x_0", "falseeasting eastingatfalseorigin eastingatprojectioncentre"),
    ("y_0", "falsenorthing northingatfalseorigin northingatprojectioncentre"),
    ("h_0", "height projectionplaneoriginheight"),
    ("h", "satelliteheight"),
    (
        "k_0",
        "scalefactor scalefactoratnaturalorigin scalefactoroninitialline scalefactoratprojectioncentre \
         scalefactoronpseudostandardparallel ellipsoidscalingfactor",
    ),
    ("x_scale", "xscale"),
    (
        "lon_0",
        "centralmeridian longitudeofcenter longitudeoforigin longitudeofnaturalorigin longitudeoffalseorigin \
         longitudeofprojectioncentre",
    ),
    (
        "lat_0",
        "latitudeoforigin latitudeofcenter centralparallel latitudeoffalseorigin latitudeofprojectioncentre",
    ),
    ("lat_natural", "latitudeofnaturalorigin"),
    (
        "lat_1",
        "standardparallel1 latitudeof1ststandardparallel latitudeofstandardparallel latitudeof1stpoint \
         latitudeofpoint1",
    ),
    ("lat_2", "standardparallel2 latitudeof2ndstandardparallel latitudeof2ndpoint latitudeofpoint2"),
    ("lon_1", "longitudeof1stpoint longitudeofpoint1"),
    ("lon_2", "longitudeof2ndpoint longitudeofpoint2"),
    ("alpha", "azimuth azimuthofinitialline azimuthatprojectioncentre colatitudeofconeaxis"),
    ("gamma", "rectifiedgridangle xyplanerotation anglefromrectifiedtoskewgrid"),
    ("", "pseudostandardparallel1 latitudeofpseudostandardparallel yscale auxiliaryspheretype"),
];

/// The units of parameters that state none, in metres and in radians.
#[derive(Clone, Copy)]
pub struct Units {
    pub length: f64,
    pub angle: f64,
}

fn look_up(table: &[(&'static str, &str)], name: &str) -> Option<&'static str> {
    let name = normalised(name);
    table.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map(|&(key, _)| key)
}

/// Returns the PROJ string, without ellipsoid and unit, of a node that holds a method and its parameters.
pub fn proj_string(method: &str, conversion: &Node, units: Units) -> Result<String, String> {
    let mut start =
        look_up(&METHODS, method).ok_or_else(|| format!("its projection '{method}' is not supported"))?;
    let mut values = BTreeMap::new();
    for parameter in conversion.all(&["PARAMETER"]) {
        let unusable = || format!("its projection's parameter '{}' is not supported", parameter.name());
        let value = parameter.number(1).ok_or_else(unusable)?;
        let (key, unit) = match look_up(&PARAMETERS, parameter.name()) {
            Some("") => continue,
            Some(key @ ("x_0" | "y_0" | "h_0" | "h")) => (key, parameter.unit().unwrap_or(units.length)),
            Some(key @ ("k_0" | "x_scale")) => (key, parameter.unit().unwrap_or(1.0)),
            Some(key) => (key, degrees(parameter.unit().unwrap_or(units.angle))),
            None if value == 0.0 => continue,
            None => return Err(unusable()),
        };
        values.insert(key, value * unit);
    }
    if let Some(natural) = values.remove("lat_natural") {
        let key = if values.contains_key("lat_0") { "lat_1" } else { "lat_0" };
        values.insert(key, natural);
    }
    let mut rename = |from, to| values.remove(from).map(|value| values.insert(to, value));
    match start {
        "merc" | "cea" | "eqc" | "stere +polar" => _ = rename("lat_1", "lat_ts"),
        "geos" => _ = rename("h_0", "h"),
        "labrd" => _ = rename("alpha", "azi"),
        "omerc" | "omerc +no_uoff" => _ = rename("lon_0", "lonc"),
        _ => {}
    }
    let value = |key| values.get(key).copied();
    let is_right_angle = |key| value(key).is_none_or(|angle| (angle - 90.0).abs() < 1e-9);
    let mut changes = Vec::new();
    match start {
        "stere +polar" => {
            let latitude = value("lat_ts").or(value("lat_0")).unwrap_or(90.0);
            start = "stere";
            changes.extend([("lat_ts", latitude), ("lat_0", 90f64.copysign(latitude))]);
        }
        // The Swiss and Hungarian grids.
        "omerc" if value("alpha").is_some() && is_right_angle("alpha") && is_right_angle("gamma") => {
            start = "somerc";
            changes.extend(value("lonc").map(|lon| ("lon_0", lon)));
        }
        "lcc" if value("lat_1").is_none() => changes.extend(value("lat_0").map(|lat| ("lat_1", lat))),
        "cea" if normalised(method) == "behrmann" => changes.push(("lat_ts", 30.0)),
        // Older GDAL put the latitude of true scale here.
        "merc" if value("lat_ts").is_none() => {
            changes.extend(value("lat_0").filter(|&lat| lat != 0.0).map(|lat| ("lat_ts", lat)));
        }
        // Esri has no axes. It turns them with these scales.
        "krovak" if value("x_scale").is_some_and(|scale| scale > 0.0) => start = "krovak +axis=swu",
        "tmerc" if value("k_0").is_some_and(|scale| scale < 0.0) => {
            start = "tmerc +axis=wsu";
            changes.extend(["k_0", "x_0", "y_0"].map(|key| (key, -value(key).unwrap_or(0.0))));
        }
        _ => {}
    }
    values.extend(changes);
    let mut text = format!("+proj={start}");
    for (key, value) in values {
        _ = write!(text, " +{key}={value}");
    }
    Ok(text)
}

/// The degrees in an angular unit of so many radians. Files round that number, and a degree must stay exactly 1.
pub fn degrees(radians: f64) -> f64 {
    let degrees = radians.to_degrees();
    [1.0, 0.9].into_iter().find(|exact| (degrees - exact).abs() < 1e-6).unwrap_or(degrees)
}
