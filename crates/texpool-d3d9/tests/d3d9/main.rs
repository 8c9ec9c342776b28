//! The Direct3D 9 back end: the conformance suite on each kind of device, resets and adoption.
#![cfg(windows)]
#![expect(unsafe_code, reason = "every Direct3D call is foreign")]

mod adoption;
mod churn;
mod resets;
mod strict;

use texpool::{Config, Handle, Kind, Pool};
use texpool_d3d9::{D3d9, Offscreen, View};
use texpool_testkit::conformance::Rig;
use texpool_testkit::{Fixture, Picture, conformance_suite};

use strict::Strict;

const PLAIN: u8 = 0;
const EX: u8 = 1;
const STRICT: u8 = 2;
/// How long a reset waits for tails.
const TAIL_TIME: std::time::Duration = std::time::Duration::from_millis(50);

struct Device<const KIND: u8> {
    strict: std::rc::Rc<Strict>,
    real: Offscreen,
}

impl<const KIND: u8> Default for Device<KIND> {
    fn default() -> Self {
        let real = Offscreen::new(16, 16, KIND == EX).expect("a device: scripts/test sets Wine up");
        Self { strict: Strict::new(&real.device), real }
    }
}

impl<const KIND: u8> Rig for Device<KIND> {
    type Backend = D3d9;

    fn backend(&self, _: u64) -> D3d9 {
        if KIND == STRICT { D3d9::new(&self.strict.device()) } else { D3d9::new(&self.real.device) }
    }

    fn destroy_device(&self) {
        self.strict.is_lost.set(true);
    }

    fn levels(view: View) -> u32 {
        // SAFETY: it takes no arguments.
        view.map_or(1, |texture| unsafe { texture.GetLevelCount() })
    }

    fn read(&self, view: View, kind: Kind, level: u32, layer: u32) -> Picture {
        let ((width, height), rgba) =
            self.real.sample(&view.expect("a texture"), kind, level, layer).unwrap();
        Picture { width, height, rgba }
    }
}

impl<const KIND: u8> Device<KIND> {
    fn pool(&self) -> Pool<D3d9> {
        Pool::new(self.backend(0), Config::default()).unwrap()
    }

    #[track_caller]
    fn assert_shows(&self, pool: &Pool<D3d9>, handle: Handle, fixture: &Fixture) {
        for (level, layer) in (0..fixture.shape.levels)
            .flat_map(|level| (0..fixture.shape.layers).map(move |layer| (level, layer)))
        {
            let shown = self.read(pool.view(handle), handle.kind(), level, layer);
            shown.assert_near(
                &fixture.picture(level, layer),
                1,
                &format!("level {level}, layer {layer} of {fixture:?}"),
            );
        }
    }
}

conformance_suite!(plain, Device<PLAIN>);
conformance_suite!(ex, Device<EX>);
conformance_suite!(strict_device, Device<STRICT>);
