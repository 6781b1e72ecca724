use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::config::CliOverrides;
use crate::model::Problem;
use crate::payload::tests::{awkward_text, damaged, decoder, framed, gzipped, header, record};
use crate::payload::write_record_json;

const SECRET: &str = "ann@example.com";
const HASHED: &str = "action = 'hash'\nhash_key = '0123456789abcdef'";

/// The rules are separated by blank lines.
fn rules(text: &str) -> Result<Option<Mask>, Problem> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    let tables = text.replace("\n\n", "\n[[clusters.a.mask]]\n");
    std::fs::write(&path, format!("[clusters.a]\nbootstrap = 'a:1'\n[[clusters.a.mask]]\n{tables}")).unwrap();
    let choices =
        CliOverrides { config_file: Some(path), data_dir: Some(folder.path().into()), ..CliOverrides::default() };
    Ok(Mask::for_topic(&choices.resolve()?.connection.protection.in_force().rules, "t"))
}

fn concealed(text: &str, record: &Record) -> Record {
    decoder("auto", rules(text).unwrap()).conceal(&record.view()).unwrap_or_else(|| record.clone())
}

fn value(text: &str, value: impl AsRef<[u8]>) -> String {
    String::from_utf8(concealed(text, &record(value)).value.unwrap()).unwrap()
}

#[test]
fn a_path_is_found_however_it_is_written() {
    for (input, expected) in [
        (r#"{"a": {"b": 1.10, "c": 1.10}, "b": 2}"#, r#"{"a":{"b":"***","c":1.10},"b":2}"#),
        (r#"[{"a":[{"b":{"x":[1]}},{"b":null}]}]"#, r#"[{"a":[{"b":"***"},{"b":"***"}]}]"#),
        (r#"{"A":{"\u0062":1,"b":2}}"#, r#"{"A":{"b":"***","b":"***"}}"#),
        (r#"{"a.b":1,"a.b.c":2}"#, r#"{"a.b":"***","a.b.c":"***"}"#),
        (r#"{"a":"{\"b\":1}"}"#, r#"{"a":"{\"b\":\"***\"}"}"#),
        (r#"{"a":"{\"b\":1"}"#, r#"{"a":"***"}"#),
    ] {
        assert_eq!(value("fields = 'a.b'", input), expected);
    }
    let nested = r#"{"x":{"y":[{"api_token":1}]},"token":2,"z":3}"#;
    assert_eq!(value("fields = '**.*token'\naction = 'drop'", nested), r#"{"x":{"y":[{}]},"z":3}"#);
}

#[test]
fn a_hash_is_keyed_and_the_same_wherever_the_value_stands() {
    let rule = format!("fields = ['@key', 'a', '@header.h']\n{HASHED}");
    let plain = Record { key: Some("x".into()), headers: vec![header("h", "x")], ..record(r#"{"a":["x"]}"#) };
    let masked = concealed(&rule, &plain);
    // The start of `printf x | openssl dgst -sha256 -hmac 0123456789abcdef`.
    let hash = "h-68f4d9c04881bab7";
    assert_eq!([masked.key, masked.headers[0].value.clone()], [Some(hash.into()), Some(hash.into())]);
    assert_eq!(masked.value, Some(format!(r#"{{"a":["{hash}"]}}"#).into()));
    let fingerprint = |rule: &str| rules(rule).unwrap().unwrap().fingerprint();
    assert_ne!(fingerprint(&rule), fingerprint(&rule.replace("0123", "3210")));
}

#[test]
fn a_pattern_hides_its_matches_everywhere() {
    let rule = r"pattern = '\d{4,}'";
    assert_eq!(value(rule, r#"{"1234":[12345,"a \u0031234 b",12]}"#), r#"{"***":["***","a *** b",12]}"#);
    assert_eq!(value(rule, "card 4111 declined"), "card *** declined");
    assert_eq!(value("pattern = 'abc'\n\npattern = 'bcd'", "abcde"), "***e");
    let spanning = value("pattern = '\"pin\":\\d+'\n\nfields = '**.a'", r#"["{\"a\":1,\"pin\":42}"]"#);
    assert!(!spanning.contains("42"), "{spanning}");
    let masked = concealed(rule, &Record { headers: vec![header("h", "n 1234"), header("b", [0xFF])], ..record("") });
    assert_eq!(masked.headers, [header("h", "n ***"), header("b", "***")]);
}

#[test]
fn what_has_no_names_or_does_not_decode_is_masked_whole() {
    for bytes in [&br#"{"email":"ann@"#[..], b"\xFFann@", &framed(9, b"ann@"), &framed(1, b"\x08ann@")] {
        assert_eq!(value("fields = 'email'", bytes), "***");
    }
    let by_number = |rule| decoder("protobuf-raw", rules(rule).unwrap()).conceal(&record(b"\x0A\x01a").view()).unwrap();
    assert_eq!(by_number("fields = 'email'").value.unwrap(), b"***");
    assert_eq!(by_number("fields = '1'").value.unwrap(), br#"{"1":"***"}"#);
    assert_eq!(concealed("fields = '@value'", &Record { value: None, ..record("") }).value, None);
}

/// Nothing that reads a masked record can tell two secrets apart if the two records are equal.
#[test]
fn records_that_differ_only_in_a_hidden_value_become_equal() {
    let encodings: [fn(&str) -> Vec<u8>; 6] = [
        |secret| json!({"email": secret, "n": 1}).to_string().into(),
        |secret| json!([json!({"EMAIL": {"deep": [secret]}}).to_string()]).to_string().into(),
        |secret| gzipped(json!({"email": secret}).to_string().as_bytes()),
        |secret| framed(1, &[&[secret.len() as u8 * 2], secret.as_bytes(), &[2]].concat()),
        |secret| framed(2, &[&[0, 0x0A, secret.len() as u8], secret.as_bytes()].concat()),
        |secret| [b"\x81\xA5email\xD9", &[secret.len() as u8][..], secret.as_bytes()].concat(),
    ];
    let mut random = Rng::with_seed(1);
    for action in ["mask", "drop"] {
        let decoder =
            decoder("auto", rules(&format!("fields = ['email', '@key', '@header.who']\naction = '{action}'")).unwrap());
        for encode in encodings {
            let masked = |secret: &str| {
                let plain =
                    Record { key: Some(secret.into()), headers: vec![header("Who", secret)], ..record(encode(secret)) };
                decoder.conceal(&plain.view()).unwrap()
            };
            assert_ne!(masked(SECRET).value.unwrap(), b"***", "the other fields stay");
            for _ in 0..50 {
                assert_eq!(masked(&awkward_text(&mut random)), masked(SECRET));
            }
        }
    }
}

#[test]
fn damage_never_brings_a_pattern_s_match_to_light() {
    let decoder = decoder("auto", rules(r"pattern = '\w+@\w+\.com'").unwrap());
    let text = json!({"a": [SECRET, {SECRET: json!({"b": SECRET}).to_string()}]}).to_string().into_bytes();
    let whole = [gzipped(&text), text, framed(1, &[&[30], SECRET.as_bytes(), &[2]].concat())];
    let mut random = Rng::with_seed(2);
    for bytes in whole.iter().cycle().take(3000) {
        let plain = record(damaged(&mut random, bytes));
        let masked = decoder.conceal(&plain.view()).unwrap_or(plain);
        let mut line = Vec::new();
        write_record_json(&mut line, &masked.view(), &decoder);
        let shown = serde_json::from_slice::<Value>(&line).unwrap().to_string();
        assert!(
            !shown.contains(SECRET) && !String::from_utf8_lossy(&masked.value.unwrap()).contains(SECRET),
            "{shown}"
        );
    }
}

#[test]
fn a_rule_that_is_unclear_is_an_error() {
    for (rule, cause) in [
        ("topics = 't'", "names nothing"),
        ("fields = []", "empty list"),
        ("fields = 'items[0].sku'", "nothing for arrays"),
        ("fields = 'a, b'", "its own quotes"),
        ("fields = '@headers.a'", "only @key"),
        ("field = 'a'", "field"),
        ("pattern = '(a'", "not a regex"),
        ("fields = 'a'\naction = 'hash'", "needs a key"),
        ("fields = 'a'\naction = 'hash'\nhash_key = 'short'", "fewer than 16"),
    ] {
        let problem = rules(rule).err().unwrap();
        assert!(problem.cause.contains(cause) && problem.cause.contains("config.toml"), "{problem}");
    }
    assert!(rules("topics = ['u*']\nfields = 'a'").unwrap().is_none());
    assert!(rules("topics = 'u, t'\nfields = 'a'").unwrap().is_some());
}

#[test]
fn a_star_in_a_name_matches_as_a_regex_would() {
    let mut random = Rng::with_seed(3);
    for _ in 0..200 {
        let mut word = |letters: &[u8]| -> String {
            (0..random.usize(..6)).map(|_| char::from(letters[random.usize(..letters.len())])).collect()
        };
        let pattern = word(b"ab*");
        let oracle = regex::Regex::new(&format!("(?i-u)^{}$", pattern.replace('*', "[a-z]*"))).unwrap();
        for name in (0..20).map(|_| word(b"abA")) {
            assert_eq!(
                MaskStep::Name(pattern.clone()).matches(name.as_bytes()),
                oracle.is_match(&name),
                "{pattern} {name}"
            );
        }
    }
}

#[test]
fn a_record_of_which_nothing_is_hidden_is_left_as_it_is() {
    let decoder = decoder("auto", rules("fields = ['email', '@key.email', '@header.who']\n\npattern = '@'").unwrap());
    let plain = Record { key: Some(r#"{"id": 1}"#.into()), headers: vec![header("h", "x")], ..record(r#"{"n": 1}"#) };
    assert_eq!(decoder.conceal(&plain.view()), None);

    let masked = decoder.conceal(&Record { value: Some(r#"{"e_mail": 1}"#.into()), ..plain.clone() }.view()).unwrap();
    assert_eq!((masked.key, masked.value), (plain.key.clone(), Some(r#"{"e_mail":"***"}"#.into())));
    let masked = decoder.conceal(&Record { headers: vec![header("who", "x")], ..plain.clone() }.view()).unwrap();
    assert_eq!((masked.value, masked.headers), (plain.value, vec![header("who", "***")]));
    assert!(rules("topics = 'T_'\nfields = 'a'").unwrap().is_some());
}

#[test]
fn a_pattern_sees_into_base64_and_the_names_of_headers() {
    let rule = r"pattern = '\w+@\w+\.com'";
    // The second is `\xFFann@example.com`, and the third `nothing`.
    let bytes = r#"["YW5uQGV4YW1wbGUuY29t","/2FubkBleGFtcGxlLmNvbQ==","bm90aGluZw=="]"#;
    assert_eq!(value(rule, bytes), r#"["***","***","bm90aGluZw=="]"#);
    let masked = concealed(rule, &Record { headers: vec![header("seen by ann@example.com", "1")], ..record("") });
    assert_eq!(masked.headers, [header("seen by ***", "1")]);
}

#[test]
fn a_protobuf_field_that_the_schema_lacks_may_be_the_one_that_a_rule_names() {
    let shown = value("fields = 'phone'", framed(2, b"\0\x0A\x01a\x7A\x03555"));
    assert!(shown.contains(r#""15":"***""#) && shown.contains(r#""a""#), "{shown}");
}

#[test]
fn a_field_that_no_record_has_is_reported_with_the_name_that_was_meant() {
    let misses = |rule: &str| {
        let decoder = decoder("auto", rules(rule).unwrap());
        let value = r#"{"customer":{"email":"a","phone":1},"items":[{"sku":2}]}"#;
        decoder.conceal(&Record { headers: vec![header("authorization", "x")], ..record(value) }.view());
        let misses = Mask::misses(&[decoder.mask().unwrap()]).into_iter().filter(|miss| miss.is_suspect);
        misses.map(|miss| miss.to_string()).collect::<String>()
    };
    for (field, near) in [
        ("customer.emial", "customer.email"),
        ("email", "customer.email"),
        ("**.phnoe", "customer.phone"),
        ("item.sku", "items.sku"),
        ("@header.authorisation", "@header.authorization"),
    ] {
        let said = misses(&format!("fields = '{field}'"));
        assert!(said.contains(&format!("`{field}`")) && said.contains(&format!("`{near}`?")), "{said}");
    }
    let said = misses("topics = 't'\nfields = 'card'");
    assert!(said.contains("`card` matched nothing") && said.ends_with("config.toml:3)"), "{said}");
    for expected in ["fields = 'card'", "topics = 't'\nfields = ['customer.email', 'card']", "pattern = 'x{9}'"] {
        assert_eq!(misses(expected), "", "{expected}");
    }
}

#[test]
fn a_value_that_a_later_protobuf_field_overruled_is_gone_from_the_bytes() {
    let record = record(framed(2, &[b"\0\x0A\x0F", SECRET.as_bytes(), b"\x0A\x01a"].concat()));
    let decoder = decoder("auto", rules("pattern = '@example'").unwrap());
    let mut line = Vec::new();
    let masked = decoder.conceal(&record.view()).unwrap();
    assert_eq!(masked.value.as_deref(), Some(&br#"{"email":"a"}"#[..]));
    write_record_json(&mut line, &masked.view(), &decoder);
    let line: Value = serde_json::from_slice(&line).unwrap();
    assert_eq!(
        (&line["value"], &line["value_bytes"], &line["masked"]),
        (&json!({"email": "a"}), &Value::Null, &json!(true))
    );
}

#[test]
fn a_rule_about_a_part_of_a_decimal_hides_the_number_that_it_became() {
    let event = crate::payload::tests::debezium::Event::named("snapshot");
    for fields in ["'**.value'", "['after.total.value', 'payload.after.total.scale']", "'**.total'"] {
        let decoder = event.decoder("auto", rules(&format!("fields = {fields}")).unwrap());
        for record in event.records() {
            let shown = String::from_utf8(decoder.conceal(&record.view()).unwrap().value.unwrap()).unwrap();
            assert!(shown.contains(r#""qty":4,"status":"NEW","total":"***","price":-19.90"#), "{fields}: {shown}");
        }
    }
    let container = crate::payload::tests::debezium::Event::named("encodings").bytes("null");
    let shown = value("fields = '*.status'", container);
    assert!(shown.contains(r#""status":"***""#) && !shown.contains("NEW"), "{shown}");
}

#[test]
fn a_rule_for_a_keys_field_hides_a_window_key_whole() {
    let key = [framed(1, b"\x1Eann@example.com\x02"), 1_700_000_000_000_i64.to_be_bytes().into()].concat();
    let windowed = Record { key: Some(key), ..record("v") };
    let Content::Json(clear) = decoder("auto", None).key(&windowed.view()).content else {
        panic!("it is no window key")
    };
    assert!(clear.contains(SECRET));
    assert_eq!(concealed("fields = '@key.email'", &windowed).key, Some(MASK.into()));
}
