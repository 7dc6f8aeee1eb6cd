// The bits of an f32 as a sort key. See `key_u32.wgsl`. No float arithmetic touches them, since a
// GPU may flush small numbers or assume that there are no NaNs.

alias Key = u32;
const KEY_WORDS = 1u;

fn to_key(words: vec2u) -> Key {
    return words.x;
}

fn ordered(key: Key) -> vec2u {
    let magnitude = key & 0x7fffffffu;
    let number = select(0x80000000u + magnitude, 0x80000000u - magnitude, key != magnitude);
    return vec2u(select(number, 0xffffffffu, magnitude > 0x7f800000u), 0u);
}
