//! Checks the last frame's survivor lists, draw arguments and counts against the CPU.

use std::collections::HashSet;

use mapsieve_core::Result;
use mapsieve_geo::Position;
use mapsieve_mesh::{CHUNK_POINTS, Word};
use mapsieve_style::PointMode;
use rayon::prelude::*;

use super::chain::FramePasses;
use super::plan::PagePlan;
use super::points::PointRenderer;
use super::scene::{Content, PointLayer, Scene};
use crate::passes::{Cull, LayerCounts, ShapeCullPass, Trim, duty, points, reference};
use crate::store::Page;

fn ensure(holds: bool, what: &str) -> Result<()> {
    mapsieve_compute::primitives::ensure(holds, &format!("{what} differs from the CPU's"))
}

impl FramePasses {
    pub fn verify(&self, scene: &Scene<'_>) -> Result<()> {
        let words = self.gpu.read::<u32>(&self.tallies.buffer, scene.count_words())?;
        let (tallies, mut charts) = words.split_at(LayerCounts::of_layer(scene.sources.len()) as usize);
        let tallies: &[LayerCounts] = bytemuck::cast_slice(tallies);
        let tables = self.shapes.tables.contents();
        if tallies[0].overflow > 0 {
            // The lists were cut short, and the frame is about to be drawn again.
            return Ok(());
        }
        let mut features = vec![HashSet::new(); scene.sources.len()];
        for ((state, page), plan) in
            self.shapes.pages.iter().zip(scene.store.pages()).zip(&self.shapes.plan.pages)
        {
            if let (Some(state), Some(page)) = (state, page) {
                self.verify_shapes(&state.cull_pass, page, plan, &tables, |layer, feature| {
                    _ = features[scene.layers[layer].source].insert(feature);
                })?;
            }
        }
        for layer in &scene.layers {
            let layer_counts = tallies[1 + layer.source];
            match layer.content {
                Content::Shapes(..) => ensure(
                    layer_counts.survivors as usize == features[layer.source].len(),
                    "the number of surviving shapes",
                )?,
                Content::Points(cloud) => {
                    let charts =
                        charts.split_off(..cloud.point_attributes.chart_words() as usize).unwrap_or_default();
                    self.verify_points(&self.points[&cloud.id()], cloud, layer_counts, charts)?;
                }
                Content::Sprites(_) | Content::Patches(_) => {}
            }
        }
        Ok(())
    }

    fn verify_shapes(
        &self,
        cull_pass: &ShapeCullPass,
        page: &Page,
        plan: &PagePlan,
        tables: &[u32],
        mut count: impl FnMut(usize, u32),
    ) -> Result<()> {
        cull_pass.verify()?;
        let words = self.gpu.read::<Word>(&page.words, (page.words.size() / 8) as u32)?;
        let (is_atomic, mut next) = (self.strategy.cull == Cull::Atomic, 0);
        let draws = self.gpu.read::<[u32; 4]>(&cull_pass.draws, plan.ranges.len() as u32)?;
        let listed = self.gpu.read::<Word>(&cull_pass.survivors, (cull_pass.survivors.size() / 8) as u32)?;
        let trims = self
            .gpu
            .read::<Trim>(&cull_pass.trims, (cull_pass.trims.size() / size_of::<Trim>() as u64) as u32)?;
        for ((range, &layer), draw) in plan.ranges.iter().zip(&plan.layers).zip(draws) {
            let mut survivors = Vec::new();
            for item in &plan.items[range.first_item as usize..range.end_item as usize] {
                let window = &self.shapes.plan.cull_windows[item.window as usize];
                for (part, trim) in reference::surviving_parts(item, window, &words, tables) {
                    if item.duties & duty::COUNTS != 0 {
                        count(layer, item.first_feature + part.row);
                    }
                    survivors.extend(reference::primitives(item, part, trim, &words));
                }
            }
            let (start, len) = (if is_atomic { range.first_place } else { next }, survivors.len() as u32);
            next += len;
            ensure(draw == [len * range.vertices, 1, start * range.vertices, 0], "a draw's arguments")?;
            let place =
                |index: usize| Some((*listed.get(index)?, trims.get(index).copied().unwrap_or_default()));
            let mut found: Vec<_> = (start as usize..(start + len) as usize).filter_map(place).collect();
            if is_atomic {
                found.sort_by_key(|own| own.0);
                survivors.sort_by_key(|own| own.0);
            }
            ensure(
                found.iter().map(|own| own.0).eq(survivors.iter().map(|own| own.0)),
                "the list of surviving shapes",
            )?;
            let agrees = |((_, own), (_, expected)): (&(Word, Trim), &(Word, Option<Trim>))| {
                expected.is_none_or(|Trim { paint, ink, distance }| {
                    (own.paint, own.ink) == (paint, ink) && (own.distance - distance).abs() <= 1e-4 * distance
                })
            };
            ensure(found.iter().zip(&survivors).all(agrees), "a surviving shape's paint")?;
        }
        Ok(())
    }

    fn verify_points(
        &self,
        renderer: &PointRenderer,
        PointLayer { set, point_attributes, cpu_counts, .. }: PointLayer<'_>,
        layer_counts: LayerCounts,
        charts: &[u32],
    ) -> Result<()> {
        let Some([cull, draw]) = &renderer.views else { return Ok(()) };
        renderer.rebuilds.iter().try_for_each(|rebuild| rebuild.tree.verify())?;
        renderer.cull_pass.verify()?;
        if cpu_counts.is_none()
            && cull.wanted(set.chunks()).iter().any(|&chunk| !set.is_resident(chunk as usize))
        {
            // Chunks are still on their way, and the frame is about to be drawn again.
            return Ok(());
        }
        let mut moved = Vec::<Position>::new();
        for page in set.slots.pages.iter().filter(|_| set.is_moving()) {
            moved.extend(self.gpu.read::<Position>(page, (page.size() / 8) as u32)?);
        }
        let positions_of = |chunk: usize| {
            let homes = set.positions_of(chunk);
            moved
                .get(chunk * CHUNK_POINTS as usize..)
                .filter(|_| set.is_moving())
                .map_or(homes, |moved| &moved[..homes.len()])
        };
        let in_view = || points::reference::survivors(cull, set, &positions_of);
        let chart = |column| point_attributes.filters.chart(column, in_view().map(|place| place as usize));
        ensure(point_attributes.charts.iter().flat_map(chart).eq(charts.iter().copied()), "a chart")?;
        let survivors = || in_view().filter(|&place| point_attributes.filters.keeps(place as usize));
        let total = survivors().count() as u32;
        ensure(layer_counts.survivors == total, "the number of surviving points")?;
        let Some(raster) = renderer
            .raster
            .as_ref()
            .filter(|_| total > renderer.cull_pass.capacity() || cpu_counts.is_some())
        else {
            let mut listed = self.gpu.read::<u32>(&renderer.cull_pass.survivors, total)?;
            if self.strategy.cull == Cull::Atomic {
                listed.sort_unstable();
            }
            ensure(listed == survivors().collect::<Vec<_>>(), "the list of surviving points")?;
            return ensure(
                [layer_counts.drawn, layer_counts.plotted] == [total, 0],
                "the number of points drawn",
            );
        };
        let counters = self.gpu.read::<u32>(&raster.counters, draw.counters() * draw.planes)?;
        if cull == draw {
            ensure(
                counters == points::reference::counters(draw, set, point_attributes, &positions_of),
                "a counter of points",
            )?;
        }
        let occupied =
            counters[..draw.counters() as usize].iter().filter(|&&counter| counter > 0).count() as u32;
        // Where the two views differ, some survivors lie outside the picture.
        let plotted = if cull == draw { total } else { layer_counts.plotted.min(total) };
        let expected = if draw.is(PointMode::Markers) { [occupied, 0] } else { [0, plotted] };
        ensure(
            [layer_counts.drawn, layer_counts.plotted] == expected,
            "the number of points drawn or plotted",
        )
    }
}
