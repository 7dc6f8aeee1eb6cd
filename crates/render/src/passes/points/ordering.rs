//! Puts any number of points in Morton order: the host partitions them into pages by key, and the GPU sorts
//! each page.

use mapsieve_compute::gpu::{Gpu, PassTimer};
use mapsieve_compute::spatial::{CPU_WINS_BELOW, KeyBits, Quadtree};
use mapsieve_core::{Result, trace};
use mapsieve_geo::{Position, Rect, morton};
use mapsieve_mesh::PointRun;
use rayon::prelude::*;

/// What sorting a page takes of the budget.
const SORT_BYTES_PER_POINT: u64 = 64;

/// A page takes a few milliseconds, so that frames and the driver's watchdog get their turn.
const MAX_PAGE_POINTS: u64 = 1 << 23;

/// A page that the host sorts fits a core's cache.
const HOST_PAGE_POINTS: usize = 1 << 18;

const SAMPLES_PER_PAGE: usize = 1024;

/// A run, and the number that is added to its ids.
pub type Numbered<'a> = (u32, &'a PointRun);

struct Page<'a> {
    positions: &'a mut [Position],
    ids: &'a mut [u32],
}

/// Points grouped by page, and the size of each page.
struct Partitioned {
    positions: Vec<Position>,
    ids: Vec<u32>,
    sizes: Vec<usize>,
}

/// Sorts the points of all `runs`, and returns them with their ids. It blocks, so it belongs on a worker.
pub fn in_morton_order(gpu: &Gpu, runs: &[Numbered<'_>]) -> Result<(Vec<Position>, Vec<u32>)> {
    let _span = trace::span("put points in Morton order");
    let fitting =
        (gpu.free_bytes() / 2 / SORT_BYTES_PER_POINT).min(gpu.caps.binding_bytes / 8).min(MAX_PAGE_POINTS);
    let len: usize = runs.iter().map(|(_, run)| run.positions.len()).sum();
    let on_gpu = gpu.prefers_device_sort() && len.min(fitting as usize) >= CPU_WINS_BELOW;
    sort_in_pages(on_gpu.then_some(gpu), runs, if on_gpu { fitting as usize } else { HOST_PAGE_POINTS })
}

/// Joins runs that are in Morton order already, and returns their points and ids.
pub fn joined(runs: &[Numbered<'_>]) -> (Vec<Position>, Vec<u32>) {
    let Partitioned { positions, ids, .. } = partition(runs, &[]);
    (positions, ids)
}

pub(super) fn sort_in_pages(
    gpu: Option<&Gpu>,
    runs: &[Numbered<'_>],
    page_points: usize,
) -> Result<(Vec<Position>, Vec<u32>)> {
    let len: usize = runs.iter().map(|(_, run)| run.positions.len()).sum();
    // Pages come out a little uneven, so they are planned a little short.
    let Partitioned { mut positions, mut ids, sizes } =
        partition(runs, &splitters(runs, len, len.div_ceil(page_points - page_points / 8)));
    let pages = split_into(&mut positions, &sizes)
        .zip(split_into(&mut ids, &sizes))
        .map(|(positions, ids)| Page { positions, ids });
    // Many equal keys overfill a page, and are quickly sorted on the host.
    let (for_gpu, mut for_host): (Vec<_>, Vec<_>) =
        pages.partition(|page| gpu.is_some() && (1..=page_points).contains(&page.positions.len()));
    if let Some(gpu) = gpu {
        for mut page in for_gpu {
            match sort_on_gpu(gpu, &mut page) {
                // Frames have taken the memory in the meantime.
                Err(error) if error.is_too_large() => for_host.push(page),
                sorted => sorted?,
            }
        }
        gpu.trim();
    }
    for_host.into_par_iter().for_each(sort_on_host);
    Ok((positions, ids))
}

fn sort_on_host(Page { positions, ids }: Page<'_>) {
    if positions.is_sorted_by_key(|&at| morton::encode(at)) {
        return;
    }
    let mut pairs: Vec<_> = positions.iter().zip(&*ids).map(|(&at, &id)| (morton::encode(at), id)).collect();
    pairs.par_sort_unstable();
    for ((at, id), (key, sorted_id)) in positions.iter_mut().zip(ids).zip(pairs) {
        (*at, *id) = (morton::decode(key), sorted_id);
    }
}

fn sort_on_gpu(gpu: &Gpu, Page { positions, ids }: &mut Page<'_>) -> Result<()> {
    let len = positions.len() as u32;
    let (input, mut tree) =
        (gpu.upload("positions", positions)?, Quadtree::new(gpu, len, Rect::WORLD, KeyBits::Wide, 0)?);
    let (mut encoder, mut timer) = (gpu.encoder(), PassTimer::new(gpu)?);
    tree.encode_timed(&mut encoder, &mut timer, &input);
    trace::add_load(std::time::Instant::now(), &timer.finish(gpu, encoder)?.spans);
    if gpu.verifies {
        tree.verify()?;
    }
    // The order is a third of the bytes that the sorted columns are.
    let order = gpu.read::<u32>(tree.rows(), len)?;
    let sorted: Vec<_> =
        order.into_par_iter().map(|from| (positions[from as usize], ids[from as usize])).collect();
    (&mut **positions, &mut **ids, sorted).into_par_iter().for_each(|(at, id, point)| (*at, *id) = point);
    Ok(())
}

/// The keys at which each of `pages` but the first starts.
fn splitters(runs: &[Numbered<'_>], len: usize, pages: usize) -> Vec<u64> {
    let step = (len / (pages.max(1) * SAMPLES_PER_PAGE)).max(1);
    let mut keys: Vec<_> = runs
        .iter()
        .flat_map(|(_, run)| run.positions.iter().step_by(step))
        .map(|&at| morton::encode(at))
        .collect();
    keys.par_sort_unstable();
    (1..pages).map(|page| keys[page * keys.len() / pages]).collect()
}

/// Groups the points into the pages that start at `splitters`, keeping their order within each page.
fn partition(runs: &[Numbered<'_>], splitters: &[u64]) -> Partitioned {
    let page_of = |at: Position| {
        let key = morton::encode(at);
        splitters.partition_point(|&splitter| splitter <= key)
    };
    let pages = splitters.len() + 1;
    let batches: Vec<_> = runs.chunks(runs.len().div_ceil(4 * rayon::current_num_threads()).max(1)).collect();
    let count = |batch: &&[Numbered<'_>]| {
        let mut counts = vec![0; pages];
        batch.iter().flat_map(|(_, run)| &run.positions).for_each(|&at| counts[page_of(at)] += 1);
        counts
    };
    let counts: Vec<_> = batches.par_iter().map(count).collect();
    let shares: Vec<_> = (0..pages).flat_map(|page| counts.iter().map(move |counts| counts[page])).collect();
    let len = shares.iter().sum();
    let (mut positions, mut ids) = (vec![[0; 2]; len], vec![0; len]);
    let mut outputs: Vec<Vec<_>> = batches.iter().map(|_| Vec::new()).collect();
    for (index, (positions, ids)) in
        split_into(&mut positions, &shares).zip(split_into(&mut ids, &shares)).enumerate()
    {
        outputs[index % batches.len()].push(positions.iter_mut().zip(ids));
    }
    batches.par_iter().zip(outputs).for_each(|(batch, mut outputs)| {
        for (first, run) in *batch {
            for (&at, id_in_run) in run.positions.iter().zip(&run.ids) {
                if let Some((place, id)) = outputs[page_of(at)].next() {
                    (*place, *id) = (at, first + id_in_run);
                }
            }
        }
    });
    let sizes = (0..pages).map(|page| counts.iter().map(|counts| counts[page]).sum()).collect();
    Partitioned { positions, ids, sizes }
}

fn split_into<'a, T>(mut rest: &'a mut [T], sizes: &[usize]) -> impl Iterator<Item = &'a mut [T]> {
    sizes.iter().filter_map(move |&size| rest.split_off_mut(..size))
}
