//! Saving or copying the view as a picture.

use std::path::PathBuf;

use egui::{TextEdit, Ui};
use mapsieve_core::Result;
use mapsieve_document::{Decorations, Edit};
use mapsieve_engine::Viewer;
use mapsieve_export::picture::Poster;
use mapsieve_geo::View;
use mapsieve_render::draw::Image;

pub enum Destination {
    File(PathBuf),
    Clipboard,
}

pub struct Snapshot {
    /// The request waits here until the frame's end, when the renderer is at hand.
    pub wanted: Option<Destination>,
    decorations: Decorations,
    enlargement: u32,
}

impl Default for Snapshot {
    fn default() -> Self {
        let decorations =
            Decorations { has_legend: true, has_scale_bar: true, has_credits: true, ..Default::default() };
        Self { wanted: None, decorations, enlargement: 1 }
    }
}

impl Snapshot {
    pub fn options(&mut self, ui: &mut Ui) {
        let Decorations { title, has_legend, has_scale_bar, has_credits, .. } = &mut self.decorations;
        ui.add(TextEdit::singleline(title).hint_text("title").desired_width(f32::INFINITY))
            .accessible_name("Title");
        ui.horizontal(|ui| {
            ui.checkbox(has_legend, "Legend");
            ui.checkbox(has_scale_bar, "Scale bar");
            ui.checkbox(has_credits, "Attribution");
            ui.separator();
            for times in [1, 2, 4] {
                ui.selectable_value(&mut self.enlargement, times, format!("{times}×"))
                    .on_hover_text("Pixels to a side, of the window's");
            }
        });
    }

    /// Draws and delivers the picture, if one was wanted, and says what was done.
    pub fn take(
        &mut self,
        viewer: &mut Viewer,
        view: View,
        context: &egui::Context,
    ) -> Option<Result<String>> {
        let destination = self.wanted.take()?;
        let poster = Poster {
            size: view.size * self.enlargement,
            scale: view.scale * f64::from(self.enlargement),
            part_side: None,
        };
        let (decorations, label_fade) =
            (viewer.document().decorations.clone(), std::mem::take(&mut viewer.engine.label_fade));
        viewer.apply(Edit::SetDecorations(self.decorations.clone()));
        let outcome = match destination {
            Destination::File(path) => {
                poster.save(viewer, &path, |_| Ok(())).map(|_| format!("Saved {}", path.display()))
            }
            Destination::Clipboard => poster.image(viewer, 0.0).map(|Image { size, pixels }| {
                let size = size.to_array().map(|side| side as usize);
                context.copy_image(egui::ColorImage::from_rgba_unmultiplied(size, pixels.as_flattened()));
                "Copied the picture".into()
            }),
        };
        viewer.apply(Edit::SetDecorations(decorations));
        viewer.engine.label_fade = label_fade;
        Some(outcome)
    }
}
