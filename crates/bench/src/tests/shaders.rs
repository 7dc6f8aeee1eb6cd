//! Checks that need the whole program's shaders.

use std::collections::BTreeSet;

use clap::ValueEnum;
use mapsieve_compute::gpu::{Gpu, shader_files, testing};
use mapsieve_compute::primitives::{Compact, Gather, KeyType, Order, Scan, Sort};
use mapsieve_compute::spatial::{Binning, KeyBits, Quadtree, Thinning, TileGrid};
use mapsieve_document::{Decorations, Edit, Encoding, Role};
use mapsieve_engine::Viewer;
use mapsieve_geo::{LonLat, Rect};
use mapsieve_io::SourceOptions;
use mapsieve_style::PointMode;
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};

fn use_every_shader(gpu: &Gpu) -> mapsieve_core::Result<()> {
    let mut viewer = Viewer::new(gpu, || ())?;
    for name in ["builtin:world", "demo:points:9000", "demo:moving:9000"] {
        viewer.add_source(name.into(), SourceOptions::default(), Role::Data);
    }
    for drops_colors in [false, true] {
        for &mode in PointMode::value_variants() {
            viewer.edit_appearance(|appearance| appearance.point_mode = mode);
            viewer.draw_complete([96, 64].into(), 1.0)?;
        }
        let points = viewer.document().sources[1].id;
        viewer.edit_layers(
            |layer| layer.source == points,
            |settings| {
                let query = &mut settings.query;
                (query.color_by, query.charts) =
                    (Some(Encoding::of("kind")).filter(|_| !drops_colors), vec!["value".into()]);
                query.restrict("value", |restriction| restriction.range = Some([0.0, 50.0]));
            },
        );
    }
    viewer.apply(Edit::SetDecorations(Decorations { title: "a".into(), ..Default::default() }));
    viewer.draw_complete([96, 64].into(), 1.0)?;
    let points = viewer.document().sources[1].id;
    let time = mapsieve_document::Timeline { start: "value".into(), ..Default::default() };
    let flows = mapsieve_document::Flows { to_x: "value".into(), to_y: "value".into(), ..Default::default() };
    for flows in [Some(flows), None] {
        viewer.edit_layers(
            |layer| layer.source == points,
            |settings| {
                let tracks = Some(mapsieve_document::Tracks { by: "kind".into(), gap: None });
                (settings.query.flows, settings.query.tracks, settings.query.time) =
                    (flows.clone(), tracks, Some(time.clone()));
            },
        );
        viewer.draw_complete([96, 64].into(), 1.0)?;
    }
    for name in ["demo:points:9000", "demo:buildings:1"] {
        let mut viewer = Viewer::new(gpu, || ())?;
        viewer.add_source(name.into(), SourceOptions::default(), Role::Data);
        viewer.load([96, 64].into(), 1.0)?;
        let heights = mapsieve_document::Heights { field: "value".into(), scale: None };
        viewer.edit_layers(|_| true, |settings| settings.query.height_by = Some(heights.clone()));
        viewer.draw_complete([96, 64].into(), 1.0)?;
    }
    // So little memory that the points' fields are paged.
    let mut cramped = gpu.clone();
    cramped.caps.host_bytes = 20_000;
    let mut viewer = Viewer::new(&cramped, || ())?;
    viewer.edit_appearance(|appearance| appearance.point_mode = PointMode::Density);
    viewer.add_source("demo:points:100".into(), SourceOptions::default(), Role::Data);
    viewer.load([96, 64].into(), 1.0)?;
    viewer.edit_layers(|_| true, |settings| settings.query.color_by = Some(Encoding::of("kind")));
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
        shader_files("".as_ref()).into_iter().filter(|file| !files.contains(file)).collect::<Vec<_>>(),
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
