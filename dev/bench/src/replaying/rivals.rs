//! Other policies, on the same model device as the planner. Both are told what is wanted as soon as it is, and
//! read what is largest on screen first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use texpool::ModelDevice;

/// The level of a texture that has nothing on the device.
pub const ABSENT: u8 = 15;

fn expected(device: &ModelDevice, id: u32) -> u8 {
    device.building(id).unwrap_or(device.resident(id))
}

/// Loads textures whole, and evicts the least recently used that the frame does not select.
pub fn whole_texture_lru(budget: u64) -> impl FnMut(&mut ModelDevice) {
    let (mut frame, mut used_in, mut loaded) = (0, Vec::new(), Vec::<u32>::new());
    move |device| {
        frame += 1;
        used_in.resize(device.texture_count() as usize, 0_u32);
        let mut missing = device.selected().to_vec();
        missing.iter().for_each(|&(id, _)| used_in[id as usize] = frame);
        missing.retain(|&(id, _)| expected(device, id) == ABSENT);
        missing.sort_unstable_by_key(|&(id, octave)| (Reverse(octave), id));
        loaded.sort_by_key(|&id| used_in[id as usize]);

        let bytes = |device: &ModelDevice, id| device.ladder(id).bytes(0);
        let mut committed: u64 = loaded.iter().map(|&id| bytes(device, id)).sum();
        let in_use = loaded.iter().filter(|&&id| used_in[id as usize] == frame);
        let mut in_use: u64 = in_use.map(|&id| bytes(device, id)).sum();
        for (id, octave) in missing {
            let needed = bytes(device, id);
            if in_use + needed > budget {
                continue;
            }
            (in_use, committed) = (in_use + needed, committed + needed);
            while committed > budget {
                let oldest = loaded.remove(0);
                committed -= bytes(device, oldest);
                device.discard(oldest);
            }
            if device.used_bytes() + needed <= budget {
                device.build(id, 0, -i64::from(octave));
                loaded.push(id);
            }
        }
    }
}

/// What Godot's policy leaves of a texture that it does not need.
#[derive(Clone, Copy)]
pub enum Floor {
    /// Every texture's tail is loaded at the start and stays, as in Godot.
    Tail,
    /// Idle textures go altogether, which leaves more for those in view.
    Nothing,
}

#[derive(Clone, Copy)]
struct Streamed {
    level: u8,
    wanted: u8,
    octave: u8,
    used_in: u32,
}

/// Gives each texture what it asks for. Above 105% of the budget it drops one level at a time, down to 95%:
/// surplus detail first, then the longest idle, then the largest saving. Its budget is no ceiling, and textures
/// that are being swapped do not count against it.
pub fn godot(budget: u64, floor: Floor) -> impl FnMut(&mut ModelDevice) {
    let (mut frame, mut all) = (0, Vec::<Streamed>::new());
    move |device| {
        frame += 1;
        let least = |device: &ModelDevice, id, is_idle| match floor {
            Floor::Nothing if is_idle => ABSENT,
            _ => device.ladder(id).floor(),
        };
        for id in all.len() as u32..device.texture_count() {
            let level = least(device, id, true);
            all.push(Streamed { level, wanted: level, octave: 0, used_in: 0 });
        }
        for &(id, octave) in device.selected() {
            let (texture, wanted) = (&mut all[id as usize], device.wanted(id, octave));
            *texture = Streamed { level: texture.level.min(wanted), wanted, octave, used_in: frame };
        }

        let mut total: u64 =
            (0..).zip(&all).map(|(id, texture)| device.ladder(id).bytes(texture.level)).sum();
        if total > budget + budget / 20 {
            let next_drop = |id: u32, texture: &Streamed| {
                let ladder = device.ladder(id);
                let level = if texture.level < ladder.floor() { texture.level + 1 } else { ABSENT };
                (level <= least(device, id, texture.used_in < frame) && level > texture.level).then(|| {
                    let saving = ladder.bytes(texture.level) - ladder.bytes(level);
                    (texture.level < texture.wanted, Reverse(texture.used_in), saving, id, level)
                })
            };
            let mut drops: BinaryHeap<_> =
                (0..).zip(&all).filter_map(|(id, texture)| next_drop(id, texture)).collect();
            while total > budget - budget / 20
                && let Some((_, _, saving, id, level)) = drops.pop()
            {
                (total, all[id as usize].level) = (total - saving, level);
                drops.extend(next_drop(id, &all[id as usize]));
            }
        }

        for (id, texture) in (0..).zip(&all) {
            let (level, resident) = (texture.level, device.resident(id));
            match device.building(id) {
                // A read that is still of use is finished first.
                Some(building) if level <= building => {}
                _ if level == resident => device.cancel(id),
                _ if level == ABSENT => device.discard(id),
                _ => {
                    let head_start = 2 * i64::from(texture.octave) + if resident == ABSENT { 25 } else { 0 };
                    let due = if texture.used_in == frame { i64::from(frame) - head_start } else { i64::MAX };
                    device.build(id, level, due);
                }
            }
        }
    }
}
