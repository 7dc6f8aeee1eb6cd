//! Segments hold what a sort in memory gives, or say that they are damaged.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use mapsieve_core::Progress;
use mapsieve_formats::shapes::Drawable;
use mapsieve_formats::{Columns, Dataset, Geometries, Input, Rows, open_one};
use mapsieve_geo::{LonLat, Position, morton};
use mapsieve_io::SourceOptions;
use mapsieve_mesh::{Kind, LayerMesh, Levels, PointRun, ShapeBatch, place};
use proptest::prelude::*;
use rayon::prelude::*;

use crate::builder::SegmentBuilder;
use crate::format::{Footer, Summary};
use crate::segment::Segment;
use crate::{Catalog, StoredLayer};

fn scattered(seed: u64, len: usize, bits: u32) -> Vec<LonLat> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut at = || !((random.u64(..1 << bits) >> random.u32(..8)) as u32);
    (0..len).map(|_| LonLat::at([at(), at()])).collect()
}

fn rows_of(first_row: usize, places: &[LonLat]) -> Rows {
    let schema = Arc::new(arrow_schema::Schema::empty());
    Rows::new(first_row as u64, Geometries::from_points(places.into()), schema, Vec::new()).unwrap()
}

/// Builds with the least memory, so that every 4,096 points are a run.
fn build(folder: &Path, places: &[LonLat]) -> LayerMesh {
    let builder = SegmentBuilder::new(folder.into(), [0; 2], None, 0);
    places
        .par_chunks(1000)
        .enumerate()
        .for_each(|(batch, places)| builder.add(&rows_of(1000 * batch, places)).unwrap());
    let (file, mut summary) = (tempfile::tempfile().unwrap(), Summary::default());
    summary.rows = places.len() as u64;
    builder.finish(file.try_clone().unwrap(), Vec::new(), summary, &Progress::default()).unwrap();
    let file = mapsieve_io::ranges::SharedFile::new(file).unwrap();
    StoredLayer::of(vec![Segment::open(Arc::new(file), None).unwrap()], None, crate::FieldStore::default())
        .mesh
}

fn content(run: &PointRun) -> (Vec<Position>, Vec<Option<u32>>, Vec<u8>) {
    let ids = (0..=run.count()).map(|index| run.id_of(index)).collect();
    let chunks = 0..run.chunks.len();
    (run.positions_in(chunks.clone()).into(), ids, bytemuck::cast_slice(&run.leaves_of(chunks)).to_vec())
}

/// Points, lines and polygons of all sizes, some across 180°, and rows without geometry.
fn mixed(path: &Path, seed: u64, rows: usize) -> Arc<Dataset> {
    let (mut random, mut text) = (fastrand::Rng::with_seed(seed), String::from("id,wkt\n"));
    for row in 0..rows {
        let (x, y, size) = (
            random.f64() * 360.0 - 180.0,
            random.f64() * 100.0 - 50.0,
            20.0 / f64::from(1 << random.u32(..20)),
        );
        let corners = [3, 5, 200][random.usize(..3).min(random.usize(..3))];
        let corner = |step: u32| {
            let (north, east) =
                (std::f64::consts::TAU * f64::from(step % corners) / f64::from(corners)).sin_cos();
            format!("{} {}", x + size * east, y + size * north)
        };
        let ring = (0..=corners).map(corner).collect::<Vec<_>>().join(",");
        let wkt = [
            format!("POINT({x} {y})"),
            format!("LINESTRING({ring})"),
            format!("POLYGON(({ring}))"),
            format!("MULTIPOINT({ring})"),
            String::new(),
        ];
        writeln!(text, "{row},\"{}\"", wkt[row % 5]).unwrap();
    }
    std::fs::write(path, text).unwrap();
    open_one(Some(path), &Input::file(path).unwrap(), &SourceOptions::default()).unwrap().unwrap().remove(0)
}

type NamedPart = (u32, Levels, Kind, Vec<Position>, u32);

/// Each part of a batch, after its source row.
fn parts(batch: &ShapeBatch, levels: Levels, row_of: impl Fn(u32) -> u32) -> Vec<NamedPart> {
    let all = batch
        .chunks
        .iter()
        .flat_map(|chunk| (0..chunk.parts).map(move |part| (chunk.kind, batch.part(chunk, part))));
    all.map(|(kind, (part, vertices))| {
        (row_of(part.row), levels, kind, vertices.into(), part.distance.to_bits())
    })
    .collect()
}

/// Reads all of a layer: its parts, and the row, the level and the position of each dot.
fn shapes_of(mesh: &LayerMesh) -> (Vec<NamedPart>, Vec<(u32, u8, Position)>) {
    let (mut all, mut dots) = (Vec::new(), Vec::new());
    for placed in &mesh.blocks {
        let batch = placed.block.stored.as_ref().unwrap()();
        all.extend(parts(&batch, placed.block.levels, |shape| {
            mesh.shapes.get((placed.first_shape + shape) as usize).row
        }));
    }
    for run in &mesh.dots {
        let (positions, ids, _) = content(run);
        assert!(run.is_damaged() || positions.is_sorted_by_key(|&at| morton::encode(at)));
        let row_of = |shape: u32| mesh.shapes.get(shape as usize).row;
        dots.extend(
            ids.into_iter()
                .flatten()
                .zip(positions)
                .map(|(shape, at)| (row_of(shape), run.chunks[0].level, at)),
        );
    }
    all.sort();
    dots.sort_unstable();
    (all, dots)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn stored_points_equal_a_sort_in_memory(seed: u64, len in 0..120_000_usize, bits in 0..=32_u32, is_sorted: bool) {
        let mut places = scattered(seed, len >> (seed % 3 * 6), bits);
        if is_sorted {
            places.sort_by_key(|&at| morton::encode(place(at)));
        }
        let stored = build(tempfile::tempdir().unwrap().path(), &places).elsewhere.remove(0);
        let mut pairs: Vec<_> = places.into_iter().map(place).zip(0..).collect();
        pairs.sort_by_key(|&(at, _)| morton::encode(at));
        let (positions, ids) = pairs.into_iter().unzip();
        prop_assert!(content(&stored) == content(&PointRun::indexed(positions, 0).with_ids(ids)));
        prop_assert!(!stored.is_damaged());
    }
}

#[test]
fn stored_shapes_have_the_parts_and_dots_of_those_in_memory() {
    for (seed, rows, memory) in [(1, 3, 0), (2, 3000, 0), (3, 3000, 1 << 30)] {
        let folder = tempfile::tempdir().unwrap();
        let dataset = mixed(&folder.path().join("a.csv"), seed, rows);
        let (mut expected, mut dots) = (Vec::new(), Vec::new());
        let mut add = |rows: Rows| {
            let drawable = Drawable::of(&rows.geometries);
            let row_of = |shape: u32| rows.first_row as u32 + drawable.shape_rows[shape as usize];
            expected
                .extend(drawable.blocks.iter().flat_map(|block| parts(&block.batch, block.levels, row_of)));
            for (&level, shapes) in &drawable.dots {
                dots.extend(
                    shapes
                        .iter()
                        .map(|&shape| (row_of(shape), level, drawable.shapes[shape as usize].middle())),
                );
            }
            Ok(())
        };
        dataset.scan_in_order(Columns::None, None, &Progress::default(), &Ok, &mut add).unwrap();
        expected.sort();
        dots.sort_unstable();
        let built = Catalog::new(&dataset, Some(folder.path())).build(
            None,
            memory,
            &Progress::default(),
            &|_| Ok(()),
        );
        let mesh = built.layer.unwrap().mesh;
        assert!(!dots.is_empty() && shapes_of(&mesh) == (expected, dots), "{seed}");
        assert_eq!(mesh.elsewhere[0].count(), rows.div_ceil(5));
    }
}

#[test]
fn any_changed_byte_or_missing_end_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = mixed(&folder.path().join("a.csv"), 1, 20);
    let catalog = Catalog::new(&dataset, Some(folder.path()));
    catalog.build(None, 0, &Progress::default(), &|_| Ok(())).report.unwrap();
    let path = std::fs::read_dir(folder.path().join("index-v2")).unwrap().next().unwrap().unwrap().path();
    let intact = std::fs::read(&path).unwrap();
    let is_trusted = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        catalog.whole().is_some_and(|StoredLayer { mesh, .. }| {
            let run = &mesh.elsewhere[0];
            drop((content(run), shapes_of(&mesh)));
            assert_eq!(path.exists(), !run.is_damaged());
            !run.is_damaged()
        })
    };
    assert!(is_trusted(&intact));
    for place in (0..intact.len()).step_by(53).chain(intact.len() - 300..intact.len()) {
        let mut bytes = intact.clone();
        bytes[place] ^= 4;
        assert!(!is_trusted(&bytes) && !is_trusted(&intact[..place]), "{place}");
    }

    // A file from elsewhere may be nonsense under the right checksums.
    let start = u64::from_le_bytes(intact[intact.len() - 32..][..8].try_into().unwrap());
    let changes: [fn(&mut Footer); 6] = [
        |footer| footer.chunks[0].count += 1,
        |footer| footer.blocks[0].first_shape = 1000,
        |footer| footer.blocks[0].shapes = 0,
        |footer| footer.blocks[0].parts = footer.chunks[0].leaves,
        |footer| footer.manifest.first_dot_chunk = 1000,
        |footer| footer.manifest.summary.rows = 15,
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut footer = Footer::read(&&intact[..]).unwrap();
        change(&mut footer);
        assert!(
            !is_trusted(&[&intact[..start as usize], &footer.to_bytes(start).unwrap()].concat()),
            "{number}"
        );
    }
}

#[test]
fn a_builder_that_has_lost_points_gives_no_segment() {
    let folder = tempfile::tempdir().unwrap();
    let builder = SegmentBuilder::new(folder.path().join("later"), [0; 2], None, 0);
    let places = scattered(1, 1, 9);
    assert!(builder.add(&rows_of(0, &places)).is_err());
    std::fs::create_dir(folder.path().join("later")).unwrap();
    builder.add(&rows_of(1, &places)).unwrap();
    let finished =
        builder.finish(tempfile::tempfile().unwrap(), Vec::new(), Summary::default(), &Progress::default());
    assert!(finished.unwrap_err().to_string().contains("24 bytes of disk for each point"));
}

#[test]
fn a_build_that_is_stopped_keeps_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (dataset, progress) = (mixed(&folder.path().join("a.csv"), 1, 20), Progress::default());
    let stop = |_| {
        progress.cancelled.store(true, std::sync::atomic::Ordering::Relaxed);
        Ok(())
    };
    let built = Catalog::new(&dataset, Some(folder.path())).build(None, 0, &progress, &stop);
    assert!(
        built.layer.is_none() && *built.report.unwrap_err().kind() == mapsieve_core::ErrorKind::Cancelled
    );
    assert_eq!(std::fs::read_dir(folder.path().join("index-v2")).unwrap().count(), 0);
}
