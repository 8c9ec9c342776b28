//! The promises of a pool, as tests that read texels back from the device.
//!
//! A back end implements [`Rig`] and calls [`conformance_suite!`](crate::conformance_suite).

pub mod budget;
pub mod edits;
pub mod explaining;
pub mod faults;
pub mod handles;
pub mod layers;
pub mod modding;
pub mod pixels;
pub mod pointers;
pub mod recording;
pub mod simulation;
pub mod soak;
pub mod storing;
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

    /// The steps of the simulation, unless `TEXPOOL_SIMULATION_STEPS` says otherwise.
    const SIMULATION_STEPS: u64 = 1000;

    /// A back end that can hold at least `capacity` bytes.
    fn backend(&self, capacity: u64) -> Self::Backend;

    /// Makes its device unusable, if it has one that can be.
    fn destroy_device(&self) {}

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
                pixels::bytes_texels_and_paths_agree,
                pixels::options_give_the_same_values_on_any_device,
                pixels::ktx2_levels_have_their_true_sizes,
                pixels::placeholders_have_the_kind_and_then_the_colour,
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
                streaming::prefetch_bias_and_cap_steer_the_detail,
                storing::equal_content_is_stored_once,
                storing::textures_that_differ_in_one_texel_are_never_merged,
                storing::a_sharer_that_goes_or_changes_disturbs_no_other,
                storing::compressed_textures_without_mips_stream,
                storing::thin_textures_without_mips_load,
                storing::decoded_images_stream_level_by_level,
                storing::an_image_is_compressed_when_asked,
                storing::the_frames_of_an_animation_are_equally_sharp,
                layers::names_are_found_through_parents,
                layers::layers_stack_and_come_off_in_any_order,
                layers::old_pixels_stay_until_the_new_are_ready,
                layers::a_wait_passes_over_a_layer_that_cannot_be_read,
                layers::a_cube_never_replaces_a_flat_texture,
                layers::a_layer_leaves_no_trace_and_spares_other_dictionaries,
                layers::releasing_an_owner_undoes_all_that_it_did,
                layers::an_owners_cap_spares_the_others,
                edits::an_edited_file_is_never_mixed_with_the_old,
                edits::a_watched_file_shows_each_save,
                edits::an_edited_dictionary_keeps_its_handles,
                faults::after_loss_tails_return_first_and_then_what_was_seen_last,
                faults::a_loss_that_nobody_has_reported_is_no_error,
                faults::every_call_is_legal_without_a_device,
                faults::a_file_that_changed_during_loss_is_rebuilt_whole,
                faults::a_full_device_gives_less_detail_and_is_tried_again,
                faults::a_panic_on_a_worker_fails_one_texture,
                explaining::each_limit_on_detail_is_named_and_its_remedy_works,
                explaining::the_layer_and_the_sharers_are_named,
                explaining::failures_of_files_and_devices_are_named,
                recording::a_replay_has_the_peak_of_the_recorded_run,
                recording::a_recording_that_is_never_finished_has_every_frame,
                pointers::two_names_never_share_a_pointer,
                pointers::binding_a_pointer_asks_for_full_detail,
                modding::a_pack_from_a_path_costs_its_texels_once,
                modding::a_pack_from_a_buffer_costs_its_texels_once,
                modding::a_hundred_packs_cost_their_texels_once,
                modding::a_pack_of_cubes_costs_its_texels_once,
                modding::a_vehicle_skin_shows_while_driving_and_after_alt_tab,
                modding::a_ped_skin_shows_from_afar_and_close_up,
                modding::an_object_texture_shows_at_every_size,
                modding::one_pack_goes_over_many_models,
                modding::an_environment_map_is_replaced_on_every_face,
                modding::one_script_replaces_flat_textures_and_cubes,
                modding::a_shader_stays_on_a_replaced_texture,
                modding::a_shader_stays_on_a_replaced_cube,
                modding::a_pack_from_a_path_returns_after_reset,
                modding::a_pack_from_a_buffer_returns_after_reset,
                modding::a_pack_returns_after_a_change_of_display_mode,
                modding::all_six_faces_return_after_reset,
                modding::a_pack_that_cannot_be_rebuilt_leaves_the_original,
                modding::a_script_stops_between_loss_and_reset,
                modding::a_stopped_script_leaves_the_original,
                modding::a_restarted_script_leaks_nothing,
                modding::clothes_get_the_bytes_of_a_pack,
                modding::a_pack_serves_clothes_and_then_a_model,
                modding::the_six_common_formats_show,
                modding::a_dxt5_cube_shows,
                modding::an_uncompressed_cube_shows,
                modding::a_palettised_pack_shows,
                modding::a_pack_with_automatic_mips_shows,
                modding::an_exotic_format_leaves_the_original,
                modding::a_right_sized_pack_shows,
                modding::a_heavy_pack_is_tried_again_after_room_is_made,
                soak::a_long_run_levels_off,
                simulation::random_operations_and_faults_keep_every_promise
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
