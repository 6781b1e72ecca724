//! What is fixed while one cluster is open.

use std::path::PathBuf;

use super::bad_command;
use crate::config::{CliOverrides, ClusterEntry, Settings, Tuning};
use crate::model::Problem;
use crate::tui::content::Decoders;
use crate::tui::keys::Keymap;
use crate::tui::style::{Display, Glyphs};

/// The settings that the views need.
pub struct Setup {
    pub cluster_name: String,
    pub demo: bool,
    pub cluster: ClusterInfo,
    pub tuning: Tuning,
    pub keymap: Keymap,
    pub glyphs: &'static Glyphs,
    /// Where the user's themes are.
    pub config_dir: PathBuf,
    pub theme_names: Vec<String>,
    pub decoders: Box<Decoders>,
}

/// Which cluster this is, and which others there are.
#[derive(Clone, Default)]
pub struct ClusterInfo {
    /// As on the command line.
    pub overrides: CliOverrides,
    /// The name of the cluster that those choices led to.
    pub launched: Option<String>,
    /// The config file's clusters, when it was last read.
    pub listed: Vec<ClusterEntry>,
    /// No cluster has been chosen yet.
    pub is_unchosen: bool,
    pub production: bool,
    /// Changes are allowed, whether from the start or by unlocking.
    pub writable: bool,
    pub is_unlocked: bool,
    pub forbids_unlock: bool,
    pub is_in_tmux: bool,
    /// As the user wrote it.
    pub color: Option<String>,
    pub display: Display,
}

impl ClusterInfo {
    /// A cluster can turn out to be a protected one only when it has answered.
    pub fn follow(&mut self, settings: Option<&Settings>) {
        let protection = settings.map(|settings| &settings.connection.protection);
        self.production = settings.is_some_and(Settings::is_production);
        self.writable = settings.is_some_and(Settings::allows_changes);
        self.is_unlocked = protection.is_some_and(|protection| protection.is_unlocked());
        self.forbids_unlock = protection.is_some_and(|protection| protection.in_force().forbids_unlock);
    }

    /// The command line's flags, and any password among them, belong to the cluster that klane was started on.
    pub fn overrides_for(&self, name: &str) -> CliOverrides {
        if self.launched.as_deref() == Some(name) { self.overrides.clone() } else { self.overrides.of_cluster(name) }
    }
}

pub fn no_cluster() -> Problem {
    bad_command("No cluster is chosen", "Choose one with :ctx, or add one with :connect.")
}
