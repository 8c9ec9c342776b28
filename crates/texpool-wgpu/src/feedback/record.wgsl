struct TexpoolPattern {
    // A pixel records if these bits of its place are `phase`.
    mask: vec2u,
    phase: vec2u,
}

@group(GROUP) @binding(0) var<uniform> texpool_pattern: TexpoolPattern;
// For each texture, the upper half of a float: the most pixels that its longer side spans.
@group(GROUP) @binding(1) var<storage, read_write> texpool_spans: array<atomic<u32>>;

fn texpool_record_gradients(index: u32, position: vec4f, across: vec2f, down: vec2f, size: vec2u, anisotropy: f32) {
    if all((vec2u(position.xy) & texpool_pattern.mask) == texpool_pattern.phase) && index < arrayLength(&texpool_spans) {
        let pixels = f32(max(size.x, size.y)) / FOOTPRINT(across, down, size, anisotropy);
        // Positive floats are in the order of their bits. This rounds up all but the noise in the gradients.
        let span = (bitcast<u32>(pixels) + 0xF000u) >> 16u;
        // Most pixels raise nothing, and loads do not contend.
        if span > atomicLoad(&texpool_spans[index]) {
            atomicMax(&texpool_spans[index], span);
        }
    }
}

fn texpool_record(index: u32, position: vec4f, uv: vec2f, size: vec2u, anisotropy: f32) {
    texpool_record_gradients(index, position, dpdx(uv), dpdy(uv), size, anisotropy);
}
