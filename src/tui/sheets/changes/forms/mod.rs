//! The form of each change: its fields, what fills them at the start, and the change that they come to.

mod access;
mod groups;
mod records;
mod schemas;
mod topics;

use std::str::FromStr;

use super::Target;
use super::work::Wish;
use crate::changes::{ChangeRequest, OffsetTarget};
use crate::model::Problem;
use crate::tui::form::{Field, Form};
use crate::tui::keys::Command;
use crate::tui::state::{Clock, State, moment, partition_list};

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
    Key,
    Value,
    Secret,
    SecretAgain,
    File,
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
}

/// A field, and what is wrong with it.
type Fault = (Id, String);

type Read = Box<dyn Fn(&Filled) -> Result<Wish, Fault>>;

pub struct Dialog {
    pub command: Command,
    pub title: &'static str,
    pub form: Form<Id>,
    /// Sentences for beneath the fields.
    pub facts: Vec<String>,
    /// The selection has left nothing to ask, so the plan comes first.
    pub is_ready: bool,
    /// The fields that say which text goes to the editor.
    pub sources: &'static [Id],
    /// Shows the fields that the others call for.
    arrange: fn(&mut Form<Id>),
    read: Read,
}

/// `None` if the command is no change.
pub fn dialog(command: Command, target: &Target, state: &State) -> Option<Dialog> {
    let mut dialog = match command {
        Command::ResetOffsets => groups::reset(target),
        Command::DeleteOffsets => groups::delete_offsets(target),
        Command::DeleteGroup => groups::delete(target),
        Command::Skip => groups::skip(target, &state.snapshot),
        Command::Produce => records::produce(target),
        Command::Resend => records::resend(target),
        Command::Redrive => records::redrive(target, state),
        Command::Probe => topics::probe(target),
        Command::CreateTopic => topics::create(),
        Command::DeleteTopic => topics::delete(target),
        Command::AddPartitions => topics::widen(target, &state.snapshot),
        Command::DeleteRecords => topics::delete_records(target),
        Command::SetConfig | Command::ResetConfig => topics::config(target, command == Command::SetConfig),
        Command::CreateAcl | Command::DeleteAcl => access::acl(target, command == Command::CreateAcl),
        Command::SetQuota | Command::DeleteQuota => access::quota(target, command == Command::SetQuota),
        Command::SetUser => access::password(target),
        Command::DeleteUser => access::delete_user(target),
        Command::RegisterSchema => schemas::register(target, &state.snapshot),
        Command::SetCompatibility => schemas::compatibility(target),
        Command::DeleteSubject => schemas::delete(target),
        Command::Undo => undo(target),
        _ => return None,
    };
    dialog.command = command;
    dialog.arrange();
    Some(dialog)
}

fn undo(target: &Target) -> Dialog {
    let number = Field::text(Id::Number, "Change", "the latest that stands").help("Its number in :journal.");
    let read = |it: &Filled| Ok(Wish::Change(ChangeRequest::Undo(it.optional(Id::Number, "a change's number")?)));
    let id = if let Target::Change(id) = target { Some(id) } else { None };
    Dialog::new("Undo a change", vec![number], read).with(Id::Number, id).ready_if(true)
}

impl Dialog {
    fn new(
        title: &'static str,
        fields: Vec<Field<Id>>,
        read: impl Fn(&Filled) -> Result<Wish, Fault> + 'static,
    ) -> Self {
        let form = Form::new(fields);
        let read = Box::new(read);
        Self {
            command: Command::ShowChanges,
            title,
            form,
            facts: Vec::new(),
            is_ready: false,
            sources: &[],
            arrange: |_| {},
            read,
        }
    }

    /// For a change that needs only a name.
    fn by_name(title: &'static str, label: &'static str, name: Option<&str>, wish: fn(String) -> Wish) -> Self {
        let read = move |it: &Filled| Ok(wish(it.required(Id::Name)?));
        Self::new(title, vec![Field::text(Id::Name, label, "")], read).with(Id::Name, name).ready_if(name.is_some())
    }

    fn with(mut self, id: Id, value: Option<impl ToString>) -> Self {
        value.into_iter().for_each(|value| self.form.set(id, &value.to_string()));
        self
    }

    fn ready_if(self, is_ready: bool) -> Self {
        Self { is_ready, ..self }
    }

    fn arranged_by(mut self, arrange: fn(&mut Form<Id>)) -> Self {
        self.arrange = arrange;
        self.arrange();
        self
    }

    /// The cursor starts in the first of these that is empty, or else in the last.
    fn asking(mut self, ids: &[Id]) -> Self {
        let first = ids.iter().find(|id| self.form.is_shown(**id) && self.form.value(**id).is_empty());
        first.or(ids.last()).into_iter().for_each(|id| self.form.focus(*id));
        self
    }

    pub fn arrange(&mut self) {
        (self.arrange)(&mut self.form);
    }

    /// With `None`, the form shows what is wrong.
    pub fn read(&mut self, clock: &Clock) -> Option<Wish> {
        let wish = (self.read)(&Filled { form: &self.form, clock });
        wish.map_err(|(id, fault)| self.form.refuse(id, fault)).ok()
    }
}

struct Filled<'a> {
    form: &'a Form<Id>,
    clock: &'a Clock,
}

fn fault(id: Id) -> impl Fn(Problem) -> Fault {
    move |problem| (id, problem.to_string())
}

impl Filled<'_> {
    /// With its spaces.
    fn exact(&self, id: Id) -> &str {
        self.form.value(id)
    }

    fn given(&self, id: Id) -> Option<String> {
        Some(self.exact(id).trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn required(&self, id: Id) -> Result<String, Fault> {
        self.given(id).ok_or_else(|| (id, "This is needed".to_owned()))
    }

    fn optional<T: FromStr>(&self, id: Id, what: &str) -> Result<Option<T>, Fault> {
        self.given(id).map(|_| self.number(id, what)).transpose()
    }

    fn number<T: FromStr>(&self, id: Id, what: &str) -> Result<T, Fault> {
        let text = self.required(id)?;
        text.parse().map_err(|_| (id, format!("`{text}` is not {what}")))
    }

    /// A number from 1 up.
    fn count<T: FromStr + PartialOrd + From<u8>>(&self, id: Id) -> Result<Option<T>, Fault> {
        match self.optional::<T>(id, "a whole number that Kafka takes")? {
            Some(count) if count < T::from(1) => Err((id, "The least is 1".to_owned())),
            count => Ok(count),
        }
    }

    fn partitions(&self) -> Result<Vec<i32>, Fault> {
        partition_list(self.exact(Id::Partitions)).map(Vec::from_iter).map_err(fault(Id::Partitions))
    }

    /// A time is in the zone on screen, and may be a time of day.
    fn position(&self) -> Result<OffsetTarget, Fault> {
        let text = self.required(Id::Position)?;
        let position = match OffsetTarget::parse(&text, self.clock.now.epoch_millis) {
            parsed @ (Ok(OffsetTarget::Time(_)) | Err(_)) => {
                moment(&text, self.clock).map(OffsetTarget::Time).or(parsed)
            }
            parsed => parsed,
        };
        position.map_err(fault(Id::Position))
    }
}

fn topic_field() -> Field<Id> {
    Field::text(Id::Topic, "Topic", "")
}

fn partitions_field() -> Field<Id> {
    Field::text(Id::Partitions, "Partitions", "all").help("As in 0,3-5.")
}
