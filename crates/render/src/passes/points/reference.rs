//! The CPU reference for the passes over points.

use std::borrow::Cow;

use mapsieve_analysis::{Bits, leaf_codes};
use mapsieve_geo::Position;
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS, PointChunk};
use rayon::prelude::*;

use super::counters::Counters;
use super::{Overlap, PointAttributes, PointView};
use crate::store::PointSet;

/// The indices of the positions in view. It tests each, and knows nothing of chunks, flags or scans.
pub fn surviving(view: &PointView, positions: &[Position]) -> Vec<u32> {
    (0..positions.len() as u32)
        .into_par_iter()
        .filter(|&index| view.sees(positions[index as usize]))
        .collect()
}

/// The points of a layer that are in view, numbered as the cull numbers them. `positions_of` gives those of a
/// chunk.
pub(crate) fn survivors<'a>(
    view: &'a PointView,
    set: &'a PointSet,
    positions_of: &'a (impl Fn(usize) -> Cow<'a, [Position]> + Sync),
) -> impl ParallelIterator<Item = u32> + 'a {
    let shown = set.chunks().par_iter().enumerate().filter(|(_, chunk)| u32::from(chunk.level) <= view.level);
    shown.flat_map_iter(move |(chunk, _)| {
        let places = positions_of(chunk).into_owned().into_iter().zip(0..).filter(|(at, _)| view.sees(*at));
        places.map(move |(_, place): (_, u32)| chunk as u32 * CHUNK_POINTS + place)
    })
}

/// The counters of a layer whose needed chunks are all at hand.
pub(crate) fn counters<'a>(
    view: &PointView,
    set: &PointSet,
    attributes: &PointAttributes,
    positions_of: &(impl Fn(usize) -> Cow<'a, [Position]> + Sync),
) -> Vec<u32> {
    let counters = Counters::new(view);
    set.chunks().par_iter().enumerate().for_each(|(index, chunk)| {
        if view.sums(chunk) {
            add_leaves(&counters, attributes, set, index);
        } else if set.is_moving() || view.overlap_of_chunk(chunk) != Overlap::Outside {
            counters.add_chunk(attributes, index, &positions_of(index));
        }
    });
    counters.into_values()
}

fn add_leaves(counters: &Counters, attributes: &PointAttributes, set: &PointSet, index: usize) {
    let view = &counters.view;
    let PointChunk { bounds, count, .. } = set.chunks()[index];
    let mut next = index * CHUNK_POINTS as usize;
    let mut take = |count: u32| {
        next += count as usize;
        (next - count as usize..next).filter(|&place| attributes.filters.keeps(place)).collect::<Vec<_>>()
    };
    let leaves = set.leaves_of(index);
    let codes = attributes.styles.as_ref().map(|styles| {
        let slots = index * CHUNK_POINTS as usize..(index + 1) * CHUNK_POINTS as usize;
        let mask = Bits::from_fn(slots.len(), |place| attributes.filters.keeps(slots.start + place));
        let codes: Vec<_> = slots.map(|slot| styles.of(slot)).collect();
        (styles.styles.coloring, leaf_codes(styles.styles.coloring, &leaves, &codes, &mask.0))
    });
    let add_to = |counter: usize, at: Position, places: &[usize], leaf: u32| {
        counters.add_count(counter, at, places.len() as u32);
        if let Some((coloring, codes)) = codes.as_ref().filter(|_| !places.is_empty()) {
            counters.add_style_code(counter, *coloring, codes[leaf as usize].into(), places.len() as u32);
        }
    };
    let add = |at: Position, places: &[usize], leaf| {
        view.counter_of(at).map(|counter| add_to(counter, at, places, leaf))
    };
    let is_in_one_counter = bounds.longer_side() < view.pixel_units_at(&set.chunks()[index])
        && view.counter_of(bounds.min) == view.counter_of(bounds.max);
    if is_in_one_counter {
        add(bounds.min, &take(count), CHUNK_LEAVES);
        return;
    }
    for (number, leaf) in
        (index as u32 * CHUNK_LEAVES..).zip(leaves.iter()).filter(|(_, leaf)| leaf.count() > 0)
    {
        let (leaf_bounds, places) = (leaf.bounds(bounds), take(leaf.count()));
        if view.grid.shift > 0 {
            add(leaf_bounds.middle(), &places, number % CHUNK_LEAVES);
            continue;
        }
        let [start, end] = view.subpixels_of(leaf_bounds);
        let beyond = |count: u32, axis: usize, dither: u8| {
            let (past, width) =
                (end[axis].saturating_sub((start[axis] | 255) + 1), end[axis].saturating_sub(start[axis]));
            if past == 0 { 0 } else { (count * past + ((u32::from(dither) * width) >> 8)) / width }
        };
        let dither = number.wrapping_mul(0x9e37_79b9).to_be_bytes();
        let right = beyond(places.len() as u32, 0, dither[0]);
        let left = places.len() as u32 - right;
        let under = [beyond(left, 1, dither[1]), beyond(right, 1, dither[2])];
        let mut rest = &places[..];
        for (share, count) in
            (0..).zip([left - under[0], right - under[1], under[0], under[1]]).filter(|&(_, count)| count > 0)
        {
            let counter = view.grid.index_of([(start[0] >> 8) + share % 2, (start[1] >> 8) + share / 2]);
            let places = rest.split_off(..count as usize).unwrap_or_default();
            add_to(counter as usize, leaf_bounds.min, places, number % CHUNK_LEAVES);
        }
    }
}

/// A heatmap's blur of a value for each counter, in one step.
#[cfg(test)]
pub(super) fn blurred(view: &PointView, values: &[f64]) -> Vec<f64> {
    let radius = f64::from(view.radius / (view.grid.side as f32 * view.transform.pixels_per_unit));
    let ([width, height], steps) = (view.grid.size, -(radius as i32)..=radius as i32);
    let blur = |index: u32| {
        let offsets = steps.clone().flat_map(|down| steps.clone().map(move |across| [across, down]));
        let term = |[across, down]: [i32; 2]| {
            let x = (index % width).wrapping_add_signed(across) & u32::MAX >> view.grid.shift;
            let y = (index / width).wrapping_add_signed(down);
            let deviations =
                f64::from(across).hypot(down.into()) / radius * f64::from(super::RADIUS_DEVIATIONS);
            (x < width && y < height)
                .then(|| values[(y * width + x) as usize] * (-0.5 * deviations.powi(2)).exp())
        };
        offsets.filter_map(term).sum()
    };
    (0..view.counters()).into_par_iter().map(blur).collect()
}

/// Where points that circle `centers` are at `ticks`.
pub fn moved(centers: &[Position], ticks: u32) -> Vec<Position> {
    let wave = |phase: u32| {
        let height = (((phase & 0x7fff) * (0x8000 - (phase & 0x7fff))) >> 14) as i32;
        if phase & 0x8000 == 0 { height } else { -height }
    };
    let orbit = |(index, center): (usize, &Position)| {
        let mixed = (index as u32).wrapping_mul(0x9e37_79b9);
        let hash = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
        let radius = ((hash >> 24) as i32).pow(3) / 16_384 + 1;
        let phase = (hash >> 4) + ticks * (2 + (hash >> 20 & 3));
        [
            center[0].wrapping_add_signed(wave(phase + 0x4000) * radius),
            center[1].wrapping_add_signed(wave(phase) * radius),
        ]
    };
    centers.par_iter().enumerate().map(orbit).collect()
}
