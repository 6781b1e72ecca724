//! Reads that are slowed, stopped and resumed, or sent to a near replica.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::{AlterClientQuotasRequest, ApiKey};
use rustix::process::Signal;

use crate::support::klane::Klane;
use crate::support::lab::{self, Topic, value};
use crate::support::{eventually, proxy, wire};

/// With `None`, it removes the quota.
fn set_quota(client: &str, bytes_per_second: Option<f64>) {
    let entity =
        EntityData::default().with_entity_type(wire::text("client-id")).with_entity_name(Some(wire::text(client)));
    let quota = OpData::default().with_key(wire::text("consumer_byte_rate")).with_remove(bytes_per_second.is_none());
    let entry = EntryData::default()
        .with_entity(vec![entity])
        .with_ops(vec![quota.with_value(bytes_per_second.unwrap_or(0.0))]);
    let reply = wire::ask(&lab::bootstrap(), 1, &AlterClientQuotasRequest::default().with_entries(vec![entry]));
    assert_eq!(reply.entries[0].error_code, 0);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_quota_is_waited_out_and_named() {
    let topic = Topic::placed("quota", &[&[1]]);
    let klane = lab::klane().config("tuning.consume_timeout = '2s'");
    topic.produce_by(&lab::producer(&[("batch.size", "20000")]), (0..1_500).map(|n| value(format!("{n:01000}"))));
    set_quota(&topic.name, Some(100_000.0));
    eventually("the broker has it", || klane.ok(&["quotas"]).stdout.contains(&topic.name).then_some(()));
    let run = klane.run(&["export", &topic.name, "-X", &format!("client.id={}", topic.name)]);
    set_quota(&topic.name, None);
    let run = run.exits(0);
    assert!(run.places().into_iter().eq((0..1_500).map(|offset| (0, offset))));
    assert!(run.warning("quota").contains("consumer_byte_rate"));
    assert!(run.messages("progress").iter().any(|progress| progress["waiting"] == "quota"), "{}", run.stderr);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn an_export_that_is_stopped_goes_on_from_its_cursor() {
    let topic = Topic::new("resumed", 3);
    let klane = lab::klane();
    topic.produce((0..3_000).map(|n| value(n.to_string()).to(n % 3)));
    // At this rate it would take ten minutes.
    let export = klane.spawn(&["export", &topic.name, "--max-rate", "5"]);
    let first = export.row();
    export.signal(Signal::INT);
    let stopped = export.finish().exits(130);
    let cursor = stopped.cursor("next").unwrap();
    let rest = klane.ok(&["export", &topic.name, "--cursor", &cursor]);
    let values = [vec![first["value"].clone()], stopped.column("value"), rest.column("value")].concat();
    let mut numbers = Vec::from_iter(values.iter().map(|text| text.as_str().unwrap().parse::<i32>().unwrap()));
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..3_000) && rest.rows().len() > 2_000);
    klane.run(&["export", &topic.name, "other", "--cursor", &cursor]).fails("bad_cursor", &["another query"]);

    let export = klane.spawn(&["export", &topic.name, "--max-rate=5", "--file=part.jsonl", "--allow-gaps"]);
    export.message(|progress| progress["matched"].as_u64() > Some(0));
    export.signal(Signal::INT);
    let rest = klane.ok(&["export", &topic.name, "--cursor", &export.finish().exits(130).cursor("next").unwrap()]);
    let kept = std::fs::read_to_string(klane.home().join("part.jsonl")).unwrap();
    assert_eq!(kept.lines().count() + rest.rows().len(), 3_000);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_replica_in_the_client_s_rack_is_read_and_the_leader_when_it_fails() {
    let topic = Topic::placed("racks", &[&[1, 2]]);
    topic.produce([value("near")]);
    let follower = lab::listener(2, 0);
    let served = Arc::new(AtomicUsize::new(0));
    let counted = served.clone();
    let relay = proxy::editing(&follower, move |key, reply| {
        counted.fetch_add(usize::from(key == ApiKey::Fetch && reply.windows(4).any(|it| it == b"near")), Relaxed);
    });
    let read = |relay: &str| {
        let map = format!("--broker-map={follower}={relay}");
        let run = Klane::at(&lab::bootstrap()).ok(&["export", &topic.name, "-X", "client.rack=rack-2", &map]);
        assert_eq!(run.row()["value"], "near");
    };
    eventually("the follower serves the record", || {
        read(&relay);
        (served.load(Relaxed) > 0).then_some(())
    });
    read(&proxy::dead_end());
}
