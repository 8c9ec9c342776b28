//! Flip-books: what is asked of one frame is asked of all, and their builds are swapped in together.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Pool;
use super::slot_lists::NONE;
use crate::detail::Octave;
use crate::planner::{Id, Request};
use crate::{Animation, Backend, Error, Handle};

#[derive(Default)]
pub struct Animations {
    frames: FxHashMap<Animation, FxHashSet<Handle>>,
    by_slot: FxHashMap<u32, Vec<Animation>>,
    /// The most that any frame was selected at in this frame.
    asked: FxHashMap<Animation, Octave>,
    /// Those that are wanted, with their contents as of the last plan.
    playing: FxHashMap<Animation, Vec<Id>>,
}

impl Animations {
    pub fn ask(&mut self, slot: u32, octave: Octave) {
        for &animation in self.by_slot.get(&slot).into_iter().flatten() {
            let most = self.asked.entry(animation).or_default();
            *most = octave.max(*most);
        }
    }

    pub fn forget(&mut self, handle: Handle) {
        for animation in self.by_slot.remove(&handle.index).into_iter().flatten() {
            if self
                .frames
                .get_mut(&animation)
                .is_some_and(|frames| frames.remove(&handle) && frames.is_empty())
            {
                self.frames.remove(&animation);
            }
        }
    }

    pub fn is_playing(&self, id: Id) -> bool {
        self.playing.values().any(|frames| frames.binary_search(&id).is_ok())
    }
}

impl<B: Backend> Pool<B> {
    /// Makes textures the frames of a flip-book. Selecting, prefetching or waiting for one then does so for
    /// all, and they gain detail together, so that none shows blurrier than the rest.
    pub fn add_animation(&mut self, frames: &[Handle]) -> Result<Animation, Error> {
        frames.iter().try_for_each(|&frame| self.resolve(frame).map(drop))?;
        let animation = Animation(self.catalog.registry.lock().serial());
        let frames: FxHashSet<Handle> =
            frames.iter().copied().filter(|&frame| self.tenant(frame).is_some()).collect();
        for frame in &frames {
            self.tenants[frame.index].is_frame = true;
            self.animations.by_slot.entry(frame.index).or_default().push(animation);
        }
        self.animations.frames.insert(animation, frames);
        Ok(animation)
    }

    /// Parts the frames again, which also happens as they are released. Returns false if it was gone already.
    pub fn remove_animation(&mut self, animation: Animation) -> bool {
        let Some(frames) = self.animations.frames.remove(&animation) else { return false };
        for frame in frames {
            self.animations.by_slot.entry(frame.index).or_default().retain(|&known| known != animation);
        }
        true
    }

    fn contents_of(&self, animation: Animation) -> Vec<Id> {
        let frames = self.animations.frames.get(&animation).into_iter().flatten();
        each_once(frames.map(|frame| self.tenants[frame.index].wants).filter(|&id| id != NONE).collect())
    }

    /// The content `id` of a slot, and those of the frames that share its demand.
    pub(super) fn with_frames(&mut self, slot: u32, id: Id) -> Vec<Id> {
        let animations = self.animations.by_slot.get(&slot).cloned().unwrap_or_default();
        let mut contents = vec![id];
        for animation in animations {
            contents.extend(self.contents_of(animation));
            self.animations.playing.entry(animation).or_default();
        }
        each_once(contents)
    }

    pub(super) fn select_frames(&mut self) {
        for (animation, octave) in std::mem::take(&mut self.animations.asked) {
            self.contents_of(animation).into_iter().for_each(|id| self.planner.select(id, octave));
            self.animations.playing.entry(animation).or_default();
        }
    }

    /// Before a plan.
    pub(super) fn pass_on_animations(&mut self) {
        let mut playing = std::mem::take(&mut self.animations.playing);
        playing.iter_mut().for_each(|(&animation, contents)| *contents = self.contents_of(animation));
        if !self.planner.animations.iter().eq(playing.values()) {
            self.ask(Request::Animate(playing.values().cloned().collect()));
        }
        self.animations.playing = playing;
    }

    /// After a plan.
    pub(super) fn swap_in_frames(&mut self) {
        let planner = &self.planner;
        self.animations
            .playing
            .retain(|_, frames| frames.iter().any(|&id| planner.residency(id).wanted.is_some()));
        let mut due: Vec<Id> =
            self.animations.playing.values().flat_map(|frames| planner.due_frames(frames)).collect();
        due.extend(self.builds.complete.iter().filter(|&&id| !self.animations.is_playing(id)));
        each_once(due).into_iter().for_each(|id| self.swap_in(id));
    }
}

/// In order.
fn each_once(mut ids: Vec<Id>) -> Vec<Id> {
    ids.sort_unstable();
    ids.dedup();
    ids
}
