//! Tiles that are images.

use std::io::Cursor;

use glam::UVec2;
use image::{ImageFormat, ImageReader};
use mapsieve_core::{Error, Result};

/// The name of the one layer of a set of images.
pub const RASTER_LAYER: &str = "raster";

const MAX_SIDE: u32 = 4096;

pub struct TileImage {
    pub size: UVec2,
    /// Premultiplied RGBA.
    pub texels: Vec<u8>,
}

/// The format of a tile's image, or `None` if the tile is no image.
pub fn image_format(bytes: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Avif, Jpeg, Png, WebP};
    image::guess_format(bytes).ok().filter(|format| [Png, Jpeg, WebP, Avif].contains(format))
}

pub fn image_width(bytes: &[u8]) -> Option<u32> {
    TileImage::decode(bytes, image_format(bytes)?).ok().map(|image| image.size.x)
}

impl TileImage {
    pub fn decode(bytes: &[u8], format: ImageFormat) -> Result<Self> {
        if format == ImageFormat::Avif {
            return Err(
                Error::malformed("it holds AVIF tiles").with_advice("mapsieve draws PNG, JPEG and WebP")
            );
        }
        let (mut reader, mut limits) =
            (ImageReader::with_format(Cursor::new(bytes), format), image::Limits::default());
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
        reader.limits(limits);
        let image = reader.decode().map_err(|cause| match cause {
            image::ImageError::Limits(_) => {
                Error::malformed(format!("its image is over {MAX_SIDE} pixels a side"))
            }
            cause => Error::malformed("its image is damaged").caused_by(cause),
        })?;
        let (size, mut texels) = (UVec2::new(image.width(), image.height()), image.into_rgba8().into_raw());
        let (rgba, _) = texels.as_chunks_mut::<4>();
        for [color @ .., alpha] in rgba.iter_mut().filter(|texel| texel[3] < 255) {
            *color = color.map(|channel| ((u32::from(channel) * u32::from(*alpha) + 127) / 255) as u8);
        }
        (!texels.is_empty())
            .then_some(Self { size, texels })
            .ok_or_else(|| Error::malformed("its image is empty"))
    }
}
