//! One picture, drawn in parts if it is large. Culling, labels and shades are those of the whole, so no seam shows.

use std::io::Write;
use std::path::Path;

use glam::UVec2;
use image::codecs::jpeg::{JpegEncoder, PixelDensity};
use mapsieve_core::wording::worded;
use mapsieve_core::{Error, ErrorKind, Result};
use mapsieve_engine::{Engine, Severity, Viewer};
use mapsieve_io::atomic_file::write_atomically;
use mapsieve_render::draw::{Frame, FrameStats, Image};
use mapsieve_render::passes::points::HistogramPass;

/// Up to so many pixels a side, a picture is drawn at once if the budget has room to spare.
const WHOLE_SIDE: u32 = 4096;
const PART_SIDE: u32 = 2048;

/// Bytes that a pixel may take: its samples, and the counters of a layer that is coloured by a field.
const PIXEL_BYTES: u64 = 80;

/// Logical pixels by which parts overlap, so that each has the whole of any cell of points that it shows.
const OVERLAP: f64 = 64.0;

/// A JPEG is held in memory whole.
const MAX_JPEG_SIDE: u32 = 20_000;
const JPEG_QUALITY: u8 = 92;

#[derive(Clone, Copy)]
pub struct Poster {
    /// In physical pixels.
    pub size: UVec2,
    pub scale: f64,
    /// The side of the parts in pixels. By default it follows from the budget.
    pub part_side: Option<u32>,
}

impl Poster {
    pub const EXTENSIONS: [&str; 3] = ["png", "jpg", "jpeg"];

    /// A logical pixel is a 96th of an inch.
    pub const LOGICAL_DPI: f64 = 96.0;

    fn side(self, viewer: &Viewer) -> u32 {
        let affordable = ((viewer.gpu.budget() / 2 / PIXEL_BYTES).isqrt() as u32).clamp(256, PART_SIDE);
        let fits = self.size.max_element() <= WHOLE_SIDE
            && (affordable == PART_SIDE || self.size.max_element() <= PART_SIDE);
        self.part_side.unwrap_or(if fits { WHOLE_SIDE } else { affordable })
    }

    pub fn is_one_part(self, viewer: &Viewer) -> bool {
        self.size.max_element() <= self.side(viewer)
    }

    /// Loads what it shows, and shows `watch` the engine as it fills.
    pub fn load(self, viewer: &mut Viewer, watch: impl Fn(&Engine)) -> Result<()> {
        viewer.renderer.resize(self.size.min(UVec2::splat(self.side(viewer))))?;
        viewer.load_watched(self.size, self.scale, watch).map(drop)
    }

    /// Writes a PNG or, if the name says so, a JPEG.
    pub fn save(
        self,
        viewer: &mut Viewer,
        path: &Path,
        check: impl FnOnce(&Viewer) -> Result<()>,
    ) -> Result<FrameStats> {
        // What goes wrong in drawing is no fault of the file's.
        let mut drawn = Err(Error::cancelled());
        let written = write_atomically(path, |file| {
            let is_jpeg = mapsieve_io::has_extension(path, &Self::EXTENSIONS[1..]);
            drawn =
                if is_jpeg { self.write_jpeg(viewer, file, check) } else { self.write(viewer, file, check) }?;
            drawn.as_ref().map(drop).map_err(|_| Error::cancelled())
        });
        match written {
            Err(error) if *error.kind() != ErrorKind::Cancelled => Err(error),
            _ => drawn,
        }
    }

    /// Writes it as PNG. The outer error is the output's, and the inner one the drawing's.
    pub fn write(
        self,
        viewer: &mut Viewer,
        output: impl Write,
        check: impl FnOnce(&Viewer) -> Result<()>,
    ) -> Result<Result<FrameStats>> {
        let mut drawn = Err(Error::cancelled());
        let written = write_png(output, self, |rows| {
            let mut taken = Ok(());
            drawn = self.draw(viewer, 0.0, |band| {
                taken = rows.write_all(band.pixels.as_flattened()).map_err(Error::io);
                taken.clone().map_err(|_| Error::cancelled())
            });
            drawn = drawn.clone().and_then(|stats| check(viewer).map(|()| stats));
            taken.and(drawn.as_ref().map(drop).map_err(|_| Error::cancelled()))
        });
        match written {
            Err(error) if *error.kind() != ErrorKind::Cancelled => Err(error),
            _ => Ok(drawn),
        }
    }

    /// As [`Self::write`]. JPEG has no transparency, so that becomes white.
    fn write_jpeg(
        self,
        viewer: &mut Viewer,
        output: impl Write,
        check: impl FnOnce(&Viewer) -> Result<()>,
    ) -> Result<Result<FrameStats>> {
        if self.size.max_element() > MAX_JPEG_SIDE {
            return Err(Error::usage(format!("a JPEG may be up to {MAX_JPEG_SIDE} pixels a side"))
                .with_advice("write a PNG"));
        }
        let mut rgb = Vec::new();
        let over_white = |[color @ .., alpha]: [u8; 4]| {
            color.map(|channel| 255 - (u32::from(255 - channel) * u32::from(alpha) / 255) as u8)
        };
        let drawn = self.draw(viewer, 0.0, |band| {
            rgb.extend(band.pixels.into_iter().flat_map(over_white));
            Ok(())
        });
        let drawn = drawn.and_then(|stats| check(viewer).map(|()| stats));
        if drawn.is_ok() {
            let mut encoder = JpegEncoder::new_with_quality(output, JPEG_QUALITY);
            encoder.set_pixel_density(PixelDensity::dpi((self.scale * Self::LOGICAL_DPI).round() as u16));
            encoder
                .encode(&rgb, self.size.x, self.size.y, image::ExtendedColorType::Rgb8)
                .map_err(Error::io)?;
        }
        Ok(drawn)
    }

    pub fn image(self, viewer: &mut Viewer, seconds: f64) -> Result<Image> {
        let mut pixels = Vec::new();
        self.draw(viewer, seconds, |band| {
            pixels.extend(band.pixels);
            Ok(())
        })?;
        Ok(Image { size: self.size, pixels })
    }

    /// Hands over bands of whole rows from the top down. Returns the counts of the whole.
    fn draw(
        self,
        viewer: &mut Viewer,
        seconds: f64,
        take: impl FnMut(Image) -> Result<()>,
    ) -> Result<FrameStats> {
        // A legend of counts names the greatest, which only a frame can tell.
        if viewer.document().decorations.has_legend {
            self.load(viewer, |_| ())?;
            if viewer.engine.legends(None).iter().any(|block| block.legend.is_none())
                && viewer.engine.has_points()
            {
                viewer.engine.legend_frame = Some(self.draw_bands(viewer, seconds, |_| Ok(()))?);
            }
        }
        let drawn = self.draw_bands(viewer, seconds, take);
        viewer.engine.legend_frame = None;
        drawn
    }

    fn draw_bands(
        self,
        viewer: &mut Viewer,
        seconds: f64,
        mut take: impl FnMut(Image) -> Result<()>,
    ) -> Result<FrameStats> {
        let side = self.side(viewer);
        if self.is_one_part(viewer) {
            let stats = viewer.draw_frame(self.size, self.scale, |frame| Frame { seconds, ..frame })?;
            ensure_complete(&viewer.engine)?;
            return take(viewer.renderer.read_picture()?).map(|()| stats);
        }
        let steps = |length: u32| (0..length).step_by(side as usize);
        let corners = || steps(self.size.y).flat_map(|y| steps(self.size.x).map(move |x| UVec2::new(x, y)));
        let (mut whole, _) = self.draw_part(viewer, UVec2::ZERO, side, HistogramPass::First, seconds)?;
        if viewer.engine.counts_on_cpu() {
            return Err(Error::usage(worded(
                "a picture in parts needs its points on the GPU; raise --gpu-budget",
                "a picture of this size needs its points on the GPU; choose a smaller one",
            )));
        }
        for corner in corners().skip(1).filter(|_| viewer.engine.has_points()).collect::<Vec<_>>() {
            let (stats, _) = self.draw_part(viewer, corner, side, HistogramPass::Add, seconds)?;
            for (((_, all), (_, part)), kind) in
                whole.layers.iter_mut().zip(stats.layers).zip(stats.submitted)
            {
                all.plotted += part.plotted;
                all.peak = all.peak.max(part.peak);
                // Thinned markers are found part by part, and those in an overlap count twice.
                all.drawn += if kind.are_points && part.drawn < part.survivors { part.drawn } else { 0 };
            }
        }
        let mut pixels = Vec::new();
        for corner in corners() {
            let extent = (self.size - corner).min(UVec2::splat(side));
            let (_, within) = self.draw_part(viewer, corner, side, HistogramPass::Reuse, seconds)?;
            let part = viewer.renderer.read_picture()?;
            pixels.resize(self.size.x as usize * extent.y as usize, [0; 4]);
            let rows = part.pixels.chunks(part.size.x as usize).skip(within.y as usize);
            for (whole, row) in pixels.chunks_mut(self.size.x as usize).zip(rows) {
                whole[corner.x as usize..][..extent.x as usize]
                    .copy_from_slice(&row[within.x as usize..][..extent.x as usize]);
            }
            if corner.x + extent.x == self.size.x {
                take(Image { size: extent.with_x(self.size.x), pixels: std::mem::take(&mut pixels) })?;
            }
        }
        Ok(whole)
    }

    /// Draws one part with its overlap. Returns its counts, and the pixel at which the part itself starts.
    fn draw_part(
        self,
        viewer: &mut Viewer,
        corner: UVec2,
        side: u32,
        histogram_pass: HistogramPass,
        seconds: f64,
    ) -> Result<(FrameStats, UVec2)> {
        let overlap = UVec2::splat((OVERLAP * self.scale) as u32);
        let (start, end) = (corner.saturating_sub(overlap), (corner + side + overlap).min(self.size));
        let interior = [corner, (corner + side).min(self.size)];
        let stats = viewer.draw_frame(self.size, self.scale, |frame| Frame {
            part_corner: start,
            part_size: end - start,
            interior,
            histogram_pass,
            seconds,
            ..frame
        })?;
        ensure_complete(&viewer.engine).map(|()| (stats, corner - start))
    }
}

/// Fails if the map lacks something that it should show.
fn ensure_complete(engine: &Engine) -> Result<()> {
    engine.problems().into_iter().next().map_or(Ok(()), Err)?;
    let gaps = engine.notices().into_iter().filter(|notice| notice.severity == Severity::Incomplete);
    let causes: Vec<_> = gaps.map(|notice| notice.text).collect();
    if causes.is_empty() {
        Ok(())
    } else {
        Err(Error::io(format!("{}. No picture was written.", causes.join("; "))))
    }
}

/// Writes a PNG whose rows `fill` supplies.
pub(super) fn write_png(
    output: impl Write,
    Poster { size, scale, .. }: Poster,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut encoder = png::Encoder::new(output, size.x, size.y);
    encoder.set_color(png::ColorType::Rgba);
    let per_metre = (scale * Poster::LOGICAL_DPI / 0.0254).round() as u32;
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    let mut writer = encoder.write_header().map_err(Error::io)?;
    let mut rows = writer.stream_writer_with_size(1 << 20).map_err(Error::io)?;
    fill(&mut rows)?;
    rows.finish().map_err(Error::io)?;
    writer.finish().map_err(Error::io)
}
