//! The passes' CPU twins. They test every element, and know nothing of chunks, flags or scans.

use rayon::prelude::*;

use super::CullWindow;
use crate::geo::Position;

fn in_box(origin: Position, span: Position, at: Position) -> bool {
    (0..2).all(|axis| at[axis].wrapping_sub(origin[axis]) <= span[axis])
}

/// The indices of the positions in the window.
pub fn surviving_points(window: &CullWindow, positions: &[Position]) -> Vec<u32> {
    (0..positions.len() as u32)
        .into_par_iter()
        .filter(|&index| in_box(window.origin, window.span, positions[index as usize]))
        .collect()
}

/// Whether a part with these bounds survives.
pub fn part_survives(window: &CullWindow, bounds: crate::geo::Rect) -> bool {
    let meets = |axis: usize, from: u64, to: u64, margin: u32| {
        u64::from(bounds.min[axis].saturating_sub(margin)) <= to
            && from <= u64::from(bounds.max[axis].saturating_add(margin))
    };
    let in_window = (0..2).all(|axis| {
        meets(axis, window.origin[axis].into(), (window.origin[axis] + window.span[axis]).into(), 0)
    });
    let in_cell = |cell: u32| {
        let place = [window.first_cell[0] + cell % 8, window.first_cell[1] + cell / 8].map(u64::from);
        let on_axis = |axis: usize| {
            meets(
                axis,
                place[axis] << window.cell_shift,
                ((place[axis] + 1) << window.cell_shift) - 1,
                window.margin,
            )
        };
        window.cells[cell as usize / 32] >> (cell % 32) & 1 == 1 && on_axis(0) && on_axis(1)
    };
    in_window && (window.cell_shift == 0 || (0..64).any(in_cell))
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

/// The per-pixel counters of `positions`.
#[cfg(test)]
pub fn density(view: &super::PointView, positions: &[Position]) -> Vec<u32> {
    let mut counters = vec![0; (view.grid[0] * view.grid[1]) as usize];
    for at in positions.iter().filter(|&&at| in_box(view.origin, view.span, at)) {
        let [x, y] = [0, 1].map(|axis| {
            let offset = at[axis].wrapping_sub(view.origin[axis]) as f32;
            (((offset + view.lead[axis]) * view.pixels_per_unit) as u32).min(view.grid[axis] - 1)
        });
        counters[(y * view.grid[0] + x) as usize] += 1;
    }
    counters
}
