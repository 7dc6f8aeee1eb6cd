//! Writes an index that the user keeps: a folder with a layer's rows, their geometry in Morton order, and a manifest.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, Progress, Result, memory};
use mapsieve_formats::listing::INDEX_MANIFEST;
use mapsieve_formats::write::{Purpose, Writer};
use mapsieve_formats::{Columns, Dataset, Input, SORTING_SHARE, ScanReport, open_joined};
use mapsieve_geo::{Position, Rect};
use mapsieve_index::{Catalog, CellCounts, SegmentTables};
use mapsieve_io::atomic_file::AtomicFolder;
use mapsieve_io::ranges::SharedFile;
use mapsieve_io::{SourceName, SourceOptions};
use rayon::prelude::*;

use crate::index_manifest::{
    COUNTS, Manifest, Origin, ROWS, Reading, RowFile, SEGMENT, SEGMENTS, SegmentFile, VERSION, files_below,
    state,
};

/// Parquet files that are larger than this together are linked, unless a copy is asked for.
const MAX_COPIED_BYTES: u64 = 1_000_000_000;

/// What [`write_index`] has done.
pub struct WrittenIndex {
    pub report: ScanReport,
    /// Whether the rows are links to the source's files.
    pub has_links: bool,
}

/// Writes the index of `dataset`, which `name` and `options` have opened, in place of any other in that folder.
pub fn write_index(
    dataset: &Dataset,
    (name, options): (&SourceName, &SourceOptions),
    destination: &Path,
    always_copies: bool,
    progress: &Progress,
) -> Result<WrittenIndex> {
    mapsieve_index::check_rows(dataset.rows().unwrap_or(0))?;
    let folder = AtomicFolder::beside(destination, |name| {
        [INDEX_MANIFEST, SEGMENT, SEGMENTS, COUNTS, ROWS].contains(&name)
    })?;
    let (root, mut manifest) = (
        folder.path(),
        Manifest {
            version: VERSION,
            layer: dataset.name().into(),
            rows: Vec::new(),
            reading: Reading::default(),
            source: None,
            segments: Vec::new(),
            counts: Some(COUNTS.into()),
        },
    );
    let given = match name {
        SourceName::Path(path) if path.ends_with(INDEX_MANIFEST) || path.join(INDEX_MANIFEST).is_file() => {
            &[][..]
        }
        SourceName::Path(path) => std::slice::from_ref(path),
        SourceName::Group(paths) => paths,
        _ => &[],
    };
    // The temporary folder lies beside its destination, so the same paths lead from both.
    let home = root.canonicalize()?;
    let from_root = |path: &PathBuf| {
        pathdiff::diff_paths(path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?, &home)
    };
    let paths: Vec<_> = given.iter().filter_map(from_root).filter(|path| path.to_str().is_some()).collect();
    manifest.source = (!paths.is_empty()).then(|| Origin { state: state(&files_below(root, &paths)), paths });

    fs::create_dir(root.join(ROWS))?;
    let links = !always_copies && dataset.bytes() > MAX_COPIED_BYTES;
    let converted = if let Some(files) = dataset.parquet_files().filter(|_| !given.is_empty()) {
        progress.plan(2);
        let take = |(number, path)| take_file(root, number, path, links);
        manifest.rows = files.into_par_iter().enumerate().map(take).collect::<Result<_>>()?;
        manifest.reading = Reading::of(options);
        None
    } else {
        progress.plan(3);
        let path = format!("{ROWS}/0.parquet");
        let mut writer = Writer::create_parquet(&root.join(&path), &*dataset.schema()?, Purpose::Copy)?;
        let report =
            dataset.scan_in_order(Columns::All, None, progress, &Ok, &mut |rows| writer.write(&rows))?;
        writer.finish()?;
        manifest.rows.push(RowFile { bytes: root.join(&path).metadata()?.len(), path, state: None });
        progress.next_stage(0);
        Some(report)
    };
    let paths: Vec<_> = manifest.rows.iter().map(|file| PathBuf::from(&file.path)).collect();
    let reading = manifest.reading.under(&SourceOptions::default())?;
    let mut rows = open_joined(
        &manifest.layer,
        &paths,
        false,
        |index| Input::file(&root.join(&paths[index])),
        &reading,
    )?;
    let report = mapsieve_index::write_segment(
        &rows,
        &root.join(SEGMENT),
        memory::allowed() / SORTING_SHARE,
        progress,
    )?;
    rows.index.segments.push(Arc::new(SharedFile::new(File::open(root.join(SEGMENT))?)?));
    let bounds = write_counts(&rows, &root.join(COUNTS))?;
    manifest.segments.push(SegmentFile {
        path: SEGMENT.into(),
        files: paths.len(),
        rows: report.rows,
        bounds,
    });
    drop(rows);
    let file = File::create_new(root.join(INDEX_MANIFEST))?;
    serde_json::to_writer_pretty(&file, &manifest).map_err(Error::io)?;
    file.sync_all()?;
    folder.publish()?;
    let has_links = manifest.rows.iter().any(|file| file.state.is_some());
    Ok(WrittenIndex { report: converted.unwrap_or_else(|| dataset.with_unopened(report)), has_links })
}

/// Counts the features of a layer's own segment by cell, and returns the box around them.
fn write_counts(rows: &Dataset, path: &Path) -> Result<Option<[Position; 2]>> {
    let stored = Catalog::new(rows, None).whole().zip(SegmentTables::read(&*rows.index.segments[0]));
    let (stored, tables) = stored.ok_or_else(|| Error::io("its index cannot be read back"))?;
    let file = File::create_new(path)?;
    CellCounts::of(&stored.mesh).write(&file)?;
    file.sync_all()?;
    Ok(tables.boxes().map(|(bounds, _)| bounds).reduce(Rect::union).map(|bounds| [bounds.min, bounds.max]))
}

/// Copies or links a Parquet file into the folder, below the folders of its Hive partition.
fn take_file(root: &Path, number: usize, source: &Path, links: bool) -> Result<RowFile> {
    let partition = source
        .parent()
        .into_iter()
        .flatten()
        .filter_map(|part| part.to_str().filter(|part| part.contains('=')));
    let folder = [ROWS].into_iter().chain(partition).collect::<Vec<_>>().join("/");
    fs::create_dir_all(root.join(&folder))?;
    let (path, source) = (format!("{folder}/{number}.parquet"), source.canonicalize()?);
    let (copy, state) = (root.join(&path), state(std::slice::from_ref(&source)));
    let is_linked = links && link(&source, &copy);
    if !is_linked {
        // Not `fs::copy`, which would make the copy of a read-only file read-only.
        let mut file = File::create_new(&copy)?;
        std::io::copy(&mut File::open(&source)?, &mut file)?;
        file.sync_all()?;
    }
    Ok(RowFile { path, bytes: copy.metadata()?.len(), state: is_linked.then_some(state) })
}

/// Not every system and file system has symbolic links.
fn link(target: &Path, link: &Path) -> bool {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;
    symlink(target, link).is_ok()
}
