// For compaction: writes the rows of a piece's kept points. Each tile is one piece.

@group(0) @binding(4) var<storage> pieces: array<Piece>;
@group(0) @binding(5) var<storage> rows: array<u32>;

fn value_of(index: u32) -> u32 {
    let piece = pieces[index / TILE];
    return rows[piece.start + min(index % TILE, piece.len - 1u)];
}
