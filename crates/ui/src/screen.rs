//! Between the world and the map's place in the window, and marks on top of the map.

use egui::{Color32, Painter, Pos2, Rect, Stroke, Ui, vec2};
use glam::DVec2;
use mapsieve_document::Outline;
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::{LonLat, Projection, View, WORLD, copies_meeting, shift_to_nearest_copy};

use super::navigation::pixels;

/// A step along a path that is shorter than this many points is merged with the next.
const MIN_STEP: f64 = 1.5;

pub struct Screen {
    pub view: View,
    projection: Projection,
    painter: Painter,
    /// A wide stroke under `line`, so that marks stand out whatever lies under them.
    halo: Stroke,
    line: Stroke,
}

impl Screen {
    pub fn new(ui: &Ui, area: Rect, view: View) -> Self {
        let (halo, foreground) =
            (ui.visuals().extreme_bg_color.gamma_multiply(0.7), ui.visuals().strong_text_color());
        Self {
            view,
            projection: view.logical_projection(),
            painter: ui.painter_at(area),
            halo: Stroke::new(3.5, halo),
            line: Stroke::new(1.5, foreground),
        }
    }

    pub fn area(&self) -> Rect {
        self.painter.clip_rect()
    }

    pub fn world_at(&self, at: Pos2) -> DVec2 {
        self.projection.world_at(self.projection.principal + pixels(at - self.area().center()))
    }

    pub fn place_of(&self, world: DVec2) -> Pos2 {
        let offset = self.projection.to_pixels(world).as_vec2();
        self.area().min + vec2(offset.x, offset.y)
    }

    /// Its place in the copy of the world nearest to the camera.
    pub fn nearest_place_of(&self, world: DVec2) -> Pos2 {
        self.place_of(world + self.shift_into_view(world.x))
    }

    /// The shift that brings the world coordinate `x` into the copy of the world nearest to the camera.
    fn shift_into_view(&self, x: f64) -> DVec2 {
        DVec2::X * shift_to_nearest_copy(x, self.view.camera.center.x)
    }

    pub fn foreground(&self) -> Color32 {
        self.line.color
    }

    /// The corners of a world box in each copy of the world where it shows, cut to just beyond the view.
    pub fn polygons_of(&self, (min, max): (DVec2, DVec2)) -> impl Iterator<Item = Vec<Pos2>> {
        let (least, most) = self.view.to_world(4.0 * self.view.scale);
        let polygon = move |copy: i32| {
            let shift = DVec2::X * f64::from(copy) * WORLD;
            let (min, max) = ((min + shift).max(least), (max + shift).min(most));
            min.cmple(max).all().then(|| self.polygon([min, min.with_x(max.x), max, max.with_x(min.x)]))
        };
        let polygons = copies_meeting(min.x..=max.x, least.x..=most.x).filter_map(polygon);
        polygons.filter(|corners| Rect::from_points(corners).intersects(self.area()))
    }

    /// The part of a convex piece of ground that lies in front of the eye.
    fn polygon(&self, corners: [DVec2; 4]) -> Vec<Pos2> {
        let sides =
            (0..4).filter_map(|side| self.projection.in_front([corners[side], corners[(side + 1) % 4]]));
        let mut places: Vec<_> = sides.flatten().map(|at| self.place_of(at)).collect();
        places.dedup();
        places.truncate(places.len() - usize::from(places.len() > 1 && places.first() == places.last()));
        places
    }

    /// Paints what another view shows of the ground and, if either view is tilted, the lines from there to its eye.
    pub fn frustum(&self, other: View, stroke: Stroke, text: &str) {
        let shift = self.shift_into_view(other.camera.center.x);
        let (corners, (under_eye, height)) =
            (other.footprint(0.0, false).corners.map(|at| at + shift), other.projection().eye());
        self.frame(self.polygon(corners), Color32::TRANSPARENT, stroke, text);
        let eye = self
            .projection
            .raised_to_pixels(under_eye + shift, height / self.projection.resolution)
            .as_vec2();
        let is_below_own_eye = height < self.projection.eye().1 * 0.95;
        for corner in corners
            .into_iter()
            .filter(|_| is_below_own_eye && other.camera.pitch + self.view.camera.pitch > 0.0)
        {
            self.painter.line_segment(
                [self.area().min + vec2(eye.x, eye.y), self.place_of(corner)],
                (1.0, stroke.color),
            );
        }
    }

    /// Paints a convex polygon, with `text` at its first corner, if that fits.
    pub fn frame(&self, corners: Vec<Pos2>, fill: Color32, stroke: Stroke, text: &str) {
        let (rect, first) = (Rect::from_points(&corners), corners.first().copied().unwrap_or_default());
        self.painter.add(egui::Shape::convex_polygon(corners, fill, stroke));
        if text.is_empty() || rect.size().min_elem() < 24.0 {
            return;
        }
        let galley =
            self.painter.layout_no_wrap(text.into(), egui::FontId::proportional(11.0), self.foreground());
        let plate = Rect::from_min_size(first.max(self.area().min) + vec2(3.0, 3.0), galley.size());
        if rect.contains_rect(plate) {
            self.painter.rect_filled(
                plate.expand(1.5),
                2.0,
                self.halo.color.to_opaque().gamma_multiply(0.85),
            );
            self.painter.galley(plate.min, galley, self.foreground());
        }
    }

    pub fn segment(&self, [from, to]: [DVec2; 2], stroke: Stroke) {
        let shift = self.shift_into_view(from.x);
        let ends = self.projection.in_front([from + shift, to + shift]);
        self.painter
            .extend(ends.map(|ends| egui::Shape::line_segment(ends.map(|at| self.place_of(at)), stroke)));
    }

    pub fn ring(&self, world: DVec2) {
        let center = self.nearest_place_of(world);
        for stroke in [self.halo, self.line] {
            self.painter.circle_stroke(center, 11.0, stroke);
        }
    }

    /// Paints a path. Only what may show is handed on, since a path can have a million vertices.
    pub fn path(&self, world: impl Iterator<Item = DVec2>) {
        let (mut corners, mut segments) = (world.peekable(), Vec::new());
        let Some(mut last) = corners.next() else { return };
        while let Some(corner) = corners.next() {
            if corner.distance(last) >= MIN_STEP * self.projection.resolution || corners.peek().is_none() {
                let ends = self.projection.in_front([std::mem::replace(&mut last, corner), corner]);
                let ends = ends.map(|ends| ends.map(|at| self.place_of(at)));
                segments.extend(ends.filter(|ends| Rect::from_points(ends).intersects(self.area())));
            }
        }
        for stroke in [self.halo, self.line] {
            self.painter.extend(segments.iter().map(|&ends| egui::Shape::line_segment(ends, stroke)));
        }
    }

    pub fn dot(&self, world: DVec2) {
        self.painter.circle(self.nearest_place_of(world), 3.5, self.line.color, self.halo);
    }

    pub fn path_in_degrees(&self, places: impl Iterator<Item = LonLat>) {
        self.path(self.unwrapped(places).into_iter());
    }

    /// Paints every other step of a path.
    pub fn dashed(&self, places: impl Iterator<Item = LonLat>) {
        self.unwrapped(places).chunks(2).for_each(|dash| self.path(dash.iter().copied()));
    }

    /// A path without jumps at 180°, in the copy of the world where its middle is nearest.
    fn unwrapped(&self, places: impl Iterator<Item = LonLat>) -> Vec<DVec2> {
        let mut last_x = None;
        let unwrap = |world: DVec2| {
            let shift = last_x.map_or(0.0, |last_x| shift_to_nearest_copy(world.x, last_x));
            world.with_x(*last_x.insert(world.x + shift))
        };
        let world: Vec<_> = places.map(LonLat::to_world).map(unwrap).collect();
        let [west, east] =
            [f64::min, f64::max].map(|pick| world.iter().map(|at| at.x).reduce(pick).unwrap_or(0.0));
        let shift = self.shift_into_view(west.midpoint(east));
        world.into_iter().map(|at| at + shift).collect()
    }

    pub fn outline(&self, outline: &Outline) {
        for ring in outline.0.iter().flatten() {
            self.path_in_degrees(ring.iter().chain(ring.first()).map(|&[lon, lat]| LonLat { lon, lat }));
        }
    }

    pub fn highlight(&self, shape: Shape<'_>) {
        match shape.kind() {
            ShapeType::Point => self.ring(shape.vertices()[0].to_world()),
            ShapeType::LineString => self.path_in_degrees(shape.vertices().iter().copied()),
            ShapeType::Polygon => self.outline(&mapsieve_analysis::outline_of(shape)),
            _ => shape.parts().for_each(|part| self.highlight(part)),
        }
    }
}
