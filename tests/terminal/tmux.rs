//! Copying inside tmux, with its default settings.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::tempdir;

use crate::pty::KLANE;

/// A server of its own, in a test's home folder.
struct Tmux<'a>(&'a Path);

impl Tmux<'_> {
    fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.env_clear().env("HOME", self.0).env("LANG", "C.UTF-8").env("PATH", std::env::var_os("PATH").unwrap());
        let output = tmux.args(["-f", "/dev/null", "-S"]).arg(self.0.join("socket")).args(arguments).output();
        String::from_utf8(output.expect("tmux is not installed").stdout).unwrap()
    }

    /// The screen, with the lines that tmux itself wrapped joined, as a selection has them.
    fn wait_for(&self, words: &str) {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let screen = self.run(&["capture-pane", "-p", "-J"]);
            if screen.contains(words) {
                return;
            }
            assert!(Instant::now() < deadline, "no {words:?} in\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux; run lab/test"]
fn a_long_command_reaches_the_buffer_and_can_be_selected_as_one_line() {
    let home = tempdir().unwrap();
    let tmux = Tmux(home.path());
    let query = format!("@offset=7 note!={}", "x".repeat(150));
    tmux.run(&["new-session", "-d", "-x", "80", "-y", "24", KLANE, "demo", "-t", "orders", "-q", &query]);
    tmux.wait_for("ord-");
    tmux.run(&["send-keys", "L"]);
    tmux.wait_for("A command that opens this view");
    tmux.wait_for(&query);
    let deadline = Instant::now() + Duration::from_secs(60);
    while !tmux.run(&["show-buffer"]).contains(&query) {
        assert!(Instant::now() < deadline, "the command never reached tmux's buffer");
        std::thread::sleep(Duration::from_millis(50));
    }
}
