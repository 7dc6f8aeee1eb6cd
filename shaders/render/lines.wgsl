// A quad for each segment, shaded by distance on the ground. Where neighbouring segments overlap the nearer one paints,
// so a translucent join blends once. Caps and joins are round unless it is compiled as SHAPED, which also gives gaps,
// blur and offsets. DASHED adds dashes, and PATTERNED an image or a gradient.
//import shared/shape_draw

struct Segment {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat, either) ends: vec4f,
    // The far ends of the segments before and after.
    @location(1) @interpolate(flat, either) neighbours: vec4f,
    @location(2) @interpolate(flat, either) color: vec4f,
    @location(3) @interpolate(flat, either) radius_and_distance: vec2f,
    @location(4) @interpolate(flat, either) window_and_params: vec2u,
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

// Where the point `at` of a line goes if the line is moved to its right by one pixel.
fn offset_of_join(before: vec2f, at: vec2f, after: vec2f) -> vec2f {
    let onward = direction(at, after, direction(before, at, vec2f()));
    let normals = across(direction(before, at, onward) + onward);
    return 2.0 * normals / max(dot(normals, normals), 0.25);
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Segment {
    let survivor = survivors[index / 6u];
    let resolved = resolve_paint(index / 6u, survivor.y);
    let transform = windows[survivor.y].transform;
    var start = world_to_ground(transform, page[survivor.x]);
    var end = world_to_ground(transform, page[survivor.x + 1u]);
    var neighbours = vec4f(world_to_ground(transform, page[survivor.x - 1u]), world_to_ground(transform, page[survivor.x + 2u]));
    if SHAPED != 0u && paint_params[resolved.params_index].offset != 0.0 {
        let offset = paint_params[resolved.params_index].offset;
        let moved = vec4f(offset_of_join(neighbours.xy, start, end), offset_of_join(start, end, neighbours.zw)) * offset;
        neighbours += moved;
        start += moved.xy;
        end += moved.zw;
    }

    let along = direction(start, end, vec2f(1.0, 0.0));
    let corner = quad_corner(index);
    // The ground that a pixel spans along the segment and across it, where that is most.
    let depth = clamp(max(project(transform, start, 0.0).z, project(transform, end, 0.0).z), 0.1, 2.5);
    let pixel = vec2f(ground_per_pixel(transform, along, depth), ground_per_pixel(transform, across(along), depth));
    let reach = max(resolved.radius, 0.5 * pixel.y) + 0.5 * pixel.y;
    var miter_limit = 0.0;
    if SHAPED != 0u {
        miter_limit = paint_params[resolved.params_index].miter_limit;
    }
    // A join is painted by the segment before it, as far as its turn opens a wedge.
    var lead = select(reach, 0.0, any(neighbours.xy != start));
    if corner.x > 0.0 {
        let cosine = dot(along, direction(end, neighbours.zw, -along));
        let tangent = sqrt(saturate(1.0 - cosine) / max(1.0 + cosine, 1e-6));
        let miter = select(0.0, tangent, 1.0 + tangent * tangent <= miter_limit * miter_limit);
        lead = reach * max(select(1.0, sqrt(saturate(1.0 - cosine * cosine)), cosine > 0.0), miter) + sqrt(2.0 * TIE * reach);
    }
    let ground = select(start, end, corner.x > 0.0) + along * corner.x * (lead + SAMPLE_REACH * pixel.x) + across(along) * corner.y * (reach + SAMPLE_REACH * pixel.y);
    var covered = 0.0;
    if (DASHED | PATTERNED) != 0u {
        covered = primitive_styles[index / 6u].distance * transform.pixels_per_unit;
    }
    let position = ground_to_clip(transform, ground);
    return Segment(position, vec4f(start, end), neighbours, resolved.color, vec2f(resolved.radius, covered), vec2u(survivor.y, resolved.params_index));
}

fn distance_to(pixel: vec2f, start: vec2f, end: vec2f) -> f32 {
    let along = end - start;
    let offset = pixel - start;
    return length(offset - along * saturate(dot(offset, along) / max(dot(along, along), 1e-12)));
}

// A band thinner than a pixel, which spans `feather` of the ground, fades instead of breaking up.
fn band(radius: f32, away: f32, blur: f32, feather: f32) -> f32 {
    return saturate((max(radius, 0.5 * feather) + 0.5 * feather - away) / (feather + blur)) * min(2.0 * radius / feather, 1.0);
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
fn outside_dashes(params_index: u32, covered: f32) -> f32 {
    let period = paint_params[params_index].period;
    let within = covered - period * floor(covered / period);
    let starts = paint_params[params_index].dash_starts;
    let apart = max(starts - within, within - paint_params[params_index].dash_ends);
    return min(min(min(apart.x, apart.y), min(apart.z, apart.w)), period + starts.x - within);
}

fn shaped_coverage(segment: Segment, ground: vec2f, nearest: f32, feather: f32) -> f32 {
    let params_index = segment.window_and_params.y;
    let radius = segment.radius_and_distance.x;
    let offset = ground - segment.ends.xy;
    let along = direction(segment.ends.xy, segment.ends.zw, vec2f(1.0, 0.0));
    let span = distance(segment.ends.xy, segment.ends.zw);
    let ahead = dot(offset, along);
    let cap = paint_params[params_index].cap;
    // How far it lies beyond an end of the line, or of a dash.
    var beyond = max(select(-ahead, -1e6, any(segment.neighbours.xy != segment.ends.xy)), select(ahead - span, -1e6, any(segment.neighbours.zw != segment.ends.zw)));
    var away = select(nearest, abs(dot(offset, across(along))), beyond > 0.0 && cap != CAP_ROUND);
    if ahead > span && beyond <= 0.0 && paint_params[params_index].miter_limit > 0.0 {
        let onward = direction(segment.ends.zw, segment.neighbours.zw, along);
        away = distance_in_join(ground - segment.ends.zw, along, onward, radius, paint_params[params_index].miter_limit);
    }
    var share = select(saturate(0.5 - beyond + select(0.0, radius, cap == CAP_SQUARE)), 1.0, cap == CAP_ROUND);
    if DASHED != 0u && paint_params[params_index].period > 0.0 {
        let outside = outside_dashes(params_index, segment.radius_and_distance.y + clamp(ahead, 0.0, span));
        share *= select(saturate(0.5 - outside), 1.0, cap == CAP_ROUND);
        away = select(away, length(vec2f(max(outside, 0.0), away)), cap == CAP_ROUND);
    }
    let blur = paint_params[params_index].blur;
    return share * max(band(radius, away, blur, feather) - band(paint_params[params_index].inner, away, 0.0, feather), 0.0);
}

// The colour of a line's image or gradient.
fn pattern_at(segment: Segment, ground: vec2f, along: vec2f) -> vec4f {
    let params = paint_params[segment.window_and_params.y];
    let offset = ground - segment.ends.xy;
    let covered = segment.radius_and_distance.y + dot(offset, along);
    if params.pattern_size.x == 0u {
        return sample_ramp(params.first_texel, covered / params.pattern_period.x);
    }
    let rim = 0.5 / f32(params.pattern_size.y);
    let side = clamp(0.5 + dot(offset, across(along)) / (2.0 * segment.radius_and_distance.x + 1.0), rim, 1.0 - rim);
    return sample_image(params.first_texel, params.pattern_size, vec2f(covered / params.pattern_period.x, side), true);
}

@fragment
fn fragment(segment: Segment) -> @location(0) vec4f {
    let window = segment.window_and_params.x;
    let seen = ground_in(window, segment.position.xy);
    let ground = seen.xy;
    let start = segment.ends.xy;
    let end = segment.ends.zw;
    let nearest = distance_to(ground, start, end);
    let earlier_paints = any(segment.neighbours.xy != start) && distance_to(ground, segment.neighbours.xy, start) <= nearest + TIE;
    let later_paints = distance_to(ground, end, segment.neighbours.zw) + TIE < nearest;
    var feather = 1.0;
    if windows[window].transform.is_turned != 0u {
        feather = ground_per_pixel(windows[window].transform, across(direction(start, end, vec2f(1.0, 0.0))), seen.z);
    }
    var coverage = band(segment.radius_and_distance.x, nearest, 0.0, feather);
    if SHAPED != 0u {
        coverage = shaped_coverage(segment, ground, nearest, feather);
    }
    if coverage == 0.0 || earlier_paints || later_paints || !contains(window, ground) {
        discard;
    }
    if PATTERNED != 0u {
        return pattern_at(segment, ground, direction(start, end, vec2f(1.0, 0.0))) * segment.color.a * coverage;
    }
    return segment.color * coverage;
}
