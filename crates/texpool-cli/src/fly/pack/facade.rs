//! Paints the front of a building: brick, stucco, stone or glass, over a row of shops.

use fastrand::Rng;
use glam::{Vec3, vec3};

use super::canvas::{Area, Canvas, WHOLE, noise};

pub const COLUMNS: u32 = 8;

const BRICKS: [Vec3; 4] =
    [vec3(164., 78., 58.), vec3(128., 66., 54.), vec3(196., 148., 100.), vec3(184., 104., 72.)];
const STUCCOS: [Vec3; 6] = [
    vec3(236., 200., 120.),
    vec3(226., 150., 126.),
    vec3(150., 190., 184.),
    vec3(238., 226., 204.),
    vec3(146., 172., 208.),
    vec3(214., 128., 84.),
];
const STONES: [Vec3; 3] = [vec3(212., 198., 172.), vec3(186., 184., 180.), vec3(200., 172., 146.)];
const GLASSES: [Vec3; 3] = [vec3(70., 128., 176.), vec3(66., 140., 146.), vec3(84., 104., 140.)];
const ACCENTS: [Vec3; 5] = [
    vec3(190., 48., 44.),
    vec3(36., 110., 76.),
    vec3(36., 76., 140.),
    vec3(232., 160., 36.),
    vec3(110., 52., 96.),
];
const CREAM: Vec3 = vec3(236., 230., 216.);
const IRON: Vec3 = vec3(44., 46., 52.);
const LAMPLIGHT: Vec3 = vec3(250., 208., 124.);

pub struct Facade {
    /// RGBA squares.
    pub tiles: Vec<Vec<u8>>,
    /// The tiles of each floor, from the top.
    pub rows: Vec<[usize; COLUMNS as usize]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Material {
    Brick,
    Stucco,
    Stone,
    Glass,
}

/// What is behind or in front of a window.
#[derive(Clone, Copy, PartialEq)]
enum Dressing {
    Bare,
    Bright,
    Blinds,
    Curtains,
    Lit,
    Balcony,
}

struct Style {
    material: Material,
    wall: Canvas,
    glass: Vec3,
    frame: Vec3,
    accent: Vec3,
    half_width: i32,
}

impl Facade {
    pub fn new(seed: u64) -> Self {
        use Dressing::*;
        let mut random = Rng::with_seed(seed);
        let style = Style::new(&mut random);
        let windows = [Bare, Bright, Blinds, Curtains, Lit, Balcony].map(|dressing| style.window(dressing));
        let mut top = style.window(Bare);
        top.ledge((0..256, 16..28), style.frame * 0.85);
        top.ledge((0..256, 0..16), style.frame);
        let shops = [style.shop(pick(&mut random, &ACCENTS), false), style.shop(style.accent, true)];

        let floors =
            if style.material == Material::Glass { random.usize(8..=16) } else { random.usize(5..=11) };
        let balconies = pick(&mut random, &[0b0000_0000, 0b0100_0010, 0b0001_1000, 0b1001_1001]);
        let mut tile = |floor: usize, column: usize| match floor {
            0 => 6,
            _ if floor == floors - 1 => 7 + usize::from(column % 3 == 1),
            _ if balconies >> column & 1 == 1 && style.material != Material::Glass => 5,
            _ => pick(&mut random, &[0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4]),
        };
        Self {
            rows: (0..floors).map(|floor| std::array::from_fn(|column| tile(floor, column))).collect(),
            tiles: windows.into_iter().chain([top]).chain(shops).map(Canvas::into_rgba).collect(),
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.u32(..choices.len() as u32) as usize]
}

impl Style {
    fn new(random: &mut Rng) -> Self {
        use Material::*;
        let material = pick(random, &[Brick, Brick, Brick, Stucco, Stucco, Stucco, Stone, Glass, Glass]);
        let (colours, course): (&[Vec3], _) = match material {
            Brick => (&BRICKS, Some((32, 16))),
            Stone => (&STONES, Some((128, 64))),
            Stucco => (&STUCCOS, None),
            Glass => (&[IRON * 1.6, CREAM * 0.85], None),
        };
        let mut wall = Canvas::new(pick(random, colours));
        wall.paint(WHOLE, |x, y, colour| {
            let grain = 1.0 + 0.025 * noise(x, y) + 0.015 * noise(x / 4, y / 4);
            let Some((length, height)) = course else { return colour * grain };
            let x = (x + y / height % 2 * length / 2) % 256;
            match (x % length < 2 || y % height < 2, material) {
                (true, Brick) => colour.lerp(CREAM * 0.8, 0.6) * grain,
                (true, _) => colour * 0.7,
                (false, _) => colour * grain * (1.0 + 3.5 / length as f32 * noise(x / length, y / height)),
            }
        });
        if material != Brick && material != Glass {
            wall.ledge((0..256, 0..8), CREAM * 0.95);
        }
        let frame = if material == Glass { IRON * 1.3 } else { pick(random, &[CREAM, CREAM, CREAM * 0.88]) };
        let half_width = if material == Glass { 124 } else { pick(random, &[52, 60, 76]) };
        Self {
            material,
            wall,
            glass: pick(random, &GLASSES),
            frame,
            accent: pick(random, &ACCENTS),
            half_width,
        }
    }

    fn pane(&self, tile: &mut Canvas, area: Area, dressing: Dressing) {
        let (columns, rows) = area.clone();
        let dimness = if self.material == Material::Glass { 1.0 } else { 0.55 };
        tile.paint(area, |x, y, _| {
            let (from_edge, down) =
                ((x - columns.start).min(columns.end - 1 - x), (y - rows.start) as f32 / rows.len() as f32);
            let glint = if (x + y / 2) % 170 < 34 { 14.0 } else { 0.0 };
            let glass = self.glass * dimness * (1.25 - 0.55 * down) + glint;
            match dressing {
                Dressing::Bright => glass * 1.15 + 22.0,
                Dressing::Lit => LAMPLIGHT * (1.0 - 0.3 * down),
                Dressing::Blinds if down < 0.55 => glass.lerp(CREAM, if y % 8 < 6 { 0.6 } else { 0.3 }),
                Dressing::Curtains if (from_edge as f32) < 40.0 - 22.0 * down => {
                    glass.lerp(CREAM, 0.5 + 0.12 * (x as f32 * 0.7).sin())
                }
                _ => glass,
            }
        });
        tile.shadow((columns, rows.start..rows.start + 18), 0.45);
    }

    fn window(&self, dressing: Dressing) -> Canvas {
        let mut tile = self.wall.clone();
        let (left, right) = (128 - self.half_width, 128 + self.half_width);
        let is_glass = self.material == Material::Glass;
        let (top, bottom) =
            if is_glass { (4, 212) } else { (56, if dressing == Dressing::Balcony { 232 } else { 204 }) };
        let border = if is_glass { 2 } else { 8 };
        tile.fill((left..right, top..bottom), self.frame);
        self.pane(&mut tile, (left + border..right - border, top + border..bottom - border), dressing);
        tile.fill((126..130, top..bottom), self.frame);
        if is_glass {
            return tile;
        }
        tile.fill((left..right, top + 48..top + 52), self.frame);
        tile.ledge((left - 10..right + 10, top - 16..top - 2), self.frame * 0.93);
        if self.material == Material::Stucco && self.half_width <= 60 {
            for shutter in [left - 42..left - 2, right + 2..right + 42] {
                let edges = shutter.start + 4..shutter.end - 4;
                tile.paint((shutter, top..bottom), |x, y, _| {
                    self.accent * if edges.contains(&x) && y % 8 < 3 { 0.6 } else { 0.95 }
                });
            }
        }
        if dressing == Dressing::Balcony {
            tile.ledge((16..240, 232..242), self.frame);
            tile.paint(
                (20..236, 164..232),
                |x, y, behind| if x % 12 >= 8 || y < 170 { IRON } else { behind },
            );
        } else {
            tile.ledge((left - 10..right + 10, bottom..bottom + 10), self.frame);
        }
        tile
    }

    fn shop(&self, awning: Vec3, has_door: bool) -> Canvas {
        let mut tile = self.wall.clone();
        tile.fill((14..242, 64..256), IRON);
        if has_door {
            self.pane(&mut tile, (24..232, 72..112), Dressing::Bare);
            tile.fill((64..192, 120..256), awning * 0.8);
            [76..122, 134..180]
                .into_iter()
                .for_each(|leaf| self.pane(&mut tile, (leaf, 132..220), Dressing::Lit));
            tile.ledge((8..248, 24..60), awning);
            tile.paint((32..224, 34..52), |x, y, sign| {
                if x % 16 < 12 && noise(x / 4, y / 6) > -0.4 { CREAM } else { sign }
            });
        } else {
            self.pane(&mut tile, (24..232, 72..228), Dressing::Lit);
            tile.paint((24..232, 150..228), |x, y, behind| {
                let goods = ACCENTS[(noise(x / 13, y / 26).abs() * 4.99) as usize];
                if y % 26 > 22 {
                    IRON
                } else if x % 13 < 10 && y % 26 > 6 {
                    goods.lerp(behind, 0.3)
                } else {
                    behind
                }
            });
            tile.shadow((6..250, 100..140), 0.6);
            tile.paint((4..252, 44..104), |x, y, _| {
                (if (x + 8) / 16 % 2 == 0 { awning } else { CREAM }) * (0.6 + y as f32 / 260.0)
            });
        }
        tile
    }
}
