//! Dictionaries, replacements and owners.

use std::sync::atomic::Ordering::Relaxed;

use texpool::{Detail, Error, Format, LoadOptions, RuleOptions};

use super::{MIB, Rig, Trial};
use crate::{Fixture, Unsteady, txd_of};

fn small<const N: usize>() -> [Fixture; N] {
    std::array::from_fn(|seed| Fixture::new(seed as u32, 128, 128, Format::Bc1))
}

/// A child's name hides its parent's, and so does one that a layer adds to the child.
pub fn names_are_found_through_parents<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [own, hidden, inherited, distant, added] = small();
    let child = trial.open("child.txd", &[("Body", own)]);
    let parent = trial.open("parent.txd", &[("body", hidden), ("wheel", inherited)]);
    let root = trial.open("root.txd", &[("glass", distant)]);
    trial.pool.set_parent(child, Some(parent)).unwrap();
    trial.pool.set_parent(parent, Some(root)).unwrap();
    assert!(matches!(trial.pool.set_parent(root, Some(child)), Err(Error::OwnAncestor)));
    let [body, wheel, glass] = ["BODY", "Wheel", "glass"].map(|name| trial.find(child, name));
    trial.assert_settles_on(&[(body, own), (wheel, inherited), (glass, distant)]);

    let layer = trial.pool.replace(child, trial.open("skin.txd", &[("WHEEL", added)])).unwrap();
    trial.assert_settles_on(&[(trial.find(child, "wheel"), added), (trial.find(parent, "wheel"), inherited)]);
    trial.pool.remove_layer(layer);
    assert_eq!(trial.find(child, "wheel"), wheel);
    trial.pool.close(parent);
    assert_eq!(trial.pool.find(child, "glass"), None);
}

/// Each time the one beneath shows, and only what shows has memory.
pub fn layers_stack_and_come_off_in_any_order<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let fixtures: [_; 4] = small();
    let dictionaries =
        [0, 1, 2, 3].map(|index| trial.open(&format!("{index}.txd"), &[("body", fixtures[index])]));
    let body = trial.find(dictionaries[0], "body");
    for order in [[1, 2, 3], [3, 2, 1], [2, 3, 1], [3, 1, 2]] {
        let mut stack: Vec<_> = (1..4)
            .map(|index| (index, trial.pool.replace(dictionaries[0], dictionaries[index]).unwrap()))
            .collect();
        for removed in order {
            let &(top, layer) = stack.last().unwrap();
            trial.assert_settles_on(&[(body, fixtures[top])]);
            assert_eq!(trial.pool.info(body).unwrap().layer, Some(layer));
            assert!(
                dictionaries[..top]
                    .iter()
                    .all(|&hidden| trial.resident(trial.find(hidden, "body")) != Some(0)
                        || hidden == dictionaries[0])
            );
            let (_, layer) = stack.remove(stack.iter().position(|&(index, _)| index == removed).unwrap());
            assert!(trial.pool.remove_layer(layer) && !trial.pool.remove_layer(layer));
        }
        trial.assert_settles_on(&[(body, fixtures[0])]);
    }
    trial.pool.replace(body, dictionaries[1]).unwrap();
    dictionaries[1..].iter().for_each(|&dictionary| assert!(trial.pool.close(dictionary)));
    trial.assert_settles_on(&[(body, fixtures[1])]);
    assert_eq!(trial.device_bytes(), trial.pool.residency(body).bytes);
}

/// The view goes from the old at full detail to the new at full detail, though the new has another size.
pub fn old_pixels_stay_until_the_new_are_ready<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let (old, new) = (Fixture::new(1, 256, 256, Format::Bc1), Fixture::new(2, 1024, 512, Format::Rgba8));
    let handle = trial.load(&old);
    trial.assert_settles_on(&[(handle, old)]);
    let (view, source) = (trial.pool.view(handle).1, Unsteady::new(new.dds()));
    source.delay.store(2000, Relaxed);
    trial
        .pool
        .replace(handle, trial.pool.load_from("slow", source, LoadOptions::default()).unwrap())
        .unwrap();
    let frames = trial.run_until(&[(handle, Detail::Full)], |trial| trial.pool.view(handle).1 != view);
    assert!(frames > 2);
    trial.assert_shows_from(handle, &new, 0);
}

/// The wait does not fail, and ends with the layer beneath.
pub fn a_wait_passes_over_a_layer_that_cannot_be_read<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [original, beneath, top] = small();
    let (handle, source) = (trial.load(&original), Unsteady::new(top.dds()));
    trial.pool.wait(handle, Detail::Full).unwrap();
    trial.pool.replace(handle, trial.load(&beneath)).unwrap();
    trial
        .pool
        .replace(handle, trial.pool.load_from("top", source.clone(), LoadOptions::default()).unwrap())
        .unwrap();
    source.fails.store(true, Relaxed);
    trial.pool.wait(handle, Detail::Full).unwrap();
    trial.assert_shows_from(handle, &beneath, 0);
}

/// The whole layer is refused, by name.
pub fn a_cube_never_replaces_a_flat_texture<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [body, sky, skin, cube] = small();
    let car = trial.open("car.txd", &[("body", body), ("sky", sky)]);
    let layer = trial.open("skin.txd", &[("body", skin), ("sky", cube.cube())]);
    let message = trial.pool.replace(car, layer).unwrap_err().to_string();
    assert!(message.ends_with(r#"skin.txd: texture "sky": it is a cube, and cannot replace a flat texture"#));
    trial.assert_settles_on(&[(trial.find(car, "body"), body), (trial.find(car, "sky"), sky)]);
}

/// A thousand times over one of two dictionaries with the same names (mtasa-blue 4670).
pub fn a_layer_leaves_no_trace_and_spares_other_dictionaries<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [first, second, skin, extra] = small();
    let (a, b) = (trial.open("a.txd", &[("body", first)]), trial.open("b.txd", &[("body", second)]));
    let path = trial.folder.write("skin.txd", &txd_of(&[("body", skin), ("extra", extra)]));
    let (selections, expected) =
        (trial.all_of(&[a, b]), [(trial.find(a, "body"), first), (trial.find(b, "body"), second)]);
    trial.assert_settles_on(&expected);
    let (start, other_view) = (trial.device_bytes(), trial.pool.view(expected[1].0).1);
    for round in 0..1000 {
        let source = trial.pool.open(&path).unwrap();
        let layer = trial.pool.replace(a, source).unwrap();
        trial.pool.close(source);
        if round % 10 == 0 {
            trial.pool.wait(expected[0].0, Detail::Full).unwrap();
        }
        trial.frame(&selections);
        trial.pool.remove_layer(layer);
        trial.frame(&selections);
        assert!(trial.pool.view(expected[1].0).1 == other_view && trial.device_bytes() <= 8 * start);
    }
    trial.assert_settles_on(&expected);
    assert_eq!(
        (trial.device_bytes(), trial.pool.stats().textures, trial.pool.find(a, "extra")),
        (start, 2, None)
    );
}

/// The layer is not removed first (mtasa-blue 1877).
pub fn releasing_an_owner_undoes_all_that_it_did<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [original, skin, shared] = small();
    let car = trial.open("car.txd", &[("body", original)]);
    let (body, hosts) = (trial.find(car, "body"), trial.load(&shared));
    trial.assert_settles_on(&[(body, original), (hosts, shared)]);
    let start = trial.device_bytes();

    let owner = trial.pool.new_owner();
    let script = trial.pool.owned_by(owner);
    assert_eq!(script.load(trial.folder.path().join("2.dds")).unwrap(), hosts);
    let source = script.open_from("skin", txd_of(&[("body", skin)]), LoadOptions::default()).unwrap();
    script.replace(car, source).unwrap();
    script.include(script.add_rule(7, RuleOptions::default()).unwrap(), "b*", None).unwrap();
    trial.assert_settles_on(&[(body, skin)]);
    assert_eq!(trial.pool.matches(body, None, 0).base, Some(7));

    assert!(trial.pool.release_owner(owner) && !trial.pool.release_owner(owner));
    trial.assert_settles_on(&[(body, original), (hosts, shared)]);
    assert_eq!((trial.device_bytes(), trial.pool.matches(body, None, 0).base), (start, None));
    assert!(matches!(script.load(trial.write(&skin)), Err(Error::Stale)));
}

/// A careless pack blurs only itself, and what it shares counts in full.
pub fn an_owners_cap_spares_the_others<R: Rig>() {
    let mut trial = Trial::<R>::new(12 * MIB);
    // 1.33 MiB each.
    let fixtures: Vec<_> = (0..24).map(|seed| Fixture::new(seed, 512, 512, Format::Rgba8)).collect();
    let mut selections = trial.load_all(&fixtures[..4]);
    let owner = trial.pool.new_owner();
    trial.pool.set_owner_cap(owner, Some(4 * MIB)).unwrap();
    for fixture in &fixtures[3..] {
        let path = trial.folder.write(&format!("pack{}", fixture.seed), &fixture.dds());
        selections.push((trial.pool.owned_by(owner).load(path).unwrap(), Detail::Full));
    }
    trial.settle(&selections);
    (0..4).for_each(|index| trial.assert_shows_from(selections[index].0, &fixtures[index], 0));
    let bytes: u64 = selections[4..].iter().map(|&(handle, _)| trial.pool.residency(handle).bytes).sum();
    assert!((3 * MIB..=4 * MIB).contains(&bytes) && trial.pool.owner_bytes(owner) == bytes, "{bytes}");
    assert_eq!(trial.pool.stats().short_of_budget, 20);

    trial.pool.set_owner_cap(owner, Some(2 * MIB)).unwrap();
    trial.settle(&selections[..4]);
    assert!(trial.pool.owner_bytes(owner) <= 2 * MIB);
    trial.pool.set_owner_cap(owner, None).unwrap();
    trial.assert_settles_on(
        &(20..24).map(|index| (selections[index + 1].0, fixtures[index])).collect::<Vec<_>>(),
    );
}
