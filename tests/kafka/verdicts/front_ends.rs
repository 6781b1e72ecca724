//! The same fault is put to the commands, HTTP, the metrics, MCP and the terminal UI, and all must say the same.

use std::io::{Seek, Write};
use std::process::Command;
use std::sync::LazyLock;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, OffsetFetchResponse};
use kafka_protocol::protocol::{Decodable, Encodable};
use serde_json::{Value, json};

use super::*;
use crate::mcp::client::Client;
use crate::support::http::Server;
use crate::support::proxy;

/// What a front end says of the topics, the groups and the findings.
#[derive(Debug, PartialEq)]
struct Said {
    has_all_topics: bool,
    has_all_groups: bool,
    has_judged_all: bool,
    undecided: usize,
}

const WHOLE: Said = Said { has_all_topics: true, has_all_groups: true, has_judged_all: true, undecided: 0 };
const UNJUDGED: Said = Said { has_judged_all: false, ..WHOLE };

fn count(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

fn commands(klane: &Klane) -> (Said, Value) {
    let is_whole = |command| match klane.run(&[command]) {
        run if run.status == Some(0) => true,
        run => run.exits(3).stderr.is_empty(),
    };
    let check = klane.run(&["check", "--watch", "1s"]);
    let mut summary = check.summary();
    let has_judged_all = summary["complete"] == true;
    check.exits(if has_judged_all { 0 } else { 3 });
    let undecided = count(&summary["undecided"]);
    let said =
        Said { has_all_topics: is_whole("topics"), has_all_groups: is_whole("groups"), has_judged_all, undecided };
    (said, summary["unseen"].take())
}

fn mcp(klane: &Klane) -> (Said, Value) {
    let client = Client::start(klane, &[]);
    let is_whole = |tool| client.call(tool, json!({}))["complete"] == true;
    let mut found = client.call("findings", json!({"watch_seconds": 1}));
    let has_judged_all = found["complete"] == true;
    let undecided = count(&found["untrusted_data"]["undecided"]);
    let said =
        Said { has_all_topics: is_whole("topics"), has_all_groups: is_whole("groups"), has_judged_all, undecided };
    (said, found["summary"]["unseen"].take())
}

fn http(server: &Server) -> (Said, Value) {
    let is_whole = |route| server.ask(route, &[]).headers().get("klane-complete").is_some_and(|it| it == "true");
    let mut found = server.once("findings", |_| true);
    let has_judged_all = found["complete"] == true;
    let undecided = count(&found["undecided"]);
    let said =
        Said { has_all_topics: is_whole("topics"), has_all_groups: is_whole("groups"), has_judged_all, undecided };
    (said, found["unseen"].take())
}

/// The samples, as the Prometheus project's parser reads them.
struct Samples(Vec<Value>);

impl Samples {
    fn of(server: &Server) -> Self {
        fn output(command: &mut Command) -> String {
            let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        }
        static PYTHON: LazyLock<String> =
            LazyLock::new(|| output(Command::new("bash").args(["lab/venv", "prometheus", "lab/prometheus.txt"])));
        let mut text = tempfile::tempfile().unwrap();
        text.write_all(server.text("/metrics?partitions").as_bytes()).and_then(|()| text.rewind()).unwrap();
        let lines = output(Command::new(PYTHON.trim()).arg("lab/read_metrics.py").stdin(text));
        Self(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    fn get(&self, gauge: &str, label: &str, value: &str) -> Option<f64> {
        self.0.iter().find(|it| it["name"] == format!("klane_{gauge}") && it["labels"][label] == value)?["value"]
            .as_f64()
    }

    fn said(&self) -> Said {
        let is_whole = |answer| self.get("complete", "answer", answer) == Some(1.0);
        assert_eq!(self.get("findings", "severity", "critical"), is_whole("findings").then_some(0.0));
        Said {
            has_all_topics: is_whole("topics"),
            has_all_groups: is_whole("groups"),
            has_judged_all: is_whole("findings"),
            undecided: self.get("undecided_groups", "cluster", "default").unwrap() as usize,
        }
    }
}

/// Home's two lists mark their upper edges, and the list of findings ends in what it has left open.
fn terminal_says(klane: &Klane, expected: &Said, unseen: &[&str]) {
    let mut pty = klane.on_terminal(&[]);
    pty.wait_for("2 Groups");
    pty.press("2a");
    pty.wait_for("2 Groups · all");
    pty.wait_until("Home agrees", |pty| {
        let screen = pty.screen().contents();
        let edges = screen.lines().find_map(|line| line.split_once("2 Groups"));
        let is_whole = |edge: &str| !edge.contains("partial") && !edge.contains("STALE");
        edges.is_some_and(|(topics, groups)| {
            (is_whole(topics), is_whole(groups)) == (expected.has_all_topics, expected.has_all_groups)
        }) && screen.contains("● stable") == (*expected == WHOLE)
    });
    pty.press("E");
    pty.wait_until("the findings agree", |pty| {
        let screen = pty.screen().contents();
        screen.contains("Nothing wrong was found")
            && screen.contains("so far") != expected.has_judged_all
            && screen.matches("Still being checked: ").count() == expected.undecided
            && screen.matches("Not checked: ").count() == unseen.len()
            && unseen.iter().all(|what| screen.contains(&format!("Not checked: {what}: ")))
    });
}

/// `unseen` names what could not be checked. Gives the metrics.
fn all_say(klane: &Klane, expected: Said, unseen: &[&str]) -> Samples {
    let agrees = |name: &str, ask: &dyn Fn() -> (Said, Value)| {
        eventually(&format!("{name} says {expected:?} and {unseen:?}"), || {
            let (said, lines) = ask();
            eprintln!("{name}: {said:?} {lines}");
            let subjects =
                lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap().split(": ").next().unwrap());
            (said == expected && subjects.eq(unseen.iter().copied())).then_some(())
        });
    };
    std::thread::scope(|scope| {
        scope.spawn(|| agrees("the commands", &|| commands(klane)));
        scope.spawn(|| agrees("MCP", &|| mcp(klane)));
        scope.spawn(|| terminal_says(klane, &expected, unseen));
        let server = Server::start(klane, &[]);
        agrees("HTTP", &|| http(&server));
        eventually("the metrics agree", || Some(Samples::of(&server)).filter(|samples| samples.said() == expected))
    })
}

/// A topic with a partition on broker 1 and one on broker 2, and a group that has read it all.
struct Shop {
    user: User,
    topic: Topic,
    group: String,
}

impl Shop {
    fn open(group: &str) -> Self {
        let shop = Self { user: User::new(), topic: Topic::placed("shop", &[&[1], &[2]]), group: lab::unique(group) };
        shop.user.may_use(&shop.topic).may_see(&shop.group);
        shop.topic.produce(hour_old(5, 2));
        shop.topic.commit(&shop.group, &[(0, 5), (1, 5)]);
        shop
    }

    fn member(&self) -> BaseConsumer {
        member(&self.group, &[&self.topic], &[])
    }

    fn gauge(&self, samples: &Samples, gauge: &str) -> Option<f64> {
        samples.get(gauge, "group", &self.group)
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_healthy_cluster_is_whole_and_any_name_survives_the_metrics() {
    let shop = Shop::open("a\"} 1\nklane_up{\\n東");
    let _member = shop.member();
    let samples = all_say(&shop.user.klane(&[]), WHOLE, &[]);
    let gauges = ["group_lag", "group_lag_partial", "group_lag_seconds", "group_partition_lag"];
    assert_eq!(gauges.map(|gauge| shop.gauge(&samples, gauge)), [Some(0.0); 4]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_hung_member_is_undecided() {
    let shop = Shop::open("hung");
    shop.topic.produce(hour_old(5, 1));
    let _member = shop.member();
    all_say(&shop.user.klane(&[]), Said { undecided: 1, ..UNJUDGED }, &[]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_login_with_no_rights_has_checked_nothing() {
    all_say(&User::new().klane(&[]), UNJUDGED, &["topics", "groups"]);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_topic_that_the_members_hold_and_the_login_cannot_see_makes_the_lag_partial() {
    let shop = Shop::open("two-topics");
    let hidden = Topic::new("hidden", 1);
    hidden.produce(hour_old(1_000, 1));
    hidden.commit(&shop.group, &[(0, 0)]);
    let _member = member(&shop.group, &[&shop.topic, &hidden], &[]);
    let klane = shop.user.klane(&[]);
    let samples = all_say(&klane, Said { has_all_groups: false, ..UNJUDGED }, &["lag"]);
    assert_eq!(["group_lag_partial", "group_lag_seconds"].map(|it| shop.gauge(&samples, it)), [Some(1.0), None]);
    let lag = klane.run(&["lag", &shop.group]).exits(3);
    assert_eq!(json!([lag.row()["lag"], lag.row()["partial"]]), json!([0, true]));
    assert!(lag.warning("denied").contains(&hidden.name));

    // A member goes on holding a topic that has been deleted, which hides nothing.
    hidden.delete();
    assert_eq!(lab::klane().ok(&["group", &shop.group]).row()["partial"], false);
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_leader_that_does_not_answer_leaves_no_zero_unmarked() {
    let shop = Shop::open("frozen");
    let _member = shop.member();
    let frozen = proxy::through(&lab::listener(2, SASL), |it| proxy::watching(it, |key| key != ApiKey::ListOffsets));
    let klane = shop.user.klane(&frozen).config("[tuning]\nrequest_timeout = '3s'");
    let said = Said { has_all_topics: false, has_all_groups: false, ..UNJUDGED };
    let samples = all_say(&klane, said, &["lag", "offsets"]);
    let gauges = ["group_topic_lag", "group_topic_lag_partial", "group_lag_seconds"];
    assert_eq!(gauges.map(|gauge| shop.gauge(&samples, gauge)), [Some(0.0), Some(1.0), None]);
}

/// Gives the error that a coordinator has for a partition whose commit is part of an open transaction.
fn fail_partition_1(key: ApiKey, reply: &mut [u8]) {
    /// The length, the correlation id, and an empty list of tags.
    const BEFORE_BODY: usize = 9;
    const VERSION: i16 = 8;
    if key == ApiKey::OffsetFetch {
        let mut body = &mut reply[BEFORE_BODY..];
        let mut commits = OffsetFetchResponse::decode(&mut Bytes::copy_from_slice(body), VERSION).unwrap();
        let partitions = commits.groups.iter_mut().flat_map(|it| &mut it.topics).flat_map(|it| &mut it.partitions);
        for partition in partitions.filter(|it| it.partition_index == 1) {
            (partition.committed_offset, partition.error_code) = (-1, ResponseError::UnstableOffsetCommit.code());
        }
        let mut edited = Vec::new();
        commits.encode(&mut edited, VERSION).unwrap();
        body.write_all(&edited).unwrap();
    }
}

#[test]
#[ignore = "needs Kafka: run lab/test"]
fn a_commit_that_the_coordinator_fails_to_give_is_unknown_with_the_cause() {
    let shop = Shop::open("unstable");
    let _member = shop.member();
    let brokers = [1, 2, 3].map(|broker| lab::listener(broker, SASL)).join(",");
    let klane = shop
        .user
        .klane(&proxy::through(&brokers, |broker| proxy::editing(broker, |key, reply| fail_partition_1(key, reply))));
    all_say(&klane, Said { has_all_groups: false, ..UNJUDGED }, &["lag"]);
    let row = klane.run(&["group", &shop.group]).exits(3).row();
    assert!(row["partitions"][1]["error"].as_str().unwrap().contains("UnstableOffsetCommit"), "{row}");
    let table = klane.run(&["group", &shop.group, "-o", "table"]).stdout;
    assert!(table.contains("unknown: ") && !table.contains("no commit"), "{table}");
}
