//! Tessellates shapes that are in Morton order, and writes their groups, blocks and dots.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::{Error, Result};
use mapsieve_formats::SortedRows;
use mapsieve_formats::shapes::Drawable;
use mapsieve_geo::Position;
use mapsieve_mesh::{Block, GROUP_SHAPES, IndexedShape, PointRun, ShapeGroup};

use crate::block_packing;
use crate::format::{BlockRecord, ChunkRecord, ENDINGS, GroupRecord, ShapeRecord};
use crate::writer::{CHUNK, SegmentWriter};

/// Writing a shape takes about as long as writing so many points.
pub const SHAPE_WORK: u64 = 16;

/// The dots of one level that are gathered before they are written.
const GATHERED_DOTS: usize = 64 * CHUNK;

/// Dots that wait for their chunks to fill: their positions, and their shapes.
type Dots = (Vec<Position>, Vec<u32>);

#[derive(Default)]
pub struct WrittenShapes {
    pub groups: Vec<GroupRecord>,
    pub blocks: Vec<BlockRecord>,
    pub dot_chunks: Vec<ChunkRecord>,
    /// The dots that have no chunks yet, by their level.
    dots: BTreeMap<u8, Dots>,
    count: u32,
}

/// Writes all but the dots of one part, whose shapes then count from 0.
fn write_part(writer: &SegmentWriter<'_>, sorted: &SortedRows, part: usize) -> Result<WrittenShapes> {
    let (rows, numbers) = sorted.read(part)?;
    let Drawable { shapes, dots, blocks, .. } = Drawable::of(&rows.geometries);
    drop(rows);
    if shapes.len() != numbers.len() {
        return Err(Error::io("a temporary file is damaged"));
    }
    let shapes: Vec<_> = shapes
        .into_iter()
        .zip(numbers)
        .map(|(bounds, row)| IndexedShape { bounds, row: row as u32 })
        .collect();
    let put = |group: &[IndexedShape], out: &mut Vec<u8>| {
        for &IndexedShape { bounds, row } in group {
            out.extend(bytemuck::bytes_of(&ShapeRecord { bounds: [bounds.min, bounds.max], row }));
        }
    };
    let group = |(span, group)| {
        let ShapeGroup { bounds, .. } = ShapeGroup::of(0, group);
        GroupRecord { shapes: span, bounds: [bounds.min, bounds.max] }
    };
    let groups =
        writer.append(shapes.chunks(GROUP_SHAPES), put)?.into_iter().zip(shapes.chunks(GROUP_SHAPES));

    let blocks: Vec<_> = blocks.into_iter().flat_map(|block| Block::regroup(&[(0, &block)])).collect();
    let spans = writer.append(blocks.iter(), |block, out| block_packing::pack(&block.batch, out))?;
    let record = |(parts, Block { levels, bounds, rows, has_fills, .. })| BlockRecord {
        parts,
        bounds: [bounds.min, bounds.max],
        first_shape: 0,
        shapes: rows,
        levels: [levels.start, levels.end].map(u16::from),
        ending: ENDINGS.iter().take_while(|&&ending| ending != levels.ending).count() as u16,
        has_fills: has_fills.into(),
    };
    let with_middles = |(level, members): (u8, Vec<u32>)| {
        (level, (members.iter().map(|&shape| shapes[shape as usize].bounds.middle()).collect(), members))
    };
    writer.progress.done.fetch_add(SHAPE_WORK * shapes.len() as u64, Relaxed);
    Ok(WrittenShapes {
        groups: groups.map(group).collect(),
        blocks: spans.into_iter().zip(blocks).map(record).collect(),
        dot_chunks: Vec::new(),
        dots: dots.into_iter().map(with_middles).collect(),
        count: shapes.len() as u32,
    })
}

impl WrittenShapes {
    pub fn write(writer: &SegmentWriter<'_>, sorted: &SortedRows) -> Result<Self> {
        let (mut all, parts) = (Self::default(), (0..sorted.parts()).collect::<Vec<_>>());
        writer.in_rounds(&parts, |part| write_part(writer, sorted, part), |part| all.add(writer, part))?;
        for (level, dots) in std::mem::take(&mut all.dots) {
            all.write_dots(writer, level, dots)?;
        }
        all.dot_chunks.sort_by_key(|chunk| chunk.level);
        all.blocks.sort_by_key(BlockRecord::levels);
        Ok(all)
    }

    /// Adds the part that comes next.
    fn add(&mut self, writer: &SegmentWriter<'_>, part: Self) -> Result<()> {
        let first_shape = self.count;
        self.count += part.count;
        self.groups.extend(part.groups);
        self.blocks.extend(part.blocks.into_iter().map(|block| BlockRecord { first_shape, ..block }));
        for (level, (middles, members)) in part.dots {
            let (positions, shapes) = self.dots.entry(level).or_default();
            positions.extend(middles);
            shapes.extend(members.into_iter().map(|shape| first_shape + shape));
            if shapes.len() >= GATHERED_DOTS {
                let full = shapes.len() / CHUNK * CHUNK;
                let dots = (positions.drain(..full).collect(), shapes.drain(..full).collect());
                self.write_dots(writer, level, dots)?;
            }
        }
        Ok(())
    }

    fn write_dots(&mut self, writer: &SegmentWriter<'_>, level: u8, (positions, shapes): Dots) -> Result<()> {
        self.dot_chunks.extend(writer.chunks(&PointRun::indexed(positions, level).with_ids(shapes))?);
        Ok(())
    }
}
