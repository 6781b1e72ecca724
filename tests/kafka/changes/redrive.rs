use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use kafka_protocol::messages::ApiKey;
use rustix::process::Signal;
use serde_json::json;

use super::witness::{change, content, contents, dead_letter, words};
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};
use crate::support::{eventually, proxy};

#[test]
#[ignore = "needs Kafka"]
fn dead_letters_go_home_once_and_the_plan_names_who_will_see_them() {
    let home = Topic::new("home", 3);
    let dead = Topic::new("dead", 1);
    let group = lab::unique("g");
    let klane = lab::klane();
    home.commit(&group, &[(0, 0)]);
    let (original, spring) = dead_letter(&home, 2, 0);
    let connect = value("c").header("__connect.errors.topic", &home.name).header("__connect.errors.partition", "1");
    dead.produce([spring, connect.clone(), value("no origin")]);
    let redrive = |arguments| change(&klane, &format!("redrive {}{arguments}", dead.name)).exits(0).row();

    assert_eq!(redrive(" --dry-run")["groups"], json!([group]));
    redrive(" --record 0:0 --strip-error-headers");
    let second = redrive("");
    assert!(
        ["1 record sent by an earlier run", "1 record with no origin"].iter().all(|it| second.to_string().contains(it))
    );
    assert_eq!(redrive("")["steps"], json!([]));
    assert_eq!([contents(&home, 1), contents(&home, 2)], [[content(&connect)], [content(&original)]]);
    redrive(" @offset=1 --again");
    assert_eq!([0, 1, 2].map(|partition| home.end(partition)), [0, 2, 1]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_redrive_that_is_killed_with_a_batch_in_flight_resumes_with_no_loss_and_no_repeat() {
    for arrives in [true, false] {
        let home = Topic::new("home", 1);
        let dead = Topic::new("dead", 1);
        let klane = lab::klane();
        let (originals, letters): (Vec<_>, Vec<_>) = (0..50).map(|number| dead_letter(&home, 0, number)).unzip();
        dead.produce(letters);
        let batches = Arc::new(AtomicUsize::new(0));
        let meeting = Arc::new(Barrier::new(2));
        let relays = proxy::through(&super::gate::brokers(), |broker| {
            let batches = batches.clone();
            let meeting = meeting.clone();
            proxy::watching(broker, move |key| {
                let is_third = key == ApiKey::Produce && batches.fetch_add(1, SeqCst) == 2;
                if is_third {
                    meeting.wait();
                }
                !is_third || arrives
            })
        });
        let line = format!("redrive {} --strip-error-headers", dead.name);
        let first = klane.spawn(&words(&format!("{line} --rate 100 --writable --yes {}", relays.join(" "))));
        eventually("the third batch has left", || (batches.load(SeqCst) > 2).then_some(()));
        first.signal(Signal::STOP);
        meeting.wait();
        eventually("the broker has it", || (home.end(0) == if arrives { 30 } else { 20 }).then_some(()));
        drop(first);

        assert_eq!(klane.ok(&["journal"]).row()["state"], "unknown");
        assert!(change(&klane, &line).exits(0).stdout.contains("10 records in flight"));
        assert_eq!(contents(&home, 0), Vec::from_iter(originals.iter().map(content)), "arrives: {arrives}");
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_masked_record_is_sent_with_its_true_bytes_or_not_at_all() {
    let home = Topic::new("home", 1);
    let dead = Topic::new("dead", 1);
    let other = Topic::new("other", 1);
    let config = format!("[clusters.lab]\nbootstrap = '{}'\nmask = [{{ fields = 'email' }}]", lab::bootstrap());
    let klane = Klane::new(&[]).config(&config);
    let letter = lab::Sent { value: Some(br#"{"email": "ann@example.com"}"#.into()), ..dead_letter(&home, 0, 0).1 };
    dead.produce([letter.clone()]);
    klane.file("copy", klane.ok(&["export", &dead.name]).stdout);
    for line in ["produce TO --file copy", "resend FROM 0 0 --to TO", "redrive FROM --to TO"] {
        change(&klane, &line.replace("FROM", &dead.name).replace("TO", &other.name)).fails("masked", &[]);
    }
    assert!(!format!("{:?}", change(&klane, &format!("redrive {}", dead.name)).exits(0)).contains("ann@"));
    assert_eq!((contents(&home, 0), other.end(0)), (vec![content(&letter)], 0));
}
