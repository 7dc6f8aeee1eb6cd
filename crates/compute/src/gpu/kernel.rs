//! Compute pipelines and their bind groups.

use super::{Gpu, Shader};

/// A bind group of buffers at bindings 0, 1, 2..., which is rebuilt only when they change.
pub struct Bindings {
    device: wgpu::Device,
    layout: wgpu::BindGroupLayout,
    label: &'static str,
    /// A bit for each binding that the layout has.
    used: u32,
    binding_bytes: u64,
    current: Option<(Vec<wgpu::Buffer>, wgpu::BindGroup)>,
}

impl Bindings {
    pub fn new(gpu: &Gpu, label: &'static str, layout: wgpu::BindGroupLayout, used: u32) -> Self {
        Self {
            device: gpu.device.clone(),
            layout,
            label,
            used,
            binding_bytes: gpu.caps.binding_bytes,
            current: None,
        }
    }

    pub fn of(&mut self, buffers: &[&wgpu::Buffer]) -> &wgpu::BindGroup {
        self.current.take_if(|(bound, _)| !bound.iter().eq(buffers.iter().copied()));
        let create = || {
            let entry = |(binding, &buffer): (u32, &'_ _)| {
                let size = wgpu::BufferSize::new(wgpu::Buffer::size(buffer).min(self.binding_bytes));
                wgpu::BindGroupEntry {
                    binding,
                    resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size }),
                }
            };
            let entries: Vec<_> =
                (0..).zip(buffers).filter(|(binding, _)| self.used >> binding & 1 == 1).map(entry).collect();
            let descriptor = wgpu::BindGroupDescriptor {
                label: Some(self.label),
                layout: &self.layout,
                entries: &entries,
            };
            (buffers.iter().copied().cloned().collect(), self.device.create_bind_group(&descriptor))
        };
        &self.current.get_or_insert_with(create).1
    }
}

/// One use of a compute shader. Kernels of the same source share their pipeline.
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    bindings: Bindings,
    grid_width: u32,
}

impl Kernel {
    pub fn new(gpu: &Gpu, shader: &Shader) -> Self {
        let create = |module: &wgpu::ShaderModule| {
            gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(shader.name),
                layout: None,
                module,
                entry_point: None,
                // Every kernel writes its workgroup memory before it reads it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        };
        let source = gpu.source_of(shader).text;
        let compiled =
            gpu.pipelines.lock().entry(source).or_insert_with(|| gpu.compile(shader, create)).clone();
        gpu.report(&compiled);
        Self {
            bindings: Bindings::new(
                gpu,
                shader.name,
                compiled.pipeline.get_bind_group_layout(0),
                compiled.bindings,
            ),
            pipeline: compiled.pipeline,
            grid_width: gpu.caps.grid_width,
        }
    }

    /// Runs at least `groups` workgroups, folded into rows; see `shared/grid.wgsl`.
    pub fn run(&mut self, pass: &mut wgpu::ComputePass<'_>, buffers: &[&wgpu::Buffer], groups: u32) {
        self.bind(pass, buffers);
        pass.dispatch_workgroups(groups.min(self.grid_width), groups.div_ceil(self.grid_width), 1);
    }

    /// Runs exactly `groups` workgroups, at most 65,535, in one row.
    pub fn run_row(&mut self, pass: &mut wgpu::ComputePass<'_>, buffers: &[&wgpu::Buffer], groups: u32) {
        self.bind(pass, buffers);
        pass.dispatch_workgroups(groups, 1, 1);
    }

    fn bind(&mut self, pass: &mut wgpu::ComputePass<'_>, buffers: &[&wgpu::Buffer]) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, self.bindings.of(buffers), &[]);
    }
}
