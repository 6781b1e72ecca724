//! A `produce` that is interrupted, throttled, or denied idempotence.

use kafka_protocol::messages::ApiKey;
use rustix::process::Signal;

use super::witness::{change, contents, words};
use crate::support::klane::Klane;
use crate::support::lab::{self, Topic};
use crate::support::proxy;

#[test]
#[ignore = "needs Kafka"]
fn an_interrupted_produce_says_how_to_send_only_the_rest() {
    let topic = Topic::new("resumed", 3);
    let klane = lab::klane();
    // Lines repeat, and the second run has them in another order, as an export may.
    let mut lines: Vec<String> = (0..3000).map(|number| (number % 1000).to_string()).collect();
    let line = format!("produce {} --file lines --writable --yes", topic.name);
    let mut resume = String::new();
    for _ in 0..2 {
        klane.file("lines", lines.join("\n"));
        let running = klane.spawn(&words(&format!("{line} --rate 50{resume}")));
        running.message(|it| it["done"].as_u64() > Some(0));
        running.signal(Signal::INT);
        let report = running.finish().exits(130).row();
        resume = format!(" --resume {}", report["id"]);
        assert!(
            report["steps"].to_string().contains(&resume) && !report.to_string().contains("Run it again"),
            "{report}"
        );
        lines.reverse();
    }
    klane.ok(&words(&format!("{line}{resume}")));
    klane.run(&words(&format!("{line}{resume}"))).fails("not_found", &["left unfinished"]);
    let values = (0..3).flat_map(|partition| contents(&topic, partition));
    let mut written: Vec<_> = values.map(|record| String::from_utf8(record.1.unwrap()).unwrap()).collect();
    written.sort();
    lines.sort();
    assert_eq!(written, lines);
}

#[test]
#[ignore = "needs Kafka"]
fn a_quota_is_waited_for_and_named() {
    let topic = Topic::new("throttled", 1);
    let client = lab::unique("slow");
    let config = format!("[clusters.a]\nbootstrap = '{}'\n[tuning]\nrequest_timeout = '3s'", lab::bootstrap());
    let klane = Klane::new(&["-X", &format!("client.id={client}")]).config(&config);
    change(&lab::klane(), &format!("set quota --client-id {client} producer_byte_rate=30000")).exits(0);
    // Each takes a batch. The first earns a wait of about 6 s, which is longer than a request may take.
    klane.file("lines", format!("{}\n", "x".repeat(490_000)).repeat(2));
    let run = change(&klane, &format!("produce {} --file lines", topic.name));
    change(&lab::klane(), &format!("delete quota --client-id {client} producer_byte_rate")).exits(0);
    assert!(run.exits(0).stderr.contains("producer_byte_rate"));
    assert_eq!(topic.end(0), 2);
}

#[test]
#[ignore = "needs Kafka"]
fn a_broker_with_no_producer_ids_is_written_to_without_idempotence() {
    let topic = Topic::new("plain", 1);
    let brokers = [1, 2, 3].map(|broker| lab::listener(broker, 0)).join(",");
    let klane = Klane::behind(&brokers, |broker| proxy::lacking(broker, &[ApiKey::InitProducerId]));
    let run = change(&klane, &format!("produce {} --value v", topic.name)).exits(0);
    assert!(run.stderr.contains("without idempotence"), "{}", run.stderr);
    assert_eq!(contents(&topic, 0), [(None, Some(b"v".to_vec()), vec![])]);
}
