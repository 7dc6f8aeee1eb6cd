//! The bounds and the row of each line and polygon of a layer, in memory or on disk.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Weak};

use mapsieve_geo::Rect;
use rayon::prelude::*;

/// The most shapes in a group.
pub const GROUP_SHAPES: usize = 1024;

/// A line or a polygon of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexedShape {
    pub bounds: Rect,
    pub row: u32,
}

/// Consecutive shapes, which a search can settle without looking at each.
#[derive(Clone)]
pub struct ShapeGroup {
    pub shapes: Range<usize>,
    pub bounds: Rect,
}

impl ShapeGroup {
    pub fn of(first: usize, shapes: &[IndexedShape]) -> Self {
        let bounds = shapes.iter().flat_map(|shape| shape.bounds.parts()).fold(Rect::EMPTY, Rect::union);
        Self { shapes: first..first + shapes.len(), bounds }
    }
}

/// Reads the shapes of a group, by its number. What cannot be read is replaced by as many other shapes.
type ReadGroup = dyn Fn(usize) -> Vec<IndexedShape> + Send + Sync;

#[derive(Clone, Default)]
pub struct ShapeTable {
    groups: Arc<[ShapeGroup]>,
    /// Empty if they are stored.
    shapes: Arc<[IndexedShape]>,
    stored: Option<Arc<ReadGroup>>,
}

struct ReadShapes {
    of: Weak<ReadGroup>,
    first: usize,
    shapes: Vec<IndexedShape>,
}

thread_local! {
    /// Loops over a layer's shapes go group by group, so each thread keeps the last that it has read.
    static LAST_GROUP: RefCell<Option<ReadShapes>> = const { RefCell::new(None) };
}

impl FromIterator<IndexedShape> for ShapeTable {
    fn from_iter<T: IntoIterator<Item = IndexedShape>>(shapes: T) -> Self {
        let shapes: Arc<[_]> = shapes.into_iter().collect();
        let groups = shapes.par_chunks(GROUP_SHAPES).enumerate();
        let groups: Vec<_> =
            groups.map(|(group, shapes)| ShapeGroup::of(group * GROUP_SHAPES, shapes)).collect();
        Self { groups: groups.into(), shapes, stored: None }
    }
}

impl ShapeTable {
    pub fn stored(groups: Vec<ShapeGroup>, read: Arc<ReadGroup>) -> Self {
        Self { groups: groups.into(), shapes: Arc::default(), stored: Some(read) }
    }

    pub fn len(&self) -> usize {
        self.groups.last().map_or(0, |group| group.shapes.end)
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    fn group_of(&self, shape: usize) -> usize {
        self.groups.partition_point(|group| group.shapes.end <= shape)
    }

    /// This is quick for shapes that are taken in order.
    #[inline]
    pub fn get(&self, shape: usize) -> IndexedShape {
        let Some(read) = &self.stored else { return self.shapes[shape] };
        LAST_GROUP.with_borrow_mut(|last| {
            last.take_if(|last| {
                !std::ptr::addr_eq(last.of.as_ptr(), Arc::as_ptr(read))
                    || !(last.first..last.first + last.shapes.len()).contains(&shape)
            });
            let last = last.get_or_insert_with(|| {
                let group = self.group_of(shape);
                ReadShapes {
                    of: Arc::downgrade(read),
                    first: self.groups[group].shapes.start,
                    shapes: read(group),
                }
            });
            last.shapes[shape - last.first]
        })
    }

    /// The groups that hold some shapes, cut to those.
    pub fn groups_of(&self, shapes: Range<usize>) -> impl Iterator<Item = ShapeGroup> {
        let groups = self.groups[self.group_of(shapes.start)..].iter();
        groups.take_while(move |group| group.shapes.start < shapes.end).map(move |group| ShapeGroup {
            shapes: group.shapes.start.max(shapes.start)..group.shapes.end.min(shapes.end),
            bounds: group.bounds,
        })
    }

    /// The shapes whose bounds pass a test, each after its number. A box around one that passes must pass too.
    pub fn near(
        &self,
        is_near: impl Fn(Rect) -> bool + Copy + Send + Sync,
    ) -> impl ParallelIterator<Item = (usize, IndexedShape)> {
        let groups: Vec<_> =
            self.groups.par_iter().with_min_len(4096).filter(|group| is_near(group.bounds)).collect();
        groups.into_par_iter().flat_map_iter(move |group| {
            let shapes = group.shapes.clone().map(|shape| (shape, self.get(shape)));
            shapes.filter(move |(_, shape)| is_near(shape.bounds))
        })
    }
}
