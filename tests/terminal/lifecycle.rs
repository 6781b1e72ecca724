//! However klane ends or pauses, the terminal is as it was.

use rustix::process::Signal;
use tempfile::tempdir;

use crate::pty::{KLANE, Pty, command};

#[test]
fn quitting_restores_the_terminal() {
    for (keys, code) in [("q", 0), (":q\r", 0), ("\x03\x03", 130)] {
        let home = tempdir().unwrap();
        let mut pty = Pty::demo(home.path());
        assert!(pty.screen().alternate_screen());
        pty.press(keys);
        assert_eq!(pty.process.exit_code(), code);
        pty.assert_restored();
    }
}

#[test]
fn signals_restore_the_terminal() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::INT, 130)] {
        let home = tempdir().unwrap();
        let mut pty = Pty::demo(home.path());
        pty.process.signal(signal);
        assert_eq!(pty.process.exit_code(), code);
        pty.assert_restored();
    }
}

#[test]
fn it_exits_when_the_terminal_goes_away_with_no_signal() {
    let home = tempdir().unwrap();
    let mut klane = command(home.path(), KLANE, &["demo"]);
    klane.set_controlling_tty(false);
    let mut pty = Pty::start(klane);
    pty.wait_for("shipments");
    assert_eq!(pty.hang_up().exit_code(), 129);
}

#[test]
fn ctrl_z_goes_to_the_shell_and_fg_comes_back() {
    let home = tempdir().unwrap();
    let script = r#""$0" demo; echo "at the shell"; read line; fg; echo "ended with $?""#;
    let mut pty = Pty::start(command(home.path(), "/bin/sh", &["-m", "-c", script, KLANE]));
    pty.wait_for("shipments");
    pty.press("\x1a");
    pty.wait_for("at the shell");
    pty.assert_restored();
    pty.press("\r");
    pty.wait_for("shipments");
    pty.press("q");
    pty.wait_for("ended with 0");
    pty.assert_restored();
}

#[test]
fn a_bad_theme_or_keymap_is_reported_before_the_screen_is_taken() {
    for (setting, text) in [("theme", "[roles]\nok = \"gren\""), ("keymap", "[keys.global]\nx = \"qiut\"")] {
        let home = tempdir().unwrap();
        let config = home.path().join(".config/klane");
        std::fs::create_dir_all(config.join(format!("{setting}s"))).unwrap();
        std::fs::write(config.join(format!("{setting}s/mine.toml")), text).unwrap();
        std::fs::write(config.join("config.toml"), format!("[ui]\n{setting} = \"mine\"")).unwrap();
        let mut pty = Pty::start(command(home.path(), KLANE, &["demo"]));
        assert_eq!(pty.process.exit_code(), 2);
        pty.wait_for("mine.toml:2:");
        pty.wait_for("Did you mean");
        pty.assert_restored();
    }
}
