//! Produce path.

use tempfile::tempdir;

use crate::pty::Pty;

#[test]
fn the_slowest_stage_is_found_and_read_at_any_size_and_a_probe_needs_unlocking() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press("P");
    pty.wait_for("slowest: Purgatory");
    pty.wait_for("With acks=all");
    for (columns, rows) in [(20, 5), (150, 6), (150, 22), (80, 24)] {
        pty.resize(columns, rows);
        let border = |pty: &Pty| pty.screen().rows(columns - 1, 1).nth(2);
        pty.wait_until("it is drawn anew", |pty| matches!(border(pty).as_deref(), Some("┃" | "│")));
    }
    pty.press("\rG");
    pty.wait_for("the client's; default all");
    pty.resize(200, 50);
    pty.wait_for("ROUND TRIP");
    pty.press(":probe\r");
    pty.wait_for("Type demo to unlock");
}
