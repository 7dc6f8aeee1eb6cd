//! Assembling WGSL: constants and structs from Rust, then each imported file once, then the file.
//!
//! A line `//import shared/name` imports a file. `shared/lanes` resolves to the subgroup or the
//! portable version, whichever suits the device.

use std::fmt::Write;

use super::device::Caps;
use super::{Gpu, GpuStruct};

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../shaders/", $name, ".wgsl")))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "passes/accumulate",
    "passes/compact_points",
    "passes/compact_shapes",
    "passes/cull_chunks",
    "passes/flag_points",
    "passes/flag_shapes",
    "passes/measure_density",
    "passes/write_arguments",
    "primitives/clear",
    "primitives/copy",
    "primitives/scan",
    "primitives/scan_reduce",
    "render/density",
    "render/fills",
    "render/lines",
    "render/markers",
    "render/points",
    "shared/bit_tile",
    "shared/disc",
    "shared/grid",
    "shared/lanes_portable",
    "shared/lanes_subgroup",
    "shared/shape_draw",
    "shared/work",
];

#[derive(Clone)]
pub struct Shader {
    pub(super) name: &'static str,
    prelude: String,
}

impl Shader {
    /// `name` is a path under `shaders/`, without its suffix.
    pub fn new(name: &'static str) -> Self {
        Self { name, prelude: String::new() }
    }

    pub fn constant(mut self, name: &str, value: u32) -> Self {
        _ = writeln!(self.prelude, "const {name} = {value}u;");
        self
    }

    pub fn declare<T: GpuStruct>(mut self) -> Self {
        _ = writeln!(self.prelude, "{}", T::wgsl());
        self
    }

    pub(super) fn source(&self, caps: Caps) -> String {
        let mut source = self.clone().constant("GRID_WIDTH", caps.grid_width).prelude;
        append(self.name, caps, &mut Vec::new(), &mut source);
        source
    }
}

fn append(name: &'static str, caps: Caps, done: &mut Vec<&'static str>, source: &mut String) {
    let name = match name {
        "shared/lanes" if caps.subgroups => "shared/lanes_subgroup",
        "shared/lanes" => "shared/lanes_portable",
        name => name,
    };
    if done.contains(&name) {
        return;
    }
    done.push(name);
    let (_, text) =
        FILES.iter().find(|file| file.0 == name).unwrap_or_else(|| panic!("shader {name} is not embedded"));
    for import in text.lines().filter_map(|line| line.strip_prefix("//import ")) {
        append(import, caps, done, source);
    }
    source.push_str(text);
}

impl Gpu {
    pub(crate) fn shader_module(&self, shader: &Shader) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(shader.source(self.caps).into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(shader.name), source };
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

#[cfg(test)]
mod tests {
    #[test]
    fn every_shader_file_is_embedded() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders");
        let files = walkdir::WalkDir::new(&root).min_depth(2).sort_by_file_name().into_iter();
        let found: Vec<_> = files.map(|file| file.unwrap().into_path()).collect();
        let embedded: Vec<_> =
            super::FILES.iter().map(|(name, _)| root.join(name).with_extension("wgsl")).collect();
        assert_eq!(found, embedded);
    }
}
