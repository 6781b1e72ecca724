use std::collections::HashSet;

use serde_json::Value;

use super::*;
use crate::projection::{COMMIT_LOG_TOPIC, commit_log_partition};

const OPENED: i64 = 1_800_000_000_123;

/// The records written in `minutes`, counted from the opening: timestamp and event.
fn written(shop: &Shop, topic: &str, minutes: std::ops::Range<i64>) -> Vec<(i64, Event)> {
    let (from, to) = (OPENED + minutes.start * MINUTE, OPENED + minutes.end * MINUTE);
    let partitions = shop.topic(topic).unwrap().partitions();
    partitions
        .flat_map(|log| {
            log.surviving(log.end_at(from)..log.end_at(to)).map(move |at| (log.timestamp(at), log.event(at)))
        })
        .collect()
}

fn json(event: &Event) -> Value {
    serde_json::from_slice(event.value.as_deref().unwrap()).unwrap()
}

#[test]
fn a_log_ends_at_the_present_and_its_timestamps_never_fall() {
    let shop = Shop::open(OPENED);
    for log in shop.topics.iter().filter(|topic| !topic.is_internal()).flat_map(|topic| topic.partitions()) {
        let held = log.offsets(OPENED);
        assert!(held.end - held.start > 100, "{}", log.topic.name);
        assert!(log.timestamp(held.end - 1) < OPENED && log.timestamp(held.end) >= OPENED);
        assert!((held.end - 100..held.end).map(|offset| log.timestamp(offset)).is_sorted());
    }
}

#[test]
fn seeking_finds_the_first_surviving_record_from_a_time() {
    let shop = Shop::open(OPENED);
    let log = shop.topic("customers").unwrap().partition(2).unwrap();
    for time in [0, OPENED - 100 * MINUTE, log.timestamp(3500), OPENED, i64::MAX] {
        let by_scan = log.surviving(log.offsets(OPENED)).find(|&offset| log.timestamp(offset) >= time);
        assert_eq!(log.seek(time, OPENED), by_scan);
    }
    let clicks = shop.topic("clicks").unwrap().partition(0).unwrap();
    assert!(clicks.offsets(OPENED).start > 0);
    assert_eq!(clicks.seek(0, OPENED), Some(clicks.offsets(OPENED).start));
}

#[test]
fn payments_shipments_and_dead_letters_follow_their_order() {
    let shop = Shop::open(OPENED);
    let orders = written(&shop, "orders", -22..-19);
    let orders: std::collections::HashMap<_, _> = orders.iter().map(|(at, event)| (&event.key, (at, event))).collect();
    for topic in ["payments", "shipments", "orders.dlq"] {
        let followers = written(&shop, topic, -21..-19);
        assert!(!followers.is_empty());
        for (at, event) in followers {
            let (ordered_at, order) = orders[&event.key];
            assert!(*ordered_at < at);
            assert_eq!(order.headers[0], event.headers[0], "the trace header");
            let cancelled = json(order)["status"] == "CANCELLED";
            match topic {
                "payments" => {
                    assert_eq!(json(&event)["status"] == "DECLINED", cancelled);
                    assert_eq!(json(&event)["amount"], json(order)["amount"]);
                }
                "shipments" => assert!(!cancelled && json(&event)["order_id"] == event.key),
                _ => assert!(cancelled),
            }
        }
    }
}

#[test]
fn the_warehouse_loses_paid_orders_for_one_city_and_ships_others_twice() {
    let shop = Shop::open(OPENED);
    let shipments = written(&shop, "shipments", -32..-27);
    let shipped: HashSet<&String> = shipments.iter().map(|(_, event)| &event.key).collect();
    assert!(shipped.len() < shipments.len());
    let orders = written(&shop, "orders", -32..-28);
    let lost = orders.iter().filter(|(_, order)| json(order)["status"] == "PAID" && !shipped.contains(&order.key));
    let cities: HashSet<String> = lost.map(|(_, order)| json(order)["shipping"]["city"].to_string()).collect();
    assert_eq!(cities, HashSet::from(["\"香港\"".to_owned()]));
}

#[test]
fn declined_cards_burst_during_the_outage() {
    let shop = Shop::open(OPENED);
    let declined = |minutes| {
        let orders = written(&shop, "orders", minutes);
        orders.iter().filter(|(_, order)| json(order)["note"] == "card declined by issuer").count()
    };
    let usual = declined(-4..0);
    let outage = declined(-22..-18);
    assert!(usual > 0 && outage > 10 * usual, "{usual} and {outage}");
}

#[test]
fn compaction_leaves_one_record_a_key_with_holes_and_tombstones() {
    let shop = Shop::open(OPENED);
    let cleaned = written(&shop, "customers", -200..-10);
    assert_eq!(cleaned.iter().map(|(_, event)| &event.key).collect::<HashSet<_>>().len(), cleaned.len());
    let offsets: i64 = shop.topic("customers").unwrap().partitions().map(|log| log.end_at(OPENED - 10 * MINUTE)).sum();
    assert!(offsets > 2 * cleaned.len() as i64);
    let (kept, tombstones): (Vec<_>, Vec<_>) = cleaned.iter().partition(|(_, event)| event.value.is_some());
    assert!(!tombstones.is_empty());
    assert!(kept.iter().any(|(_, event)| json(event)["id"].as_i64().unwrap() > 1 << 53));
}

#[test]
fn each_group_lags_in_its_own_way() {
    let shop = Shop::open(OPENED);
    let lag = |group, partition, minutes: i64| {
        let log = shop.topic("orders").unwrap().partition(partition).unwrap();
        let now = OPENED + minutes * MINUTE;
        shop.group(group).unwrap().committed(log, now).map(|committed| log.end_at(now) - committed)
    };
    assert!(matches!(lag("mailer", 3, 10), Some(0..=3)));
    assert!(lag("billing", 3, 0) > Some(100) && lag("billing", 3, 10) > lag("billing", 3, 0));
    assert!(matches!(lag("fraud-check", 2, 10), Some(0..=16)));
    assert!(lag("fraud-check", 3, 10) > lag("billing", 3, 10));
    assert!(lag("analytics", 0, 0) > Some(0));
    assert_eq!(lag("analytics", 11, 0), None);
}

#[test]
fn the_stuck_group_stands_at_a_paid_order_that_is_not_json_and_never_shipped() {
    let shop = Shop::open(OPENED);
    let log = shop.topic("orders").unwrap().partition(3).unwrap();
    let commit = shop.group("fraud-check").unwrap().committed(log, OPENED).unwrap();
    let order = log.event(commit);
    assert_eq!((commit, &*order.key, (OPENED - log.timestamp(commit)) / MINUTE), (20_880, "ord-350563", 12));
    assert!(serde_json::from_slice::<Value>(&order.value.unwrap()).is_err());
    let following = |topic| written(&shop, topic, -13..0).into_iter().find(|(_, event)| event.key == order.key);
    assert_eq!(json(&following("payments").unwrap().1)["status"], "AUTHORISED");
    assert!(following("shipments").is_none());
}

#[test]
fn a_dead_letter_holds_and_names_its_original() {
    let shop = Shop::open(OPENED);
    let letter = shop.topic("orders.dlq").unwrap().partition(0).unwrap().event(3);
    let number = |name: &str| {
        let (_, bytes) = letter.headers.iter().find(|header| header.0.ends_with(name)).unwrap();
        bytes.iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
    };
    let log = shop.topic("orders").unwrap().partition(number("partition") as i32).unwrap();
    let original = log.event(number("offset"));
    assert_eq!(log.timestamp(number("offset")), number("timestamp"));
    assert_eq!((&letter.key, &letter.value), (&original.key, &original.value));
    assert!(letter.headers.starts_with(&original.headers));
}

#[test]
fn the_commit_log_ends_with_what_each_group_has_committed() {
    let shop = Shop::open(OPENED);
    let logs = shop.topic(COMMIT_LOG_TOPIC).unwrap();
    let orders = shop.topic("orders").unwrap().partition(3).unwrap();
    for (group, now) in shop.groups.iter().flat_map(|group| [(group, OPENED), (group, OPENED + 90 * MINUTE)]) {
        let log = logs.partition(commit_log_partition(group.name, commits::PARTITIONS) as i32).unwrap();
        let end = log.end_at(now);
        assert!(log.timestamp(end - 1) < now && log.timestamp(end) >= now, "{}", group.name);
        let key = format!("{}\0\x06orders\0\0\0\x03", group.name);
        let last = (0..end).rev().map(|offset| log.event(offset)).find(|event| event.key.ends_with(&key)).unwrap();
        assert_eq!(last.value.unwrap()[2..10], group.committed(orders, now).unwrap().to_be_bytes());
    }
}
