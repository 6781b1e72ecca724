//! Giving the files to another klane, and taking in another's. What comes in only fills what this store did not see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_64;

use super::{CHANGES, FORGOTTEN, HistoryError, HistoryStore, LAST_SEEN, STALLS, TierFile, frames, open, writer};
use crate::cluster::history::last_seen::LastSeen;
use crate::cluster::history::series::without_overlaps;
use crate::cluster::history::{ClusterChange, Period, RecordedStalls, TimeSpan};
use crate::config::create_private_dir;
use crate::model::Problem;

/// Holds the checksums of the files that have been taken in.
const ABSORBED: &str = "absorbed";
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// In one file that comes in.
const MAX_FIGURES: usize = 16_000_000;
const MAX_CHANGES: usize = 1_000_000;
/// From 1970 to the end of 9999.
const CALENDAR: TimeSpan = TimeSpan { from: 0, to: 253_402_300_800_000 };

/// The XXH3 of each file, by name.
pub type Checksums = BTreeMap<String, u64>;

/// By name: each file's size, and when it last changed.
pub type FileList = BTreeMap<String, (u64, SystemTime)>;

/// State and changes come before the periods, which say that a time was watched; and the recent before the old.
pub fn by_urgency(name: &str) -> (bool, Reverse<i64>) {
    let (tier, start) = name.split_once('.').unwrap_or((CHANGES.name, ""));
    (tier != CHANGES.name, Reverse(start.parse().unwrap_or(i64::MAX)))
}

/// A name from outside must not lead out of the folder, nor to its lock or format.
fn is_plain(name: &str) -> bool {
    let (word, number) = name.split_once('.').unwrap_or((name, "0"));
    let is_word = (1..=20).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_word
        && word != "lock"
        && number.len() <= 20
        && number.parse().is_ok_and(|start| (0..CALENDAR.to).contains(&start))
}

impl HistoryStore {
    /// The files that make up the history.
    pub fn shareable(&self) -> Result<FileList, Problem> {
        self.upgrade().map_err(|error| self.problem(&error))?;
        let (files, _) = self.list().map_err(|error| self.problem(&error.into()))?;
        let states = [LAST_SEEN, STALLS, FORGOTTEN].map(|name| self.folder.join(name));
        let listed = files.into_iter().map(|file| file.path).chain(states).filter_map(|path| {
            let metadata = path.metadata().ok()?;
            Some((path.file_name()?.to_str()?.to_owned(), (metadata.len(), metadata.modified().ok()?)))
        });
        Ok(listed.collect())
    }

    /// `None` if it has gone since it was listed.
    pub fn content(&self, name: &str) -> Result<Option<Vec<u8>>, Problem> {
        match fs::read(self.folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| self.problem(&error.into())),
        }
    }

    /// Those of another's files that it neither has nor has taken in, the most urgent first.
    pub fn lacking(&self, offered: &Checksums) -> Result<Vec<String>, Problem> {
        let absorbed: Checksums =
            self.upgrade().and_then(|()| self.load(ABSORBED)).map_err(|error| self.problem(&error))?;
        let holds = |name: &str, sum| self.content(name).ok().flatten().is_some_and(|own| xxh3_64(&own) == sum);
        let is_new = |name: &String, sum: u64| is_plain(name) && absorbed.get(name) != Some(&sum) && !holds(name, sum);
        let mut names =
            Vec::from_iter(offered.iter().filter(|file| is_new(file.0, *file.1)).map(|file| file.0.clone()));
        names.sort_by_key(|name| by_urgency(name));
        Ok(names)
    }

    /// Takes in some of the `offered` files, which are of this `format`. Doing it twice changes nothing.
    pub fn absorb(
        &self,
        (format, offered): (usize, &Checksums),
        files: &[(String, Vec<u8>)],
        budget: u64,
        now_ms: i64,
    ) -> Result<(), Problem> {
        let incoming = Self::at(self.folder.with_extension("incoming"), self.chain);
        let absorb = || {
            self.stored_version()?;
            let lock = self.lock(LOCK_TIMEOUT)?.ok_or_else(|| io::Error::other("another klane holds its lock"))?;
            self.migrate()?;
            let _ = fs::remove_dir_all(&incoming.folder);
            create_private_dir(&incoming.folder)?;
            incoming.mark(format)?;
            for (name, content) in files.iter().filter(|(name, _)| is_plain(name)) {
                fs::write(incoming.folder.join(name), content)?;
            }
            incoming.migrate()?;
            for file in incoming.list()?.0 {
                if *file.tier == CHANGES { self.absorb_changes(&file) } else { self.absorb_periods(&file) }?;
            }
            self.absorb_state(&incoming, writer::lease(&lock, now_ms).1)?;
            fs::remove_dir_all(&incoming.folder)?;

            let mut absorbed: Checksums = self.load(ABSORBED)?;
            absorbed.extend(files.iter().map(|(name, content)| (name.clone(), xxh3_64(content))));
            absorbed.retain(|name, _| offered.contains_key(name));
            self.save(ABSORBED, &absorbed)?;
            self.downsample(budget, now_ms)
        };
        absorb().map_err(|error| self.problem(&error))
    }

    fn absorb_periods(&self, tier_file: &TierFile) -> Result<(), HistoryError> {
        let file = File::open(&tier_file.path)?;
        let within = tier_file.span();
        let watched: Vec<TimeSpan> =
            self.gather(within, |own| frames::frames(own).map(|frame| frame.span).collect())?;
        let blanks = within.less(watched);
        let mut periods = Vec::<Period>::new();
        let mut figures = 0;
        for packed in frames::periods(&file, within) {
            let parts = Vec::from_iter(blanks.iter().filter_map(|blank| blank.shared_with(packed.span)));
            let Some(period) = (!parts.is_empty()).then(|| packed.unpack()) else { continue };
            figures += period.figures.len().max(1) * parts.len();
            if figures > MAX_FIGURES {
                break;
            }
            periods.extend(parts.into_iter().map(|part| period.cut_to(part)));
        }
        if periods.is_empty() {
            return Ok(());
        }
        if let Some(own) = open(&self.path_of(tier_file.tier, tier_file.start))? {
            periods.extend(frames::periods(&own, TimeSpan::ALWAYS).map(frames::PackedPeriod::unpack));
        }
        without_overlaps(&mut periods, |period| period.span);
        Ok(self.replace_periods(&self.name_of(tier_file.tier, tier_file.start), &periods)?)
    }

    /// Two klanes notice one change at different moments, so it is known by what it says and by spans that overlap.
    fn absorb_changes(&self, tier_file: &TierFile) -> Result<(), HistoryError> {
        let file = File::open(&tier_file.path)?;
        let forgotten = self.load::<Option<i64>>(FORGOTTEN)?;
        let is_kept = |change: &ClusterChange| {
            0 <= change.after && change.after <= change.at && change.at < CALENDAR.to && Some(change.at) >= forgotten
        };
        let mut changes = Vec::from_iter(changes_in(&file, TimeSpan::ALWAYS).take(MAX_CHANGES).filter(is_kept));
        let Some(span) = ClusterChange::span_of_all(&changes) else { return Ok(()) };
        let mut own: HashMap<String, Vec<ClusterChange>> = HashMap::new();
        for tier_file in self.list()?.0.iter().filter(|tier_file| *tier_file.tier == CHANGES) {
            changes_in(&File::open(&tier_file.path)?, span)
                .for_each(|change| own.entry(change.name.clone()).or_default().push(change));
        }
        changes.retain(|new| !own.get(&new.name).is_some_and(|own| own.iter().any(|own| own.is_also(new))));
        let Some(span) = ClusterChange::span_of_all(&changes) else { return Ok(()) };

        // A file that a kill has torn would hide what is put after its end.
        let mut bytes = Vec::new();
        let path = self.path_of(&CHANGES, tier_file.start);
        frames::push_json(&mut bytes, frames::JSON, span, &changes)?;
        if path.exists() {
            bytes.extend(fs::read(path)?);
        }
        Ok(self.replace(&self.name_of(&CHANGES, tier_file.start), &bytes)?)
    }

    /// A klane that is recording has the last look and the stalls in memory, and fresher.
    fn absorb_state(&self, incoming: &Self, is_recorded: bool) -> Result<(), HistoryError> {
        if let Some(theirs) = incoming.load::<Option<i64>>(FORGOTTEN)? {
            self.save(FORGOTTEN, &self.load::<Option<i64>>(FORGOTTEN)?.max(Some(theirs)))?;
        }
        if let Some(theirs) = incoming.load::<Option<LastSeen>>(LAST_SEEN)?.filter(|_| !is_recorded) {
            let mut last_seen: LastSeen = self.load(LAST_SEEN)?;
            last_seen.catch_up(theirs);
            self.save(LAST_SEEN, &last_seen)?;
        }
        if let Some(theirs) = incoming.load::<Option<RecordedStalls>>(STALLS)?.filter(|_| !is_recorded) {
            let mut stalls: RecordedStalls = self.load(STALLS)?;
            stalls.join(theirs);
            self.save(STALLS, &stalls)?;
        }
        Ok(())
    }
}

fn changes_in(file: &File, span: TimeSpan) -> impl Iterator<Item = ClusterChange> {
    let frames = frames::frames(file).filter(move |frame| frame.span.shared_with(span).is_some());
    frames.filter_map(|frame| frame.json::<Vec<ClusterChange>>()).flatten()
}
