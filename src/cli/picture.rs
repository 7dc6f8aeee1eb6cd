//! What `render` and `tour` share: the options of a picture, and a map without a window.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use glam::{DVec2, UVec2};
use mapsieve_core::{Error, Result};
use mapsieve_document::{Edit, Figure};
use mapsieve_engine::{Notice, Severity, Viewer};
use mapsieve_export::picture::Poster;

use super::arguments::ViewArguments;
use super::output::{note, warn, with_progress};
use super::values::{parse_paper, within};

const MAX_PHYSICAL_SIDE: u32 = 65_536;
const PAPER_DPI: f64 = 300.0;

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
    /// The size on paper, in place of --size: A0 to A6, letter, legal or tabloid, with -portrait if so; or as 180x120mm or 7x5in
    #[arg(long, value_name = "SIZE", value_parser = parse_paper, conflicts_with_all = ["size", "scale"])]
    paper: Option<DVec2>,
    /// Pixels to an inch, in place of --scale [default: 300 on paper]
    #[arg(long, value_name = "N", value_parser = within(24.0, 1200.0), conflicts_with = "scale")]
    dpi: Option<f64>,
    /// Draw in squares of this many pixels [default: whole up to 4096, then by the GPU's budget]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(64..=32_768))]
    part_size: Option<u32>,
}

impl PictureArguments {
    pub fn open(&self, view: &ViewArguments, is_one_picture: bool) -> Result<(Viewer, Poster)> {
        let dpi = self.dpi.or(self.paper.map(|_| PAPER_DPI));
        let scale = dpi.map(|dpi| dpi / Poster::LOGICAL_DPI).or(view.scale).unwrap_or(1.0);
        let logical = self.paper.map_or(view.size.as_dvec2(), |inches| inches * Poster::LOGICAL_DPI);
        let size = (logical * scale).round().as_uvec2().max(UVec2::ONE);
        if size.max_element() > MAX_PHYSICAL_SIDE {
            return Err(Error::usage(format!(
                "--size times --scale may be up to {MAX_PHYSICAL_SIDE} pixels a side"
            )));
        }
        let set_up = view.set_up(view.document_for(logical)?);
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
