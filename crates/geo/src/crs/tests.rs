use std::io::Write;

use glam::DVec2;

use super::projection::Projection;
use super::*;

const BRITISH_PRJ: &str = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",
    SPHEROID["Airy_1830",6377563.396,299.3249646]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
    PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],PARAMETER["False_Northing",-100000.0],
    PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],
    PARAMETER["Latitude_Of_Origin",49.0],UNIT["Meter",1.0]]"#;

fn crs(text: &str) -> Crs {
    text.parse().unwrap()
}

/// The expected places come from PROJ 9.5 without grids.
#[track_caller]
fn assert_lands(text: &str, [x, y]: [f64; 2], [lon, lat]: [f64; 2]) {
    let at = crs(text).to_degrees(x, y).unwrap();
    assert!(at.metres_to(LonLat { lon, lat }) < 0.2, "{text}: {at:?}");
}

#[test]
fn every_spelling_of_a_code_names_the_same_system() {
    let spellings = [
        "3857",
        "epsg:3857",
        "srid:3857",
        "urn:ogc:def:crs:EPSG::3857",
        "ESRI:102100",
        "EPSG:3857+5773",
        "+init=epsg:3857",
        "http://www.opengis.net/def/crs/EPSG/0/3857",
        "WGS 84 / Pseudo-Mercator",
    ];
    for text in spellings {
        assert_lands(text, [1_113_194.908, 5_621_521.486], [10.0, 45.0]);
    }
    assert_lands("urn:ogc:def:crs:OGC:1.3:CRS84", [10.0, 45.0], [10.0, 45.0]);
    assert!("EPSG:99999".parse::<Crs>().unwrap_err().contains("99999"));
}

#[test]
fn grads_southings_meridians_and_compound_systems_land_as_in_proj() {
    assert_lands("EPSG:4807", [0.014_993_1, 54.277_854_7], [2.35, 48.85]);
    assert_lands("EPSG:27572", [600_990.89, 2_427_961.51], [2.35, 48.85]);
    assert_lands("EPSG:5513", [1_041_424.28, 744_125.86], [14.4, 50.1]);
    assert_lands("EPSG:2053", [49_974.18, 2_899_088.75], [28.5, -26.2]);
    assert_lands("EPSG:7415", [135_321.22, 456_900.43], [5.1, 52.1]);
    assert_lands("EPSG:27200", [2_477_661.92, 5_745_195.25], [172.6, -43.5]);
    assert_lands("EPSG:9311", [1_136_122.34, -1_082_670.70], [-87.6, 34.5]);
    assert_lands("ESRI:102003", [-74_482.23, -525_495.75], [-96.8, 32.8]);
    assert_lands("EPSG:2100", [473_511.08, 4_205_569.56], [23.7, 38.0]);
    assert_lands("EPSG:5174", [199_930.28, 444_198.85], [127.0, 37.5]);
    assert_lands("EPSG:31281", [-2_502.27, 5_229_013.26], [10.3, 47.2]);
}

#[test]
fn a_datum_is_found_by_its_esri_name_and_the_note_gives_its_accuracy() {
    for text in ["EPSG:27700", BRITISH_PRJ, &format!(r#"{BRITISH_PRJ},VERTCS["Newlyn"]"#)] {
        assert_lands(text, [530_000.0, 180_000.0], [-0.128_354, 51.503_991]);
        let note = crs(text).caveat().unwrap().to_owned();
        assert!(note.contains("accurate to 2 m") && note.contains("uk_os_OSTN15"), "{note}");
    }
    let unknown = BRITISH_PRJ.replace("OSGB_1936", "Atlantis");
    assert!(crs(&unknown).caveat().unwrap().contains("hundreds of metres"));
    assert_eq!(["EPSG:32618", "EPSG:25832", "EPSG:2263"].map(|text| crs(text).caveat), [const { None }; 3]);
}

#[test]
fn parameters_win_over_a_code_that_was_left_in() {
    let with_code = format!(r#"{},AUTHORITY["EPSG","27700"]]"#, &BRITISH_PRJ[..BRITISH_PRJ.len() - 1]);
    assert_eq!(crs(&with_code).name(), "EPSG:27700");
    assert_lands(
        &with_code.replace("400000.0", "500000.0"),
        [630_000.0, 180_000.0],
        [-0.128_354, 51.503_991],
    );
}

#[test]
fn systems_are_found_by_words_of_their_name_and_region() {
    assert_eq!(RegisteredCrs::search("british national grid")[0].id, "EPSG:27700");
    assert!(RegisteredCrs::search("long island ftus").iter().any(|system| system.id == "EPSG:2263"));
    assert!(RegisteredCrs::search("hungary eov").iter().any(|system| system.id == "EPSG:23700"));
    assert!("lambert 93".parse::<Crs>().unwrap_err().contains("EPSG:2154"));
}

#[test]
fn what_cannot_be_placed_is_refused() {
    let odd_method = BRITISH_PRJ.replace("Transverse_Mercator", "Fuller");
    let odd_parameter = BRITISH_PRJ.replace("Scale_Factor", "Twist");
    let deep = "A[".repeat(10_000);
    for text in [
        &odd_method,
        &odd_parameter,
        &deep,
        &BRITISH_PRJ[..100],
        "EPSG:4978",
        "ESRI:54042",
        "{}",
        "",
        r#"LOCAL_CS["site"]"#,
    ] {
        assert!(text.parse::<Crs>().is_err(), "{text:.80}");
    }
}

#[test]
fn polynomials_agree_with_the_formulas() {
    let mut random = fastrand::Rng::with_seed(1);
    for text in [
        "+proj=utm +zone=60",
        "+proj=stere +lat_0=90",
        "+proj=lcc +lat_1=44 +lat_2=49 +lat_0=46",
        "+proj=moll",
    ] {
        let projection = Projection::new(text, definition::WGS84_AXES).unwrap();
        for _ in 0..3000 {
            let at = (DVec2::new(random.f64(), random.f64()) - 0.5) * 2e7 * random.f64().powi(2);
            let found = projection.inverse(at.x, at.y).map(|at| DVec2::new(at.lon, at.lat));
            match (found, projection.exact(at)) {
                (Some(found), Some(exact)) => {
                    assert!(found.distance(exact) < 1e-8 || exact.is_nan(), "{text} {at}");
                }
                (found, exact) => assert_eq!(found, exact),
            }
        }
    }
}

#[test]
fn a_grid_that_the_user_supplies_shifts_the_places_that_it_covers() {
    // An NTv2 grid from 0° to 2° east and 50° to 52° north, which moves every place 3.6" north.
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let count = |count: u64| count.to_le_bytes();
    let word = |word: &str| <[u8; 8]>::try_from(format!("{word:8}").as_bytes()).unwrap();
    let seconds = |degrees: f64| (degrees * 3600.0).to_le_bytes();
    let names = "NUM_OREC NUM_SREC NUM_FILE GS_TYPE VERSION SYSTEM_F SYSTEM_T MAJOR_F MINOR_F MAJOR_T MINOR_T \
        SUB_NAME PARENT CREATED UPDATED S_LAT N_LAT E_LONG W_LONG LAT_INC LONG_INC GS_COUNT";
    let values = [
        &[11, 11, 1].map(count)[..],
        &["SECONDS", "", "", ""].map(word),
        &[0; 4].map(count),
        &["ONE", "NONE", "", ""].map(word),
        &[50.0, 52.0, -2.0, 0.0, 1.0, 1.0].map(seconds),
        &[count(9)],
    ];
    let header = names.split(' ').zip(values.concat()).flat_map(|(name, value)| [word(name), value].concat());
    let shifts = [3.6, 0.0, 0.0, 0.0].repeat(9).into_iter().flat_map(f32::to_le_bytes);
    file.write_all(&header.chain(shifts).collect::<Vec<_>>()).unwrap();
    let text = format!("+proj=longlat +ellps=airy +nadgrids={}", file.path().display());
    assert_lands(&text, [1.0, 51.0], [1.0, 51.001]);
    assert!(crs(&text).caveat().unwrap().contains("with the grid"));
    assert!(crs("+proj=longlat +datum=NAD27 +nadgrids=absent.gsb").caveat().unwrap().contains("absent.gsb"));
}

/// Reads `../shared/cases/crs.csv.gz`, or the file that `MAPSIEVE_CRS_CASES` names. Every column after `lat` holds a
/// definition of the same system.
#[test]
#[ignore = "needs ../shared/cases"]
fn registered_systems_land_as_in_proj_or_say_why_not() {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/cases/crs.csv.gz");
    let file = std::fs::File::open(std::env::var("MAPSIEVE_CRS_CASES").unwrap_or(usual.into())).unwrap();
    let mut reader = csv::Reader::from_reader(flate2::read::GzDecoder::new(file));
    let (header, rows) =
        (reader.headers().unwrap().clone(), reader.records().map(Result::unwrap).collect::<Vec<_>>());
    let mut failures = Vec::new();
    for column in [0].into_iter().chain(6..header.len()) {
        let (mut count, mut near, mut exact) = (0, 0, 0);
        for row in rows.iter().filter(|row| !row[column].is_empty()) {
            let [x, y, lon, lat] = [2, 3, 4, 5].map(|index| row[index].parse::<f64>().unwrap());
            count += 1;
            let Ok(crs) = row[column]
                .parse::<Crs>()
                .inspect_err(|cause| println!("{} {}: {cause}", &header[column], &row[0]))
            else {
                continue;
            };
            let metres = crs.to_degrees(x, y).map_or(f64::INFINITY, |at| at.metres_to(LonLat { lon, lat }));
            (near, exact) = (near + usize::from(metres < 30.0), exact + usize::from(metres < 1.0));
            if metres >= 30.0 {
                let miss = format!(
                    "{} {} {}: {metres:.0} m off; {:?}",
                    &header[column],
                    &row[0],
                    &row[1],
                    crs.caveat()
                );
                println!("{miss}");
                let is_told = crs
                    .caveat()
                    .is_some_and(|note| note.contains("hundreds") || stated_metres(note) >= metres);
                failures.extend((!is_told || metres > 2000.0).then_some(miss));
            }
        }
        println!("{}: of {count}, {near} within 30 m and {exact} within 1 m", &header[column]);
        failures.extend((100 * near < 99 * count).then(|| format!("{}: {near} of {count}", &header[column])));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// The greatest number that a note gives for the accuracy.
fn stated_metres(note: &str) -> f64 {
    note.split(" m").filter_map(|before| before.rsplit(' ').next()?.parse().ok()).fold(0.0, f64::max)
}
