//! The CPU reference for the passes over links. It knows nothing of the chunks' reach.

use glam::{Vec2, Vec3};
use mapsieve_analysis::{Links, PLAIN_SIZE, SELECTED_BIT, way_between};
use mapsieve_compute::primitives::LANES;
use mapsieve_geo::Position;
use mapsieve_mesh::CHUNK_POINTS;
use rayon::prelude::*;

use super::LinkView;
use super::layout::{CROWDED_SHARE, TIP_PIXELS, TRAIL_STEPS};
use crate::passes::ViewTransform;
use crate::passes::points::counters::Counters;
use crate::passes::points::{PointAttributes, PointView};

/// See `shared/arc.wgsl`.
#[derive(Clone, Copy)]
pub struct Arc {
    pub start: Vec2,
    pub way: Vec2,
    pub bend: f32,
}

impl Arc {
    pub fn at(self, share: f32) -> Vec2 {
        self.start + self.way * share + self.way.perp() * (4.0 * self.bend * share * (1.0 - share))
    }

    pub fn visible_shares(self, size: Vec2, margin: f32) -> Option<[f32; 2]> {
        let Self { start, way, bend } = self;
        let (half, to_center, right, squared) =
            (size / 2.0 + margin, size / 2.0 - start, way.perp(), way.length_squared());
        if (to_center - way / 2.0).abs().cmpgt(half + way.abs() / 2.0 + (bend * right).abs()).any() {
            return None;
        } else if squared < 1.0 {
            return Some([0.0, 1.0]);
        }
        let extent = |axis: Vec2| {
            [-1.0, 1.0].map(|side| (to_center.dot(axis) + side * half.dot(axis.abs())) / squared)
        };
        let (along, across) = (extent(way), extent(right));
        let [from, to] = [along[0].max(0.0), along[1].min(1.0)];
        let height = |share: f32| 4.0 * bend * share * (1.0 - share);
        let heights = Vec3::new(height(from), height(to), height(0.5_f32.min(to).max(from)));
        (from <= to && heights.max_element() >= across[0] && heights.min_element() <= across[1])
            .then_some([from, to])
    }

    /// How an arc on the ground appears on the picture.
    fn projected(self, transform: &ViewTransform) -> Self {
        const DEPTH: f32 = 0.25;
        const RISE: f32 = 2.0;
        let [first, last] = [self.start, self.start + self.way].map(|end| transform.project(end, 0.0));
        if transform.is_turned == 0 {
            return self;
        } else if first.z.max(last.z) <= DEPTH {
            return Self { start: Vec2::splat(-1e6), way: Vec2::ZERO, bend: 0.0 };
        }
        let cut = first.lerp(last, (DEPTH - first.z) / (last.z - first.z)).truncate() / DEPTH;
        let [start, end] = [first, last].map(|end| if end.z < DEPTH { cut } else { end.truncate() / end.z });
        let (way, [cosine, sine]) = (end - start, transform.tilt);
        Self { start, way, bend: self.bend * (cosine.powi(3) - RISE * sine * way.x / way.length().max(1e-6)) }
    }

    fn steps(self, [from, to]: [f32; 2]) -> u32 {
        ((self.way.length() * (to - from)).ceil() as u32).max(1)
    }
}

struct Link {
    slot: u32,
    start: Position,
    way: Vec2,
    /// The opacity at its end.
    fade: f32,
    style_code: u16,
    class: u32,
    /// Its length in the cull's view.
    steps: u32,
}

/// What `links/plan.wgsl` decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub survivors: u32,
    pub listed: u32,
    pub least_listed: u32,
    pub stride: u32,
}

/// The links of a layer in one frame.
pub struct LinkFrame<'a> {
    pub links: &'a Links,
    pub chunks: usize,
    pub attributes: &'a PointAttributes,
    pub view: &'a LinkView,
}

impl LinkFrame<'_> {
    fn arcs(&self, link: &Link, transform: ViewTransform, copies: u32) -> impl Iterator<Item = Arc> {
        let units = way_between(transform.origin, link.start).as_vec2() + Vec2::from(transform.to_origin);
        let start = units * transform.pixels_per_unit - Vec2::from(transform.target_corner);
        let arc = Arc { start, way: link.way * transform.pixels_per_unit, bend: self.view.bend };
        (0..copies).map(move |copy| {
            Arc { start: start + Vec2::X * (copy as f32 - 1.0) * transform.world_pixels, ..arc }
                .projected(&transform)
        })
    }

    fn link(&self, slot: usize, start: Position) -> Link {
        let LinkView { cull, copies, now, trail, margin, .. } = *self.view;
        let (mut way, mut fade, mut is_head) =
            (way_between(start, self.links.ends[slot]).as_vec2(), 1.0, false);
        if let Some([from, to]) =
            self.links.times.as_ref().map(|times| times.ticks[slot]).filter(|_| trail > 0.0)
        {
            is_head = (from..to).contains(&now);
            way *= if is_head { (now - from) as f32 / (to - from) as f32 } else { 1.0 };
            fade = (1.0 - now.saturating_sub(to) as f32 / trail).max(0.0);
        }
        let styled = self
            .attributes
            .styles
            .as_ref()
            .map(|styles| (styles.of(slot), styles.styles.paint(styles.of(slot)) >> 24));
        let (style_code, class) = styled.unwrap_or((0, (SELECTED_BIT >> 8 | PLAIN_SIZE).into()));
        let class = class | if is_head { 127 } else { 0 };
        let link = Link { slot: slot as u32, start, way, fade, style_code, class, steps: 0 };
        let steps_of = |arc: Arc| Some(arc.steps(arc.visible_shares(cull.target_size.into(), margin)?));
        Link { steps: self.arcs(&link, cull, copies).filter_map(steps_of).sum(), ..link }
    }

    fn survivors(&self) -> impl ParallelIterator<Item = Link> {
        (0..self.chunks).into_par_iter().flat_map_iter(|chunk| {
            let slots =
                (chunk * CHUNK_POINTS as usize..).zip(self.links.index.positions_of(chunk).into_owned());
            let passing = slots.filter(|&(slot, _)| self.attributes.filters.keeps(slot));
            passing.map(|(slot, start)| self.link(slot, start)).filter(|link| link.steps > 0)
        })
    }

    pub fn plan(&self) -> Plan {
        let empty = || vec![[0_u64; 2]; LANES as usize];
        let add = |[count, steps]: [u64; 2], more: [u64; 2]| [count + more[0], steps + more[1]];
        let tallies = self.survivors().fold(empty, |mut tally, link| {
            tally[link.class as usize] = add(tally[link.class as usize], [1, link.steps.into()]);
            tally
        });
        let tally = tallies.reduce(empty, |a, b| a.into_iter().zip(b).map(|(a, b)| add(a, b)).collect());
        let from = |least: u32| tally[least as usize..].iter().copied().fold([0; 2], add);
        let least_fitting = |budget: f32| {
            let fits = |[count, steps]: [u64; 2]| {
                count <= self.view.capacity.into() && (steps + count * u64::from(TIP_PIXELS)) as f32 <= budget
            };
            (0..LANES).find(|&least| fits(from(least))).unwrap_or(LANES)
        };
        let least_listed = match least_fitting(self.view.line_budget) {
            0 => 0,
            least if least <= LANES / 2 => LANES / 2,
            _ => least_fitting(self.view.line_budget / CROWDED_SHARE as f32),
        };
        let ([survivors, all_steps], [listed, listed_steps]) = (from(0), from(least_listed));
        let stride = (((all_steps - listed_steps) as f32 / self.view.sample_budget).ceil() as u32).max(1);
        Plan { survivors: survivors as u32, listed: listed as u32, least_listed, stride }
    }

    /// The links that are drawn as lines, in paint order and in the first copy of the world.
    #[cfg(test)]
    pub fn listed(&self, draw: &PointView, plan: Plan) -> Vec<Arc> {
        let mut listed: Vec<_> = self.survivors().filter(|link| link.class >= plan.least_listed).collect();
        listed.sort_by_key(|link| (link.class, link.slot));
        listed.iter().filter_map(|link| self.arcs(link, draw.transform, 2).nth(1)).collect()
    }

    pub fn counters(&self, draw: &PointView, plan: Plan) -> Vec<u32> {
        let (counters, coloring) =
            (Counters::new(draw), self.attributes.styles.as_ref().map(|styles| styles.styles.coloring));
        self.survivors().filter(|link| link.class < plan.least_listed).for_each(|link| {
            let strength =
                if self.view.trail > 0.0 { (link.fade * TRAIL_STEPS as f32).ceil() as u32 } else { 1 };
            for arc in self.arcs(&link, draw.transform, self.view.drawn_copies) {
                let Some([from, to]) = arc.visible_shares(draw.transform.target_size.into(), 0.0) else {
                    continue;
                };
                let steps = arc.steps([from, to]);
                let each = plan.stride.min(steps);
                for step in ((link.slot.wrapping_mul(0x9e37_79b9) >> 8) % each..steps).step_by(each as usize)
                {
                    let share = from + (step as f32 + 0.5) * ((to - from) / steps as f32);
                    let pixel = arc.at(share).floor().as_ivec2().as_uvec2();
                    if pixel.cmplt(draw.grid.size.into()).all() {
                        let (counter, weight) =
                            (draw.grid.index_of(pixel.into()) as usize, each * strength.max(1));
                        counters.add_to_plane(0, counter, weight);
                        if let Some(coloring) = coloring {
                            counters.add_style_code(counter, coloring, link.style_code.into(), weight);
                        }
                    }
                }
            }
        });
        counters.into_values()
    }
}

/// The sum of the differences between two sets of counters, as a share of their own sum. The GPU rounds floats in its
/// own way, so a few samples fall into the next pixel.
pub fn difference(gpu: &[u32], cpu: &[u32]) -> f64 {
    let apart: u64 = gpu.iter().zip(cpu).map(|(gpu, cpu)| u64::from(gpu.abs_diff(*cpu))).sum();
    apart as f64 / (cpu.iter().map(|&count| f64::from(count)).sum::<f64>() + 1000.0)
}
