//! Morton order for any number of points: dealt into pages by key on the host, each page sorted on the GPU.

use rayon::prelude::*;

use crate::error::Result;
use crate::geo::{Position, Rect, morton};
use crate::gpu::Gpu;
use crate::spatial::{CPU_WINS_BELOW, KeyBits, Quadtree};

/// What sorting a page takes of the budget.
const SORT_BYTES_PER_POINT: u64 = 64;

/// A page takes a few milliseconds, so that frames and the driver's watchdog get their turn.
const MAX_PAGE_POINTS: u64 = 1 << 23;

/// A page that the host sorts fits a core's cache.
const HOST_PAGE_POINTS: usize = 1 << 18;

const SAMPLES_PER_PAGE: usize = 1024;

/// The points of all `runs`. It blocks, so it belongs on a worker.
pub fn in_morton_order(gpu: &Gpu, runs: &[&[Position]]) -> Result<Vec<Position>> {
    let fitting =
        (gpu.free_bytes() / 2 / SORT_BYTES_PER_POINT).min(gpu.caps.binding_bytes / 8).min(MAX_PAGE_POINTS);
    let len: usize = runs.iter().map(|run| run.len()).sum();
    let on_gpu = !gpu.is_software() && len.min(fitting as usize) >= CPU_WINS_BELOW;
    sort_in_pages(on_gpu.then_some(gpu), runs, if on_gpu { fitting as usize } else { HOST_PAGE_POINTS })
}

pub(super) fn sort_in_pages(
    gpu: Option<&Gpu>,
    runs: &[&[Position]],
    page_points: usize,
) -> Result<Vec<Position>> {
    let len: usize = runs.iter().map(|run| run.len()).sum();
    // Pages come out a little uneven, so they are planned a little short.
    let (mut positions, sizes) =
        deal(runs, &splitters(runs, len, len.div_ceil(page_points - page_points / 8)));
    let pages = cut(&mut positions, &sizes);
    // Many equal keys overfill a page, and are quickly sorted on the host.
    let (for_gpu, mut for_host): (Vec<_>, Vec<_>) =
        pages.into_iter().partition(|page| gpu.is_some() && (1..=page_points).contains(&page.len()));
    if let Some(gpu) = gpu {
        for page in for_gpu {
            match sort_on_gpu(gpu, page) {
                // Frames have taken the room in the meantime.
                Err(crate::Error::TooLarge { .. }) => for_host.push(page),
                sorted => sorted?,
            }
        }
        gpu.trim();
    }
    for_host.into_par_iter().for_each(morton::sort);
    Ok(positions)
}

fn sort_on_gpu(gpu: &Gpu, page: &mut [Position]) -> Result<()> {
    let len = page.len() as u32;
    let (input, mut tree) =
        (gpu.upload("positions", page)?, Quadtree::new(gpu, len, Rect::WORLD, KeyBits::Wide, 0)?);
    gpu.run(|pass| (0..tree.steps()).for_each(|step| tree.record_step(pass, &input, step)))?;
    if gpu.verifies {
        tree.verify()?;
    }
    page.copy_from_slice(&gpu.read(tree.positions(), len)?);
    Ok(())
}

/// The keys at which each of `pages` but the first starts.
fn splitters(runs: &[&[Position]], len: usize, pages: usize) -> Vec<u64> {
    let step = (len / (pages.max(1) * SAMPLES_PER_PAGE)).max(1);
    let mut keys: Vec<_> =
        runs.iter().flat_map(|run| run.iter().step_by(step)).map(|&at| morton::encode(at)).collect();
    keys.par_sort_unstable();
    (1..pages).map(|page| keys[page * keys.len() / pages]).collect()
}

/// The points page by page, and each page's size.
fn deal(runs: &[&[Position]], splitters: &[u64]) -> (Vec<Position>, Vec<usize>) {
    let page_of = |at: Position| {
        let key = morton::encode(at);
        splitters.partition_point(|&splitter| splitter <= key)
    };
    let pages = splitters.len() + 1;
    let hands: Vec<_> = runs.chunks(runs.len().div_ceil(4 * rayon::current_num_threads()).max(1)).collect();
    let count = |hand: &&[&[Position]]| {
        let mut counts = vec![0; pages];
        hand.iter().copied().flatten().for_each(|&at| counts[page_of(at)] += 1);
        counts
    };
    let counts: Vec<_> = hands.par_iter().map(count).collect();
    let shares: Vec<_> = (0..pages).flat_map(|page| counts.iter().map(move |counts| counts[page])).collect();
    let mut positions = vec![[0; 2]; shares.iter().sum()];
    let mut rooms: Vec<Vec<_>> = hands.iter().map(|_| Vec::new()).collect();
    for (index, room) in cut(&mut positions, &shares).into_iter().enumerate() {
        rooms[index % hands.len()].push(room.iter_mut());
    }
    hands.par_iter().zip(rooms).for_each(|(hand, mut rooms)| {
        for &at in hand.iter().copied().flatten() {
            if let Some(place) = rooms[page_of(at)].next() {
                *place = at;
            }
        }
    });
    (positions, (0..pages).map(|page| counts.iter().map(|counts| counts[page]).sum()).collect())
}

fn cut<'a>(mut rest: &'a mut [Position], sizes: &[usize]) -> Vec<&'a mut [Position]> {
    sizes.iter().filter_map(|&size| rest.split_off_mut(..size)).collect()
}
