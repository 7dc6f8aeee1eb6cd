//! The WGSL of every kernel and render pipeline.

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!($name, ".wgsl")))),*] };
}

/// Each file's path without its suffix, and its text.
pub static FILES: &[(&str, &str)] = embed![
    "passes/compact_shapes",
    "passes/cull_chunks",
    "passes/flag_shapes",
    "passes/write_arguments",
    "points/accumulate",
    "points/add_leaves",
    "points/chart",
    "points/compact",
    "points/cull",
    "points/fetch_marks",
    "points/flag",
    "points/keep_occupied",
    "points/mask_count",
    "points/mask_narrow",
    "points/mask_start",
    "points/measure",
    "points/move",
    "points/place_cells",
    "points/place_chunks",
    "points/shade",
    "points/sink_counts",
    "points/sink_tones",
    "points/write_verdict",
    "primitives/clear",
    "primitives/compact_finish",
    "primitives/compact_flag",
    "primitives/compact_scatter",
    "primitives/compact_unordered",
    "primitives/copy",
    "primitives/gather",
    "primitives/keep_flagged",
    "primitives/key_f32",
    "primitives/key_u32",
    "primitives/key_u64",
    "primitives/scan",
    "primitives/scan_reduce",
    "primitives/sort_count",
    "primitives/sort_plan",
    "primitives/sort_rank_ballots",
    "primitives/sort_rank_bitmaps",
    "primitives/sort_scatter",
    "primitives/value_index",
    "primitives/value_stored",
    "render/density",
    "render/fills",
    "render/lines",
    "render/markers",
    "render/points",
    "render/quads",
    "shared/bins",
    "shared/bit_tile",
    "shared/blend",
    "shared/deposit",
    "shared/disc",
    "shared/flags",
    "shared/grid",
    "shared/histogram",
    "shared/lanes_portable",
    "shared/lanes_subgroup",
    "shared/listed",
    "shared/marks",
    "shared/masked",
    "shared/paint",
    "shared/palette",
    "shared/parts",
    "shared/shape_draw",
    "shared/slots",
    "shared/tones",
    "shared/work",
    "spatial/bound_nearest",
    "spatial/count_bins",
    "spatial/fill_bins",
    "spatial/find_ranges",
    "spatial/keep_cell_starts",
    "spatial/keep_in_region",
    "spatial/lookup",
    "spatial/make_keys",
    "spatial/morton",
    "spatial/sphere",
    "spatial/value_piece_row",
    "spatial/write_nodes",
];

#[cfg(test)]
mod tests {
    #[test]
    fn every_shader_file_is_embedded() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let files = walkdir::WalkDir::new(&root).min_depth(2).sort_by_file_name().into_iter();
        let found: Vec<_> = files.map(|file| file.unwrap().into_path()).collect();
        let embedded: Vec<_> =
            super::FILES.iter().map(|(name, _)| root.join(name).with_extension("wgsl")).collect();
        assert_eq!(found, embedded);
    }
}
