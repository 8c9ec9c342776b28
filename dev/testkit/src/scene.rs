//! Writes glTF scenes of square panels, each with a texture of its own.

use serde_json::{Value, json};

/// Where a panel's image is.
pub enum Artwork {
    /// At a URI, which may hold the data.
    At(String),
    /// A PNG file in the binary chunk.
    Inside(Vec<u8>),
}

/// A square that faces +Z before it is turned.
pub struct Panel {
    /// Its base colour.
    pub image: Artwork,
    /// Where its middle is.
    pub centre: [f32; 3],
    /// The length of its sides.
    pub side: f32,
    /// About the vertical, in radians.
    pub turn: f32,
}

/// Two rows of panels, two high, that face each other along a street from the origin towards -Z.
pub fn street(images: impl IntoIterator<Item = Artwork>) -> Vec<Panel> {
    let panel = |(index, image): (usize, Artwork)| {
        let across = [-1.0, 1.0][index % 2];
        let centre = [6.0 * across, [2.0, 6.0][index / 2 % 2], -4.2 * (index / 4) as f32];
        Panel { image, centre, side: 4.0, turn: -1.2 * across }
    };
    images.into_iter().enumerate().map(panel).collect()
}

/// A GLB file. Its images lie before its vertices, and none is padded.
pub fn glb(panels: Vec<Panel>) -> Vec<u8> {
    let (mut chunk, mut views) = (Vec::new(), Vec::new());
    let mut view_of = |bytes: &[u8], alignment: usize| {
        chunk.resize(chunk.len().next_multiple_of(alignment), 0);
        views.push(json!({ "buffer": 0, "byteOffset": chunk.len(), "byteLength": bytes.len() }));
        chunk.extend(bytes);
        views.len() - 1
    };
    let images = panels.iter().map(|panel| match &panel.image {
        Artwork::At(uri) => json!({ "uri": uri }),
        Artwork::Inside(png) => json!({ "bufferView": view_of(png, 1), "mimeType": "image/png" }),
    });
    let images: Vec<Value> = images.collect();
    let corners = [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [0.0, 0.0], [1.0, 1.0], [1.0, 0.0_f32]];
    let mut floats = |values: &[f32]| {
        view_of(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>(), 4)
    };
    let accessor = |view: usize, kind: &str| json!({ "bufferView": view, "componentType": 5126, "count": 6, "type": kind });
    let mut positions =
        accessor(floats(corners.map(|[u, v]| [u - 0.5, 0.5 - v, 0.0]).as_flattened()), "VEC3");
    (positions["min"], positions["max"]) = (json!([-0.5, -0.5, 0]), json!([0.5, 0.5, 0]));
    let accessors = [
        positions,
        accessor(floats([[0.0, 0.0, 1.0]; 6].as_flattened()), "VEC3"),
        accessor(floats(corners.as_flattened()), "VEC2"),
    ];

    let each = |make: &dyn Fn(usize) -> Value| (0..panels.len()).map(make).collect::<Value>();
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": each(&|index| index.into()) }],
        "nodes": each(&|index| {
            let Panel { centre, side, turn, .. } = panels[index];
            let (sine, cosine) = (turn / 2.0).sin_cos();
            json!({ "mesh": index, "translation": centre, "scale": [side, side, side], "rotation": [0, sine, 0, cosine] })
        }),
        "meshes": each(&|index| {
            json!({ "primitives": [{ "attributes": { "POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2 }, "material": index }] })
        }),
        "materials": each(&|index| json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": index }, "metallicFactor": 0 } })),
        "textures": each(&|index| json!({ "source": index, "sampler": 0 })),
        "samplers": [{ "wrapS": 33648 }],
        "images": images,
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{ "byteLength": chunk.len() }],
    });
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let length = |bytes: usize| u32::try_from(bytes).expect("it is under 4 GiB").to_le_bytes();
    let header =
        [*b"glTF", [2, 0, 0, 0], length(28 + text.len() + chunk.len()), length(text.len()), *b"JSON"];
    [header.as_flattened(), &text, &length(chunk.len()), b"BIN\0", &chunk].concat()
}
