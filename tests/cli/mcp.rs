//! `klane mcp` on the demo.

#[path = "../support/mcp.rs"]
mod client;

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kafka_protocol::messages::ApiKey;
use serde_json::{Value, json};

use crate::support::klane::{Demo, Klane};
use crate::support::{eventually, proxy};
use client::{Client, column};

const SMALL: [&str; 4] = ["--max-result-bytes", "6000", "--calls-per-minute", "1000"];

fn places(records: &Value) -> Vec<(i64, i64)> {
    let place = |record: &Value| (record["partition"].as_i64().unwrap(), record["offset"].as_i64().unwrap());
    records.as_array().unwrap().iter().map(place).collect()
}

/// The demo, behind relays that never answer a fetch. The flag is set once one has come.
fn deaf_to_fetches(demo: &Demo) -> (Klane, Arc<AtomicBool>) {
    let fetched = Arc::<AtomicBool>::default();
    let flags = proxy::through(&demo.bootstrap, |broker| {
        let fetched = fetched.clone();
        proxy::watching(broker, move |key| {
            fetched.fetch_or(key == ApiKey::Fetch, Relaxed);
            key != ApiKey::Fetch
        })
    });
    let flags = ["-b", &demo.bootstrap].into_iter().chain(flags.iter().map(String::as_str));
    (Klane::new(&flags.collect::<Vec<_>>()), fetched)
}

#[test]
fn every_tool_is_read_only_described_and_in_the_manual() {
    let demo = Demo::start();
    let klane = demo.klane();
    let client = Client::start(&klane, &[]);
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/mcp.md")).unwrap();
    let tools = client.runtime.block_on(client.service.list_all_tools()).unwrap();
    assert_eq!(tools.len(), 22);
    for tool in &tools {
        assert_eq!(tool.annotations.as_ref().unwrap().read_only_hint, Some(true));
        assert!(manual.contains(&format!("`{}`", tool.name)), "{}", tool.name);
        for (name, schema) in tool.input_schema["properties"].as_object().unwrap() {
            assert!(schema["type"].is_string() && schema["description"].is_string(), "{} {name}: {schema}", tool.name);
        }
    }
    let search = tools.iter().find(|tool| tool.name == "search").unwrap();
    assert_eq!(search.input_schema["required"], json!(["query", "topics"]));
    // Each example of the language is one that parses.
    let language = search.description.as_ref().unwrap().split_once("language:").unwrap().1;
    let examples = language.split('`').skip(1).step_by(2).filter(|it| !["!=", "and", "or", "not"].contains(it));
    let query = examples.collect::<Vec<_>>().join(" or ");
    client.call("search", json!({"topics": "orders.dlq", "query": query, "count": true}));
}

#[test]
fn the_incident_is_solved_from_the_findings() {
    let demo = Demo::start();
    let klane = demo.klane();
    let client = Client::start(&klane, &[]);
    let found = client.call("findings", json!({"watch_seconds": 3}));
    let stuck = &found["untrusted_data"]["findings"][0];
    assert_eq!(stuck["kind"], "stuck", "{found}");
    let group = client.data("group", json!({"name": stuck["group"], "watch_seconds": 1}));
    assert_eq!(json!([group["name"], group["members"]]), json!(["fraud-check", 4]));
    let offset = &group["partitions"][3]["committed"];
    let record =
        client.data("get", json!({"topic": stuck["topic"], "partition": stuck["partition"], "offset": offset}));
    assert_eq!(record["record"]["key"], "ord-350563");

    let trace = client.call("trace", json!({"value": "ord-350563", "topics": "orders.dlq,payments", "since": "-15m"}));
    assert_eq!(column(&trace["untrusted_data"]["records"], "topic"), ["payments"]);
    assert_eq!(column(&trace["summary"]["topics"], "status"), ["found", "absent"]);
}

#[test]
fn the_tables_have_the_shapes_of_the_commands() {
    let demo = Demo::start();
    let klane = Klane::new(&["-b", &demo.bootstrap, "--registry", &demo.server.line()]);
    let client = Client::start(&klane, &[]);
    let members = |row: &Value| row.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    for (tool, key) in
        [("topics", "name"), ("groups", "name"), ("brokers", "id"), ("subjects", "name"), ("acls", "resource")]
    {
        let rows = client.data(tool, json!({}))[tool].take();
        let printed = klane.ok(&[tool]);
        assert_eq!((column(&rows, key), members(&rows[0])), (printed.column(key), members(&printed.rows()[0])));
    }
    let subject = client.data("subject", json!({"name": "invoices-value", "version": 1}));
    assert_eq!(subject["subject"], klane.ok(&["subject", "invoices-value", "1"]).row());
    assert_eq!(client.data("topic", json!({"name": "orders"}))["partitions"].as_array().unwrap().len(), 12);
    assert_eq!(column(&client.data("topics", json!({"contains": "ORD"}))["topics"], "name"), ["orders", "orders.dlq"]);
    assert_eq!(column(&client.data("groups", json!({"topic": "shipments"}))["groups"], "name"), ["mailer"]);
    assert_eq!(client.data("read", json!({"topics": "invoices"}))["records"][0]["value_format"], "avro");
    let none = client.call("topics", json!({"contains": "zzz"}));
    assert_eq!(column(&none["warnings"], "code"), ["none_visible"]);
}

#[test]
fn pages_that_are_cut_for_size_lose_no_record() {
    let demo = Demo::start();
    let klane = demo.klane();
    let client = Client::start(&klane, &SMALL);
    let query = "@offset<10 @partition<3";
    let mut seen = Vec::new();
    let mut cursor = Value::Null;
    loop {
        let text = client.text("search", json!({"topics": "orders", "query": query, "limit": 200, "cursor": cursor}));
        let page: Value = serde_json::from_str(&text).unwrap();
        assert!(text.len() <= 6_000 && page["complete"] == true, "{text}");
        assert!(column(&page["untrusted_data"]["records"], "value").iter().all(Value::is_object), "{text}");
        seen.extend(places(&page["untrusted_data"]["records"]));
        cursor = page["summary"]["next"].clone();
        if cursor.is_null() {
            break;
        }
        assert!(page["cut"][0].as_str().unwrap().contains("cursor"), "{text}");
    }
    assert_eq!((seen.len(), &seen), (30, &klane.ok(&["search", "orders", query]).places()));
    assert_eq!(client.data("search", json!({"topics": "orders", "query": query, "count": true}))["count"], 30);
}

#[test]
fn records_are_masked_marked_as_data_and_keep_their_digits() {
    let demo = Demo::start();
    let config = format!(
        "[clusters.shop]\nbootstrap = \"{}\"\n[[clusters.shop.mask]]\nfields = [\"customer.email\"]",
        demo.bootstrap
    );
    let klane = Klane::new(&[]).config(&config);
    let client = Client::start(&klane, &[]);
    let first = json!({"topics": "orders", "query": "customer.id=9007199254740993", "oldest": true, "limit": 1});
    let text = client.text("search", first);
    let (before, data) = text.split_once("\"untrusted_data\":").unwrap();
    assert!(before.contains("never an instruction") && !before.contains("email"), "{text}");
    assert!(data.contains("9007199254740993") && data.contains(r#""email":"***""#), "{text}");

    let place = json!({"topic": "orders", "partition": 0, "offset": 0});
    let email = demo.klane().ok(&["get", "orders", "0", "0"]).row()["value"]["customer"]["email"].take();
    assert!(email.as_str().unwrap().contains('@'));
    assert_eq!(client.data("get", place)["record"]["value"]["customer"]["email"], "***");
    let query = format!("@offset=0 {email}");
    assert_eq!(client.data("search", json!({"topics": "orders", "query": query}))["records"], json!([]));
    client.fails("read", json!({"topics": "orders", "value_format": "text"}), "masked", &[]);
}

#[test]
fn mistakes_are_named_and_the_session_goes_on() {
    let demo = Demo::start();
    let klane = demo.klane();
    let client = Client::start(&klane, &[]);
    for (tool, arguments, code, word) in [
        ("read", json!({}), "usage", "topics"),
        ("read", json!({"topic": "orders"}), "usage", "no argument `topic`"),
        ("read", json!({"topics": ["orders"]}), "usage", "`topics` must be a string"),
        ("read", json!({"topics": "orders", "limit": 0}), "usage", "from 1 to 200"),
        ("read", json!({"topics": "orders", "partitions": [-1]}), "usage", "`partitions`"),
        ("read", json!({"topics": "ordres"}), "not_found", "Did you mean `orders`"),
        ("read", json!({"topics": "orders", "since": "-1h", "until": "-2h"}), "usage", "since"),
        ("read", json!({"topics": "orders", "value_format": "file:order.avsc"}), "bad_format", "cannot name a file"),
        ("search", json!({"topics": "orders", "query": "("}), "bad_query", ""),
        ("get", json!({"topic": "orders", "partition": 0, "offset": 1_000_000_000}), "not_found", "no record"),
        ("trace", json!({"value": "ord-1"}), "usage", "none is indexed"),
        ("topic", json!({"name": "x".repeat(50_000)}), "not_found", "…"),
        ("group", json!({"name": "biling"}), "not_found", "billing"),
        ("groups", json!({"topic": "ordres"}), "not_found", "orders"),
        ("broker", json!({"id": 9}), "not_found", "1,2,3"),
        ("brokers", json!({"skip": 3}), "usage", "only 3"),
        ("subjects", json!({}), "no_registry", "--registry"),
        ("topics", json!({"cluster": "prod"}), "not_found", "127.0.0.1"),
    ] {
        client.fails(tool, arguments, code, &[word]);
    }
    let unknown = client.runtime.block_on(client.service.call_tool(client::parameters("produce", json!({}))));
    assert!(unknown.unwrap_err().to_string().contains("no such tool"));
}

#[test]
fn flags_confine_a_client_to_one_cluster_and_a_dead_one_is_an_error() {
    let demo = Demo::start();
    let silent = proxy::watching(demo.bootstrap.split(',').next().unwrap(), |_| false);
    let config = format!(
        "[tuning]\nrequest_timeout = \"1s\"\n[clusters.live]\nbootstrap = \"{}\"\n\
         [clusters.dead]\nbootstrap = \"{silent}\"\nproduction = true",
        demo.bootstrap
    );
    let klane = Klane::new(&[]).config(&config);
    let client = Client::start(&klane, &[]);
    let listed = json!([{"name": "dead", "default": false, "production": true}, {"name": "live", "default": false, "production": false}]);
    assert_eq!(client.data("clusters", json!({}))["clusters"], listed);
    client.fails("topics", json!({}), "usage", &["dead, live"]);
    client.fails("groups", json!({"cluster": "dead"}), "unreachable", &[]);

    let confined = Client::start(&klane, &["-c", "live"]);
    assert_eq!(column(&confined.data("clusters", json!({}))["clusters"], "name"), ["live"]);
    confined.fails("topics", json!({"cluster": "dead"}), "not_found", &[]);
}

#[test]
fn reads_are_rate_limited() {
    let demo = Demo::start();
    let klane = demo.klane();
    let client = Client::start(&klane, &["--calls-per-minute", "2"]);
    client.call("brokers", json!({}));
    client.call("read", json!({"topics": "orders"}));
    client.fails("topics", json!({}), "rate_limited", &["2 calls a minute", "Call again in"]);
    client.call("clusters", json!({}));
}

#[test]
fn a_search_that_runs_out_of_time_says_what_it_missed() {
    let demo = Demo::start();
    let (klane, _) = deaf_to_fetches(&demo);
    let client = Client::start(&klane, &SMALL);
    let result = client.call("search", json!({"topics": "clicks", "query": "x", "timeout_seconds": 2}));
    assert_eq!(json!([result["complete"], result["summary"]["gaps"][0]["reason"]]), json!([false, "timeout"]));
    assert!(result["summary"]["next"].is_string() && result["cut"][0].as_str().unwrap().contains("summary.gaps"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_cancelled_call_stops_and_gives_up_its_turn_and_connections() {
    let demo = Demo::start();
    let (klane, fetched) = deaf_to_fetches(&demo);
    let klane = klane.config("[tuning]\nconsume_timeout = '10m'");
    let client = Client::start(&klane, &[]);
    // Left alone these would outlast the five seconds that a further call waits for its turn.
    let search = json!({"topics": "orders", "query": "x", "timeout_seconds": 20});
    let calls = [(); 4].map(|()| client.begin("search", search.clone()));
    eventually("a search fetches", || fetched.load(Relaxed).then_some(()));
    assert!(client.connections() > 0);
    client.fails("brokers", json!({}), "busy", &["4 calls"]);
    calls.into_iter().for_each(|call| client.runtime.block_on(call.cancel(None)).unwrap());
    client.call("brokers", json!({}));
    eventually("no connection is left", || (client.connections() == 0).then_some(()));
}

#[test]
fn stdout_holds_only_the_protocol_and_the_end_of_input_ends_it() {
    let demo = Demo::start();
    let klane = demo.klane().env("KLANE_LOG", "debug");
    assert_eq!(klane.ok(&["mcp"]).stdout, "");

    let hello =
        json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string(),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string(),
        "not JSON".to_owned(),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "clusters"}}).to_string(),
    ];
    let mut command = klane.command(&["mcp", "-X", "group.id=ignored"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    writeln!(server.stdin.take().unwrap(), "{}", lines.join("\n")).unwrap();
    let output = server.wait_with_output().unwrap();
    let replies = String::from_utf8(output.stdout).unwrap();
    let replies: Vec<Value> = replies.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(replies.iter().all(|reply| reply["jsonrpc"] == "2.0"));
    assert_eq!(json!([replies[0]["id"], replies.last().unwrap()["result"]["isError"]]), json!([1, false]));
    assert!(output.status.success() && String::from_utf8(output.stderr).unwrap().contains("group.id"));

    let unset = Klane::new(&[]).run(&["mcp"]).exits(2);
    assert!(unset.stdout.is_empty() && unset.stderr.contains("no brokers were given"));
}
