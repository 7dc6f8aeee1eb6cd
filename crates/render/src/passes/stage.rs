//! What the chains over shapes and over points share.

#[derive(Clone, Copy)]
pub enum Stage {
    Chunks,
    Flags,
    Scan,
    Compact,
    Arguments,
}

impl Stage {
    pub const ALL: [(Self, &'static str); 5] = [
        (Self::Chunks, "chunk cull"),
        (Self::Flags, "flag"),
        (Self::Scan, "scan"),
        (Self::Compact, "compact"),
        (Self::Arguments, "arguments"),
    ];
}
