//! What Debezium, Connect's converters and Java's Avro wrote, as `lab/change-events` recorded it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::*;
use crate::payload::encode::{self, Encoder, Framing, edit_self_described};
use crate::payload::json::member;

const FIRST_ROW: &str = concat!(
    r#"{"id":1,"qty":4,"status":"NEW","total":150.255,"price":-19.90,"day":"2024-05-01","opens":"08:30:00.250","#,
    r#""closes":"17:45:10.000001","seen":"2024-05-01T12:00:00.123","at":"2024-05-01T12:00:00.123456","#,
    r#""sent":"2024-05-01T12:00:00.000000Z","rates":[1.5,-2.0]}"#
);

/// One recorded event.
pub struct Event(Value);

impl Event {
    pub fn named(case: &str) -> Self {
        Self::all().find(|event| event.0["case"] == case).unwrap()
    }

    fn all() -> impl Iterator<Item = Self> {
        let lines = include_str!("../../../tests/fixtures/change-events.jsonl").lines();
        lines.map(|line| Self(serde_json::from_str(line).unwrap()))
    }

    pub fn text(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        BASE64_STANDARD.decode(self.text(name)).unwrap()
    }

    pub fn schema(&self) -> Arc<Schema> {
        Schema::avro(&self.text("avro_schema").parse().unwrap(), &[]).unwrap().into()
    }

    /// In Connect's JSON and in Avro.
    pub fn records(&self) -> [Record; 2] {
        [record(self.text("json")), record(framed(1, &self.bytes("avro")))]
    }

    pub fn decoder(&self, choice: &str, mask: Option<Mask>) -> Decoder {
        let formats = Formats { value: choice.parse().unwrap(), ..Formats::default() };
        Decoder::for_topic("t", formats, Arc::new(One(self.schema())), mask)
    }

    fn shown(&self) -> [String; 2] {
        self.records().map(|record| json_of(&self.decoder("auto", None), &record))
    }
}

fn json_of(decoder: &Decoder, record: &Record) -> String {
    match decoder.value(&record.view()) {
        Decoded { content: Content::Json(json), .. } => json.into(),
        other => panic!("{other:?}"),
    }
}

fn after(json: &str) -> &str {
    member(member(json, "payload").unwrap_or(json), "after").unwrap()
}

#[test]
fn logical_types_show_what_the_database_was_given() {
    let extreme = concat!(
        r#"{"id":2,"qty":0,"status":null,"total":123456789012345678901234567890.5,"price":0.00,"day":"1969-12-31","#,
        r#""opens":"00:00:00.000","closes":"23:59:59.999999","seen":"0001-01-01T00:00:00.000","#,
        r#""at":9223372036854775807,"sent":null,"rates":null}"#
    );
    let in_millis = FIRST_ROW.replace(".000001", ".000").replace(".123\"", ".123Z\"").replace(".123456", ".123Z");
    for (case, row) in [("snapshot", FIRST_ROW), ("insert", extreme), ("connect-types", &in_millis)] {
        for json in Event::named(case).shown() {
            assert_eq!(after(&json), row);
        }
    }
}

#[test]
fn queries_compare_them_as_numbers_and_times() {
    use crate::query::{MatchResult, Matcher, Query};
    let event = Event::named("snapshot");
    let decoder = event.decoder("auto", None);
    for (record, row) in event.records().iter().zip(["payload.after", "after"]) {
        for (test, is_match) in [
            ("total>100", true),
            ("total>151", false),
            ("price<0", true),
            ("at>2024-01-01", true),
            ("at>2024-05-02", false),
            ("day=2024-05-01", true),
            ("rates=-2", true),
        ] {
            let mut matcher = Matcher::new(Query::parse(&format!("{row}.{test}"), 0).unwrap().into());
            // A later test of Avro decodes only the fields that it needs.
            let results = [(); 3].map(|()| matcher.test(&record.view(), &decoder));
            assert_eq!(results, [MatchResult::from(is_match); 3], "{row}.{test}");
        }
    }
}

#[test]
fn what_is_shown_gives_the_same_bytes_again() {
    for event in Event::all().filter(|event| event.0["case"] != "encodings") {
        let decoder = event.decoder("auto", None);
        let [json, avro] = event.shown();
        let encoder = Encoder::new(event.schema(), None).unwrap();
        let written = [encode::connect_json(&json), encoder.encode(&avro, &[], Framing::Id(1))];
        for (record, written) in event.records().iter().zip(written) {
            assert_eq!(written.ok(), record.value);
            assert!(decoder.detail(Side::Value, &record.view(), &decoder.value(&record.view())).is_exact);
        }
        // The plain types, which an earlier export has, are taken too.
        let plain =
            member(event.text("json"), "payload").unwrap().replace(r#""+Do=""#, "-19.9").replace(r#""AA==""#, "0");
        let plain = plain.replace(r#"["Dw==","7A=="]"#, "[1.5,-2]");
        assert_eq!(encoder.encode(&plain, &[], Framing::None).unwrap(), event.bytes("avro"));
    }
}

#[test]
fn connect_s_json_is_taken_in_any_layout_and_left_alone_otherwise() {
    let update = Event::named("update");
    let decoder = Decoder::default();
    let numeric = record(update.text("json_with_numeric_decimals"));
    assert!(after(&json_of(&decoder, &numeric)).contains(r#""total":150.255,"price":-19.9"#));
    assert!(!decoder.detail(Side::Value, &numeric.view(), &decoder.value(&numeric.view())).is_exact);

    let day = r#"{"type": "int32", "name": "org.apache.kafka.connect.data.Date"}"#;
    let map = format!(r#"{{"type": "map", "keys": {day}, "values": {day}}}"#);
    for (written, shown) in [
        (format!("{{\n \"payload\": 1,\n \"schema\": {day}\n}}\n"), "\"1970-01-02\""),
        (format!(r#"{{"schema": {day}, "payload": null}}"#), "null"),
        (format!(r#"{{"schema": {day}, "payload": 2 }} "#), "\"1970-01-03\""),
        (format!(r#"{{"schema": {map}, "payload": [[0,1]]}}"#), r#"[["1970-01-01","1970-01-02"]]"#),
        (format!(r#"{{"schema": {day}, "payload": 1, "more": 2}}"#), "1"),
    ] {
        assert_eq!(member(&json_of(&decoder, &record(&written)), "payload"), Some(shown));
    }
    let plain = r#"{"schema":{"type":"int32"},"payload":1}"#;
    assert_eq!(read("auto", plain), format!("json {plain}"));
    assert_eq!(read("json", update.text("json")), format!("json {}", update.text("json")));
    let unfit = format!(r#"{{"schema":{day},"payload":"2024-05-01T10:00"}}"#);
    assert!(encode::connect_json(&unfit).unwrap_err().contains("is not a date"));
}

#[test]
fn a_change_event_reads_as_one_line() {
    for (case, start) in [
        ("update", "UPDATE qty 4 → 12$"),
        ("update-several", "UPDATE status NEW → PAID, total 150.255 → 99.5, day 2024-05-01 → 2024-06-01$"),
        ("update-without-before", "UPDATE id 1, qty 13, status PAID,"),
        ("snapshot", "SNAPSHOT id 1, qty 4, status NEW, total 150.255,"),
        ("insert", "INSERT id 2, qty 0, total 1234"),
        ("delete", "DELETE id 2, qty 0,"),
        ("truncate", "TRUNCATE$"),
    ] {
        for json in Event::named(case).shown() {
            let line = ChangeEvent::read(&json).unwrap().line() + "$";
            assert!(line.starts_with(start), "{line}");
        }
    }
    let line = |json: &str| ChangeEvent::read(json).map(|event| event.line());
    let update =
        |before: &str, after: &str| line(&format!(r#"{{"op":"u","before":{before},"after":{after}}}"#)).unwrap();
    assert_eq!(
        update(r#"{"a":"1","b":"x y"}"#, r#"{"a":1,"c":""}"#),
        r#"UPDATE a "1" → 1, c null → "", b "x y" → null"#
    );
    assert_eq!(update(r#"{"a":"***"}"#, r#"{"a":"***"}"#), "UPDATE (no visible change) a ***");
    assert_eq!(update(r#"{"a":1,"b":"long"}"#, r#"{"a":2,"b":"__debezium_unavailable_value"}"#), "UPDATE a 1 → 2");
    for other in
        [r#"{"op":"u"}"#, r#"{"op":"c","after":"***"}"#, r#"{"op":"add","after":{}}"#, r#"{"op":"c","after":{},"x"#]
    {
        assert_eq!(line(other), None);
    }
}

#[test]
fn a_single_object_is_read_with_the_schema_that_has_its_fingerprint() {
    let update = Event::named("update");
    let bytes = Event::named("encodings").bytes("single_object");
    let [_, shown] = update.shown();
    assert_eq!(update.schema().avro_fingerprint(), crate::payload::avro::fingerprint_in(&bytes));
    for choice in ["auto", "avro", "type:Envelope"] {
        assert_eq!(json_of(&update.decoder(choice, None), &record(&bytes)), shown);
    }
    assert!(read("id:1", &bytes).contains("has another fingerprint"));
    assert!(told(Decoder::default().value(&record(&bytes).view())).contains("no local schema has its fingerprint"));

    let encoder = Encoder::new(update.schema(), None).unwrap();
    assert_eq!(encoder.encode_edit((Side::Value, &bytes), &shown, &[], Framing::None).unwrap(), bytes);
    assert_eq!(edit_self_described((Side::Value, &bytes), &shown, &[], &One(update.schema())), Some(Ok(bytes)));
}

#[test]
fn a_container_is_read_with_its_own_schema_and_can_be_edited() {
    let files = Event::named("encodings");
    let [_, shown] = Event::named("update").shown();
    let random = &mut Rng::with_seed(1);
    for codec in ["null", "deflate", "snappy", "zstandard"] {
        let bytes = files.bytes(codec);
        for choice in ["auto", "avro", "id:1"] {
            assert_eq!(read(choice, &bytes), format!("avro [{shown},{shown}]"));
        }
        let edit = |json: &str| edit_self_described((Side::Value, &bytes), json, &[], &Known).unwrap();
        // A file with one record shows as that record.
        assert_eq!(read("auto", edit(&format!("[{shown}]")).unwrap()), format!("avro {shown}"));
        assert_eq!(read("auto", edit("[]").unwrap()), "avro []");
        assert!(edit("[{}]").unwrap_err().contains("required"));
        assert!(read("auto", &bytes[..bytes.len() - 1]).starts_with("not an Avro container: unexpected end"));
        for _ in 0..50 {
            let told = read("auto", damaged(random, &bytes));
            assert!(told.strip_prefix("avro ").is_none_or(|json| json::validate(json).is_ok()), "{told}");
        }
    }
    assert!(read("auto", files.bytes("bzip2")).contains("klane reads the codecs"));
}

#[test]
fn a_decimal_s_scale_may_have_a_point_or_be_negative() {
    for (scale, shown) in [(json!(2.0), "12.34"), (json!("2"), "12.34"), (json!(-1), "12340"), (json!(2.5), "\"BNI=\"")]
    {
        let schema = json!({"type": "bytes", "logicalType": "decimal", "precision": 10.0, "scale": scale});
        let decoder = Decoder::for_topic(
            "t",
            Formats::default(),
            Arc::new(One(Schema::avro(&json!([schema]), &[]).unwrap().into())),
            None,
        );
        assert_eq!(json_of(&decoder, &record(framed(1, b"\0\x04\x04\xD2"))), shown);
    }
}
