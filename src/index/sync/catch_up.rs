//! Brings one topic's index up to the logs' ends, from wherever it stands.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::reader::{MissingRanges, SyncReader};
use super::throttle::SyncThrottle;
use super::{Indexer, checks, notice};
use crate::config::index::ReadRate;
use crate::index::store::{IndexError, IndexIdentity, IndexSnapshot, IndexWriter, Policy, RewritePolicy};
use crate::model::{ErrorCode, Gap, GapReason, Problem, Warning, time};
use crate::payload::{Decoder, Formats};
use crate::records::{PlannedLog, ReadPlan, Scanner, Selection, topics};

/// Which index to bring up to date, and how.
#[derive(Clone, Debug, Default)]
pub struct SyncRequest {
    pub topic: String,
    /// `None` keeps the one that the index has.
    pub policy: Option<Policy>,
    pub formats: Formats,
    /// `None` leaves it to the config file.
    pub max_rate: Option<ReadRate>,
    /// Reads the whole topic again.
    pub rebuild: bool,
}

/// What a sync did.
#[derive(Clone, Debug, Default)]
pub struct SyncReport {
    pub added: u64,
    /// In the index now.
    pub records: u64,
    pub bytes: u64,
    pub took: Duration,
    pub cancelled: bool,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<Warning>,
}

/// A sync ends on an error of the index or on any other.
enum SyncError {
    Index(IndexError),
    Other(Problem),
}

impl From<IndexError> for SyncError {
    fn from(error: IndexError) -> Self {
        Self::Index(error)
    }
}

impl From<Problem> for SyncError {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

/// Takes a sync off the list of those that run, however it ends.
struct RunningGuard<'a>(&'a Indexer, &'a str);

impl Drop for RunningGuard<'_> {
    fn drop(&mut self) {
        self.0.running.lock().remove(self.1);
    }
}

impl Indexer {
    /// Creates the index if there is none.
    pub fn sync(&self, request: &SyncRequest) -> Result<SyncReport, Problem> {
        self.sync_at(request, SyncThrottle::new(request.max_rate.or(self.context.config.max_rate), None))
    }

    pub(super) fn sync_at(&self, request: &SyncRequest, throttle: SyncThrottle) -> Result<SyncReport, Problem> {
        let outcome = self.try_sync(request, Arc::new(throttle)).map_err(|error| match error {
            SyncError::Index(error) => error.problem(&request.topic),
            SyncError::Other(problem) => problem,
        });
        let failure = match &outcome {
            Ok(report) => report.gaps.iter().find(|gap| gap.reason != GapReason::Cancelled).map(|gap| {
                Problem::new(gap.reason.error_code(), format!("the last sync missed {gap}"), "The next tries again.")
            }),
            Err(problem) => Some(problem.clone()).filter(|problem| problem.code != ErrorCode::IndexBusy),
        };
        let mut failures = self.failures.lock();
        failures.remove(request.topic.as_str());
        failures.extend(failure.map(|failure| (request.topic.as_str().into(), failure)));
        outcome
    }

    fn try_sync(&self, request: &SyncRequest, throttle: Arc<SyncThrottle>) -> Result<SyncReport, SyncError> {
        let began = Instant::now();
        let context = &self.context;
        let name = request.topic.as_str();
        request.policy.iter().try_for_each(Policy::check)?;
        let (cluster_id, found) =
            context.records.runtime.block_on(topics::resolve(&context.records.client, &[name.into()]))?;
        let Some(topic) = found.into_iter().find(|topic| *topic.name == *name) else {
            return Err(
                Problem::new(ErrorCode::Usage, format!("`{name}` is not one topic"), "Give its exact name.").into()
            );
        };
        let decoder = context.records.decoders.for_reading(name, &request.formats);
        // A schema that cannot be had now would pass for other settings, and cost the whole index.
        context.records.decoders.check_schemas(decoder.formats())?;
        let identity = context.identity(&context.cluster_key(cluster_id.as_deref()), name, topic.id, &request.formats);

        let store = context.index_folder.store(&identity.cluster_id, name);
        let upgraded = if request.rebuild { None } else { context.upgrade(&store, &identity, &request.formats)? };
        let writer =
            if throttle.is_background() { IndexWriter::new(&store, Duration::ZERO) } else { self.take_writer(&store) }?;
        self.running.lock().insert(topic.name.clone(), throttle.clone());
        let _running = RunningGuard(self, name);
        let warnings = Mutex::new(Vec::from_iter(upgraded));
        let sync =
            SyncRun { indexer: self, request, identity, decoder, writer: &writer, throttle: &throttle, warnings };
        let gaps = sync.run()?;
        Ok(SyncReport {
            added: throttle.added.load(Relaxed),
            records: writer.latest()?.records(),
            bytes: store.bytes(),
            took: began.elapsed(),
            cancelled: throttle.meter.is_cancelled(),
            gaps,
            warnings: std::mem::take(&mut sync.warnings.lock()),
        })
    }
}

struct SyncRun<'a> {
    indexer: &'a Indexer,
    request: &'a SyncRequest,
    identity: IndexIdentity,
    decoder: Arc<Decoder>,
    writer: &'a IndexWriter,
    throttle: &'a SyncThrottle,
    warnings: Mutex<Vec<Warning>>,
}

impl SyncRun<'_> {
    fn run(&self) -> Result<Vec<Gap>, SyncError> {
        let context = &self.indexer.context;
        let writer = self.writer;
        let policy = self.open()?.manifest.policy.clone();
        context.remember(&self.identity.cluster_id);
        let whole = Selection {
            topics: vec![self.request.topic.clone()],
            formats: self.request.formats.clone(),
            ..Selection::default()
        };
        let kept = Selection { since: policy.oldest_millis(time::now_ms()), ..whole.clone() };
        let plan = Arc::new(
            context.records.runtime.block_on(context.records.plan_after_elections(&kept, &self.throttle.meter))?,
        );
        if plan.topics.iter().any(|topic| topic.id.0 != self.identity.topic_id) {
            return Err(self.made_again());
        }
        plan.transaction_warning().into_iter().for_each(|warning| self.warn(warning));
        self.check(&mut Scanner::new(context.records.clone(), whole.clone(), plan.clone(), Arc::default()), &policy)?;

        let missing = self.missing(&plan, &policy)?;
        let reader = SyncReader {
            records: &context.records,
            selection: &whole,
            plan: &plan,
            decoder: &self.decoder,
            policy: &policy,
            writer,
            throttle: self.throttle,
            warn: &|warning| warning.into_iter().for_each(|warning| self.warn(warning)),
            after_commit: &|| self.make_room(RewritePolicy::Lazy),
        };
        let mut gaps = reader.run(missing)?;
        gaps.extend(plan.logs.iter().filter_map(|log| Some(log.id.gap(None, log.extent.as_ref().err()?))));
        if self.throttle.added.load(Relaxed) > 0
            && !self.throttle.meter.is_cancelled()
            && !context.records.runtime.block_on(plan.replaced_since(&context.records.client)).is_empty()
        {
            return Err(self.made_again());
        }
        self.make_room(if self.request.policy.is_some() { RewritePolicy::Eager } else { RewritePolicy::Lazy })?;
        if gaps.is_empty() && writer.latest()?.state().damage.is_some() {
            writer.note(|state| state.damage = None)?;
        }
        Ok(gaps)
    }

    fn made_again(&self) -> SyncError {
        let cause = format!("the topic `{}` was made again during the sync", self.request.topic);
        Problem::new(ErrorCode::Deleted, cause, "Sync it again.").into()
    }

    fn warn(&self, warning: Warning) {
        let mut warnings = self.warnings.lock();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    fn start_anew(&self, policy: &Policy, why: Option<&str>) -> Result<(), IndexError> {
        why.iter().for_each(|why| {
            self.warn(notice(format!("the index of `{}` {why}, so it is built again", self.request.topic)))
        });
        self.writer.start_anew(self.identity.clone(), policy.clone())
    }

    /// An index of the right identity and policy, whatever was there.
    fn open(&self) -> Result<Arc<IndexSnapshot>, IndexError> {
        let store = self.writer.store();
        let asked = self.request.policy.as_ref();
        match store.manifest() {
            Ok(manifest) => match manifest.identity.mismatch(&self.identity) {
                // Another klane has built it anew with its own settings, and only the user may undo that.
                Some(_) if self.throttle.is_background() && manifest.identity.is_same_log(&self.identity) => {
                    return Err(IndexError::Locked);
                }
                why if why.is_some() || self.request.rebuild => {
                    self.start_anew(asked.unwrap_or(&manifest.policy), why)?
                }
                _ => asked
                    .filter(|&asked| *asked != manifest.policy)
                    .map_or(Ok(()), |policy| store.set_policy(policy))?,
            },
            Err(IndexError::Absent) if self.throttle.is_background() => return Err(IndexError::Absent),
            Err(error @ (IndexError::Absent | IndexError::Damaged(_))) => {
                let why = matches!(error, IndexError::Damaged(_)).then(|| format!("{error}, and its policy is lost"));
                self.start_anew(&asked.cloned().unwrap_or_default(), why.as_deref())?;
            }
            Err(error) => return Err(error),
        }
        if !self.throttle.is_background() {
            store.note_use();
        }
        self.writer.open()
    }

    /// Takes out of the index whatever must be read again.
    fn check(&self, scanner: &mut Scanner, policy: &Policy) -> Result<(), IndexError> {
        let writer = self.writer;
        let topic = &self.writer.store().topic;
        let compacted = self.indexer.context.is_compacted(topic);
        let snapshot = writer.latest()?;
        let records = &self.indexer.context.records;
        let epochs = checks::epochs(records, &scanner.plan(), 0, &snapshot);
        let is_cut = epochs.is_cut || checks::has_other_anchor(scanner, 0, &snapshot, &self.decoder);
        let has_lost_records = !is_cut
            && !snapshot.state().compacted
            && compacted != Some(true)
            && (!self.throttle.is_background() || !self.indexer.verified.lock().contains(topic))
            && checks::has_lost_records(scanner, 0, &snapshot, Vec::new());
        if is_cut {
            self.start_anew(policy, Some("has records that Kafka's log no longer has"))?;
        } else {
            let is_first = self.indexer.verified.lock().insert(topic.clone());
            if is_first {
                writer.verify(snapshot.segments())?;
            }
            if is_first || !self.throttle.is_background() {
                writer.discard(&checks::decodable_now(scanner, &snapshot, &self.decoder))?;
            }
            writer.discard_outdated()?;
        }
        let plan = scanner.plan();
        let regained = !self.throttle.is_background() && self.indexer.has_room_for_evicted(&*writer.latest()?);
        let snapshot = writer.note(|state| {
            state.logs.extend(extents(&plan, |log| log.extent.as_ref().ok().map(|extent| extent.start..extent.end)));
            // A mark vouches for all that is indexed, so that of a log which could not be checked stays.
            let checked = plan.logs.iter().filter(|log| is_cut || !epochs.unchecked.contains(&log.id.partition));
            state.marks.extend(checked.filter_map(|log| Some((log.id.partition, log.mark()?))));
            state.synced_ms = Some(time::now_ms());
            state.compacted |= compacted == Some(true) || has_lost_records;
            if regained {
                state.floors.clear();
            }
        })?;
        if let Some(what) = &snapshot.state().damage {
            self.warn(notice(format!("the index of `{topic}` was damaged ({what}), so what it lost is read again")));
        }
        Ok(())
    }

    /// Trims what has expired or is not wanted, and gives what is wanted and missing.
    fn missing(&self, plan: &ReadPlan, policy: &Policy) -> Result<Vec<MissingRanges>, IndexError> {
        let mut wanted = extents(plan, |log| log.extent.as_ref().ok().map(|extent| extent.wanted.clone()));
        policy.limit_records(&mut wanted);
        self.writer.trim(&wanted.iter().map(|(&partition, log)| (partition, log.start)).collect())?;
        let snapshot = self.writer.latest()?;
        let ranges = |(place, log): (usize, &PlannedLog)| {
            let partition = log.id.partition;
            let floors = &snapshot.state().floors;
            let wanted = wanted.get(&partition)?;
            let holes = snapshot
                .holes(partition, wanted.start.max(floors.get(&partition).map_or(0, |floor| *floor))..wanted.end);
            (!holes.is_empty()).then(|| (place, holes.into()))
        };
        Ok(plan.logs.iter().enumerate().filter_map(ranges).collect())
    }

    fn make_room(&self, rewrite: RewritePolicy) -> Result<(), IndexError> {
        match self.writer.tidy(rewrite, &|| self.throttle.proceed()) {
            Ok(()) | Err(IndexError::Cancelled) => {}
            Err(error) => return Err(error),
        }
        self.indexer.keep_budget(Some(self.writer)).into_iter().for_each(|warning| self.warn(warning));
        Ok(())
    }
}

fn extents(plan: &ReadPlan, of: impl Fn(&PlannedLog) -> Option<Range<i64>>) -> BTreeMap<i32, Range<i64>> {
    plan.logs.iter().filter_map(|log| Some((log.id.partition, of(log)?))).collect()
}
