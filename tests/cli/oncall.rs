//! The demo's incident, solved headless.

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::klane::Demo;

#[test]
fn a_check_finds_what_is_wrong_with_the_shop_and_nothing_else() {
    let demo = Demo::start();
    let klane = demo.klane();
    // On a busy machine one watch may see too few commits.
    let run = eventually("the groups are judged", || {
        let run = klane.run(&["check"]).exits(1);
        let kinds = run.column("kind");
        (kinds.contains(&json!("stuck")) && kinds.contains(&json!("falling-behind"))).then_some(run)
    });
    let whose = |row: &Value| json!([row["kind"], if row["group"].is_null() { &row["topic"] } else { &row["group"] }]);
    let expected = json!([
        ["stuck", "fraud-check"],
        ["falling-behind", "billing"],
        ["dead-letters", "orders.dlq"],
        ["under-replicated", "clicks"],
        ["no-members", "analytics"]
    ]);
    assert_eq!(Value::from_iter(run.rows().iter().map(whose)), expected);
    let stuck = &run.rows()[0];
    assert_eq!(
        json!([stuck["partition"], stuck["since"]["exact"], stuck["since"]["source"]]),
        json!([3, true, "__consumer_offsets"])
    );
    assert_eq!(json!([run.summary()["complete"], run.summary()["findings"]]), json!([true, 5]));

    assert_eq!(klane.ok(&["check", "mailer"]).stdout, "");
    assert_eq!(klane.ok(&["check", "analytics", "--ignore", "no-members"]).stdout, "");
    klane.run(&["check", "mailor"]).fails("not_found", &["`mailer`"]);
    klane.run(&["check", "--watch", "0s"]).fails("usage", &["from 1s"]);
}

#[test]
fn one_read_shows_the_stuck_group_and_passes_none_that_lags() {
    let demo = Demo::start();
    let groups = demo.klane().ok(&["groups"]);
    assert_eq!(groups.column("name"), ["analytics", "billing", "fraud-check", "mailer"]);
    assert_eq!(groups.column("progress")[..3], [Value::Null, json!("undecided"), json!("stuck")]);
}

#[test]
fn the_blockage_is_the_malformed_order_and_only_the_stuck_group_has_not_passed_it() {
    let demo = Demo::start();
    let klane = demo.klane();
    let row = klane.ok(&["blockage", "fraud-check", "--watch", "1s"]).row();
    assert_eq!(json!([row["partition"], row["committed"], row["record"]["key"]]), json!([3, 20880, "ord-350563"]));
    assert_eq!(json!([row["parse_error"]["field"], row["compared"], row["ahead"]]), json!(["amount", 50, []]));
    let at = row["parse_error"]["byte"].as_u64().unwrap() as usize;
    assert_eq!(&row["record"]["value"].as_str().unwrap()[at - 1..at], ",");
    assert!(row["behind_ms"].as_u64() > Some(700_000) && row["ahead_read"].as_u64() > Some(1000), "{row}");

    let readers = klane.ok(&["readers", "orders", "3", "20880"]);
    assert_eq!(readers.column("group"), ["analytics", "billing", "fraud-check", "mailer"]);
    assert_eq!(readers.column("past"), [true, true, false, true]);
    klane.run(&["readers", "orders", "12", "0"]).fails("not_found", &["0 to 11"]);
    klane.run(&["blockage", "analytics", "orders", "11", "--watch", "1s"]).fails("not_found", &["no commit"]);
}
