// Finds the pixel and the paint of each listed point that one page holds. A lane for each entry of the list.
//import shared/chunk_list
//import shared/dispatch
//import shared/markers
//import shared/palette
//import shared/style_codes
//import shared/work

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<uniform> page: PointPage;
@group(0) @binding(2) var<storage> cull_result: PointCullResult;
@group(0) @binding(3) var<storage> survivors: array<u32>;
@group(0) @binding(4) var<storage> slots: array<u32>;
@group(0) @binding(5) var<storage> positions: array<vec2u>;
@group(0) @binding(6) var<storage, read_write> markers: array<Marker>;
@group(0) @binding(7) var<uniform> palette: Palette;
@group(0) @binding(8) var<storage> styles: array<u32>;

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_index(group) * LANES + lane;
    if index >= cull_result.listed {
        return;
    }
    let chunk = survivors[index] / CHUNK_POINTS;
    let place = survivors[index] % CHUNK_POINTS;
    let slot = slots[chunk];
    if slot == ABSENT {
        // Off the picture, until its chunk has come in.
        markers[index] = Marker(-1e6, -1e6, PLAIN_PAINT);
    } else if page_of(slot) == page.first && chunk - page.first_coded < page.coded {
        var paint = PLAIN_PAINT;
        if view.coloring != COLORING_NONE {
            paint = paint_of_style_code(style_code_of(coded_place(page, chunk, slot), place));
        }
        markers[index] = marker_at(positions[first_position(slot) + place], paint);
    }
}
