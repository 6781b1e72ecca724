//! One offset of each of very many partitions. Only one that fails costs more than its number.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::list_offsets::{OffsetQuestion, OffsetQuestions};
use super::{Client, OffsetSpec, PartitionRef};
use crate::kafka::KafkaError;
use crate::projection::{Partition, Topic};

/// An answer for each partition that was asked about, by its place among them.
pub struct SweptOffsets {
    offsets: Vec<i64>,
    errors: BTreeMap<usize, KafkaError>,
}

impl SweptOffsets {
    pub fn get(&self, place: usize) -> Result<i64, &KafkaError> {
        self.errors.get(&place).map_or(Ok(self.offsets[place]), Err)
    }

    pub fn errors(&self) -> impl ExactSizeIterator<Item = &KafkaError> {
        self.errors.values()
    }

    fn set(&mut self, place: usize, answer: Result<i64, KafkaError>) {
        match answer {
            Ok(offset) => self.offsets[place] = offset,
            Err(error) => drop(self.errors.insert(place, error)),
        }
    }
}

impl Client {
    /// One request per leader. The partitions must not repeat.
    pub async fn sweep_offsets(&self, partitions: &[(&Topic, &Partition)], at: OffsetSpec) -> SweptOffsets {
        let give_up = Instant::now() + self.timeout;
        let mut swept = SweptOffsets { offsets: vec![0; partitions.len()], errors: BTreeMap::new() };
        let mut by_leader: BTreeMap<i32, Vec<OffsetQuestion>> = BTreeMap::new();
        for (place, &(topic, partition)) in partitions.iter().enumerate() {
            let question = OffsetQuestion { topic: &topic.name, partition: partition.id, at, place };
            match partition.leader {
                Some(leader) => by_leader.entry(leader).or_default().push(question),
                None => swept.set(place, Err(KafkaError::NoLeader)),
            }
        }
        let batches =
            Vec::from_iter(by_leader.into_iter().map(|(leader, batch)| (leader, OffsetQuestions::new(batch))));
        let asking = Vec::from_iter(batches.iter().map(|(leader, questions)| self.list_offsets(*leader, questions)));
        let replies = join_all(asking).await;
        for ((_, questions), reply) in batches.iter().zip(replies) {
            match reply.and_then(|reply| questions.answers(reply)) {
                Ok(answers) => answers.for_each(|(place, answer)| swept.set(place, answer.map(|(offset, _)| offset))),
                Err(error) => questions.places().for_each(|place| swept.set(place, Err(error.clone()))),
            }
        }

        let (mut places, mut questions, mut answers, mut retries) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (place, error) in swept.errors.extract_if(.., |_, error| error.is_passing()) {
            let (topic, &Partition { id, leader, .. }) = partitions[place];
            retries.extend(leader.map(|leader| (places.len(), leader)));
            places.push(place);
            questions.push((PartitionRef { topic: topic.name.clone(), partition: id, leader }, at));
            answers.push(Err(error));
        }
        let ask = |broker, batch| self.ask_leader(broker, batch);
        super::routing::retry(&questions, retries, &mut answers, give_up, ask, |batch| self.leaders_to_ask(batch))
            .await;
        places.into_iter().zip(answers).for_each(|(place, answer)| swept.set(place, answer));
        swept
    }
}
