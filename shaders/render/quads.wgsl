// Glyphs, icons, plates, backgrounds and raster tiles: a parallelogram each, on the picture or on the ground.
//import shared/disc
//import shared/images

@group(0) @binding(0) var<storage> quads: array<Quad>;
@group(0) @binding(1) var image: texture_2d<f32>;
@group(0) @binding(2) var smoothing: sampler;
@group(0) @binding(3) var<uniform> transform: ViewTransform;
@group(0) @binding(4) var<storage> tables: array<u32>;

struct Corner {
    @builtin(position) position: vec4f,
    // The texture coordinate, or for a plate the pixels from its centre.
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat, either) color: vec4f,
    @location(2) @interpolate(flat, either) shape: vec4f,
    // Its kind, and its first texel in the tables with its image's size.
    @location(3) @interpolate(flat, either) source: vec4u,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let quad = quads[index / 6u];
    let corner = quad_corner(index);
    let place = quad.center + quad.across * corner.x + quad.down * corner.y;
    let position = select(pixel_to_clip(transform, place), ground_to_clip(transform, place), quad.is_on_ground != 0u);
    return Corner(position, quad.uv_center + quad.uv_half_size * corner, quad.color, quad.shape, vec4u(quad.kind, quad.first_texel, quad.image_size));
}

// How much of a pixel lies within the edge of a distance field.
fn within_edge(distance: f32, shape: vec4f) -> f32 {
    return saturate(0.5 + ((distance - shape.w) * shape.x + shape.y) / shape.z);
}

@fragment
fn fragment(corner: Corner) -> @location(0) vec4f {
    let shape = corner.shape;
    let kind = corner.source.x;
    if kind == QUAD_PLATE {
        let outside = abs(corner.uv) - shape.xy + shape.z;
        return corner.color * saturate(0.5 + shape.z - length(max(outside, vec2f())) - min(max(outside.x, outside.y), 0.0));
    } else if kind >= QUAD_ICON {
        let texel = sample_image(corner.source.y, corner.source.zw, corner.uv, kind == QUAD_PATTERN);
        return select(texel * corner.color.a, corner.color * within_edge(texel.a, shape), kind == QUAD_SDF_ICON);
    }
    let size = vec2f(textureDimensions(image));
    let texel = textureSampleLevel(image, smoothing, select(corner.uv, (floor(corner.uv * size) + 0.5) / size, kind == QUAD_BLOCKY_IMAGE), 0.0);
    if kind == QUAD_GLYPH {
        return corner.color * within_edge(texel.r, shape);
    } else if kind == QUAD_HEAT {
        return sample_ramp(corner.source.y, texel.r) * corner.color.a;
    }
    return texel * corner.color.a;
}
