//! The `texpool` command.

mod audit;
mod cache;
mod completions;
mod cook;
mod device;
mod extract;
mod failures;
mod fly;
mod help;
mod inputs;
mod inspect;
mod output;
mod replay;
mod saving;
mod shrink;
mod whole_file;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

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
    /// Shows what a pack costs on a device, and what it wastes
    Audit(audit::Options),
    /// Writes a right-sized copy of a pack
    Shrink(shrink::Options),
    /// Fills the cache with what textures need in order to stream
    Cook(cook::Options),
    /// Shows or empties the cache
    Cache(cache::Options),
    /// Runs the planner over recorded demand, to find what budget is enough
    Replay(replay::Options),
    /// Prints a script that completes texpool's arguments in a shell
    Completions(completions::Options),
}

fn main() -> ExitCode {
    let mut failures = Failures::default();
    let matches = help::with_examples(Command::command()).get_matches();
    let result = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Fly(options) => fly::run(&options, &mut failures),
        Command::Inspect(options) => inspect::run(&options, &mut failures),
        Command::Extract(options) => extract::run(&options, &mut failures),
        Command::Audit(options) => audit::run(&options, &mut failures),
        Command::Shrink(options) => shrink::run(&options, &mut failures),
        Command::Cook(options) => cook::run(&options, &mut failures),
        Command::Cache(options) => cache::run(&options),
        Command::Replay(options) => replay::run(&options),
        Command::Completions(options) => completions::run(&options, Command::command()),
    };
    match result.map_err(anyhow::Error::downcast::<clap::Error>) {
        Ok(()) => {}
        Err(Ok(wrong_usage)) => wrong_usage.exit(),
        Err(Err(error)) => failures.report(format_args!("{error:#}")),
    }
    if failures.count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
