//! Searches and sorts the textures, a slice in each frame.

use std::collections::BTreeSet;

use texpool::{Backend, Handle, Pool, Shape};

/// Textures that one frame looks at.
const SLICE: usize = 2000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Column {
    Name,
    Size,
    Resident,
    #[default]
    Memory,
    Limit,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Query {
    pub search: String,
    pub column: Column,
    /// Words go from A, and figures from the largest, unless it is reversed.
    pub is_reversed: bool,
}

impl Query {
    pub fn is_descending(&self) -> bool {
        matches!(self.column, Column::Name | Column::Limit) == self.is_reversed
    }
}

/// A column's figure, turned over so that the largest is first, or its words.
type Key = (u64, String);

pub struct Survey {
    query: Query,
    words: Vec<String>,
    unseen: std::vec::IntoIter<Handle>,
    found: BTreeSet<(Key, Handle)>,
    rows: Vec<Handle>,
}

impl Survey {
    pub fn new(query: &Query, handles: Vec<Handle>) -> Self {
        let words = query.search.split_whitespace().map(str::to_lowercase).collect();
        Self {
            query: query.clone(),
            words,
            unseen: handles.into_iter(),
            found: BTreeSet::new(),
            rows: Vec::new(),
        }
    }

    /// Gives the rows when it is done.
    pub fn step<B: Backend>(&mut self, pool: &Pool<B>) -> Option<Vec<Handle>> {
        for _ in 0..SLICE {
            let Some(handle) = self.unseen.next() else { break };
            self.found.extend(self.key(pool, handle).map(|key| (key, handle)));
        }
        if self.unseen.len() > 0 {
            return None;
        }
        let next = || if self.query.is_reversed { self.found.pop_last() } else { self.found.pop_first() };
        self.rows.extend(std::iter::from_fn(next).take(4 * SLICE).map(|(_, handle)| handle));
        self.found.is_empty().then(|| std::mem::take(&mut self.rows))
    }

    /// `None` if the texture is gone, or lacks a word of the search in its name, its file and its limit.
    fn key<B: Backend>(&self, pool: &Pool<B>, handle: Handle) -> Option<Key> {
        let (info, limit) = (pool.info(handle)?, pool.reason(handle)?.label());
        if !self.words.is_empty() {
            let file = info.path.file_name().unwrap_or_default().display();
            let text = format!("{} {file} {limit}", info.name).to_lowercase();
            self.words.iter().all(|word| text.contains(word)).then_some(())?;
        }
        let area = |shape: Shape| u64::from(shape.width) * u64::from(shape.height);
        let figure = |figure: u64| (!figure, String::new());
        Some(match self.query.column {
            Column::Name => (0, info.name.to_lowercase()),
            Column::Size => figure(area(info.shape)),
            Column::Resident => figure(pool.residency(handle).shape.map_or(0, area)),
            Column::Memory => figure(pool.residency(handle).bytes),
            Column::Limit => (0, limit.into()),
        })
    }
}
