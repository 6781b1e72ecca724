//! Where consumers expect AWS Glue's or Apicurio's own frames, an edit keeps its frame and a typed record is refused.

use std::sync::Arc;

use super::matching::SchemaNote;
use super::parts::{Part, Parts, bad_input, unfit};
use crate::changes::{Changes, off_thread};
use crate::model::{Header, Problem, Record};
use crate::payload::encode::schema_named;
use crate::payload::{Formats, SchemaTag, Side};
use crate::records::{IndexUse, Order, ReadDeadline, ReadEvent, ReadRequest, ReadStart, Selection};

/// Some of them may be tombstones.
const RECENT_RECORDS: usize = 20;
const RECENT_BYTES: usize = 4_000_000;

impl Changes {
    /// The sides that one of those serializers wrote in the topic's newest record. It looks only where the registry is
    /// one of theirs.
    pub(super) async fn sides_of_other_serializers(&self, topic: &str) -> Result<Vec<Side>, Problem> {
        if !self.decoders.store().registry().is_ok_and(|registry| registry.has_own_serializers()) {
            return Ok(Vec::new());
        }
        let mut job = self.records.read(ReadRequest {
            selection: Selection { topics: vec![topic.to_owned()], index: IndexUse::Never, ..Selection::default() },
            order: Order::Newest,
            start: ReadStart::Edge,
            limit: Some(RECENT_RECORDS),
            byte_limit: Some(RECENT_BYTES),
            deadline: ReadDeadline::Page,
        });
        let mut recent: Vec<Arc<Record>> = Vec::new();
        // A login that may only write can still do so.
        while let Some(event) = job.next().await {
            if let ReadEvent::Records(records) = event {
                recent.extend(records);
            }
        }
        let decoder = self.decoders.for_reading(topic, &Formats::default());
        off_thread(move || {
            let is_other = |side: &Side| {
                let newest = recent.iter().map(|record| record.view()).find(|record| side.bytes(record).is_some());
                newest.is_some_and(|record| decoder.is_of_another_serializer(*side, &record))
            };
            Ok([Side::Key, Side::Value].into_iter().filter(is_other).collect())
        })
        .await
    }
}

impl Parts {
    /// `None` if it is framed as Confluent's serializers would frame it.
    pub(super) fn encode_in_other_frame(
        &mut self,
        side: Side,
        part: &Part,
        note: &SchemaNote,
        original: Option<&[u8]>,
        headers: &[Header],
    ) -> Result<Option<Vec<u8>>, Problem> {
        let has_other_id = note.other_id().is_some();
        let encoded = original.zip(self.matches.encoder(side, note)?).and_then(|(original, encoder)| {
            encoder.encode_in_other_frame((side, original), headers, has_other_id, part.json.get(), &part.types)
        });
        // Apicurio's 4-byte frame before Avro or JSON is Confluent's.
        let is_plain_frame = original.is_some_and(
            |bytes| matches!(schema_named(side, bytes, &[]), Some((SchemaTag::Id(id), _)) if note.id == Some(id)),
        );
        match encoded {
            Some(encoded) => encoded.map(Some).map_err(|cause| unfit(side, &note.to_string(), &cause)),
            None if has_other_id && !is_plain_frame => {
                let cause = format!("an edit of it needs its schema ({note}) and its {}_bytes", side.name());
                Err(bad_input(cause, "Export it again with --registry, and keep that field."))
            }
            None => Ok(None),
        }
    }
}

pub fn refusal(side: Side) -> Problem {
    let side = side.name();
    let cause = format!(
        "the topic's {side}s come from AWS Glue's or Apicurio's own serializer, whose frame a new record would lack"
    );
    let next_step = format!(
        "Edit one of its records with `klane resend --edit`, or a line of `klane export`, which keeps the frame. \
         --{side}-format text sends it as it is."
    );
    bad_input(cause, next_step)
}
