//! The pixel shader of `city.wgsl` as `ps_2_0` tokens, since Direct3D 9 comes with no compiler.

use texpool::Kind;

use crate::fly::face::{Face, HAZE, HAZE_RANGE};

/// A register's type and number, as a token has them.
#[derive(Clone, Copy)]
struct Register(u32);

const fn register(kind: u32, number: u32) -> Register {
    Register(1 << 31 | (kind & 7) << 28 | (kind & 24) << 8 | number)
}

impl Register {
    const fn written(self, mask: u32) -> u32 {
        self.0 | mask << 16
    }

    const fn all(self) -> u32 {
        self.0 | 0xE4 << 16
    }

    /// One component, from x as 0, in every place.
    const fn one(self, component: u32) -> u32 {
        self.0 | (component * 0x55) << 16
    }
}

const XYZ: u32 = 7;
const W: u32 = 8;
const SATURATED: u32 = 16;
const MOV: u32 = 1;
const MAD: u32 = 4;
const MUL: u32 = 5;
const RCP: u32 = 6;
const RSQ: u32 = 7;
const DP3: u32 = 8;
const LRP: u32 = 18;
const DCL: u32 = 31;
const TEXLD: u32 = 66;

/// The registers that [`tokens`] reads, from `c0`.
pub fn constants(face: &Face) -> [[f32; 4]; 6] {
    let [start, end] = HAZE_RANGE;
    let ramp = glam::Vec3::new(1.0, -start, 0.0) / (end - start);
    [face.paint, face.light, 1.7 * face.up, HAZE[0], HAZE[1], ramp]
        .map(|vector| vector.extend(1.0).to_array())
}

/// `t0` has the texture's coordinates, and `t1` the position.
pub fn tokens(kind: Kind) -> Vec<u32> {
    let [texel, lit, reach, height, sky, out] = [0, 1, 2, 3, 4, 5].map(|number| register(0, number));
    let [paint, light, up, horizon, zenith, ramp] = [0, 1, 2, 3, 4, 5].map(|number| register(2, number));
    let (uv, position, sampler, colour) = (register(3, 0), register(3, 1), register(10, 0), register(8, 0));
    let instructions: [(u32, &[u32]); _] = [
        (DCL, &[1 << 31, uv.written(XYZ)]),
        (DCL, &[1 << 31, position.written(XYZ)]),
        (DCL, &[1 << 31 | if kind == Kind::Cube { 3 } else { 2 } << 27, sampler.written(XYZ | W)]),
        (TEXLD, &[texel.written(XYZ | W), uv.all(), sampler.all()]),
        (LRP, &[lit.written(XYZ), texel.one(3), texel.all(), paint.all()]),
        (MUL, &[lit.written(XYZ), lit.all(), light.all()]),
        (DP3, &[reach.written(W), position.all(), position.all()]),
        (RSQ, &[reach.written(W), reach.one(3)]),
        (DP3, &[height.written(W), position.all(), up.all()]),
        (MUL, &[height.written(W | SATURATED), height.one(3), reach.one(3)]),
        (LRP, &[sky.written(XYZ), height.one(3), zenith.all(), horizon.all()]),
        (RCP, &[reach.written(W), reach.one(3)]),
        (MAD, &[reach.written(W | SATURATED), reach.one(3), ramp.one(0), ramp.one(1)]),
        (MUL, &[reach.written(W), reach.one(3), reach.one(3)]),
        (LRP, &[out.written(XYZ), reach.one(3), sky.all(), lit.all()]),
        (MOV, &[out.written(W), paint.one(3)]),
        (MOV, &[colour.written(XYZ | W), out.all()]),
    ];
    let body = instructions
        .into_iter()
        .flat_map(|(code, operands)| [&[code | (operands.len() as u32) << 24], operands].concat());
    [0xFFFF_0200].into_iter().chain(body).chain([0xFFFF]).collect()
}
