//! The areas of a picture that labels already cover.

use glam::{UVec2, Vec2};

/// A box's least and greatest corner, in logical pixels.
pub type Area = [Vec2; 2];

/// What a label may lie over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Never,
    /// Over others that do not say `Never`.
    Cooperative,
    Always,
}

const CELL_PIXELS: f32 = 64.0;

/// A grid whose cells list the areas that touch them. The outer cells reach on for ever.
#[derive(Default)]
pub struct CollisionGrid {
    grid: UVec2,
    cells: Vec<Vec<(Area, Overlap)>>,
}

impl CollisionGrid {
    pub fn clear(&mut self, size: Vec2) {
        self.grid = (size / CELL_PIXELS).as_uvec2() + 1;
        self.cells.iter_mut().for_each(Vec::clear);
        self.cells.resize_with(self.grid.element_product() as usize, Vec::new);
    }

    fn cells_of(&self, area: Area) -> impl Iterator<Item = usize> + use<> {
        let ([first, last], width) =
            (area.map(|at| (at / CELL_PIXELS).as_uvec2().min(self.grid - 1)), self.grid.x);
        (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| (y * width + x) as usize))
    }

    pub fn is_free(&self, [min, max]: Area, overlap: Overlap) -> bool {
        let blocks = |&([other_min, other_max], other): &(Area, Overlap)| {
            min.cmplt(other_max).all()
                && other_min.cmplt(max).all()
                && [overlap, other].contains(&Overlap::Never)
        };
        overlap == Overlap::Always
            || !self.cells_of([min, max]).any(|cell| self.cells[cell].iter().any(blocks))
    }

    pub fn insert(&mut self, area: Area, overlap: Overlap) {
        self.cells_of(area).for_each(|cell| self.cells[cell].push((area, overlap)));
    }
}
