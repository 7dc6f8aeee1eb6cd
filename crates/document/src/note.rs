//! Text that the user has put on the map. Projects store it as it is declared here.

use std::str::FromStr;

use mapsieve_core::Error;
use mapsieve_geo::LonLat;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Note {
    /// The longitude and the latitude that it points at.
    pub at: [f64; 2],
    pub text: String,
    /// The logical pixels from there to a callout. With 0 and 0, the text lies on the map itself.
    #[serde(default = "usual_offset")]
    pub offset: [i16; 2],
}

fn usual_offset() -> [i16; 2] {
    [36, -44]
}

impl Note {
    pub fn callout(LonLat { lon, lat }: LonLat, text: &str) -> Self {
        Self { at: [lon, lat], text: text.into(), offset: usual_offset() }
    }

    pub fn place(&self) -> LonLat {
        LonLat { lon: self.at[0], lat: self.at[1] }
    }

    pub fn is_callout(&self) -> bool {
        self.offset != [0; 2]
    }
}

impl FromStr for Note {
    type Err = Error;

    /// Parses `LON,LAT,TEXT`.
    fn from_str(words: &str) -> Result<Self, Error> {
        let (end, _) =
            words.match_indices(',').nth(1).ok_or_else(|| Error::usage("expected LON,LAT,TEXT"))?;
        Ok(Self::callout(words[..end].parse().map_err(Error::usage)?, words[end + 1..].trim()))
    }
}
