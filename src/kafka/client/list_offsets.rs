//! The bytes of ListOffsets. The lanes ask about every partition every few seconds, so these are written and read by hand.

use bytes::{Buf, BufMut, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::ListOffsetsRequest;

use super::connection::{Connection, ReplyBody};
use super::routing::{RoutedResults, unanswered};
use super::{OffsetSpec, PartitionRef};
use crate::kafka::KafkaError;

/// Later ones only add the flexible encoding, and kinds of offset that klane does not ask for.
const VERSIONS: std::ops::RangeInclusive<i16> = 2..=5;
const WITH_EPOCHS: i16 = 4;

/// One partition of a request.
pub struct OffsetQuestion<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub at: OffsetSpec,
    /// Among the caller's questions.
    pub place: usize,
}

/// An offset, and a leader epoch, which for a log's end is the present one.
pub type OffsetAnswer = Result<(i64, Option<i32>), KafkaError>;

#[derive(Clone, Copy)]
struct ListedOffset {
    error_code: i16,
    offset: i64,
    epoch: i32,
}

/// One request's questions, by topic and partition. None may repeat, and either all are `StableEnd` or none is.
pub struct OffsetQuestions<'a>(Vec<OffsetQuestion<'a>>);

impl<'a> OffsetQuestions<'a> {
    pub fn new(mut questions: Vec<OffsetQuestion<'a>>) -> Self {
        questions.sort_by_key(|question| (question.topic, question.partition));
        Self(questions)
    }

    pub fn of(questions: impl Iterator<Item = (&'a PartitionRef, OffsetSpec)>) -> Self {
        let question = |(place, (wanted, at)): (usize, (&'a PartitionRef, OffsetSpec))| OffsetQuestion {
            topic: &wanted.topic,
            partition: wanted.partition,
            at,
            place,
        };
        Self::new(questions.enumerate().map(question).collect())
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|question| question.place)
    }

    fn by_topic(&self) -> impl Iterator<Item = &[OffsetQuestion<'a>]> {
        self.0.chunk_by(|left, right| left.topic == right.topic)
    }

    pub fn queue_on(&self, connection: &mut Connection) -> Result<(), KafkaError> {
        let version = connection.version::<ListOffsetsRequest>(&VERSIONS)?;
        connection.queue_written::<ListOffsetsRequest>(version, |frame| self.write(frame, version))
    }

    fn write(&self, out: &mut BytesMut, version: i16) -> anyhow::Result<()> {
        const CONSUMER: i32 = -1;
        const ANY_EPOCH: i32 = -1;
        out.put_i32(CONSUMER);
        out.put_i8(self.0.first().is_some_and(|question| question.at == OffsetSpec::StableEnd).into());
        out.put_i32(self.by_topic().count().try_into()?);
        for questions in self.by_topic() {
            out.put_i16(questions[0].topic.len().try_into()?);
            out.put_slice(questions[0].topic.as_bytes());
            out.put_i32(questions.len().try_into()?);
            for question in questions {
                out.put_i32(question.partition);
                if version >= WITH_EPOCHS {
                    out.put_i32(ANY_EPOCH);
                }
                out.put_i64(match question.at {
                    OffsetSpec::Start => -2,
                    OffsetSpec::End | OffsetSpec::StableEnd => -1,
                    // Negative times are the protocol's special values.
                    OffsetSpec::Time(millis) => millis.max(0),
                });
            }
        }
        Ok(())
    }

    /// One for each question. A broker answers in any order.
    fn read(&self, mut reply: &[u8], version: i16) -> Option<Vec<ListedOffset>> {
        let mut topics = foldhash::HashMap::default();
        let mut first = 0;
        for questions in self.by_topic() {
            topics.insert(questions[0].topic.as_bytes(), (first, questions));
            first += questions.len();
        }
        let left_out = ListedOffset { error_code: ResponseError::UnknownServerError.code(), offset: -1, epoch: -1 };
        let mut listed = vec![left_out; self.0.len()];
        let _throttle = reply.try_get_i32().ok()?;
        for _ in 0..reply.try_get_i32().ok()? {
            let name_length = reply.try_get_u16().ok()?;
            let name = reply.split_off(..usize::from(name_length))?;
            let (first, questions) = topics.get(name).copied().unwrap_or_default();
            for _ in 0..reply.try_get_i32().ok()? {
                let mut fixed = reply.split_off(..22)?;
                let (partition, error_code) = (fixed.get_i32(), fixed.get_i16());
                let (_timestamp, offset) = (fixed.get_i64(), fixed.get_i64());
                let epoch = if version >= WITH_EPOCHS { reply.try_get_i32().ok()? } else { -1 };
                if let Ok(index) = questions.binary_search_by_key(&partition, |question| question.partition) {
                    listed[first + index] = ListedOffset { error_code, offset, epoch };
                }
            }
        }
        Some(listed)
    }

    /// Each with its question's place.
    pub fn answers(&self, reply: ReplyBody) -> Result<impl Iterator<Item = (usize, OffsetAnswer)>, KafkaError> {
        let listed = reply.parse(|bytes, version| self.read(bytes, version))?;
        Ok(self.0.iter().zip(listed).map(|(question, listed)| (question.place, listed.answer(question.at))))
    }

    /// In the order in which the questions were given to `of`.
    pub fn answers_in_order(&self, reply: ReplyBody) -> Result<RoutedResults<(i64, Option<i32>)>, KafkaError> {
        let mut answers = vec![unanswered(); self.0.len()];
        self.answers(reply)?.for_each(|(place, answer)| answers[place] = answer);
        Ok(answers)
    }
}

impl ListedOffset {
    fn answer(self, at: OffsetSpec) -> OffsetAnswer {
        KafkaError::check(self.error_code)?;
        match at {
            _ if self.offset >= 0 => Ok((self.offset, Some(self.epoch).filter(|&epoch| epoch >= 0))),
            OffsetSpec::Time(_) => Ok((i64::MAX, None)),
            _ => unanswered(),
        }
    }
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
    use kafka_protocol::messages::{ListOffsetsResponse, TopicName};
    use kafka_protocol::protocol::{Decodable, Encodable};

    use super::*;

    fn questions(at: OffsetSpec) -> OffsetQuestions<'static> {
        let wanted = [("b", 1), ("a", 7), ("b", 0)].into_iter().enumerate();
        OffsetQuestions::new(
            wanted.map(|(place, (topic, partition))| OffsetQuestion { topic, partition, at, place }).collect(),
        )
    }

    #[test]
    fn kafka_protocol_reads_every_version_of_a_request() {
        let points = [(OffsetSpec::Start, -2, 0), (OffsetSpec::StableEnd, -1, 1), (OffsetSpec::Time(-5), 0, 0)];
        for (version, (at, timestamp, isolation)) in VERSIONS.flat_map(|version| points.map(|point| (version, point))) {
            let mut bytes = BytesMut::new();
            questions(at).write(&mut bytes, version).unwrap();
            let request = ListOffsetsRequest::decode(&mut bytes, version).unwrap();
            assert_eq!((request.replica_id.0, request.isolation_level, bytes.len()), (-1, isolation, 0));
            let mut asked = Vec::new();
            for topic in &request.topics {
                asked.extend(topic.partitions.iter().map(|it| (topic.name.as_str(), it.partition_index, it.timestamp)));
            }
            assert_eq!(asked, [("a", 7, timestamp), ("b", 0, timestamp), ("b", 1, timestamp)]);
        }
    }

    #[test]
    fn a_reply_may_reorder_add_and_leave_out_but_not_end_early() {
        for version in VERSIONS {
            let epoch = if version >= WITH_EPOCHS { 3 } else { -1 };
            let topic = |name: &'static str, id, offset| {
                let found = ListOffsetsPartitionResponse::default().with_partition_index(id).with_offset(offset);
                let partitions = vec![found.with_leader_epoch(epoch)];
                ListOffsetsTopicResponse::default().with_name(TopicName(name.into())).with_partitions(partitions)
            };
            let topics = vec![topic("b", 1, 11), topic("z", 0, 99), topic("b", 5, 99), topic("a", 7, 77)];
            let mut bytes = Vec::new();
            ListOffsetsResponse::default().with_topics(topics).encode(&mut bytes, version).unwrap();
            let questions = questions(OffsetSpec::End);
            let answers = questions.read(&bytes, version).unwrap().into_iter().map(|it| it.answer(OffsetSpec::End));
            let epoch = (epoch >= 0).then_some(epoch);
            assert_eq!(Vec::from_iter(answers), [Ok((77, epoch)), unanswered(), Ok((11, epoch))]);
            assert!((0..bytes.len()).all(|length| questions.read(&bytes[..length], version).is_none()));
        }
    }
}
