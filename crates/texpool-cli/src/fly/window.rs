//! The window, and what its keys do.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use glam::{Vec2, Vec3};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::platform::pump_events::{EventLoopExtPumpEvents, PumpStatus};
use winit::window::WindowId;

use super::camera::{Camera, focal_length};
use super::flight::Flight;
use super::panel::Panel;
use super::{HEIGHT, Renderer, WIDTH};
use crate::output::note;

pub const KEYS: &str = "\
In the window:
  W A S D, Q E   fly; hold Shift to go faster
  arrows, drag   look around
  Space          go back to the set path
  + and -        double and halve the budget
  T              tint by missing detail: green none, yellow one level, red more, magenta all
  I              hide or show the inspector
  click          say why a wall is not sharper
  drop a file    lay it over the textures of its names, or else the one clicked, or else all
  Esc            quit";

const METRES_A_SECOND: f32 = 30.0;
const RADIANS_A_SECOND: f32 = 1.5;
const MIN_BUDGET: u64 = 64 << 10;

/// What renderers present to.
pub type Surface = Arc<winit::window::Window>;

pub struct Window {
    pub panel: Panel,
    event_loop: EventLoop<()>,
    surface: Surface,
    events: Events,
    input: Input,
    /// The next frame of the set path, which the camera follows until it is steered.
    path_frame: u64,
    is_on_path: bool,
    steered_at: Instant,
    titled_at: Option<Instant>,
}

#[derive(Default)]
struct Events {
    /// Set once the system has been asked for the window.
    created: Option<Option<Surface>>,
    unread: Vec<WindowEvent>,
}

#[derive(Default)]
struct Input {
    held: HashSet<KeyCode>,
    pressed: Vec<KeyCode>,
    is_closed: bool,
}

impl Window {
    /// Returns `None` if there is no display.
    pub fn open() -> Option<Self> {
        let (mut event_loop, mut events) = (EventLoop::new().ok()?, Events::default());
        while events.created.is_none() {
            if let PumpStatus::Exit(_) = event_loop.pump_app_events(Some(Duration::ZERO), &mut events) {
                return None;
            }
        }
        let surface = events.created.clone()??;
        note(KEYS);
        Some(Self {
            panel: Panel::new(surface.clone()),
            event_loop,
            surface,
            events,
            input: Input::default(),
            path_frame: 0,
            is_on_path: true,
            steered_at: Instant::now(),
            titled_at: None,
        })
    }

    pub fn surface(&self) -> Surface {
        self.surface.clone()
    }

    /// Acts on the input since the last frame. Returns false once the window is closed.
    pub fn steer<R: Renderer>(&mut self, camera: &mut Camera, flight: &mut Flight<R>) -> bool {
        let status = self.event_loop.pump_app_events(Some(Duration::ZERO), &mut self.events);
        self.events.unread.drain(..).for_each(|event| self.input.take(&event, self.panel.take(&event)));
        for key in self.input.pressed.drain(..) {
            let budget = flight.pool.config().budget;
            match key {
                KeyCode::Equal | KeyCode::NumpadAdd => {
                    flight.pool.set_budget(budget.saturating_mul(2).max(MIN_BUDGET))
                }
                KeyCode::Minus | KeyCode::NumpadSubtract => {
                    flight.pool.set_budget((budget / 2).max(MIN_BUDGET.min(budget)))
                }
                KeyCode::KeyT => flight.is_tinted ^= true,
                KeyCode::KeyI => self.panel.is_shown ^= true,
                KeyCode::Space => self.is_on_path = true,
                KeyCode::Escape => self.input.is_closed = true,
                _ => {}
            }
        }
        let shown = *camera;
        self.move_camera(camera);
        self.panel.run(flight, &shown, camera);
        if self.titled_at.is_none_or(|time| time.elapsed() > Duration::from_millis(250)) {
            let stats = flight.pool.stats();
            let [used, budget, wanted] =
                [stats.device_bytes(), stats.budget_bytes, stats.wanted_bytes].map(ByteSize);
            self.surface.set_title(&format!(
                "texpool: {used} of {budget}, {wanted} wanted, {} textures short",
                stats.short_of_budget
            ));
            self.titled_at = Some(Instant::now());
        }
        !self.input.is_closed && matches!(status, PumpStatus::Continue)
    }

    fn move_camera(&mut self, camera: &mut Camera) {
        use KeyCode::*;
        let seconds =
            std::mem::replace(&mut self.steered_at, Instant::now()).elapsed().as_secs_f32().min(0.25);
        let is_held = |key| self.input.held.contains(&key);
        let axis = |less, more| f32::from(is_held(more)) - f32::from(is_held(less));
        let speed = METRES_A_SECOND * if is_held(ShiftLeft) || is_held(ShiftRight) { 4.0 } else { 1.0 };
        let step =
            camera.axes() * Vec3::new(axis(KeyA, KeyD), 0.0, axis(KeyS, KeyW)) + Vec3::Y * axis(KeyQ, KeyE);
        let keyed_turn =
            Vec2::new(axis(ArrowLeft, ArrowRight), axis(ArrowUp, ArrowDown)) * RADIANS_A_SECOND * seconds;
        let turn = keyed_turn + std::mem::take(&mut self.panel.dragged) / focal_length();

        self.is_on_path &= step == Vec3::ZERO && turn == Vec2::ZERO;
        if self.is_on_path {
            *camera = Camera::on_path(self.path_frame);
            self.path_frame += 1;
        } else {
            camera.position += step * speed * seconds;
            camera.position.y = camera.position.y.clamp(1.0, 250.0);
            (camera.yaw, camera.pitch) = (camera.yaw + turn.x, (camera.pitch - turn.y).clamp(-1.5, 1.5));
        }
    }
}

impl ApplicationHandler for Events {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let attributes = winit::window::Window::default_attributes()
            .with_title("texpool")
            .with_inner_size(PhysicalSize::new(WIDTH, HEIGHT));
        self.created.get_or_insert_with(|| event_loop.create_window(attributes).ok().map(Arc::new));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.unread.push(event);
    }
}

impl Input {
    fn take(&mut self, event: &WindowEvent, is_for_panel: bool) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.is_closed = true,
            WindowEvent::Focused(false) => self.held.clear(),
            WindowEvent::KeyboardInput { event, .. } => {
                let PhysicalKey::Code(place) = event.physical_key else { return };
                // Movement goes by where a key is, and signs by what it says, on any layout.
                let key = match event.text.as_deref() {
                    Some("+" | "=") => KeyCode::Equal,
                    Some("-") => KeyCode::Minus,
                    _ => place,
                };
                if !event.state.is_pressed() {
                    self.held.remove(&place);
                } else if !is_for_panel && self.held.insert(place) {
                    self.pressed.push(key);
                }
            }
            _ => {}
        }
    }
}
