//! Finds the segments that the cache holds of a layer.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use mapsieve_formats::{Dataset, FileStamp};
use mapsieve_geo::Position;
use mapsieve_io::disk_cache::{self, DiskCache, Key};

use crate::builder::{Destination, SegmentBuilder};
use crate::segment::{Segment, StoredPoints};

/// Consecutive files of a layer, and their segment if there is one.
pub struct Span {
    pub files: Range<usize>,
    pub segment: Option<Segment>,
}

pub struct Catalog {
    cache: Option<Arc<DiskCache>>,
    /// Absent unless the layer is read from files on disk.
    stamps: Option<Vec<FileStamp>>,
    files: usize,
    origin: Position,
}

impl Catalog {
    /// `root` is the folder of the cache.
    pub fn new(dataset: &Dataset, root: Option<&Path>) -> Self {
        Self {
            cache: root.map(|root| Arc::new(DiskCache::new(root, disk_cache::INDEX))),
            stamps: dataset.stamps(),
            files: dataset.files(),
            origin: mapsieve_mesh::place(dataset.origin()),
        }
    }

    /// For a layer of which only a part is read: nothing is found, and nothing is kept.
    pub fn for_part(self) -> Self {
        Self { stamps: None, ..self }
    }

    /// Whether a segment that is built now can serve again.
    pub fn can_keep(&self) -> bool {
        self.cache.is_some() && self.stamps.is_some()
    }

    /// Cuts the layer's files into those that have a segment and those between them.
    pub fn spans(&self) -> Vec<Span> {
        let (mut spans, mut next) = (Vec::<Span>::new(), 0);
        while next < self.files {
            let segment = self.find(next);
            let end = next + segment.as_ref().map_or(1, |segment| segment.manifest.files.len());
            match spans.last_mut().filter(|last| last.segment.is_none() && segment.is_none()) {
                Some(last) => last.files.end = end,
                None => spans.push(Span { files: next..end, segment }),
            }
            next = end;
        }
        tracing::debug!(
            segments = spans.iter().filter(|span| span.segment.is_some()).count(),
            "looked for an index"
        );
        spans
    }

    /// The layer's points, if the cache has all of them.
    pub fn whole(&self) -> Option<StoredPoints> {
        let mut points = StoredPoints::default();
        for span in self.spans() {
            points.push(span.segment?);
        }
        // Rows are numbered in 32 bits.
        u32::try_from(points.report.rows).is_ok().then_some(points)
    }

    /// A segment that starts with this file, and whose files are all as they were.
    fn find(&self, first: usize) -> Option<Segment> {
        let (cache, stamps) = (self.cache.as_ref()?, &self.stamps.as_ref()?[first..]);
        [stamps, &stamps[..1]].into_iter().find_map(|named| {
            let key = key(named);
            let segment = Segment::open(cache.open(&key)?, Some((cache.clone(), key)))?;
            let files = &segment.manifest.files;
            (!files.is_empty() && *files == states(stamps.get(..files.len())?)).then_some(segment)
        })
    }

    /// Starts the segment of some files, with about `memory` bytes for sorting.
    pub fn builder(&self, files: Range<usize>, memory: u64) -> SegmentBuilder {
        self.cache.iter().for_each(|cache| cache.remove_abandoned());
        let usable = self.cache.as_ref().and_then(|cache| Some((cache, cache.create_folder().ok()?)));
        let destination = usable.as_ref().zip(self.stamps.as_ref()).map(|(&(cache, _), stamps)| {
            let stamps = &stamps[files];
            Destination { cache: cache.clone(), key: key(stamps), files: states(stamps) }
        });
        let folder = usable.map_or_else(std::env::temp_dir, |(_, folder)| folder);
        SegmentBuilder::new(folder, destination, self.origin, memory)
    }
}

/// A segment is named after its first two files, so that one of them alone does not displace it. Their state is no
/// part of the name, so the segment of a changed file takes the place of the old one.
fn key(stamps: &[FileStamp]) -> Key {
    Key::of(stamps.iter().take(2).map(|stamp| stamp.identity.as_str()).collect::<String>().as_bytes())
}

fn states(stamps: &[FileStamp]) -> Vec<String> {
    let hash = |FileStamp { identity, version }: &FileStamp| {
        Key::of(format!("{identity}{version}{}", env!("CARGO_PKG_VERSION")).as_bytes()).into()
    };
    stamps.iter().map(hash).collect()
}
