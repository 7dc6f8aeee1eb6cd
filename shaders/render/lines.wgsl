// A quad for each segment, shaded by distance. Where neighbouring segments overlap the nearer one paints, so a
// translucent join blends once. Caps and joins are round unless it is compiled as SHAPED, which also gives gaps
// and blur; DASHED adds dashes.
//import shared/shape_draw

struct Segment {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) ends: vec4f,
    // The far ends of the segments before and after.
    @location(1) @interpolate(flat, either) neighbours: vec4f,
    @location(2) @interpolate(flat, either) color: vec4f,
    @location(3) @interpolate(flat, either) radius_and_distance: vec2f,
    @location(4) @interpolate(flat, either) window_and_ink: vec2u,
}

// Round a join both distances are equal but for rounding; this settles it for the earlier segment.
const TIE = 0.01;

// Every sample of a pixel whose centre is painted must be covered.
const SAMPLE_REACH = 0.4;

fn direction(start: vec2f, end: vec2f, otherwise: vec2f) -> vec2f {
    let span = distance(start, end);
    return select(otherwise, (end - start) / span, span > 0.0);
}

fn across(along: vec2f) -> vec2f {
    return vec2f(-along.y, along.x);
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Segment {
    let survivor = survivors[index / 6u];
    let coat = coat_of(index / 6u, survivor.y);
    let start = to_pixel(survivor.y, page[survivor.x]);
    let end = to_pixel(survivor.y, page[survivor.x + 1u]);
    let neighbours = vec4f(to_pixel(survivor.y, page[survivor.x - 1u]), to_pixel(survivor.y, page[survivor.x + 2u]));

    let along = direction(start, end, vec2f(1.0, 0.0));
    let corner = quad_corner(index);
    let reach = max(coat.radius, 0.5) + 0.5;
    var miter_limit = 0.0;
    if SHAPED != 0u {
        miter_limit = paint_range[coat.ink].miter_limit;
    }
    // A join is painted by the segment before it, as far as its turn opens a wedge.
    var lead = select(reach, 0.0, any(neighbours.xy != start));
    if corner.x > 0.0 {
        let cosine = dot(along, direction(end, neighbours.zw, -along));
        let tangent = sqrt(saturate(1.0 - cosine) / max(1.0 + cosine, 1e-6));
        let miter = select(0.0, tangent, 1.0 + tangent * tangent <= miter_limit * miter_limit);
        lead = reach * max(select(1.0, sqrt(saturate(1.0 - cosine * cosine)), cosine > 0.0), miter) + sqrt(2.0 * TIE * reach);
    }
    let pixel = select(start, end, corner.x > 0.0) + along * corner.x * (lead + SAMPLE_REACH) + across(along) * corner.y * (reach + SAMPLE_REACH);
    var covered = 0.0;
    if DASHED != 0u {
        covered = trims[index / 6u].distance * windows[survivor.y].pixels_per_unit;
    }
    let position = to_clip(pixel, windows[survivor.y].size);
    return Segment(position, vec4f(start, end), neighbours, coat.color, vec2f(coat.radius, covered), vec2u(survivor.y, coat.ink));
}

fn distance_to(pixel: vec2f, start: vec2f, end: vec2f) -> f32 {
    let along = end - start;
    let offset = pixel - start;
    return length(offset - along * saturate(dot(offset, along) / max(dot(along, along), 1e-12)));
}

// A band thinner than a pixel fades instead of breaking up.
fn band(radius: f32, away: f32, blur: f32) -> f32 {
    return saturate((max(radius, 0.5) + 0.5 - away) / (1.0 + blur)) * min(2.0 * radius, 1.0);
}

// For a pixel at `offset` from a join, in the wedge that its turn opens.
fn distance_in_join(offset: vec2f, along: vec2f, onward: vec2f, radius: f32, miter_limit: f32) -> f32 {
    let mitered = max(abs(dot(offset, across(along))), abs(dot(offset, across(onward))));
    let half_cosine = length(along + onward) / 2.0;
    if half_cosine * miter_limit >= 0.9999 {
        return mitered;
    }
    return max(mitered, dot(offset, normalize(along - onward)) + radius * (1.0 - half_cosine));
}

// How far a place along the line lies outside the nearest dash; negative inside it.
fn outside_dashes(ink: u32, covered: f32) -> f32 {
    let period = paint_range[ink].period;
    let within = covered - period * floor(covered / period);
    let starts = paint_range[ink].dash_starts;
    let apart = max(starts - within, within - paint_range[ink].dash_ends);
    return min(min(min(apart.x, apart.y), min(apart.z, apart.w)), period + starts.x - within);
}

fn shaped_coverage(segment: Segment, nearest: f32) -> f32 {
    let ink = segment.window_and_ink.y;
    let radius = segment.radius_and_distance.x;
    let offset = segment.position.xy - segment.ends.xy;
    let along = direction(segment.ends.xy, segment.ends.zw, vec2f(1.0, 0.0));
    let span = distance(segment.ends.xy, segment.ends.zw);
    let ahead = dot(offset, along);
    let cap = paint_range[ink].cap;
    // How far it lies beyond an end of the line, or of a dash.
    var beyond = max(select(-ahead, -1e6, any(segment.neighbours.xy != segment.ends.xy)), select(ahead - span, -1e6, any(segment.neighbours.zw != segment.ends.zw)));
    var away = select(nearest, abs(dot(offset, across(along))), beyond > 0.0 && cap != CAP_ROUND);
    if ahead > span && beyond <= 0.0 && paint_range[ink].miter_limit > 0.0 {
        let onward = direction(segment.ends.zw, segment.neighbours.zw, along);
        away = distance_in_join(segment.position.xy - segment.ends.zw, along, onward, radius, paint_range[ink].miter_limit);
    }
    var share = select(saturate(0.5 - beyond + select(0.0, radius, cap == CAP_SQUARE)), 1.0, cap == CAP_ROUND);
    if DASHED != 0u && paint_range[ink].period > 0.0 {
        let outside = outside_dashes(ink, segment.radius_and_distance.y + clamp(ahead, 0.0, span));
        share *= select(saturate(0.5 - outside), 1.0, cap == CAP_ROUND);
        away = select(away, length(vec2f(max(outside, 0.0), away)), cap == CAP_ROUND);
    }
    let blur = paint_range[ink].blur;
    return share * max(band(radius, away, blur) - band(paint_range[ink].inner, away, 0.0), 0.0);
}

@fragment
fn fragment(segment: Segment) -> @location(0) vec4f {
    let pixel = segment.position.xy;
    let start = segment.ends.xy;
    let end = segment.ends.zw;
    let own = distance_to(pixel, start, end);
    let earlier_paints = any(segment.neighbours.xy != start) && distance_to(pixel, segment.neighbours.xy, start) <= own + TIE;
    let later_paints = distance_to(pixel, end, segment.neighbours.zw) + TIE < own;
    var coverage = band(segment.radius_and_distance.x, own, 0.0);
    if SHAPED != 0u {
        coverage = shaped_coverage(segment, own);
    }
    let window = segment.window_and_ink.x;
    if coverage == 0.0 || earlier_paints || later_paints || !owns(windows[window].clip, windows[window].cells, windows[window].cell_pixels, pixel) {
        discard;
    }
    return segment.color * coverage;
}
