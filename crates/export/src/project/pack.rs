//! A copy of a project that needs nothing outside its folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use glam::UVec2;
use mapsieve_core::{Error, Progress, Result};
use mapsieve_document::{Document, SourceEntry};
use mapsieve_engine::tour::Tour;
use mapsieve_geo::{Bounds, Camera, TileId, View};
use mapsieve_io::atomic_file::AtomicFolder;
use mapsieve_io::secrets::redacted_text;
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_sources::{Sheet, Source, sheets_of};
use mapsieve_tiles::{TileSet, TileSource, write_mbtiles};
use serde_json::json;

use super::secrets::redact_urls;

/// The tour is sampled as often as a window draws, so that no tile falls between two.
const FRAMES_PER_SECOND: u32 = 60;

const PROJECT_FILE: &str = "project.toml";

/// Copies a project with its data into `destination`, and returns the path of the new project file.
/// `size` is that of the largest picture that it will be shown at, in logical pixels.
pub fn pack(project: &Document, destination: &Path, size: UVec2, progress: &Progress) -> Result<PathBuf> {
    let output = AtomicFolder::beside(destination, |_| false)?;
    let mut copy = project.clone();
    for (index, source) in copy.sources.iter_mut().enumerate() {
        let folder = output.path().join("data").join((index + 1).to_string());
        let views = |bounds| {
            cameras(project, bounds, size).into_iter().map(|camera| View::new(camera, size, 1.0)).collect()
        };
        source.name =
            pack_source(source, &folder, views, progress).map_err(|error| error.about(&source.name))?;
        for (number, join) in (1..).zip(&mut source.options.added.joins) {
            let options = SourceOptions {
                table_key: Some(join.table_key.clone()),
                encoding: join.encoding,
                ..Default::default()
            };
            let (table, folder) = (
                SourceEntry::new(join.table.clone(), options, source.role),
                folder.join(format!("join-{number}")),
            );
            join.table = pack_source(&table, &folder, |_| Vec::new(), progress)
                .map_err(|error| error.about(&table.name))?;
        }
        // The copy's rows count as MBTiles has them.
        source.options.scheme = None;
        source.options.attribution = source.options.attribution.as_deref().map(redacted_text);
    }
    if let Some(style) = &mut copy.appearance.style {
        let path = output.path().join("style.json");
        // The project names the sources now, and their old addresses may hold keys.
        let mut json: serde_json::Map<_, _> = serde_json::from_str(&style.text).map_err(Error::malformed)?;
        json.retain(|key, _| !["sources", "glyphs", "sprite"].contains(&key.as_str()));
        json.values_mut().for_each(redact_urls);
        let headers = project.sources.first().map_or(&[][..], |source| &source.options.headers);
        // A style whose sprite could not be read is packed as it is drawn.
        let sheets = if style.style.images.texels.is_empty() {
            Vec::new()
        } else {
            sheets_of(&style.style, &style.name, headers)?
        };
        let mut addresses = Vec::new();
        for Sheet { id, suffix, index, image } in sheets {
            addresses.extend(
                suffix
                    .is_empty()
                    .then(|| json!({"id": id, "url": format!("sprite-{}", addresses.len() + 1)})),
            );
            for (extension, bytes) in [("json", index), ("png", image)] {
                fs::write(
                    output.path().join(format!("sprite-{}{suffix}.{extension}", addresses.len())),
                    bytes,
                )?;
            }
        }
        json.extend((!addresses.is_empty()).then(|| ("sprite".into(), addresses.into())));
        fs::write(&path, format!("{:#}", serde_json::Value::from(json)))?;
        style.name = SourceName::Path(path);
    }
    super::file::save(&copy, &output.path().join(PROJECT_FILE))?;
    output.publish().map(|()| destination.join(PROJECT_FILE))
}

/// The project's camera, and those of its tour.
fn cameras(project: &Document, bounds: Option<Bounds>, size: UVec2) -> Vec<Camera> {
    let mut cameras = vec![project.camera.framing().camera(bounds, size.as_dvec2())];
    if let Some(tour) = Tour::new(project.stops.clone(), size.as_dvec2()) {
        cameras.extend(tour.frames(FRAMES_PER_SECOND).map(|(leg, seconds)| leg.camera(seconds)));
        cameras.extend(tour.cameras());
    }
    cameras.dedup();
    cameras
}

/// Copies a source into `folder`, and returns the name of the copy.
fn pack_source(
    SourceEntry { name, options, .. }: &SourceEntry,
    folder: &Path,
    views: impl Fn(Option<Bounds>) -> Vec<View>,
    progress: &Progress,
) -> Result<SourceName> {
    if matches!(name, SourceName::World | SourceName::Demo(_)) {
        return Ok(name.clone());
    }
    let opened = mapsieve_sources::open(name, options)?;
    fs::create_dir_all(folder)?;
    match (opened, name) {
        (Source::Tiles(tiles), _) => {
            let path = folder.join("tiles.mbtiles");
            let wanted = needed_tiles(&*tiles, &views(tiles.describe().bounds))?;
            progress.total.fetch_add(wanted.len() as u64, Relaxed);
            write_mbtiles(&path, &*tiles, &wanted, progress).map(|()| SourceName::Path(path))
        }
        (Source::Files(layers), _)
            if layers.iter().any(|layer| {
                layer.is_remote() && (layer.files() > 1 || !layer.index.segments.is_empty())
            }) =>
        {
            Err(Error::usage("a remote folder or index cannot be packed")
                .with_advice("export what you need with 'mapsieve query', and open that"))
        }
        (_, SourceName::Url(url)) => mapsieve_sources::download(url, options, folder).map(SourceName::Path),
        (_, SourceName::Path(path)) => {
            copy_files(name, path, folder).map(|copy| SourceName::Path(copy(path)))
        }
        (_, SourceName::Group(paths)) => {
            let holds_all = |base: &&Path| paths.iter().all(|path| path.starts_with(base));
            let copy =
                copy_files(name, paths[0].ancestors().find(holds_all).unwrap_or(Path::new("/")), folder)?;
            Ok(SourceName::Group(paths.iter().map(|path| copy(path)).collect()))
        }
        _ => Ok(name.clone()),
    }
}

/// The tiles that some views show, with all their ancestors, which stand in wherever the camera strays.
fn needed_tiles(source: &dyn TileSource, views: &[View]) -> Result<Vec<TileId>> {
    let of_views = |set: &TileSet| {
        let ideal =
            views.iter().filter_map(|&view| set.tiles_in(view, set.zoom_for(view.camera.zoom))).flatten();
        let lineages = ideal.flat_map(|(id, _)| [id].into_iter().chain(id.ancestors()));
        lineages.filter(|id| id.z >= set.min_zoom).collect::<BTreeSet<_>>()
    };
    let mut set = source.describe().clone();
    // A server's tiles may turn out to be images, which are shown at a finer zoom.
    for id in of_views(&set).into_iter().filter(|_| source.describe().remote) {
        if let Some(bytes) = source.read(id)? {
            set.raster = mapsieve_tiles::image_width(&bytes);
            break;
        }
    }
    Ok(of_views(&set).into_iter().collect())
}

/// Files keep their names and those of the folders from `root` down, since layers and partitions are named by them.
/// Returns where a path below `root` has gone.
fn copy_files(name: &SourceName, root: &Path, folder: &Path) -> Result<impl Fn(&Path) -> PathBuf + use<>> {
    let root =
        root.ancestors().find(|base| base.exists() || base.as_os_str().is_empty()).unwrap_or(root).to_owned();
    let title = std::path::absolute(root.join("."))?.file_name().unwrap_or("files".as_ref()).to_owned();
    let home = folder.join(title);
    let copy_of = move |path: &Path| match path.strip_prefix(&root) {
        Ok(rest) if rest.as_os_str().is_empty() => home.clone(),
        Ok(rest) => home.join(rest),
        Err(_) => home.with_file_name(path.file_name().unwrap_or_default()),
    };
    for file in mapsieve_sources::files_of(name) {
        for path in mapsieve_sources::with_sidecars(&file).iter().filter(|path| path.is_file()) {
            let copy = copy_of(path);
            copy.parent().map_or(Ok(()), fs::create_dir_all)?;
            // Not `fs::copy`, which would make the copy of a read-only file read-only.
            std::io::copy(&mut fs::File::open(path)?, &mut fs::File::create(copy)?)
                .map_err(|cause| Error::io(cause).about(path.display()))?;
        }
    }
    Ok(copy_of)
}
