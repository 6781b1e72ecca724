//! Schemas, formats and export, on the demo and its registry.

use serde_json::{Value, json};

use crate::support::klane::{Demo, Klane};

fn with_registry(demo: &Demo) -> Klane {
    Klane::new(&["-b", &demo.bootstrap, "--registry", &demo.server.line()])
}

#[test]
fn avro_and_protobuf_are_searched_as_plain_fields() {
    let demo = Demo::start();
    let klane = with_registry(&demo);
    let invoice = klane.ok(&["search", "invoices", "status=OPEN total>100", "-n", "1"]).row();
    // Exports hold fingerprints, so they must stay the same between releases.
    assert_eq!(
        invoice["value_schema"],
        json!({"id": 4, "subject": "invoices-value", "version": 2, "fingerprint": "9c9f119d7c8a4716"})
    );
    assert!(invoice["value"]["total"].as_f64() > Some(100.0) && invoice["value"]["due"].is_string(), "{invoice}");
    assert_eq!(klane.ok(&["read", "invoices", "--oldest", "-n", "1"]).row()["value_schema"]["version"], 1);
    let stock = klane.ok(&["search", "stock", "change<0 left.north>=0", "-n", "1"]).row();
    assert_eq!((&stock["value_format"], &stock["value"]["order_id"]), (&json!("protobuf"), &stock["key"]));
}

#[test]
fn with_no_registry_a_search_says_what_it_could_not_decode() {
    let demo = Demo::start();
    let klane = demo.klane();
    let summary = klane.run(&["search", "invoices", "status=OPEN", "--since", "-1m"]).exits(3).summary();
    assert!(summary["undecodable"].as_u64() > Some(0) && summary["gaps"][0]["reason"] == "undecodable");
    let row = klane.ok(&["get", "stock", "0", "0"]).row();
    assert!(row["decode_error"].as_str().unwrap().contains("--registry") && row["value_format"] == "base64");
    assert_eq!(klane.ok(&["get", "stock", "0", "0", "--value-format", "protobuf"]).row()["value"]["2"], row["key"]);
    klane.run(&["subjects"]).fails("no_registry", &["--registry"]);
}

#[test]
fn subjects_have_versions_references_topics_and_a_diff() {
    let demo = Demo::start();
    let klane = with_registry(&demo);
    let rows = klane.ok(&["subjects"]).rows();
    let facts: Value =
        rows.iter().map(|it| json!([it["name"], it["version"], it["topics"], it["referenced_by"]])).collect();
    let expected = json!([
        ["invoices-value", 2, ["invoices"], []],
        ["shop.Address", 1, [], ["invoices-value"]],
        ["stock-value", 1, ["stock"], []],
    ]);
    assert_eq!(facts, expected);
    assert!(klane.ok(&["subject", "stock-value"]).row()["schema"].as_str().unwrap().contains("message StockMove"));
    let diff = klane.ok(&["subject", "invoices-value", "--diff", "1", "-o", "table"]).stdout;
    assert!(diff.lines().any(|it| it.starts_with('+') && it.contains("\"due\"")) && !diff.contains("\n-"), "{diff}");
    klane.run(&["subject", "invoice-value"]).fails("not_found", &["Did you mean invoices-value?"]);
}

#[test]
fn a_format_is_remembered_until_it_is_forgotten_and_a_newer_store_is_left_alone() {
    let demo = Demo::start();
    let klane = demo.klane();
    let format = |more: &[&str]| klane.ok(&[&["get", "orders", "0", "0"], more].concat()).row()["value_format"].clone();
    klane.ok(&["formats", "orders", "--value-format", "text", "--remember"]);
    assert_eq!([format(&[]), format(&["--value-format", "json"])], ["text", "json"]);
    klane.ok(&["formats", "orders", "--forget"]);
    assert_eq!(format(&[]), "json");

    let path = klane.data_dir().join("formats.json");
    let newer = r#"{"version":2}"#;
    std::fs::write(&path, newer).unwrap();
    klane.run(&["formats", "orders", "--value-format", "text", "--remember"]).fails("store", &["newer klane"]);
    assert_eq!((format(&[]), std::fs::read_to_string(path).unwrap()), (json!("json"), newer.into()));
}

#[test]
fn an_export_to_a_file_is_whole_or_absent() {
    let demo = Demo::start();
    let klane = demo.klane();
    let content = |name| std::fs::read_to_string(klane.home().join(name)).ok();
    let export = ["export", "orders.dlq", "@offset<2", "--columns", "@offset,@key", "--file", "out.csv"];
    klane.ok(&export);
    assert_eq!(content("out.csv").unwrap(), "offset,key\n0,ord-100407\n1,ord-101657\n");
    klane.run(&export).fails("exists", &["--overwrite"]);
    klane.ok(&["export", "orders.dlq", "@offset<2", "-f", r"%o\n", "--file", "out.csv", "--overwrite"]);
    assert_eq!(content("out.csv").unwrap(), "0\n1\n");

    let partial = ["export", "stock", "@offset<2 a=1", "--file", "partial"];
    klane.run(&partial).exits(3).warning("not_written");
    assert_eq!(content("partial"), None);
    klane.run(&[&partial[..], &["--allow-gaps"]].concat()).exits(3);
    assert_eq!(content("partial").unwrap(), "");
}

#[test]
fn a_tail_takes_a_format_string() {
    let demo = Demo::start();
    let run = with_registry(&demo).ok(&["tail", "stock", "--last", "1", "-n", "1", "-f", r"%t %{sku}\n"]);
    assert!(run.stdout.starts_with("stock SKU-"), "{run:?}");
}
