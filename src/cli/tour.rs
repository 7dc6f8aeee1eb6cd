//! `mapsieve tour`.

use std::path::PathBuf;

use mapsieve_core::text::counted;
use mapsieve_core::{Error, Result};
use mapsieve_document::{Decorations, Edit};
use mapsieve_engine::tour::Tour;
use mapsieve_export::picture::{VideoOptions, record_video};

use super::arguments::ViewArguments;
use super::output::{note, warn, with_progress};
use super::picture::{PictureArguments, print_notices};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve tour talk.toml -o talk.mp4 --size 1280x720 --scale 1.5 --fps 60
  mapsieve tour builtin:tour -o frames --size 640x360 --fps 10")]
pub struct Arguments {
    /// A folder for numbered PNG files, or a video, which needs ffmpeg
    #[arg(short, long, value_name = "FOLDER|FILE.mp4")]
    output: PathBuf,
    /// Frames a second
    #[arg(long, value_name = "N", default_value = "30", value_parser = clap::value_parser!(u32).range(1..=240))]
    fps: u32,
    #[command(flatten)]
    picture: PictureArguments,
    #[command(flatten)]
    view: ViewArguments,
}

pub fn run(Arguments { output, fps, picture, view }: &Arguments) -> Result<()> {
    if mapsieve_io::has_extension(output, &["png", "gif", "mov", "webm", "avi", "mkv"]) {
        return Err(Error::usage(format!(
            "{}: tour writes a folder of PNG files, or .mp4",
            output.display()
        )));
    }
    let (mut viewer, poster) = picture.open(view, false)?;
    let mut tour = Tour::new(viewer.document().stops.clone(), poster.size.as_dvec2() / poster.scale)
        .ok_or_else(|| {
            Error::usage("there is no tour: pass a project that has a [[stop]], or builtin:tour")
        })?;
    viewer.apply(Edit::SetDecorations(Decorations {
        has_credits: true,
        ..viewer.document().decorations.clone()
    }));
    let options = VideoOptions { destination: output, poster, frames_per_second: *fps };
    let frames = with_progress("filming", |progress| record_video(&mut viewer, &mut tour, options, progress));
    print_notices(viewer.engine.notices());
    for name in tour.stray_layers(&viewer.engine).into_iter().filter(|_| frames.is_ok()) {
        warn(&format!("a stop names the layer '{name}', which the data does not have"));
    }
    note(&format!("wrote {} to {}", counted(frames?, "frame"), output.display()));
    view.debug.write_traces()
}
