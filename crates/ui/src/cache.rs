//! The size of the cache on disk, and the button that empties it.

use egui::Ui;
use mapsieve_core::text::bytes;
use mapsieve_core::{Revision, Task, Waker};
use mapsieve_io::disk_cache::{self, DiskCache, KINDS};

use super::widgets::complain;

#[derive(Default)]
pub struct CacheRow {
    /// When the menu was opened, and whether the user has since asked to empty the cache.
    request: Option<(Revision, bool)>,
    size: Task<(Revision, bool), u64>,
}

impl CacheRow {
    pub fn show(&mut self, ui: &mut Ui, waker: &Waker) {
        let Some(root) = disk_cache::root() else { return };
        let request = *self.request.get_or_insert_with(|| (Revision::next(), false));
        self.size.want(Some(request), waker, move |(_, clears), _| {
            let caches = KINDS.map(|kind| DiskCache::new(root, kind));
            caches.iter().filter(|_| clears).try_for_each(DiskCache::clear)?;
            Ok(caches.iter().map(|cache| cache.usage().1).sum())
        });
        let size = self.size.value().map(|&size| bytes(size)).unwrap_or_default();
        ui.separator();
        let button = ui.add(egui::Button::new("Empty the cache").shortcut_text(size));
        if button.on_hover_text(format!("Removes the downloads and indexes in {}", root.display())).clicked()
        {
            self.request = Some((Revision::next(), true));
        }
        self.size.error().into_iter().for_each(|error| complain(ui, error));
    }

    /// Has the cache measured again when it is next shown.
    pub fn hide(&mut self) {
        self.request = None;
    }
}
