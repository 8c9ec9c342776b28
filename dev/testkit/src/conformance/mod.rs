//! The promises of a pool, as tests that read texels back from the device.
//!
//! A back end implements [`Rig`] and calls [`conformance_suite!`](crate::conformance_suite).

pub mod budget;
pub mod handles;
pub mod pixels;
pub mod streaming;
mod trial;
mod watched;

use texpool::{Backend, Kind};

use crate::Picture;
use trial::Trial;
pub use watched::Quirks;

const MIB: u64 = 1 << 20;

/// A device under test.
pub trait Rig: Default {
    /// Its back end.
    type Backend: Backend<Texture: Sync> + Sync + 'static;

    /// What the suite adds to it, to stand in for other devices.
    const QUIRKS: Quirks = Quirks::NONE;

    /// A back end that can hold at least `capacity` bytes.
    fn backend(&self, capacity: u64) -> Self::Backend;

    /// The number of levels in a view.
    fn levels(view: <Self::Backend as Backend>::View<'_>) -> u32;

    /// What a shader that binds `view` as `kind` would sample, as stored bytes.
    fn read(&self, view: <Self::Backend as Backend>::View<'_>, kind: Kind, level: u32, layer: u32)
    -> Picture;
}

/// Declares a module `$name` with every test of the suite, run on the [`Rig`] `$rig`.
#[macro_export]
macro_rules! conformance_suite {
    ($name:ident, $rig:ty) => {
        mod $name {
            use super::*;
            $crate::conformance_suite!(@tests $rig;
                pixels::every_format_and_kind_reads_back,
                pixels::growing_and_shrinking_keep_every_level,
                pixels::blocks_that_overhang_draw_right_at_every_budget,
                pixels::missing_mips_are_made_in_linear_light,
                pixels::placeholders_have_the_kind_and_then_the_colour,
                pixels::an_edited_file_is_never_mixed_with_the_old,
                pixels::bytes_texels_and_paths_agree,
                pixels::options_give_the_same_values_on_any_device,
                pixels::ktx2_levels_have_their_true_sizes,
                pixels::the_corpus_reads_back,
                handles::equal_loads_share_a_counted_handle,
                handles::a_stale_handle_never_shows_another_texture,
                handles::equal_names_in_two_dictionaries_stay_apart,
                handles::each_load_is_reported_once,
                handles::a_bad_file_takes_down_only_itself,
                handles::select_is_thin_and_shared_between_threads,
                handles::releasing_gives_everything_back,
                handles::dropping_the_pool_frees_everything,
                budget::nothing_stays_in_memory_but_the_texels,
                budget::staging_is_bounded_however_much_is_asked,
                budget::four_times_the_budget_gets_less_detail,
                budget::even_tails_yield_to_the_budget,
                budget::a_halved_budget_settles_and_detail_returns,
                budget::pins_hold_or_are_refused,
                budget::idle_textures_give_their_memory_back,
                budget::random_operations_keep_the_ceiling_and_the_texels,
                streaming::only_headers_and_wanted_levels_are_read,
                streaming::a_large_png_is_spread_over_frames,
                streaming::a_flood_of_uploads_starves_nothing,
                streaming::a_wait_ends_with_the_detail_or_the_reason,
                streaming::prefetch_bias_and_cap_steer_the_detail
            );
        }
    };
    (@tests $rig:ty; $($module:ident::$test:ident),*) => {
        $(
            #[test]
            fn $test() {
                $crate::conformance::$module::$test::<$rig>();
            }
        )*
    };
}
