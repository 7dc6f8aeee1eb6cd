//! Noticing that files have changed on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use mapsieve_core::Waker;

/// It stops when it is dropped.
pub struct Watch(Arc<News>);

#[derive(Default)]
struct News {
    has_changed: AtomicBool,
    is_gone: AtomicBool,
}

type Stamps = Vec<(PathBuf, u64, Option<SystemTime>)>;

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp =
        |path: &Path| path.metadata().ok().map(|about| (path.into(), about.len(), about.modified().ok()));
    files.iter().filter_map(|path| stamp(path)).collect()
}

impl Watch {
    pub fn start(
        files: impl Fn() -> Vec<PathBuf> + Send + 'static,
        interval: Duration,
        waker: Waker,
    ) -> Self {
        let news = Arc::<News>::default();
        let watched = Arc::downgrade(&news);
        std::thread::spawn(move || {
            let mut loaded = stamps(&files());
            let (mut last, mut pause) = (loaded.clone(), interval);
            loop {
                std::thread::sleep(pause);
                let Some(news) = watched.upgrade() else { return };
                let (start, now) = (Instant::now(), stamps(&files()));
                // A folder of many files is looked at less often.
                pause = interval.max(20 * start.elapsed());
                // Not while it is still being written, nor once it is gone.
                if now == last && now != loaded && !now.is_empty() {
                    loaded.clone_from(&now);
                    news.has_changed.store(true, Relaxed);
                    waker();
                }
                let is_gone = now.is_empty() && last.is_empty() && !loaded.is_empty();
                if news.is_gone.swap(is_gone, Relaxed) != is_gone {
                    waker();
                }
                last = now;
            }
        });
        Self(news)
    }

    /// Since the last call.
    pub fn has_changed(&self) -> bool {
        self.0.has_changed.swap(false, Relaxed)
    }

    pub fn is_gone(&self) -> bool {
        self.0.is_gone.load(Relaxed)
    }
}
