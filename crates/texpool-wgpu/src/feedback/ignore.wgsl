fn texpool_record_gradients(index: u32, position: vec4f, across: vec2f, down: vec2f, size: vec2u, anisotropy: f32) {}

fn texpool_record(index: u32, position: vec4f, uv: vec2f, size: vec2u, anisotropy: f32) {}
