//! A form of labelled fields, for any dialog. It takes the commands of a prompt, and knows nothing of Kafka.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Text, row_of, span, width_of, wrap};
use super::text_input::TextInput;
use crate::model::text;
use crate::tui::keys::Command;

/// Beneath the fields, for the focused one's help or its error.
const NOTE_LINES: usize = 2;

enum Value {
    Typed { line: TextInput, when_empty: &'static str },
    Chosen { options: Vec<&'static str>, chosen: usize },
}

/// One line of a form: a text or a choice.
pub struct Field<Id> {
    id: Id,
    label: &'static str,
    help: &'static str,
    value: Value,
    is_shown: bool,
}

impl<Id> Field<Id> {
    pub fn text(id: Id, label: &'static str, when_empty: &'static str) -> Self {
        Self::of(id, label, Value::Typed { line: TextInput::default(), when_empty })
    }

    pub fn secret(id: Id, label: &'static str) -> Self {
        Self::of(id, label, Value::Typed { line: TextInput::secret(), when_empty: "" })
    }

    /// The first option is chosen at the start.
    pub fn choice(id: Id, label: &'static str, options: Vec<&'static str>) -> Self {
        Self::of(id, label, Value::Chosen { options, chosen: 0 })
    }

    fn of(id: Id, label: &'static str, value: Value) -> Self {
        Self { id, label, help: "", value, is_shown: true }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    fn value(&self) -> &str {
        match &self.value {
            Value::Typed { line, .. } => line.value(),
            Value::Chosen { options, chosen } => options[*chosen],
        }
    }
}

/// What a key did to a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormChange {
    /// The command is not one of a form's.
    Ignored,
    Moved,
    Changed,
}

/// Fields, of which one has the focus.
pub struct Form<Id> {
    fields: Vec<Field<Id>>,
    focus: usize,
    /// What is wrong with the focused field.
    reason: Option<String>,
}

impl<Id: Copy + PartialEq> Form<Id> {
    /// The first field must always be shown.
    pub fn new(fields: Vec<Field<Id>>) -> Self {
        Self { fields, focus: 0, reason: None }
    }

    /// What is typed or chosen. A hidden field has nothing, whatever it held.
    pub fn value(&self, id: Id) -> &str {
        self.shown().find(|(_, field)| field.id == id).map_or("", |(_, field)| field.value())
    }

    /// Replaces a text, or picks the option of that name.
    pub fn set(&mut self, id: Id, value: &str) {
        for field in self.fields.iter_mut().filter(|field| field.id == id) {
            match &mut field.value {
                Value::Typed { line, .. } => line.set(value),
                Value::Chosen { options, chosen } => {
                    *chosen = options.iter().position(|option| *option == value).unwrap_or(*chosen);
                }
            }
        }
    }

    pub fn show(&mut self, id: Id, is_shown: bool) {
        self.fields.iter_mut().filter(|field| field.id == id).for_each(|field| field.is_shown = is_shown);
        if !self.fields[self.focus].is_shown {
            self.focus = 0;
        }
    }

    pub fn is_shown(&self, id: Id) -> bool {
        self.shown().any(|(_, field)| field.id == id)
    }

    pub fn focused(&self) -> Id {
        self.fields[self.focus].id
    }

    pub fn focus(&mut self, id: Id) {
        let place = self.shown().find(|(_, field)| field.id == id).map(|(place, _)| place);
        self.focus = place.unwrap_or(self.focus);
    }

    /// Goes to a field, and says what is wrong with it until the next key.
    pub fn refuse(&mut self, id: Id, reason: impl Into<String>) {
        self.focus(id);
        self.reason = Some(reason.into());
    }

    pub fn is_on_choice(&self) -> bool {
        matches!(self.fields[self.focus].value, Value::Chosen { .. })
    }

    fn shown(&self) -> impl Iterator<Item = (usize, &Field<Id>)> {
        self.fields.iter().enumerate().filter(|(_, field)| field.is_shown)
    }

    pub fn run(&mut self, command: Command) -> FormChange {
        let count = self.fields.len();
        let step = match command {
            Command::Complete | Command::Later => 1,
            Command::CompleteBack | Command::Earlier => count - 1,
            _ => {
                return self.change(|value| match value {
                    Value::Typed { line, .. } => line.run(command),
                    Value::Chosen { options, chosen } => {
                        let step = match command {
                            Command::CharRight => 1,
                            Command::CharLeft => options.len() - 1,
                            _ => return false,
                        };
                        *chosen = (*chosen + step) % options.len();
                        true
                    }
                });
            }
        };
        let mut places = (1..=count).map(|steps| (self.focus + steps * step) % count);
        self.focus = places.find(|&place| self.fields[place].is_shown).unwrap_or(0);
        self.reason = None;
        FormChange::Moved
    }

    /// In a choice, a space takes the next option, and letters take the next that starts with them.
    pub fn type_in(&mut self, text: &str) -> FormChange {
        let mut reason = None;
        let change = self.change(|value| {
            match value {
                Value::Typed { line, .. } => reason = line.insert(text).err(),
                Value::Chosen { options, chosen } => {
                    let start = text.trim().to_lowercase();
                    let mut places = (1..=options.len()).map(|steps| (*chosen + steps) % options.len());
                    *chosen = places.find(|&at| options[at].to_lowercase().starts_with(&start)).unwrap_or(*chosen);
                }
            }
            !text.is_empty()
        });
        self.reason = reason;
        change
    }

    fn change(&mut self, edit: impl FnOnce(&mut Value) -> bool) -> FormChange {
        let field = &mut self.fields[self.focus];
        let before = field.value().to_owned();
        if !edit(&mut field.value) {
            return FormChange::Ignored;
        }
        self.reason = None;
        if field.value() == before { FormChange::Moved } else { FormChange::Changed }
    }

    pub fn height(&self) -> u16 {
        (self.shown().count() + NOTE_LINES) as u16
    }

    /// In too few lines it scrolls to the focused field.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let label_width = self.fields.iter().map(|field| text::width(field.label)).max().unwrap_or(0);
        let indent = (label_width as u16 + 3).min(area.width);
        let rows = usize::from(area.height).saturating_sub(NOTE_LINES).max(1);
        let first = (self.shown().take_while(|(place, _)| *place != self.focus).count() + 1).saturating_sub(rows);

        let mut drawn = 0;
        for (place, field) in self.shown().skip(first).take(rows) {
            let row = row_of(area, drawn);
            let is_focused = place == self.focus;
            let (sign, style) = if is_focused { (">", canvas.theme.key) } else { (" ", canvas.theme.muted) };
            canvas.line(row, &[span(format!("{sign}{}", field.label), style)]);
            let cell = Rect { x: row.x + indent, width: row.width.saturating_sub(indent), ..row };
            match &field.value {
                Value::Typed { line, when_empty } => {
                    let end = line.draw(canvas, cell, when_empty);
                    canvas.cursor = canvas.cursor.or((is_focused && !cell.is_empty()).then_some(end));
                }
                Value::Chosen { options, chosen } => {
                    let options = choice(canvas, options, *chosen, cell.width.into());
                    canvas.line(cell, &options);
                }
            }
            drawn += 1;
        }
        let width = area.width.saturating_sub(1).into();
        let note = match &self.reason {
            Some(reason) => canvas.error_lines(reason, width),
            None => wrap(self.fields[self.focus].help, canvas.theme.muted, width),
        };
        // A short note keeps its distance from the fields.
        let top = drawn + NOTE_LINES.saturating_sub(note.len());
        for (number, line) in note.into_iter().take(NOTE_LINES).enumerate() {
            canvas.line(row_of(area, top + number), &[canvas.plain(" "), line].concat());
        }
    }
}

/// Every option if they fit, or else the chosen one.
fn choice(canvas: &Canvas, options: &[&str], chosen: usize, width: usize) -> Text {
    let option = |(place, name): (usize, &&str)| match place == chosen {
        true => span(format!("{} {name}  ", canvas.glyphs.ok), canvas.theme.accent),
        false => span(format!("{} {name}  ", canvas.glyphs.idle), canvas.theme.muted),
    };
    let all: Text = options.iter().enumerate().map(option).collect();
    match width_of(&all) <= width {
        true => all,
        false => vec![all[chosen].clone(), span(format!("{}/{}", chosen + 1, options.len()), canvas.theme.muted)],
    }
}
