//! Random operations and faults, checked after each step against a model.

mod model;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use texpool::{Catalog, Detail, Error, Event, Format, Handle, LoadOptions, Owner, Priority};

use super::{MIB, Quirks, Rig, Trial};
use crate::{Fixture, Picture, Unsteady, process, txd};
use model::{Content, File, Laying, Model, Place};

const NAMES: [&str; 5] = ["body", "wheel", "glass", "seat", "lamp"];
const BUDGET: u64 = 8 * MIB;
const MAX_FILES: usize = 8;
/// Each seed runs this long, so that a failure is quick to reach again.
const STEPS_PER_SEED: u64 = 5000;

struct Simulation<R: Rig> {
    trial: Trial<R>,
    random: fastrand::Rng,
    model: Model,
    /// With their levels. They are few, so that many textures are equal.
    fixtures: Vec<(Fixture, Vec<Picture>)>,
    owners: [Owner; 2],
    selections: BTreeMap<Handle, Detail>,
    /// What each device texture was found to hold.
    identified: HashMap<u64, Content>,
    files_written: usize,
}

/// After each step the ceiling holds, nothing dead is bound, and each handle shows what the model says or
/// what it is about to leave. Every so often all faults end, and each must show just what the model says.
pub fn random_operations_and_faults_keep_every_promise<R: Rig>() {
    let steps =
        std::env::var("TEXPOOL_SIMULATION_STEPS").map_or(R::SIMULATION_STEPS, |text| text.parse().unwrap());
    for seed in 0..steps.div_ceil(STEPS_PER_SEED) {
        println!("seed {seed}");
        let mut simulation = Simulation::<R>::new(seed);
        for step in 1..=steps.min(STEPS_PER_SEED) {
            simulation.act();
            simulation.check();
            if step % 250 == 0 {
                simulation.check_at_rest();
            }
        }
        simulation.check_nothing_leaks();
    }
}

impl<R: Rig> Simulation<R> {
    fn new(seed: u64) -> Self {
        let trial = Trial::<R>::with_config(BUDGET, |config| {
            (config.idle_limit, config.by_pointer) = (Some(Duration::from_secs(3)), seed % 2 == 1);
        });
        let fixture = |seed: u32| {
            let side = [16, 100, 128, 256][seed as usize % 4];
            let fixture =
                Fixture::new(seed, side, side, [Format::Bc1, Format::Bc3, Format::Rgba8][seed as usize % 3]);
            (fixture, (0..fixture.shape.levels).map(|level| fixture.picture(level, 0)).collect())
        };
        Self {
            random: fastrand::Rng::with_seed(seed),
            model: Model::default(),
            fixtures: (0..12).map(fixture).collect(),
            owners: [(); 2].map(|()| trial.pool.new_owner()),
            selections: BTreeMap::new(),
            identified: HashMap::new(),
            files_written: 0,
            trial,
        }
    }

    fn act(&mut self) {
        let (random, faults) = (&mut self.random, self.trial.counts.clone());
        let (faults, detail) = (&faults.faults, Detail::Pixels(random.f32().powi(2) * 400.0));
        let (file, slot) = (random.usize(..self.model.files.len().max(1)), random.usize(..2));
        let handle = random.choice(self.model.overdue.keys().copied().collect::<Vec<_>>());
        let pool = &mut self.trial.pool;
        match (random.u8(..100), handle) {
            (_, None) => self.open(),
            (0..8, _) if self.model.files.len() < MAX_FILES => self.open(),
            (0..11, _) => self.close(file),
            (11..19, _) => self.lay(file),
            (19..26, _) if !self.model.layers.is_empty() => {
                assert!(
                    pool.remove_layer(
                        self.model.layers.remove(random.usize(..self.model.layers.len())).layer
                    )
                );
            }
            (26, _) => self.release_owner(slot),
            (27, _) => {
                pool.set_owner_cap(self.owners[slot], random.bool().then(|| random.u64(..MIB / 2))).unwrap()
            }
            (28..32, _) => self.disturb(file),
            (32 | 33, _) => pool.set_budget(random.u64(..2 * MIB)),
            (34, _) => faults.refusals.store(random.u64(1..4), Relaxed),
            (35, _) => faults.memory.store(random.u64(..MIB) * u64::from(random.bool()), Relaxed),
            (36, _) if random.bool() => faults.lost_in.store(random.u64(1..30), Relaxed),
            (36, _) => self.trial.lose_device(),
            (37..60, _) if pool.is_device_lost() => {
                let quirks = Quirks { lacks_blocks: random.bool(), lacks_copies: random.bool(), ..R::QUIRKS };
                faults.lost_in.store(random.u64(..20) * u64::from(random.u8(..4) == 0), Relaxed);
                assert!(matches!(self.trial.new_device(quirks), Ok(()) | Err(Error::DeviceLost)));
            }
            (37 | 38, Some(handle)) => {
                assert!(matches!(pool.pin(handle, detail), Ok(()) | Err(Error::NoRoom { .. })))
            }
            (39..43, Some(handle)) => pool.unpin(handle),
            (43 | 44, Some(handle)) => pool.prefetch(handle, detail).unwrap(),
            (45, Some(handle)) => {
                pool.set_priority(
                    handle,
                    random.choice([Priority::Low, Priority::Normal, Priority::High]).unwrap(),
                )
                .unwrap();
            }
            (46..50, Some(handle)) => assert!(!matches!(pool.wait(handle, detail), Err(Error::Stale))),
            (50, Some(handle)) => {
                let other = random.choice(self.model.overdue.keys().copied().collect::<Vec<_>>()).unwrap();
                pool.add_animation(&[handle, other]).unwrap();
            }
            (51..60, Some(handle)) => _ = self.selections.remove(&handle),
            (60..85, Some(handle)) => _ = self.selections.insert(handle, detail),
            _ => std::thread::yield_now(),
        }
        self.model.sweep();
    }

    fn someone(&mut self) -> (Option<Owner>, Catalog) {
        let (owner, pool) = (self.owners.get(self.random.usize(..3)).copied(), &self.trial.pool);
        (owner, owner.map_or_else(|| pool.catalog(), |owner| pool.owned_by(owner)))
    }

    fn bytes_of(&mut self, names: &BTreeMap<&str, Vec<Content>>) -> Vec<u8> {
        let rasters: Vec<_> =
            names.iter().map(|(name, versions)| self.fixtures[versions[0]].0.raster(name, 9)).collect();
        self.files_written += 1;
        // Versions come faster than a file's times move, so their sizes tell them apart.
        [txd(&rasters), vec![0; self.files_written % 1000]].concat()
    }

    fn open(&mut self) {
        let random = &mut self.random;
        let names = (0..random.usize(1..5))
            .map(|_| (random.choice(NAMES).unwrap(), vec![random.usize(..12)]))
            .collect();
        let (bytes, (owner, catalog)) = (self.bytes_of(&names), self.someone());
        let (name, mut options) = (format!("{}.txd", self.files_written), LoadOptions::default());
        if self.random.u8(..8) == 0 {
            options = options.private();
        }
        let (dictionary, place) = match self.random.u8(..3) {
            0 => (catalog.open_with(self.trial.folder.write(&name, &bytes), options), Place::Path(name)),
            1 => (catalog.open_from(&name, bytes, options), Place::Buffer),
            _ => {
                let source = Unsteady::new(bytes);
                (catalog.open_from(&name, source.clone(), options), Place::Host(source))
            }
        };
        let dictionary = dictionary.unwrap();
        self.model.files.push(File { dictionary, owner, is_open: true, names, place, has_failed: false });
    }

    fn close(&mut self, file: usize) {
        let (file, pool) = (&mut self.model.files[file], &self.trial.pool);
        let catalog = file.owner.map_or_else(|| pool.catalog(), |owner| pool.owned_by(owner));
        assert_eq!(catalog.close(file.dictionary), std::mem::take(&mut file.is_open));
    }

    fn lay(&mut self, file: usize) {
        let ((owner, catalog), files) = (self.someone(), &self.model.files);
        let targets: Vec<_> =
            (0..self.random.usize(1..3)).map(|_| self.random.choice(files).unwrap().dictionary).collect();
        let source = files[file].dictionary;
        let layer = catalog.replace_all(&targets, source).unwrap();
        self.model.layers.push(Laying { layer, owner, source, targets });
    }

    fn release_owner(&mut self, slot: usize) {
        let owner = Some(std::mem::replace(&mut self.owners[slot], self.trial.pool.new_owner()));
        assert!(owner.is_some_and(|owner| self.trial.pool.release_owner(owner)));
        self.model.layers.retain(|laying| laying.owner != owner);
        self.model.files.iter_mut().for_each(|file| file.is_open &= file.owner != owner);
    }

    /// Edits a file, or makes a host's source slow or broken.
    fn disturb(&mut self, index: usize) {
        let (file, random) = (&mut self.model.files[index], &mut self.random);
        match &file.place {
            Place::Path(name) => {
                file.names.values_mut().for_each(|versions| versions.insert(0, random.usize(..12)));
                let (path, names) = (self.trial.folder.path().join(name), file.names.clone());
                let bytes = self.bytes_of(&names);
                let saved = self.trial.folder.write("saving", &bytes);
                // Wine cannot replace a file while a worker is reading it.
                assert!((0..100_000).any(|_| std::fs::rename(&saved, &path).is_ok()));
            }
            Place::Host(source) if random.bool() => source.delay.store(random.u64(..500), Relaxed),
            Place::Host(source) => file.has_failed |= !source.fails.fetch_not(Relaxed),
            Place::Buffer => {}
        }
    }

    /// Each live handle, with what it should show.
    fn handles(&self) -> Vec<(Handle, model::Expected)> {
        let names = self.model.files.iter().flat_map(|file| NAMES.map(|name| (file, name)));
        let expect = |(file, name): (&File, &str)| {
            let (handle, expected) =
                (self.trial.pool.find(file.dictionary, name), self.model.expected(file, name));
            assert_eq!(handle.is_some(), expected.is_some(), "whether it has {name}");
            handle.zip(expected)
        };
        names.filter_map(expect).collect()
    }

    /// The fixture whose every level from some level down is in the view, or `None` for a placeholder.
    fn shown(&mut self, handle: Handle) -> Option<Content> {
        let (trial, serial) = (&self.trial, self.trial.pool.view(handle).1);
        let Some(top) = trial.resident(handle) else {
            assert_eq!(trial.levels(handle), 1);
            return None;
        };
        let identify = || {
            let levels: Vec<_> =
                (0..trial.levels(handle)).map(|level| trial.read(handle, level, 0)).collect();
            let is_near = |(a, b): (&Picture, &Picture)| {
                a.width == b.width && a.rgba.iter().zip(&b.rgba).all(|(a, b)| a.abs_diff(*b) <= 1)
            };
            let is_it = |(_, pictures): &(Fixture, Vec<Picture>)| {
                pictures.len() == top as usize + levels.len()
                    && pictures[top as usize..].iter().zip(&levels).all(is_near)
            };
            self.fixtures.iter().position(is_it).expect("the view holds no fixture whole")
        };
        Some(*self.identified.entry(serial).or_insert_with(identify))
    }

    fn check(&mut self) {
        let (handles, mut overdue) = (self.handles(), std::mem::take(&mut self.model.overdue));
        self.trial
            .frame(&self.selections.iter().map(|(&handle, &detail)| (handle, detail)).collect::<Vec<_>>());
        let is_readable = !self.trial.counts.faults.is_lost.load(Relaxed);
        for (handle, expected) in handles {
            let mut allowed = overdue.remove(&handle).unwrap_or_default();
            allowed.extend(&expected.contents);
            if let Some(content) = is_readable.then(|| self.shown(handle)).flatten() {
                assert!(allowed.contains(&content), "{handle:?} shows {content}, and not one of {allowed:?}");
                if expected.contents.contains(&content) {
                    allowed = expected.contents;
                }
            }
            self.model.overdue.insert(handle, allowed);
        }
        for stale in overdue.into_keys() {
            assert!(self.trial.pool.info(stale).is_none() && self.trial.levels(stale) == 1);
            self.selections.remove(&stale);
        }
        for event in self.trial.events.drain(..) {
            if let Event::Failed(_, error) | Event::FellBack(_, error) = event {
                assert!(error.to_string().ends_with("the disk is unplugged"), "{error}");
            }
        }
    }

    fn end_faults(&mut self) {
        let faults = &self.trial.counts.faults;
        [&faults.memory, &faults.refusals, &faults.lost_in].iter().for_each(|fault| fault.store(0, Relaxed));
        // Only a new device forgets at once that the old one was short of memory.
        let stats = self.trial.pool.stats();
        if faults.is_lost.load(Relaxed) || stats.refusals > 0 && self.random.bool() {
            self.trial.new_device(R::QUIRKS).unwrap();
        }
        self.trial.pool.set_budget(BUDGET);
        self.owners.iter().for_each(|&owner| self.trial.pool.set_owner_cap(owner, None).unwrap());
        self.check();
        while self.trial.pool.stats().working_budget_bytes < BUDGET {
            self.trial.now += Duration::from_secs(40);
            self.check();
        }
    }

    fn check_at_rest(&mut self) {
        self.end_faults();
        for file in self.model.files.iter_mut().filter(|file| matches!(file.place, Place::Path(_))) {
            // This has the pool look for edits.
            self.trial.pool.source_bytes(file.dictionary).unwrap();
            file.names.values_mut().for_each(|versions| versions.truncate(1));
        }
        self.identified.clear();
        for (handle, expected) in self.handles().into_iter().filter(|(_, expected)| expected.is_sound) {
            // It fails if another frame of its animation cannot be read.
            let result = self.trial.pool.wait(handle, Detail::Full);
            assert_eq!(
                (self.shown(handle), self.trial.resident(handle)),
                (expected.contents.first().copied(), Some(0)),
                "{handle:?} after {result:?}"
            );
        }
    }

    fn check_nothing_leaks(mut self) {
        self.end_faults();
        self.model.layers.drain(..).for_each(|laying| assert!(self.trial.pool.remove_layer(laying.layer)));
        self.model.sweep();
        (0..self.model.files.len()).for_each(|file| self.close(file));
        let mut trial = self.trial;
        trial.run_until(&[], |trial| {
            let stats = trial.pool.stats();
            let open_files = process::open_files(trial.folder.path()).len();
            stats.textures == 0
                && stats.device_bytes() + stats.spilled_bytes + stats.working_bytes == 0
                && open_files <= 1
        });
        assert_eq!((trial.device_bytes(), trial.pool.stats().deduplicated_bytes), (0, 0));
        assert!(trial.counts.held.lock().unwrap().is_empty());
        drop(trial.pool);
        assert_eq!(trial.counts.textures.load(Relaxed), 0);
    }
}
