//! The client against a stub, for what Apicurio lacks: logins, GUIDs, contexts and failures.

mod files;
mod logins;
pub mod stub;
mod subjects;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::*;
use crate::config::CliOverrides;
use crate::model::{Problem, Record};
use crate::payload::tests::{framed, header, record};
use crate::payload::{Content, Decoder, Formats, SchemaSource, Side};
use stub::Stub;

const PATIENCE: Duration = Duration::from_secs(60);
/// A failure is forgotten at once, so that no test waits for time to pass.
const FORGETFUL: RegistryTimeouts = RegistryTimeouts { request: PATIENCE, outage: Duration::ZERO };
const UNFORGETTING: RegistryTimeouts = RegistryTimeouts { request: PATIENCE, outage: Duration::from_secs(3600) };

/// `settings` are the lines of a cluster's table in the config file.
fn configured(settings: &str, choices: CliOverrides, timeouts: RegistryTimeouts) -> Result<Arc<SchemaStore>, Problem> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    std::fs::write(&path, format!("[clusters.a]\nbootstrap = 'a:1'\n{settings}")).unwrap();
    let choices = CliOverrides { config_file: Some(path), data_dir: Some(folder.path().into()), ..choices };
    Ok(Arc::new(SchemaStore::new(&choices.resolve()?.decoding, timeouts)))
}

fn store(url: &str, timeouts: RegistryTimeouts) -> Arc<SchemaStore> {
    configured(&format!("registry = '{url}'"), CliOverrides::default(), timeouts).unwrap()
}

fn decoder(topic: &str, source: impl SchemaSource + 'static) -> Decoder {
    Decoder::for_topic(topic, Formats::default(), Arc::new(source), None)
}

/// The value's JSON, or its error.
fn shown(decoder: &Decoder, record: &Record) -> String {
    let decoded = decoder.value(&record.view());
    match (decoded.error, decoded.content) {
        (None, Content::Json(json)) => json.into(),
        (error, _) => error.unwrap(),
    }
}

/// Of the number 1 in Avro, under schema id 1.
fn one(decoder: &Decoder) -> String {
    shown(decoder, &record(framed(1, &[2])))
}

fn found(schema: Value) -> (u16, String) {
    (200, json!({"schema": schema.to_string(), "subject": "t-value", "version": 3}).to_string())
}

fn missing() -> (u16, String) {
    (404, json!({"error_code": 40403}).to_string())
}

#[test]
fn a_schema_is_fetched_once_however_many_threads_ask() {
    let stub = Stub::start(|_| found(json!("long")));
    let store = store(&format!("{}/base/", stub.url), UNFORGETTING);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let decoder = decoder("t", BlockingSchemas(store.clone()));
                assert!((0..200).all(|_| one(&decoder) == "1"));
                assert_eq!(
                    decoder.label(Side::Value, crate::payload::SchemaTag::Id(1)).to_string(),
                    "t-value v3, id 1"
                );
            });
        }
    });
    assert_eq!(stub.paths(), ["/base/schemas/ids/1?subject=t-value"]);
}

#[test]
fn an_id_is_read_in_its_topic_s_context_and_a_guid_anywhere() {
    let stub = Stub::start(|request| match &*request.path {
        "/schemas/ids/1?subject=t-value" => found(json!("long")),
        "/schemas/ids/1?subject=u-value" => found(json!({"type": "int", "logicalType": "date"})),
        "/schemas/guids/09090909-0909-0909-0909-090909090909" => found(json!("long")),
        _ => missing(),
    });
    let store = store(&stub.url, UNFORGETTING);
    let [t, u] = ["t", "u"].map(|topic| decoder(topic, BlockingSchemas(store.clone())));
    assert_eq!([one(&t), one(&u)], ["1", "\"1970-01-02\""]);
    let headers = vec![header("__value_schema_id", [&[1][..], &[9; 16]].concat())];
    assert_eq!(shown(&u, &Record { headers, ..record([4]) }), "2");
}

#[test]
fn references_are_fetched_once_each_at_their_version_even_in_a_circle() {
    let stub = Stub::start(|request| {
        let (name, inside): (_, &[&str]) = match &*request.path {
            "/subjects/n%2FB/versions/2?deleted=true" => ("B", &["D"]),
            "/subjects/n%2FC/versions/2?deleted=true" => ("C", &["D"]),
            "/subjects/n%2FD/versions/2?deleted=true" => ("D", &[]),
            _ => ("A", &["B", "C"]),
        };
        let fields: Vec<_> = inside.iter().map(|it| json!({"name": it, "type": it})).collect();
        let reference = |it: &&str| json!({"name": it, "subject": format!("n/{it}"), "version": 2});
        let references: Vec<_> = inside.iter().chain(&["B"]).map(reference).collect();
        let schema = json!({"type": "record", "name": name, "fields": fields}).to_string();
        (200, json!({"schema": schema, "references": references}).to_string())
    });
    let decoder = decoder("t", BlockingSchemas(store(&stub.url, UNFORGETTING)));
    assert_eq!(shown(&decoder, &record(framed(1, b""))), r#"{"B":{"D":{}},"C":{"D":{}}}"#);
    assert_eq!(stub.paths().len(), 4);
}

#[test]
fn the_order_of_references_matters_only_if_two_define_one_name() {
    let agree = |second: &'static str| {
        let stub = Stub::start(move |request| {
            let reference = |subject| json!({"name": subject, "subject": subject, "version": 1});
            match &*request.path {
                "/subjects/a/versions/1?deleted=true" => found(json!({"type": "fixed", "name": "A", "size": 1})),
                "/subjects/b/versions/1?deleted=true" => found(json!({"type": "fixed", "name": second, "size": 2})),
                _ => (200, json!([{"schema": "\"A\"", "references": [reference("a"), reference("b")]}]).to_string()),
            }
        });
        store(&stub.url, FORGETFUL).registry().unwrap().survey().map(|survey| !survey.order_matters)
    };
    assert_eq!([agree("B"), agree("A")], [Ok(true), Ok(false)]);
    let failing = |status| {
        let stub = Stub::start(move |_| (status, String::new()));
        store(&stub.url, FORGETFUL).registry().unwrap().survey().ok().map(|survey| survey.is_partial)
    };
    assert_eq!([failing(404), failing(503)], [Some(true), None]);
}

#[test]
fn a_survey_finds_connect_s_types_with_or_without_a_listing() {
    for has_listing in [true, false] {
        let stub = Stub::start(move |request| {
            let day = json!({"type": "int", "connect.name": "io.debezium.time.Date"});
            let schema = json!({"type": "record", "name": "R", "fields": [{"name": "day", "type": day}]});
            match request.path.split('?').next().unwrap() {
                "/schemas" if has_listing => (200, json!([{"schema": schema.to_string()}]).to_string()),
                "/subjects" if !has_listing => (200, r#"["t-value"]"#.into()),
                "/subjects/t-value/versions" => (200, "[3]".into()),
                "/subjects/t-value/versions/3" => found(schema),
                _ => missing(),
            }
        });
        let expected = SchemaSurvey { customary_records: vec![vec!["day".into()]], ..SchemaSurvey::default() };
        assert_eq!(*store(&stub.url, FORGETFUL).registry().unwrap().survey().unwrap(), expected);
    }
}

#[test]
fn a_failure_says_what_happened_and_is_not_kept_for_good() {
    let reply = Arc::new(Mutex::new(missing()));
    let current = reply.clone();
    let stub = Stub::start(move |_| current.lock().clone());
    let decoder = decoder("t", BlockingSchemas(store(&stub.url, FORGETFUL)));
    for (answer, expected) in [
        (missing(), "has no such schema"),
        ((503, "down".into()), "answered 503"),
        ((404, "<html>".into()), "Check the URL and its path"),
        ((200, "<html>".into()), "did not answer as a schema registry does"),
        ((302, String::new()), "redirect"),
        (found(json!("Nothing")), "the type Nothing is not defined"),
    ] {
        *reply.lock() = answer;
        let error = one(&decoder);
        assert!(error.starts_with("schema id 1: ") && error.contains(expected), "{error}");
    }
    *reply.lock() = found(json!("long"));
    assert_eq!(one(&decoder), "1");
}

#[test]
fn a_passing_failure_is_tried_again_and_a_second_address_takes_over() {
    let has_failed = AtomicBool::new(false);
    let flaky =
        Stub::start(move |_| if has_failed.swap(true, SeqCst) { found(json!("long")) } else { (429, String::new()) });
    let down = Stub::start(|_| (503, String::new()));
    assert_eq!(one(&decoder("t", BlockingSchemas(store(&format!("{},{}", down.url, flaky.url), UNFORGETTING)))), "1");
    assert_eq!(flaky.paths().len(), 2);
}

#[test]
fn a_registry_that_stalls_costs_one_wait_for_all_schemas() {
    let (_release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let stub = Stub::start(move |_| gate.lock().recv().map_or_else(|_| missing(), |()| missing()));
    let decoder = decoder(
        "t",
        BlockingSchemas(store(&stub.url, RegistryTimeouts { request: Duration::from_millis(100), ..UNFORGETTING })),
    );
    assert!((1..50).all(|id| shown(&decoder, &record(framed(id, &[2]))).contains("did not answer in")));
    assert!(stub.paths().len() <= 1);
}

#[test]
fn the_screen_never_waits_and_hears_when_the_schema_lands() {
    let (release, gate) = mpsc::channel();
    let (landed, landings) = mpsc::channel();
    let gate = Mutex::new(gate);
    let stub = Stub::start(move |_| gate.lock().recv().map(|()| found(json!("long"))).unwrap());
    let decoder =
        decoder("t", NonBlockingSchemas::new(store(&stub.url, UNFORGETTING), move || landed.send(()).unwrap()));
    assert!((0..10).all(|_| decoder.value(&record(framed(1, &[2])).view()).pending));
    release.send(()).unwrap();
    landings.recv_timeout(PATIENCE).unwrap();
    assert_eq!((one(&decoder), stub.paths().len()), ("1".into(), 1));
}

#[test]
fn binary_keys_that_look_like_frames_soon_stop_costing_requests() {
    let stub = Stub::start(|_| missing());
    let decoder = decoder("t", BlockingSchemas(store(&stub.url, UNFORGETTING)));
    for number in 1..1000_i64 {
        let record = Record { key: Some((number << 24).to_be_bytes().into()), ..record("") };
        assert_eq!(decoder.key(&record.view()).error, None);
    }
    assert_eq!(stub.paths().len(), 2 * 64);
}

#[test]
fn a_listing_ends_though_the_registry_ignores_paging() {
    let page: Value = (0..500).map(|it| json!({"subject": format!("s{it}"), "version": 1, "schema": "{}"})).collect();
    let stub = Stub::start(move |_| (200, page.to_string()));
    assert_eq!(store(&stub.url, UNFORGETTING).registry().unwrap().all_versions().unwrap().len(), 500);
    assert_eq!(stub.paths().len(), 2);
}

#[test]
fn references_go_first_to_last_and_depth_first_and_the_first_of_a_name_wins() {
    let reference = |name: &str, version: u32| json!({"name": name, "subject": name, "version": version});
    let holding = |name: &str| json!({"type": "record", "name": name, "fields": [{"name": "s", "type": "Status"}]});
    let stub = Stub::start(move |request| {
        let status = |symbols: [&str; 2]| json!({"type": "enum", "name": "Status", "symbols": symbols});
        let (schema, references) = match request.path.split('?').next().unwrap() {
            "/schemas/ids/1" => (holding("Order"), vec![reference("Status", 2), reference("Payment", 1)]),
            "/schemas/ids/2" => (holding("Order"), vec![reference("Payment", 1), reference("Status", 2)]),
            "/subjects/Payment/versions/1" => (holding("Payment"), vec![reference("Status", 1)]),
            "/subjects/Status/versions/1" => (status(["NEW", "REFUNDED"]), vec![]),
            "/subjects/Status/versions/2" => (status(["NEW", "PAID"]), vec![]),
            _ => return missing(),
        };
        (200, json!({"schema": schema.to_string(), "references": references}).to_string())
    });
    let decoder = decoder("t", BlockingSchemas(store(&stub.url, UNFORGETTING)));
    assert_eq!([1, 2].map(|id| shown(&decoder, &record(framed(id, &[2])))), [r#"{"s":"PAID"}"#, r#"{"s":"REFUNDED"}"#]);
}
