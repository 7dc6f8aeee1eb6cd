// For compaction: keeps the cells of a grid whose counter is not zero. Words after the last cell do not count.
//import spatial/cell_grid

@group(0) @binding(3) var<uniform> grid: CellGrid;
@group(0) @binding(4) var<storage> counters: array<u32>;

fn keep(index: u32) -> bool {
    return index < cell_count(grid) && counters[index] != 0u;
}
