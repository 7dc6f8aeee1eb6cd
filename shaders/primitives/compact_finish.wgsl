// Turns a compaction's total into the arguments of a draw and of a dispatch. One invocation.
//import shared/bit_tile
//import shared/dispatch

@group(0) @binding(0) var<uniform> settings: CompactSettings;
@group(0) @binding(1) var<storage> offsets: array<u32>;
@group(0) @binding(2) var<storage, read_write> arguments: CompactArguments;

@compute @workgroup_size(1)
fn main() {
    let count = offsets[div_ceil(settings.len, TILE)];
    let groups = div_ceil(count, settings.elements_per_group);
    let draw = DrawArguments(count * settings.vertices_per_element, 1u, 0u, 0u);
    arguments = CompactArguments(draw, min(groups, GRID_WIDTH), div_ceil(groups, GRID_WIDTH), 1u, count);
}
