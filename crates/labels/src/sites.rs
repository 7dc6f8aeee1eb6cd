//! Where on a feature's geometry a label goes.

use std::collections::HashMap;

use glam::DVec2;

fn edges(ring: &[DVec2]) -> impl Iterator<Item = (DVec2, DVec2)> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

/// A point for a label, and the length or width of what it names.
pub struct PointSite {
    pub at: DVec2,
    pub extent: f64,
}

/// The area and the centroid of a ring. `None` if it has no area.
fn area_and_centroid(ring: &[DVec2]) -> Option<(f64, DVec2)> {
    let origin = *ring.first()?;
    let triangles = edges(ring).map(|(a, b)| ((a - origin).perp_dot(b - origin), a + b - 2.0 * origin));
    let (area, moment) =
        triangles.fold((0.0, DVec2::ZERO), |(sum, moment), (area, at)| (sum + area, moment + at * area));
    (area != 0.0).then(|| (area.abs() / 2.0, origin + moment / (3.0 * area)))
}

/// Parts a feature's rings into polygons. A ring is a hole if it starts within the box of the last outer one.
pub fn polygons(mut rings: &[Vec<DVec2>]) -> Vec<&[Vec<DVec2>]> {
    let mut all = Vec::new();
    while let Some(outer) = rings.first() {
        let (min, max) =
            outer.iter().fold((DVec2::MAX, DVec2::MIN), |(min, max), &at| (min.min(at), max.max(at)));
        let is_hole =
            |ring: &&Vec<DVec2>| ring.first().is_none_or(|at| at.cmpgt(min).all() && at.cmplt(max).all());
        all.extend(rings.split_off(..=rings[1..].iter().take_while(is_hole).count()));
    }
    all
}

/// Makes rings into lines that end where they start, of which the first runs clockwise.
pub fn close_clockwise(rings: &mut [Vec<DVec2>]) {
    let turning =
        |ring: &Vec<DVec2>| edges(ring).map(|(a, b)| (a - ring[0]).perp_dot(b - ring[0])).sum::<f64>();
    let is_reversed = rings.first().is_some_and(|outer| turning(outer) < 0.0);
    for ring in rings {
        ring.extend(ring.first().copied());
        if is_reversed {
            ring.reverse();
        }
    }
}

/// A point inside the largest of a feature's polygons. Its extent is the side of a square of that polygon's area.
pub fn inner_point(rings: &[Vec<DVec2>]) -> Option<PointSite> {
    let measured = rings.iter().filter_map(|ring| Some((area_and_centroid(ring)?, ring)));
    let ((area, centroid), outer) = measured.max_by(|((a, _), _), ((b, _), _)| a.total_cmp(b))?;
    let (west, east) =
        outer.iter().fold((f64::MAX, f64::MIN), |(west, east), at| (west.min(at.x), east.max(at.x)));
    let crossing = |(a, b): (DVec2, DVec2)| {
        ((a.y > centroid.y) != (b.y > centroid.y))
            .then(|| a.x + (b.x - a.x) * (centroid.y - a.y) / (b.y - a.y))
    };
    let mut crossings: Vec<_> = rings.iter().flat_map(|ring| edges(ring).filter_map(crossing)).collect();
    crossings.sort_by(f64::total_cmp);
    let (spans, _) = crossings.as_chunks();
    let spans = spans.iter().filter(|&&[from, to]| (west..=east).contains(&from.midpoint(to)));
    let &[from, to] = spans.max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))?;
    let is_well_inside = (centroid.x - from.midpoint(to)).abs() < (to - from) / 4.0;
    let at = if is_well_inside { centroid } else { centroid.with_x(from.midpoint(to)) };
    Some(PointSite { at, extent: area.sqrt() })
}

/// Joins paths end to end. Tiles cut a street at every junction, into pieces too short for its name.
/// If it `keeps_direction`, it turns none round.
pub fn joined(mut paths: Vec<Vec<DVec2>>, keeps_direction: bool) -> Vec<Vec<DVec2>> {
    let key = |at: DVec2| at.to_array().map(f64::to_bits);
    paths.retain(|path| path.len() > 1);
    let mut meeting = HashMap::<_, Vec<usize>>::new();
    for (index, path) in paths.iter().enumerate() {
        for end in [path[0], path[path.len() - 1]] {
            meeting.entry(key(end)).or_default().push(index);
        }
    }
    let mut chains = Vec::new();
    for first in 0..paths.len() {
        let mut chain = std::mem::take(&mut paths[first]);
        for is_backwards in [false, true] {
            while let [.., before, end] = chain[..] {
                let leads_on = |path: &[DVec2]| {
                    if keeps_direction {
                        return Some(&end) == if is_backwards { path.last() } else { path.first() };
                    }
                    let next = if path.first() == Some(&end) { path.get(1) } else { path.iter().nth_back(1) };
                    next.is_some_and(|&next| (next - end).dot(end - before) > 0.0)
                };
                let waiting = meeting.get(&key(end)).into_iter().flatten().take(8);
                let Some(next) = waiting.copied().find(|&index| leads_on(&paths[index])) else { break };
                let mut next = std::mem::take(&mut paths[next]);
                if next[0] != end || keeps_direction && is_backwards {
                    next.reverse();
                }
                chain.extend(&next[1..]);
            }
            chain.reverse();
        }
        chains.extend((!chain.is_empty()).then_some(chain));
    }
    chains
}
