//! From dead letters to their cause, their original and its trace.

use tempfile::tempdir;

use crate::pty::Pty;

#[test]
fn a_dead_letter_leads_to_its_original_and_to_where_its_key_went() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":causes orders.dlq\r");
    pty.wait_for("ROOT CAUSE");
    pty.wait_for("complete");
    pty.press("\r");
    pty.wait_for("OFFSET");
    pty.press("O");
    pty.wait_for("[Value]");
    pty.wait_for("orders p");
    pty.press("@");
    pty.wait_for("STEP");
    pty.press("#");
    pty.wait_for("Follow an id in orders p");
    pty.press("\r");
    pty.wait_for("EVENT");
    pty.wait_for("orders.dlq");
}
