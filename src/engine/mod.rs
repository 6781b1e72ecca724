//! One handle per cluster: snapshots and requests. Every front end is a thin layer over it.

use std::sync::Arc;

use tokio::runtime::Handle;

use crate::codec::{Decoder, Formats};
use crate::config::Settings;
use crate::kafka::{Admin, ClientSettings};
use crate::lanes::{Lanes, Need};
use crate::model::{Problem, Warning};
use crate::projection::{Commits, Projection, Snapshot};
use crate::records::{Job, ReadRequest, Records, Selection, Tail, TailRequest};

/// Cheap to clone. No method waits for Kafka unless it is `async`, and all may be called from any thread.
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

struct Parts {
    settings: Settings,
    warnings: Vec<Warning>,
    projection: Arc<Projection>,
    lanes: Lanes,
    records: Records,
}

impl Engine {
    /// Checks the settings. It connects to nothing until something is asked of it.
    pub fn new(settings: Settings, runtime: &Handle) -> Result<Self, Problem> {
        let (client, warnings) = ClientSettings::new(&settings.connection)?;
        let client = Arc::new(client);
        let admin = Arc::new(Admin::new(client.clone(), settings.tuning.request_timeout));
        let projection = Arc::new(Projection::default());
        let lanes = Lanes::new(admin.clone(), projection.clone(), settings.tuning.clone(), runtime.clone());
        let records = Records::new(admin, client, settings.tuning.clone(), runtime.clone());
        Ok(Self(Arc::new(Parts { settings, warnings, projection, lanes, records })))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// About settings that were not used.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// Keeps the projection fresh until the last clone of the engine is dropped.
    pub fn run_lanes(&self) {
        self.0.lanes.run();
    }

    /// Reads, once, only the tables that are needed.
    pub async fn read_once(&self, need: Need) -> Result<Snapshot, Problem> {
        self.0.lanes.read_once(need).await?;
        Ok(self.snapshot())
    }

    /// Wakes every lane now.
    pub fn refresh(&self) {
        self.0.lanes.refresh();
    }

    pub fn snapshot(&self) -> Snapshot {
        self.0.projection.snapshot()
    }

    pub fn commits(&self) -> Commits {
        self.0.projection.commits()
    }

    /// These groups' offsets are read often for the next `interest_ttl`. Call it again while they stay on screen.
    pub fn look_at_groups(&self, names: impl IntoIterator<Item = Arc<str>>) {
        self.0.lanes.look_at_groups(names);
    }

    /// A page or a search, in order.
    pub fn read(&self, request: ReadRequest) -> Job {
        self.0.records.read(request)
    }

    /// Gives no records: the count is the summary's `records`, and `matched` in the progress until then.
    pub fn count(&self, selection: Selection) -> Job {
        self.0.records.count(selection)
    }

    /// Everything up to the end offsets at its start, in offset order within each partition.
    pub fn export(&self, selection: Selection) -> Job {
        self.0.records.export(selection)
    }

    pub fn tail(&self, request: TailRequest) -> Tail {
        self.0.records.tail(request)
    }

    /// The decoder that reads of this topic use. It never waits.
    pub fn decoder(&self, topic: &str, formats: &Formats) -> Arc<Decoder> {
        self.0.records.decoder(topic, formats)
    }
}
