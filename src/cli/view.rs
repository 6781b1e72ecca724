//! The flags that choose where the terminal UI opens.

use clap::Args;

use crate::config::user_state::places::{Place, RecordPosition, RecordsPlace};
use crate::engine::json::request::time_bounds;
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem, time};

#[derive(Args, Default, PartialEq, Eq)]
#[command(next_help_heading = "Where the terminal UI opens")]
pub struct ViewFlags {
    /// Open the records of these topics, newest first
    #[arg(short, long, value_name = "TOPICS")]
    topic: Option<String>,
    /// Open this group's members and lag
    #[arg(short, long, conflicts_with = "topic")]
    group: Option<String>,
    /// Only the records that match
    #[arg(short, long, requires = "topic")]
    query: Option<String>,
    /// Only this partition; repeatable
    #[arg(short, long = "partition", requires = "topic", value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(i32).range(0..))]
    partitions: Vec<i32>,
    /// From this time on, such as -15m, 14:13, yesterday, 2024-05-01T12:30Z or an epoch time
    #[arg(long, requires = "topic", value_name = "TIME", allow_hyphen_values = true)]
    since: Option<String>,
    /// Before this time
    #[arg(long, requires = "topic", value_name = "TIME", allow_hyphen_values = true)]
    until: Option<String>,
    /// Oldest first
    #[arg(long, requires = "topic")]
    oldest: bool,
    /// Begin at PARTITION@OFFSET, or at a time
    #[arg(long, requires = "topic", value_name = "PLACE", allow_hyphen_values = true)]
    at: Option<String>,
    /// Open the first record
    #[arg(long, requires = "topic")]
    inspect: bool,
    /// Follow new records
    #[arg(short, long, requires = "topic", conflicts_with_all = ["since", "until", "oldest", "at", "inspect"])]
    follow: bool,
    /// Select this topic on Home
    #[arg(long, value_name = "TOPIC")]
    select: Option<String>,
    /// Open a view by its `:` command, such as brokers or 'changed 03:00'; repeatable
    #[arg(long, value_name = "COMMAND")]
    open: Vec<String>,
}

impl ViewFlags {
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }

    pub fn place(self) -> Result<Option<Place>, Problem> {
        if !self.is_given() {
            return Ok(None);
        }
        let records = self.topic.as_deref().map(|topics| self.records(topics)).transpose()?;
        let lines = self.open.iter().map(|line| line.trim_start_matches([':', ' ']).to_owned()).collect();
        Ok(Some(Place { selected: self.select, group: self.group, records, lines }))
    }

    fn records(&self, topics: &str) -> Result<RecordsPlace, Problem> {
        let (since, until) = time_bounds("--", self.since.as_deref(), self.until.as_deref())?;
        let spot = self.at.as_ref().and_then(|text| text.split_once('@'));
        let at = match spot.filter(|(partition, _)| partition.parse::<i64>().is_ok()) {
            None => {
                let time = self.at.as_ref().map(|text| time::parse_time(text, time::now_ms())).transpose();
                let named = |problem: Problem| Problem { cause: format!("--at: {}", problem.cause), ..problem };
                time.map_err(named)?.map(RecordPosition::Time)
            }
            Some((partition, offset)) => {
                let spot = partition.parse().ok().zip(offset.parse().ok()).filter(|&(id, at)| id >= 0 && at >= 0);
                let (partition, offset) = spot.ok_or_else(|| {
                    let next_step = "Write them like 3@1200.";
                    Problem::new(ErrorCode::Usage, "--at: that is not a partition and an offset", next_step)
                })?;
                Some(RecordPosition::Offset { partition, offset })
            }
        };
        Ok(RecordsPlace {
            topics: topic_list(topics),
            query: self.query.clone().filter(|query| !query.trim().is_empty()),
            partitions: self.partitions.iter().copied().collect(),
            since,
            until,
            oldest: self.oldest,
            follow: self.follow,
            at,
            inspect: self.inspect,
        })
    }
}
