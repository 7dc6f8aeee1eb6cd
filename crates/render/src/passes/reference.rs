//! The CPU reference for the passes over shapes. It tests every part, and knows nothing of chunks, flags or
//! scans.

use mapsieve_analysis::{PLAIN_SIZE, SELECTED_BIT};
use mapsieve_geo::Rect;
use mapsieve_mesh::{Part, Word, length_of};

use super::{CullWindow, NO_TABLE, PrimitiveStyle, WorkItem, action};

/// The parts of an item that survive, each with the style of its first primitive. `words` is the item's page.
pub fn surviving_parts(
    item: &WorkItem,
    window: &CullWindow,
    words: &[Word],
    tables: &[u32],
) -> Vec<(Part, PrimitiveStyle)> {
    let surviving = |index: u32| {
        let part = Part::read(&words[item.first as usize..], item.count, index);
        let look_up =
            |first: u32, plain| if first == NO_TABLE { plain } else { tables[(first + part.row) as usize] };
        let paint = look_up(item.first_paint, u32::from(SELECTED_BIT | PLAIN_SIZE << 8) << 16);
        let style = PrimitiveStyle {
            paint,
            class_index: look_up(item.first_class, 1).checked_sub(1)?,
            distance: part.distance,
        };
        let bit = item.first_bit + part.row;
        let passes = item.first_passing == NO_TABLE
            || tables[(item.first_passing + bit / 32) as usize] >> (bit % 32) & 1 == 1;
        (passes && part_survives(window, part.bounds)).then_some((part, style))
    };
    (0..item.count).filter_map(surviving).collect()
}

/// A surviving part's entries in the list.
pub fn primitives(
    item: &WorkItem,
    part: Part,
    style: PrimitiveStyle,
    words: &[Word],
) -> impl Iterator<Item = (Word, Option<PrimitiveStyle>)> {
    let (first, has) = (item.first + part.first, |action| item.actions & action != 0);
    (0..if has(action::DRAWS) { part.primitives } else { 0 }).map(move |index| {
        let address = first + index * item.stride;
        let covered = || style.distance + length_of(&words[first as usize..=address as usize]) as f32;
        let distance = if has(action::MEASURES) { covered() } else { 0.0 };
        ([address, item.window], has(action::STYLES).then_some(PrimitiveStyle { distance, ..style }))
    })
}

/// Whether a part with these bounds survives.
fn part_survives(window: &CullWindow, bounds: Rect) -> bool {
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
    let offset = |corner: [u32; 2]| {
        [0, 1].map(|axis| corner[axis].saturating_sub(window.origin[axis]).min(window.span[axis]))
    };
    in_window
        && window.frustum.meets(offset(bounds.min), offset(bounds.max))
        && (window.cell_shift == 0 || (0..64).any(in_cell))
}
