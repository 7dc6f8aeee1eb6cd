// Glyphs, plates and raster tiles: a turned rectangle each, in the pixels of what is drawn.
//import shared/disc

@group(0) @binding(0) var<storage> quads: array<Quad>;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var smoothing: sampler;
@group(0) @binding(3) var<uniform> transform: ViewTransform;

struct Corner {
    @builtin(position) position: vec4f,
    // The texture coordinate, or for a plate the pixels from its centre.
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat, either) color: vec4f,
    @location(2) @interpolate(flat, either) shape: vec4f,
    @location(3) @interpolate(flat, either) kind: u32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let quad = quads[index / 6u];
    let corner = quad_corner(index);
    let offset = corner * quad.half_size;
    let pixel = quad.center + quad.axis * offset.x + vec2f(-quad.axis.y, quad.axis.x) * offset.y;
    return Corner(pixel_to_clip(transform, pixel), quad.uv_center + quad.uv_half_size * corner, quad.color, quad.shape, quad.kind);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4f {
    let shape = corner.shape;
    if corner.kind == QUAD_PLATE {
        let outside = abs(corner.uv) - shape.xy + shape.z;
        return corner.color * saturate(0.5 + shape.z - length(max(outside, vec2f())) - min(max(outside.x, outside.y), 0.0));
    }
    let texel = textureSampleLevel(image, smoothing, corner.uv, 0.0);
    if corner.kind == QUAD_IMAGE {
        return texel * corner.color.a;
    }
    return corner.color * saturate(0.5 + ((texel.r - 0.5) * shape.x + shape.y) / shape.z);
}
