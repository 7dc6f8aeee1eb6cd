//! Opens files and groups their tables into layers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, Result, scheduler};
use mapsieve_io::SourceOptions;
use rayon::prelude::*;

use crate::archive::Archive;
use crate::attributes::unique_names;
use crate::dataset::Dataset;
use crate::extension::{extension, is_compressed, stem};
use crate::format::Format;
use crate::input::Input;
use crate::member::Member;
use crate::report::{SkippedFile, is_fetch_failure};
use crate::stamp::FileStamp;
use crate::table::{OpenedTable, catch_reader_panic, check_column_count};
use crate::{foreign, listing, read};

/// How deep zip archives may lie within each other, as a KMZ file does in a download.
const MAX_ARCHIVES: u32 = 2;

struct Layer {
    name: String,
    members: Vec<Member>,
}

/// Opens the layers of one input, whose name is `path`. Returns `None` if it is no table of features.
pub fn open_one(
    path: Option<&Path>,
    input: &Input,
    options: &SourceOptions,
) -> Result<Option<Vec<Arc<Dataset>>>> {
    let Some(members) = members(path, input, options, 0)? else { return Ok(None) };
    let layers = members.into_iter().map(|member| {
        let name = member.metadata.name.clone().unwrap_or_else(|| path.map_or("stdin".into(), stem));
        Layer { name, members: vec![member] }
    });
    datasets(layers.collect(), Vec::new(), options).map(Some)
}

/// Opens many files. Those of a folder or a pattern, which `name` names, form one layer for each format. Files
/// that were merely passed together have no name, and must also share half of their columns.
pub fn open_many(
    name: Option<&str>,
    paths: &[PathBuf],
    options: &SourceOptions,
) -> Result<Vec<Arc<Dataset>>> {
    open_many_with(name, paths, false, |index| Input::file(&paths[index]), options)
}

fn open_each(
    paths: &[PathBuf],
    are_remote: bool,
    input_of: impl Fn(usize) -> Result<Input> + Sync,
    options: &SourceOptions,
) -> Vec<Result<Vec<Member>>> {
    let open = |(index, path): (usize, &PathBuf)| {
        let mut members = members(Some(path), &input_of(index)?, options, 0)?
            .ok_or_else(|| Error::malformed("unknown format"))?;
        for member in &mut members {
            member.partition = listing::partition(path);
        }
        Ok(members)
    };
    scheduler::overlapping(are_remote, || paths.par_iter().enumerate().with_max_len(1).map(open).collect())
}

/// As [`open_many`], where `input_of` opens a file by its place among `paths`.
pub fn open_many_with(
    name: Option<&str>,
    paths: &[PathBuf],
    are_remote: bool,
    input_of: impl Fn(usize) -> Result<Input> + Sync,
    options: &SourceOptions,
) -> Result<Vec<Arc<Dataset>>> {
    let (mut layers, mut skipped) = (Vec::<Vec<Member>>::new(), Vec::new());
    for (path, opened) in paths.iter().zip(open_each(paths, are_remote, input_of, options)) {
        let members = match opened {
            Ok(members) => members,
            Err(error) if are_remote && is_fetch_failure(&error) => return Err(error.about(path.display())),
            Err(error) => {
                skipped.push(SkippedFile { name: path.display().to_string(), error });
                continue;
            }
        };
        // The one layer of a GPX file says by its name what it holds.
        let is_alone = members.len() == 1 && members[0].format != Format::Gpx;
        for member in members {
            // Shapefiles and GeoPackages in one folder are mostly different themes, not parts of one.
            let is_part = name.is_some() && !matches!(member.format, Format::Shapefile | Format::GeoPackage);
            let fits = |layer: &&mut Vec<Member>| {
                layer[0].format == member.format
                    && (is_alone || layer[0].metadata.name == member.metadata.name)
                    && (is_part || are_alike(&layer[0], &member))
            };
            match layers.iter_mut().find(fits) {
                Some(layer) => layer.push(member),
                None => layers.push(vec![member]),
            }
        }
    }
    if let ([], [first, ..]) = (&layers[..], &skipped[..]) {
        return Err(first.error.clone().about(&first.name));
    }
    let only = name.filter(|_| layers.len() == 1);
    let named = |members: Vec<Member>| {
        let first_name =
            || members[0].metadata.name.clone().unwrap_or_else(|| stem(Path::new(&members[0].file)));
        let more = if members.len() > 1 { format!("+{}", members.len() - 1) } else { String::new() };
        Layer { name: only.map_or_else(|| first_name() + &more, String::from), members }
    };
    datasets(layers.into_iter().map(named).collect(), skipped, options)
}

/// Opens files as one layer, and fails if any of them does. `input_of` opens a file by its place among `paths`.
pub fn open_joined(
    name: &str,
    paths: &[PathBuf],
    are_remote: bool,
    input_of: impl Fn(usize) -> Result<Input> + Sync,
    options: &SourceOptions,
) -> Result<Dataset> {
    let mut members = Vec::new();
    for (path, opened) in paths.iter().zip(open_each(paths, are_remote, input_of, options)) {
        members.extend(opened.map_err(|error| error.about(path.display()))?);
    }
    if members.is_empty() {
        return Err(Error::malformed("it has no files"));
    }
    Ok(Dataset::new(name.into(), members, Vec::new(), options))
}

/// Opens the tables of a file that lies within `depth` archives.
fn members(
    path: Option<&Path>,
    input: &Input,
    options: &SourceOptions,
    depth: u32,
) -> Result<Option<Vec<Member>>> {
    let (on_disk, mut input) = (input.path(), input.clone());
    // Text is inflated as it is read, but the other formats need random access.
    if path.is_none_or(is_compressed) && Format::of_start(&input.read(0, input.length().min(72))?).is_none() {
        let mut start = Vec::new();
        input.inflated()?.read_more(&mut start, 72)?;
        if Format::of_start(&start).is_some() {
            input = Input::spool(input.inflated()?)?;
        }
    }
    let input = input.with_encoding(options.encoding.map(|encoding| encoding.0));
    let file = path.map_or("standard input".into(), |path| path.display().to_string());
    let Some(format) = Format::detect(path, &input)? else { return Ok(None) };
    // It is taken before the rows are read, so that a change in the meantime makes it differ.
    let stamp = on_disk.map_or_else(|| FileStamp::of_remote(&input), |path| FileStamp::of(path, format));
    let mut members = match format {
        Format::Zip if depth < MAX_ARCHIVES => {
            let mut members = archived_members(&mut Archive::open(&input)?, options, depth + 1)?;
            for member in &mut members {
                member.file.clone_from(&file);
            }
            // The document in a KMZ file has no name of its own.
            if let [only] = &mut members[..] {
                only.metadata.name.take_if(|name| name == "doc");
            }
            members
        }
        format => {
            let tables = format.open(input.clone(), options)?.into_iter();
            tables.map(|table| member(&file, &input, format, table)).collect::<Result<_>>()?
        }
    };
    for (index, member) in members.iter_mut().enumerate() {
        let table = format!(" {index} {:?}", member.metadata.name);
        member.stamp = stamp.clone().map(|stamp| FileStamp { identity: stamp.identity + &table, ..stamp });
    }
    Ok(Some(members))
}

fn member(
    file: &str,
    input: &Input,
    format: Format,
    OpenedTable { table, metadata }: OpenedTable,
) -> Result<Member> {
    check_column_count(metadata.column_names.len())?;
    Ok(Member {
        file: file.into(),
        bytes: input.length(),
        is_remote: input.is_remote(),
        path: input.path().map(PathBuf::from),
        stamp: None,
        format,
        table,
        metadata,
        partition: Vec::new(),
    })
}

/// Opens the tables in an archive. A file that fails is an error if no other opens, and is otherwise named in a note.
fn archived_members(archive: &mut Archive, options: &SourceOptions, depth: u32) -> Result<Vec<Member>> {
    let is_hidden =
        |name: &String| name.split('/').any(|part| part.starts_with("__MACOSX") || part.starts_with("._"));
    let names: Vec<_> =
        archive.names.iter().filter(|name| !name.ends_with('/') && !is_hidden(name)).cloned().collect();
    let (known, others): (Vec<_>, Vec<_>) =
        names.iter().partition(|name| Format::of_path(name.as_ref()).is_some());
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    // Beside files of a known format, text is most likely their documentation.
    let may_be_table = |name: &&String| ["json", "txt"].contains(&extension(name.as_ref()).as_str());
    for name in if known.is_empty() { others.into_iter().filter(may_be_table).collect() } else { known } {
        let path = Path::new(name);
        let opened = catch_reader_panic(|| {
            let Some(input) = archive.extract(name)? else { return Ok(None) };
            if Format::of_path(path) != Some(Format::Shapefile) {
                return members(Some(path), &input, options, depth);
            }
            let mut sibling =
                |extension: &str| archive.extract(&path.with_extension(extension).to_string_lossy());
            let table = read::shapefile::assemble(input.clone(), &mut sibling)?;
            Ok(Some(vec![member(name, &input, Format::Shapefile, table)?]))
        });
        for mut member in
            opened.map_err(|error| errors.push(error.about(name))).into_iter().flatten().flatten()
        {
            member.metadata.name.get_or_insert_with(|| stem(path));
            found.push(member);
        }
    }
    let Some(first) = found.first_mut() else {
        let refusal = names.iter().find_map(|name| foreign::refusal(Some(name.as_ref()), &[]));
        let nothing = || Error::malformed("the zip archive holds no file of a format that mapsieve reads");
        return Err(refusal.or(errors.into_iter().next()).unwrap_or_else(nothing));
    };
    for error in errors {
        first.metadata.remarks.add(format!("skipped {}", error.without_advice()));
    }
    Ok(found)
}

fn are_alike(a: &Member, b: &Member) -> bool {
    let [a, b]: [HashSet<_>; 2] =
        [a, b].map(|member| member.metadata.column_names.iter().map(|name| name.to_lowercase()).collect());
    2 * a.intersection(&b).count() >= a.len().max(b.len()) || a.is_subset(&b) || b.is_subset(&a)
}

/// Makes a dataset of each layer that the options keep. The first of them reports the files that were skipped.
fn datasets(
    layers: Vec<Layer>,
    mut skipped: Vec<SkippedFile>,
    options: &SourceOptions,
) -> Result<Vec<Arc<Dataset>>> {
    let names = unique_names(layers.iter().map(|layer| &layer.name));

    let mut datasets = Vec::new();
    for (name, layer) in names.iter().zip(layers).filter(|(name, _)| options.keeps(name)) {
        let skipped = std::mem::take(&mut skipped);
        datasets.push(Arc::new(Dataset::new(name.clone(), layer.members, skipped, options)));
    }
    if datasets.is_empty() {
        let error = Error::usage(format!("it has no layer '{}'", options.layers.join("' or '")));
        return Err(error.with_advice(format!("its layers are {}", names.join(", "))));
    }
    Ok(datasets)
}
