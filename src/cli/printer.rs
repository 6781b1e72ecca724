//! Records on stdout, one a line.

use std::collections::HashMap;
use std::sync::Arc;

use super::console::{Console, OutputFormat};
use super::context::Context;
use super::outcome::Stop;
use super::table::{Table, pad};
use crate::engine::Engine;
use crate::engine::json::preview;
use crate::model::{Hit, HitContent, Record, text, time};
use crate::payload::export::detail::one_line;
use crate::payload::{Decoder, Formats, Side, write_record_json};
use crate::records::{IndexUse, Selection};

const HEADINGS: [&str; 6] = ["TIME", "TOPIC", ">P", ">OFFSET", "KEY", "VALUE"];
const TIME_WIDTH: usize = 24;
const MOST_KEY_WIDTH: usize = 40;
/// However narrow the terminal, this much of a value shows.
const LEAST_VALUE_WIDTH: usize = 20;

/// Prints records as JSON lines or as the rows of a table.
pub struct Printer {
    engine: Engine,
    formats: Formats,
    decoders: HashMap<Arc<str>, Arc<Decoder>, foldhash::fast::RandomState>,
    names_topic: bool,
    as_previews: bool,
    /// Rows stream, so the columns fit the first records and only widen after that. `None` before the headings.
    widths: Option<[usize; 5]>,
    lines: Vec<u8>,
}

impl Printer {
    pub fn new(context: &Context, selection: &Selection) -> Self {
        Self {
            engine: context.engine.clone(),
            formats: selection.formats.clone(),
            decoders: HashMap::default(),
            names_topic: !selection.is_one_topic(),
            as_previews: matches!(selection.index, IndexUse::Rows | IndexUse::Offline),
            widths: None,
            lines: Vec::new(),
        }
    }

    pub fn decoder(&mut self, topic: &Arc<str>) -> &Decoder {
        self.decoders.entry(topic.clone()).or_insert_with(|| self.engine.waiting_decoder(topic, &self.formats))
    }

    pub fn print(&mut self, console: &mut Console, records: &[Arc<Record>]) -> Result<(), Stop> {
        self.print_hits(console, &Hit::all(records.iter().cloned()))
    }

    pub fn print_hits(&mut self, console: &mut Console, hits: &[Hit]) -> Result<(), Stop> {
        let mut lines = std::mem::take(&mut self.lines);
        lines.clear();
        match console.format {
            OutputFormat::Json => {
                for hit in hits {
                    let whole = hit.record().filter(|_| !self.as_previews);
                    let decoder = self.decoder(&hit.topic);
                    match whole {
                        Some(record) => write_record_json(&mut lines, &record.view(), decoder),
                        None => preview::write_json(&mut lines, hit, decoder),
                    }
                    lines.push(b'\n');
                }
            }
            OutputFormat::Table if hits.is_empty() => {}
            OutputFormat::Table if console.is_report() => {
                let room = Some(console.cell_width(0));
                let rows = hits.iter().map(|hit| self.cells(hit, room, room).into());
                return console.table(&Table::new(&HEADINGS, rows));
            }
            OutputFormat::Table => lines.extend(self.rows(hits, console.columns).into_bytes()),
        }
        self.lines = lines;
        console.write(&self.lines)
    }

    fn cells(&mut self, hit: &Hit, key_width: Option<usize>, value_width: Option<usize>) -> [String; 6] {
        let decoder = self.decoder(&hit.topic);
        let [key, value] = match &hit.content {
            HitContent::Preview(kept) => [&kept.key, &kept.value].map(preview::shown),
            HitContent::Record(record) => [decoder.key(&record.view()), decoder.value(&record.view())],
        };
        let types = hit.record().and_then(|record| decoder.types_in_words(Side::Value, &record.view(), &value));
        let types = types.map(|types| format!("({}) ", text::escape(&types))).unwrap_or_default();
        [
            hit.millis().map(time::format_shown).unwrap_or_default(),
            text::escape(&hit.topic).into_owned(),
            hit.partition.to_string(),
            hit.offset.to_string(),
            one_line(&key, "∅", key_width),
            types + &one_line(&value, "∅ tombstone", value_width),
        ]
    }

    fn rows(&mut self, hits: &[Hit], columns: Option<usize>) -> String {
        let mut rows: Vec<[String; 6]> = Vec::new();
        if self.widths.is_none() {
            rows.push(HEADINGS.map(|heading| heading.trim_start_matches('>').to_owned()));
        }
        rows.extend(hits.iter().map(|hit| self.cells(hit, columns.map(|_| MOST_KEY_WIDTH), columns)));
        let widths = self.widths.get_or_insert([TIME_WIDTH, 0, 0, 0, 0]);
        for (column, width) in widths.iter_mut().enumerate() {
            let widest = rows.iter().map(|row| text::width(&row[column])).max().unwrap_or(0);
            *width = widest.min(if column == 4 { MOST_KEY_WIDTH } else { widest }).max(*width);
        }
        let line = |row: &[String; 6]| {
            let shown = (0..widths.len()).filter(|&column| column != 1 || self.names_topic);
            let lead: String =
                shown.map(|column| pad(&row[column], widths[column], matches!(column, 2 | 3)) + "  ").collect();
            let room =
                columns.map_or(usize::MAX, |columns| columns.saturating_sub(text::width(&lead)).max(LEAST_VALUE_WIDTH));
            format!("{lead}{}\n", text::truncate(&row[5], room, "…"))
        };
        rows.iter().map(line).collect()
    }
}
