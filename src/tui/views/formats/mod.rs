//! Chooses how a topic's keys, values and headers are read, beside what each format makes of one record.

use super::inspector;
use crate::engine::decoding::FormatOption;
use crate::payload::{ChosenSchema, Decoded, Decoder, FormatChoice, Formats, SchemaPlace};
use crate::tui::prelude::*;

const MAX_HEADERS: usize = 32;
const DETAIL_LINES: u16 = 3;

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Side(Side),
    Header(String),
}

impl Part {
    fn name(&self) -> String {
        match self {
            Self::Side(side) => side.name().into(),
            Self::Header(name) => format!("header {name}"),
        }
    }

    fn choice_in(&self, formats: &Formats) -> FormatChoice {
        match self {
            Self::Side(side) => formats.of(*side).clone(),
            Self::Header(name) => formats.headers.get(name).cloned().unwrap_or_default(),
        }
    }

    fn set(&self, formats: &mut Formats, choice: FormatChoice) {
        match self {
            Self::Side(Side::Key) => formats.key = choice,
            Self::Side(Side::Value) => formats.value = choice,
            Self::Header(name) if choice == FormatChoice::Auto => drop(formats.headers.remove(name)),
            Self::Header(name) => drop(formats.headers.insert(name.clone(), choice)),
        }
    }
}

struct Candidate {
    option: FormatOption,
    /// What it read, or why it refused. A schema is not tried until it is chosen.
    outcome: Option<Result<StyledText, String>>,
    is_suggested: bool,
}

impl Candidate {
    fn rank(&self) -> u8 {
        match &self.outcome {
            _ if self.option.choice == FormatChoice::Auto => 0,
            _ if self.is_suggested => 1,
            Some(Ok(_)) => 2,
            Some(Err(_)) => 3,
            None => 4,
        }
    }
}

impl ListItem for Candidate {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("FIT", |a, b| a.rank().cmp(&b.rank())),
        Sort::ascending("FORMAT", |a, b| a.name().cmp(&b.name())),
    ];

    fn name(&self) -> Cow<'_, str> {
        self.option.choice.to_string().into()
    }
}

fn candidates(decoder: &Decoder, record: &Record, part: &Part, mut options: Vec<FormatOption>) -> Vec<Candidate> {
    let outcome =
        |decoded: &Decoded| decoded.error.clone().map_or_else(|| Ok(one_line(decoded, None).unwrap_or_default()), Err);
    let (attempts, suggestions): (Vec<_>, _) = match part {
        Part::Side(side) => {
            let attempts = decoder.attempts(*side, &record.view()).into_iter();
            let attempts =
                attempts.map(|attempt| (attempt.choice, attempt.outcome.and_then(|decoded| outcome(&decoded))));
            (attempts.collect(), decoder.suggestions(*side, &record.view()))
        }
        Part::Header(name) => {
            options.retain(|option| option.choice.suits_header());
            let header = record.headers.iter().rfind(|header| header.name == name.as_bytes());
            let bytes = header.and_then(|header| header.value.as_deref());
            let attempt = |FormatOption { choice, .. }: &FormatOption| {
                let formats = Formats { headers: [(name.clone(), choice.clone())].into(), ..Formats::default() };
                (choice.clone(), outcome(&Decoder::new(formats).header(name.as_bytes(), bytes)))
            };
            (options.iter().map(attempt).collect(), decoder.header_suggestions(name.as_bytes(), bytes))
        }
    };
    let in_force = part.choice_in(decoder.formats());
    options.retain(|option| option.choice != FormatChoice::Base64 || in_force == FormatChoice::Base64);
    if !options.iter().any(|option| option.choice == in_force) {
        options.push(FormatOption { choice: in_force, meaning: "a schema that was chosen by name" });
    }
    let candidate = |option: FormatOption| Candidate {
        outcome: attempts.iter().find(|(choice, _)| *choice == option.choice).map(|(_, outcome)| outcome.clone()),
        is_suggested: suggestions.iter().any(|suggestion| suggestion.choice == option.choice),
        option,
    };
    options.into_iter().map(candidate).collect()
}

struct FormatsView {
    record: Arc<Record>,
    parts: Vec<Part>,
    part: usize,
    /// The part that the list is of, or will be.
    listed: Option<usize>,
    answer: Option<TaskReceiver<Vec<Candidate>>>,
    list: List<Candidate>,
}

pub fn open(state: &mut State) -> Result<(), Problem> {
    let none = || bad_command("No record is selected", "Write the format instead, as in :format value avro.");
    let record = state.selected_record().ok_or_else(none)?;
    let mut names: Vec<&str> = record.headers.iter().filter_map(|header| str::from_utf8(&header.name).ok()).collect();
    names.sort_unstable();
    names.dedup();
    let headers = names.into_iter().take(MAX_HEADERS).map(|name| Part::Header(name.into()));
    let parts: Vec<Part> = [Side::Value, Side::Key].map(Part::Side).into_iter().chain(headers).collect();
    let decoder = (state.setup.decoders)(&record.topic);
    let wanted = match inspector::on_top(state) {
        Some(inspector) if inspector.spec.tab == Tab::Headers => Part::Header(inspector.field_names()),
        Some(inspector) => Part::Side(inspector.spec.tab.side()),
        _ if !decoder.suggestions(Side::Key, &record.view()).is_empty() => Part::Side(Side::Key),
        _ => Part::Side(Side::Value),
    };
    let part = parts.iter().position(|part| *part == wanted).unwrap_or(0);
    state.push(FormatsView { record, parts, part, listed: None, answer: None, list: List::default() });
    Ok(())
}

/// `key int64`, `header seq int32`, or for the value just the format.
pub fn set_by_name(state: &mut State, argument: &str) -> Result<(), Problem> {
    let (part, format) = match argument.split_once(' ') {
        Some((word, rest)) if word.eq_ignore_ascii_case("key") => (Part::Side(Side::Key), rest),
        Some((word, rest)) if word.eq_ignore_ascii_case("value") => (Part::Side(Side::Value), rest),
        Some((word, rest)) if word.eq_ignore_ascii_case("header") => {
            let (name, format) = rest.trim().rsplit_once(' ').unwrap_or((rest, ""));
            (Part::Header(name.trim().into()), format)
        }
        _ => (Part::Side(Side::Value), argument),
    };
    let mut choice =
        if let Part::Header(_) = part { FormatChoice::parse_for_header(format)? } else { format.parse()? };
    if let FormatChoice::Schema(ChosenSchema { place: SchemaPlace::File(path), .. }) = &mut choice {
        *path = typed_path(path);
    }
    let topic = state.selected_hit().map(|hit| hit.topic.to_string());
    let topic = topic.or_else(|| state.scope()?.topic().map(str::to_owned));
    let topic = topic.ok_or_else(|| bad_command("A format belongs to one topic", "Select one of its records."))?;
    choose(state, topic, part, choice);
    Ok(())
}

pub fn names() -> Vec<String> {
    let words = |side: &'static str| FormatChoice::WORDS.map(|(_, word, _)| format!("{side} {word}"));
    [words("value"), words("key")].concat()
}

fn choose(state: &mut State, topic: String, part: Part, choice: FormatChoice) {
    let words = format!("The {} of {topic} is read as {choice} from now on", part.name());
    state.run_task(SetFormat { topic, part, choice }, |state, outcome| {
        match outcome {
            Ok(()) => state.say(words),
            Err(problem) if problem.code == ErrorCode::Store => state.warn(&problem),
            Err(problem) => return state.report(&problem),
        }
        state.search_again();
    });
}

impl FormatsView {
    fn tabs(&self, canvas: &Canvas) -> Text {
        let tab = |(place, part): (usize, &Part)| canvas.tab(&part.name(), place == self.part);
        self.parts.iter().enumerate().skip(self.part.saturating_sub(2)).map(tab).collect()
    }

    fn detail(&self, canvas: &Canvas, width: usize) -> Vec<Text> {
        let Some(Candidate { option, outcome, .. }) = self.list.selected() else { return Vec::new() };
        let mut lines = vec![canvas.muted(format!("{}: {}", option.choice, option.meaning))];
        let is_masked = self.list.unfiltered().iter().all(|candidate| candidate.outcome.is_none());
        lines.extend(match outcome {
            Some(Err(reason)) => wrap(reason, canvas.theme.error, width),
            Some(Ok(read)) => wrap(read.text(), canvas.theme.text, width),
            None if is_masked => {
                wrap("This part is null or masked here, so no format was tried.", canvas.theme.warning, width)
            }
            None => Vec::new(),
        });
        lines
    }
}

impl View for FormatsView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec![format!("formats of {}", self.record.topic)]
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Open => "use for this topic", NextPane => "key, value, headers", Find => "filter"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected()) {
            (Command::NextPane, _) => self.part = (self.part + 1) % self.parts.len(),
            (Command::PreviousPane, _) => self.part = (self.part + self.parts.len() - 1) % self.parts.len(),
            (Command::Open, Some(candidate)) => {
                let topic = self.record.topic.to_string();
                let choice = candidate.option.choice.clone();
                let part = self.parts[self.part].clone();
                cx.close();
                cx.then(|state| choose(state, topic, part, choice));
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        if self.listed.replace(self.part) != Some(self.part) {
            let record = self.record.clone();
            let part = self.parts[self.part].clone();
            self.list = List::default();
            self.answer = Some(cx.effects.start(TryFormats { record, part }));
        }
        if let Some(candidates) = TaskReceiver::take(&mut self.answer) {
            let in_force = self.parts[self.part].choice_in((cx.setup.decoders)(&self.record.topic).formats());
            let suggested = candidates.iter().find(|row| row.is_suggested).map(|row| row.option.choice.clone());
            self.list.replace(candidates);
            self.list.select(&suggested.unwrap_or(in_force).to_string());
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let below = Constraint::Length(if state.is_cramped() { 0 } else { DETAIL_LINES });
        let [list, detail] = Layout::vertical([Constraint::Fill(1), below]).areas(area);
        let in_force = self.parts[self.part].choice_in((state.setup.decoders)(&self.record.topic).formats());
        let note = canvas.muted(format!("tried on p{} @ {}", self.record.partition, self.record.offset));
        let panel = Panel { focused: true, title: self.tabs(canvas), note, ..Panel::default() };

        let when_empty = canvas.busy("Trying each format");
        self.list.draw(canvas, list, panel, when_empty, |canvas, candidate| {
            let status = match () {
                () if candidate.option.choice == in_force => "in use",
                () if candidate.is_suggested => "likely",
                () => "",
            };
            let outcome = match &candidate.outcome {
                Some(Ok(read)) => [canvas.good(""), spans(canvas.theme, read, 0..read.text().len())].concat(),
                Some(Err(reason)) => [canvas.error(""), canvas.muted(reason)].concat(),
                None => canvas.muted(format!("{} {}", canvas.glyphs.idle, candidate.option.meaning)),
            };
            vec![
                Column::text("FORMAT", 16, 44).of(canvas.plain(candidate.name())),
                Column::whole("").of(vec![span(status, canvas.theme.accent)]),
                Column::text("READS AS", 20, area.width.into()).of(outcome),
            ]
        });
        let detail = detail.inner(Margin::new(1, 0));
        let lines = self.detail(canvas, detail.width.into());
        canvas.lines(detail, &lines);
    }
}

struct TryFormats {
    record: Arc<Record>,
    part: Part,
}

impl Task for TryFormats {
    type Output = Vec<Candidate>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        let options = engine.format_options().await;
        let decoder = engine.waiting_decoder(&self.record.topic, &Formats::default());
        blocking(move || candidates(&decoder, &self.record, &self.part, options)).await
    }
}

struct SetFormat {
    topic: String,
    part: Part,
    choice: FormatChoice,
}

impl Task for SetFormat {
    type Output = Result<(), Problem>;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        let mut formats = engine.remembered_formats(&self.topic);
        self.part.set(&mut formats, self.choice);
        Some(engine.remember_formats(self.topic, formats).await)
    }
}
