// Moves each point round its centre, at its own radius and speed. A lane for each point. It is all in integers, so that
// the CPU reference gives the same bits.
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: RebuildSettings;
@group(0) @binding(1) var<storage> centers: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> positions: array<vec2u>;

// Two parabolas that pass for a sine, from -16384 to 16384, with a period of 65,536.
fn wave(phase: u32) -> i32 {
    let half = phase & 0x7fffu;
    let height = i32((half * (0x8000u - half)) >> 14u);
    return select(height, -height, (phase & 0x8000u) != 0u);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index < settings.len {
        let mixed = index * 0x9e3779b9u;
        let hash = (mixed ^ (mixed >> 15u)) * 0x85ebca6bu;
        let radius = i32(hash >> 24u);
        let phase = (hash >> 4u) + settings.ticks * (2u + ((hash >> 20u) & 3u));
        positions[index] = centers[index] + vec2u(vec2i(wave(phase + 0x4000u), wave(phase)) * (radius * radius * radius / 16384 + 1));
    }
}
