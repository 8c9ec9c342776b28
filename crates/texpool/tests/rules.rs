//! Name rules.

use texpool::{Config, Format, Handle, Heap, LoadOptions, Pool, Rule, RuleOptions};
use texpool_testkit::{Fixture, txd_of};

struct Scene(Pool<Heap>);

impl Scene {
    fn new() -> Self {
        Self(Pool::new(Heap::new(1 << 20).unwrap(), Config::default()).unwrap())
    }

    fn load(&self, name: &str) -> Handle {
        let bytes = txd_of(&[(name, Fixture::new(1, 4, 4, Format::Bc1))]);
        self.0.load_from("a.txd", bytes, LoadOptions::default()).unwrap()
    }

    fn rule(&self, value: u64, options: RuleOptions, pattern: &str, target: Option<u64>) -> Rule {
        let rule = self.0.add_rule(value, options).unwrap();
        self.0.include(rule, pattern, target).unwrap();
        rule
    }

    fn matches(&self, handle: Handle, target: Option<u64>) -> (Option<u64>, Vec<u64>) {
        let matches = self.0.matches(handle, target, 0);
        (matches.base, matches.layers.clone())
    }
}

/// The obvious, slow way.
fn covers(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], _) => name.is_empty(),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| covers(rest, &name[skipped..])),
        ([first, rest @ ..], [letter, others @ ..]) => {
            (*first == b'?' || first.eq_ignore_ascii_case(letter)) && covers(rest, others)
        }
        _ => false,
    }
}

#[test]
fn the_last_pattern_that_covers_a_whole_name_decides_whenever_it_is_loaded() {
    for seed in 0..200 {
        let (scene, mut random) = (Scene::new(), fastrand::Rng::with_seed(seed));
        let rule = scene.0.add_rule(1, RuleOptions::default()).unwrap();
        let (mut patterns, mut textures) = (Vec::new(), Vec::new());
        for _ in 0..20 {
            let mut text = |letters: &[u8]| -> String {
                (0..random.usize(1..6)).map(|_| char::from(*random.choice(letters).unwrap())).collect()
            };
            let (name, pattern, includes) = (text(b"abAB_["), text(b"abAB_[**?"), random.u8(..3) > 0);
            textures.push((scene.load(&name), name));
            if includes {
                scene.0.include(rule, &pattern, None)
            } else {
                scene.0.exclude(rule, &pattern, None)
            }
            .unwrap();
            patterns.push((pattern, includes));
            for (handle, name) in &textures {
                let last = patterns.iter().rfind(|(pattern, _)| covers(pattern.as_bytes(), name.as_bytes()));
                let expected = last.is_some_and(|&(_, includes)| includes).then_some(1);
                assert_eq!(scene.matches(*handle, None).0, expected, "{name} under {patterns:?}");
            }
        }
    }
}

#[test]
fn priority_decides_and_then_the_order_of_making() {
    let (scene, plain) = (Scene::new(), RuleOptions::default());
    let wall = scene.load("Wall01");
    let older = scene.0.add_rule(1, plain).unwrap();
    let newer = scene.rule(2, plain, "wall*", None);
    scene.0.include(older, "*", None).unwrap();
    scene.rule(3, plain.priority(-1.0), "*", None);
    for (value, priority) in [(10, 5.0), (11, -5.0), (12, 5.0)] {
        scene.rule(value, plain.layered().priority(priority), "wall??", None);
    }
    assert_eq!(scene.matches(wall, None), (Some(2), vec![11, 10, 12]));
    assert!(scene.0.remove_rule(newer) && !scene.0.remove_rule(newer));
    assert_eq!(scene.matches(wall, None).0, Some(1));
}

#[test]
fn a_target_has_its_own_base_and_inherits_only_what_allows_it() {
    let (scene, plain) = (Scene::new(), RuleOptions::default());
    let wall = scene.load("wall");
    scene.rule(1, plain.priority(1.0), "*", None);
    scene.rule(2, plain.priority(9.0).not_inherited(), "*", None);
    scene.rule(10, plain.layered(), "*", None);
    scene.rule(11, plain.layered().not_inherited(), "*", None);
    scene.rule(3, plain.priority(-9.0), "wall", Some(100));
    scene.rule(12, plain.layered().priority(-1.0), "wall", Some(200));
    scene.rule(4, plain, "roof", Some(300));
    assert_eq!(scene.matches(wall, Some(100)), (Some(3), vec![10]));
    assert_eq!(scene.matches(wall, Some(200)), (Some(1), vec![12, 10]));
    scene.0.remove_target(100);
    for target in [None, Some(100), Some(300)] {
        assert_eq!(scene.matches(wall, target), (Some(2), vec![10, 11]));
    }
}

#[test]
fn a_rule_applies_to_its_kinds_of_object() {
    let scene = Scene::new();
    let wall = scene.load("wall");
    scene.rule(1, RuleOptions::default().kinds(0b101), "*", None);
    assert_eq!(
        [0, 1, 2, 40].map(|kind| scene.0.matches(wall, None, kind).base),
        [Some(1), None, Some(1), None]
    );
}

/// The rule is not applied again (mtasa-blue 4346).
#[test]
fn a_rule_matches_a_dictionary_that_is_loaded_again_and_the_name_not_its_replacement() {
    let mut scene = Scene::new();
    scene.rule(1, RuleOptions::default(), "wall*", None);
    for _ in 0..3 {
        let (wall, roof) = (scene.load("wall_a"), scene.load("roof"));
        let layer = scene.0.replace(wall, roof).unwrap();
        assert_eq!([wall, roof].map(|handle| scene.matches(handle, None).0), [Some(1), None]);
        assert!(scene.0.remove_layer(layer) && scene.0.release(wall) && scene.0.release(roof));
        scene.0.next_frame().unwrap();
        assert_eq!(scene.matches(wall, None).0, None);
    }
}
