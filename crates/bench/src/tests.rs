//! Checks that need the whole program's shaders, which the benchmarks and a few more frames put together.

use std::collections::BTreeSet;

use clap::ValueEnum;
use mapsieve_compute::gpu::{Gpu, shader_files, testing};
use mapsieve_compute::primitives::{Compact, Gather, KeyType, Order, Scan, Sort};
use mapsieve_compute::spatial::{Binning, KeyBits, Quadtree, Thinning, TileGrid};
use mapsieve_document::Encoding;
use mapsieve_engine::{Role, Viewer};
use mapsieve_geo::{LonLat, Rect};
use mapsieve_io::SourceOptions;
use mapsieve_style::PointMode;
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::Soak;

fn use_every_shader(gpu: &Gpu) -> mapsieve_core::Result<()> {
    let mut viewer = Viewer::new(gpu, || ())?;
    for name in ["builtin:world", "demo:points:9000", "demo:moving:9000"] {
        viewer.add_source(name.into(), SourceOptions::default(), Role::Data);
    }
    for is_studied in [false, true] {
        for &mode in PointMode::value_variants() {
            viewer.engine.point_mode = mode;
            viewer.draw_complete([96, 64].into(), 1.0)?;
        }
        let query = &mut viewer.engine.sources[1].layers.get_mut("points").unwrap().pipeline.query;
        (query.color_by, query.charts) =
            (Some(Encoding::of("kind")).filter(|_| !is_studied), vec!["value".into()]);
        query.restrict("value", |own| own.range = Some([0.0, 50.0]));
    }
    viewer.engine.decorations.title = "a".into();
    viewer.draw_complete([96, 64].into(), 1.0)?;
    let place = |row: u32| LonLat { lon: f64::from(row % 100), lat: f64::from(row / 200) };
    let positions: Vec<_> = (0..9000).map(|row| place(row).position()).collect();
    for bits in [KeyBits::Narrow, KeyBits::Wide] {
        let tree = Quadtree::build(gpu, &positions, bits, 8)?;
        tree.in_boxes(&[Rect::WORLD])?;
        tree.nearest(&[place(5)], 3, place)?;
        Thinning::new(&tree, 3)?;
    }
    for order in [Order::Stable, Order::Any] {
        Compact::new(gpu, 9000, order)?;
        Binning::new(gpu, 9000, TileGrid { origin: [0; 2], side: 1 << 28, tiles: [4; 2] }, order)?;
    }
    for keys in [KeyType::F32, KeyType::U64] {
        Sort::new(gpu, 9000, keys)?;
    }
    Scan::new(gpu, 1 << 20)?;
    Gather::new(gpu, 9000, 2)?;
    _ = mapsieve_compute::primitives::Copy::new(gpu);
    Ok(())
}

/// The portable device has WebGPU's default limits, so making a pipeline there shows that it keeps to them.
#[test]
fn every_shader_translates_to_spirv_msl_and_hlsl() {
    let (mut files, mut texts) = (BTreeSet::new(), BTreeSet::new());
    for gpu in testing::both_paths() {
        use_every_shader(&gpu).and_then(|()| gpu.check()).unwrap();
        for (names, text) in gpu.assembled_shaders() {
            files.extend(names.iter().map(|name| std::path::Path::new(name).with_extension("wgsl")));
            texts.insert((names[names.len() - 1], text, gpu.caps.subgroups));
        }
    }
    assert_eq!(
        shader_files("".as_ref()).into_iter().filter(|own| !files.contains(own)).collect::<Vec<_>>(),
        [""; 0].map(std::path::PathBuf::from)
    );
    for (name, text, has_subgroups) in texts {
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        let capabilities = Capabilities::default()
            | if has_subgroups { Capabilities::SUBGROUP } else { Capabilities::empty() };
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module).expect(name);
        assert!(!spv::write_vec(&module, &info, &spv::Options::default(), None).expect(name).is_empty());
        let options = msl::Options { lang_version: (2, 3), ..Default::default() };
        let (_, metal) =
            msl::write_string(&module, &info, &options, &msl::PipelineOptions::default()).expect(name);
        assert!(metal.entry_point_names.iter().all(Result::is_ok), "{name}");
        let (options, mut text) =
            (hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() }, String::new());
        let direct = hlsl::Writer::new(&mut text, &options, &hlsl::PipelineOptions::default())
            .write(&module, &info, None)
            .expect(name);
        assert!(direct.entry_point_names.iter().all(Result::is_ok), "{name}");
    }
}

#[test]
fn a_walk_tells_memory_that_grows_from_memory_that_wavers() {
    let mut soak = Soak::new(&testing::gpu(), Vec::new(), [64, 48].into(), 1).unwrap();
    soak.walk(std::time::Duration::ZERO, |_| Ok(())).unwrap();
    assert!(soak.frames == 90 && soak.samples[0].host > 0 && soak.trend().is_none());
    let mut grows = |megabytes: fn(u64) -> u64| {
        soak.samples =
            (0..40).map(|round| super::soak::Sample { host: megabytes(round) << 20, gpu: 0 }).collect();
        soak.has_grown()
    };
    assert_eq!([grows(|round| 300 + round % 3 * 20), grows(|round| 300 + 3 * round)], [false, true]);
}
