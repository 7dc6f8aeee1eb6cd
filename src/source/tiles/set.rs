//! What every container of tiles offers.

use glam::DVec2;

use super::metadata::Metadata;
use crate::error::{Error, Result};
use crate::geo::{Bounds, TileId};

/// A survey stops at the first zoom with more tiles than this.
const SURVEY_TILES: usize = 4096;

/// Where rows count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// From the north.
    Xyz,
    /// From the south.
    Tms,
}

impl Scheme {
    /// Turns a tile's address into its stored one, and back.
    pub fn apply(self, id: TileId) -> TileId {
        if self == Self::Tms { id.flipped() } else { id }
    }
}

#[derive(Clone, Debug, Default)]
pub struct TileSet {
    pub format: &'static str,
    pub min_zoom: u8,
    pub max_zoom: u8,
    pub bounds: Option<Bounds>,
    pub attribution: Option<String>,
    /// Each tile costs a request.
    pub remote: bool,
    /// [`TileSource::list`] works. Otherwise tiles outside `bounds` are not asked for.
    pub listable: bool,
}

pub type Fetched = (Vec<u8>, u64);

pub trait TileSource: Send + Sync {
    fn describe(&self) -> &TileSet;

    /// A tile's inflated bytes and its stored length, or `None` if there is no such tile.
    fn fetch(&self, id: TileId) -> Result<Option<Fetched>>;

    fn read(&self, id: TileId) -> Result<Option<Vec<u8>>> {
        Ok(self.fetch(id)?.map(|(raw, _)| raw))
    }

    /// The tiles of one zoom, or `None` if they are more than `limit` or cannot be listed.
    fn list(&self, zoom: u8, limit: usize) -> Result<Option<Vec<TileId>>>;
}

impl TileSet {
    /// Few enough to bound the memory, and the connections to a server.
    pub fn reads_at_once(&self) -> usize {
        if self.remote { 6 } else { 64 }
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
        if let Some(&first) = deepest.first()
            && let Ok(Some(bytes)) = source.read(first)
        {
            super::mvt::refuse_raster(&bytes)?;
        }
        let bounds = bounds_of(&deepest, stated.bounds).or(stated.bounds);
        Ok(Self {
            min_zoom,
            max_zoom,
            bounds,
            attribution: stated.attribution,
            listable: true,
            ..source.describe().clone()
        })
    }
}

pub(super) fn no_tiles() -> Error {
    Error::malformed("it holds no tiles")
}

fn bounds_of(tiles: &[TileId], stated: Option<Bounds>) -> Option<Bounds> {
    let (min, max) = tiles.iter().map(|tile| tile.to_world()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    // Tiles may reach past true bounds by one tile, and by one more for their buffers.
    let slack = DVec2::splat(2.0 * TileId::side(tiles[0].z));
    let narrowed = stated.map(Bounds::to_world).map(|(from, to)| (from.max(min), to.min(max)));
    let plausible = |&(from, to): &(DVec2, DVec2)| {
        from.cmplt(to).all() && (from - slack).cmple(min).all() && (to + slack).cmpge(max).all()
    };
    let (min, max) = narrowed.filter(plausible).unwrap_or((min, max));
    Some(Bounds::from_world(min, max))
}
