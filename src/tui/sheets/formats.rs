//! Chooses how a topic's keys, values and headers are read, beside what each format makes of one record.

use std::borrow::Cow;
use std::sync::Arc;

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use crate::engine::decoding::FormatOption;
use crate::model::ErrorCode;
use crate::model::{Problem, Record};
use crate::payload::{ChosenSchema, Decoded, Decoder, FormatChoice, Formats, SchemaPlace, Side};
use crate::tui::content::{Inked, Tab, one_line};
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::lists::ListPane;
use crate::tui::panes::record_table::spans;
use crate::tui::state::{Answers, AnyList, Desk, Item, List, Sheet, Sort, State, Tone, View};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, wrap};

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

pub struct Candidate {
    option: FormatOption,
    /// What it read, or why it refused. A schema is not tried until it is chosen.
    verdict: Option<Result<Inked, String>>,
    is_suggested: bool,
}

impl Candidate {
    fn rank(&self) -> u8 {
        match &self.verdict {
            _ if self.option.choice == FormatChoice::Auto => 0,
            _ if self.is_suggested => 1,
            Some(Ok(_)) => 2,
            Some(Err(_)) => 3,
            None => 4,
        }
    }
}

impl Item for Candidate {
    const SORTS: &'static [Sort<Self>] = &[
        Sort { column: "FIT", descending: false, compare: |a, b| a.rank().cmp(&b.rank()) },
        Sort { column: "FORMAT", descending: false, compare: |a, b| a.name().cmp(&b.name()) },
    ];

    fn name(&self) -> Cow<'_, str> {
        self.option.choice.to_string().into()
    }
}

fn candidates(decoder: &Decoder, record: &Record, part: &Part, mut options: Vec<FormatOption>) -> Vec<Candidate> {
    let verdict =
        |decoded: &Decoded| decoded.error.clone().map_or_else(|| Ok(one_line(decoded, None).unwrap_or_default()), Err);
    let (verdicts, suggestions): (Vec<_>, _) = match part {
        Part::Side(side) => {
            let trials = decoder.trials(*side, &record.view()).into_iter();
            let verdicts = trials.map(|trial| (trial.choice, trial.outcome.and_then(|decoded| verdict(&decoded))));
            (verdicts.collect(), decoder.suggestions(*side, &record.view()))
        }
        Part::Header(name) => {
            options.retain(|option| option.choice.suits_header());
            let header = record.headers.iter().rfind(|header| header.name == name.as_bytes());
            let bytes = header.and_then(|header| header.value.as_deref());
            let trial = |FormatOption { choice, .. }: &FormatOption| {
                let formats = Formats { headers: [(name.clone(), choice.clone())].into(), ..Formats::default() };
                (choice.clone(), verdict(&Decoder::new(formats).header(name.as_bytes(), bytes)))
            };
            (options.iter().map(trial).collect(), decoder.header_suggestions(name.as_bytes(), bytes))
        }
    };
    let in_force = part.choice_in(decoder.formats());
    options.retain(|option| option.choice != FormatChoice::Base64 || in_force == FormatChoice::Base64);
    if !options.iter().any(|option| option.choice == in_force) {
        options.push(FormatOption { choice: in_force, meaning: "a schema that was chosen by name" });
    }
    let candidate = |option: FormatOption| Candidate {
        verdict: verdicts.iter().find(|(choice, _)| *choice == option.choice).map(|(_, verdict)| verdict.clone()),
        is_suggested: suggestions.iter().any(|suggestion| suggestion.choice == option.choice),
        option,
    };
    options.into_iter().map(candidate).collect()
}

struct Chooser {
    record: Arc<Record>,
    parts: Vec<Part>,
    part: usize,
    /// The part that the list is of, or will be.
    listed: Option<usize>,
    answer: Option<Answers<Vec<Candidate>>>,
    list: List<Candidate>,
}

pub fn open(state: &mut State) -> Result<(), Problem> {
    let none = || {
        Problem::new(
            ErrorCode::BadCommand,
            "No record is selected",
            "Write the format instead, as in :format value avro.",
        )
    };
    let record = state.selected_record().ok_or_else(none)?;
    let mut names: Vec<&str> = record.headers.iter().filter_map(|header| str::from_utf8(&header.name).ok()).collect();
    names.sort_unstable();
    names.dedup();
    let headers = names.into_iter().take(MAX_HEADERS).map(|name| Part::Header(name.into()));
    let parts: Vec<Part> = [Side::Value, Side::Key].map(Part::Side).into_iter().chain(headers).collect();
    let decoder = (state.setup.decoders)(&record.topic);
    let wanted = match state.views.last() {
        Some(View::Inspector(it)) if it.spec.tab == Tab::Headers => Part::Header(it.place()),
        Some(View::Inspector(it)) => Part::Side(it.spec.tab.side()),
        _ if !decoder.suggestions(Side::Key, &record.view()).is_empty() => Part::Side(Side::Key),
        _ => Part::Side(Side::Value),
    };
    let part = parts.iter().position(|part| *part == wanted).unwrap_or(0);
    state.open_sheet(Chooser { record, parts, part, listed: None, answer: None, list: List::default() });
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
        *path = crate::tui::files::typed_path(path);
    }
    let topic = state.selected_hit().map(|hit| hit.topic.to_string());
    let topic = topic.or_else(|| state.scope()?.topic().map(str::to_owned));
    let topic = topic.ok_or_else(|| {
        Problem::new(ErrorCode::BadCommand, "A format belongs to one topic", "Select one of its records.")
    })?;
    choose(state, topic, part, choice);
    Ok(())
}

pub fn names() -> Vec<String> {
    let words = |side: &'static str| FormatChoice::WORDS.map(|(_, word, _)| format!("{side} {word}"));
    [words("value"), words("key")].concat()
}

fn choose(state: &mut State, topic: String, part: Part, choice: FormatChoice) {
    let words = format!("The {} of {topic} is read as {choice} from now on", part.name());
    state.chore(
        |engine| async move {
            let mut formats = engine.remembered_formats(&topic);
            part.set(&mut formats, choice);
            engine.remember_formats(topic, formats).await
        },
        |state, outcome: Result<(), Problem>| {
            match outcome {
                Ok(()) => state.say(Tone::Plain, words),
                Err(problem) if problem.code == ErrorCode::Store => state.say(Tone::Warning, problem.to_string()),
                Err(problem) => return state.say(Tone::Error, problem.to_string()),
            }
            state.search_again();
        },
    );
}

impl Chooser {
    fn tabs(&self, canvas: &Canvas) -> Text {
        let tab = |(place, part): (usize, &Part)| match place == self.part {
            true => span(format!("[{}]", part.name()), canvas.theme.key),
            false => span(format!(" {} ", part.name()), canvas.theme.muted),
        };
        self.parts.iter().enumerate().skip(self.part.saturating_sub(2)).map(tab).collect()
    }

    fn detail(&self, canvas: &Canvas, width: usize) -> Vec<Text> {
        let Some(Candidate { option, verdict, .. }) = self.list.selected() else { return Vec::new() };
        let mut lines = vec![canvas.muted(format!("{}: {}", option.choice, option.meaning))];
        let is_masked = self.list.unfiltered().iter().all(|candidate| candidate.verdict.is_none());
        lines.extend(match verdict {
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

impl Sheet for Chooser {
    fn crumb(&self) -> String {
        format!("formats of {}", self.record.topic)
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        vec![
            (Command::Open, "use for this topic"),
            (Command::NextPane, "key, value, headers"),
            (Command::Find, "filter"),
        ]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match (invocation.command, self.list.selected()) {
            (Command::NextPane, _) => self.part = (self.part + 1) % self.parts.len(),
            (Command::PreviousPane, _) => self.part = (self.part + self.parts.len() - 1) % self.parts.len(),
            (Command::Open, Some(candidate)) => {
                let topic = self.record.topic.to_string();
                let choice = candidate.option.choice.clone();
                let part = self.parts[self.part].clone();
                desk.close();
                desk.then(|state| choose(state, topic, part, choice));
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, desk: &mut Desk) {
        if self.listed.replace(self.part) != Some(self.part) {
            let record = self.record.clone();
            let part = self.parts[self.part].clone();
            self.list = List::default();
            self.answer = Some(desk.effects.ask_once(|engine| async move {
                let options = engine.format_options().await;
                let decoder = engine.waiting_decoder(&record.topic, &Formats::default());
                tokio::task::spawn_blocking(move || candidates(&decoder, &record, &part, options))
                    .await
                    .unwrap_or_default()
            }));
        }
        if let Some(candidates) = Answers::take(&mut self.answer) {
            let in_force = self.parts[self.part].choice_in((desk.setup.decoders)(&self.record.topic).formats());
            let suggested = candidates.iter().find(|it| it.is_suggested).map(|it| it.option.choice.clone());
            self.list.replace(candidates);
            self.list.select(&suggested.unwrap_or(in_force).to_string());
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let below = Constraint::Length(if state.is_cramped() { 0 } else { DETAIL_LINES });
        let [list, detail] = Layout::vertical([Constraint::Fill(1), below]).areas(area);
        let in_force = self.parts[self.part].choice_in((state.setup.decoders)(&self.record.topic).formats());
        let note = canvas.muted(format!("tried on p{} @ {}", self.record.partition, self.record.offset));
        let panel = Panel { focused: true, title: self.tabs(canvas), note, ..Panel::default() };
        let columns =
            vec![Column::text("FORMAT", 16, 44), Column::whole(""), Column::text("READS AS", 20, area.width.into())];
        let when_empty = vec![(format!("Trying each format{}", canvas.glyphs.ellipsis), canvas.theme.muted)];
        ListPane { list: &self.list, panel, columns, when_empty }.draw(canvas, list, |canvas, candidate| {
            let standing = match () {
                () if candidate.option.choice == in_force => "in use",
                () if candidate.is_suggested => "likely",
                () => "",
            };
            let verdict = match &candidate.verdict {
                Some(Ok(read)) => [canvas.good(""), spans(canvas.theme, read, 0..read.text().len())].concat(),
                Some(Err(reason)) => [canvas.error(""), canvas.muted(reason)].concat(),
                None => canvas.muted(format!("{} {}", canvas.glyphs.idle, candidate.option.meaning)),
            };
            vec![canvas.plain(candidate.name()), vec![span(standing, canvas.theme.accent)], verdict]
        });
        let detail = detail.inner(Margin::new(1, 0));
        let lines = self.detail(canvas, detail.width.into());
        canvas.lines(detail, &lines);
        None
    }
}
