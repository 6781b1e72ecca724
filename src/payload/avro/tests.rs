use apache_avro::types::Value as Avro;
use fastrand::Rng;
use serde_json::{Value, json};

use super::AvroSchema;
use crate::payload::json::validate;
use crate::payload::tests::{any_integer, awkward_text, damaged};
use crate::payload::wire::WireReader;

fn read(schema: Value, bytes: &[u8]) -> String {
    AvroSchema::new(&schema, &[]).unwrap().decode(WireReader::new(bytes)).unwrap_or_else(|error| error.to_string())
}

fn written(schema: &Value, value: Avro) -> Vec<u8> {
    let schema = apache_avro::Schema::parse(schema.clone()).unwrap();
    let writer = apache_avro::writer::datum::GenericDatumWriter::builder(&schema).build().unwrap();
    writer.write_value_to_vec(value).unwrap()
}

fn long(number: i64) -> Vec<u8> {
    written(&json!("long"), Avro::Long(number))
}

/// A schema, a value of it, and that value as klane should show it.
fn sample(random: &mut Rng, depth: u32) -> (Value, Avro, Value) {
    let number = any_integer(random);
    let text = awkward_text(random);
    let name = format!("N{}", random.u64(..));
    match random.u8(if depth == 0 {
        6..10
    } else if depth < 4 {
        0..10
    } else {
        0..6
    }) {
        0 => (json!("long"), Avro::Long(number), json!(number)),
        1 => (json!("int"), Avro::Int(number as i32), json!(number as i32)),
        2 => (json!("string"), Avro::String(text.clone()), json!(text)),
        3 => (json!("boolean"), Avro::Boolean(number > 0), json!(number > 0)),
        4 => (json!("double"), Avro::Double(f64::from(number as i16) / 4.0), json!(f64::from(number as i16) / 4.0)),
        5 => (json!({"type": "enum", "name": name, "symbols": ["A", "B"]}), Avro::Enum(1, "B".into()), json!("B")),
        6 => {
            let (schema, value, shown) = sample(random, depth + 1);
            let count = random.usize(..4);
            (json!({"type": "array", "items": schema}), Avro::Array(vec![value; count]), json!(vec![shown; count]))
        }
        7 => {
            let (schema, value, shown) = sample(random, depth + 1);
            (json!({"type": "map", "values": schema}), Avro::Map([(text.clone(), value)].into()), json!({text: shown}))
        }
        8 => match sample(random, depth + 1) {
            union @ (Value::Array(_), ..) => union,
            (schema, ..) if number > 0 => (json!(["null", schema]), Avro::Union(0, Avro::Null.into()), Value::Null),
            (schema, value, shown) => (json!(["null", schema]), Avro::Union(1, value.into()), shown),
        },
        _ => {
            let fields: Vec<_> = (0..random.u8(..5)).map(|it| (format!("f{it}"), sample(random, depth + 1))).collect();
            let declared: Vec<_> = fields.iter().map(|(name, it)| json!({"name": name, "type": it.0})).collect();
            let value = Avro::Record(fields.iter().map(|(name, it)| (name.clone(), it.1.clone())).collect());
            let shown = fields.into_iter().map(|(name, it)| (name, it.2)).collect();
            (json!({"type": "record", "name": name, "fields": declared}), value, shown)
        }
    }
}

#[test]
fn it_reads_what_apache_avro_writes_and_survives_damage() {
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let (schema, value, shown) = sample(&mut random, 0);
        let bytes = written(&schema, value);
        let compiled = AvroSchema::new(&schema, &[]).unwrap();
        let text = compiled.decode(WireReader::new(&bytes)).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), shown, "{schema}");
        for _ in 0..10 {
            let other = damaged(&mut random, &bytes);
            match compiled.decode(WireReader::new(&other)) {
                Ok(text) => assert_eq!(validate(&text), Ok(())),
                Err(error) => assert!(error.at <= other.len()),
            }
            let Ok(other) = serde_json::from_slice(&damaged(&mut random, schema.to_string().as_bytes())) else {
                continue;
            };
            let text = AvroSchema::new(&other, &[]).ok().and_then(|it| it.decode(WireReader::new(&bytes)).ok());
            assert!(text.is_none_or(|text| validate(&text).is_ok()));
        }
    }
}

#[test]
fn decimals_keep_every_digit() {
    let decimal = |scale: usize, bytes: &[u8]| {
        read(
            json!({"type": "fixed", "name": "D", "size": bytes.len(), "logicalType": "decimal", "scale": scale}),
            bytes,
        )
    };
    assert_eq!([decimal(2, &[0x04, 0xD2]), decimal(2, &[0xFB, 0x2E]), decimal(3, &[5])], ["12.34", "-12.34", "0.005"]);
    let mut random = Rng::with_seed(2);
    for _ in 0..2000 {
        let number = random.i128(..) >> random.u32(..128);
        assert_eq!(decimal(0, &number.to_be_bytes()), number.to_string());
        assert_eq!(decimal(0, &(number as i64).to_be_bytes()), (number as i64).to_string());
    }
    assert!(decimal(0, &[1; 513]).contains("more than 512 bytes"));
    assert_eq!(read(json!({"type": "bytes", "logicalType": "big-decimal"}), b"\x08\x04\x04\xD2\x02"), "123.4");
}

#[test]
fn logical_types_are_plain_values() {
    for (base, logical, number, expected) in [
        ("int", "date", 19_844, r#""2024-05-01""#),
        ("int", "date", 2_932_896, r#""9999-12-31""#),
        ("int", "time-millis", 3_600_001, r#""01:00:00.001""#),
        ("long", "timestamp-millis", -1, r#""1969-12-31T23:59:59.999Z""#),
        ("long", "local-timestamp-micros", 1, r#""1970-01-01T00:00:00.000001""#),
        ("long", "timestamp-nanos", i64::MAX, r#""2262-04-11T23:47:16.854775807Z""#),
        ("long", "timestamp-millis", i64::MAX, "9223372036854775807"),
        ("long", "unheard-of", 5, "5"),
    ] {
        assert_eq!(read(json!({"type": base, "logicalType": logical}), &long(number)), expected);
    }
    let uuid = json!({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"});
    assert_eq!(read(uuid, &[0x11; 16]), r#""11111111-1111-1111-1111-111111111111""#);
    assert_eq!([read(json!("float"), &0.1_f32.to_le_bytes()), read(json!("float"), &[0xFF; 4])], ["0.1", "\"NaN\""]);
}

#[test]
fn two_references_may_share_a_third() {
    let record = |name: &str, kinds: &[&str]| {
        let fields: Vec<_> = kinds.iter().map(|kind| json!({"name": kind, "type": kind})).collect();
        json!({"type": "record", "name": name, "namespace": "n", "fields": fields})
    };
    let others = [record("B", &["D"]), record("D", &["int"]), record("C", &["n.D"]), record("D", &["int"])];
    let schema = AvroSchema::new(&record("A", &["B", "C"]), &others).unwrap();
    assert_eq!(schema.decode(WireReader::new(&[2, 4])).unwrap(), r#"{"B":{"D":{"int":1}},"C":{"n.D":{"int":2}}}"#);
    assert_eq!(AvroSchema::new(&record("A", &["B"]), &[]).unwrap_err(), "n.A: the type n.B is not defined");
}

#[test]
fn bombs_are_refused() {
    let list = json!({"type": "record", "name": "L", "fields": [{"name": "next", "type": ["null", "L"]}]});
    assert_eq!(validate(&read(list.clone(), &[&[2; 199][..], &[0]].concat())), Ok(()));
    assert!(read(list, &[2; 100_000]).starts_with("nested more than 200 deep"));
    let endless = json!({"type": "record", "name": "E", "fields": [{"name": "e", "type": "E"}]});
    assert!(read(endless, &[]).starts_with("nested more than 200 deep"));
    assert!(read(json!({"type": "array", "items": "null"}), &long(i64::MAX)).contains("limit on decoded size"));
    assert!(read(json!("string"), &long(i64::MAX)).starts_with("a length runs past the end"));
    let doubling = (1..40).fold(json!({"type": "record", "name": "R0", "fields": []}), |inner, level| {
        let fields = json!([{"name": "a", "type": inner}, {"name": "b", "type": format!("R{}", level - 1)}]);
        json!({"type": "record", "name": format!("R{level}"), "fields": fields})
    });
    assert!(read(doubling, &[]).contains("limit on decoded size"));
}
