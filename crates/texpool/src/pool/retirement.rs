//! Holds old textures until the last frame that could use them is done.

use std::collections::VecDeque;

use crate::Fence;

pub struct Retirement<T> {
    /// Those with their bytes that no fence covers yet.
    unfenced: Vec<(T, u64)>,
    fenced: VecDeque<(Fence, T, u64)>,
}

impl<T> Retirement<T> {
    pub fn new() -> Self {
        Self { unfenced: Vec::new(), fenced: VecDeque::new() }
    }

    pub fn push(&mut self, texture: T, bytes: u64) {
        self.unfenced.push((texture, bytes));
    }

    pub fn needs_fence(&self) -> bool {
        !self.unfenced.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.unfenced.is_empty() && self.fenced.is_empty()
    }

    pub fn fence(&mut self, fence: Fence) {
        self.fenced.extend(self.unfenced.drain(..).map(|(texture, bytes)| (fence, texture, bytes)));
    }

    pub fn pop_finished(&mut self, finished: Fence) -> Option<(T, u64)> {
        self.fenced.pop_front_if(|(fence, ..)| *fence <= finished).map(|(_, texture, bytes)| (texture, bytes))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.unfenced
            .drain(..)
            .map(|(texture, _)| texture)
            .chain(self.fenced.drain(..).map(|(_, texture, _)| texture))
    }
}
