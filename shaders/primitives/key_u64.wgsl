// A sort key of two words, the low one first. See `key_u32.wgsl`.

alias Key = vec2u;
const KEY_WORDS = 2u;

fn to_key(words: vec2u) -> Key {
    return words;
}

fn ordered(key: Key) -> vec2u {
    return key;
}
