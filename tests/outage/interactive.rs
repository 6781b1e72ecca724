//! The terminal UI, through a broker's death and return.

use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};
use crate::support::outage::Outage;
use crate::support::pty::Pty;

/// Waits for one line of the screen to hold both.
#[track_caller]
fn wait_for_row(pty: &mut Pty, name: &str, figure: &str) {
    let holds = |line: &str| line.contains(name) && line.contains(&format!(" {figure} "));
    pty.wait_until(&format!("{name} to show {figure}"), |pty| pty.screen().contents().lines().any(holds));
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn it_follows_a_moved_leader_and_coordinator_and_recovers_by_itself() {
    let mut outage = Outage::begin();
    let topic = Topic::placed("restarted", &[&[2, 1]]);
    let other = Topic::placed("unvisited", &[&[1]]);
    other.produce([value("read-afresh")]);
    let group = outage.group_on(2);
    topic.produce((0..300).map(|_| value("early")));
    topic.commit(&group, &[(0, 89)]);

    // The broker that will die is also the only one that klane is told of.
    let klane = Klane::at(&lab::listener(2, 0));
    let mut pty = klane.on_terminal(&[]);
    pty.wait_for("3/3 brokers");
    pty.press(&format!("/{}", topic.name));
    wait_for_row(&mut pty, &group, "211");
    pty.wait_for("early");

    outage.kill(2);
    pty.wait_for("2/3 brokers");
    topic.produce((0..100).map(|_| value("during-the-outage")));
    topic.commit(&group, &[(0, 77)]);
    wait_for_row(&mut pty, &topic.name, "≤400");
    wait_for_row(&mut pty, &group, "323");
    pty.wait_for("during-the-outage");

    // Another topic takes a new reader, which cannot start from the address that klane was given.
    pty.press(&format!("\r:read {}\r", other.name));
    pty.wait_for("read-afresh");
    pty.press("\x1b");
    pty.wait_for("during-the-outage");

    outage.restart();
    pty.wait_for("3/3 brokers");
    topic.produce([value("after-the-restart")]);
    pty.wait_for("after-the-restart");
    pty.wait_until("every lane to recover", |pty| !pty.screen().contents().contains("failing"));
}
