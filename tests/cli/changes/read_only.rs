//! With no `--writable`, no command and no key of the terminal UI sends a changing request.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tempfile::tempdir;

use crate::support::klane::Demo;
use crate::support::proxy;
use crate::support::pty::{self, KLANE, Pty};

const READS: [&str; 6] = ["Describe", "List", "Fetch", "Metadata", "ApiVersions", "FindCoordinator"];

/// Each with whether it writes, from the page that another test keeps equal to the command table.
/// Three are left out, which only give the terminal away.
fn commands() -> Vec<(&'static str, bool)> {
    let rows = include_str!("../../../docs/keys.md").lines().filter_map(|line| line.strip_prefix("| `"));
    let command = |row: &'static str| Some((row.split(['`', ' ']).next()?, row.split('|').next()?.contains("`!`")));
    rows.filter_map(command).filter(|(name, _)| !matches!(*name, "quit" | "suspend" | "pager")).collect()
}

#[test]
fn no_command_or_key_sends_a_changing_request() {
    let demo = Demo::start();
    let home = tempdir().unwrap();
    let changing = Arc::new(Mutex::new(BTreeSet::new()));
    let relays = proxy::through(&demo.bootstrap, |broker| {
        let changing = changing.clone();
        proxy::watching(broker, move |key| {
            let name = Some(format!("{key:?}")).filter(|name| !READS.iter().any(|word| name.contains(word)));
            changing.lock().unwrap().extend(name);
            true
        })
    });
    let start = |flags: &[&str]| {
        let mut command = pty::command(home.path(), KLANE, &[&["-b", &demo.bootstrap], flags].concat());
        command.args(&relays);
        let mut pty = Pty::start(command);
        pty.wait_for("shipments");
        pty.wait_for("/3 brokers");
        pty
    };

    let mut pty = start(&[]);
    let commands = commands();
    assert!(commands.iter().filter(|(_, writes)| *writes).count() > 20 && commands.len() > 100);
    let keys = ('!'..='~').filter(|key| !"qv".contains(*key)).map(|key| (key.to_string(), "WRXu+".contains(key)));
    let presses = commands.iter().map(|(name, writes)| (format!(":{name}\r"), *writes)).chain(keys);
    for (keys, writes) in presses {
        // Each with the change that has no meaning there.
        let places = [
            ("group analytics", "group analytics", ["+", ":new\r"]),
            ("read orders.dlq", "OFFSET", ["X", ":delete\r"]),
        ];
        for (place, sign, meaningless) in places {
            pty.press(&format!("\x1b:topics\r:{place}\r"));
            pty.wait_for(sign);
            pty.press(&keys);
            match keys.as_str() {
                _ if !writes => {}
                "W" | ":change\r" => pty.wait_for("Each shows its plan"),
                keys if meaningless.contains(&keys) => pty.wait_for("has nothing to act on here"),
                _ => pty.wait_for("is read-only in klane"),
            }
        }
    }
    pty.press("\x1b:journal\r");
    pty.wait_for("No change to this cluster");
    assert_eq!(*changing.lock().unwrap(), BTreeSet::new());

    // The recorder does notice one.
    let mut pty = start(&["--writable"]);
    pty.press(":produce\r\r");
    pty.wait_for("to confirm");
    pty.press("yes\r");
    pty.wait_for("It is change 1");
    assert!(changing.lock().unwrap().contains("Produce"));
}
