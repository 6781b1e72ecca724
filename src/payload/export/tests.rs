use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::model::Record;
use crate::payload::tests::{awkward_text, damaged, decoder, framed, header, record};

fn written(layout: ExportFormat, to_terminal: bool, record: &Record) -> Vec<u8> {
    let writer = ExportWriter::new(layout, to_terminal);
    let mut out = Vec::new();
    writer.begin(&mut out);
    writer.write(&mut out, &record.view(), &decoder("auto", None));
    out
}

fn csv(columns: &str, value: impl AsRef<[u8]>) -> String {
    String::from_utf8(written(ExportFormat::Csv(Column::parse_list(columns).unwrap()), false, &record(value))).unwrap()
}

fn formatted(template: &str, record: &Record) -> Vec<u8> {
    written(ExportFormat::Template(template.parse().unwrap()), false, record)
}

#[test]
fn columns_take_the_paths_of_queries() {
    let value = r#"{"a":{"b":1.10},"c.d":"","items":[{"sku":"x"},{"sku":2}],"n":null}"#;
    let expected = "offset,a.b,c.d,items.sku,n,gone\n7,1.10,\"\",\"[\"\"x\"\",2]\",,\n";
    assert_eq!(csv("@offset, a.b,c.d,items.sku,n,gone", value), expected);
    assert_eq!(csv("items[1].sku,items[0],items[2]", value).lines().last(), Some(r#"2,"{""sku"":""x""}","#));
    assert_eq!(csv("items[].sku", value), csv("items.sku", value));
    assert_eq!(csv("n", framed(1, b"\0\x03")), "n\n-2\n");
    for list in ["", "a,,b", "@nope", "items[-1]", "@header"] {
        assert!(Column::parse_list(list).is_err(), "{list}");
    }
}

#[test]
fn a_cell_never_becomes_a_formula() {
    for cell in ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\u{200b}=1", "＝1"] {
        assert_eq!(csv("@value", cell), format!("value\n'{cell}\n"));
    }
    assert_eq!(csv("@value", "a;=1"), "value\n\"a;=1\"\n");
    assert_eq!(csv("=a", r#"{"=a":-1.5}"#), "'=a\n-1.5\n");
}

#[test]
fn a_csv_reader_gets_back_each_cell() {
    let mut random = Rng::with_seed(1);
    for _ in 0..1000 {
        let cells = [awkward_text(&mut random), awkward_text(&mut random)];
        let text = csv("a,b", json!({"a": cells[0], "b": cells[1]}).to_string());
        let rows: Vec<_> = ::csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
        assert_eq!(rows, [cells.map(|cell| if is_formula(&cell) { format!("'{cell}") } else { cell }).to_vec()]);
    }
}

#[test]
fn a_format_string_has_the_codes_of_kcat() {
    let full =
        Record { key: Some("k".into()), headers: vec![header("a", "1"), header("b", "2")], ..record(r#"{"x": 5}"#) };
    assert_eq!(
        formatted(r"%t %p %o %T %k %K %s %S %h %{x} %%\t\x41\n", &full),
        b"t 0 7 -1 k 1 {\"x\": 5} 8 a=1,b=2 5 %\tA\n"
    );
    assert_eq!(formatted("%R%s", &record([0xFF, 0xFE])), [0, 0, 0, 2, 0xFF, 0xFE]);
    assert_eq!(formatted("%s|%S", &Record { value: None, ..record("") }), b"|-1");
    assert_eq!(formatted("%s", &record(framed(1, b"\0\0"))), br#"{"email":"","n":0}"#);
    for template in ["%", "%z", "%{a", r"\x4", r"\q"] {
        assert!(template.parse::<Template>().is_err(), "{template}");
    }
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let text = String::from_utf8_lossy(&damaged(&mut random, r"é%{@key.a}\x41%s\n".as_bytes())).into_owned();
        match text.parse() {
            Ok(template) => assert!(!written(ExportFormat::Template(template), false, &full).is_empty()),
            Err(problem) => assert_eq!(problem.code, "usage"),
        }
    }
}

#[test]
fn raw_values_are_exact_except_on_a_terminal() {
    let record = record(b"\x1b[2J\xFF");
    assert_eq!(written(ExportFormat::Raw, false, &record), b"\x1b[2J\xFF\n");
    for layout in [ExportFormat::Raw, ExportFormat::Template("%s".parse().unwrap())] {
        assert!(!written(layout, true, &record).contains(&0x1B));
    }
}

#[test]
fn a_file_appears_whole_and_is_not_overwritten_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let count = || folder.path().read_dir().unwrap().count();
    let begun = |content: &[u8], overwrite| {
        let mut file = WholeFile::create(&path, overwrite)?;
        file.write(content).map(|()| file)
    };
    drop(begun(b"abandoned", false));
    assert_eq!(count(), 0);
    let first = begun(b"first", false).unwrap();
    let rival = begun(b"rival", false).unwrap();
    assert!(!path.exists());
    first.finish().unwrap();
    assert_eq!([rival.finish().unwrap_err().code, begun(b"", false).err().unwrap().code], ["exists"; 2]);
    let second = begun(b"second", true).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"first");
    second.finish().unwrap();
    assert_eq!((std::fs::read(&path).unwrap(), count()), (b"second".to_vec(), 1));
    assert_eq!(WholeFile::create(folder.path(), true).err().unwrap().code, "output");
}
