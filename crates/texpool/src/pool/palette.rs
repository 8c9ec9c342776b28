//! The shared one-texel textures that stand in for those with nothing resident.

use rustc_hash::FxHashMap;

use crate::handle::KINDS;
use crate::{Backend, ColourSpace, Error, Format, Handle, Kind, Shape};

const GREY: [u8; 4] = [128, 128, 128, 255];
/// Six steps for each colour and three for alpha.
const STEPS: [u16; 4] = [5, 5, 5, 2];

pub struct Palette<B: Backend> {
    /// By kind, for textures whose colour is not known.
    grey: Vec<B::Texture>,
    /// They are the back end's stand-in for having none.
    is_blank: bool,
    colours: FxHashMap<(Shape, [u8; 4]), B::Texture>,
}

impl<B: Backend> Palette<B> {
    pub fn new(backend: &mut B) -> Result<Self, Error> {
        let mut grey = Vec::new();
        for kind in KINDS {
            match backend.placeholder(&shape(kind, ColourSpace::Srgb), GREY) {
                Ok(texture) => grey.push(texture),
                Err(error) => {
                    grey.into_iter().for_each(|texture| backend.destroy(texture));
                    return Err(error);
                }
            }
        }
        Ok(Self { grey, is_blank: false, colours: FxHashMap::default() })
    }

    pub fn blank(nothing: B::Texture) -> Self {
        Self { grey: vec![nothing; KINDS.len()], is_blank: true, colours: FxHashMap::default() }
    }

    #[inline]
    pub fn grey(&self, handle: Handle) -> &B::Texture {
        &self.grey[handle.kind_code()]
    }

    /// The placeholder nearest to the average colour of a texture, or `None` if the device refuses it.
    pub fn nearest(&mut self, backend: &mut B, texture: &Shape, average: [u8; 4]) -> Option<B::Texture> {
        let colour = std::array::from_fn(|channel| {
            let step = (u16::from(average[channel]) * STEPS[channel] + 127) / 255;
            (step * 255).div_ceil(STEPS[channel]) as u8
        });
        let key = (shape(texture.kind, texture.colour_space), colour);
        if let Some(texture) = self.colours.get(&key) {
            return Some(texture.clone());
        }
        let texture = backend.placeholder(&key.0, colour).ok()?;
        self.colours.insert(key, texture.clone());
        Some(texture)
    }

    pub fn drain_colours(&mut self) -> impl Iterator<Item = B::Texture> {
        self.colours.drain().map(|(_, texture)| texture)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = B::Texture> {
        let count = if self.is_blank { 0 } else { KINDS.len() };
        std::mem::take(&mut self.grey).into_iter().take(count).chain(self.drain_colours())
    }
}

/// A placeholder for one texture alone.
pub fn unshared<B: Backend>(
    backend: &mut B,
    texture: &Shape,
    average: Option<[u8; 4]>,
) -> Option<B::Texture> {
    backend.placeholder(&shape(texture.kind, texture.colour_space), average.unwrap_or(GREY)).ok()
}

fn shape(kind: Kind, colour_space: ColourSpace) -> Shape {
    let layers = match kind {
        Kind::Cube => 6,
        // OpenGL back ends take a texture of one layer for a flat one.
        Kind::Array => 2,
        _ => 1,
    };
    Shape { kind, layers, colour_space, ..Shape::flat(1, 1, Format::Rgba8) }
}
