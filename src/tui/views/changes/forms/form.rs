//! What the forms of all changes share.

use std::str::FromStr;

use super::FormResult;
use crate::changes::OffsetTarget;
use crate::tui::prelude::*;

/// The fields of all these forms.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Id {
    Group,
    Topic,
    Partitions,
    Position,
    /// A choice that decides which other fields there are.
    Mode,
    Name,
    Number,
    Replicas,
    Like,
    Key,
    Value,
    Secret,
    SecretAgain,
    File,
    Layout,
    Separator,
    KeyField,
    LineFields,
    Headers,
    KeyFormat,
    ValueFormat,
    Destination,
    Query,
    Rate,
    Repeat,
    Wait,
    Operations,
    Rule,
    Resource,
    Pattern,
    Host,
    Client,
    References,
    Brokers,
    MaxDisk,
}

/// A field, and what is wrong with it.
pub type FieldError = (Id, String);

type ReadForm = Box<dyn Fn(&FormValues) -> Result<FormResult, FieldError>>;

/// A form, and how to read a change from it.
pub struct ChangeForm {
    pub command: Command,
    pub title: &'static str,
    pub fields: Form<Id>,
    /// Sentences for beneath the fields.
    pub facts: Vec<String>,
    /// The selection has left nothing to ask, so the plan comes first.
    pub is_ready: bool,
    /// The fields that say which text goes to the editor.
    pub sources: &'static [Id],
    /// Shows the fields that the others call for.
    pub(super) arrange: fn(&mut Form<Id>),
    pub(super) read: ReadForm,
}

impl ChangeForm {
    pub fn new(
        title: &'static str,
        fields: Vec<Field<Id>>,
        read: impl Fn(&FormValues) -> Result<FormResult, FieldError> + 'static,
    ) -> Self {
        let fields = Form::new(fields);
        let read = Box::new(read);
        Self {
            command: Command::ShowChanges,
            title,
            fields,
            facts: Vec::new(),
            is_ready: false,
            sources: &[],
            arrange: |_| {},
            read,
        }
    }

    /// For a change that needs only a name.
    pub fn by_name(
        title: &'static str,
        label: &'static str,
        name: Option<&str>,
        result: fn(String) -> FormResult,
    ) -> Self {
        let read = move |form: &FormValues| Ok(result(form.required(Id::Name)?));
        Self::new(title, vec![Field::text(Id::Name, label, "")], read).with(Id::Name, name).ready_if(name.is_some())
    }

    pub fn with(mut self, id: Id, value: Option<impl ToString>) -> Self {
        value.into_iter().for_each(|value| self.fields.set(id, &value.to_string()));
        self
    }

    pub fn ready_if(self, is_ready: bool) -> Self {
        Self { is_ready, ..self }
    }

    pub fn arranged_by(mut self, arrange: fn(&mut Form<Id>)) -> Self {
        self.arrange = arrange;
        self.arrange();
        self
    }

    /// The cursor starts in the first of these that is empty, or else in the last.
    pub fn asking(mut self, ids: &[Id]) -> Self {
        let first = ids.iter().find(|id| self.fields.is_shown(**id) && self.fields.value(**id).is_empty());
        first.or(ids.last()).into_iter().for_each(|id| self.fields.focus(*id));
        self
    }

    pub fn arrange(&mut self) {
        (self.arrange)(&mut self.fields);
    }

    /// With `None`, the form shows what is wrong.
    pub fn read(&mut self, clock: &Clock) -> Option<FormResult> {
        let result = (self.read)(&FormValues { form: &self.fields, clock });
        result.map_err(|(id, field_error)| self.fields.refuse(id, field_error)).ok()
    }
}

/// What has been typed and chosen in a form.
pub struct FormValues<'a> {
    form: &'a Form<Id>,
    pub clock: &'a Clock,
}

pub fn field_error(id: Id) -> impl Fn(Problem) -> FieldError {
    move |problem| (id, problem.to_string())
}

impl FormValues<'_> {
    /// With its spaces.
    pub fn exact(&self, id: Id) -> &str {
        self.form.value(id)
    }

    pub fn given(&self, id: Id) -> Option<String> {
        Some(self.exact(id).trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn required(&self, id: Id) -> Result<String, FieldError> {
        self.given(id).ok_or_else(|| (id, "This field is required".to_owned()))
    }

    pub fn optional<T: FromStr>(&self, id: Id, what: &str) -> Result<Option<T>, FieldError> {
        self.given(id).map(|_| self.number(id, what)).transpose()
    }

    pub fn number<T: FromStr>(&self, id: Id, what: &str) -> Result<T, FieldError> {
        let text = self.required(id)?;
        text.parse().map_err(|_| (id, format!("`{text}` is not {what}")))
    }

    /// A number from 1 up.
    pub fn count<T: FromStr + PartialOrd + From<u8>>(&self, id: Id) -> Result<Option<T>, FieldError> {
        match self.optional::<T>(id, "a whole number that Kafka takes")? {
            Some(count) if count < T::from(1) => Err((id, "The minimum is 1".to_owned())),
            count => Ok(count),
        }
    }

    pub fn partitions(&self) -> Result<Vec<i32>, FieldError> {
        parse_partitions(self.exact(Id::Partitions)).map(Vec::from_iter).map_err(field_error(Id::Partitions))
    }

    /// A time is in the zone on screen, and may be a time of day.
    pub fn position(&self) -> Result<OffsetTarget, FieldError> {
        let text = self.required(Id::Position)?;
        OffsetTarget::parse(&text, self.clock.here()).map_err(field_error(Id::Position))
    }
}

pub fn topic_field() -> Field<Id> {
    Field::text(Id::Topic, "Topic", "")
}

pub fn partitions_field() -> Field<Id> {
    Field::text(Id::Partitions, "Partitions", "all").help("As in 0,3-5.")
}
