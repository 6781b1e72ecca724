//! MessagePack, `__consumer_offsets`, and the names of formats.

use rmp::encode;
use serde_json::Value;

use super::*;

fn packed(random: &mut Rng, depth: u32, out: &mut Vec<u8>) -> Value {
    match if depth == 0 { random.u8(5..7) } else { random.u8(..if depth < 4 { 7 } else { 5 }) } {
        0 => encode::write_nil(out).map(|()| Value::Null).unwrap(),
        1 => {
            let number = any_integer(random);
            encode::write_sint(out, number).map(|_| number.into()).unwrap()
        }
        2 => {
            let number = any_integer(random).cast_unsigned();
            encode::write_uint(out, number).map(|_| number.into()).unwrap()
        }
        3 => {
            let number = f64::from(random.i16(..)) / 8.0;
            encode::write_f64(out, number).map(|()| number.into()).unwrap()
        }
        4 => {
            let text = awkward_text(random).repeat(random.usize(..4));
            encode::write_str(out, &text).map(|()| text.into()).unwrap()
        }
        5 => {
            let length = random.u32(1..if depth < 2 { 20 } else { 3 });
            encode::write_array_len(out, length).unwrap();
            (0..length).map(|_| packed(random, depth + 1, out)).collect()
        }
        _ => {
            let length = random.u32(1..4);
            encode::write_map_len(out, length).unwrap();
            let member = |key: u32| {
                encode::write_uint(out, key.into()).unwrap();
                (key.to_string(), packed(random, depth + 1, out))
            };
            (0..length).map(member).collect()
        }
    }
}

#[test]
fn messagepack_reads_back_as_what_another_library_wrote() {
    let mut random = Rng::with_seed(2);
    for _ in 0..500 {
        let mut bytes = Vec::new();
        let expected = packed(&mut random, 0, &mut bytes);
        let text = read("auto", &bytes);
        assert_eq!(serde_json::from_str::<Value>(text.strip_prefix("msgpack ").unwrap()).unwrap(), expected);
        bytes.push(0xFF);
        assert_eq!(read("auto", &bytes), "base64", "a guess must explain every byte");
    }
}

#[test]
fn messagepack_has_times_and_limits() {
    assert_eq!(read("msgpack", b"\xD6\xFF\x00\x00\x00\x3C"), r#"msgpack "1970-01-01T00:01:00Z""#);
    assert_eq!(read("msgpack", b"\xD4\x05a"), r#"msgpack {"extension":5,"data":"YQ=="}"#);
    assert!(read("msgpack", [0x91; 100_000]).contains("nested more than 200 deep"));
    assert!(read("msgpack", b"\xDD\xFF\xFF\xFF\xFF\x01").contains("unexpected end at byte 6"));
    assert!(read("msgpack", b"\xDB\xFF\xFF\xFF\xFFa").contains("a length runs past the end"));
}

#[test]
fn a_commit_is_read_an_unknown_kind_stays_bytes_and_damage_is_survived() {
    let decoder = Decoder::for_topic(offsets::TOPIC, Formats::default(), Arc::new(Known), None);
    let read = |key: &[u8], value: &[u8]| {
        let record = Record { topic: offsets::TOPIC.into(), key: Some(key.into()), ..record(value) };
        [Side::Key, Side::Value].map(|side| told(decoder.decode(side, &record.view())))
    };
    let key = b"\0\x01\0\x01g\0\x01t\0\0\0\x02";
    let value = [&[0, 3][..], &9_i64.to_be_bytes(), &[0xFF; 4], &[0, 0], &1500_i64.to_be_bytes()].concat();
    let [read_key, read_value] = read(key, &value);
    assert_eq!(read_key, r#"consumer-offsets {"type":"offset","group":"g","topic":"t","partition":2}"#);
    assert!(
        read_value.ends_with(r#""offset":9,"leader_epoch":-1,"metadata":"","committed":"1970-01-01T00:00:01.500Z"}"#)
    );
    assert_eq!(read(b"\0\x63?", b"\0\0"), ["base64", "base64"]);

    let mut random = Rng::with_seed(3);
    for _ in 0..5000 {
        let key = [&[0, random.u8(..10)], &key[2..]].concat();
        for text in read(&key, &damaged(&mut random, &value)) {
            assert!(text.strip_prefix("consumer-offsets ").is_none_or(|text| json::validate(text).is_ok()), "{text}");
        }
    }
}

#[test]
fn a_format_is_written_as_it_is_read() {
    let schemas = ["file:a b/c#1.proto#shop.Order", "type:shop.Order", "subject:a@b", "subject::.ctx:a/b@3#M", "id:7"];
    let names: Vec<_> = FormatChoice::WORDS.iter().map(|(_, name, _)| *name).chain(schemas).collect();
    let mut random = Rng::with_seed(4);
    for name in names {
        assert_eq!(name.parse::<FormatChoice>().unwrap().to_string(), name);
        for _ in 0..200 {
            let text = String::from_utf8_lossy(&damaged(&mut random, name.as_bytes())).into_owned();
            if let Ok(choice) = text.parse::<FormatChoice>() {
                assert_eq!(choice.to_string().parse(), Ok(choice), "{text:?}");
            }
        }
    }
    assert_eq!(" Protobuf_Raw ".parse(), Ok(FormatChoice::ProtobufRaw));
    assert!("arvo".parse::<FormatChoice>().unwrap_err().next_step.to_string().contains("avro"));
    assert!(FormatChoice::parse_for_header("avro").is_err());
}
