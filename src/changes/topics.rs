//! Plans for topics, their records, and the configs of topics and brokers.

use std::collections::BTreeSet;

use super::edits::Edit;
use super::offsets::partitions_of;
use super::retention::warn_of_losses;
use super::step::owner_name;
use super::{
    ChangePlan, Changes, Item, ItemValue, OffsetTarget, PlanSummary, Step, counted, listed, refuse_internal, usage,
};
use crate::kafka::change::{ConfigOwner, NewTopic, names_a_secret};
use crate::model::text::near_misses;
use crate::model::{ErrorCode, Named, Problem, advice};
use crate::projection::{ConfigSet, ConfigSource, ConfigValue};

pub(super) const GONE: &str = "deleted records are gone";

impl Changes {
    pub(super) async fn plan_create_topic(
        &self,
        mut topic: NewTopic,
        like: Option<&str>,
    ) -> Result<ChangePlan, Problem> {
        let notes = match like {
            Some(model) => self.take_from(model, &mut topic).await?,
            None => Vec::new(),
        };
        let name = topic.name.as_str();
        refuse_internal(name, false)?;
        let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        if !(1..=249).contains(&name.len()) || !name.chars().all(is_legal) || matches!(name, "." | "..") {
            return Err(usage(
                format!("`{name}` cannot name a topic"),
                "Use up to 249 letters, digits, `.`, `_` and `-`.",
            ));
        }
        let metadata = self.client.metadata(Some(&[name.into()])).await?;
        if metadata.topic(name).is_ok() {
            let next_step = "Choose another name.";
            return Err(Problem::new(ErrorCode::Exists, format!("the topic `{name}` exists already"), next_step));
        }
        let brokers = metadata.topology.brokers.len();
        if let Some(replicas) = topic.replicas.filter(|&replicas| replicas as usize > brokers) {
            let cause = format!("{replicas} replicas need as many brokers, and the cluster has {brokers} up");
            return Err(usage(cause, "Ask for fewer."));
        }
        refuse_repeats(topic.configs.iter().map(|(key, _)| key))?;
        let figure = |count: Option<i32>, noun| count.map_or(format!("default {noun}s"), |count| counted(count, noun));
        let shape =
            format!("{}, {}", figure(topic.partitions, "partition"), figure(topic.replicas.map(i32::from), "replica"));
        let shown =
            |(key, value): &(String, String)| format!("{key}={}", if names_a_secret(key) { "(secret)" } else { value });
        let configs = (!topic.configs.is_empty())
            .then(|| format!("Configs: {}.", Vec::from_iter(topic.configs.iter().map(shown)).join(", ")));
        let summary = PlanSummary {
            steps: vec![
                Step::new(Item::Topic { topic: name.to_owned() }, ItemValue::Absent, ItemValue::Present).noting(shape),
            ],
            notes: notes.into_iter().chain(configs).map(Into::into).collect(),
            final_because: Some("the topic may hold records by then, so deleting it is a change of its own"),
            ..PlanSummary::new(format!("Create the topic {name}"), name)
        };
        self.plan_of(summary, Edit::CreateTopic(topic)).await
    }

    /// Fills in what the new topic leaves open, and gives sentences for the plan.
    async fn take_from(&self, model: &str, topic: &mut NewTopic) -> Result<Vec<String>, Problem> {
        let partitions = &self.topic(model).await?.partitions;
        topic.partitions.get_or_insert(partitions.len() as i32);
        // A partition that is being moved has more for a while.
        let replicas = partitions.iter().map(|partition| partition.replicas.len() as i16).min();
        topic.replicas = topic.replicas.or(replicas);
        let configs = self.client.topic_configs(&[model.into()]).await?.remove(0)?;
        let mut left_out = Vec::new();
        for config in configs.entries().iter().filter(|config| config.source == ConfigSource::Topic) {
            match &config.value {
                _ if topic.configs.iter().any(|(key, _)| *key == config.name) => {}
                // A throttle names the other topic's replicas, and a secret cannot be read.
                ConfigValue::Text(value) if !config.name.ends_with(".replication.throttled.replicas") => {
                    topic.configs.push((config.name.clone(), value.clone()));
                }
                _ => left_out.push(config.name.clone()),
            }
        }
        let mut notes = vec![format!("It takes its settings from {model}, and none of its records, ACLs or schemas.")];
        notes.extend((!left_out.is_empty()).then(|| format!("Not copied: {}.", listed(left_out))));
        Ok(notes)
    }

    pub(super) async fn plan_partitions(&self, name: &str, total: i32) -> Result<ChangePlan, Problem> {
        let now = self.open_topic(name).await?.partitions.len() as i64;
        if i64::from(total) < now {
            let cause = format!("`{name}` has {now} partitions, and Kafka cannot take any away");
            return Err(usage(cause, "Give the new total, which must be higher."));
        }
        let summary = PlanSummary {
            steps: self
                .steps_to(vec![(Item::Partitions { topic: name.to_owned() }, ItemValue::Number(total.into()))])
                .await?,
            notes: vec!["Most keys will go to another partition, so a key's new records may overtake its old.".into()],
            final_because: Some("Kafka cannot take partitions away"),
            ..PlanSummary::new(format!("Widen {name} to {}", counted(total, "partition")), name)
        };
        self.plan_of(summary, Edit::Plain).await
    }

    pub(super) async fn plan_delete_records(
        &self,
        name: &str,
        named: &[i32],
        before: OffsetTarget,
    ) -> Result<ChangePlan, Problem> {
        let topic = self.open_topic(name).await?;
        let partitions = partitions_of(&topic, named)?;
        match before {
            OffsetTarget::Shift(_) => {
                return Err(usage("a shift needs a commit to start from", "Give an offset or a time."));
            }
            OffsetTarget::Offset(_) if named.is_empty() && partitions.len() > 1 => {
                return Err(usage(
                    "an offset belongs to a partition",
                    advice!["Name it with ", Named::PartitionsOption, ", or give a time or `latest`."],
                ));
            }
            _ => {}
        }
        let title = format!("Delete the records of {name} before {before}");
        let mut summary = PlanSummary { destroys: true, final_because: Some(GONE), ..PlanSummary::new(title, name) };
        for (partition, (log, wanted)) in partitions.iter().zip(self.locate(&partitions, before).await?) {
            let partition = partition.partition;
            if wanted > log.end {
                let cause = format!("{name} p{partition} ends at offset {}, before {wanted}", log.end);
                return Err(usage(cause, "To delete all of its records, give `latest`."));
            }
            let item = Item::LogStart { topic: name.to_owned(), partition };
            let note = format!("deletes up to {}, keeps {}", counted(wanted - log.start, "record"), log.end - wanted);
            let step = Step::new(item, ItemValue::Number(log.start), ItemValue::Number(wanted)).noting(note);
            summary.steps.extend((wanted > log.start).then_some(step));
        }
        self.note_readers(&mut summary, &BTreeSet::from([name]), "Groups that read it").await;
        self.plan_of(summary, Edit::OfTopic(topic.id)).await
    }

    pub(super) async fn plan_configs(
        &self,
        owner: ConfigOwner,
        configs: Vec<(String, Option<String>)>,
    ) -> Result<ChangePlan, Problem> {
        refuse_repeats(configs.iter().map(|(key, _)| key))?;
        let in_force = self.configs_in_force(&owner).await?;
        let mut wanted = Vec::new();
        let mut secrets = Vec::new();
        for (key, value) in configs {
            let is_secret = check_key(&owner, &key, &in_force)?;
            let after = match value {
                None => ItemValue::Absent,
                Some(value) if is_secret => {
                    secrets.push((key.clone(), value));
                    ItemValue::Secret
                }
                Some(value) => ItemValue::Text(value),
            };
            wanted.push((Item::Config { owner: owner.clone(), key }, after));
        }
        let name = owner_name(&owner);
        let mut summary = PlanSummary::undoable(format!("Change configs of {name}"), &name);
        let inherited = |step: &Step| match &step.item {
            Item::Config { key, .. } if step.before == ItemValue::Absent => in_force.get(key),
            _ => None,
        };
        for step in self.steps_to(wanted).await? {
            if step.before == ItemValue::Secret || step.after == ItemValue::Secret {
                summary.final_because = Some("klane stores no secret");
            }
            let note = inherited(&step).map(|value| format!("inherits {value} now"));
            summary.steps.push(step.noting(note));
        }
        warn_of_losses(&mut summary, &in_force);
        self.plan_of(summary, Edit::Secrets(secrets)).await
    }

    /// With defaults, so that keys can be checked. Any one broker stands for all.
    pub(super) async fn configs_in_force(&self, owner: &ConfigOwner) -> Result<ConfigSet, Problem> {
        let id = match owner {
            ConfigOwner::Topic(name) => {
                self.open_topic(name).await?;
                return self.configs_of(owner).await;
            }
            ConfigOwner::Broker(id) => id,
        };
        let brokers = self.client.metadata(Some(&[])).await?.topology.brokers;
        let Some(broker) = brokers.iter().find(|broker| id.is_none_or(|id| id == broker.id)) else {
            let up = listed(brokers.iter().map(|broker| broker.id.to_string()));
            let next_step = format!("These are: {up}.");
            return Err(Problem::new(ErrorCode::NotFound, format!("{} is not up", owner_name(owner)), next_step));
        };
        self.configs_of(&ConfigOwner::Broker(Some(broker.id))).await
    }
}

pub(super) fn refuse_repeats<'a>(mut keys: impl Iterator<Item = &'a String>) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    keys.find(|key| !seen.insert(*key)).map_or(Ok(()), |key| Err(usage(format!("{key} is given twice"), "Keep one.")))
}

/// Says whether it is a secret. A broker would store a mistyped key without a word.
fn check_key(owner: &ConfigOwner, key: &str, in_force: &ConfigSet) -> Result<bool, Problem> {
    let is_broker = matches!(owner, ConfigOwner::Broker(_));
    let Some(config) = in_force.entries().iter().find(|config| config.name == key) else {
        let near = near_misses(key, in_force.entries().iter().map(|config| config.name.as_str()));
        // Listeners, throttles and plug-ins have configs that are not listed until they are set.
        return match near.first() {
            Some(near) => {
                Err(usage(format!("{} has no config {key}", owner_name(owner)), format!("Did you mean `{near}`?")))
            }
            None if is_broker => Ok(names_a_secret(key)),
            None => Err(usage(format!("a topic has no config {key}"), advice![Named::TopicConfigs, " lists them."])),
        };
    };
    if config.read_only && is_broker && config.source > ConfigSource::Cluster {
        let cause = format!("{key} cannot change while a broker runs");
        return Err(usage(cause, "Set it in the broker's properties file, and restart it."));
    }
    Ok(config.value == ConfigValue::Sensitive)
}
