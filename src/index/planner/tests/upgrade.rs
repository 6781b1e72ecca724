//! Indexes that release 6a71dbb built, with the config file that lies beside them.

use tokio::runtime::Runtime;

use super::*;
use crate::config::CliOverrides;
use crate::engine::Engine;
use crate::model::Problem;
use crate::payload::Formats;
use crate::payload::registry::SchemaSurvey;
use crate::payload::tests::record;
use crate::records::{IndexUse, ReadEvent};

struct Upgraded {
    folder: TempDir,
    engine: Engine,
    runtime: Runtime,
    /// It never answers.
    _broker: std::net::TcpListener,
}

impl Upgraded {
    fn new(edit_config: impl FnOnce(String) -> String) -> Self {
        let folder = TempDir::new().unwrap();
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/index-6a71dbb"), folder.path());
        let broker = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let path = folder.path().join("config.toml");
        let config = std::fs::read_to_string(&path)
            .unwrap()
            .replace("kafka.invalid:9092", &broker.local_addr().unwrap().to_string());
        std::fs::write(&path, edit_config(config + "cluster_id = 'cluster'")).unwrap();
        let choices =
            CliOverrides { config_file: Some(path), data_dir: Some(folder.path().into()), ..CliOverrides::default() };
        let runtime = Runtime::new().unwrap();
        let engine = Engine::new(choices.resolve().unwrap(), runtime.handle()).unwrap();
        Self { folder, engine, runtime, _broker: broker }
    }

    fn store(&self, topic: &str) -> Arc<IndexStore> {
        IndexFolder::new(self.folder.path()).store("cluster", topic)
    }

    fn count(&self, topic: &str, query: &str) -> Result<ReadSummary, Problem> {
        let query = Some(Arc::new(Query::parse(query, 0).unwrap()));
        let selection =
            Selection { topics: vec![topic.into()], query, index: IndexUse::Offline, ..Selection::default() };
        let mut job = self.engine.count(selection);
        loop {
            match self.runtime.block_on(job.next()).unwrap() {
                ReadEvent::Done(summary) => return Ok(summary),
                ReadEvent::Failed(problem) => return Err(problem),
                _ => {}
            }
        }
    }

    fn warnings(&self) -> String {
        self.engine.warnings().iter().map(|warning| warning.message.as_str()).collect()
    }
}

#[test]
fn an_index_of_json_stays_whole_on_a_cluster_with_a_registry() {
    let upgraded = Upgraded::new(|config| config);
    let summary = upgraded.count("json", "status=PAID").unwrap();
    assert_eq!((summary.records, summary.indexed, summary.gaps), (1, 2, Vec::new()));

    let other = Upgraded::new(|config| config.replace("registry.invalid", "other.invalid"));
    assert!(other.count("json", "status=PAID").unwrap_err().cause.contains("other settings"));
}

#[test]
fn an_index_of_avro_stays_unless_the_order_of_references_matters() {
    let is_usable_after = |answers: &[Result<bool, Problem>]| {
        let survey = |agree: bool| Arc::new(SchemaSurvey { order_matters: !agree, ..SchemaSurvey::default() });
        let upgraded = Upgraded::new(|config| config);
        let store = upgraded.store("avro");
        let decoder = upgraded.engine.waiting_decoder("avro", &Formats::default());
        let built = store.manifest().unwrap().identity;
        let wanted = IndexIdentity { decoding: decoder.fingerprint(), masked: Some(Vec::new()), ..built };
        for answer in answers {
            let outcome = store.adopt(&wanted, &decoder, &|| answer.clone().map(survey));
            assert_eq!(outcome.is_ok(), answer.is_ok());
        }
        let snapshot = store.load().unwrap();
        snapshot.records() == 1 && snapshot.manifest.identity.mismatch(&wanted).is_none()
    };
    let outage = Err(crate::payload::SchemaMissing::Pending.problem());
    assert!(is_usable_after(&[Ok(true)]));
    assert!(!is_usable_after(&[Ok(false)]));
    assert!(!is_usable_after(std::slice::from_ref(&outage)));
    assert!(is_usable_after(&[outage, Ok(true)]));
}

#[test]
fn a_masked_index_stays_whole_if_the_rules_hide_no_more_of_it() {
    let upgraded = Upgraded::new(|config| config);
    assert!(!upgraded.warnings().contains("`masked`"), "{}", upgraded.warnings());
    let summary = upgraded.count("masked", r#"card_number="***" or items.sku=A-1"#).unwrap();
    assert_eq!((summary.records, summary.indexed, summary.gaps), (2, 2, Vec::new()));
    assert_eq!(upgraded.count("masked", "@size>1").unwrap().indexed, 0);

    // Nothing in the last record is hidden, so it now keeps its spaces. It must still be known for the same.
    let timestamp = Some(Timestamp { millis: 1000, kind: TimestampKind::Create });
    let last =
        Record { timestamp, key: Some("o-1".into()), ..record(r#"{"status": "NEW", "items": [{"sku": "A-1"}]}"#) };
    let decoder = upgraded.engine.waiting_decoder("masked", &Formats::default());
    let anchor = upgraded.store("masked").load().unwrap().anchor(0).unwrap();
    assert_eq!(crate::index::store::first_release_hash(&last.view(), &decoder), anchor.hash);

    let other = Upgraded::new(|config| config.replace("0123", "3210"));
    assert!(other.count("masked", "status=PAID").unwrap_err().cause.contains("other settings"));
}

/// Each segment after the first holds one thing that only today's rules hide: a near spelling, one in embedded JSON,
/// a match in base64, one in a text too long to be a term, a header's name, and a field that a Protobuf schema lacks.
#[test]
fn only_the_segments_that_show_what_is_now_hidden_are_deleted() {
    let upgraded = Upgraded::new(|config| config);
    assert!(upgraded.warnings().contains("6 of its records"), "{}", upgraded.warnings());
    assert_eq!(upgraded.store("masked-too-little").load().unwrap().holes(0, 0..8), Vec::from_iter(Some(2..8)));
    let summary = upgraded.count("masked-too-little", "4111 or status=NEW").unwrap();
    assert_eq!((summary.records, summary.indexed, summary.gaps.len()), (1, 2, 1));
}

#[test]
fn an_index_from_before_a_rule_is_emptied_or_stale() {
    let with_rule = |rule: &str| {
        Upgraded::new(|config| config.replace("mask = [", &format!("mask = [{{ topics = 'json', {rule} }},")))
    };
    for rule in [
        "fields = 'card_number'",
        "fields = 'user'",
        "fields = '@key'",
        "fields = '@value'",
        "fields = '@header.trace'",
        "pattern = 'ann@'",
        "pattern = '^user$'",
    ] {
        let upgraded = with_rule(rule);
        assert!(upgraded.warnings().contains("emptied"), "{rule}");
        assert_eq!(upgraded.store("json").load().unwrap().records(), 0, "{rule}");
    }
    assert!(with_rule("fields = 'absent'").count("json", "status=PAID").unwrap_err().cause.contains("other settings"));
}
