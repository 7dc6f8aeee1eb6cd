//! Render pipelines. All of them pull their vertices from storage and blend premultiplied colour.

use mapsieve_compute::gpu::{Bindings, Gpu, Pending, Shader};

use super::canvas::{DEPTH_FORMAT, FORMAT, HEAT_FORMAT, SAMPLES};

pub type Pipeline = Pending<wgpu::RenderPipeline>;

/// What a pipeline draws into.
#[derive(Clone, Copy)]
pub enum Target {
    /// The picture, with so many samples for each pixel.
    Color(u32),
    /// The picture and its depths, or else the depths alone.
    Depth {
        has_color: bool,
    },
    Heat,
}

pub fn pipeline(gpu: &Gpu, shader: &Shader, target: Target) -> Pipeline {
    let name = shader.name;
    gpu.compile(shader, move |device, module| create(device, name, module, target))
}

fn create(
    device: &wgpu::Device,
    name: &str,
    module: &wgpu::ShaderModule,
    target: Target,
) -> wgpu::RenderPipeline {
    let (format, samples, has_color) = match target {
        Target::Color(samples) => (FORMAT, samples, true),
        Target::Depth { has_color } => (FORMAT, SAMPLES, has_color),
        Target::Heat => (HEAT_FORMAT, 1, true),
    };
    let depth_stencil = matches!(target, Target::Depth { .. }).then(|| wgpu::DepthStencilState {
        format: DEPTH_FORMAT,
        depth_write_enabled: Some(true),
        depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
        stencil: wgpu::StencilState::default(),
        bias: wgpu::DepthBiasState::default(),
    });
    let target = wgpu::ColorTargetState {
        format,
        blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        write_mask: if has_color { wgpu::ColorWrites::ALL } else { wgpu::ColorWrites::empty() },
    };
    let options = wgpu::PipelineCompilationOptions::default;
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(name),
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: options(), buffers: &[] },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: options(),
            targets: &[Some(target)],
        }),
        primitive: wgpu::PrimitiveState::default(),
        depth_stencil,
        multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
        multiview_mask: None,
        cache: None,
    })
}

/// One use of a pipeline, which keeps its bind group.
pub struct BoundPipeline {
    compiled: Pipeline,
    bindings: Bindings,
}

impl BoundPipeline {
    pub fn new(gpu: &Gpu, compiled: &Pipeline) -> Self {
        Self { bindings: Bindings::new(gpu), compiled: compiled.clone() }
    }

    pub fn draw(
        &mut self,
        pass: &mut wgpu::RenderPass<'_>,
        buffers: &[&wgpu::Buffer],
        arguments: &wgpu::Buffer,
        offset: usize,
    ) {
        pass.set_pipeline(&self.compiled.pipeline);
        pass.set_bind_group(
            0,
            self.bindings.group(&self.compiled, wgpu::RenderPipeline::get_bind_group_layout, buffers),
            &[],
        );
        pass.draw_indirect(arguments, offset as u64);
    }
}
