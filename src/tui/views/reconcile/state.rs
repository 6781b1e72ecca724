//! What a reconcile has found, and the task that finds it.

use crate::records::aggregate::count::group::value_in_words;
use crate::records::aggregate::reconcile::row::{ReconciledId, RecordPlace};
use crate::records::aggregate::reconcile::{Reconcile, Reconciled};
use crate::tui::prelude::*;

/// A reconcile's figures, and the rows that are listed.
pub struct Listed(pub Reconciled, pub Vec<ReconciledId>);

impl Listed {
    pub fn of(mut reconciled: Reconciled) -> Result<Self, Problem> {
        let rows = reconciled.take_rows().collect::<Result<_, _>>()?;
        Ok(Self(reconciled, rows))
    }
}

impl Scan for Reconcile {
    type Sum = Listed;
    async fn scan(self, mut cx: ScanContext<Listed>) -> Result<(Listed, ReadSummary), Problem> {
        cx.answer(self, |reconciled, _| Listed::of(reconciled)).await
    }
}

impl ListItem for ReconciledId {
    const SORTS: &[Sort<Self>] = &[
        Sort::ascending("OUTCOME", |left, right| left.outcome.cmp(&right.outcome)),
        Sort::ascending("TIME", |left, right| left.source.millis.cmp(&right.source.millis)),
        Sort::descending("DELAY", |left, right| left.delay().cmp(&right.delay())),
    ];

    fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.id().bytes)
    }

    fn filtered_text(&self) -> Cow<'_, str> {
        format!("{} {}", value_in_words(Some(self.id())), self.outcome_in_words()).into()
    }
}

/// One reconcile, while it runs and afterwards.
pub struct ReconcileView {
    pub question: Reconcile,
    pub scan: RunningScan<Listed>,
    pub reconciled: Option<Reconciled>,
    pub list: List<ReconciledId>,
    pub marks: BTreeSet<RecordPlace>,
}

impl ReconcileView {
    pub fn new(question: Reconcile, effects: &mut Effects) -> Self {
        let scan = RunningScan::start(question.clone(), effects);
        Self { question, scan, reconciled: None, list: List::default(), marks: BTreeSet::new() }
    }
}
