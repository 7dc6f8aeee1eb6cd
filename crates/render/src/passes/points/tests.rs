//! Tests the passes over points against the CPU reference. The engine checks shapes through whole frames.

use std::sync::Arc;

use glam::{DVec2, UVec2, Vec2, Vec3, Vec4};
use mapsieve_analysis::{
    CHUNK_LEAF_CODES, CodePage, Coloring, FeatureStyles, FilterSet, PointStyles, leaf_codes,
};
use mapsieve_compute::gpu::{Gpu, testing};
use mapsieve_geo::{Camera, Position, View, morton};
use mapsieve_mesh::{CHUNK_POINTS, PointRun};
use mapsieve_style::{PointMode, Shade};
use proptest::prelude::*;

use super::layout::Marker;
use super::*;
use crate::passes::{CountBuffer, LayerCounts, Stage, Strategy};
use crate::store::PointSet;

/// Makes positions that lie everywhere, in a corner, on the map's edge and in a cluster.
fn scattered(seed: u64, len: u32, sorted: bool) -> Vec<Position> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut point = |_| {
        let kind = random.usize(..6);
        [(); 2].map(|()| {
            [
                random.u32(..),
                random.u32(..1000),
                u32::MAX - random.u32(..3),
                (1 << 31) + random.u32(..1 << 27),
            ][kind.min(3)]
        })
    };
    let mut positions: Vec<_> = (0..len).map(&mut point).collect();
    if sorted {
        morton::sort(&mut positions);
    }
    positions
}

/// Runs the cull twice, since each run must leave it ready for the next.
fn run_cull(
    gpu: &Gpu,
    set: &PointSet,
    settings: PointSettings,
    mask: Option<&[u32]>,
) -> (PointCullPass, CountBuffer) {
    let (mut cull_pass, mut frame_counts) =
        (PointCullPass::new(gpu, Strategy::default()).unwrap(), CountBuffer::new(gpu).unwrap());
    let counted = |words: &[u32]| [words, &[words.iter().map(|word| word.count_ones()).sum()]].concat();
    let mask =
        mask.map(|mask| gpu.upload("mask", &mask.chunks(128).flat_map(counted).collect::<Vec<_>>()).unwrap());
    cull_pass.mask = mask.as_deref().cloned();
    cull_pass.prepare(gpu, set, settings).unwrap();
    gpu.run(|pass| {
        for (stage, _) in [Stage::ALL; 2].concat() {
            frame_counts.record(stage, pass);
            cull_pass.record(stage, pass, set, &frame_counts.buffer);
        }
    })
    .unwrap();
    (cull_pass, frame_counts)
}

fn lengths() -> impl proptest::strategy::Strategy<Value = u32> {
    let chunk = CHUNK_POINTS;
    prop::sample::select(vec![1, 31, 255, 257, chunk - 1, chunk, chunk + 1, 3 * chunk, 40_000, 150_000])
}

/// Makes an indexed set with pages of 10 chunks.
fn indexed(gpu: &mut Gpu, positions: &[Position]) -> PointSet {
    gpu.caps.binding_bytes = 10 * 8 * u64::from(CHUNK_POINTS);
    let mut set = PointSet::new(gpu, [Arc::new(PointRun::indexed(positions.to_vec(), 0))]).unwrap();
    set.preload().unwrap();
    set
}

fn view_of(center: Position, zoom: f64, mode: PointMode, shade: Shade) -> PointView {
    view_with(center, zoom, PointRenderParams { mode, shade, radius: 6.0, ..Default::default() })
}

fn view_with(center: Position, zoom: f64, params: PointRenderParams) -> PointView {
    let view = View::new(
        Camera::new(DVec2::new(center[0].into(), f64::from(center[1] / 4 + (3 << 29))), zoom),
        UVec2::new(301, 200),
        0.4,
    );
    let view = PointView::new(view, params).unwrap();
    PointView { counts_offset: LayerCounts::of_layer(0), color: [0.8, 0.4, 0.2, 0.8], ..view }
}

/// Runs all the passes of a frame. Returns the rasterizer, the markers' centres and the layer's counts.
fn run_frame(gpu: &Gpu, set: &PointSet, view: &PointView) -> (PointRasterizer, Vec<Vec2>, LayerCounts) {
    let ((cull_pass, frame_counts), uniform) =
        (run_cull(gpu, set, view.into(), None), gpu.uniform("view", view).unwrap());
    let plain = &PointAttributes::default();
    let (mut rasterizer, mut markers) =
        (PointRasterizer::new(gpu, view, Strategy::default()).unwrap(), Markers::new(gpu).unwrap());
    rasterizer.prepare(gpu, set, view, plain, None).unwrap();
    markers.prepare(gpu, set, &cull_pass, view, plain).unwrap();
    let points =
        CulledPoints { set, cull_pass: &cull_pass, view: &uniform, frame_counts: &frame_counts.buffer };
    gpu.run(|pass| {
        markers.record(pass, points);
        rasterizer.accumulate(pass, points);
        rasterizer.resolve(pass, points, &markers);
    })
    .unwrap();
    let counts_offset = gpu.read::<LayerCounts>(&frame_counts.buffer, 2).unwrap()[1];
    let markers = gpu.read::<Marker>(&markers.buffer, counts_offset.drawn).unwrap();
    (rasterizer, markers.iter().map(|marker| Vec2::new(marker.x, marker.y)).collect(), counts_offset)
}

fn marker_at(view: &PointView, at: Position) -> Vec2 {
    view.transform.pixels_from_corner(at) - Vec2::from(view.transform.target_corner)
}

/// The CPU's version of `measure` and `shade` in density mode.
fn colors_of(view: &PointView, counters: &[u32], shade: Shade) -> Vec<Vec4> {
    let class = |count: u32| ((count as f32).to_bits() - 1_f32.to_bits()) as f32 / (1 << 20) as f32;
    let classes: Vec<_> =
        counters.iter().filter(|&&count| count > 1).map(|&count| class(count).floor()).collect();
    let peak = counters.iter().copied().fold(16, u32::max) as f32;
    let color = |count: u32| {
        let at_most: f32 = classes.iter().map(|other| (class(count + 1) - other).clamp(0.0, 1.0)).sum();
        let heat = match shade {
            Shade::Linear => (count as f32 - 1.0) / (peak - 1.0),
            Shade::Root => ((count as f32 - 1.0) / (peak - 1.0)).sqrt(),
            Shade::Log => (count as f32).log(peak),
            _ => (at_most / classes.len().max(1) as f32).min((count as f32).log2() / 4.0),
        };
        let plain = Vec4::from(view.color).truncate() / view.color[3];
        let ramp = (plain.powf(3.0) * 0.62)
            .lerp(plain, (heat / 0.55).min(1.0))
            .lerp(Vec3::ONE, ((heat - 0.55) / 0.45).max(0.0));
        ramp.extend(1.0) * view.color[3] * 255.0
    };
    let count = |pixel: usize| {
        counters[pixel / 301 * 301
            + ((pixel % 301) as f32 + 0.5).rem_euclid(view.transform.world_pixels) as usize]
    };
    (0..counters.len()).map(count).map(|count| if count == 0 { Vec4::ZERO } else { color(count) }).collect()
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(20))]

    #[test]
    fn survivors_equal_the_cpus_across_pages_and_masks(
        seed: u64, len in lengths(), [sorted, skip, masked, crowded]: [bool; 4], origin: Position,
        span in prop::array::uniform2(prop_oneof![Just(u32::MAX), any::<u32>()]),
    ) {
        let positions = scattered(seed, len, sorted);
        let view = PointView { origin, span, counts_offset: LayerCounts::of_layer(0), copies: 1, ..Default::default() };
        let words = scattered(seed + 1, len.div_ceil(CHUNK_POINTS) * 128, false);
        let is_kept = |index: usize| index < len as usize && words[index / 32][0] >> (index % 32) & 1 == 1;
        let mask = mapsieve_analysis::Bits::from_fn(32 * words.len(), is_kept).0;
        let mut expected = reference::surviving(&view, &positions);
        expected.retain(|&index| !masked || mask[index as usize / 32] >> (index % 32) & 1 == 1);
        let total = expected.len() as u32;
        for mut gpu in testing::both_paths() {
            gpu.caps.binding_bytes = 3 * 8 * u64::from(CHUNK_POINTS);
            let set = PointSet::resident(&gpu, PointRun::plain(positions.clone(), 0)).unwrap();
            gpu.caps.binding_bytes = 1 << 20;
            let marker_limit = total.saturating_sub(crowded.into());
            let settings = PointSettings { skip_chunks: skip.into(), marker_limit, ..(&view).into() };
            let (cull_pass, frame_counts) = run_cull(&gpu, &set, settings, masked.then_some(&mask));

            let listed = if crowded { 0 } else { total };
            prop_assert_eq!(gpu.read::<u32>(&cull_pass.survivors, listed).unwrap(), &expected[..listed as usize]);
            prop_assert_eq!(gpu.read::<u32>(&cull_pass.cull_result, 5).unwrap(), [6 * listed, 1, 0, 0, 3 * u32::from(listed < total)]);
            prop_assert_eq!(gpu.read::<LayerCounts>(&frame_counts.buffer, 2).unwrap()[1].survivors, total);
        }
    }

    #[test]
    fn counters_and_their_colours_equal_the_cpus(
        seed: u64, len in lengths(), center: Position, zoom in 0.0..1.5, in_cells: bool,
        shade in prop::sample::select(vec![Shade::Linear, Shade::Root, Shade::Log, Shade::Equalised]),
    ) {
        let positions = scattered(seed, len, true);
        let view = view_of(center, zoom, if in_cells { PointMode::Grid } else { PointMode::Density }, shade);
        let total = reference::surviving(&view, &positions).len() as u32;
        for mut gpu in testing::both_paths() {
            let set = indexed(&mut gpu, &positions);
            let (rasterizer, _, counts_offset) = run_frame(&gpu, &set, &view);
            let expected = reference::counters(&view, &set, &PointAttributes::default(), &|chunk| set.positions_of(chunk));
            prop_assert!(gpu.read::<u32>(&rasterizer.counters, view.counters()).unwrap() == expected);
            prop_assert_eq!([counts_offset.survivors, counts_offset.plotted, counts_offset.peak, counts_offset.drawn], [total, total, *expected.iter().max().unwrap(), 0]);
            if !in_cells {
                let colors = gpu.read::<[u8; 4]>(&rasterizer.colors, view.counters()).unwrap();
                for (found, expected) in colors.iter().zip(colors_of(&view, &expected, shade)) {
                    prop_assert!(Vec4::from(found.map(f32::from)).abs_diff_eq(expected, 1.0), "{found:?} {expected}");
                }
            }
        }
    }

    #[test]
    fn survivors_of_a_turned_view_equal_the_cpus(
        seed: u64, len in lengths(), sorted: bool, zoom in 1.0..7.0, bearing in 0.0..360.0, pitch in 0.0..60.0,
    ) {
        let positions = scattered(seed, len, sorted);
        let camera = Camera::new(DVec2::splat(f64::from(33_u32 << 26)), zoom).turned(bearing, pitch);
        let view = PointView::covering(View::new(camera, UVec2::new(301, 200), 1.0), 0).unwrap();
        let expected = reference::surviving(&view, &positions);
        for gpu in testing::both_paths() {
            let set = PointSet::resident(&gpu, PointRun::plain(positions.clone(), 0)).unwrap();
            let settings = PointSettings { skip_chunks: 1, marker_limit: len, ..(&view).into() };
            let (cull_pass, _) = run_cull(&gpu, &set, settings, None);
            prop_assert_eq!(gpu.read::<u32>(&cull_pass.cull_result, 1).unwrap(), [6 * expected.len() as u32]);
            prop_assert_eq!(&gpu.read::<u32>(&cull_pass.survivors, expected.len() as u32).unwrap(), &expected);
        }
    }

    #[test]
    fn a_heatmap_is_the_blur_of_the_counters(seed: u64, len in lengths(), center: Position, zoom in 0.0..1.5, radius in 8.0..90.0_f32) {
        let (mut gpu, positions) = (testing::gpu(), scattered(seed, len, true));
        let view = view_with(center, zoom, PointRenderParams { mode: PointMode::Heatmap, shade: Shade::Root, radius, ..Default::default() });
        let set = indexed(&mut gpu, &positions);
        gpu.caps.binding_bytes = 1 << 24;
        let (rasterizer, _, counts) = run_frame(&gpu, &set, &view);
        let counters = reference::counters(&view, &set, &PointAttributes::default(), &|chunk| set.positions_of(chunk));
        let expected = reference::blurred(&view, &counters.into_iter().map(f64::from).collect::<Vec<_>>());
        let found = gpu.read::<f32>(&rasterizer.heat_pass.as_ref().unwrap().heat, 2 * view.counters()).unwrap();
        let is_near = |found: f32, expected: f64| (f64::from(found) - expected).abs() <= 1e-3 * expected + 1e-6;
        prop_assert!(found[expected.len()..].iter().zip(&expected).all(|(&found, &expected)| is_near(found, expected)));
        let peak = expected.iter().copied().fold(0.0, f64::max);
        prop_assert!(is_near(f32::from_bits(counts.peak), peak) && counts.plotted == counts.survivors);

        let colors = gpu.read::<[u8; 4]>(&rasterizer.colors, view.pixels()).unwrap();
        let side = view.grid.side as f32 * view.transform.pixels_per_unit;
        for (pixel, color) in (0..).zip(colors).step_by(7) {
            let at = UVec2::new(pixel % 301, pixel / 301).as_vec2() + 0.5 + Vec2::from(view.transform.target_corner);
            let place = (at - Vec2::from(view.cell_corner)) / side - 0.5;
            let corner = |step: UVec2| {
                let cell = place.floor().as_ivec2().as_uvec2().wrapping_add(step) & UVec2::new(u32::MAX >> view.grid.shift, u32::MAX);
                let weight = (Vec2::ONE - step.as_vec2() - place.fract_gl()).abs().element_product();
                weight * expected[view.grid.index_of(cell.min(UVec2::from(view.grid.size) - 1).into()) as usize] as f32
            };
            let value: f32 = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(corner).iter().sum();
            let share = (value / peak.max(1.0) as f32).sqrt() * f32::from((0.0..=view.grid.size[1] as f32).contains(&place.y));
            let rise = ((share - 0.02) / 0.23).clamp(0.0, 1.0);
            let ramp = mapsieve_analysis::heat_color(mapsieve_style::Theme::Dark, share.into()).0;
            let expected = Vec4::from(ramp.map(f32::from)) * 0.8 * 0.92 * rise * rise * (3.0 - 2.0 * rise);
            prop_assert!(Vec4::from(color.map(f32::from)).abs_diff_eq(expected, 3.0), "{color:?} {expected}");
        }
    }

    #[test]
    fn markers_are_the_survivors_or_the_first_of_each_cell(seed: u64, len in 1..1500_u32, center: Position, zoom in 0.0..1.5, thinned: bool) {
        let positions = scattered(seed, len, true);
        let view = view_of(center, zoom, if thinned { PointMode::Markers } else { PointMode::Auto }, Shade::Log);
        let mut expected: Vec<_> = positions.iter().copied().filter(|&at| view.sees(at)).collect();
        if thinned {
            expected.sort_by_key(|&at| view.counter_of(at));
            expected.dedup_by_key(|at| view.counter_of(*at));
        }
        for mut gpu in testing::both_paths() {
            let set = indexed(&mut gpu, &positions);
            let (_, markers, _) = run_frame(&gpu, &set, &view);
            prop_assert_eq!(markers.len(), expected.len());
            for (marker, &at) in markers.into_iter().zip(&expected) {
                prop_assert!(marker.abs_diff_eq(marker_at(&view, at), 0.01), "{marker} {at:?}");
            }
        }
    }
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(6))]

    #[test]
    fn pages_sorted_apart_are_in_one_order(seed: u64, len in 0..30_000_u32, run in 1..9000_usize, equal in 0..20_000_usize) {
        let positions = [scattered(seed, len, false), vec![[7, 1 << 30]; equal]].concat();
        let runs: Vec<_> = positions.chunks(run).map(|run| PointRun::plain(run.to_vec(), 0).with_ids((0..run.len() as u32).collect())).collect();
        let (runs, gpu): (Vec<_>, _) = ((0..).step_by(run).zip(&runs).collect(), testing::gpu());
        let sorted = [None, Some(&gpu)].map(|gpu| ordering::sort_in_pages(gpu, &runs, 9000).unwrap());
        let mut expected: Vec<_> = positions.into_iter().zip(0..).collect();
        expected.sort_by_key(|&(at, _)| morton::encode(at));
        let expected: (Vec<_>, Vec<u32>) = expected.into_iter().unzip();
        let timed: Vec<_> = mapsieve_core::trace::load_times().iter().map(|pass| pass.name).collect();
        prop_assert!(len < 2000 || timed == ["keys", "sort: histogram", "sort: scan", "sort: scatter", "gather", "node table"]);
        prop_assert!(sorted[0] == expected && sorted[1] == expected);
    }
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(16))]

    #[test]
    fn the_codes_of_leaves_equal_the_cpus(
        seed: u64, len in lengths(), masked: bool,
        coloring in prop::sample::select(vec![Coloring::Plain, Coloring::Weight, Coloring::Ramp, Coloring::Category, Coloring::True]),
    ) {
        let (mut gpu, mut random) = (testing::gpu(), fastrand::Rng::with_seed(seed));
        let set = indexed(&mut gpu, &scattered(seed, len, true));
        let slots = set.chunks().len() * CHUNK_POINTS as usize;
        let mut code = |_| random.u16(..) & 0xff00 | [random.u16(..12), random.u16(..256), 255][random.usize(..3)];
        let codes: Vec<_> = (0..slots).map(&mut code).collect();
        let words: Vec<_> = (0..slots / 32).map(|_| if masked { random.u32(..) >> random.u32(..32) } else { u32::MAX }).collect();
        let mask = gpu.upload("mask", &words.chunks(128).flat_map(|words| [words, &[0]].concat()).collect::<Vec<_>>()).unwrap();
        // Pages of 7 chunks of codes and 28 of leaves.
        gpu.caps.binding_bytes = 7 * 2 * u64::from(CHUNK_POINTS);
        let set = PointSet::new(&gpu, [set.locate(0).0.clone()]).unwrap();
        let styles = PointStyles::listed(&gpu, FeatureStyles::default(), codes.clone()).unwrap();
        let view = PointView { masked: masked.into(), coloring: coloring as u32, ..Default::default() };
        let mut leaf_pass = leaf_pass::LeafPass::new(&gpu, &set, &view).unwrap();
        leaf_pass.prepare(&gpu, &set, &FilterSet::default(), &styles).unwrap();
        gpu.run(|pass| leaf_pass.record(pass, &set, &mask)).unwrap();

        let read = |page: &CodePage| gpu.read::<[u16; 2]>(&page.buffer, page.chunks * CHUNK_LEAF_CODES as u32 / 2).unwrap().concat();
        let of_chunk = |(chunk, (codes, words))| leaf_codes(coloring, &set.leaves_of(chunk), codes, words);
        let expected = codes.chunks(CHUNK_POINTS as usize).zip(words.chunks(128)).enumerate().flat_map(of_chunk);
        prop_assert!(leaf_pass.codes.pages.iter().flat_map(read).eq(expected));
    }
}
