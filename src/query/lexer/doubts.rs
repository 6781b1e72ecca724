//! Notices text that looks like the syntax of another language.

use std::ops::Range;

use crate::model::time::starts_with_date;

const COMPARISON: &str =
    "A comparison is a field, an operator and a value, as in amount>100, with no functions or arithmetic.";
const KEYWORDS: [&str; 8] = ["IS", "IN", "LIKE", "ILIKE", "BETWEEN", "TO", "SELECT", "WHERE"];

/// A warning for the unquoted text term at `span`. `has_syntax` says that the query holds more than text.
pub fn about_text(source: &str, span: &Range<usize>, has_syntax: bool) -> Option<String> {
    let text = &source[span.clone()];
    let advice = advice(source, span, has_syntax)?;
    Some(format!(
        "`{text:.60}` was read as text to search for. {advice} If you meant the text, put it in double quotes."
    ))
}

fn advice(source: &str, span: &Range<usize>, has_syntax: bool) -> Option<String> {
    let (before, text) = (&source[..span.start], &source[span.clone()]);
    let next = source[span.end..].split_whitespace().next().unwrap_or_default();
    let is_thousands = text.bytes().take_while(u8::is_ascii_digit).count() == 3
        && before.trim_end().ends_with(|last: char| last.is_ascii_digit())
        && (text.starts_with('0') || !before.ends_with(' '));
    let previous = before.split_whitespace().next_back().unwrap_or_default();
    let follows_date = starts_with_date(previous.rsplit(['<', '>', '=']).next().unwrap_or_default());
    let is_zone = (3..=4).contains(&text.len()) && text.ends_with('T') && !text.contains(char::is_lowercase);
    let continues_time = (follows_date && text.starts_with(char::is_numeric))
        || (is_zone && previous.contains(':') && previous.ends_with(char::is_numeric));
    let is_made_of = |characters: &str| text.chars().all(|character| characters.contains(character));
    let holds_any = |pieces: &[&str]| pieces.iter().any(|piece| text.contains(piece));
    let is_word = |word: &str| text.eq_ignore_ascii_case(word);
    let word_after = |sign| text.strip_prefix(sign).filter(|word: &&str| word.starts_with(char::is_alphabetic));
    let is_limit = is_word("limit") && next.trim_end_matches(';').parse::<u64>().is_ok();
    let is_ordering = (is_word("order") || is_word("group")) && next.eq_ignore_ascii_case("by");
    let has_word_and = |sign| {
        text.split_once(sign).is_some_and(|(left, right): (&str, &str)| is_plain_word(left) && is_plain_word(right))
    };
    Some(match text {
        _ if text.contains("://") => return None,
        "*" | "*:*" => "To see every record, give no query.".into(),
        "|" if has_syntax => "Write or between alternatives. There are no pipes.".into(),
        _ if is_made_of("=<>!~") || (has_syntax && is_made_of("&+-%^,;?:")) => COMPARISON.into(),
        _ if has_syntax && (is_limit || is_ordering) => {
            "A query is only a condition: the command limits, orders and groups.".into()
        }
        _ if has_syntax && continues_time => "As part of a time, write it as in 2024-05-01 14:13 +0200.".into(),
        _ if has_syntax && is_thousands => "Write a number with no spaces in it.".into(),
        _ if KEYWORDS.contains(&text) && source.contains(char::is_lowercase) => {
            "Write a IN (x, y), a IS NULL, a LIKE 'x%', a BETWEEN 1 AND 5 or a:[1 TO 5].".into()
        }
        _ if text.contains("\\\":") => "To paste JSON, take out the backslashes before its quotes.".into(),
        _ if holds_any(&[":(", ":[", ":{"]) => "Write a:(x OR y) with one kind of operator, or a:[1 TO 5].".into(),
        _ if holds_any(&[")=", ")<", ")>", ")!=", "]=", "]<", "]>", "]!=", "(\"", "('", "(.", "[?", "=\""]) => {
            COMPARISON.into()
        }
        _ if text.contains('[') && text.contains("].") && holds_any(&["=", "<", ">"]) => {
            "A path takes one position, as in items[0].sku, or none for any element.".into()
        }
        _ if text.starts_with("$.") || (has_syntax && word_after('.').is_some()) => {
            format!("To test a field, write {text}=true or {text}=*.")
        }
        _ if text.starts_with('{') && text.ends_with(':') => "To paste JSON, put its names in quotes.".into(),
        _ if has_word_and("&&") || has_word_and("||") => "Put spaces around && and ||.".into(),
        _ if has_word_and("*") => "For a pattern, write a regex, as in /ord.*7/.".into(),
        _ if text
            .rsplit_once(['~', '^'])
            .is_some_and(|(word, rest)| is_plain_word(word) && rest.len() < 2 && !is_plain_word(rest)) =>
        {
            "There is no fuzzy search, and no ranking.".into()
        }
        _ => match (word_after('-'), word_after('!'), word_after('+')) {
            (Some(word), ..) => format!("To exclude a word, write not \"{word}\"."),
            (_, Some(word), _) => {
                format!("To exclude a word, write not \"{word}\". To test a field, write {word}=false.")
            }
            (.., Some(_)) => "Every term is required, with no +.".into(),
            _ => return None,
        },
    })
}

fn is_plain_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text.chars().all(|character| character.is_alphanumeric() || character == '-')
}
