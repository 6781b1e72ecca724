//! From a search to what is different about it, and from a change of shape to its first record.

use tempfile::tempdir;

use crate::pty::Pty;

#[test]
fn one_key_explains_a_search_and_a_row_leads_to_its_records() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":read stock\r");
    pty.wait_for("the newest");
    pty.press("=");
    pty.wait_for("No records are chosen");
    pty.press("<-30m\r/DAMAGED\r=");
    pty.wait_for("What is different about the matches");
    pty.wait_for("@header.dock");
    pty.wait_for("complete");
    pty.press("\r");
    pty.wait_for("DAMAGED @header.dock=D4");
}

#[test]
fn a_change_of_shape_leads_to_its_first_record() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":read shipments\r");
    pty.wait_for("the newest");
    pty.press("<-56m\r>-42m\r{");
    pty.wait_for("retyped");
    pty.wait_for("complete");
    pty.press("\r");
    pty.wait_for("oldest first");
    pty.wait_for("more above and below");
    pty.press("\r");
    pty.wait_for("\"service\"");
}

#[test]
fn the_same_key_explains_the_records_that_never_arrived() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":reconcile orders shipments status=PAID --since -14m --until -12m\r");
    pty.wait_for("complete");
    pty.press("=");
    pty.wait_for("What is different about the missing records");
    pty.wait_for("MISSING");
    pty.wait_for("shipping.city");
}
