@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var tiling: sampler;

struct Point {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
    @location(1) @interpolate(flat, either) index: u32,
}

// A floor with 40 x 40 tiles, seen from a height in centimetres. The draw's ranges carry that and the texture's index.
@vertex
fn corner(@builtin(vertex_index) vertex: u32, @builtin(instance_index) height: u32) -> Point {
    let uv = vec2f(vec2u(vertex & 1u, (vertex >> 1u) & 1u)) * 40.0;
    let metres = 4.0 * (uv - vec2f(20.0, 0.0));
    return Point(vec4f(metres.x, -f32(height) / 50.0, 0.1, metres.y), uv, vertex / 4u);
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    let size = textureDimensions(picture);
    texpool_record(point.index, point.position, point.uv, size, 1.0);
    let bias = texpool_fade_bias(texpool_lod_clamp(point.index), point.uv, size, 1.0);
    return textureSampleBias(picture, tiling, point.uv, bias);
}
