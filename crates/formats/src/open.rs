//! From files to the layers that they form.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mapsieve_core::{Error, Result};
use mapsieve_io::SourceOptions;
use rayon::prelude::*;

use super::attributes::free_name;
use super::dataset::{Dataset, Member, SkippedFile};
use super::format::{Format, stem};
use super::input::Input;
use super::listing;
use super::table::Opened;

/// `None` if the input is no table of features. `path` is its name, if it has one.
pub fn open_one(
    path: Option<&Path>,
    input: &Input,
    options: &SourceOptions,
) -> Result<Option<Vec<Arc<Dataset>>>> {
    let Some(members) = members(path, input, options)? else { return Ok(None) };
    let layers = members.into_iter().map(|member| {
        let name = member.facts.name.clone().unwrap_or_else(|| path.map_or("stdin".into(), stem));
        (name, vec![member])
    });
    datasets(layers.collect(), Vec::new(), options).map(Some)
}

/// The files of a folder or a pattern, which `name` names, form one layer for each format.
/// Files that were merely passed together have no name, and must also share half of their columns.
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
                    && (is_alone || layer[0].facts.name == member.facts.name)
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
        let own = || members[0].facts.name.clone().unwrap_or_else(|| stem(Path::new(&members[0].file)));
        let more = if members.len() > 1 { format!("+{}", members.len() - 1) } else { String::new() };
        (only.map_or_else(|| own() + &more, String::from), members)
    };
    datasets(layers.into_iter().map(named).collect(), skipped, options)
}

fn members(path: Option<&Path>, input: &Input, options: &SourceOptions) -> Result<Option<Vec<Member>>> {
    let Some(format) = Format::detect(path, input)? else { return Ok(None) };
    let file = path.map_or("standard input".into(), |path| path.display().to_string());
    let member = |Opened { table, facts }| Member {
        file: file.clone(),
        bytes: input.length(),
        format,
        table,
        facts,
        partition: Vec::new(),
    };
    let tables = format.open(input.clone(), options)?;
    if tables.iter().any(|table| table.facts.column_names.len() > super::table::MAX_COLUMNS) {
        return Err(Error::malformed(format!("it has more than {} columns", super::table::MAX_COLUMNS)));
    }
    Ok(Some(tables.into_iter().map(member).collect()))
}

fn are_alike(a: &Member, b: &Member) -> bool {
    let [a, b] =
        [a, b].map(|it| it.facts.column_names.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>());
    2 * a.intersection(&b).count() >= a.len().max(b.len()) || a.is_subset(&b) || b.is_subset(&a)
}

/// The first layer reports the files that were skipped.
fn datasets(
    mut layers: Vec<(String, Vec<Member>)>,
    mut skipped: Vec<SkippedFile>,
    options: &SourceOptions,
) -> Result<Vec<Arc<Dataset>>> {
    let mut names = Vec::new();
    for (name, _) in &mut layers {
        *name = free_name(name, |name| names.iter().any(|taken: &String| taken == name));
        names.push(name.clone());
    }
    layers.retain(|(name, _)| options.keeps(name));
    if layers.is_empty() {
        let (wanted, names) = (options.layers.join("' or '"), names.join(", "));
        return Err(Error::usage(format!("it has no layer '{wanted}'; its layers are {names}")));
    }
    let dataset =
        |(name, members)| Arc::new(Dataset::new(name, members, std::mem::take(&mut skipped), options));
    Ok(layers.into_iter().map(dataset).collect())
}
