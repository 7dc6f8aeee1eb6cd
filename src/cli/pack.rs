//! `mapsieve pack`.

use std::path::PathBuf;

use glam::UVec2;
use mapsieve_core::{Error, Result};
use mapsieve_export::project;
use mapsieve_io::{Header, SourceName};

use super::output::{note, with_progress};
use super::values::parse_size;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mapsieve pack talk.toml -o talk && mapsieve talk/project.toml --present")]
pub struct Arguments {
    /// The project
    #[arg(value_name = "PROJECT.toml")]
    project: PathBuf,
    /// The folder to make. It must not hold anything yet
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// The largest picture that the tiles have to fill, in logical pixels
    #[arg(long, value_name = "WxH", value_parser = parse_size, default_value = "1920x1200")]
    size: UVec2,
    /// An HTTP header for the sources' own servers; repeatable
    #[arg(long, value_name = "'NAME: VALUE'")]
    header: Vec<Header>,
}

pub fn run(Arguments { project, output, size, header }: &Arguments) -> Result<()> {
    let name = SourceName::from(project);
    let path = project::path_of(&name)
        .ok_or_else(|| Error::usage(format!("{name}: pack takes a project, which ends in .toml")))?;
    let project = project::open(path, header)?;
    let packed = with_progress("packing", |progress| project::pack(&project, output, *size, progress))?;
    let mut styles = project.appearance.style.iter().map(|file| &file.style);
    if styles.any(|style| !style.sprites.is_empty() && style.images.texels.is_empty()) {
        super::output::warn(
            "the pack has no icons or patterns, since the style's sprite was not read; 'render' tells why",
        );
    }
    note(&format!("open it with: mapsieve {}", packed.display()));
    Ok(())
}
