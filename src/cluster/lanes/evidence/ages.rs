//! When each group's oldest unread record was written.
//!
//! Asking where a time falls in a log needs only Describe and moves no record, so the time is found by bisection. One
//! request narrows a commit in every partition of a broker, and each answer serves all the groups on that partition.
//! Behind a record that is stamped in the future, every time falls at that record, so there the record itself is read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures_util::future::join_all;

use super::{first_new_problem, locate};
use crate::cluster::history::RecordedStalls;
use crate::kafka::{Client, OffsetSpec, PartitionRef};
use crate::model::Problem;
use crate::projection::evidence::{Backlog, Evidence, StartTime, WriteTime};
use crate::projection::{Offsets, Topology};

const MAX_ROUNDS: usize = 16;
const MAX_PARTITIONS: usize = 2_000;
/// A time is known well enough when its bounds are this close, or within a fiftieth of its age.
const RESOLUTION_MS: i64 = 1000;
const SHARE_OF_AGE: i64 = 50;
const STRIDE: i64 = 16;
const MAX_RECORDS_READ: usize = 100;

/// The positions of all groups in one partition.
#[derive(Default)]
struct Bisection {
    /// Each with when it was read.
    positions: BTreeMap<i64, (i64, WriteTime)>,
}

/// By topic and partition.
type Searches = foldhash::HashMap<(Arc<str>, i32), Bisection>;

impl Bisection {
    /// For the position that is least well known.
    fn question(&self) -> Option<i64> {
        let open = self.positions.values().filter_map(|&(as_of, written)| question(as_of, written));
        open.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(millis, _)| millis)
    }

    /// `first` is the first offset with this timestamp or a later one.
    fn learn(&mut self, millis: i64, first: i64) {
        for (&position, (_, written)) in &mut self.positions {
            if position < first {
                written.before_ms = Some(written.before_ms.map_or(millis, |before| before.min(millis)));
            } else {
                written.from_ms = written.from_ms.max(Some(millis));
            }
        }
    }
}

/// The time to ask about, and how far apart the bounds on the age are, as a ratio.
fn question(as_of: i64, WriteTime { from_ms, before_ms }: WriteTime) -> Option<(i64, f64)> {
    let least = before_ms.map_or(0, |before| (as_of - before).max(0));
    let (age, ratio) = match from_ms.map(|from| as_of - from) {
        Some(most) if most - least <= RESOLUTION_MS.max(most / SHARE_OF_AGE) => return None,
        None if before_ms == Some(0) => return None,
        None => ((least * STRIDE).max(RESOLUTION_MS), f64::MAX),
        Some(most) if least == 0 => (RESOLUTION_MS, most as f64),
        Some(most) => ((least as f64 * most as f64).sqrt() as i64, most as f64 / least as f64),
    };
    Some(((as_of - age).max(0), ratio))
}

/// By group: the partitions in which it has lag.
pub type Backlogs = HashMap<Arc<str>, Arc<[Backlog]>>;

pub async fn find_write_times(
    client: &Client,
    topology: &Topology,
    offsets: &Offsets,
    before: &Evidence,
    history: &RecordedStalls,
) -> (Backlogs, Option<Problem>) {
    let mut groups: Vec<(Arc<str>, Vec<Backlog>)> = Vec::new();
    let mut most_lag = foldhash::HashMap::<(&Arc<str>, i32), u64>::default();
    for (name, group) in &offsets.groups {
        let earlier = before.backlogs.get(name).map_or(&[][..], Arc::as_ref);
        let stalls = history.of_group(name);
        let mut backlogs = Vec::with_capacity(group.partitions.iter().filter(|it| it.lag() > Some(0)).count());
        for unread in &group.partitions {
            let (Some(position), Some(lag @ 1..)) = (unread.position(), unread.lag()) else { continue };
            let (topic, partition, as_of_ms) = (&unread.topic, unread.partition, group.read_at_ms);
            let known = Backlog::among(earlier, topic, partition).filter(|backlog| backlog.position == position);
            let written = known.map(|backlog| backlog.written).unwrap_or_default();
            if question(as_of_ms, written).is_some() {
                let most = most_lag.entry((topic, partition)).or_default();
                *most = lag.max(*most);
            }
            let stood = stalls.since(topic, partition, position);
            let remembered = stood.map(|stood| StartTime { millis: stood.since_ms, is_exact: stood.is_exact });
            backlogs.push(Backlog { topic: topic.clone(), partition, position, as_of_ms, written, remembered });
        }
        groups.extend((!backlogs.is_empty()).then(|| (name.clone(), backlogs)));
    }
    let mut searches = searches(most_lag, &groups);
    let mut open = Vec::new();
    for ((topic, partition), search) in &mut searches {
        open.extend(locate(topology, topic, *partition).map(|located| (located, search)));
    }
    let error = narrow(client, open).await;
    bound_recent_records(client, topology, &mut searches).await;
    for backlog in groups.iter_mut().flat_map(|(_, backlogs)| backlogs) {
        if let Some(search) = searches.get(&(backlog.topic.clone(), backlog.partition)) {
            let (_, written) = search.positions[&backlog.position];
            // Nothing is older than the epoch but a record with no timestamp.
            backlog.written = if written.before_ms == Some(0) { WriteTime::default() } else { written };
        }
    }
    (groups.into_iter().map(|(name, backlogs)| (name, backlogs.into())).collect(), error)
}

/// Of the partitions that have a time to be found, those with the most lag.
fn searches(most_lag: foldhash::HashMap<(&Arc<str>, i32), u64>, groups: &[(Arc<str>, Vec<Backlog>)]) -> Searches {
    let mut ranked = Vec::from_iter(most_lag);
    ranked.sort_unstable_by_key(|(_, lag)| Reverse(*lag));
    let chosen = ranked.into_iter().take(MAX_PARTITIONS);
    let mut searches: Searches = chosen.map(|((topic, id), _)| ((topic.clone(), id), Bisection::default())).collect();
    for backlog in groups.iter().flat_map(|(_, backlogs)| backlogs) {
        if let Some(search) = searches.get_mut(&(backlog.topic.clone(), backlog.partition)) {
            search.positions.entry(backlog.position).or_insert((backlog.as_of_ms, backlog.written));
        }
    }
    searches
}

/// The positions that seem to have been written just now were, unless a record from the future lies before them.
async fn bound_recent_records(client: &Client, topology: &Topology, searches: &mut Searches) {
    let is_recent = |written: &WriteTime| written.before_ms.is_none() && written.from_ms.is_some();
    let mut asked = Vec::new();
    let mut questions = Vec::new();
    for ((topic, partition), search) in searches {
        let recent = search.positions.values().filter(|(_, written)| is_recent(written));
        if let Some((as_of, located)) = recent.map(|(as_of, _)| *as_of).max().zip(locate(topology, topic, *partition)) {
            questions.push((located, OffsetSpec::Time(as_of + RESOLUTION_MS)));
            asked.push((search, as_of + RESOLUTION_MS));
        }
    }
    let answers = client.each_log_offset(&questions).await;
    let mut hidden = Vec::new();
    for (((search, soon), (partition, _)), answer) in asked.into_iter().zip(&questions).zip(answers) {
        let Ok(first_of_future) = answer else { continue };
        for (&position, (_, written)) in search.positions.iter_mut().filter(|(_, (_, written))| is_recent(written)) {
            if position < first_of_future {
                written.before_ms = Some(soon);
            } else if position > first_of_future {
                *written = WriteTime::default();
                hidden.push((partition, position, written));
            }
        }
    }
    hidden.truncate(MAX_RECORDS_READ);
    let reading: Vec<_> =
        hidden.iter().map(|(partition, position, _)| client.timestamp_at(partition, *position)).collect();
    let times = join_all(reading).await;
    for ((.., written), millis) in hidden.into_iter().zip(times) {
        *written = WriteTime { from_ms: millis, before_ms: millis.map(|millis| millis.saturating_add(1)) };
    }
}

async fn narrow(client: &Client, mut open: Vec<(PartitionRef, &mut Bisection)>) -> Option<Problem> {
    let mut error = None;
    for _ in 0..MAX_ROUNDS {
        let mut asked = Vec::new();
        let mut questions = Vec::new();
        for (partition, search) in open {
            if let Some(millis) = search.question() {
                questions.push((partition.clone(), OffsetSpec::Time(millis)));
                asked.push((partition, search, millis));
            }
        }
        if asked.is_empty() {
            break;
        }
        let answers = client.each_log_offset(&questions).await;
        error = error.or(first_new_problem(&answers));
        open = Vec::new();
        for ((partition, search, millis), answer) in asked.into_iter().zip(answers) {
            if let Ok(first) = answer {
                search.learn(millis, first);
                open.push((partition, search));
            }
        }
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000_000;

    fn settle(log: &[i64], positions: &[i64]) -> (Bisection, usize) {
        let positions = positions.iter().map(|&position| (position, (NOW, WriteTime::default()))).collect();
        let mut search = Bisection { positions };
        let mut rounds = 0;
        while let Some(millis) = search.question() {
            search.learn(millis, log.iter().position(|&time| time >= millis).map_or(i64::MAX, |first| first as i64));
            rounds += 1;
            assert!(rounds < 200, "it does not settle");
        }
        (search, rounds)
    }

    #[test]
    fn any_age_is_bounded_closely_within_the_rounds_of_one_read() {
        for age in [1_001, 4_200, 720_000, 86_400_000, 7 * 86_400_000, 400 * 86_400_000] {
            let (search, rounds) = settle(&[NOW - age - 5, NOW - age, NOW], &[1]);
            let (_, WriteTime { from_ms: Some(from), before_ms: Some(before) }) = search.positions[&1] else {
                panic!()
            };
            assert!((from..before).contains(&(NOW - age)) && before - from <= (age / 45).max(1000), "{age}");
            assert!(rounds <= MAX_ROUNDS, "{age} took {rounds}");
        }
    }

    #[test]
    fn groups_on_one_partition_share_the_answers() {
        let log: Vec<i64> = (0..600).map(|second| NOW - 600_000 + second * 1000).collect();
        let (_, rounds) = settle(&log, &Vec::from_iter(0..100));
        assert!(rounds < 40, "{rounds}");
    }

    #[test]
    fn records_from_the_future_or_with_no_time_end_the_search() {
        assert_eq!(settle(&[NOW + 60_000], &[0]).0.positions[&0].1.before_ms, None);
        assert_eq!(settle(&[-1], &[0]).0.positions[&0].1, WriteTime { from_ms: None, before_ms: Some(0) });
    }
}
