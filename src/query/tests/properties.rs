//! Seeded random queries and records.

use fastrand::Rng;
use serde_json::Value;

use super::*;
use crate::payload::json::{PathStyle, PathTokens};
use crate::payload::{FormatChoice, Formats};
use crate::query::compare::ValueTest;
use crate::query::expr::{Comparison, Expr, QueryField, Term};
use crate::query::{Facet, Root, Scalar, quote, term_for};

const SYNTAX: &[&str] = &[
    " ",
    " ",
    " ",
    "(",
    ")",
    "\"",
    "\\",
    "/",
    "=",
    "!=",
    "<",
    ">=",
    "~",
    "~=",
    "*",
    ".",
    ":",
    ",",
    "{",
    "}",
    "[",
    "]",
    "@",
    "@key",
    "@header.",
    "@time",
    "@size",
    "and",
    "or",
    "not",
    "null",
    "a",
    "B",
    "é",
    "東",
    "1",
    "-1m",
    "2024-05-01",
    "\"a\"",
    "\"a\":",
    "\n",
    "\u{202e}",
    "\\u",
    "😀",
    "'",
    "“",
    "`",
    "$",
    "!",
    "-",
    "&&",
    "|",
    "[0]",
    " in ",
    " IS NULL",
    " like ",
    " TO ",
    "select(",
    "where ",
    "has(",
    "e\u{301}",
    "14:13",
];
const WORDS: &[&str] =
    &["a", "b", "A", "s", "ſ", "k", "\u{212a}", "é", "É", "東", "😀", "/", "\"", "\\", "\n", "n", " ", "1", "."];
const NAMES: &[&str] = &["a", "b", "a.b", "ba", "/", "東", ""];
const NUMBERS: &[&str] = &["1", "11", "1.5", "-1"];

pub fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn jumble(random: &mut Rng, pieces: &[&'static str], most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| pick(random, pieces)).collect()
}

#[test]
fn the_parser_answers_any_text() {
    let mut random = Rng::with_seed(1);
    let mut parsed = 0;
    for _ in 0..5000 {
        let text = jumble(&mut random, SYNTAX, 9);
        match Query::parse(&text, NOW) {
            Ok(query) => {
                parsed += 1;
                assert!(!query.explain().contains(crate::model::text::is_invisible), "{text:?}");
                assert!(query.highlights(&text).is_sorted_by(|left, right| left.end < right.start), "{text:?}");
            }
            Err(error) => assert!((1..=text.chars().count() + 1).contains(&error.column), "{text:?}: {error:?}"),
        }
    }
    assert!((1000..4800).contains(&parsed), "{parsed}");
}

#[test]
fn a_composed_term_matches_the_record_that_it_came_from() {
    let mut random = Rng::with_seed(2);
    for _ in 0..1500 {
        let mut odd_text = || if random.u8(..10) == 0 { String::new() } else { jumble(&mut random, SYNTAX, 3) };
        let outer = odd_text();
        let inner = odd_text();
        let text = odd_text();
        let (scalar, spelled) = match random.u8(..6) {
            0 => (Scalar::Null, "null".into()),
            1 => (Scalar::Bool(false), "false".into()),
            2 => (Scalar::Number("-1.10e+2"), "-1.10e+2".into()),
            _ => (Scalar::String(&text), quote(&text)),
        };
        let json = format!("{{{}:[{{{}:{spelled}}}]}}", quote(&outer), quote(&inner));
        let both =
            Record { key: Some(json.clone().into()), headers: vec![header(&outer, Some(&text))], ..record(json) };
        let terms = [
            term_for(Root::Value, &[&outer, &inner], scalar),
            term_for(Root::Key, &[&outer, &inner], scalar),
            term_for(Root::Header(&outer), &[], Scalar::String(&text)),
        ];
        check(&both, &[&terms[0], &terms[1], &terms[2], &terms.join(" ")], &[]);
        let plain = Record { key: Some(text.clone().into()), ..record(format!("x{text}x")) };
        check(&plain, &[&term_for(Root::Key, &[], Scalar::String(&text)), &quote(&format!("{text}x"))], &[]);
    }
}

#[test]
fn every_path_that_is_printed_can_be_typed_back() {
    let mut random = Rng::with_seed(4);
    let mut typed = 0;
    for _ in 0..400 {
        let mut json = "7".to_owned();
        for _ in 0..random.u8(1..5) {
            let name = if random.bool() { jumble(&mut random, SYNTAX, 2) } else { pick(&mut random, NAMES).into() };
            json = match random.u8(..4) {
                0 => format!("[{}{json},0]", "0,".repeat(random.usize(..3))),
                1 => format!(r#"{{"1st":{json}}}"#),
                _ => format!("{{{}:{json}}}", quote(&name)),
            };
        }
        let record = record(json.as_str());
        let places = query("7").places(&record.view(), &Decoder::default());
        let mut paths: Vec<String> = places.into_iter().filter(|place| place != "@value").collect();
        for style in [PathStyle::Exact, PathStyle::AnyElement] {
            let mut tokens = PathTokens::new(&json, style);
            tokens.by_ref().flatten().find(|token| token.raw() == "7");
            paths.push(tokens.path().into());
            if style == PathStyle::Exact {
                check(&record, &[], &[&format!("{}=0", tokens.path())]);
            }
        }
        for path in paths {
            check(&record, &[&format!("{path}=7"), &format!("{path} IN (7)")], &[&format!("{path}=8")]);
            let facet = Facet::parse(&path).unwrap_or_else(|| panic!("{path}"));
            assert_eq!(Facet::parse(&facet.to_string()), Some(facet), "{path}");
            typed += 1;
        }
    }
    assert!(typed > 1000, "{typed}");
}

/// A string in one of the spellings that producers use.
fn spell(random: &mut Rng, text: &str) -> String {
    match random.u8(..16) {
        0 => format!("\"{}\"", text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>()),
        1..6 => quote(text).replace('/', "\\/"),
        _ => quote(text),
    }
}

pub fn random_json(random: &mut Rng, depth: u8) -> String {
    match random.u8(if depth == 0 {
        6..10
    } else if depth < 3 {
        0..10
    } else {
        0..6
    }) {
        0 => pick(random, &["null", "true", "false"]).into(),
        1 => pick(random, NUMBERS).into(),
        2..6 => {
            let text = jumble(random, WORDS, 3);
            spell(random, &text)
        }
        6 => format!("[{}]", (0..random.u8(..3)).map(|_| random_json(random, depth + 1)).collect::<Vec<_>>().join(",")),
        _ => {
            let mut members = Vec::new();
            for name in NAMES {
                if random.u8(..3) == 0 {
                    members.push(format!(
                        "{}{}{}",
                        spell(random, name),
                        pick(random, &[":", " :\n"]),
                        random_json(random, depth + 1)
                    ));
                }
            }
            format!("{{{}}}", members.join(", "))
        }
    }
}

pub fn random_query(random: &mut Rng, depth: u8) -> String {
    let text = quote(&jumble(random, WORDS, 2));
    let path = (0..random.u8(1..3)).map(|_| format!(".{}", quote(pick(random, NAMES)))).collect::<String>();
    match random.u8(if depth < 2 { 0..12 } else { 0..9 }) {
        0 | 1 => text,
        2 => format!(
            "/{}/",
            jumble(random, &["^", "$", r"\b", r"\B", "a", "n", "s", "É", "(?:a+)?", ".", r"\n", r"\/", "|"], 4)
        ),
        3 => format!("{}: {}", quote(pick(random, NAMES)), pick(random, &["1", "null", "\"a\"", "{}"])),
        4 | 5 => format!("{path}{}{text}", pick(random, &["=", "!=", "<", "~="])),
        6..9 => format!(
            "{path}{}{}",
            pick(random, &["=", "!=", ">="]),
            pick(random, &["*", "null", "true", "a*", "1.0", "1*", "*a*", "*é", "NULL"])
        ),
        9 => format!("(not {})", random_query(random, depth + 1)),
        _ => format!(
            "({} {} {})",
            random_query(random, depth + 1),
            pick(random, &["and", "or"]),
            random_query(random, depth + 1)
        ),
    }
}

/// Every node of a tree, with the names above it.
fn flatten<'a>(value: &'a Value, names: &[&'a str], nodes: &mut Vec<(Vec<&'a str>, &'a Value)>) {
    nodes.push((names.to_vec(), value));
    match value {
        Value::Array(elements) => elements.iter().for_each(|element| flatten(element, names, nodes)),
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| flatten(member, &[names, &[name]].concat(), nodes))
        }
        _ => {}
    }
}

fn passes(test: &ValueTest, node: &Value) -> bool {
    match node {
        Value::Null => test.accepts(Scalar::Null),
        Value::Bool(truth) => test.accepts(Scalar::Bool(*truth)),
        Value::Number(number) => test.accepts(Scalar::Number(&number.to_string())),
        Value::String(text) => test.accepts(Scalar::String(text)),
        Value::Array(_) | Value::Object(_) => matches!(test, ValueTest::NotNull),
    }
}

/// The meaning of a query over a parsed tree, with no prefilter, no tokenizer and no reordering.
fn reference(expr: &Expr, nodes: &[(Vec<&str>, &Value)]) -> bool {
    match expr {
        Expr::Not(inner) => !reference(inner, nodes),
        Expr::And(parts) => parts.iter().all(|part| reference(part, nodes)),
        Expr::Or(parts) => parts.iter().any(|part| reference(part, nodes)),
        Expr::Term(term) => match &**term {
            Term::Anywhere(pattern) => {
                let test = ValueTest::Pattern(pattern.clone());
                nodes.iter().any(|(_, node)| passes(&test, node))
            }
            Term::Field(Comparison { field: QueryField::Inside(_, path), test, inverted }) => {
                let is_at_path = |names: &[&str]| match names {
                    [] => false,
                    [.., last] if path.is_any_depth() => crate::query::FieldPath::at_any_depth((*last).into()) == *path,
                    _ => crate::query::FieldPath::rooted(names.join(".")) == *path,
                };
                let found: Vec<_> = nodes.iter().filter(|(names, _)| is_at_path(names)).collect();
                !found.is_empty() && found.iter().any(|(_, node)| passes(test, node)) != *inverted
            }
            other => unreachable!("{other:?} is never generated"),
        },
    }
}

#[test]
fn the_matcher_agrees_with_a_naive_reference() {
    let mut random = Rng::with_seed(3);
    let mut documents: Vec<_> = (0..80).map(|_| random_json(&mut random, 0)).collect();
    documents.iter_mut().step_by(10).for_each(|json| json.push('!'));
    let trees: Vec<Value> =
        documents.iter().map(|json| serde_json::from_str(json).unwrap_or(json.as_str().into())).collect();
    let flattened = trees.iter().map(|tree| {
        let mut nodes = Vec::new();
        flatten(tree, &[], &mut nodes);
        nodes
    });
    let cases: Vec<_> = documents.iter().zip(flattened).collect();
    let chosen = Decoder::new(Formats { value: FormatChoice::Json, ..Formats::default() });
    let mut matches = 0;
    for _ in 0..500 {
        let query = query(&random_query(&mut random, 0));
        let mut matcher = Matcher::new(query.clone());
        for (json, nodes) in &cases {
            let record = record(json.as_str());
            let expected = reference(&query.expr, nodes);
            matches += usize::from(expected);
            let decoder = if json.ends_with('!') || random.u8(..4) > 0 { &Decoder::default() } else { &chosen };
            let result = matcher.test(&record.view(), decoder);
            let is_excused = result == MatchResult::Undecodable && json.ends_with('!');
            assert!(result == expected.into() || is_excused, "{result:?}: {} on {json}", query.source());
        }
    }
    assert!((4000..30_000).contains(&matches), "{matches}");
}
