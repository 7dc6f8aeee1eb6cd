//! Between the world and the map's place in the window, and marks on top of the map.

use egui::{Color32, Painter, Pos2, Rect, Stroke, Ui, vec2};
use glam::DVec2;
use mapsieve_document::Outline;
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::{Camera, LonLat, WORLD};

use super::navigation::pixels;

/// Points of the window. A shorter step along a path is merged with the next.
const LEAST_STEP: f32 = 1.5;

pub struct Screen {
    camera: Camera,
    painter: Painter,
    /// A wide one, and a thin one that stands out on it, whatever lies under both.
    strokes: [Stroke; 2],
}

impl Screen {
    pub fn new(ui: &Ui, area: Rect, camera: Camera) -> Self {
        let (halo, ink) =
            (ui.visuals().extreme_bg_color.gamma_multiply(0.7), ui.visuals().strong_text_color());
        Self {
            camera,
            painter: ui.painter_at(area),
            strokes: [Stroke::new(3.5, halo), Stroke::new(1.5, ink)],
        }
    }

    pub fn area(&self) -> Rect {
        self.painter.clip_rect()
    }

    pub fn world_at(&self, at: Pos2) -> DVec2 {
        self.camera.world_at(pixels(at - self.area().center()))
    }

    pub fn place_of(&self, world: DVec2) -> Pos2 {
        let offset = (world - self.camera.center) / self.camera.resolution();
        self.area().center() + vec2(offset.x as f32, offset.y as f32)
    }

    /// The copy of a world coordinate that is nearest to another.
    fn beside(world: DVec2, other: DVec2) -> DVec2 {
        world + DVec2::X * ((other.x - world.x) / WORLD).round() * WORLD
    }

    pub fn ink(&self) -> Color32 {
        self.strokes[1].color
    }

    /// A world box in each copy of the world where it shows, cut to just beyond the map's place.
    pub fn rects_of(&self, (min, max): (DVec2, DVec2)) -> impl Iterator<Item = Rect> {
        let (west, east) = (self.world_at(self.area().min).x, self.world_at(self.area().max).x);
        let copies = ((west - max.x) / WORLD).ceil() as i32..=((east - min.x) / WORLD).floor() as i32;
        let rect = move |copy: i32| {
            Rect::from_points(&[min, max].map(|at| self.place_of(at + DVec2::X * f64::from(copy) * WORLD)))
        };
        copies
            .map(rect)
            .filter(|rect| rect.intersects(self.area()))
            .map(|rect| rect.intersect(self.area().expand(4.0)))
    }

    /// With `text` in its corner, if that fits.
    pub fn frame(&self, rect: Rect, fill: Color32, stroke: Stroke, text: &str) {
        self.painter.rect(rect, 0.0, fill, stroke, egui::StrokeKind::Middle);
        if text.is_empty() || rect.size().min_elem() < 24.0 {
            return;
        }
        let galley = self.painter.layout_no_wrap(text.into(), egui::FontId::proportional(11.0), self.ink());
        let plate = Rect::from_min_size(rect.min.max(self.area().min) + vec2(3.0, 3.0), galley.size());
        if rect.contains_rect(plate) {
            self.painter.rect_filled(
                plate.expand(1.5),
                2.0,
                self.strokes[0].color.to_opaque().gamma_multiply(0.85),
            );
            self.painter.galley(plate.min, galley, self.ink());
        }
    }

    pub fn segment(&self, [from, to]: [DVec2; 2], stroke: Stroke) {
        let shift = Self::beside(from, self.camera.center) - from;
        self.painter.line_segment([from, to].map(|at| self.place_of(at + shift)), stroke);
    }

    pub fn ring(&self, world: DVec2) {
        let center = self.place_of(Self::beside(world, self.camera.center));
        for stroke in self.strokes {
            self.painter.circle_stroke(center, 11.0, stroke);
        }
    }

    /// Only what may show is handed on, since a path can have a million vertices.
    pub fn path(&self, world: impl Iterator<Item = DVec2>) {
        let (mut places, mut segments) = (world.map(|at| self.place_of(at)).peekable(), Vec::new());
        let Some(mut last) = places.next() else { return };
        while let Some(place) = places.next() {
            if place.distance(last) >= LEAST_STEP || places.peek().is_none() {
                let ends = [std::mem::replace(&mut last, place), place];
                segments.extend(Rect::from_points(&ends).intersects(self.area()).then_some(ends));
            }
        }
        for stroke in self.strokes {
            self.painter.extend(segments.iter().map(|&ends| egui::Shape::line_segment(ends, stroke)));
        }
    }

    /// Without jumps at 180°, in the copy of the world where its middle is nearest.
    fn path_in_degrees(&self, places: impl Iterator<Item = LonLat>) {
        let mut last = None;
        let unwrap = |world: DVec2| *last.insert(last.map_or(world, |last| Self::beside(world, last)));
        let world: Vec<_> = places.map(LonLat::to_world).map(unwrap).collect();
        let [west, east] =
            [f64::min, f64::max].map(|pick| world.iter().map(|at| at.x).reduce(pick).unwrap_or(0.0));
        let middle = DVec2::X * west.midpoint(east);
        self.path(world.into_iter().map(|at| at + Self::beside(middle, self.camera.center) - middle));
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
