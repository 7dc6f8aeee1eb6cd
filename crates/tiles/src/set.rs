//! What every container of tiles offers.

use glam::DVec2;
use mapsieve_core::{Error, Result};
use mapsieve_geo::{Bounds, TileId, View, WORLD, copies_meeting};

use super::image_width;
use super::inflate::TileBytes;
use super::metadata::Metadata;

/// A survey stops at the first zoom with more tiles than this.
const SURVEY_TILES: usize = 4096;

/// The most tiles in view at once. It binds when the view is far above a set's first zoom.
const MAX_LOCAL_TILES: usize = 16_384;
const MAX_REMOTE_TILES: usize = 512;

/// Logical pixels round the view whose tiles' markers may reach into it.
const TILE_MARGIN: f64 = 8.0;

/// From this many times as far as the middle of the picture, the tiles of the zoom above have enough detail.
const FAR_DEPTH: f64 = 1.2;

#[derive(Clone, Debug, Default)]
pub struct TileSet {
    pub format: &'static str,
    pub min_zoom: u8,
    pub max_zoom: u8,
    pub bounds: Option<Bounds>,
    pub attribution: Option<String>,
    /// The width of its images in logical pixels, once one has been seen.
    pub raster: Option<u32>,
    /// Whether each tile costs a request.
    pub remote: bool,
    /// Whether [`TileSource::list`] works. If not, tiles outside `bounds` are not asked for.
    pub listable: bool,
}

pub trait TileSource: Send + Sync {
    fn describe(&self) -> &TileSet;

    /// Reads and inflates a tile. `None` if there is no such tile.
    fn fetch(&self, id: TileId) -> Result<Option<TileBytes>>;

    fn read(&self, id: TileId) -> Result<Option<Vec<u8>>> {
        Ok(self.fetch(id)?.map(|tile| tile.raw))
    }

    /// The tiles of one zoom, or `None` if they are more than `limit` or cannot be listed.
    fn list(&self, zoom: u8, limit: usize) -> Result<Option<Vec<TileId>>>;

    /// A warning, if a server has been asked for tiles and has had none of them.
    fn absence(&self) -> Option<String> {
        None
    }

    /// Picks the images that suit a display's scale, if the set has several, and returns how many of their pixels
    /// make a logical one. The first call or fetch settles it.
    fn pixel_ratio(&self, _scale: f64) -> u32 {
        1
    }
}

impl TileSet {
    /// How many tiles to read at once: few enough to bound the memory, and the connections to a server.
    pub fn reads_at_once(&self) -> usize {
        if self.remote { mapsieve_io::retry::CONNECTIONS } else { 64 }
    }

    /// The zoom of the tiles that suit a camera's. Images are shown at about their native size.
    pub fn zoom_for(&self, zoom: f64) -> u8 {
        let finer = self.raster.map_or(1e-9, |width| (512.0 / f64::from(width.clamp(128, 512))).log2() + 0.5);
        ((zoom + finer) as u8).clamp(self.min_zoom, self.max_zoom)
    }

    /// The tiles of a zoom that show a view, each with its copy of the world. In the distance of a tilted view, parents
    /// take their place. `None` if they are too many.
    pub fn tiles_in(&self, view: View, zoom: u8) -> Option<Vec<(TileId, i32)>> {
        let limit = if self.remote { MAX_REMOTE_TILES } else { MAX_LOCAL_TILES };
        if !view.camera.is_turned() {
            return self.tiles_in_bounds(view, zoom, limit);
        }
        let (ground, projection) = (view.footprint(TILE_MARGIN * view.scale, true), view.projection());
        let corners = |tile: TileId, copy: i32| {
            <[DVec2; 2]>::from(tile.to_world()).map(|at| at + DVec2::X * f64::from(copy) * WORLD)
        };
        let far_depth = FAR_DEPTH * (view.camera.zoom.floor() - f64::from(zoom)).max(0.0).exp2();
        let by_distance = |(tile, copy): (TileId, i32)| {
            let is_far = |parent: &TileId| {
                let [min, max] = corners(*parent, copy);
                [min, max, min.with_x(max.x), max.with_x(min.x)]
                    .iter()
                    .all(|&at| projection.depth(at) >= far_depth)
            };
            let ([min, max], parent) = (corners(tile, copy), tile.ancestors().next());
            ground.meets(min, max).then(|| {
                (parent.filter(|parent| parent.z >= self.min_zoom).filter(is_far).unwrap_or(tile), copy)
            })
        };
        let mut tiles: Vec<_> =
            self.tiles_in_bounds(view, zoom, 4 * limit)?.into_iter().filter_map(by_distance).collect();
        tiles.sort_unstable();
        tiles.dedup();
        (tiles.len() <= limit).then_some(tiles)
    }

    fn tiles_in_bounds(&self, view: View, zoom: u8, limit: usize) -> Option<Vec<(TileId, i32)>> {
        let (min, max) = view.to_world(TILE_MARGIN * view.scale);
        // Bounds may be wrong, so they count only where asking for every tile would cost too much.
        let far_out = view.camera.zoom < f64::from(zoom) - 1.0;
        let Some((low, high)) = self.bounds.filter(|_| far_out || !self.listable).map(Bounds::to_world)
        else {
            return TileId::covering(zoom, min, max, limit);
        };
        let mut tiles = Vec::new();
        for copy in copies_meeting(low.x..=high.x, min.x..=max.x) {
            let shift = DVec2::X * f64::from(copy) * WORLD;
            let (from, to) = (min.max(low + shift), max.min(high + shift));
            if from.cmple(to).all() {
                tiles.extend(TileId::covering(zoom, from, to, limit.saturating_sub(tiles.len()))?);
            }
        }
        tiles.sort_unstable();
        tiles.dedup();
        Some(tiles)
    }

    /// Describes a set by its tiles. Metadata is often wrong, so its bounds count only where the
    /// tiles bear them out.
    pub(super) fn survey(source: &dyn TileSource, zooms: [u8; 2], stated: Metadata) -> Result<Self> {
        let [min_zoom, max_zoom] = zooms;
        let mut deepest = Vec::new();
        // Listing a remote archive would download its directories.
        for zoom in (min_zoom..=max_zoom).filter(|_| !source.describe().remote) {
            match source.list(zoom, SURVEY_TILES)? {
                None => break,
                Some(tiles) if tiles.is_empty() => {}
                Some(tiles) => deepest = tiles,
            }
        }
        let sample = deepest.first().and_then(|&first| source.read(first).ok()?).unwrap_or_default();
        let bounds = bounds_of(&deepest, stated.bounds).or(stated.bounds);
        tracing::debug!(
            format = source.describe().format,
            min_zoom,
            max_zoom,
            ?bounds,
            "surveyed a tile set"
        );
        Ok(Self {
            min_zoom,
            max_zoom,
            bounds,
            attribution: stated.attribution,
            raster: image_width(&sample),
            listable: true,
            ..source.describe().clone()
        })
    }
}

pub(super) fn no_tiles() -> Error {
    Error::malformed("it holds no tiles")
}

fn bounds_of(tiles: &[TileId], stated: Option<Bounds>) -> Option<Bounds> {
    let corners = tiles.iter().map(|tile| tile.to_world());
    let (min, max) = corners.reduce(|(min, max), (from, to)| (min.min(from), max.max(to)))?;
    // Tiles may reach past true bounds by one tile, and by one more for their buffers.
    let slack = DVec2::splat(2.0 * TileId::side(tiles[0].z));
    let narrowed = stated.map(Bounds::to_world).map(|(from, to)| (from.max(min), to.min(max)));
    let plausible = |&(from, to): &(DVec2, DVec2)| {
        from.cmplt(to).all() && (from - slack).cmple(min).all() && (to + slack).cmpge(max).all()
    };
    let (min, max) = narrowed.filter(plausible).unwrap_or((min, max));
    Some(Bounds::from_world(min, max))
}
