//! Assembling WGSL: constants and structs from Rust, then each imported file once, then the file.
//!
//! A line `//import shared/name` imports a file. Where there are `name_subgroup` and
//! `name_portable` instead, it imports the one that suits the device.

use std::collections::BTreeMap;
use std::fmt::Write;

use mapsieve_shaders::FILES;

use super::device::Caps;
use super::{Gpu, GpuStruct};

#[derive(Clone)]
pub struct Shader {
    pub name: &'static str,
    constants: BTreeMap<String, u32>,
    prelude: String,
    parts: Vec<&'static str>,
}

impl Shader {
    /// `name` is a path under `shaders/`, without its suffix.
    pub fn new(name: &'static str) -> Self {
        Self { name, constants: BTreeMap::new(), prelude: String::new(), parts: Vec::new() }
    }

    /// It takes the place of an earlier one of that name.
    pub fn constant(mut self, name: &str, value: u32) -> Self {
        self.constants.insert(name.into(), value);
        self
    }

    pub fn alias(mut self, name: &str, wgsl_type: &str) -> Self {
        _ = writeln!(self.prelude, "alias {name} = {wgsl_type};");
        self
    }

    /// Adds a file that defines functions which the shader leaves open.
    pub fn with(mut self, part: &'static str) -> Self {
        self.parts.push(part);
        self
    }

    pub fn declare<T: GpuStruct>(mut self) -> Self {
        _ = writeln!(self.prelude, "{}", T::wgsl());
        self
    }

    /// `edited` files take the place of the embedded ones.
    pub(super) fn source(&self, caps: Caps, edited: &BTreeMap<&str, String>) -> Source {
        let mut source = Source { text: self.prelude.clone(), files: Vec::new(), imported: Vec::new() };
        for (name, value) in self.clone().constant("GRID_WIDTH", caps.grid_width).constants {
            _ = writeln!(source.text, "const {name} = {value}u;");
        }
        for name in self.parts.iter().chain([&self.name]) {
            source.append(name, caps, edited);
        }
        source
    }
}

pub(super) struct Source {
    pub text: String,
    /// Each with the byte at which it starts.
    pub files: Vec<(&'static str, usize)>,
    imported: Vec<&'static str>,
}

impl Source {
    /// An import of a file that does not exist is left to fail where it is used.
    fn append(&mut self, name: &str, caps: Caps, edited: &BTreeMap<&str, String>) {
        let variant = if caps.subgroups { "_subgroup" } else { "_portable" };
        let file = FILES.iter().find(|file| file.0 == name || file.0.strip_suffix(variant) == Some(name));
        let Some(&(name, embedded)) = file.filter(|file| !self.imported.contains(&file.0)) else { return };
        self.imported.push(name);
        let text = edited.get(name).map_or(embedded, String::as_str);
        for import in text.lines().filter_map(|line| line.strip_prefix("//import ")) {
            self.append(import.trim(), caps, edited);
        }
        self.files.push((name, self.text.len()));
        self.text.push_str(text);
    }

    /// The file and its line for a line of the whole, both counted from 1.
    pub fn place_of(&self, line: u32) -> Option<String> {
        let mut starts =
            self.files.iter().map(|&(name, start)| (name, self.text[..start].lines().count() as u32));
        starts
            .rfind(|&(_, before)| before < line)
            .map(|(name, before)| format!("{name}.wgsl:{}", line - before))
    }
}

impl Gpu {
    pub(super) fn embedded_module(&self, name: &str, source: String) -> wgpu::ShaderModule {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(name),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        // A counter on every loop keeps drivers from unrolling it. Tests keep the counters.
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: cfg!(debug_assertions),
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        #[expect(unsafe_code, reason = "wgpu's only way to drop loop counters")]
        // SAFETY: the shaders are the embedded ones, in which every loop ends. Bounds checks stay on.
        unsafe {
            self.device.create_shader_module_trusted(descriptor, checks)
        }
    }
}
