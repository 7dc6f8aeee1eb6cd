//! What the host tells the passes about a page of shapes.

use crate::gpu::gpu_struct;
use crate::store::Page;

gpu_struct! {
    /// A chunk, seen through one window. The order of a page's items is its paint order.
    pub struct WorkItem {
        low: [u32; 2],
        high: [u32; 2],
        /// The chunk's first word in its page.
        first: u32,
        /// Its parts.
        count: u32,
        window: u32,
        /// Words from one of its primitives to the next.
        stride: u32,
        /// The bit in the tallies buffer that marks row 0 of its layer as counted.
        first_feature: u32,
        padding: u32,
    }
}

gpu_struct! {
    /// The items of one style layer, whose survivors are one draw.
    pub struct DrawRange {
        first_item: u32,
        end_item: u32,
        /// To each primitive.
        vertices: u32,
        tally: u32,
    }
}

gpu_struct! {
    pub struct SieveSettings {
        items: u32,
        draws: u32,
        /// Entries that the survivor list holds.
        capacity: u32,
        /// Whether the page has a lasting mask.
        masked: u32,
    }
}

impl SieveSettings {
    /// Lists every survivor, as far as `capacity` goes.
    pub fn for_page(page: &Page, capacity: u32) -> Self {
        Self { capacity, masked: page.lasting_mask.is_some().into(), ..Default::default() }
    }
}
