//! The File menu: opening sources and projects, saving a project, and exporting rows.

use std::path::{Path, PathBuf};

use egui::{Key, Modifiers, TextEdit, Ui};
use mapsieve_analysis::FeatureSelection;
use mapsieve_bench::{CameraPath, save_trace};
use mapsieve_core::text::counted;
use mapsieve_core::{Error, Result, Task};
use mapsieve_document::{Document, Edit, Framing, Role, SourceEntry};
use mapsieve_engine::{Viewer, open_style};
use mapsieve_export::project;
use mapsieve_formats::write::Writer;
use mapsieve_io::{Header, SourceName, SourceOptions};

use super::cache::CacheRow;
use super::edits::Edits;
use super::shortcuts::{commanded, pressed};
use super::snapshot::{Destination, Snapshot};
use super::widgets::{complain, is_entered, popup};

/// A dialog of the system's, which the panels cannot show themselves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dialog {
    OpenFiles,
    OpenFolder,
    OpenStyle,
    /// Asks where to save, starting from this path.
    Save(PathBuf),
}

#[derive(Clone)]
pub enum Output {
    Project,
    Picture,
    Rows(FeatureSelection),
    Trace,
    CameraPath(CameraPath),
}

/// Asks where to write. It works where the system has no dialog too.
struct Prompt {
    path: String,
    output: Output,
    is_confirmed: bool,
    failure: Option<Error>,
    export: Task<PathBuf, u64>,
}

#[derive(Default)]
pub struct Files {
    /// The headers for the servers of sources that are opened in the window.
    pub headers: Vec<Header>,
    /// Files come one event each; they are opened together in the next frame.
    pub arriving: Vec<SourceName>,
    pub arriving_style: Option<SourceName>,
    pub(crate) snapshot: Snapshot,
    pub dialog: Option<Dialog>,
    /// What came of the last attempt to open or write something.
    pub(crate) outcome: Option<Result<String>>,
    address: String,
    cache: CacheRow,
    prompt: Option<Prompt>,
}

impl Files {
    pub(crate) fn menu(&mut self, ui: &mut Ui, viewer: &Viewer, edits: &mut Edits) {
        let (mut saves, mut asks) = (false, commanded(ui, Modifiers::SHIFT, Key::S));
        saves |= commanded(ui, Modifiers::NONE, Key::S);
        let (mut reloads, mut takes_picture) = (pressed(ui, Key::R), pressed(ui, Key::I));
        self.dialog = pressed(ui, Key::O).then_some(Dialog::OpenFiles).or(self.dialog.take());
        let mut is_open = false;
        popup(ui, "File", false, |ui| {
            let item = |ui: &mut Ui, name: &str, key: &str| {
                let is_clicked = ui.add(egui::Button::new(name).shortcut_text(key)).clicked();
                is_clicked.then(|| ui.close()).is_some()
            };
            self.dialog = item(ui, "Open files…", "O").then_some(Dialog::OpenFiles).or(self.dialog.take());
            self.dialog = item(ui, "Open a folder…", "").then_some(Dialog::OpenFolder).or(self.dialog.take());
            let field = ui.add(
                TextEdit::singleline(&mut self.address)
                    .hint_text("URL, path or demo:points:1M")
                    .desired_width(260.0),
            );
            if is_entered(ui, &field.accessible_name("Address")) && !self.address.trim().is_empty() {
                self.arriving.push(std::mem::take(&mut self.address).trim().into());
                ui.close();
            }
            reloads |= item(ui, "Read the sources again", "R");
            ui.separator();
            saves |= item(ui, "Save the project", "Ctrl+S");
            asks |= item(ui, "Save the project as…", "");
            takes_picture |= item(ui, "Save or copy a picture…", "I");
            self.cache.show(ui, viewer.engine.waker());
            is_open = true;
        });
        if !is_open {
            self.cache.hide();
        }
        if takes_picture {
            self.ask("map.png".as_ref(), Output::Picture);
        }
        edits.reloads = reloads;
        match viewer.document().path.clone() {
            Some(path) if saves => self.outcome = Some(save(viewer, edits, &path)),
            path if saves || asks => {
                self.ask(path.as_deref().unwrap_or("map.toml".as_ref()), Output::Project);
            }
            _ => {}
        }
    }

    pub(crate) fn ask(&mut self, path: &Path, output: Output) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into()).display().to_string();
        self.prompt =
            Some(Prompt { path, output, is_confirmed: false, failure: None, export: Task::default() });
    }

    /// Takes the answer of [`Dialog::Save`], which has asked about replacing the file.
    pub fn save_to(&mut self, path: &Path) {
        if let Some(prompt) = &mut self.prompt {
            (prompt.path, prompt.is_confirmed) = (path.display().to_string(), true);
        }
    }

    /// Opens the project, the style and the sources that have arrived. Returns whether there were any.
    pub(crate) fn open_arrivals(&mut self, document: &Document, edits: &mut Edits) -> bool {
        if self.arriving.is_empty() && self.arriving_style.is_none() {
            return false;
        }
        let (projects, mut names): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.arriving).into_iter().partition(|name| project::path_of(name).is_some());
        let style = self.arriving_style.take().or(names
            .extract_if(.., |name| matches!(name, SourceName::Path(path) if mapsieve_sources::is_style(path)))
            .last());
        let mut project = None;
        if let Some(path) = projects.last().and_then(project::path_of) {
            self.outcome =
                project::open(path, &self.headers).map(|opened| project = Some(opened)).err().map(Err);
        }
        let present = &project.as_ref().unwrap_or(document).sources;
        let is_bare = names.is_empty() && present.iter().all(|source| source.name == SourceName::World);
        let world = present
            .iter()
            .find(|source| source.name == SourceName::World && source.role == Role::Data)
            .map(|source| source.id);
        let options = SourceOptions { headers: self.headers.clone(), ..Default::default() };
        let as_data = |name| SourceEntry::new(name, options.clone(), Role::Data);
        let mut sources: Vec<_> = mapsieve_sources::group(names).into_iter().map(as_data).collect();
        if let Some(name) = style {
            let appearance =
                project.as_mut().map_or(&mut edits.appearance, |project| &mut project.appearance);
            let opened = open_style(&name, &self.headers).and_then(|file| {
                sources.extend(if is_bare {
                    project::style_sources(&file, &self.headers)?
                } else {
                    Vec::new()
                });
                appearance.choose_style(Some(file));
                Ok(())
            });
            self.outcome = opened.err().map(Err);
        }
        edits.extend(project.map(|project| Edit::OpenProject(project.into())));
        if !sources.is_empty() {
            // The world map that greets an empty window becomes the basemap of the first data.
            if let Some(world) = world {
                edits.push(Edit::RemoveSource(world));
                sources.push(SourceEntry::new(
                    SourceName::World,
                    SourceOptions::default(),
                    Role::DefaultBasemap,
                ));
            }
            edits.extend(sources.into_iter().map(|source| Edit::AddSource(source.into())));
            edits.push(Edit::Fit(Framing::default()));
        }
        true
    }

    pub(crate) fn show_prompt(&mut self, ui: &Ui, viewer: &Viewer, edits: &mut Edits) {
        let Some(prompt) = &mut self.prompt else { return };
        let modal = egui::Modal::new(ui.scope_id().with("prompt"))
            .show(ui, |ui| prompt.show(ui, &mut self.dialog, &mut self.snapshot));
        let is_cancelled = modal.inner || (modal.should_close() && !prompt.is_confirmed);
        match prompt.carry_out(viewer, edits, &mut self.snapshot) {
            Some(Err(error)) => (prompt.failure, prompt.is_confirmed) = (Some(error), false),
            Some(done) => (self.outcome, self.prompt) = (Some(done), None),
            None if is_cancelled => self.prompt = None,
            None => return,
        }
        ui.request_repaint();
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.prompt.is_some()
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.is_confirmed)
    }
}

fn save(viewer: &Viewer, edits: &mut Edits, path: &Path) -> Result<String> {
    Writer::extension(path, &["toml"])?;
    project::save(&viewer.engine.resolve(viewer.document()), path)?;
    edits.saved_path = Some(path.into());
    Ok(format!("Saved {}", path.display()))
}

impl Prompt {
    /// Shows the prompt, and returns whether it was cancelled.
    fn show(&mut self, ui: &mut Ui, dialog: &mut Option<Dialog>, snapshot: &mut Snapshot) -> bool {
        ui.set_width(460.0);
        let (title, verb) = match self.output {
            Output::Project => ("Save the project as .toml", "Save"),
            Output::Picture => ("Save the view as .png, or copy it", "Save"),
            Output::Rows(_) => ("Export to .csv, .geojson, .fgb or .parquet", "Export"),
            Output::Trace => ("Export the trace to .json, or the frames to .csv", "Export"),
            Output::CameraPath(_) => ("Save the camera's path as .json", "Save"),
        };
        ui.strong(title);
        let field = ui.add_enabled(
            !self.is_confirmed,
            TextEdit::singleline(&mut self.path).desired_width(f32::INFINITY),
        );
        let (is_typed, exists) = (is_entered(ui, &field), Path::new(self.path.trim()).exists());
        if ui.memory(egui::Memory::focused).is_none() {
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
        let is_picture = matches!(self.output, Output::Picture);
        if is_picture {
            snapshot.options(ui);
        }
        self.failure.iter().for_each(|error| complain(ui, error));
        let buttons = ui.horizontal(|ui| {
            if self.is_confirmed {
                ui.spinner();
            } else {
                // Enter alone replaces nothing.
                self.is_confirmed =
                    ui.button(if exists { "Replace" } else { verb }).clicked() || (is_typed && !exists);
                *dialog = ui
                    .button("Browse…")
                    .clicked()
                    .then(|| Dialog::Save(self.path.trim().into()))
                    .or(dialog.take());
            }
            let is_copied = is_picture && ui.button("Copy").clicked();
            snapshot.wanted = is_copied.then_some(Destination::Clipboard);
            let is_cancelled = ui.button("Cancel").clicked() || is_copied;
            if exists && !self.is_confirmed {
                ui.colored_label(ui.visuals().warn_fg_color, "That file exists.");
            }
            is_cancelled
        });
        buttons.inner
    }

    /// Writes the output. Returns `None` until that is confirmed and done.
    fn carry_out(
        &mut self,
        viewer: &Viewer,
        edits: &mut Edits,
        snapshot: &mut Snapshot,
    ) -> Option<Result<String>> {
        let path = self.is_confirmed.then(|| PathBuf::from(self.path.trim()));
        let saved = |path: &Path| format!("Saved {}", path.display());
        let chosen = match &self.output {
            Output::Project => return path.map(|path| save(viewer, edits, &path)),
            Output::Picture => {
                let path = path?;
                let checked = Writer::extension(&path, &["png"]).map(|_| "Drawing the picture…".into());
                snapshot.wanted = checked.is_ok().then_some(Destination::File(path));
                return Some(checked);
            }
            Output::Trace => return path.map(|path| save_trace(&path).map(|()| saved(&path))),
            Output::CameraPath(route) => return path.map(|path| route.save(&path).map(|()| saved(&path))),
            Output::Rows(chosen) => chosen.clone(),
        };
        let written = self.export.want(path, viewer.engine.waker(), move |path, progress| {
            let rows = chosen.rows()?;
            chosen.feature_index.row_source.export(&rows, &path, progress).map(|()| rows.len() as u64)
        });
        let done = written.map(|&rows| Ok(format!("Wrote {} to {}", counted(rows, "row"), self.path.trim())));
        done.or_else(|| self.export.error().cloned().map(Err))
    }
}
