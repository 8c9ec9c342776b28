//! Which of the app's images are in the pool, and how each is to be kept.

use std::ops::Range;
use std::sync::{Arc, Weak};

use bevy::asset::{AssetTrackingSystems, RenderAssetUsages, StrongHandle};
use bevy::image::{ImageSampler, ImageSamplerDescriptor};
use bevy::platform::collections::{HashMap, HashSet};
use bevy::prelude::*;
use texpool::Kind;

use crate::loading::{FRESH, Ticket};
use crate::materials::Users;
use crate::roles::Role;
use crate::{Step, Texpool};

/// The label of an image in the pool. It also keeps Bevy from writing another's texels into its texture.
pub const POOLED: Option<&str> = Some("texpool");

pub struct Entry {
    pub ticket: Ticket,
    pub sampler: ImageSampler,
    pub handles: Weak<StrongHandle>,
    pub is_for_material: bool,
    pub is_whole: bool,
    /// What the pool was last told.
    pub role: Option<Role>,
    pub is_pinned: bool,
    /// Whether the renderer has had a view of it, and whether the one it has lacks detail.
    pub was_shown: bool,
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Images {
    pub entries: HashMap<AssetId<Image>, Entry>,
    pub by_handle: HashMap<texpool::Handle, Vec<AssetId<Image>>>,
    /// Those whose view the renderer has still to be given.
    pub due: HashSet<AssetId<Image>>,
    /// Those that have been left to Bevy since the last frame.
    pub departed: Vec<AssetId<Image>>,
    /// The numbers of the asset events that the plugin itself has sent.
    pub own_events: Range<usize>,
    // These two hold for images that have not loaded yet, and through reloads.
    whole: HashSet<AssetId<Image>>,
    with_texels: HashSet<AssetId<Image>>,
    leaving: Vec<AssetId<Image>>,
}

impl Images {
    pub fn keep_whole(&mut self, id: AssetId<Image>) {
        if self.whole.insert(id) {
            self.entries.entry(id).and_modify(|entry| entry.is_whole = true);
        }
    }

    pub fn keep_texels(&mut self, id: AssetId<Image>) {
        if self.with_texels.insert(id) {
            self.leaving.push(id);
        }
    }

    fn insert(&mut self, id: AssetId<Image>, entry: Entry) {
        let entry = match self.remove(id) {
            // The pool's settings stand if it gives the same handle again. It may have seen an edit first.
            Some(old) if old.ticket.handle == entry.ticket.handle => {
                Entry { sampler: entry.sampler, ticket: entry.ticket, ..old }
            }
            Some(Entry { was_shown, is_partial, .. }) => Entry { was_shown, is_partial, ..entry },
            None => entry,
        };
        self.by_handle.entry(entry.ticket.handle).or_default().push(id);
        self.entries.insert(id, entry);
        self.due.insert(id);
        self.leaving.extend(self.with_texels.get(&id));
    }

    fn remove(&mut self, id: AssetId<Image>) -> Option<Entry> {
        let entry = self.entries.remove(&id)?;
        let sharers = self.by_handle.get_mut(&entry.ticket.handle).expect("every entry is listed");
        sharers.retain(|other| *other != id);
        if sharers.is_empty() {
            self.by_handle.remove(&entry.ticket.handle);
        }
        self.due.remove(&id);
        Some(entry)
    }

    /// Makes `image` what Bevy's own loader would have made, with what the app has changed since.
    fn hand_back(&mut self, id: AssetId<Image>, image: &mut Image) {
        let Some(Entry { ticket, .. }) = self.remove(id) else { return };
        self.departed.push(id);
        if ![FRESH, POOLED].contains(&image.texture_descriptor.label) {
            return;
        }
        image.texture_descriptor.label = None;
        if self.with_texels.contains(&id) {
            image.asset_usage = RenderAssetUsages::default();
        } else if image.asset_usage == RenderAssetUsages::MAIN_WORLD {
            image.asset_usage = ticket.usage;
        }
        if image.data.is_none() && ticket.fills(image) {
            image.data = ticket.read_texels().inspect_err(|error| error!("{error}")).ok();
        }
    }
}

impl Entry {
    /// A sampler's limits count from the largest level that is resident.
    pub fn needs_whole(&self) -> bool {
        let limits = |sampler: &ImageSamplerDescriptor| (sampler.lod_min_clamp, sampler.lod_max_clamp);
        let is_limited =
            matches!(&self.sampler, ImageSampler::Descriptor(own) if limits(own) != limits(&default()));
        self.is_whole || is_limited || self.ticket.shape.kind != Kind::Flat
    }
}

pub fn plugin(app: &mut App) {
    app.add_systems(PreUpdate, (adopt, hand_back).chain().after(AssetTrackingSystems))
        .add_systems(Last, review.in_set(Step::Review));
}

/// Pairs what the loaders have put into the pool with the images that Bevy has just been given.
fn adopt(
    mut texpool: ResMut<Texpool>,
    assets: Res<Assets<Image>>,
    server: Res<AssetServer>,
    users: Res<Users>,
) {
    let Texpool { intake, images, .. } = &mut *texpool;
    let has_come = |id, ticket: &Ticket| {
        assets.get(id).is_some_and(|image| image.texture_descriptor.label == FRESH && ticket.describes(image))
    };
    let mut tickets = intake.tickets.lock();
    for (id, ticket) in tickets.extract_if(|id, ticket| has_come(*id, ticket) || !server.is_managed(*id)) {
        let Some((image, Handle::Strong(handles))) = assets
            .get(id)
            .zip(server.get_id_handle(id).as_ref())
            .map(|(image, handle)| (image, handle.clone()))
        else {
            continue;
        };
        let entry = Entry {
            sampler: image.sampler.clone(),
            handles: Arc::downgrade(&handles),
            is_for_material: ticket.is_for_material || users.of(id).next().is_some(),
            is_whole: images.whole.contains(&id),
            role: None,
            is_pinned: false,
            was_shown: false,
            is_partial: false,
            ticket,
        };
        images.insert(id, entry);
    }
}

fn hand_back(mut texpool: ResMut<Texpool>, mut assets: ResMut<Assets<Image>>) {
    let images = &mut texpool.images;
    for id in std::mem::take(&mut images.leaving) {
        if let Some(mut image) = assets.get_mut(id).filter(|_| images.entries.contains_key(&id)) {
            images.hand_back(id, &mut image);
        }
    }
}

/// An image stays in the pool if the app changes only its sampler.
fn review(
    mut texpool: ResMut<Texpool>,
    mut assets: ResMut<Assets<Image>>,
    mut events: MessageReader<AssetEvent<Image>>,
) {
    let images = &mut texpool.images;
    let mut touched = HashSet::new();
    for (event, number) in events.read_with_id() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id }
                if !images.own_events.contains(&number.id) =>
            {
                touched.insert(id);
            }
            // One that is only removed still draws, as Bevy's own do.
            AssetEvent::Unused { id } => {
                images.remove(id);
                images.whole.remove(&id);
                images.with_texels.remove(&id);
            }
            _ => {}
        }
    }
    for id in touched {
        let Some((entry, image)) = images.entries.get_mut(&id).zip(assets.get_mut_untracked(id)) else {
            continue;
        };
        let is_resampled = image.sampler != entry.sampler;
        // To borrow it and change nothing is what a write without texels looks like.
        if (image.texture_descriptor.label == FRESH || is_resampled) && entry.ticket.describes(image) {
            image.texture_descriptor.label = POOLED;
            entry.sampler = image.sampler.clone();
            images.due.extend(is_resampled.then_some(id));
        } else {
            images.hand_back(id, image);
        }
    }
}
