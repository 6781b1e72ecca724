//! Learning early which of the config file's clusters this is, so that its mark shows before any record is read.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use crate::projection::LaneId;

const PAUSE: Duration = Duration::from_millis(100);

impl Engine {
    pub(super) fn recognise_once_it_answers(&self) {
        if !self.settings().connection.protection.needs_id() {
            return;
        }
        let parts = Arc::downgrade(&self.0);
        self.0.runtime.spawn(async move {
            while let Some((client, projection)) =
                parts.upgrade().map(|parts| (parts.client.clone(), parts.projection.clone()))
            {
                if let Some(topology) = projection.topology.load_full() {
                    // A failure comes again, and is reported, at the first read or change.
                    let _ = client.recognise(&topology).await;
                    return projection.commit(LaneId::Subjects);
                }
                tokio::time::sleep(PAUSE).await;
            }
        });
    }
}
