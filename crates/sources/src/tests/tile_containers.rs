use std::io::Write;
use std::path::{Path, PathBuf};

use mapsieve_core::Progress;
use mapsieve_geo::TileId;
use mapsieve_io::{Scheme, SourceOptions};
use mapsieve_tiles::testing::{
    archive, brotli, directory, folder, gzip, id, named, numbered, pmtiles, point, save, tile,
};

use super::{assert_refused, name_at, open, open_with};

fn mbtiles(folder: &Path, name: &str, metadata: &[(&str, &str)], stored: TileId) -> PathBuf {
    let path = folder.join(name);
    let database = rusqlite::Connection::open(&path).unwrap();
    let schema = "CREATE TABLE metadata (name, value); CREATE TABLE map (z, x, y, id); CREATE TABLE images (id, data);
        CREATE VIEW tiles AS SELECT z AS zoom_level, x AS tile_column, y AS tile_row, data AS tile_data FROM map JOIN images USING (id)";
    database.execute_batch(schema).unwrap();
    database.execute("INSERT INTO map VALUES (?1, ?2, ?3, 1)", (stored.z, stored.x, stored.y)).unwrap();
    database.execute("INSERT INTO images VALUES (1, ?1)", [gzip(&named("found"))]).unwrap();
    for &row in metadata {
        database.execute("INSERT INTO metadata VALUES (?1, ?2)", row).unwrap();
    }
    path
}

#[test]
fn mbtiles_rows_count_from_the_south_unless_the_file_or_the_user_says_otherwise() {
    let folder = tempfile::tempdir().unwrap();
    let plain = mbtiles(folder.path(), "plain.mbtiles", &[], id(3, 1, 0));
    let marked = mbtiles(folder.path(), "MARKED.MBTILES", &[("scheme", "xyz")], id(3, 1, 0));
    let xyz = SourceOptions { scheme: Some(Scheme::Xyz), ..Default::default() };
    for (tiles, row) in [(open(&plain), 7), (open(&marked), 0), (open_with(&plain, &xyz), 0)] {
        let tiles = tiles.unwrap();
        assert_eq!(tiles.list(3, 9).unwrap().unwrap(), [id(3, 1, row)]);
        assert_eq!(name_at(&tiles, id(3, 1, row)).unwrap(), "found");
    }
}

#[test]
fn tiles_are_believed_over_their_metadata() {
    let folder = tempfile::tempdir().unwrap();
    let wrong = [("minzoom", "0"), ("maxzoom", "14"), ("format", "png"), ("bounds", "100,-40,120,-20")];
    let tiles = open(mbtiles(folder.path(), "a.mbtiles", &wrong, id(3, 1, 4))).unwrap();
    let set = tiles.describe();
    assert_eq!((set.min_zoom, set.max_zoom), (3, 3));
    assert_eq!(set.bounds.unwrap().to_array().map(|edge| edge.round() as i32), [-135, 0, -90, 41]);
}

#[test]
fn every_compression_is_read_whatever_the_container_says() {
    let raw = named("found");
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(&raw).unwrap();
    let forms = [
        raw.clone(),
        gzip(&raw),
        zlib.finish().unwrap(),
        zstd::encode_all(&raw[..], 1).unwrap(),
        brotli(&raw),
    ];
    let stored: Vec<_> = (0..).zip(forms).map(|(x, bytes)| (id(3, x, 2), bytes)).collect();
    let folder = folder(stored.clone());
    let archive = save(folder.path(), "a.pmtiles", &pmtiles(&stored, 1));
    for tiles in [open(folder.path()).unwrap(), open(archive).unwrap()] {
        assert!(stored.iter().all(|(id, _)| name_at(&tiles, *id).unwrap() == "found"));
        assert_eq!(name_at(&tiles, id(3, 7, 7)), None);
    }
}

#[test]
fn inflation_is_capped() {
    let bomb = zstd::encode_all(std::io::Read::take(std::io::repeat(0), 65 << 20), 1).unwrap();
    assert_refused(open(folder([(id(0, 0, 0), bomb)]).path().join("0/0/0.mvt")), "limit of 64 MiB");
}

#[test]
fn pmtiles_runs_and_brotli_directories() {
    let (first, second) = (brotli(&named("first")), brotli(&named("second")));
    let root = brotli(&directory(&[[1, 3, first.len() as u64, 1], [5, 1, second.len() as u64, 0]]));
    let folder = tempfile::tempdir().unwrap();
    let tiles =
        open(save(folder.path(), "a", &archive([&root, &[], &[], &[first, second].concat()], 3, 3))).unwrap();
    assert_eq!((tiles.describe().min_zoom, tiles.describe().max_zoom), (1, 2));
    assert_eq!(tiles.list(1, 9).unwrap().unwrap(), [id(1, 0, 0), id(1, 0, 1), id(1, 1, 1)]);
    let names = [id(1, 1, 1), id(1, 1, 0), id(2, 0, 0)].map(|id| name_at(&tiles, id));
    assert_eq!(names, [Some("first".into()), None, Some("second".into())]);
}

#[test]
fn the_built_in_archive_that_tippecanoe_wrote_is_whole() {
    let tiles = open("builtin:world").unwrap();
    assert_eq!((tiles.describe().min_zoom, tiles.describe().max_zoom), (0, 6));
    assert!(tiles.describe().attribution.as_ref().unwrap().contains("GeoNames"));
    let listed = tiles.list(6, 4096).unwrap().unwrap();
    let present = (0..4096).filter(|index| tiles.read(id(6, index % 64, index / 64)).unwrap().is_some());
    assert!(listed.len() > 1500 && listed.len() == present.count());
}

#[test]
fn damaged_archives_are_refused_with_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    let open_bytes = |bytes: &[u8]| open(save(folder.path(), "a.pmtiles", bytes));
    let whole = pmtiles(&[(id(0, 0, 0), named("a"))], 1);
    assert_refused(open_bytes(&whole[..whole.len() - 1]), "truncated");
    assert_refused(open_bytes(&whole[..50]), "truncated");
    assert_refused(open_bytes(b"<html>"), "an HTML page");
    assert_refused(open_bytes(b"PM\x02\x00"), "not a PMTiles version 3");
    let looping = directory(&[[0, 0, 5, 1]]);
    assert_refused(open_bytes(&archive([&looping, &[], &looping, &[]], 1, 1)), "nest more than");
    assert_refused(open_bytes(&archive([&[0xff, 0xff, 0xff, 0x7f], &[], &[], &[]], 1, 1)), "damaged");
    assert_refused(open(save(folder.path(), "a.mbtiles", b"text")), "not a readable MBTiles");
}

#[test]
fn a_lone_tile_goes_where_its_path_says() {
    let folder = folder([(id(5, 3, 4), named("a"))]);
    let flat = save(folder.path(), "city-5-3-4.PBF", &named("a"));
    let nameless = save(folder.path(), "tile.mvt", &named("a"));
    for (path, place) in
        [(folder.path().join("5/3/4.mvt"), id(5, 3, 4)), (flat, id(5, 3, 4)), (nameless, id(0, 0, 0))]
    {
        assert_eq!(name_at(&open(path).unwrap(), place).unwrap(), "a");
    }
}

/// What gdal2tiles writes for a picture of Switzerland.
fn tile_map(crs: &str, profile: &str) -> Vec<u8> {
    let xml = format!(
        r#"<?xml version="1.0" encoding="utf-8"?>
        <TileMap version="1.0.0"><Title>a & b.tif</Title><SRS>{crs}</SRS>
        <BoundingBox minx="6.0" miny="45.8" maxx="10.5" maxy="47.8"/><TileSets profile="{profile}"/></TileMap>"#
    );
    xml.into()
}

#[test]
fn a_gdal2tiles_folder_counts_rows_from_the_south_unless_its_bounds_or_the_user_say_otherwise() {
    let swiss = id(5, 16, 11);
    for stored in [swiss.flipped(), swiss] {
        let folder = folder([(stored, named("found"))]);
        let description = save(folder.path(), "tilemapresource.xml", &tile_map("EPSG:900913", "mercator"));
        save(folder.path(), "outline.csv", b"lon,lat\n1,2\n");
        for path in [folder.path().into(), description, folder.path().join(format!("{stored}.mvt"))] {
            assert_eq!(open(path).unwrap().list(5, 9).unwrap().unwrap(), [swiss]);
        }
        let xyz = SourceOptions { scheme: Some(Scheme::Xyz), ..Default::default() };
        assert_eq!(open_with(folder.path(), &xyz).unwrap().list(5, 9).unwrap().unwrap(), [stored]);
    }
}

#[test]
fn tiles_on_another_grid_are_refused_by_its_name_in_every_container() {
    let swiss = r#"PROJCS["CH1903+ / LV95",GEOGCS["CH1903+"]]"#;
    for (crs, profile, name) in [
        ("EPSG:4326", "geodetic", "EPSG:4326"),
        (swiss, "raster", "(CH1903+ / LV95)"),
        ("EPSG:3857", "raster", "raster profile"),
    ] {
        let folder = folder([(id(0, 0, 0), named("a"))]);
        save(folder.path(), "tilemapresource.xml", &tile_map(crs, profile));
        assert_refused(open(folder.path()), name);
    }
    let mercator = "+proj=merc +a=6378137 +b=6378137 +units=m";
    for (key, value, refusal) in [
        ("crs", "EPSG:2056", Some("another grid (EPSG:2056)")),
        ("srs", "+proj=merc +datum=WGS84", Some("another grid (+proj=merc")),
        ("profile", "geodetic", Some("geodetic profile")),
        ("tile_dimension_zoom_0", "1024000", Some("tile_dimension_zoom_0 is 1024000")),
        ("crs", "http://www.opengis.net/def/crs/EPSG/0/3857", None),
        ("srs", mercator, None),
        ("tile_origin_upper_left_x", "-20037508.34", None),
    ] {
        let json = serde_json::json!({key: value, "tiles": ["http://127.0.0.1/{z}/{x}/{y}"]}).to_string();
        let (folder, tile) = (folder([(id(0, 0, 0), named("a"))]), named("a"));
        let archive =
            archive([&directory(&[[0, 1, tile.len() as u64, 1]]), json.as_bytes(), &[], &tile], 1, 1);
        for path in [
            save(folder.path(), "metadata.json", json.as_bytes()),
            folder.path().into(),
            folder.path().join("0/0/0.mvt"),
            save(folder.path(), "a.pmtiles", &archive),
            mbtiles(folder.path(), "a.mbtiles", &[(key, value)], id(0, 0, 0)),
        ] {
            match refusal {
                Some(phrase) => assert_refused(open(path), phrase),
                None => assert!(open(path).is_ok(), "{value}"),
            }
        }
    }
    let arcgis = br#"{"tiles": ["tile/{z}/{y}/{x}.pbf"], "tileInfo": {"spatialReference": {"wkid": 28992}}}"#;
    assert_refused(open(save(tempfile::tempdir().unwrap().path(), "a.json", arcgis)), "EPSG:28992");
}

#[test]
fn written_mbtiles_list_their_zooms_layers_and_fields() {
    let roads = tile(vec![numbered("roads", [(7, point(1, 1))])]);
    let tiles = [(id(1, 0, 0), named("towns")), (id(2, 1, 1), roads), (id(3, 2, 2), named("towns"))];
    let folder = folder(tiles.clone());
    let path = folder.path().join("a.mbtiles");
    let source = open(folder.path()).unwrap();
    mapsieve_tiles::write_mbtiles(&path, &*source, &tiles.map(|(id, _)| id), &Progress::default()).unwrap();
    let database = rusqlite::Connection::open(path).unwrap();
    let query = "SELECT value FROM metadata WHERE name = ?1";
    let value = |name| database.query_row(query, [name], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(["format", "minzoom", "maxzoom"].map(value), ["pbf", "1", "3"]);
    let layers = serde_json::json!({"vector_layers": [
        {"id": "roads", "minzoom": 2, "maxzoom": 2, "fields": {"number": "Number"}},
        {"id": "towns", "minzoom": 1, "maxzoom": 3, "fields": {}},
    ]});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&value("json")).unwrap(), layers);
}
