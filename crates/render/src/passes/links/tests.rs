//! Tests the passes over links against the CPU reference.

use std::sync::Arc;

use glam::{DVec2, UVec2, Vec2};
use mapsieve_analysis::{
    Bits, Coloring, FeatureIndex, FeatureStyles, FilterSet, LinkTimes, Links, Mask, PointStyles, RowSource,
};
use mapsieve_compute::gpu::testing;
use mapsieve_core::Shared;
use mapsieve_geo::{Camera, Position, View, morton};
use mapsieve_mesh::{CHUNK_POINTS, LayerMesh, PointRun};
use mapsieve_style::PointMode;
use proptest::prelude::*;

use super::layout::{LEAST_LISTED, ListedLink, STRIDE};
use super::reference::{self, LinkFrame, Plan};
use super::{LinkLayer, LinkPass, LinkSet, LinkView};
use crate::passes::points::{CulledPoints, PointAttributes, PointCullPass, PointRenderParams, PointView};
use crate::passes::{LayerCounts, Strategy};
use crate::store::PointSet;

/// Links of up to `reach` units, round a place or, since x wraps, across 180°.
fn links(
    random: &mut fastrand::Rng,
    len: usize,
    center: Position,
    reach: i32,
    has_times: bool,
) -> (Arc<PointRun>, Links) {
    let mut near = |at: Position, reach: i32| {
        [
            at[0].wrapping_add_signed(random.i32(-reach..=reach)),
            at[1].saturating_add_signed(random.i32(-reach..=reach)),
        ]
    };
    let mut starts: Vec<_> = (0..len).map(|_| near(center, 1 << 29)).collect();
    morton::sort(&mut starts);
    let mut ends: Vec<_> = starts.iter().map(|&start| near(start, reach)).collect();
    ends.resize(len.next_multiple_of(CHUNK_POINTS as usize), [0; 2]);
    let ticks = ends.iter().map(|_| random.u32(..3 << 30)).map(|from| [from, from + (1 << 26)]).collect();
    let run = Arc::new(PointRun::indexed(starts, 0));
    let mesh = LayerMesh { elsewhere: vec![run.clone()], ..Default::default() };
    let index = Shared::new(FeatureIndex::new(RowSource::blank(), &mesh));
    (run, Links::new(index, ends, has_times.then_some(LinkTimes { range: [0.0, 1.0], ticks })))
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(24))]

    #[test]
    fn plans_lists_and_counters_equal_the_cpus(
        seed: u64, len in prop::sample::select(vec![1, 200, 900, 4097, 14_000]), x: u32, zoom in 0.0..4.0,
        reach in prop::sample::select(vec![0, 1 << 22, 1 << 27, 1 << 30]), [has_times, is_masked, is_moving, is_turned]: [bool; 4],
        coloring in prop::sample::select(vec![Coloring::None, Coloring::Ramp, Coloring::Category, Coloring::True]),
    ) {
        let (mut gpu, random) = (testing::gpu(), &mut fastrand::Rng::with_seed(seed));
        let (run, links) = links(random, len, [x, 1 << 31], reach, has_times);
        let (points, slots) = (PointSet::new(&gpu, [run]).unwrap(), links.ends.len());
        let kept: Vec<_> = (0..slots / 32).map(|_| if is_masked { random.u32(..) } else { u32::MAX }).collect();
        let mask = gpu.upload("mask", &kept.chunks(128).flat_map(|words| [words, &[0]].concat()).collect::<Vec<_>>()).unwrap();
        let codes = (0..slots).map(|_| u16::from(random.u8(..8) == 0) << 15 | random.u16(16..97) << 8 | random.u16(..12)).collect();
        let mut styles = FeatureStyles::default();
        styles.coloring = coloring;
        let expression_mask = is_masked.then(|| Shared::new(Mask::new(&gpu, Bits(kept), slots).unwrap()));
        let counters = gpu.storage::<u32>("counters", 300 * 200 * 14_u32).unwrap();
        let mut link_gpu = gpu.clone();
        // Pages of 3 chunks of codes, and of 1 or 2 of links.
        (gpu.caps.binding_bytes, link_gpu.caps.binding_bytes) = (6 * u64::from(CHUNK_POINTS), 140_000);
        let styles = (coloring != Coloring::None).then(|| PointStyles::listed(&gpu, styles, codes).unwrap());
        let attributes = &PointAttributes { filters: FilterSet { expression_mask, ..Default::default() }, styles, ..Default::default() };
        let (set, gpu) = (&LinkSet::new(&link_gpu, Shared::new(links)).unwrap(), { gpu.caps.binding_bytes = 1 << 24; gpu });

        let [bearing, pitch] = [360.0, 60.0].map(|most| most * random.f64() * f64::from(is_turned));
        let view = View::new(Camera::new(DVec2::new(x.into(), 2e9), zoom).turned(bearing, pitch), UVec2::new(300, 200), 0.5);
        let params = attributes.applied_to(PointRenderParams { mode: PointMode::Links, ..Default::default() });
        let view = &PointView { counts_offset: LayerCounts::of_layer(0), ..PointView::new(view, params).unwrap() };
        let link_view = LinkView::new(LinkLayer { set, width: 2.0, window: Some([0.2, 0.5]), is_moving }, view, view, 0.5);
        let link_view = LinkView { sample_budget: link_view.sample_budget / 500.0, ..link_view };
        let mut link_pass = LinkPass::new(&gpu, set, view, &link_view).unwrap();
        link_pass.prepare(&gpu, (set, points.chunks().len() as u32), link_view, attributes).unwrap();
        let mut cull_pass = PointCullPass::new(&gpu, Strategy::default()).unwrap();
        cull_pass.mask = Some(wgpu::Buffer::clone(&mask));
        let (uniform, palette) = (gpu.uniform("view", view).unwrap(), gpu.uniform("palette", &[0_u32; 256]).unwrap());
        let frame_counts = gpu.storage::<LayerCounts>("counts", 2_u32).unwrap();
        let culled = CulledPoints { set: &points, cull_pass: &cull_pass, view: &uniform, frame_counts: &frame_counts };
        gpu.run(|pass| {
            // Each plan must leave the tally ready for the next.
            (0..2).for_each(|_| link_pass.record_plan(pass, culled, &palette));
            link_pass.record_placing(pass, culled, &palette, &counters);
        }).unwrap();

        let frame = LinkFrame { links: &set.links, chunks: points.chunks().len(), attributes, view: &link_view };
        let (plan, tally) = (frame.plan(), gpu.read::<u32>(&link_pass.tally, STRIDE + 1).unwrap());
        let LayerCounts { survivors, drawn, .. } = gpu.read(&frame_counts, 2).unwrap()[1];
        prop_assert_eq!(Plan { survivors, listed: drawn, least_listed: tally[LEAST_LISTED as usize], stride: tally[STRIDE as usize] }, plan);
        let listed = gpu.read::<ListedLink>(&link_pass.listed, drawn).unwrap();
        for (place, arc) in gpu.read::<u32>(link_pass.sort.indices(), drawn).unwrap().into_iter().zip(frame.listed(view, plan)).filter(|_| !is_turned) {
            let ListedLink { start, way, .. } = listed[place as usize];
            prop_assert!(Vec2::from(start).abs_diff_eq(arc.start, 0.01) && Vec2::from(way).abs_diff_eq(arc.way, 0.01));
        }
        let found = gpu.read::<u32>(&counters, view.counters() * view.planes).unwrap();
        for (found, expected) in found.chunks(300 * 200).zip(frame.counters(view, plan).chunks(300 * 200)) {
            prop_assert!(reference::difference(found, expected) < 0.01);
        }
    }

    #[test]
    fn no_part_of_an_arc_in_the_picture_is_cut_off(seed: u64, bend in prop::sample::select(vec![0.0, 0.14, -0.25])) {
        let (size, mut random) = (Vec2::new(300.0, 200.0), fastrand::Rng::with_seed(seed));
        let mut anywhere = || (Vec2::new(random.f32(), random.f32()) - 0.5) * 3000.0;
        for _ in 0..300 {
            let arc = reference::Arc { start: anywhere(), way: anywhere(), bend };
            let shares = arc.visible_shares(size, 1.0);
            for share in (0..=200_u8).map(|step| f32::from(step) / 200.0) {
                let is_inside = arc.at(share).clamp(Vec2::ZERO, size) == arc.at(share);
                prop_assert!(!is_inside || shares.is_some_and(|[from, to]| (from..=to).contains(&share)));
            }
        }
    }
}
