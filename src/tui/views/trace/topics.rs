//! What became of each topic in a trace, and which of the absent ones should have had the id.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use crate::engine::Engine;
use crate::model::dead_letter::is_dead_letter_topic;
use crate::records::{Presence, TopicStatus};
use crate::tui::prelude::*;

const MAX_SAMPLED_TOPICS: usize = 100;
const SAMPLED_RECORDS: usize = 10;
const SAMPLES_AT_ONCE: usize = 8;
/// More topics than this stay in the order of their names.
const MAX_ORDERED_TOPICS: usize = 8;
/// How far back, and for how many records, an id is sought in the other topics.
const EARLIER_MS: i64 = 3_600_000;
const EARLIER_RECORDS: usize = 100;

/// A topic of a trace.
pub struct TracedTopic {
    pub status: TopicStatus,
    /// If the id is absent though the topic holds ids like it: its place among such topics, in the order of arrival.
    pub expected: Option<usize>,
}

impl ListItem for TracedTopic {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("STATUS", |a, b| {
            let rank = |topic: &Self| (topic.expected.unwrap_or(usize::MAX), topic.status.presence());
            rank(a).cmp(&rank(b))
        }),
        Sort::ascending("TOPIC", |a, b| a.status.topic.cmp(&b.status.topic)),
        Sort::descending("HITS", |a, b| a.status.hits.cmp(&b.status.hits)),
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.status.topic)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", self.status.topic, self.status.presence().code()).into()
    }
}

impl TracedTopic {
    pub fn cells(canvas: &Canvas, Self { status, expected }: &Self) -> Vec<TableCell> {
        let code = status.presence().code();
        let bound = status.unseen.as_ref().map_or("", |_| canvas.glyphs.at_least);
        let hits = if status.hits > 0 { format!("{bound}{}", grouped(status.hits)) } else { String::new() };
        let note = match &status.unseen {
            Some((reason, detail)) => format!("not seen: {reason}: {detail}"),
            None if expected.is_some() => "it has other ids like this one".into(),
            None => String::new(),
        };
        vec![
            Column::text("TOPIC", 12, 60).of(canvas.plain(&status.topic)),
            Column::whole("STATUS").of(match status.presence() {
                Presence::Found => canvas.good(code),
                Presence::Unreadable => canvas.error(code),
                Presence::Absent if expected.is_some() => canvas.warning(code),
                Presence::Absent => canvas.muted(format!("{} {code}", canvas.glyphs.idle)),
            }),
            Column::figure("HITS", 0).of(canvas.plain(hits)),
            Column::text("NOTE", 10, 200).of(vec![span(note, canvas.theme.warning)]),
        ]
    }
}

/// Whether two texts look like ids of one kind: the same words and punctuation around their numbers, and nearly as long.
fn is_alike(id: &str, other: &str) -> bool {
    let outline = |text: &str| -> String {
        let parts = text.split_inclusive(|letter: char| !letter.is_alphanumeric());
        let part_outline = |part: &str| {
            let word = part.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let prefix = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
            let kept = if is_hex || prefix.contains(char::is_numeric) { "" } else { prefix };
            format!("{}{}", kept.to_lowercase(), &part[word.len()..])
        };
        parts.map(part_outline).collect()
    };
    // A bare number has only its length and its first digit to go by.
    let is_bare = id.bytes().all(|byte| byte.is_ascii_digit());
    let is_near = if is_bare {
        id.len() == other.len() && id.get(..1) == other.get(..1)
    } else {
        id.len().abs_diff(other.len()) <= 1
    };
    is_near && outline(id) == outline(other)
}

/// Looks at the newest records of the topics from which an id is absent, and gives those that mostly hold ids like it.
/// The one that such ids reach first comes first, since the others only follow from it.
pub struct FindExpectant {
    id: String,
    topics: Vec<Arc<str>>,
}

impl FindExpectant {
    /// An id that is not among the dead letters is no surprise.
    pub fn among(id: &str, statuses: &[TopicStatus]) -> Option<Self> {
        let absent = statuses
            .iter()
            .filter(|status| status.presence() == Presence::Absent && !is_dead_letter_topic(&status.topic));
        let topics = Vec::from_iter(absent.take(MAX_SAMPLED_TOPICS).map(|status| status.topic.clone()));
        (!topics.is_empty()).then(|| Self { id: id.into(), topics })
    }
}

impl Task for FindExpectant {
    type Output = Vec<Arc<str>>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let (engine, id) = (&cx.engine()?, &self.id);
        let look = |topic: Arc<str>| async move {
            let selection = Selection { topics: vec![topic.to_string()], ..Selection::default() };
            // This only orders a list, so a topic that cannot be read keeps its place.
            let sample = engine.sample(selection, None, SAMPLED_RECORDS).await.ok()?;
            let alike = Vec::from_iter(sample.iter().filter_map(|record| {
                let value = record.fields.iter().find(|value| is_alike(id, &value.text))?;
                Some(Arrival { topic: topic.clone(), id: value.text.clone(), millis: record.millis })
            }));
            let is_usual = alike.len() * 2 > sample.len();
            alike.into_iter().next().filter(|_| is_usual)
        };
        let looks = Vec::from_iter(self.topics.iter().cloned().map(look));
        let found: Vec<_> = stream::iter(looks).buffer_unordered(SAMPLES_AT_ONCE).collect().await;
        let newest = Vec::from_iter(found.into_iter().flatten());

        let earlier = join_all(newest.iter().map(|arrival| arrival.earlier_topics(&newest, engine))).await;
        let ranks = earlier.into_iter().map(|count| count.unwrap_or(usize::MAX));
        let ordered = BTreeSet::from_iter(ranks.zip(newest.iter().map(|arrival| arrival.topic.clone())));
        Some(ordered.into_iter().map(|(_, topic)| topic).collect())
    }
}

/// A topic's newest id of the traced kind.
struct Arrival {
    topic: Arc<str>,
    id: String,
    millis: Option<i64>,
}

impl Arrival {
    /// In how many of the other topics this id was before it came here. `None` if that was not found out.
    async fn earlier_topics(&self, all: &[Self], engine: &Engine) -> Option<usize> {
        let millis = self.millis.filter(|_| (2..=MAX_ORDERED_TOPICS).contains(&all.len()))?;
        let selection = Selection {
            topics: all.iter().filter(|other| other.topic != self.topic).map(|other| other.topic.to_string()).collect(),
            query: Some(Arc::new(Query::tracing(&self.id).ok()?)),
            since: Some(millis.saturating_sub(EARLIER_MS).max(0)),
            until: Some(millis),
            ..Selection::default()
        };
        let earlier = engine.sample(selection, None, EARLIER_RECORDS).await.ok()?;
        Some(BTreeSet::from_iter(earlier.into_iter().map(|record| record.topic)).len())
    }
}

#[cfg(test)]
mod tests {
    use super::is_alike;

    #[test]
    fn ids_of_one_kind_are_alike() {
        let uuids = ("3f2504e0-4f89-11d3-9a0c-0305e82c3301", "a81bc81b-dead-4e5d-abff-90865d1e13b1");
        for (id, other) in [("ord-100407", "ord-99871"), ("ORD1234", "ORD9876"), ("100407", "100999"), uuids] {
            assert!(is_alike(id, other), "{id} {other}");
        }
        for (id, other) in
            [("ord-100407", "cus-100407"), ("ORD1234", "INV1234"), ("100407", "925000"), ("ord-1", "ord.1")]
        {
            assert!(!is_alike(id, other), "{id} {other}");
        }
    }
}
