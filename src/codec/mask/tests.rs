use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::codec::tests::{awkward_text, damaged, decoder, framed, gzipped, header, record};
use crate::codec::write_record_json;
use crate::config::Choices;
use crate::model::Problem;

const SECRET: &str = "ann@example.com";
const HASHED: &str = "action = 'hash'\nhash_key = '0123456789abcdef'";

/// The rules are separated by blank lines.
fn rules(text: &str) -> Result<Option<Mask>, Problem> {
    let folder = tempfile::tempdir().unwrap();
    let (path, tables) = (folder.path().join("config.toml"), text.replace("\n\n", "\n[[clusters.a.mask]]\n"));
    std::fs::write(&path, format!("[clusters.a]\nbootstrap = 'a:1'\n[[clusters.a.mask]]\n{tables}")).unwrap();
    let choices = Choices { config_file: Some(path), data_dir: Some(folder.path().into()), ..Choices::default() };
    Ok(Mask::for_topic(&choices.resolve()?.decoding.mask, "t"))
}

fn concealed(text: &str, record: &Record) -> Record {
    decoder("auto", rules(text).unwrap()).conceal(&record.view()).unwrap()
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
        let (masked, mut line) = (decoder.conceal(&record(damaged(&mut random, bytes)).view()).unwrap(), Vec::new());
        write_record_json(&mut line, &masked.view(), &decoder);
        let shown = serde_json::from_slice::<Value>(&line).unwrap().to_string();
        assert!(
            !shown.contains(SECRET) && !String::from_utf8(masked.value.unwrap()).unwrap().contains(SECRET),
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
                Step::Name(pattern.clone()).matches(name.as_bytes()),
                oracle.is_match(&name),
                "{pattern} {name}"
            );
        }
    }
}
