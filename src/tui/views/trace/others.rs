//! "Which others?": from an id that is absent from a topic to the `:reconcile` line that finds the rest.
//!
//! It takes some records that did arrive, looks up where they came from, and sees what the two have in common.

use std::cmp::Reverse;

use crate::engine::Engine;
use crate::engine::sample::SampledRecord;
use crate::query::{self, Facet, FieldValue};
use crate::tui::prelude::*;

const SAMPLED_ARRIVALS: usize = 100;
/// Fewer than the arrivals, so that the search ends even if some have no source.
const SAMPLED_SOURCES: usize = 40;
const SAMPLED_OTHERS: usize = 200;
const MOST_ID_FIELDS: usize = 2;
const MAX_PATTERN_BYTES: usize = 6000;
/// A source may be this much newer than its counterpart, since clocks differ.
const CLOCK_ALLOWANCE_MS: i64 = 60_000;
/// A value that all sources of arrivals have is taken for a condition if chance would be less likely than this.
const CHANCE: f64 = 1e-6;
/// The time allowed is the first of these that is several times the longest delay in the sample.
const TIMES_ALLOWED: [(&str, i64); 5] =
    [("1m", 60_000), ("10m", 600_000), ("1h", 3_600_000), ("1d", 86_400_000), ("7d", 604_800_000)];
const DELAY_FACTOR: i64 = 5;

/// Works out how a traced record's topic relates to one from which its id is absent.
pub struct FindLink {
    pub id: String,
    pub record: Arc<Record>,
    pub to: String,
}

/// The argument of `:reconcile`.
#[derive(Debug, PartialEq, Eq)]
pub enum Link {
    Found {
        line: String,
        condition: Option<String>,
    },
    /// The user has to name the fields.
    Unknown {
        line: String,
    },
}

impl Link {
    pub fn follow(self, state: &mut State) -> Result<(), Problem> {
        state.message = None;
        match self {
            Self::Found { line, condition } => {
                state.run_with(Command::Reconcile, &line)?;
                if let Some(condition) = condition {
                    let key = state.shortcut(Command::Reconcile);
                    state.say(format!("Only records with {condition} seem to arrive; {key} changes the question"));
                }
            }
            Self::Unknown { line } => {
                state.open_prompt(Purpose::Command, format!("reconcile {line}"));
                state.advise("The two topics' recent records share no such id. Name the field that holds it.".into());
            }
        }
        Ok(())
    }
}

impl Task for FindLink {
    type Output = Result<Link, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(self.find(cx.engine()?).await)
    }
}

impl FindLink {
    async fn find(self, engine: Engine) -> Result<Link, Problem> {
        let of = |topic: &str| Selection { topics: vec![topic.to_owned()], ..Selection::default() };
        let record = self.record.clone();
        let decoder = engine.waiting_decoder(&record.topic, &Default::default());
        let traced = off_thread(move || query::scalars(&record.view(), &decoder)).await?;
        let id_fields = id_fields(&traced, &self.id);

        let mut arrivals = engine.sample(of(&self.to), self.record.millis(), SAMPLED_ARRIVALS).await?;
        if arrivals.is_empty() {
            arrivals = engine.sample(of(&self.to), None, SAMPLED_ARRIVALS).await?;
        }
        let mut sources = Vec::new();
        let until = arrivals.iter().filter_map(|arrival| arrival.millis).max();
        let until = until.map(|newest| newest.saturating_add(CLOCK_ALLOWANCE_MS));
        if let Some(query) = query_for_sources(&id_fields, &self.id, &arrivals) {
            let selection = Selection { query: Some(Arc::new(query)), ..of(&self.record.topic) };
            sources = engine.sample(selection, until, SAMPLED_SOURCES).await?;
        }
        let others = engine.sample(of(&self.record.topic), until, SAMPLED_OTHERS).await?;
        let topics = format!("{} {}", self.record.topic, self.to);
        Ok(link(&topics, &id_fields, &Samples { traced, arrivals, sources, others }))
    }
}

fn id_fields(traced: &[FieldValue], id: &str) -> Vec<String> {
    let holding = traced.iter().filter(|value| value.text.eq_ignore_ascii_case(id));
    holding.map(|value| value.field.clone()).take(MOST_ID_FIELDS).collect()
}

/// For the records that have, where the traced one has its id, a value of an arrival that is punctuated like that id.
fn query_for_sources(id_fields: &[String], id: &str, arrivals: &[SampledRecord]) -> Option<Query> {
    let punctuation = |text: &str| text.chars().filter(|character| !character.is_alphanumeric()).collect::<String>();
    let values = arrivals.iter().flat_map(|arrival| &arrival.fields).map(|value| value.text.as_str());
    let mut alike: Vec<&str> =
        BTreeSet::from_iter(values.filter(|text| punctuation(text) == punctuation(id))).into_iter().collect();
    alike.sort_by_key(|text| text.len().abs_diff(id.len()));
    let mut bytes = 0;
    let fits = |escaped: &String| {
        bytes += escaped.len() + 1;
        bytes <= MAX_PATTERN_BYTES
    };
    // A query's regex keeps its backslashes as they are written.
    let escape = |text: &str| regex::escape(text).replace('"', r"\x22");
    let choices: Vec<String> = alike.into_iter().map(escape).take_while(fits).collect();
    let terms: Vec<String> = id_fields.iter().map(|field| format!(r#"{field}~"^({})$""#, choices.join("|"))).collect();
    Query::parse(&terms.join(" or "), 0).ok().filter(|_| !choices.is_empty())
}

struct Samples {
    traced: Vec<FieldValue>,
    /// Of the topic from which the id is absent.
    arrivals: Vec<SampledRecord>,
    /// Of the traced record's topic: those that may have led to the arrivals, and any others of their time.
    sources: Vec<SampledRecord>,
    others: Vec<SampledRecord>,
}

fn link(topics: &str, id_fields: &[String], samples: &Samples) -> Link {
    let mut holders = BTreeMap::<&str, Vec<(&str, &SampledRecord)>>::new();
    for arrival in &samples.arrivals {
        for value in &arrival.fields {
            holders.entry(&value.text).or_default().push((&value.field, arrival));
        }
    }
    // By FROM's field and TO's, the sources that they link, each with its delay.
    let mut linked = BTreeMap::<(&str, &str), BTreeMap<usize, i64>>::new();
    for (place, source) in samples.sources.iter().enumerate() {
        for id in source.fields.iter().filter(|value| id_fields.contains(&value.field)) {
            for &(to_field, arrival) in holders.get(id.text.as_str()).into_iter().flatten() {
                let delay = arrival.millis.zip(source.millis).map_or(0, |(arrived, sent)| arrived.saturating_sub(sent));
                linked.entry((&id.field, to_field)).or_default().insert(place, delay);
            }
        }
    }
    // Keys need no decoding, so they win among equals.
    let best =
        linked.into_iter().min_by_key(|((from, to), sources)| (Reverse(sources.len()), from != to, *from != "@key"));
    let Some(((from, to), sources)) = best else {
        let on = id_fields.first().map(|field| format!("{field}=")).unwrap_or_default();
        return Link::Unknown { line: format!("{topics} --on {on}") };
    };
    let arrived: Vec<&SampledRecord> = sources.keys().map(|&place| &samples.sources[place]).collect();
    let condition = condition(&arrived, samples);
    let longest = sources.values().max().map_or(0, |delay| delay.saturating_mul(DELAY_FACTOR));
    let within =
        TIMES_ALLOWED.iter().find(|(_, millis)| *millis >= longest).map(|(name, _)| format!("--within {name}"));
    let on = if from == to { format!("--on {from}") } else { format!("--on {from}={to}") };
    let parts = [Some(topics.to_owned()), condition.clone(), Some(on), within];
    Link::Found { line: parts.into_iter().flatten().collect::<Vec<_>>().join(" "), condition }
}

/// The value that a record seems to need in order to arrive, such as `status=PAID`. It never rules out the traced one.
fn condition(arrived: &[&SampledRecord], samples: &Samples) -> Option<String> {
    let having = |value: &FieldValue| samples.others.iter().filter(|other| other.fields.contains(value)).count();
    let is_condition = |value: &&FieldValue| {
        let share = (having(value) + 1) as f64 / (samples.others.len() + 1) as f64;
        let is_unlike_traced =
            samples.traced.iter().any(|own| own.field == value.field) && !samples.traced.contains(value);
        arrived.iter().all(|source| source.fields.contains(value))
            && share.powi(arrived.len() as i32 - 1) < CHANCE
            && !is_unlike_traced
    };
    let value = arrived.first()?.fields.iter().filter(is_condition).min_by_key(|value| having(value))?;
    Facet::parse(&value.field)?.term(Some(value.term()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::payload::Decoder;
    use crate::payload::tests::record;

    fn sampled(millis: i64, json: String) -> SampledRecord {
        let fields = query::scalars(&record(json).view(), &Decoder::default());
        SampledRecord { topic: "orders".into(), millis: Some(millis), fields }
    }

    fn order(number: i64) -> SampledRecord {
        let status = if number % 3 == 0 { "PAID" } else { "NEW" };
        sampled(number, format!(r#"{{"id":{number},"status":"{status}","shop":"main"}}"#))
    }

    fn link_for(traced: i64, first_shipped: i64) -> Link {
        let shipment = |number: i64| sampled(number + 40_000, format!(r#"{{"n":7,"order":{{"ref":"{number}"}}}}"#));
        let samples = Samples {
            traced: order(traced).fields,
            arrivals: (first_shipped..).step_by(3).take(30).map(shipment).collect(),
            sources: (900..990).step_by(3).map(order).collect(),
            others: (900..990).map(order).collect(),
        };
        link("a b", &id_fields(&samples.traced, &traced.to_string()), &samples)
    }

    #[test]
    fn the_query_for_sources_finds_an_id_with_any_punctuation() {
        for id in ["7", r#""o-7.x""#, r#""a\"b\\c (7)""#] {
            let source = record(format!(r#"{{"id":{id}}}"#));
            let arrival = sampled(0, format!(r#"{{"ref":{id},"n":"a_b"}}"#));
            let text = arrival.fields[0].text.clone();
            let query = query_for_sources(&["id".into()], &text, &[arrival]).unwrap();
            let verdict = query::Matcher::new(Arc::new(query)).test(&source.view(), &Decoder::default());
            assert_eq!(verdict, query::MatchResult::Match, "{id}");
        }
    }

    #[test]
    fn the_fields_the_condition_and_the_time_come_from_the_records_that_arrived() {
        let line = "a b status=PAID --on id=order.ref --within 10m".to_owned();
        assert_eq!(link_for(999, 900), Link::Found { line, condition: Some("status=PAID".into()) });
        assert_eq!(
            link_for(998, 900),
            Link::Found { line: "a b --on id=order.ref --within 10m".into(), condition: None }
        );
        assert_eq!(link_for(999, 5000), Link::Unknown { line: "a b --on id=".into() });
    }
}
