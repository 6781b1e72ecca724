//! The shapes of output, and exit codes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::klane::{Demo, Klane};

#[track_caller]
fn assert_has(row: &Value, fields: &[&str]) {
    for field in fields {
        assert!(row.get(field).is_some(), "{field} is missing from {row}");
    }
}

#[test]
fn lists_have_the_fields_that_scripts_rely_on() {
    let demo = Demo::start();
    let klane = demo.klane();
    let topics = klane.ok(&["topics"]).rows();
    let orders = topics.iter().find(|row| row["name"] == "orders").unwrap();
    assert_has(orders, &["partitions", "records", "rate", "size", "partial"]);
    assert_eq!((orders["records"].is_u64(), &orders["rate"], &orders["partial"]), (true, &Value::Null, &json!(false)));
    assert!(klane.ok(&["topic", "clicks", "--rate-over", "200ms"]).row()["rate"].as_f64() > Some(0.0));
    assert_eq!(klane.ok(&["brokers"]).column("id"), [1, 2, 3]);

    let lanes = klane.ok(&["lanes"]).rows();
    assert_has(&lanes[0], &["error", "age_ms", "duration_ms"]);
    assert!(
        lanes
            .iter()
            .zip(["topology", "watermarks", "offsets"])
            .all(|(lane, name)| lane["name"] == name && lane["state"] == "ok")
    );

    let billing = klane.ok(&["group", "billing"]).row();
    assert_has(&billing["partitions"][0], &["topic", "partition", "committed", "start", "end", "lag"]);
    let lags = billing["partitions"].as_array().unwrap().iter().map(|partition| partition["lag"].as_u64().unwrap());
    assert_eq!((billing["lag"].as_u64(), billing["members"].is_array()), (Some(lags.sum()), true));
    let analytics = klane.ok(&["groups"]).rows().into_iter().find(|row| row["name"] == "analytics").unwrap();
    assert_eq!(json!([analytics["state"], analytics["partial"]]), json!(["Empty", true]));
}

#[test]
fn a_page_is_fifty_records_newest_first_and_get_gives_the_same_record() {
    let demo = Demo::start();
    let page = demo.klane().ok(&["read", "orders"]);
    let times: Vec<i64> = page.column("timestamp").iter().map(|time| time.as_i64().unwrap()).collect();
    assert!(times.len() == 50 && times.is_sorted_by(|a, b| a >= b), "{times:?}");
    assert_has(&page.summary(), &["complete", "limited", "records", "scanned", "indexed", "gaps", "next", "prev"]);

    let (partition, offset) = page.places()[7];
    assert_eq!(demo.klane().ok(&["get", "orders", &partition.to_string(), &offset.to_string()]).row(), page.rows()[7]);
}

#[test]
fn finding_nothing_is_1_for_a_search_and_0_for_a_read() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["search", "orders.dlq", "no-such-text"]).exits(1);
    assert_eq!(klane.run(&["search", "orders.dlq", "--text", "a (", "--count"]).exits(1).row(), json!({"count": 0}));
    klane.run(&["get", "orders", "0", "999999999999"]).exits(1);
    assert_eq!(klane.ok(&["read", "orders.dlq", "no-such-text"]).stdout, "");
    assert_eq!(klane.ok(&["export", "orders.dlq", "no-such-text"]).stdout, "");
}

#[test]
fn a_mistyped_field_is_named_with_its_near_miss() {
    let demo = Demo::start();
    let run = demo.klane().run(&["search", "orders", "stauts=PAID", "--since", "-1m"]).exits(1);
    assert!(run.warning("unknown_field").contains("status"));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let demo = Demo::start();
    let klane = demo.klane();
    // The second has nothing more to write for a long time.
    for arguments in [&["export", "orders"][..], &["tail", "orders", "@offset<=1", "-p", "0", "--last", "1"]] {
        let mut child = klane.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(child.stdout.take().unwrap()).lines().next().is_some());
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && stderr.lines().all(|line| line.contains("progress")), "{stderr}");
    }
}

#[test]
fn the_terminal_ui_needs_a_terminal() {
    for arguments in [&["-b", "127.0.0.1:1"][..], &["demo"]] {
        assert!(Klane::new(&[]).run(arguments).exits(2).stderr.contains("ssh -t"));
    }
}

#[test]
fn the_log_is_private_and_holds_no_password() {
    use std::os::unix::fs::PermissionsExt;
    let demo = Demo::start();
    let klane = demo.klane();
    let mut command = klane.command(&["tail", "orders", "-n", "1", "-X", "sasl.password=hunter2", "-X", "debug=all"]);
    assert!(command.env("KLANE_LOG", "trace").output().unwrap().status.success());
    let log = std::fs::read_dir(klane.data_dir().join("logs")).unwrap().next().unwrap().unwrap();
    let text = std::fs::read_to_string(log.path()).unwrap();
    assert!(text.contains("librdkafka") && !text.contains("hunter2"));
    assert_eq!(log.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
