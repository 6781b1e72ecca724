//! Which cluster this is, how it is doing, and which others there are.

use crate::config::{CliOverrides, ClusterEntry};
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::projection::{LaneId, Snapshot};
use crate::tui::keys::Command;
use crate::tui::look::Display;
use crate::tui::sheets;
use crate::tui::state::{State, Tone};

#[derive(Clone, Default)]
pub struct Site {
    /// As on the command line.
    pub choices: CliOverrides,
    /// The name of the cluster that those choices led to.
    pub launched: Option<String>,
    /// The config file's clusters, when it was last read.
    pub listed: Vec<ClusterEntry>,
    /// No cluster has been chosen yet.
    pub is_vacant: bool,
    pub production: bool,
    pub writable: bool,
    /// As the user wrote it.
    pub color: Option<String>,
    pub display: Display,
}

impl Site {
    /// The command line's flags, and any password among them, belong to the cluster that klane was started on.
    pub fn choices_for(&self, name: &str) -> CliOverrides {
        if self.launched.as_deref() == Some(name) { self.choices.clone() } else { self.choices.of_cluster(name) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Connecting,
    Sound,
    /// Nothing is known to be wrong with the brokers, but the findings are not complete.
    Undecided,
    /// A broker is down, a partition lacks a replica, or a lane is failing.
    Ailing,
    CutOff,
}

pub fn no_cluster() -> Problem {
    Problem::new(ErrorCode::BadCommand, "No cluster is chosen", "Choose one with :ctx, or add one with :connect.")
}

/// Why the cluster has never answered.
pub fn first_failure(snapshot: &Snapshot) -> Option<&Problem> {
    snapshot.lane(LaneId::Topology)?.error.as_ref().filter(|_| snapshot.topology.is_none())
}

impl State {
    pub fn standing(&self) -> Standing {
        let lanes = &self.snapshot.lanes;
        let found = self.home.findings.found.as_ref();
        match self.snapshot.lane(LaneId::Topology) {
            Some(lane) if lane.error.is_some() && (lane.stale || lane.read_at.is_none()) => Standing::CutOff,
            _ if self.snapshot.topology.is_none() => Standing::Connecting,
            _ if self.absent_brokers > 0 || self.home.worst.is_some() => Standing::Ailing,
            _ if lanes.iter().any(|lane| lane.is_troubled()) => Standing::Ailing,
            _ if self.snapshot.evidence.is_some() && found.is_some_and(|it| !it.coverage.is_complete()) => {
                Standing::Undecided
            }
            _ => Standing::Sound,
        }
    }

    /// Says so when the tables begin to come from somewhere else.
    pub(in crate::tui::state) fn tell_of_attachment(&mut self, next: &Snapshot) {
        let Some(now) = &next.attachment else { return };
        let before = self.snapshot.attachment.as_ref().and_then(|it| it.fault()).map(|problem| problem.code);
        match now.fault() {
            Some(problem) if before != Some(problem.code) => {
                self.say(Tone::Warning, format!("Reading the cluster directly: {problem}"));
            }
            None if before.is_some() => self.say(Tone::Plain, format!("Attached to {}", now.topic)),
            _ => {}
        }
    }

    /// Where Home would have nothing to show, the list of clusters or the doctor takes its place.
    pub(in crate::tui::state) fn settle_cluster(&mut self) {
        if !self.views.is_empty() || self.prompt.is_some() {
            return;
        }
        if self.setup.site.is_vacant {
            sheets::run(self, Command::Switch, "");
        } else if first_failure(&self.snapshot).is_some() && !std::mem::replace(&mut self.home.called_doctor, true) {
            sheets::run(self, Command::Doctor, "");
        }
    }
}
