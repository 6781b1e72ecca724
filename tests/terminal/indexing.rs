//! An index is planned, built, searched as one types, searched with the cluster gone, and dropped.

use tempfile::tempdir;

use crate::pty::{KLANE, Pty, command};

#[test]
fn an_index_from_its_plan_to_its_drop() {
    let home = tempdir().unwrap();
    let (server, bootstrap) = Pty::served_demo(home.path());
    let klane = || Pty::start(command(home.path(), KLANE, &["-b", &bootstrap]));
    let mut pty = klane();
    pty.wait_for("orders.dlq");
    pty.press("/orders.dlq\ri");
    pty.wait_for("on disk, built in about");
    pty.wait_for("@key");
    pty.press("\r");
    pty.wait_for("The index of orders.dlq has");
    pty.press("\r");
    pty.wait_for("as of");
    pty.press("/@ke");
    pty.wait_for("@key");
    pty.press("\x15@key=ord*");
    pty.wait_for("/ @key=ord*   @key starts");
    pty.wait_for("┃>");
    pty.wait_for("from the index");
    pty.press("\r\r");
    pty.wait_for("[Value] Key  Headers 9");
    pty.wait_for("json · ");
    pty.press(":q\r");
    assert_eq!(pty.process.exit_code(), 0);

    drop(server);
    let mut pty = klane();
    pty.wait_for("search offline");
    pty.press("I");
    pty.wait_for("orders.dlq");
    pty.press("\r");
    pty.wait_for("OFFLINE");
    pty.press("/@offset<3\r");
    pty.wait_for("3 matches");
    pty.press("IXX");
    pty.wait_for("No topic of this cluster is indexed");
}
