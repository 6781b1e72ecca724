//! What an index of a topic would hold and cost, from a sample. One key accepts it.

use std::borrow::Cow;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::policy::{Outcome, PolicyForm, summary};
use crate::engine::index::{Estimate, Policy};
use crate::model::Problem;
use crate::model::text;
use crate::tui::content::{counted, grouped};
use crate::tui::keys::{Command, Context, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::ListPane;
use crate::tui::state::{Answers, AnyList, Desk, Item, List, Sheet, Sort, State, Tone};
use crate::tui::widgets::{Canvas, Column, Panel, Text, progress_bar, span};

struct FieldShare {
    name: String,
    bytes: u64,
    share: f64,
}

impl Item for FieldShare {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "DISK", descending: true, compare: |a, b| a.bytes.cmp(&b.bytes) },
        Sort { column: "FIELD", descending: false, compare: |a, b| a.name.cmp(&b.name) },
    ];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

struct Plan {
    topic: String,
    policy: Policy,
    /// There is an index already, which accepting changes.
    exists: bool,
    answer: Option<Answers<Result<Estimate, Problem>>>,
    estimate: Option<Result<Estimate, Problem>>,
    fields: List<FieldShare>,
    form: Option<PolicyForm>,
}

pub fn open(state: &mut State, topic: String) {
    let known = state.indexes.topics.get(topic.as_str()).map(|status| status.policy.clone());
    let name = topic.clone();
    let answer =
        state.effects.ask_once(|engine| async move { engine.estimate_index(&name, &Default::default()).await });
    let exists = known.is_some();
    let policy = known.unwrap_or_default();
    let fields = List::default();
    state.open_sheet(Plan { topic, policy, exists, answer: Some(answer), estimate: None, fields, form: None });
}

/// Whether a rule names the field, or an object that it lies in.
fn names(rules: &[String], field: &str) -> bool {
    rules
        .iter()
        .any(|rule| field.strip_prefix(rule.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

impl Plan {
    fn is_left_out(&self, field: &str) -> bool {
        let Policy { keep, leave_out, words, .. } = &self.policy;
        names(leave_out, field) || !(keep.is_empty() || names(keep, field) || names(words, field))
    }

    fn toggle(&mut self, command: Command, desk: &mut Desk) {
        let Some(field) = self.fields.selected_name() else { return };
        let was_left_out = self.is_left_out(&field);
        let was_words = names(&self.policy.words, &field);
        let Policy { keep, leave_out, words, .. } = &mut self.policy;
        leave_out.retain(|rule| *rule != field);
        words.retain(|rule| *rule != field);
        match command {
            Command::Words if !was_words || was_left_out => words.push(field.clone()),
            Command::Mark if !was_left_out => leave_out.push(field.clone()),
            _ if !keep.is_empty() && !names(keep, &field) => keep.push(field.clone()),
            _ => {}
        }
        if was_left_out && self.is_left_out(&field) {
            desk.say(Tone::Plain, "The policy leaves out the object that holds this field");
        }
    }

    fn accept(&self, desk: &mut Desk) {
        let topic = self.topic.clone();
        let policy = self.policy.clone();
        desk.close();
        desk.then(|state| {
            state.sync_index(topic.clone(), Some(policy), true);
            if state.views.is_empty() {
                super::list::open(state, Some(topic));
            } else {
                state.say(Tone::Plain, format!("Indexing {topic}. Searches use what is indexed so far."));
            }
        });
    }

    fn facts(&self, state: &State, canvas: &Canvas, estimate: &Estimate) -> Vec<Text> {
        let fact = |label: &str, words: Text| [canvas.muted(format!("{label:<9}")), words].concat();
        let formats = |found: &[(&str, u64)]| {
            let total: u64 = found.iter().map(|(_, count)| count).sum();
            let share = |(name, count): &(&str, u64)| match found.len() {
                1 => (*name).to_owned(),
                _ => format!("{name} {}", percent(*count as f64 / total.max(1) as f64)),
            };
            Some(found.iter().map(share).collect::<Vec<_>>().join(", "))
                .filter(|all| !all.is_empty())
                .unwrap_or("none".into())
        };
        let (bytes, time) = estimate.under(&self.policy);
        let time = text::span(time.max(std::time::Duration::from_secs(1)));
        let size =
            format!("{}, about {}", counted(estimate.records, "record", "records"), text::size(estimate.raw_bytes));
        let own = state.indexes.topics.get(self.topic.as_str()).map_or(0, |status| status.bytes);
        let room = (state.indexes.budget + own).saturating_sub(state.indexes.bytes);
        let mut facts = vec![
            fact(
                "Topic",
                canvas.dotted([canvas.plain(size), canvas.muted(format!("{} sampled", grouped(estimate.sampled)))]),
            ),
            fact(
                "Formats",
                canvas.dotted(
                    [("keys", &estimate.key_formats), ("values", &estimate.value_formats)]
                        .map(|(side, found)| canvas.plain(format!("{side} {}", formats(found)))),
                ),
            ),
            fact("Index", canvas.title(format!("about {} on disk, built in about {time}", text::size(bytes)))),
            fact("Policy", canvas.plain(summary(&self.policy))),
        ];
        if estimate.undecodable > 0 {
            facts.push(canvas.warning(format!(
                "{} of the sample did not decode; searches scan such records",
                grouped(estimate.undecodable)
            )));
        }
        if bytes > room {
            facts.push(canvas.warning(format!(
                "Only {} of the disk budget is free, so droppable indexes will give way",
                text::size(room)
            )));
        }
        facts
    }
}

fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.01 { "<1%".into() } else { format!("{:.0}%", share * 100.0) }
}

impl Sheet for Plan {
    fn crumb(&self) -> String {
        format!("index {}", self.topic)
    }

    fn context(&self) -> Context {
        if self.form.is_some() { Context::Prompt } else { Context::Indexes }
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let accept = (Command::Open, if self.exists { "apply and sync" } else { "build the index" });
        let rest = [
            (Command::Mark, "leave out"),
            (Command::Words, "words"),
            (Command::Policy, "policy"),
            (Command::Find, "filter"),
        ];
        self.form.as_ref().map_or_else(|| [accept].into_iter().chain(rest).collect(), PolicyForm::hints)
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.fields)
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, desk: &mut Desk) -> bool {
        match (self.form.as_mut().map(|form| form.run(command)), command) {
            (Some(Outcome::Editing), _) | (None, Command::IndexTopic) => {}
            (Some(Outcome::Cancelled), _) => self.form = None,
            (Some(Outcome::Accepted(policy)), _) => (self.policy, self.form) = (policy, None),
            (None, Command::Policy) => self.form = Some(PolicyForm::new(&self.policy)),
            (None, Command::Mark | Command::Words) => self.toggle(command, desk),
            (None, Command::Open) if matches!(self.estimate, Some(Ok(_))) => self.accept(desk),
            (None, Command::Open) => desk.say(Tone::Plain, "There is no estimate to accept yet"),
            (None, _) => return false,
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut Desk) {
        self.form.iter_mut().for_each(|form| form.type_in(text));
    }

    fn settle(&mut self, _: &mut Desk) {
        if let Some(estimate) = Answers::take(&mut self.answer) {
            let fields = estimate.iter().flat_map(|estimate| &estimate.fields);
            self.fields.replace(
                fields.map(|it| FieldShare { name: it.name.clone(), bytes: it.bytes, share: it.share }).collect(),
            );
            self.estimate = Some(estimate);
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        if let Some(form) = &self.form {
            return form.draw(canvas, area, &self.topic);
        }
        let (facts, when_empty) = match &self.estimate {
            None => {
                (Vec::new(), vec![(format!("Sampling {}{}", self.topic, canvas.glyphs.ellipsis), canvas.theme.muted)])
            }
            Some(Err(problem)) => (Vec::new(), figures::problem(canvas, problem)),
            Some(Ok(estimate)) => {
                (self.facts(state, canvas, estimate), vec![("The sample has no fields".into(), canvas.theme.muted)])
            }
        };
        let [top, list] = Layout::vertical([Constraint::Length(facts.len() as u16), Constraint::Fill(1)]).areas(area);
        canvas.lines(top.inner(Margin::new(1, 0)), &facts);
        let panel =
            Panel { focused: true, title: canvas.title(format!("Fields of {}", self.topic)), ..Panel::default() };
        let columns = vec![
            Column::text("FIELD", 16, 60),
            Column::figure("DISK", 6),
            Column::figure("SHARE", 0).spare(1),
            Column::whole("").spare(2),
            Column::whole("INDEXED"),
        ];
        let largest = self.fields.unfiltered().iter().map(|field| field.bytes).max().unwrap_or(0);
        ListPane { list: &self.fields, panel, columns, when_empty }.draw(canvas, list, |canvas, field| {
            let is_left_out = self.is_left_out(&field.name);
            let style = if is_left_out { canvas.theme.muted } else { canvas.theme.text };
            vec![
                vec![span(&field.name, style)],
                vec![span(text::size(field.bytes), style)],
                vec![span(percent(field.share), style)],
                progress_bar(canvas, if is_left_out { 0 } else { field.bytes }, largest, 16),
                match names(&self.policy.words, &field.name) {
                    _ if is_left_out => canvas.muted(format!("{} left out", canvas.glyphs.idle)),
                    true => canvas.good("as words"),
                    false => canvas.good("whole"),
                },
            ]
        });
        None
    }
}
