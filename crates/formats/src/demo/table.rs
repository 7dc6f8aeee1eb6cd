//! A synthetic scene as rows, with made-up attributes that follow from each row's number and place.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, StringArray, TimestampSecondArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use mapsieve_geo::{LonLat, Position};
use mapsieve_mesh::{PointRun, place};

use super::{Demo, Pattern, Towns};
use crate::Geometries;

const RUN_POINTS: u32 = 1 << 13;
const KINDS: [&str; 5] = ["walk", "car", "bus", "bicycle", "train"];

/// The year 2025, in seconds since 1970.
const YEAR: Range<i64> = 1_735_689_600..1_767_225_600;

pub enum DemoTable {
    /// The points of a scene, in Morton order.
    Points(Arc<PointRun>),
    Towns(Towns),
}

impl DemoTable {
    pub fn new(demo: Demo) -> Self {
        match demo.pattern {
            Pattern::Buildings => Self::Towns(Towns::new(demo.count)),
            _ => Self::Points(Arc::new(PointRun::plain(demo.in_morton_order(), 0))),
        }
    }

    pub fn schema() -> SchemaRef {
        let time = DataType::Timestamp(TimeUnit::Second, None);
        let fields = [("value", DataType::Float32), ("kind", DataType::Utf8), ("time", time)];
        Arc::new(Schema::new(fields.map(|(name, kind)| Field::new(name, kind, true)).to_vec()))
    }

    pub fn runs(&self) -> usize {
        match self {
            Self::Points(points) => points.positions.len().div_ceil(RUN_POINTS as usize),
            Self::Towns(towns) => towns.len(),
        }
    }

    pub fn rows(&self) -> u32 {
        self.rows_of(self.runs() - 1).end
    }

    pub fn rows_of(&self, run: usize) -> Range<u32> {
        match self {
            Self::Points(points) => {
                run as u32 * RUN_POINTS..((run as u32 + 1) * RUN_POINTS).min(points.positions.len() as u32)
            }
            Self::Towns(towns) => towns.rows_of(run),
        }
    }

    /// Makes a run's geometries and `columns`. Points come without their geometry unless it is asked for.
    pub fn read(&self, run: usize, columns: &[usize], with_geometry: bool) -> (Geometries, Vec<ArrayRef>) {
        let rows = self.rows_of(run);
        let attributes = |positions: &[Position]| {
            columns.iter().map(|&index| column(index, rows.start, positions)).collect()
        };
        match self {
            Self::Points(points) => {
                let positions = &points.positions[rows.start as usize..rows.end as usize];
                let vertices = positions.iter().take_while(|_| with_geometry).copied().map(LonLat::at);
                (Geometries::from_points(vertices.collect()), attributes(positions))
            }
            Self::Towns(towns) => {
                let buildings = towns.buildings(run);
                let corner = |row| buildings.shape(row).map_or([0; 2], |shape| place(shape.vertices()[0]));
                let columns = attributes(&(0..buildings.len()).map(corner).collect::<Vec<_>>());
                (buildings, columns)
            }
        }
    }
}

/// Makes up a column. Each value follows from a share between 0 and 1 that is partly noise, and partly a smooth
/// field at the scales of continents, regions and districts.
fn column(index: usize, first_row: u32, positions: &[Position]) -> ArrayRef {
    let share = |(row, &[x, y]): (u32, &Position)| {
        let mixed = (u64::from(row) << 2 | index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let noise =
            ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as f64 / 4_294_967_296.0;
        let wave = |phase: u32| f64::from((phase as i32).unsigned_abs()) / 2_147_483_648.0;
        let field = |count: u32| {
            wave(x.wrapping_mul(count).wrapping_add(y.wrapping_mul(count / 2)))
                .midpoint(wave(y.wrapping_mul(count + 1)))
        };
        let [continents, regions, districts] = [3, 70, 3000].map(|count| field(count * (index as u32 + 2)));
        0.3 * continents + 0.2 * regions + 0.25 * districts + 0.25 * noise
    };
    let shares = (first_row..).zip(positions).map(share);
    let kind = |share: f64| KINDS[((share - 0.25) * 10.0).clamp(0.0, 4.0) as usize];
    let time = |share: f64| YEAR.start + (share * (YEAR.end - YEAR.start) as f64) as i64;
    match index {
        0 => Arc::new(Float32Array::from_iter_values(shares.map(|share| (100.0 * share) as f32))),
        1 => Arc::new(shares.map(|share| Some(kind(share))).collect::<StringArray>()),
        _ => Arc::new(TimestampSecondArray::from_iter_values(shares.map(time))),
    }
}
