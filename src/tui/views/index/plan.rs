//! What an index of a topic would hold and cost, from a sample. One key accepts it.

use super::policy::{PolicyForm, PolicyOutcome, summary};
use crate::engine::index::{Estimate, Policy};
use crate::tui::prelude::*;

struct FieldShare {
    name: String,
    bytes: u64,
    share: f64,
}

impl ListItem for FieldShare {
    const SORTS: &[Sort<Self>] =
        &[Sort::descending("DISK", |a, b| a.bytes.cmp(&b.bytes)), Sort::ascending("FIELD", |a, b| a.name.cmp(&b.name))];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }
}

struct IndexPlanView {
    topic: String,
    policy: Policy,
    /// There is an index already, which accepting changes.
    exists: bool,
    answer: Option<TaskReceiver<Result<Estimate, Problem>>>,
    estimate: Option<Result<Estimate, Problem>>,
    fields: List<FieldShare>,
    form: Option<PolicyForm>,
}

pub fn open(state: &mut State, topic: String) {
    let known = state.indexes.topics.get(topic.as_str()).map(|status| status.policy.clone());
    let answer = state.effects.start(EstimateIndex(topic.clone()));
    let exists = known.is_some();
    let policy = known.unwrap_or_default();
    let fields = List::default();
    state.push(IndexPlanView { topic, policy, exists, answer: Some(answer), estimate: None, fields, form: None });
}

/// Whether a rule names the field, or an object that it lies in.
fn names(rules: &[String], field: &str) -> bool {
    rules
        .iter()
        .any(|rule| field.strip_prefix(rule.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

impl IndexPlanView {
    fn is_left_out(&self, field: &str) -> bool {
        let Policy { keep, leave_out, words, .. } = &self.policy;
        names(leave_out, field) || !(keep.is_empty() || names(keep, field) || names(words, field))
    }

    fn toggle(&mut self, command: Command, cx: &mut ViewContext) {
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
            cx.say("The policy leaves out the object that holds this field");
        }
    }

    fn accept(&self, cx: &mut ViewContext) {
        let topic = self.topic.clone();
        let policy = self.policy.clone();
        cx.close();
        cx.then(move |state| {
            state.sync_index(topic.clone(), Some(policy), true);
            if state.is_on_home() {
                state.run(Command::ShowIndexes.into());
            } else {
                state.say(format!("Indexing {topic}. Searches use what is indexed so far."));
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
        let sampled = canvas.muted(format!("{} sampled", grouped(estimate.sampled)));
        let sides = [("keys", &estimate.key_formats), ("values", &estimate.value_formats)];
        let sides = sides.map(|(side, found)| canvas.plain(format!("{side} {}", formats(found))));
        let mut facts = vec![
            fact("Topic", canvas.dotted([canvas.plain(size), sampled])),
            fact("Formats", canvas.dotted(sides)),
            fact("Index", canvas.title(format!("about {} on disk, built in about {time}", text::size(bytes)))),
            fact("Policy", canvas.plain(summary(&self.policy))),
        ];
        if estimate.undecodable > 0 {
            let count = grouped(estimate.undecodable);
            facts.push(canvas.warning(format!("{count} of the sample did not decode; searches scan such records")));
        }
        if bytes > room {
            let words = format!("Only {} of the disk budget is free, so droppable indexes will go", text::size(room));
            facts.push(canvas.warning(words));
        }
        facts
    }
}

fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.01 { "<1%".into() } else { format!("{:.0}%", share * 100.0) }
}

impl View for IndexPlanView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("index {}", self.topic)]
    }

    fn key_context(&self) -> KeyContext {
        if self.form.is_some() { KeyContext::Prompt } else { KeyContext::Indexes }
    }

    fn hints(&self, _: &State) -> Hints {
        let accept = if self.exists { "apply and sync" } else { "build the index" };
        let own = hints![Open => accept, Mark => "leave out", Words => "words", Policy => "policy", Find => "filter"];
        self.form.as_ref().map_or(own, PolicyForm::hints)
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.fields)
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        match (self.form.as_mut().map(|form| form.run(command)), command) {
            (Some(PolicyOutcome::Editing), _) => {}
            (None, Command::IndexTopic) => return cx.stay(),
            (Some(PolicyOutcome::Cancelled), _) => self.form = None,
            (Some(PolicyOutcome::Accepted(policy)), _) => (self.policy, self.form) = (policy, None),
            (None, Command::Policy) => self.form = Some(PolicyForm::new(&self.policy)),
            (None, Command::Mark | Command::Words) => self.toggle(command, cx),
            (None, Command::Open) if matches!(self.estimate, Some(Ok(_))) => self.accept(cx),
            (None, Command::Open) => cx.say("There is no estimate to accept yet"),
            (None, _) => return false,
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut ViewContext) {
        self.form.iter_mut().for_each(|form| form.type_in(text));
    }

    fn settle(&mut self, _: &mut ViewContext) {
        if let Some(estimate) = TaskReceiver::take(&mut self.answer) {
            let fields = estimate.iter().flat_map(|estimate| &estimate.fields);
            let shares = fields.map(|own| FieldShare { name: own.name.clone(), bytes: own.bytes, share: own.share });
            self.fields.replace(shares.collect());
            self.estimate = Some(estimate);
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        if let Some(form) = &self.form {
            return form.draw(canvas, area, &self.topic);
        }
        let (facts, when_empty) = match &self.estimate {
            None => (Vec::new(), canvas.note(format!("Sampling {}{}", self.topic, canvas.glyphs.ellipsis))),
            Some(Err(problem)) => (Vec::new(), figures::problem(canvas, problem)),
            Some(Ok(estimate)) => (self.facts(state, canvas, estimate), canvas.note("The sample has no fields")),
        };
        let [top, list] = Layout::vertical([Constraint::Length(facts.len() as u16), Constraint::Fill(1)]).areas(area);
        canvas.lines(top.inner(Margin::new(1, 0)), &facts);
        let panel = canvas.titled(format!("Fields of {}", self.topic), true);

        let largest = self.fields.unfiltered().iter().map(|field| field.bytes).max().unwrap_or(0);
        self.fields.draw(canvas, list, panel, when_empty, |canvas, field| {
            let is_left_out = self.is_left_out(&field.name);
            let style = if is_left_out { canvas.theme.muted } else { canvas.theme.text };
            let bytes = if is_left_out { 0 } else { field.bytes };
            vec![
                Column::text("FIELD", 16, 60).of(vec![span(&field.name, style)]),
                Column::figure("DISK", 6).of(vec![span(canvas.number(field.bytes, text::size), style)]),
                Column::figure("SHARE", 0).spare(1).of(vec![span(percent(field.share), style)]),
                Column::whole("").spare(2).of(progress_bar(canvas, bytes, largest, 16)),
                Column::whole("INDEXED").of(match names(&self.policy.words, &field.name) {
                    _ if is_left_out => canvas.muted(format!("{} left out", canvas.glyphs.idle)),
                    true => canvas.good("as words"),
                    false => canvas.good("as one value"),
                }),
            ]
        });
    }
}

struct EstimateIndex(String);

impl Task for EstimateIndex {
    type Output = Result<Estimate, Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        Some(cx.engine()?.estimate_index(&self.0, &Default::default()).await)
    }
}
