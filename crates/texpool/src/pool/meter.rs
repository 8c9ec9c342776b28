//! Keeps one round of device work within its allowance.

use std::time::{Duration, Instant};

/// Submitting costs time for each command, so a round must stop early enough to pay for it.
#[derive(Clone, Copy, Default)]
pub struct CommandCost(Duration);

impl CommandCost {
    pub fn observe(&mut self, submit_time: Duration, commands: u32) {
        // Fewer say more about the fixed cost, and a longer time that the thread was interrupted.
        if commands >= 16 {
            self.0 = (self.0 + (submit_time / commands).min(Duration::from_micros(10))) / 2;
        }
    }
}

pub struct Meter {
    deadline: Option<Instant>,
    command_cost: CommandCost,
    bytes_left: u64,
    pub commands: u32,
    /// Steps taken since the deadline was last set.
    steps: u32,
    has_uploaded: bool,
}

impl Meter {
    pub fn new(bytes: u64, command_cost: CommandCost) -> Self {
        Self { deadline: None, command_cost, bytes_left: bytes, commands: 0, steps: 0, has_uploaded: false }
    }

    /// Begins a phase, which gets at least one step however late it is.
    pub fn begin(&mut self, deadline: Option<Instant>) {
        (self.deadline, self.steps) = (deadline, 0);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Whether there is time for another step.
    pub fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps == 1
            || self
                .deadline
                .is_none_or(|deadline| Instant::now() + self.command_cost.0 * self.commands < deadline)
    }

    /// How many rows may be uploaded.
    pub fn rows(&self, row_bytes: usize) -> u32 {
        u32::try_from(self.bytes_left / row_bytes as u64).unwrap_or(u32::MAX).max((!self.has_uploaded).into())
    }

    pub fn uploaded(&mut self, bytes: usize) {
        self.bytes_left = self.bytes_left.saturating_sub(bytes as u64);
        self.commands += 1;
        self.has_uploaded = true;
    }
}
