//! Builds the SDK for each platform, and with it the examples and C tests, as a user would. Wine runs those for Windows.
#![cfg(target_os = "linux")]

use std::path::PathBuf;
use std::process::Command;

use texpool::Format;
use texpool_testkit::{Fixture, Folder, Picture, txd};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const WARNINGS: &str = "-Wall -Werror";

struct Workshop {
    folder: Folder,
    sdk: PathBuf,
}

/// 512x512 in BC1, without mips.
fn plain_txd(colour: u16) -> Vec<u8> {
    let mut raster = Fixture::new(0, 512, 512, Format::Bc1).levels(1).raster("body", 9);
    raster.splice(92.., u64::from(colour).to_le_bytes().repeat(128 * 128));
    txd(&[raster])
}

/// 100x50, in 24 bits.
fn plain_bmp(blue_green_red: [u8; 3]) -> Vec<u8> {
    let header = [15_054, 0, 54, 40, 100, 50, 24 << 16 | 1, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes);
    [b"BM", header.as_flattened(), &blue_green_red.repeat(5000)].concat()
}

impl Workshop {
    fn new(target: &str) -> Self {
        let mut workshop = Self { folder: Folder::new(), sdk: PathBuf::new() };
        workshop.sdk = workshop.run(&format!("\"$ROOT/scripts/sdk\" {target}")).trim().into();
        for (name, bytes) in [
            ("car.txd", plain_txd(0xF800)),
            ("skïn.txd", plain_txd(0x001F)),
            ("skin.txd", plain_txd(0x001F)),
            ("tex0.bmp", plain_bmp([0, 0, 255])),
            ("tex1.bmp", plain_bmp([255, 0, 0])),
            ("ramp.png", Picture::from_fn(400, 500, |x, y| [(x / 2) as u8, (y / 2) as u8, 7, 255]).png()),
        ] {
            workshop.folder.write(name, &bytes);
        }
        workshop
    }

    /// Returns what it printed.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", script]).current_dir(self.folder.path());
        shell.env("ROOT", ROOT).env("CRATE", env!("CARGO_MANIFEST_DIR")).env("SDK", &self.sdk);
        shell
            .env("PKG_CONFIG_PATH", self.sdk.join("lib/pkgconfig"))
            .env("CFLAGS", WARNINGS)
            .env("CXXFLAGS", WARNINGS);
        let output = shell.env("TEXPOOL_CACHE_DIR", "cache").output().unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).replace('\r', ""));
        assert!(output.status.success(), "{script}\n{stdout}{stderr}");
        stdout
    }

    fn build_examples(&self, options: &str) {
        self.run(&format!(r#"cmake -S "$SDK/examples" -B . -Dtexpool_DIR="$SDK/lib/cmake/texpool" {options} && cmake --build ."#));
    }

    fn in_wine(&self, command: &str) -> String {
        self.run(&format!(r#""$ROOT/scripts/run-in-wine" {command}"#))
    }

    /// `list` prints the names that the library exports.
    fn assert_exports(&self, list: &str, is_windows: bool) {
        let declared = include_str!("abi.txt")
            .lines()
            .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
        let mut pinned: Vec<_> = declared
            .filter(|name| name.starts_with("texpool_") && (is_windows || !name.contains("d3d9")))
            .collect();
        pinned.sort_unstable();
        assert_eq!(self.run(&format!("{list} | LC_ALL=C sort")).lines().collect::<Vec<_>>(), pinned);
    }
}

/// The sanitisers fail a program that leaks.
#[test]
fn linux() {
    let workshop = Workshop::new("");
    workshop.assert_exports(r#"nm --dynamic --defined-only --just-symbols "$SDK/lib/libtexpool.so""#, false);
    workshop.run(r#"cc $CFLAGS -fsanitize=address "$CRATE/tests/contracts.c" $(pkg-config --cflags --libs texpool) -Wl,-rpath,"$SDK/lib" -o contracts"#);
    assert_eq!(workshop.run("./contracts car.txd skïn.txd"), "all hold\n");
    workshop.build_examples("-DCMAKE_EXE_LINKER_FLAGS=-fsanitize=leak");
    assert_eq!(workshop.run("./opengl ramp.png"), "400x500, 9 levels, middle 100 125 7\n");
    assert_eq!(
        workshop.run(r#"python3 "$CRATE/examples/first_texel.py" "$SDK/lib/libtexpool.so" car.txd"#),
        "255 0 0 255\n"
    );
}

fn windows(architecture: &str) -> Workshop {
    let (workshop, tools) =
        (Workshop::new(&format!("{architecture}-pc-windows-gnu")), format!("{architecture}-w64-mingw32"));
    workshop.run(r#"cp "$SDK/bin/texpool.dll" ."#);
    workshop
        .assert_exports("llvm-readobj --coff-exports texpool.dll | awk '$1 == \"Name:\" { print $2 }'", true);
    let imports =
        workshop.run("llvm-readobj --coff-imports texpool.dll | awk '$1 == \"Name:\" { print tolower($2) }'");
    let system = [
        "kernel32",
        "ntdll",
        "msvcrt",
        "bcryptprimitives",
        "userenv",
        "ws2_32",
        "ole32",
        "oleaut32",
        "combase",
        "shell32",
    ];
    let is_system =
        |name: &str| name.starts_with("api-ms-win-core-") || system.contains(&name.trim_end_matches(".dll"));
    assert!(imports.contains("kernel32") && imports.lines().all(is_system), "{imports}");

    workshop.run(&format!(r#"{tools}-gcc $CFLAGS "$CRATE/tests/contracts.c" -I"$SDK/include" "$SDK/lib/libtexpool.a" $(pkg-config --static --libs texpool) -o contracts"#));
    assert_eq!(workshop.in_wine("contracts.exe car.txd skin.txd"), "all hold\n");
    workshop.run(&format!(
        r#"{tools}-gcc $CFLAGS "$CRATE/tests/unloading.c" $(pkg-config --cflags texpool) -o unloading"#
    ));
    assert_eq!(workshop.in_wine("unloading.exe ramp.png"), "0 more threads, unloaded\n");

    workshop.build_examples(&format!("-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER={tools}-gcc -DCMAKE_CXX_COMPILER={tools}-g++ -DCMAKE_EXE_LINKER_FLAGS=-static"));
    assert!(
        workshop
            .in_wine("direct3d9.exe car.txd skin.txd")
            .ends_with("the car after the script has stopped: ff0000\n")
    );
    workshop
}

#[test]
fn windows_with_32_bits() {
    let workshop = windows("i686");
    assert_eq!(workshop.in_wine("direct3d8.exe tex0.bmp tex1.bmp"), "4 loads gave 2 textures\n");
    assert!(workshop.sdk.join("bin/texpool.dll").metadata().unwrap().len() < 3 << 20);
}

#[test]
fn windows_with_64_bits() {
    windows("x86_64");
}
