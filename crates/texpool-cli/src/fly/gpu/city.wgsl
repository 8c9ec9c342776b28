// Shades faces as `face.rs` describes. The constants that are not declared here come from there,
// and the functions from `Feedback` and `Fades`.

struct Face {
    @location(0) origin: vec3f,
    @location(1) across: vec3f,
    @location(2) down: vec3f,
    @location(3) paint: vec3f,
    @location(4) light: vec3f,
    @location(5) up: vec3f,
    @location(6) index: u32,
}

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
    @location(1) position: vec3f,
    @location(2) @interpolate(flat, either) paint: vec3f,
    @location(3) @interpolate(flat, either) light: vec3f,
    @location(4) height: f32,
    @location(5) @interpolate(flat, either) index: u32,
    @location(6) @interpolate(flat, either) lod_clamp: f32,
}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var trilinear: sampler;

@vertex
fn corner(face: Face, @builtin(vertex_index) index: u32) -> Point {
    let uv = vec2f(vec2u(index & 1u, index >> 1u));
    let position = face.origin + uv.x * face.across + uv.y * face.down;
    // Depth is reversed, and has no far plane.
    let clip = vec4f(position.xy * PROJECTION, NEAR, position.z);
    let height = dot(position, face.up);
    return Point(clip, uv, position, face.paint, face.light, height, face.index, texpool_lod_clamp(face.index));
}

// Faces come from near to far, so what is hidden fails this test and records nothing.
EARLY_DEPTH_TEST @fragment
fn shade(point: Point) -> @location(0) vec4f {
    let size = textureDimensions(picture);
    texpool_record(point.index, point.clip, point.uv, size, 1.0);
    let bias = texpool_fade_bias(point.lod_clamp, point.uv, size, 1.0);
    let texel = textureSampleBias(picture, trilinear, point.uv, bias);
    let lit = mix(point.paint, texel.rgb, texel.a) * point.light;
    let reach = length(point.position);
    let sky = mix(HORIZON, ZENITH, saturate(1.7 * point.height / reach));
    let haze = saturate((reach - HAZE_RANGE.x) / (HAZE_RANGE.y - HAZE_RANGE.x));
    return vec4f(mix(lit, sky, haze * haze), 1.0);
}
