//! Searches, and the index that speeds them.

use tokio::runtime::Handle;

use super::Engine;
use crate::config::Settings;
use crate::records::{Job, ReadRequest, Records, Selection};

pub(super) struct Indexing {}

impl Indexing {
    pub fn new(_: &Settings, _: &Records, _: std::sync::Arc<crate::projection::Projection>, _: &Handle) -> Self {
        Self {}
    }
}

impl Engine {
    /// A page or a search, in order.
    pub fn read(&self, request: ReadRequest) -> Job {
        self.0.records.read(request)
    }

    /// Gives no records: the count is the summary's `records`, and `matched` in the progress until then.
    pub fn count(&self, selection: Selection) -> Job {
        self.0.records.count(selection)
    }
}
