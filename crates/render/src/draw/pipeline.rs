//! Render pipelines. All of them pull their vertices from storage and blend premultiplied colour.

use mapsieve_compute::gpu::{Bindings, Compiled, Gpu, Shader};

use super::canvas::{FORMAT, SAMPLES};

/// With its name.
pub type Pipeline = (&'static str, Compiled<wgpu::RenderPipeline>);

pub fn pipeline(gpu: &Gpu, shader: &Shader) -> Pipeline {
    (shader.name, gpu.compile(shader, |module| create(gpu, shader.name, module)))
}

fn create(gpu: &Gpu, name: &str, module: &wgpu::ShaderModule) -> wgpu::RenderPipeline {
    let target = wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        ..FORMAT.into()
    };
    let options = wgpu::PipelineCompilationOptions::default;
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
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
        depth_stencil: None,
        multisample: wgpu::MultisampleState { count: SAMPLES, ..Default::default() },
        multiview_mask: None,
        cache: None,
    })
}

/// One use of a pipeline, which keeps its bind group.
pub struct Brush {
    pipeline: wgpu::RenderPipeline,
    bindings: Bindings,
}

impl Brush {
    pub fn new(gpu: &Gpu, (name, Compiled { pipeline, bindings, .. }): &Pipeline) -> Self {
        Self {
            pipeline: pipeline.clone(),
            bindings: Bindings::new(gpu, name, pipeline.get_bind_group_layout(0), *bindings),
        }
    }

    pub fn draw(
        &mut self,
        pass: &mut wgpu::RenderPass<'_>,
        buffers: &[&wgpu::Buffer],
        arguments: &wgpu::Buffer,
        offset: u64,
    ) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, self.bindings.of(buffers), &[]);
        pass.draw_indirect(arguments, offset);
    }
}
