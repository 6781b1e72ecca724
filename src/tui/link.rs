//! Opening a cluster for the terminal UI, and letting go of it.

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::state::{Site, Tone};
use crate::config::{CliOverrides, ClusterEntry, Saved, Settings};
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
    /// One that has just been saved. Its settings hold the password, which the file may not.
    Added(Box<Settings>, Saved),
}

/// A cluster, and all that runs for it besides reads and tails.
pub struct Link {
    pub engine: Engine,
    pub commits: Commits,
    errands: JoinSet<()>,
    pub demo: Option<Demo>,
    /// The config file's clusters.
    pub listed: Vec<ClusterEntry>,
    saved: Option<Saved>,
}

impl Link {
    /// It blocks, since a password may come from a command. Nothing is asked of the cluster yet.
    pub fn open(destination: Destination, site: &Site, runtime: &Handle) -> Result<Self, Problem> {
        let mut demo = None;
        let mut saved = None;
        let settings = match destination {
            Destination::Launched => site.choices.resolve()?,
            Destination::Named(name) => site.choices_for(&name).resolve()?,
            Destination::Demo => demo_settings(demo.insert(runtime.block_on(demo::start())?), &site.choices)?,
            Destination::Added(settings, place) => {
                saved = Some(place);
                *settings
            }
        };
        let engine = Engine::new(settings, runtime)?;
        let listed = site.choices.clusters()?;
        Ok(Self { commits: engine.commits(), engine, errands: JoinSet::new(), demo, listed, saved })
    }

    /// What the user should hear on arriving.
    pub fn remarks(&self, site: &Site) -> Vec<(Tone, String)> {
        let warnings = self.engine.warnings().iter().map(|warning| warning.message.clone());
        let color = site.color.as_ref().filter(|color| site.display.color(color).is_none()).map(|color| {
            format!("This cluster's color, `{color}`, is not one. Write \"#rrggbb\", or a name such as \"magenta\".")
        });
        let saved = self.saved.as_ref().map(|Saved { path, password_variable }| match password_variable {
            Some(name) => {
                (Tone::Warning, format!("Set {name} before the next run: {} lacks the password", path.display()))
            }
            None => (Tone::Plain, format!("Saved in {}", path.display())),
        });
        warnings.chain(color).map(|words| (Tone::Warning, words)).chain(saved).collect()
    }

    pub fn spawn(&mut self, errand: impl Future<Output = ()> + Send + 'static) {
        while self.errands.try_join_next().is_some() {}
        self.errands.spawn(errand);
    }

    /// Stops everything. Closing a reader can hang while a name is being resolved, so that has a thread to itself.
    pub async fn close(mut self) {
        self.errands.shutdown().await;
        // A sync outlives the errand that began it.
        self.engine.indexes().topics.keys().for_each(|topic| self.engine.cancel_sync(topic));
        tokio::task::spawn_blocking(move || drop(self));
    }
}

/// The user's looks and tuning apply, but nothing that was meant for a real cluster.
fn demo_settings(demo: &Demo, own: &CliOverrides) -> Result<Settings, Problem> {
    let choices = CliOverrides {
        bootstrap: Some(demo.bootstrap()),
        registry: Some(demo.registry_url()),
        metrics_url: Some(demo.metrics_url()),
        writable: own.writable,
        config_file: own.config_file.clone(),
        data_dir: own.data_dir.clone(),
        ..CliOverrides::default()
    };
    let mut settings = choices.resolve()?;
    // No cluster of the user's is asked whether it is this one.
    settings.connection.protection = Default::default();
    Ok(Settings { cluster_name: "demo".to_owned(), ..settings })
}
