//! The demo's incident, from Home to the record.

use tempfile::tempdir;

use crate::pty::Pty;

#[test]
fn home_leads_to_the_malformed_order() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.resize(120, 36);
    pty.wait_for("stuck on orders p3");
    pty.press("E");
    pty.wait_for("it belongs to fraud-check-4");
    pty.press("\r");
    pty.wait_for("near `amount`");
    pty.wait_for("the header `locale` is new");
    pty.press("\r");
    pty.wait_for("fraud-check: it is the next to be read");
}
