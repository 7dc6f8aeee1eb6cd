//! The geometry of some rows in memory, and putting that of all rows in Morton order.

use std::collections::BTreeMap;
use std::sync::Arc;

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::Result;
use mapsieve_formats::shapes::Drawable;
use mapsieve_geo::{FirstView, Position};
use mapsieve_mesh::{Block, IndexedShape, LayerMesh, Levels, PlacedBlock, PointRun};
use mapsieve_render::passes::points::{in_morton_order, joined};

/// Where 0,0 lies.
pub const ORIGIN: Position = [1 << 31; 2];

/// A run of rows as it was read, in no spatial order. Clones share its data. Rows count from its first.
#[derive(Clone)]
pub struct Run {
    first_row: u32,
    pub points: Arc<PointRun>,
    /// The position of the file's 0,0, and the rows that lie there.
    origin: Position,
    at_origin: Vec<u32>,
    pub dots: Vec<Arc<PointRun>>,
    pub blocks: Vec<Arc<Block>>,
    is_as_written: bool,
    pub shapes: Arc<[IndexedShape]>,
}

impl Run {
    /// If rows were left out before `drawable` was made, `kept` lists the others.
    pub fn new(
        first_row: u64,
        drawable: Drawable,
        kept: Option<&[u32]>,
        origin: Position,
    ) -> (Self, FirstView) {
        let Drawable { mut points, mut point_rows, shapes, mut shape_rows, dots, blocks, is_as_written } =
            drawable;
        if let Some(kept) = kept {
            point_rows.iter_mut().chain(&mut shape_rows).for_each(|row| *row = kept[*row as usize]);
        }
        let mut places = points.iter();
        let at_origin = point_rows.extract_if(.., |_| places.next() == Some(&origin)).collect();
        points.retain(|&at| at != origin);
        let view = FirstView::of(&points, &shapes);
        let dots = dots.into_iter().map(|(level, members)| {
            let middles = members.iter().map(|&shape| shapes[shape as usize].middle()).collect();
            Arc::new(PointRun::plain(middles, level).with_ids(members))
        });
        let run = Self {
            first_row: first_row as u32,
            origin,
            is_as_written,
            at_origin,
            points: Arc::new(PointRun::plain(points, 0).with_ids(point_rows)),
            dots: dots.collect(),
            blocks: blocks.into_iter().map(Arc::new).collect(),
            shapes: shapes
                .into_iter()
                .zip(shape_rows)
                .map(|(bounds, row)| IndexedShape { bounds, row })
                .collect(),
        };
        (run, view)
    }

    pub fn features(&self) -> u64 {
        (self.points.positions.len() + self.at_origin.len() + self.shapes.len()) as u64
    }

    pub fn host_bytes(&self) -> u64 {
        let points: usize = self.dots.iter().chain([&self.points]).map(|run| run.positions.len()).sum();
        let blocks: usize = self.blocks.iter().map(|block| size_of_val(&*block.batch.words)).sum();
        (12 * points + size_of_val(&*self.shapes) + blocks) as u64
    }
}

/// Joins runs in Morton order. Their points may have that order already. It blocks, so it belongs on a worker.
pub fn mesh_of(gpu: &Gpu, runs: &[Run], is_ordered: bool) -> Result<LayerMesh> {
    let _span = mapsieve_core::trace::span("index a layer");
    let index = |(positions, ids), level| Arc::new(PointRun::indexed(positions, level).with_ids(ids));
    let mut runs: Vec<_> = runs.iter().collect();
    runs.sort_by_key(|run| run.first_row);
    let numbered: Vec<_> = runs.iter().map(|run| (run.first_row, &*run.points)).collect();
    let sorted = if is_ordered { joined(&numbered) } else { in_morton_order(gpu, &numbered)? };
    let rows: Vec<_> =
        runs.iter().flat_map(|run| run.at_origin.iter().map(|row| run.first_row + row)).collect();
    let origin = runs.first().map_or(ORIGIN, |run| run.origin);

    let (mut dots, mut blocks) = (BTreeMap::<u8, Vec<_>>::new(), BTreeMap::<Levels, Vec<_>>::new());
    let (mut shapes, mut as_written) = (Vec::new(), Vec::new());
    for run in runs {
        let first = shapes.len() as u32;
        run.dots.iter().for_each(|run| dots.entry(run.chunks[0].level).or_default().push((first, &**run)));
        for block in &run.blocks {
            if run.is_as_written {
                as_written.push(PlacedBlock { block: block.clone(), first_shape: first });
            } else {
                blocks.entry(block.levels).or_default().push((first, &**block));
            }
        }
        shapes
            .extend(run.shapes.iter().map(|&shape| IndexedShape { row: run.first_row + shape.row, ..shape }));
    }
    let dots = dots.into_iter().map(|(level, middles)| Ok(index(in_morton_order(gpu, &middles)?, level)));
    let placed = |block| PlacedBlock { block: Arc::new(block), first_shape: 0 };
    let mesh = LayerMesh {
        elsewhere: vec![index(sorted, 0)],
        at_origin: vec![index((vec![origin; rows.len()], rows), 0)],
        dots: dots.collect::<Result<_>>()?,
        shapes: shapes.into_iter().collect(),
        blocks: blocks
            .values()
            .flat_map(|blocks| Block::regroup(blocks))
            .map(placed)
            .chain(as_written)
            .collect(),
    };
    // What a device has sorted while it was being lost cannot be trusted.
    gpu.check().map(|()| mesh)
}
