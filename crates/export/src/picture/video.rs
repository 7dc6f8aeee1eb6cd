//! A tour as numbered PNG files, or as MP4 through ffmpeg. Every frame waits for its data, and one is held at a time.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;

use glam::UVec2;
use mapsieve_core::{Error, Progress, Result};
use mapsieve_document::{Decorations, Edit};
use mapsieve_engine::tour::{Leg, Tour};
use mapsieve_engine::{LabelFade, Viewer};
use mapsieve_io::atomic_file::{AtomicFile, AtomicFolder};
use mapsieve_render::draw::Image;

use super::Poster;
use super::poster::write_png;

#[derive(Clone, Copy)]
pub struct VideoOptions<'a> {
    pub destination: &'a Path,
    pub poster: Poster,
    pub frames_per_second: u32,
}

/// Flies a tour and writes its frames. Returns their number.
pub fn record_video(
    viewer: &mut Viewer,
    tour: &mut Tour,
    options: VideoOptions<'_>,
    progress: &Progress,
) -> Result<u64> {
    let VideoOptions { destination, poster, frames_per_second } = options;
    let is_video = mapsieve_io::has_extension(destination, &["mp4"]);
    let of_output = |error: Error| error.about(format_args!("cannot write {}", destination.display()));
    let mut sink = if is_video {
        Encoder::start(options).map(FrameSink::Video)
    } else {
        AtomicFolder::beside(destination, is_frame).map(FrameSink::Frames)
    }
    .map_err(of_output)?;
    let frames = tour.frames(frames_per_second);
    progress.total.store(frames.clone().count() as u64, Relaxed);
    viewer.engine.label_fade = LabelFade::Exact;
    let (mut picture, mut at_rest) = (Image { size: poster.size, pixels: Vec::new() }, None);
    for (index, (leg, seconds)) in (0_u64..).zip(frames) {
        progress.check()?;
        if at_rest != Some(leg.to) {
            // Layers and columns that come with the view have to be posed too.
            pose(viewer, tour, leg, seconds);
            poster.load(viewer, |_| ())?;
            pose(viewer, tour, leg, seconds);
            picture = poster
                .image(viewer, index as f64 / f64::from(frames_per_second))
                .map_err(|error| error.about(format_args!("on the way to stop {}", leg.to + 1)))?;
            let is_still = seconds >= leg.seconds && !viewer.engine.is_animated();
            at_rest = is_still.then_some(leg.to);
        }
        sink.add(index, &picture).map_err(of_output)?;
        progress.done.store(index + 1, Relaxed);
    }
    match sink {
        FrameSink::Frames(folder) => folder.publish(),
        FrameSink::Video(encoder) => encoder.finish(),
    }
    .map_err(of_output)?;
    Ok(progress.total.load(Relaxed))
}

/// Sets the camera, the layers and the caption for so many `seconds` into a leg.
fn pose(viewer: &mut Viewer, tour: &mut Tour, leg: Leg, seconds: f64) {
    let decorations = Decorations {
        caption: tour.caption(leg, seconds),
        has_date: true,
        ..viewer.document().decorations.clone()
    };
    let layers = tour.layer_edits(&viewer.engine, leg, seconds);
    viewer.apply_all(
        [Edit::SetCamera(leg.camera(seconds)), Edit::SetDecorations(decorations)].into_iter().chain(layers),
    );
}

fn is_frame(name: &str) -> bool {
    name.strip_prefix("frame-")
        .and_then(|rest| rest.strip_suffix(".png"))
        .is_some_and(|number| number.parse::<u64>().is_ok())
}

enum FrameSink {
    Frames(AtomicFolder),
    Video(Encoder),
}

impl FrameSink {
    fn add(&mut self, index: u64, picture: &Image) -> Result<()> {
        match self {
            Self::Video(encoder) => encoder.add(picture),
            Self::Frames(folder) => {
                let mut file =
                    BufWriter::new(File::create(folder.path().join(format!("frame-{index:06}.png")))?);
                write_png(&mut file, Poster { size: picture.size, scale: 1.0, part_side: None }, |rows| {
                    Ok(rows.write_all(picture.pixels.as_flattened())?)
                })?;
                Ok(file.flush()?)
            }
        }
    }
}

struct Encoder {
    ffmpeg: ChildGuard,
    /// What ffmpeg prints goes to a file, since a full pipe would stop ffmpeg.
    stderr: File,
    atomic_file: AtomicFile,
}

/// Kills a process when it is dropped.
struct ChildGuard(Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

const FOLDER_ADVICE: &str = "or name a folder to get PNG frames";

fn cannot_start(cause: std::io::Error) -> Error {
    Error::io("ffmpeg does not start").caused_by(cause).with_advice(format!("install it, {FOLDER_ADVICE}"))
}

/// The first H.264 encoder in ffmpeg's list, with its options. Left to itself, a build without libx264 would write
/// a format that browsers do not play.
fn choose_encoder(listed: &str) -> Result<&'static str> {
    const ENCODERS: [&str; 4] =
        ["libx264 -crf 18", "h264_videotoolbox -b:v 20M", "libopenh264 -b:v 20M", "h264_mf -b:v 20M"];
    let is_listed = |encoder: &&str| {
        listed.lines().any(|line| line.split_whitespace().nth(1) == encoder.split(' ').next())
    };
    let error = || {
        Error::io("this ffmpeg has no H.264 encoder")
            .with_advice(format!("install one with libx264, {FOLDER_ADVICE}"))
    };
    ENCODERS.into_iter().find(is_listed).ok_or_else(error)
}

impl Encoder {
    fn start(VideoOptions { destination, poster, frames_per_second }: VideoOptions<'_>) -> Result<Self> {
        let (atomic_file, stderr, UVec2 { x, y }) =
            (AtomicFile::beside(destination)?, tempfile::tempfile()?, poster.size);
        let listed = Command::new("ffmpeg").args(["-v", "error", "-encoders"]).stdin(Stdio::null()).output();
        let encoder = choose_encoder(&String::from_utf8_lossy(&listed.map_err(cannot_start)?.stdout))?;
        let options = format!(
            "-v error -y -f rawvideo -pix_fmt rgba -s {x}x{y} -r {frames_per_second} -i - \
             -vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709 -colorspace bt709 \
             -pix_fmt yuv420p -c:v {encoder} -movflags +faststart -f mp4"
        );
        let mut command = Command::new("ffmpeg");
        command.args(options.split_whitespace()).arg(std::path::absolute(atomic_file.path())?);
        let ffmpeg = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?)
            .spawn()
            .map_err(cannot_start)?;
        Ok(Self { ffmpeg: ChildGuard(ffmpeg), stderr, atomic_file })
    }

    fn add(&mut self, picture: &Image) -> Result<()> {
        let written =
            self.ffmpeg.0.stdin.iter_mut().try_for_each(|pipe| pipe.write_all(picture.pixels.as_flattened()));
        written.or_else(|cause| self.wait().and(Err(Error::io(cause))))
    }

    fn wait(&mut self) -> Result<()> {
        if self.ffmpeg.0.wait()?.success() {
            return Ok(());
        }
        let mut text = String::new();
        self.stderr.rewind()?;
        (&self.stderr).take(2000).read_to_string(&mut text)?;
        Err(Error::io(format!("ffmpeg failed: {}", text.lines().next().unwrap_or_default())))
    }

    fn finish(mut self) -> Result<()> {
        self.wait()?;
        self.atomic_file.publish()
    }
}

#[cfg(test)]
mod tests {
    use super::choose_encoder;

    #[test]
    fn an_ffmpeg_without_libx264_uses_another_h264_encoder_or_none() {
        let lgpl = " V....D mpeg4   MPEG-4 part 2\n V....D libopenh264   OpenH264, unlike libx264\n";
        assert_eq!(choose_encoder(lgpl).unwrap(), "libopenh264 -b:v 20M");
        assert!(
            choose_encoder(" V....D mpeg4   MPEG-4 part 2\n").unwrap_err().to_string().contains("no H.264")
        );
    }
}
