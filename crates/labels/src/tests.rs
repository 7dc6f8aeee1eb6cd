use glam::{DVec2, UVec2, Vec2};
use mapsieve_geo::{Camera, View, WORLD};
use mapsieve_mesh::{Clip, Kind};
use mapsieve_style::{FeatureContext, Paint, Style};
use proptest::prelude::*;

use super::{
    LabelBuilder, LabelFrame, LabelPlacer, LabelSet, Labels, ShapedText, SpriteShape, TextOptions, sites,
};

const ZOOM: f64 = 10.0;

fn view(pixels: DVec2, zoom: f64) -> View {
    let camera = Camera::new(DVec2::splat(WORLD / 2.0), zoom).panned(pixels);
    View::new(camera, UVec2::new(600, 400), 1.0)
}

fn labels_of(text: &str, kind: Kind, path: Vec<DVec2>) -> Labels {
    let mut builder = LabelBuilder::new(&Style::of_field_labels().rules[0], Clip::WORLD);
    let feature =
        FeatureContext { zoom: ZOOM, fields: &[text.into()], kind: Some(kind), ..Default::default() };
    builder.add(0, &feature, || vec![path]);
    builder.finish()
}

/// Labels for points, winding lines and squares, each in a separate set.
fn scattered(seed: u64, count: usize) -> Vec<Labels> {
    let (mut random, camera) = (fastrand::Rng::with_seed(seed), view(DVec2::ZERO, ZOOM).camera);
    let feature = |index: usize| {
        let (kind, mut heading) = (Kind::ALL[index % 3], 7.0 * random.f64());
        let mut at = DVec2::new(random.f64() - 0.5, random.f64() - 0.5) * 800.0;
        let (steps, turn) = [(4, std::f64::consts::FRAC_PI_2), (30, 0.0), (1, 0.0)][kind as usize];
        let step = |_| {
            heading += turn + (random.f64() - 0.5) / 3.0;
            at += DVec2::from_angle(heading) * 12.0;
            camera.world_at(at)
        };
        let path = (0..steps).map(step).collect();
        let name: String = "Via Größe Ägypten".chars().take(random.usize(3..18)).collect();
        labels_of(&format!("{name} {index}"), kind, path)
    };
    (0..count).map(feature).collect()
}

/// Places one frame's labels. Each set's sprites go to a separate group.
fn place(placer: &mut LabelPlacer, all: &[Labels], view: View, seconds: Option<f32>, is_time_limited: bool) {
    let paint = Paint { color: [1.0; 4], size: 14.0, ..Default::default() };
    let set = |(group, labels)| LabelSet {
        labels,
        paints: vec![super::SymbolPaint { text: paint, ..Default::default() }],
        shift: DVec2::ZERO,
        contains: Box::new(|_| true),
        keeps: None,
        rank: 0,
        group,
    };
    let sets: Vec<_> = (0..).zip(all).map(set).collect();
    placer.place(&sets, LabelFrame { view, seconds, is_time_limited, reserved: &[] });
}

fn shown(placer: &LabelPlacer) -> Vec<u64> {
    placer.sprites.iter().filter(|(_, sprites)| !sprites.is_empty()).map(|(&group, _)| group).collect()
}

/// The pixels that glyphs cover, worked out from their distance fields without the placer.
fn covered_pixels(sprites: &[super::Sprite]) -> std::collections::HashSet<[i32; 2]> {
    let mut pixels = std::collections::HashSet::new();
    for sprite in sprites {
        let SpriteShape::Glyph(glyph, edge) = sprite.shape else { continue };
        for index in (0..glyph.distances.len() as u32).filter(|&index| glyph.distances[index as usize] > 127)
        {
            let texel = UVec2::new(index % glyph.texels.x, index / glyph.texels.x).as_vec2() + 0.5;
            let offset = (texel - glyph.texels.as_vec2() / 2.0) * edge.unit / super::EM_TEXELS;
            pixels.insert((sprite.center + sprite.axes * offset).floor().as_ivec2().into());
        }
    }
    pixels
}

proptest! {
    #![proptest_config(mapsieve_core::testing::seeded(6))]

    #[test]
    fn placed_labels_never_overlap(seed: u64, zoom in -1.0..1.5, is_time_limited: bool) {
        let (all, mut placer) = (scattered(seed, 400), LabelPlacer::default());
        for (frame, seconds) in [None, Some(1.0), Some(1.0), Some(1.0), Some(1.0), None].into_iter().enumerate() {
            let view = view(DVec2::X * 23.0 * frame as f64, ZOOM + zoom - (frame / 2) as f64 * 0.3);
            let view = if frame > 3 { View { camera: view.camera.turned(70.0, 40.0), ..view } } else { view };
            place(&mut placer, &all, view, seconds, is_time_limited);
            let each: Vec<_> = placer.sprites.values().map(|sprites| covered_pixels(sprites)).collect();
            let together: std::collections::HashSet<_> = each.iter().flatten().collect();
            prop_assert!((15..300).contains(&placer.placed()), "{}", placer.placed());
            prop_assert_eq!(together.len(), each.iter().map(std::collections::HashSet::len).sum::<usize>());
            let is_inside = |&&[x, y]: &&[i32; 2]| (0..600).contains(&x) && (0..400).contains(&y);
            prop_assert!(seconds.is_some() || together.iter().all(is_inside));
        }
    }
}

#[test]
fn labels_in_view_stay_while_it_pans_and_new_ones_fade_in() {
    let (all, mut placer) = (scattered(3, 600), LabelPlacer::default());
    place(&mut placer, &all, view(DVec2::ZERO, ZOOM), Some(0.0), true);
    let is_central =
        |group: &u64| (placer.sprites[group][0].center - Vec2::new(300.0, 200.0)).length() < 150.0;
    let (first, central): (_, Vec<_>) =
        (shown(&placer), shown(&placer).into_iter().filter(is_central).collect());
    let mut saw_a_fade = false;
    for frame in 1..=20 {
        place(&mut placer, &all, view(DVec2::new(5.0, 2.0) * f64::from(frame), ZOOM), Some(0.02), true);
        assert!(
            central
                .iter()
                .all(|group| placer.sprites[group].first().is_some_and(|sprite| sprite.color[3] >= 1.0))
        );
        let newcomers = shown(&placer).into_iter().filter(|group| !first.contains(group));
        saw_a_fade |= newcomers.into_iter().any(|group| placer.sprites[&group][0].color[3] < 0.1);
    }
    assert!(central.len() > 5 && saw_a_fade && placer.is_fading());
    (0..40).for_each(|_| place(&mut placer, &all, view(DVec2::new(100.0, 40.0), ZOOM), Some(0.02), true));
    assert!(!placer.is_fading());
}

#[test]
fn twins_in_almost_one_place_show_once_and_settle() {
    let (view, mut placer) = (view(DVec2::ZERO, ZOOM), LabelPlacer::default());
    let twin =
        |step: u8| labels_of("Twin", Kind::Marker, vec![view.camera.world_at(DVec2::splat(step.into()))]);
    let all: Vec<_> = (0..5).map(twin).collect();
    (0..40).for_each(|_| place(&mut placer, &all, view, Some(0.02), true));
    assert_eq!((shown(&placer).len(), placer.is_fading()), (1, false));
}

#[test]
fn the_embedded_font_has_accents_greek_and_cyrillic_and_long_names_wrap() {
    for text in ["Łódź Şırnak Đà Nẵng", "Αθήνα", "Київ Қазақ"] {
        let shaped_text = ShapedText::of(text, TextOptions::default());
        assert!(
            !shaped_text.lacks_font
                && shaped_text.glyphs.len() == text.chars().filter(|letter| *letter != ' ').count(),
            "{text}"
        );
    }
    let wrapped =
        ShapedText::of("Santa Maria del Fiore", TextOptions { max_width: 7.0, ..Default::default() });
    assert!(wrapped.size.x < 7.0 && (wrapped.size.y - 2.4).abs() < 0.01, "{}", wrapped.size);
    assert!(ShapedText::of("\u{10fffd}", TextOptions::default()).lacks_font);
}

#[test]
fn system_fonts_shape_cjk_and_right_to_left_text() {
    let glyphs = |text| {
        let shaped_text = ShapedText::of(text, TextOptions::default());
        assert!(!shaped_text.lacks_font, "no font has '{text}'; './run test' installs one");
        let mut glyphs = shaped_text.glyphs.clone();
        glyphs.sort_by(|a, b| a.center.x.total_cmp(&b.center.x));
        glyphs.into_iter().map(|glyph| glyph.shape.number).collect::<Vec<_>>()
    };
    assert_eq!(glyphs("東京").len(), 2);
    assert_eq!(glyphs("אב"), [glyphs("ב")[0], glyphs("א")[0]]);
    // Arabic letters change their shape as they join.
    assert!(glyphs("عع").iter().all(|joined| *joined != glyphs("ع")[0]));
}

#[test]
fn an_areas_label_lies_inside_it_and_pieces_of_a_street_join() {
    let path = |points: &[[f64; 2]]| points.iter().copied().map(DVec2::from).collect::<Vec<_>>();
    let horseshoe =
        path(&[[0., 0.], [2., 0.], [2., 9.], [7., 9.], [7., 0.], [10., 0.], [10., 10.], [0., 10.]]);
    assert!((7.0..10.0).contains(&sites::inner_point(&[horseshoe]).unwrap().at.x));
    let pieces = vec![
        path(&[[1., 0.], [2., 0.]]),
        path(&[[3., 0.], [2., 0.]]),
        path(&[[0., 0.], [1., 0.]]),
        path(&[[5., 5.], [6., 5.]]),
    ];
    assert_eq!(sites::joined(pieces, false).iter().map(Vec::len).collect::<Vec<_>>(), [4, 2]);
}
