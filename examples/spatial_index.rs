//! Indexes a million points on the GPU, and asks which lie in a box and which lie nearest to a place.
//!
//! Run it with `cargo run --release --example spatial_index`.

use mapsieve::spatial::{KeyBits, LonLat, Quadtree, Rect};
use mapsieve::{Gpu, GpuOptions};

/// A grid over Europe, with a point every 0.04 degrees.
fn place_of(row: u32) -> LonLat {
    LonLat { lon: -10.0 + f64::from(row % 1000) * 0.04, lat: 30.0 + f64::from(row / 1000) * 0.04 }
}

fn main() -> mapsieve::Result<()> {
    let gpu = Gpu::new(&GpuOptions::default())?;
    let positions: Vec<_> = (0..1_000_000).map(|row| place_of(row).position()).collect();
    let tree = Quadtree::build(&gpu, &positions, KeyBits::Wide, 10)?;

    let corners = [LonLat { lon: 5.98, lat: 45.98 }, LonLat { lon: 10.02, lat: 48.02 }];
    let in_box = tree.in_boxes(&[Rect::around(&corners.map(LonLat::position))])?;
    println!("{} points lie in the box", in_box[0].len());

    let florence = LonLat { lon: 11.25, lat: 43.77 };
    for neighbour in &tree.nearest(&[florence], 3, place_of)?[0] {
        let LonLat { lon, lat } = place_of(neighbour.row);
        println!("row {} at {lon:.2}, {lat:.2} is {:.0} m from Florence", neighbour.row, neighbour.metres);
    }
    Ok(())
}
