//! Numbers the pool's submissions with event queries.

use std::collections::VecDeque;

use texpool::Fence;
use windows::Win32::Graphics::Direct3D9::*;
use windows::core::Result;

use crate::errors::NOT_AVAILABLE;

#[derive(Default)]
pub struct Fences {
    pub finished: Fence,
    /// Those after `finished`, in order.
    unfinished: VecDeque<IDirect3DQuery9>,
    spare: Vec<IDirect3DQuery9>,
}

impl Fences {
    /// The one that will cover what is done now.
    pub fn next(&self) -> Fence {
        self.finished + self.unfinished.len() as Fence + 1
    }

    pub fn submit(&mut self, device: &IDirect3DDevice9) -> Result<Fence> {
        let fence = self.next();
        // SAFETY: they take only numbers.
        unsafe {
            match self.spare.pop().map_or_else(|| device.CreateQuery(D3DQUERYTYPE_EVENT), Ok) {
                // The runtime keeps locks and releases safe without them, by stalling.
                Err(error) if error.code() == NOT_AVAILABLE => self.finished = fence,
                query => self
                    .unfinished
                    .push_back(query.and_then(|query| query.Issue(D3DISSUE_END).map(|()| query))?),
            }
        }
        Ok(fence)
    }

    pub fn poll(&mut self, mut block: bool) -> Result<Fence> {
        while let Some(query) = self.unfinished.front() {
            let mut is_done = 0_i32;
            // SAFETY: an event's data is one `BOOL`.
            unsafe { query.GetData((&raw mut is_done).cast(), 4, D3DGETDATA_FLUSH)? };
            if is_done != 0 {
                self.spare.extend(self.unfinished.pop_front());
                (self.finished, block) = (self.finished + 1, false);
            } else if block {
                std::thread::yield_now();
            } else {
                break;
            }
        }
        Ok(self.finished)
    }

    pub fn abandon(&mut self) {
        *self = Self { finished: self.next() - 1, ..Self::default() };
    }
}
