//! `completions` and `man`, both made from the argument definitions.

use std::io::{self, Write};

use clap::Subcommand;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::completion;
use super::console::Console;
use super::flags::CONNECTING;
use super::outcome::{Outcome, Status};

/// The commands that print klane's own documentation.
#[derive(Subcommand)]
pub enum Command {
    /// Print the script that completes commands, flags, clusters, topics and groups in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Print the man page; read it with `klane man | man -l -`
    Man,
}

pub fn run(command: Command, definition: clap::Command, console: &mut Console) -> Outcome {
    let mut text = Vec::new();
    match command {
        Command::Completions { shell } => match std::env::var(completion::LINE) {
            Ok(line) => match completion::names(shell, &line, definition) {
                Some(names) => text.extend(names.bytes()),
                None => return Ok(Status::NothingFound),
            },
            Err(_) => text.extend(completion::script(shell, definition).bytes()),
        },
        Command::Man => write_page(definition, &mut text)?,
    }
    console.write(&text)?;
    Ok(Status::Done)
}

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

/// One page for all commands, so that it is one file to copy and one text to search.
fn write_page(definition: clap::Command, out: &mut Vec<u8>) -> io::Result<()> {
    let mut klane = definition.disable_help_subcommand(true);
    klane.build();
    let about = klane.get_about().map(ToString::to_string).unwrap_or_default();
    let name = about.split(". ").next().unwrap_or_default().to_owned();
    let page = Man::new(klane.clone().about(name).long_about(about).override_usage(usage(&klane)));
    // An empty date would be left out, and the fields after it would move up.
    let version = concat!("klane ", env!("CARGO_PKG_VERSION"));
    Roff::new().control("TH", ["KLANE", "1", "\"\"", version]).control("nh", []).control("ad", ["l"]).to_writer(out)?;
    for section in [Man::render_name_section, Man::render_synopsis_section, Man::render_description_section] {
        out.extend(rendered(&page, section)?.bytes());
    }
    out.extend(rendered(&page, Man::render_options_section)?.bytes());

    let is_common =
        |arg: &&clap::Arg| arg.is_global_set() || arg.get_id() == "help" || arg.get_help_heading() == Some(CONNECTING);
    let common: Vec<_> = klane.get_arguments().filter(is_common).map(clap::Arg::get_id).collect();
    out.extend(b".SH COMMANDS\n");
    klane.get_subcommands().try_for_each(|command| write_command(command, &common, out))?;

    let closing = klane.get_after_help().map(ToString::to_string).unwrap_or_default();
    for (heading, text) in closing.split("\n\n").filter_map(|paragraph| paragraph.split_once(':')) {
        let lines: Vec<&str> = text.trim().lines().map(str::trim).collect();
        let mut roff = Roff::new();
        roff.control("SH", [heading.to_uppercase().as_str()]);
        for line in lines {
            // An example and its meaning are set apart by several spaces.
            match line.split_once("  ") {
                Some((example, meaning)) => roff.control("TP", []).text([roman(example)]).text([roman(meaning.trim())]),
                None => roff.control("PP", []).text([roman(line)]),
            };
        }
        out.extend(without_preamble(&roff.render()).bytes());
    }
    Ok(())
}

/// Without the `common` flags, which the page has described once.
fn write_command(command: &clap::Command, common: &[&clap::Id], out: &mut Vec<u8>) -> io::Result<()> {
    if command.is_hide_set() {
        return Ok(());
    }
    if command.is_subcommand_required_set() {
        return command.get_subcommands().try_for_each(|inner| write_command(inner, common, out));
    }
    let is_common = |arg: &clap::Arg| common.contains(&arg.get_id());
    let own = command.clone().mut_args(|arg| {
        let is_hidden = arg.is_hide_set() || is_common(&arg);
        arg.hide(is_hidden).help_heading(None)
    });
    let page = Man::new(own.clone().override_usage(usage(&own)));
    let title = command.get_bin_name().unwrap_or(command.get_name());
    out.extend(without_preamble(&Roff::new().control("SS", [title]).render()).bytes());
    for section in [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section] {
        let text = rendered(&page, section)?;
        let body = text.lines().filter(|line| !line.starts_with(".SH "));
        out.extend(body.flat_map(|line| [line, "\n"]).chain([".PP\n"]).flat_map(str::bytes));
    }
    command.get_subcommands().try_for_each(|inner| write_command(inner, common, out))
}

fn usage(command: &clap::Command) -> String {
    command.clone().render_usage().to_string().trim_start_matches("Usage: ").to_owned()
}

fn rendered(page: &Man, section: Section) -> io::Result<String> {
    let mut text = Vec::new();
    section(page, &mut text)?;
    Ok(without_preamble(&String::from_utf8_lossy(&text)))
}

/// Every piece begins by defining the apostrophe, which the title has done.
fn without_preamble(piece: &str) -> String {
    piece.strip_prefix(&Roff::new().render()).unwrap_or(piece).to_owned()
}
