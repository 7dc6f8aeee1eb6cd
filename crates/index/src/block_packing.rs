//! A block's parts as varints: each vertex is its step from the one before, which mostly takes two bytes an axis.

use mapsieve_geo::Position;
use mapsieve_mesh::{Kind, LayerWriter, Part, ShapeBatch};
use prost::encoding::{decode_varint, encode_varint};

fn put_step(from: u32, to: u32, out: &mut Vec<u8>) {
    let step = to.wrapping_sub(from).cast_signed();
    encode_varint((step << 1 ^ step >> 31).cast_unsigned().into(), out);
}

fn take_step(from: u32, bytes: &mut &[u8]) -> Option<u32> {
    let zigzag = decode_varint(bytes).ok()? as u32;
    Some(from.wrapping_add(zigzag >> 1 ^ (zigzag & 1).wrapping_neg()))
}

pub fn pack(batch: &ShapeBatch, out: &mut Vec<u8>) {
    let (mut last_row, mut last): (u32, Position) = (0, [0; 2]);
    for chunk in &batch.chunks {
        for part in 0..chunk.parts {
            let (Part { row, distance, .. }, vertices) = batch.part(chunk, part);
            encode_varint((vertices.len() as u64) << 2 | chunk.kind as u64, out);
            put_step(std::mem::replace(&mut last_row, row), row, out);
            encode_varint(distance.to_bits().into(), out);
            for &vertex in vertices {
                (0..2).for_each(|axis| put_step(last[axis], vertex[axis], out));
                last = vertex;
            }
        }
    }
}

/// `None` unless the bytes are parts whose rows lie below `rows`.
pub fn unpack(mut bytes: &[u8], rows: u32) -> Option<ShapeBatch> {
    let (mut batch, bytes) = (ShapeBatch::default(), &mut bytes);
    let mut writer = LayerWriter::new(&mut batch, "");
    let (mut row, mut last, mut vertices) = (0, [0; 2], Vec::new());
    while !bytes.is_empty() {
        let head = decode_varint(bytes).ok()? as usize;
        let kind = *Kind::ALL.get(head & 3).filter(|kind| kind.allows(head >> 2))?;
        row = take_step(row, bytes).filter(|&row| row < rows)?;
        let distance = f32::from_bits(decode_varint(bytes).ok()? as u32);
        vertices.clear();
        for _ in 0..head >> 2 {
            last = [take_step(last[0], bytes)?, take_step(last[1], bytes)?];
            vertices.push(last);
        }
        writer.push_part(kind, row, &vertices, distance);
    }
    writer.finish();
    Some(batch)
}
