//! `produce` on what other tools print.

use std::io::Write;

use rustix::process::Signal;

use super::interactive::confirm;
use super::witness::{change, content, contents, records, words};
use crate::support::lab::{self, Sent, Topic, value};

fn source() -> Topic {
    let topic = Topic::new("printed", 1);
    let mut first = value(r#"{"id": 1,"name":"Łucja"}"#).key("user:1").header("trace", "a,b").header("trace", "c");
    first.headers.push(("none".into(), None));
    let keyless = value("=1+1\t\"x\"");
    let sent = [first, keyless, value("").key("empty"), Sent { value: None, ..value("").key("gone") }];
    topic.produce(sent.into_iter().zip(1_700_000_000_000..).map(|(sent, millis)| sent.at(millis)));
    topic
}

#[test]
#[ignore = "needs Kafka"]
fn the_console_consumers_lines_and_klanes_csv_give_the_records_back() {
    let from = source();
    let klane = lab::klane();
    let mut consumer = lab::script();
    consumer.args(["tool", "consumer.ConsoleConsumer", "--bootstrap-server", &lab::bootstrap(), "--topic", &from.name]);
    consumer.args(words("--partition 0 --offset earliest --max-messages 4"));
    for part in ["timestamp", "partition", "offset", "headers", "key"] {
        consumer.args(["--property", &format!("print.{part}=true")]);
    }
    klane.file("console", consumer.output().unwrap().stdout);
    klane.file("table", klane.ok(&["export", &from.name, "--format", "csv"]).stdout);
    let whole = |topic: &Topic| Vec::from_iter(records(topic, 0).iter().map(|sent| (content(sent), sent.millis)));
    let mut expected = whole(&from);

    let copy = Topic::new("from-console", 1);
    let notes = change(&klane, &format!("produce {} --file console", copy.name)).exits(0).row()["notes"].to_string();
    assert!(notes.contains("console consumer"), "{notes}");
    assert_eq!(whole(&copy), expected);

    // CSV has no headers unless they are asked for, and has JSON with no spaces.
    expected[0].0 = (Some("user:1".into()), Some(r#"{"id":1,"name":"Łucja"}"#.into()), vec![]);
    let copy = Topic::new("from-csv", 1);
    let mut pty = klane.on_terminal(&["--writable"]);
    pty.wait_for("brokers");
    pty.press(&format!(":read {}\r:produce\r\tf\t{}\r", copy.name, klane.home().join("table").display()));
    pty.wait_for("Each row of the CSV is read as a record");
    confirm(&mut pty, "yes", 2);
    assert_eq!(whole(&copy), expected);
}

#[test]
#[ignore = "needs Kafka"]
fn a_table_in_gzip_is_resumed() {
    let topic = Topic::new("table", 1);
    let klane = lab::klane();
    let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    writeln!(file, "id;name").unwrap();
    (0..1000).for_each(|id| writeln!(file, "{id};n{id}").unwrap());
    klane.file("people.gz", file.finish().unwrap());
    let line = format!("produce {} --file people.gz --key-field id --writable --yes", topic.name);
    let running = klane.spawn(&words(&format!("{line} --rate 20")));
    running.message(|message| message["done"].as_u64() > Some(0));
    running.signal(Signal::INT);
    let id = running.finish().exits(130).row()["id"].clone();
    klane.ok(&words(&format!("{line} --resume {id}")));
    let expected = (0..1000).map(|id| content(&value(format!(r#"{{"id":{id},"name":"n{id}"}}"#)).key(id.to_string())));
    assert_eq!(contents(&topic, 0), Vec::from_iter(expected));
}

#[test]
#[ignore = "needs Kafka"]
fn what_is_odd_in_a_file_is_refused_or_named_in_the_plan() {
    let topic = Topic::new("odd", 1);
    let klane = lab::klane();
    let plan = |text: &str| {
        klane.file("input", text);
        klane.run(&["produce", &topic.name, "--file", "input", "--dry-run"])
    };
    for (text, cause) in [
        ("```\n{\"key\":\"k\",\"value\":1,\"headers\":[]}\n```", "line 2"),
        (r#"{"key":"k","value":{"x":NaN},"value_format":"json"}"#, "not JSON"),
        ("partition,offset,time,key,value\n0,1,7,k,v\n0,1,,,", "a total"),
        ("\"key\",\"value\"\n\"k\",\"\"", "empty text or null"),
    ] {
        plan(text).fails("bad_input", &[cause]);
    }
    for (text, note) in [
        ("Orders\n{\"id\":1}", "as it stands: line 1."),
        ("id,amount\n1,2.50\n2,n/a", "differ in type: amount (line 3)."),
        ("Offset:0\tk\tv\n  \nOffset:1\tk\tw", "labelled numbers, key, value"),
    ] {
        let notes = plan(text).exits(0).row()["notes"].to_string();
        assert!(notes.contains(note), "{notes}");
    }
}
