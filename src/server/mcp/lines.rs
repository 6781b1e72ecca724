//! Records and their summary, made to fit a result.

use std::sync::Arc;

use serde_json::{Value, json};

use super::output::{ToolOutput, ToolResult, excerpt, json_text, named, raw, value_of};
use super::tool::ToolCall;
use crate::engine::json;
use crate::engine::json::coverage::SummaryJson;
use crate::model::{Problem, Record, off_thread};
use crate::payload::{Decoder, Formats, write_record_json};
use crate::records::{Hop, ReadSummary, Selection};

/// One record of a page takes at most this part of it.
const LARGEST_SHARE: usize = 4;
/// The same for each list in a summary.
const SUMMARY_SHARE: usize = 8;

/// The members of `more` are added to the summary.
pub fn answer(call: &ToolCall, summary: &ReadSummary, more: Value) -> ToolOutput {
    let mut answer = ToolOutput::of(&call.engine);
    summary.warnings.iter().for_each(|warning| answer.warn(warning));
    (answer.complete, answer.summary) = (summary.complete(), value_of(&SummaryJson::new(summary, &more)));
    for name in ["gaps", "topics"] {
        let Some(list) = answer.summary.get_mut(name).and_then(Value::as_array_mut) else { continue };
        let all = list.len();
        let kept = fitting(list.iter().map(|item| json_text(item).len()), call.room / SUMMARY_SHARE);
        if kept < all {
            list.truncate(kept);
            let advice = "To see the others, name fewer topics or partitions.";
            answer.cut.push(format!("summary.{name} holds the first {kept} of {all}. {advice}"));
        }
    }
    answer
}

/// How many of a list's first entries fit, and at least one.
pub fn fitting(sizes: impl Iterator<Item = usize>, room: usize) -> usize {
    let totals = sizes.scan(0, |total, size| {
        *total += size + 1;
        Some(*total)
    });
    totals.enumerate().take_while(|&(place, total)| place == 0 || total <= room).count()
}

struct Line {
    record: Arc<Record>,
    json: String,
}

/// The records of a result, as far as they fit.
pub struct RecordLines(Vec<Line>);

impl RecordLines {
    pub async fn of_records(call: &ToolCall, records: Vec<Arc<Record>>, formats: Formats) -> Result<Self, Problem> {
        let hops = records.into_iter().map(|record| Hop { record, delay: None, resent: false }).collect();
        let write = |hop: &Hop, decoder: &Decoder| {
            let mut json = Vec::new();
            write_record_json(&mut json, &hop.record.view(), decoder);
            json
        };
        Self::written(call, hops, formats, write).await
    }

    pub async fn of_hops(call: &ToolCall, hops: Vec<Hop>, selection: Selection) -> Result<Self, Problem> {
        let formats = selection.formats.clone();
        Self::written(call, hops, formats, move |hop, decoder| json::trace::hop_line(hop, &selection, decoder)).await
    }

    /// Decoding may wait for a schema.
    async fn written(
        call: &ToolCall,
        hops: Vec<Hop>,
        formats: Formats,
        write: impl Fn(&Hop, &Decoder) -> Vec<u8> + Send + 'static,
    ) -> Result<Self, Problem> {
        let engine = call.engine.clone();
        let line = move |hop: Hop| {
            let json = write(&hop, &engine.waiting_decoder(&hop.record.topic, &formats));
            Line { record: hop.record, json: String::from_utf8_lossy(json.trim_ascii_end()).into_owned() }
        };
        off_thread(move || Ok(Self(hops.into_iter().map(line).collect()))).await
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn first(&self) -> Option<&str> {
        self.0.first().map(|line| line.json.as_str())
    }

    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }

    /// How many fit, once the large ones are shortened.
    pub fn fitting(&self, spare: usize) -> usize {
        fitting(self.0.iter().map(|line| line.json.len().min(largest(spare))), spare)
    }

    /// Every record is in it, so that the summary's cursors hold. Those that must are shortened.
    pub fn reply(self, mut answer: ToolOutput, room: usize) -> ToolResult {
        let spare = answer.spare(room);
        let taken = |most: usize| self.0.iter().map(|line| line.json.len().min(most) + 1).sum::<usize>();
        let limits: Vec<usize> = (1..=spare).collect();
        let most = limits.partition_point(|&most| taken(most) <= spare);
        let shortened = self.0.iter().filter(|line| line.json.len() > most).count();
        if shortened > 0 {
            let advice = "`get` gives each of them whole.";
            answer.cut.push(format!("{shortened} of the records have only an `excerpt` of their JSON. {advice}"));
        }
        let texts: Vec<String> = self.0.iter().map(|line| line.within(most)).collect();
        answer.with(named("records", texts.iter().map(|text| raw(text)).collect::<Vec<_>>()), room)
    }
}

fn largest(spare: usize) -> usize {
    (spare / LARGEST_SHARE).saturating_sub(1)
}

impl Line {
    fn within(&self, room: usize) -> String {
        if self.json.len() <= room {
            return self.json.clone();
        }
        let Record { topic, partition, offset, .. } = &*self.record;
        let mut short = json!({"topic": topic, "partition": partition, "offset": offset, "bytes": self.json.len(),
            "timestamp": self.record.millis(), "excerpt": ""});
        short["excerpt"] = excerpt(&self.json, room.saturating_sub(json_text(&short).len())).into();
        json_text(&short)
    }
}
