//! Completes the fields and options of `:values` and `:reconcile`. Fields come from a sample of the topic's records.

use std::collections::BTreeSet;

use super::line::{Completion, Prompt, Purpose};
use super::palette::ranked;
use crate::model::text::{self, topic_list};
use crate::query::indexed::TermTag;
use crate::query::{self, FieldValue};
use crate::records::Selection;
use crate::records::aggregate::amount::Amount;
use crate::tui::keys::Argument;
use crate::tui::state::{OptionLine, State};
use crate::tui::task::{Task, TaskContext};

const SAMPLED_RECORDS: usize = 200;
const MAX_FIELDS: usize = 2000;
const MAX_REMEMBERED_TOPICS: usize = 50;
const WIDEST_EXAMPLE: usize = 30;

/// Gives each field of the newest records once, with one of its values.
struct SampleFields(Selection);

impl Task for SampleFields {
    type Output = Vec<FieldValue>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let records = cx.engine()?.sample(self.0, None, SAMPLED_RECORDS).await.ok()?;
        Some(each_once(records.into_iter().flat_map(|record| record.fields)))
    }
}

/// The value's fields come first, since those are asked for most.
fn each_once(fields: impl Iterator<Item = FieldValue>) -> Vec<FieldValue> {
    let mut seen = BTreeSet::new();
    let mut fields: Vec<FieldValue> =
        fields.filter(|value| seen.insert(value.field.clone())).take(MAX_FIELDS).collect();
    fields.sort_by_key(|value| value.field.starts_with('@'));
    fields
}

/// What may stand at the end of a line.
#[derive(Default)]
struct Expected {
    /// The topics whose fields may.
    fields_of: Option<Vec<String>>,
    only_numbers: bool,
    is_topic: bool,
    is_option: bool,
    examples: &'static [&'static str],
}

impl State {
    /// `before` is what lies between the command's name and the word that is being typed.
    fn expected(&self, argument: Argument, before: &str) -> Expected {
        let line = OptionLine::split(before);
        let words: Vec<&str> = line.head.split_whitespace().collect();
        let goes_on = before.ends_with([',', '=']);
        let topics = |place: usize| words.get(place).map(|topics| topic_list(topics));
        let fields_of = |fields_of| Expected { fields_of, ..Expected::default() };
        match (argument, line.given.last().copied()) {
            (Argument::Count, None) => Expected { is_option: !goes_on, ..fields_of(Some(self.topics_at_hand())) },
            (_, None) if words.len() < 2 || (words.len() == 2 && goes_on) => {
                Expected { is_topic: true, ..Expected::default() }
            }
            (_, None) if goes_on => Expected::default(),
            (_, None) => Expected { is_option: true, ..fields_of(topics(0)) },
            (_, Some((name, value))) if name == "--all" || !(value.is_empty() || goes_on) => {
                Expected { is_option: true, ..Expected::default() }
            }
            (_, Some((name @ ("--stats" | "--distinct"), _))) => {
                Expected { only_numbers: name == "--stats", ..fields_of(Some(self.topics_at_hand())) }
            }
            (_, Some(("--on", value))) => fields_of(topics(usize::from(!value.is_empty()))),
            (_, Some(("--to-query", ""))) => fields_of(topics(1)),
            (_, Some((name, _))) => {
                let option = argument.options().iter().find(|option| option.name == name);
                Expected { examples: option.map_or(&[], |option| option.examples), ..Expected::default() }
            }
        }
    }

    /// It leaves any other prompt as it is.
    pub(super) fn complete_options(&mut self, prompt: &mut Prompt) {
        let line = prompt.input.value().to_owned();
        let with_options = self.with_options(&line).filter(|_| matches!(prompt.purpose, Purpose::Command));
        let Some((argument, rest)) = with_options else { return };
        let typed = rest.rsplit([' ', ',', '=']).next().unwrap_or_default();
        let expected = self.expected(argument, &rest[..rest.len() - typed.len()]);
        if argument == Argument::Count {
            // The sample is then there by the time that a field is wanted.
            let topics = self.topics_at_hand();
            self.known_fields(prompt, topics);
        }
        let mut offers: Vec<(String, String)> = Vec::new();
        if expected.is_option {
            offers.extend(argument.options().iter().map(|option| (format!("{} ", option.name), option.meaning.into())));
        }
        if expected.is_topic {
            offers.extend(self.topic_names().map(|name| (name.to_owned(), String::new())));
        }
        offers.extend(expected.examples.iter().map(|example| (example.to_string(), String::new())));
        if let Some(topics) = expected.fields_of.filter(|topics| !topics.is_empty()) {
            let is_number =
                |value: &FieldValue| value.tag.class() == TermTag::NUMBER || Amount::parse(&value.text).is_some();
            let known =
                self.known_fields(prompt, topics).iter().filter(|value| !expected.only_numbers || is_number(value));
            offers.extend(
                known.map(|value| {
                    (value.field.clone(), text::truncate(&value.text, WIDEST_EXAMPLE, "...").into_owned())
                }),
            );
            if argument == Argument::Count && !expected.only_numbers {
                offers.extend(["@partition", "@topic"].map(|name| (name.to_owned(), String::new())));
            }
        }
        let stem = &line[..line.len() - typed.len()];
        let complete = |(name, note): (String, String)| Completion {
            line: format!("{stem}{name}"),
            label: name,
            note: note.into(),
            key: None,
        };
        prompt.completions = ranked(typed, offers.into_iter(), |(name, _)| name).into_iter().map(complete).collect();
    }

    /// Until this prompt's sample comes, they are those of the selected record and of an earlier sample.
    fn known_fields(&mut self, prompt: &mut Prompt, topics: Vec<String>) -> &[FieldValue] {
        if prompt.sampled.insert(topics.clone()) {
            let selected = self.selected_record().filter(|record| topics.iter().any(|topic| **topic == *record.topic));
            let at_hand = selected.map(|record| query::scalars(&record.view(), &(self.setup.decoders)(&record.topic)));
            self.learn_fields(&topics, at_hand.unwrap_or_default());
            let task = SampleFields(Selection { topics: topics.clone(), ..Selection::default() });
            let topics = topics.clone();
            self.run_task(task, move |state, sampled| {
                state.learn_fields(&topics, sampled);
                if let Some(mut prompt) = state.prompt.take_if(|prompt| prompt.chosen.is_none()) {
                    state.complete_options(&mut prompt);
                    state.prompt = Some(prompt);
                }
            });
        }
        self.fields.get(&topics).map(Vec::as_slice).unwrap_or_default()
    }

    fn learn_fields(&mut self, topics: &[String], newer: Vec<FieldValue>) {
        let earlier = self.fields.remove(topics).unwrap_or_default();
        if self.fields.len() >= MAX_REMEMBERED_TOPICS {
            self.fields.pop_first();
        }
        self.fields.insert(topics.to_vec(), each_once(newer.into_iter().chain(earlier)));
    }
}
