//! Runs the real `demand.rs` under loom, which tries every order of its atomic operations that the memory model
//! allows. They are all that `select` writes.

#[path = "demand.rs"]
#[expect(clippy::duplicate_mod, dead_code, reason = "this copy has loom's atomics")]
mod demand;

use std::collections::BTreeMap;
use std::sync::Arc;

use loom::sync::atomic;

use crate::{Detail, Handle, Kind};
use demand::{Collector, Demand};

const MAX_TEXTURES: usize = 2;
const SLOTS_A_PAGE: usize = 2;

/// Two threads each ask for a level of a 1024 texture during a collection. It or the next must see the sharpest
/// for each texture, whether or not the textures were being watched.
fn check(asks: [(usize, u32); 2], were_asked_before: bool) {
    loom::model(move || {
        let (demand, mut collector, mut seen) = (Arc::new(Demand::new()), Collector::default(), Vec::new());
        let handles = [0, 1].map(|index| Handle::new(index, 1, Kind::Flat));
        handles.iter().for_each(|&handle| demand.occupy(handle, 1024));
        if were_asked_before {
            asks.iter().for_each(|&(texture, _)| _ = demand.ask(handles[texture], Detail::Full));
            collector.collect(&demand, &mut Vec::new());
        }
        let threads = asks.map(|(texture, level)| {
            let demand = demand.clone();
            loom::thread::spawn(move || assert!(demand.ask(handles[texture], Detail::Level(level))))
        });
        collector.collect(&demand, &mut seen);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        collector.collect(&demand, &mut seen);

        let mut expected = asks.map(|(texture, level)| (texture as u32, 10 - level as u8));
        expected.sort();
        seen.sort();
        assert!(seen.iter().all(|ask| expected.contains(ask)), "{seen:?} has what nobody asked for");
        assert_eq!(BTreeMap::from_iter(seen), BTreeMap::from(expected));
    });
}

#[test]
fn no_request_is_lost_between_threads() {
    for asks in [[(0, 0), (1, 2)], [(0, 0), (0, 2)], [(0, 1), (0, 1)]] {
        check(asks, false);
        check(asks, true);
    }
}
