//! Chooses, frame by frame, labels that do not overlap, and fades them in and out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use glam::{DVec2, Vec2};
use mapsieve_geo::{View, WORLD};
use mapsieve_style::Paint;

use super::collisions::{Area, Collisions};
use super::label_builder::{Entry, Label, Site};
use super::spot::{Layout, Spot, logical_pixel};
use super::{Labels, Sprite};

const FADE_SECONDS: f32 = 0.25;

/// Logical pixels beyond the picture from which a label may reach in.
const MARGIN: f64 = 100.0;

/// The same words within so many logical pixels are the same label, from another zoom's tile.
const SAME_PLACE: f64 = 12.0;

/// In a hurry, a frame tries only one in so many of the labels that are not shown.
const TURNS: u64 = 4;

/// Enough bits that few keys of hidden labels share one with a label that is shown.
const KEY_BITS: u64 = 1 << 14;

/// One rule's labels for one tile or layer, in one copy of the world.
pub struct LabelSet<'a> {
    pub labels: &'a Labels,
    /// For each class.
    pub paints: Vec<Paint>,
    pub shift: DVec2,
    /// Whether a place is its own, before it is shifted.
    pub owns: Box<dyn Fn(DVec2) -> bool + 'a>,
    /// For each row; 0 hides it.
    pub keeps: Option<&'a [u32]>,
    /// Higher ones are placed first.
    pub rank: usize,
    /// Names the list of sprites that it goes to.
    pub group: u64,
}

#[derive(Clone, Copy)]
pub struct LabelFrame<'a> {
    pub view: View,
    /// Since the frame before. A still picture has none: its labels are placed afresh, and lie wholly inside it.
    pub seconds: Option<f32>,
    /// New labels may come a few frames late.
    pub is_time_limited: bool,
    /// Taken by other things.
    pub reserved: &'a [Area],
}

struct Shown {
    spot: Spot,
    group: u64,
    opacity: f32,
    is_placed: bool,
}

struct Candidate<'a> {
    offer: &'a LabelSet<'a>,
    label: &'a Arc<Label>,
    paint: &'a Paint,
    world: DVec2,
    along: f64,
    /// Its place among those of the last frame.
    before: Option<usize>,
    was_placed: bool,
}

#[derive(Default)]
pub struct LabelPlacer {
    /// By group.
    pub sprites: BTreeMap<u64, Vec<Sprite>>,
    /// By key.
    shown: Vec<Shown>,
    view: Option<View>,
    /// Tells whether the offers are those of the last frame.
    digest: usize,
    turn: u64,
    /// Frames until every label has been tried on what is there now.
    turns_left: u64,
    collisions: Collisions,
    layout: Layout,
}

impl LabelPlacer {
    pub fn place(
        &mut self,
        offers: &[LabelSet<'_>],
        LabelFrame { view, seconds, is_time_limited, reserved }: LabelFrame<'_>,
    ) {
        let digest = offers.iter().map(|own| {
            std::ptr::from_ref(own.labels).addr() ^ own.keeps.map_or(0, |own| own.as_ptr().addr())
        });
        let digest = digest.fold(reserved.len(), usize::wrapping_add);
        let is_same = std::mem::replace(&mut self.digest, digest) == digest && self.view == Some(view);
        let before = self.view.replace(view).filter(|_| seconds.is_some()).map(|before| before.camera);
        self.shown.retain(|_| before.is_some());
        // The camera jumps by a world as it crosses 180°.
        let jump = before.map_or(0.0, |before| ((view.camera.center.x - before.center.x) / WORLD).round());
        self.shown.iter_mut().for_each(|shown| shown.spot.world.x += jump * WORLD);
        let is_panning = before.is_some_and(|before| {
            before.center != view.camera.center && (before.zoom - view.camera.zoom).abs() < 1e-9
        });

        let is_time_limited = is_time_limited && before.is_some();
        self.turn += 1;
        self.turns_left = if is_same { self.turns_left } else { TURNS }.saturating_sub(if is_time_limited {
            1
        } else {
            TURNS
        });
        let mut are_shown = vec![false; KEY_BITS as usize];
        self.shown
            .iter()
            .for_each(|shown| are_shown[(shown.spot.label.wording.key % KEY_BITS) as usize] = true);
        let is_due = |key: u64| {
            !is_time_limited || key % TURNS == self.turn % TURNS || are_shown[(key % KEY_BITS) as usize]
        };
        let mut candidates = Vec::new();
        for offer in offers {
            self.gather(offer, view, is_due, &mut candidates);
        }
        candidates.sort_by(|a, b| {
            let standing = |own: &Candidate<'_>| (is_panning && !own.was_placed, Reverse(own.offer.rank));
            (standing(a).cmp(&standing(b)))
                .then(a.label.wording.priority.total_cmp(&b.label.wording.priority))
                .then(b.was_placed.cmp(&a.was_placed))
                .then(b.label.extent.total_cmp(&a.label.extent))
        });
        self.collisions.clear(logical_size(view));
        for &area in reserved {
            self.collisions.take(area);
        }
        self.sprites.values_mut().for_each(Vec::clear);

        let step = seconds.filter(|_| before.is_some()).map_or(1.0, |seconds| seconds / FADE_SECONDS);
        let mut earlier: Vec<_> = std::mem::take(&mut self.shown).into_iter().map(Some).collect();
        let mut namesakes = HashMap::<u64, Vec<DVec2>>::new();
        for candidate in candidates {
            let (key, apart) = (candidate.label.wording.key, distance_apart(candidate.label, view));
            let is_repeated =
                |others: &Vec<DVec2>| others.iter().any(|other| other.distance(candidate.world) < apart);
            if namesakes.get(&key).is_some_and(is_repeated) {
                continue;
            }
            let first_shift = candidate.before.and_then(|index| Some(earlier[index].as_ref()?.spot.shift));
            let Some(spot) = self.find_room(&candidate, first_shift, view, seconds.is_none()) else {
                continue;
            };
            let opacity =
                candidate.before.and_then(|index| earlier[index].take()).map_or(0.0, |own| own.opacity);
            namesakes.entry(key).or_default().push(candidate.world);
            self.show(
                Shown {
                    spot,
                    group: candidate.offer.group,
                    opacity: (opacity + step).min(1.0),
                    is_placed: true,
                },
                view,
            );
        }
        for leaving in earlier.into_iter().flatten().filter(|own| own.opacity > step) {
            let at = logical_pixel(view, leaving.spot.world);
            if leaving.spot.lay_out(at, view.camera.resolution(), &mut self.layout).is_some() {
                self.show(Shown { opacity: leaving.opacity - step, is_placed: false, ..leaving }, view);
            }
        }
        self.shown.sort_by_key(|shown| shown.spot.label.wording.key);
    }

    /// Its layout is the current one.
    fn show(&mut self, shown: Shown, view: View) {
        let sprites = self.sprites.entry(shown.group).or_default();
        shown.spot.sprites(&self.layout, shown.opacity, view.scale as f32, sprites);
        self.shown.push(shown);
    }

    fn gather<'a>(
        &self,
        offer: &'a LabelSet<'a>,
        view: View,
        is_due: impl Fn(u64) -> bool,
        candidates: &mut Vec<Candidate<'a>>,
    ) {
        let (min, max) = view.to_world(MARGIN * view.scale);
        let (min, max, unit) = (min - offer.shift, max - offer.shift, view.camera.resolution());
        let whole_zoom_unit = unit * view.camera.zoom.fract().exp2();
        for Entry { label, key, class, bounds, largest_em } in &offer.labels.all {
            let (paint, is_near) =
                (&offer.paints[*class], bounds.0.cmple(max).all() && bounds.1.cmpge(min).all());
            if !is_near || f64::from(paint.size) * unit > *largest_em || !paint.shows() || !is_due(*key) {
                continue;
            }
            let mut add = |at: DVec2, along: f64| {
                let is_kept =
                    || offer.keeps.is_none_or(|keeps| keeps.get(label.wording.row as usize) != Some(&0));
                if at.cmpge(min).all() && at.cmple(max).all() && (offer.owns)(at) && is_kept() {
                    let before = self.earlier(label, at + offer.shift, SAME_PLACE * unit);
                    let was_placed = before.is_some_and(|index| self.shown[index].is_placed);
                    candidates.push(Candidate {
                        offer,
                        label,
                        paint,
                        world: at + offer.shift,
                        along,
                        before,
                        was_placed,
                    });
                }
            };
            match &label.site {
                Site::Point(at) => add(*at, 0.0),
                Site::Line(path, spacing) => {
                    let room = (path.length()
                        - f64::from(label.wording.shaped_text.size.x * paint.size) * unit)
                        / 2.0;
                    // Outwards from the middle, in steps that halve with each zoom, so that none of them moves.
                    let step = (f64::from(*spacing) * whole_zoom_unit / 2.0).min(WORLD);
                    let steps = 2 * (room / step).min(1e5) as i32 + 1;
                    for turn in 1..=steps {
                        let along = path.length() / 2.0 + step * f64::from(turn / 2 * (1 - 2 * (turn % 2)));
                        add(path.locate(along).0, along);
                    }
                }
            }
        }
    }

    fn earlier(&self, label: &Label, world: DVec2, within: f64) -> Option<usize> {
        let key = |index: &usize| self.shown[*index].spot.label.wording.key;
        let first = self.shown.partition_point(|shown| shown.spot.label.wording.key < label.wording.key);
        let mut namesakes = (first..self.shown.len()).take_while(|index| key(index) == label.wording.key);
        namesakes.find(|&index| self.shown[index].spot.world.distance(world) < within)
    }

    fn find_room(
        &mut self,
        candidate: &Candidate<'_>,
        first: Option<usize>,
        view: View,
        is_still: bool,
    ) -> Option<Spot> {
        let Candidate { label, paint, world, along, .. } = *candidate;
        let (at, shifts) = (logical_pixel(view, world), label.wording.shifts.len());
        if matches!(label.site, Site::Line(..))
            && label.wording.shifts[0].y == 0.0
            && !self.collisions.is_free([at; 2])
        {
            return None;
        }
        let mut spot = Spot { label: label.clone(), world, along, shift: 0, paint: *paint };
        let (padding, size) = (label.wording.padding, logical_size(view));
        let is_inside =
            |&[min, max]: &Area| (min + padding).min_element() >= 0.0 && (max - padding).cmple(size).all();
        for shift in first.filter(|&first| first < shifts).into_iter().chain(0..shifts) {
            spot.shift = shift;
            spot.lay_out(at, view.camera.resolution(), &mut self.layout)?;
            if self
                .layout
                .areas
                .iter()
                .all(|area| self.collisions.is_free(*area) && (!is_still || is_inside(area)))
            {
                self.layout.areas.iter().for_each(|&area| self.collisions.take(area));
                return Some(spot);
            }
        }
        None
    }

    /// Whether further frames would differ, though nothing else changes.
    pub fn is_fading(&self) -> bool {
        self.turns_left > 0 || self.shown.iter().any(|shown| shown.opacity < 1.0)
    }

    /// Whether a label has a character that no font has.
    pub fn lacks_font(&self) -> bool {
        self.shown.iter().any(|shown| shown.spot.label.wording.shaped_text.lacks_font)
    }

    pub fn placed(&self) -> usize {
        self.shown.iter().filter(|shown| shown.is_placed).count()
    }
}

fn logical_size(view: View) -> Vec2 {
    (view.size.as_dvec2() / view.scale).as_vec2()
}

/// How far a label keeps from others with its words, in world units.
fn distance_apart(label: &Label, view: View) -> f64 {
    match label.site {
        Site::Line(_, spacing) => f64::from(spacing.min(1000.0)) * 0.8 * view.camera.resolution(),
        Site::Point(_) if label.is_cut => WORLD / 2.0,
        // Closer twins would pass for each other from frame to frame, and never settle.
        Site::Point(_) => 2.0 * SAME_PLACE * view.camera.resolution(),
    }
}
