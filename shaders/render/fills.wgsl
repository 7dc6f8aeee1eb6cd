// Triangles. They were cut to their tile at load, so only a stand-in is clipped here. PATTERNED repeats an image on them.
//import shared/shape_draw

struct Fill {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) color: vec4f,
    @location(1) @interpolate(flat, either) window_and_params: vec2u,
    @location(2) @interpolate(flat, either) cell_pixels: f32,
}

struct Painted {
    @location(0) color: vec4f,
    @builtin(sample_mask) samples: u32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Fill {
    let survivor = survivors[index / 3u];
    let transform = windows[survivor.y].transform;
    let resolved = resolve_paint(index / 3u, survivor.y);
    let position = ground_to_clip(transform, world_to_ground(transform, page[survivor.x + index % 3u]));
    return Fill(position, resolved.color, vec2u(survivor.y, resolved.params_index), windows[survivor.y].cell_pixels);
}

fn owns_sample(fill: Fill, offset: vec2f) -> u32 {
    return u32(contains(fill.window_and_params.x, ground_in(fill.window_and_params.x, fill.position.xy + offset / 8.0).xy));
}

@fragment
fn fragment(fill: Fill) -> Painted {
    var color = fill.color;
    if PATTERNED != 0u {
        let params = paint_params[fill.window_and_params.y];
        let uv = ground_in(fill.window_and_params.x, fill.position.xy).xy / params.pattern_period + params.pattern_phase;
        color = sample_image(params.first_texel, params.pattern_size, uv, true) * color.a;
    }
    if fill.cell_pixels == 0.0 {
        return Painted(color, 15u);
    }
    // By sample, in the standard pattern: whole pixels would leave a seam beside the tile next door.
    let samples = owns_sample(fill, vec2f(-1.0, -3.0))
        | (owns_sample(fill, vec2f(3.0, -1.0)) << 1u)
        | (owns_sample(fill, vec2f(-3.0, 1.0)) << 2u)
        | (owns_sample(fill, vec2f(1.0, 3.0)) << 3u);
    return Painted(color, samples);
}
