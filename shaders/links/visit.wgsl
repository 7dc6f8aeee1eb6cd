// Goes through the links of one page that pass the filters and cross the cull's view, and hands each to a sink.
// A lane takes RUN neighbours, so a chunk takes several workgroups if that is under 16.
//
// A link's class decides whether it is drawn as a line, and its place in the paint order: the selected come last, and
// before that the largest, or the heads of tracks.
//import shared/arc
//import shared/dispatch
//import shared/mask
//import shared/palette
//import shared/style_codes

@group(0) @binding(0) var<uniform> view: PointView;
@group(0) @binding(1) var<uniform> link_view: LinkView;
@group(0) @binding(2) var<uniform> page: PointPage;
@group(0) @binding(3) var<uniform> palette: Palette;
// `LinkSet` in Rust gives the layout.
@group(0) @binding(4) var<storage> links: array<vec2u>;
@group(0) @binding(5) var<storage> mask: array<u32>;
@group(0) @binding(6) var<storage> styles: array<u32>;
@group(0) @binding(7) var<storage, read_write> tally: array<atomic<u32>>;

struct Link {
    slot: u32,
    start: vec2u,
    // In world units, as far as the link has got by now.
    way: vec2f,
    // The opacity at its start and at its end.
    fades: vec2f,
    is_head: bool,
    style_code: u32,
    paint: u32,
    kind: u32,
}

// It takes the shorter way round the world.
fn way_between(start: vec2u, end: vec2u) -> vec2f {
    return vec2f(f32(i32(end.x - start.x)), select(-f32(start.y - end.y), f32(end.y - start.y), end.y >= start.y));
}

fn arc_of(link: Link, transform: ViewTransform) -> Arc {
    let start = (way_between(transform.origin, link.start) + transform.to_origin) * transform.pixels_per_unit;
    return Arc(start - transform.target_corner, link.way * transform.pixels_per_unit, link_view.bend);
}

// The samples that accumulation takes of a part of an arc: one for each pixel of its length.
fn steps_of(arc: Arc, shares: vec2f) -> u32 {
    return select(0u, max(u32(ceil(length(arc.way) * (shares.y - shares.x))), 1u), shares.x <= shares.y);
}

fn read_link(record: u32, chunk: u32, place: u32) -> Link {
    let start = links[record + HEADER_WORDS + 2u * place];
    let way = way_between(start, links[record + HEADER_WORDS + 2u * place + 1u]);
    var link = Link(chunk * CHUNK_POINTS + place, start, way, vec2f(1.0), false, 0u, PLAIN_PAINT, 0u);
    if HAS_TIMES != 0u && link_view.trail > 0.0 {
        let ticks = links[record + HEADER_WORDS + 2u * CHUNK_POINTS + place];
        link.is_head = ticks.x <= link_view.now && link_view.now < ticks.y;
        link.way *= select(1.0, f32(link_view.now - ticks.x) / f32(max(ticks.y - ticks.x, 1u)), link.is_head);
        link.fades = saturate(1.0 - vec2f(link_view.now - min(ticks, vec2u(link_view.now))) / link_view.trail);
    }
    if COLORING != COLORING_NONE {
        link.style_code = style_code_of(chunk - page.first_coded, place);
        link.paint = paint_of_style_code(link.style_code);
    }
    link.kind = (link.paint >> 24u) | select(0u, 127u, link.is_head);
    return link;
}

fn is_in_reach(record: u32) -> bool {
    let transform = link_view.cull;
    let away = abs(way_between(transform.origin, links[record]) - link_view.middle);
    let reach = bitcast<vec2f>(links[record + 1u]) * 1.00001 + link_view.reach;
    return min(away.x, abs(4294967296.0 - away.x)) <= reach.x && away.y <= reach.y;
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let local_chunk = group_index(group) / (16u / RUN);
    let chunk = page.first + local_chunk;
    let record = local_chunk * (HEADER_WORDS + (2u + HAS_TIMES) * CHUNK_POINTS);
    if local_chunk >= page.count || chunk - page.first_coded >= page.coded || !is_in_reach(record) {
        return;
    }
    begin_links(lane);
    let first = (group_index(group) % (16u / RUN) * LANES + lane) * RUN;
    let count = links[record + 2u].x;
    let present = (1u << min(count - min(count, first), RUN)) - 1u;
    for (var bits = present & (mask_word(chunk, first / 32u) >> (first % 32u)); bits != 0u; bits &= bits - 1u) {
        let link = read_link(record, chunk, first + firstTrailingBit(bits));
        let whole = arc_of(link, link_view.cull);
        var steps = 0u;
        for (var copy = 0u; copy < link_view.copies; copy++) {
            let arc = arc_in_copy(whole, link_view.cull, copy);
            steps += steps_of(arc, visible_shares(arc, link_view.cull.target_size, link_view.margin));
        }
        if steps > 0u {
            take_link(link, steps);
        }
    }
    end_links(lane);
}
