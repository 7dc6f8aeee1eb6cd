//! The parts of a picture that are taken.

use glam::{UVec2, Vec2};

/// The least and the greatest corner, in logical pixels.
pub type Area = [Vec2; 2];

const CELL_PIXELS: f32 = 64.0;

/// Each cell of a grid lists the areas that touch it. The outer cells reach on for ever.
#[derive(Default)]
pub struct Collisions {
    grid: UVec2,
    cells: Vec<Vec<Area>>,
}

impl Collisions {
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

    pub fn is_free(&self, [min, max]: Area) -> bool {
        let overlaps = |other: &Area| min.cmplt(other[1]).all() && other[0].cmplt(max).all();
        !self.cells_of([min, max]).any(|cell| self.cells[cell].iter().any(overlaps))
    }

    pub fn take(&mut self, area: Area) {
        self.cells_of(area).for_each(|cell| self.cells[cell].push(area));
    }
}
