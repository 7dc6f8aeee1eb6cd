//! What `render` and `tour` share: the options of a picture, and a map without a window.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use glam::UVec2;
use mapsieve_core::{Error, Result};
use mapsieve_document::{Edit, Figure};
use mapsieve_engine::{Notice, Severity, Viewer};
use mapsieve_export::picture::Poster;

use super::arguments::ViewArguments;
use super::output::{note, warn, with_progress};

const MAX_PHYSICAL_SIDE: u32 = 65_536;

#[derive(clap::Args)]
#[command(next_help_heading = "Picture")]
pub struct PictureArguments {
    /// A title in the top left corner
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// Show what colours and sizes stand for
    #[arg(long)]
    legend: bool,
    /// Show a bar of a round distance
    #[arg(long)]
    scale_bar: bool,
    /// Credit the sources; a tour always does
    #[arg(long)]
    attribution: bool,
    /// Draw in squares of this many pixels [default: whole up to 4096, then by the GPU's budget]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(64..=32_768))]
    part_size: Option<u32>,
}

impl PictureArguments {
    pub fn open(&self, view: &ViewArguments, is_one_picture: bool) -> Result<(Viewer, Poster)> {
        let scale = view.scale.unwrap_or(1.0);
        let size = (view.size.as_dvec2() * scale).round().as_uvec2().max(UVec2::ONE);
        if size.max_element() > MAX_PHYSICAL_SIDE {
            return Err(Error::usage(format!(
                "--size times --scale may be up to {MAX_PHYSICAL_SIDE} pixels a side"
            )));
        }
        let set_up = view.set_up(view.document()?);
        let mut viewer = Viewer::new(&view.gpu.open(None)?, || ())?;
        let poster = Poster { size, scale, part_side: self.part_size };
        // Points that are counted as they are read cannot be verified.
        viewer.engine.draws_one_picture =
            is_one_picture && poster.is_one_part(&viewer) && !viewer.gpu.verifies;
        set_up(&mut viewer);
        let Figure { title, legend, scale_bar, attribution } =
            viewer.document().figure.clone().unwrap_or_default();
        let figure = Figure {
            title: self.title.clone().unwrap_or(title),
            legend: legend || self.legend,
            scale_bar: scale_bar || self.scale_bar,
            attribution: attribution || self.attribution,
        };
        viewer.apply(Edit::SetDecorations(figure.into()));
        Ok((viewer, poster))
    }
}

/// Loads what a picture shows, and says early if that is going to fetch much.
pub fn load(viewer: &mut Viewer, poster: Poster) -> Result<()> {
    let announced = RefCell::new(HashSet::new());
    with_progress("loading", |progress| {
        progress.total.store(1000, Relaxed);
        poster.load(viewer, |engine| {
            progress.done.store((engine.progress() * 1000.0) as u64, Relaxed);
            for source in engine
                .data()
                .filter(|source| !source.costs.is_empty() && announced.borrow_mut().insert(source.entry.id))
            {
                source.costs.iter().for_each(|cost| note(&format!("{}: {cost}", source.entry.name)));
            }
        })
    })
}

/// Prints notes and warnings. What is incomplete is left to the error.
pub fn print_notices(notices: impl IntoIterator<Item = Notice>) {
    for notice in notices {
        match notice.severity {
            Severity::Note => note(&notice.text),
            Severity::Warning => warn(&notice.text),
            Severity::Incomplete => {}
        }
    }
}
