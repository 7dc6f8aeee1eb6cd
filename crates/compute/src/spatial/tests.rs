use std::collections::HashSet;

use mapsieve_geo::{LonLat, Position, Rect};
use proptest::prelude::*;

use super::*;
use crate::gpu::{Gpu, testing};
use crate::primitives::Order;

/// Makes places that are scattered, in towns, on one spot, on one meridian, astride 180°, or round the poles.
fn places(seed: u64, len: usize, layout: u32) -> Vec<LonLat> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut unit = move || random.f64() * 2.0 - 1.0;
    let towns = [(); 3].map(|()| LonLat { lon: unit() * 179.0, lat: unit() * 80.0 });
    let place = |index: usize| {
        let (LonLat { lon, lat }, spread) = (towns[index % 3], 10_f64.powi(-((index % 8) as i32)));
        let (lon, lat) = match layout {
            0 => (unit() * 180.0, unit() * 90.0),
            1 => (lon + unit() * spread, lat + unit() * spread),
            2 => return towns[0],
            3 => (towns[0].lon, unit() * 60.0),
            4 => (unit().signum() * (180.0 - unit().abs() * spread), unit() * spread),
            _ => (unit() * 180.0, unit().signum() * (90.0 - 7.0 * unit().abs())),
        };
        LonLat { lon, lat }
    };
    (0..len).map(place).collect()
}

fn positions_of(places: &[LonLat]) -> Vec<Position> {
    places.iter().map(|place| place.position()).collect()
}

fn lengths() -> impl Strategy<Value = usize> {
    prop::sample::select(vec![0, 1, 255, 257, 4097, 12_000])
}

fn key_levels() -> impl Strategy<Value = (KeyBits, u32)> {
    prop_oneof![(Just(KeyBits::Narrow), 0..=16_u32), (Just(KeyBits::Wide), 0..=32_u32)]
}

fn kept(gpu: &Gpu, tree: &Quadtree, level: u32) -> Vec<u32> {
    let (mut thinning, mut encoder) = (Thinning::new(tree, level).unwrap(), gpu.encoder());
    thinning.encode(&mut encoder, tree).unwrap();
    gpu.finish(encoder).unwrap();
    gpu.read(thinning.kept(), gpu.read::<u32>(thinning.arguments(), 1).unwrap()[0]).unwrap()
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(18))]

    #[test]
    fn the_tree_equals_the_cpu_reference_and_boxes_equal_brute_force(seed: u64, len in lengths(), layout in 0..6_u32, key_level in key_levels(), on_cpu: bool) {
        let positions = positions_of(&places(seed, len, layout));
        let corners = positions_of(&places(seed, 40, layout));
        let boxes: Vec<_> = corners.windows(4).map(|few| Rect::around(&[few[0], few[3]])).chain([Rect::WORLD, Rect::EMPTY, Rect::around(&corners[..1])]).collect();
        for gpu in testing::both_paths() {
            let tree = Quadtree::build_on(&gpu, &positions, key_level, on_cpu).unwrap();
            prop_assert!(tree.matches(&positions).unwrap());
            for (rect, mut rows) in boxes.iter().zip(tree.in_boxes(&boxes).unwrap()) {
                rows.sort_unstable();
                let inside = |&row: &u32| (0..2).all(|axis| (rect.min[axis]..=rect.max[axis]).contains(&positions[row as usize][axis]));
                prop_assert!(rows.into_iter().eq((0..len as u32).filter(inside)), "{rect:?}");
            }
        }
    }

    #[test]
    fn neighbours_equal_brute_force(seed: u64, len in lengths(), layout in 0..6_u32, (bits, level) in key_levels(), k in prop::sample::select(vec![1, 7, 300])) {
        let data = places(seed, len, layout);
        let centers = [places(seed, 3, layout), places(seed + 1, 2, 0), places(seed, 1, 4), vec![LonLat { lon: 180.0, lat: 90.0 }]].concat();
        for gpu in testing::both_paths() {
            let tree = Quadtree::build(&gpu, &positions_of(&data), bits, level).unwrap();
            for (center, found) in centers.iter().zip(tree.nearest(&centers, k, |row| data[row as usize]).unwrap()) {
                let mut expected: Vec<_> = (0..).zip(&data).map(|(row, &place)| Neighbour { row, metres: center.metres_to(place) }).collect();
                expected.sort_by(|a, b| a.metres.total_cmp(&b.metres));
                prop_assert_eq!(&found, &expected[..len.min(k as usize)], "{:?}", center);
            }
        }
    }

    #[test]
    fn thinning_is_nested_and_leaves_one_point_in_each_occupied_cell(seed: u64, len in lengths(), layout in 0..6_u32, level in 0..28_u32) {
        for gpu in testing::both_paths() {
            let tree = Quadtree::build(&gpu, &positions_of(&places(seed, len, layout)), KeyBits::Wide, 4).unwrap();
            let sorted = gpu.read::<Position>(tree.positions(), len as u32).unwrap();
            let cell = |at: Position| [0, 1].map(|axis| u64::from(at[axis] - tree.tree.low[axis]) << tree.tree.shift >> (32 - level));
            let (coarse, fine) = (kept(&gpu, &tree, level), kept(&gpu, &tree, level + 3));
            let occupied: HashSet<_> = sorted.iter().copied().map(cell).collect();
            prop_assert_eq!(coarse.len(), occupied.len());
            prop_assert_eq!(coarse.iter().map(|&index| cell(sorted[index as usize])).collect::<HashSet<_>>(), occupied);
            prop_assert!(coarse.iter().all(|index| fine.binary_search(index).is_ok()));
        }
    }

    #[test]
    fn both_binnings_equal_brute_force(seed: u64, len in lengths(), layout in 0..6_u32, origin: Position, side in prop_oneof![Just(1_u32 << 26), 1_u32 << 24..1 << 28]) {
        let positions = positions_of(&places(seed, len, layout));
        let grid = TileGrid { origin: [origin[0], origin[1] / 2], side, tiles: [15, 9] };
        let mut expected = vec![Vec::new(); 15 * 9 + 1];
        for (index, at) in (0_u32..).zip(&positions) {
            let (column, row) = (at[0].wrapping_sub(origin[0]) / side, at[1].checked_sub(grid.origin[1]).map_or(9, |down| down / side));
            prop_assert!(row >= 9 || CellGrid::new(grid.origin, grid.tiles, side).cell_of(*at) == [column, row]);
            expected[if column < 15 && row < 9 { row * 15 + column } else { 135 } as usize].push(index);
        }
        for (gpu, order) in testing::both_paths().iter().flat_map(|gpu| [(gpu, Order::Stable), (gpu, Order::Any)]) {
            let (mut binning, mut encoder) = (Binning::new(gpu, len as u32, grid, order).unwrap(), gpu.encoder());
            binning.encode(&mut encoder, &gpu.upload("positions", &positions).unwrap()).unwrap();
            gpu.finish(encoder).unwrap();
            let indices = gpu.read::<u32>(binning.indices(), len as u32).unwrap();
            for (ends, expected) in gpu.read::<u32>(binning.offsets(), 137).unwrap().windows(2).zip(&expected) {
                let mut bin = indices[ends[0] as usize..ends[1] as usize].to_vec();
                if order == Order::Any {
                    bin.sort_unstable();
                }
                prop_assert_eq!(&bin, expected);
            }
        }
    }
}

#[test]
fn a_search_for_neighbours_measures_few_points() {
    let data = places(3, 30_000, 0);
    let tree = Quadtree::build(&testing::gpu(), &positions_of(&data), KeyBits::Wide, 6).unwrap();
    let measured = std::sync::atomic::AtomicU32::new(0);
    let place_of = |row: u32| {
        measured.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        data[row as usize]
    };
    assert_eq!(tree.nearest(&[LonLat { lon: 179.9, lat: 40.0 }], 10, place_of).unwrap()[0].len(), 10);
    assert!(measured.into_inner() < 15);
}

#[test]
fn distances_are_great_circles() {
    let metres = |a: [f64; 2], b: [f64; 2]| {
        LonLat { lon: a[0], lat: a[1] }.metres_to(LonLat { lon: b[0], lat: b[1] }).round() as u32
    };
    assert_eq!(
        [metres([179.5, 0.0], [-179.5, 0.0]), metres([0.0, 60.0], [180.0, 60.0])],
        [111_195, 6_671_705]
    );
}
