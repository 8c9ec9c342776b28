// How many texels of level 0 a pixel spans, as a sampler reckons it. Its logarithm is the mip level.
// Where devices may differ this takes the least, so that none samples a level that was not asked for.
fn FOOTPRINT(uv_across: vec2f, uv_down: vec2f, size: vec2u, anisotropy: f32) -> f32 {
    let across = uv_across * vec2f(size);
    let down = uv_down * vec2f(size);
    let steps = max(abs(across), abs(down));
    let major = max(max(steps.x, steps.y), 1e-9);
    let minor = abs(across.x * down.y - across.y * down.x) / max(max(length(across), length(down)), major);
    return clamp(minor, major / max(anisotropy, 1.0), major);
}

