//! The buffer that shaders record in, with a word for each texture, and the copies of it that are on their way back.

use std::collections::VecDeque;

use texpool::{Error, Handle};
use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferBindingType, BufferUsages, Device, Queue};

use super::sightings::{CELL, Round, Span};
use crate::readback::Readback;
use crate::{faults, runs, shaders};

const WORD: usize = size_of::<u32>();
const FIRST_WORDS: usize = 4096;
/// Copying this many words that nobody reads costs less than another command.
const GAP_WORDS: usize = 256;
/// While the device is further behind, frames add up in one round.
const MAX_IN_FLIGHT: usize = 4;

pub struct Table {
    pub layout: BindGroupLayout,
    pub group: BindGroup,
    pattern: Buffer,
    spans: Buffer,
    in_flight: VecDeque<Parcel>,
    spare: Vec<Buffer>,
}

struct Parcel {
    round: Round,
    /// Each texture that was drawn, with the place of its word in the copy.
    places: Vec<(Handle, usize)>,
    readback: Readback,
}

impl Table {
    /// Fails where fragment shaders cannot write storage. A device does not say so: it refuses the layout.
    pub fn new(device: &Device) -> Result<Self, Error> {
        let types = [BufferBindingType::Uniform, BufferBindingType::Storage { read_only: false }]
            .map(|ty| wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None });
        faults::allocate(device, || {
            let layout = shaders::layout(device, wgpu::ShaderStages::FRAGMENT, &types);
            let pattern = buffer(device, 4, BufferUsages::UNIFORM);
            let (spans, group) = spans(device, &layout, &pattern, FIRST_WORDS);
            Self { layout, group, pattern, spans, in_flight: VecDeque::new(), spare: Vec::new() }
        })
    }

    /// Says which pixels record, from the next submission on.
    pub fn begin(&self, queue: &Queue, round: Round) {
        let [x, y] = round.pixel();
        let pattern = if round.has_all_pixels { [0; 4] } else { [CELL - 1, CELL - 1, x, y] };
        queue.write_buffer(&self.pattern, 0, pattern.map(u32::to_le_bytes).as_flattened());
    }

    pub fn can_send(&self) -> bool {
        self.in_flight.len() < MAX_IN_FLIGHT
    }

    /// Sends back and clears the words of what was drawn, which is in order of index.
    pub fn send(
        &mut self,
        device: &Device,
        queue: &Queue,
        round: Round,
        drawn: &[Handle],
    ) -> Result<(), Error> {
        let words = self.spans.size() as usize / WORD;
        let (recorded, beyond) = drawn.split_at(drawn.partition_point(|handle| handle.index() < words));
        if !recorded.is_empty() {
            let parcel = self.copy(device, queue, round, recorded)?;
            self.in_flight.push_back(parcel);
        }
        if let Some(last) = beyond.last() {
            let words = (last.index() + 1).next_power_of_two();
            (self.spans, self.group) =
                faults::allocate(device, || spans(device, &self.layout, &self.pattern, words))?;
        }
        Ok(())
    }

    fn copy(
        &mut self,
        device: &Device,
        queue: &Queue,
        round: Round,
        drawn: &[Handle],
    ) -> Result<Parcel, Error> {
        let runs = runs::covering(drawn.iter().map(|handle| handle.index()), GAP_WORDS);
        let bytes = |words: usize| (words * WORD) as u64;
        let total = bytes(runs.iter().map(ExactSizeIterator::len).sum());
        let spare = self.spare.pop().filter(|buffer| buffer.size() >= total);
        faults::allocate(device, || {
            let buffer = spare.unwrap_or_else(|| Readback::buffer(device, total.next_power_of_two()));
            let mut encoder = device.create_command_encoder(&Default::default());
            let (mut drawn, mut places, mut copied) = (drawn, Vec::with_capacity(drawn.len()), 0);
            for run in &runs {
                encoder.copy_buffer_to_buffer(
                    &self.spans,
                    bytes(run.start),
                    &buffer,
                    bytes(copied),
                    bytes(run.len()),
                );
                let within;
                (within, drawn) = drawn.split_at(drawn.partition_point(|handle| handle.index() < run.end));
                places.extend(within.iter().map(|&handle| (handle, copied + handle.index() - run.start)));
                copied += run.len();
            }
            // After all the copies, so that the buffer changes its use once.
            runs.iter()
                .for_each(|run| encoder.clear_buffer(&self.spans, bytes(run.start), Some(bytes(run.len()))));
            Parcel { round, places, readback: Readback::submit(queue, encoder, buffer, total) }
        })
    }

    /// Reports the rounds that have come back, oldest first. With `block`, that is all of them.
    pub fn receive(
        &mut self,
        device: &Device,
        block: bool,
        mut report: impl FnMut(Round, Handle, Span),
    ) -> Result<(), Error> {
        while let Some(first) = self.in_flight.front()
            && first.readback.has_arrived(device, block)?
            && let Some(Parcel { round, places, readback }) = self.in_flight.pop_front()
        {
            let ((), buffer) = readback.read(device, |bytes| {
                let words = bytes.as_chunks::<WORD>().0;
                for (handle, place) in places {
                    report(round, handle, u32::from_le_bytes(words[place]) as Span);
                }
            })?;
            self.spare.push(buffer);
        }
        Ok(())
    }
}

fn buffer(device: &Device, words: usize, usage: BufferUsages) -> Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("texpool feedback"),
        size: (words * WORD) as u64,
        usage: usage | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

fn spans(device: &Device, layout: &BindGroupLayout, pattern: &Buffer, words: usize) -> (Buffer, BindGroup) {
    let spans = buffer(device, words, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let group = shaders::bind(device, layout, [pattern.as_entire_binding(), spans.as_entire_binding()]);
    (spans, group)
}
