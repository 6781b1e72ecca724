//! Forms for topics, and for the configs of topics and brokers.

use super::FormResult;
use super::form::{ChangeForm, FormValues, Id, partitions_field, topic_field};
use crate::changes::ChangeRequest;
use crate::kafka::change::{ConfigOwner, NewTopic, names_a_secret};
use crate::model::text::topic_list;
use crate::tui::prelude::*;

pub fn probe(target: &Target) -> ChangeForm {
    ChangeForm::by_name("Probe a topic", "Topic", target.topic(), FormResult::Probe)
}

pub fn create() -> ChangeForm {
    let fields = vec![
        topic_field().help("Letters, digits, dots, dashes and underscores."),
        Field::text(Id::Number, "Partitions", "the brokers' default"),
        Field::text(Id::Replicas, "Replicas", "the brokers' default"),
        Field::text(Id::Value, "Configs", "none")
            .help("With spaces between: retention.ms=86400000 cleanup.policy=compact"),
        Field::text(Id::Like, "Like", "no other topic")
            .help("A topic whose partitions, replicas and configs it takes, except those given above."),
    ];
    ChangeForm::new("Create a topic", fields, |form| {
        let pair = |text: &str| {
            let pair =
                text.trim_end_matches(',').split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
            pair.ok_or_else(|| (Id::Value, format!("`{text}` has no `=`. Write it like retention.ms=86400000.")))
        };
        let topic = NewTopic {
            name: form.required(Id::Topic)?,
            partitions: form.count(Id::Number)?,
            replicas: form.count(Id::Replicas)?,
            configs: form.exact(Id::Value).split_whitespace().map(pair).collect::<Result<_, _>>()?,
        };
        Ok(ChangeRequest::CreateTopic { topic, like: form.given(Id::Like) }.into())
    })
}

pub fn delete(target: &Target) -> ChangeForm {
    let result = |name| ChangeRequest::DeleteTopics(vec![name]).into();
    ChangeForm::by_name("Delete a topic", "Topic", target.topic(), result)
}

pub fn delete_several() -> ChangeForm {
    let field = Field::text(Id::Topic, "Topics", "")
        .help("Names or globs such as tmp-*, with commas between. The plan names each topic.");
    let read = |form: &FormValues| Ok(ChangeRequest::DeleteTopics(topic_list(&form.required(Id::Topic)?)).into());
    ChangeForm::new("Delete topics", vec![field], read)
}

pub fn widen(target: &Target, snapshot: &Snapshot) -> ChangeForm {
    let fields = vec![topic_field(), Field::text(Id::Number, "New total", "").help("It can only rise.")];
    let read = |form: &FormValues| {
        let topic = form.required(Id::Topic)?;
        let total = form.number(Id::Number, "a number of partitions")?;
        Ok(ChangeRequest::SetPartitions { topic, total }.into())
    };
    let now = target.topic().and_then(|name| snapshot.topology.as_ref()?.topics.get(name));
    let facts = now.map(|topic| {
        format!("{} has {}.", topic.name, counted(topic.partitions.len() as u64, "partition", "partitions"))
    });
    ChangeForm { facts: facts.into_iter().collect(), ..ChangeForm::new("Add partitions", fields, read) }
        .with(Id::Topic, target.topic())
        .asking(&[Id::Topic, Id::Number])
}

pub fn delete_records(target: &Target) -> ChangeForm {
    let before = Field::text(Id::Position, "Before", "")
        .help("An offset, a time (-7d, 14:02), or latest for all of them. The record at that place stays.");
    let read = |form: &FormValues| {
        let topic = form.required(Id::Topic)?;
        let partitions = form.partitions()?;
        Ok(ChangeRequest::DeleteRecords { topic, partitions, before: form.position()? }.into())
    };
    ChangeForm::new("Delete the oldest records", vec![topic_field(), partitions_field(), before], read)
        .with(Id::Topic, target.topic())
        .with(Id::Partitions, target.partition())
        .with(Id::Position, target.record().map(|record| record.offset))
        .asking(&[Id::Topic, Id::Position])
}

pub fn config(target: &Target, sets: bool) -> ChangeForm {
    let mut fields = vec![
        Field::choice(Id::Mode, "Of", vec!["a topic", "one broker", "every broker"]),
        topic_field(),
        Field::text(Id::Number, "Broker", "").help("Its id."),
        Field::text(Id::Key, "Config", "").help("Such as retention.ms. The other configs stay as they are."),
    ];
    if sets {
        fields.push(
            Field::text(Id::Value, "Value", "").help("As Kafka takes it: milliseconds and bytes as plain numbers."),
        );
        fields.push(Field::secret(Id::Secret, "Value").help("A secret, which klane neither shows nor stores."));
    }
    let read = move |form: &FormValues| {
        let owner = match form.exact(Id::Mode) {
            "a topic" => ConfigOwner::Topic(form.required(Id::Topic)?),
            "one broker" => ConfigOwner::Broker(Some(form.number(Id::Number, "a broker's id")?)),
            _ => ConfigOwner::Broker(None),
        };
        let value = sets.then(|| [form.exact(Id::Value).trim(), form.exact(Id::Secret)].concat());
        Ok(ChangeRequest::Configs(owner, vec![(form.required(Id::Key)?, value)]).into())
    };
    let arrange = |form: &mut Form<Id>| {
        let is_secret = names_a_secret(form.value(Id::Key).trim());
        form.show(Id::Topic, form.value(Id::Mode) == "a topic");
        form.show(Id::Number, form.value(Id::Mode) == "one broker");
        form.show(Id::Value, !is_secret);
        form.show(Id::Secret, is_secret);
    };
    let (broker, config) = match target {
        Target::Config(ConfigOwner::Broker(id), config) => (*id, config.as_deref()),
        Target::Config(_, config) => (None, config.as_deref()),
        _ => (None, None),
    };
    ChangeForm::new(if sets { "Set a config" } else { "Put a config back to its default" }, fields, read)
        .with(Id::Mode, broker.map(|_| "one broker"))
        .with(Id::Number, broker)
        .with(Id::Topic, target.topic())
        .with(Id::Key, config.map(|config| &config.name))
        .with(Id::Value, config.and_then(|config| config.value.text()))
        .arranged_by(arrange)
        .asking(if sets { &[Id::Topic, Id::Key, Id::Secret, Id::Value] } else { &[Id::Topic, Id::Key] })
        .ready_if(!sets && config.is_some() && broker.is_none())
}
