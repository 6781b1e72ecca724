//! What stays the same whichever cluster is shown.

use super::keys::Keymap;
use super::open_cluster::OpenCluster;
use super::state::{ClusterInfo, Setup};
use super::style::{Glyphs, Theme};
use crate::config::{Paths, UiConfig};
use crate::model::Problem;
use crate::payload::Formats;

/// The user's choices for the terminal UI, and where klane keeps its files.
pub struct UiSettings {
    pub ui: UiConfig,
    pub paths: Paths,
}

impl UiSettings {
    pub fn setup(&self, connection: Option<&OpenCluster>, mut cluster: ClusterInfo) -> Result<Setup, Problem> {
        let display = cluster.display;
        let engine = connection.map(|connection| connection.engine.clone());
        let settings = connection.map(|connection| connection.engine.settings());
        cluster.follow(settings);
        Ok(Setup {
            cluster_name: settings.map(|settings| settings.cluster_name.clone()).unwrap_or_default(),
            demo: connection.is_some_and(|connection| connection.demo.is_some()),
            cluster: ClusterInfo {
                is_unchosen: connection.is_none(),
                color: settings.and_then(|settings| settings.color.clone()),
                listed: connection.map_or(cluster.listed, |connection| connection.listed.clone()),
                ..cluster
            },
            tuning: settings.map(|settings| settings.tuning.clone()).unwrap_or_default(),
            keymap: Keymap::load(self.ui.keymap.as_deref(), &self.paths.config_dir)?,
            glyphs: if self.ui.ascii.unwrap_or(!display.unicode) { &Glyphs::ASCII } else { &Glyphs::UNICODE },
            config_dir: self.paths.config_dir.clone(),
            theme_names: Theme::names(&self.paths.config_dir),
            decoders: Box::new(move |topic| {
                engine.as_ref().map(|engine| engine.decoder(topic, &Formats::default())).unwrap_or_default()
            }),
        })
    }
}
