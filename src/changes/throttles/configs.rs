//! Reads and writes the throttle configs of many brokers and topics at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use futures_util::{StreamExt, stream};
use kafka_protocol::ResponseError;

use crate::changes::observe::{in_configs, moved};
use crate::changes::{ApplyContext, Changes, Item, ItemValue, PlanExecutor, Step, StepResult};
use crate::kafka::KafkaError;
use crate::kafka::change::{ChangeError, ClusterWriter, ConfigOwner, Outcomes, Validator};
use crate::model::{ErrorCode, Problem};
use crate::projection::{ConfigSet, Reassignments, ThrottleSide, ThrottledReplica, ThrottledReplicas};

const REQUESTS_AT_ONCE: usize = 8;

/// The configs of the brokers and topics that answered. A topic that has been deleted has none set.
#[derive(Clone, Debug, Default)]
pub struct ThrottleConfigs {
    pub brokers: BTreeMap<i32, ConfigSet>,
    pub topics: BTreeMap<Arc<str>, ConfigSet>,
    /// Why the others are missing.
    pub problems: Vec<Problem>,
}

fn rate_item(broker: i32, side: ThrottleSide) -> Item {
    Item::Config { owner: ConfigOwner::Broker(Some(broker)), key: side.rate_key().to_owned() }
}

impl ThrottleConfigs {
    pub fn require_all(mut self) -> Result<Self, Problem> {
        self.problems.pop().map_or(Ok(self), Err)
    }

    /// The rate that is set on the broker itself. `None` if the broker did not answer.
    pub fn own_rate(&self, broker: i32, side: ThrottleSide) -> Option<ItemValue> {
        Some(in_configs(&rate_item(broker, side), self.brokers.get(&broker)?))
    }

    /// The rate in force, wherever it is set.
    pub fn rate(&self, broker: i32, side: ThrottleSide) -> Option<u64> {
        self.brokers.get(&broker)?.throttle_rate(side).map(|(rate, _)| rate)
    }

    pub fn replicas(&self, topic: &str, side: ThrottleSide) -> Option<ThrottledReplicas> {
        Some(self.topics.get(topic)?.throttled_replicas(side))
    }

    /// `None` if it has that value already.
    pub fn rate_step(&self, broker: i32, side: ThrottleSide, after: ItemValue) -> Option<Step> {
        let before = self.own_rate(broker, side).filter(|before| *before != after)?;
        Some(Step::new(rate_item(broker, side), before, after))
    }

    /// `None` if the topic lists just these already, or throttles all its replicas.
    pub fn replicas_step(&self, topic: &str, side: ThrottleSide, after: &[ThrottledReplica]) -> Option<Step> {
        self.replicas(topic, side).filter(|now| *now != ThrottledReplicas::All && now.listed() != after)?;
        let item = Item::Config { owner: ConfigOwner::Topic(topic.to_owned()), key: side.replicas_key().to_owned() };
        let before = in_configs(&item, &self.topics[topic]);
        let text = after.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
        Some(Step::new(item, before, if text.is_empty() { ItemValue::Absent } else { ItemValue::Text(text) }))
    }

    fn value_of(&self, item: &Item) -> ItemValue {
        let configs = match item {
            Item::Config { owner: ConfigOwner::Topic(topic), .. } => self.topics.get(topic.as_str()),
            Item::Config { owner: ConfigOwner::Broker(Some(id)), .. } => self.brokers.get(id),
            _ => None,
        };
        configs.map_or(ItemValue::Absent, |configs| in_configs(item, configs))
    }
}

impl Changes {
    pub(in crate::changes) async fn throttle_configs(
        &self,
        brokers: &BTreeSet<i32>,
        topics: &BTreeSet<Arc<str>>,
    ) -> Result<ThrottleConfigs, Problem> {
        let names = Vec::from_iter(topics.iter().cloned());
        let asking: Vec<_> = brokers.iter().map(|&id| self.client.broker_configs(id)).collect();
        let (of_brokers, of_topics) = tokio::join!(join_all(asking), self.client.topic_configs(&names));
        let explain = |error: KafkaError, what: &str| match error.is_denied() {
            true => {
                let cause = format!("this user needs DescribeConfigs and AlterConfigs on {what} for a throttle");
                Problem::new(ErrorCode::Denied, cause, "Ask for those ACLs, or log in as another user.")
            }
            false => error.into(),
        };
        let mut configs = ThrottleConfigs::default();
        for (&id, answer) in brokers.iter().zip(of_brokers) {
            match answer {
                Ok(set) => drop(configs.brokers.insert(id, set)),
                Err(error) => configs.problems.push(explain(error, "the cluster")),
            }
        }
        for (name, answer) in names.iter().zip(of_topics?) {
            match answer {
                Ok(set) => drop(configs.topics.insert(name.clone(), set)),
                Err(KafkaError::Refused(ResponseError::UnknownTopicOrPartition)) => {
                    configs.topics.insert(name.clone(), ConfigSet::default());
                }
                Err(error) => configs.problems.push(explain(error, &format!("the topic {name}"))),
            }
        }
        Ok(configs)
    }

    /// The values of configs that belong to several topics and single brokers.
    pub(in crate::changes) async fn observe_throttles(&self, items: &[&Item]) -> Result<Vec<ItemValue>, Problem> {
        let mut brokers = BTreeSet::new();
        let mut topics = BTreeSet::new();
        for item in items {
            match item {
                Item::Config { owner: ConfigOwner::Topic(topic), .. } => topics.extend([Arc::from(topic.as_str())]),
                Item::Config { owner: ConfigOwner::Broker(id), .. } => brokers.extend(*id),
                _ => {}
            }
        }
        let configs = self.throttle_configs(&brokers, &topics).await?.require_all()?;
        Ok(items.iter().map(|item| configs.value_of(item)).collect())
    }
}

/// One owner's configs, as a request takes them.
struct Request<'a> {
    owner: &'a ConfigOwner,
    configs: Vec<(String, Option<String>)>,
}

/// Steps of one owner that follow each other go together.
fn requests(steps: &[Step]) -> Vec<Request<'_>> {
    let mut requests: Vec<Request> = Vec::new();
    for step in steps {
        let Item::Config { owner, key } = &step.item else { continue };
        let config = (key.clone(), step.after.text().map(str::to_owned));
        match requests.last_mut().filter(|last| last.owner == owner) {
            Some(last) => last.configs.push(config),
            None => requests.push(Request { owner, configs: vec![config] }),
        }
    }
    requests
}

pub async fn send(writer: &ClusterWriter, steps: &[Step]) -> Outcomes {
    let requests = requests(steps);
    let sending: Vec<_> =
        requests.iter().map(|request| writer.alter_configs(request.owner, &request.configs)).collect();
    let outcomes: Outcomes = stream::iter(sending).buffered(REQUESTS_AT_ONCE).collect().await;
    requests.iter().zip(outcomes).flat_map(|(request, outcome)| vec![outcome; request.configs.len()]).collect()
}

pub async fn validate(validator: &Validator, steps: &[Step]) -> Result<(), ChangeError> {
    let requests = requests(steps);
    let asking: Vec<_> =
        requests.iter().map(|request| validator.alter_configs(request.owner, &request.configs)).collect();
    let outcomes: Outcomes = stream::iter(asking).buffered(REQUESTS_AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

/// The work of a plan whose steps are throttle configs.
#[derive(Default)]
pub struct EditThrottles {
    /// If it removes throttles, the moves that it has spared. One that has begun since may need the rest.
    pub spared: Option<Reassignments>,
}

impl PlanExecutor for EditThrottles {
    fn run<'a>(&'a self, run: &'a ApplyContext) -> BoxFuture<'a, Result<Vec<StepResult>, Problem>> {
        Box::pin(async move {
            let now = run.changes.observe_steps(run.steps()).await?;
            let items = run.steps().iter().zip(&now).map(|(step, now)| (&step.item, &step.before, now));
            moved("the plan", items.filter(|(_, before, now)| !now.agrees_with(before))).map_or(Ok(()), Err)?;
            if let Some(spared) = &self.spared {
                let under_way = run.changes.moves_under_way().await?;
                if under_way.iter().any(|(topic, id, reassignment)| spared.get(topic, id) != Some(reassignment)) {
                    let cause = "nothing was changed, because a move has begun since the plan";
                    return Err(Problem::new(ErrorCode::Moved, cause, "Plan it again."));
                }
            }
            Ok(send(&run.writer, run.steps()).await.into_iter().map(StepResult::from).collect())
        })
    }

    fn validate<'a>(&'a self, validator: &'a Validator, steps: &'a [Step]) -> BoxFuture<'a, Result<(), ChangeError>> {
        Box::pin(validate(validator, steps))
    }
}
