// Dispatches fold into rows of GRID_WIDTH workgroups, since a dimension holds only 65,535.
// The last row runs to its end, so every kernel returns from workgroups beyond its work.

fn group_index(group: vec3u) -> u32 {
    return group.y * GRID_WIDTH + group.x;
}

fn div_ceil(count: u32, divisor: u32) -> u32 {
    return count / divisor + u32(count % divisor != 0u);
}
