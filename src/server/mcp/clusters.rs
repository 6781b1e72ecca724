//! Which clusters a client may read.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::OnceCell;

use super::tool::Tool;
use crate::config::{CliOverrides, Settings};
use crate::engine::Engine;
use crate::model::{ErrorCode, Problem, off_thread};

/// The clusters that a client may name.
pub struct AllowedClusters {
    by_name: BTreeMap<String, Cluster>,
    default: Option<String>,
}

struct Cluster {
    overrides: CliOverrides,
    production: bool,
    /// Kept, since a secret may come from a command that is slow or asks the user.
    settings: OnceCell<Settings>,
}

pub fn tool() -> Tool {
    let description = "List the clusters that the other tools can read, and which one they use by default. \
        It asks no broker.";
    Tool::of_clusters(description)
}

impl AllowedClusters {
    /// The cluster that the flags name, or else all those of the config file. `default` is what the flags resolve to.
    pub fn new(overrides: &CliOverrides, default: Option<Settings>) -> Result<Self, Problem> {
        let mut by_name = BTreeMap::new();
        for entry in if overrides.names_no_cluster() { overrides.clusters()? } else { Vec::new() } {
            let overrides = overrides.of_cluster(&entry.name);
            let production = entry.production;
            by_name.insert(entry.name, Cluster { overrides, production, settings: OnceCell::new() });
        }
        let default = default.map(|settings| {
            let name = settings.cluster_name.clone();
            let production = settings.is_production();
            by_name
                .insert(name.clone(), Cluster { overrides: overrides.clone(), production, settings: settings.into() });
            name
        });
        Ok(Self { by_name, default })
    }

    pub(super) fn rows(&self) -> Vec<Value> {
        let row = |(name, cluster): (&String, &Cluster)| {
            let production = cluster.production || cluster.settings.get().is_some_and(Settings::is_production);
            json!({"name": name, "default": self.default.as_ref() == Some(name), "production": production})
        };
        self.by_name.iter().map(row).collect()
    }

    pub(super) fn choose<'a>(&'a self, name: Option<&'a str>) -> Result<&'a str, Problem> {
        let overrides =
            || format!("Give `cluster` as one of: {}.", Vec::from_iter(self.by_name.keys().cloned()).join(", "));
        match name.or(self.default.as_deref()) {
            Some(name) if self.by_name.contains_key(name) => Ok(name),
            Some(name) => Err(Problem::new(ErrorCode::NotFound, format!("there is no cluster `{name}`"), overrides())),
            None => {
                Err(Problem::new(ErrorCode::Usage, "there are several clusters, and none is the default", overrides()))
            }
        }
    }

    /// Of a name that was chosen.
    pub(super) async fn visit(&self, name: &str) -> Result<(ClusterHandle, Engine), Problem> {
        let Cluster { overrides, settings, .. } = &self.by_name[name];
        let overrides = overrides.clone();
        let settings = settings.get_or_try_init(|| off_thread(move || overrides.resolve())).await?;
        let settings = Settings { writable: false, ..settings.clone() };
        let engine = off_thread(move || Engine::new(settings, &Handle::current())).await?;
        Ok((ClusterHandle(Some(engine.clone())), engine))
    }
}

/// Holds one call's engine, so as to be the last that does.
pub struct ClusterHandle(Option<Engine>);

impl Drop for ClusterHandle {
    /// Closing its readers can block, which must not happen on a thread that serves calls.
    fn drop(&mut self) {
        let engine = self.0.take();
        tokio::task::spawn_blocking(move || drop(engine));
    }
}
