//! A field that is decoded alone is what it is in the whole value.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::*;

fn members(json: &str) -> BTreeMap<String, String> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap();
    members.into_iter().map(|(name, value)| (name, value.to_string())).collect()
}

#[test]
fn over_generated_schemas_and_damaged_values() {
    let mut compared = [0, 0];
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let kind = seed as usize % 2;
        let made = [generated::avro, generated::protobuf][kind](random);
        let schema = match kind {
            0 => Schema::avro(&made.schema.parse().unwrap(), &[]),
            _ => Schema::protobuf(&[ProtoFile::new("m.proto", &made.schema)], 1),
        };
        let decoder = Decoder::for_topic("t", Formats::default(), Arc::new(One(schema.unwrap().into())), None);
        for sample in &made.samples {
            for payload in [sample.payload.clone(), damaged(random, &sample.payload)] {
                let record = record(framed(1, &payload));
                let Decoded { content: Content::Json(whole), .. } = decoder.value(&record.view()) else { continue };
                for (name, value) in members(&whole) {
                    let excerpt = ExcerptDecoder::new(vec![format!("{name}.x")]).read(&decoder, &record.view());
                    assert!(excerpt.is_some() || kind == 1 || payload != sample.payload, "seed {seed}");
                    let Some(excerpt) = excerpt else { continue };
                    assert_eq!(members(&excerpt), [(name, value)].into(), "seed {seed}");
                    compared[kind] += 1;
                }
            }
        }
    }
    assert!(compared.iter().all(|&count| count > 300), "{compared:?}");
}

#[test]
fn a_value_of_another_shape_gives_none() {
    let decoder = decoder("auto", None);
    let read = |id, payload: &[u8]| {
        let record = record(framed(id, payload));
        decoder.value(&record.view());
        ExcerptDecoder::new(vec!["email".into()]).read(&decoder, &record.view())
    };
    assert_eq!([read(1, b"\x02a\x04"), read(2, b"\0\x0a\x01a")].map(Option::unwrap), [r#"{"email":"a"}"#; 2]);
    assert_eq!([read(1, b"\x02a"), read(1, b"\x02a\x04\x04"), read(2, b"\0\x08\x01")], [None, None, None]);
}
