//! StreamsGroupDescribe (KIP-1071).

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use bytes::Buf;
use kafka_protocol::messages::ConsumerGroupDescribeRequest;

use super::raw_requests::{FlexibleReader, GroupReply};
use crate::projection::Member;

/// A Kafka Streams group, as its coordinator describes it.
pub struct StreamsGroup {
    pub error_code: i16,
    pub name: String,
    pub state: String,
    /// Each is assigned the input partitions of its active tasks.
    pub members: Vec<Member>,
}

/// The topics that each sub-topology reads, by its id.
type SourceTopics = HashMap<String, Vec<Arc<str>>>;

impl GroupReply for StreamsGroup {
    const KEY: i16 = 89;
    const VERSION: i16 = 0;
    type Like = ConsumerGroupDescribeRequest;

    fn read(fields: &mut FlexibleReader) -> Result<Self> {
        let error_code = fields.0.try_get_i16()?;
        let _message = fields.text()?;
        let name = fields.text()?;
        let state = fields.text()?;
        let _epochs = (fields.int()?, fields.int()?);
        let inputs = fields.optional(|topology| {
            let _epoch = topology.int()?;
            topology.structs(subtopology)
        })?;
        let inputs: SourceTopics = inputs.into_iter().flatten().collect();
        let members = fields.structs(|fields| member(fields, &inputs))?;
        let _rights = fields.int()?;
        Ok(Self { error_code, name, state, members })
    }
}

fn subtopology(fields: &mut FlexibleReader) -> Result<(String, Vec<Arc<str>>)> {
    let id = fields.text()?;
    let sources = fields.list(FlexibleReader::text)?;
    let _sinks = fields.list(FlexibleReader::text)?;
    let _changelogs = fields.structs(internal_topic)?;
    let repartitioned = fields.structs(internal_topic)?;
    Ok((id, sources.into_iter().chain(repartitioned).map(Arc::from).collect()))
}

fn internal_topic(fields: &mut FlexibleReader) -> Result<String> {
    let name = fields.text()?;
    let _shape = (fields.int()?, fields.0.try_get_i16()?, fields.structs(pair)?);
    Ok(name)
}

fn pair(fields: &mut FlexibleReader) -> Result<(String, String)> {
    Ok((fields.text()?, fields.text()?))
}

fn member(fields: &mut FlexibleReader, inputs: &SourceTopics) -> Result<Member> {
    let id = fields.text()?;
    let _epoch = fields.int()?;
    let _instance = fields.text()?;
    let _rack = fields.text()?;
    let client_id = fields.text()?;
    let host = fields.text()?;
    let _topology_epoch = fields.int()?;
    let _process = fields.text()?;
    let _endpoint = fields.optional(|endpoint| Ok((endpoint.text()?, endpoint.0.try_get_u16()?)))?;
    let _tags = fields.structs(pair)?;
    let task_offset = |task: &mut FlexibleReader| Ok((task.text()?, task.int()?, task.0.try_get_i64()?));
    let _offsets = (fields.structs(task_offset)?, fields.structs(task_offset)?);
    let active = fields.nested(active_tasks)?;
    let _target = fields.nested(active_tasks)?;
    let _is_classic = fields.0.try_get_i8()?;

    let mut assignment = Vec::new();
    for (subtopology, partitions) in active {
        for topic in inputs.get(&subtopology).into_iter().flatten() {
            assignment.extend(partitions.iter().map(|&partition| (topic.clone(), partition)));
        }
    }
    assignment.sort();
    Ok(Member { id, client_id, host: host.trim_start_matches('/').to_owned(), assignment })
}

fn active_tasks(fields: &mut FlexibleReader) -> Result<Vec<(String, Vec<i32>)>> {
    let tasks = |tasks: &mut FlexibleReader| Ok((tasks.text()?, tasks.list(FlexibleReader::int)?));
    let active = fields.structs(tasks)?;
    let _standby = fields.structs(tasks)?;
    let _warming_up = fields.structs(tasks)?;
    Ok(active)
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use kafka_protocol::protocol::Decodable;

    use super::super::raw_requests::RawReply;
    use super::*;

    #[test]
    fn a_reply_that_is_cut_short_or_claims_too_much_is_an_error() {
        let read = |bytes: &[u8]| RawReply::<StreamsGroup>::decode(&mut Bytes::copy_from_slice(bytes), 0);
        let whole = b"\0\0\0\0\x02\0\0\0\x02g\x06Empty\0\0\0\x01\0\0\0\x01\xff\x01\0\0\0\0\x01\x07\x02ab";
        let group = read(whole).unwrap().0.remove(0);
        assert_eq!((group.name.as_str(), group.state.as_str(), group.members.len()), ("g", "Empty", 0));
        assert!((0..whole.len()).all(|length| read(&whole[..length]).is_err()));
        assert!(read(b"\0\0\0\0\xff\xff\xff\x7f").is_err());
    }
}
