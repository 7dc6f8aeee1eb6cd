//! The points of a data layer: a column of positions, cut into pages.

use super::Page;
use crate::batch::{CHUNK_POINTS, PointBatch};
use crate::error::Result;
use crate::geo::{Position, Rect};
use crate::gpu::{Buffer, Gpu};

/// Each page costs a few dispatches a frame, so pages are as large as drivers readily allocate.
const MAX_PAGE_BYTES: u64 = 1 << 30;

pub struct PointPage {
    /// Padded to whole chunks.
    pub page: Page,
    pub len: u32,
    pub chunks: Vec<Rect>,
    /// For moving points, the places that they circle. Each frame then rewrites the page.
    pub homes: Option<Buffer>,
}

pub struct PointSet {
    pub pages: Vec<PointPage>,
}

impl PointSet {
    /// Refuses a set that cannot fit, before anyone spends time on making it.
    pub fn check_room(gpu: &Gpu, count: u32) -> Result<()> {
        let what = format!("a layer of {} points", crate::text::grouped(count.into()));
        gpu.check_room(&what, u64::from(count) * size_of::<Position>() as u64)
    }

    /// Blocks while it uploads, so it belongs on a worker.
    pub fn upload(gpu: &Gpu, batch: &PointBatch) -> Result<Self> {
        let page_chunks = gpu.caps.binding_bytes.min(MAX_PAGE_BYTES) as usize
            / size_of::<Position>()
            / CHUNK_POINTS as usize;
        let upload_page = |(positions, chunks): (&[Position], &[Rect])| {
            let words = gpu.storage::<Position>("point page", chunks.len() as u32 * CHUNK_POINTS)?;
            gpu.write_large(&words, positions)?;
            Ok(PointPage {
                page: Page { words, lasting_mask: None },
                len: positions.len() as u32,
                chunks: chunks.to_vec(),
                homes: None,
            })
        };
        let pages =
            batch.positions.chunks(page_chunks * CHUNK_POINTS as usize).zip(batch.chunks.chunks(page_chunks));
        Ok(Self { pages: pages.map(upload_page).collect::<Result<_>>()? })
    }

    pub fn upload_moving(gpu: &Gpu, batch: &PointBatch) -> Result<Self> {
        let mut set = Self::upload(gpu, batch)?;
        let page_len = set.pages.first().map_or(1, |page| page.len as usize);
        for (page, homes) in set.pages.iter_mut().zip(batch.positions.chunks(page_len)) {
            page.homes = Some(gpu.upload("homes of moving points", homes)?);
        }
        Ok(set)
    }

    pub fn is_moving(&self) -> bool {
        self.pages.iter().any(|page| page.homes.is_some())
    }

    pub fn count(&self) -> u64 {
        self.pages.iter().map(|page| u64::from(page.len)).sum()
    }

    pub fn extent(&self) -> Rect {
        self.pages.iter().flat_map(|page| &page.chunks).copied().fold(Rect::EMPTY, Rect::union)
    }
}
