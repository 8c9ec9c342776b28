use super::*;

fn built(actions: &[Action]) -> Vec<(Id, Level)> {
    actions
        .iter()
        .filter_map(
            |action| if let Action::Build { id, level, .. } = *action { Some((id, level)) } else { None },
        )
        .collect()
}

#[test]
fn tails_come_first_and_then_the_blurriest_on_screen() {
    let mut world = World::with_textures(64 * MIB, 3, 2048);
    world.look_at([(0, 9), (1, 11), (2, 10)]);
    assert_eq!(built(&world.actions_in(10)), [(1, 5), (2, 5), (0, 5), (1, 0), (2, 1), (0, 2)]);
}

#[test]
fn a_short_budget_leaves_every_texture_equally_blurry() {
    // Levels 1, 2 and 3 of 1024 take 459 kB, and any one level more would take another 65.
    let mut world = World::with_textures(520_000, 3, 1024);
    world.look_at([(0, 10), (1, 9), (2, 8)]);
    world.run(60);
    assert_eq!((world.levels(), world.planner.outlook.short_of_budget), (vec![1, 2, 3], 3));
}

#[test]
fn priority_is_served_in_full_but_leaves_the_others_their_tails() {
    let mut world = World::with_textures(1_520_000, 3, 1024);
    world.planner.set_priority(2, Priority::High);
    world.look_at([(0, 12), (1, 12), (2, 10)]);
    world.run(60);
    assert_eq!(world.levels()[2], 0);
    assert!(world.levels()[..2].iter().all(|level| (3..=4).contains(level)), "{:?}", world.levels());
}

#[test]
fn pressure_takes_surplus_then_the_longest_idle_and_tails_last() {
    // Room for four textures and a bit.
    let mut world = World::with_textures(6_800_000, 7, 1024);
    world.configure(|settings| settings.idle_limit = None);
    for view in [&[][..], &[0, 1, 2, 3], &[0, 1, 3], &[0, 3]] {
        world.look_at(view.iter().map(|&id| (id, 10)));
        world.run(40);
    }
    world.view.insert(3, 7);
    world.run(40);
    assert_eq!(world.levels(), [0, 0, 0, 0, 4, 4, 4]);
    for (newcomer, levels) in
        [(4, [0, 0, 0, 3, 0, 4, 4]), (5, [0, 0, 4, 3, 0, 0, 4]), (6, [0, 4, 4, 3, 0, 0, 0])]
    {
        world.view.insert(newcomer, 10);
        world.run(40);
        assert_eq!(world.levels(), levels);
    }
}

#[test]
fn idle_tails_cannot_crowd_out_what_is_visible() {
    let mut world = World::with_textures(2 * MIB, 400, 64);
    world.configure(|settings| settings.idle_limit = None);
    world.look_at((0..400).map(|id| (id, 6)));
    world.run(40);
    world.add(400, Shape::flat(1024, 1024, Format::Bc3));
    world.look_at([(400, 10)]);
    world.run(60);
    assert_eq!(world.level(400), Some(0));
    assert!(world.resident.len() > 90, "only as many tails go as must");
}

#[test]
fn idle_memory_goes_after_the_limit_sooner_under_pressure_or_never() {
    let left_after = |budget, limit, seconds| {
        let mut world = World::with_textures(budget, 1, 1024);
        world.configure(|settings| settings.idle_limit = limit);
        world.look_at([(0, 10)]);
        world.run(20);
        world.look_at([]);
        world.run_seconds(seconds);
        world.level(0)
    };
    let default = Settings::new(&Config::default()).idle_limit;
    assert_eq!([29, 31].map(|seconds| left_after(64 * MIB, default, seconds)), [Some(0), None]);
    assert_eq!([3, 29, 31].map(|seconds| left_after(1_500_000, default, seconds)), [Some(4), Some(4), None]);
    assert_eq!([4, 6].map(|seconds| left_after(64 * MIB, Some(5000), seconds)), [Some(0), None]);
    assert_eq!(left_after(1_500_000, None, 600), Some(0));
}

#[test]
fn surplus_detail_of_a_visible_texture_expires_too() {
    let mut world = World::with_textures(64 * MIB, 1, 1024);
    world.look_at([(0, 10)]);
    world.run(20);
    world.look_at([(0, 8)]);
    world.run_seconds(29);
    assert_eq!(world.level(0), Some(0));
    world.run_seconds(3);
    assert_eq!(world.level(0), Some(2));
}

#[test]
fn flicker_in_size_or_visibility_moves_no_memory() {
    for quiet_octave in [None, Some(8)] {
        // Room for one of the two.
        let mut world = World::with_textures(2 * MIB, 2, 1024);
        for round in 0..100 {
            let (seen, other) = (round % 2, 1 - round % 2);
            world.look_at([(seen, 10)].into_iter().chain(quiet_octave.map(|octave| (other, octave))));
            let actions = world.actions_in(u64::from(1 + round % 7));
            assert!(round < 10 || actions.is_empty(), "{actions:?} in round {round}");
        }
        assert_eq!(world.levels().iter().sum::<u32>(), 1);
    }
}

#[test]
fn a_texture_grows_even_if_it_does_not_fit_beside_its_old_self() {
    let mut world = World::with_textures(1_500_000, 1, 1024);
    world.look_at([(0, 9)]);
    world.run(20);
    world.look_at([(0, 10)]);
    assert_eq!(built(&world.actions_in(30)), [(0, 2), (0, 0)]);
}

#[test]
fn a_texture_without_mips_is_all_or_nothing() {
    let mut world = World::new(3 * MIB);
    (0..3).for_each(|id| world.add(id, Shape { levels: 1, ..Shape::flat(1024, 1024, Format::Bc3) }));
    world.look_at([(0, 4), (1, 9), (2, 7)]);
    world.run(30);
    assert_eq!([0, 1, 2].map(|id| world.level(id)), [None, Some(0), Some(0)]);
}

#[test]
fn prefetch_takes_idle_memory_and_never_visible_detail() {
    let mut world = World::with_textures(3_200_000, 3, 1024);
    world.configure(|settings| settings.idle_limit = None);
    world.look_at([(0, 10), (1, 10)]);
    world.run(40);
    world.planner.prefetch(2, 10);
    world.run(40);
    assert_eq!(world.levels(), [0, 0, 2]);
    world.look_at([(0, 10)]);
    world.run(40);
    world.planner.prefetch(2, 10);
    world.run(40);
    assert_eq!(world.levels(), [0, 4, 0]);
}

#[test]
fn a_cut_keeps_pixels_on_screen_and_beats_pins() {
    let mut world = World::with_textures(64 * MIB, 40, 1024);
    world.look_at((1..40).map(|id| (id, 10)));
    world.planner.set_pin(0, Some(10));
    world.run(60);
    world.build_frames = 1;
    world.configure(|settings| settings.budget = MIB);
    let actions = world.actions_in(4);
    assert!(world.used() <= MIB && !actions.iter().any(|action| matches!(action, Action::Drop(_))));
    assert_eq!(world.level(0), Some(1));
    world.configure(|settings| settings.budget = 64 * MIB);
    world.run(60);
    assert_eq!(world.levels(), [0; 40]);
}

#[test]
fn a_cut_holds_even_if_no_build_ever_finishes() {
    let mut world = World::with_textures(64 * MIB, 40, 1024);
    world.look_at((0..40).map(|id| (id, 10)));
    world.run(60);
    world.build_frames = 10_000;
    world.configure(|settings| settings.budget = 8 * MIB);
    world.run(12);
    assert!(world.used() <= 8 * MIB);
}

#[test]
fn only_what_is_selected_or_changing_is_planned() {
    let mut world = World::with_textures(256 * MIB, 2000, 64);
    (0..500).for_each(|id| world.planner.set_pin(id, Some(6)));
    world.look_at((1000..1010).map(|id| (id, 6)));
    world.run(100);
    assert_eq!((world.resident.len(), world.planner.active.len()), (2000, 10));
}

#[test]
fn a_ladder_skips_levels_that_the_device_refuses_unless_decoding_them_saves_memory() {
    let whole_blocks =
        |shape: &Shape| shape.width.is_multiple_of(shape.format.block_size().0).then(|| shape.bytes());
    let ladder = Ladder::new(plan(Shape::flat(1000, 1000, Format::Bc1)), whole_blocks);
    // 250 would cost twice as much decoded as 500 does compressed.
    assert_eq!([9, 8, 7, 6, 5, 0].map(|octave| ladder.rung_for(octave, 0)), [0, 1, 1, 3, 4, 4]);
    assert_eq!([1, 3].map(|level| ladder.shape_at(level).format), [Format::Bc1, Format::Rgba8]);
    assert_eq!([None, Some(1000), Some(999), Some(300), Some(0)].map(|cap| ladder.cap(cap)), [0, 0, 1, 3, 9]);
}

#[test]
fn what_has_left_the_view_makes_way_at_once_and_is_not_read_again() {
    // Room for one of the two.
    let mut world = World::with_textures(2 * MIB, 2, 1024);
    world.look_at([(0, 10)]);
    world.run(40);
    world.look_at([(1, 10)]);
    world.run(10);
    assert_eq!(world.level(1), Some(0));
    world.remove(1);
    assert_eq!(built(&world.actions_in(30)), []);
}

#[test]
fn a_short_budget_goes_to_the_texels_that_cost_least() {
    // Both have level 2 for 0.4 MiB. Then 0.6 MiB complete the BC1, and 1 MiB is one level of the other.
    let mut world = World::new(1_800_000);
    world.add(0, Shape::flat(1024, 1024, Format::Rgba8));
    world.add(1, Shape::flat(1024, 1024, Format::Bc1));
    world.look_at([(0, 10), (1, 10)]);
    world.run(60);
    assert_eq!(world.levels(), [2, 0]);
}

#[test]
fn a_loop_that_nearly_fits_is_not_read_whole_each_time() {
    // Room for 16 of the 20. Giving up the longest idle would read all 20 in every lap.
    let mut world = World::with_textures(23 * MIB, 20, 1024);
    let reads = [(); 4].map(|()| {
        let mut look = |id| {
            world.look_at([(id, 10)]);
            built(&world.actions_in(15)).iter().filter(|&&(_, level)| level == 0).count()
        };
        (0..20).map(&mut look).sum::<usize>()
    });
    assert!(reads[0] == 20 && reads[3] <= 7, "{reads:?}");
    world.look_at([]);
    world.run_seconds(31);
    assert_eq!(world.used(), 0, "what does not come back still expires");
}

#[test]
fn the_tails_of_what_was_large_on_screen_go_last() {
    let mut world = World::with_textures(2 * MIB, 401, 1024);
    world.configure(|settings| settings.idle_limit = None);
    for view in [vec![(0, 9)], (1..300).map(|id| (id, 6)).collect(), vec![(400, 10)]] {
        world.look_at(view);
        world.run(60);
    }
    assert_eq!([0, 1, 400].map(|id| world.level(id)), [Some(4), None, Some(0)]);
}
