//! How long each vertex of a path outlasts simplification (Douglas and Peucker).

use glam::DVec2;
use mapsieve_geo::LonLat;

/// The search for the farthest vertex can take quadratic time, so paths are cut at least this often.
const MAX_SECTION_VERTICES: usize = 1024;

/// Vertices stay where a path crosses a multiple of this longitude, so that no edge grows long enough
/// to be taken for a crossing of 180°.
const SECTOR_DEGREES: f64 = 90.0;

/// The lifetime of a vertex that no level leaves out.
pub const MAX_LIFETIME: u8 = u8::MAX;

/// Appends, for each vertex, the first [detail level](mapsieve_geo::View::level) at which leaving it out moves the
/// path by at most half a pixel. What is kept at one level is kept at all finer ones.
pub fn lifetimes(path: &[LonLat], lifetimes: &mut Vec<u8>) {
    let sector = |index: usize| (path[index].lon / SECTOR_DEGREES).floor() as i64;
    let is_anchor = |index: usize| {
        index.is_multiple_of(MAX_SECTION_VERTICES)
            || index + 1 == path.len()
            || (path[index].lon.abs() - 180.0).abs() < 1e-3
            || sector(index - 1) != sector(index)
            || sector(index + 1) != sector(index)
    };
    let world: Vec<_> = path.iter().map(|at| at.to_world()).collect();
    let anchors: Vec<_> = (0..path.len()).filter(|&index| is_anchor(index)).collect();
    let mut sections: Vec<_> = anchors.windows(2).map(|pair| (pair[0], pair[1], MAX_LIFETIME)).collect();
    let first = lifetimes.len();
    lifetimes.resize(first + path.len(), MAX_LIFETIME);
    while let Some((start, end, limit)) = sections.pop() {
        let distances =
            (start + 1..end).map(|index| (squared_distance(world[index], world[start], world[end]), index));
        let Some((squared, farthest)) = distances.max_by(|(a, _), (b, _)| a.total_cmp(b)) else { continue };
        // At level n a pixel is at least 2^n / 2 units wide.
        let lifetime = (((16.0 * squared).log2() / 2.0).ceil() as u8).min(limit);
        if lifetime == 0 {
            lifetimes[first + start + 1..first + end].fill(0);
        } else {
            lifetimes[first + farthest] = lifetime;
            sections.extend([(start, farthest, lifetime), (farthest, end, lifetime)]);
        }
    }
}

fn squared_distance(point: DVec2, start: DVec2, end: DVec2) -> f64 {
    let (along, offset) = (end - start, point - start);
    offset.distance_squared(along * (offset.dot(along) / along.length_squared().max(1e-12)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_vertex_is_left_more_than_half_a_pixel_behind() {
        let (mut random, mut at) = (fastrand::Rng::with_seed(3), LonLat { lon: 89.0, lat: 40.0 });
        let mut step = |_| {
            at = LonLat {
                lon: at.lon + random.f64() * 0.01 - 0.004,
                lat: at.lat + random.f64() * 0.01 - 0.005,
            };
            at
        };
        let (path, mut found) = ((0..3000).map(&mut step).collect::<Vec<_>>(), Vec::new());
        lifetimes(&path, &mut found);
        for (level, most) in [(12, 3000), (18, 800), (22, 80)] {
            let kept: Vec<_> = (0..path.len()).filter(|&index| found[index] > level).collect();
            assert!(kept.len() <= most && kept[0] == 0 && kept[kept.len() - 1] == 2999, "{}", kept.len());
            for pair in kept.windows(2) {
                let [start, end] = [pair[0], pair[1]].map(|index| path[index].to_world());
                let is_near = |at: &LonLat| {
                    squared_distance(at.to_world(), start, end).sqrt() <= f64::from(1 << level) / 4.0
                };
                assert!(path[pair[0]..pair[1]].iter().all(is_near));
            }
        }
    }
}
