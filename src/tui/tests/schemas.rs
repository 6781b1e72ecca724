//! Records that do not decode, and the views of schemas.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use insta::assert_snapshot;

use super::fixtures;
use super::*;
use crate::engine::decoding::DiffLine;
use crate::model::Problem;
use crate::payload::{Decoder, Formats, FrameCertainty, Schema, SchemaKey, SchemaLabel, SchemaMissing, SchemaSource};
use crate::projection::Snapshot;
use crate::projection::subjects::{Reference, SchemaKind, Subject, SubjectVersion, Subjects};
use crate::tui::state::EngineNews;

pub type Lines = Result<Vec<DiffLine>, Problem>;

#[derive(Default)]
struct SlowRegistry(AtomicBool);

impl SchemaSource for SlowRegistry {
    fn schema(&self, _: &SchemaKey, _: FrameCertainty) -> Result<Arc<Schema>, SchemaMissing> {
        let schema =
            serde_json::json!({"type": "record", "name": "Order", "fields": [{"name": "city", "type": "string"}]});
        self.0.load(Relaxed).then(|| Arc::new(Schema::avro(&schema, &[]).unwrap())).ok_or(SchemaMissing::Pending)
    }

    fn label(&self, key: &SchemaKey) -> Option<Arc<SchemaLabel>> {
        let label = SchemaLabel { subject: Some("orders-value".into()), version: Some(1), ..SchemaLabel::of(key) };
        self.0.load(Relaxed).then(|| Arc::new(label))
    }

    fn identity(&self) -> &str {
        "slow"
    }
}

pub fn with_subjects(snapshot: Snapshot) -> Snapshot {
    let address = Reference { name: "shop.Address".into(), subject: "address".into(), version: 1 };
    let version = |version, references| SubjectVersion {
        version,
        id: Some(version + 6),
        kind: SchemaKind::Avro,
        references,
        seen_in: Vec::new(),
    };
    let subject = |name: &str, versions, topics: &[&str], users: &[&str]| {
        let [topics, referenced_by] = [topics, users].map(|names| names.iter().map(|&name| name.into()).collect());
        Arc::new(Subject { name: name.into(), versions, topics, referenced_by })
    };
    let subjects = vec![
        subject("address", Some(vec![version(1, Vec::new())]), &[], &["orders-value"]),
        subject("orders-value", Some(vec![version(1, Vec::new()), version(2, vec![address])]), &["orders"], &[]),
        subject("secret-value", None, &[], &[]),
    ];
    Snapshot { subjects: Some(Arc::new(Subjects { subjects })), ..snapshot }
}

#[test]
fn rows_are_redrawn_when_their_schema_comes_and_a_bad_record_fails_alone() {
    let mut app = App::new(80, 14);
    let registry = Arc::new(SlowRegistry::default());
    let decoder = Arc::new(Decoder::for_topic("orders", Formats::default(), registry.clone(), None));
    app.state.setup.decoders = Box::new(move |_| decoder.clone());
    app.send(Event::Commit(with_subjects(app.state.snapshot.clone())));
    app.keys("enter");
    let record = |number, value: &[u8]| Arc::new(fixtures::record(number, Some(b"k"), Some(value)));
    app.answer(vec![record(0, b"\0\0\0\0\x07\x08Oslo"), record(1, b"\0\0\0\0\x07\x08Oslo!!")], ReadSummary::default());
    app.shows("(waiting for its schema)");
    registry.0.store(true, Relaxed);
    app.reply(EngineNews::Decoding);
    assert_snapshot!("undecodable_row", app.screen());
    app.keys("j enter");
    assert_snapshot!("undecodable", app.screen());
    app.keys("$");
    assert!(app.selected_line().contains("v1"));
}

#[test]
fn a_binary_key_gets_a_suggestion() {
    let mut app = App::showing(80, 14, vec![Arc::new(fixtures::record(0, Some(&42_i64.to_be_bytes()), None))]);
    app.keys("enter tab");
    app.shows("Could be int64 42; F chooses");
}

#[test]
fn subjects_lead_to_versions_diffs_references_and_topics() {
    let mut app = App::new(80, 14);
    app.send(Event::Commit(with_subjects(app.state.snapshot.clone())));
    app.enter(":subjects");
    assert_snapshot!("subjects", app.screen());
    app.keys("j enter");
    app.reply::<Lines>(Ok(["{", "\t\"type\": \"record\"", "}"].map(|line| DiffLine::Same(line.into())).into()));
    assert_snapshot!("subject", app.screen());
    app.keys("D");
    app.reply::<Lines>(Ok(vec![DiffLine::Same("{".into()), DiffLine::Added("city".into())]));
    app.shows("- orders-value v1  + v2");
    app.keys("y");
    assert_eq!(app.copied(), Some("  {\n+ city\n"));
    app.keys("esc shift-tab G enter");
    app.shows("subject address");
    app.reply::<Lines>(Err(fixtures::unreachable()));
    app.keys("enter");
    app.shows("refused the connection");
    app.keys("esc k enter");
    assert_eq!(app.last_read().1.selection.topics, ["orders"]);
    app.enter(":subject order-value");
    app.shows("Did you mean orders-value?");
}
