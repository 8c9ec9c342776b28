//! A real Bevy app that draws into an image. The benchmarks use it too.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use bevy::app::PluginGroupBuilder;
use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{PollType, TextureFormat};
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::window::ExitCondition;
use texpool_bevy::Texpool;
use texpool_testkit::Picture;

/// Longer than it takes a change to reach the picture, and a camera to look at every mesh.
const QUIET_FRAMES: usize = 12;

pub struct Headless {
    pub app: App,
    target: Handle<Image>,
}

/// Bevy's defaults, with no window, and with the render thread only if `is_pipelined`.
pub fn plugins(assets: &Path, is_pipelined: bool) -> PluginGroupBuilder {
    let plugins = DefaultPlugins
        .set(AssetPlugin { file_path: assets.to_string_lossy().into(), ..default() })
        .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .disable::<bevy::app::TerminalCtrlCHandlerPlugin>()
        .disable::<bevy::log::LogPlugin>()
        .disable::<bevy::winit::WinitPlugin>();
    if is_pipelined { plugins } else { plugins.disable::<PipelinedRenderingPlugin>() }
}

impl Headless {
    pub fn start(mut app: App, width: u32, height: u32) -> Self {
        app.finish();
        app.cleanup();
        let target = Image::new_target_texture(width, height, TextureFormat::Rgba8UnormSrgb, None);
        let target = app.world_mut().resource_mut::<Assets<Image>>().add(target);
        app.insert_resource(GlobalAmbientLight { brightness: 900.0, ..default() });
        Self { app, target }
    }

    pub fn camera(&mut self, place: Transform) -> Entity {
        let plain = (Msaa::Off, Tonemapping::None, DebandDither::Disabled);
        self.app
            .world_mut()
            .spawn((Camera3d::default(), RenderTarget::from(self.target.clone()), plain, place))
            .id()
    }

    pub fn server(&self) -> &AssetServer {
        self.app.world().resource()
    }

    /// Returns the time that the app took, before the wait for the device.
    pub fn frame(&mut self) -> Duration {
        let started = Instant::now();
        self.app.update();
        let taken = started.elapsed();
        assert_eq!(self.app.should_exit(), None, "the renderer has failed");
        // It fails only on a lost device, which Bevy hears of by itself.
        _ = self.app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely());
        taken
    }

    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < Duration::from_secs(240), "it never ended");
            self.frame();
        }
    }

    /// Runs until `assets` have loaded and streaming, if there is any, has ended.
    #[track_caller]
    pub fn settle(&mut self, assets: &[UntypedHandle]) {
        let mut quiet = 0;
        self.run_until(|this| {
            let is_loaded = |asset: &UntypedHandle| {
                let state = this.server().recursive_dependency_load_state(asset);
                assert!(!state.is_failed(), "{state:?}");
                state.is_loaded()
            };
            let is_settled = this.app.world().get_resource().is_none_or(Texpool::is_settled);
            quiet = if assets.iter().all(is_loaded) && is_settled { quiet + 1 } else { 0 };
            quiet > QUIET_FRAMES
        });
    }

    pub fn screenshot(&mut self) -> Picture {
        let (sender, receiver) = mpsc::channel();
        let take = move |shot: On<ScreenshotCaptured>| _ = sender.send(shot.image.clone());
        self.app.world_mut().spawn(Screenshot::image(self.target.clone())).observe(take);
        let mut shot = None;
        self.run_until(|_| {
            shot = receiver.try_recv().ok();
            shot.is_some()
        });
        let shot = shot.expect("it has come");
        Picture { width: shot.width(), height: shot.height(), rgba: shot.data.expect("it has texels") }
    }
}
