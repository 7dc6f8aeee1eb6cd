//! Shaders from a folder in place of the embedded ones. One that does not compile leaves the last good one running.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use mapsieve_core::{Error, Result};
use mapsieve_shaders::FILES;
use wgpu::naga;

use super::shader::Source;
use super::{Gpu, Shader};

#[derive(Default)]
pub(super) struct Edits {
    /// The files that differ from the embedded ones.
    texts: BTreeMap<&'static str, String>,
    version: u64,
    /// By the embedded source: the last edit of it that compiled, and its bindings.
    good: HashMap<String, (String, u32)>,
    problems: BTreeSet<String>,
    #[cfg(any(test, feature = "testing"))]
    assembled: BTreeSet<(Vec<&'static str>, String)>,
}

#[derive(Clone)]
pub struct Compiled<P> {
    pub pipeline: P,
    /// A bit for each binding that it uses. An edit may drop some.
    pub bindings: u32,
    /// Why it is not the latest edit.
    pub problem: Option<String>,
}

fn path_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension("wgsl")
}

/// Those that a folder may have.
pub fn shader_files(folder: &Path) -> Vec<PathBuf> {
    FILES.iter().map(|file| path_of(folder, file.0)).collect()
}

impl Gpu {
    /// Pipelines that are made from now on use the files that `folder` has.
    pub fn read_shaders(&self, folder: &Path) -> Result<()> {
        let mut texts = BTreeMap::new();
        for &(name, embedded) in FILES.iter().filter(|file| path_of(folder, file.0).exists()) {
            let path = path_of(folder, name);
            let text =
                std::fs::read_to_string(&path).map_err(|cause| Error::io(cause).about(path.display()))?;
            let text = text.trim_start_matches('\u{feff}');
            texts.insert(name, (text != embedded).then(|| format!("{text}\n")));
        }
        if texts.is_empty() {
            return Err(Error::usage(format!(
                "{}: it has no shaders; lay it out like mapsieve's own 'shaders' folder",
                folder.display()
            )));
        }
        let edits = &mut *self.edits.lock();
        edits.texts = texts.into_iter().filter_map(|(name, text)| Some((name, text?))).collect();
        edits.version += 1;
        edits.problems.clear();
        Ok(())
    }

    /// It rises when pipelines have to be made anew.
    pub fn shader_version(&self) -> u64 {
        self.edits.lock().version
    }

    pub fn shader_problems(&self) -> Vec<String> {
        self.edits.lock().problems.iter().cloned().collect()
    }

    pub(super) fn source_of(&self, shader: &Shader) -> Source {
        let source = shader.source(self.caps, &self.edits.lock().texts);
        #[cfg(any(test, feature = "testing"))]
        self.edits
            .lock()
            .assembled
            .insert((source.files.iter().map(|file| file.0).collect(), source.text.clone()));
        source
    }

    /// The files and the text of each that has been asked for.
    #[cfg(any(test, feature = "testing"))]
    pub fn assembled_shaders(&self) -> BTreeSet<(Vec<&'static str>, String)> {
        self.edits.lock().assembled.clone()
    }

    pub(super) fn report<P>(&self, compiled: &Compiled<P>) {
        self.edits.lock().problems.extend(compiled.problem.clone());
    }

    pub fn compile<P>(&self, shader: &Shader, create: impl Fn(&wgpu::ShaderModule) -> P) -> Compiled<P> {
        let (source, embedded) = (self.source_of(shader), shader.source(self.caps, &BTreeMap::new()).text);
        let edited = |text: &str| {
            let descriptor = wgpu::ShaderModuleDescriptor {
                label: Some(shader.name),
                source: wgpu::ShaderSource::Wgsl(text.into()),
            };
            create(&self.device.create_shader_module(descriptor))
        };
        let attempt = |bindings| {
            let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
            let pipeline = edited(&source.text);
            pollster::block_on(scope.pop())
                .map_or(Ok((pipeline, bindings)), |error| Err((None, error.to_string())))
        };
        let mut problem = None;
        if source.text == embedded {
            self.edits.lock().good.remove(&embedded);
        } else {
            match check(&source.text, &embedded).and_then(attempt) {
                Ok((pipeline, bindings)) => {
                    self.edits.lock().good.insert(embedded, (source.text, bindings));
                    return Compiled { pipeline, bindings, problem };
                }
                Err((line, message)) => {
                    let place = line
                        .and_then(|line| source.place_of(line))
                        .unwrap_or_else(|| format!("{}.wgsl", shader.name));
                    problem = Some(format!("{place}: {message}"));
                }
            }
        }
        let good = self.edits.lock().good.get(&embedded).cloned();
        let (pipeline, bindings) = match good {
            Some((text, bindings)) => (edited(&text), bindings),
            None => (create(&self.embedded_module(shader.name, embedded)), u32::MAX),
        };
        let compiled = Compiled { pipeline, bindings, problem };
        self.report(&compiled);
        compiled
    }
}

/// A line of the assembled source, if it is known, and what is wrong.
type Fault = (Option<u32>, String);

/// Returns the bindings that `text` uses. The host's side stays as it is, so they must be among those of `embedded`.
fn check(text: &str, embedded: &str) -> Result<u32, Fault> {
    let (own, allowed) = (bindings(text)?, bindings(embedded)?);
    own.iter().try_fold(0, |used, (binding, (kind, line))| match allowed.get(binding) {
        Some(known) if known.0 == *kind => Ok(used | 1 << binding.1),
        _ => Err((
            Some(*line),
            format!("the host binds nothing of this kind and size at binding {}", binding.1),
        )),
    })
}

/// By group and binding: its space and least size, and its line.
type Bound = BTreeMap<(u32, u32), ((naga::AddressSpace, u32), u32)>;

fn bindings(text: &str) -> Result<Bound, Fault> {
    let line = |location: Option<naga::SourceLocation>| location.map(|location| location.line_number);
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| (line(error.location(text)), error.message().to_owned()))?;
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all());
    let info = validator.validate(&module).map_err(|error| {
        let causes =
            std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |cause| cause.source());
        let innermost = error.spans().last().map(|(span, _)| span.location(text));
        (line(innermost), causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    })?;
    let is_used = |handle: naga::Handle<naga::GlobalVariable>| {
        (0..module.entry_points.len()).any(|entry| !info.get_entry_point(entry)[handle].is_empty())
    };
    let bound = module.global_variables.iter().filter(|&(handle, _)| is_used(handle)).filter_map(
        |(handle, variable)| {
            let (at, size) = (variable.binding?, module.types[variable.ty].inner.size(module.to_ctx()));
            Some((
                (at.group, at.binding),
                ((variable.space, size), module.global_variables.get_span(handle).location(text).line_number),
            ))
        },
    );
    Ok(bound.collect())
}
