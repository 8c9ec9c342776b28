//! The real planner, in charge of a model device.

use super::decoder::Event;
use super::device::ModelDevice;
use super::replay::Policy;
use crate::planner::{Action, Planner};

/// The least that a wait reads between two plans.
const WAIT_ROUND_BYTES: u64 = 2 << 20;

impl Policy for Planner {
    fn hear(&mut self, event: &Event, device: &mut ModelDevice) {
        catch_up(self, device);
        match *event {
            Event::Load(id, ref costs) => self.insert(id, costs.ladder.clone()),
            Event::Release(id) => _ = self.remove(id),
            Event::Settings { planner, .. } => self.configure(planner),
            Event::Request(ref request) => self.grant(request),
            Event::LoseDevice => self.lose_device(),
            Event::RegainDevice => self.regain_device(|id, _| device.costs(id).ladder.clone()),
            _ => {}
        }
        act(self, device);
    }

    fn end_frame(&mut self, device: &mut ModelDevice) {
        catch_up(self, device);
        select(self, device);
        if device.is_lost {
            self.skip_frame(device.now)
        } else {
            self.plan_frame(device.now)
        }
        act(self, device);
    }

    fn go_on_waiting(&mut self, device: &mut ModelDevice) -> bool {
        device.free_retired(0);
        device.read(u64::MAX, device.next_read().max(WAIT_ROUND_BYTES));
        catch_up(self, device);
        select(self, device);
        self.plan_wait();
        let has_acted = self.has_actions();
        act(self, device);
        device.submit();
        has_acted || device.is_busy() && !self.is_wait_over()
    }

    fn effort(&self) -> u64 {
        self.effort
    }
}

fn catch_up(planner: &mut Planner, device: &mut ModelDevice) {
    device.built.drain(..).for_each(|id| planner.built(id));
    planner.freed(std::mem::take(&mut device.freed_bytes));
}

fn select(planner: &mut Planner, device: &ModelDevice) {
    device.selected().iter().for_each(|&(id, octave)| planner.select(id, octave));
}

fn act(planner: &mut Planner, device: &mut ModelDevice) {
    for action in planner.take_actions() {
        match action {
            Action::Build { id, level, due } => device.build(id, level, due),
            Action::Cancel(id) => device.cancel(id),
            Action::Drop(id) => device.discard(id),
            Action::Defer(_) => {}
        }
    }
}
