//! The panels, driven by label and by pointer.

mod analysis;
mod basics;
mod debug;
mod presenting;

use egui::{Key, Modifiers, Pos2, Rect};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use glam::UVec2;
use mapsieve_compute::gpu::Gpu;
use mapsieve_engine::{Map, Role, Viewer};
use mapsieve_geo::LonLat;
use mapsieve_io::SourceOptions;

use super::Panels;

/// With where the map lies.
type Window = Harness<'static, (Panels, Viewer, Rect)>;

fn window(gpu: &Gpu, source: &(impl AsRef<std::ffi::OsStr> + ?Sized)) -> Window {
    let mut viewer = Viewer::new(gpu, || ()).unwrap();
    viewer.map.open(source.into(), SourceOptions::default(), Role::Data);
    let show = |ui: &mut egui::Ui, (panels, viewer, area): &mut (Panels, Viewer, Rect)| {
        *area = panels.show(ui, &mut viewer.map, &viewer.gpu, None).map_area;
    };
    let builder = Harness::builder().with_size([1100.0, 700.0]).with_step_dt(0.05).with_max_steps(1000);
    let mut window = builder.build_ui_state(show, (Panels::default(), viewer, Rect::NOTHING));
    window.settle();
    window
}

trait Driven {
    fn map(&mut self) -> &mut Map;

    /// Until the map and the panels have finished what they have set off.
    fn settle(&mut self);

    fn press(&mut self, label: &str);

    /// Replaces what a field holds.
    fn enter(&mut self, label: &str, text: &str);

    fn drag(&mut self, path: &[Pos2]);

    fn place_of(&self, place: [f64; 2]) -> Pos2;
}

impl Driven for Window {
    fn map(&mut self) -> &mut Map {
        &mut self.state_mut().1.map
    }

    fn settle(&mut self) {
        let mut calm = 0;
        while calm < 2 {
            self.run_steps(2);
            let (panels, viewer, area) = self.state_mut();
            let size = UVec2::new(area.width() as u32, area.height() as u32);
            panels.history.add_frame(viewer.draw_complete(size, 1.0).unwrap());
            calm = if panels.is_busy() { 0 } else { calm + 1 };
        }
        self.run_steps(2);
    }

    #[track_caller]
    fn press(&mut self, label: &str) {
        self.query_all_by_label(label)
            .last()
            .unwrap_or_else(|| panic!("there is no '{label}'"))
            .click_accesskit();
        self.settle();
    }

    #[track_caller]
    fn enter(&mut self, label: &str, text: &str) {
        self.get_by_label(label).focus();
        self.run_steps(2);
        self.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.get_by_label(label).type_text(text);
        self.key_press(Key::Enter);
        self.settle();
    }

    fn drag(&mut self, path: &[Pos2]) {
        self.hover_at(path[0]);
        self.drag_at(path[0]);
        for &at in path {
            self.hover_at(at);
        }
        self.drop_at(path[path.len() - 1]);
        self.settle();
    }

    fn place_of(&self, [lon, lat]: [f64; 2]) -> Pos2 {
        let (_, viewer, area) = self.state();
        let offset =
            (LonLat { lon, lat }.to_world() - viewer.map.camera.center) / viewer.map.camera.resolution();
        area.center() + egui::vec2(offset.x as f32, offset.y as f32)
    }
}
