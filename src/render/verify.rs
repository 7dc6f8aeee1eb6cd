//! Checks the last frame's survivor lists, draw arguments and counts against the CPU.

use std::collections::HashSet;

use super::plan::PagePlan;
use super::points::PointRenderer;
use super::renderer::Renderer;
use super::scene::{Content, Scene};
use crate::batch::{Word, read_parts};
use crate::error::Result;
use crate::passes::{Sieve, Tally, reference};
use crate::store::{Page, PointSet};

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
                    _ = features[scene.layers[layer].source].insert(feature)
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
                Content::Points(set, _) => {
                    self.verify_points(&self.points[&scene.sources[layer.source]], set, tally)?
                }
            }
        }
        Ok(())
    }

    fn read_mask(&self, page: &Page) -> Result<Mask> {
        page.lasting_mask
            .as_ref()
            .map(|mask| self.gpu.read(mask, (mask.size() / 4) as u32))
            .transpose()
            .map(Mask)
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
        let mask = self.read_mask(page)?;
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

    fn verify_points(&self, points: &PointRenderer, set: &PointSet, tally: Tally) -> Result<()> {
        let Some(window) = &points.window else { return Ok(()) };
        points.rebuilds.iter().try_for_each(|rebuild| rebuild.tree.verify())?;
        let crowded = tally.survivors > points.marker_limit;
        let mut total = 0;
        for ((sieve, _), page) in points.pages.iter().zip(&set.pages) {
            sieve.verify()?;
            let mask = self.read_mask(&page.page)?;
            let mut survivors =
                reference::surviving_points(window, &self.gpu.read(&page.page.words, page.len)?);
            survivors.retain(|&index| mask.keeps(index));
            total += survivors.len() as u32;
            ensure(
                crowded || self.gpu.read::<u32>(&sieve.survivors, survivors.len() as u32)? == survivors,
                "the list of surviving points",
            )?;
        }
        ensure(tally.survivors == total, "the number of surviving points")?;
        ensure(
            [tally.drawn, tally.plotted] == if crowded { [0, total] } else { [total, 0] },
            "the number of points drawn or plotted",
        )
    }
}
