//! The octree of a Cloud Optimized Point Cloud, whose nodes are chunks of LAZ that can be fetched by themselves.

use std::collections::HashSet;
use std::io::Cursor;

use las::Header;
use laz::record::{LayeredPointRecordDecompressor, RecordDecompressor};
use mapsieve_core::{Error, Result};

use crate::input::Input;
use crate::table::StoredGroup;

/// The offset of the header field that says at which byte the first extended record starts.
const RECORDS_OFFSET: u64 = 235;
const RECORD_HEADER_BYTES: u64 = 60;

const ENTRY_BYTES: usize = 32;
const MAX_HIERARCHY_BYTES: u64 = 256 << 20;
const MAX_NODE_POINTS: i32 = 20_000_000;

pub struct Node {
    offset: u64,
    pub group: StoredGroup,
}

fn damaged() -> Error {
    Error::malformed("the hierarchy of the point cloud is damaged")
}

fn field<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> Result<T> {
    bytes.get(offset..offset + size_of::<T>()).map(bytemuck::pod_read_unaligned).ok_or_else(damaged)
}

/// The nodes that have points, in the file's order. `None` if the file has no octree.
pub fn nodes(input: &Input, header: &Header) -> Result<Option<Vec<Node>>> {
    let Some(info) = header.vlrs().iter().find(|record| record.is_copc_info()) else { return Ok(None) };
    let [x, y, _, half]: [f64; 4] = field(&info.data, 0)?;
    // The header has brought the first extended record with it, which mostly holds all pages.
    let held_from = field::<u64>(&input.read(RECORDS_OFFSET, 8)?, 0)?.saturating_add(RECORD_HEADER_BYTES);
    let held = |offset: u64, length: u64| {
        header.evlrs().first()?.data.get(offset.checked_sub(held_from)? as usize..)?.get(..length as usize)
    };
    let (mut pages, mut seen, mut nodes) =
        (vec![field::<[u64; 2]>(&info.data, 40)?], HashSet::new(), Vec::new());
    let (las::Bounds { min, max }, mut room) = (header.bounds(), MAX_HIERARCHY_BYTES);
    // A writer places a point in a node before it rounds it.
    let slack = header.transforms().x.scale.max(header.transforms().y.scale);
    while let Some([offset, length]) = pages.pop() {
        room = room.checked_sub(length).filter(|_| seen.insert(offset)).ok_or_else(damaged)?;
        let page = held(offset, length).map_or_else(|| input.read(offset, length), |page| Ok(page.into()))?;
        for entry in page.chunks(ENTRY_BYTES) {
            let ([level, column, row, _], offset, [bytes, points]): ([i32; 4], u64, [i32; 2]) =
                (field(entry, 0)?, field(entry, 16)?, field(entry, 24)?);
            let (side, bytes) = (2.0 * half / f64::from(level).exp2(), u64::from(bytes.cast_unsigned()));
            let [west, south] = [x - half + side * f64::from(column), y - half + side * f64::from(row)];
            let extent = [
                west.max(min.x) - slack,
                south.max(min.y) - slack,
                (west + side).min(max.x) + slack,
                (south + side).min(max.y) + slack,
            ];
            let extent = Some(extent).filter(|[west, south, east, north]| west <= east && south <= north);
            let group = StoredGroup {
                extent,
                has_only_points: true,
                rows: points as u64,
                geometry_bytes: bytes,
                bytes,
            };
            match points {
                -1 => pages.push([offset, bytes]),
                0 => {}
                1..=MAX_NODE_POINTS => nodes.push(Node { offset, group }),
                _ => return Err(damaged()),
            }
        }
    }
    nodes.sort_by_key(|node| node.offset);
    let is_whole = nodes.iter().map(|node| node.group.rows).sum::<u64>() == header.number_of_points();
    if is_whole { Ok(Some(nodes)) } else { Err(damaged()) }
}

impl Node {
    /// Its points, as the records of a LAS file.
    pub fn records(&self, input: &Input, header: &Header) -> Result<Vec<u8>> {
        let mut decoder =
            LayeredPointRecordDecompressor::new(Cursor::new(input.read(self.offset, self.group.bytes)?));
        decoder
            .set_fields_from(header.laz_vlr().map_err(Error::malformed)?.items())
            .map_err(Error::malformed)?;
        let mut records = vec![0; self.group.rows as usize * usize::from(header.point_format().len())];
        decoder.decompress_many(&mut records).map_err(Error::malformed)?;
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicU64;
    use std::sync::atomic::Ordering::Relaxed;

    use las::{Builder, Point, Vlr, Writer};
    use laz::laszip::ChunkTable;
    use mapsieve_core::Progress;
    use mapsieve_io::SourceOptions;
    use mapsieve_io::ranges::Ranges;

    use super::*;
    use crate::{Columns, open_one};

    /// As many as the writer puts into a chunk.
    const NODE_POINTS: u32 = 50_000;

    struct Remote(Vec<u8>, AtomicU64);

    impl Ranges for Remote {
        fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
            self.1.fetch_add(length, Relaxed);
            self.0.read(offset, length)
        }

        fn length(&self) -> Option<u64> {
            self.0.length()
        }

        fn is_remote(&self) -> bool {
            true
        }
    }

    /// A node for each quarter of the square from 0,0 to 2,2. The last lies on a second page, which ends the file.
    fn cloud() -> Vec<u8> {
        let record = |record_id, length| Vlr {
            user_id: "copc".into(),
            record_id,
            data: vec![0; length],
            ..Default::default()
        };
        let mut header = Builder::from((1, 4));
        header.point_format = las::point::Format::new(6 | 128).unwrap();
        (header.vlrs, header.evlrs) = (vec![record(1, 160)], vec![record(1000, 5 * ENTRY_BYTES)]);
        let mut writer = Writer::new(Cursor::new(Vec::new()), header.into_header().unwrap()).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        for node in (0..4 * NODE_POINTS).map(|point| point / NODE_POINTS) {
            let [x, y] = [node % 2, node / 2].map(|corner| f64::from(corner) + 0.99 * random.f64());
            writer.write_point(Point { x, y, gps_time: Some(0.0), ..Default::default() }).unwrap();
        }
        let mut file = writer.into_inner().unwrap().into_inner();
        let (mut reader, pages) = (Cursor::new(&file), file.len() - 5 * ENTRY_BYTES);
        let layout = Header::new(&mut reader).unwrap().laz_vlr().unwrap();
        let mut offset = reader.position() as i32 + 8;
        let mut entries = vec![[1, 1, 1, 0, (pages + 4 * ENTRY_BYTES) as i32, 0, ENTRY_BYTES as i32, -1]];
        for (node, chunk) in (0..).zip(ChunkTable::read_from(reader, &layout).unwrap().as_ref()) {
            entries.push([1, node % 2, node / 2, 0, offset, 0, chunk.byte_count as i32, NODE_POINTS as i32]);
            offset += chunk.byte_count as i32;
        }
        file[pages..].copy_from_slice(bytemuck::cast_slice(&entries));
        file[429..461].copy_from_slice(bytemuck::cast_slice(&[1.0_f64; 4]));
        file[469..485]
            .copy_from_slice(bytemuck::cast_slice(&[pages, 4 * ENTRY_BYTES].map(|value| value as u64)));
        file
    }

    #[test]
    fn a_box_reads_only_its_nodes_and_a_loop_of_pages_is_refused() {
        let read = |file: Vec<u8>, bbox: &str| {
            let (file, options) = (
                Arc::new(Remote(file, 0.into())),
                SourceOptions { bbox: bbox.parse().ok(), ..Default::default() },
            );
            let layer =
                open_one(Some("a.laz".as_ref()), &Input::remote(file.clone())?, &options)?.unwrap().remove(0);
            file.1.store(0, Relaxed);
            let rows = layer.scan(Columns::None, &Progress::default(), &|_| Ok(()))?.rows;
            Ok::<_, Error>((rows, file.1.load(Relaxed)))
        };
        let mut file = cloud();
        let [(all, all_bytes), (some, some_bytes)] =
            ["", "1.4,1.4,1.5,1.5"].map(|bbox| read(file.clone(), bbox).unwrap());
        assert_eq!([all, some], [4 * NODE_POINTS, NODE_POINTS].map(u64::from));
        assert!(3 * some_bytes < all_bytes);
        let last = file.len() - ENTRY_BYTES;
        file.copy_within(last - 4 * ENTRY_BYTES..last - 3 * ENTRY_BYTES, last);
        assert!(read(file, "").unwrap_err().to_string().contains("hierarchy"));
    }
}
