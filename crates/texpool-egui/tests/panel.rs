//! The panel as a user meets it: by its words, its pictures, the pointer and the keys.

use std::collections::HashMap;
use std::sync::Arc;

use egui::epaint::{ImageData, Shape};
use egui::{ColorImage, Event, Key, PointerButton, Pos2, RawInput, Rect, TextureId, pos2, vec2};
use texpool::{ColourSpace, Config, Detail, Format, Handle, Heap, LoadOptions, Pool};
use texpool_egui::{DropError, Inspector};
use texpool_testkit::{Fixture, Folder, Picture, img, txd};

struct Desk {
    pool: Pool<Heap>,
    inspector: Inspector,
    folder: Folder,
    /// Selected in each frame.
    scene: Vec<Handle>,
    context: egui::Context,
    seconds: f64,
    /// What the last frame showed.
    texts: Vec<(String, Rect)>,
    pictures: Vec<(TextureId, Rect)>,
    textures: HashMap<TextureId, Arc<ColorImage>>,
}

impl Desk {
    fn new() -> Self {
        let mut config = Config::with_budget(8 << 20);
        config.warm_start = None;
        Self {
            pool: Pool::new(Heap::new(64 << 20).unwrap(), config).unwrap(),
            inspector: Inspector::default(),
            folder: Folder::new(),
            scene: Vec::new(),
            context: egui::Context::default(),
            seconds: 0.0,
            texts: Vec::new(),
            pictures: Vec::new(),
            textures: HashMap::new(),
        }
    }

    fn show(&mut self, name: &str, bytes: &[u8]) -> Vec<Handle> {
        let handles = self.pool.textures(self.pool.open(self.folder.write(name, bytes)).unwrap());
        self.scene.extend(&handles);
        handles
    }

    fn frame(&mut self, events: Vec<Event>) {
        self.seconds += 0.2;
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(480.0, 720.0)));
        let input = RawInput { events, screen_rect, time: Some(self.seconds), ..Default::default() };
        let output = self.context.run_ui(input, |ui| self.inspector.ui(ui, &mut self.pool));
        for (id, delta) in output.textures_delta.set {
            let ImageData::Color(image) = delta.image;
            self.textures.insert(id, image);
        }
        output.textures_delta.free.iter().for_each(|id| _ = self.textures.remove(id));
        (self.texts, self.pictures) = Default::default();
        for clipped in output.shapes {
            match clipped.shape {
                Shape::Text(text) => {
                    self.texts.push((text.galley.text().into(), text.visual_bounding_rect()))
                }
                Shape::Mesh(mesh) if mesh.texture_id != TextureId::default() => {
                    self.pictures.push((mesh.texture_id, mesh.calc_bounds()))
                }
                _ => {}
            }
        }
        self.scene.iter().for_each(|&handle| self.pool.request(handle, Detail::Full));
        _ = self.pool.wait_for_selected();
        let update = self.pool.next_frame().unwrap();
        self.inspector.observe(&self.pool, &update);
    }

    fn settle(&mut self) {
        (0..8).for_each(|_| self.frame(Vec::new()));
    }

    #[track_caller]
    fn place(&self, start: &str) -> Rect {
        let found =
            self.texts.iter().filter(|(text, _)| text.starts_with(start)).min_by_key(|(text, _)| text.len());
        found.unwrap_or_else(|| panic!("no {start:?} in {:?}", self.texts)).1
    }

    fn has(&self, start: &str) -> bool {
        self.texts.iter().any(|(text, _)| text.starts_with(start))
    }

    fn click_at(&mut self, pos: Pos2) {
        self.frame(vec![Event::PointerMoved(pos)]);
        for pressed in [true, false] {
            let (button, modifiers) = (PointerButton::Primary, Default::default());
            self.frame(vec![Event::PointerButton { pos, button, pressed, modifiers }]);
        }
        self.frame(vec![Event::PointerGone]);
        self.settle();
    }

    #[track_caller]
    fn click(&mut self, text: &str) {
        self.click_at(self.place(text).center());
    }

    fn enter(&mut self, text: &str) {
        self.frame(vec![Event::Text(text.into())]);
        let (key, modifiers) = (Key::Enter, Default::default());
        self.frame(vec![Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers }]);
        self.settle();
    }

    /// The list's first column, from the top.
    fn names(&self) -> Vec<&str> {
        let header = self.place("Name");
        let is_name =
            |place: &Rect| (place.left() - header.left()).abs() < 4.0 && place.top() > header.bottom();
        self.texts.iter().filter(|(_, place)| is_name(place)).map(|(text, _)| &**text).collect()
    }

    fn thumbnail(&self, name: &str) -> &ColorImage {
        let row = self.place(name).center().y;
        &self.textures
            [&self.pictures.iter().find(|(_, place)| place.y_range().contains(row)).expect("a thumbnail").0]
    }

    fn drop_file(&mut self, name: &str, bytes: &[u8]) -> Result<usize, DropError> {
        let result = self.inspector.drop_file(&self.pool, &self.folder.write(name, bytes));
        self.settle();
        result
    }

    fn widths(&self) -> Vec<u32> {
        self.scene.iter().map(|&handle| self.pool.view(handle).shape().width).collect()
    }
}

fn noise(side: u32) -> Fixture {
    Fixture::new(side, side, side, Format::Bc1)
}

fn plain(width: u32, height: u32, colour: [u8; 4]) -> Vec<u8> {
    Picture::from_fn(width, height, |_, _| colour).png()
}

fn with_a_car() -> Desk {
    let mut desk = Desk::new();
    desk.show("car.txd", &txd(&[noise(64).raster("Wheel", 9), noise(512).raster("body", 9)]));
    desk.show("road.dds", &noise(256).dds());
    desk.settle();
    desk
}

#[test]
fn the_list_sorts_by_each_column_and_is_searched() {
    let mut desk = with_a_car();
    assert_eq!(desk.names(), ["body", "road", "Wheel"]);
    desk.click("Memory");
    assert_eq!(desk.names(), ["Wheel", "road", "body"]);
    desk.show("axle.dds", &noise(128).dds());
    desk.scene.pop();
    for (column, names) in [
        ("Name", ["axle", "body", "road", "Wheel"]),
        ("Size", ["body", "road", "axle", "Wheel"]),
        ("Limit", ["axle", "Wheel", "body", "road"]),
    ] {
        desk.click(column);
        assert_eq!(desk.names(), names, "{column}");
    }
    desk.click("Search");
    desk.enter("CAR.txd w");
    assert!(desk.names() == ["Wheel"] && desk.has("1 of 4 textures"));
}

#[test]
fn the_slider_and_a_typed_size_set_the_budget() {
    let mut desk = with_a_car();
    desk.click("8.0 MiB");
    desk.enter("100 KiB");
    assert_eq!(desk.pool.config().budget, 100 << 10);
    desk.place("budget\n100.0 KiB");
    desk.click("body");
    desk.place("Wanted: level 0, 512×512");
    desk.place("Not sharper because the textures in use want");
    desk.place("For more, raise the budget");

    // The middle, between 256 KiB and the heap's 64 MiB, is 4 MiB.
    let (label, value) = (desk.place("Budget"), desk.place("100.0 KiB"));
    desk.click_at(pos2((label.right() + value.left()) / 2.0, label.center().y));
    assert!((3 << 20..5 << 20).contains(&desk.pool.config().budget), "{}", desk.pool.config().budget);
    // 512 x 512 at half a byte each, and a third more for mips.
    desk.place("Resident: level 0, 512×512, Bc1, 170.7 KiB");
    desk.place("Not sharper because its source has no more.");
}

#[test]
fn memory_and_the_map_add_up_to_what_is_resident() {
    // The three chains take 2,744, 174,776 and 43,704 bytes, and each is rounded up to 64.
    let desk = with_a_car();
    desk.place("resident\n216.1 KiB");
    desk.place("216.1 KiB taken of 64.0 MiB in 1 block");
}

#[test]
fn thumbnails_have_their_textures_colours_and_shape_and_follow_a_replacement() {
    let mut desk = Desk::new();
    desk.show("red.png", &plain(300, 150, [200, 30, 10, 255]));
    desk.show("noise.dds", &noise(512).dds());
    desk.settle();
    assert_eq!(desk.thumbnail("noise").as_raw(), noise(512).picture(3, 0).rgba);
    let red = desk.thumbnail("red");
    assert!(red.size == [64, 32] && red.pixels.iter().all(|pixel| pixel.to_array() == [200, 30, 10, 255]));

    desk.inspector.picked = Some(desk.scene[0]);
    desk.drop_file("blue.png", &plain(8, 8, [0, 0, 255, 255])).unwrap();
    assert_eq!(desk.thumbnail("red").pixels[0], egui::Color32::BLUE);
}

#[test]
fn a_drop_goes_by_name_then_over_the_picked_texture_then_over_all_and_comes_off_again() {
    let mut desk = with_a_car();
    desk.show("gta.img", &img(&[("van.txd", txd(&[noise(128).raster("body", 9)]))]));
    let skin = txd(&[noise(32).raster("BODY", 9), noise(4).raster("spoiler", 9)]);
    assert_eq!(desk.drop_file("skin.txd", &skin).unwrap(), 1);
    assert_eq!(desk.widths(), [64, 32, 256, 128]);
    assert_eq!(desk.drop_file("van.txd", &skin).unwrap(), 2);
    assert_eq!(desk.widths(), [64, 32, 256, 32]);
    assert_eq!(desk.drop_file("photo.png", &plain(20, 20, [9; 4])).unwrap(), 4);
    assert_eq!(desk.widths(), [20; 4]);
    desk.click("road");
    assert_eq!(desk.drop_file("other.png", &plain(12, 12, [9; 4])).unwrap(), 1);
    assert_eq!(desk.widths(), [20, 20, 12, 20]);
    desk.place("By a layer from");
    desk.place("Shared with 1 other: other");

    (0..4).for_each(|_| desk.click("Remove"));
    assert_eq!((desk.widths(), desk.pool.stats().textures), (vec![64, 512, 256, 128], 4));
}

#[test]
fn what_is_dropped_over_data_is_read_as_data() {
    let mut desk = Desk::new();
    let options = [LoadOptions::default(), LoadOptions::default().normals()];
    desk.scene =
        options.map(|options| desk.pool.load_from("wall.png", plain(8, 8, [9; 4]), options).unwrap()).into();
    desk.drop_file("wall.png", &plain(4, 4, [7; 4])).unwrap();
    let shapes = desk.scene.iter().map(|&handle| desk.pool.view(handle).shape());
    let shown: Vec<_> = shapes.map(|shape| (shape.width, shape.colour_space)).collect();
    assert_eq!(shown, [(4, ColourSpace::Srgb), (4, ColourSpace::Linear)]);
}

#[test]
fn a_bad_drop_is_named_and_leaves_nothing_behind() {
    let mut desk = with_a_car();
    let strangers = txd(&[noise(8).raster("a", 9), noise(8).raster("b", 9)]);
    desk.inspector.picked = Some(desk.scene[0]);
    for (name, bytes, cause) in [
        ("notes.txt", b"hello".to_vec(), "not a "),
        ("strangers.txd", strangers, "nothing in it has the name"),
        ("sky.dds", noise(8).cube().dds(), "it is a cube"),
    ] {
        let message = desk.drop_file(name, &bytes).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(cause) && desk.has(&message), "{message}");
        assert_eq!((desk.widths(), desk.pool.stats().textures), (vec![64, 512, 256], 3));
    }
    // Its header is sound.
    desk.drop_file("cut.png", &Picture::waves(64, 64, 1).png()[..300]).unwrap();
    assert!(desk.texts.iter().any(|(text, _)| text.ends_with("cut.png: the file is cut short")));
    assert_eq!(desk.widths(), [64, 512, 256]);
}

#[test]
fn names_stay_on_one_line_and_a_released_or_lost_texture_is_told_of() {
    let mut desk = Desk::new();
    let file = desk
        .pool
        .open_from("odd.txd", txd(&[noise(8).raster("a\nb\x1b", 9)]), LoadOptions::default())
        .unwrap();
    desk.settle();
    desk.click(r"a\nb\u{1b}");
    desk.pool.device_lost();
    desk.settle();
    desk.place("Not sharper because the device is lost");
    desk.pool.close(file);
    desk.frame(Vec::new());
    assert!(desk.inspector.picked.is_none() && !desk.has("Not sharper"));
    desk.settle();
    desk.place("0 of 0 textures");
}

#[test]
fn of_100_000_textures_only_the_rows_in_view_are_drawn_and_any_is_found() {
    let mut desk = Desk::new();
    let filler = txd(&vec![noise(4).raster("filler", 9); 1000]);
    (0..100)
        .for_each(|_| _ = desk.pool.open_from("filler.txd", filler.clone(), LoadOptions::default()).unwrap());
    desk.show("needle.dds", &noise(8).dds());
    (0..70).for_each(|_| desk.frame(Vec::new()));
    desk.place("100001 of 100001 textures");
    assert!((5..25).contains(&desk.names().len()) && desk.textures.len() < 25);
    desk.click("Search");
    desk.enter("needle");
    (0..50).for_each(|_| desk.frame(Vec::new()));
    assert_eq!(desk.names(), ["needle"]);
}

#[test]
fn a_floating_window_around_it_does_not_creep() {
    let mut desk = with_a_car();
    desk.inspector.picked = Some(desk.scene[1]);
    let mut frame = || {
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(2000.0, 2000.0)));
        let mut place = Rect::NOTHING;
        _ = desk.context.run_ui(RawInput { screen_rect, ..Default::default() }, |ui| {
            let window = egui::Window::new("texpool").default_size([480.0, 700.0]);
            place = window.show(ui, |ui| desk.inspector.ui(ui, &mut desk.pool)).unwrap().response.rect;
        });
        place
    };
    let places: Vec<_> = (0..30).map(|_| frame()).collect();
    assert!(places[5] == places[29] && places[29].height() < 900.0, "{places:?}");
}
