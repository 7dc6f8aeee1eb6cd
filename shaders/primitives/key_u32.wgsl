// A sort key of one word. `ordered` gives the low and high words by which a key sorts.

alias Key = u32;
const KEY_WORDS = 1u;

fn to_key(words: vec2u) -> Key {
    return words.x;
}

fn ordered(key: Key) -> vec2u {
    return vec2u(key, 0u);
}
