//! The examples that `--help` ends with.

use clap::Command;

/// Each is arguments, and what they do. The first of each command is also in the overview.
const EXAMPLES: &[(&str, &str)] = &[
    ("fly pack --budget 48MiB", "See a pack streamed within 48 MiB"),
    ("fly --headless --screenshot city.png", "Draw the generated city with no window"),
    ("fly --feedback --tint", "Stream only what the GPU samples, and tint what lacks detail"),
    ("fly pack --headless --record flight.trace", "Record a flight's demand"),
    ("inspect pack/car.txd", "List a dictionary's textures"),
    ("inspect pack --json", "List those of a folder, for a script"),
    ("extract pack/car.txd --out pictures", "Write each texture as a PNG"),
    ("extract pack --out small --level 2", "Write them at a quarter of the size"),
    ("audit pack --html report.html", "See what a pack costs and wastes, in a browser too"),
    ("audit pack --max-bytes 200MiB", "Fail if a pack takes more than 200 MiB"),
    ("shrink pack --out lite --max-size 512", "Copy a pack with no side over 512"),
    ("shrink pack --out best --mips --compress", "Copy it with mips and in DXT"),
    ("cook pack", "Make a program's first run as fast as its second"),
    ("cache info", "Show where the cache is and how large"),
    ("cache clear", "Empty it"),
    ("replay flight.trace --budget 64MiB", "See how recorded demand fares within 64 MiB"),
    ("replay flight.trace --svg budget.svg", "Find the smallest budget that is enough, and draw the curve"),
    ("replay flight.trace --disk 80MB --seek 8", "Try a hard disk"),
    ("completions bash", "Print the script that bash reads with `source`"),
    ("completions fish", "Print the one for ~/.config/fish/completions/texpool.fish"),
];

pub fn with_examples(command: Command) -> Command {
    let of = |command: &Command| {
        let name = command.get_name().to_owned();
        EXAMPLES.iter().filter(move |(arguments, _)| arguments.split(' ').next() == Some(&name))
    };
    let overview = command.get_subcommands().filter_map(|command| of(command).next()).collect();
    append(command, overview).mut_subcommands(|command| {
        let examples = of(&command).collect();
        append(command, examples)
    })
}

fn append(command: Command, examples: Vec<&(&str, &str)>) -> Command {
    let heading = *command.get_styles().get_header();
    let mut text = command.get_after_help().map_or_else(String::new, |notes| format!("{}\n\n", notes.ansi()));
    text += &format!("{heading}Examples:{heading:#}");
    let width = examples.iter().map(|(arguments, _)| arguments.len()).max().unwrap_or(0);
    for (arguments, purpose) in examples {
        text += &format!("\n  texpool {arguments:width$}  # {purpose}");
    }
    command.after_help(text)
}
