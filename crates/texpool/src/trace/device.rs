//! Stands in for a pool's device, loader and disk: it has sizes and times, and no texels.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::decoder::Costs;
use super::score::Score;
use crate::detail::Octave;
use crate::planner::{ABSENT, Id, Ladder, Level, Millis, Settings};

struct Texture {
    costs: Arc<Costs>,
    resident: Level,
    /// The sharpest that it has ever had.
    best: Level,
    build: Option<Build>,
    /// Its place among those that are selected.
    place: Option<u32>,
    score: Score,
    is_duplicate: bool,
    has_failed: bool,
}

#[derive(Clone, Copy)]
struct Build {
    level: Level,
    turn: Turn,
    /// The disk's time that is left of its seek, in bytes, and then the bytes to read.
    seeking: u64,
    unread: u64,
    /// The device has allocated it.
    is_born: bool,
}

/// When a build is due, and its serial number.
type Turn = (i64, u64, Id);

/// The device of a replay. It is public so that the benchmarks can run rival policies on it, and is no
/// stable interface.
#[doc(hidden)]
pub struct ModelDevice {
    textures: Vec<Texture>,
    selected: Vec<(Id, Octave)>,
    /// Builds that the next submission begins, and those that are reading.
    starting: Vec<Turn>,
    reading: BTreeSet<Turn>,
    next_serial: u64,
    /// Bytes, by the frame in which they were retired.
    retired: VecDeque<(u64, u64)>,
    held_bytes: u64,
    unborn_bytes: u64,
    seek_bytes: u64,
    pub(super) settings: Settings,
    pub(super) frame: u64,
    pub(super) now: Millis,
    pub(super) is_lost: bool,
    /// What its policy has not heard of yet.
    pub(super) built: Vec<Id>,
    pub(super) freed_bytes: u64,
    pub(super) score: Score,
    pub(super) peak_bytes: u64,
    pub(super) bytes_read: u64,
    pub(super) reloads: u64,
}

#[doc(hidden)]
impl ModelDevice {
    pub fn texture_count(&self) -> Id {
        self.textures.len() as Id
    }

    pub fn selected(&self) -> &[(Id, Octave)] {
        &self.selected
    }

    pub fn ladder(&self, id: Id) -> &Ladder {
        &self.textures[id as usize].costs.ladder
    }

    pub fn wanted(&self, id: Id, octave: Octave) -> Level {
        self.ladder(id).level_for(octave, self.settings.detail_bias, self.settings.size_cap)
    }

    /// Screen area times levels short, if a texture that is selected at `octave` has `level`.
    pub fn missing(&self, id: Id, octave: Octave, level: Level) -> u64 {
        Score::of(self.ladder(id), octave, self.wanted(id, octave), level).missing
    }

    pub fn selected_area(&self) -> u64 {
        self.score.area
    }

    pub fn resident(&self, id: Id) -> Level {
        self.textures[id as usize].resident
    }

    pub fn building(&self, id: Id) -> Option<Level> {
        self.textures[id as usize].build.map(|build| build.level)
    }

    /// Resident, building and retired bytes.
    pub fn used_bytes(&self) -> u64 {
        self.held_bytes + self.unborn_bytes
    }

    /// Builds read in order of `due`.
    pub fn build(&mut self, id: Id, level: Level, due: i64) {
        self.cancel(id);
        let (turn, texture) = ((due, self.next_serial, id), &mut self.textures[id as usize]);
        let ladder = &texture.costs.ladder;
        let first_copied = if texture.can_copy_to(level) { texture.resident } else { ABSENT };
        let unread = (level..first_copied).map(|level| ladder.work(level)).sum();
        texture.build = Some(Build { level, turn, seeking: self.seek_bytes, unread, is_born: false });
        self.unborn_bytes += ladder.bytes(level);
        self.next_serial += 1;
        self.starting.push(turn);
    }

    pub fn cancel(&mut self, id: Id) {
        let Some(build) = self.textures[id as usize].build.take() else { return };
        let bytes = self.ladder(id).bytes(build.level);
        self.reading.remove(&build.turn);
        if build.is_born {
            self.retired.push_back((self.frame, bytes));
        } else {
            self.unborn_bytes -= bytes;
            self.freed_bytes += bytes;
        }
    }

    pub fn discard(&mut self, id: Id) {
        self.cancel(id);
        self.show(id, ABSENT);
    }
}

impl Texture {
    fn can_copy_to(&self, level: Level) -> bool {
        let [old, new] = [self.resident, level].map(|level| self.costs.families[usize::from(level)]);
        old == new && old != 0
    }
}

impl ModelDevice {
    pub(super) fn new(settings: Settings, seek_bytes: u64) -> Self {
        Self {
            textures: Vec::new(),
            selected: Vec::new(),
            starting: Vec::new(),
            reading: BTreeSet::new(),
            next_serial: 0,
            retired: VecDeque::new(),
            held_bytes: 0,
            unborn_bytes: 0,
            seek_bytes,
            settings,
            frame: 0,
            now: 0,
            is_lost: false,
            built: Vec::new(),
            freed_bytes: 0,
            score: Score::default(),
            peak_bytes: 0,
            bytes_read: 0,
            reloads: 0,
        }
    }

    /// A duplicate is never built, as in a pool, where its first read finds its twin.
    pub(super) fn load(&mut self, costs: Arc<Costs>, is_duplicate: bool) {
        self.textures.push(Texture {
            costs,
            resident: ABSENT,
            best: ABSENT,
            build: None,
            place: None,
            score: Score::default(),
            is_duplicate,
            has_failed: false,
        });
    }

    pub(super) fn costs(&self, id: Id) -> &Costs {
        &self.textures[id as usize].costs
    }

    pub(super) fn reshape(&mut self, id: Id, costs: Arc<Costs>) {
        self.textures[id as usize].costs = costs;
        self.rescore(id);
    }

    pub(super) fn set_failed(&mut self, id: Id, has_failed: bool) {
        self.textures[id as usize].has_failed = has_failed;
        self.rescore(id);
    }

    pub(super) fn configure(&mut self, settings: Settings) {
        self.settings = settings;
        (0..self.selected.len()).for_each(|place| self.rescore(self.selected[place].0));
    }

    pub(super) fn select(&mut self, id: Id, octave: Option<Octave>) {
        let place = &mut self.textures[id as usize].place;
        match (*place, octave) {
            (Some(place), Some(octave)) => self.selected[place as usize].1 = octave,
            (None, Some(octave)) => {
                *place = Some(self.selected.len() as u32);
                self.selected.push((id, octave));
            }
            (Some(gap), None) => {
                *place = None;
                self.selected.swap_remove(gap as usize);
                if let Some(&(moved, _)) = self.selected.get(gap as usize) {
                    self.textures[moved as usize].place = Some(gap);
                }
            }
            (None, None) => {}
        }
        self.rescore(id);
    }

    /// What has failed is left out, as no budget would help it, and so are old pixels that only stand in.
    fn rescore(&mut self, id: Id) {
        let texture = &self.textures[id as usize];
        let octave = texture.place.map(|place| self.selected[place as usize].1);
        let score = octave
            .filter(|&octave| octave > 0 && !texture.has_failed)
            .map_or_else(Score::default, |octave| {
                Score::of(&texture.costs.ladder, octave, self.wanted(id, octave), texture.resident)
            });
        self.score -= std::mem::replace(&mut self.textures[id as usize].score, score);
        self.score += score;
    }

    fn show(&mut self, id: Id, level: Level) {
        let texture = &mut self.textures[id as usize];
        let old = std::mem::replace(&mut texture.resident, level);
        self.reloads += u64::from(level < old && texture.best < old);
        texture.best = texture.best.min(level);
        self.retired.extend((old != ABSENT).then_some((self.frame, texture.costs.ladder.bytes(old))));
        self.rescore(id);
    }

    /// Frees what was retired at least `latency` frames ago.
    pub(super) fn free_retired(&mut self, latency: u64) {
        while let Some((_, bytes)) = self.retired.pop_front_if(|(since, _)| self.frame - *since >= latency) {
            self.held_bytes -= bytes;
            self.freed_bytes += bytes;
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.reading.is_empty() || !self.retired.is_empty()
    }

    /// The bytes that the next read has left.
    pub(super) fn next_read(&self) -> u64 {
        let build = self.reading.first().and_then(|&(.., id)| self.textures[id as usize].build);
        build.map_or(0, |build| build.unread)
    }

    /// Uses as much of the disk's time as `disk_bytes` take, and uploads no more than `allowance`.
    pub(super) fn read(&mut self, mut disk_bytes: u64, mut allowance: u64) {
        while let Some(&(.., id)) = self.reading.first() {
            let build = self.textures[id as usize].build.as_mut().expect("a cancelled build reads no more");
            let sought = build.seeking.min(disk_bytes);
            let read = build.unread.min(disk_bytes - sought).min(allowance);
            (build.seeking, build.unread) = (build.seeking - sought, build.unread - read);
            (disk_bytes, allowance) = (disk_bytes - sought - read, allowance - read);
            self.bytes_read = self.bytes_read.saturating_add(read);
            if read == 0 {
                return;
            } else if self.advance(id) {
                self.reading.pop_first();
            }
        }
    }

    /// Begins the builds that were asked for. Those that only copy are done at once.
    pub(super) fn submit(&mut self) {
        for turn @ (.., id) in std::mem::take(&mut self.starting) {
            let texture = &self.textures[id as usize];
            let Some(build) = texture.build.filter(|build| build.turn == turn && !texture.is_duplicate)
            else {
                continue;
            };
            let has_begun = texture.can_copy_to(build.level) || build.unread == 0;
            if !(has_begun && self.advance(id)) {
                self.reading.insert(turn);
            }
        }
    }

    /// A build has something to put in its texture. Returns whether it is complete.
    fn advance(&mut self, id: Id) -> bool {
        let texture = &mut self.textures[id as usize];
        let build = texture.build.as_mut().expect("it is being built");
        if !std::mem::replace(&mut build.is_born, true) {
            let bytes = texture.costs.ladder.bytes(build.level);
            (self.unborn_bytes, self.held_bytes) = (self.unborn_bytes - bytes, self.held_bytes + bytes);
            self.peak_bytes = self.peak_bytes.max(self.held_bytes);
        }
        let Some(build) = texture.build.take_if(|build| build.unread == 0) else { return false };
        self.show(id, build.level);
        self.built.push(id);
        true
    }

    pub(super) fn lose(&mut self) {
        (0..self.texture_count()).for_each(|id| self.discard(id));
        self.free_retired(0);
        (self.is_lost, self.freed_bytes) = (true, 0);
    }
}
