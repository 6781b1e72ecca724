//! One log's wanted offsets, cut into pieces that are fetched in any order and handed on in order.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::Delivery;
use super::check::VerifiedBatch;
use super::sizing::Density;
use crate::kafka::batch::BatchError;

/// What a thread decompresses at a time stays in its cache.
const DELIVERY_BYTES: usize = 96_000;
/// Reading past this much costs less than a further request.
const BRIDGED_BYTES: usize = 32_000;

/// Ranges of offsets that rise and do not overlap.
#[derive(Clone, Debug, Default)]
pub struct OffsetRanges(Arc<[Range<i64>]>);

impl FromIterator<Range<i64>> for OffsetRanges {
    fn from_iter<I: IntoIterator<Item = Range<i64>>>(ranges: I) -> Self {
        Self(ranges.into_iter().filter(|range| !range.is_empty()).collect())
    }
}

impl OffsetRanges {
    pub fn all(&self) -> &[Range<i64>] {
        &self.0
    }

    /// The parts that lie within `bounds`.
    pub fn within(&self, bounds: Range<i64>) -> impl Iterator<Item = Range<i64>> + '_ {
        let ranges = &self.0[self.0.partition_point(|range| range.end <= bounds.start)..];
        let clipped = ranges.iter().map(move |range| range.start.max(bounds.start)..range.end.min(bounds.end));
        clipped.take_while(|range| !range.is_empty())
    }

    fn first_from(&self, offset: i64) -> Option<i64> {
        self.within(offset..i64::MAX).next().map(|range| range.start)
    }
}

/// The part of a broker's budget that a piece takes up.
#[derive(Clone, Copy, Debug)]
pub struct BudgetCharge {
    pub broker: i32,
    pub bytes: usize,
}

/// What has come of a piece so far.
pub enum PieceContent {
    /// With the number of its request.
    Asked(u64),
    Batches(VecDeque<VerifiedBatch>),
    Damaged(BatchError),
}

struct Piece {
    end: i64,
    content: PieceContent,
    charge: BudgetCharge,
}

/// The parts of one log that are fetched side by side, and delivered in order.
#[derive(Default)]
pub struct Pieces {
    wanted: OffsetRanges,
    /// Everything below it has been handed on.
    delivered: i64,
    /// By first offset. They do not overlap.
    pieces: BTreeMap<i64, Piece>,
    /// Every wanted offset below it is delivered or in a piece.
    covered: i64,
}

impl Pieces {
    pub fn new(wanted: OffsetRanges) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub fn wanted_end(&self) -> i64 {
        self.wanted.0.last().map_or(0, |range| range.end)
    }

    pub fn is_finished(&self) -> bool {
        self.delivered >= self.wanted_end()
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The first wanted offset that has not been asked for.
    pub fn first_missing(&mut self) -> Option<i64> {
        loop {
            self.covered = self.wanted.first_from(self.covered.max(self.delivered))?;
            match self.pieces.range(..=self.covered).next_back() {
                Some((_, piece)) if piece.end > self.covered => self.covered = piece.end,
                _ => return Some(self.covered),
            }
        }
    }

    /// Whether later pieces wait for offsets that must be asked for again.
    pub fn has_hole(&mut self) -> bool {
        self.first_missing().is_some_and(|offset| self.next_piece(offset) < i64::MAX)
    }

    pub fn holds(&self, offset: i64) -> bool {
        self.pieces.range(..=offset).next_back().is_some_and(|(_, piece)| piece.end > offset)
    }

    fn next_piece(&self, offset: i64) -> i64 {
        self.pieces.range(offset..).next().map_or(i64::MAX, |(&start, _)| start)
    }

    /// The offsets to ask for next, in about this many bytes. Wanted ranges that lie close together go as one.
    pub fn propose(&mut self, density: Density, bytes: usize) -> Option<Range<i64>> {
        let start = self.first_missing()?;
        let limit = start.saturating_add(density.offsets_in(bytes)).min(self.next_piece(start));
        let bridged = density.offsets_in(BRIDGED_BYTES.max(density.batch_bytes));
        let mut end = start;
        for range in self.wanted.within(start..limit) {
            if range.start - end > bridged {
                break;
            }
            end = range.end;
        }
        Some(start..end)
    }

    pub fn ask(&mut self, offsets: Range<i64>, request: u64, charge: BudgetCharge) {
        self.pieces.insert(offsets.start, Piece { end: offsets.end, content: PieceContent::Asked(request), charge });
    }

    /// Takes back the piece that a request was for. `None` if it is no longer awaited.
    pub fn withdraw(&mut self, start: i64, request: u64) -> Option<BudgetCharge> {
        self.pieces.get(&start).filter(|piece| matches!(piece.content, PieceContent::Asked(own) if own == request))?;
        self.covered = self.covered.min(start);
        self.pieces.remove(&start).map(|piece| piece.charge)
    }

    /// Keeps what came for these offsets, as far as no other piece stands for it. Says whether any was kept.
    pub fn fill(&mut self, offsets: Range<i64>, mut content: PieceContent, charge: BudgetCharge) -> bool {
        let end = offsets.end.min(self.next_piece(offsets.start));
        if let PieceContent::Batches(batches) = &mut content {
            batches
                .retain(|batch| self.wanted.within(batch.offsets.start..batch.offsets.end.min(end)).next().is_some());
        }
        offsets.start < end && self.pieces.insert(offsets.start, Piece { end, content, charge }).is_none()
    }

    /// Gives up the pieces from this offset on.
    pub fn discard_from(&mut self, offset: i64) -> Vec<BudgetCharge> {
        self.covered = self.covered.min(offset);
        self.pieces.split_off(&offset).into_values().map(|piece| piece.charge).collect()
    }

    /// What comes next in offset order, if it is here, and the charge of a piece that this finishes.
    pub fn deliver(&mut self) -> Option<(Delivery, Option<BudgetCharge>)> {
        let from = self.wanted.first_from(self.delivered);
        let mut entry = self.pieces.first_entry().filter(|entry| from.is_none_or(|from| *entry.key() <= from))?;
        let mut offsets = self.delivered.max(*entry.key())..entry.get().end;
        let delivery = match &mut entry.get_mut().content {
            PieceContent::Asked(_) => return None,
            PieceContent::Damaged(error) => Delivery::Damaged(offsets.clone(), *error),
            PieceContent::Batches(waiting) => {
                let mut batches = Vec::new();
                let mut bytes = 0;
                while let Some(batch) = waiting.pop_front_if(|_| bytes < DELIVERY_BYTES) {
                    bytes += batch.size();
                    batches.push(batch);
                }
                offsets.end = waiting.front().map_or(offsets.end, |next| next.offsets.start);
                Delivery::Batches(offsets.clone(), batches)
            }
        };
        self.delivered = offsets.end;
        Some((delivery, (offsets.end == entry.get().end).then(|| entry.remove().charge)))
    }
}
