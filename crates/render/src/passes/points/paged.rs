//! Running a kernel over what lies in several pages.

use mapsieve_analysis::CodePages;
use mapsieve_compute::gpu::{Buffer, Gpu, Kernel, Shader, gpu_struct};
use mapsieve_core::Result;

gpu_struct! {
    pub struct PointPage {
        /// The first item of a page of positions or leaves, and how many it has room for.
        first: u32,
        count: u32,
        /// The first chunk of a page of codes or tones, and how many it has.
        first_coded: u32,
        coded: u32,
    }
}

pub(super) struct Use {
    pub kernel: Kernel,
    pub uniform: Buffer,
    pub page: usize,
    /// The page of codes, and its number of chunks.
    pub codes: Option<(wgpu::Buffer, u32)>,
    settings: PointPage,
}

/// A use of one kernel for each page, or for each pair of a page and a page of codes.
pub(super) struct PerPage {
    shader: Shader,
    pub uses: Vec<Use>,
}

impl PerPage {
    pub fn new(shader: Shader) -> Self {
        Self { shader, uses: Vec::new() }
    }

    /// `own` gives a page's `first` and `count`.
    pub fn resize(
        &mut self,
        gpu: &Gpu,
        pages: usize,
        own: impl Fn(u32) -> [u32; 2],
        codes: Option<&CodePages>,
    ) -> Result<()> {
        let spans: Vec<_> = match codes {
            Some(codes) => codes
                .pages
                .iter()
                .map(|(buffer, range)| (Some((wgpu::Buffer::clone(buffer), range[1])), *range))
                .collect(),
            None => vec![(None, [0, u32::MAX])],
        };
        // Bind groups would keep the pages that were given up alive.
        if pages * spans.len() < self.uses.len() {
            self.uses.clear();
        }
        for index in 0..pages * spans.len() {
            let (page, (codes, [first_coded, chunks])) =
                (index / spans.len(), spans[index % spans.len()].clone());
            let [first, count] = own(page as u32);
            let settings = PointPage { first, count, first_coded, coded: chunks };
            if let Some(known) = self.uses.get_mut(index) {
                if known.settings != settings {
                    gpu.write(&known.uniform, &[settings]);
                }
                (known.page, known.codes, known.settings) = (page, codes, settings);
            } else {
                let (kernel, uniform) = (Kernel::new(gpu, &self.shader), gpu.uniform("page", &settings)?);
                self.uses.push(Use { kernel, uniform, page, codes, settings });
            }
        }
        Ok(())
    }
}
