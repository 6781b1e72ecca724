//! The dead letters that Kafka and its frameworks really wrote, as `lab/record-fixtures` recorded them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::witness::{change, records};
use crate::support::lab::{self, Sent, Topic, value};

#[derive(Deserialize)]
struct Recorded {
    case: String,
    /// The topic, partition and offset of the record that failed.
    sent_to: (String, i32, i64),
    /// `None` if the dead letter has no copy of it.
    value: Option<String>,
    /// How often the listener was called.
    deliveries: Option<i64>,
    /// The values are in base64.
    headers: Vec<(String, String)>,
}

fn recorded() -> Vec<Recorded> {
    let is_special = |letter: &Recorded| matches!(letter.case.as_str(), "share-group-bare" | "smallrye-after-spring");
    all_recorded().into_iter().filter(|letter| !is_special(letter)).collect()
}

fn all_recorded() -> Vec<Recorded> {
    include_str!("../../fixtures/dead-letters.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Recorded {
    /// Tests share a cluster, so `home` takes the place of the topic in which it failed.
    fn letter(&self, home: &str) -> Sent {
        let copy = self.value.as_ref().map_or(Sent { value: None, ..value("") }, |_| value(&self.case).key("k-1"));
        self.headers.iter().fold(copy, |sent, (name, encoded)| {
            let bytes = BASE64_STANDARD.decode(encoded).unwrap();
            sent.header(name, if bytes == self.sent_to.0.as_bytes() { home.as_bytes() } else { &bytes })
        })
    }
}

fn header_names(sent: &Sent) -> Vec<&str> {
    sent.headers.iter().map(|(name, _)| name.as_str()).collect()
}

#[test]
#[ignore = "needs Kafka"]
fn each_is_read_as_its_latest_failure() {
    let dead = Topic::new("recorded", 1);
    let klane = lab::klane();
    let all = recorded();
    dead.produce(all.iter().map(|it| it.letter(&it.sent_to.0)));
    let cases = |query: &str| klane.run(&["search", &dead.name, query]).column("value");
    for Recorded { case, sent_to: (topic, partition, offset), deliveries, .. } in &all {
        let source = if case == "share-group" { case } else { case.split('-').next().unwrap() };
        let mut query = format!("@dead.source={source} @dead.topic={topic} @dead.partition={partition}");
        // Retry topics leave the origin that a resent record brings as it is.
        query += &format!(" @dead.offset={}", if case.contains("resent") { 0 } else { *offset });
        query += match source {
            _ if case.ends_with("bad-key") => " @dead.cause=java.lang.IllegalArgumentException",
            "share-group" => r#" @dead.group=jobs-workers @dead.attempts=1 @dead.pattern="Offset rejected by client.""#,
            "smallrye" => " @dead.exception~ProcessingException @dead.cause~InvocationTargetException",
            "connect" => " @dead.cause~JsonParseException @dead.stage=VALUE_CONVERTER",
            _ => r#" @dead.cause=java.util.NoSuchElementException @dead.pattern="No customer #""#,
        };
        query += &match (case.as_str(), deliveries) {
            // It came with the three attempts of its first round.
            ("spring-retries-resent", Some(deliveries)) => format!(" @dead.attempts={}", 3 + deliveries),
            (case, Some(deliveries)) if case.starts_with(&format!("{source}-retries")) => {
                format!(" @dead.attempts={deliveries}")
            }
            (_, Some(_)) if source == "spring" => " not @dead.attempts=* @dead.group=billing".to_owned(),
            _ => String::new(),
        };
        assert!(cases(&query).contains(&json!(case)), "{case}: {query}");
    }
    assert!(cases("@dead.group=ledger").contains(&json!("spring-retries")));
    assert!(cases("@dead.group=billing @dead.topic=payments").is_empty());
    assert_eq!(cases("@dead.connector=audit-sink"), ["connect-twice"]);
}

#[test]
#[ignore = "needs Kafka"]
fn each_is_redriven_to_where_it_last_failed_with_its_retries_and_is_then_traced_as_resent() {
    let home = Topic::new("home", 2);
    let dead = Topic::new("recorded", 1);
    let klane = lab::klane();
    let all = recorded();
    let deliveries = |case: &str| all.iter().find(|it| it.case == case).unwrap().deliveries;
    // What Spring did with a resent record, with its retry headers and without.
    assert_eq!(["spring-retries-resent", "spring-retries-resent-afresh"].map(deliveries), [Some(1), Some(3)]);
    let letters: Vec<Sent> = all.iter().map(|it| it.letter(&home.name).at(1_700_000_000_000)).collect();
    dead.produce(letters.clone());

    change(&klane, &format!("redrive {}", dead.name)).exits(0);
    change(&klane, &format!("redrive {} --again --strip-error-headers", dead.name)).exits(0);
    let arrived = records(&home, 1);
    assert_eq!(arrived.len(), 2 * letters.len());
    for ((letter, kept), stripped) in letters.iter().zip(&arrived).zip(&arrived[letters.len()..]) {
        let mut expected = letter.headers.clone();
        let of_smallrye =
            |name: &str| name.starts_with("delayed-retry-") && (name.ends_with("count") || name.ends_with("stamp"));
        expected.retain(|(name, _)| !name.starts_with("retry_topic-") && !of_smallrye(name));
        // A share group does not copy the record's own headers.
        let own = if letter.headers[0].0.starts_with("__dlq") { vec![] } else { vec!["trace"] };
        assert_eq!((&kept.headers, header_names(stripped)), (&expected, own));
    }

    let other = Topic::new("elsewhere", 1);
    change(&klane, &format!("redrive {} afresh --again --to {}", dead.name, other.name)).exits(0);
    let topics = [&dead, &home, &other].map(|topic| topic.name.as_str()).join(",");
    let hops = klane.ok(&["trace", "spring-retries-resent-afresh", &topics]).rows();
    let story = |hop: &Value| json!([hop["topic"], hop["dead_letter"].is_string(), hop["resent"]]);
    let expected = [(&dead, true, false), (&home, false, true), (&home, false, false), (&other, false, true)];
    assert_eq!(
        Vec::from_iter(hops.iter().map(story)),
        expected.map(|(topic, dead, resent)| json!([topic.name, dead, resent]))
    );
    let table = klane.ok(&["trace", "spring-retries-resent-afresh", &topics, "-o", "table"]).stdout;
    assert_eq!([table.matches("dead letter:").count(), table.matches("resent:").count()], [1, 2], "{table}");
}

#[test]
#[ignore = "needs Kafka"]
fn a_letter_with_no_copy_leads_to_its_original_and_is_not_sent_as_a_tombstone() {
    let home = Topic::new("tickets", 2);
    home.produce(["first", "second"].map(|text| value(text).key("k-1").to(1)));
    let dead = Topic::new(&format!("{}-dlt", home.name), 1);
    let all = all_recorded();
    let letter = |case: &str| all.iter().find(|letter| letter.case == case).unwrap().letter(&home.name);
    let klane = lab::klane();
    dead.produce([letter("share-group-bare")]);
    change(&klane, &format!("redrive {}", dead.name)).fails("usage", &["no key or value", "klane resend"]);

    // Only its topic's name shows that this one failed in SmallRye last.
    dead.produce([letter("smallrye-after-spring")]);
    for (offset, expected) in [("0", "first"), ("1", "second")] {
        let original = klane.ok(&["original", &dead.name, "0", offset]);
        assert_eq!((&original.row()["value"], original.messages("warning")), (&json!(expected), vec![]));
    }
    let notes = change(&klane, &format!("redrive {}", dead.name)).exits(3).row()["notes"].to_string();
    assert!(notes.contains("1 record with no copy of what failed"), "{notes}");
    assert_eq!(records(&home, 1).pop().unwrap().value, Some("smallrye-after-spring".into()));
    assert_eq!(home.end(1), 3);
}
