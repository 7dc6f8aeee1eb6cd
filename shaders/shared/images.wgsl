// Samples the icons, patterns and ramps of a style. A shader that imports this has `tables`.

// A pattern repeats. Beyond any other image there is nothing.
fn texel_at(first: u32, size: vec2u, at: vec2i, repeats: bool) -> vec4f {
    let within = select(vec2u(at), vec2u(at + vec2i(size)) % size, repeats);
    if any(within >= size) {
        return vec4f();
    }
    return unpack4x8unorm(tables[first + within.y * size.x + within.x]);
}

fn sample_image(first: u32, size: vec2u, uv: vec2f, repeats: bool) -> vec4f {
    let place = select(uv, fract(uv), repeats) * vec2f(size) - 0.5;
    let at = vec2i(floor(place));
    let share = fract(place);
    let upper = mix(texel_at(first, size, at, repeats), texel_at(first, size, at + vec2i(1, 0), repeats), share.x);
    return mix(upper, mix(texel_at(first, size, at + vec2i(0, 1), repeats), texel_at(first, size, at + 1, repeats), share.x), share.y);
}

fn sample_ramp(first: u32, share: f32) -> vec4f {
    return unpack4x8unorm(tables[first + u32(saturate(share) * f32(RAMP_COLORS - 1u) + 0.5)]);
}
