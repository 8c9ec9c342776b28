//! What keeps a texture from being sharper, as of the last plan.

use super::{ABSENT, Id, Planner};
use crate::Reason;

impl Planner {
    pub fn reason(&self, id: Id) -> Reason {
        let (entry, Self { settings, outlook, .. }) = (&self.entries[id], self);
        let (ladder, resident) = (&entry.ladder, entry.resident);
        let asked = entry.selection.map(|selection| selection.held).max(entry.prefetch);
        if entry.target.min(entry.building) < resident || entry.is_new && !entry.is_wanted() {
            Reason::Loading
        } else if entry.goal < resident {
            Reason::Budget { wanted_bytes: outlook.wanted_bytes, available_bytes: settings.usable() }
        } else if let Some((owner, cap_bytes)) =
            self.accounts.highest_cap(id).filter(|_| entry.wanted < resident)
        {
            Reason::OwnerCap { owner, cap_bytes }
        } else if resident == ABSENT {
            Reason::NotAskedFor
        } else if resident == 0 {
            Reason::SourceHasNoMore
        } else if ladder.sharper(resident).is_none() {
            Reason::DeviceLimit
        } else if let Some(side) = settings.size_cap.filter(|&side| resident <= ladder.cap(Some(side))) {
            Reason::SizeCap { side }
        } else if settings.detail_bias > 0 && asked.is_some_and(|asked| ladder.rung_for(asked, 0) < resident)
        {
            Reason::DetailBias(settings.detail_bias)
        } else {
            Reason::NotAskedFor
        }
    }
}
