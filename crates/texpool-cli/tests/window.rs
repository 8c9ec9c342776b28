//! `texpool fly` in a real window on a virtual display, worked with the keys, the pointer and dropped files.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use texpool_testkit::{Folder, Picture};

const BACKENDS: [&str; 2] = ["wgpu", "software"];
/// The window fills it.
const SCREEN: [u32; 2] = [1280, 720];
const PANEL: std::ops::Range<u32> = 800..1280;
const SCENE: std::ops::Range<u32> = 0..800;
const RED: [u8; 4] = [200, 40, 40, 255];
const GREEN: [u8; 4] = [40, 200, 40, 255];
const VIOLET: [u8; 4] = [150, 40, 220, 255];
const YELLOW: [u8; 4] = [220, 220, 40, 255];
const OUTLINE: [u8; 4] = [255, 140, 0, 255];

/// Hands a file to a window as a file manager does, by the XDND protocol.
const DRAG_SOURCE: &str = r#"
import pathlib, sys
from Xlib import X, display
from Xlib.protocol import event

server = display.Display()
atom, target = server.intern_atom, server.create_resource_object("window", int(sys.argv[1]))
source = server.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
source.set_selection_owner(atom("XdndSelection"), X.CurrentTime)

def send(name, *words):
    target.send_event(event.ClientMessage(window=target, client_type=atom(name), data=(32, [source.id, *words])))

def receive(is_wanted):
    return next(filter(is_wanted, iter(server.next_event, None)))

send("XdndEnter", 5 << 24, atom("text/uri-list"), 0, 0)
send("XdndPosition", 0, 400 << 16 | 300, X.CurrentTime, atom("XdndActionCopy"))
asked = receive(lambda got: got.type == X.SelectionRequest)
asked.requestor.change_property(asked.property, asked.target, 8, pathlib.Path(sys.argv[2]).as_uri().encode())
fields = {name: getattr(asked, name) for name in ["time", "requestor", "selection", "target", "property"]}
asked.requestor.send_event(event.SelectionNotify(**fields))
send("XdndDrop", 0, X.CurrentTime, 0, 0)
receive(lambda got: got.type == X.ClientMessage and got.client_type == atom("XdndFinished"))
"#;

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Its fields are dropped in this order.
struct Session {
    fly: KillOnDrop,
    _server: KillOnDrop,
    display: String,
    home: Folder,
}

fn plain(colour: [u8; 4]) -> Vec<u8> {
    Picture::from_fn(128, 128, |_, _| colour).png()
}

impl Session {
    fn start(backend: &str, textures: &[(&str, [u8; 4])], arguments: &[&str]) -> Self {
        let home = Folder::new();
        let screen = format!("{}x{}x24", SCREEN[0], SCREEN[1]);
        let mut xvfb = Command::new("Xvfb");
        xvfb.args(["-displayfd", "1", "-noreset", "-screen", "0", &screen, "-fbdir"]).arg(home.path());
        let mut server =
            KillOnDrop(xvfb.stdout(Stdio::piped()).spawn().expect("Xvfb: scripts/test installs it"));
        let display =
            format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());

        let mut fly = Command::new(env!("CARGO_BIN_EXE_texpool"));
        fly.arg("fly").args(textures.iter().map(|&(name, colour)| home.write(name, &plain(colour))));
        fly.args(["--backend", backend, "--budget", "8MiB", "--json", "--screenshot", "shot.png"])
            .args(arguments);
        fly.current_dir(home.path()).env("TEXPOOL_CACHE_DIR", home.path().join("cache"));
        fly.env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", "1");
        fly.env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
        let log = std::fs::File::create(home.path().join("stderr")).unwrap();
        let fly = KillOnDrop(fly.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let session = Self { fly, _server: server, display, home };
        session.await_title("of 8.0 MiB");
        session
    }

    /// What it prints, if it succeeds.
    fn xdotool(&self, arguments: &[&str]) -> Option<String> {
        let output = Command::new("xdotool").env("DISPLAY", &self.display).args(arguments).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    fn act(&self, commands: &str) {
        assert!(self.xdotool(&commands.split(' ').collect::<Vec<_>>()).is_some(), "{commands}");
    }

    fn stderr(&self) -> String {
        std::fs::read_to_string(self.home.path().join("stderr")).unwrap()
    }

    #[track_caller]
    fn until(&self, what: &str, mut is_so: impl FnMut() -> bool) {
        let started = Instant::now();
        while !is_so() {
            assert!(started.elapsed() < Duration::from_secs(60), "never: {what}\n{}", self.stderr());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    fn await_title(&self, title: &str) {
        self.until(title, || self.xdotool(&["search", "--name", title, "windowfocus", "--sync"]).is_some());
    }

    /// The pixels of the screen that have a colour. Xvfb keeps it in a file that ends with rows of BGRX.
    fn find(&self, [red, green, blue, _]: [u8; 4], columns: std::ops::Range<u32>) -> Vec<[u32; 2]> {
        let file = std::fs::read(self.home.path().join("Xvfb_screen0")).unwrap();
        let pixels = file[file.len() - (SCREEN[0] * SCREEN[1] * 4) as usize..].as_chunks::<4>().0;
        let is_near = |pixel: &[u8; 4]| pixel.iter().zip([blue, green, red]).all(|(a, b)| a.abs_diff(b) <= 2);
        let places = (0..)
            .zip(pixels)
            .filter(|(_, pixel)| is_near(pixel))
            .map(|(at, _)| [at % SCREEN[0], at / SCREEN[0]]);
        places.filter(|[x, _]| columns.contains(x)).collect()
    }

    /// Waits until a wall or a thumbnail has the colour.
    #[track_caller]
    fn await_colour(&self, colour: [u8; 4], columns: std::ops::Range<u32>) {
        self.until(&format!("{colour:?} in {columns:?}"), || self.find(colour, columns.clone()).len() > 400);
    }

    #[track_caller]
    fn await_none(&self, colour: [u8; 4], columns: std::ops::Range<u32>) {
        self.until(&format!("no {colour:?} in {columns:?}"), || {
            self.find(colour, columns.clone()).is_empty()
        });
    }

    /// Waits until all input so far has been read and drawn, however long a frame takes. Input is read in
    /// order, and each title comes from a later frame than the last.
    fn await_frame(&self) {
        for (key, title) in [("key equal", "of 16.0 MiB"), ("key minus", "of 8.0 MiB")] {
            self.act(key);
            self.await_title(title);
        }
    }

    /// Takes the camera off its path, by dragging the scene a little.
    fn stop(&self) {
        for step in ["mousemove 400 100", "mousedown 1", "mousemove 420 100", "mouseup 1"] {
            self.act(step);
            self.await_frame();
        }
        self.until("the camera stands", || {
            let before = self.find(RED, SCENE);
            self.await_frame();
            before == self.find(RED, SCENE)
        });
    }

    /// Clicks where there is the colour all around.
    fn click_on(&self, colour: [u8; 4], columns: std::ops::Range<u32>) {
        let places: std::collections::BTreeSet<_> = self.find(colour, columns).into_iter().collect();
        let is_inside =
            |&&[x, y]: &&[u32; 2]| (0..100).all(|step| places.contains(&[x + step % 10, y + step / 10]));
        let [x, y] = places.iter().find(is_inside).expect("a patch of the colour");
        self.act(&format!("mousemove {} {} click 1", x + 5, y + 5));
    }

    fn drop_file(&self, path: &Path) {
        let window = self.xdotool(&["getwindowfocus"]).expect("the window has the focus");
        // Debian's own Python, which is the one that has its packages.
        let mut source = Command::new("timeout");
        source.args(["60", "/usr/bin/python3", "-c", DRAG_SOURCE, window.trim()]).arg(path);
        assert!(source.env("DISPLAY", &self.display).status().unwrap().success(), "{}", self.stderr());
    }

    fn quit(&mut self) -> Value {
        self.await_title("texpool");
        self.act("key Escape");
        let report = serde_json::from_reader(self.fly.0.stdout.take().unwrap());
        assert!(self.fly.0.wait().unwrap().success(), "{}", self.stderr());
        report.unwrap()
    }
}

#[test]
fn keys_and_the_slider_change_the_budget_and_the_tint() {
    for backend in BACKENDS {
        let mut session = Session::start(backend, &[("white.png", [255; 4])], &[]);
        session.act("key minus t");
        session.await_title("of 4.0 MiB");
        session.act("key equal equal");
        session.await_title("of 16.0 MiB");
        // At its left end the slider is at 256 KiB.
        session.act("mousemove 900 14 mousedown 1");
        session
            .until("the slider is held", || session.xdotool(&["search", "--name", "of 16.0 MiB"]).is_none());
        session.act("mousemove 810 14");
        session.await_title("of 256.0 KiB");
        session.act("mouseup 1");
        assert_eq!(session.quit()["budget_bytes"], 256 << 10);
        let picture = Picture::open(&session.home.path().join("shot.png"));
        assert!(
            picture.texels().iter().filter(|[red, green, _, _]| *green > 250 && *red < 170).count() > 50_000
        );
    }
}

#[test]
fn a_clicked_wall_is_explained_and_a_dropped_file_replaces_it_and_follows_each_save() {
    for backend in BACKENDS {
        let textures = [("brick.png", RED), ("moss.png", GREEN)];
        // The panel has to come back on the new device.
        let mut session = Session::start(backend, &textures, &["--feedback", "--lose-device-at", "2"]);
        session.stop();
        for colour in [RED, GREEN] {
            session.await_colour(colour, SCENE);
            session.await_colour(colour, PANEL);
        }

        session.click_on(GREEN, SCENE);
        session.until("it is explained", || session.stderr().contains("\"moss\", from "));
        session.await_colour(OUTLINE, SCENE);

        session.drop_file(&session.home.write("paint job.png", &plain(VIOLET)));
        session.await_colour(VIOLET, SCENE);
        session.await_none(GREEN, 0..1280);
        session.home.edit("paint job.png", &plain(YELLOW));
        session.await_colour(YELLOW, SCENE);
        session.await_colour(YELLOW, PANEL);
        session.await_none(VIOLET, 0..1280);
        session.await_colour(RED, SCENE);
        assert_eq!(session.quit()["textures"], 3);
    }
}

#[test]
fn what_is_typed_in_the_search_box_filters_the_list_and_is_no_command() {
    let mut session = Session::start("wgpu", &[("brick.png", RED), ("moss-t.png", GREEN)], &[]);
    session.await_colour(RED, PANEL);
    // The box is above the header, which is above the first thumbnail.
    session.await_colour(GREEN, PANEL);
    let top =
        [RED, GREEN].iter().flat_map(|&colour| session.find(colour, PANEL)).map(|[_, y]| y).min().unwrap();
    let focus = [192, 222, 255, 255];
    session.act(&format!("mousemove 900 {} click 1", top - 32));
    session.until("the box has the focus", || session.find(focus, PANEL).len() > 100);
    session.act("type s-t");
    session.await_none(RED, PANEL);
    session.await_colour(GREEN, PANEL);
    session.act("key Return");
    session.await_none(focus, PANEL);
    session.act("key i");
    session.await_colour(RED, PANEL);
    assert_eq!(session.quit()["budget_bytes"], 8 << 20);
}
