//! The software back end.

mod space;

use std::ops::Range;
use std::time::Instant;

use memmap2::MmapMut;

use crate::{Backend, Band, Error, Fence, Format, Shape};
use space::Space;

/// Every texture starts at a multiple of this.
const ALIGNMENT: u64 = 64;

/// A back end that keeps textures in one fixed block of memory, for software and console renderers.
///
/// BC textures stay compressed. When the free bytes are scattered, textures are slid together
/// between frames, within the frame's allowance but each in one piece, so a request that the budget
/// admits never fails.
pub struct Heap {
    memory: Memory,
    space: Space,
    blocks: Vec<Block>,
    vacant: Vec<u32>,
    submissions: Fence,
}

enum Memory {
    Own(MmapMut),
    Lent(&'static mut [u8]),
}

impl Memory {
    #[inline]
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::Lent(bytes) => bytes,
        }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::Lent(bytes) => bytes,
        }
    }
}

/// A texture in a [`Heap`].
#[derive(Clone, Copy, Debug)]
pub struct HeapTexture(u32);

struct Block {
    shape: Shape,
    place: Place,
}

enum Place {
    Offset(usize),
    /// A placeholder's one texel, for all of its layers.
    Colour([u8; 4]),
}

impl Block {
    /// Levels lie in order, each with all of its layers.
    fn range(&self, band: Band) -> Range<usize> {
        let Place::Offset(offset) = self.place else { return 0..0 };
        let shape = &self.shape;
        let above: u64 = (0..band.level).map(|level| shape.level_bytes(level)).sum();
        let layer = above * u64::from(shape.layers) + u64::from(band.layer) * shape.level_bytes(band.level);
        let row_bytes = shape.row_bytes(band.level);
        let start = offset + layer as usize + band.first_row as usize * row_bytes;
        start..start + band.rows as usize * row_bytes
    }
}

/// A texture's texels in a [`Heap`], which stay in place until the next frame.
#[derive(Clone, Copy)]
pub struct Texels<'a> {
    block: &'a Block,
    memory: &'a [u8],
}

impl<'a> Texels<'a> {
    /// The shape of what is resident, whose level 0 is the sharpest that there is now.
    pub fn shape(&self) -> Shape {
        self.block.shape
    }

    /// One level of one layer, as tightly packed rows of blocks from the top.
    ///
    /// # Panics
    /// If the shape has no such level, or the texture no such layer.
    pub fn level(&self, level: u32, layer: u32) -> &'a [u8] {
        let shape = &self.block.shape;
        assert!(level < shape.levels, "level {level} is not resident");
        if let Place::Colour(colour) = &self.block.place {
            return colour;
        }
        assert!(layer < shape.layers, "there is no layer {layer}");
        &self.memory[self.block.range(Band { level, layer, first_row: 0, rows: shape.rows(level) })]
    }
}

impl Heap {
    /// Reserves `capacity` bytes, which is the most that a pool's budget can then be. The system
    /// supplies pages as they are first used.
    pub fn new(capacity: u64) -> Result<Self, Error> {
        let refused = |cause: &dyn std::fmt::Display| {
            Error::System(format!("cannot reserve a heap of {capacity} bytes: {cause}"))
        };
        let length = usize::try_from(capacity).map_err(|error| refused(&error))?;
        Ok(Self::with(Memory::Own(MmapMut::map_anon(length).map_err(|error| refused(&error))?)))
    }

    /// One in the host's own memory, from its first multiple of 64 bytes.
    pub fn over(memory: &'static mut [u8]) -> Self {
        let skipped = memory.as_ptr().align_offset(ALIGNMENT as usize).min(memory.len());
        Self::with(Memory::Lent(&mut memory[skipped..]))
    }

    fn with(memory: Memory) -> Self {
        let space = Space::new(memory.bytes().len());
        Self { memory, space, blocks: Vec::new(), vacant: Vec::new(), submissions: 0 }
    }

    /// The bytes that each texture takes, in order, for drawing a map.
    pub fn allocations(&self) -> impl Iterator<Item = Range<u64>> {
        self.space.allocations().map(|taken| taken.start as u64..taken.end as u64)
    }

    /// The texture that has this [`address`](Backend::address).
    pub fn texture_at(address: usize) -> HeapTexture {
        HeapTexture(address.wrapping_sub(1) as u32)
    }

    fn next_id(&self) -> u32 {
        self.vacant.last().copied().unwrap_or(self.blocks.len() as u32)
    }

    fn add(&mut self, block: Block) -> HeapTexture {
        let id = self.next_id();
        match self.vacant.pop() {
            Some(_) => self.blocks[id as usize] = block,
            None => self.blocks.push(block),
        }
        HeapTexture(id)
    }

    #[inline]
    fn block(&self, texture: &HeapTexture) -> &Block {
        &self.blocks[texture.0 as usize]
    }
}

impl Backend for Heap {
    type Texture = HeapTexture;
    type View<'a> = Texels<'a>;

    fn capacity(&self) -> u64 {
        self.memory.bytes().len() as u64
    }

    fn padded_bytes(&self, shape: &Shape) -> Option<u64> {
        Some(shape.bytes().next_multiple_of(ALIGNMENT))
    }

    fn can_copy(&self, _: Format) -> bool {
        true
    }

    fn reserved_bytes(&self) -> Option<u64> {
        Some(self.capacity())
    }

    fn placeholder(&mut self, shape: &Shape, colour: [u8; 4]) -> Result<HeapTexture, Error> {
        Ok(self.add(Block { shape: *shape, place: Place::Colour(colour) }))
    }

    fn create(&mut self, shape: &Shape, deadline: Option<Instant>) -> Result<Option<HeapTexture>, Error> {
        let full = || Error::OutOfMemory;
        let length =
            self.padded_bytes(shape).and_then(|bytes| usize::try_from(bytes).ok()).ok_or_else(full)?;
        let mut hole = None;
        loop {
            if let Some(offset) = self.space.allocate(length, self.next_id()) {
                return Ok(Some(self.add(Block { shape: *shape, place: Place::Offset(offset) })));
            }
            if hole.is_some() && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(None);
            }
            let _span = tracing::debug_span!("texpool::compact").entered();
            let start = hole.or_else(|| self.space.cheapest_run(length)).ok_or_else(full)?;
            let moved = self.space.slide(start).ok_or_else(full)?;
            hole = Some(moved.to + moved.from.len());
            self.blocks[moved.owner as usize].place = Place::Offset(moved.to);
            self.memory.bytes_mut().copy_within(moved.from, moved.to);
        }
    }

    fn write(&mut self, texture: &HeapTexture, _: &Shape, band: Band, bytes: &[u8]) -> Result<u32, Error> {
        let range = self.block(texture).range(band);
        self.memory.bytes_mut()[range].copy_from_slice(bytes);
        Ok(band.rows)
    }

    fn copy(&mut self, from: &HeapTexture, from_level: u32, to: &HeapTexture, _: &Shape, band: Band) {
        let (from, to) =
            (self.block(from).range(Band { level: from_level, ..band }), self.block(to).range(band));
        self.memory.bytes_mut().copy_within(from, to.start);
    }

    fn submit(&mut self) -> Result<Fence, Error> {
        self.submissions += 1;
        Ok(self.submissions)
    }

    // Views borrow the pool, so no frame is in flight while it changes.
    fn finished(&mut self, _: bool) -> Result<Fence, Error> {
        Ok(self.submissions)
    }

    fn destroy(&mut self, texture: HeapTexture) {
        if let Place::Offset(offset) = self.block(&texture).place {
            self.space.free(offset);
        }
        self.vacant.push(texture.0);
    }

    fn address(&self, texture: &HeapTexture) -> usize {
        texture.0 as usize + 1
    }

    #[inline]
    fn view<'a>(&'a self, texture: &'a HeapTexture) -> Texels<'a> {
        Texels { block: self.block(texture), memory: self.memory.bytes() }
    }
}
