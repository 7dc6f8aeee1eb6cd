// A part of a chunk of shapes, and its feature. A shader that imports this has a `page` and `tables`.
//import shared/paint

fn row_of(item: WorkItem, part: u32) -> u32 {
    let rows = page[item.first + 3u * item.count + part / 2u];
    return select(rows.x, rows.y, part % 2u == 1u);
}

// A part's first vertex, counted from the chunk's start, and its number of primitives.
fn range_of(item: WorkItem, part: u32) -> vec2u {
    let range = page[item.first + 2u * item.count + part].x;
    return vec2u(range & 0xffffu, range >> 16u);
}

// A feature's paint, or 0 if it is filtered out.
fn paint_of(item: WorkItem, row: u32) -> u32 {
    if item.first_paint == NO_TABLE {
        return PLAIN_PAINT;
    }
    return tables[item.first_paint + row];
}

// A feature's class, counted from 1, or 0 if the style layer leaves it out.
fn class_of(item: WorkItem, row: u32) -> u32 {
    if item.first_class == NO_TABLE {
        return 1u;
    }
    return tables[item.first_class + row];
}
