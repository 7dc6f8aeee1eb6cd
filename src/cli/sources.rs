//! The sources of a command, and the options that say how to read them.

use std::ffi::OsString;
use std::path::Path;
use std::str::FromStr;

use mapsieve_core::Error;
use mapsieve_document::{Document, Role, SourceEntry};
use mapsieve_export::project;
use mapsieve_geo::Crs;
use mapsieve_io::{ComputedField, Edges, Header, Join, Scheme, SourceName, SourceOptions, TextEncoding};
use mapsieve_sources::{Source, cost_of};

use super::output::note;
use super::values::parse_budget;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct SourceArguments {
    /// Only this source layer; repeatable
    #[arg(long, value_name = "NAME")]
    layer: Vec<String>,
    /// An HTTP header for the sources' own servers; repeatable
    #[arg(long, value_name = "'NAME: VALUE'")]
    header: Vec<Header>,
    /// Where tile rows count from, if the source says it wrongly
    #[arg(long, ignore_case = true)]
    scheme: Option<Scheme>,
    /// The CRS of files: a code, a name, WKT, PROJJSON or a PROJ string. SOURCE= aims it at one of them
    #[arg(long, value_name = "[SOURCE=]CODE")]
    crs: Vec<PerSource<Crs>>,
    /// The column of longitudes or eastings, by name or by number from 1
    #[arg(long, value_name = "[SOURCE=]FIELD", requires = "y")]
    x: Vec<PerSource<String>>,
    /// The column of latitudes or northings
    #[arg(long, value_name = "[SOURCE=]FIELD", requires = "x")]
    y: Vec<PerSource<String>>,
    /// The geometry column, if a table has several
    #[arg(long, value_name = "[SOURCE=]FIELD")]
    geometry: Vec<PerSource<String>>,
    /// The encoding of text that is not Unicode, such as windows-1252 or gbk
    #[arg(long, value_name = "[SOURCE=]NAME")]
    encoding: Vec<PerSource<TextEncoding>>,
    /// Which way round the world the long edges of lines and polygons run [default: auto]
    #[arg(long, ignore_case = true)]
    edges: Option<Edges>,
    /// The most that a view fetches of a remote layer; beyond that it shows an overview [default: 32MB]
    #[arg(long, value_name = "BYTES", value_parser = parse_budget)]
    fetch_limit: Option<u64>,
    /// A computed field, such as 'speed=miles / hours' or 'file=filename'; repeatable
    #[arg(long, value_name = "NAME=EXPR")]
    field: Vec<ComputedField>,
    /// A table whose columns the layer takes on; repeatable
    #[arg(long, value_name = "FILE", requires = "on")]
    join: Vec<OsString>,
    /// The keys of that join: the layer's field or an expression, and the table's column if its name differs
    #[arg(long, value_name = "LEFT=RIGHT", requires = "join")]
    on: Vec<String>,
}

impl SourceArguments {
    /// The options that are aimed at no source in particular.
    pub fn options(&self) -> SourceOptions {
        self.options_for(&SourceName::World)
    }

    pub fn options_for(&self, name: &SourceName) -> SourceOptions {
        SourceOptions {
            headers: self.header.clone(),
            scheme: self.scheme,
            layers: self.layer.clone(),
            crs: PerSource::pick(&self.crs, name),
            x: PerSource::pick(&self.x, name),
            y: PerSource::pick(&self.y, name),
            geometry: PerSource::pick(&self.geometry, name),
            encoding: PerSource::pick(&self.encoding, name),
            edges: self.edges,
            fetch_limit: self.fetch_limit,
            ..Default::default()
        }
    }

    /// The sources that `arguments` name, each with its options. Similar files are joined, unless different
    /// options are aimed at them.
    /// Options may also be aimed at `others`. Projects are left out.
    pub fn sources(&self, arguments: &[OsString], others: &[OsString]) -> Result<Vec<SourceEntry>, Error> {
        let names: Vec<_> =
            arguments.iter().map(SourceName::from).filter(|name| project::path_of(name).is_none()).collect();
        let all: Vec<_> =
            names.iter().cloned().chain(others.iter().chain(&self.join).map(SourceName::from)).collect();
        let columns = [&self.x, &self.y, &self.geometry].into_iter().flatten().map(|option| &option.target);
        let encodings = self.encoding.iter().map(|option| &option.target);
        let targets: Vec<_> =
            self.crs.iter().map(|option| &option.target).chain(columns).chain(encodings).flatten().collect();
        if let Some(stray) = targets.iter().find(|target| !all.iter().any(|name| is_named(name, target))) {
            return Err(Error::usage(format!(
                "an option is aimed at '{stray}', which is none of the sources"
            )));
        }
        let targeted_by =
            |name: &SourceName| targets.iter().map(|target| is_named(name, target)).collect::<Vec<_>>();
        let alike = names.chunk_by(|a, b| targeted_by(a) == targeted_by(b));
        let with_options = |names: &[SourceName]| {
            let options = self.options_for(&names[0]);
            mapsieve_sources::group(names.to_vec())
                .into_iter()
                .map(move |name| SourceEntry::new(name, options.clone(), Role::Data))
        };
        let mut sources: Vec<_> = alike.flat_map(with_options).collect();
        self.add_fields(&mut sources)?;
        Ok(sources)
    }

    /// Gives the joins and the computed fields to the data that has the fields for them, or else to all.
    fn add_fields(&self, sources: &mut [SourceEntry]) -> Result<(), Error> {
        if self.join.len() != self.on.len() {
            return Err(Error::usage("each --join needs one --on"));
        } else if self.join.is_empty() && self.field.is_empty() {
            return Ok(());
        }
        let join = |(table, keys): (&OsString, &String)| {
            let (left, right) = keys.rsplit_once('=').unwrap_or((keys, keys));
            let table = SourceName::from(table);
            let encoding = PerSource::pick(&self.encoding, &table);
            Join { table, layer_key: left.trim().into(), table_key: right.trim().into(), encoding }
        };
        let extended = |source: &SourceEntry| {
            let mut options = source.options.clone();
            options.added.joins.extend(self.join.iter().zip(&self.on).map(join));
            options.added.computed.extend(self.field.iter().cloned());
            options
        };
        let mut data: Vec<_> = sources.iter_mut().filter(|source| source.role == Role::Data).collect();
        // Standard input can be read only once.
        let fits = |source: &&mut SourceEntry| {
            data.len() == 1
                || source.name == SourceName::Stdin
                || mapsieve_sources::open(&source.name, &extended(source)).is_ok()
        };
        let fitting: Vec<_> = data.iter().map(fits).collect();
        for (source, _) in
            data.iter_mut().zip(&fitting).filter(|&(_, &fits)| fits || !fitting.contains(&true))
        {
            source.options = extended(source);
        }
        Ok(())
    }

    /// The project among `arguments`.
    pub fn project(&self, arguments: &[OsString]) -> Result<Option<Document>, Error> {
        let names: Vec<_> = arguments.iter().map(SourceName::from).collect();
        match names.iter().filter_map(project::path_of).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [path] => {
                let mut project = project::open(path, &self.header)?;
                for source in &mut project.sources {
                    source.options.fetch_limit = self.fetch_limit.or(source.options.fetch_limit);
                }
                self.add_fields(if names.len() == 1 { &mut project.sources } else { &mut [] })?;
                Ok(Some(project))
            }
            _ => Err(Error::usage("pass one project at most")),
        }
    }

    /// The data sources of a project, or else the one source, which may be many similar files.
    pub fn data(&self, arguments: &[OsString], others: &[OsString]) -> Result<Vec<SourceEntry>, Error> {
        match (self.project(arguments)?, self.sources(arguments, others)?) {
            (None, sources) if sources.len() == 1 => Ok(sources),
            (None, sources) if let Some(list) = as_url_list(&sources) => Ok(vec![list]),
            (Some(project), sources) if sources.is_empty() => Ok(data_of(project, &self.layer)),
            _ => Err(Error::usage("pass one source, or files of one format with the same options")),
        }
    }

    /// The source of a command that takes only one.
    pub fn one_source(&self, arguments: &[OsString], others: &[OsString]) -> Result<SourceEntry, Error> {
        only_source(self.data(arguments, others)?, "--layer")
    }

    /// A second source of a command, such as its areas, which gets only the options that are aimed at it.
    pub fn other_source(&self, argument: &OsString, layers: &[String]) -> Result<SourceEntry, Error> {
        if let Some(project) = self.project(std::slice::from_ref(argument))? {
            return only_source(data_of(project, layers), "--area-layer");
        }
        let name = SourceName::from(argument);
        let options = SourceOptions {
            layers: layers.into(),
            crs: PerSource::at(&self.crs, &name),
            x: PerSource::at(&self.x, &name),
            y: PerSource::at(&self.y, &name),
            geometry: PerSource::at(&self.geometry, &name),
            encoding: PerSource::at(&self.encoding, &name),
            edges: self.edges,
            ..Default::default()
        };
        Ok(SourceEntry::new(name, options, Role::Data))
    }
}

/// Opens a source that is about to be read through, and says so if that is going to fetch much.
pub fn open_to_read(name: &SourceName, options: &SourceOptions) -> Result<Source, Error> {
    let source = mapsieve_sources::open(name, options)?;
    if let Source::Files(layers) = &source {
        layers
            .iter()
            .filter_map(|layer| cost_of(layer, options))
            .for_each(|cost| note(&format!("{name}: {cost}")));
    }
    Ok(source)
}

/// Joins sources into one if all are URLs with the same options.
fn as_url_list(sources: &[SourceEntry]) -> Option<SourceEntry> {
    let first = sources.first()?;
    let url = |source: &SourceEntry| match &source.name {
        SourceName::Url(url) if source.options == first.options => Some(format!("{url}\n")),
        _ => None,
    };
    let list: String = sources.iter().map(url).collect::<Option<_>>()?;
    let title =
        format!("{}+{}", Path::new(&first.name.to_string()).file_stem()?.display(), sources.len() - 1);
    Some(SourceEntry::new(SourceName::Inline { title, json: list.into() }, first.options.clone(), Role::Data))
}

/// The project's data sources that may have one of `layers`, limited to those.
fn data_of(project: Document, layers: &[String]) -> Vec<SourceEntry> {
    let mut sources = project.sources;
    sources.retain(|source| source.role == Role::Data);
    let has = |source: &SourceEntry| {
        layers.iter().any(|layer| source.layers.contains_key(layer) || is_named(&source.name, layer))
    };
    if sources.iter().any(has) {
        sources.retain(has);
    }
    for source in sources.iter_mut().filter(|_| !layers.is_empty()) {
        source.options.layers = layers.into();
    }
    sources
}

fn only_source(sources: Vec<SourceEntry>, layer_flag: &str) -> Result<SourceEntry, Error> {
    let named = |source: SourceEntry| {
        (source.layers.keys().next().cloned().unwrap_or_else(|| source.name.title()), source)
    };
    mapsieve_query::only_layer(sources.into_iter().map(named), layer_flag).map(|(_, source)| source)
}

/// A value for every source, or as `SOURCE=VALUE` for one.
#[derive(Clone)]
struct PerSource<T> {
    target: Option<String>,
    value: T,
}

impl<T: FromStr> FromStr for PerSource<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        // Both a path and a definition of a CRS may have equals signs of their own.
        let definition = text
            .find("+proj=")
            .or(text.find("+init="))
            .or(text.find(['[', '{']).filter(|_| text.ends_with([']', '}'])));
        Ok(match text[..definition.unwrap_or(text.len())].rfind('=') {
            Some(at) => Self { target: Some(text[..at].into()), value: text[at + 1..].parse()? },
            None => Self { target: None, value: text.parse()? },
        })
    }
}

impl<T: Clone> PerSource<T> {
    /// The last value that is aimed at the source.
    fn at(all: &[Self], name: &SourceName) -> Option<T> {
        let option =
            all.iter().rfind(|option| option.target.as_ref().is_some_and(|target| is_named(name, target)));
        option.map(|option| option.value.clone())
    }

    /// The last value that is aimed at the source, or else the last that is aimed at none.
    fn pick(all: &[Self], name: &SourceName) -> Option<T> {
        Self::at(all, name)
            .or_else(|| all.iter().rfind(|option| option.target.is_none()).map(|option| option.value.clone()))
    }
}

/// A source answers to what was typed, and a file also to its name with or without the extension.
fn is_named(name: &SourceName, target: &str) -> bool {
    let is_file = |path: &Path| {
        path.ends_with(target) || [path.file_stem(), path.file_prefix()].contains(&Some(target.as_ref()))
    };
    match name {
        SourceName::Path(path) => is_file(path),
        SourceName::Group(paths) => paths.iter().any(|path| is_file(path)),
        SourceName::Url(url) => url == target || is_file(Path::new(&name.to_string())),
        SourceName::Piped { title, .. } => title == target,
        SourceName::Stdin => target == "-" || target == "stdin",
        SourceName::World | SourceName::Demo(_) | SourceName::Inline { .. } => false,
    }
}
