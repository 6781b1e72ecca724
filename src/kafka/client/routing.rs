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
        let mut answers: RoutedResults<V> = questions.iter().map(|_| unanswered()).collect();
        let routes = questions.iter().map(broker_of).enumerate().collect();
        let retries = ask_once(questions, routes, &mut answers, &ask).await;
        retry(questions, retries, &mut answers, give_up, ask, locate).await;
        answers
    }
}

/// A question's place, and the broker whose answer to it may pass.
type Retry = (usize, i32);

fn pick<Q: Clone>(questions: &[Q], places: &[usize]) -> Vec<Q> {
    places.iter().map(|&place| questions[place].clone()).collect()
}

async fn ask_once<Q: Clone, V, Asked>(
    questions: &[Q],
    routes: Vec<(usize, Result<i32, KafkaError>)>,
    answers: &mut [Result<V, KafkaError>],
    ask: &impl Fn(i32, Vec<Q>) -> Asked,
) -> Vec<Retry>
where
    Asked: Future<Output = Result<RoutedResults<V>, KafkaError>>,
{
    let mut batches: BTreeMap<i32, Vec<usize>> = BTreeMap::new();
    for (place, route) in routes {
        match route {
            Ok(broker) => batches.entry(broker).or_default().push(place),
            Err(error) => answers[place] = Err(error),
        }
    }
    let asking: Vec<Asked> = batches.iter().map(|(&broker, places)| ask(broker, pick(questions, places))).collect();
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
    retries
}

/// Asks again, with growing pauses, until nothing is left to retry or the time is up.
pub(super) async fn retry<Q: Clone, V, Asked, Located>(
    questions: &[Q],
    mut retries: Vec<Retry>,
    answers: &mut [Result<V, KafkaError>],
    give_up: Instant,
    ask: impl Fn(i32, Vec<Q>) -> Asked,
    locate: impl Fn(Vec<Q>) -> Located,
) where
    Asked: Future<Output = Result<RoutedResults<V>, KafkaError>>,
    Located: Future<Output = Result<RoutedResults<i32>, KafkaError>>,
{
    for pause in BACK_OFF_MS.map(Duration::from_millis) {
        if retries.is_empty() || Instant::now() + pause >= give_up {
            return;
        }
        tokio::time::sleep(pause).await;
        let places: Vec<usize> = retries.iter().map(|&(place, _)| place).collect();
        let Ok(Ok(located)) = tokio::time::timeout_at(give_up, locate(pick(questions, &places))).await else { return };
        let mut routes = Vec::new();
        for ((place, last_broker), route) in retries.into_iter().zip(located) {
            // A broker that cannot be reached is not waited for: the healthy partitions should not be either.
            let hopeless = route == Ok(last_broker) && !matches!(answers[place], Err(KafkaError::Refused(_)));
            if !hopeless {
                routes.push((place, route));
            }
        }
        retries = ask_once(questions, routes, answers, &ask).await;
    }
}
