//! The planner in virtual time, against a model device that keeps its own accounts.

mod properties;
mod scenarios;

use std::collections::{BTreeMap, VecDeque};

use super::*;
use crate::detail::Octave;
use crate::{Format, Priority, Shape};

const MIB: u64 = 1 << 20;
const FRAME: Millis = 16;

/// For a file that stores just these levels.
fn plan(shape: Shape) -> texpool_formats::Plan {
    let options = texpool_formats::Options { mips: crate::Mips::Stored, ..Default::default() };
    texpool_formats::Image::from_texels(shape, shape.bytes()).unwrap().plan(&options).unwrap()
}

struct World {
    planner: Planner,
    settings: Settings,
    frame: u64,
    now: Millis,
    /// Frames that a build takes, and that a retired texture stays.
    build_frames: u64,
    frames_in_flight: u64,
    /// What is selected each frame.
    view: BTreeMap<Id, Octave>,
    shapes: BTreeMap<Id, Shape>,
    resident: BTreeMap<Id, u64>,
    /// Bytes, and the frame in which it is done.
    building: BTreeMap<Id, (u64, u64)>,
    retired: VecDeque<(u64, u64)>,
    ceiling: u64,
    log: Vec<Action>,
}

impl World {
    fn new(budget: u64) -> Self {
        let settings = Settings::new(&Config::with_budget(budget));
        Self {
            planner: Planner::new(settings),
            settings,
            frame: 0,
            now: 0,
            build_frames: 2,
            frames_in_flight: 2,
            view: BTreeMap::new(),
            shapes: BTreeMap::new(),
            resident: BTreeMap::new(),
            building: BTreeMap::new(),
            retired: VecDeque::new(),
            ceiling: budget,
            log: Vec::new(),
        }
    }

    /// With `count` square BC3 textures. One of 1024 costs 1.33 MiB.
    fn with_textures(budget: u64, count: Id, side: u32) -> Self {
        let mut world = Self::new(budget);
        (0..count).for_each(|id| world.add(id, Shape::flat(side, side, Format::Bc3)));
        world
    }

    fn add(&mut self, id: Id, shape: Shape) {
        self.shapes.insert(id, shape);
        self.planner.insert(id, Arc::new(Ladder::new(plan(shape), |shape| Some(shape.bytes()))));
    }

    fn remove(&mut self, id: Id) {
        self.planner.remove(id);
        self.apply();
        assert!(!self.resident.contains_key(&id) && !self.building.contains_key(&id));
        self.view.remove(&id);
        self.shapes.remove(&id);
    }

    fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.ceiling = self.ceiling.max(self.settings.budget);
        self.planner.configure(self.settings);
    }

    fn look_at(&mut self, view: impl IntoIterator<Item = (Id, Octave)>) {
        self.view = view.into_iter().collect();
    }

    fn used(&self) -> u64 {
        let building = self.building.values().chain(&self.retired).map(|&(bytes, _)| bytes);
        self.resident.values().copied().chain(building).sum()
    }

    fn level(&self, id: Id) -> Option<u32> {
        self.planner.residency(id).resident
    }

    fn levels(&self) -> Vec<u32> {
        self.shapes.keys().map(|&id| self.level(id).unwrap_or(ABSENT.into())).collect()
    }

    fn retire(&mut self, bytes: Option<u64>) {
        self.retired.extend(bytes.map(|bytes| (bytes, self.frame + self.frames_in_flight)));
    }

    fn apply(&mut self) {
        for action in self.planner.take_actions() {
            match action {
                Action::Build { id, level, .. } => {
                    let build =
                        (self.shapes[&id].starting_at(level.into()).bytes(), self.frame + self.build_frames);
                    assert!(self.building.insert(id, build).is_none(), "two builds of one texture");
                    assert!(self.used() <= self.ceiling, "over the ceiling in frame {}", self.frame);
                }
                Action::Cancel(id) => {
                    let (bytes, _) = self.building.remove(&id).expect("a build to cancel");
                    self.retire(Some(bytes));
                }
                Action::Drop(id) => {
                    assert!(!self.building.contains_key(&id), "dropped under a build");
                    let bytes = self.resident.remove(&id).expect("a texture to drop");
                    self.retire(Some(bytes));
                }
                Action::Defer(_) => {}
            }
            self.log.push(action);
        }
        assert_eq!(self.planner.ledger.used(), self.used());
        if self.used() <= self.settings.budget {
            self.ceiling = self.settings.budget;
        }
    }

    fn run(&mut self, frames: u64) {
        for _ in 0..frames {
            (self.frame, self.now) = (self.frame + 1, self.now + FRAME);
            while let Some((bytes, _)) = self.retired.pop_front_if(|(_, until)| *until <= self.frame) {
                self.planner.freed(bytes);
            }
            let done: Vec<_> = self.building.extract_if(.., |_, (_, until)| *until <= self.frame).collect();
            for (id, (bytes, _)) in done {
                self.planner.built(id);
                let old = self.resident.insert(id, bytes);
                self.retire(old);
            }
            self.view.iter().for_each(|(&id, &octave)| self.planner.select(id, octave));
            self.planner.plan_frame(self.now);
            self.apply();
        }
    }

    fn run_seconds(&mut self, seconds: u64) {
        self.run(seconds * 1000 / FRAME);
    }

    /// The actions of the next frames.
    fn actions_in(&mut self, frames: u64) -> Vec<Action> {
        self.log.clear();
        self.run(frames);
        std::mem::take(&mut self.log)
    }
}
