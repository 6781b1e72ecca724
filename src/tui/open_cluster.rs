//! Opening a cluster for the terminal UI, and letting go of it.

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::state::{ClusterInfo, Destination, MessageLevel};
use crate::config::{CliOverrides, ClusterEntry, SavedCluster, Settings};
use crate::demo::{self, Demo};
use crate::engine::Engine;
use crate::model::Problem;
use crate::projection::CommitListener;

/// A cluster, and the tasks that run for it.
pub struct OpenCluster {
    pub engine: Engine,
    pub commits: CommitListener,
    tasks: JoinSet<()>,
    pub demo: Option<Demo>,
    /// The config file's clusters.
    pub listed: Vec<ClusterEntry>,
    saved: Option<SavedCluster>,
}

impl OpenCluster {
    /// It blocks, since a password may come from a command. Nothing is asked of the cluster yet.
    pub fn open(destination: Destination, cluster: &ClusterInfo, runtime: &Handle) -> Result<Self, Problem> {
        let mut demo = None;
        let mut saved = None;
        let settings = match destination {
            Destination::Launched => cluster.overrides.resolve()?,
            Destination::Named(name) => cluster.overrides_for(&name).resolve()?,
            Destination::Demo => demo_settings(demo.insert(runtime.block_on(demo::start())?), &cluster.overrides)?,
            Destination::Added(settings, place) => {
                saved = Some(place);
                *settings
            }
        };
        let engine = Engine::new(settings, runtime)?;
        if demo.is_none() {
            engine.keep_storing_names();
        }
        let listed = cluster.overrides.clusters()?;
        Ok(Self { commits: engine.commits(), engine, tasks: JoinSet::new(), demo, listed, saved })
    }

    /// What the user should hear on arriving.
    pub fn remarks(&self, cluster: &ClusterInfo) -> Vec<(MessageLevel, String)> {
        let warnings = self.engine.warnings().iter().map(|warning| warning.message.clone());
        let color = cluster.color.as_ref().filter(|color| cluster.display.color(color).is_none()).map(|color| {
            format!("This cluster's color, `{color}`, is not one. Write \"#rrggbb\", or a name such as \"magenta\".")
        });
        let saved = self.saved.as_ref().map(|saved| (saved.path.display(), &saved.password_variable));
        let saved = saved.map(|(path, variable)| match variable {
            Some(name) => (MessageLevel::Warning, format!("Set {name} before the next run: {path} lacks the password")),
            None => (MessageLevel::Plain, format!("Saved in {path}")),
        });
        warnings.chain(color).map(|words| (MessageLevel::Warning, words)).chain(saved).collect()
    }

    pub fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(task);
    }

    /// Stops everything. Closing a reader can hang while a name is being resolved, so that has a thread to itself.
    pub async fn close(mut self) {
        self.tasks.shutdown().await;
        // A sync outlives the task that began it.
        self.engine.indexes().topics.keys().for_each(|topic| self.engine.cancel_sync(topic));
        tokio::task::spawn_blocking(move || drop(self));
    }
}

/// The user's looks and tuning apply, but nothing that was meant for a real cluster.
fn demo_settings(demo: &Demo, own: &CliOverrides) -> Result<Settings, Problem> {
    let overrides = CliOverrides {
        bootstrap: Some(demo.bootstrap()),
        registry: Some(demo.registry_url()),
        connect: Some(demo.connect_url()),
        metrics_url: Some(demo.metrics_url()),
        writable: own.writable,
        config_file: own.config_file.clone(),
        data_dir: own.data_dir.clone(),
        ..CliOverrides::default()
    };
    let mut settings = overrides.resolve()?;
    // No cluster of the user's is asked whether it is this one.
    settings.connection.protection = Default::default();
    Ok(Settings { cluster_name: "demo".to_owned(), ..settings })
}
