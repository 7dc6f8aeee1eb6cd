//! Structs that Rust and WGSL share. The WGSL is generated, so the two cannot drift apart.

use std::collections::BTreeSet;

/// A type with the same layout in Rust and in WGSL.
pub trait WgslType {
    const NAME: &'static str;
    const ALIGN: usize;

    /// Adds the WGSL of a struct, and of the structs within it.
    fn declare(_declarations: &mut BTreeSet<String>) {}
}

macro_rules! built_in {
    ($($rust:ty => $wgsl:literal),*) => {$(
        impl WgslType for $rust {
            const NAME: &'static str = $wgsl;
            const ALIGN: usize = size_of::<$rust>();
        }
    )*};
}

built_in!(u32 => "u32", f32 => "f32", [u32; 2] => "vec2u", [i32; 2] => "vec2i", [f32; 2] => "vec2f", [i32; 4] => "vec4i", [f32; 4] => "vec4f");

/// Declares a struct for both languages. It does not compile if WGSL would pad it.
/// Within a uniform, WGSL also wants a nested struct to start and end on a multiple of 16 bytes.
#[macro_export]
macro_rules! gpu_struct {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        $visibility struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        const _: () = {
            use $crate::gpu::WgslType;

            impl WgslType for $name {
                const NAME: &'static str = stringify!($name);
                // Alignments are powers of two, so the highest bit of their union is the greatest.
                const ALIGN: usize = 1 << (0 $(| <$type>::ALIGN)*).ilog2();

                fn declare(declarations: &mut std::collections::BTreeSet<String>) {
                    $(<$type>::declare(declarations);)*
                    let members = [$(format!("{}: {}", stringify!($field), <$type>::NAME)),*];
                    declarations.insert(format!("struct {} {{ {} }}", Self::NAME, members.join(", ")));
                }
            }

            assert!(size_of::<$name>() % $name::ALIGN == 0);
            $(assert!(std::mem::offset_of!($name, $field) % <$type>::ALIGN == 0);)*
        };
    };
}
