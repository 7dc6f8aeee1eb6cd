//! The files inside the program: the built-in map, its fonts, its styles, its tour and the coordinate systems.

/// Natural Earth and the cities of GeoNames, as PMTiles. `scripts/build_basemap.py` builds it.
pub static BASEMAP: &[u8] = include_bytes!("basemap.pmtiles");
/// The cities round which synthetic scenes gather.
pub static CITIES: &[u8] = include_bytes!("cities.bin");
/// Coordinate systems and datum shifts, as compressed JSON. `scripts/build_crs_database.py` builds it.
pub static CRS: &[u8] = include_bytes!("crs.json.zst");
/// The project that `builtin:tour` names.
pub static TOUR: &str = include_str!("tour.toml");

/// Noto Sans in regular, bold, italic and semibold. `scripts/build_fonts.py` builds them.
pub static FONTS: [&[u8]; 4] = [
    include_bytes!("fonts/regular.ttf"),
    include_bytes!("fonts/bold.ttf"),
    include_bytes!("fonts/italic.ttf"),
    include_bytes!("fonts/semibold.ttf"),
];

/// The icons of the panels, from Phosphor. `scripts/build_icons.py` builds it.
pub static ICONS: &[u8] = include_bytes!("fonts/icons.ttf");

/// The built-in map style. A schema gives it layers, and a theme of [`MAP_COLORS`] gives it colours.
pub static MAP_STYLE: &str = include_str!("styles/map.json");
pub static MAP_COLORS: &str = include_str!("styles/colors.json");
/// The style of labels that show a field.
pub static FIELD_LABEL_STYLE: &str = include_str!("styles/field-labels.json");

/// For each schema of vector tiles, which of its layers fill the roles of [`MAP_STYLE`].
pub mod schemas {
    pub static MAPBOX_STREETS: &str = include_str!("styles/schemas/mapbox-streets.json");
    pub static OPENMAPTILES: &str = include_str!("styles/schemas/openmaptiles.json");
    pub static PROTOMAPS: &str = include_str!("styles/schemas/protomaps.json");
    pub static SHORTBREAD: &str = include_str!("styles/schemas/shortbread.json");
    pub static WORLD: &str = include_str!("styles/schemas/world.json");
}

/// The program's icon as rows of RGBA, from `scripts/build_logo.py`.
pub const ICON_SIDE: u32 = 64;
pub static ICON: &[u8] = include_bytes!("icon.rgba");
