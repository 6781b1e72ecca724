//! On bytes that Kafka's own code wrote; `lab/WriteBatches.java` makes them.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::BufMut;

use super::{Batch, BatchError, Decompressor};
use crate::kafka::fetch::check;
use crate::kafka::{LogBytes, parse_fetch_reply};
use crate::model::{Header, Record, Timestamp, TimestampKind};

/// Each with its format, codec and kind of timestamp.
fn samples() -> Vec<([&'static str; 3], Vec<u8>)> {
    let sample = |line: &'static str| {
        let [format, codec, times, bytes] = Vec::from_iter(line.split(' ')).try_into().unwrap();
        ([format, codec, times], BASE64_STANDARD.decode(bytes).unwrap())
    };
    include_str!("../../../tests/fixtures/batches.txt").lines().map(sample).collect()
}

fn sample(name: [&str; 3]) -> Vec<u8> {
    samples().into_iter().find(|(own, _)| *own == name).unwrap().1
}

fn records_of(batch: Batch) -> Result<Vec<Record>, BatchError> {
    Ok(Decompressor::default().records(batch)?.iter().map(|record| record.view(&"t".into(), 0).to_record()).collect())
}

fn read(log: &[u8]) -> Result<Vec<Record>, BatchError> {
    let batches = Batch::all_in(log).map(|batch| records_of(batch?.verify()?));
    Ok(batches.collect::<Result<Vec<_>, _>>()?.concat())
}

/// A batch of format 2 with another payload, and a length and a checksum to match.
fn with_payload(batch: &[u8], payload: &[u8]) -> Vec<u8> {
    let mut batch = [&batch[..61], payload].concat();
    let length = batch.len() as u32 - 12;
    let checksum = crc32c::crc32c(&batch[21..]);
    (&mut batch[8..]).put_u32(length);
    (&mut batch[17..]).put_u32(checksum);
    batch
}

#[test]
fn every_format_and_codec_gives_the_same_records() {
    assert_eq!(samples().len(), 22);
    for ([format, codec, times], log) in samples() {
        let record = |offset, millis, key: Option<&str>, value: Option<String>| {
            let timestamp = match (format, times) {
                ("0", _) => None,
                (_, "CreateTime") => Some(Timestamp { millis, kind: TimestampKind::Create }),
                _ => Some(Timestamp { millis: 9_000, kind: TimestampKind::LogAppend }),
            };
            let (key, value) = (key.map(Into::into), value.map(Into::into));
            Record { topic: "t".into(), partition: 0, offset, timestamp, key, value, headers: vec![], masked: None }
        };
        let mut expected = [
            record(100, 2_000, Some("key"), Some("order ".repeat(20))),
            record(101, 1_000, None, Some(String::new())),
            record(105, 3_000, Some("gone"), None),
        ];
        if format == "2" {
            expected[0].headers =
                vec![Header { name: "a\0b".into(), value: Some("1".into()) }, Header { name: "n".into(), value: None }];
        }
        assert_eq!(read(&log).unwrap(), expected, "{format} {codec} {times}");
    }
}

#[test]
fn lz4_blocks_may_be_linked_and_carry_checksums() {
    use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = (0..150_000).map(|_| random.u8(..)).collect();
    let plain = [noise[..40_000].repeat(5), noise].concat();
    let frame = FrameInfo::new().block_mode(BlockMode::Linked).block_size(BlockSize::Max64KB);
    let frame = frame.block_checksums(true).content_checksum(true).content_size(Some(plain.len() as u64));
    let mut encoder = FrameEncoder::with_frame_info(frame, Vec::new());
    encoder.write_all(&plain).unwrap();
    let log = with_payload(&sample(["2", "lz4", "CreateTime"]), &encoder.finish().unwrap());
    let mut decompressor = Decompressor::default();
    let body = decompressor.decompress(Batch::all_in(&log).next().unwrap().unwrap()).unwrap();
    assert!(decompressor.bytes(&body) == plain);
}

#[test]
fn an_lz4_block_takes_the_room_that_it_needs_and_not_what_it_declares() {
    use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};
    let decompressed = |plain: &[u8], limit| {
        let mut encoder = FrameEncoder::with_frame_info(FrameInfo::new().block_size(BlockSize::Max4MB), Vec::new());
        encoder.write_all(plain).unwrap();
        let log = with_payload(&sample(["2", "lz4", "CreateTime"]), &encoder.finish().unwrap());
        let mut decompressor = Decompressor::with_limit(limit);
        let body = decompressor.decompress(Batch::all_in(&log).next().unwrap().unwrap()).unwrap();
        decompressor.bytes(&body).to_vec()
    };
    let orders = String::from_iter((0..2_000).map(|number| format!("order {number}, "))).into_bytes();
    assert!(decompressed(&orders, 200_000) == orders);
    let zeros = vec![0; 1_000_000];
    assert!(decompressed(&zeros, 5_000_000) == zeros);
}

#[test]
fn a_batch_that_inflates_past_the_limit_is_refused() {
    let claim = [0xff, 0xff, 0xff, 0xff, 0x07];
    assert_eq!(read(&with_payload(&sample(["2", "snappy", "CreateTime"]), &claim)), Err(BatchError::TooLarge));
}

/// As a reader does: it fetches from where each reply ends. Gives the records, and the offsets that are damaged.
fn fetch_all(batches: &[Vec<u8>], ends: &[i64]) -> (Vec<Record>, Vec<i64>) {
    let mut records = Vec::new();
    let mut damaged = Vec::new();
    let mut from = 100;
    let high_watermark = ends[ends.len() - 1];
    while from < high_watermark {
        let first = ends.partition_point(|&end| end <= from);
        let log = LogBytes { batches: batches[first..].concat().into(), high_watermark, ..LogBytes::default() };
        let checked = check(log, from, true);
        let found = checked.batches.iter().flat_map(|batch| records_of(batch.batch().unwrap()).unwrap());
        records.extend(found.filter(|record| record.offset >= from));
        let next = checked.damage.map_or(checked.reached, |(_, end)| end);
        damaged.extend(checked.reached..next.min(high_watermark));
        from = next;
    }
    (records, damaged)
}

#[test]
fn whichever_byte_of_a_batch_changes_no_record_is_wrong_or_missed_in_silence() {
    let at = |offset: i64| [&offset.to_be_bytes(), &sample(["2", "none", "CreateTime"])[8..]].concat();
    let sound = [100, 106, 112].map(at);
    let ends = [106, 112, 118];
    let (expected, _) = fetch_all(&sound, &ends);
    assert_eq!(expected.len(), 9);
    for (place, bit) in (0..sound[1].len()).flat_map(|place| [0x01, 0x08, 0x80].map(|bit| (place, bit))) {
        let mut batches = sound.clone();
        batches[1][place] ^= bit;
        let (records, damaged) = fetch_all(&batches, &ends);
        let (lost, kept): (Vec<_>, Vec<_>) = expected.iter().cloned().partition(|it| damaged.contains(&it.offset));
        assert_eq!(records, kept, "byte {place}, bit {bit:#x}");
        assert!(
            lost.iter().all(|record| (106..112).contains(&record.offset)),
            "byte {place}, bit {bit:#x}: {damaged:?}"
        );
    }
}

#[test]
fn fuzz_record_batches() {
    let logs = Vec::from_iter(samples().into_iter().map(|(_, log)| log));
    crate::fuzz::run(&logs, |log| {
        // With no checksum in the way, so that the changes reach the parsers.
        let parsed = Vec::from_iter(Batch::all_in(log).map(|batch| records_of(batch?)));
        assert!(parsed.iter().flatten().all(|records| records.is_sorted_by_key(|record| record.offset)));
        let checked =
            check(LogBytes { batches: log.to_vec().into(), high_watermark: 106, ..LogBytes::default() }, 100, true);
        assert!(checked.reached >= 100 && checked.damage.is_none_or(|(_, end)| end > checked.reached));
        !parsed.is_empty() && parsed.iter().all(Result::is_ok)
    });
}

#[test]
fn fuzz_fetch_replies() {
    use kafka_protocol::messages::fetch_response::{AbortedTransaction, FetchableTopicResponse, PartitionData};
    use kafka_protocol::protocol::Encodable;
    let log = sample(["2", "lz4", "CreateTime"]);
    let aborted = AbortedTransaction::default().with_producer_id(7.into()).with_first_offset(90);
    let partition = PartitionData::default().with_aborted_transactions(Some(vec![aborted])).with_high_watermark(106);
    let topic =
        FetchableTopicResponse::default().with_partitions(vec![partition.with_records(Some(log.clone().into()))]);
    let reply = kafka_protocol::messages::FetchResponse::default().with_responses(vec![topic]);
    let encoded = Vec::from_iter((4..=11).map(|version| {
        let mut bytes = vec![version as u8];
        reply.encode(&mut bytes, version).unwrap();
        let parsed =
            parse_fetch_reply(bytes[1..].to_vec().into(), version).unwrap().1.partitions.remove(0).outcome.unwrap();
        assert_eq!((&parsed.batches[..], parsed.high_watermark, &parsed.aborted[..]), (&log[..], 106, &[(90, 7)][..]));
        bytes
    }));
    crate::fuzz::run(&encoded, |input| {
        input
            .split_first()
            .and_then(|(&version, body)| parse_fetch_reply(body.to_vec().into(), version.into()))
            .is_some()
    });
}
