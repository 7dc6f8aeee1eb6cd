//! Which tiles show a view: the right ones where they are ready, and stand-ins elsewhere.

use std::collections::{BTreeMap, HashSet};

use glam::{DVec2, UVec2};
use mapsieve_geo::TileId;
use mapsieve_render::passes::{Cells, Placement};

/// A stand-in may lie this many levels below a pending tile.
const DEEPEST_STAND_IN: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Not loaded yet.
    Pending,
    Ready,
    /// There is no such tile, or it cannot be had. Its parent is wanted in its place.
    Absent,
}

#[derive(Debug, Default, PartialEq)]
pub struct Cover {
    /// The tiles to draw, which do not overlap.
    pub placed: Vec<(TileId, Placement)>,
    /// The tiles to load, nearest to the view's centre first.
    pub pending: Vec<TileId>,
    /// Every tile that is placed, pending, or absent from the view.
    pub used: HashSet<TileId>,
}

pub struct Needs<'a> {
    /// The tiles in view, each with its world copy.
    pub ideal: &'a [(TileId, i32)],
    pub center: DVec2,
    pub min_zoom: u8,
    /// Whether a pending tile's children may stand in for it.
    pub children: bool,
}

impl Cover {
    pub fn new(needs: &Needs<'_>, status: impl Fn(TileId) -> Status) -> Self {
        let mut cover = Self::default();
        let mut pending = Vec::new();
        // The quarters of ideal tiles that each ancestor fills, by world copy and zoom.
        let mut gaps = BTreeMap::<(TileId, i32, u8), Vec<TileId>>::new();
        for &(id, copy) in needs.ideal {
            let lineage =
                || std::iter::once(id).chain(id.ancestors()).take_while(|tile| tile.z >= needs.min_zoom);
            cover.used.extend(lineage().take_while(|&tile| status(tile) == Status::Absent));
            if let Some(tile) = lineage()
                .find(|&tile| status(tile) != Status::Absent)
                .filter(|&tile| status(tile) == Status::Pending)
            {
                let whole = Placement::whole(id, copy);
                pending.push((needs.center.distance(whole.min.midpoint(whole.max) + whole.shift()), tile));
            }
            let ready = lineage().find(|&tile| status(tile) == Status::Ready);
            if ready == Some(id) {
                cover.placed.push((id, Placement::whole(id, copy)));
                continue;
            }
            for quarter in id.children() {
                if needs.children && status(id) == Status::Pending && status(quarter) == Status::Ready {
                    cover.placed.push((quarter, Placement::whole(quarter, copy)));
                } else if let Some(ancestor) = ready {
                    gaps.entry((ancestor, copy, id.z)).or_default().push(quarter);
                } else if needs.children && status(id) == Status::Pending {
                    cover.place_descendants(quarter, copy, DEEPEST_STAND_IN - 1, &status);
                }
            }
        }
        for ((ancestor, copy, _), quarters) in gaps {
            cover.placed.extend(stand_in(&quarters, copy).map(|placement| (ancestor, placement)));
        }
        pending.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        cover.pending =
            pending.into_iter().map(|(_, tile)| tile).filter(|&tile| cover.used.insert(tile)).collect();
        cover.used.extend(cover.placed.iter().map(|(tile, _)| tile));
        cover
    }

    /// Places whatever is ready within so many `levels` below a tile, so that zooming out fast leaves no blank.
    fn place_descendants(&mut self, id: TileId, copy: i32, levels: u8, status: &impl Fn(TileId) -> Status) {
        for child in id.children().into_iter().filter(|_| levels > 0 && id.z < TileId::MAX_ZOOM) {
            if status(child) == Status::Ready {
                self.placed.push((child, Placement::whole(child, copy)));
            } else {
                self.place_descendants(child, copy, levels - 1, status);
            }
        }
    }
}

/// As few placements as hold `cells`, so that a parent's large fills are drawn few times.
fn stand_in(cells: &[TileId], copy: i32) -> impl Iterator<Item = Placement> {
    let place = |cell: &TileId| UVec2::new(cell.x, cell.y);
    let least = move |cells: &[TileId]| cells.iter().map(place).fold(UVec2::MAX, UVec2::min);
    let corner = least(cells);
    let mut blocks = BTreeMap::<[u32; 2], Vec<TileId>>::new();
    for cell in cells {
        blocks.entry(((place(cell) - corner) / 8).into()).or_default().push(*cell);
    }
    blocks.into_values().map(move |block| {
        let (corner, z) = (least(&block), block[0].z);
        let first = TileId { z, x: corner.x, y: corner.y };
        let mask =
            block.iter().map(|cell| place(cell) - corner).fold(0, |mask, at| mask | 1 << (8 * at.y + at.x));
        let max = block.iter().map(|&cell| Placement::whole(cell, 0).max).fold(DVec2::ZERO, DVec2::max);
        Placement { copy, min: Placement::whole(first, 0).min, max, cells: Some(Cells { first, mask }) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARENT: TileId = TileId { z: 1, x: 1, y: 0 };

    fn cover(status: impl Fn(TileId) -> Status) -> Cover {
        let ideal = PARENT.children().map(|child| (child, 0));
        Cover::new(
            &Needs { ideal: &ideal, center: Placement::whole(PARENT, 0).max, min_zoom: 1, children: true },
            status,
        )
    }

    #[test]
    fn a_parent_fills_only_the_uncovered_quadrants_and_near_tiles_load_first() {
        let [ready, .., nearest] = PARENT.children();
        let cover =
            cover(|tile| if tile == PARENT || tile == ready { Status::Ready } else { Status::Pending });
        let masks: Vec<_> = cover
            .placed
            .iter()
            .map(|(tile, placement)| (*tile, placement.cells.map(|cells| cells.mask)))
            .collect();
        assert_eq!(masks, [(ready, None), (PARENT, Some(0x0f0f_0c0c))]);
        assert_eq!((cover.pending.len(), cover.pending[0]), (3, nearest));
    }

    #[test]
    fn absent_tiles_ask_for_their_parent_once_and_never_below_the_first_zoom() {
        assert_eq!(
            cover(|tile| if tile.z == 2 { Status::Absent } else { Status::Pending }).pending,
            [PARENT]
        );
        assert_eq!(cover(|tile| if tile.z > 0 { Status::Absent } else { Status::Pending }).pending, []);
    }

    #[test]
    fn children_stand_in_while_zooming_out() {
        let cover = cover(|tile| if tile.z == 3 { Status::Ready } else { Status::Pending });
        assert_eq!((cover.placed.len(), cover.pending.len()), (16, 4));
    }
}
