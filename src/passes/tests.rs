//! The chain on points against its CPU twin. Shapes are checked through whole frames, in `map`.

use glam::{DVec2, UVec2};
use proptest::prelude::*;

use super::*;
use crate::batch::{CHUNK_POINTS, PointBatch};
use crate::geo::{Camera, Position, View, morton};
use crate::gpu::{Gpu, testing};
use crate::store::{PointPage, PointSet};

fn scattered(seed: u64, len: u32, sorted: bool) -> Vec<Position> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut coordinate =
        || [random.u32(..), random.u32(..1000), u32::MAX - random.u32(..3)][random.usize(..3)];
    let mut positions: Vec<_> = (0..len).map(|_| [coordinate(), coordinate()]).collect();
    if sorted {
        positions.sort_by_key(|&at| morton::encode(at));
    }
    positions
}

/// Runs the chain twice, since each run must leave it ready for the next.
fn sift(gpu: &Gpu, page: &PointPage, window: CullWindow, settings: SieveSettings) -> (Sieve, Tallies) {
    let (mut sieve, mut tallies) = (Sieve::new(gpu, Elements::Points).unwrap(), Tallies::new(gpu).unwrap());
    let range = DrawRange {
        first_item: 0,
        end_item: page.chunks.len() as u32,
        vertices: 6,
        instances: 1,
        tally: window.tally,
    };
    sieve.set_items(gpu, &WorkItem::of_points(page, 0)).unwrap();
    sieve.set_draws(gpu, &[range], SieveSettings { layer_tally: window.tally, ..settings }).unwrap();
    let windows = gpu.upload("window", &[window]).unwrap();
    gpu.run(|pass| {
        for (stage, _) in [Stage::ALL; 2].concat() {
            tallies.record(stage, pass);
            sieve.record(
                stage,
                pass,
                SieveInputs { page: &page.page, windows: &windows, tallies: &tallies.buffer },
            );
        }
    })
    .unwrap();
    (sieve, tallies)
}

fn lengths() -> impl Strategy<Value = u32> {
    prop::sample::select(vec![
        1,
        31,
        255,
        257,
        CHUNK_POINTS - 1,
        CHUNK_POINTS,
        CHUNK_POINTS + 1,
        3 * CHUNK_POINTS,
        40_000,
    ])
}

proptest! {
    #![proptest_config(testing::seeded(24))]

    #[test]
    fn survivors_equal_the_cpus_across_pages_masks_and_capacities(
        seed: u64, len in lengths(), [sorted, skip, masked, cramped]: [bool; 4], origin: Position,
        span in prop::array::uniform2(prop_oneof![Just(u32::MAX), any::<u32>()]),
    ) {
        let positions = scattered(seed, len, sorted);
        let window = CullWindow { origin, span, tally: Tally::of_layer(0), ..Default::default() };
        for mut gpu in testing::both_paths() {
            gpu.caps.binding_bytes = 3 * 8 * u64::from(CHUNK_POINTS);
            let set = PointSet::upload(&gpu, &PointBatch::new(positions.clone())).unwrap();
            for (mut page, positions) in set.pages.into_iter().zip(positions.chunks(3 * CHUNK_POINTS as usize)) {
                let mask: Vec<_> = scattered(seed + 1, 3 * CHUNK_POINTS / 32, false).iter().map(|at| at[0]).collect();
                page.page.lasting_mask = masked.then(|| gpu.upload("mask", &mask).unwrap());
                let mut expected = reference::surviving_points(&window, positions);
                expected.retain(|&index| !masked || mask[index as usize / 32] >> (index % 32) & 1 == 1);
                let total = expected.len() as u32;
                let capacity = if cramped { total / 2 } else { page.len };
                let settings = SieveSettings { skip_chunks: skip.into(), ..SieveSettings::for_page(&page.page, capacity) };
                let (sieve, tallies) = sift(&gpu, &page, window, settings);

                let listed = total.min(capacity);
                prop_assert_eq!(gpu.read::<u32>(&sieve.survivors, listed).unwrap(), &expected[..listed as usize]);
                prop_assert_eq!(gpu.read::<u32>(&sieve.draws, 4).unwrap(), [6 * listed, 1, 0, 0]);
                let tallies = gpu.read::<Tally>(&tallies.buffer, 2).unwrap();
                prop_assert_eq!((tallies[0].overflow, tallies[1].survivors), (if listed < total { total } else { 0 }, total));
            }
        }
    }

    #[test]
    fn pixel_counters_equal_the_cpus(seed: u64, len in lengths(), sorted: bool, center: Position, zoom in 0.0..1.5) {
        let positions = scattered(seed, len, sorted);
        let camera = Camera::new(DVec2::new(center[0].into(), center[1].into()), zoom);
        let view = PointView::new(View { camera, size: UVec2::new(301, 200), scale: 0.4 }, 2, Tally::of_layer(0)).unwrap();
        let expected = reference::density(&view, &positions);
        for gpu in testing::both_paths() {
            let page = &PointSet::upload(&gpu, &PointBatch::new(positions.clone())).unwrap().pages[0];
            let settings = SieveSettings { marker_limit: 0, ..SieveSettings::for_page(&page.page, 0) };
            let (sieve, tallies) = sift(&gpu, page, CullWindow::for_points(&view), settings);
            let (mut density, uniform) = (Density::new(&gpu, 1).unwrap(), gpu.uniform("view", &view).unwrap());
            density.resize(&gpu, &view).unwrap();
            gpu.run(|pass| density.record(pass, &uniform, [(&sieve, &page.page)].into_iter(), &tallies.buffer)).unwrap();

            prop_assert!(gpu.read::<u32>(&density.counters, expected.len() as u32).unwrap() == expected);
            let tally = gpu.read::<Tally>(&tallies.buffer, 2).unwrap()[1];
            let (sum, peak) = (expected.iter().sum(), *expected.iter().max().unwrap());
            prop_assert_eq!([tally.survivors, tally.plotted, tally.peak, tally.drawn], [sum, sum, peak, 0]);
        }
    }
}
