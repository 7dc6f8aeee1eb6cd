//! Chooses, frame by frame, labels that do not overlap, and fades them in and out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use glam::DVec2;
use mapsieve_geo::{Projection, View, WORLD, shift_to_nearest_copy};

use super::Sprite;
use super::candidates::{Candidate, LabelSet};
use super::collisions::{Area, CollisionGrid, Overlap};
use super::instance::{LabelInstance, Layout};
use super::label::{Label, Site};

const FADE_SECONDS: f32 = 0.25;

/// The same words within so many logical pixels are the same label, from another zoom's tile.
const SAME_PLACE: f64 = 12.0;

/// A frame whose time is limited tries only one in so many of the labels that are not shown.
const STAGGER_FRAMES: u64 = 4;

/// Enough bits that few keys of hidden labels share one with a label that is shown.
const KEY_BITS: u64 = 1 << 14;

#[derive(Clone, Copy)]
pub struct LabelFrame<'a> {
    pub view: View,
    /// The time since the last frame. A still picture has none: its labels are placed afresh, and tidy ones lie wholly
    /// inside it.
    pub seconds: Option<f32>,
    /// Whether new labels may come a few frames late, to save time.
    pub is_time_limited: bool,
    /// Areas that other things cover.
    pub reserved: &'a [Area],
}

struct Shown {
    instance: LabelInstance,
    group: u64,
    opacity: f32,
    is_placed: bool,
}

impl Shown {
    fn key(&self) -> u64 {
        self.instance.label.symbol.key
    }
}

/// The sprites of one text or icon, with what decides the order in which they are drawn.
struct Drawn {
    group: u64,
    is_text: bool,
    order: f32,
    row: u32,
    sprites: Range<usize>,
}

#[derive(Default)]
pub struct LabelPlacer {
    /// The sprites to draw, by group.
    pub sprites: BTreeMap<u64, Vec<Sprite>>,
    /// The labels that are shown, sorted by key.
    shown: Vec<Shown>,
    view: Option<View>,
    /// A digest of the last frame's label sets, which tells whether they have changed.
    digest: usize,
    frame: u64,
    /// Frames until every label has been tried in the present view.
    frames_left: u64,
    collisions: CollisionGrid,
    layout: Layout,
    /// The frame's sprites in the order in which their labels were placed.
    unsorted: Vec<Sprite>,
    drawn: Vec<Drawn>,
}

impl LabelPlacer {
    pub fn place(&mut self, sets: &[LabelSet<'_>], frame: LabelFrame<'_>) {
        let LabelFrame { view, seconds, is_time_limited, reserved } = frame;
        let address = |set: &LabelSet<'_>| {
            std::ptr::from_ref(set.labels).addr() ^ set.keeps.map_or(0, |(words, _)| words.as_ptr().addr())
        };
        let digest = sets.iter().map(address).fold(reserved.len(), usize::wrapping_add);
        if std::mem::replace(&mut self.digest, digest) != digest || self.view != Some(view) {
            self.frames_left = STAGGER_FRAMES;
        }
        let before = self.view.replace(view).filter(|_| seconds.is_some()).map(|before| before.camera);
        self.shown.retain(|_| before.is_some());
        // The camera jumps by a world as it crosses 180°.
        let jump = before.map_or(0.0, |before| shift_to_nearest_copy(before.center.x, view.camera.center.x));
        self.shown.iter_mut().for_each(|shown| shown.instance.world.x += jump);
        let is_panning = before
            .is_some_and(|before| before != view.camera && (before.zoom - view.camera.zoom).abs() < 1e-9);

        let is_time_limited = is_time_limited && before.is_some();
        self.frame += 1;
        self.frames_left = if is_time_limited { self.frames_left.saturating_sub(1) } else { 0 };
        let mut candidates = self.candidates(sets, view, is_time_limited);
        candidates.sort_by(|a, b| {
            let precedence = |candidate: &Candidate<'_>| {
                (is_panning && !candidate.was_placed, Reverse(candidate.set.rank))
            };
            let extent = |Candidate { label, .. }: &Candidate<'_>| {
                if label.symbol.is_tidy { label.extent } else { 0.0 }
            };
            (precedence(a).cmp(&precedence(b)))
                .then(a.label.symbol.priority.total_cmp(&b.label.symbol.priority))
                .then(b.was_placed.cmp(&a.was_placed))
                .then(extent(b).total_cmp(&extent(a)))
        });
        self.collisions.clear(view.logical_size().as_vec2());
        for &area in reserved {
            self.collisions.insert(area, Overlap::Never);
        }

        let step = seconds.filter(|_| before.is_some()).map_or(1.0, |seconds| seconds / FADE_SECONDS);
        let mut earlier: Vec<_> = std::mem::take(&mut self.shown).into_iter().map(Some).collect();
        let (mut same_text, projection) = (HashMap::<u64, Vec<DVec2>>::new(), &view.logical_projection());
        for candidate in candidates {
            let (key, apart) = (candidate.label.symbol.key, distance_apart(candidate.label, view));
            let is_repeated =
                |others: &Vec<DVec2>| others.iter().any(|other| other.distance(candidate.world) < apart);
            if apart > 0.0 && same_text.get(&key).is_some_and(is_repeated) {
                continue;
            }
            let first_place =
                candidate.before.and_then(|index| Some(earlier[index].as_ref()?.instance.place));
            let Some(instance) = self.try_place(&candidate, first_place, projection, frame) else { continue };
            let previous = candidate.before.and_then(|index| earlier[index].take());
            let opacity = (previous.map_or(0.0, |shown| shown.opacity) + step).min(1.0);
            same_text.entry(key).or_default().push(candidate.world);
            self.show(Shown { instance, group: candidate.set.group, opacity, is_placed: true }, view);
        }
        for leaving in earlier.into_iter().flatten().filter(|shown| shown.opacity > step) {
            let (instance, symbol) = (&leaving.instance, &leaving.instance.label.symbol);
            symbol.icon.iter().for_each(|icon| instance.lay_out_icon(icon, projection, &mut self.layout));
            if symbol
                .text
                .iter()
                .all(|text| instance.lay_out_text(text, projection, &mut self.layout).is_some())
            {
                self.show(Shown { opacity: leaving.opacity - step, is_placed: false, ..leaving }, view);
            }
        }
        self.shown.sort_by_key(Shown::key);
        self.sort_sprites();
    }

    /// The frame's candidates, each linked to the label of the last frame that it continues.
    fn candidates<'a>(
        &self,
        sets: &'a [LabelSet<'a>],
        view: View,
        is_time_limited: bool,
    ) -> Vec<Candidate<'a>> {
        let mut are_shown = vec![false; KEY_BITS as usize];
        self.shown.iter().for_each(|shown| are_shown[(shown.key() % KEY_BITS) as usize] = true);
        let may_be_shown = |key: u64| are_shown[(key % KEY_BITS) as usize];
        let is_due = |key: u64| {
            !is_time_limited || key % STAGGER_FRAMES == self.frame % STAGGER_FRAMES || may_be_shown(key)
        };
        let mut candidates = Vec::new();
        for set in sets {
            set.gather(view, is_due, &mut candidates);
        }
        // The very same label comes first, or twins would pass for each other from frame to frame, and never settle.
        let identity = |label: &Arc<Label>, world: DVec2| (Arc::as_ptr(label), world.round().as_i64vec2());
        let mut unmatched: HashMap<_, _> = self
            .shown
            .iter()
            .enumerate()
            .map(|(index, shown)| (identity(&shown.instance.label, shown.instance.world), index))
            .collect();
        for candidate in candidates.iter_mut().filter(|candidate| may_be_shown(candidate.label.symbol.key)) {
            candidate.before = unmatched.remove(&identity(candidate.label, candidate.world));
        }
        let mut unmatched: Vec<_> = unmatched.into_values().collect();
        unmatched.sort_unstable();
        for candidate in candidates.iter_mut().filter(|candidate| may_be_shown(candidate.label.symbol.key)) {
            let key = candidate.label.symbol.key;
            candidate.before = candidate.before.or_else(|| {
                let first = unmatched.partition_point(|&index| self.shown[index].key() < key);
                let mut same_text = unmatched[first..]
                    .iter()
                    .map(|&index| &self.shown[index])
                    .take_while(|shown| shown.key() == key);
                let near = same_text.position(|shown| {
                    shown.instance.world.distance(candidate.world) < SAME_PLACE * view.camera.resolution()
                });
                near.map(|place| unmatched.remove(first + place))
            });
            candidate.was_placed = candidate.before.is_some_and(|index| self.shown[index].is_placed);
        }
        candidates
    }

    /// Emits the sprites of a label that has just been laid out into `self.layout`.
    fn show(&mut self, shown: Shown, view: View) {
        let (&Shown { ref instance, group, opacity, .. }, scale) = (&shown, view.scale as f32);
        let (symbol, start) = (&instance.label.symbol, self.unsorted.len());
        let down = view.camera.right().perp().dot(instance.world - view.camera.center) as f32;
        let order = if symbol.is_stacked_by_y { down } else { symbol.priority };
        if let Some(icon) = symbol.icon.as_ref().filter(|_| instance.shows_icon) {
            instance.icon_sprites(icon, &self.layout, opacity, scale, &mut self.unsorted);
        }
        let middle = self.unsorted.len();
        if let Some(text) = symbol.text.as_ref().filter(|_| instance.shows_text) {
            instance.text_sprites(text, &self.layout, opacity, scale, &mut self.unsorted);
        }
        let parts = [(false, start..middle), (true, middle..self.unsorted.len())]
            .into_iter()
            .filter(|(_, sprites)| !sprites.is_empty());
        self.drawn.extend(parts.map(|(is_text, sprites)| Drawn {
            group,
            is_text,
            order,
            row: symbol.row,
            sprites,
        }));
        self.shown.push(shown);
    }

    fn sort_sprites(&mut self) {
        self.sprites.values_mut().for_each(Vec::clear);
        self.drawn.sort_by(|a, b| {
            a.is_text.cmp(&b.is_text).then(a.order.total_cmp(&b.order)).then(a.row.cmp(&b.row))
        });
        for Drawn { group, sprites, .. } in self.drawn.drain(..) {
            self.sprites.entry(group).or_default().extend_from_slice(&self.unsorted[sprites]);
        }
        self.unsorted.clear();
    }

    /// Tries a candidate's places, starting with `first`, and claims the areas of the first one that is free.
    fn try_place(
        &mut self,
        candidate: &Candidate<'_>,
        first: Option<usize>,
        projection: &Projection,
        frame: LabelFrame<'_>,
    ) -> Option<LabelInstance> {
        let (&Candidate { label, paint, world, along, .. }, Self { collisions, layout, .. }) =
            (candidate, self);
        let (symbol, size) = (&label.symbol, frame.view.logical_size().as_vec2());
        let (text, icon) = (symbol.text.as_ref(), symbol.icon.as_deref());
        let is_free = |&[min, max]: &Area, overlap, padding: f32| {
            let is_inside = (min + padding).min_element() >= 0.0 && (max - padding).cmple(size).all();
            collisions.is_free([min, max], overlap)
                && (is_inside || frame.seconds.is_some() || !symbol.is_tidy)
        };
        // Most candidates on lines fail already where their middle is.
        if let (Some(text), None, Site::Line { .. }) = (text, icon, &label.site)
            && text.places[0].shift == glam::Vec2::ZERO
            && !is_free(
                &[projection.to_pixels(world + text.placing.shift(projection)).as_vec2(); 2],
                text.placing.overlap,
                0.0,
            )
        {
            return None;
        }
        let mut instance = LabelInstance {
            label: label.clone(),
            world,
            along,
            place: 0,
            paint: *paint,
            shows_text: false,
            shows_icon: false,
        };
        let icon_fits = |instance: &LabelInstance, layout: &mut Layout| {
            icon.is_some_and(|icon| {
                instance.lay_out_icon(icon, projection, layout);
                is_free(&layout.icon_area, icon.placing.overlap, icon.placing.padding)
            })
        };
        if let Some(text) = text {
            let (count, own) = (text.places.len(), text.placing.overlap);
            // Even text that may overlap first looks for a place where it need not.
            let overlaps =
                (count > 1 && own != Overlap::Never).then_some(Overlap::Never).into_iter().chain([own]);
            let places = first.filter(|&first| first < count && count > 1).into_iter().chain(0..count);
            for (overlap, place) in
                overlaps.flat_map(|overlap| places.clone().map(move |place| (overlap, place)))
            {
                instance.place = place;
                instance.lay_out_text(text, projection, layout)?;
                instance.shows_text =
                    layout.text_areas.iter().all(|area| is_free(area, overlap, text.placing.padding))
                        && (count == 1
                            || icon.is_none_or(|icon| !icon.fit.any())
                            || icon_fits(&instance, layout));
                if instance.shows_text {
                    break;
                }
            }
        }
        instance.shows_icon = icon_fits(&instance, layout);
        let parts = [
            text.map(|text| (&text.placing, instance.shows_text, &layout.text_areas[..])),
            icon.map(|icon| (&icon.placing, instance.shows_icon, std::slice::from_ref(&layout.icon_area))),
        ];
        if parts.iter().flatten().any(|(placing, shows, _)| !shows && !placing.is_optional) {
            return None;
        }
        for (placing, _, areas) in
            parts.into_iter().flatten().filter(|(placing, shows, _)| *shows && placing.takes_room)
        {
            for &area in areas {
                collisions.insert(area, placing.overlap);
            }
        }
        (instance.shows_text || instance.shows_icon).then_some(instance)
    }

    /// Whether further frames would differ, though nothing else changes.
    pub fn is_fading(&self) -> bool {
        self.frames_left > 0 || self.shown.iter().any(|shown| shown.opacity < 1.0)
    }

    /// Whether a label has a character that no font has.
    pub fn lacks_font(&self) -> bool {
        self.shown
            .iter()
            .flat_map(|shown| &shown.instance.label.symbol.text)
            .any(|text| text.shaped.lacks_font)
    }

    pub fn placed(&self) -> usize {
        self.shown.iter().filter(|shown| shown.is_placed).count()
    }
}

/// How far a label keeps from others with the same words, in world units.
fn distance_apart(label: &Label, view: View) -> f64 {
    let (unit, is_tidy) = (view.camera.resolution(), label.symbol.is_tidy);
    match label.site {
        _ if label.symbol.text.is_none() => 0.0,
        Site::Line { spacing, .. } if is_tidy => f64::from(spacing.min(1000.0)) * 0.8 * unit,
        Site::Line { spacing, .. } if spacing.is_finite() => {
            f64::from(spacing) / 2.0 * unit * view.camera.zoom.fract().exp2()
        }
        Site::Point(_) if label.is_cut => WORLD / 2.0,
        Site::Point(_) if is_tidy => 2.0 * SAME_PLACE * unit,
        _ => 0.0,
    }
}
