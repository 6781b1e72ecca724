//! The records around a commit.

use std::sync::Arc;

use crate::diagnosis::{self, COMPARED, Examination};
use crate::engine::Engine;
use crate::model::{ErrorCode, Gap, Problem, Record};
use crate::payload::Formats;
use crate::query::Query;
use crate::records::{
    IndexUse, Order, ReadDeadline, ReadEvent, ReadJob, ReadRequest, ReadStart, ReadSummary, Selection,
};

const MOST_AHEAD: usize = 5_000;
const MOST_BYTES: usize = 16_000_000;

/// One partition of one group.
#[derive(Clone, Debug)]
pub struct GroupPartition {
    pub group: String,
    pub topic: Arc<str>,
    pub partition: i32,
}

/// The record at a group's commit, with those around it.
#[derive(Clone, Debug)]
pub struct Blockage {
    pub committed: i64,
    /// `None` if a consumer would get no record there.
    pub examination: Option<Examination>,
    /// There are unread records beyond those that were examined.
    pub is_limited: bool,
    pub gaps: Vec<Gap>,
}

/// `bound` is a comparison of `@offset`.
pub(super) fn selection(topic: &str, partition: i32, bound: &str) -> Result<Selection, Problem> {
    let query = Some(Arc::new(Query::parse(&format!("@offset{bound}"), 0)?));
    let topics = vec![topic.to_owned()];
    let partitions = [partition].into();
    Ok(Selection {
        topics,
        partitions,
        query,
        index: IndexUse::Never,
        ends_at_open_transaction: true,
        ..Selection::default()
    })
}

pub(super) async fn drain(mut job: ReadJob, mut take: impl FnMut(Vec<Arc<Record>>)) -> Result<ReadSummary, Problem> {
    while let Some(event) = job.next().await {
        match event {
            ReadEvent::Records(records) => take(records),
            ReadEvent::Progress(_) => {}
            ReadEvent::Done(summary) => return Ok(summary),
            ReadEvent::Failed(problem) => return Err(problem),
        }
    }
    Err(Problem::new(ErrorCode::Internal, "the read ended with no summary", "This is a fault in klane."))
}

impl Engine {
    async fn page(
        &self,
        selection: Selection,
        order: Order,
        most: usize,
    ) -> Result<(Vec<Arc<Record>>, ReadSummary), Problem> {
        let limit = Some(most);
        let byte_limit = Some(MOST_BYTES);
        let request =
            ReadRequest { selection, order, start: ReadStart::Edge, limit, byte_limit, deadline: ReadDeadline::Page };
        let mut all = Vec::new();
        let summary = drain(self.0.records.read(request), |records| all.extend(records)).await?;
        Ok((all, summary))
    }

    pub(super) async fn records_from(
        &self,
        topic: &str,
        partition: i32,
        offset: i64,
        most: usize,
    ) -> Result<(Vec<Arc<Record>>, ReadSummary), Problem> {
        self.page(selection(topic, partition, &format!(">={offset}"))?, Order::Oldest, most).await
    }

    /// The record at this commit, held against those before it, and the odd ones among those after it.
    pub async fn blockage(&self, topic: Arc<str>, partition: i32, committed: i64) -> Result<Blockage, Problem> {
        let earlier = selection(&topic, partition, &format!("<{committed}"))?;
        let ((mut before, of_before), (unread, summary)) = tokio::try_join!(
            self.page(earlier, Order::Newest, COMPARED),
            self.records_from(&topic, partition, committed, MOST_AHEAD + 1)
        )?;
        if let Some(gap) = summary.gaps.first().filter(|_| unread.is_empty()) {
            let cause = format!("the record at the commit could not be read: {gap}");
            let next_step = "`klane lag GROUP` needs no right to read records.";
            return Err(Problem::new(gap.reason.error_code(), cause, next_step));
        }
        before.reverse();
        let engine = self.clone();
        let examine =
            move || diagnosis::examine(&before, &unread, &engine.waiting_decoder(&topic, &Formats::default()));
        let examination = self.0.records.off_thread(examine).await?;
        let is_limited = summary.limited && summary.next.is_some();
        Ok(Blockage { committed, examination, is_limited, gaps: [of_before.gaps, summary.gaps].concat() })
    }
}

impl Blockage {
    pub const NOTHING: &str = "nothing waits there but transaction markers, or records of aborted or open transactions";

    /// What was found after the first record.
    pub fn forecast(&self, examination: &Examination) -> String {
        let Examination { odd_ahead, read_ahead, .. } = examination;
        let rest = if self.is_limited { "; the rest were not read" } else { "" };
        match (odd_ahead, read_ahead) {
            (_, 0) => format!("no record was read after it{rest}"),
            (0, _) => format!("nothing odd in the next {read_ahead}{rest}"),
            _ => format!("{odd_ahead} more malformed or odd in the next {read_ahead}{rest}"),
        }
    }
}
