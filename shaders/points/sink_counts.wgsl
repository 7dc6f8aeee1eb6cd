// For `accumulate` and `add_leaves`: merges what comes for one counter, and adds it at once.
//import shared/deposit

const SINK_HAS_STYLES = false;

var<private> current: u32 = NOWHERE;
// For that counter, the one to its right, and the two under them.
var<private> merged: vec4u;

fn end_points() {
    deposit(current, merged.x);
    merged.x = 0u;
}

fn take_point(counter: u32, value: u32, chunk: u32, place: u32) {
    if counter != current {
        end_points();
        current = counter;
    }
    merged.x = merge(merged.x, value);
}

fn end_leaves() {
    deposit(current, merged.x);
    deposit(current + 1u, merged.y);
    deposit(current + view.grid.x, merged.z);
    deposit(current + view.grid.x + 1u, merged.w);
    merged = vec4u();
}

// `each` is what one of its points offers.
fn take_leaf(counter: u32, shares: vec4u, each: u32, chunk: u32, places: vec2u, passed: u32) {
    if counter != current {
        end_leaves();
        current = counter;
    }
    merged = vec4u(merge(merged.x, select(shares.x, each, view.mode == MODE_MARKERS)), merged.yzw + shares.yzw);
}
