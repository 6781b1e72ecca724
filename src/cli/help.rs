//! `klane --help`, with the commands grouped by task.

use clap::Command;

/// A command that is in no group is listed under `OTHER`.
const GROUPS: [(&str, &[&str]); 10] = [
    ("Get started", &["demo", "doctor"]),
    (
        "Look at the cluster",
        &["topics", "topic", "groups", "group", "brokers", "broker", "acls", "quotas", "users", "lanes"],
    ),
    ("Find what is wrong", &["check", "lag", "blockage", "unhealthy", "changed", "history", "path"]),
    ("Read and search records", &["read", "search", "get", "tail", "export", "saved", "index"]),
    (
        "Follow and count records",
        &[
            "trace",
            "reconcile",
            "key-history",
            "latest",
            "readers",
            "count",
            "histogram",
            "explain",
            "shape",
            "causes",
            "original",
        ],
    ),
    ("Schemas and formats", &["subjects", "subject", "formats"]),
    (
        "Make changes (needs --writable)",
        &["create", "delete", "set", "reset", "copy", "skip", "produce", "resend", "redrive", "undo", "journal"],
    ),
    ("Move partitions", &["reassignments", "move", "drain", "cancel", "elect"]),
    ("Kafka Connect", &["connectors", "connector", "restart", "pause", "resume"]),
    ("Serve other programs", &["serve", "mcp"]),
];
const OTHER: &str = "Other commands";

/// clap lists all commands under one heading, so each group is rendered as a command of its own.
pub fn grouped(klane: Command) -> Command {
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let others: Vec<&str> = klane.get_subcommands().map(Command::get_name).filter(|name| !is_grouped(name)).collect();
    let mut template = "{about}\n\n{usage-heading} klane [OPTIONS] [COMMAND]\n\n".to_owned();
    for (heading, names) in GROUPS.into_iter().chain([(OTHER, others.as_slice())]) {
        let commands = names.iter().filter_map(|name| klane.find_subcommand(name)).enumerate();
        let mut group = Command::new("klane")
            .subcommands(commands.map(|(order, command)| command.clone().display_order(order)))
            .subcommand_help_heading(heading)
            .disable_help_flag(true)
            .disable_help_subcommand(true)
            .max_term_width(110)
            .help_template("{all-args}");
        template += &format!("{}\n", group.render_help().ansi());
    }
    let options_only = klane.mut_subcommands(|command| command.hide(true)).disable_help_subcommand(true);
    options_only.help_template(template + "{all-args}{after-help}")
}
