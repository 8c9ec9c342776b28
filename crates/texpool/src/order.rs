//! Sorts ids by one number each. Every other kind of sort would add 5 KB to the C library.

/// The lowest key first, and among equal keys the lowest id.
pub fn sort_by_number(ids: &mut [u32], key: impl Fn(u32) -> u64) {
    let mut keyed: Vec<(u64, u32)> = ids.iter().map(|&id| (key(id), id)).collect();
    keyed.sort_unstable();
    ids.iter_mut().zip(keyed).for_each(|(place, (_, id))| *place = id);
}
