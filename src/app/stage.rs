//! What a presentation asks of the system: the whole screen, kept awake.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use mapsieve_core::{Priority, scheduler};
use winit::window::{Fullscreen, Window};

/// Keeps the window on the whole screen, and the screen awake, until it is dropped.
pub struct Stage {
    window: Arc<Window>,
    _awake: Sender<()>,
}

impl Stage {
    pub fn new(window: &Arc<Window>) -> Self {
        window.set_fullscreen(Some(Fullscreen::Borderless(None)));
        let (awake, ended) = channel();
        // The system may be slow to answer, or have nobody to ask. The show goes on either way.
        scheduler::spawn(Priority::Background, move || {
            let _inhibitor = keepawake::Builder::default()
                .display(true)
                .app_name("mapsieve")
                .reason("Presenting")
                .create();
            _ = ended.recv();
        });
        Self { window: window.clone(), _awake: awake }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.window.set_fullscreen(None);
    }
}
