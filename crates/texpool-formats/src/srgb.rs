//! Conversion between sRGB bytes and linear light, by table.

use std::sync::LazyLock;

/// Linear light is counted in steps of 1/`ONE`. Fourteen bits tell all 256 sRGB values apart.
pub(crate) const ONE: u32 = (1 << 14) - 1;

/// The tables. Get them once from [`tables`], outside any loop.
pub struct Tables {
    to_float: [f32; 256],
    pub(crate) to_steps: [u16; 256],
    from_steps: [u8; ONE as usize + 1],
}

impl Tables {
    /// The linear light, from 0 to 1, of an sRGB byte.
    #[inline]
    pub fn decode(&self, value: u8) -> f32 {
        self.to_float[usize::from(value)]
    }

    /// The sRGB byte of linear light, which is clamped to between 0 and 1.
    #[inline]
    pub fn encode(&self, light: f32) -> u8 {
        self.encode_steps(((light * ONE as f32 + 0.5) as u32).min(ONE))
    }

    #[inline]
    pub(crate) fn encode_steps(&self, steps: u32) -> u8 {
        self.from_steps[(steps & ONE) as usize]
    }
}

/// The tables, which are computed on first use.
pub fn tables() -> &'static Tables {
    static TABLES: LazyLock<Tables> = LazyLock::new(|| {
        let to_float: [f32; 256] = std::array::from_fn(|value| to_linear(value as f32 / 255.0));
        // Each byte starts where light passes the midpoint to the byte below it.
        let starts: [f32; 255] = std::array::from_fn(|value| to_linear((value as f32 + 0.5) / 255.0));
        Tables {
            to_float,
            to_steps: to_float.map(|light| (light * ONE as f32).round() as u16),
            from_steps: std::array::from_fn(|steps| {
                starts.partition_point(|&start| start <= steps as f32 / ONE as f32) as u8
            }),
        }
    });
    &TABLES
}

fn to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_byte_survives_a_round_trip() {
        let tables = super::tables();
        for value in 0..=255 {
            assert_eq!(tables.encode(tables.decode(value)), value);
        }
        assert_eq!(tables.encode(0.5), 188);
    }
}
