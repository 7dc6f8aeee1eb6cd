//! The textures that a frame is drawn into.

use glam::UVec2;
use mapsieve_compute::gpu::{Download, Gpu, Texture};
use mapsieve_core::Result;
use mapsieve_style::Color;

/// The picture's format. It is not sRGB, so colours blend as they are written, as in browsers.
pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// The format of the density of a style's heatmap. Wider floats cannot be blended everywhere.
pub const HEAT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R16Float;

/// Multisampling smooths the edges of fills. This is the one count above 1 that every adapter has.
pub const SAMPLES: u32 = 4;

const READ_BAND_ROWS: u32 = 64;

/// RGBA with straight alpha, top row first.
#[derive(PartialEq, Eq)]
pub struct Image {
    pub size: UVec2,
    pub pixels: Vec<[u8; 4]>,
}

#[cfg(any(test, feature = "testing"))]
impl Image {
    pub fn at(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels[(y * self.size.x + x) as usize]
    }
}

pub struct Canvas {
    pub size: UVec2,
    /// The resolved picture, with premultiplied alpha.
    pub picture: Texture,
    samples: Texture,
}

impl Canvas {
    pub fn new(gpu: &Gpu, size: UVec2) -> Result<Self> {
        use wgpu::TextureUsages as Usages;
        let what = format!("a picture of {}x{} pixels", size.x, size.y);
        gpu.check_capacity(&what, u64::from(size.x) * u64::from(size.y) * 4 * u64::from(1 + SAMPLES))?;
        let texture =
            |samples, usage| gpu.texture(&what, size, FORMAT, samples, Usages::RENDER_ATTACHMENT | usage);
        let picture = texture(1, Usages::TEXTURE_BINDING | Usages::COPY_SRC)?;
        Ok(Self { size, picture, samples: texture(SAMPLES, Usages::empty())? })
    }

    /// The first pass of a frame has a `background`.
    pub fn attachment(
        &self,
        background: Option<Color>,
        samples: u32,
        is_last: bool,
    ) -> wgpu::RenderPassColorAttachment<'_> {
        let clear = |background: Color| {
            let [r, g, b, a] = background.premultiplied(1.0).map(f64::from);
            wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a })
        };
        let resolves = samples > 1 && is_last;
        wgpu::RenderPassColorAttachment {
            view: if samples > 1 { &self.samples.view } else { &self.picture.view },
            depth_slice: None,
            resolve_target: resolves.then_some(&self.picture.view),
            ops: wgpu::Operations {
                load: background.map_or(wgpu::LoadOp::Load, clear),
                store: if resolves { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store },
            },
        }
    }

    /// Reads the picture back in bands, which take little of the budget.
    pub fn read(&self, gpu: &Gpu) -> Result<Image> {
        let pitch = self.size.x.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT / 4);
        let mut download = Download::new(gpu, u64::from(pitch * READ_BAND_ROWS) * 4)?;
        let mut image = Image { size: self.size, pixels: Vec::new() };
        for top in (0..self.size.y).step_by(READ_BAND_ROWS as usize) {
            let height = READ_BAND_ROWS.min(self.size.y - top);
            let mut encoder = gpu.encoder();
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch * 4), ..Default::default() };
            encoder.copy_texture_to_buffer(
                wgpu::TexelCopyTextureInfo {
                    origin: wgpu::Origin3d { x: 0, y: top, z: 0 },
                    ..self.picture.view.texture().as_image_copy()
                },
                wgpu::TexelCopyBufferInfo { buffer: download.staging(), layout },
                wgpu::Extent3d { width: self.size.x, height, depth_or_array_layers: 1 },
            );
            download.request(&encoder);
            let mut band = Vec::new();
            gpu.finish_download(encoder, &mut download, (pitch * height) as usize, &mut band)?;
            let pixels = band.chunks(pitch as usize).flat_map(|row| &row[..self.size.x as usize]);
            image.pixels.extend(pixels.copied().map(unpremultiply));
        }
        Ok(image)
    }
}

fn unpremultiply([red, green, blue, alpha]: [u8; 4]) -> [u8; 4] {
    if alpha == u8::MAX {
        return [red, green, blue, alpha];
    }
    let channel = |value: u8| {
        ((u32::from(value) * 255 + u32::from(alpha) / 2) / u32::from(alpha.max(1))).min(255) as u8
    };
    [channel(red), channel(green), channel(blue), alpha]
}
