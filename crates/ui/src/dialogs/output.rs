//! Asks what to write and where, and writes it. It works where the system has no dialog too.

use std::path::{Path, PathBuf};

use egui::{TextEdit, Ui};
use glam::UVec2;
use mapsieve_analysis::CellRequest;
use mapsieve_bench::{CameraPath, save_trace};
use mapsieve_core::text::counted;
use mapsieve_core::{Error, Progress, Result, Task};
use mapsieve_document::{Decorations, Edit, Figure};
use mapsieve_engine::Viewer;
use mapsieve_engine::tour::Tour;
use mapsieve_export::picture::{Poster, VideoOptions, record_video};
use mapsieve_export::project;
use mapsieve_formats::write::Writer;

use super::context::{Context, Next};
use super::questions::SaveQuestion;
use super::snapshot::Destination;
use crate::files::SystemDialog;
use crate::widgets::{answers, complain, dialog_title, is_entered, row};

const FORMATS: [(&str, &str); 4] =
    [("CSV", "csv"), ("GeoJSON", "geojson"), ("FlatGeobuf", "fgb"), ("GeoParquet", "parquet")];
const VIDEO_SIZE: UVec2 = UVec2::new(1280, 720);
const PACK_SIZE: UVec2 = UVec2::new(1920, 1200);

/// Work that writes a file and says what it has written.
type Job = Box<dyn FnOnce(&Path, &Progress) -> Result<String> + Send>;

#[derive(Clone)]
pub enum Output {
    Rows,
    Cells,
    Picture,
    Video,
    Pack,
    Project,
    Trace,
    CameraPath(CameraPath),
}

impl Output {
    const EXPORTS: [(Self, &str); 5] = [
        (Self::Rows, "Data"),
        (Self::Cells, "Cells"),
        (Self::Picture, "Picture"),
        (Self::Video, "Video"),
        (Self::Pack, "Offline pack"),
    ];

    fn is(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The name that its file has unless the user gives another.
    pub fn file_name(&self) -> &'static str {
        match self {
            Self::Rows => "selection.csv",
            Self::Cells => "cells.geojson",
            Self::Picture => "map.png",
            Self::Video => "tour.mp4",
            Self::Pack => "map-pack",
            Self::Project => "map.toml",
            Self::Trace => "trace.json",
            Self::CameraPath(_) => "path.json",
        }
    }
}

pub struct Prompt {
    path: String,
    output: Output,
    /// The decorations of a picture, once they have been shown.
    figure: Option<Figure>,
    enlargement: u32,
    is_confirmed: bool,
    failure: Option<Error>,
    writing: Task<PathBuf, String>,
}

impl Prompt {
    pub fn new(path: &Path, output: Output) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into()).display().to_string();
        Self {
            path,
            output,
            figure: None,
            enlargement: 2,
            is_confirmed: false,
            failure: None,
            writing: Task::default(),
        }
    }

    pub fn show(&mut self, ui: &mut Ui, context: &mut Context<'_>) -> Next {
        ui.set_width(500.0);
        let is_possible = ui.add_enabled_ui(!self.is_confirmed, |ui| self.options(ui, context)).inner;
        // The system's dialog has asked about replacing the file.
        if let Some(path) = context.files.chosen.pop() {
            (self.path, self.is_confirmed) = (path.display().to_string(), is_possible);
        }
        let is_typed = ui
            .add_enabled_ui(!self.is_confirmed && is_possible, |ui| {
                row(ui, "Save as", |ui| self.path_field(ui))
            })
            .inner;
        let exists = Path::new(self.path.trim()).exists();
        if exists && !self.is_confirmed && is_possible {
            ui.colored_label(ui.visuals().warn_fg_color, "That file exists.");
        }
        self.failure.iter().for_each(|error| complain(ui, error));
        if self.is_confirmed {
            ui.add(
                egui::ProgressBar::new(self.writing.progress().unwrap_or(0.0))
                    .desired_height(6.0)
                    .animate(true),
            );
        }
        let verb = if exists {
            "Replace"
        } else if self.output.is(&Output::Project) {
            "Save"
        } else {
            "Export"
        };
        let choices = match self.output {
            _ if self.is_confirmed || !is_possible => vec!["Cancel"],
            Output::Picture => vec![verb, "Cancel", "Browse…", "Copy"],
            _ => vec![verb, "Cancel", "Browse…"],
        };
        // Enter alone replaces nothing.
        match answers(ui, &choices).map(|index| choices[index]).or((is_typed && !exists).then_some(verb)) {
            Some("Cancel") => return Next::Cancel,
            Some("Browse…") => {
                context.files.system_dialog = Some(SystemDialog::Save(self.path.trim().into()));
            }
            Some("Copy") => return self.take_picture(Destination::Clipboard, context),
            Some(_) => self.is_confirmed = true,
            None => {}
        }
        if !self.is_confirmed {
            return Next::Stay;
        }
        self.write(context).unwrap_or_else(|error| {
            (self.failure, self.is_confirmed, self.writing) = (Some(error), false, Task::default());
            Next::Stay
        })
    }

    /// Shows the title and the choices. Returns whether there is anything to write.
    fn options(&mut self, ui: &mut Ui, context: &Context<'_>) -> bool {
        let title = match self.output {
            Output::Project => "Save the project",
            Output::Trace => "Export the trace to .json, or the frames to .csv",
            Output::CameraPath(_) => "Save the camera's path",
            _ => "Export",
        };
        dialog_title(ui, title);
        if title == "Export" {
            ui.horizontal(|ui| {
                for (output, name) in Output::EXPORTS
                    .into_iter()
                    .filter(|(output, _)| !output.is(&Output::Cells) || context.cells.is_some())
                {
                    if ui.selectable_label(self.output.is(&output), name).clicked() {
                        *self = Self::new(&Path::new(&self.path).with_file_name(output.file_name()), output);
                    }
                }
            });
            ui.separator();
        }
        let (text, is_possible) = match (&self.output, &context.rows) {
            (Output::Rows, Some((layer, rows))) => {
                let which = match (rows.within.is_some(), rows.filters.is_empty()) {
                    (true, _) => "The selected features",
                    (false, false) => "The features that pass the filters",
                    (false, true) => "All features",
                };
                (format!("{which} of {layer}, with all their fields."), true)
            }
            (Output::Cells, Some((layer, _))) => (format!("All cells of this size that have points of {layer}, after its filters."), context.cells.is_some()),
            (Output::Rows | Output::Cells, None) => ("No layer of data is ready to be exported.".into(), false),
            (Output::Picture, _) => ("The map as it is in the window, as .png or .jpg.".into(), true),
            (Output::Video, _) if context.viewer.document().stops.is_empty() => ("A video flies through a tour. Add its stops in the Tour menu first.".into(), false),
            (Output::Video, _) => ("The tour, at 1920x1080. An .mp4 file needs ffmpeg; any other name becomes a folder of pictures.".into(), true),
            (Output::Pack, _) => ("A new folder with the project, its files, and the tiles that its views need.".into(), true),
            _ => return true,
        };
        ui.label(text);
        ui.add_space(4.0);
        match self.output {
            Output::Rows | Output::Cells if is_possible => row(ui, "Format", |ui| self.formats(ui)),
            Output::Picture => self.picture_options(ui, context),
            _ => {}
        }
        is_possible
    }

    fn formats(&mut self, ui: &mut Ui) {
        for (name, extension) in FORMATS {
            let path = Path::new(self.path.trim());
            if ui.selectable_label(mapsieve_io::has_extension(path, &[extension]), name).clicked() {
                self.path = path.with_extension(extension).display().to_string();
            }
        }
    }

    fn picture_options(&mut self, ui: &mut Ui, context: &Context<'_>) {
        let usual = Figure { title: String::new(), legend: true, scale_bar: true, attribution: true };
        let figure =
            self.figure.get_or_insert_with(|| context.viewer.document().figure.clone().unwrap_or(usual));
        row(ui, "Title", |ui| {
            ui.add(TextEdit::singleline(&mut figure.title).desired_width(f32::INFINITY))
                .accessible_name("Title")
        });
        row(ui, "With", |ui| {
            ui.checkbox(&mut figure.legend, "Legend");
            ui.checkbox(&mut figure.scale_bar, "Scale bar");
            ui.checkbox(&mut figure.attribution, "Attribution");
        });
        let size = context.map_area.size() * ui.pixels_per_point();
        row(ui, "Pixels", |ui| {
            for times in [1, 2, 4] {
                let [width, height] = [size.x, size.y].map(|side| side.round() as u32 * times);
                ui.selectable_value(&mut self.enlargement, times, format!("{width} × {height}"));
            }
        });
    }

    /// Returns whether Enter was pressed in it.
    fn path_field(&mut self, ui: &mut Ui) -> bool {
        let field = ui.add(TextEdit::singleline(&mut self.path).desired_width(f32::INFINITY));
        let is_typed = is_entered(ui, &field);
        if ui.memory(egui::Memory::focused).is_none() && ui.is_enabled() {
            field.request_focus();
            // The name is selected, so that typing replaces it.
            let length = |text: Option<&std::ffi::OsStr>| {
                text.map_or(0, |text| text.to_string_lossy().chars().count())
            };
            let start = self.path.chars().count().saturating_sub(length(Path::new(&self.path).file_name()));
            let [from, to] =
                [start, start + length(Path::new(&self.path).file_stem())].map(egui::text::CCursor::new);
            let mut state = TextEdit::load_state(ui, field.id).unwrap_or_default();
            state.cursor.set_char_range(Some(egui::text::CCursorRange::two(from, to)));
            state.store(ui, field.id);
        }
        self.failure.take_if(|_| field.changed());
        field.accessible_name("Path");
        is_typed
    }

    fn take_picture(&mut self, destination: Destination, context: &mut Context<'_>) -> Next {
        context.edits.extend(self.figure.take().map(Edit::SetFigure));
        context.snapshot.wanted = Some((destination, self.enlargement));
        context.files.outcome = Some(Ok("Drawing the picture…".into()));
        Next::Done
    }

    fn write(&mut self, context: &mut Context<'_>) -> Result<Next> {
        let (path, viewer) = (PathBuf::from(self.path.trim()), context.viewer);
        let saved = |path: &Path| format!("Saved {}", path.display());
        let job: Job = match self.output.clone() {
            Output::Project => return SaveQuestion::save(&path, context),
            Output::Picture => {
                return Writer::extension(&path, &Poster::EXTENSIONS)
                    .map(drop)
                    .map(|()| self.take_picture(Destination::File(path), context));
            }
            Output::Trace => Box::new(move |path, _| save_trace(path).map(|()| saved(path))),
            Output::CameraPath(route) => Box::new(move |path, _| route.save(path).map(|()| saved(path))),
            Output::Video => video_job(viewer),
            Output::Pack => {
                let document = viewer.engine.resolve(viewer.document());
                Box::new(move |path, progress| {
                    project::pack(&document, path, PACK_SIZE, progress).map(|project| saved(&project))
                })
            }
            Output::Cells => {
                let shown = context.cells.ok_or_else(|| Error::usage("the layer is being read again"))?;
                let request = CellRequest { around: None, is_exact: true, ..shown.clone() };
                Box::new(move |path, progress| {
                    let cells = request.export(path, progress)?;
                    Ok(format!("Wrote {} to {}", counted(cells, "cell"), path.display()))
                })
            }
            Output::Rows => {
                let (_, chosen) =
                    context.rows.clone().ok_or_else(|| Error::usage("the layer is being read again"))?;
                Box::new(move |path, progress| {
                    let rows = chosen.rows()?;
                    chosen.feature_index.row_source.export(&rows, path, progress)?;
                    Ok(format!("Wrote {} to {}", counted(rows.len() as u64, "row"), path.display()))
                })
            }
        };
        let written = self
            .writing
            .want(Some(path), viewer.engine.waker(), move |path, progress| job(&path, progress))
            .cloned();
        self.writing.error().cloned().map_or(Ok(()), Err)?;
        context.files.outcome = written.map(Ok);
        Ok(if context.files.outcome.is_some() { Next::Done } else { Next::Stay })
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.is_confirmed
    }
}

/// The tour is flown in a viewer of its own, so that the window stays as it is.
fn video_job(viewer: &Viewer) -> Job {
    let (gpu, mut document) = (viewer.gpu.clone(), viewer.engine.resolve(viewer.document()));
    document.decorations = Decorations { has_legend: true, has_credits: true, ..Default::default() };
    Box::new(move |destination, progress| {
        let mut tour = Tour::new(document.stops.clone(), VIDEO_SIZE.as_dvec2())
            .ok_or_else(|| Error::usage("there is no tour"))?;
        let mut viewer = Viewer::new(&gpu, || ())?;
        viewer.start_with(document);
        let poster = Poster { size: VIDEO_SIZE * 3 / 2, scale: 1.5, part_side: None };
        let frames = record_video(
            &mut viewer,
            &mut tour,
            VideoOptions { destination, poster, frames_per_second: 30 },
            progress,
        )?;
        Ok(format!("Wrote {} to {}", counted(frames, "frame"), destination.display()))
    })
}
