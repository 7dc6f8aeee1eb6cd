//! Checks the last frame's survivor lists, draw arguments and counts against the CPU.

use std::collections::HashSet;

use rayon::prelude::*;

use super::plan::PagePlan;
use super::points::PointRenderer;
use super::renderer::Renderer;
use super::scene::{Cloud, Content, Scene};
use crate::batch::{CHUNK_POINTS, Word, read_parts};
use crate::error::Result;
use crate::geo::Position;
use crate::gpu::Buffer;
use crate::passes::points::{self, PointMode};
use crate::passes::{Sieve, Tally, reference};
use crate::store::Page;

fn ensure(holds: bool, what: &str) -> Result<()> {
    crate::primitives::ensure(holds, &format!("{what} differs from the CPU's"))
}

/// A page's lasting mask, as read back.
struct Mask(Option<Vec<u32>>);

impl Mask {
    fn keeps(&self, address: u32) -> bool {
        self.0.as_ref().is_none_or(|words| words[address as usize / 32] >> (address % 32) & 1 == 1)
    }
}

impl Renderer {
    /// `scene` is the one last drawn. Slow: it reads every page back.
    pub fn verify(&self, scene: &Scene<'_>) -> Result<()> {
        let tallies = self.gpu.read::<Tally>(&self.tallies.buffer, 1 + scene.sources.len() as u32)?;
        if tallies[0].overflow > 0 {
            // The lists were cut short, and the frame is about to be drawn again.
            return Ok(());
        }
        let mut features = vec![HashSet::new(); scene.sources.len()];
        for ((state, page), plan) in
            self.shapes.pages.iter().zip(scene.store.pages()).zip(&self.shapes.plan.pages)
        {
            if let (Some(state), Some(page)) = (state, page) {
                self.verify_shapes(&state.sieve, page, plan, |layer, feature| {
                    _ = features[scene.layers[layer].source].insert(feature);
                })?;
            }
        }
        for layer in &scene.layers {
            let tally = tallies[1 + layer.source];
            match layer.content {
                Content::Shapes(..) => ensure(
                    tally.survivors as usize == features[layer.source].len(),
                    "the number of surviving shapes",
                )?,
                Content::Points(cloud) => {
                    self.verify_points(&self.points[&scene.cloud_id(layer, &cloud)], cloud, tally)?;
                }
            }
        }
        Ok(())
    }

    fn read_mask(&self, mask: Option<&Buffer>) -> Result<Mask> {
        mask.map(|mask| self.gpu.read(mask, (mask.size() / 4) as u32)).transpose().map(Mask)
    }

    fn verify_shapes(
        &self,
        sieve: &Sieve,
        page: &Page,
        plan: &PagePlan,
        mut count: impl FnMut(usize, u32),
    ) -> Result<()> {
        sieve.verify()?;
        let words = self.gpu.read::<Word>(&page.words, (page.words.size() / 8) as u32)?;
        let mask = self.read_mask(page.lasting_mask.as_ref())?;
        let (mut survivors, mut draws) = (Vec::new(), Vec::new());
        for (range, &layer) in plan.ranges.iter().zip(&plan.layers) {
            let start = survivors.len() as u32;
            for item in &plan.items[range.first_item as usize..range.end_item as usize] {
                let window = &self.shapes.plan.cull_windows[item.window as usize];
                for (address, (bounds, primitives, row)) in
                    (item.first..).zip(read_parts(&words, item.first, item.count, item.stride))
                {
                    if mask.keeps(address) && reference::part_survives(window, bounds) {
                        survivors.extend(primitives.into_iter().map(|address| [address, item.window]));
                        count(layer, item.first_feature + row);
                    }
                }
            }
            draws.push([(survivors.len() as u32 - start) * range.vertices, 1, start * range.vertices, 0]);
        }
        ensure(self.gpu.read::<[u32; 4]>(&sieve.draws, draws.len() as u32)? == draws, "a draw's arguments")?;
        ensure(
            self.gpu.read::<Word>(&sieve.survivors, survivors.len() as u32)? == survivors,
            "the list of surviving shapes",
        )
    }

    fn verify_points(
        &self,
        renderer: &PointRenderer,
        Cloud { set, spilled, .. }: Cloud<'_>,
        tally: Tally,
    ) -> Result<()> {
        let Some([cull, draw]) = &renderer.views else { return Ok(()) };
        renderer.rebuilds.iter().try_for_each(|rebuild| rebuild.tree.verify())?;
        renderer.sieve.verify()?;
        if spilled.is_none()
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
        let mask = self.read_mask(set.lasting_mask.as_ref())?;
        let survivors =
            || points::reference::survivors(cull, set, &positions_of).filter(|&index| mask.keeps(index));
        let total = survivors().count() as u32;
        ensure(tally.survivors == total, "the number of surviving points")?;
        let Some(raster) =
            renderer.raster.as_ref().filter(|_| total > cull.list_limit() || spilled.is_some())
        else {
            let listed = self.gpu.read::<u32>(&renderer.sieve.survivors, total)?;
            ensure(listed == survivors().collect::<Vec<_>>(), "the list of surviving points")?;
            return ensure([tally.drawn, tally.plotted] == [total, 0], "the number of points drawn");
        };
        let counters = self.gpu.read::<u32>(&raster.counters, draw.counters())?;
        if mask.0.is_none() && cull == draw {
            ensure(counters == points::reference::counters(draw, set, &positions_of), "a counter of points")?;
        }
        let occupied = counters.iter().filter(|&&counter| counter > 0).count() as u32;
        let expected = if draw.is(PointMode::Markers) { [occupied, 0] } else { [0, total] };
        ensure([tally.drawn, tally.plotted] == expected, "the number of points drawn or plotted")
    }
}
