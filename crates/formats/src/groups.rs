//! The parts of a remote layer that can be fetched by themselves, and a layer of only some of them.

use mapsieve_geo::Bounds;

use crate::dataset::{Dataset, Kept};
use crate::table::{StoredGroup, reach};

/// So many groups are compared with the others to tell whether they are in spatial order.
const SAMPLED_GROUPS: usize = 64;

/// Some rows that are fetched together: a file, a row group or a node of an octree.
#[derive(Clone, Copy, Debug)]
pub struct RowGroup {
    /// Absent if the rows may lie anywhere.
    pub bounds: Option<Bounds>,
    pub rows: u64,
    /// The bytes of their geometry, and those of all their columns.
    pub geometry_bytes: u64,
    pub bytes: u64,
}

impl RowGroup {
    /// A file of which little is known.
    pub fn of_file(bounds: Option<Bounds>, rows: Option<u64>, bytes: u64) -> Self {
        const GUESSED_ROW_BYTES: u64 = 100;
        Self { bounds, rows: rows.unwrap_or(bytes / GUESSED_ROW_BYTES), geometry_bytes: bytes, bytes }
    }

    pub fn meets(&self, bbox: Option<Bounds>) -> bool {
        self.bounds.zip(bbox).is_none_or(|(bounds, bbox)| bounds.overlaps(bbox))
    }

    /// Whether a small box needs only a part of the groups: a typical one overlaps at most half of the others.
    pub fn are_ordered(groups: &[Self]) -> bool {
        let sample = groups.iter().step_by(groups.len().div_ceil(SAMPLED_GROUPS).max(1));
        let mut overlaps: Vec<_> =
            sample.map(|group| groups.iter().filter(|other| other.meets(group.bounds)).count()).collect();
        overlaps.sort_unstable();
        groups.len() > 1 && 2 * overlaps[overlaps.len() / 2] <= groups.len() + 1
    }
}

impl Dataset {
    pub fn is_remote(&self) -> bool {
        self.members.iter().any(|member| member.is_remote)
    }

    fn groups_of(&self, member: usize) -> Vec<RowGroup> {
        let (transform, member) = (self.transforms[member].as_ref().ok(), &self.members[member]);
        let crs = transform.filter(|transform| !transform.is_swapped).map(|transform| &transform.crs);
        let place = |&StoredGroup { extent, has_only_points, rows, geometry_bytes, bytes }| {
            let bounds =
                extent.zip(crs).and_then(|(sides, crs)| reach(sides, has_only_points, crs, self.edges));
            RowGroup { bounds, rows, geometry_bytes, bytes }
        };
        match &member.metadata.groups[..] {
            [] if member.metadata.rows != Some(0) => {
                vec![RowGroup::of_file(None, member.metadata.rows, member.bytes)]
            }
            groups => groups.iter().map(place).collect(),
        }
    }

    pub fn groups(&self) -> Vec<RowGroup> {
        (0..self.members.len()).flat_map(|member| self.groups_of(member)).collect()
    }

    /// The groups that a scan reads.
    pub fn groups_in_box(&self) -> Vec<RowGroup> {
        self.groups().into_iter().filter(|group| group.meets(self.bbox)).collect()
    }

    /// Leaves out rows as if the files did not have them, so that memory follows the rest alone.
    pub fn keep(&mut self, kept: Kept) {
        self.kept = kept;
        for index in (0..self.members.len()).filter(|_| kept != Kept::All) {
            let mut groups = self.groups_of(index);
            groups.retain(|group| kept == Kept::GroupsInBox && group.meets(self.bbox));
            let member = &mut self.members[index];
            let is_counted = kept == Kept::Nothing || !member.metadata.groups.is_empty();
            member.metadata.rows = is_counted.then(|| groups.iter().map(|group| group.rows).sum());
            (member.bytes, member.stamp) = (groups.iter().map(|group| group.bytes).sum(), None);
        }
    }
}
