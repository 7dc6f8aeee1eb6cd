//! The CPU twins of the passes over points.

use mapsieve_geo::Position;
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS, PointChunk};
use rayon::prelude::*;

use super::bins::Counters;
use super::{Overlap, PointAttributes, PointView};
use crate::store::PointSet;

/// The indices of the positions in view. It tests each, and knows nothing of chunks, flags or scans.
pub fn surviving(view: &PointView, positions: &[Position]) -> Vec<u32> {
    (0..positions.len() as u32)
        .into_par_iter()
        .filter(|&index| view.sees(positions[index as usize]))
        .collect()
}

/// The same for a layer, numbered as the sieve numbers them. `positions_of` gives those of a chunk.
pub fn survivors<'a>(
    view: &'a PointView,
    set: &'a PointSet,
    positions_of: &'a (impl Fn(usize) -> &'a [Position] + Sync),
) -> impl ParallelIterator<Item = u32> + 'a {
    let shown = set.chunks().par_iter().enumerate().filter(|(_, chunk)| u32::from(chunk.level) <= view.level);
    shown.flat_map_iter(move |(chunk, _)| {
        let places = positions_of(chunk).iter().zip(0..).filter(|(at, _)| view.sees(**at));
        places.map(move |(_, place): (_, u32)| chunk as u32 * CHUNK_POINTS + place)
    })
}

/// The counters of a layer whose needed chunks are all at hand.
pub fn counters<'a>(
    view: &PointView,
    set: &PointSet,
    point_attributes: &PointAttributes,
    positions_of: &(impl Fn(usize) -> &'a [Position] + Sync),
) -> Vec<u32> {
    let counters = Counters::new(view, point_attributes);
    set.chunks().par_iter().enumerate().for_each(|(index, chunk)| {
        if view.sums(chunk) {
            add_leaves(&counters, view, set, point_attributes, index);
        } else if set.is_moving() || view.reach_of(chunk) != Overlap::Outside {
            counters.deposit_each(index, positions_of(index));
        }
    });
    counters.into_values()
}

fn add_leaves(
    counters: &Counters<'_>,
    view: &PointView,
    set: &PointSet,
    point_attributes: &PointAttributes,
    index: usize,
) {
    let PointChunk { bounds, count, .. } = set.chunks()[index];
    let mut next = index * CHUNK_POINTS as usize;
    let mut take = |count: u32| {
        next += count as usize;
        (next - count as usize..next)
            .filter(|&place| point_attributes.filters.keeps(place))
            .collect::<Vec<_>>()
    };
    let deposit =
        |at: Position, places: &[usize]| view.counter_of(at).map(|counter| counters.add(counter, at, places));
    let is_speck =
        bounds.longer_side() < view.pixel_units && view.counter_of(bounds.min) == view.counter_of(bounds.max);
    if is_speck && point_attributes.styles.is_none() {
        deposit(bounds.min, &take(count));
        return;
    }
    for (number, leaf) in
        (index as u32 * CHUNK_LEAVES..).zip(set.leaves_of(index)).filter(|(_, leaf)| leaf.count() > 0)
    {
        let (own, places) = (leaf.bounds(bounds), take(leaf.count()));
        if view.cell_shift > 0 {
            deposit(own.middle(), &places);
            continue;
        }
        let (start, end) = (view.subpixel_of(own.min), view.subpixel_of(own.max));
        let beyond = |count: u32, axis: usize, luck: u8| {
            let (past, width) =
                (end[axis].saturating_sub((start[axis] | 255) + 1), end[axis].saturating_sub(start[axis]));
            if past == 0 { 0 } else { (count * past + ((u32::from(luck) * width) >> 8)) / width }
        };
        let luck = number.wrapping_mul(0x9e37_79b9).to_be_bytes();
        let right = beyond(places.len() as u32, 0, luck[0]);
        let left = places.len() as u32 - right;
        let under = [beyond(left, 1, luck[1]), beyond(right, 1, luck[2])];
        let mut rest = &places[..];
        for (share, count) in
            (0..).zip([left - under[0], right - under[1], under[0], under[1]]).filter(|share| share.1 > 0)
        {
            let counter = ((start[1] >> 8) + share / 2) * view.grid[0] + (start[0] >> 8) + share % 2;
            counters.add(counter as usize, own.min, rest.split_off(..count as usize).unwrap_or_default());
        }
    }
}

/// Where points that circle `homes` are at `ticks`.
pub fn moved(homes: &[Position], ticks: u32) -> Vec<Position> {
    let wave = |phase: u32| {
        let height = (((phase & 0x7fff) * (0x8000 - (phase & 0x7fff))) >> 14) as i32;
        if phase & 0x8000 == 0 { height } else { -height }
    };
    let orbit = |(index, home): (usize, &Position)| {
        let mixed = (index as u32).wrapping_mul(0x9e37_79b9);
        let hash = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
        let radius = ((hash >> 24) as i32).pow(3) / 16_384 + 1;
        let phase = (hash >> 4) + ticks * (2 + (hash >> 20 & 3));
        [
            home[0].wrapping_add_signed(wave(phase + 0x4000) * radius),
            home[1].wrapping_add_signed(wave(phase) * radius),
        ]
    };
    homes.par_iter().enumerate().map(orbit).collect()
}
