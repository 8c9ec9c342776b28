#![allow(dead_code, reason = "each test file uses some of these")]

use std::sync::Arc;

use texpool_formats::{Error, Image, LevelReader, Options, Shape, scan, to_rgba8};
use texpool_testkit::Picture;

/// A texture with all of its levels, by layer.
pub struct Decoded {
    pub image: Image,
    pub shape: Shape,
    pub layers: Vec<Vec<Picture>>,
    /// The same in its own format.
    pub bytes: Vec<Vec<Vec<u8>>>,
}

/// Every texture of a file, or why it cannot be read.
pub fn decode(file: &[u8]) -> Result<Vec<Result<Decoded, Error>>, Error> {
    let source = Arc::new(file.to_vec());
    let textures = scan(&*source)?.into_iter();
    Ok(textures
        .map(|texture| read(source.clone(), texture.map_err(|refusal| refusal.error)?, &Options::default()))
        .collect())
}

pub fn read(source: Arc<Vec<u8>>, image: Image, options: &Options) -> Result<Decoded, Error> {
    let shape = image.plan(options)?.shape;
    let reader = LevelReader::new(source, &image, options, 0..shape.levels, shape.format)?;
    let levels: Vec<_> = (0..shape.levels).map(|level| vec![0; shape.level_bytes(level) as usize]).collect();
    let (mut bytes, mut delivered) = (vec![levels; shape.layers as usize], 0);
    reader.for_each(|band, rows| {
        let row_bytes = shape.row_bytes(band.level);
        bytes[band.layer as usize][band.level as usize][band.first_row as usize * row_bytes..]
            [..band.rows as usize * row_bytes]
            .copy_from_slice(rows);
        delivered += rows.len() as u64;
    })?;
    assert_eq!(delivered, shape.bytes());
    let picture = |(level, bytes): (u32, &Vec<u8>)| {
        let (width, height) = shape.level_size(level);
        Picture { width, height, rgba: to_rgba8(&shape, level, bytes).unwrap() }
    };
    Ok(Decoded {
        image,
        shape,
        layers: bytes.iter().map(|levels| (0..).zip(levels).map(picture).collect()).collect(),
        bytes,
    })
}

#[track_caller]
pub fn only_with(file: &[u8], options: Options) -> Decoded {
    let [image] = scan(&file).unwrap().try_into().expect("one texture");
    read(Arc::new(file.to_vec()), image.unwrap(), &options).unwrap()
}

#[track_caller]
pub fn only(file: &[u8]) -> Decoded {
    only_with(file, Options::default())
}

/// The first refusal in a file.
#[track_caller]
pub fn message(file: &[u8]) -> String {
    decode(file)
        .and_then(|textures| textures.into_iter().collect::<Result<Vec<_>, _>>())
        .err()
        .expect("a refusal")
        .to_string()
}

pub fn patched(mut file: Vec<u8>, words: &[(usize, u32)]) -> Vec<u8> {
    words.iter().for_each(|&(at, value)| file[at..at + 4].copy_from_slice(&value.to_le_bytes()));
    file
}

/// A file as the `image` crate writes it.
pub fn encode(picture: &Picture, format: image::ImageFormat) -> Vec<u8> {
    let image = image::DynamicImage::from(
        image::RgbaImage::from_raw(picture.width, picture.height, picture.rgba.clone()).unwrap(),
    );
    let mut file = std::io::Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}
