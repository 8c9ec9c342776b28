//! The camera. In view space x runs right, y down and z away, so a pixel's ray is (x, y, 1).

use glam::{Mat3, Vec3};

use super::HEIGHT;

pub const VERTICAL_FOV: f32 = std::f32::consts::FRAC_PI_3;
/// Metres for each frame along the path.
const SPEED: f64 = 0.8;
/// The path starts again after this far, before an `f32` gets too coarse for it.
const PATH_LENGTH: f64 = 200_000.0;

/// In pixels.
pub fn focal_length() -> f32 {
    HEIGHT as f32 / 2.0 / (VERTICAL_FOV / 2.0).tan()
}

/// In the world, y is up and the street that the path follows runs along z.
#[derive(Clone, Copy)]
pub struct Camera {
    pub position: Vec3,
    /// Radians to the right of z.
    pub yaw: f32,
    /// Radians upwards.
    pub pitch: f32,
}

impl Camera {
    /// Weaves along a street, between the upper floors and just over the roofs.
    pub fn on_path(frame: u64) -> Self {
        let along = frame as f64 * SPEED % PATH_LENGTH;
        let wave = |metres: f64, phase: f64| ((along / metres + phase) * std::f64::consts::TAU).sin() as f32;
        let height = 27.0 + 4.0 * wave(310.0, 0.6);
        Self {
            position: Vec3::new(2.0 * wave(130.0, 0.0), height, along as f32),
            yaw: 0.25 * wave(420.0, 0.7),
            pitch: 0.15 - 0.009 * height,
        }
    }

    /// Its columns are the view's right, down and forward, in the world.
    pub fn axes(&self) -> Mat3 {
        let (sin_yaw, cos_yaw) = self.yaw.sin_cos();
        let (sin_pitch, cos_pitch) = self.pitch.sin_cos();
        let forward = Vec3::new(sin_yaw * cos_pitch, sin_pitch, cos_yaw * cos_pitch);
        let right = Vec3::new(cos_yaw, 0.0, -sin_yaw);
        Mat3::from_cols(right, right.cross(forward), forward)
    }
}
