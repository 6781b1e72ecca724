//! Changes made in the terminal UI.

use super::witness::{commits, contents, dead_letter};
use crate::support::lab::{self, Topic, value};
use crate::support::pty::Pty;
use crate::support::{eventually, wire};

/// Types the word beneath the plan, and closes the outcome.
#[track_caller]
pub fn confirm(pty: &mut Pty, word: &str, id: u32) {
    pty.wait_for(&format!("Type {word} to confirm"));
    pty.press(&format!("{word}\r"));
    pty.wait_for(&format!("It is change {id} in the journal."));
    assert!(pty.screen().contents().contains(" Done. "), "{}", pty.screen().contents());
    pty.press("\r");
}

#[test]
#[ignore = "needs Kafka"]
fn offsets_and_records_change_as_another_client_sees_them() {
    let topic = Topic::new("mend", 1);
    let letters = Topic::new("mend-dlt", 1);
    let group = lab::unique("mend");
    let (original, letter) = dead_letter(&topic, 0, 7);
    topic.produce(["a", "b", "c"].map(value));
    letters.produce([letter]);
    topic.commit(&group, &[(0, 0)]);
    let klane = lab::klane();
    let mut pty = klane.on_terminal(&["--writable"]);
    pty.wait_for("brokers");

    pty.press(&format!(":skip\r{group}\t\x15{}\t0\r", topic.name));
    confirm(&mut pty, "yes", 1);
    assert_eq!(commits(&topic, &group, 1), [Some(1)]);
    pty.press(&format!(":group {group}\r"));
    pty.wait_for("next unread record");
    pty.wait_for(&topic.name);
    pty.press("Rlatest\r");
    confirm(&mut pty, "yes", 2);
    assert_eq!(commits(&topic, &group, 1), [Some(3)]);
    pty.press("u");
    confirm(&mut pty, "yes", 3);
    assert_eq!(commits(&topic, &group, 1), [Some(1)]);
    pty.press(":delete-group\r");
    confirm(&mut pty, &group, 4);
    assert_eq!(commits(&topic, &group, 1), [None]);

    pty.press(&format!(":read {}\r:redrive\r\t\t\tr\r", letters.name));
    confirm(&mut pty, "yes", 5);
    pty.press(&format!(":read {}\r+k\t\tfresh\tsource=ops\r", topic.name));
    confirm(&mut pty, "yes", 6);
    pty.wait_for("fresh");
    let written = [original, value("fresh").key("k").header("source", "ops")];
    assert_eq!(contents(&topic, 0)[3..], written.each_ref().map(super::witness::content));
}

#[test]
#[ignore = "needs Kafka"]
fn only_the_record_that_was_on_screen_is_skipped() {
    let topic = Topic::new("unseen", 1);
    let group = lab::unique("unseen");
    topic.produce(["first-value", "second-value", "third-value"].map(value));
    topic.commit(&group, &[(0, 0)]);
    let klane = lab::klane();
    let mut pty = klane.on_terminal(&["--writable"]);
    pty.wait_for("brokers");
    pty.press(&format!(":blockage {} 0 {group}\r", topic.name));
    pty.wait_for("first-value");
    pty.press("W");
    pty.wait_for("Each shows its plan");

    topic.commit(&group, &[(0, 1)]);
    pty.press("gs");
    pty.wait_for("Look at that record");
    assert_eq!(commits(&topic, &group, 1), [Some(1)]);

    pty.press("\x1b");
    pty.wait_for("The commit has moved to 1");
    pty.press(":reload\r");
    pty.wait_for("second-value");
    pty.press("Wgs");
    confirm(&mut pty, "yes", 1);
    assert_eq!(commits(&topic, &group, 1), [Some(2)]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_topic_is_created_widened_and_deleted() {
    let name = lab::unique("mend-new");
    let klane = lab::klane();
    let mut pty = klane.on_terminal(&["--writable"]);
    pty.wait_for("brokers");
    pty.press(&format!("+{name}\t2\r"));
    confirm(&mut pty, "yes", 1);
    assert_eq!(wire::partitions(&lab::bootstrap(), &name), 2);
    // The palette refuses a topic that the projection lacks, so this also shows that it is not stale.
    pty.press(&format!(":topic {name}\r+3\r"));
    confirm(&mut pty, "yes", 2);
    assert_eq!(wire::partitions(&lab::bootstrap(), &name), 3);
    pty.press(":set-config\rsegment.ms\t9000000\r");
    confirm(&mut pty, "yes", 3);
    pty.press("c");
    pty.wait_for("9000000");
    pty.press(":delete-topic\r");
    confirm(&mut pty, &name, 4);
    eventually("it is gone", || (!lab::topic_names().contains(&name)).then_some(()));
}
