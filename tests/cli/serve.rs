//! `klane serve` on the demo cluster: its shapes, its description and its refusals.

use std::fs::Permissions;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use kafka_protocol::messages::ApiKey;
use serde_json::{Value, json};

use crate::support::http::{Server, column, refusal};
use crate::support::klane::{Demo, Klane};
use crate::support::{eventually, proxy};

const TOKEN: &str = "0123456789abcdef0123";

/// The part of JSON Schema that the description uses. Members that it does not name count as faults.
fn check_shape(value: &Value, schema: &Value, place: &str) {
    if let Some(choices) = schema["anyOf"].as_array().filter(|_| !value.is_null()) {
        return check_shape(value, &choices[0], place);
    }
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let allowed = schema["type"].to_string();
    assert!(schema["type"].is_null() || allowed.contains(kind), "{place} is {value:.100}, not {allowed}");
    value.as_array().into_iter().flatten().for_each(|item| check_shape(item, &schema["items"], place));
    if let (Some(members), Some(known)) = (value.as_object(), schema["properties"].as_object()) {
        for (name, member) in members {
            let place = format!("{place}.{name}");
            check_shape(member, known.get(name).unwrap_or_else(|| panic!("{place} is not described")), &place);
        }
        for name in schema["required"].as_array().into_iter().flatten() {
            assert!(members.contains_key(name.as_str().unwrap()), "{place} lacks {name}");
        }
    }
}

#[test]
fn every_table_and_page_is_as_the_description_says() {
    let demo = Demo::start();
    let klane = demo.klane();
    let server = Server::start(&klane, &[]);
    let group = server.get("groups")[0]["name"].as_str().unwrap().to_owned();
    let description = server.get("/api/openapi.json");
    let mut checked = 0;
    for (template, item) in description["paths"].as_object().unwrap() {
        let schema = &item["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        let parts = [("cluster", "default"), ("topic", "orders"), ("group", &group), ("broker", "1")];
        let parts = parts.into_iter().chain([("partition", "0"), ("offset", "0")]);
        let path = parts.fold(template.clone(), |path, (name, value)| path.replace(&format!("{{{name}}}"), value));
        match item["get"]["operationId"].as_str().unwrap() {
            "subjects" | "subject" => server.refuses(&path.replace("{subject}", "x"), 404, "no_registry", "--registry"),
            "connectors" | "connector" => {
                server.refuses(&path.replace("{connector}", "x"), 404, "no_connect", "--connect")
            }
            "search" => check_shape(&server.get(&format!("{path}?query=status%3DPAID&limit=3")), schema, &path),
            "count" => {
                let asked = "since=-1m&group_by=status&stats=amount&distinct=currency&at_least=2";
                check_shape(&server.get(&format!("{path}?{asked}")), schema, &path);
            }
            "reconcile" => check_shape(&server.get(&format!("{path}?since=-5s&to=orders.dlq")), schema, &path),
            "trace" => check_shape(&server.get(&format!("{path}?value=ord-100407&topics=orders.dlq")), schema, &path),
            "explain" | "shape" => {
                let path = format!("{}?since=-54m&until=-44m", path.replace("orders", "shipments"));
                check_shape(&server.get(&path), schema, &path);
            }
            _ if schema.is_null() => continue,
            _ => check_shape(&server.once(&path, |_| true), schema, &path),
        }
        checked += 1;
    }
    assert_eq!(checked, 32);
}

#[test]
fn it_answers_as_the_commands_do() {
    let demo = Demo::start();
    let klane = demo.klane();
    let server = Server::start(&klane, &[]);
    assert_eq!(column(&server.get("topics"), "name"), klane.ok(&["topics"]).column("name"));
    assert_eq!((server.get("reassignments"), klane.ok(&["reassignments"]).stdout), (json!([]), String::new()));
    assert_eq!(server.get("acls"), json!(klane.ok(&["acls"]).rows()));
    assert_eq!(server.text("topics/orders/records/3/1"), klane.ok(&["get", "orders", "3", "1"]).stdout);

    let exported = server.text("topics/orders/export?partition=3&query=@offset%3C4");
    let (records, summary) = exported.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(format!("{records}\n"), klane.ok(&["export", "orders", "-p", "3", "@offset<4"]).stdout);
    assert!(summary.starts_with(r#"{"type":"summary","complete":true"#), "{summary}");
    assert_eq!(server.get("topics/orders/search?query=@offset%3C2&count")["summary"]["records"], 24);
    assert!(server.text("topics/orders/search?query=9007199254740993&oldest&limit=1").contains(":9007199254740993"));
}

#[test]
fn mistakes_are_named() {
    let demo = Demo::start();
    let klane = demo.klane();
    let server = Server::start(&klane, &[]);
    for (path, status, code, word) in [
        ("/", 404, "not_found", "/api/clusters"),
        ("/api/clusters/prod/topics", 404, "not_found", "default"),
        ("topics/ordres", 404, "not_found", "ordres"),
        ("topics/ordres/records", 404, "not_found", "orders"),
        ("topics/ordres/export", 404, "not_found", "orders"),
        ("topics/ordres/tail", 404, "not_found", "orders"),
        ("topics/%ff", 400, "usage", "UTF-8"),
        ("groups/nobody", 404, "not_found", "nobody"),
        ("brokers/x", 400, "usage", "no broker"),
        ("topics?limit=1", 400, "usage", "takes: none"),
        ("topics/orders/records?limt=1", 400, "usage", "limit"),
        ("topics/orders/records?limit=0", 400, "usage", "from 1 to 10000"),
        ("topics/orders/records?limit=1&limit=2", 400, "usage", "twice"),
        ("topics/orders/records?oldest=maybe", 400, "usage", "true or false"),
        ("topics/orders/records?partition=-1", 400, "usage", "no partition"),
        ("topics/orders/records?cursor=x", 400, "bad_cursor", "cursor"),
        ("topics/orders/records?since=soon", 400, "bad_time", "since"),
        ("topics/orders/records?value_format=order.avsc", 400, "bad_format", "file"),
        ("topics/orders/records/0/99999999999", 404, "not_found", "no record"),
        ("topics/orders/search", 400, "usage", "`query` is missing"),
        ("topics/orders/search?query=(", 400, "bad_query", "column 2"),
        ("changed?kind=tpoic", 400, "usage", "topic"),
    ] {
        server.refuses(path, status, code, word);
    }
}

#[test]
fn only_reads_from_this_machines_own_pages_are_answered() {
    let demo = Demo::start();
    let klane = demo.klane();
    let server = Server::start(&klane, &["--writable", "--no-token"]);
    refusal(server.ask("topics", &[("host", "rebound.test")]), 403, "bad_host");
    refusal(server.ask("/nowhere", &[("origin", "https://other.test")]), 403, "bad_origin");
    refusal(server.ask("topics", &[("sec-fetch-site", "cross-site")]), 403, "bad_origin");
    refusal(server.post("/api/clusters/default/topics"), 405, "read_only");
    assert_eq!(server.ask("topics", &[("origin", &server.url)]).status(), 200);

    let status_for = |request: String| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let mut status = [0; 12];
        let _ = stream.write_all(request.as_bytes());
        stream.read_exact(&mut status).unwrap();
        String::from_utf8_lossy(&status[9..]).into_owned()
    };
    let head = "GET /api/clusters HTTP/1.1\r\nhost: localhost\r\n";
    assert_eq!(status_for(format!("{head}content-length: 999999999\r\n\r\n")), "413");
    assert_eq!(status_for(format!("{head}x-long: {}", "x".repeat(66_000))), "431");
}

#[test]
fn with_no_token_given_one_is_made_kept_private_and_required() {
    let klane = Klane::at(&proxy::dead_end());
    let mut server = Server::start(&klane, &[]);
    assert_eq!(server.ask("lanes", &[]).status(), 200);
    let token = server.token.take().unwrap();
    for path in ["lanes", "/metrics", "/api/clusters", "topics/orders/records"] {
        refusal(server.ask(path, &[]), 401, "unauthorized");
    }
    server.process.signal(rustix::process::Signal::INT);
    assert!(!server.process.finish().stderr.contains(&token));

    let file = klane.data_dir().join("api-token");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(Server::start(&klane, &[]).token, Some(token.clone()));
    assert_ne!(Server::start(&Klane::at(&proxy::dead_end()), &[]).token, Some(token));
    std::fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    klane.run(&["serve", "--listen", "127.0.0.1:0"]).fails("bad_config", &["every user", "Delete"]);
}

#[test]
fn only_loopback_may_go_without_a_token_and_a_given_one_is_never_shown() {
    let klane = Klane::at(&proxy::dead_end());
    klane.run(&["serve", "--listen", "0.0.0.0:0", "--no-token"]).fails("usage", &["needs a token", "loopback"]);
    klane.file("short", "hunter2");
    let refused = klane.run(&["serve", "--token-file", "short"]).fails("bad_config", &["fewer than 16"]);
    assert!(!refused.stderr.contains("hunter2"));

    klane.file("token", format!("\u{feff} {TOKEN}\r\n"));
    let server = Server::start(&klane, &["--token-file", "token"]);
    refusal(server.ask("/metrics", &[]), 401, "unauthorized");
    refusal(server.ask("lanes", &[("authorization", &format!("Bearer {TOKEN}x"))]), 401, "unauthorized");
    assert_eq!(server.ask("lanes", &[("authorization", &format!("Bearer {TOKEN}"))]).status(), 200);
}

#[test]
fn a_cluster_that_is_down_has_no_empty_tables_and_costs_the_others_nothing() {
    let demo = Demo::start();
    let up = &demo.bootstrap;
    let down = proxy::dead_end();
    let config = format!(
        "[tuning]\nrequest_timeout = '2s'\n[clusters.down]\nbootstrap = '{down}'\n\
         [clusters.shop]\nbootstrap = '{up}'\n[[clusters.shop.mask]]\nfields = ['customer.email']"
    );
    let klane = Klane::new(&[]).config(&config);
    let server = Server::start(&klane, &[]);
    let clusters =
        server.once("/api/clusters", |it| it[1]["healthy"] == true && it[0]["lanes"][0]["state"] == "failing");
    assert_eq!(json!([column(&clusters, "name"), clusters[0]["topics"]]), json!([["down", "shop"], null]));
    for table in ["topics", "groups", "findings", "acls", "topics/orders"] {
        assert!(server.ask(&format!("/api/clusters/down/{table}"), &[]).status().is_server_error(), "{table}");
    }
    assert_eq!(server.metric(r#"klane_lane_up{cluster="down",lane="topology"}"#), Some(0.0));
    assert_eq!(server.metric(r#"klane_findings{cluster="down",severity="critical"}"#), None);

    assert_eq!(server.get("/api/clusters/shop/topics/orders/records/0/0")["value"]["customer"]["email"], "***");
    assert!(
        !server.text("/api/clusters/shop/topics/orders/export?partition=0&query=@offset=0").contains("@example.com")
    );
    server.refuses("/api/clusters/shop/topics/orders/records?value_format=text", 403, "masked", "mask");
}

#[test]
fn work_past_a_limit_is_refused_and_a_client_that_leaves_frees_its_seat() {
    let demo = Demo::start();
    let is_stalled = Arc::new(AtomicBool::new(false));
    let klane = Klane::behind(&demo.bootstrap, |broker| {
        let is_stalled = is_stalled.clone();
        proxy::watching(broker, move |key| key != ApiKey::Fetch || !is_stalled.load(SeqCst))
    });
    let klane = klane.config("[tuning]\nconsume_timeout = '10m'");
    let server = Server::start(&klane, &["--max-tails", "1", "--max-searches", "1", "--no-token"]);
    let until = |gauge, value| eventually(gauge, || (server.metric(gauge) == Some(value)).then_some(()));

    let tail = server.events("topics/orders/tail");
    server.refuses("topics/orders/tail", 429, "busy", "--max-tails");
    drop(tail);
    until("klane_api_tails", 0.0);

    is_stalled.store(true, SeqCst);
    for route in ["search?query=x&timeout_seconds=300", "export"] {
        let mut client = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        write!(client, "GET /api/clusters/default/topics/orders/{route} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        until("klane_api_searches", 1.0);
        server.refuses("topics/orders/records", 429, "busy", "--max-searches");
        assert!(server.get("topics").is_array());
        drop(client);
        until("klane_api_searches", 0.0);
    }
    let late = server.get("topics/orders/search?query=x&timeout_seconds=2")["summary"].take();
    assert_eq!(json!([late["complete"], late["gaps"][0]["reason"]]), json!([false, "timeout"]));
}
