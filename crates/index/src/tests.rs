//! Segments hold what a sort in memory gives, or say that they are damaged.

use std::path::Path;
use std::sync::Arc;

use mapsieve_core::Progress;
use mapsieve_geo::{Position, morton};
use mapsieve_io::disk_cache::{DiskCache, INDEX, Key};
use mapsieve_mesh::PointRun;
use proptest::prelude::*;
use rayon::prelude::*;

use crate::builder::Destination;
use crate::{Segment, SegmentBuilder, StoredPoints, Summary};

fn scattered(seed: u64, len: usize, bits: u32) -> Vec<Position> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut at = || !((random.u64(..1 << bits) >> random.u32(..8)) as u32);
    (0..len).map(|_| [at(), at()]).collect()
}

/// Builds with the least memory, so that every 4,096 points are a run.
fn build(folder: &Path, destination: Option<Destination>, positions: &[Position]) -> Segment {
    let builder = SegmentBuilder::new(folder.into(), destination, [0; 2], 0);
    positions.par_chunks(1000).enumerate().for_each(|(batch, positions)| {
        let run = PointRun::plain(positions.into(), 0).with_ids((0..positions.len() as u32).collect());
        builder.add(1000 * batch as u32, &run, &[]).unwrap();
    });
    builder.finish(Some(Summary::default()), &Progress::default()).unwrap()
}

fn run_of(segment: Segment) -> Arc<PointRun> {
    let mut points = StoredPoints::default();
    points.push(segment);
    points.elsewhere.remove(0)
}

fn content(run: &PointRun) -> (Vec<Position>, Vec<Option<u32>>, Vec<u8>) {
    let chunks = 0..run.chunks.len();
    let positions = chunks.clone().flat_map(|chunk| run.positions_of(chunk).into_owned()).collect();
    let ids = (0..=run.count()).map(|index| run.id_of(index)).collect();
    (positions, ids, bytemuck::cast_slice(&run.leaves_of(chunks)).to_vec())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn a_segment_equals_a_sort_in_memory(seed: u64, len in 0..120_000_usize, bits in 0..=32_u32, is_sorted: bool) {
        let mut positions = scattered(seed, len >> (seed % 3 * 6), bits);
        if is_sorted {
            morton::sort(&mut positions);
        }
        let stored = run_of(build(tempfile::tempdir().unwrap().path(), None, &positions));
        let mut pairs: Vec<_> = positions.into_iter().zip(0..).collect();
        pairs.sort_by_key(|&(at, _)| morton::encode(at));
        let (positions, ids) = pairs.into_iter().unzip();
        prop_assert!(content(&stored) == content(&PointRun::indexed(positions, 0).with_ids(ids)));
        prop_assert!(!stored.is_damaged());
    }
}

#[test]
fn any_changed_byte_or_missing_end_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, key) = (Arc::new(DiskCache::new(folder.path(), INDEX)), || Key::of(b"a"));
    let path = cache.create_folder().unwrap().join(String::from(key()));
    let destination = Destination { cache: cache.clone(), key: key(), files: vec!["a".into()] };
    build(folder.path(), Some(destination), &scattered(1, 4200, 20));
    let intact = std::fs::read(&path).unwrap();
    let is_trusted = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        let segment = Segment::open(cache.open(&key()).unwrap(), Some((cache.clone(), key())));
        segment.map(run_of).is_some_and(|run| {
            content(&run);
            assert_eq!(path.exists(), !run.is_damaged());
            !run.is_damaged()
        })
    };
    assert!(is_trusted(&intact));
    for place in (0..intact.len()).step_by(97).chain(intact.len() - 300..intact.len()) {
        let mut bytes = intact.clone();
        bytes[place] ^= 4;
        assert!(!is_trusted(&bytes) && !is_trusted(&intact[..place]), "{place}");
    }
}

#[test]
fn a_builder_that_has_lost_points_gives_no_segment() {
    let folder = tempfile::tempdir().unwrap();
    let builder = SegmentBuilder::new(folder.path().join("later"), None, [0; 2], 0);
    let run = PointRun::plain(vec![[1, 2]], 0).with_ids(vec![0]);
    assert!(builder.add(0, &run, &[]).is_err());
    std::fs::create_dir(folder.path().join("later")).unwrap();
    builder.add(1, &run, &[]).unwrap();
    let error = builder.finish(None, &Progress::default()).err().unwrap();
    assert!(error.to_string().contains("24 bytes of disk for each point"), "{error}");
}
