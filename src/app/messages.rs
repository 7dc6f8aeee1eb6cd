//! What other threads tell the event loop, and the system's dialogs, which answer in that way.

use std::path::PathBuf;

use mapsieve_core::{Priority, scheduler};
use mapsieve_ui::Dialog;
use winit::event_loop::EventLoopProxy;
use winit::window::Window;

pub enum Message {
    Wake,
    Chosen(Vec<PathBuf>),
    ChosenStyle(PathBuf),
    SaveTo(PathBuf),
}

/// Opens a dialog without blocking. Its answer comes as a message.
pub fn show_dialog(wanted: Dialog, parent: &Window, proxy: EventLoopProxy<Message>) {
    let dialog = rfd::AsyncFileDialog::new().set_parent(parent);
    let chosen = |files: Option<Vec<rfd::FileHandle>>| {
        Message::Chosen(files.iter().flatten().map(|file| file.path().into()).collect())
    };
    match wanted {
        Dialog::OpenFiles => send_answer(proxy, dialog.pick_files(), chosen),
        Dialog::OpenFolder => send_answer(proxy, dialog.pick_folders(), chosen),
        Dialog::OpenStyle => {
            send_answer(proxy, dialog.add_filter("MapLibre style", &["json"]).pick_file(), |file| {
                file.map_or(Message::Wake, |file| Message::ChosenStyle(file.path().into()))
            });
        }
        Dialog::Save(path) => {
            let dialog = dialog.set_directory(path.parent().unwrap_or(&path));
            let answer =
                dialog.set_file_name(path.file_name().unwrap_or_default().to_string_lossy()).save_file();
            send_answer(proxy, answer, |file| {
                file.map_or(Message::Wake, |file| Message::SaveTo(file.path().into()))
            });
        }
    }
}

fn send_answer<T: 'static>(
    proxy: EventLoopProxy<Message>,
    answer: impl Future<Output = T> + Send + 'static,
    message: fn(T) -> Message,
) {
    scheduler::spawn(Priority::Interactive, move || {
        _ = proxy.send_event(message(pollster::block_on(answer)));
    });
}
