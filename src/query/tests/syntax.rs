//! How text is understood, and how bad text is refused.

use super::*;
use crate::model::{ErrorCode, Problem};
use crate::query::quote;

/// The explanation without its notes on case.
fn reading(text: &str) -> String {
    query(text).explain().replace(" (any case)", "").replace(" (exact case)", "")
}

#[test]
fn the_explanation_names_each_choice() {
    assert_eq!(
        query(r#""card declined" amount>=100"#).explain(),
        r#"text "card declined" (any case) AND amount ≥ 100 (number)"#
    );
    assert_eq!(query("/A\x1b/").explain(), r"regex /A\x1b/ (exact case)");
    for (text, expected) in [
        ("a or b not c=d*", r#"text "a" OR (text "b" AND NOT c starts with "d")"#),
        ("@time>-1h @size<1kb", "@time > 2024-04-30T23:00:00.000Z AND @size < 1000 bytes"),
        ("a<2024-05-01 b<c", r#"a < 2024-05-01T00:00:00.000Z (date) AND b < "c" (text order)"#),
        (r#""a b": "c""#, r#"."a b" (any depth) = "c""#),
        ("@header.a!=* @key.id~=x", r#"@header.a is null AND @key.id has word "x""#),
    ] {
        assert_eq!(reading(text), expected);
    }
}

#[test]
fn pasted_text_stays_text() {
    for text in [
        "urn:a:1",
        "https://x/y?z=1",
        "12:30:05",
        "YWJj==",
        "YWI=",
        "/var/log/x",
        "/var",
        "//",
        "arn:aws:s3:::b/*",
        "std::vec::Vec",
        "PID|1||7",
        "order->id",
        "list.contains(x)",
        "O'Brien",
        "****1234",
        "f(x)",
        "arr[0]",
        "@ann",
        "ann@example.com",
        "<tag>",
        "->",
        "5\"",
        "{oops}",
        r"C:\new",
        "order",
        "not-found",
    ] {
        assert_eq!(reading(text), format!("text {}", quote(text)));
        assert_eq!(query(text).doubts(), []);
    }
    for text in ["card not found", "a / b / c", "YWJj== x", "a -> b", "/api /health", "file not", "looks like rain"] {
        let words: Vec<_> = text.split(' ').map(|word| format!("text \"{word}\"")).collect();
        assert_eq!(reading(text), words.join(" AND "));
    }
}

#[test]
fn spellings_that_mean_the_same() {
    for (text, same) in [
        ("a = 1", "a=1"),
        ("a= 1", "a==1"),
        ("(a=f(x))", r#"a="f(x)""#),
        (r"(a~\))", r#"a~"\)""#),
        ("a=b=c", r#"a="b=c""#),
        ("state = OR", "state=OR"),
        ("YWI= or b", r#""YWI=" or b"#),
        ("YWI= a=1", r#""YWI=" a=1"#),
        ("not = 1", r#"."not"=1"#),
        ("x not(y)", "x and not y"),
        (r#"x not "y""#, "x AND NOT y"),
        ("(a b) c", "a and b and c"),
        (r"(/a\/b c/)", r"/a\/b c/"),
        (r#""C:\Users\new""#, r"C:\Users\new"),
        ("a\u{a0}b\n", "a b"),
    ] {
        assert_eq!(reading(text), reading(same));
    }
}

#[test]
fn an_error_points_at_its_column() {
    for (text, column, message) in [
        ("  ", 1, "empty"),
        ("東京 \"a", 4, "never closed"),
        ("a (b", 3, "never closed"),
        ("a b)", 4, "closes nothing"),
        ("a or", 5, "ends"),
        ("not", 4, "ends"),
        ("and a", 1, "expected a term"),
        ("()", 2, "expected a term"),
        ("\"\"", 1, "no text"),
        ("é /a[/", 5, "bad regex"),
        (r#"n~"a\p{Nope}""#, 5, "bad regex"),
        (r"/\w{9999}/", 2, "too large"),
        ("amount>1,000", 8, "could be 1000 or 1.000"),
        ("@time>-1M", 7, "months or minutes"),
        ("items[?(@.a==1 && @.b==2)]", 10, "one comparison"),
        ("x @kye=1", 3, "no @kye"),
        ("@header=1", 1, "needs a name"),
        ("@offset>ten", 9, "whole number"),
        ("@offset~1", 1, "not text"),
        ("@size>big", 7, "bytes"),
        ("@time>soon", 7, "not a time"),
        ("at<2024-13-01", 4, "valid date"),
        (r#""a": PAID"#, 6, "JSON value"),
    ] {
        let error = Query::parse(text, NOW).unwrap_err();
        assert!(error.column == column && error.message.contains(message), "{text}: {error:?}");
        let problem = Problem::from(error);
        assert!(problem.code == ErrorCode::BadQuery && problem.cause.contains(&format!("column {column}")));
    }
}

#[test]
fn limits_are_refused_at_once() {
    let nested = |depth| format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
    for (fits, too_much, message) in [
        (nested(64), nested(65), "64 deep"),
        (format!("a={}", "x".repeat(15_998)), "x".repeat(16_001), "16000 characters"),
        ("a=1 ".repeat(1000), "a=1 ".repeat(1001), "1000 terms"),
        ("/a/ ".repeat(32), "/a/ ".repeat(33), "32 of them regexes"),
    ] {
        query(&fits);
        assert!(Query::parse(&too_much, NOW).unwrap_err().message.contains(message));
    }
}

#[test]
fn a_literal_is_one_text_term() {
    let literal = Query::literal("a=1 or (\"b").unwrap();
    assert_eq!(literal.explain(), r#"text "a=1 or (\"b" (any case)"#);
    assert_eq!(query(literal.source()).explain(), literal.explain());
    assert!(Query::literal("").is_err());
}
