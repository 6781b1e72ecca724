//! Makes history coarser with age, and sooner if it would outgrow its budget.

use std::fs::{self, File};
use std::io;

use super::{CHANGES, FORGOTTEN, HistoryError, HistoryStore, TIERS, Tier, TierFile, frames, open};
use crate::cluster::history::TimeSpan;
use crate::cluster::history::series::{Period, without_overlaps};
use crate::config::DRAFT_PREFIX;

impl HistoryStore {
    /// Call it with the lock held.
    pub(in crate::cluster::history) fn downsample(&self, budget: u64, now_ms: i64) -> Result<(), HistoryError> {
        loop {
            let (files, others) = self.list()?;
            let mut bytes: u64 = files.iter().map(|file| file.bytes).sum();
            for (name, size) in others {
                // What a kill left half written, and the raw samples of an older format.
                match name.starts_with(DRAFT_PREFIX) || name.starts_with(TIERS[0].name) {
                    true => fs::remove_file(self.folder.join(name))?,
                    false => bytes += size,
                }
            }
            let is_old = |file: &&TierFile| file.span().to.saturating_add(file.tier.keep_ms) < now_ms;
            let of = |tier: &'static Tier| files.iter().filter(move |file| file.tier == tier);
            // The tiers share the budget evenly, so neither the last hour nor the last month crowds out the other.
            let largest =
                TIERS.iter().chain([&CHANGES]).max_by_key(|tier| of(tier).map(|file| file.bytes).sum::<u64>());
            let in_excess = largest.filter(|_| bytes > budget).and_then(|tier| of(tier).next());
            match files.iter().find(is_old).or(in_excess) {
                Some(file) => self.retire(file)?,
                None => return Ok(()),
            }
        }
    }

    /// The piece goes only once what follows from it is safely on disk.
    fn retire(&self, tier_file: &TierFile) -> Result<(), HistoryError> {
        let file = File::open(&tier_file.path)?;
        if *tier_file.tier == CHANGES {
            let ends = frames::frames(&file).map(|frame| frame.span.to);
            self.save(FORGOTTEN, &ends.chain(self.load::<Option<i64>>(FORGOTTEN)?).max())?;
        } else if let Some(coarser) = TIERS.iter().skip_while(|tier| *tier != tier_file.tier).nth(1) {
            self.fold(&file, coarser, tier_file.start)?;
        }
        Ok(fs::remove_file(&tier_file.path)?)
    }

    fn fold(&self, finer: &File, tier: &Tier, start: i64) -> io::Result<()> {
        let name = self.name_of(tier, start - start.rem_euclid(tier.file_ms));
        let mut periods = Vec::new();
        frames::periods(finer, TimeSpan::ALWAYS).for_each(|period| period.unpack().add_to(&mut periods, tier.step_ms));
        if let Some(file) = open(&self.folder.join(&name))? {
            periods.extend(frames::periods(&file, TimeSpan::ALWAYS).map(frames::PackedPeriod::unpack));
        }
        without_overlaps(&mut periods, |period| period.span);
        let mut joined: Vec<Period> = Vec::new();
        periods.into_iter().for_each(|period| period.add_to(&mut joined, tier.step_ms));
        self.replace_periods(&name, &joined)
    }

    pub(super) fn replace_periods(&self, name: &str, periods: &[Period]) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut named = None;
        for period in periods {
            frames::push_period(&mut bytes, period, named.replace(&period.series))?;
        }
        self.replace(name, &bytes)
    }
}
