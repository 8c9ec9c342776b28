struct Quad {
    @location(0) origin: vec3f,
    @location(1) across: vec3f,
    @location(2) down: vec3f,
    @location(3) repeats: vec2f,
    @location(4) index: f32,
}

struct Point {
    @builtin(position) @invariant position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat, either) index: u32,
}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var tiling: sampler;

@vertex
fn corner(quad: Quad, @builtin(vertex_index) vertex: u32) -> Point {
    let corner = vec2f(f32(vertex % 2u), f32(vertex / 2u));
    let place = quad.origin + corner.x * quad.across + corner.y * quad.down;
    return Point(vec4f(place.xy * PROJECTION, NEAR, place.z), corner * quad.repeats, u32(quad.index));
}

@fragment
fn depth_only() -> @location(0) vec4f {
    return vec4f();
}

EARLY_DEPTH_TEST @fragment
fn shade(
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat, either) index: u32,
) -> @location(0) vec4f {
    let size = textureDimensions(picture);
    texpool_record(index, position, uv, size, ANISOTROPY);
    return textureSampleBias(picture, tiling, uv, texpool_fade_bias(texpool_lod_clamp(index), uv, size, ANISOTROPY));
}
