//! What the user says about how to read a source.

use std::sync::Arc;

use mapsieve_geo::{Bounds, Crs, TileId};

use crate::added_fields::AddedFields;
use crate::encoding::TextEncoding;
use crate::http::{Client, Header, Traffic};
use crate::timeouts::Timeouts;

/// The side of the map from which a tile set counts its rows.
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

/// Which way round the world a long edge runs.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Edges {
    /// Across 180° if it spans more than 270° of longitude.
    #[default]
    Auto,
    /// Always as it is written.
    Straight,
    /// Always the shorter way.
    Short,
}

#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    pub headers: Vec<Header>,
    /// Overrides the scheme that a tile set declares.
    pub scheme: Option<Scheme>,
    /// The source layers to keep; all of them if empty.
    pub layers: Vec<String>,
    /// Overrides the CRS that a file declares.
    pub crs: Option<Crs>,
    /// The columns of a table's coordinates, by name or by number from 1.
    pub x: Option<String>,
    pub y: Option<String>,
    /// The column of a table's geometry.
    pub geometry: Option<String>,
    /// The encoding of text that is not Unicode. It overrides what a file declares.
    pub encoding: Option<TextEncoding>,
    pub edges: Option<Edges>,
    /// The parts of files that lie outside this box need not be read.
    pub bbox: Option<Bounds>,
    /// The source's id in the style that named it.
    pub in_style: Option<String>,
    /// Overrides the attribution that the source declares.
    pub attribution: Option<String>,
    pub timeouts: Timeouts,
    pub added: AddedFields,
    /// Lets a table without geometry open, for a join. It has the name of one of its columns, if that is known.
    pub table_key: Option<String>,
    /// The most bytes of geometry that one view may fetch, if that is not the usual limit.
    pub fetch_limit: Option<u64>,
    /// Where its requests are counted. It is no part of a comparison.
    pub traffic: Arc<Traffic>,
}

/// Two CRSs are equal if they were given by the same text.
impl PartialEq for SourceOptions {
    fn eq(&self, other: &Self) -> bool {
        let Self {
            headers,
            scheme,
            layers,
            crs,
            x,
            y,
            geometry,
            encoding,
            edges,
            bbox,
            in_style,
            attribution,
            timeouts,
            added,
            table_key,
            fetch_limit,
            traffic: _,
        } = self;
        (headers, scheme, layers, bbox) == (&other.headers, &other.scheme, &other.layers, &other.bbox)
            && crs.as_ref().map(Crs::text) == other.crs.as_ref().map(Crs::text)
            && (x, y, geometry) == (&other.x, &other.y, &other.geometry)
            && (encoding, edges, added, table_key)
                == (&other.encoding, &other.edges, &other.added, &other.table_key)
            && *fetch_limit == other.fetch_limit
            && (in_style, attribution, timeouts) == (&other.in_style, &other.attribution, &other.timeouts)
    }
}

impl SourceOptions {
    /// A client for the source at `url`.
    pub fn client(&self, url: &str) -> Client {
        Client::new(url, &self.headers, self.timeouts).counted_in(&self.traffic)
    }

    /// The usual limit takes under three seconds at 100 Mbit/s.
    pub fn view_bytes(&self) -> u64 {
        self.fetch_limit.unwrap_or(32_000_000)
    }

    /// Whether the source layer of this name is among those to keep.
    pub fn keeps(&self, layer: &str) -> bool {
        self.layers.is_empty() || self.layers.iter().any(|name| name == layer)
    }
}
