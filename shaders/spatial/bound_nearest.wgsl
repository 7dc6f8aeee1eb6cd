// For each centre, a remoteness within which k points lie. A workgroup for each centre.
// It descends the tree with the 64 nearest occupied cells; at each level a lane takes one of their
// children. Any set of cells with k points gives a bound, so the beam can cost tightness but not truth.
//import shared/dispatch
//import spatial/lookup
//import spatial/sphere

@group(0) @binding(4) var<storage> queries: array<NearestQuery>;
@group(0) @binding(5) var<storage, read_write> bounds: array<f32>;

const BEAM = LANES / 4u;
const EMPTY = 0xffffffffu;

// A corner, and 1 if the slot is in use.
var<workgroup> beam: array<vec3u, BEAM>;
// The bits of a cell's greatest remoteness, which order as it does, and its points.
var<workgroup> cells: array<vec2u, LANES>;
var<workgroup> best: atomic<u32>;

fn greatest_remoteness(center: vec2u, corner: vec2u, level: u32) -> f32 {
    let low = tree.low + (corner >> vec2u(tree.shift));
    let high = tree.low + min((corner + within_cell(level)) >> vec2u(tree.shift), tree.high - tree.low);
    var apart = max(distances(center, low), distances(center, high));
    if center.x + 0x80000000u - low.x <= high.x - low.x {
        apart.x = 0x80000000u;
    }
    return remoteness(apart, from_equator(clamp(0x80000000u, low.y, high.y)));
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let query = group_index(group);
    if query >= arrayLength(&queries) {
        return;
    }
    if lane < BEAM {
        beam[lane] = vec3u(0u, 0u, u32(lane == 0u));
        atomicStore(&best, EMPTY);
    }
    for (var level = 1u; level <= tree.depth; level++) {
        workgroupBarrier();
        let parent = beam[lane / 4u];
        let corner = parent.xy + (vec2u(lane & 1u, (lane >> 1u) & 1u) << vec2u(32u - level));
        var child = vec2u(EMPTY, 0u);
        if parent.z != 0u {
            let range = points_of(corner, level);
            if range.y > range.x {
                child = vec2u(bitcast<u32>(greatest_remoteness(queries[query].center, corner, level)), range.y - range.x);
            }
        }
        cells[lane] = child;
        workgroupBarrier();
        var rank = 0u;
        var points = child.y;
        for (var other = 0u; other < LANES; other++) {
            let is_nearer = cells[other].x < child.x || (cells[other].x == child.x && other < lane);
            rank += u32(is_nearer);
            points += select(0u, cells[other].y, is_nearer);
        }
        if points >= queries[query].k {
            atomicMin(&best, child.x);
        }
        if rank < BEAM {
            beam[rank] = vec3u(corner, u32(child.y > 0u));
        }
    }
    workgroupBarrier();
    if lane == 0u {
        bounds[query] = bitcast<f32>(min(atomicLoad(&best), 0x7f000000u));
    }
}
