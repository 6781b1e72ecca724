//! One handle per cluster: snapshots and requests. Every front end is a thin layer over it.

pub mod changes;
mod connect;
pub mod decoding;
pub mod diagnosis;
pub mod doctor;
pub mod history;
pub mod index;
pub mod json;
mod names;
mod produce_path;
mod recognition;
mod resend;
pub mod sample;
pub mod share;
mod tables;
mod throttles;
pub mod trace;

use std::sync::{Arc, Once};

use arc_swap::ArcSwap;
use futures_util::future::OptionFuture;
use tokio::runtime::Handle;

use crate::cluster::history::RecordedStalls;
pub use crate::cluster::lanes::LaneNeeds;
use crate::cluster::lanes::{Lanes, SubjectsLane};
use crate::config::Settings;
use crate::connect::{ConnectClient, ConnectClients};
use crate::kafka::{Client, ClientSettings};
use crate::model::{Problem, Warning};
use crate::payload::export::ExportWriter;
use crate::projection::{CommitListener, LaneId, Projection, Snapshot};
use crate::records::{Decoders, ReadJob, Records, Selection, Tail, TailRequest};

/// Cheap to clone. No method waits for Kafka unless it is `async`, and all may be called from any thread.
#[derive(Clone)]
pub struct Engine(Arc<Parts>);

struct Parts {
    settings: Settings,
    warnings: Vec<Warning>,
    client: Arc<Client>,
    projection: Arc<Projection>,
    lanes: Lanes,
    connect: ConnectClients,
    records: Records,
    decoders: Arc<Decoders>,
    indexing: index::IndexServices,
    stalls: ArcSwap<RecordedStalls>,
    sharing: share::ShareState,
    probing: Once,
    runtime: Handle,
}

impl Engine {
    /// Checks the settings. It connects to nothing until something is asked of it.
    pub fn new(settings: Settings, runtime: &Handle) -> Result<Self, Problem> {
        let (client_settings, mut warnings) = ClientSettings::new(&settings.connection)?;
        let client_settings = Arc::new(client_settings);
        let client = Arc::new(Client::new(client_settings.clone(), settings.tuning.request_timeout));
        let projection = Arc::new(Projection::default());
        let decoders = Arc::new(Decoders::new(&settings, projection.clone(), runtime)?);
        let tuning = &settings.tuning;
        let runtime = runtime.clone();
        let subjects = SubjectsLane::new(&decoders);
        let lanes =
            Lanes::new(Arc::new(client.in_background()), projection.clone(), subjects, tuning.clone(), runtime.clone());
        let records = Records::new(client.clone(), client_settings, decoders.clone(), &settings, runtime.clone());
        let connect = ConnectClient::all_of(&settings);
        let lanes = lanes.with_connect(connect.clone(), settings.connection.protection.clone());
        let indexing = index::IndexServices::new(&settings, &records, projection.clone(), &runtime);
        warnings.extend(indexing.enforce_masks());
        let stalls = ArcSwap::default();
        let sharing = share::ShareState::default();
        let probing = Once::new();
        let parts = Parts {
            settings,
            warnings,
            client,
            projection,
            lanes,
            connect,
            records,
            decoders,
            indexing,
            stalls,
            sharing,
            probing,
            runtime,
        };
        Ok(Self(Arc::new(parts)))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// About settings that were not used, and indexes that gave way to a masking rule.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// Keeps the projection fresh until the last clone of the engine is dropped.
    pub fn run_lanes(&self) {
        self.recognise_once_it_answers();
        self.keep_removing_throttles();
        self.0.lanes.run_connect();
        match self.attached_topic() {
            Some(topic) => self.follow(topic),
            None => self.run_own_lanes(),
        }
    }

    fn run_own_lanes(&self) {
        self.0.probing.call_once(|| self.keep_probing());
        self.0.lanes.run();
    }

    /// Reads, once, only the tables that are needed.
    pub async fn read_once(&self, need: LaneNeeds) -> Result<Snapshot, Problem> {
        let needs_connect = need.lanes().contains(&LaneId::Connect);
        let of_connect = OptionFuture::from(needs_connect.then(|| self.0.lanes.read_connect()));
        let of_kafka =
            async { if self.read_shared(&need).await { Ok(()) } else { self.0.lanes.read_once(need).await } };
        tokio::join!(of_kafka, of_connect).0?;
        Ok(self.snapshot())
    }

    /// Wakes every lane now.
    pub fn refresh(&self) {
        self.0.lanes.refresh();
    }

    pub fn snapshot(&self) -> Snapshot {
        self.0.projection.snapshot()
    }

    /// While it stays the same, so does whatever was made from a snapshot taken after it.
    pub fn commit_count(&self) -> u64 {
        self.0.projection.commit_count()
    }

    pub fn commits(&self) -> CommitListener {
        self.0.projection.commits()
    }

    /// These groups' offsets are read often for the next `interest_ttl`. Call it again while they stay on screen.
    pub fn look_at_groups(&self, names: impl IntoIterator<Item = Arc<str>>) {
        self.0.lanes.look_at_groups(names);
    }

    /// For a name that the topology lacks: whether it is missing or hidden from this user, with near misses.
    pub async fn why_no_topic(&self, name: &str) -> Problem {
        self.0.records.why_no_topic(name).await
    }

    /// Everything up to the end offsets at its start, in offset order within each partition.
    pub fn export(&self, selection: Selection) -> ReadJob {
        self.0.indexing.records.gather(selection)
    }

    /// The same in a layout, in pieces of whole lines. It is several times as fast as writing what `export` gives.
    pub fn export_lines(&self, selection: Selection, writer: Arc<ExportWriter>) -> ReadJob<Vec<u8>> {
        self.0.indexing.records.export_lines(selection, writer)
    }

    pub fn tail(&self, request: TailRequest) -> Tail {
        self.0.records.tail(request)
    }
}
