// Triangles. They were cut to their tile at load, so only a stand-in is clipped here.
//import shared/shape_draw

struct Fill {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) color: vec4f,
    @location(1) @interpolate(flat, either) clip: vec4f,
    @location(2) @interpolate(flat, either) cells: vec2u,
    @location(3) @interpolate(flat, either) cell_pixels: f32,
}

struct Painted {
    @location(0) color: vec4f,
    @builtin(sample_mask) samples: u32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Fill {
    let survivor = survivors[index / 3u];
    let window = windows[survivor.y];
    let pixel = world_to_pixel(window.transform, page[survivor.x + index % 3u]);
    return Fill(pixel_to_clip(window.transform, pixel), resolve_paint(index / 3u, survivor.y).color, window.clip, window.cells, window.cell_pixels);
}

fn owns_sample(fill: Fill, offset: vec2f) -> u32 {
    return u32(contains(fill.clip, fill.cells, fill.cell_pixels, fill.position.xy + offset / 8.0));
}

@fragment
fn fragment(fill: Fill) -> Painted {
    if fill.cell_pixels == 0.0 {
        return Painted(fill.color, 15u);
    }
    // By sample, in the standard pattern: whole pixels would leave a seam beside the tile next door.
    let samples = owns_sample(fill, vec2f(-1.0, -3.0))
        | (owns_sample(fill, vec2f(3.0, -1.0)) << 1u)
        | (owns_sample(fill, vec2f(-3.0, 1.0)) << 2u)
        | (owns_sample(fill, vec2f(1.0, 3.0)) << 3u);
    return Painted(fill.color, samples);
}
