//! Draws the layers of a frame in their order. Most frames take one pass; extrusions and a style's heatmaps have
//! targets of their own, and so split it.

use mapsieve_compute::gpu::PassTimer;

use super::canvas::Canvas;
use super::frame_passes::FramePasses;
use super::scene::{Form, Scene};

/// What a pass draws into. The numbers are those of scenes.
#[derive(Clone, Copy, PartialEq)]
enum Attachment {
    Color,
    Depth(usize),
    Heat(usize),
}

/// A layer of one of the scenes.
#[derive(Clone, Copy)]
struct Item {
    scene: usize,
    layer: usize,
}

/// Each pass with its layers. Scenes end in the same layers and take turns, or one large survivor of a frozen view would
/// cover all that is culled.
fn plan(scenes: &[&Scene<'_>]) -> Vec<(Attachment, Vec<Item>)> {
    let mut passes = vec![(Attachment::Color, Vec::new())];
    let mut add = |attachment, item| match passes.last_mut() {
        Some((last, items)) if *last == attachment => items.push(item),
        _ => passes.push((attachment, vec![item])),
    };
    for from_end in (1..=scenes.iter().map(|scene| scene.layers.len()).max().unwrap_or(0)).rev() {
        for (scene, Scene { layers, .. }) in scenes.iter().enumerate() {
            let Some(layer) = layers.len().checked_sub(from_end) else { continue };
            let (item, form) = (Item { scene, layer }, layers[layer].form);
            if form == Form::Heat {
                add(Attachment::Heat(scene), item);
            }
            // The points and the lines of one heatmap are two layers, which add up before they are coloured.
            let goes_on = layers
                .get(layer + 1)
                .is_some_and(|next| next.form == Form::Heat && next.name == layers[layer].name);
            if form != Form::Heat || !goes_on {
                add(if form.has_height() { Attachment::Depth(scene) } else { Attachment::Color }, item);
            }
        }
    }
    passes
}

/// Draws any backdrop and the main scene, which comes last. Returns the number of the main scene's draws.
pub fn draw(
    encoder: &mut wgpu::CommandEncoder,
    timer: &mut PassTimer,
    canvas: &Canvas,
    all: &mut [(&mut FramePasses, &Scene<'_>)],
) -> u32 {
    let (scenes, main): (Vec<_>, _) = (all.iter().map(|(_, scene)| *scene).collect(), all.len() - 1);
    let (passes, samples, mut draws) = (plan(&scenes), all[main].0.samples, 0);
    for (number, (attachment, items)) in passes.iter().enumerate() {
        let background = (number == 0).then_some(scenes[main].background);
        let color = canvas.attachment(background, samples, number + 1 == passes.len());
        let view_of = |texture: &Option<mapsieve_compute::gpu::Texture>| {
            texture.as_ref().map(|texture| texture.view.clone())
        };
        let (name, depth, heat) = match *attachment {
            Attachment::Color => ("draw", None, None),
            Attachment::Depth(scene) => ("extrude", view_of(&all[scene].0.depth), None),
            Attachment::Heat(scene) => ("heat", None, view_of(&all[scene].0.heat)),
        };
        let is_same = |other: &(Attachment, _)| other.0 == *attachment;
        let depth_ops = wgpu::Operations {
            load: if passes[..number].iter().any(is_same) {
                wgpu::LoadOp::Load
            } else {
                wgpu::LoadOp::Clear(0.0)
            },
            store: if passes[number + 1..].iter().any(is_same) {
                wgpu::StoreOp::Store
            } else {
                wgpu::StoreOp::Discard
            },
        };
        let depth = depth.as_ref().map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(depth_ops),
            stencil_ops: None,
        });
        let cleared = |view| wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations::default(),
        };
        let pass = &mut timer.render_pass(encoder, name, heat.as_ref().map_or(color, cleared), depth);
        for &Item { scene, layer } in items {
            let frame = &mut *all[scene].0;
            let count = if heat.is_some() {
                frame.shapes.draw(pass, scenes[scene], layer)
            } else {
                frame.draw(pass, scenes[scene], layer)
            };
            draws += if scene == main { count } else { 0 };
        }
    }
    draws
}
