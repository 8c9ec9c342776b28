// Draws one level and layer of a texture, texel for texel. The capitals are filled in for each kind.

struct Request { size: vec2f, level: f32, layer: f32 }

@group(0) @binding(0) var source: TEXTURE<f32>;
@group(0) @binding(1) var nearest: sampler;
@group(0) @binding(2) var<uniform> request: Request;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

fn direction(uv: vec2f, face: f32) -> vec3f {
    let p = uv * 2.0 - 1.0;
    var faces = array(
        vec3f(1.0, -p.y, -p.x), vec3f(-1.0, -p.y, p.x),
        vec3f(p.x, 1.0, p.y), vec3f(p.x, -1.0, -p.y),
        vec3f(p.x, -p.y, 1.0), vec3f(-p.x, -p.y, -1.0),
    );
    return faces[u32(face)];
}

@fragment
fn fetch(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let uv = position.xy / request.size;
    return textureSampleLevel(source, nearest, COORDINATES, request.level);
}
