//! Checks an edited shader with naga, before the device sees it.

use std::collections::BTreeMap;

use wgpu::naga;

pub(super) struct ShaderError {
    /// The line of the assembled source, if it is known.
    pub line: Option<u32>,
    pub message: String,
}

struct Resource {
    space: naga::AddressSpace,
    min_bytes: u32,
    line: u32,
}

/// Returns a bit for each binding that `text` uses. The host binds what it always does, so they must be among
/// those of `embedded`.
pub(super) fn check_bindings(text: &str, embedded: &str) -> Result<u32, ShaderError> {
    let (wanted, bound) = (used_resources(text)?, used_resources(embedded)?);
    wanted.iter().try_fold(0, |used, (slot, resource)| match bound.get(slot) {
        Some(bound) if (bound.space, bound.min_bytes) == (resource.space, resource.min_bytes) => {
            Ok(used | 1 << slot.binding)
        }
        _ => Err(ShaderError {
            line: Some(resource.line),
            message: format!("the host binds nothing of this kind and size at binding {}", slot.binding),
        }),
    })
}

fn used_resources(text: &str) -> Result<BTreeMap<naga::ResourceBinding, Resource>, ShaderError> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| ShaderError {
        line: error.location(text).map(|location| location.line_number),
        message: error.message().to_owned(),
    })?;
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all());
    let info = validator.validate(&module).map_err(|error| {
        let causes =
            std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |cause| cause.source());
        ShaderError {
            line: error.spans().last().map(|(span, _)| span.location(text).line_number),
            message: causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
        }
    })?;
    let resources = module.global_variables.iter().filter_map(|(handle, variable)| {
        let is_used =
            (0..module.entry_points.len()).any(|entry| !info.get_entry_point(entry)[handle].is_empty());
        let slot = variable.binding.filter(|_| is_used)?;
        let min_bytes = module.types[variable.ty].inner.size(module.to_ctx());
        let line = module.global_variables.get_span(handle).location(text).line_number;
        Some((slot, Resource { space: variable.space, min_bytes, line }))
    });
    Ok(resources.collect())
}
