//! Masks and the production mark hold however the cluster is reached, and leave nothing behind in an index.

use std::path::Path;

use serde_json::json;

use crate::support::http::Server;
use crate::support::klane::{Demo, Klane};
use crate::support::lab::{self, Topic, listener, value};
use crate::support::proxy;

const EMAIL: &str = "ann@example.com";
const AS_ADMIN: [&str; 4] = [
    "-Xsecurity.protocol=sasl_plaintext",
    "-Xsasl.mechanism=PLAIN",
    "-Xsasl.username=admin",
    "-Xsasl.password=admin-secret",
];

fn customers(stem: &str) -> Topic {
    let topic = Topic::new(stem, 1);
    topic.produce((0..3).map(|id| value(json!({"customer": {"email": EMAIL}, "id": id}).to_string())));
    topic
}

fn config(rule: &str) -> String {
    format!(
        "[clusters.prod]\nbootstrap = '{}'\nproduction = true\nwritable = true\nmask = [{rule}]\n",
        lab::bootstrap()
    )
}

fn guarded() -> Klane {
    Klane::new(&[]).config(&config("{ fields = 'customer.email' }"))
}

/// As it is, or inside any zstd frame.
fn is_on_disk(folder: &Path, text: &str) -> bool {
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
    let inflated = |frame: &[u8]| {
        let length = zstd::zstd_safe::find_frame_compressed_size(frame).ok()?;
        zstd::decode_all(&frame[..length]).ok()
    };
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        if path.is_dir() {
            return is_on_disk(&path, text);
        }
        let bytes = std::fs::read(path).unwrap();
        let frames = memchr::memmem::find_iter(&bytes, b"\x28\xB5\x2F\xFD");
        holds(&bytes) || frames.filter_map(|at| inflated(&bytes[at..])).any(|bytes| holds(&bytes))
    })
}

#[test]
#[ignore = "needs Kafka"]
fn every_way_to_a_cluster_meets_its_masks_and_its_mark_and_none_its_leave_to_write() {
    let topic = customers("guarded");
    let own = lab::bootstrap();
    let second = listener(2, 0);
    let sasl = listener(1, 1);
    let tunnel = proxy::watching(&own, |_| true);
    let servers = format!("-Xbootstrap.servers={own}");
    let by_login = [&["-b", sasl.as_str()][..], &AS_ADMIN].concat();
    let ways: [&[&str]; 7] =
        [&["-b", &own], &["-F", "p"], &[&servers], &["-b", &second], &["-b", &tunnel], &by_login, &["-c", "alias"]];
    for way in ways {
        // Each has a data folder of its own, so none has met the cluster before.
        let alias = format!("[clusters.alias]\nbootstrap = '{}'", listener(3, 0));
        let klane = Klane::new(way).config(&(config("{ fields = 'customer.email' }") + &alias));
        klane.file("p", format!("bootstrap.servers={own}"));
        let row = klane.ok(&["get", &topic.name, "0", "0"]).row();
        assert_eq!(json!([row["value"]["customer"]["email"], row["masked"]]), json!(["***", true]), "{way:?}");
        std::fs::remove_dir_all(klane.data_dir()).unwrap_or_default();
        let widen = ["set", "partitions", &topic.name, "2"];
        assert!(klane.ok(&[&widen[..], &["--dry-run", "-o", "table"]].concat()).stdout.contains("(PRODUCTION)"));
        klane.run(&[&widen[..], &["--yes"]].concat()).fails("read_only", &[]);
        std::fs::remove_dir_all(klane.data_dir()).unwrap_or_default();
        let record = json!({"customer": {"email": EMAIL}}).to_string();
        let plan = klane.ok(&["produce", &topic.name, "--value", &record, "--dry-run"]).stdout;
        assert!(plan.contains("***") && !plan.contains(EMAIL), "{way:?}: {plan}");
    }

    let klane = Klane::new(&by_login).config(&config("{ fields = 'customer.email' }"));
    let tailed = klane.ok(&["tail", &topic.name, "--last", "1", "-n", "1"]).row();
    assert_eq!(tailed["value"]["customer"]["email"], "***");
    std::fs::remove_dir_all(klane.data_dir()).unwrap();
    Server::start(&klane, &[]).once("/api/clusters", |clusters| clusters[0]["production"] == true);
    klane.on_terminal(&[]).wait_for("PROD");
}

#[test]
#[ignore = "needs Kafka"]
fn another_cluster_keeps_its_values_and_is_refused_where_an_id_is_set() {
    let demo = Demo::start();
    let klane = guarded();
    let get = ["-b", &demo.bootstrap, "get", "orders", "0", "0"];
    assert!(klane.ok(&get).row()["value"]["customer"]["email"].as_str().unwrap().contains('@'));
    klane.run(&[&get[..], &["--cluster-id", "other"]].concat()).fails("wrong_cluster", &["klane-demo", "other"]);
}

#[test]
#[ignore = "needs Kafka"]
fn a_mistyped_rule_is_named_by_the_doctor_and_by_a_read() {
    let topic = customers("mistyped");
    let name = topic.name.as_str();
    let slip = topic.name.replace("mistyped", "mistpyed");
    for (topics, field, near) in [(name, "customer.emial", "customer.email"), (slip.as_str(), "customer.email", name)] {
        let klane = Klane::new(&[]).config(&config(&format!("{{ topics = '{topics}', fields = '{field}' }}")));
        let hint = format!("did you mean `{near}`?");
        for read in [&["read", name][..], &["export", name], &["tail", name, "--last", "1", "-n", "1"]] {
            let run = klane.ok(read);
            assert!(run.warning("unmatched_mask").contains(&hint), "{read:?}: {}", run.stderr);
            assert!(run.column("masked").iter().all(|masked| masked.is_null()));
        }
        let stage = klane.ok(&["doctor"]).rows().pop().unwrap();
        assert!(stage["state"] == "warning" && stage["detail"].as_str().unwrap().contains(&hint), "{stage}");
    }
    let rule = format!("{{ topics = '{}', fields = 'customer.e_mail' }}", name.replace('-', "_"));
    let klane = Klane::new(&[]).config(&config(&rule));
    let run = klane.ok(&["read", name]);
    assert!(!run.stdout.contains(EMAIL) && run.messages("warning").is_empty(), "{run:?}");
    assert_eq!(klane.ok(&["doctor"]).rows().pop().unwrap()["state"], "ok");
}

#[test]
#[ignore = "needs Kafka"]
fn an_index_from_before_a_rule_is_emptied_by_the_next_command_and_keeps_its_policy() {
    let topic = customers("before-rule");
    let demo = Demo::start();
    let second = listener(2, 0);
    // Built through the entry, through its address, and through one that only the cluster's id links to it.
    for (way, next) in [
        (["-c", "prod"], &["-b", demo.bootstrap.as_str(), "topics"][..]),
        (["-b", &lab::bootstrap()], &["topics"]),
        (["-b", &second], &["index", "gc"]),
    ] {
        let klane = Klane::new(&[]).config(&config(""));
        klane.ok(&[&way[..], &["index", "sync", &topic.name, "--pin"]].concat());
        assert!(is_on_disk(&klane.data_dir(), EMAIL));
        let klane = klane.config(&config("{ fields = 'customer.email' }"));
        assert!(klane.ok(next).warning("index").contains("emptied"), "{way:?}");
        assert!(!is_on_disk(&klane.data_dir(), EMAIL), "{way:?}");

        klane.ok(&["index", "sync", &topic.name]);
        let status = klane.ok(&[&way[..], &["index", "status"]].concat()).row();
        assert_eq!(json!([status["records"], status["usable"], status["policy"]["pinned"]]), json!([3, true, true]));
        assert!(!is_on_disk(&klane.data_dir(), EMAIL));
    }
}

#[test]
#[ignore = "needs Kafka"]
fn a_field_that_is_left_out_is_nowhere_in_the_index() {
    let topic = Topic::new("left-out", 1);
    let sound = json!({"email": EMAIL, "id": 1}).to_string();
    let records = [value(&sound).key(&sound), value(&sound).key(&sound), value(&sound[..sound.len() - 1])];
    topic.produce(records);
    let leave_out = ["--leave-out", "email,@key.email"];
    for at_first in [true, false] {
        let klane = lab::klane();
        klane.ok(&[&["index", "sync", &topic.name][..], if at_first { &leave_out[..] } else { &[] }].concat());
        assert_eq!(is_on_disk(&klane.data_dir(), "ann@"), !at_first);
        klane.ok(&[&["index", "policy", &topic.name][..], &leave_out].concat());
        assert!(!is_on_disk(&klane.data_dir(), "ann@"), "at first: {at_first}");
        let previews = klane.run(&["search", &topic.name, "id=1", "--offline"]).column("preview");
        assert_eq!(previews, [r#"{"email":"***","id":1}"#; 2]);
        assert_eq!(klane.ok(&["search", &topic.name, EMAIL]).rows().len(), 3);
    }
}

#[test]
#[ignore = "needs Kafka"]
fn offline_an_address_that_has_led_to_two_clusters_asks_which() {
    let topic = customers("tunnel");
    let demo = Demo::start();
    let port = "localhost:1";
    let klane = Klane::at(port);
    let through = |broker: &str, command: &[&str]| {
        klane.ok(&[command, &["--broker-map", &format!("{port}={broker}")]].concat());
    };
    let offline = ["search", &topic.name, "id=1", "--offline"];
    through(&lab::bootstrap(), &["index", "sync", &topic.name]);
    assert_eq!(klane.ok(&offline).rows().len(), 1);
    through(demo.bootstrap.split(',').next().unwrap(), &["index", "sync", "orders.dlq"]);

    let id = Server::start(&lab::klane(), &[]).once("/api/clusters", |it| it[0]["id"].is_string())[0]["id"].take();
    let id = id.as_str().unwrap();
    klane.run(&offline).fails("ambiguous_cluster", &["klane-demo (orders.dlq)", id, "--cluster-id"]);
    klane.run(&["index", "drop", "--all"]).fails("ambiguous_cluster", &[]);
    assert_eq!(klane.ok(&[&offline[..], &["--cluster-id", id]].concat()).rows().len(), 1);
}
