// The curve of a link in pixels, and the part of it that crosses a picture. `Arc` in Rust does the same.
//import shared/view_transform

// A parabola from `start` to `start + way`, whose middle lies `bend` times its length to the right.
struct Arc { start: vec2f, way: vec2f, bend: f32 }

fn right_of(way: vec2f) -> vec2f {
    return vec2f(-way.y, way.x);
}

fn arc_at(arc: Arc, share: f32) -> vec2f {
    return arc.start + arc.way * share + right_of(arc.way) * (4.0 * arc.bend * share * (1.0 - share));
}

// The shares between which an arc may come within `margin` of a picture. The first is the greater if it cannot.
fn visible_shares(arc: Arc, size: vec2f, margin: f32) -> vec2f {
    let half = size / 2.0 + margin;
    let to_center = size / 2.0 - arc.start;
    let right = right_of(arc.way);
    if any(abs(to_center - arc.way / 2.0) > half + abs(arc.way) / 2.0 + abs(arc.bend * right)) {
        return vec2f(1.0, 0.0);
    }
    let squared = dot(arc.way, arc.way);
    if squared < 1.0 {
        return vec2f(0.0, 1.0);
    }
    // The picture's extent along the chord and across it, in lengths of the chord.
    let along = (dot(to_center, arc.way) + vec2f(-1.0, 1.0) * dot(half, abs(arc.way))) / squared;
    let across = (dot(to_center, right) + vec2f(-1.0, 1.0) * dot(half, abs(right))) / squared;
    let shares = vec2f(max(along.x, 0.0), min(along.y, 1.0));
    let turns = vec3f(shares, clamp(0.5, shares.x, max(shares.x, shares.y)));
    let heights = 4.0 * arc.bend * turns * (1.0 - turns);
    return select(vec2f(1.0, 0.0), shares, max(max(heights.x, heights.y), heights.z) >= across.x && min(min(heights.x, heights.y), heights.z) <= across.y);
}

// An arc is cut off at this depth. In a tilted view it rises so many times as high as it would bend on a flat map.
const ARC_DEPTH = 0.25;
const ARC_RISE = 2.0;

// How an arc on the ground appears in the `copy`th copy of the world, counted from one west of the first.
fn arc_in_copy(arc: Arc, transform: ViewTransform, copy: u32) -> Arc {
    let ground = arc.start + vec2f((f32(copy) - 1.0) * transform.world_pixels, 0.0);
    if transform.is_turned == 0u {
        return Arc(ground, arc.way, arc.bend);
    }
    let first = project(transform, ground, 0.0);
    let last = project(transform, ground + arc.way, 0.0);
    if max(first.z, last.z) <= ARC_DEPTH {
        return Arc(vec2f(-1e6), vec2f(), 0.0);
    }
    let cut = mix(first, last, (ARC_DEPTH - first.z) / (last.z - first.z));
    let start = select(first.xy / first.z, cut.xy / ARC_DEPTH, first.z < ARC_DEPTH);
    let way = select(last.xy / last.z, cut.xy / ARC_DEPTH, last.z < ARC_DEPTH) - start;
    let cosine = transform.tilt.x;
    return Arc(start, way, arc.bend * (cosine * cosine * cosine - ARC_RISE * transform.tilt.y * way.x / max(length(way), 1e-6)));
}
