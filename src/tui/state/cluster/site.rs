//! Which cluster this is, and which others there are.

use crate::config::Choices;
use crate::model::Problem;
use crate::tui::keys::Command;
use crate::tui::sheets;
use crate::tui::state::State;

#[derive(Clone, Default)]
pub struct Site {
    /// As on the command line.
    pub choices: Choices,
    /// The name of the cluster that those choices led to.
    pub launched: Option<String>,
    /// No cluster has been chosen yet.
    pub is_vacant: bool,
}

impl Site {
    /// The command line's flags, and any password among them, belong to the cluster that klane was started on.
    pub fn choices_for(&self, name: &str) -> Choices {
        let own = self.choices.clone();
        if self.launched.as_deref() == Some(name) {
            return own;
        }
        Choices {
            cluster: Some(name.into()),
            config_file: own.config_file,
            data_dir: own.data_dir,
            ..Choices::default()
        }
    }
}

pub fn no_cluster() -> Problem {
    Problem::new("bad_command", "No cluster is chosen", "Choose one with :ctx, or add one with :connect.")
}

impl State {
    /// With no cluster, Home has nothing to show, so the list of clusters takes its place.
    pub(in crate::tui::state) fn settle_cluster(&mut self) {
        if self.setup.site.is_vacant && self.views.is_empty() {
            sheets::run(self, Command::Switch, "");
        }
    }
}
