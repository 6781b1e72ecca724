//! The rows and the summary of `reconcile`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::count::term_json;
use super::trace::{json_or_null, record_line};
use crate::engine::Engine;
use crate::model::{Problem, Record, off_thread};
use crate::payload::Formats;
use crate::query::quote;
use crate::records::ReadSummary;
use crate::records::aggregate::reconcile::row::{Outcome, ReconciledId, RecordPlace};
use crate::records::aggregate::reconcile::{Delays, Reconciled};
use crate::records::aggregate::spill::Rows;

/// The records of rows are fetched in batches of about this size, and at first of few rows, until their size is known.
const BATCH_BYTES: usize = 16_000_000;
const FIRST_BATCH_ROWS: usize = 64;
const BATCH_GROWTH: usize = 16;

/// What a reconcile adds to its summary.
pub fn outcomes_json(reconciled: &Reconciled) -> Value {
    let delay = |figure: fn(Delays) -> i64| reconciled.delays.map(figure);
    let mut summary = json!({
        "ids": reconciled.ids(),
        "without_id": reconciled.without_id,
        "delay_ms": {
            "p50": delay(|delays| delays.p50),
            "p90": delay(|delays| delays.p90),
            "p99": delay(|delays| delays.p99),
            "max": delay(|delays| delays.max),
        },
    });
    for outcome in Outcome::ALL {
        summary[outcome.code()] = reconciled.count(outcome).into();
    }
    summary
}

fn place_members(place: &RecordPlace) -> String {
    let RecordPlace { topic, partition, offset, millis } = place;
    format!(
        r#""topic":{},"partition":{partition},"offset":{offset},"timestamp":{}"#,
        quote(topic),
        json_or_null(*millis)
    )
}

fn outcome_members(row: &ReconciledId) -> String {
    format!(
        r#""id":{},"outcome":"{}","reason":{},"delay_ms":{},"counterpart":{}"#,
        term_json(row.id()),
        row.outcome.code(),
        json_or_null(row.doubt.map(|doubt| quote(doubt.code()))),
        json_or_null(row.delay()),
        json_or_null(row.counterpart.as_ref().map(|place| format!("{{{}}}", place_members(place)))),
    )
}

/// A row with only the place of its record.
pub fn place_line(row: &ReconciledId) -> String {
    format!("{{{},{}}}", place_members(&row.source), outcome_members(row))
}

type RecordsByPlace = BTreeMap<RecordPlace, Arc<Record>>;

fn placed(record: Arc<Record>) -> (RecordPlace, Arc<Record>) {
    let Record { partition, offset, .. } = *record;
    (RecordPlace { topic: record.topic.clone(), partition, offset, millis: record.millis() }, record)
}

async fn records_of(
    engine: &Engine,
    formats: &Formats,
    rows: &[ReconciledId],
    at_hand: &RecordsByPlace,
) -> RecordsByPlace {
    let mut found = RecordsByPlace::new();
    let mut by_topic = BTreeMap::<&str, Vec<(i32, i64)>>::new();
    for ReconciledId { source, .. } in rows {
        match at_hand.get(source) {
            Some(record) => found.extend([placed(record.clone())]),
            None => by_topic.entry(&source.topic).or_default().push((source.partition, source.offset)),
        }
    }
    for (topic, positions) in by_topic {
        // The outcomes hold even if the records can no longer be had, and the summary says so.
        found.extend(engine.fetch_hits(topic, positions, formats).await.unwrap_or_default().into_iter().map(placed));
    }
    found
}

/// Gives rows as lines that hold FROM's records, which it fetches from Kafka a batch at a time.
pub struct RowLines {
    engine: Engine,
    formats: Formats,
    /// `None` after the last batch.
    rows: Option<Rows<ReconciledId>>,
    at_hand: RecordsByPlace,
    batch_rows: usize,
    without_record: u64,
}

impl RowLines {
    /// It takes the rows.
    pub fn new(engine: &Engine, reconciled: &mut Reconciled, formats: &Formats) -> Self {
        Self {
            engine: engine.clone(),
            formats: formats.clone(),
            rows: Some(reconciled.take_rows()),
            at_hand: reconciled.records.drain(..).map(placed).collect(),
            batch_rows: FIRST_BATCH_ROWS,
            without_record: 0,
        }
    }

    /// Each line ends with a newline. `None` at the end.
    pub async fn next_batch(&mut self) -> Result<Option<Vec<Vec<u8>>>, Problem> {
        let Some(mut rows) = self.rows.take() else { return Ok(None) };
        let wanted = self.batch_rows;
        let read = move || Ok((rows.by_ref().take(wanted).collect::<Result<Vec<_>, _>>()?, rows));
        let (batch, rows) = off_thread(read).await?;
        self.rows = (batch.len() == wanted).then_some(rows);

        let records = records_of(&self.engine, &self.formats, &batch, &self.at_hand).await;
        let bytes: usize = records.values().map(|record| record.footprint()).sum();
        let mean_bytes = (bytes / records.len().max(1)).max(size_of::<Record>());
        self.batch_rows = (BATCH_BYTES / mean_bytes).clamp(1, wanted * BATCH_GROWTH);
        let record_of = move |row: &ReconciledId| records.get(&row.source).cloned();
        self.without_record += batch.iter().filter(|row| record_of(row).is_none()).count() as u64;

        let engine = self.engine.clone();
        let formats = self.formats.clone();
        let mut decoders = HashMap::new();
        let line = move |row: ReconciledId| {
            let Some(record) = record_of(&row) else { return (place_line(&row) + "\n").into_bytes() };
            let decoder =
                decoders.entry(record.topic.clone()).or_insert_with(|| engine.waiting_decoder(&record.topic, &formats));
            record_line(&record, decoder, &outcome_members(&row))
        };
        off_thread(move || Ok(Some(batch.into_iter().map(line).collect()))).await
    }

    pub fn conclude(self, summary: &mut ReadSummary) {
        if self.without_record > 0 {
            let count = self.without_record;
            summary.cut_short(format!(
                "rows that have no key and value, since their record could not be read again: {count}"
            ));
        }
    }
}
