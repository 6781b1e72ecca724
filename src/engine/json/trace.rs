//! A trace's hops, and what became of each topic.

use serde_json::{Value, json};

use crate::engine::Engine;
use crate::model::dead_letter::DeadLetter;
use crate::model::{ErrorCode, Problem, Record, Warning, WarningKind};
use crate::payload::{Decoder, write_record_json};
use crate::query::quote;
use crate::records::{Hop, Selection, TopicStatus};

pub const MAX_HITS: usize = 100_000;

/// For a trace that names no topics, with the warning that says so.
pub async fn indexed_topics(engine: &Engine) -> Result<(Vec<String>, Warning), Problem> {
    let topics: Vec<String> = engine.indexed_topics(Vec::new()).await?.iter().map(|topic| topic.to_string()).collect();
    if topics.is_empty() {
        let next_step = "Name the topics to scan, as in `klane trace ID '*'`, or run `klane index sync TOPICS` first.";
        return Err(Problem::new(ErrorCode::Usage, "no topic was named, and none is indexed", next_step));
    }
    let message = format!("only the indexed topics are searched: {}. Name others, or '*' for all", topics.join(", "));
    Ok((topics, Warning::new(WarningKind::Topics, message)))
}

/// Where in the record the value is, and the cause if it is a dead letter.
pub fn remarks(
    Hop { record, resent, .. }: &Hop,
    selection: &Selection,
    decoder: &Decoder,
) -> (Vec<String>, Option<String>) {
    let view = record.view();
    let places = selection.query.iter().flat_map(|query| query.places(&view, decoder)).collect();
    (places, DeadLetter::read(&view).filter(|_| !resent).map(|letter| letter.in_short()))
}

pub fn hop_line(hop @ Hop { record, delay, resent }: &Hop, selection: &Selection, decoder: &Decoder) -> Vec<u8> {
    let (places, cause) = remarks(hop, selection, decoder);
    let more = format!(
        r#""delay_ms":{},"found_in":[{}],"dead_letter":{},"resent":{resent}"#,
        json_or_null(*delay),
        places.iter().map(|place| quote(place)).collect::<Vec<_>>().join(","),
        json_or_null(cause.as_deref().map(quote)),
    );
    record_line(record, decoder, &more)
}

/// What a trace adds to its summary.
pub fn topics_json(statuses: &[TopicStatus]) -> Value {
    let as_json = |status: &TopicStatus| {
        let (reason, detail) = status.unseen.clone().unzip();
        json!({
            "topic": status.topic,
            "status": status.presence().code(),
            "records": status.hits,
            "complete": reason.is_none(),
            "reason": reason,
            "detail": detail,
        })
    };
    json!({"topics": statuses.iter().map(as_json).collect::<Vec<_>>()})
}

/// The record's usual line, with the members of `more` at its end.
pub fn record_line(record: &Record, decoder: &Decoder, more: &str) -> Vec<u8> {
    let mut line = Vec::new();
    write_record_json(&mut line, &record.view(), decoder);
    line.pop();
    line.extend(format!(",{more}}}\n").into_bytes());
    line
}

pub fn json_or_null(value: Option<impl ToString>) -> String {
    value.map_or("null".to_owned(), |value| value.to_string())
}
