//! Opens a prompt, takes its keys, and accepts or cancels it.

use tui_input::{Input, InputRequest};

use super::line::{Feedback, Prompt, Purpose};
use crate::config::user_state::prompts::PromptKind;
use crate::query::Query;
use crate::tui::keys::{Command, Key, KeyContext, Lookup};
use crate::tui::state::{Effect, State, ViewEvent};
use crate::tui::widgets::{AnyList, Filter, edit_request};
use crate::tui::writer::WriteRequest;

impl State {
    pub fn open_prompt(&mut self, purpose: Purpose, line: String) {
        self.prompt = Some(Prompt { purpose, input: Input::new(line), ..Prompt::default() });
        self.review_prompt();
    }

    pub fn open_find(&mut self) {
        if let Some(list) = self.top_mut().list() {
            let purpose = Purpose::Filter { earlier: list.filter().to_owned(), selected: list.selected_name() };
            self.open_prompt(purpose, String::new());
        } else if self.scope().is_some() && self.key_context() != KeyContext::Page {
            self.open_prompt(Purpose::Query, String::new());
        } else {
            self.refuse(Command::Find);
        }
    }

    pub fn advise(&mut self, text: String) {
        self.prompt.iter_mut().for_each(|prompt| prompt.feedback = Feedback::Advice(text.clone()));
    }

    pub fn remember(&mut self, kind: PromptKind, line: &str) {
        if !line.trim().is_empty() {
            self.history.add(kind, line);
            self.effects.push(Effect::Write(WriteRequest::Remember(kind, line.to_owned())));
        }
    }

    /// Pasted text is never run as keys. With no prompt open, it starts a search or a filter.
    pub fn paste(&mut self, text: &str) {
        if self.prompt.is_none() && self.key_context() == KeyContext::Prompt {
            self.with_top(|view, cx| view.type_in(text, cx));
        } else if self.prompt.is_none() && Command::Find.applies_in(self.key_context()) {
            self.run(Command::Find.into());
        }
        let Some(prompt) = &mut self.prompt else { return };
        let lines: Vec<&str> = text.split(['\r', '\n']).filter(|line| !line.is_empty()).collect();
        prompt.insert(&lines.join(" ").replace('\t', " "));
        prompt.history_line = None;
        self.review_prompt();
    }

    pub fn on_prompt_key(&mut self, key: Key) {
        let Some(prompt) = &mut self.prompt else { return };
        let before = prompt.input.value().to_owned();
        match self.setup.keymap.lookup(KeyContext::Prompt, &[key]) {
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
                Some(kind) => prompt.step_through(self.history.lines(kind), command == Command::Earlier),
                None => {
                    let command = if command == Command::Earlier { Command::Up } else { Command::Down };
                    return self.run(command.into());
                }
            },
            Lookup::Found(command) => {
                edit_request(command).and_then(|request| prompt.input.handle(request));
                prompt.history_line.take_if(|_| prompt.input.value() != before);
            }
            Lookup::More | Lookup::Unbound => {
                prompt.insert(&key.character().map(String::from).unwrap_or_default());
                prompt.history_line = None;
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
            Purpose::Filter { .. } => {
                self.top_mut().list().into_iter().for_each(|list| filter_as_typed(list, line));
                let examples = "Words, a glob (*.dlq) or a regex (^ord|pay); !word leaves out";
                prompt.feedback = Feedback::Hint(Filter::new(line).doubt().unwrap_or_else(|| examples.into()));
            }
            Purpose::Within { .. } => self.broadcast(&ViewEvent::FindText(line)),
            Purpose::Query => (prompt.feedback, prompt.completions) = (self.review_query(line, 0), Vec::new()),
            Purpose::Command => (prompt.feedback, prompt.completions) = self.review_command(line),
        }
        self.complete_options(&mut prompt);
        self.prompt = Some(Prompt { chosen: None, ..prompt });
    }

    /// The query starts `indent` characters into the line.
    pub fn review_query(&self, text: &str, indent: usize) -> Feedback {
        match Query::parse(text, self.clock.here()) {
            Ok(query) => {
                Feedback::Hint(query.doubts().into_iter().next().map_or_else(|| query.explain(), |doubt| doubt.message))
            }
            Err(_) if text.trim().is_empty() => {
                Feedback::Hint(r#"Try: timeout   "two words"   status=PAID   amount>=100   @key=o-7   /regex/"#.into())
            }
            Err(error) => Feedback::Error {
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
            Purpose::Query => match Query::parse(&line, self.clock.here()) {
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
                if let Feedback::Error { refused, column, .. } = &mut feedback {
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
        if let Purpose::Within { earlier } = &prompt.purpose {
            self.broadcast(&ViewEvent::FindText(earlier));
        }
        // A slow link can turn an arrow into Esc, so what was typed stays one `earlier` away.
        prompt.history_kind().into_iter().for_each(|kind| self.history.add(kind, prompt.input.value()));
        if let (Purpose::Filter { earlier, selected }, Some(list)) = (prompt.purpose, self.top_mut().list()) {
            list.set_filter(&earlier);
            list.select(&selected.unwrap_or_default());
        }
    }
}

/// Typing selects the row of that very name, or else the first. Clearing keeps the selection.
fn filter_as_typed(list: &mut dyn AnyList, typed: &str) {
    list.set_filter(typed);
    if !typed.is_empty() && !list.select(typed.trim()) {
        list.run(Command::Top.into());
    }
}
