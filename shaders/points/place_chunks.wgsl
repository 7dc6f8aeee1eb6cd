// Copies sorted positions into their page, and writes each chunk's bounds into the table.
// A workgroup for each chunk.
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: RebuildSettings;
@group(0) @binding(1) var<storage> sorted: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> page: array<vec2u>;
@group(0) @binding(3) var<storage, read_write> table: array<ChunkEntry>;

// The complement of the least corner, and the greatest, so that all four are maxima.
var<workgroup> extremes: array<atomic<u32>, 4>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = group_index(group);
    let len = settings.len;
    if chunk >= div_ceil(len, CHUNK_POINTS) {
        return;
    }
    if lane < 4u {
        atomicStore(&extremes[lane], 0u);
    }
    workgroupBarrier();
    var lane_extremes = vec4u();
    for (var point = lane; point < CHUNK_POINTS; point += LANES) {
        let position = sorted[min(chunk * CHUNK_POINTS + point, len - 1u)];
        page[chunk * CHUNK_POINTS + point] = position;
        lane_extremes = max(lane_extremes, vec4u(~position, position));
    }
    for (var side = 0u; side < 4u; side++) {
        atomicMax(&extremes[side], lane_extremes[side]);
    }
    workgroupBarrier();
    if lane == 0u {
        table[settings.first_chunk + chunk].low = ~vec2u(atomicLoad(&extremes[0]), atomicLoad(&extremes[1]));
        table[settings.first_chunk + chunk].high = vec2u(atomicLoad(&extremes[2]), atomicLoad(&extremes[3]));
    }
}
