//! The commands and their flags.
//!
//! A command's flags are defined only once it is used, since defining all would be a large part of a look-up. A doc
//! comment on a struct of flags would then replace the command's line of help, so those structs have none.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::console::{Console, Output, OutputFormat};
use super::flags::CONNECTING;
use super::outcome::Stop;
use super::question::Question;
use super::view::ViewFlags;
use super::{decoding, export, index, records, tail};
use crate::config::{CliOverrides, Isolation};
use crate::model::{ErrorCode, Problem, time};

const EXAMPLES: &str = "Examples:
  klane demo                                         try it, with no cluster
  klane -b kafka:9092                                open the terminal UI
  klane -c prod -g billing                           open on a group, as from an alert
  klane -b kafka:9092 search orders 'status=PAID amount>100' --since -1h
  klane -c prod tail 'orders*' timeout

Exit status: 0 done, 1 nothing found (or `check` has findings), 2 error, 3 incomplete.";

/// A Kafka terminal UI. With no command it opens on the cluster; the commands are for scripts and pipes.
#[derive(Parser)]
#[command(name = "klane", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// markdown writes a report [default: table on a terminal, json in a pipe]
    #[arg(short, long, global = true, ignore_case = true, value_name = "FORMAT")]
    pub output: Option<Output>,
    /// Set for a report.
    #[arg(skip)]
    pub question: Option<Question>,
    #[command(flatten)]
    pub view: ViewFlags,
    #[command(flatten)]
    pub connect: ConnectionFlags,
}

#[derive(Args)]
#[command(next_help_heading = CONNECTING)]
pub struct ConnectionFlags {
    /// Brokers, separated by commas
    #[arg(short, long, global = true, value_name = "HOST:PORT")]
    bootstrap: Option<String>,
    /// A cluster from the config file
    #[arg(short, long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// Read records and make changes only if the cluster has this id. With --offline, whose index to use
    #[arg(long, global = true, value_name = "ID", allow_hyphen_values = true)]
    cluster_id: Option<String>,
    /// A properties file for the Kafka client, or a Spring Boot service's application.yml
    #[arg(short = 'F', long, global = true, value_name = "FILE")]
    client_config: Option<PathBuf>,
    /// The schema registry; `glue` or `glue:REGION` for AWS Glue's
    #[arg(long, global = true, value_name = "URL")]
    registry: Option<String>,
    /// A Kafka Connect worker, or the name of one of the cluster's in the config file
    #[arg(long, global = true, value_name = "URL")]
    connect: Option<String>,
    /// Whether to read aborted and open transactions too [default: committed]
    #[arg(long, global = true, value_name = "committed|uncommitted")]
    isolation: Option<Isolation>,
    /// Allow changes to the cluster
    #[arg(long, global = true)]
    writable: bool,
    /// Read the cluster's state from a topic that `klane serve --publish` writes, instead of polling the brokers
    #[arg(long, global = true, value_name = "TOPIC", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    attach: Option<String>,
    /// Poll the brokers, even if the config file sets `attach`
    #[arg(long, global = true)]
    no_attach: bool,
    /// The brokers' Prometheus JMX exporters: a URL with {host} or {id} in it, or ID=URL,ID=URL
    #[arg(long, global = true, value_name = "URL")]
    metrics_url: Option<String>,
    /// The config file [default: ~/.config/klane/config.toml]
    #[arg(long, global = true, env = "KLANE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder for indexes, history and the journal [default: ~/.local/share/klane]
    #[arg(long, global = true, env = "KLANE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[arg(skip)]
    properties: Vec<String>,
    #[arg(skip)]
    broker_map: Vec<String>,
}

impl ConnectionFlags {
    pub fn overrides(self) -> CliOverrides {
        CliOverrides {
            bootstrap: self.bootstrap,
            cluster: self.cluster,
            cluster_id: self.cluster_id,
            client_config: self.client_config,
            properties: self.properties,
            broker_map: self.broker_map,
            registry: self.registry,
            connect: self.connect,
            isolation: self.isolation,
            writable: self.writable,
            attach: self.attach,
            no_attach: self.no_attach,
            metrics_url: self.metrics_url,
            config_file: self.config,
            data_dir: self.data_dir,
        }
    }
}

/// Every command.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the terminal UI on a built-in cluster
    Demo(Box<Demo>),
    #[command(flatten)]
    Headless(Box<Headless>),
    /// Serve the cluster's state to a team: a read-only HTTP API, live updates, metrics and a shared topic
    Serve(super::serve::Arguments),
    /// Offer read-only tools to an assistant, by the Model Context Protocol on stdin and stdout
    Mcp(super::mcp::Arguments),
    #[command(flatten)]
    Manual(super::manual::Command),
}

#[derive(Args)]
pub struct Demo {
    /// Print the brokers' addresses and then the registry's URL, and serve until Ctrl-C
    #[arg(long, conflicts_with = "ViewFlags")]
    pub serve: bool,
    #[command(flatten)]
    pub view: ViewFlags,
}

/// The commands that ask one cluster, print and end.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Headless {
    /// List the topics
    Topics {
        #[command(flatten)]
        rate: RateFlag,
    },
    /// Show one topic's partitions, sizes and configs
    Topic {
        name: String,
        #[command(flatten)]
        rate: RateFlag,
    },
    /// List the groups, with their lag
    Groups,
    /// Show one group's members, and its lag per partition
    Group { name: String },
    /// List the brokers, with their load and disk use
    Brokers,
    /// Show one broker's log directories and configs
    Broker { id: i32 },
    /// List the partitions that are offline or have lost replicas
    Unhealthy,
    /// List the partitions that are moving, with their bytes left and time to go
    Reassignments,
    /// List Kafka Connect's connectors, with their state and lag
    Connectors,
    /// Show one connector's tasks, lag and config, with secrets hidden
    Connector {
        name: String,
        /// Also print the stack trace of whatever has failed
        #[arg(long)]
        trace: bool,
    },
    /// List the ACLs
    Acls,
    /// List the quotas
    Quotas,
    /// List the SCRAM users
    Users,
    /// Poll each part of the cluster's state once, and show what failed or was denied
    Lanes,
    /// Check the connection stage by stage, and say how to fix the first failure
    Doctor(super::doctor::Arguments),
    /// Print one page of records, newest first, within a few seconds
    Read(records::Read),
    /// Print every record that matches a query
    Search(records::Search),
    /// Print one record
    Get(records::Get),
    /// Print all records up to the current end offsets, in offset order within each partition
    Export(export::Export),
    /// Print records as they arrive
    Tail(tail::Tail),
    /// Show the stages of a produce request, with their settings, measurements and the slowest stage
    Path(super::produce_path::Arguments),
    #[command(flatten)]
    Diagnosis(super::diagnosis::Command),
    #[command(flatten)]
    Trace(super::trace::Command),
    #[command(flatten)]
    History(super::history::Command),
    #[command(flatten)]
    Changes(super::changes::Command),
    #[command(flatten)]
    Index(index::Command),
    #[command(flatten)]
    Decoding(decoding::Command),
}

#[derive(Args)]
pub struct RateFlag {
    /// Measure records per second over this long, such as 2s. Without it the rate is blank
    #[arg(long = "rate-over", value_name = "DURATION", value_parser = time::parse_duration)]
    pub over: Option<Duration>,
}

/// It must be built before its commands have their flags.
pub fn definition() -> clap::Command {
    with_repeatable_flags(Arguments::command())
}

/// With only the commands that these words name, since clap copies every global flag into every command. It is no
/// good for help or errors.
fn definition_for(words: &[OsString]) -> clap::Command {
    let whole = Arguments::command();
    let named = words.iter().filter_map(|word| whole.find_subcommand(word).map(clap::Command::get_name));
    let named = BTreeSet::from_iter(named).into_iter().filter_map(|name| whole.find_subcommand(name).cloned());
    let klane = clap::Command::new("klane").args(whole.get_arguments()).groups(whole.get_groups());
    with_repeatable_flags(klane.subcommands(named))
}

/// A global flag that is repeated on both sides of a subcommand keeps only one side's values, so these are added to
/// every command by hand.
fn with_repeatable_flags(command: clap::Command) -> clap::Command {
    let repeatable = |id| Arg::new(id).action(ArgAction::Append).help_heading(CONNECTING);
    command
        .arg(repeatable("property").short('X').value_name("KEY=VALUE").help("A client property, by librdkafka's name"))
        .arg(
            repeatable("broker-map")
                .long("broker-map")
                .value_name("ADVERTISED=ACTUAL")
                .help("Dial another address in place of one that a broker advertises, as through a tunnel"),
        )
        .mut_subcommands(with_repeatable_flags)
}

fn repeated(matches: &ArgMatches, id: &str) -> Vec<String> {
    let levels = std::iter::successors(Some(matches), |level| Some(level.subcommand()?.1));
    levels.flat_map(|level| level.get_many::<String>(id).into_iter().flatten().cloned()).collect()
}

/// There are no arguments to act on if help or the version was printed.
pub fn parse() -> (Result<Option<Arguments>, Stop>, Console) {
    let words: Vec<OsString> = std::env::args_os().collect();
    let mut klane = definition_for(&words);
    let matches = klane.try_get_matches_from_mut(&words).or_else(|_| definition().try_get_matches_from(&words));
    let parsed = matches.and_then(|matches| {
        let mut arguments = Arguments::from_arg_matches(&matches)?;
        arguments.connect.properties = repeated(&matches, "property");
        arguments.connect.broker_map = repeated(&matches, "broker-map");
        arguments.question = (arguments.output == Some(Output::Markdown)).then(|| Question::of(&klane, &matches));
        Ok(arguments)
    });
    match parsed {
        Ok(arguments) => {
            // The terminal UI has no output to format, so its errors are for people.
            let headless = matches!(arguments.command, Some(Command::Headless(_) | Command::Serve(_)));
            let console =
                Console::new(arguments.output.map(Output::format).or((!headless).then_some(OutputFormat::Table)));
            (Ok(Some(arguments)), console)
        }
        Err(help) if matches!(help.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => {
            let klane = definition();
            let names_a_command = words.iter().skip(1).any(|word| klane.find_subcommand(word).is_some());
            let printed = match help.kind() {
                ErrorKind::DisplayHelp if !names_a_command => super::help::grouped(klane).print_help(),
                _ => help.print(),
            };
            (printed.map(|()| None).map_err(Stop::from), Console::new(None))
        }
        Err(error) => (Err(usage_problem(&error).into()), Console::new(format_among(&words))),
    }
}

/// For arguments that did not parse: a script that asked for JSON expects even that error in JSON.
fn format_among(words: &[OsString]) -> Option<OutputFormat> {
    let words: Vec<String> = words.iter().map(|word| word.to_string_lossy().to_lowercase()).collect();
    let line = format!("{} ", words.join(" "));
    let asks = |name: &str| {
        ["-o ", "-o", "-o=", "--output ", "--output="].iter().any(|flag| line.contains(&format!(" {flag}{name} ")))
    };
    [("json", OutputFormat::Json), ("table", OutputFormat::Table)]
        .into_iter()
        .find(|(name, _)| asks(name))
        .map(|(_, format)| format)
}

fn usage_problem(error: &clap::Error) -> Problem {
    let rendered = error.render().to_string();
    let mut paragraphs = rendered.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let cause = match error.kind() {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => "a command is missing".to_owned(),
        _ => paragraphs.next().unwrap_or_default().trim_start_matches("error: ").to_owned(),
    };
    let advice: Vec<String> =
        paragraphs.filter(|text| text.starts_with("tip:") || text.starts_with("Usage:")).collect();
    let next_step = advice.into_iter().chain(["Add --help for more.".to_owned()]).collect::<Vec<_>>().join(". ");
    Problem::new(ErrorCode::Usage, cause, next_step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_of_all_commands_fit_together() {
        definition().debug_assert();
    }

    #[test]
    fn building_a_command_leaves_its_help_alone_and_gives_it_the_repeatable_flags() {
        fn check(declared: &clap::Command, built: &clap::Command) {
            let name = built.get_name();
            assert_eq!(built.get_about(), declared.get_about(), "a struct of `{name}` has a doc comment");
            assert_eq!(built.get_long_about(), declared.get_long_about(), "{name}");
            assert!(built.get_arguments().any(|argument| argument.get_id() == "property"), "{name}");
            for inner in built.get_subcommands().filter(|inner| inner.get_name() != "help") {
                check(declared.find_subcommand(inner.get_name()).expect("its parent is deferred"), inner);
            }
        }
        let mut built = definition();
        built.build();
        check(&definition(), &built);
    }

    #[test]
    fn the_named_commands_alone_parse_as_all_do() {
        for line in
            ["-t topics -q x", "-b topics search t search -X a=1 -o json", "index sync read", "delete topic a -y"]
        {
            let words = Vec::from_iter(["klane"].into_iter().chain(line.split(' ')).map(OsString::from));
            let [some, all] = [definition_for(&words), definition()].map(|klane| {
                let matches = klane.try_get_matches_from(&words).unwrap();
                let levels = std::iter::successors(Some(&matches), |level| Some(level.subcommand()?.1));
                let given = |level: &ArgMatches| {
                    let given = |id: &clap::Id| {
                        format!("{id} {:?}", level.try_get_raw(id.as_str()).ok().flatten().map(Vec::from_iter))
                    };
                    Vec::from_iter(level.ids().map(given))
                };
                Vec::from_iter(levels.map(|level| (level.subcommand_name().map(str::to_owned), given(level))))
            });
            assert_eq!(some, all, "{line}");
        }
    }

    #[test]
    fn repeated_flags_count_on_both_sides_of_a_command() {
        let words = ["klane", "-X", "a=1", "topics", "-X", "b=2", "-X", "a=3"];
        let matches = definition().get_matches_from(words);
        assert_eq!(repeated(&matches, "property"), ["a=1", "b=2", "a=3"]);
    }
}
