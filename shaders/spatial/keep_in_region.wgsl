// For compaction: keeps the points of a piece that lie in its region. Each tile is one piece.
//import spatial/sphere

@group(0) @binding(3) var<storage> pieces: array<Piece>;
@group(0) @binding(4) var<storage> regions: array<Region>;
@group(0) @binding(5) var<storage> positions: array<vec2u>;

fn keep(index: u32) -> bool {
    let piece = pieces[index / TILE];
    if index % TILE >= piece.len {
        return false;
    }
    let region = regions[piece.region];
    let position = positions[piece.start + index % TILE];
    if any(position < region.low) || any(position > region.high) {
        return false;
    }
    // A point on the map's edge may really lie anywhere nearer the pole.
    if region.is_round == 0u || position.y == 0u || position.y == 0xffffffffu {
        return true;
    }
    return remoteness(distances(position, region.center), from_equator(position.y)) <= region.remoteness;
}
