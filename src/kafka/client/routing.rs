//! Many questions, each for one broker: batched by broker, and asked again when a leader or coordinator has moved.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::Client;
use crate::kafka::KafkaError;

const BACK_OFF_MS: [u64; 5] = [0, 50, 150, 400, 900];

/// One for each thing that was asked about, in their order.
pub type RoutedResults<V> = Vec<Result<V, KafkaError>>;

/// The reply left this question out.
pub fn unanswered<V>() -> Result<V, KafkaError> {
    Err(KafkaError::Refused(kafka_protocol::ResponseError::UnknownServerError))
}

impl Client {
    /// `ask` answers one broker's questions in their order, and `locate` finds the broker of each afresh.
    /// Each question fails alone.
    pub(super) async fn routed<Q: Clone, V, Asked, Located>(
        &self,
        questions: &[Q],
        broker_of: impl Fn(&Q) -> Result<i32, KafkaError>,
        ask: impl Fn(i32, Vec<Q>) -> Asked,
        locate: impl Fn(Vec<Q>) -> Located,
    ) -> RoutedResults<V>
    where
        Asked: Future<Output = Result<RoutedResults<V>, KafkaError>>,
        Located: Future<Output = Result<RoutedResults<i32>, KafkaError>>,
    {
        let give_up = Instant::now() + self.timeout;
        let pick = |places: &[usize]| places.iter().map(|&place| questions[place].clone()).collect::<Vec<Q>>();
        let mut answers: RoutedResults<V> = questions.iter().map(|_| unanswered()).collect();
        let mut routes: Vec<(usize, Result<i32, KafkaError>)> = questions.iter().map(broker_of).enumerate().collect();
        let mut back_off = BACK_OFF_MS.into_iter().map(Duration::from_millis);

        while !routes.is_empty() {
            let mut batches: BTreeMap<i32, Vec<usize>> = BTreeMap::new();
            for (place, route) in routes {
                match route {
                    Ok(broker) => batches.entry(broker).or_default().push(place),
                    Err(error) => answers[place] = Err(error),
                }
            }
            let asking: Vec<Asked> = batches.iter().map(|(&broker, places)| ask(broker, pick(places))).collect();
            let mut retries = Vec::new();
            for ((broker, places), reply) in batches.into_iter().zip(join_all(asking).await) {
                let reply = reply.unwrap_or_else(|error| places.iter().map(|_| Err(error.clone())).collect());
                for (place, answer) in places.into_iter().zip(reply) {
                    if answer.as_ref().is_err_and(KafkaError::is_passing) {
                        retries.push((place, broker));
                    }
                    answers[place] = answer;
                }
            }

            let pause = back_off.next().filter(|&pause| !retries.is_empty() && Instant::now() + pause < give_up);
            let Some(pause) = pause else { break };
            tokio::time::sleep(pause).await;
            let places: Vec<usize> = retries.iter().map(|&(place, _)| place).collect();
            let Ok(Ok(located)) = tokio::time::timeout_at(give_up, locate(pick(&places))).await else { break };
            routes = Vec::new();
            for ((place, last_broker), route) in retries.into_iter().zip(located) {
                // A broker that cannot be reached is not waited for: the healthy partitions should not be either.
                let hopeless = route == Ok(last_broker) && !matches!(answers[place], Err(KafkaError::Refused(_)));
                if !hopeless {
                    routes.push((place, route));
                }
            }
        }
        answers
    }
}
