use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// RGBA texels, top row first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// In texels.
    pub width: u32,
    /// In texels.
    pub height: u32,
    /// Four bytes for each texel.
    pub rgba: Vec<u8>,
}

impl Picture {
    /// Makes one from the colour at each `x` and `y`.
    pub fn from_fn(width: u32, height: u32, colour: impl Fn(u32, u32) -> [u8; 4]) -> Self {
        let texels: Vec<[u8; 4]> =
            (0..width * height).map(|index| colour(index % width, index / width)).collect();
        Self { width, height, rgba: texels.into_flattened() }
    }

    /// An opaque picture that is smooth enough to compress well, and different for each `seed`.
    pub fn waves(width: u32, height: u32, seed: u32) -> Self {
        Self::from_fn(width, height, |x, y| {
            let wave =
                |across: f32, down: f32| (x as f32 / across + y as f32 / down + seed as f32 * across).sin();
            let light = 128.0 + 60.0 * wave(23.0, 31.0);
            [
                light + 40.0 * wave(57.0, -90.0),
                light + 30.0 * wave(-83.0, 64.0),
                light + 50.0 * wave(131.0, 111.0),
                255.0,
            ]
            .map(|value| value as u8)
        })
    }

    /// As a PNG file.
    pub fn png(&self) -> Vec<u8> {
        crate::png(self.width, self.height, &self.rgba)
    }

    /// Reads an 8-bit RGB or RGBA PNG file.
    pub fn open(path: &Path) -> Self {
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path).expect("a picture")));
        decoder.set_transformations(png::Transformations::ALPHA);
        let mut reader = decoder.read_info().expect("a PNG header");
        let mut rgba = vec![0; reader.output_buffer_size().expect("a sane size")];
        let frame = reader.next_frame(&mut rgba).expect("PNG data");
        Self { width: frame.width, height: frame.height, rgba }
    }

    /// The texels, row by row.
    pub fn texels(&self) -> &[[u8; 4]] {
        self.rgba.as_chunks().0
    }

    /// Whether the sizes are equal and no channel differs by more than `tolerance`.
    pub fn is_near(&self, expected: &Self, tolerance: u8) -> bool {
        (self.width, self.height) == (expected.width, expected.height)
            && self.first_difference(expected, tolerance).is_none()
    }

    fn first_difference(&self, expected: &Self, tolerance: u8) -> Option<usize> {
        Some(self.rgba.iter().zip(&expected.rgba).position(|(a, b)| a.abs_diff(*b) > tolerance)? / 4)
    }

    /// Panics unless it [`is_near`](Self::is_near).
    #[track_caller]
    pub fn assert_near(&self, expected: &Self, tolerance: u8, what: &str) {
        assert_eq!((self.width, self.height), (expected.width, expected.height), "size of {what}");
        if let Some(index) = self.first_difference(expected, tolerance) {
            let width = self.width as usize;
            let (found, expected) = (self.texels()[index], expected.texels()[index]);
            panic!("{what}: texel ({}, {}) is {found:?}, not {expected:?}", index % width, index / width);
        }
    }

    /// The peak signal-to-noise ratio of red, green and blue, in dB. Infinite if they are equal.
    pub fn psnr(&self, other: &Self) -> f64 {
        assert_eq!((self.width, self.height), (other.width, other.height));
        let error = |(a, b): (&[u8; 4], &[u8; 4])| {
            (0..3).map(|c| f64::from(a[c].abs_diff(b[c])).powi(2)).sum::<f64>()
        };
        let total: f64 = self.texels().iter().zip(other.texels()).map(error).sum();
        10.0 * (255.0 * 255.0 * 3.0 * self.texels().len() as f64 / total).log10()
    }
}
