//! Textures that count against the budget.

use glam::UVec2;
use mapsieve_core::{Error, Result};
use wgpu::{TextureFormat, TextureUsages};

use super::{Gpu, Reservation};

pub struct Texture {
    pub view: wgpu::TextureView,
    _reservation: Reservation,
}

impl Gpu {
    pub fn texture(
        &self,
        what: &str,
        size: UVec2,
        format: TextureFormat,
        sample_count: u32,
        usage: TextureUsages,
    ) -> Result<Texture> {
        let limit = self.device.limits().max_texture_dimension_2d;
        if size.max_element() > limit {
            return Err(Error::gpu(format!("{what} is too large: this adapter allows {limit} to a side")));
        }
        let descriptor = wgpu::TextureDescriptor {
            label: Some(what),
            size: extent(size),
            mip_level_count: 1,
            sample_count,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
        };
        let bytes = u64::from(size.x) * u64::from(size.y) * u64::from(texel_bytes(format) * sample_count);
        let (texture, reservation) =
            self.allocate(what, bytes, || self.device.create_texture(&descriptor))?;
        let view = texture.create_view(&wgpu::TextureViewDescriptor::default());
        Ok(Texture { view, _reservation: reservation })
    }

    /// Makes a texture that the host writes and shaders read.
    pub fn image(&self, what: &str, size: UVec2, format: TextureFormat) -> Result<Texture> {
        self.texture(what, size, format, 1, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST)
    }

    pub fn write_texels(&self, image: &Texture, [corner, size]: [UVec2; 2], texels: &[u8]) {
        let (texture, origin) = (image.view.texture(), wgpu::Origin3d { x: corner.x, y: corner.y, z: 0 });
        let bytes_per_row = Some(size.x * texel_bytes(texture.format()));
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        let target = wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() };
        self.queue.write_texture(target, texels, layout, extent(size));
    }
}

fn extent(size: UVec2) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 }
}

fn texel_bytes(format: TextureFormat) -> u32 {
    format.block_copy_size(None).unwrap_or(4)
}
