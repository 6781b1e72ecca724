//! Each layout, as tools print it and as people save it.

use std::io::Cursor;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;

use super::{DraftRecord, InputFormat, parse_separator, read};
use crate::changes::produce::ProduceOptions;
use crate::changes::produce::matching::SchemaMatches;
use crate::changes::produce::parts::Parts;
use crate::changes::produce::tests::{avro, cluster, configured, framed};
use crate::model::{Problem, Record, Timestamp, TimestampKind};
use crate::payload::export::{Column, ExportFormat, ExportWriter};
use crate::payload::tests::{awkward_text, damaged, gzipped, header, record};
use crate::payload::{Decoder, FormatChoice, Formats};
use crate::records::Decoders;

fn options(layout: InputFormat) -> ProduceOptions {
    ProduceOptions::new("t", std::io::empty(), layout)
}

fn auto() -> ProduceOptions {
    options(InputFormat::Auto)
}

fn separated(separator: &str) -> ProduceOptions {
    ProduceOptions { key_separator: Some(parse_separator(separator)), ..auto() }
}

struct Outcome {
    drafts: Vec<DraftRecord>,
    notes: String,
}

fn read_into(to: &Arc<Decoders>, produce: &ProduceOptions, input: impl AsRef<[u8]>) -> Result<Outcome, Problem> {
    let mut parts = Parts::new(to.clone(), "t", &produce.formats, SchemaMatches::new(to.store().clone(), "t", false));
    let mut drafts = Vec::new();
    let input = Box::new(Cursor::new(input.as_ref().to_vec()));
    let notes = read(input, produce, &mut parts, &std::env::temp_dir(), &mut |draft| {
        drafts.push(draft);
        Ok(())
    })?;
    Ok(Outcome { drafts, notes: notes.iter().map(|note| format!("{note}\n")).collect() })
}

/// Such as `p0 @7 trace=ab k1 → v`, with `∅` for null.
fn brief(draft: &DraftRecord) -> String {
    let text = |bytes: &Option<Vec<u8>>| bytes.as_deref().map_or("∅".into(), String::from_utf8_lossy).into_owned();
    let mut words = Vec::from_iter(draft.partition.map(|partition| format!("p{partition}")));
    words.extend(draft.millis.map(|millis| format!("@{millis}")));
    let headers = draft.headers.iter();
    words.extend(headers.map(|header| format!("{}={}", String::from_utf8_lossy(&header.name), text(&header.value))));
    words.extend(draft.key.is_some().then(|| format!("{} →", text(&draft.key))));
    words.push(text(&draft.value));
    words.join(" ")
}

#[track_caller]
fn gives(produce: &ProduceOptions, input: impl AsRef<[u8]>, expected: &[&str]) -> String {
    let shown = String::from_utf8_lossy(input.as_ref()).into_owned();
    let outcome = read_into(&configured(""), produce, input).unwrap_or_else(|problem| panic!("{problem}: {shown}"));
    assert_eq!(Vec::from_iter(outcome.drafts.iter().map(brief)), expected, "{shown}");
    outcome.notes
}

#[track_caller]
fn refuses(produce: &ProduceOptions, input: impl AsRef<[u8]>, words: &[&str]) {
    let shown = String::from_utf8_lossy(input.as_ref()).into_owned();
    let Err(problem) = read_into(&configured(""), produce, input) else { panic!("it was taken: {shown}") };
    assert!(words.iter().all(|word| problem.to_string().contains(word)), "{problem}: {shown}");
}

/// With a byte order mark, with other line ends, in UTF-16 and in gzip.
fn ways_of_saving(text: &str) -> [Vec<u8>; 7] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let padded = format!("\n{}\n\n", text.trim_end());
    [
        text.into(),
        text.replace('\n', "\r").into(),
        padded.into(),
        gzipped(text.as_bytes()),
        gzipped(&utf16),
        utf16,
        windows.into(),
    ]
}

#[test]
fn json_values_are_the_same_in_any_layout() {
    for text in [
        "{\"id\":1.10}\n{\"a\":[\"é}\\\"//\"]}\n",
        "{\n  \"id\": 1.10\n}\n{\n\t\"a\": [\n\"é}\\\"//\"\n]}",
        "[\n  {\"id\":1.10},\n  {\n \"a\": [\"é}\\\"//\"]\n},\n]\n",
        "{\"id\":1.10}{\"a\":[\"é}\\\"//\"]}",
        "{\"id\":1.10},\n{\"a\":[\"é}\\\"//\"]},\n",
        "# orders\n{\"id\":1.10} // first\n/* and\n then */\n{\n\"a\": /* é */ [\"é}\\\"//\"]}\n% Reached end of topic t [0] at offset 2",
    ] {
        for input in ways_of_saving(text) {
            gives(&auto(), input, &[r#"{"id":1.10}"#, r#"{"a":["é}\"//"]}"#]);
        }
    }
    assert!(gives(&auto(), "//\n{}\n#\n", &["{}"]).contains("Comments are left out: 2 lines, from line 1."));
    assert!(gives(&auto(), "[\n{}\n]", &["{}"]).contains("Each item of the JSON array is read as a value."));
}

#[test]
fn lines_stay_values_as_they_stand() {
    for text in [
        "a\n b \n#c\n7",
        "[INFO] up\n[2024-05-01] down",
        "Hello, world\nBye, now",
        "[1, 2]",
        "[{}]\n[{}]",
        " {\"a\": 1}",
    ] {
        gives(&auto(), text, &Vec::from_iter(text.lines()));
    }
    let mixed = "{\"value\":3,\"timestamp\":1}\n{\"x\":NaN}\nplain";
    assert!(gives(&auto(), mixed, &Vec::from_iter(mixed.lines())).contains("as it stands: 2 lines, from line 2."));
    gives(&options(InputFormat::Lines), "{\n#\n\0\t", &["{", "#", "\0\t"]);
    assert!(gives(&separated("="), "k=null\n=a=b", &["k → null", " → a=b"]).contains("--input console"));
}

#[test]
fn what_could_be_read_in_two_ways_names_the_flags() {
    for (text, words) in [
        (r#"[{"id":1},{"id":2}]"#, &["--input array", "--input values"][..]),
        ("[\n1,\n2]", &["--input array"]),
        ("[\n{}\n]\n[\n{}\n]", &["line 5", "--input array"]),
        (r#"{"key":"k","value":1}"#, &["--input records", "--input values"]),
        ("{\"a\":1}\n{\"a\":\n{\"a\":3}", &["line 2", "no end", "--input lines"]),
        ("[\n{},\n{}", &["line 1", "array", "no end"]),
        ("{\n\"a\":1,\n}", &["line 3", "not JSON"]),
        ("{\"id\":1}|{\"a\":1}", &["-K"]),
        ("Orders\n{\n}", &["line 2", "--input lines"]),
        ("{}\n{\"value\":1,\"value_format\":\"json\"}", &["line 2", "whole record"]),
        ("k1\t{}\nk2\t{}", &[r"-K '\t'", "--input lines"]),
        ("name,city\nAnn,Lyon", &["--input csv", "--input lines"]),
        ("time,value\n2024-05-01,3", &["--input records", "--input table"]),
        ("Report\nid,name\n1,Ann", &["line 2", "heading"]),
        ("PK\x03\x04", &["zip", "--input whole"]),
        ("{\0}\0", &["binary"]),
    ] {
        refuses(&auto(), text, words);
    }
    refuses(&auto(), &gzipped(b"a\nb\n")[..15], &["cannot read the input"]);
    gives(&options(InputFormat::Array), r#"[{"id":1},"a",[2]] [3]"#, &[r#"{"id":1}"#, "a", "[2]", "3"]);
    gives(&options(InputFormat::Values), "[\n1]\n{\"key\":1,\"value\":2}", &["[1]", r#"{"key":1,"value":2}"#]);
    gives(&options(InputFormat::Records), r#"{"key":"k","value":1}"#, &["k → 1"]);
    gives(&options(InputFormat::Table), "key,value\nk,1", &[r#"{"key":"k","value":1}"#]);
}

#[test]
fn records_come_from_klane_jq_kcat_and_rpk() {
    let pretty = "[\n {\n  \"key\": \"k\",\n  \"value\": {\n   \"id\": 1\n  },\n  \"headers\": {\"h\": \"é\"}\n }\n]";
    for text in [
        r#"{"key":"k","value":{"id":1},"headers":[{"name":"h","value":"é","format":"text"}]}"#,
        "// saved\n{\"key\":\"k\",\"value\":{\"id\":1},\"value_format\":\"json\",\"headers\":[[\"h\",\"é\"]]}",
        r#"[{"key":"k","value":"{\"id\":1}","headers":[{"key":"h","value":"é"}]}]"#,
        r#"{"topic":"t","offset":0,"tstype":"create","broker":1,"headers":["h","é"],"key":"k","payload":"{\"id\":1}"}"#,
        pretty,
    ] {
        for input in ways_of_saving(text) {
            gives(&auto(), input, &[r#"h=é k → {"id":1}"#]);
        }
    }
    let map = r#"{"key":null,"value":null,"headers":{"b":["1",null],"a":2,"b":{"c":1}}}"#;
    gives(&auto(), map, &[r#"b=1 b=∅ a=2 b={"c":1} ∅"#]);
    refuses(&auto(), r#"{"key":"k","value":1,"headers":["h"]}"#, &["headers", "lacks its value"]);

    let kcat =
        |payload: &[u8]| [&br#"{"partition":2,"offset":0,"ts":7,"key":null,"payload":"#[..], payload, b"}"].concat();
    let binary = read_into(&configured(""), &auto(), kcat(b"\"\xFF\\u0000\\n\xC3\xA9\"")).unwrap();
    assert_eq!(binary.drafts[0].value.as_deref(), Some(&b"\xFF\0\n\xC3\xA9"[..]));
    assert!(gives(&auto(), kcat(b"null"), &["p2 @7 ∅"]).contains("own timestamp"));
    refuses(&auto(), kcat("\"\u{fffd}\\u0000\"".as_bytes()), &["replaced some bytes"]);
    refuses(&options(InputFormat::Records), kcat(br#"null,"payload_error":"x""#), &["payload_error"]);
    // Nothing says what the id meant where it was written.
    let to = cluster(1, &[avro(json!("long"))]);
    let unproven = read_into(&to, &auto(), kcat(br#""\u0000\u0000\u0000\u0000\u0001\u0002""#));
    assert_eq!(unproven.err().unwrap().code, "schema_unproven");
}

#[test]
fn the_console_consumers_lines_give_their_records() {
    let full = "Option --property is deprecated and will be removed in a future version.\n\
                CreateTime:7\tPartition:1\tOffset:0\tDelivery:NOT_PRESENT\tEpoch:0\ta:1,b:{\"x\":1,\"y\":2},c:null\tk\tv\tw\n\
                LogAppendTime:8\tPartition:0\tOffset:1\tDelivery:1\tEpoch:0\tNO_HEADERS\tnull\tnull\n\
                Processed a total of 2 messages\n";
    for input in ways_of_saving(full) {
        gives(&auto(), input, &["p1 @7 a=1 b={\"x\":1,\"y\":2} c=∅ k → v\tw", "p0 @8 ∅"]);
    }
    gives(&separated(r"\t"), "k1\t{\"id\":1}\nuser:2\tnull\nnull\t", &[r#"k1 → {"id":1}"#, "user:2 → ∅", ""]);
    gives(&separated("|"), "CreateTime:7|Offset:5|v\n", &["@7 v"]);
    gives(&auto(), "Offset:1\tk\tv\nOffset:2\tOffset:5\tv", &["k → v", "Offset:5 → v"]);
    gives(&auto(), "NO_HEADERS\tv\nh:1\tw", &["v", "h=1 w"]);

    let colon = "Offset:1\tuser:7\tv";
    refuses(&auto(), colon, &["--fields headers,value", "--fields key,value"]);
    for (fields, expected) in [("key,value", "user:7 → v"), ("headers,value", "user=7 v"), ("value", "user:7\tv")] {
        gives(&ProduceOptions { line_fields: Some(fields.parse().unwrap()), ..auto() }, colon, &[expected]);
    }
    refuses(&auto(), "CreateTime:7|k|v", &["-K"]);
    refuses(&auto(), "Offset:1\t{\n}", &["line 2", "span lines"]);
    refuses(&auto(), b"Offset:1\t\xFF", &["kcat -J"]);
    assert_eq!([r"\x1F", r"\x", r"\xFF", "::"].map(parse_separator), ["\x1F", r"\x", r"\xFF", "::"]);
}

#[test]
fn klanes_csv_export_goes_round() {
    let mut random = Rng::with_seed(5);
    let mut text = || match random.u8(..8) {
        0 => None,
        1 => Some(["=1+1", "'=x", "''@a", "'a", "-5", "", "\t"][random.usize(..7)].into()),
        _ => Some(awkward_text(&mut random).replace('\0', "").into_bytes()),
    };
    let timestamp = Some(Timestamp { millis: 7, kind: TimestampKind::Create });
    let mut one =
        || Record { timestamp, key: text(), value: text(), headers: vec![header("Trace", "+1")], ..record("") };
    let records: Vec<Record> = (0..2000).map(|_| one()).collect();
    let writer =
        ExportWriter::new(ExportFormat::Csv([&Column::USUAL[..], &[Column::Header("Trace".into())]].concat()), false);
    let formats = Formats { key: FormatChoice::Text, value: FormatChoice::Text, ..Formats::default() };
    let decoder = Decoder::new(formats.clone());
    let mut csv = Vec::new();
    writer.begin(&mut csv);
    records.iter().for_each(|record| writer.write(&mut csv, &record.view(), &decoder));
    let drafts = read_into(&configured(""), &ProduceOptions { formats, ..auto() }, csv).unwrap().drafts;
    assert_eq!(drafts.len(), records.len());
    for (draft, record) in drafts.into_iter().zip(records) {
        assert_eq!((draft.key, draft.value, draft.headers), (record.key, record.value, record.headers));
    }

    let saved = "sep=;\nPartition;Offset;Time;Key;Value;note;\n1;5;1970-01-01T00:00:01Z;k;\"{\"\"a\"\":1}\";x;\n;;;;;;\n0;6;1700000000;k;;;\n";
    for input in ways_of_saving(saved) {
        assert!(
            gives(&auto(), input, &[r#"p1 @1000 k → {"a":1}"#, "p0 @1700000000000 k → ∅"]).contains("left out: note.")
        );
    }
    refuses(&auto(), "key,value\nk,//4AgA==", &["line 2", "--value-format text", "base64"]);
    refuses(&auto(), "key,value\nk,\"{\"\"card\"\":\"\"***\"\"}\"", &["masked"]);
    refuses(&auto(), "key,value\nk,\"a\nb\"\nk,\"cut", &["line 4", "quotes"]);
    refuses(&auto(), "key,value\nk,a\nkey,value\nk,b", &["line 3", "repeats the heading"]);
    refuses(&auto(), "topic,key,value\nt,k,a\nTotal,,", &["line 3", "a total"]);
    refuses(&auto(), "key,value\nk,a,b", &["line 2", "2 columns"]);
    refuses(&auto(), "time,key,value\n01/02/2024,k,v", &["not a time"]);
}

#[test]
fn a_table_becomes_objects_whose_columns_each_have_one_type() {
    let table = "id,zip,paid,to.city,to.note,tags\n9007199254740993,75001,TRUE,\"Lyon, é\",\"\",[1]\n-1.50,01234,false,Porto,,\n";
    let expected = [
        r#"{"id":9007199254740993,"zip":"75001","paid":true,"to":{"city":"Lyon, é","note":""},"tags":[1]}"#,
        r#"{"id":-1.50,"zip":"01234","paid":false,"to":{"city":"Porto","note":null},"tags":null}"#,
    ];
    for input in ways_of_saving(table) {
        assert!(gives(&auto(), input, &expected).contains("id (number), zip (text), paid (boolean)"));
    }
    let keyed = ProduceOptions { key_field: Some("id".into()), ..auto() };
    for text in ["id\tname\n1\tAnn", "# people\nid; name\n1; Ann\n", "id|name\n1|Ann", r#"{"id":1,"name":"Ann"}"#] {
        gives(&keyed, text, &[r#"1 → {"id":1,"name":"Ann"}"#]);
    }
    refuses(&keyed, r#"{"di":1}"#, &["no field id", "--key-field"]);
    let named = ProduceOptions { path: Some("People.CSV.gz".into()), ..auto() };
    gives(&named, "name,city\nAnn,Lyon", &[r#"{"name":"Ann","city":"Lyon"}"#]);
    gives(&named, "1,Ann\n2,Bob", &["1,Ann", "2,Bob"]);
    refuses(&named, "a,a.b\n1,2", &["column 2", "a.b"]);
    refuses(&auto(), "id,name\n1,Ann\n2\n", &["line 3", "this row has 1"]);
}

#[test]
fn a_schema_says_what_a_tables_cells_are() {
    let fields = json!([
        {"name": "code", "type": "string"},
        {"name": "count", "type": "int", "default": 5},
        {"name": "note", "type": ["null", "string"], "default": null},
    ]);
    let to = cluster(1, &[avro(json!({"type": "record", "name": "Row", "fields": fields}))]);
    let drafts = read_into(&to, &auto(), "code,count,note\n42,1,7\n43,,\n,2,").unwrap().drafts;
    let expected = [&b"\x0442\x02\x02\x027"[..], b"\x0443\x0A\x00", b"\x00\x04\x00"];
    assert_eq!(
        Vec::from_iter(drafts.into_iter().map(|draft| draft.value.unwrap())),
        expected.map(|bytes| framed(1, bytes))
    );
    let unfit = read_into(&to, &auto(), "code,count\n1,1\n2,many").err().unwrap();
    assert!(unfit.cause.contains("line 3") && unfit.cause.contains("count"), "{unfit}");
}

#[test]
fn damaged_input_is_read_or_refused_in_every_layout() {
    use strum::VariantArray;
    let samples = [
        "[\n{\"a\":\"é\\\"\"}, /* c */\n{\"key\":1,\"payload\":\"x\",\"headers\":{\"a\":[1]}}]",
        "CreateTime:7\tPartition:1\ta:1,b:2\tk\tv\n",
        "partition,offset,time,key,value,headers\n0,0,7,k,\"a\"\"\",[]\n",
        "id,a.b\n1,\"x\ny\"\n",
    ];
    let plain = configured("");
    let mut random = Rng::with_seed(6);
    let mut taken = 0;
    for sample in samples.into_iter().cycle().take(1200) {
        let input = damaged(&mut random, sample.as_bytes());
        for layout in InputFormat::VARIANTS {
            taken += usize::from(read_into(&plain, &options(*layout), &input).is_ok());
        }
    }
    assert!((1..1200 * InputFormat::VARIANTS.len()).contains(&taken));
}
