//! Gathers a layer's points into cells, and makes those a layer of polygons with its own colours.

use mapsieve_analysis::{
    BucketSplits, CellRequest, Column, FeatureIndex, FeatureStyles, FilterSet, Grid, Legend, PointStyles,
    RowSource, ShapeHeights, Statistic,
};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::text::round_length;
use mapsieve_core::{Error, Progress, Result, Shared, Task};
use mapsieve_document::{CellSize, Encoding, Heights, LayerQuery, Scale};
use mapsieve_filter::Cells;
use mapsieve_formats::Rows;
use mapsieve_formats::shapes::Drawable;
use mapsieve_geo::LonLat;
use mapsieve_mesh::{IndexedShape, LayerMesh};
use mapsieve_render::passes::points::PointAttributes;
use rayon::prelude::*;

use super::context::Context;
use super::preview::wait_for_rest;
use super::shapes::{PaintInputs, ShapePaints};
use crate::run::{ORIGIN, Run, mesh_of};

/// The window first shows an estimate of the cells of more points than this, since the source takes long to read.
const QUICK_POINTS: usize = 4_000_000;

/// Unless the user gives a scale, the tallest cell is this many times as high as it is wide.
const TALLEST_CELL: f64 = 10.0;

/// The occupied cells, as polygons with fields.
pub struct GatheredCells {
    pub mesh: LayerMesh,
    pub index: Shared<FeatureIndex>,
    pub request: CellRequest,
    /// Each cell's statistic, with NaN for none.
    values: Vec<f64>,
    counts: Vec<f64>,
}

impl GatheredCells {
    fn new(gpu: &Gpu, request: CellRequest, progress: &Progress) -> Result<Self> {
        let rows = request.rows(progress)?;
        let run = |rows: &Rows| Run::new(rows.first_row, Drawable::of(&rows.geometries), None, ORIGIN).0;
        let mesh = mesh_of(gpu, &rows.par_iter().map(run).collect::<Vec<_>>(), false)?;
        let (mut values, mut counts) = (Vec::new(), Vec::new());
        for Rows { attributes, .. } in &rows {
            let columns = [attributes.columns().last(), attributes.column_by_name(Heights::COUNT)];
            for (numbers, column) in [&mut values, &mut counts].into_iter().zip(columns.into_iter().flatten())
            {
                let cells = Cells::of(column)?;
                numbers.extend((0..attributes.num_rows()).map(|row| cells.number(row).unwrap_or(f64::NAN)));
            }
        }
        let index = Shared::new(FeatureIndex::new(RowSource::in_memory(rows), &mesh));
        Ok(Self { mesh, index, request, values, counts })
    }

    fn heights(&self, asked: &Heights) -> Result<ShapeHeights> {
        let values = match &self.request.statistic {
            _ if asked.field == Heights::COUNT => &self.counts,
            Statistic::Sum(field) | Statistic::Mean(field) if field.eq_ignore_ascii_case(&asked.field) => {
                &self.values
            }
            _ => {
                return Err(Error::usage(
                    "the heights of cells are by 'count', or by the field that colours them",
                ));
            }
        };
        let metres_across = |IndexedShape { bounds, .. }| {
            let (min, max) = bounds.to_world();
            (max.y - min.y) * LonLat::from_world(min).metres_per_unit()
        };
        let width =
            if values.is_empty() { 0.0 } else { metres_across(self.index.shapes.get(values.len() / 2)) };
        let scale = asked
            .scale()
            .unwrap_or(TALLEST_CELL * width / values.iter().copied().fold(f64::MIN_POSITIVE, f64::max));
        // In metres, since the scale of tiny or huge values might not fit an `f32`.
        Ok(ShapeHeights::new(
            self.index.clone(),
            |shape| values[self.index.shapes.get(shape).row as usize] * scale,
            1.0,
        ))
    }

    /// Says what the values are, as in "Mean fare per 500 m hexagon".
    fn title(&self) -> String {
        let cell = match self.request.grid.size() {
            CellSize::H3(resolution) => format!("H3 cell of resolution {}", resolution.unwrap_or_default()),
            CellSize::Hexagon(metres) => format!("{} hexagon", round_length(metres.unwrap_or_default())),
        };
        match &self.request.statistic {
            Statistic::Count => format!("Count per {cell}"),
            Statistic::Sum(field) => format!("Sum of {field} per {cell}"),
            Statistic::Mean(field) => format!("Mean {field} per {cell}"),
        }
    }
}

pub struct PaintedCells {
    pub cells: Shared<GatheredCells>,
    pub legend: Legend,
    pub(crate) paints: ShapePaints,
    pub(crate) heights: Option<Shared<ShapeHeights>>,
    /// Those of the dots that stand for small cells.
    pub(crate) dots: PointAttributes,
}

impl PaintedCells {
    fn new(
        gpu: &Gpu,
        cells: Shared<GatheredCells>,
        encoding: &Encoding,
        heights: Option<&Heights>,
    ) -> Result<Self> {
        let splits = BucketSplits { edges: encoding.breaks.clone(), ..Default::default() };
        let column = Shared::new(Column::of_numbers(
            gpu,
            &cells.index,
            &encoding.field,
            cells.values.clone(),
            &splits,
        )?);
        let mut legend = Legend::new(encoding, &column, None);
        legend.title = cells.title();
        let mut styles = FeatureStyles::default();
        styles.color_by(&column, &legend);
        let styles = Shared::new(styles);
        let [_, dots] = PointStyles::pair(gpu, &styles, &cells.index)?;
        let inputs = PaintInputs { filters: FilterSet::default(), styles: Some(styles) };
        let paints = ShapePaints::new(gpu, cells.index.clone(), inputs, None)?;
        let heights = heights.map(|asked| cells.heights(asked).map(Shared::new)).transpose()?;
        Ok(Self {
            cells,
            legend,
            paints,
            heights,
            dots: PointAttributes { styles: Some(dots), ..Default::default() },
        })
    }
}

/// What the cells are made of.
pub struct CellInputs<'a> {
    pub index: &'a Shared<FeatureIndex>,
    pub query: &'a LayerQuery,
    pub filters: &'a FilterSet,
    /// That of the field which colours the layer.
    pub column: Option<Shared<Column>>,
}

#[derive(Default)]
pub struct CellStage {
    latitude: Task<(), f64>,
    gathered: Task<CellRequest, Shared<GatheredCells>>,
    painted: Task<(Shared<GatheredCells>, Encoding, Option<Heights>), Shared<PaintedCells>>,
}

impl CellStage {
    pub fn update(
        &mut self,
        CellInputs { index, query, filters, column }: CellInputs<'_>,
        context: &Context<'_>,
    ) {
        let points = index.clone();
        let latitude = self.latitude.want(Some(()), context.waker, move |(), _| Ok(points.median_latitude()));
        let Some(&latitude) = latitude else { return };
        let field = column.as_ref().map(|column| &column.field);
        let mut request = CellRequest {
            index: index.clone(),
            grid: Grid::new(query.cells.size, latitude, context.resolution),
            filters: filters.clone(),
            statistic: if query.cells.sum {
                Statistic::new(None, field)
            } else {
                Statistic::new(field, None)
            },
            column: column.clone(),
            around: query.cells.size.follows_zoom().then_some(context.label_extent),
            is_exact: true,
        };
        let is_slow = context.is_interactive && index.first_shape() > QUICK_POINTS;
        self.gathered.collect();
        let is_begun =
            |(last, _): (&CellRequest, _)| CellRequest { is_exact: true, ..last.clone() } == request;
        request.is_exact = !is_slow || self.gathered.latest().is_some_and(is_begun);
        let gpu = context.gpu.clone();
        let gathered = self.gathered.want(Some(request), context.waker, move |request, progress| {
            // Only the slow work is cancelled, so that cells keep coming while time plays.
            let (is_last_step, endless) = (is_slow && request.is_exact, Progress::default());
            if is_last_step {
                wait_for_rest(progress)?;
            }
            GatheredCells::new(&gpu, request, if is_last_step { progress } else { &endless }).map(Shared::new)
        });
        let encoding = query.color_by.clone().filter(|_| column.is_some()).map(|encoding| {
            // Sums are spread as counts are.
            let is_skewed = query.cells.sum && encoding.scale == Scale::Auto;
            Encoding { scale: if is_skewed { Scale::Quantile } else { encoding.scale }, ..encoding }
        });
        let inputs = gathered.map(|cells| {
            (cells.clone(), encoding.unwrap_or_else(|| query.cells.count_colors()), query.height_by.clone())
        });
        let gpu = context.gpu.clone();
        self.painted.want(inputs, context.waker, move |(cells, encoding, heights), _| {
            PaintedCells::new(&gpu, cells, &encoding, heights.as_ref()).map(Shared::new)
        });
    }

    pub fn painted(&self) -> Option<&Shared<PaintedCells>> {
        self.painted.value()
    }

    pub fn forget_device(&mut self) {
        self.painted = Task::default();
    }

    pub fn is_busy(&self) -> bool {
        self.latitude.is_busy() || self.gathered.is_busy() || self.painted.is_busy()
    }

    pub fn error(&self) -> Option<&Error> {
        self.gathered.error().or(self.painted.error())
    }
}
