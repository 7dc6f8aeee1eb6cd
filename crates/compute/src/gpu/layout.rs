//! Structs that Rust and WGSL share. The WGSL is generated, so the two cannot drift apart.

/// A type that may be a member of a shared struct.
pub trait Field {
    const WGSL: &'static str;
    const ALIGN: usize;
}

macro_rules! fields {
    ($($rust:ty => $wgsl:literal),*) => {$(
        impl Field for $rust {
            const WGSL: &'static str = $wgsl;
            const ALIGN: usize = size_of::<$rust>();
        }
    )*};
}

fields!(u32 => "u32", f32 => "f32", [u32; 2] => "vec2u", [i32; 2] => "vec2i", [f32; 2] => "vec2f", [f32; 4] => "vec4f");

pub trait GpuStruct: bytemuck::Pod {
    /// The struct's declaration.
    fn wgsl() -> String;
}

/// Declares a struct for both languages. It does not compile if WGSL would pad it.
#[macro_export]
macro_rules! gpu_struct {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        $visibility struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl $crate::gpu::GpuStruct for $name {
            fn wgsl() -> String {
                let members = [$(format!("{}: {}", stringify!($field), <$type as $crate::gpu::Field>::WGSL)),*];
                format!("struct {} {{ {} }}", stringify!($name), members.join(", "))
            }
        }

        $(const _: () = {
            let align = <$type as $crate::gpu::Field>::ALIGN;
            assert!(std::mem::offset_of!($name, $field) % align == 0 && size_of::<$name>() % align == 0);
        };)*
    };
}
