//! Strategies, the frozen view, the funnel and edited shaders.

use mapsieve_compute::gpu::testing;
use mapsieve_document::Role;
use mapsieve_render::draw::Detail;
use mapsieve_render::passes::{Cull, Strategy};
use mapsieve_style::PointMode;
use mapsieve_tiles::testing::{folder, id, layer, point, save, square, tile};

use super::{SIZE, town, viewer, whole_zoom};
use crate::Viewer;

#[derive(Clone, PartialEq)]
struct Seen {
    survivors: [u32; 3],
    plotted: u32,
    painted: Vec<bool>,
}

fn painted(viewer: &Viewer) -> Vec<bool> {
    viewer.picture().pixels.iter().map(|pixel| pixel[3] > 0).collect()
}

#[test]
fn all_strategies_draw_the_same_features() {
    let folder = folder(whole_zoom(0).chain(whole_zoom(1).step_by(3)).map(|id| town(id, 300)));
    let mut gpu = testing::gpu();
    gpu.caps.binding_bytes = 1_500_000;
    let mut viewer = viewer(&gpu, folder.path());
    viewer.open("demo:points:40k", Role::Data);
    viewer.look_at([0.52, 0.36], 1.6);
    // It would cover everything.
    viewer.edit_layers(|layer| layer.name == "houses", |settings| settings.hidden = true);
    viewer.set_filter("paths", "number % 3 > 0");
    viewer.edit_query("points", |query| {
        (query.filter, query.charts) = ("value > 40".into(), vec!["kind".into()]);
    });

    let plain = Strategy::default();
    let singles = Strategy::CHOICES
        .into_iter()
        .flatten()
        .map(|(_, choose)| choose(plain))
        .filter(|&strategy| strategy != plain);
    let joint = Strategy {
        cull: Cull::Atomic,
        has_word_flags: true,
        skips_chunks: false,
        is_portable: true,
        lanes: 128,
    };
    let mut expected = None;
    for strategy in [plain, joint].into_iter().chain(singles) {
        assert!(viewer.engine.can_run(strategy), "{strategy:?}");
        viewer.engine.debug.strategy = strategy;
        let seen = [(PointMode::Density, 1.6), (PointMode::Auto, 4.0)].map(|(mode, zoom)| {
            viewer.set_point_mode(mode);
            let stats = viewer.look_at([0.52, 0.36], zoom);
            viewer.verify().unwrap_or_else(|error| panic!("{strategy:?}: {error}"));
            let (_, points) = stats.layers.last().unwrap();
            Seen {
                survivors: ["paths", "trees", "points"].map(|name| viewer.survivors(&stats, name)),
                plotted: points.plotted,
                painted: painted(&viewer),
            }
        });
        let expected = expected.get_or_insert(seen.clone());
        assert!(seen[0].plotted == expected[0].plotted && seen[0].plotted > 1000 && expected[1].plotted == 0);
        if strategy.cull == Cull::Off {
            assert!(seen[0].survivors.iter().zip(expected[0].survivors).all(|(&all, culled)| all > culled));
        } else {
            assert!(seen[1] == expected[1] && seen[0].survivors == expected[0].survivors, "{strategy:?}");
        }
        // Leaves share their points among pixels by area, so a few may lie a pixel apart.
        let differing = seen[0].painted.iter().zip(&expected[0].painted).filter(|(a, b)| a != b).count();
        assert!(differing <= if strategy.reads_all() { 300 } else { 0 }, "{strategy:?}: {differing}");
    }
}

#[test]
fn a_frozen_view_keeps_its_survivors_bright_and_dims_the_rest() {
    let folder =
        folder([(id(0, 0, 0), tile(vec![layer("dots", vec![point(2048, 2048), point(2848, 2048)])]))]);
    let table = save(folder.path(), "a.csv", b"lon,lat\n0,10\n70,10\n");
    let mut viewer = viewer(&testing::gpu(), folder.path().join("0/0/0.mvt"));
    viewer.open(&table, Role::Data);
    viewer.look_at([0.5, 0.5], 2.0);
    viewer.engine.debug.frozen = Some(viewer.engine.view(SIZE, 1.0));
    let stats = viewer.look_at([0.5, 0.5], 0.0);
    viewer.verify().unwrap();
    assert_eq!(["dots", "a"].map(|name| viewer.survivors(&stats, name)), [1, 1]);
    let picture = viewer.picture();
    assert_eq!(
        [(128, 96), (228, 96), (128, 81), (227, 81)].map(|(x, y)| picture.at(x, y)[3]),
        [255, 64, 255, 64]
    );

    let land = tile(vec![layer("land", vec![square(0, 4096)]), layer("dots", vec![point(2848, 2048)])]);
    save(folder.path(), "0/0/0.mvt", &land);
    viewer.engine.reload();
    viewer.look_at([0.5, 0.5], 0.0);
    assert_ne!(viewer.picture().at(228, 96), viewer.picture().at(200, 96), "a large survivor hides nothing");
}

#[test]
fn the_funnel_has_each_stage_and_the_arguments_that_were_drawn() {
    let folder = tempfile::tempdir().unwrap();
    let text = b"wkt,a\nPOINT(0 0.1),1\nPOINT(1 1),2\nPOINT(170 1),2\n\"LINESTRING(0 0,9 9,9 0)\",2\n\"LINESTRING(0 0,9 5)\",1\n";
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text));
    viewer.look_at([0.5, 0.5], 2.0);
    viewer.set_filter("a", "a = 2");
    viewer.engine.debug.detail = Detail::Arguments;
    let stats = viewer.look_at([0.5, 0.5], 2.0);
    let (layer, _) = stats.layers[0];
    let counts = stats.of(layer);
    assert_eq!([counts.survivors, counts.filtered, counts.drawn], [2, 2, 3]);
    assert!(counts.chunks >= 2 && counts.chunks <= stats.chunks_of(layer));
    let vertices: Vec<_> = stats.arguments.iter().map(|draw| draw.arguments[0]).collect();
    assert!(stats.arguments.iter().all(|draw| draw.name == viewer.engine.data_layers().next().unwrap().name));
    assert_eq!((vertices.iter().sum::<u32>(), &vertices[vertices.len() - 2..]), (18, &[6, 0][..]));
    assert!(
        stats.timings.passes.iter().all(|&(name, _)| stats.bytes_of(name).is_some())
            && stats.bytes_of("flag") > Some(24)
    );
}

#[test]
fn overdraw_adds_up_and_the_tile_zoom_can_be_pinned() {
    let layers = |count| tile(vec![layer("land", vec![square(0, 4096); count])]);
    let folder = folder(whole_zoom(0).chain(whole_zoom(1)).map(|id| (id, layers(1 + 2 * usize::from(id.z)))));
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.engine.debug.shows_overdraw = true;
    for (pinned, red, tiles) in [(None, 153, 4), (Some(0), 51, 1)] {
        viewer.engine.debug.tile_zoom = pinned;
        viewer.look_at([0.5, 0.5], 1.0);
        let reports = viewer.engine.tile_reports();
        assert_eq!((viewer.picture().at(40, 30)[0], reports.len()), (red, tiles));
        assert_eq!(reports[0].stats.as_ref().unwrap().vertices(), 4 * u64::from(red / 51));
    }
}

#[test]
fn an_edited_shader_takes_effect_and_a_broken_one_leaves_the_last_good_one() {
    let (folder, shaders) = (
        folder([(id(0, 0, 0), tile(vec![layer("land", vec![square(0, 4096)])]))]),
        tempfile::tempdir().unwrap(),
    );
    let embedded = include_str!("../../../../shaders/render/fills.wgsl");
    let line = 1 + embedded.lines().position(|line| line.contains("Painted(color, 15u)")).unwrap();
    std::fs::create_dir(shaders.path().join("render")).unwrap();
    save(shaders.path(), "render/fills.wgsl", embedded.as_bytes());
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.engine.follow_shaders(shaders.path());
    viewer.look_at([0.5, 0.5], 0.0);
    for (color, pixel, problem) in [
        ("vec4f(1.0, 0.0, 0.0, 1.0)", [255, 0, 0, 255], String::new()),
        (
            "purple",
            [255, 0, 0, 255],
            format!("render/fills.wgsl:{line}: no definition in scope for identifier: `purple`"),
        ),
        ("vec4f(0.0, 1.0, 0.0, 1.00)", [0, 255, 0, 255], String::new()),
    ] {
        let version = viewer.gpu.shader_version();
        save(
            shaders.path(),
            "render/fills.wgsl",
            embedded.replace("(color, 15u)", &format!("({color}, 15u)")).as_bytes(),
        );
        let has_reloaded = (0..300).any(|_| {
            viewer.wait();
            viewer.look_at([0.5, 0.5], 0.0);
            viewer.gpu.shader_version() > version
        });
        assert_eq!((has_reloaded, viewer.picture().at(40, 30), viewer.notice_text()), (true, pixel, problem));
    }
}
