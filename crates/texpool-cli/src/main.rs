//! The `texpool` command.

mod cache;
mod cook;
mod device;
mod extract;
mod failures;
mod fly;
mod inputs;
mod inspect;
mod output;
mod replay;

use std::process::ExitCode;

use clap::Parser;

use failures::Failures;

/// Keeps a renderer's textures on the GPU and nowhere else
#[derive(Parser)]
#[command(name = "texpool", version)]
enum Command {
    /// Flies through a city made of textures, streaming them under a budget
    Fly(fly::Options),
    /// Lists the textures in files
    Inspect(inspect::Options),
    /// Writes each texture as a PNG
    Extract(extract::Options),
    /// Fills the cache with what textures need in order to stream
    Cook(cook::Options),
    /// Shows or empties the cache
    Cache(cache::Options),
    /// Runs the planner over recorded demand, to find what budget is enough
    Replay(replay::Options),
}

fn main() -> ExitCode {
    let mut failures = Failures::default();
    let result = match Command::parse() {
        Command::Fly(options) => fly::run(&options, &mut failures),
        Command::Inspect(options) => inspect::run(&options, &mut failures),
        Command::Extract(options) => extract::run(&options, &mut failures),
        Command::Cook(options) => cook::run(&options, &mut failures),
        Command::Cache(options) => cache::run(&options),
        Command::Replay(options) => replay::run(&options),
    };
    if let Err(error) = result {
        failures.report(format_args!("{error:#}"));
    }
    if failures.count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
