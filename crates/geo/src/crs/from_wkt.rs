//! Reads a coordinate system from WKT, in its first and second version and in Esri's dialect.

use super::database::{Datum, System, normalised};
use super::definition::{DatumSource, Definition, seven};
use super::methods::{self, Units};
use super::projjson;
use super::wkt::Node;

const GEOGRAPHIC: &[&str] =
    &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS", "BASEGEOGCRS", "BASEGEODCRS"];

impl Definition {
    pub fn from_wkt(node: &Node) -> Result<Self, String> {
        let first = |parent: Option<&Node>| {
            Self::from_wkt(
                parent.and_then(|parent| parent.children().next()).ok_or("its WKT holds no system")?,
            )
        };
        match node.keyword.as_str() {
            "COMPD_CS" | "COMPOUNDCRS" => first(Some(node)),
            "BOUNDCRS" => Ok(first(node.child(&["SOURCECRS"]))?.bound_by(node)),
            "PROJCS" | "PROJCRS" | "PROJECTEDCRS" => Self::projected(node),
            keyword if GEOGRAPHIC.contains(&keyword) => Self::geographic(node),
            keyword => Err(format!("a CRS of the kind {keyword:.40} cannot be put on a map")),
        }
    }

    /// Takes the shift of a bound system, where that is a Helmert transformation.
    fn bound_by(mut self, bound: &Node) -> Self {
        let Some(shift) = bound.child(&["ABRIDGEDTRANSFORMATION"]) else { return self };
        let method = normalised(shift.child(&["METHOD"]).map_or("", Node::name));
        let rotation = if method.starts_with("coordinateframe") { -1.0 } else { 1.0 };
        if ["geocentrictranslations", "positionvector", "coordinateframe"]
            .iter()
            .any(|known| method.starts_with(known))
        {
            let mut values = seven(shift.all(&["PARAMETER"]).map_while(|parameter| parameter.number(1)));
            values[3..6].iter_mut().for_each(|angle| *angle *= rotation);
            // WKT gives the scale as a factor, where PROJJSON gives its difference in parts per million.
            if (values[6] - 1.0).abs() < 1e-3 && shift.name() != projjson::IN_PARTS_PER_MILLION {
                values[6] = (values[6] - 1.0) * 1e6;
            }
            self.datum = DatumSource::Stated(values);
        }
        self
    }

    fn geographic(node: &Node) -> Result<Self, String> {
        if node.child(&["CS"]).is_some_and(|space| space.name().eq_ignore_ascii_case("cartesian")) {
            return Err("a geocentric CRS cannot be put on a map".into());
        } else if let Some(Ok(known @ Self { projection: None, .. })) =
            node.id().map(|id| Self::from_code(&id))
        {
            return Ok(known);
        }
        let datum =
            node.child(&["DATUM", "ENSEMBLE", "GEODETICDATUM", "TRF"]).ok_or("its WKT has no datum")?;
        let by_id = datum.id().and_then(|id| Datum::with_id(&id));
        let stated_axes = datum.child(&["SPHEROID", "ELLIPSOID"]).and_then(|ellipsoid| {
            let (major, inverse) =
                (ellipsoid.number(1)? * ellipsoid.unit().unwrap_or(1.0), ellipsoid.number(2)?);
            Some([major, if inverse == 0.0 { major } else { major - major / inverse }])
        });
        let axes = stated_axes.or(by_id.map(|datum| datum.axes)).ok_or("its WKT has no ellipsoid")?;
        if !axes.iter().all(|radius| (6.3e6..6.4e6).contains(radius)) {
            return Err(format!("{} is not on the Earth", node.name()));
        }
        let unit = node.unit().map_or(1.0, methods::degrees);
        let prime = node.child(&["PRIMEM", "PRIMEMERIDIAN"]);
        let mut meridian =
            prime.and_then(|prime| Some(prime.number(1)? * prime.unit().map_or(1.0, methods::degrees)));
        // The standard gives Paris in grads here, where GDAL and Esri give degrees.
        meridian.iter_mut().filter(|lon| (**lon - 2.596_921_3).abs() < 1e-6).for_each(|lon| *lon *= 0.9);
        let fits = |known: &&Datum| known.axes.iter().zip(axes).all(|(a, b)| (a - b).abs() < 2.0);
        let registered =
            by_id.or_else(|| Datum::named(datum.name()).chain(Datum::named(node.name())).find(fits));
        let stated =
            datum.child(&["TOWGS84"]).map(|shift| seven((0..7).map_while(|index| shift.number(index))));
        let source = match (stated, registered) {
            // Some writers put zeros where they know no better.
            (Some(shift), known) if known.is_none() || shift.iter().any(|&value| value != 0.0) => {
                DatumSource::Stated(shift)
            }
            (_, Some(known)) => DatumSource::Registered(known),
            _ => DatumSource::Unknown,
        };
        let meridian = meridian.or(by_id.map(|datum| datum.meridian)).unwrap_or(0.0);
        let area = System::named(node.name()).map(|system| system.area);
        Ok(Self { name: node.name().into(), unit, axes, meridian, datum: source, area, ..Self::wgs84() })
    }

    fn projected(node: &Node) -> Result<Self, String> {
        let method = node.child(&["CONVERSION"]).unwrap_or(node).child(&["PROJECTION", "METHOD"]);
        let known =
            node.id().and_then(|id| Self::from_code(&id).ok()).filter(|known| known.projection.is_some());
        let unit = node.unit().or(known.as_ref().map(|known| known.unit)).unwrap_or(1.0);
        match (known, method) {
            (Some(known), None) => Ok(Self { unit, ..known }),
            // A code says more than the text, unless a writer has changed the text and kept the code.
            (Some(known), Some(_)) => match Self::described(node, unit) {
                Ok(described) if !described.has_origin_and_unit_of(&known) => Ok(described),
                Err(cause) if (known.unit / unit - 1.0).abs() > 1e-7 => Err(cause),
                _ => Ok(known),
            },
            (None, _) => Self::described(node, unit),
        }
    }

    fn has_origin_and_unit_of(&self, other: &Self) -> bool {
        let origin = |definition: &Self| {
            let proj = proj4rs::Proj::from_proj_string(definition.projection.as_ref()?).ok()?;
            Some([proj.false_easting(), proj.false_northing(), proj.longitude_of_origin() * self.axes[0]])
        };
        let is_near = |(a, b): ([f64; 3], [f64; 3])| a.into_iter().zip(b).all(|(a, b)| (a - b).abs() < 10.0);
        (self.unit / other.unit - 1.0).abs() < 1e-7 && origin(self).zip(origin(other)).is_none_or(is_near)
    }

    /// Reads a projected system from its parameters, without its code.
    fn described(node: &Node, unit: f64) -> Result<Self, String> {
        let conversion = node.child(&["CONVERSION"]).unwrap_or(node);
        let base_node = node.child(GEOGRAPHIC).ok_or("its WKT has no geographic system")?;
        let base = Self::geographic(base_node)?;
        let name = normalised(node.name());
        let extension = node.child(&["EXTENSION"]).map_or("", |extension| extension.value(1));
        // GDAL adds a PROJ string where WKT cannot say everything.
        let mut projection =
            if let Some(own) = Self::from_proj_string(extension).ok().and_then(|own| own.projection) {
                own
            } else if let Some(method) = conversion.child(&["PROJECTION", "METHOD"]) {
                let angle = base_node.unit().unwrap_or(base.unit.to_radians());
                methods::proj_string(method.name(), conversion, Units { length: unit, angle })?
            } else {
                let code = conversion.child(&["ID"]).and_then(|id| id.value(1).parse().ok());
                let projection =
                    code.and_then(System::with_conversion).and_then(|system| system.projection.clone());
                projection.ok_or("its projection is not known")?
            };
        // Before it had a method of its own, Web Mercator was written as plain Mercator.
        let is_web = ["pseudomercator", "webmercator", "googlemaps", "popularvisual", "sphericalmercator"];
        if projection.starts_with("+proj=merc ")
            && (is_web.iter().any(|word| name.contains(word)) || extension.contains("@null"))
        {
            return Ok(Self { name: node.name().into(), unit, ..Self::from_code("3857")? });
        }
        let direction = |axis: &Node| axis.value(1).to_ascii_lowercase().chars().next();
        let directions: String = node.all(&["AXIS"]).take(2).filter_map(direction).collect();
        if ["ws", "sw", "wn", "nw"].contains(&directions.as_str()) && !projection.contains("+axis") {
            projection = format!("{projection} +axis={directions}u");
        }
        let named = System::named(node.name());
        // The first version of WKT cannot say that a projection is spherical, and may leave its axes out.
        let states_axes = node.child(&["AXIS"]).is_some()
            || projection.contains("+x_scale")
            || projection.contains("+axis");
        let registered = named.and_then(|system| system.projection.as_deref());
        let registered = registered.filter(|known| known.split(' ').next() == projection.split(' ').next());
        for word in registered.unwrap_or_default().split(' ') {
            if word.starts_with("+R") && !projection.contains("+R")
                || word.starts_with("+axis") && !states_axes
            {
                projection = format!("{projection} {word}");
            }
        }
        let area = named.map(|system| system.area).or(base.area);
        Ok(Self { name: node.name().into(), projection: Some(projection), unit, area, ..base })
    }
}
