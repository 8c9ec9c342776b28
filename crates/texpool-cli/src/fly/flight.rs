//! One frame after another: what the camera sees is selected and drawn, and the pool streams it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use glam::Vec3;
use texpool::{Backend, Config, Error, Event, Handle, Pool, Residency, Update};

use super::Renderer;
use super::camera::Camera;
use super::city::City;
use super::face::Face;
use super::panel::Panel;
use super::report::Report;
use crate::failures::Failures;
use crate::inputs;

pub struct Flight<R: Renderer> {
    pub pool: Pool<R::Backend>,
    pub is_tinted: bool,
    pub city: City,
    renderer: R,
    source_bytes: u64,
    failed: HashSet<Handle>,
    first_textured: Stopwatch,
    recovery: Option<Stopwatch>,
    next_frame_times: Vec<Duration>,
}

/// Runs until all that is in view is textured.
struct Stopwatch {
    started: Instant,
    time: Option<Duration>,
}

impl Stopwatch {
    fn start() -> Self {
        Self { started: Instant::now(), time: None }
    }
}

impl<R: Renderer> Flight<R> {
    pub fn new(
        renderer: R,
        backend: R::Backend,
        mut config: Config,
        paths: &[PathBuf],
        failures: &mut Failures,
    ) -> Result<Self> {
        // Each pack has a start of its own.
        config.warm_start = Some(format!("texpool fly {paths:?}"));
        let pool = Pool::new(backend, config)?;
        let first_textured = Stopwatch::start();
        let inputs = inputs::open(paths, &pool, failures);
        ensure!(!inputs.textures.is_empty(), "there is no texture to show");
        Ok(Self {
            city: City::new(&inputs.textures, &pool),
            pool,
            is_tinted: false,
            renderer,
            source_bytes: inputs.bytes,
            failed: HashSet::new(),
            first_textured,
            recovery: None,
            next_frame_times: Vec::new(),
        })
    }

    pub fn frame(
        &mut self,
        camera: &Camera,
        panel: Option<&mut Panel>,
        failures: &mut Failures,
    ) -> Result<()> {
        let faces = self.draw(camera)?;
        panel.iter().try_for_each(|panel| self.renderer.present(&panel.overlay))?;
        let update = self.next_frame(failures)?;
        panel.into_iter().for_each(|panel| panel.inspector.observe(&self.pool, &update));
        self.next_frame_times.push(self.pool.stats().next_frame_time);
        // What the budget has no room for is not waited for.
        if self.pool.stats().streaming == 0 || self.are_textured(&faces) {
            self.stop_watches();
        }
        Ok(())
    }

    pub fn replace_device(&mut self, camera: &Camera) -> Result<()> {
        self.renderer.lose_device()?;
        self.pool.device_lost();
        let backend = self.renderer.new_device(&self.pool)?;
        self.recovery = Some(Stopwatch::start());
        self.pool.replace_device(backend)?;
        if self.are_textured(&self.city.faces(camera)) {
            self.stop_watches();
        }
        Ok(())
    }

    /// Waits until what the camera sees is as sharp as it will get.
    pub fn settle(&mut self, camera: &Camera, failures: &mut Failures) -> Result<()> {
        self.renderer.settle(&mut self.pool, &self.city.faces(camera))?;
        self.stop_watches();
        self.next_frame(failures).map(drop)
    }

    pub fn picture(&mut self, camera: &Camera) -> Result<Vec<u8>> {
        self.draw(camera)?;
        self.renderer.pixels()
    }

    pub fn report(&self) -> Report {
        Report {
            backend: R::NAME,
            has_feedback: self.renderer.has_feedback(),
            source_bytes: self.source_bytes,
            stats: self.pool.stats(),
            reserved_bytes: self.pool.reserved_bytes(),
            first_textured: self.first_textured.time.unwrap_or_default(),
            recovery: self.recovery.as_ref().and_then(|recovery| recovery.time),
            next_frame_times: self.next_frame_times.clone(),
        }
    }

    fn draw(&mut self, camera: &Camera) -> Result<Vec<Face>> {
        let mut faces = self.city.faces(camera);
        for face in faces.iter_mut().filter(|_| self.is_tinted) {
            face.light *= face.texture.map_or(Vec3::ONE, |(handle, _)| tint(self.pool.residency(handle)));
        }
        self.renderer.draw(&self.pool, &faces)?;
        Ok(faces)
    }

    fn next_frame(&mut self, failures: &mut Failures) -> Result<Update> {
        let update = self.renderer.next_frame(&mut self.pool)?;
        for event in &update.events {
            if let Event::Failed(handle, error) = event {
                self.failed.insert(*handle);
                failures.report(error);
            }
        }
        Ok(update)
    }

    /// A texture that has failed is not waited for.
    fn are_textured(&self, faces: &[Face]) -> bool {
        let mut handles = faces.iter().filter_map(Face::handle);
        handles.all(|handle| self.pool.residency(handle).resident.is_some() || self.failed.contains(&handle))
    }

    fn stop_watches(&mut self) {
        for Stopwatch { started, time } in self.recovery.iter_mut().chain([&mut self.first_textured]) {
            time.get_or_insert_with(|| started.elapsed());
        }
    }
}

pub fn wait_for_selected(pool: &mut Pool<impl Backend>) -> Result<()> {
    match pool.wait_for_selected() {
        // The figures tell of the first, and events of the second.
        Ok(()) | Err(Error::NoRoom { .. } | Error::File { .. }) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Green has all that is wanted, yellow lacks one level, red more, and magenta has no pixels.
fn tint(Residency { resident, wanted, .. }: Residency) -> Vec3 {
    match resident.map(|resident| resident.saturating_sub(wanted.unwrap_or(resident))) {
        Some(0) => Vec3::new(0.35, 1.0, 0.35),
        Some(1) => Vec3::new(1.3, 1.1, 0.15),
        Some(_) => Vec3::new(1.5, 0.2, 0.15),
        None => Vec3::new(1.5, 0.1, 1.5),
    }
}
