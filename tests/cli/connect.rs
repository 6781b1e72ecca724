//! Kafka Connect when it is absent, down, old or rebalancing. tests/kafka has the tests on a real worker.

mod stub;

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::klane::{Demo, Klane};
use stub::{Worker, refusal};

const SKIP: [&str; 10] = ["skip", "connector", "sink", "orders", "0", "--offset", "20000", "--watch", "0s", "--yes"];

fn klane(demo: &Demo, url: &str) -> Klane {
    Klane::new(&["-b", &demo.bootstrap, "--connect", url, "--writable"])
}

/// It is kept, so that no other test's server gets its port. It accepts connections, and answers none.
fn silent_worker() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

fn setting(connector: &Value, name: &str) -> Value {
    connector["config"].as_array().unwrap().iter().find(|setting| setting["name"] == name).unwrap()["value"].clone()
}

#[test]
fn with_no_connect_nothing_speaks_of_it() {
    let demo = Demo::start();
    let klane = demo.klane();
    for command in [&["lanes"][..], &["topic", "orders"], &["check", "--watch", "1s"]] {
        let run = klane.run(command);
        assert!(!format!("{run:?}").contains("connector") && !run.stdout.contains("\"connect\""), "{run:?}");
    }
    klane.run(&["connectors"]).fails("no_connect", &["--connect URL"]);
    klane.run(&["pause", "connector", "a", "--dry-run"]).fails("no_connect", &[]);
    klane.run(&["skip", "connector", "orders", "0", "--dry-run"]).fails("not_found", &["the group `connector`"]);
}

#[test]
fn the_demo_has_connectors_and_hides_their_secrets() {
    let demo = Demo::start();
    let klane = klane(&demo, &format!("{}/connect", demo.server.line()));
    let listed = klane.ok(&["connectors"]);
    assert_eq!(listed.column("topics"), [json!(["customers"]), json!(["orders"])]);
    assert!(listed.rows()[1]["lag"].is_u64());
    let source = klane.ok(&["connector", "customers-cdc"]).row();
    assert_eq!(setting(&source, "connection.url"), "jdbc:postgresql://db:5432/shop?user=cdc&password=(hidden)");
    klane.run(&["connector", "order-mail"]).fails("not_found", &["Did you mean `order-mails`?"]);
}

#[test]
fn a_connect_cluster_that_is_down_fails_alone() {
    let demo = Demo::start();
    let (up, also_up) = (Worker::sound(), Worker::sound());
    let down = Worker::start(|_, _| refusal(500, "it quotes open sesame"));
    let entry = |connect: String| {
        Klane::new(&["--writable"]).config(&format!("[clusters.shop]\nbootstrap = '{}'\n{connect}", demo.bootstrap))
    };
    let klane = entry(format!("connect = {{ a = '{}', b = '{}', c = '{}' }}", up.url, also_up.url, down.url));
    let listed = klane.run(&["connectors"]).exits(3);
    assert_eq!(listed.column("id"), ["a/sink", "b/sink"]);
    assert_eq!(listed.warning("connect"), "Kafka Connect (c) answered 500");
    klane.ok(&["connector", "b/sink"]);
    klane.run(&["connector", "sink"]).fails("usage", &["`a/sink`, `b/sink`"]);
    klane.ok(&["pause", "connector", "b/sink", "--yes"]);
    assert_eq!((up.state_and_commit().0, also_up.state_and_commit().0), ("RUNNING", "PAUSED"));

    klane.ok(&["topic", "payments", "--connect", "c"]).warning("connect");
    let check = klane.run(&["check", "--watch", "1s", "--connect", "c"]).exits(3);
    assert!(check.summary()["unseen"].to_string().contains("connectors: Kafka Connect (c)"));
    let of_group = klane.run(&["check", "mailer", "--watch", "1s", "--connect", "c"]);
    assert!(!of_group.stderr.contains("Kafka Connect"), "{of_group:?}");
}

#[test]
fn connectors_are_listed_while_kafka_is_down_or_one_worker_is() {
    let worker = Worker::sound();
    let (listener, silent) = silent_worker();
    let no_kafka = listener.local_addr().unwrap().to_string();
    let klane = Klane::new(&["-b", &no_kafka, "--connect", &format!("{silent},{}", worker.url)]);
    let row = klane.config("[tuning]\nrequest_timeout = '2s'").run(&["connectors"]).exits(3).row();
    assert_eq!((&row["state"], &row["lag"]), (&json!("running"), &Value::Null));
}

#[test]
fn a_login_is_sent_and_a_refusal_names_it() {
    let demo = Demo::start();
    let worker = Worker::start(|request, _| match request.authorization.as_deref() {
        Some("Basic YTpwQHNz") => None,
        _ => refusal(401, "no"),
    });
    klane(&demo, &worker.url).run(&["connectors"]).fails("login", &["wants a login"]);
    let wrong = klane(&demo, &worker.url.replace("//", "//a:wrong@")).run(&["connectors"]).fails("login", &["refused"]);
    assert!(!wrong.stderr.contains("wrong"));
    klane(&demo, &worker.url.replace("//", "//a:p%40ss@")).ok(&["connectors"]);
}

#[test]
fn a_rebalance_is_waited_out_and_a_task_left_with_no_worker_is_a_finding() {
    let demo = Demo::start();
    let mut requests = 0;
    let worker = Worker::start(move |_, _| {
        requests += 1;
        refusal(409, "rebalance").filter(|_| requests % 3 == 0)
    });
    let klane = klane(&demo, &worker.url);
    klane.ok(&["pause", "connector", "sink", "--yes"]);
    klane.ok(&["undo", "--yes"]);
    assert_eq!(worker.state_and_commit().0, "RUNNING");

    worker.sink.lock().unwrap().state = "UNASSIGNED";
    let unsure = klane.run(&["check", "--watch", "1s", "--patience", "1h"]).exits(3);
    assert!(unsure.stderr.contains("still assigning sink") && !unsure.stdout.contains("connector-"), "{unsure:?}");
    let sure = klane.run(&["check", "--watch", "2s", "--patience", "1s"]);
    assert!(sure.column("kind").contains(&json!("connector-unassigned")), "{sure:?}");
}

#[test]
fn an_old_worker_is_read_piece_by_piece_and_gets_its_secrets_back_whole() {
    let demo = Demo::start();
    let worker = Worker::start(|request, _| match request.line.as_str() {
        line if line.contains("expand") => Some((200, json!(["sink"]))),
        "GET /connector-plugins/Sink/config" | "GET /connectors/sink/offsets" => refusal(404, "HTTP 404 Not Found"),
        _ => None,
    });
    let klane = klane(&demo, &worker.url);
    let shown = klane.ok(&["connector", "sink"]).row();
    assert_eq!([setting(&shown, "phrase"), setting(&shown, "size")], ["(hidden)", "1"]);
    klane.run(&SKIP).fails("unsupported", &["Kafka 3.6"]);

    let original = worker.sink.lock().unwrap().config.clone();
    klane.ok(&["set", "connector", "sink", "size=2", "more=3", "--yes"]);
    assert_eq!(worker.sink.lock().unwrap().config["size"], "2");
    klane.ok(&["undo", "--yes"]);
    assert_eq!(worker.sink.lock().unwrap().config, original);

    // As a hosted service answers.
    worker.sink.lock().unwrap().config["phrase"] = json!("****************");
    klane.run(&["set", "connector", "sink", "size=2", "--yes"]).fails("refused", &["hides `phrase`"]);
    assert_eq!(worker.sink.lock().unwrap().config["size"], "1");
}

#[test]
fn the_connectors_of_another_kafka_cluster_are_shown_but_not_changed() {
    let demo = Demo::start();
    let worker =
        Worker::start(|request, _| (request.line == "GET /").then(|| (200, json!({"kafka_cluster_id": "other"}))));
    let klane = klane(&demo, &worker.url);
    let row = klane.ok(&["connectors"]).row();
    assert_eq!((&row["other_cluster"], &row["lag"]), (&json!(true), &Value::Null));
    assert_eq!(klane.ok(&["topic", "orders"]).row()["connectors"], json!([]));
    klane.run(&["pause", "connector", "sink", "--yes"]).fails("wrong_cluster", &["other"]);
}

#[test]
fn nothing_is_sent_without_writable() {
    let demo = Demo::start();
    let worker = Worker::sound();
    let klane = Klane::new(&["-b", &demo.bootstrap, "--connect", &worker.url]);
    klane.run(&SKIP).fails("read_only", &[]);
    klane.ok(&[&SKIP[..], &["--dry-run"]].concat());
    assert_eq!(worker.state_and_commit(), ("RUNNING", 20_000));
}

#[test]
fn a_skip_that_fails_or_is_interrupted_resumes_its_connector() {
    let demo = Demo::start();
    let commits_as_it_stops = Worker::start(|request, sink| {
        sink.commit += i64::from(request.line.ends_with("/stop")) * 5;
        None
    });
    klane(&demo, &commits_as_it_stops.url).run(&SKIP).fails("moved", &["is 20005, not 20000"]);
    assert_eq!(commits_as_it_stops.state_and_commit(), ("RUNNING", 20_005));

    let times_out =
        Worker::start(|request, _| refusal(500, "Request timed out").filter(|_| request.line.starts_with("PATCH")));
    klane(&demo, &times_out.url).run(&SKIP).exits(3).warning("unknown_outcome");
    assert_eq!(times_out.state_and_commit(), ("RUNNING", 20_000));

    let slow_to_stop = Worker::start(|request, sink| {
        let stopping = json!({"connector": {"state": "STOPPED"}, "tasks": [{"id": 0, "state": "RUNNING"}]});
        (sink.state == "STOPPED" && request.line.ends_with("/status")).then_some((200, stopping))
    });
    let until_stopped = || eventually("it stops", || (slow_to_stop.state_and_commit().0 == "STOPPED").then_some(()));
    let klane = klane(&demo, &slow_to_stop.url);
    let running = klane.spawn(&SKIP);
    until_stopped();
    running.signal(rustix::process::Signal::INT);
    running.finish().exits(130);
    assert_eq!(slow_to_stop.state_and_commit(), ("RUNNING", 20_000));

    // After a crash, the journal knows what is owed.
    let running = klane.spawn(&SKIP);
    until_stopped();
    drop(running);
    klane.ok(&["undo", "--yes"]);
    assert_eq!(slow_to_stop.state_and_commit(), ("RUNNING", 20_000));
}
