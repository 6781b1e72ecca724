//! The line that is typed after `/` or `:`.

use tui_input::{Input, InputRequest};

use super::palette::Completion;
use super::typing::Typing;
use super::{Effect, State};
use crate::config::user_state::prompts::PromptKind;
use crate::query::Query;
use crate::tui::keys::{Command, Context, Invocation, Key, Lookup};

/// Above the longest query, so that the query's own limit is the one that users meet.
const MAX_CHARACTERS: usize = 20_000;

pub enum Purpose {
    /// Narrows the focused list with each key. Cancelling brings the earlier filter and selection back.
    Filter {
        earlier: String,
        selected: Option<String>,
    },
    /// Marks text in the inspector's record with each key. Cancelling brings the earlier text back.
    Within {
        earlier: String,
    },
    Query,
    Command,
}

/// The line above the prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feedback {
    None,
    Hint(String),
    /// Why klane opened the prompt by itself.
    Advice(String),
    /// The column counts characters from 0. Until `refused`, it may only be that the line is unfinished.
    Fault {
        text: String,
        column: Option<usize>,
        refused: bool,
    },
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    pub feedback: Feedback,
    pub completions: Vec<Completion>,
    /// The completion that is in the line now.
    pub chosen: Option<usize>,
    pub(super) typing: Typing,
    /// Which line of the history is shown, and what had been typed before.
    recalled: Option<(usize, String)>,
}

impl Prompt {
    fn history_kind(&self) -> Option<PromptKind> {
        match self.purpose {
            Purpose::Filter { .. } | Purpose::Within { .. } => None,
            Purpose::Query => Some(PromptKind::Query),
            Purpose::Command => Some(PromptKind::Command),
        }
    }

    fn insert(&mut self, text: &str) {
        let (value, cursor) = (self.input.value(), self.input.cursor());
        let text: String = text.chars().take(MAX_CHARACTERS.saturating_sub(value.chars().count())).collect();
        let at = value.char_indices().nth(cursor).map_or(value.len(), |(at, _)| at);
        self.input =
            Input::new([&value[..at], &text, &value[at..]].concat()).with_cursor(cursor + text.chars().count());
    }

    fn complete(&mut self, forwards: bool) {
        let count = self.completions.len();
        let Some(last) = count.checked_sub(1) else { return };
        let next = match self.chosen {
            None => {
                if forwards {
                    0
                } else {
                    last
                }
            }
            Some(chosen) => (chosen + if forwards { 1 } else { last }) % count,
        };
        self.chosen = Some(next);
        self.input = Input::new(self.completions[next].line.clone());
    }

    /// Steps through the lines that begin with what was typed.
    fn recall(&mut self, lines: &[String], earlier: bool) {
        let (at, draft) = self.recalled.take().unwrap_or_else(|| (lines.len(), self.input.value().to_owned()));
        let fits = |index: &usize| lines[*index].starts_with(&draft) && lines[*index] != draft;
        let found = match earlier {
            true => (0..at).rfind(fits).or((at < lines.len()).then_some(at)),
            false => (at + 1..lines.len()).find(fits),
        };
        self.input = Input::new(found.map_or(&draft, |index| &lines[index]).clone());
        self.recalled = found.map(|index| (index, draft));
    }
}

impl State {
    pub(super) fn open_prompt(&mut self, purpose: Purpose, line: String) {
        let input = Input::new(line);
        let completions = Vec::new();
        let typing = Typing::default();
        self.prompt = Some(Prompt {
            purpose,
            input,
            feedback: Feedback::None,
            completions,
            chosen: None,
            typing,
            recalled: None,
        });
        self.review_prompt();
    }

    pub(super) fn open_find(&mut self) {
        if let Some(earlier) = self.inspector_mut().map(|inspector| inspector.sought.clone()) {
            return self.open_prompt(Purpose::Within { earlier }, String::new());
        }
        match self
            .focused_list()
            .map(|list| Purpose::Filter { earlier: list.filter().to_owned(), selected: list.selected_name() })
        {
            Some(purpose) => self.open_prompt(purpose, String::new()),
            None if self.scope().is_some() => self.open_prompt(Purpose::Query, String::new()),
            None => {}
        }
    }

    pub(super) fn advise(&mut self, text: String) {
        self.prompt.iter_mut().for_each(|prompt| prompt.feedback = Feedback::Advice(text.clone()));
    }

    pub(super) fn remember(&mut self, kind: PromptKind, line: &str) {
        if !line.trim().is_empty() {
            self.history.add(kind, line);
            self.effects.push(Effect::Remember(kind, line.to_owned()));
        }
    }

    /// Pasted text is never run as keys. With no prompt open, it starts a search or a filter.
    pub(super) fn paste(&mut self, text: &str) {
        if self.prompt.is_none() && self.context() == Context::Prompt {
            self.with_top_sheet(|sheet, desk| sheet.type_in(text, desk));
        } else if self.prompt.is_none() && Command::Find.applies_in(self.context()) {
            self.open_find();
        }
        let Some(prompt) = &mut self.prompt else { return };
        let lines: Vec<&str> = text.split(['\r', '\n']).filter(|line| !line.is_empty()).collect();
        prompt.insert(&lines.join(" ").replace('\t', " "));
        prompt.recalled = None;
        self.review_prompt();
    }

    pub(super) fn on_prompt_key(&mut self, key: Key) {
        let Some(prompt) = &mut self.prompt else { return };
        let before = prompt.input.value().to_owned();
        match self.setup.keymap.lookup(Context::Prompt, &[key]) {
            Lookup::Found(Command::Accept) => return self.accept(),
            Lookup::Found(Command::Cancel) => return self.cancel(),
            Lookup::Found(command @ (Command::Complete | Command::CompleteBack)) => {
                prompt.complete(command == Command::Complete);
                // With one way to go on, the next Tab is about the next word.
                if prompt.completions.len() == 1 {
                    self.review_prompt();
                } else if matches!(prompt.purpose, Purpose::Query) {
                    let line = prompt.input.value().to_owned();
                    let feedback = self.review_query(&line, 0);
                    self.prompt.iter_mut().for_each(|prompt| prompt.feedback = feedback.clone());
                }
                return;
            }
            Lookup::Found(command @ (Command::Earlier | Command::Later)) => match prompt.history_kind() {
                Some(kind) => prompt.recall(self.history.lines(kind), command == Command::Earlier),
                None => {
                    let command = if command == Command::Earlier { Command::Up } else { Command::Down };
                    return self.run(Invocation { command, count: None });
                }
            },
            Lookup::Found(command) => {
                edit(command).and_then(|request| prompt.input.handle(request));
                prompt.recalled.take_if(|_| prompt.input.value() != before);
            }
            Lookup::More | Lookup::Unbound => {
                prompt.insert(&key.character().map(String::from).unwrap_or_default());
                prompt.recalled = None;
            }
        }
        if prompt.input.value() != before {
            self.review_prompt();
        }
    }

    /// Works out what the line now means.
    fn review_prompt(&mut self) {
        let Some(mut prompt) = self.prompt.take() else { return };
        let line = prompt.input.value();
        match prompt.purpose {
            Purpose::Filter { .. } => self.focused_list().into_iter().for_each(|list| list.set_filter(line)),
            Purpose::Within { .. } => self.inspector_mut().into_iter().for_each(|inspector| inspector.seek(line)),
            Purpose::Query => (prompt.feedback, prompt.completions) = (self.review_query(line, 0), Vec::new()),
            Purpose::Command => (prompt.feedback, prompt.completions) = self.review_command(line),
        }
        self.prompt = Some(Prompt { chosen: None, ..prompt });
    }

    /// The query starts `indent` characters into the line.
    pub(super) fn review_query(&self, text: &str, indent: usize) -> Feedback {
        match Query::parse(text, self.clock.now.epoch_millis) {
            Ok(query) => Feedback::Hint(query.explain()),
            Err(_) if text.trim().is_empty() => {
                Feedback::Hint(r#"Try: timeout   "two words"   status=PAID   amount>=100   @key=o-7   /regex/"#.into())
            }
            Err(error) => Feedback::Fault {
                text: format!("Column {}: {}. {}", indent + error.column, error.message, error.hint),
                column: Some(indent + error.column.saturating_sub(1)),
                refused: false,
            },
        }
    }

    fn accept(&mut self) {
        let Some(mut prompt) = self.prompt.take() else { return };
        let line = prompt.input.value().to_owned();
        let outcome = match prompt.purpose {
            Purpose::Filter { .. } | Purpose::Within { .. } => Ok(()),
            Purpose::Command => self.run_line(&line),
            Purpose::Query => match Query::parse(&line, self.clock.now.epoch_millis) {
                Err(_) if !line.trim().is_empty() => Err(self.review_query(&line, 0)),
                query => {
                    if !self.keep_trial(&mut prompt) {
                        self.search(&line, query.ok());
                    }
                    Ok(())
                }
            },
        };
        match outcome {
            Ok(()) => prompt.history_kind().into_iter().for_each(|kind| self.remember(kind, line.trim())),
            Err(mut feedback) => {
                if let Feedback::Fault { refused, column, .. } = &mut feedback {
                    *refused = true;
                    column.and_then(|column| prompt.input.handle(InputRequest::SetCursor(column)));
                }
                self.prompt = Some(Prompt { feedback, ..prompt });
            }
        }
    }

    fn cancel(&mut self) {
        let Some(mut prompt) = self.prompt.take() else { return };
        self.end_trial(&mut prompt);
        if let (Purpose::Within { earlier }, Some(inspector)) = (&prompt.purpose, self.inspector_mut()) {
            inspector.seek(earlier);
        }
        // A slow link can turn an arrow into Esc, so what was typed stays one `earlier` away.
        prompt.history_kind().into_iter().for_each(|kind| self.history.add(kind, prompt.input.value()));
        if let (Purpose::Filter { earlier, selected }, Some(list)) = (prompt.purpose, self.focused_list()) {
            list.set_filter(&earlier);
            list.select(&selected.unwrap_or_default());
        }
    }
}

pub fn edit(command: Command) -> Option<InputRequest> {
    Some(match command {
        Command::CharLeft => InputRequest::GoToPrevChar,
        Command::CharRight => InputRequest::GoToNextChar,
        Command::WordLeft => InputRequest::GoToPrevWord,
        Command::WordRight => InputRequest::GoToNextWord,
        Command::LineStart => InputRequest::GoToStart,
        Command::LineEnd => InputRequest::GoToEnd,
        Command::DeleteLeft => InputRequest::DeletePrevChar,
        Command::DeleteRight => InputRequest::DeleteNextChar,
        Command::DeleteWordLeft => InputRequest::DeletePrevWord,
        Command::DeleteWordRight => InputRequest::DeleteNextWord,
        Command::DeleteToStart => InputRequest::DeleteFromStart,
        Command::DeleteToEnd => InputRequest::DeleteTillEnd,
        Command::Yank => InputRequest::Yank,
        _ => return None,
    })
}
