//! Every public item of the library. A changed signature or a lost trait stops this file from compiling.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::process::ExitCode;
use std::sync::LazyLock;

use bytemuck::Pod;
use mapsieve::primitives::{Compact, Gather, KeyType, Order, Scan, Sort};
use mapsieve::spatial::{Binning, KeyBits, LonLat, Neighbour, Node, Quadtree, Rect, Thinning, TileGrid};
use mapsieve::{Error, Gpu, GpuOptions, Result};
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, CommandEncoder, Device, Queue};

type Lists<T> = Result<Vec<Vec<T>>>;
type PlaceOf = fn(u32) -> LonLat;
type Pair = [u32; 2];

// It reads the arguments of its process, so the tests of the command line are the ones that call it.
const _: fn() -> ExitCode = mapsieve::run;

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
const _: fn(Result<u8, String>) -> std::result::Result<u8, String> = |result| result;

const _: fn(&GpuOptions) -> Result<Gpu> = Gpu::new;
const _: fn(Device, Queue, u64) -> Gpu = Gpu::from_device;
const _: fn(&Gpu) -> &Device = Gpu::device;
const _: fn(&Gpu) -> &Queue = Gpu::queue;
const _: fn(&Gpu, &Buffer, u32) -> Result<Vec<Node>> = Gpu::read::<Node>;
const _: fn(&Gpu) -> u64 = Gpu::used_bytes;
const _: fn(&Gpu) = Gpu::trim;

const _: fn(&Gpu, u32) -> Result<Scan> = Scan::new;
const _: fn(&mut Scan, &mut CommandEncoder, &Buffer, &Buffer) -> Result<()> = Scan::encode;
const _: fn(&Scan, &Buffer, &Buffer) -> Result<()> = Scan::verify;

const _: fn(&Gpu, u32, Order) -> Result<Compact> = Compact::new;
const _: fn(Compact, u32, u32) -> Compact = Compact::with_arguments;
const _: fn(&mut Compact, &mut CommandEncoder, &Buffer, &Buffer, &Buffer) -> Result<()> = Compact::encode;
const _: fn(&Compact) -> &Buffer = Compact::arguments;

const _: fn(&Gpu, u32, KeyType) -> Result<Sort> = Sort::new;
const _: fn(&mut Sort, &mut CommandEncoder, &Buffer) -> Result<()> = Sort::encode;
const _: fn(&Sort) -> usize = Sort::steps;
const _: fn(&mut Sort, &mut CommandEncoder, &Buffer, usize) -> Result<()> = Sort::encode_step;
const _: [fn(&Sort) -> &Buffer; 2] = [Sort::keys, Sort::indices];
const _: fn(&Sort, &Buffer) -> Result<()> = Sort::verify;

const _: fn(&Gpu, u32, u32) -> Result<Gather> = Gather::new;
const _: fn(&mut Gather, &mut CommandEncoder, &Buffer, &Buffer, &Buffer) -> Result<()> = Gather::encode;

const _: fn(LonLat) -> [u32; 2] = LonLat::position;
const _: fn(LonLat, LonLat) -> f64 = LonLat::metres_to;
const _: fn(&str) -> Result<LonLat, String> = str::parse::<LonLat>;
const _: fn(&[[u32; 2]]) -> Rect = Rect::around;

const _: fn(&Gpu, u32, Rect, KeyBits, u32) -> Result<Quadtree> = Quadtree::new;
const _: fn(&Gpu, &[Pair], KeyBits, u32) -> Result<Quadtree> = Quadtree::build;
const _: fn(&mut Quadtree, &mut CommandEncoder, &Buffer) -> Result<()> = Quadtree::encode;
const _: fn(&Quadtree) -> usize = Quadtree::steps;
const _: fn(&mut Quadtree, &mut CommandEncoder, &Buffer, usize) -> Result<()> = Quadtree::encode_step;
const _: [fn(&Quadtree) -> &Buffer; 4] =
    [Quadtree::positions, Quadtree::rows, Quadtree::nodes, Quadtree::arguments];
const _: fn(&Quadtree) -> Result<()> = Quadtree::verify;
const _: fn(&Quadtree, &[Rect]) -> Lists<u32> = Quadtree::in_boxes;
const _: fn(&Quadtree, &[LonLat], u32, PlaceOf) -> Lists<Neighbour> = Quadtree::nearest;

const _: fn(&Quadtree, u32) -> Result<Thinning> = Thinning::new;
const _: fn(&mut Thinning, &mut CommandEncoder, &Quadtree) -> Result<()> = Thinning::encode;
const _: [fn(&Thinning) -> &Buffer; 2] = [Thinning::kept, Thinning::arguments];

const _: fn(&Gpu, u32, TileGrid, Order) -> Result<Binning> = Binning::new;
const _: fn(&mut Binning, &mut CommandEncoder, &Buffer) -> Result<()> = Binning::encode;
const _: [fn(&Binning) -> &Buffer; 2] = [Binning::indices, Binning::offsets];

// Users may name all fields and variants of these, so one more would break their code too.
const _: fn(LonLat) -> (f64, f64) = |LonLat { lon, lat }| (lon, lat);
const _: fn(Rect) -> [[u32; 2]; 2] = |Rect { min, max }| [min, max];
const _: fn(Neighbour) -> (u32, f64) = |Neighbour { row, metres }| (row, metres);
const _: fn(Node) -> ([u32; 2], u32, u32) = |Node { prefix, start, end }| (prefix, start, end);
const _: fn(TileGrid) -> (Pair, u32, Pair) = |TileGrid { origin, side, tiles }| (origin, side, tiles);
const _: fn(Order) = |(Order::Stable | Order::Any)| ();
const _: fn(KeyBits) = |(KeyBits::Narrow | KeyBits::Wide)| ();

/// Requires each of the types to have the traits.
macro_rules! implement {
    ($($kind:ty),+ => $($traits:tt)+) => {
        const _: () = {
            const fn check<T: $($traits)+ + Send + Sync + Unpin + 'static>() {}
            $(check::<$kind>();)+
        };
    };
}

implement!(Scan, Compact, Sort, Gather, Quadtree, Thinning, Binning => Sized);
implement!(Gpu => Clone);
implement!(GpuOptions => Clone + Debug + Default + UnwindSafe + RefUnwindSafe);
implement!(Error => Clone + std::error::Error + From<std::io::Error> + UnwindSafe + RefUnwindSafe);
implement!(Order, KeyType, KeyBits, Rect, TileGrid => Copy + Debug + Eq + UnwindSafe + RefUnwindSafe);
implement!(LonLat, Neighbour, Node => Copy + Debug + PartialEq + UnwindSafe + RefUnwindSafe);
implement!(Node => Default + Pod);

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new(&GpuOptions::default()).unwrap());

const HALF: u32 = 1 << 31;

/// In the south-east, the north-west twice, and the north-east.
const POSITIONS: [[u32; 2]; 4] = [[u32::MAX; 2], [1 << 20; 2], [0, 0], [HALF + 5, 5]];

fn buffer<T: Pod>(values: &[T]) -> Buffer {
    GPU.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(values),
        usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC,
    })
}

fn submit(record: impl FnOnce(&mut CommandEncoder) -> Result<()>) -> Result<()> {
    let mut encoder = GPU.device().create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    record(&mut encoder)?;
    GPU.queue().submit([encoder.finish()]);
    Ok(())
}

fn read<T: Pod>(buffer: &Buffer, len: u32) -> Vec<T> {
    GPU.read(buffer, len).unwrap()
}

fn count_in(arguments: &Buffer) -> u32 {
    read(arguments, 8)[Compact::COUNT_OFFSET as usize / 4]
}

#[test]
fn options_choose_and_limit_a_device() {
    let mut options = GpuOptions::default();
    let defaults: (&Option<String>, Option<u64>, bool, bool) =
        (&options.adapter, options.budget, options.portable, options.verify);
    assert_eq!(defaults, (&None, None, false, false));

    (options.budget, options.portable, options.verify) = (Some(1 << 20), true, true);
    let gpu = Gpu::new(&options).unwrap();
    assert!(!gpu.device().features().contains(wgpu::Features::SUBGROUP));
    assert!(matches!(Sort::new(&gpu, 1 << 20, KeyType::U32), Err(Error::TooLarge { .. })));

    options.adapter = Some("no such adapter".into());
    assert!(matches!(Gpu::new(&options), Err(Error::Gpu(_))));
}

#[test]
fn a_borrowed_device_counts_and_frees_its_scratch() {
    let gpu = Gpu::from_device(GPU.device().clone(), GPU.queue().clone(), 1 << 20);
    let (clone, sort) = (gpu.clone(), Sort::new(&gpu, 1000, KeyType::U32).unwrap());
    assert!(clone.used_bytes() >= 16_000);
    drop(sort);
    gpu.trim();
    assert_eq!(clone.used_bytes(), 0);
}

#[test]
fn scan() {
    let (input, output) = (buffer(&[3, u32::MAX, 4, 1]), buffer(&[0_u32; 4]));
    let mut scan = Scan::new(&GPU, 4).unwrap();
    assert!(matches!(scan.verify(&input, &output), Err(Error::Verification(_))));
    submit(|encoder| scan.encode(encoder, &input, &output)).unwrap();
    assert_eq!(read::<u32>(&output, 4), [0, 3, 2, 6]);
    scan.verify(&input, &output).unwrap();
    assert!(matches!(
        submit(|encoder| scan.encode(encoder, &input, &buffer(&[0_u32]))),
        Err(Error::Usage(_))
    ));
}

#[test]
fn compaction() {
    let offsets: [u64; 3] = [Compact::DRAW_OFFSET, Compact::DISPATCH_OFFSET, Compact::COUNT_OFFSET];
    assert_eq!((offsets, Compact::GROUPS_PER_ROW), ([0, 16, 28], 1024_u32));
    for order in [Order::Stable, Order::Any] {
        let [values, flags, output] =
            [[10_u32, 11, 12, 13], [1, 0, 7, 1], [0; 4]].map(|words| buffer(&words));
        let mut compact = Compact::new(&GPU, 4, order).unwrap().with_arguments(6, 2);
        submit(|encoder| compact.encode(encoder, &values, &flags, &output)).unwrap();
        let mut kept = read::<u32>(&output, 3);
        if order == Order::Any {
            kept.sort_unstable();
        }
        assert_eq!(kept, [10, 12, 13]);
        assert_eq!(read::<u32>(compact.arguments(), 8), [18, 1, 0, 0, 2, 1, 1, 3]);
    }
}

#[test]
fn sort_of_each_type_of_key() {
    for (key_type, keys) in [
        (KeyType::U32, buffer(&[7, 1, u32::MAX, 1])),
        (KeyType::U64, buffer(&[1 << 32, 9, u64::MAX, 9])),
        (KeyType::F32, buffer(&[2.5, -1.0, f32::NAN, 0.0])),
    ] {
        let mut sort = Sort::new(&GPU, 4, key_type).unwrap();
        submit(|encoder| sort.encode(encoder, &keys)).unwrap();
        assert_eq!(read::<u32>(sort.indices(), 4), [1, 3, 0, 2], "{key_type:?}");
        sort.verify(&keys).unwrap();
    }
}

#[test]
fn sort_in_steps_and_gather() {
    let (keys, mut sort) = (buffer(&[30_u32, 10, 20]), Sort::new(&GPU, 3, KeyType::U32).unwrap());
    for step in 0..sort.steps() {
        submit(|encoder| sort.encode_step(encoder, &keys, step)).unwrap();
    }
    assert_eq!(read::<u32>(sort.keys(), 3), [10, 20, 30]);
    for words in [1, 2, 4] {
        let column = |rows: [u32; 3]| rows.map(|row| vec![row; words as usize]).concat();
        let (values, output) = (buffer(&column([7, 8, 9])), buffer(&column([0; 3])));
        let mut gather = Gather::new(&GPU, 3, words).unwrap();
        submit(|encoder| gather.encode(encoder, sort.indices(), &values, &output)).unwrap();
        assert_eq!(read::<u32>(&output, 3 * words), column([8, 9, 7]));
    }
    assert!(matches!(Gather::new(&GPU, 3, 3), Err(Error::Usage(_))));
}

#[test]
fn places_and_boxes() {
    let (origin, east) = (LonLat { lon: 0.0, lat: 0.0 }, LonLat { lon: 90.0, lat: 0.0 });
    assert_eq!([origin, east].map(LonLat::position), [[HALF, HALF], [3 << 30, HALF]]);
    assert!((origin.metres_to(east) - 10_007_557.22).abs() < 0.01);
    assert_eq!("90, 0".parse(), Ok(east));
    assert!("0,91".parse::<LonLat>().is_err());
    assert_eq!(Rect::around(&[[5, 1], [2, 9]]), Rect { min: [2, 1], max: [5, 9] });
    assert_eq!(Rect::WORLD, Rect { min: [0; 2], max: [u32::MAX; 2] });
}

#[test]
fn a_quadtree_is_the_same_however_it_is_built() {
    let positions = buffer(&POSITIONS);
    let mut at_once = Quadtree::new(&GPU, 4, Rect::WORLD, KeyBits::Narrow, 1).unwrap();
    submit(|encoder| at_once.encode(encoder, &positions)).unwrap();
    let mut in_steps = Quadtree::new(&GPU, 4, Rect::WORLD, KeyBits::Wide, 1).unwrap();
    for step in 0..in_steps.steps() {
        submit(|encoder| in_steps.encode_step(encoder, &positions, step)).unwrap();
    }
    for tree in [at_once, in_steps, Quadtree::build(&GPU, &POSITIONS, KeyBits::Wide, 1).unwrap()] {
        tree.verify().unwrap();
        assert_eq!(read::<u32>(tree.rows(), 4), [2, 1, 3, 0]);
        assert_eq!(read::<[u32; 2]>(tree.positions(), 4), [2, 1, 3, 0].map(|row| POSITIONS[row]));
        let nodes = [(0, 0, 2), (1, 2, 3), (3, 3, 4)];
        let nodes = nodes.map(|(cell, start, end)| Node { prefix: [0, cell << 30], start, end });
        assert_eq!(read::<Node>(tree.nodes(), count_in(tree.arguments())), nodes);
    }
    assert_eq!(bytemuck::cast::<_, [u32; 4]>(Node { prefix: [1, 2], start: 3, end: 4 }), [1, 2, 3, 4]);
}

#[test]
fn boxes_and_neighbours_are_found() {
    let places = [(178.4, -18.1), (-175.2, -21.1), (151.2, -33.9)].map(|(lon, lat)| LonLat { lon, lat });
    let tree = Quadtree::build(&GPU, &places.map(LonLat::position), KeyBits::Wide, 8).unwrap();
    let boxes = [Rect { min: [0; 2], max: [HALF, u32::MAX] }, Rect { min: [0; 2], max: [9; 2] }];
    assert_eq!(tree.in_boxes(&boxes).unwrap(), [vec![1], vec![]]);
    let center = LonLat { lon: -179.0, lat: -18.0 };
    let expected = [0, 1].map(|row| Neighbour { row, metres: center.metres_to(places[row as usize]) });
    assert_eq!(tree.nearest(&[center], 2, |row| places[row as usize]).unwrap(), [expected]);
}

#[test]
fn thinning() {
    let tree = Quadtree::build(&GPU, &POSITIONS, KeyBits::Narrow, 4).unwrap();
    let mut thinning = Thinning::new(&tree, 1).unwrap();
    submit(|encoder| thinning.encode(encoder, &tree)).unwrap();
    assert_eq!(read::<u32>(thinning.kept(), count_in(thinning.arguments())), [0, 2, 3]);
    assert!(matches!(Thinning::new(&tree, 17), Err(Error::Usage(_))));
}

#[test]
fn binning() {
    let grid = TileGrid { origin: [0, 0], side: HALF, tiles: [2, 1] };
    for order in [Order::Stable, Order::Any] {
        let mut binning = Binning::new(&GPU, 4, grid, order).unwrap();
        submit(|encoder| binning.encode(encoder, &buffer(&POSITIONS))).unwrap();
        let mut indices = read::<u32>(binning.indices(), 4);
        if order == Order::Any {
            indices[..2].sort_unstable();
        }
        assert_eq!((indices, read::<u32>(binning.offsets(), 4)), (vec![1, 2, 3, 0], vec![0, 2, 3, 4]));
    }
}

#[test]
fn errors_keep_their_payloads_and_messages() {
    // Only the library can make these three.
    const _: fn(Error) -> Option<(String, Vec<String>)> = |error| match error {
        Error::NeedsColumns { message, numeric, .. } => Some((message, numeric)),
        _ => None,
    };
    const _: fn(Error) -> Option<(String, String, usize)> = |error| match error {
        Error::Filter { message, excerpt, at, .. } => Some((message, excerpt, at)),
        _ => None,
    };
    let Err(Error::TooLarge { what, needed, available, limit, .. }) = Scan::new(&GPU, u32::MAX) else {
        panic!("16 GB fit one binding");
    };
    let (what, needed, available, limit): (String, u64, u64, &'static str) = (what, needed, available, limit);
    assert!(what.contains("scan") && limit.contains("binding"));
    assert!(needed == 4 * u64::from(u32::MAX) && available < needed);

    let plain: [fn(String) -> Error; 6] =
        [Error::Usage, Error::Io, Error::Malformed, Error::Changed, Error::NeedsCrs, Error::Gpu];
    assert_eq!(plain.map(|variant| variant("why".into()).to_string()), ["why"; 6]);
    assert_eq!(Error::Verification(String::from("why")).to_string(), "verification failed: why");
    assert_eq!(Error::Cancelled.to_string(), "cancelled");
    assert!(matches!(Error::from(std::io::Error::other("why")), Error::Io(text) if text == "why"));
}
