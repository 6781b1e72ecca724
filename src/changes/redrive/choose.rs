//! Which dead letters a redrive sends, and where to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{LetterOffset, RedriveOptions};
use crate::changes::produce::Placement;
use crate::changes::skip::refuse_gaps;
use crate::changes::{Changes, counted, usage};
use crate::model::dead_letter::{DeadLetter, DeadLetterOrigin, Kept};
use crate::model::time;
use crate::model::{AdvicePart, ErrorCode, Gap, GapReason, Named, Problem, Record, advice};
use crate::query::Query;
use crate::records::ReadEvent;

/// A plan holds about 20 bytes for each.
const MOST_LETTERS: usize = 5_000_000;
const MOST_TOPICS: usize = 1000;

/// A topic and a partition.
pub type Destination = (Arc<str>, i32);

#[derive(Default)]
pub struct ChosenLetters {
    pub letters: BTreeMap<Destination, Vec<LetterOffset>>,
    pub count: usize,
    pub without_origin: u64,
    /// They hold nothing of the record that failed.
    pub empty: u64,
    pub without_key: u64,
    pub by_key: u64,
    pub masked: u64,
    /// Offsets that may hold further letters.
    pub unseen: Vec<Gap>,
    /// How the query and the times were understood, and what speaks against that.
    pub notes: Vec<String>,
    /// The letter that is sent first, with the topic that it goes to.
    pub first: Option<Record>,
    /// Of the topics in which some letter is placed by its key.
    pub placements: BTreeMap<Arc<str>, Placement>,
    /// The topics that have been opened, and how many partitions each has.
    widths: HashMap<String, (Arc<str>, usize)>,
}

impl ChosenLetters {
    /// For a redrive that has nothing to send: fails if that is because its letters lack something.
    pub fn refuse_if_left_out(&self) -> Result<(), Problem> {
        let resend = || advice![Named::Resend, " sends an original again, from the place that its dead letter names."];
        if self.empty > 0 {
            let cause = "these dead letters hold no key or value, since their share group does not copy records";
            return Err(usage(cause, resend()));
        }
        if self.without_key > 0 {
            let cause = "Karafka has replaced the keys of these dead letters with their partitions' numbers";
            return Err(usage(
                cause,
                advice![resend(), " To send them as they are, name the topic with ", Named::SendToOption, "."],
            ));
        }
        if self.without_origin > 0 {
            let cause = "none of these records has error headers that name its origin";
            return Err(usage(cause, advice!["Name the topic with ", Named::SendToOption, "."]));
        }
        Ok(())
    }
}

impl Changes {
    /// `is_due` is given a dead letter and the topic that it would go to, and may leave it out.
    pub(super) async fn choose(
        &self,
        redrive: &RedriveOptions,
        mut is_due: impl FnMut(LetterOffset, &str) -> bool,
    ) -> Result<ChosenLetters, Problem> {
        let mut selection = redrive.selection.clone();
        let mut marked: BTreeSet<LetterOffset> = redrive.marked.iter().copied().collect();
        let offsets = || marked.iter().map(|spot| spot.1);
        if let Some((first, last)) = offsets().min().zip(offsets().max()) {
            selection.partitions = marked.iter().map(|spot| spot.0).collect();
            selection.query = Some(Query::parse(&format!("@offset>={first} @offset<={last}"), 0)?.into());
            (selection.since, selection.until) = (None, None);
        }
        let mut job = self.records.gather(selection);
        let mut chosen = ChosenLetters::default();
        while let Some(event) = job.next().await {
            match event {
                ReadEvent::Records(records) => {
                    for record in records {
                        let spot = (record.partition, record.offset);
                        if redrive.marked.is_empty() || marked.remove(&spot) {
                            let letter = DeadLetter::read(&record.view());
                            let kept = letter.as_ref().map_or(Kept::Whole, |letter| letter.kept);
                            let origin = letter.map(|letter| letter.origin).unwrap_or_default();
                            match redrive.to.as_deref().or(origin.topic.as_deref()) {
                                _ if kept == Kept::Nothing => chosen.empty += 1,
                                _ if kept == Kept::WithoutKey && redrive.to.is_none() => chosen.without_key += 1,
                                None => chosen.without_origin += 1,
                                Some(topic) if is_due(spot, topic) => {
                                    self.address(&record, &origin, topic, &mut chosen).await?
                                }
                                Some(_) => {}
                            }
                        }
                    }
                }
                ReadEvent::Failed(problem) => return Err(problem),
                ReadEvent::Done(mut summary) => {
                    // These may last, and should not keep the other letters from being sent.
                    let may_last =
                        |gap: &mut Gap| matches!(gap.reason, GapReason::OpenTransaction | GapReason::Damaged);
                    chosen.unseen = summary.gaps.extract_if(.., may_last).collect();
                    refuse_gaps(&summary)?;
                    let meaning = summary.interpretation.in_words(time::format_shown);
                    if redrive.marked.is_empty() && !meaning.is_empty() {
                        chosen.notes.push(format!("Chosen by: {meaning}."));
                        let doubts = summary.warnings.into_iter().filter(|warning| warning.kind.is_about_the_query());
                        chosen.notes.extend(doubts.map(|warning| warning.message));
                    }
                }
                ReadEvent::Progress(_) => {}
            }
        }
        let is_in = |gap: &Gap, &(partition, offset): &LetterOffset| {
            gap.partition == partition && (gap.from..gap.to).contains(&Some(offset))
        };
        if !redrive.marked.is_empty() {
            chosen.unseen.retain(|gap| marked.iter().any(|spot| is_in(gap, spot)));
        }
        marked.retain(|spot| !chosen.unseen.iter().any(|gap| is_in(gap, spot)));
        marked.first().map_or(Ok(chosen), |(partition, offset)| {
            let cause = format!("p{partition} has no record at offset {offset}");
            Err(Problem::new(ErrorCode::NotFound, cause, advice![Named::Topic, " shows the range."]))
        })
    }

    async fn address(
        &self,
        record: &Record,
        origin: &DeadLetterOrigin<'_>,
        name: &str,
        chosen: &mut ChosenLetters,
    ) -> Result<(), Problem> {
        let placed = |problem: Problem| Problem {
            cause: format!("p{} offset {}: {}", record.partition, record.offset, problem.cause),
            ..problem
        };
        if chosen.count == MOST_LETTERS || chosen.widths.len() > MOST_TOPICS {
            let cause =
                format!("a redrive takes {} for {}", counted(MOST_LETTERS, "record"), counted(MOST_TOPICS, "topic"));
            return Err(usage(
                cause,
                advice!["Narrow it with a query", AdvicePart::CommandLineOnly(", -p or --until"), "."],
            ));
        }
        if !chosen.widths.contains_key(name) {
            let topic = self.open_topic(name).await.map_err(placed)?;
            chosen.widths.insert(name.to_owned(), (topic.name.clone(), topic.partitions.len()));
        }
        let (topic, width) = chosen.widths[name].clone();
        let is_home = origin.topic.as_deref() == Some(name);
        let own = origin.partition.filter(|&partition| is_home && (partition as usize) < width);
        if let Some(masked) = record.masked.as_deref() {
            // In another topic the rules might not apply, and a masked key would be placed wrongly.
            if !is_home || own.is_none() && masked.key.is_some() {
                let cause = "it is masked, so it may go only to the topic and partition that its headers name";
                return Err(placed(Problem::new(
                    ErrorCode::Masked,
                    cause,
                    advice!["Leave out ", Named::SendToOption, ", or narrow the query."],
                )));
            }
            chosen.masked += 1;
        }
        let partition = match own {
            Some(partition) => partition,
            None => self.place_by_key(record, &topic, width, chosen).await.map_err(placed)?,
        };
        let spot = (record.partition, record.offset);
        if chosen.first.as_ref().is_none_or(|first| spot < (first.partition, first.offset)) {
            chosen.first = Some(Record { topic: topic.clone(), ..record.clone() });
        }
        chosen.letters.entry((topic, partition)).or_default().push(spot);
        chosen.count += 1;
        chosen.by_key += u64::from(own.is_none());
        Ok(())
    }

    async fn place_by_key(
        &self,
        record: &Record,
        topic: &Arc<str>,
        width: usize,
        chosen: &mut ChosenLetters,
    ) -> Result<i32, Problem> {
        // Records that shared a partition keep their order.
        let in_order = (record.partition as usize % width) as i32;
        let Some(key) = record.key.as_deref().filter(|_| width > 1) else { return Ok(in_order) };
        if !chosen.placements.contains_key(topic) {
            chosen.placements.insert(topic.clone(), self.placement(topic, width).await);
        }
        let placement = &chosen.placements[topic];
        let partition = placement.partitioner.place(Some(key), width).unwrap_or(in_order);
        let next_step = "Nothing was sent. Name the topic's partitioner, as in -X partitioner=murmur2_random.";
        placement
            .check(key, partition)
            .map_err(|problem| Problem::new(ErrorCode::Placement, problem.cause, next_step))?;
        Ok(partition)
    }
}
