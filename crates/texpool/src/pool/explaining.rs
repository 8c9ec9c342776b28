//! Adds what the pool knows of a texture to the planner's reason for its detail.

use super::Pool;
use super::tenants::Tenant;
use crate::{Backend, Explanation, Handle, Reason};

impl<B: Backend> Pool<B> {
    /// Says why a texture is not sharper, as of the last `next_frame` or wait. `None` for a stale handle.
    ///
    /// ```
    /// # use texpool::*;
    /// # let folder = texpool_testkit::Folder::new();
    /// # let path = folder.write("brick.png", &texpool_testkit::png(8, 8, &[200; 256]));
    /// # let mut pool = Pool::new(Heap::new(1 << 20)?, Config::default())?;
    /// let brick = pool.load(path)?;
    /// pool.wait(brick, Detail::Full)?;
    /// let explanation = pool.explain(brick).unwrap();
    /// assert!(matches!(explanation.reason, Reason::SourceHasNoMore));
    /// println!("{explanation}");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn explain(&self, handle: Handle) -> Option<Explanation> {
        let (info, reason) = (self.info(handle)?, self.reason(handle)?);
        let shown = self.tenant(handle).and_then(|tenant| self.contents.get(tenant.shows));
        let viewers = shown.into_iter().flat_map(|content| self.viewers.iter(content.first_viewer));
        let shared_with = viewers
            .map(|slot| self.tenants[slot].handle)
            .filter(|&other| other != handle && self.is_loaded(other))
            .collect();
        Some(Explanation { info, residency: self.residency(handle), shared_with, reason })
    }

    /// Only the reason that [`explain`](Self::explain) gives, in constant time, for lists of many textures.
    pub fn reason(&self, handle: Handle) -> Option<Reason> {
        let tenant = self.tenant(handle).filter(|tenant| self.planner.knows(tenant.wants));
        self.is_loaded(handle).then(|| match tenant {
            _ if self.is_lost => Reason::DeviceLost,
            Some(tenant) => self.reason_of(tenant),
            None => Reason::Loading,
        })
    }

    fn reason_of(&self, tenant: &Tenant) -> Reason {
        let content = &self.contents[tenant.wants];
        if let Some(error) = content.error.as_deref().filter(|_| content.level > 0) {
            return Reason::Failed(error.clone());
        }
        let side = self.planner.ladder(tenant.wants).plan.shape.longer_side();
        let origin = self.tenants.get(content.first_member).map(Tenant::origin);
        match self.planner.reason(tenant.wants) {
            Reason::Budget { .. } if self.pressure.ceiling.is_some() => Reason::DeviceFull,
            Reason::SourceHasNoMore if origin.is_some_and(|own| own.image().shape().longer_side() > side) => {
                Reason::SizeCap { side }
            }
            reason => reason,
        }
    }
}
