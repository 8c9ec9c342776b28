use std::sync::Arc;

use texpool_formats::{Error, Format, Image, LevelReader, READ_BUFFER_BYTES, Shape, scan};
use texpool_testkit::Picture;

/// A texture with all of its levels, by layer.
pub struct Decoded {
    pub image: Image,
    pub layers: Vec<Vec<Picture>>,
}

/// Every texture of a file, or why it cannot be read.
pub fn decode(file: &[u8]) -> Result<Vec<Result<Decoded, Error>>, Error> {
    let source = Arc::new(file.to_vec());
    let textures = scan(&*source)?.into_iter();
    Ok(textures.map(|texture| read(source.clone(), texture.map_err(|refusal| refusal.error)?)).collect())
}

fn read(source: Arc<Vec<u8>>, image: Image) -> Result<Decoded, Error> {
    let shape = Shape { format: Format::Rgba8, ..image.shape() };
    let empty = |level| {
        let (width, height) = shape.level_size(level);
        Picture { width, height, rgba: Vec::new() }
    };
    let mut layers = vec![(0..shape.levels).map(empty).collect::<Vec<_>>(); shape.layers as usize];
    let mut reader = LevelReader::new(source, &image, 0..shape.levels, Format::Rgba8);
    let (mut buffer, mut pieces) = (vec![0; READ_BUFFER_BYTES], Vec::new());
    while !reader.is_done() {
        reader.read(&mut buffer, &mut pieces)?;
        for piece in pieces.drain(..) {
            let (band, row_bytes) = (piece.band, shape.row_bytes(piece.band.level));
            let level = &mut layers[band.layer as usize][band.level as usize].rgba;
            assert_eq!(
                (level.len(), piece.bytes.len()),
                (band.first_row as usize * row_bytes, band.rows as usize * row_bytes)
            );
            level.extend(&buffer[piece.bytes]);
        }
    }
    assert!(
        layers.iter().flatten().all(|level| level.rgba.len() == (level.width * level.height * 4) as usize)
    );
    Ok(Decoded { image, layers })
}
