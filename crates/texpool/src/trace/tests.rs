//! Traces that are written by hand from the specification, and ones that no pool would write.

use super::format::tag;
use super::*;

fn records(list: &[(u64, &[u64])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &(tag, numbers) in list {
        for &number in [tag, numbers.len() as u64].iter().chain(numbers) {
            leb128::write::unsigned(&mut bytes, number).unwrap();
        }
    }
    bytes
}

fn trace(list: &[(u64, &[u64])]) -> Result<Trace, Cause> {
    Trace::from_records(Path::new("made.trace"), records(list))
}

/// 256 wide, with three levels that the device copies between.
const SHAPE: (u64, &[u64]) = (tag::SHAPE, &[256, 16_000, 21_000, 1, 4000, 5000, 1, 1000, 1000, 1]);
const FRAME: (u64, &[u64]) = (tag::FRAME, &[10]);

#[test]
fn a_frame_is_scored_by_what_the_disk_had_delivered_before_it() {
    let start = [SHAPE, (tag::LOAD, &[7, 0]), (tag::SELECT, &[7 << 4 | 9])];
    let trace = trace(&[&start[..], &[FRAME; 10]].concat()).unwrap();
    let replay = |budget, disk_speed| {
        let scenario = Scenario { budget, disk_speed, seek_time: Duration::ZERO };
        let outcome = trace.replay(&scenario).unwrap();
        (outcome.satisfied, outcome.missing_levels, outcome.bytes_read, outcome.peak_device_bytes)
    };
    // The first frame asks, and the second is drawn while it is read. A placeholder lacks 8 levels.
    assert_eq!(replay(100_000, 100_000_000), (0.8, 1.6, 21_000, 21_000));
    assert_eq!(replay(100_000, 700_000), (0.6, 3.2, 21_000, 21_000));
    assert_eq!(replay(10_000, 100_000_000), (0.0, 2.4, 5000, 5000));
}

#[test]
fn detail_that_was_given_up_and_read_again_is_a_reload() {
    let mut list = vec![SHAPE, (tag::LOAD, &[0, 0]), (tag::LOAD, &[1, 0])];
    // The first, then the second in its place, then the first again.
    for changes in [&[9][..], &[0, 1 << 4 | 9], &[9, 1 << 4]] {
        list.push((tag::SELECT, changes));
        list.extend([FRAME; 40]);
    }
    let trace = trace(&list).unwrap();
    let reloads =
        [26_000, 100_000].map(|budget| trace.replay(&Scenario::with_budget(budget)).unwrap().reloads);
    assert_eq!(reloads, [1, 0]);
}

#[test]
fn records_that_make_no_sense_are_refused() {
    for (record, cause) in [
        ((tag::LOAD, &[0, 1][..]), "a shape that it has not given"),
        ((tag::RELEASE, &[3]), "a texture that is not loaded"),
        ((tag::SHAPE, &[1 << 20, 1, 1, 1]), "texels a side"),
        ((tag::SHAPE, &[4, u64::MAX, 1, 1]), "bytes in a texture"),
        ((tag::SHAPE, &[1, 1, 2, 1, 1, 1, 1]), "no texture has the shape"),
        ((tag::REGAIN_DEVICE, &[]), "kind 26"),
        ((99, &[]), "kind 99"),
    ] {
        let error = trace(&[SHAPE, record]).err().expect(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_small_trace_cannot_ask_for_endless_work() {
    let loads: Vec<[u64; 2]> = (0..20_000).map(|id| [id, 0]).collect();
    let mut list = vec![SHAPE];
    list.extend(loads.iter().map(|numbers| (tag::LOAD, &numbers[..])));
    list.extend([(tag::LOSE_DEVICE, &[][..]), (tag::REGAIN_DEVICE, &[])].repeat(10_000));
    let error = trace(&list).unwrap().replay(&Scenario::with_budget(0)).unwrap_err().to_string();
    assert!(error.starts_with("made.trace: it asks for far more work"), "{error}");
}

#[test]
fn any_records_that_open_replay_within_the_budget() {
    let mut frames = 0;
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let odd =
            [(tag::SHAPE, &[4096, 1 << 38, 1 << 38, 0, 0, 0, 2, 9, 7, 1][..]), (tag::SHAPE, &[1, 0, 0, 0])];
        let mut bytes = records(&[SHAPE, odd[0], odd[1], (tag::SHAPE, &[2, 0, 9000, 1, 0, 1, 1])]);
        for _ in 0..600 {
            let kind = random.choice([tag::FRAME, tag::SELECT, tag::LOAD]).unwrap();
            let kind = if random.bool() { kind } else { random.u64(..28) };
            let number = |random: &mut fastrand::Rng| match random.u8(..10) {
                0 => u64::MAX >> random.u8(..64),
                1..4 => random.u64(..64),
                _ => random.u64(..4),
            };
            let count = random.choice([0, 1, 1, 2, 2, 3, 5]).unwrap();
            let numbers: Vec<u64> = (0..count).map(|_| number(&mut random)).collect();
            let longer = [bytes.clone(), records(&[(kind, &numbers)])].concat();
            bytes = Trace::from_records(Path::new(""), longer).map_or(bytes, |trace| trace.records);
        }
        let trace = Trace::from_records(Path::new(""), bytes).unwrap();
        frames += trace.info.frames;
        for budget in [0, 3000, 30_000, u64::MAX] {
            let outcome = trace.replay(&Scenario::with_budget(budget)).unwrap();
            assert!(outcome.peak_device_bytes <= budget && outcome.satisfied <= 1.0, "seed {seed}");
        }
    }
    assert!(frames > 2000, "only {frames} frames were replayed");
}

#[test]
fn a_cut_or_torn_file_keeps_its_whole_blocks_and_a_damaged_one_is_refused() {
    let block =
        |payload: &[u8]| [&(payload.len() as u32).to_le_bytes(), &checksum(payload), payload].concat();
    let file = [&b"texpooltrace\x01\0\0\0"[..], &block(b"first"), &block(b"second")].concat();
    assert_eq!(read_records(&file[..]).unwrap(), b"firstsecond");
    for length in 16..file.len() {
        let expected = if length < 16 + 8 + 5 { &b""[..] } else { b"first" };
        assert_eq!(read_records(&file[..length]).unwrap(), expected);
        assert_eq!(read_records(&[&file[..length], &[0; 50]].concat()[..]).unwrap(), expected);
    }
    for (place, cause) in
        [(0, "not a texpool trace"), (12, "version 3 of"), (25, "checksum"), (40, "checksum")]
    {
        let mut damaged = file.clone();
        damaged[place] ^= 2;
        assert!(read_records(&damaged[..]).unwrap_err().to_string().contains(cause), "{place}");
    }
}

/// Every later release must open this file, so it is never made again. A pool on a heap recorded it: 12 textures
/// of 256x256 RGBA, with 3 in view at a time, a duplicate, a pin, a layer, a wait and a lost device among the rest.
#[test]
fn the_trace_of_version_1_opens() {
    let trace = Trace::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version1.trace")).unwrap();
    let info = trace.info();
    assert_eq!((info.frames, info.duration.as_millis(), info.budget_bytes), (600, 599 * 20, 8 << 20));
    let outcome = trace.replay(&Scenario::with_budget(8 << 20)).unwrap();
    assert!(
        info.is_complete && outcome.selections.abs_diff(3 * 600) < 20 && outcome.satisfied > 0.9,
        "{outcome:?}"
    );
    assert!(outcome.bytes_read > 12 * 256 * 256 * 4, "{outcome:?}");
}
