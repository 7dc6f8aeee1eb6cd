//! Labels, plates and raster tiles. They are few, so the host lists them and nothing is culled.

use std::collections::HashMap;
use std::ops::Range;

use mapsieve_compute::gpu::{Buffer, Gpu, Shader};
use mapsieve_core::Result;
use mapsieve_labels::SpriteShape;

use super::atlas::Atlas;
use super::pipeline::{Pipeline, Target, pipeline};
use super::quad::Quad;
use super::scene::{Content, Form, Frame, Scene};
use super::tables::Tables;
use crate::passes::ViewTransform;

/// Quads of one layer that sample one image.
struct Draw {
    layer: usize,
    image: wgpu::TextureView,
    quads: Range<u32>,
}

pub struct QuadRenderer {
    compiled: Pipeline,
    sampler: wgpu::Sampler,
    atlas: Atlas,
    buffer: Buffer,
    transform: Buffer,
    /// The bind group of each image of the last frame.
    groups: HashMap<wgpu::TextureView, wgpu::BindGroup>,
    /// The sizes of the buffers of quads and of tables in those groups. A buffer is only replaced by a larger one.
    bound: [u64; 2],
    draws: Vec<Draw>,
}

impl QuadRenderer {
    pub fn new(gpu: &Gpu, sample_count: u32) -> Result<Self> {
        let shader = Quad::declare_in(ViewTransform::declare_in(Shader::new("render/quads"), false));
        let linear = wgpu::FilterMode::Linear;
        let sampler =
            wgpu::SamplerDescriptor { mag_filter: linear, min_filter: linear, ..Default::default() };
        Ok(Self {
            compiled: pipeline(gpu, &shader, Target::Color(sample_count)),
            sampler: gpu.device.create_sampler(&sampler),
            atlas: Atlas::new(gpu)?,
            buffer: gpu.storage::<Quad>("labels and raster tiles", (gpu.budget() >> 16).min(1 << 14))?,
            transform: gpu.uniform("view transform", &ViewTransform::default())?,
            groups: HashMap::new(),
            bound: [0; 2],
            draws: Vec::new(),
        })
    }

    /// `heat` is the density of the scene's heatmaps, if it has any.
    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        scene: &Scene<'_>,
        frame: Frame,
        tables: &Tables,
        heat: Option<&wgpu::TextureView>,
    ) -> Result<()> {
        let sprites = scene.layers.iter().flat_map(|layer| match layer.content {
            Content::Sprites(sprites) => sprites,
            _ => &[],
        });
        let glyphs = sprites.filter_map(|sprite| match sprite.shape {
            SpriteShape::Glyph(glyph, _) => Some(glyph),
            _ => None,
        });
        self.atlas.hold(gpu, &glyphs)?;
        gpu.write(&self.transform, &[frame.transform()]);
        let mut quads = Vec::with_capacity(self.draws.last().map_or(0, |draw| draw.quads.end as usize + 256));
        self.draws.clear();
        for (index, layer) in scene.layers.iter().enumerate() {
            let mut end_draw = |image: &wgpu::TextureView, quads: &Vec<Quad>| {
                let quads = self.draws.last().map_or(0, |draw| draw.quads.end)..quads.len() as u32;
                if !quads.is_empty() {
                    self.draws.push(Draw { layer: index, image: image.clone(), quads });
                }
            };
            let first_texel = tables.start_of(layer.texels);
            match &layer.content {
                Content::Sprites(sprites) => {
                    quads.extend(
                        sprites
                            .iter()
                            .filter_map(|sprite| Quad::of_sprite(sprite, &self.atlas, frame, first_texel)),
                    );
                }
                Content::Patches(patches) => {
                    for patch in patches {
                        quads.extend(Quad::of_patch(patch, layer, frame, first_texel));
                        patch.image.inspect(|image| end_draw(&image.view, &quads));
                    }
                }
                Content::Picture(picture) => {
                    quads.push(Quad::covering(layer, frame, 0));
                    end_draw(picture, &quads);
                }
                _ if layer.form == Form::Heat => {
                    quads.push(Quad::covering(layer, frame, first_texel));
                    heat.inspect(|heat| end_draw(heat, &quads));
                }
                _ => {}
            }
            end_draw(&self.atlas.texture.view, &quads);
        }
        gpu.fill(&mut self.buffer, "labels and raster tiles", &quads)?;
        #[expect(clippy::mutable_key_type, reason = "views are hashed by identity")]
        let mut known = std::mem::take(&mut self.groups);
        let sizes = [self.buffer.size(), tables.buffer.size()];
        known.retain(|_, _| self.bound == sizes);
        self.bound = sizes;
        for Draw { image, .. } in &self.draws {
            let group = known.get(image).cloned().unwrap_or_else(|| self.bind(gpu, image, tables));
            self.groups.insert(image.clone(), group);
        }
        Ok(())
    }

    fn bind(&self, gpu: &Gpu, image: &wgpu::TextureView, tables: &Tables) -> wgpu::BindGroup {
        use wgpu::BindingResource::{Sampler, TextureView};
        let [quads, transform, tables] =
            [&self.buffer, &self.transform, &tables.buffer].map(|buffer| buffer.as_entire_binding());
        let resources = [quads, TextureView(image), Sampler(&self.sampler), transform, tables];
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries = &(0..).zip(resources).map(entry).collect::<Vec<_>>();
        let layout = &self.compiled.pipeline.get_bind_group_layout(0);
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some("quads"), layout, entries })
    }

    /// Draws the scene's `layer`th layer, and returns the number of draws.
    pub fn draw(&self, pass: &mut wgpu::RenderPass<'_>, layer: usize) -> u32 {
        pass.set_pipeline(&self.compiled.pipeline);
        let mut draws = 0;
        for Draw { image, quads, .. } in self.draws.iter().filter(|draw| draw.layer == layer) {
            pass.set_bind_group(0, &self.groups[image], &[]);
            pass.draw(6 * quads.start..6 * quads.end, 0..1);
            draws += 1;
        }
        draws
    }
}
