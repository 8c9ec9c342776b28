//! `texpool completions`: prints a shell's completion script.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The shell that is to read it
    shell: Shell,
}

pub fn run(options: &Options, mut command: clap::Command) -> Result<()> {
    // Not straight to stdout, since the generator panics if that is closed.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, "texpool", &mut script);
    output::print(String::from_utf8(script)?.trim_end())
}
