//! Opening a cluster for the terminal UI, and letting go of it.

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::state::Site;
use crate::config::{Choices, Settings};
use crate::demo::{self, Demo};
use crate::engine::Engine;
use crate::model::Problem;
use crate::projection::Commits;

#[derive(Debug)]
pub enum Destination {
    /// What the command line names.
    Launched,
    /// A cluster of the config file, or the one that klane was started on.
    Named(String),
    Demo,
}

/// A cluster, and all that runs for it besides reads and tails.
pub struct Link {
    pub engine: Engine,
    pub commits: Commits,
    errands: JoinSet<()>,
    pub demo: Option<Demo>,
}

impl Link {
    /// It blocks, since a password may come from a command. Nothing is asked of the cluster yet.
    pub fn open(destination: Destination, site: &Site, runtime: &Handle) -> Result<Self, Problem> {
        let (settings, demo) = match destination {
            Destination::Launched => (site.choices.resolve()?, None),
            Destination::Named(name) => (site.choices_for(&name).resolve()?, None),
            Destination::Demo => {
                let demo = runtime.block_on(demo::start())?;
                (demo_settings(&demo, &site.choices)?, Some(demo))
            }
        };
        let engine = Engine::new(settings, runtime)?;
        Ok(Self { commits: engine.commits(), engine, errands: JoinSet::new(), demo })
    }

    pub fn spawn(&mut self, errand: impl Future<Output = ()> + Send + 'static) {
        while self.errands.try_join_next().is_some() {}
        self.errands.spawn(errand);
    }

    /// Stops everything. Closing a reader can hang while a name is being resolved, so that has a thread to itself.
    pub async fn close(mut self) {
        self.errands.shutdown().await;
        tokio::task::spawn_blocking(move || drop(self));
    }
}

/// The user's looks and tuning apply, but nothing that was meant for a real cluster.
fn demo_settings(demo: &Demo, own: &Choices) -> Result<Settings, Problem> {
    let choices = Choices {
        bootstrap: Some(demo.bootstrap()),
        config_file: own.config_file.clone(),
        data_dir: own.data_dir.clone(),
        ..Choices::default()
    };
    Ok(Settings { cluster_name: "demo".to_owned(), ..choices.resolve()? })
}
