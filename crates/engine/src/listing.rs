//! Rows for a table or a card. Only those on the screen are read.

use std::ops::Range;

use arrow_array::{Array, StringArray};
use mapsieve_analysis::FeatureIndex;
use mapsieve_core::{Error, Shared, Task, Waker};
use mapsieve_formats::Rows;
use mapsieve_formats::attributes::as_text;

/// Pages start and end at multiples of this.
const PAGE_ROWS: usize = 128;

/// A column, and whether the greatest values come first.
pub type Order = (usize, bool);

/// Rows of a source.
pub type RowList = Shared<Vec<u32>>;

type Listed = (Shared<FeatureIndex>, RowList);

pub struct Page {
    pub feature_index: Shared<FeatureIndex>,
    /// Places in the listing.
    pub places: Range<usize>,
    pub source_rows: Vec<u32>,
    pub rows: Rows,
    texts: Vec<StringArray>,
}

impl Page {
    /// `None` for null.
    pub fn text(&self, row: usize, column: usize) -> Option<&str> {
        self.texts[column].is_valid(row).then(|| self.texts[column].value(row))
    }

    /// Each field's name and value, nulls last.
    pub fn fields(&self, row: usize) -> impl Iterator<Item = (&str, Option<&str>)> {
        let fields = self.rows.attributes.schema_ref().fields().iter().enumerate();
        let all = fields.map(move |(column, field)| (field.name().as_str(), self.text(row, column)));
        all.clone().filter(|field| field.1.is_some()).chain(all.filter(|field| field.1.is_none()))
    }
}

#[derive(Default)]
pub struct RowPager {
    sorted: Task<(Listed, Order), RowList>,
    page: Task<(Listed, Range<usize>), Page>,
}

impl RowPager {
    /// Asks for the `places` of the listed rows, which ascend, in `order`. Returns the latest page of them.
    pub fn page(
        &mut self,
        listed: Listed,
        order: Option<Order>,
        places: Range<usize>,
        waker: &Waker,
    ) -> Option<&Page> {
        self.sorted.want(
            order.map(|order| (listed.clone(), order)),
            waker,
            |((feature_index, rows), (column, descending)), progress| {
                feature_index.row_source.sorted(&rows, column, descending, progress).map(Shared::new)
            },
        );
        let (feature_index, rows) =
            self.sorted.latest().map_or(listed, |(inputs, sorted)| (inputs.0.0.clone(), sorted.clone()));
        let end = places.end.next_multiple_of(PAGE_ROWS).min(rows.len());
        let places = (places.start / PAGE_ROWS * PAGE_ROWS).min(end)..end;
        self.page.want(
            Some(((feature_index, rows), places)),
            waker,
            |((feature_index, rows), places), progress| {
                let source_rows = rows[places.clone()].to_vec();
                let rows = feature_index.row_source.fetch(&source_rows, progress)?;
                let texts = rows.attributes.columns().iter().map(as_text).collect::<Result<_, _>>()?;
                Ok(Page { feature_index, places, source_rows, rows, texts })
            },
        )
    }

    pub fn latest(&self) -> Option<&Page> {
        self.page.value()
    }

    pub fn is_busy(&self) -> bool {
        self.sorted.is_busy() || self.page.is_busy()
    }

    pub fn error(&self) -> Option<&Error> {
        self.sorted.error().or(self.page.error())
    }
}
