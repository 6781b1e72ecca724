//! `klane serve` on real Kafka.

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::http::{Server, column};
use crate::support::lab::{self, Topic, value};

fn names(list: &Value, name: &str) -> bool {
    list.as_array().is_some_and(|list| list.contains(&json!(name)))
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn records_are_paged_searched_exported_and_followed() {
    let topic = Topic::new("served", 3);
    let klane = lab::klane();
    topic
        .produce((0..30).map(|id| value(format!(r#"{{"id":{id}}}"#)).to(id % 3).at(1_700_000_000_000 + i64::from(id))));
    let server = Server::start(&klane, &[]);
    let path = format!("topics/{}", topic.name);
    let ids =
        |page: &Value| Vec::from_iter(column(&page["records"], "value").iter().map(|it| it["id"].as_i64().unwrap()));

    let mut seen = Vec::new();
    let mut page = server.get(&format!("{path}/records?limit=7"));
    while let Some(next) = page["summary"]["next"].as_str() {
        seen.extend(ids(&page));
        page = server.get(&format!("{path}/records?limit=7&cursor={next}"));
    }
    assert_eq!([seen, ids(&page)].concat(), Vec::from_iter((0..30).rev()));
    let back = format!("{path}/records?limit=7&cursor={}", page["summary"]["prev"].as_str().unwrap());
    assert_eq!(ids(&server.get(&back)), [8, 7, 6, 5, 4, 3, 2]);
    assert_eq!(ids(&server.get(&format!("{path}/search?query=id%3E26&oldest=true"))), [27, 28, 29]);
    assert_eq!(ids(&server.get(&format!("trace?value=17&topics={}", topic.name))), [17]);
    assert_eq!(server.text(&format!("{path}/export")).lines().count(), 31);

    let mut tail = server.events(&format!("{path}/tail?last=1&query=id%3E20"));
    assert_eq!(ids(&tail.until("frame", |_| true)), [29]);
    topic.produce([value(r#"{"id":1}"#), value(r#"{"id":99,"note":"\n\nevent: error\n"}"#)]);
    assert_eq!(ids(&tail.until("frame", |frame| frame["records"] != json!([]))), [99]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn commits_name_what_changed_and_a_group_that_is_asked_for_is_read_often() {
    let periods = "topology_period = '1s'\nend_offsets_period = '300ms'\noffsets_period = '300ms'";
    let klane = lab::klane().config(&format!("[tuning]\n{periods}\nidle_offsets_period = '1h'"));
    let server = Server::start(&klane, &[]);
    let mut updates = server.events("updates");
    assert_eq!(updates.until("resync", |_| true)["reason"], "start");

    let topic = Topic::new("updated", 1);
    let group = lab::unique("updated");
    updates.until("commit", |it| it["lane"] == "topology" && names(&it["topics"], &topic.name));
    topic.produce((0..10).map(|number| value(number.to_string())));
    topic.commit(&group, &[(0, 3)]);
    server.once(&format!("groups/{group}"), |it| it["lag"] == 7);
    updates.until("commit", |it| it["lane"] == "offsets" && names(&it["groups"], &group));
    let still = updates.until("commit", |it| it["lane"] == "offsets" && !names(&it["groups"], &group));
    assert_eq!(still["health"]["name"], "offsets");

    topic.commit(&group, &[(0, 8)]);
    server.once(&format!("groups/{group}"), |it| it["lag"] == 2);
    let labels = format!(r#"{{cluster="default",group="{group}"}}"#);
    assert_eq!(server.metric(&format!("klane_group_lag{labels}")), Some(2.0));
    eventually("its lag is known as time", || server.metric(&format!("klane_group_lag_seconds{labels}")));
    assert_eq!(column(&server.get(&format!("groups?topic={}", topic.name)), "name"), [json!(group)]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn what_the_login_may_not_see_is_refused_and_not_empty() {
    let topic = Topic::new("served-guarded", 1);
    let klane = lab::klane_as_reader();
    let server = Server::start(&klane, &[]);
    server.once("lanes", |lanes| lanes[6]["state"] == "denied");
    server.refuses("acls", 403, "denied", "Describe");
    server.refuses(&format!("topics/{}/records", topic.name), 403, "denied", "Describe");
}
