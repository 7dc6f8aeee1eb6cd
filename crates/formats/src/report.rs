//! What a scan read and what it had to skip.

use mapsieve_core::text::{counted, grouped};
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, ErrorKind};
use mapsieve_geo::LonLat;

use crate::geometries::Geometries;

/// A file that was left out, wholly or from some row on.
#[derive(Clone, Debug)]
pub struct SkippedFile {
    pub name: String,
    pub error: Error,
}

/// Whether a remote file has failed through no fault of its content. Skipping it would give a count that depends on luck.
pub(crate) fn is_fetch_failure(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Io | ErrorKind::Changed | ErrorKind::Cancelled)
}

#[derive(Clone, Debug, Default)]
pub struct ScanReport {
    /// The number of rows that were read, which is all of them unless there is a box.
    pub rows: u64,
    /// How many of `rows` have no usable geometry.
    pub skipped: u64,
    /// The first row without usable geometry, counted from 0, and the reason.
    pub first_skipped: Option<(u64, Error)>,
    /// The number of points at exactly 0,0 in the file's coordinates, which mostly stands for "unknown".
    pub at_origin: u64,
    /// The number of rows that have an edge which was taken to cross 180°.
    pub crossing: u64,
    pub skipped_files: Vec<SkippedFile>,
    /// What the readers noticed on their way.
    pub remarks: Vec<String>,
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
        if self.crossing > 0 {
            warnings.push(format!(
                "edges that span over 270° were taken to cross 180°, in {1}; {0} them as written",
                worded("--edges straight keeps", "the import settings can keep"),
                counted(self.crossing, "row")
            ));
        }
        warnings.extend(self.remarks.iter().cloned());
        warnings
    }

    pub(super) fn count_at_origin(&mut self, geometries: &Geometries) {
        let is_origin = |at: &LonLat| at.lon == 0.0 && at.lat == 0.0;
        self.at_origin += match geometries.as_points() {
            Some(points) => points.iter().filter(|at| is_origin(at)).count(),
            None => (0..geometries.len()).filter_map(|row| geometries.point(row)).filter(is_origin).count(),
        } as u64;
    }

    pub(super) fn count(&mut self, first_row: u64, geometries: &Geometries) {
        let mut unusable = (0..geometries.len()).filter(|&row| geometries.shape(row).is_none());
        let skipped = match geometries.as_points() {
            Some(points) => points.iter().filter(|at| at.lon.is_nan()).count(),
            None => unusable.clone().count(),
        };
        let first = if skipped > 0 { unusable.next() } else { None };
        self.add(Self {
            rows: geometries.len() as u64,
            skipped: skipped as u64,
            first_skipped: first.map(|row| (first_row + row as u64, geometries.fault(row))),
            ..Default::default()
        });
    }

    pub fn add(&mut self, other: Self) {
        let fresh: Vec<_> =
            other.remarks.into_iter().filter(|remark| !self.remarks.contains(remark)).collect();
        self.remarks.extend(fresh);
        self.skipped_files.extend(other.skipped_files);
        self.rows += other.rows;
        self.skipped += other.skipped;
        self.at_origin += other.at_origin;
        self.crossing += other.crossing;
        self.first_skipped =
            self.first_skipped.take().into_iter().chain(other.first_skipped).min_by_key(|&(row, _)| row);
    }
}
