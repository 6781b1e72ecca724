//! Plans that add records. The whole input is checked and encoded first, so that a bad line sends nothing.

mod draft;
mod input;
mod parts;
mod spool;

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use input::Layout;

use super::offsets::partitions_of;
use super::outbox::{Outbox, Parcel, parcels};
use super::{Changes, Item, Outline, Plan, Run, Step, Value, Verdict, Work, counted, off_thread, usage};
use crate::codec::Formats;
use crate::kafka::change::{Acks, Outgoing, partition_of_key};
use crate::model::{Header, Problem};
use crate::text;
use input::Draft;
use parts::Parts;
use spool::{Spool, Spooling};

/// Keyless records go to each partition in turn, this many at a time.
const KEYLESS_RUN: u64 = 100;

pub struct Produce {
    pub topic: String,
    /// It is read to its end while planning, on a thread that may block.
    pub input: Box<dyn Read + Send>,
    pub layout: Layout,
    /// For records that have none.
    pub key: Option<String>,
    /// A line has its key before this.
    pub key_separator: Option<String>,
    /// Every value is null, and each line is a key.
    pub tombstones: bool,
    /// Added after a record's own.
    pub headers: Vec<Header>,
    /// `auto` is the topic's format in the config file, or else its subject's latest schema, or else the bytes given.
    pub formats: Formats,
    pub partition: Option<i32>,
    /// A record that names its partition goes there, whatever its key.
    pub keep_partitions: bool,
    /// A record's own timestamp is not kept.
    pub now: bool,
    /// Records a second.
    pub rate: Option<u32>,
}

impl Produce {
    pub fn new(topic: &str, input: impl Read + Send + 'static, layout: Layout) -> Self {
        Self {
            topic: topic.to_owned(),
            input: Box::new(input),
            layout,
            key: None,
            key_separator: None,
            tombstones: false,
            headers: Vec::new(),
            formats: Formats::default(),
            partition: None,
            keep_partitions: false,
            now: false,
            rate: None,
        }
    }
}

/// `NAME=VALUE`. With no `=`, the value is null.
pub fn parse_header(text: &str) -> Header {
    match text.split_once('=') {
        Some((name, value)) => Header { name: name.into(), value: Some(value.into()) },
        None => Header { name: text.into(), value: None },
    }
}

struct Producing {
    spool: Arc<Spool>,
    /// The partition of each step, in order.
    partitions: Vec<i32>,
    rate: Option<u32>,
}

impl Changes {
    pub(super) async fn plan_produce(&self, produce: Produce) -> Result<Plan, Problem> {
        let topic = self.open_topic(&produce.topic).await?;
        partitions_of(&topic, produce.partition.as_slice())?;
        let changes = self.clone();
        let (outline, work) = off_thread(move || changes.prepare(produce, topic.partitions.len())).await?;
        self.plan_of(outline, work).await
    }

    fn prepare(&self, mut produce: Produce, width: usize) -> Result<(Outline, Producing), Problem> {
        let input = std::mem::replace(&mut produce.input, Box::new(std::io::empty()));
        let mut parts = Parts::new(self.decoders.clone(), &produce.topic, &produce.formats);
        let (mut spooling, mut counts) = (Spooling::new(&self.data_dir)?, BTreeMap::<i32, (i64, u64)>::new());
        let (mut total, mut tombstones, mut turn) = (0, 0, fastrand::u64(..width as u64) * KEYLESS_RUN);
        let layout = input::read(input, &produce, &mut parts, &mut |mut draft: Draft| {
            let partition = match (produce.partition, draft.partition, &draft.key) {
                (Some(partition), ..) => partition,
                (_, Some(own), _) if produce.keep_partitions && own as usize >= width => {
                    let cause = format!("`{}` has no partition {own}", produce.topic);
                    return Err(usage(cause, "Add partitions, or leave out --keep-partitions."));
                }
                (_, Some(own), _) if produce.keep_partitions => own,
                (.., Some(key)) => partition_of_key(key, width),
                // Records that shared a partition keep their order.
                (_, Some(own), None) => (own as usize % width) as i32,
                (_, None, None) => {
                    turn += 1;
                    ((turn - 1) / KEYLESS_RUN % width as u64) as i32
                }
            };
            draft.headers.extend_from_slice(&produce.headers);
            let millis = draft.millis.filter(|_| !produce.now).unwrap_or(-1);
            let record = Outgoing::new(draft.key.as_deref(), draft.value.as_deref(), &draft.headers, millis);
            let (count, bytes) = counts.entry(partition).or_default();
            (*count, *bytes) = (*count + 1, *bytes + record.body.len() as u64);
            (total, tombstones) = (total + 1_u64, tombstones + u64::from(draft.value.is_none()));
            spooling.add(partition, &record)
        })?;

        let topic = &produce.topic;
        let mut outline = Outline::new(format!("Produce {} to {topic}", counted(total, "record")), topic);
        outline.steps.extend(counts.iter().map(|(&partition, &(count, bytes))| {
            let item = Item::Records { topic: topic.clone(), partition };
            Step::new(item, Value::Absent, Value::Number(count)).noting(text::size(bytes))
        }));
        if layout == Layout::Records {
            let times = if produce.now { "" } else { ", with its own timestamp" };
            outline.notes.push(format!("Each line is read as a record in klane's JSON{times}."));
        }
        outline.notes.extend(parts.notes());
        if tombstones > 0 {
            let tombstones = counted(tombstones, "tombstone");
            outline.notes.push(format!("It holds {tombstones}; on a compacted topic each deletes its key's records."));
        }
        let (spool, partitions) = (spooling.finish()?.into(), counts.into_keys().collect());
        Ok((outline, Producing { spool, partitions, rate: produce.rate }))
    }
}

impl Work for Producing {
    fn run<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Vec<Verdict>, Problem>> {
        Box::pin(async move {
            let producer = run.writer.producer(Acks::All).await?;
            let (spool, partitions) = (self.spool.clone(), self.partitions.clone());
            let parcels = parcels(move |send| {
                spool.replay(|partition, record| {
                    partitions.binary_search(&partition).is_ok_and(|step| send(Parcel { step, record, from: (0, 0) }))
                })
            });
            Ok(Outbox::new(run, &producer, None).await.deliver(parcels, self.rate).await)
        })
    }
}
