use serde_json::Value;
use serde_json::value::RawValue;

use super::tokens::MAX_DEPTH;
use super::*;

fn minified(json: &str) -> String {
    let mut out = Vec::new();
    minify(json, &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn tokens_keep_digits_and_unescape_on_request() {
    let json = r#" {"a\/b": [1.10, "\u6771\ud83d\ude00\ud800\n", true], "c": null} "#;
    let tokens: Vec<_> = Tokens::new(json).map(Result::unwrap).collect();
    let texts: Vec<_> = tokens.iter().map(Token::text).collect();
    assert_eq!(texts, ["{", "a/b", "[", "1.10", "東😀\u{fffd}\n", "true", "]", "c", "null", "}"]);
    assert_eq!((tokens[1].kind, &json[tokens[1].span()]), (TokenKind::Key, r#""a\/b""#));
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |pairs: usize| format!("{}1{}", r#"[{"a":"#.repeat(pairs), "}]".repeat(pairs));
    assert_eq!(validate(&nested(MAX_DEPTH / 2)), Ok(()));
    assert!(validate(&nested(MAX_DEPTH / 2 + 1)).unwrap_err().cause.contains(&MAX_DEPTH.to_string()));
    let mut random = fastrand::Rng::with_seed(1);
    let wrap = |inner, _| if random.bool() { format!("[{inner},1]") } else { format!(r#"{{"a":{inner},"b":1}}"#) };
    assert_eq!(validate(&(0..MAX_DEPTH).fold("1".to_owned(), wrap)), Ok(()));
    assert_eq!(Tokens::new(&"[".repeat(1_000_000)).count(), MAX_DEPTH + 1);
}

#[test]
fn minifying_keeps_strings_and_digits() {
    let json = "{ \"a \\\" b\\\\\" :\r\n\t[ 1.10 , \"é \u{9b}\u{202e}\x7f\" ] }";
    assert_eq!(minified(json), r#"{"a \" b\\":[1.10,"é \u009b\u202e\u007f"]}"#);
}

#[test]
fn damaged_documents_are_judged_as_serde_judges_them() {
    let whole = r#"{"id": -12.5e+3, "a long name": ["x\"y \\", "\u00e9 東京 and more!#", [], {}], "t": [true, false, null, 0]}"#;
    let spare: Vec<char> = "{}[]\",:\\ \n\0\x1f!#0-.eEu/é\u{202e}".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut valid = 0;
    for _ in 0..10_000 {
        let mut characters: Vec<char> = whole.chars().collect();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..characters.len());
            let inserted = random.choice(&spare).copied().filter(|_| random.bool());
            characters.splice(at..at + random.usize(..2), inserted);
        }
        let json: String = characters.into_iter().collect();
        assert_eq!(validate(&json).is_ok(), serde_json::from_str::<&RawValue>(&json).is_ok(), "{json}");
        let Ok(value) = serde_json::from_str::<Value>(&json) else { continue };
        valid += 1;
        assert_eq!(serde_json::from_str::<Value>(&minified(&json)).unwrap(), value, "{json}");
        for token in Tokens::new(&json).flatten().filter(|token| token.kind == TokenKind::String) {
            assert_eq!(token.text(), serde_json::from_str::<String>(token.raw()).unwrap());
        }
    }
    assert!((1000..9000).contains(&valid), "{valid}");
}

#[test]
fn indenting_leaves_strings_and_digits_alone() {
    let expected = "{\n  \"a\": [\n    1.10,\n    {}\n  ],\n  \"b\": \"x\\\",:{\"\n}";
    assert_eq!(indent(r#"{"a": [1.10, { }], "b": "x\",:{"}"#), expected);
}
