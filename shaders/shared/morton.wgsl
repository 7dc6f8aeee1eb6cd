// Morton (Z-order) keys of 16-bit coordinates: x in the even bits, y in the odd ones.

fn morton_encode(coordinates: vec2u) -> u32 {
    var bits = (coordinates | (coordinates << vec2u(8u))) & vec2u(0x00ff00ffu);
    bits = (bits | (bits << vec2u(4u))) & vec2u(0x0f0f0f0fu);
    bits = (bits | (bits << vec2u(2u))) & vec2u(0x33333333u);
    bits = (bits | (bits << vec2u(1u))) & vec2u(0x55555555u);
    return bits.x | (bits.y << 1u);
}

fn morton_decode(key: u32) -> vec2u {
    var bits = vec2u(key, key >> 1u) & vec2u(0x55555555u);
    bits = (bits | (bits >> vec2u(1u))) & vec2u(0x33333333u);
    bits = (bits | (bits >> vec2u(2u))) & vec2u(0x0f0f0f0fu);
    bits = (bits | (bits >> vec2u(4u))) & vec2u(0x00ff00ffu);
    return (bits | (bits >> vec2u(8u))) & vec2u(0xffffu);
}
