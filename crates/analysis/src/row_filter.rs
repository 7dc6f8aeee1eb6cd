//! All that an inquiry keeps, tested on rows as they stream by.

use arrow_schema::Schema;
use mapsieve_core::{Error, Result};
use mapsieve_document::{LayerQuery, Restriction};
use mapsieve_filter::{Cells, Filter, find_field};
use mapsieve_formats::Rows;
use mapsieve_geo::Bounds;
use rayon::prelude::*;

use super::Region;

#[derive(Default)]
pub struct RowFilter {
    typed: Vec<Filter>,
    restrictions: Vec<(usize, Restriction)>,
    /// A feature must meet each.
    pub regions: Vec<Region>,
    pub hides_origin: bool,
    /// The box of a layer that is loaded only in part.
    pub loaded: Option<Bounds>,
    names: Vec<String>,
}

impl RowFilter {
    /// `also` is a typed filter beside the inquiry's own.
    pub fn new(query: &LayerQuery, also: &str, schema: &Schema) -> Result<Self> {
        let typed = [&query.filter, also].into_iter().filter(|text| !text.trim().is_empty());
        let restrictions =
            query.restrictions().into_iter().map(|(field, own)| Ok((find_field(schema, field)?, own)));
        Ok(Self {
            typed: typed.map(|text| Filter::new(text, schema)).collect::<Result<_>>()?,
            restrictions: restrictions.collect::<Result<_>>()?,
            regions: query.selection.iter().map(|outline| Region::new([&**outline])).collect(),
            names: schema.fields().iter().map(|field| field.name().clone()).collect(),
            ..Default::default()
        })
    }

    /// The places in the schema of those that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.typed
            .iter()
            .flat_map(|filter| filter.columns.clone())
            .chain(self.restrictions.iter().map(|own| own.0))
    }

    /// `rows` have at least [`Self::columns`].
    pub fn apply(&self, mut rows: Rows) -> Result<Rows> {
        if let Some(bbox) = self.loaded {
            rows = rows.take(&rows.geometries.touching(bbox))?;
        }
        if self.typed.is_empty()
            && self.restrictions.is_empty()
            && self.regions.is_empty()
            && !self.hides_origin
        {
            return Ok(rows);
        }
        let column = |&place: &usize| {
            rows.attributes
                .column_by_name(&self.names[place])
                .cloned()
                .ok_or_else(|| Error::malformed("a column is missing"))
        };
        let typed = self
            .typed
            .iter()
            .map(|filter| filter.over(&filter.columns.iter().map(column).collect::<Result<Vec<_>>>()?));
        let typed = typed.collect::<Result<Vec<_>>>()?;
        let restricted = self.restrictions.iter().map(|(place, own)| Ok((Cells::of(&column(place)?)?, own)));
        let restricted = restricted.collect::<Result<Vec<_>>>()?;
        let passes = |&row: &u32| {
            let row = row as usize;
            let is_kept = |(cells, own): &(Cells, &Restriction)| match (cells.number(row), cells.text(row)) {
                (Some(number), _) => own.keeps_number(number),
                (None, None) => own.keeps_null(),
                (None, name) => own.keeps_name(name),
            };
            typed.iter().all(|keeps| keeps(row))
                && !(self.hides_origin
                    && rows.geometries.point(row).is_some_and(|at| (at.lon, at.lat) == (0.0, 0.0)))
                && restricted.iter().all(is_kept)
                && self
                    .regions
                    .iter()
                    .all(|region| rows.geometries.shape(row).is_some_and(|shape| region.meets(shape)))
        };
        rows.take(&(0..rows.len() as u32).into_par_iter().filter(passes).collect::<Vec<_>>())
    }
}
