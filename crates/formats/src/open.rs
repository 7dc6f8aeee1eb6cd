//! Opens files and groups their tables into layers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;
use rayon::prelude::*;

use crate::attributes::unique_names;
use crate::dataset::Dataset;
use crate::format::{Format, stem};
use crate::input::Input;
use crate::listing;
use crate::member::Member;
use crate::report::SkippedFile;
use crate::table::{OpenedTable, check_column_count};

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
    let Some(members) = members(path, input, options)? else { return Ok(None) };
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
    let open = |path: &PathBuf| {
        members(Some(path), &Input::file(path)?, options)?.ok_or_else(|| Error::malformed("unknown format"))
    };
    let (mut layers, mut skipped) = (Vec::<Vec<Member>>::new(), Vec::new());
    for (path, opened) in paths.iter().zip(paths.par_iter().map(open).collect::<Vec<_>>()) {
        let members = opened.unwrap_or_else(|error| {
            skipped.push(SkippedFile { name: path.display().to_string(), error });
            Vec::new()
        });
        let is_alone = members.len() == 1;
        for mut member in members {
            member.partition = listing::partition(path);
            // Shapefiles and GeoPackages in one folder are mostly different themes, not parts of one.
            let is_part = name.is_some()
                && !matches!(member.format, Format::Shapefile | Format::Zip | Format::GeoPackage);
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

fn members(path: Option<&Path>, input: &Input, options: &SourceOptions) -> Result<Option<Vec<Member>>> {
    let Some(format) = Format::detect(path, input)? else { return Ok(None) };
    let file = path.map_or("standard input".into(), |path| path.display().to_string());
    let member = |OpenedTable { table, metadata }| Member {
        file: file.clone(),
        bytes: input.length(),
        format,
        table,
        metadata,
        partition: Vec::new(),
    };
    let tables = format.open(input.clone(), options)?;
    tables.iter().try_for_each(|table| check_column_count(table.metadata.column_names.len()))?;
    Ok(Some(tables.into_iter().map(member).collect()))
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
