//! Forms for connectors.

use super::FormResult;
use super::form::{ChangeForm, FormValues, Id};
use crate::changes::{ChangeRequest, ConnectorChange, SinkSkip};
use crate::connect::holds_a_secret;
use crate::diagnosis;
use crate::tui::prelude::*;

const PLAIN: &str = "plain text";
const SECRET: &str = "a secret";
const ALL_TASKS: &str = "all";

fn connector_field() -> Field<Id> {
    Field::text(Id::Name, "Connector", "")
}

fn request(name: String, change: ConnectorChange) -> FormResult {
    ChangeRequest::Connector(name, change).into()
}

/// The selected connector, or the sink whose group is selected.
pub fn selected(target: &Target, snapshot: &Snapshot) -> Option<String> {
    match target {
        Target::Connector(id) | Target::ConnectorSetting(id, _) => Some(id.clone()),
        _ => Some(diagnosis::sink_of_group(snapshot, target.group()?)?.id.to_string()),
    }
}

pub fn restart(connector: Option<String>) -> ChangeForm {
    let fields = vec![connector_field(), Field::choice(Id::Mode, "Tasks", vec!["those that failed", ALL_TASKS])];
    let read = |form: &FormValues| {
        // The screen watches, for as long as the user likes.
        let change = ConnectorChange::Restart { all_tasks: form.exact(Id::Mode) == ALL_TASKS, watch: Duration::ZERO };
        Ok(request(form.required(Id::Name)?, change))
    };
    ChangeForm::new("Restart a connector", fields, read).ready_if(connector.is_some()).with(Id::Name, connector)
}

pub fn pause(connector: Option<String>) -> ChangeForm {
    ChangeForm::by_name("Pause a connector", "Connector", connector.as_deref(), |name| {
        request(name, ConnectorChange::Pause)
    })
}

pub fn resume(connector: Option<String>) -> ChangeForm {
    ChangeForm::by_name("Resume a connector", "Connector", connector.as_deref(), |name| {
        request(name, ConnectorChange::Resume)
    })
}

pub fn config(connector: Option<String>, target: &Target, sets: bool) -> ChangeForm {
    let key = Field::text(Id::Key, "Config", "").help("Such as tasks.max. The other configs stay as they are.");
    let mut fields = vec![connector_field(), key];
    if sets {
        fields.extend([
            Field::choice(Id::Mode, "Type it as", vec![PLAIN, SECRET]),
            Field::text(Id::Value, "Value", ""),
            Field::secret(Id::Secret, "Value").help("The whole value, which klane neither shows nor stores."),
        ]);
    }
    let read = move |form: &FormValues| {
        let key = form.required(Id::Key)?;
        let value = match (sets, is_secret(&key, form.exact(Id::Mode))) {
            (false, _) => None,
            // An empty field must not wipe the secret that it hides.
            (true, true) => Some(form.required(Id::Secret).map(|_| form.exact(Id::Secret).to_owned())?),
            (true, false) => Some(form.exact(Id::Value).trim().to_owned()),
        };
        Ok(request(form.required(Id::Name)?, ConnectorChange::Config([(key, value)].into())))
    };
    let arrange = |form: &mut Form<Id>| {
        let is_secret = is_secret(form.value(Id::Key).trim(), form.value(Id::Mode));
        form.show(Id::Value, !is_secret);
        form.show(Id::Secret, is_secret);
    };
    let setting = if let Target::ConnectorSetting(_, setting) = target { setting.as_ref() } else { None };
    ChangeForm::new(if sets { "Set a connector's config" } else { "Remove a connector's config" }, fields, read)
        .with(Id::Name, connector)
        .with(Id::Key, setting.map(|setting| &setting.key))
        .with(Id::Mode, setting.filter(|setting| setting.has_secret).map(|_| SECRET))
        .with(Id::Value, setting.filter(|setting| !setting.has_secret).map(|setting| &setting.value))
        .arranged_by(arrange)
        .asking(if sets { &[Id::Name, Id::Key, Id::Secret, Id::Value] } else { &[Id::Name, Id::Key] })
        .ready_if(!sets && setting.is_some())
}

fn is_secret(key: &str, mode: &str) -> bool {
    mode == SECRET || holds_a_secret(key, "")
}

pub fn skip(connector: Option<String>, target: &Target) -> ChangeForm {
    let fields = vec![
        connector_field(),
        Field::text(Id::Topic, "Topic", "where it fails"),
        Field::text(Id::Partitions, "Partition", "where it fails"),
        Field::text(Id::Position, "Offset", "the malformed record at its commit")
            .help("The last record to skip. Unread ones before it are skipped too."),
    ];
    let read = |form: &FormValues| {
        let partition = match (form.given(Id::Topic), form.given(Id::Partitions)) {
            (None, None) => None,
            _ => Some((form.required(Id::Topic)?, form.number(Id::Partitions, "a partition")?)),
        };
        let skip = SinkSkip { partition, offset: form.optional(Id::Position, "an offset")?, watch: Duration::ZERO };
        Ok(request(form.required(Id::Name)?, ConnectorChange::Skip(skip)))
    };
    ChangeForm::new("Skip a sink's record", fields, read)
        .ready_if(connector.is_some())
        .with(Id::Name, connector)
        .with(Id::Topic, target.partition().and(target.topic()))
        .with(Id::Partitions, target.partition())
        .asking(&[Id::Name, Id::Position])
}
