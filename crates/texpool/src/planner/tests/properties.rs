use fastrand::Rng;

use super::*;

fn random_shape(random: &mut Rng) -> Shape {
    let [width, height] = [(); 2].map(|()| random.choice([1, 20, 64, 128, 300, 512, 1024, 2048]).unwrap());
    let shape = Shape::flat(width, height, random.choice([Format::Bc1, Format::Bc3, Format::Rgba8]).unwrap());
    Shape { levels: if random.u8(..6) == 0 { random.u32(1..=shape.levels) } else { shape.levels }, ..shape }
}

fn random_operation(world: &mut World, random: &mut Rng) {
    let (id, octave) = (random.u32(..40), random.u8(..13));
    if !world.shapes.contains_key(&id) {
        return world.add(id, random_shape(random));
    }
    match random.u8(..40) {
        0 | 1 => world.remove(id),
        2 => world.configure(|settings| settings.budget = random.u64(..32 * MIB) >> random.u8(..8)),
        3 => world.configure(|settings| {
            settings.size_cap = random.choice([None, None, Some(16), Some(500)]).unwrap()
        }),
        4 => world.configure(|settings| settings.detail_bias = random.i32(-2..3)),
        5 => _ = world.planner.check_pin(id, octave).map(|()| world.planner.set_pin(id, Some(octave))),
        6 | 7 => world.planner.set_pin(id, None),
        8 | 9 => world.planner.prefetch(id, octave),
        10 => world
            .planner
            .set_priority(id, random.choice([Priority::Low, Priority::Normal, Priority::High]).unwrap()),
        11 => world.now += random.u64(..40_000),
        12 => world.build_frames = random.u64(1..6),
        13 if world.building.contains_key(&id) => {
            world.planner.failed(id);
            world.apply();
        }
        14 => world.planner.retry(id),
        15 => {
            world.planner.set_awaited(&[(id, octave)]);
            world.planner.plan_wait();
            world.apply();
        }
        16..22 => _ = world.view.remove(&id),
        _ => _ = world.view.insert(id, octave),
    }
}

/// `World` checks the ceiling and the ledger at every action.
fn after_random_operations(check: impl Fn(&mut World, u64)) {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut world = World::new(16 * MIB);
        world.frames_in_flight = random.u64(..4);
        for _ in 0..400 {
            random_operation(&mut world, &mut random);
            world.run(random.u64(..3));
        }
        check(&mut world, seed);
    }
}

#[test]
fn the_ceiling_holds_and_nothing_leaks() {
    after_random_operations(|world, seed| {
        let ids: Vec<Id> = world.shapes.keys().copied().collect();
        ids.into_iter().for_each(|id| world.remove(id));
        world.run(4);
        let (planner, resting) = (&world.planner, &world.planner.resting);
        let left = [
            world.used(),
            planner.pinned_bytes,
            resting.idle_bytes,
            resting.idle_tail_bytes,
            resting.parked_bytes,
        ];
        assert_eq!(
            (left, planner.active.len() + resting.queues().flatten().count()),
            ([0; 5], 0),
            "seed {seed}"
        );
    });
}

#[test]
fn any_cut_takes_effect_within_a_few_frames() {
    after_random_operations(|world, seed| {
        let budget = world.used() / (2 + seed % 20);
        world.configure(|settings| settings.budget = budget);
        world.run(10 + world.frames_in_flight);
        assert!(world.used() <= budget, "seed {seed}");
    });
}

#[test]
fn steady_demand_settles_with_nothing_waiting_and_no_room_wasted() {
    after_random_operations(|world, seed| {
        world.configure(|settings| settings.idle_limit = None);
        world.run(200);
        assert_eq!(world.actions_in(100), [], "seed {seed} thrashes");
        assert_eq!(world.planner.outlook.streaming, 0, "seed {seed} starves");
        let usable = world.settings.usable();
        assert!(world.used() <= usable, "seed {seed} has no room for swaps");
        if world.planner.outlook.wanted_bytes <= usable - usable / 8 {
            let is_short = |&id: &Id| {
                world
                    .planner
                    .residency(id)
                    .wanted
                    .is_some_and(|wanted| world.level(id).is_none_or(|level| level > wanted))
            };
            assert!(!world.shapes.keys().any(is_short), "seed {seed} is short although all fits");
        }
    });
}
