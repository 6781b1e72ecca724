//! The index's commands, with the cluster up and down.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::support::klane::{Demo, Klane};

#[test]
fn an_index_is_searched_listed_and_dropped_with_the_cluster_down() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["search", "orders", "x", "--offline"]).fails("not_indexed", &["index sync orders"]);
    assert_eq!(klane.ok(&["index", "sync", "orders", "--max-records", "300"]).row()["records"], 300);
    drop(demo);

    let search = klane.ok(&["search", "orders", "@key=*", "--offline", "-n", "1"]);
    let hit = search.row();
    assert!(hit["preview"].is_string() && hit.get("value").is_none() && hit["verified"] == false, "{hit}");
    assert!(search.warning("offline").contains("last sync"));
    let count = klane.run(&["search", "orders", "@key=*", "--offline", "--count"]).exits(3);
    assert_eq!((count.row(), &count.summary()["gaps"][0]["reason"]), (json!({"count": 300}), &json!("offline")));

    assert_eq!(klane.ok(&["index", "status"]).row()["policy"]["max_records"], 300);
    klane.run(&["index", "drop", ""]).fails("usage", &["no topic"]);
    assert_eq!(klane.ok(&["index", "drop", "ord*"]).row()["topic"], "orders");
    assert_eq!(klane.ok(&["index", "status"]).stdout, "");
}

#[test]
fn export_and_latest_give_the_same_through_the_index() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.ok(&["index", "sync", "orders.dlq"]);
    let oldest = klane.ok(&["get", "orders.dlq", "0", "0"]).row();
    // The demo goes on writing, so the time is fixed.
    let until = klane.ok(&["read", "orders.dlq", "-n", "1"]).row()["timestamp"].to_string();
    let query = format!("@key={}", oldest["key"]);
    for command in ["export", "latest"] {
        let arguments = [command, "orders.dlq", &query, "--until", until.trim_matches('"')];
        let (planned, plain) = (klane.ok(&arguments), klane.ok(&[&arguments[..], &["--no-index"]].concat()));
        assert_eq!((planned.rows().is_empty(), &planned.stdout), (false, &plain.stdout), "{command}");
        assert!(planned.summary()["indexed"].as_u64() > Some(0) && plain.summary()["indexed"] == 0, "{planned:?}");
    }
}

#[test]
fn bad_policies_and_settings_are_named() {
    let klane = Klane::at("127.0.0.1:1");
    klane.run(&["index", "sync", "t", "--keep", "a b"]).fails("bad_field", &["a b"]);
    klane.run(&["index", "sync", "t", "--max-rate", "0"]).fails("usage", &["20MB"]);
    klane.config("[index]\nbudget = \"lots\"").run(&["index", "status"]).fails("bad_config", &["10GB"]);
}

/// Relays to `server` while `is_up`, and otherwise hangs up. Gives its own URL.
fn relay(server: String, is_up: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok).filter(|_| is_up.load(Relaxed)) {
            let server = TcpStream::connect(&server).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    url
}

#[test]
fn an_outage_of_the_registry_is_not_baked_into_the_index() {
    let server = Klane::new(&[]).spawn(&["demo", "--serve"]);
    let bootstrap = server.line();
    let registry = server.line();
    let is_up = Arc::new(AtomicBool::new(false));
    let registry = relay(registry.trim_start_matches("http://").trim_end_matches('/').to_owned(), is_up.clone());
    let klane = Klane::new(&["-b", &bootstrap, "--registry", &registry]);
    let sync = ["index", "sync", "invoices", "--max-records", "50"];
    let decided = || klane.run(&["search", "invoices", "nothing=x", "--offline"]).summary()["indexed"].clone();
    assert_eq!(klane.ok(&sync).row()["records"], 50);
    assert_eq!(decided(), 0);
    is_up.store(true, Relaxed);
    klane.ok(&sync);
    assert!(decided().as_u64() > Some(40));
}
