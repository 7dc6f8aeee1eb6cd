//! Render pipelines. All of them pull their vertices from storage and blend premultiplied colour.

use mapsieve_compute::gpu::{Bindings, Compiled, Gpu, Shader};

use super::canvas::FORMAT;

pub type Pipeline = Compiled<wgpu::RenderPipeline>;

pub fn pipeline(gpu: &Gpu, shader: &Shader, samples: u32) -> Pipeline {
    gpu.compile(shader, |module| create(gpu, shader.name, module, samples))
}

fn create(gpu: &Gpu, name: &str, module: &wgpu::ShaderModule, samples: u32) -> wgpu::RenderPipeline {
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
        multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
        multiview_mask: None,
        cache: None,
    })
}

/// One use of a pipeline, which keeps its bind group.
pub struct BoundPipeline {
    pipeline: wgpu::RenderPipeline,
    bindings: Bindings,
}

impl BoundPipeline {
    pub fn new(gpu: &Gpu, compiled: &Pipeline) -> Self {
        let pipeline = compiled.pipeline.clone();
        Self { bindings: Bindings::new(gpu, compiled, pipeline.get_bind_group_layout(0)), pipeline }
    }

    pub fn draw(
        &mut self,
        pass: &mut wgpu::RenderPass<'_>,
        buffers: &[&wgpu::Buffer],
        arguments: &wgpu::Buffer,
        offset: usize,
    ) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, self.bindings.group(buffers), &[]);
        pass.draw_indirect(arguments, offset as u64);
    }
}
