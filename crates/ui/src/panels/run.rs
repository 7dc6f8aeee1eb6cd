//! Carries out commands, and moves from one dialog to the next.

use std::path::PathBuf;

use egui::{Rect, Ui};
use mapsieve_core::Shared;
use mapsieve_document::{Edit, Framing, Note, Outline};
use mapsieve_engine::Viewer;
use mapsieve_engine::tour::add_stop_here;
use mapsieve_export::project::BUILT_IN_TOUR;
use mapsieve_geo::{LonLat, WORLD};
use mapsieve_io::SourceName;
use mapsieve_io::atomic_file::folder_of;
use mapsieve_style::Theme;

use super::{CRAMPED, Closing, Panels, Side};
use crate::commands::Command;
use crate::dialogs::{Context, Dialog, Import, Next, Opened, Opener, Output, Palette, Prompt, SaveQuestion};
use crate::edits::{Edits, StepAction};
use crate::measure::Measure;
use crate::select::{Selector, Tool};
use crate::table::Table;

/// The folder that dialogs start in: that of the project, or else of the top file.
fn working_folder(viewer: &Viewer) -> PathBuf {
    let files = viewer
        .document()
        .sources
        .iter()
        .rev()
        .filter_map(|source| if let SourceName::Path(path) = &source.name { Some(path) } else { None });
    let folders = viewer.document().path.iter().chain(files).map(|path| folder_of(path));
    folders.into_iter().find(|folder| folder.is_dir()).unwrap_or(".".as_ref()).into()
}

fn prompt(viewer: &Viewer, output: Output) -> Dialog {
    let project = viewer.document().path.clone().filter(|_| matches!(output, Output::Project));
    Dialog::Output(
        Prompt::new(&project.unwrap_or_else(|| working_folder(viewer).join(output.file_name())), output)
            .into(),
    )
}

fn tool_of(command: Command) -> Option<Tool> {
    match command {
        Command::SelectBox => Some(Tool::Box),
        Command::SelectLasso => Some(Tool::Lasso),
        Command::SelectArea => Some(Tool::Area),
        _ => None,
    }
}

impl Panels {
    /// Whether a switch or a tool is on. `None` for other commands.
    pub(super) fn state_of(&self, command: Command, viewer: &Viewer, window_width: f32) -> Option<bool> {
        Some(match command {
            Command::Measure => self.map.measure.is_some(),
            Command::Layers => self.shows_layers(window_width),
            Command::Table => self.table.is_some(),
            Command::Charts => self.side(&viewer.engine) == Side::Charts,
            Command::Profiler => self.side(&viewer.engine) == Side::Profiler,
            Command::Plain => viewer.document().appearance.is_plain,
            _ => self.map.selector.holds(tool_of(command)?),
        })
    }

    pub(super) fn run(&mut self, command: Command, ui: &Ui, viewer: &Viewer, edits: &mut Edits) {
        let (engine, view) = (&viewer.engine, self.view(ui, edits));
        let turns_on = self.state_of(command, viewer, ui.content_rect().width()) == Some(false);
        let opener = |opened| Some(Dialog::Open(Opener::new(opened, &working_folder(viewer)).into()));
        if matches!(command, Command::Charts | Command::Profiler) && ui.content_rect().width() < CRAMPED {
            self.shows_layers = Some(false);
        }
        match command {
            Command::Open => self.dialog = opener(Opened::Data),
            Command::OpenStyle => self.dialog = opener(Opened::Style),
            Command::Start => self.greet(viewer),
            Command::Reload => edits.reloads = true,
            Command::Save if let Some(path) = &viewer.document().path => {
                let next = SaveQuestion::save_or_report(
                    path,
                    &mut self.dialog_context(viewer, Rect::NOTHING, edits),
                );
                self.go_on(next, None);
            }
            Command::Save | Command::SaveAs => self.dialog = Some(prompt(viewer, Output::Project)),
            Command::Export
                if self
                    .layers
                    .chosen(engine)
                    .is_some_and(|chosen| !chosen.is_tiled() || self.table.is_some()) =>
            {
                self.dialog = Some(prompt(viewer, Output::Rows));
            }
            Command::Export | Command::ExportPicture => self.dialog = Some(prompt(viewer, Output::Picture)),
            Command::Undo => edits.step = Some(StepAction::Undo),
            Command::Redo => edits.step = Some(StepAction::Redo),
            Command::Find | Command::Palette => {
                self.dialog = Some(Dialog::Palette(Palette::new(command == Command::Palette).into()));
            }
            Command::Fit => edits.push(Edit::Fit(Framing::default())),
            Command::SelectBox | Command::SelectLasso | Command::SelectArea | Command::Measure => {
                self.map.selector = Selector::holding(tool_of(command).filter(|_| turns_on));
                self.map.measure = (turns_on && command == Command::Measure).then(Measure::default);
            }
            Command::SelectView => {
                let (west, _) = view.to_world(0.0);
                let ring = view.footprint(0.0, false).corners.map(|at| at.with_x(at.x.min(west.x + WORLD)));
                self.select(Shared::new(Outline::drawn(&ring)), None, engine, edits);
            }
            Command::ClearSelection => {
                let cleared = self
                    .layers
                    .chosen(engine)
                    .and_then(|chosen| edits.layer(chosen.layer).query.selection.take());
                self.table.take_if(|_| cleared.is_some());
            }
            Command::Layers => self.shows_layers = Some(turns_on),
            Command::Table => self.table = turns_on.then(Table::default),
            Command::Charts => self.side = Some(if turns_on { Side::Charts } else { Side::Nothing }),
            Command::Profiler => {
                self.side = if turns_on { Some(Side::Profiler) } else { self.side_without_profiler(viewer) }
            }
            Command::Theme => {
                edits.appearance.theme =
                    if edits.appearance.theme == Theme::Dark { Theme::Light } else { Theme::Dark }
            }
            Command::Plain => edits.appearance.is_plain ^= true,
            Command::Freeze => edits.debug.frozen = edits.debug.frozen.xor(Some(view)),
            Command::AddNote => {
                let place = self.map.pointer.unwrap_or(LonLat::from_world(view.camera.center));
                let written = viewer.document().notes.iter().filter(|note| !note.text.is_empty()).cloned();
                edits.push(Edit::SetNotes(written.chain([Note::callout(place, "")]).collect()));
                self.dialog = Some(Dialog::Notes);
            }
            Command::AddStop => edits.push(add_stop_here(engine, self.toolbar.tour.framed_size())),
            Command::Present | Command::BuiltInTour => {
                self.files.arriving.extend((command == Command::BuiltInTour).then(|| BUILT_IN_TOUR.into()));
                self.start_presenting();
            }
            Command::Keys => self.dialog = Some(Dialog::Keys),
        }
        ui.request_repaint();
    }

    /// Charts go on opening by themselves, unless the profiler would too.
    fn side_without_profiler(&mut self, viewer: &Viewer) -> Option<Side> {
        self.side = None;
        (self.side(&viewer.engine) == Side::Profiler).then_some(Side::Nothing)
    }

    /// Carries out what the panels have asked for in this pass.
    pub(super) fn run_requests(&mut self, ui: &Ui, viewer: &Viewer, edits: &mut Edits) {
        for command in std::mem::take(&mut edits.commands) {
            self.run(command, ui, viewer, edits);
        }
        let importing = self
            .layers
            .importing
            .take()
            .and_then(|id| viewer.document().sources.iter().find(|source| source.id == id));
        let import = importing.map(|source| Dialog::Import(Import::new(source.clone()).into()));
        let opener = std::mem::take(&mut self.layers.basemap.is_asking)
            .then(|| Dialog::Open(Opener::new(Opened::Basemap, &working_folder(viewer)).into()));
        let output = self.profiler.output.take().map(|output| prompt(viewer, output));
        if let Some(dialog) = import.or(opener).or(output) {
            self.dialog = Some(dialog);
            ui.request_repaint();
        }
        if self.closing == Closing::Asked && self.dialog.is_none() {
            if edits.closes || edits.saved_path.is_some() {
                self.close();
            } else {
                self.ask_to_close(viewer);
            }
            ui.request_repaint();
        }
        if !self.files.arriving.is_empty()
            || self.files.arriving_style.is_some()
            || self.toolbar.tour.presents
        {
            ui.request_repaint();
        }
    }

    fn dialog_context<'a>(
        &'a mut self,
        viewer: &'a Viewer,
        map_area: Rect,
        edits: &'a mut Edits,
    ) -> Context<'a> {
        let Self { files, saving, snapshot, gazetteer, layers, .. } = self;
        let rows = layers
            .chosen(&viewer.engine)
            .and_then(|chosen| Some((chosen.layer.title(), chosen.layer.pipeline.selection()?)));
        let cells = layers
            .chosen(&viewer.engine)
            .and_then(|chosen| Some(&chosen.layer.pipeline.cells()?.cells.request));
        let map_area = self.toolbar.tour.framed(map_area);
        Context { viewer, edits, files, saving, snapshot, gazetteer, rows, cells, map_area }
    }

    pub(super) fn show_dialog(&mut self, ui: &Ui, viewer: &Viewer, map_area: Rect, edits: &mut Edits) {
        let Some(mut dialog) = self.dialog.take() else { return self.files.chosen.clear() };
        if matches!(dialog, Dialog::Output(_)) {
            edits.inspected.extend(self.layers.chosen(&viewer.engine).map(|chosen| chosen.layer.id));
        }
        let next = dialog.show(ui, &mut self.dialog_context(viewer, map_area, edits));
        if !matches!(next, Next::Stay) {
            ui.request_repaint();
        }
        self.start.take_if(|_| edits.restores);
        self.go_on(next, Some(dialog));
    }

    fn go_on(&mut self, next: Next, current: Option<Dialog>) {
        match (next, current) {
            (Next::Stay, current) => self.dialog = current,
            (Next::Ask(path, doubt), _) => self.dialog = Some(Dialog::Save(SaveQuestion { path, doubt })),
            (Next::Done, Some(Dialog::Recovery(work))) => work.discard(),
            (Next::Done, _) => {}
            (Next::Cancel, _) => self.closing = Closing::No,
        }
    }
}
