// The feature of a part of a chunk of shapes. A shader that imports this has a `page` and `paints`.
//import shared/paint

fn row_of(item: WorkItem, part: u32) -> u32 {
    let rows = page[item.first + 3u * item.count + part / 2u];
    return select(rows.x, rows.y, part % 2u == 1u);
}

// 0 for one that is filtered out.
fn paint_of(item: WorkItem, part: u32) -> u32 {
    if item.first_paint == UNPAINTED {
        return PLAIN_PAINT;
    }
    return paints[item.first_paint + row_of(item, part)];
}
