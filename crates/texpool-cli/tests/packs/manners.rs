//! Help, completions, colour and closed pipes.

use std::process::Stdio;

use texpool::Format;
use texpool_testkit::{Fixture, Folder, txd_of};

use crate::{command, pack, texpool};

const COMMANDS: [&str; 9] =
    ["fly", "inspect", "extract", "audit", "shrink", "cook", "cache", "replay", "completions"];

fn small_pack() -> Folder {
    pack(&[("car.txd", txd_of(&[("body", Fixture::new(1, 64, 64, Format::Bc1))]))])
}

#[test]
fn each_command_s_help_has_examples_that_work() {
    let (home, overview) = (small_pack(), texpool(&small_pack(), "--help").succeeded().stdout);
    for name in COMMANDS {
        let help = texpool(&home, &format!("{name} --help")).succeeded().stdout;
        let examples: Vec<_> =
            help.lines().filter_map(|line| line.strip_prefix("  texpool ")?.split('#').next()).collect();
        assert!(!examples.is_empty() && overview.contains(&format!("  texpool {name} ")), "{help}");
        for example in examples.iter().map(|example| example.trim()) {
            if name == "fly" {
                let brief =
                    example.replace(" pack", "").replace(" --headless", "") + " pack --headless --frames 3";
                assert_eq!(texpool(&home, &brief).status, Some(0), "{brief}");
            } else {
                texpool(&home, example).succeeded();
            }
        }
    }
}

#[test]
fn a_name_that_was_left_out_costs_no_file() {
    let home = pack(&[
        ("a.png", texpool_testkit::png(1, 1, &[0; 4])),
        ("loading.png", texpool_testkit::png(1280, 720, &[9; 1280 * 720 * 4])),
        ("a.trace", b"texpooltrace\x01\0\0\0".into()),
    ]);
    let before = crate::contents(home.path());
    texpool(&home, "fly --headless --screenshot pack/a.png pack/b.png")
        .failed(1, "would replace the texture file");
    texpool(&home, "fly --headless --screenshot pack/loading.png pack")
        .failed(1, "would replace the texture file");
    texpool(&home, "fly --headless --screenshot x --record x pack").failed(1, "the same file");
    texpool(&home, "fly --headless --record pack/a.png pack/b.png")
        .failed(1, "would replace the texture file");
    texpool(&home, "replay --svg pack/a.trace pack/b.trace").failed(1, "would replace the trace");
    assert_eq!(crate::contents(home.path()), before);
    for _ in 0..2 {
        let arguments =
            "fly pack/a.png --backend software --headless --frames 1 --screenshot b.png --record b.trace";
        assert_eq!(texpool(&home, arguments).status, Some(0));
    }
}

#[test]
fn every_command_passes_over_a_readme_unless_it_is_named() {
    let home = small_pack();
    home.write("pack/readme.txt", b"BMW skins");
    home.write("pack/skin.dat", &Fixture::new(2, 64, 64, Format::Bc1).dds());
    let commands =
        ["inspect", "extract --out out", "audit", "cook", "fly --headless --backend software --frames 1"];
    for command in commands {
        let document = texpool(&home, &format!("{command} pack --json")).succeeded().json();
        let found = document.get("images").unwrap_or(&document["textures"]);
        assert!(*found == 2 || found.as_array().is_some_and(|list| list.len() == 2), "{command}: {found}");
        texpool(&home, &format!("{command} pack pack/readme.txt")).failed(1, "readme.txt: ");
    }
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = texpool(&Folder::new(), &format!("completions {shell}")).succeeded().stdout;
        assert!(COMMANDS.iter().chain(&["max-bytes"]).all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_an_option() {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(texpool shrink --max); COMP_CWORD=2
        _texpool texpool --max shrink; echo "${COMPREPLY[@]}""#;
    let output =
        std::process::Command::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_texpool")]).output();
    assert_eq!(output.unwrap().stdout, b"--max-size\n");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = small_pack();
    for arguments in [
        "--help",
        "inspect pack",
        "audit pack",
        "audit pack --json --html a.html",
        "shrink pack --out out --mips",
        "completions zsh",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = command(&home, arguments).stdout(closed).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{arguments}");
    }
    assert!(home.path().join("a.html").exists());
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(command(&home, "audit nowhere").stderr(closed).output().unwrap().status.code(), Some(1));
}

#[test]
#[cfg(target_os = "linux")]
fn colour_reaches_only_a_terminal() {
    let home = small_pack();
    let on_a_terminal = |line: &str| {
        let mut script = std::process::Command::new("script");
        script.current_dir(home.path()).args(["--quiet", "--command", line, "typescript"]);
        script.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let output =
            script.env("TERM", "xterm").env("TEXPOOL", env!("CARGO_BIN_EXE_texpool")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let (bold, red) = ("\x1b[1m", "\x1b[31m");
    let coloured = on_a_terminal("\"$TEXPOOL\" audit pack nowhere");
    assert!(coloured.contains(bold) && coloured.contains(red), "{coloured:?}");
    let plain = on_a_terminal("NO_COLOR=1 \"$TEXPOOL\" audit pack nowhere");
    assert!(plain.contains("1 texture") && !plain.contains(bold) && !plain.contains(red), "{plain:?}");
    for arguments in ["audit pack nowhere", "inspect pack", "shrink pack --out out --mips", "audit --help"] {
        let piped = texpool(&home, arguments);
        assert!(!(piped.stdout + &piped.stderr).contains('\x1b'), "{arguments}");
    }
}
