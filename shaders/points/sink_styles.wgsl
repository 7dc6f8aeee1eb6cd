// For `accumulate` and `add_leaves`: adds each point's style code to further planes of counters.
//
// Plane 1 has the greatest high byte, so the brightest and then the largest. For a mean, planes 2 to 5 have
// the number of values and up to three sums, and 6 to 9 their carries. For categories, each from 2 on counts one.
//import shared/add_to_plane
//import shared/style_codes

@group(0) @binding(9) var<storage> styles: array<u32>;

const SINK_READS_POINTS = true;

var<private> current: u32 = NOWHERE;
var<private> merged: u32;
var<private> top: u32;
var<private> sums: array<vec4u, 3>;

fn end_points() {
    if merged != 0u && current != NOWHERE {
        add_to_counter(current, merged);
        raise_top(current, top);
        add_to_planes(SUM_PLANE, current, sums[0]);
        add_to_planes(SUM_PLANE + 4u, current, sums[1]);
        add_to_planes(SUM_PLANE + 8u, current, sums[2]);
    }
    merged = 0u;
    top = 0u;
    sums = array<vec4u, 3>();
}

fn take_point(counter: u32, value: u32, coded: u32, place: u32) {
    if value == 0u {
        return;
    }
    if counter != current {
        end_points();
        current = counter;
    }
    let style_code = style_code_of(coded, place);
    let index = style_code & 255u;
    merged = merge(merged, value);
    top = max(top, style_code >> 8u);
    if view.coloring == COLORING_TRUE {
        sums[0] += vec4u(1u, (vec3u(style_code) >> vec3u(0u, 5u, 10u)) & vec3u(31u));
    } else if view.coloring == COLORING_RAMP && index != NO_VALUE {
        sums[0] += vec4u(1u, index, 0u, 0u);
    } else if view.coloring == COLORING_CATEGORY {
        let category = vec4u(min(index, CATEGORIES + 1u));
        sums[0] += vec4u(category == vec4u(0u, 1u, 2u, 3u));
        sums[1] += vec4u(category == vec4u(4u, 5u, 6u, 7u));
        sums[2] += vec4u(category == vec4u(8u, 9u, 10u, 11u));
    }
}

fn end_leaves() {
    end_points();
}

// Assigns the leaf's kept points to its shares, in their order. Other lanes assign the `passed` ones before `places`.
fn take_leaf(counter: u32, shares: vec4u, each: u32, chunk: u32, places: vec2u, passed: u32) {
    let ends = vec3u(shares.x, shares.x + shares.y, shares.x + shares.y + shares.z);
    var assigned = passed;
    for (var word = places.x / 32u; 32u * word < places.y && counter != NOWHERE; word++) {
        for (var bits = kept_bits(chunk, word, places.x, places.y); bits != 0u; bits &= bits - 1u) {
            let share = dot(vec3u(vec3u(assigned) >= ends), vec3u(1u));
            take_point(counter + share % 2u + share / 2u * view.grid.size.x, each, chunk - page.first_coded, 32u * word + firstTrailingBit(bits));
            assigned++;
        }
    }
}
