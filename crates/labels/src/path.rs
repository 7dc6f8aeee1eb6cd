//! A line that text can follow.

use glam::DVec2;

/// A walk gives up after so many vertices, which at that zoom are far finer than a letter.
const MAX_WALK: usize = 20_000;

#[derive(Debug)]
pub struct Path {
    vertices: Vec<DVec2>,
    /// The distance from the start to each vertex.
    distances: Vec<f64>,
    /// The least and the greatest corner of its bounds.
    pub min: DVec2,
    pub max: DVec2,
}

impl Path {
    /// `None` if the line has no length.
    pub fn new(mut vertices: Vec<DVec2>) -> Option<Self> {
        vertices.dedup();
        let first = *vertices.first().filter(|_| vertices.len() > 1)?;
        let step = |(last, sum): &mut (DVec2, f64), &at: &DVec2| {
            *sum += std::mem::replace(last, at).distance(at);
            Some(*sum)
        };
        let (min, max) = vertices.iter().fold((first, first), |(min, max), &at| (min.min(at), max.max(at)));
        Some(Self { distances: vertices.iter().scan((first, 0.0), step).collect(), vertices, min, max })
    }

    pub fn length(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }

    /// The point at a distance from the start.
    pub fn point_at(&self, distance: f64) -> DVec2 {
        self.point_before(self.vertex_after(distance), distance)
    }

    /// The unit vector along it at a distance from the start.
    pub fn direction_at(&self, distance: f64) -> DVec2 {
        let after = self.vertex_after(distance);
        (self.vertices[after] - self.vertices[after - 1]).normalize_or(DVec2::X)
    }

    fn vertex_after(&self, distance: f64) -> usize {
        self.distances.partition_point(|&reached| reached <= distance).clamp(1, self.vertices.len() - 1)
    }

    /// The point at `distance`, on the segment that ends at vertex `after`.
    fn point_before(&self, after: usize, distance: f64) -> DVec2 {
        let (from, to) = (self.distances[after - 1], self.distances[after]);
        self.vertices[after - 1].lerp(self.vertices[after], (distance - from) / (to - from).max(1e-9))
    }

    /// Replaces `points` by `2 * steps + 1` on the path, each a straight `stride` from the last and the middle
    /// one at `distance`. That smooths away wiggles smaller than a stride. `None` if the path ends first.
    pub fn sample(&self, distance: f64, stride: f64, steps: usize, points: &mut Vec<DVec2>) -> Option<()> {
        let after = self.vertex_after(distance);
        let middle = self.point_before(after, distance);
        points.clear();
        walk(middle, self.vertices[..after].iter().rev(), stride, steps, points)?;
        points.reverse();
        points.push(middle);
        walk(middle, self.vertices[after..].iter(), stride, steps, points)
    }
}

fn walk<'a>(
    mut here: DVec2,
    ahead: impl Iterator<Item = &'a DVec2>,
    stride: f64,
    steps: usize,
    points: &mut Vec<DVec2>,
) -> Option<()> {
    let (mut ahead, mut inside) = (ahead.take(MAX_WALK).peekable(), here);
    for _ in 0..steps {
        while let Some(&near) = ahead.next_if(|at| at.distance_squared(here) < stride * stride) {
            inside = near;
        }
        // Where the segment from `inside` leaves the circle round `here`.
        let (along, offset) = ((**ahead.peek()? - inside).normalize_or_zero(), inside - here);
        let lead = offset.dot(along);
        here = inside
            + along * ((lead * lead + stride * stride - offset.length_squared()).max(0.0).sqrt() - lead);
        inside = here;
        points.push(here);
    }
    Some(())
}
