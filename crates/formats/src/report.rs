//! What a scan read and what it had to skip.

use mapsieve_core::Error;
use mapsieve_core::text::{counted, grouped};
use mapsieve_geo::LonLat;

use crate::rows::Rows;

/// A file that was left out, wholly or from some row on.
#[derive(Clone, Debug)]
pub struct SkippedFile {
    pub name: String,
    pub error: Error,
}

#[derive(Clone, Debug, Default)]
pub struct ScanReport {
    /// The number of rows that were read, which is all of them unless there is a box.
    pub rows: u64,
    /// How many of `rows` have no usable geometry.
    pub skipped: u64,
    /// The first row without usable geometry, counted from 0, and the reason.
    pub first_skipped: Option<(u64, Error)>,
    /// The number of points at exactly 0,0, which mostly stands for "unknown".
    pub at_origin: u64,
    pub skipped_files: Vec<SkippedFile>,
}

impl ScanReport {
    /// Returns a sentence for each problem that the user should know of.
    pub fn warnings(&self) -> Vec<String> {
        const NAMED_FILES: usize = 20;
        let files = self.skipped_files.iter().take(NAMED_FILES);
        let mut warnings: Vec<_> =
            files.map(|file| format!("skipped {}: {}", file.name, file.error)).collect();
        if self.skipped_files.len() > NAMED_FILES {
            let unnamed = self.skipped_files.len() - NAMED_FILES;
            warnings.push(format!("skipped {}", counted(unnamed as u64, "more file")));
        }
        if let Some((row, reason)) = &self.first_skipped {
            let (count, row) = (counted(self.skipped, "row"), grouped(row + 1));
            warnings.push(format!("skipped {count} without usable geometry, first row {row}: {reason}"));
        }
        warnings.extend((self.at_origin > 0).then(|| format!("{} at 0,0", counted(self.at_origin, "row"))));
        warnings
    }

    pub(super) fn count(&mut self, rows: &Rows) {
        let geometries = &rows.geometries;
        let is_origin = |at: &LonLat| at.lon == 0.0 && at.lat == 0.0;
        let (skipped, at_origin) = if let Some(points) = geometries.as_points() {
            let at_origin = points.iter().filter(|at| is_origin(at)).count();
            (points.iter().filter(|at| at.lon.is_nan()).count(), at_origin)
        } else {
            let skipped = (0..rows.len()).filter(|&row| geometries.shape(row).is_none()).count();
            (skipped, (0..rows.len()).filter_map(|row| geometries.point(row)).filter(is_origin).count())
        };
        let first = (0..rows.len()).take_while(|_| skipped > 0).find(|&row| geometries.shape(row).is_none());
        self.add(Self {
            rows: rows.len() as u64,
            skipped: skipped as u64,
            first_skipped: first.map(|row| (rows.first_row + row as u64, geometries.fault(row))),
            at_origin: at_origin as u64,
            skipped_files: Vec::new(),
        });
    }

    pub(super) fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.skipped += other.skipped;
        self.at_origin += other.at_origin;
        self.first_skipped =
            self.first_skipped.take().into_iter().chain(other.first_skipped).min_by_key(|&(row, _)| row);
    }
}
