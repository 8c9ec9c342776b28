//! A pool under test, with the checks that apply to every frame.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use texpool::{Cache, Config, Detail, Dictionary, Error, Event, Handle, Pool, Shape};

use super::watched::{Counts, Quirks, Watched};
use super::{MIB, Rig};
use crate::{Fixture, Folder, Picture, process, txd_of};

pub struct Trial<R: Rig> {
    pub pool: Pool<Watched<R::Backend>>,
    pub counts: Arc<Counts>,
    pub folder: Folder,
    /// Virtual time.
    pub now: Instant,
    pub events: Vec<Event>,
    capacity: u64,
    /// What use may not pass: the budget, or the last one while a cut takes effect.
    ceiling: u64,
    /// The device texture that a host with bind groups would be holding.
    bound: HashMap<Handle, u64>,
    rig: R,
    _alone: MutexGuard<'static, ()>,
}

impl<R: Rig> Trial<R> {
    /// A pool whose textures never expire.
    pub fn new(budget: u64) -> Self {
        Self::with_config(budget, |_| {})
    }

    pub fn with_config(budget: u64, change: impl FnOnce(&mut Config)) -> Self {
        // Some tests measure the whole process's memory.
        static ALONE: Mutex<()> = Mutex::new(());
        let alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
        let mut config = Config::with_budget(budget);
        let folder = Folder::new();
        (config.idle_limit, config.cache) = (None, Some(Cache::at(folder.path().join("cache"))));
        change(&mut config);
        let (rig, counts) = (R::default(), Arc::<Counts>::default());
        let mut pool =
            Pool::new(Watched::new(rig.backend(budget), R::QUIRKS, counts.clone()), config).unwrap();
        if pool.config().by_pointer {
            let counts = counts.clone();
            pool.on_change(move |handle, old, new| {
                let mut held = counts.held.lock().unwrap();
                assert!(held.remove(&handle).is_none_or(|held| held == old), "a change was not told");
                held.extend((new != 0).then_some((handle, new)));
            });
        }
        Self {
            pool,
            counts,
            folder,
            now: Instant::now(),
            events: Vec::new(),
            capacity: budget,
            ceiling: budget,
            bound: HashMap::new(),
            rig,
            _alone: alone,
        }
    }

    pub fn write(&self, fixture: &Fixture) -> PathBuf {
        self.folder.write(&format!("{}.dds", fixture.seed), &fixture.dds())
    }

    pub fn load(&self, fixture: &Fixture) -> Handle {
        self.pool.load(self.write(fixture)).unwrap()
    }

    /// Loads each, to be selected at full detail.
    pub fn load_all(&self, fixtures: &[Fixture]) -> Vec<(Handle, Detail)> {
        fixtures.iter().map(|fixture| (self.load(fixture), Detail::Full)).collect()
    }

    /// Writes and opens a TXD.
    pub fn open(&self, file: &str, textures: &[(&str, Fixture)]) -> Dictionary {
        self.pool.open(self.folder.write(file, &txd_of(textures))).unwrap()
    }

    #[track_caller]
    pub fn find(&self, dictionary: Dictionary, name: &str) -> Handle {
        self.pool.find(dictionary, name).expect("the name is there")
    }

    /// Each texture of the dictionaries, to be selected at full detail.
    pub fn all_of(&self, dictionaries: &[Dictionary]) -> Vec<(Handle, Detail)> {
        let handles = dictionaries.iter().flat_map(|&dictionary| self.pool.textures(dictionary));
        handles.map(|handle| (handle, Detail::Full)).collect()
    }

    /// Really destroys the device, and does not tell the pool.
    pub fn destroy_device(&self) {
        if !self.counts.faults.is_lost.swap(true, Relaxed) {
            self.rig.destroy_device();
        }
    }

    pub fn lose_device(&mut self) {
        self.destroy_device();
        self.pool.device_lost();
    }

    pub fn new_device(&mut self, quirks: Quirks) -> Result<(), Error> {
        self.lose_device();
        self.counts.faults.is_lost.store(false, Relaxed);
        let rig = R::default();
        self.pool.replace_device(Watched::new(rig.backend(self.capacity), quirks, self.counts.clone()))?;
        self.rig = rig;
        Ok(())
    }

    /// Streams in all that `load` gives, and checks that the process keeps no copy of its texels.
    #[track_caller]
    pub fn assert_kept_once(&mut self, load: impl FnOnce(&mut Self) -> Vec<(Handle, Detail)>) {
        let (before, mut selections) =
            (process::memory_bytes().saturating_sub(self.device_bytes()), Vec::new());
        selections.extend(load(self));
        let kept = allocation_counter::measure(|| {
            self.settle(&selections);
            self.run_until(&selections, |trial| trial.pool.stats().working_bytes == 0);
        });
        let texels: u64 =
            selections.iter().map(|&(handle, _)| self.pool.info(handle).unwrap().shape.bytes()).sum();
        assert!(self.device_bytes() >= texels && texels > 39 * MIB, "only {} bytes", self.device_bytes());
        assert!(kept.bytes_current < MIB as i64, "the calling thread kept {} bytes", kept.bytes_current);
        // A software device's textures are in the process too.
        let extra = process::memory_bytes().saturating_sub(before + self.device_bytes());
        assert!(extra < 16 * MIB, "{extra} bytes are held beyond the device's {}", self.device_bytes());
    }

    pub fn device_bytes(&self) -> u64 {
        self.counts.bytes.load(Relaxed)
    }

    pub fn resident(&self, handle: Handle) -> Option<u32> {
        self.pool.residency(handle).resident
    }

    /// Selects, and ends the frame. Checks the ceiling, the allowance and the list of changed views.
    pub fn frame(&mut self, selections: &[(Handle, Detail)]) {
        for &(handle, detail) in selections {
            let (_, serial) = self.pool.select(handle, detail);
            self.bound.entry(handle).or_insert(serial);
        }
        let written = self.counts.written.load(Relaxed);
        self.now += Duration::from_millis(16);
        self.counts.polls.store(0, Relaxed);
        let update = self.pool.next_frame_at(self.now).unwrap();
        let (config, stats) = (self.pool.config(), self.pool.stats());

        self.ceiling = self.ceiling.max(config.budget);
        let peak = self.counts.peak_bytes.swap(0, Relaxed).max(self.device_bytes());
        assert!(peak <= self.ceiling, "{peak} bytes are over the ceiling of {}", self.ceiling);
        assert!(self.device_bytes() <= stats.device_bytes(), "the device holds more than is counted");
        if stats.device_bytes() <= config.budget {
            self.ceiling = config.budget;
        }
        assert!(
            self.counts.written.load(Relaxed) - written <= config.allowance.bytes,
            "a frame passed its allowance"
        );

        self.bound.retain(|&handle, _| self.pool.info(handle).is_some());
        for handle in update.changed {
            self.bound.insert(handle, self.pool.view(handle).1);
        }
        for (&handle, &serial) in &self.bound {
            assert_eq!(self.pool.view(handle).1, serial, "a view changed without being listed");
        }
        self.events.extend(update.events);
        for (&handle, &address) in self.counts.held.lock().unwrap().iter() {
            let name = |handle| self.pool.info(handle).map(|info| info.name.to_lowercase());
            if name(handle).is_some() {
                assert_eq!(self.address(handle), address, "the host holds an old pointer");
                assert!(self.pool.handles_at(address).all(|other| name(other) == name(handle)));
            }
        }
    }

    /// Runs frames until `is_done`, and returns how many.
    #[track_caller]
    pub fn run_until(
        &mut self,
        selections: &[(Handle, Detail)],
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> usize {
        let started = Instant::now();
        let (mut frames, mut stalled) = (0, 0);
        loop {
            let uploaded = self.pool.stats().bytes_uploaded;
            self.frame(selections);
            frames += 1;
            if is_done(self) {
                return frames;
            }
            let stats = self.pool.stats();
            assert!(started.elapsed() < Duration::from_secs(120), "it never ended: {stats:#?}");
            // Or a worker that the system holds up for a moment would seem to take many seconds.
            stalled = if stats.builds > 0 && stats.bytes_uploaded == uploaded { stalled + 1 } else { 0 };
            std::thread::sleep(Duration::from_micros(200 << stalled.min(6)));
        }
    }

    /// Runs frames until nothing has moved for longer than a selection is remembered.
    #[track_caller]
    pub fn settle(&mut self, selections: &[(Handle, Detail)]) {
        let mut quiet = 0;
        self.run_until(selections, |trial| {
            let stats = trial.pool.stats();
            let is_quiet =
                stats.streaming + stats.builds == 0 && stats.device_bytes() == stats.resident_bytes;
            quiet = if is_quiet { quiet + 1 } else { 0 };
            quiet > 25
        });
    }

    /// A level of the handle's view, read back from the device.
    pub fn read(&self, handle: Handle, level: u32, layer: u32) -> Picture {
        self.rig.read(self.pool.view(handle).0, handle.kind(), level, layer)
    }

    pub fn address(&self, handle: Handle) -> usize {
        self.pool.view(handle).1.wrapping_add(1) as usize
    }

    pub fn levels(&self, handle: Handle) -> u32 {
        R::levels(self.pool.view(handle).0)
    }

    /// Checks every stored level and layer of the view against the file, from the resident level down.
    #[track_caller]
    pub fn assert_shows(&self, handle: Handle, fixture: &Fixture) {
        let top = self.resident(handle).expect("something is resident");
        let Shape { width, height, .. } = fixture.shape;
        assert_eq!(self.levels(handle), width.max(height).ilog2() + 1 - top, "levels of {fixture:?}");
        for (level, layer) in (top..fixture.shape.levels)
            .flat_map(|level| (0..fixture.shape.layers).map(move |layer| (level, layer)))
        {
            let what = format!("level {level}, layer {layer} of {fixture:?}");
            self.read(handle, level - top, layer).assert_near(&fixture.picture(level, layer), 1, &what);
        }
    }

    #[track_caller]
    pub fn assert_shows_from(&self, handle: Handle, fixture: &Fixture, level: u32) {
        assert_eq!(self.resident(handle), Some(level), "resident level of {fixture:?}");
        self.assert_shows(handle, fixture);
    }

    /// Selects each at full detail until it has settled, and checks it.
    #[track_caller]
    pub fn assert_settles_on(&mut self, expected: &[(Handle, Fixture)]) {
        self.settle(&expected.iter().map(|&(handle, _)| (handle, Detail::Full)).collect::<Vec<_>>());
        for (handle, fixture) in expected {
            self.assert_shows_from(*handle, fixture, 0);
        }
    }

    /// How often a handle was reported as loaded, and the messages of its failures.
    pub fn reports(&self, handle: Handle) -> (usize, Vec<String>) {
        let loaded =
            self.events.iter().filter(|event| matches!(event, Event::Loaded(known) if *known == handle));
        let failures = self.events.iter().filter_map(|event| match event {
            Event::Failed(known, error) if *known == handle => Some(error.to_string()),
            _ => None,
        });
        (loaded.count(), failures.collect())
    }
}
