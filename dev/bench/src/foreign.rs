//! The C library: on Direct3D 9 in a 32-bit process under Wine, and the cost of crossing into it.

use std::ffi::{CStr, CString, c_char, c_void};
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use texpool::{Config, Detail, Heap, Pool};

use crate::packs;
use crate::probe::{self, Figures, MIB, figures, interleave, percentile};
use crate::table::{Goal, Table};

const TARGET: &str = "i686-pc-windows-gnu";
/// In each of the two packs.
const TEXELS_MIB: f64 = 400.0;

fn script(name: &str) -> Result<Command> {
    probe::command(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts").join(name))
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

pub fn run(table: &mut Table) -> Result<()> {
    let (sdk, program) =
        (PathBuf::from(output(script("sdk")?.arg(TARGET))?), packs::folder("direct3d9.exe")?);
    let library = std::fs::copy(sdk.join("bin/texpool.dll"), program.with_file_name("texpool.dll"))?;
    let mut compiler = Command::new("i686-w64-mingw32-g++");
    compiler
        .args(["-O2", "-std=c++17", "-static", concat!(env!("CARGO_MANIFEST_DIR"), "/direct3d9.cpp"), "-o"])
        .arg(&program);
    output(
        compiler
            .arg("-I")
            .arg(sdk.join("include"))
            .arg(sdk.join("lib/texpool.lib"))
            .args(["-ld3d9", "-ld3dx9"]),
    )?;
    let measure = |way: &str, pack: &str| -> Result<Figures> {
        probe::clear_cache()?;
        Ok(serde_json::from_str(&output(
            script("run-in-wine")?.arg(&program).arg(way).arg(packs::folder(pack)?),
        )?)?)
    };

    for (work, pack) in [("100 TXDs of 4 MiB", "mods"), ("100 DDS of 2048x2048", "large")] {
        let [paths, buffers, managed, origin] =
            interleave(5, ["paths", "buffers", "managed", "origin"], |way| measure(way, pack))?;
        let of = |name, figures: &Figures, figure: &str| Some((name, figures[figure]));
        table.add(
            &format!("Direct3D 9, {work}, to full detail"),
            paths["load"],
            of("copied", &origin, "load"),
            "ms",
            Goal::Faster(2.0),
        );
        table.add("", paths["load"], of("managed", &managed, "load"), "ms", Goal::Faster(1.0));
        if pack == "large" {
            let [d3dx] = interleave(5, ["d3dx"], |way| measure(way, pack))?;
            table.add("", paths["load"], of("D3DX", &d3dx, "load"), "ms", Goal::Faster(1.0));
        }
        let shadow = Some(("managed", managed["memory"] - TEXELS_MIB));
        table.add(
            "- memory beyond the texels",
            paths["memory"] - TEXELS_MIB,
            shadow,
            "MiB",
            Goal::AtMost(16.0),
        );
        table.add(
            "- the same from buffers",
            buffers["memory"] - TEXELS_MIB,
            shadow,
            "MiB",
            Goal::AtMost(16.0),
        );
        table.add(
            "- after Reset, until all are textured",
            paths["textured"],
            None,
            "ms",
            Goal::AtMost(100.0),
        );
        table.add(
            "- after Reset, to full detail",
            paths["rebuild"],
            of("copied", &origin, "rebuild"),
            "ms",
            Goal::Faster(2.0),
        );
    }
    table.add(
        "Address space gained in 100 rounds of 40 MiB",
        measure("rounds", "mods")?["space"],
        None,
        "MiB",
        Goal::AtMost(1.0),
    );
    table.add("The 32-bit DLL", library as f64 / MIB, None, "MiB", Goal::AtMost(3.0));
    table.add(
        "fly, d3d9: 6 GiB in 2 GiB of address space, against wgpu",
        fly_through_six_gibibytes()?,
        None,
        "dB",
        Goal::AtLeast(40.0),
    );

    Ok(())
}

pub fn run_select(table: &mut Table) -> Result<()> {
    let library = output(&mut script("sdk")?)? + "/lib/libtexpool.so";
    let [select] = interleave(7, [()], |()| probe::run(&["foreign", &library]))?;
    table.add(
        "select through C, 100,000 handles",
        select["c"],
        Some(("Rust", select["rust"])),
        "ns",
        Goal::AtMost(((select["rust"] + 2.0) * 10.0).round() / 10.0),
    );
    Ok(())
}

fn fly_through_six_gibibytes() -> Result<f64> {
    let pack = tempfile::tempdir_in(packs::folder("")?)?;
    for (index, path) in packs::files("large")?.iter().enumerate() {
        let mut bytes = std::fs::read(path)?;
        for copy in 0..16 {
            // So that no two are equal.
            *bytes.last_mut().context("a file is empty")? = copy;
            std::fs::write(pack.path().join(format!("{copy}-{index}")), &bytes)?;
        }
    }
    output(script("wine")?.arg("--version"))?;
    let (own, program) = (std::env::current_exe()?, packs::folder("texpool.exe")?);
    let mut bytes = std::fs::read(own.with_file_name("../").join(TARGET).join("release/texpool.exe"))?;
    // Without IMAGE_FILE_LARGE_ADDRESS_AWARE, a process gets 2 GiB.
    let characteristics = usize::from(u16::from_le_bytes([bytes[0x3C], bytes[0x3D]])) + 22;
    bytes[characteristics] &= !0x20;
    std::fs::write(&program, bytes)?;

    let fly = |command: &mut Command, backend: &str| -> Result<String> {
        let screenshot = packs::folder(&format!("{backend}.png"))?.to_string_lossy().into_owned();
        command.arg("fly").arg(pack.path()).args(["--headless", "--budget", "256MiB", "--backend", backend]);
        output(command.args(["--screenshot", &screenshot])).map(|_| screenshot)
    };
    let ours = fly(script("run-in-wine")?.arg(program), "d3d9")?;
    Ok(
        probe::run(&["psnr", &ours, &fly(&mut probe::command(own.with_file_name("texpool"))?, "wgpu")?])?["psnr"],
    )
}

/// Both pools are on software heaps, with all their textures resident.
#[expect(unsafe_code, reason = "it calls the C library")]
pub fn probe_select(library: &str) -> Result<Figures> {
    type Raw = *mut c_void;
    // SAFETY: each function is given the type that the header declares, and valid arguments.
    unsafe {
        let library = libc::dlopen(CString::new(library)?.as_ptr(), libc::RTLD_NOW);
        ensure!(!library.is_null(), "the library cannot be loaded");
        let find = |name: &CStr| libc::dlsym(library, name.as_ptr());
        let create: extern "C" fn(*const c_void, *const c_void, &mut Raw) -> i32 =
            std::mem::transmute(find(c"texpool_create"));
        let open: extern "C" fn(Raw, *const c_char, Raw, &mut u64) -> i32 =
            std::mem::transmute(find(c"texpool_open"));
        let list: extern "C" fn(Raw, u64, *mut u64, usize, &mut usize) -> i32 =
            std::mem::transmute(find(c"texpool_textures"));
        let select: extern "C" fn(Raw, u64, f32) -> Raw = std::mem::transmute(find(c"texpool_select"));
        let [wait, next_frame]: [extern "C" fn(Raw) -> i32; 2] =
            std::mem::transmute([c"texpool_wait_for_selected", c"texpool_next_frame"].map(find));

        let (mut foreign, mut pool) = (null_mut(), Pool::new(Heap::new(256 << 20)?, Config::default())?);
        ensure!(create(null(), null(), &mut foreign) == 0);
        let (mut numbers, mut handles) = (Vec::new(), Vec::new());
        for path in packs::files("dictionaries")? {
            let (mut dictionary, mut found, name) =
                (0, [0; 1000], CString::new(path.as_os_str().as_encoded_bytes())?);
            ensure!(open(foreign, name.as_ptr(), null_mut(), &mut dictionary) == 0);
            ensure!(list(foreign, dictionary, found.as_mut_ptr(), found.len(), &mut 0) == 0);
            numbers.extend(found);
            handles.extend(pool.textures(pool.open(path)?));
        }
        fastrand::Rng::with_seed(1).shuffle(&mut numbers);
        fastrand::Rng::with_seed(1).shuffle(&mut handles);
        let mut times = [Vec::new(), Vec::new()];
        numbers.iter().for_each(|&number| _ = select(foreign, number, 300.0));
        handles.iter().for_each(|&handle| pool.request(handle, Detail::Full));
        ensure!(wait(foreign) == 0 && pool.wait_for_selected().is_ok());
        // Each finds the caches as its own frame's end left them.
        for _ in 0..21 {
            let started = Instant::now();
            numbers.iter().for_each(|&number| _ = black_box(select(foreign, number, 300.0)));
            times[0].push(started.elapsed().as_nanos() as f64 / numbers.len() as f64);
            pool.next_frame()?;
            let started = Instant::now();
            handles
                .iter()
                .for_each(|&handle| _ = black_box(pool.select(handle, Detail::Pixels(black_box(300.0)))));
            times[1].push(started.elapsed().as_nanos() as f64 / handles.len() as f64);
            ensure!(next_frame(foreign) == 0);
        }
        let [c, rust] = times.map(|times| percentile(times, 50));
        Ok(figures([("c", c), ("rust", rust)]))
    }
}
