//! The picture of a layer whose rows have not been fetched: the counts of its groups, spread evenly over their boxes.

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::{Gpu, Texture};
use mapsieve_core::Result;
use mapsieve_formats::RowGroup;
use mapsieve_geo::{Rect, TileId, View, WORLD};
use mapsieve_style::{Color, Theme};
use rayon::prelude::*;

/// The texels along a tile. Each covers about two logical pixels.
const SIDE: usize = 256;

const MAX_TILES: usize = 128;

/// Densities are whole numbers of this part of a row, so that a box adds exactly nothing outside itself.
const ROW_UNITS: f64 = 65_536.0;

/// The faintest shade stands for this share of the greatest density, and for anything less.
const LEAST_SHARE: f64 = 1e-4;

pub struct Overview {
    pub images: Vec<(TileId, Texture)>,
    /// About how many rows the view has.
    pub rows: u64,
}

/// The tiles of a view and of some way beyond, since the next overview may come a few frames late.
fn tiles_of(view: View) -> Vec<TileId> {
    let (min, max) = view.to_world(128.0 * view.scale);
    let covering = (0..=view.camera.zoom.round() as u8)
        .rev()
        .find_map(|zoom| TileId::covering(zoom, min, max, MAX_TILES));
    let mut tiles: Vec<_> = covering.into_iter().flatten().map(|(tile, _)| tile).collect();
    tiles.sort_unstable();
    tiles.dedup();
    tiles
}

/// The least and the greatest world corner of each part of each group, and its rows.
fn boxes_of(groups: &[RowGroup]) -> Vec<([DVec2; 2], f64)> {
    let parts = |group: &RowGroup| {
        let (whole, rows) = (Rect::of(group.bounds?), group.rows as f64);
        let share = move |part: Rect| (f64::from(part.width()) + 1.0) / (f64::from(whole.width()) + 1.0);
        Some(whole.parts().map(move |part| (part.to_world().into(), rows * share(part))))
    };
    groups.iter().filter(|group| group.rows > 0).filter_map(parts).flatten().collect()
}

fn rows_in(view: View, boxes: &[([DVec2; 2], f64)]) -> u64 {
    let (min, max) = view.to_world(0.0);
    let share = |[low, high]: [DVec2; 2]| {
        let in_copy = |shift: f64| {
            let (low, high) = (low + DVec2::X * shift, high + DVec2::X * shift + 1.0);
            ((high.min(max) - low.max(min)).max(DVec2::ZERO) / (high - low)).element_product()
        };
        [-WORLD, 0.0, WORLD].map(in_copy).iter().sum::<f64>().min(1.0)
    };
    boxes.iter().map(|&(corners, rows)| rows * share(corners)).sum::<f64>().round() as u64
}

/// The density at each texel of a tile. Each box changes four corners of a table, whose running sums are the result.
fn densities(tile: TileId, boxes: &[([DVec2; 2], f64)]) -> Vec<i64> {
    let ((origin, _), texel) = (tile.to_world(), TileId::side(tile.z) / SIDE as f64);
    let mut table = vec![0_i64; SIDE * SIDE];
    for &([low, high], rows) in boxes {
        // The slack keeps a box that ends on a texel's edge out of the next.
        let first = ((low - origin) / texel + 0.01).floor();
        let end = ((high - origin) / texel - 0.01).ceil().max(first + 1.0);
        if end.min_element() <= 0.0 || first.max_element() >= SIDE as f64 {
            continue;
        }
        let density = ((rows * ROW_UNITS / (end - first).element_product()) as i64).max(1);
        for (x, y, sign) in
            [(first.x, first.y, 1), (end.x, first.y, -1), (first.x, end.y, -1), (end.x, end.y, 1)]
        {
            if x.max(y) < SIDE as f64 {
                let corner = &mut table[y as usize * SIDE + x as usize];
                *corner = corner.wrapping_add(sign * density);
            }
        }
    }
    let mut above = [0_i64; SIDE];
    for row in table.chunks_mut(SIDE) {
        let mut before = 0_i64;
        for (value, above) in row.iter_mut().zip(&mut above) {
            before = before.wrapping_add(*value);
            *above = above.wrapping_add(before);
            *value = *above;
        }
    }
    table
}

impl Overview {
    pub fn new(gpu: &Gpu, view: View, groups: &[RowGroup], (theme, color): (Theme, Color)) -> Result<Self> {
        let boxes = boxes_of(groups);
        let mut tiles: Vec<_> =
            tiles_of(view).into_par_iter().map(|tile| (tile, densities(tile, &boxes))).collect();
        tiles.retain(|(_, values)| values.iter().any(|&value| value > 0));
        let occupied = || tiles.iter().flat_map(|(_, values)| values).copied().filter(|&value| value > 0);
        let greatest = occupied().max().unwrap_or(1) as f64;
        let least = (occupied().min().unwrap_or(1) as f64).clamp(greatest * LEAST_SHARE, greatest / 4.0);
        let shade = |step: u8| {
            let heat = f32::from(step) / 255.0;
            theme
                .heat_color(color, 0.9 * heat)
                .premultiplied(0.3 + 0.7 * heat.sqrt())
                .map(|channel| (channel * 255.0).round() as u8)
        };
        let (shades, steps) = ((0..=255).map(shade).collect::<Vec<_>>(), 255.0 / (greatest / least).ln());
        let texel = |&value: &i64| {
            if value > 0 { shades[(((value as f64 / least).ln() * steps) as usize).min(255)] } else { [0; 4] }
        };
        let upload = |(tile, values): &(TileId, Vec<i64>)| {
            let size = UVec2::splat(SIDE as u32);
            let image = gpu.image("an overview", size, wgpu::TextureFormat::Rgba8Unorm)?;
            gpu.write_texels(
                &image,
                [UVec2::ZERO, size],
                values.iter().map(texel).collect::<Vec<_>>().as_flattened(),
            );
            Ok((*tile, image))
        };
        Ok(Self { images: tiles.par_iter().map(upload).collect::<Result<_>>()?, rows: rows_in(view, &boxes) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_shares_its_rows_among_the_texels_that_it_covers() {
        let at = |x: f64, y: f64| DVec2::new(x, y) * WORLD / SIDE as f64;
        let boxes = [
            ([at(1.0, 2.0), at(3.0, 3.0)], 10.0),
            ([at(2.5, 2.5), at(2.5, 2.5)], 1.0),
            ([at(255.0, 255.0), at(256.0, 256.0)], 7.0),
        ];
        let found = densities(TileId::WORLD, &boxes).into_iter().enumerate().filter(|&(_, value)| value != 0);
        let found: Vec<_> =
            found.map(|(place, value)| (place % SIDE, place / SIDE, value / ROW_UNITS as i64)).collect();
        assert_eq!(found, [(1, 2, 5), (2, 2, 6), (255, 255, 7)]);
    }
}
