//! Everything that a menu, a key or the command palette can ask for.

use egui::{Event, Key, KeyboardShortcut, Modifiers, Ui};

use super::icons;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Open,
    OpenStyle,
    Start,
    Reload,
    Save,
    SaveAs,
    Export,
    ExportPicture,
    Undo,
    Redo,
    Find,
    Palette,
    Fit,
    SelectBox,
    SelectLasso,
    SelectArea,
    SelectView,
    ClearSelection,
    Measure,
    Layers,
    Charts,
    Table,
    Profiler,
    Theme,
    Plain,
    Freeze,
    AddNote,
    AddStop,
    Present,
    BuiltInTour,
    Keys,
}

pub struct Description {
    pub command: Command,
    pub name: &'static str,
    /// Empty unless the toolbar has it.
    pub icon: &'static str,
    pub shortcut: Option<KeyboardShortcut>,
}

const fn describe(
    command: Command,
    name: &'static str,
    icon: &'static str,
    keys: Option<(Modifiers, Key)>,
) -> Description {
    let shortcut = match keys {
        Some((modifiers, key)) => Some(KeyboardShortcut::new(modifiers, key)),
        None => None,
    };
    Description { command, name, icon, shortcut }
}

const ALONE: Modifiers = Modifiers::NONE;
const COMMAND: Modifiers = Modifiers::COMMAND;
const SHIFTED: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

/// In the order of [`Command`].
pub const ALL: [Description; 31] = [
    describe(Command::Open, "Open…", "", Some((COMMAND, Key::O))),
    describe(Command::OpenStyle, "Open a style…", "", None),
    describe(Command::Start, "Recent projects and demos…", "", None),
    describe(Command::Reload, "Read the sources again", "", Some((ALONE, Key::R))),
    describe(Command::Save, "Save the project", "", Some((COMMAND, Key::S))),
    describe(Command::SaveAs, "Save the project as…", "", Some((SHIFTED, Key::S))),
    describe(Command::Export, "Export…", icons::EXPORT, Some((COMMAND, Key::E))),
    describe(Command::ExportPicture, "Export a picture…", "", Some((ALONE, Key::I))),
    describe(Command::Undo, "Undo", icons::UNDO, Some((COMMAND, Key::Z))),
    describe(Command::Redo, "Redo", icons::REDO, Some((SHIFTED, Key::Z))),
    describe(Command::Find, "Find a place or a feature", icons::FIND, Some((ALONE, Key::G))),
    describe(Command::Palette, "Run a command", icons::COMMAND, Some((COMMAND, Key::K))),
    describe(Command::Fit, "Zoom to the data", icons::FIT, Some((ALONE, Key::F))),
    describe(Command::SelectBox, "Select by box", icons::BOX, Some((ALONE, Key::B))),
    describe(Command::SelectLasso, "Select by lasso", icons::LASSO, Some((ALONE, Key::S))),
    describe(Command::SelectArea, "Select within a polygon", icons::AREA, Some((ALONE, Key::A))),
    describe(Command::SelectView, "Select what is in view", "", Some((COMMAND, Key::A))),
    describe(Command::ClearSelection, "Clear the selection", "", None),
    describe(Command::Measure, "Measure", icons::RULER, Some((ALONE, Key::U))),
    describe(Command::Layers, "Layers", icons::LAYERS, Some((ALONE, Key::L))),
    describe(Command::Charts, "Charts", icons::CHARTS, Some((ALONE, Key::E))),
    describe(Command::Table, "Table", icons::TABLE, Some((ALONE, Key::T))),
    describe(Command::Profiler, "Profiler", icons::GAUGE, Some((ALONE, Key::P))),
    describe(Command::Theme, "Light or dark", icons::THEME, Some((ALONE, Key::D))),
    describe(Command::Plain, "One colour for each layer", "", Some((ALONE, Key::Y))),
    describe(Command::Freeze, "Freeze the cull view", "", Some((ALONE, Key::C))),
    describe(Command::AddNote, "Add or edit notes…", "", Some((ALONE, Key::N))),
    describe(Command::AddStop, "Add a stop here", "", Some((ALONE, Key::M))),
    describe(Command::Present, "Present", "", Some((ALONE, Key::F5))),
    describe(Command::BuiltInTour, "Present the built-in tour", "", None),
    describe(Command::Keys, "Keys and gestures", "", Some((ALONE, Key::Questionmark))),
];

/// Further keys that people are used to.
const ALIASES: [(Command, KeyboardShortcut); 3] = [
    (Command::Open, KeyboardShortcut::new(ALONE, Key::O)),
    (Command::Redo, KeyboardShortcut::new(COMMAND, Key::Y)),
    (Command::Find, KeyboardShortcut::new(COMMAND, Key::F)),
];

const GESTURES: [(&str, &str); 9] = [
    ("Drag, arrow keys", "Pan"),
    ("Wheel, pinch, + and -", "Zoom"),
    ("Right-drag, Shift and arrows", "Turn and tilt"),
    ("Click", "List what is under the cursor"),
    ("Right-click", "Copy the coordinate"),
    ("Esc", "Put a tool down; clear the selection"),
    ("Space", "Play or pause time"),
    ("Arrows, while presenting", "Step through the tour"),
    ("H, T, N, A, B there", "Contrast, large text, counter, autoplay, blank"),
];

impl Command {
    pub fn description(self) -> &'static Description {
        &ALL[self as usize]
    }

    /// Its keys as this system names them. Empty if it has none.
    pub fn keys(self, context: &egui::Context) -> String {
        match self.description().shortcut {
            Some(shortcut) if shortcut.logical_key == Key::Questionmark => "?".into(),
            shortcut => shortcut.map(|shortcut| context.format_shortcut(&shortcut)).unwrap_or_default(),
        }
    }

    /// Takes the first command's key out of the input, with all that came before it. What follows may be text for
    /// a field that the command opens, so it is left alone.
    /// While the user `is_typing`, only those count that a field has no use for.
    pub fn take_pressed(ui: &Ui, is_typing: bool) -> Option<Self> {
        let shortcuts =
            ALL.iter().filter_map(|described| Some((described.command, described.shortcut?))).chain(ALIASES);
        let shortcuts =
            shortcuts.filter(move |(command, _)| !is_typing || matches!(command, Self::Save | Self::SaveAs));
        let command_of = |event: &Event| {
            let &Event::Key { key, pressed: true, modifiers, .. } = event else { return None };
            // Most keyboards have the question mark on Shift.
            let modifiers = Modifiers { shift: modifiers.shift && key != Key::Questionmark, ..modifiers };
            let fits = |(_, shortcut): &(Self, KeyboardShortcut)| {
                shortcut.logical_key == key && modifiers.matches_exact(shortcut.modifiers)
            };
            shortcuts.clone().find(fits).map(|(command, _)| command)
        };
        ui.input_mut(|input| {
            // A click may be about to give a field the focus.
            let before_click =
                input.events.iter().take_while(|event| !matches!(event, Event::PointerButton { .. }));
            let (index, command) =
                before_click.enumerate().find_map(|(index, event)| Some((index, command_of(event)?)))?;
            let has_text = matches!(input.events.get(index + 1), Some(Event::Text(_)));
            input.events.drain(index..=index + usize::from(has_text));
            Some(command)
        })
    }
}

/// Whether a key was pressed, other than to type into a field or to work a control.
pub fn pressed(ui: &Ui, key: Key) -> bool {
    let is_free = !ui.egui_wants_keyboard_input() && ui.memory(|memory| memory.top_modal_layer().is_none());
    is_free && ui.input(|input| input.key_pressed(key) && !input.modifiers.command)
}

/// A command as an item of a menu.
pub fn menu_item(ui: &mut Ui, command: Command, is_on: bool, commands: &mut Vec<Command>) {
    let name = command.description().name;
    if ui
        .add(egui::Button::new(name).selected(is_on).shortcut_text(command.keys(ui)))
        .accessible_name(name)
        .clicked()
    {
        commands.push(command);
        ui.close();
    }
}

pub fn sheet(ui: &mut Ui) {
    let keys = ALL.iter().filter(|described| described.shortcut.is_some());
    let keys = keys.map(|described| (described.command.keys(ui), described.name.trim_end_matches('…')));
    let all: Vec<_> = GESTURES.into_iter().map(|(keys, effect)| (keys.into(), effect)).chain(keys).collect();
    let (left, right) = all.split_at(all.len().div_ceil(2));
    egui::Grid::new("keys").min_row_height(18.0).spacing([16.0, 3.0]).show(ui, |ui| {
        for (row, first) in left.iter().enumerate() {
            for (keys, effect) in [first].into_iter().chain(right.get(row)) {
                ui.weak(keys);
                ui.label(*effect);
            }
            ui.end_row();
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_has_its_own_description_and_its_own_keys() {
        assert!(ALL.iter().enumerate().all(|(index, described)| described.command as usize == index));
        let keys: Vec<_> = ALL
            .iter()
            .filter_map(|described| described.shortcut)
            .chain(ALIASES.map(|(_, keys)| keys))
            .collect();
        assert!(keys.iter().enumerate().all(|(index, shortcut)| !keys[..index].contains(shortcut)));
    }
}
