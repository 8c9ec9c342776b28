// In sixteenths of a level, row by row.
@group(GROUP) @binding(0) var texpool_clamps: texture_2d<u32>;

fn texpool_lod_clamp(index: u32) -> f32 {
    let size = textureDimensions(texpool_clamps);
    let place = vec2u(index % size.x, index / size.x);
    if place.y >= size.y {
        return 0.0;
    }
    return f32(textureLoad(texpool_clamps, place, 0).x) / 16.0;
}

// WGSL has no clamp for one sample, so this lifts the level that a sampler would take to it.
fn texpool_fade_bias(lod_clamp: f32, uv: vec2f, size: vec2u, anisotropy: f32) -> f32 {
    let level = log2(FOOTPRINT(dpdx(uv), dpdy(uv), size, anisotropy));
    return select(0.0, clamp(lod_clamp - level, 0.0, 15.99), lod_clamp > 0.0);
}
