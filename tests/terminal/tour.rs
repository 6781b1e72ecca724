//! The main jobs, from the keyboard.

use tempfile::tempdir;

use crate::pty::Pty;

#[test]
fn a_search_is_inspected_copied_saved_and_remembered_after_a_restart() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press("\r");
    pty.wait_for("the newest");
    pty.press("/\"card declined\"\r");
    pty.wait_for("card declined by issuer");
    pty.press("\ry");
    pty.wait_until("the clipboard", |pty| pty.parser.callbacks().0.as_deref() == Some("card declined by issuer"));
    pty.press(":save order.json\r");
    pty.wait_for("Saved");
    let saved: serde_json::Value =
        serde_json::from_slice(&std::fs::read(home.path().join("order.json")).unwrap()).unwrap();
    assert_eq!(saved["note"], "card declined by issuer");
    pty.press(":q\r");
    assert_eq!(pty.process.exit_code(), 0);

    let mut pty = Pty::demo(home.path());
    pty.press("\r/\x1b[A");
    pty.wait_for("/ \"card declined\"");
}

#[test]
fn a_firehose_is_sampled_paused_and_caught_up_with() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press("/clicks\rf");
    pty.wait_for("SAMPLED");
    pty.wait_for("skipped");
    pty.press(" ");
    pty.wait_for("PAUSED");
    pty.press("f");
    pty.wait_for("SAMPLED");
}

#[test]
fn a_groups_lag_is_shown_by_partition() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.wait_for("analytics");
    pty.press(":group anal\t\r");
    pty.wait_for("no commit, up to");
}

#[test]
fn a_mistyped_topic_is_not_found_and_near_misses_are_named() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":read paymnts\r");
    pty.wait_for("payments");
    pty.wait_for("Did you mean");
}
