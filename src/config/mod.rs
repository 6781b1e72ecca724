//! What did the user ask for? Flags, properties files and the config file, resolved into [`Settings`].

mod address;
mod command_line;
pub mod connect;
pub mod decoding;
mod file;
pub mod history;
pub mod index;
pub mod keys;
pub mod metrics;
mod new_cluster;
mod paths;
mod private_file;
mod properties;
pub mod protection;
mod resolve;
mod secret;
mod tuning;
pub mod user_state;
mod versioned_file;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

pub use address::Address;
pub use new_cluster::{NewCluster, SavedCluster};
pub use paths::Paths;
pub use private_file::{
    DRAFT_PREFIX, create_file, create_private_dir, lock_file, replace_file, replace_rebuildable_file,
};
pub use properties::{Properties, Property, PropertySource, is_secret};
pub use protection::Protection;
pub use resolve::{CliOverrides, ClusterEntry};
pub use secret::{Secret, command_output};
pub use tuning::{TimeSlack, Tuning};
pub use versioned_file::VersionedFile;

use crate::model::{Advice, ErrorCode, Problem};

/// Everything that one engine and its front end need, checked and ready to use.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The cluster's name in the config file, or its first bootstrap address.
    pub cluster_name: String,
    /// Whether it is one of the config file's clusters.
    pub is_listed: bool,
    /// Whether the flags or the config file allow changes. [`Self::allows_changes`] also knows of unlocking.
    pub writable: bool,
    /// The topic that the cluster's state is taken from, in place of lanes.
    pub attach: Option<Arc<str>>,
    /// As written; the front end knows the colours.
    pub color: Option<String>,
    /// Whether times are shown and typed in this host's zone instead of UTC.
    pub local_time: bool,
    pub connection: ConnectionSettings,
    /// Its Kafka Connect clusters, if any.
    pub connect: Vec<connect::ConnectSettings>,
    pub decoding: decoding::DecodingSettings,
    pub history: history::HistoryConfig,
    pub index: index::IndexConfig,
    pub metrics: metrics::MetricsUrls,
    pub tuning: Tuning,
    pub paths: Paths,
}

impl Settings {
    pub fn allows_changes(&self) -> bool {
        self.writable || self.connection.protection.is_unlocked()
    }

    /// As far as is known yet: the cluster may turn out to be one that another entry of the config file marks.
    pub fn is_production(&self) -> bool {
        self.connection.protection.in_force().production
    }
}

/// Which brokers to dial, and with which properties.
#[derive(Clone, Debug)]
pub struct ConnectionSettings {
    /// Never empty.
    pub bootstrap: Vec<Address>,
    /// Where to dial instead of an advertised address.
    pub broker_map: BTreeMap<Address, Address>,
    pub isolation: Isolation,
    pub properties: Properties,
    pub protection: Arc<Protection>,
}

impl ConnectionSettings {
    /// The brokers' own addresses, as far as the user has given them.
    pub fn addresses(&self) -> Vec<Address> {
        self.bootstrap.iter().chain(self.broker_map.keys()).cloned().collect()
    }
}

/// Kafka's `isolation.level`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    /// Hides aborted transactions, and stops before open ones.
    #[default]
    Committed,
    Uncommitted,
}

impl std::str::FromStr for Isolation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().trim_start_matches("read_") {
            "committed" => Ok(Self::Committed),
            "uncommitted" => Ok(Self::Uncommitted),
            _ => Err(format!("the isolation level `{text}` is neither `committed` nor `uncommitted`")),
        }
    }
}

/// The `[ui]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UiConfig {
    /// A name or a path. `None` is the default theme.
    pub theme: Option<String>,
    pub keymap: Option<String>,
    pub local_time: bool,
    /// Draw with ASCII alone. `None` leaves it to the locale.
    pub ascii: Option<bool>,
}

fn bad_config(cause: impl Into<String>, next_step: impl Into<Advice>) -> Problem {
    Problem::new(ErrorCode::BadConfig, cause, next_step)
}

#[cfg(test)]
mod tests;
