//! Hand-over, saved searches, and coming back after a cut.

use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::tempdir;

use crate::pty::{KLANE, Pty, command};

fn places(home: &Path) -> String {
    std::fs::read_to_string(home.join(".local/share/klane/places.json")).unwrap_or_default()
}

fn copied(pty: &mut Pty, keys: &str) -> String {
    pty.press(keys);
    pty.wait_until("the clipboard", |pty| pty.parser.callbacks().0.is_some());
    pty.parser.callbacks().0.clone().unwrap()
}

#[test]
fn the_copied_command_opens_the_same_record_from_a_shell() {
    let home = tempdir().unwrap();
    let (_demo, address) = Pty::served_demo(home.path());
    let query = r#"@time>-52w not "it's $HOME""#;
    let flags = ["-b", &address, "-t", "orders", "-q", query, "--oldest", "--at", "1@7", "--inspect"];
    let mut first = Pty::start(command(home.path(), KLANE, &flags));
    first.wait_for("Headers");
    let line = copied(&mut first, "L");
    assert!(line.contains("--until 2") && line.ends_with("--at 1@7 --inspect") && !line.contains("-52w"), "{line}");

    let script = line.replacen("klane", r#"exec "$0""#, 1);
    let mut second = Pty::start(command(home.path(), "/bin/sh", &["-c", &script, KLANE]));
    second.wait_for("Headers");
    assert_eq!(copied(&mut second, "L"), line);
}

#[test]
fn after_a_hang_up_or_a_kill_klane_offers_to_return_and_after_a_quit_it_keeps_nothing() {
    for signal in [Signal::HUP, Signal::KILL] {
        let home = tempdir().unwrap();
        let mut pty = Pty::start(command(home.path(), KLANE, &["demo", "-g", "billing"]));
        pty.wait_for("COMMITTED");
        let deadline = Instant::now() + Duration::from_secs(30);
        while signal == Signal::KILL && !places(home.path()).contains("billing") {
            assert!(Instant::now() < deadline, "the place was never stored");
            std::thread::sleep(Duration::from_millis(20));
        }
        pty.process.signal(signal);
        pty.process.exit_code();

        let mut pty = Pty::start(command(home.path(), KLANE, &["demo"]));
        pty.wait_for(":resume returns to group billing");
        pty.press(":resume\r");
        pty.wait_for("COMMITTED");
        pty.press(":q\r");
        assert_eq!(pty.process.exit_code(), 0);
        assert!(!places(home.path()).contains("billing"));
    }
}

#[test]
fn a_saved_search_is_there_in_the_next_run() {
    let home = tempdir().unwrap();
    let mut pty = Pty::start(command(home.path(), KLANE, &["demo", "-t", "orders", "-q", "@offset=7"]));
    pty.wait_for("@offset=7");
    pty.press(":save-query seventh\r");
    pty.wait_for("Saved as seventh");
    pty.press(":q\r");
    pty.process.exit_code();

    let mut pty = Pty::demo(home.path());
    pty.press("Q");
    pty.wait_for("seventh");
    assert!(copied(&mut pty, "\rL").starts_with("klane demo -t orders -q @offset=7 --until "));
}
