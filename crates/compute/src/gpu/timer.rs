//! GPU time of passes, from timestamps on their boundaries.

use mapsieve_core::Result;
use mapsieve_core::stats::Percentiles;
use mapsieve_core::trace::Pass;

use super::{Buffer, Download, Gpu};

const MAX_PASSES: u32 = 32;

/// The GPU times of one submission, in milliseconds. A time is `None` where the device did not measure it.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    pub passes: Vec<(&'static str, Option<f64>)>,
    /// The passes that were measured, with their starts.
    pub spans: Vec<Pass>,
    /// The time from the start of the first pass to the end of the last, gaps included.
    pub total: Option<f64>,
}

impl Timings {
    /// For each pass of the last of `samples`, its times in all of them.
    pub fn percentiles<'a>(
        samples: &(impl Iterator<Item = &'a Self> + Clone),
    ) -> Vec<(&'static str, Option<Percentiles>)> {
        let Some(last) = samples.clone().last() else { return Vec::new() };
        let times = |name| samples.clone().filter_map(move |sample| sample.time_of(name));
        last.passes.iter().map(|&(name, _)| (name, Percentiles::of(times(name)))).collect()
    }

    pub fn time_of(&self, pass: &str) -> Option<f64> {
        self.passes.iter().find(|&&(name, _)| name == pass).and_then(|&(_, time)| time)
    }

    fn from_ticks(names: &[&'static str], ticks: &[[u64; 2]], nanoseconds_per_tick: f32) -> Self {
        // Some drivers leave zeros or swap a pair; that must not read as 0 ms.
        let span = |&[start, end]: &[u64; 2]| {
            (start > 0 && end > start).then(|| (end - start) as f64 * f64::from(nanoseconds_per_tick) / 1e6)
        };
        let origin = ticks.first().map_or(0, |first| first[0]);
        let placed = |(&name, ticks): (&&'static str, &[u64; 2])| {
            Some(Pass { name, start_ms: span(&[origin, ticks[0]]).unwrap_or(0.0), ms: span(ticks)? })
        };
        let times = (0..).map(|pass| ticks.get(pass).and_then(span));
        // Passes of one name, such as the draws before and after extrusions, count as one.
        let mut passes: Vec<(&str, Option<f64>)> = Vec::new();
        for (&name, time) in names.iter().zip(times) {
            match passes.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => *sum = sum.zip(time).map(|(sum, time)| sum + time),
                None => passes.push((name, time)),
            }
        }
        Self {
            spans: names.iter().zip(ticks).filter_map(placed).collect(),
            passes,
            total: ticks.first().zip(ticks.last()).and_then(|(first, last)| span(&[first[0], last[1]])),
        }
    }
}

struct Queries {
    set: wgpu::QuerySet,
    resolved: Buffer,
    download: Download,
}

/// Times the passes of one submission. Without timestamps it only names them.
pub struct PassTimer {
    queries: Option<Queries>,
    names: Vec<&'static str>,
    period: f32,
}

impl PassTimer {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut timer = Self::untimed();
        if gpu.caps.timestamps {
            let descriptor = wgpu::QuerySetDescriptor {
                label: Some("pass times"),
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MAX_PASSES,
            };
            let bytes = u64::from(MAX_PASSES) * 16;
            let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
            let resolved = gpu.buffer("pass times", bytes, usage)?;
            let set = gpu.device.create_query_set(&descriptor);
            timer.queries = Some(Queries { set, resolved, download: Download::new(gpu, bytes)? });
            timer.period = gpu.queue.get_timestamp_period();
        }
        Ok(timer)
    }

    pub fn untimed() -> Self {
        Self { queries: None, names: Vec::new(), period: 0.0 }
    }

    pub fn compute_pass<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        name: &'static str,
    ) -> wgpu::ComputePass<'a> {
        let timestamp_writes =
            self.add_pass(name).map(|(query_set, first)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes })
    }

    pub fn render_pass<'a>(
        &mut self,
        encoder: &'a mut wgpu::CommandEncoder,
        name: &'static str,
        target: wgpu::RenderPassColorAttachment<'_>,
        depth_stencil_attachment: Option<wgpu::RenderPassDepthStencilAttachment<'_>>,
    ) -> wgpu::RenderPass<'a> {
        let timestamp_writes =
            self.add_pass(name).map(|(query_set, first)| wgpu::RenderPassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            });
        let color_attachments = &[Some(target)];
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(name),
            color_attachments,
            depth_stencil_attachment,
            timestamp_writes,
            ..Default::default()
        })
    }

    /// Records the readback of the timestamps. Call it once the timed submission is complete: resolving
    /// earlier gives zeros on some devices.
    pub fn resolve(&mut self, encoder: &mut wgpu::CommandEncoder) {
        if let Some(Queries { set, resolved, download }) =
            self.queries.as_mut().filter(|_| !self.names.is_empty())
        {
            encoder.resolve_query_set(set, 0..2 * self.names.len() as u32, resolved, 0);
            download.copy(encoder, resolved, 0, 16 * self.names.len() as u64);
        }
    }

    /// The resolved times, once they have arrived. The timer is then ready for reuse.
    pub fn take(&mut self) -> Result<Option<Timings>> {
        let mut ticks = Vec::new();
        if let Some(Queries { download, .. }) = &mut self.queries
            && !self.names.is_empty()
            && !download.take(self.names.len(), &mut ticks)?
        {
            return Ok(None);
        }
        Ok(Some(Timings::from_ticks(&std::mem::take(&mut self.names), &ticks, self.period)))
    }

    /// Submits the timed work, and waits for its times.
    pub fn finish(mut self, gpu: &Gpu, encoder: wgpu::CommandEncoder) -> Result<Timings> {
        gpu.finish(encoder)?;
        let mut encoder = gpu.encoder();
        self.resolve(&mut encoder);
        gpu.finish(encoder)?;
        Ok(self.take()?.unwrap_or_default())
    }

    /// Adds a pass, and returns where its two timestamps go.
    fn add_pass(&mut self, name: &'static str) -> Option<(&wgpu::QuerySet, u32)> {
        self.names.push(name);
        self.queries.as_ref().map(|queries| (&queries.set, 2 * (self.names.len() as u32 - 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero_and_reversed_pairs_are_unknown() {
        let ticks = [[1000, 501_000], [0, 0], [9, 5], [7, 7], [600_000, 1_001_000]];
        let timings = Timings::from_ticks(&["a", "b", "c", "d", "e"], &ticks, 2.0);
        let times: Vec<_> = timings.passes.iter().map(|&(_, time)| time).collect();
        assert_eq!(times, [Some(1.0), None, None, None, Some(0.802)]);
        assert_eq!(timings.total, Some(2.0));
    }
}
