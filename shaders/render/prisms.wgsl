// Extruded polygons. Each triangle of a fill becomes a roof and the one or two of its walls that face the eye, so an
// extrusion needs no geometry of its own. The walls within a polygon are hidden by depth.
//import shared/shape_draw

struct Face {
    @builtin(position) @invariant position: vec4f,
    @location(0) color: vec4f,
    @location(1) ground: vec2f,
    @location(2) @interpolate(flat, either) window: u32,
}

// MapLibre's light, in the axes of the view.
const LIGHT = vec3f(0.2875, -0.498, 0.996);

// Lifts a roof over the tops of the walls within it.
const ROOF_BIAS = 1.0005;

// `facing` runs from 0 to 1 as a face turns to the light, and `shadow` darkens the foot of a wall.
fn lit(color: vec4f, facing: f32, shadow: f32, keeps_color: bool) -> vec4f {
    if keeps_color {
        return vec4f(color.rgb * mix(0.55, 1.0, facing) * shadow, color.a);
    }
    let plain = color.rgb / max(color.a, 1e-6);
    let light = mix(0.5, max(1.5 - dot(plain, vec3f(0.2126, 0.7152, 0.0722)), 1.0), facing);
    return vec4f(saturate((plain + 0.03) * light * shadow), 1.0) * color.a;
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Face {
    let survivor = survivors[index / 15u];
    let transform = windows[survivor.y].transform;
    let resolved = resolve_paint(index / 15u, survivor.y);
    let by_row = windows[survivor.y].height_scale;
    var heights = paint_params[resolved.params_index].heights;
    if by_row > 0.0 {
        heights = vec2f(0.0, bitcast<f32>(primitive_styles[index / 15u].class_index) * by_row);
    }
    let place = index % 15u;
    if place >= 3u && heights.x == heights.y {
        return Face();
    }
    var corners: array<vec2f, 3>;
    for (var corner = 0u; corner < 3u; corner++) {
        corners[corner] = world_to_ground(transform, page[survivor.x + corner]);
    }
    if place < 3u {
        let roof = projected_to_clip(transform, project(transform, corners[place], heights.y));
        return Face(roof * vec4f(1.0, 1.0, ROOF_BIAS, 1.0), lit(resolved.color, LIGHT.z, 1.0, by_row > 0.0), corners[place], survivor.y);
    }
    let eye = transform.principal + from_view_axes(transform, vec2f(0.0, transform.eye_distance * transform.tilt.y));
    var skipped = (place - 3u) / 6u;
    for (var edge = 0u; edge < 3u; edge++) {
        let start = corners[edge];
        let end = corners[(edge + 1u) % 3u];
        let across = vec2f(start.y - end.y, end.x - start.x);
        let inward = across * sign(dot(across, corners[(edge + 2u) % 3u] - start));
        if dot(inward, eye - start) >= 0.0 {
            continue;
        } else if skipped > 0u {
            skipped -= 1u;
            continue;
        }
        let is_far = quad_corner(place - 3u) > vec2f();
        let ground = select(start, end, is_far.x);
        let facing = saturate(dot(to_view_axes(transform, normalize(inward)), LIGHT.xy));
        let shadows = paint_params[resolved.params_index].wall_shadows;
        let color = lit(resolved.color, facing, select(shadows.x, shadows.y, is_far.y), by_row > 0.0);
        return Face(projected_to_clip(transform, project(transform, ground, select(heights.x, heights.y, is_far.y))), color, ground, survivor.y);
    }
    return Face();
}

@fragment
fn fragment(face: Face) -> @location(0) vec4f {
    // Only a layer with stand-ins is CLIPPED, since a shader that may discard runs before the depth test.
    if CLIPPED != 0u && windows[face.window].cell_pixels > 0.0 && !contains(face.window, face.ground) {
        discard;
    }
    return face.color;
}
