//! What value an item has now.

use std::sync::Arc;

use super::{Changes, Item, ItemValue, QuotaClient, Step, listed};
use crate::kafka::change::ConfigOwner;
use crate::kafka::{KafkaError, OffsetSpec, PartitionRef};
use crate::model::{ErrorCode, Problem};
use crate::projection::{Acl, ConfigSet, ConfigSource, ConfigValue, Quota, ScramUser};

impl Changes {
    /// In the order of the items, which are those of one plan: of one kind, and mostly of one group, topic or owner.
    pub(super) async fn observe(&self, items: &[&Item]) -> Result<Vec<ItemValue>, Problem> {
        let each = |value_of: &dyn Fn(&Item) -> ItemValue| items.iter().map(|item| value_of(item)).collect();
        let Some(first) = items.first() else { return Ok(Vec::new()) };
        Ok(match first {
            Item::Offset { group, .. } | Item::Group { group } => {
                let group_snapshot = self.group_snapshot(group).await?;
                each(&|item| match item {
                    Item::Offset { topic, partition, .. } => {
                        ItemValue::of_number(group_snapshot.committed(topic, *partition))
                    }
                    _ => ItemValue::present_if(group_snapshot.group.is_ok()),
                })
            }
            Item::Topic { .. } | Item::Partitions { .. } => {
                let names: Vec<Arc<str>> = items.iter().filter_map(|item| item.whole_topic()).map(Arc::from).collect();
                let metadata = self.client.metadata(Some(&names)).await?;
                let mut values = Vec::new();
                for (item, name) in items.iter().zip(&names) {
                    let count = match metadata.topic(name) {
                        Err(KafkaError::NoTopic(_)) => None,
                        found => Some(found?.partitions.len() as i64),
                    };
                    values.push(match item {
                        Item::Topic { .. } => ItemValue::present_if(count.is_some()),
                        _ => ItemValue::of_number(count),
                    });
                }
                values
            }
            Item::LogStart { topic, .. } => {
                let partitions: Vec<PartitionRef> = PartitionRef::all_of(&*self.topic(topic).await?).collect();
                let starts = self.client.log_offsets(&partitions, OffsetSpec::Start).await;
                each(&|item| match item {
                    Item::LogStart { partition, .. } => {
                        ItemValue::of_number(starts.get(*partition as usize).and_then(|start| start.clone().ok()))
                    }
                    _ => ItemValue::Absent,
                })
            }
            Item::Replicas { .. } | Item::Leader { .. } => self.observe_partitions(items).await?,
            Item::Config { owner, .. } if items.iter().any(|item| item.config_owner() != Some(owner)) => {
                self.observe_throttles(items).await?
            }
            Item::Config { owner, .. } => {
                let configs = self.configs_of(owner).await?;
                each(&|item| in_configs(item, &configs))
            }
            Item::Acl(_) => {
                let acls = self.client.acls().await?;
                each(&|item| in_acls(item, &acls))
            }
            Item::Quota { .. } => {
                let quotas = self.client.quotas().await?;
                each(&|item| in_quotas(item, &quotas))
            }
            Item::User { .. } => {
                let users = self.client.scram_users().await?;
                each(&|item| in_users(item, &users))
            }
            Item::Connector(_) => self.observe_connector(items).await?,
            Item::Subject { subject } => vec![self.latest_version(subject).await?],
            Item::Compatibility { subject } => vec![self.compatibility(subject).await?],
            Item::Records { .. } => each(&|_| ItemValue::Absent),
        })
    }

    pub(super) async fn observe_steps(&self, steps: &[Step]) -> Result<Vec<ItemValue>, Problem> {
        self.observe(&steps.iter().map(|step| &step.item).collect::<Vec<_>>()).await
    }

    /// A step for each item that does not have its wanted value yet.
    pub(super) async fn steps_to(&self, wanted: Vec<(Item, ItemValue)>) -> Result<Vec<Step>, Problem> {
        let now = self.observe(&wanted.iter().map(|(item, _)| item).collect::<Vec<_>>()).await?;
        let steps = wanted.into_iter().zip(now).map(|((item, after), before)| Step::new(item, before, after));
        Ok(steps.filter(|step| step.after == ItemValue::Secret || !step.before.agrees_with(&step.after)).collect())
    }

    pub(super) async fn configs_of(&self, owner: &ConfigOwner) -> Result<ConfigSet, Problem> {
        let configs = match owner {
            ConfigOwner::Topic(topic) => self.client.topic_configs(&[Arc::from(topic.as_str())]).await?.remove(0),
            ConfigOwner::Broker(Some(id)) => self.client.broker_configs(*id).await,
            ConfigOwner::Broker(None) => self.client.configs_of_all_brokers().await,
        };
        configs.map_err(|fault| match fault.is_denied() {
            true => Problem { cause: "this user needs DescribeConfigs and AlterConfigs on it".into(), ..fault.into() },
            false => fault.into(),
        })
    }
}

/// Names each item that no longer has the value expected of it.
pub(super) fn moved<'a>(
    since: &str,
    items: impl Iterator<Item = (&'a Item, &'a ItemValue, &'a ItemValue)>,
) -> Option<Problem> {
    let items = listed(items.map(|(item, expected, now)| format!("the {item} is {now}, not {expected}")));
    let cause = format!("nothing was changed, because something has moved since {since}: {items}");
    (!items.is_empty()).then(|| Problem::new(ErrorCode::Moved, cause, "Look at it again, and make a new change."))
}

pub(super) fn in_configs(item: &Item, configs: &ConfigSet) -> ItemValue {
    let Item::Config { owner, key } = item else { return ItemValue::Absent };
    let own = match owner {
        ConfigOwner::Topic(_) => ConfigSource::Topic,
        ConfigOwner::Broker(Some(_)) => ConfigSource::Broker,
        ConfigOwner::Broker(None) => ConfigSource::Cluster,
    };
    match configs
        .entries()
        .iter()
        .find(|config| config.name == *key && config.source == own)
        .map(|config| &config.value)
    {
        Some(ConfigValue::Text(text)) => ItemValue::Text(text.clone()),
        Some(ConfigValue::Sensitive) => ItemValue::Secret,
        Some(ConfigValue::Unset) | None => ItemValue::Absent,
    }
}

pub(super) fn in_acls(item: &Item, acls: &[Acl]) -> ItemValue {
    ItemValue::present_if(matches!(item, Item::Acl(acl) if acls.binary_search(acl).is_ok()))
}

pub(super) fn in_quotas(item: &Item, quotas: &[Quota]) -> ItemValue {
    let Item::Quota { entity, key } = item else { return ItemValue::Absent };
    let found = quotas.iter().find(|quota| quota.key == *key && is_entity(quota, entity));
    found.map_or(ItemValue::Absent, |quota| ItemValue::Text(quota.value.to_string()))
}

fn is_entity(quota: &Quota, entity: &QuotaClient) -> bool {
    quota.entity.len() == entity.len()
        && quota.entity.iter().all(|part| entity.iter().any(|(kind, name)| part.kind == *kind && part.name == *name))
}

pub(super) fn in_users(item: &Item, users: &[ScramUser]) -> ItemValue {
    let Item::User { user, mechanism } = item else { return ItemValue::Absent };
    let mut credentials = users.iter().filter(|known| known.name == *user).flat_map(|known| &known.credentials);
    if credentials.any(|credential| credential.mechanism == *mechanism) { ItemValue::Secret } else { ItemValue::Absent }
}
