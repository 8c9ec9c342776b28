//! Runs a trace's events past a policy and a model device, in the order in which a pool does things.

use std::time::Duration;

use texpool_formats::Error as Cause;

use super::Trace;
use super::decoder::{Decoder, Event};
use super::device::ModelDevice;
use crate::planner::{Millis, Planner, Request, Settings};
use crate::{Config, Error};

/// A few bytes can ask for a plan of millions of textures. A replay may visit this many, and so many more for
/// each byte of its trace.
const FREE_EFFORT: u64 = 1 << 26;
const EFFORT_PER_BYTE: u64 = 1 << 12;
/// Any more is as good as no limit, and this leaves room for sums.
const MAX_BUDGET: u64 = 1 << 62;

/// The machine that a trace is replayed for. Start from [`Scenario::with_budget`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scenario {
    /// In place of every budget that the recorded run had.
    pub budget: u64,
    /// Bytes a second. Default: 500 MB.
    pub disk_speed: u64,
    /// What each read takes before its first byte. Default: 0.1 ms.
    pub seek_time: Duration,
}

impl Scenario {
    /// A budget in bytes, and a solid-state disk.
    pub fn with_budget(budget: u64) -> Self {
        Self { budget, disk_speed: 500_000_000, seek_time: Duration::from_micros(100) }
    }

    fn bytes_in(&self, time: Duration) -> u64 {
        (self.disk_speed as f64 * time.as_secs_f64()).ceil() as u64
    }
}

/// What a replay found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Textures selected, summed over the frames. Those that had failed or had no device are left out.
    pub selections: u64,
    /// The share of those that had all the detail that was asked for, from 0 to 1.
    pub satisfied: f64,
    /// The mip levels that they were short of, as a mean weighted by area on screen.
    pub missing_levels: f64,
    /// The most that resident, building and retired textures took together.
    pub peak_device_bytes: u64,
    /// Bytes of levels that were read.
    pub bytes_read: u64,
    /// Times that a texture got back detail which it had given up.
    pub reloads: u64,
}

/// Decides what is on a model device.
pub trait Policy {
    fn end_frame(&mut self, device: &mut ModelDevice);

    /// Before the device does.
    fn hear(&mut self, _: &Event, _: &mut ModelDevice) {}

    /// Does one round of a wait, and returns whether that needs another.
    fn go_on_waiting(&mut self, _: &mut ModelDevice) -> bool {
        false
    }

    /// About how many textures it has visited so far.
    fn effort(&self) -> u64 {
        0
    }
}

impl<F: FnMut(&mut ModelDevice)> Policy for F {
    fn end_frame(&mut self, device: &mut ModelDevice) {
        device.built.clear();
        self(device);
    }
}

impl Trace {
    /// Runs the planner over the trace, from an empty device. The same scenario always gives the same outcome.
    ///
    /// It fails only if the trace asks for far more work than a recording of its size would.
    pub fn replay(&self, scenario: &Scenario) -> Result<Outcome, Error> {
        self.run(scenario, Planner::new(first_settings(scenario)))
    }

    /// Like [`replay`](Self::replay), with `rival` called at the end of each frame in place of the planner.
    #[doc(hidden)]
    pub fn replay_with(
        &self,
        scenario: &Scenario,
        rival: impl FnMut(&mut ModelDevice),
    ) -> Result<Outcome, Error> {
        self.run(scenario, rival)
    }

    fn run(&self, scenario: &Scenario, policy: impl Policy) -> Result<Outcome, Error> {
        let replay = Replay {
            trace: self,
            scenario,
            policy,
            device: ModelDevice::new(first_settings(scenario), scenario.bytes_in(scenario.seek_time)),
            allowance: crate::Allowance::default().bytes,
            throttle: None,
            latency: 1,
            effort: 0,
            selections: 0,
            satisfied: 0,
            area: 0,
            missing: 0,
        };
        replay.run().map_err(|cause| Error::file(&self.path, "", cause))
    }
}

fn first_settings(scenario: &Scenario) -> Settings {
    Settings::new(&Config::with_budget(scenario.budget.min(MAX_BUDGET)))
}

struct Replay<'a, P> {
    trace: &'a Trace,
    scenario: &'a Scenario,
    policy: P,
    device: ModelDevice,
    allowance: u64,
    throttle: Option<u64>,
    latency: u64,
    /// Textures that the device has visited.
    effort: u64,
    selections: u64,
    satisfied: u64,
    area: u128,
    missing: u128,
}

impl<P: Policy> Replay<'_, P> {
    fn run(mut self) -> Result<Outcome, Cause> {
        let mut decoder = Decoder::new(&self.trace.records);
        while let Some(mut event) = decoder.next()? {
            if let Event::Settings { planner, .. } = &mut event {
                planner.budget = self.device.settings.budget;
            }
            self.policy.hear(&event, &mut self.device);
            self.follow(event)?;
            self.check_effort()?;
        }
        Ok(Outcome {
            selections: self.selections,
            satisfied: if self.selections == 0 {
                1.0
            } else {
                self.satisfied as f64 / self.selections as f64
            },
            missing_levels: self.missing as f64 / self.area.max(1) as f64,
            peak_device_bytes: self.device.peak_bytes,
            bytes_read: self.device.bytes_read,
            reloads: self.device.reloads,
        })
    }

    fn follow(&mut self, event: Event) -> Result<(), Cause> {
        let device = &mut self.device;
        match event {
            Event::Frame(time) => self.frame(time),
            Event::Select(changes) => changes.into_iter().for_each(|(id, octave)| device.select(id, octave)),
            Event::Load(id, costs) => device.load(costs, self.trace.duplicates.contains(&id)),
            Event::Release(id) => {
                device.select(id, None);
                device.discard(id);
            }
            Event::Settings { planner, allowance } => {
                let visits_all = planner.size_cap != device.settings.size_cap;
                self.effort +=
                    if visits_all { device.texture_count().into() } else { device.selected().len() as u64 };
                device.configure(planner);
                self.allowance = allowance.max(1);
            }
            Event::Throttle(bytes) => self.throttle = Some(bytes),
            Event::Latency(frames) => self.latency = frames,
            Event::Request(Request::Fail(id)) => device.set_failed(id, true),
            Event::Request(Request::Retry(id)) => device.set_failed(id, false),
            Event::Wait if !device.is_lost => {
                while self.policy.go_on_waiting(&mut self.device) {
                    self.check_effort()?;
                }
            }
            Event::LoseDevice => {
                device.lose();
                // Each is sorted and queued as well.
                self.effort += 16 * u64::from(device.texture_count());
            }
            Event::Reshape(id, costs) => device.reshape(id, costs),
            Event::RegainDevice => device.is_lost = false,
            Event::Request(_) | Event::Wait | Event::Duplicate(_) | Event::Peak(_) | Event::End => {}
        }
        Ok(())
    }

    /// The frame is drawn with what the last one left, so it is scored before anything arrives.
    fn frame(&mut self, time: Millis) {
        let device = &mut self.device;
        if !device.is_lost {
            self.selections += device.score.selections;
            self.satisfied += device.score.satisfied;
            self.area += u128::from(device.score.area);
            self.missing += u128::from(device.score.missing);
        }
        device.now += time;
        device.free_retired(self.latency);
        device.read(
            self.scenario.bytes_in(Duration::from_millis(time)),
            self.throttle.take().unwrap_or(self.allowance),
        );
        self.policy.end_frame(device);
        device.submit();
        device.frame += 1;
    }

    fn check_effort(&self) -> Result<(), Cause> {
        let limit = FREE_EFFORT + EFFORT_PER_BYTE * self.trace.records.len() as u64;
        if self.effort + self.policy.effort() > limit {
            return Err(Cause::Malformed(
                "it asks for far more work than a recording of its size would".into(),
            ));
        }
        Ok(())
    }
}
