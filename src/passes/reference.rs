//! The CPU twin of the passes over shapes. It tests every part, and knows nothing of chunks, flags or scans.

use super::CullWindow;
use crate::geo::Rect;

/// Whether a part with these bounds survives.
pub fn part_survives(window: &CullWindow, bounds: Rect) -> bool {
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
