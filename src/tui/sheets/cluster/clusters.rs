//! The clusters to choose from, each with its health. On a first run it is the welcome.

use std::borrow::Cow;

use futures_util::{StreamExt, stream};
use ratatui::layout::{Position, Rect};

use super::connect::Connect;
use crate::config::{CliOverrides, ClusterEntry};
use crate::engine::doctor::{ClusterHealth, probe};
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::model::text;
use crate::tui::Destination;
use crate::tui::content::counted;
use crate::tui::files::suggest;
use crate::tui::keys::{Command, Invocation};
use crate::tui::panes::figures;
use crate::tui::panes::lists::{self, ListPane};
use crate::tui::state::{
    Answers, AnyList, Desk, Effect, Effects, Item, List, Sheet, Site, Sort, Standing, State, Tone,
};
use crate::tui::widgets::{Canvas, Column, Panel, Text, span, wrap};

const DEMO: &str = "demo";
/// Every probe is a login.
const PROBES_AT_ONCE: usize = 8;

#[derive(Clone)]
enum Row {
    /// Its health is `None` until its probe has answered.
    Cluster(ClusterEntry, Option<ClusterHealth>),
    Demo,
    New,
}

enum Finding {
    Listed(Result<Vec<ClusterEntry>, Problem>),
    Probed(String, ClusterHealth),
}

struct Clusters {
    list: List<Row>,
    findings: Answers<Finding>,
    is_welcome: bool,
}

/// The config file's clusters, after the one from the command line if that is none of them.
fn entries(site: &Site) -> Vec<ClusterEntry> {
    let unlisted = site.launched.clone().filter(|name| site.listed.iter().all(|entry| entry.name != *name));
    let unlisted = unlisted.map(|name| ClusterEntry { name, bootstrap: None, production: false, color: None });
    unlisted.into_iter().chain(site.listed.iter().cloned()).collect()
}

pub fn names(site: &Site) -> Vec<String> {
    let mut names: Vec<String> = entries(site).into_iter().map(|entry| entry.name).collect();
    if !names.iter().any(|name| name == DEMO) {
        names.push(DEMO.into());
    }
    names
}

/// With no name, it opens the list.
pub fn switch(state: &mut State, name: &str) -> Result<(), Problem> {
    let site = &state.setup.site;
    if name.is_empty() {
        let mut clusters =
            Clusters { list: List::default(), findings: look(site, &mut state.effects), is_welcome: site.is_vacant };
        clusters.list.replace(rows(site));
        if state.setup.demo {
            clusters.list.select(&Row::Demo.name());
        } else {
            clusters.list.select(&state.setup.cluster_name);
        }
        state.open_sheet(clusters);
    } else if entries(site).iter().any(|entry| entry.name == name) {
        go(state, Destination::Named(name.into()), name);
    } else if name == DEMO {
        go(state, Destination::Demo, name);
    } else {
        let names = names(site);
        let next_step = suggest(name, names.iter().map(String::as_str), ":ctx lists them, and :connect adds one.");
        return Err(Problem::new(ErrorCode::BadCommand, format!("There is no cluster `{name}`"), next_step));
    }
    Ok(())
}

fn go(state: &mut State, destination: Destination, name: &str) {
    state.effects.push(Effect::Switch(destination));
    state.say(Tone::Plain, format!("Opening {name}{}", state.setup.glyphs.ellipsis));
}

fn rows(site: &Site) -> Vec<Row> {
    entries(site).into_iter().map(|entry| Row::Cluster(entry, None)).chain([Row::Demo, Row::New]).collect()
}

/// Reads the config file again, since the user may just have edited it, and probes each cluster.
fn look(site: &Site, effects: &mut Effects) -> Answers<Finding> {
    let mut site = site.clone();
    effects.ask_alone(|replies| async move {
        let choices = site.choices.clone();
        let Ok(listed) = tokio::task::spawn_blocking(move || choices.clusters()).await else { return };
        site.listed = listed.clone().unwrap_or(site.listed);
        replies.send(Finding::Listed(listed)).await;
        let targets: Vec<(CliOverrides, String)> =
            entries(&site).into_iter().map(|entry| (site.choices_for(&entry.name), entry.name)).collect();
        let probes = targets.into_iter().map(|(choices, name)| async { Finding::Probed(name, probe(choices).await) });
        let mut probes = stream::iter(probes.collect::<Vec<_>>()).buffer_unordered(PROBES_AT_ONCE);
        while let Some(finding) = probes.next().await {
            replies.send(finding).await;
        }
    })
}

impl Clusters {
    fn has_clusters(&self) -> bool {
        self.list.unfiltered().iter().any(|row| matches!(row, Row::Cluster(..)))
    }
}

impl Sheet for Clusters {
    fn crumb(&self) -> String {
        "clusters".into()
    }

    fn hints(&self) -> Vec<(Command, &'static str)> {
        let open = match self.list.selected() {
            Some(Row::Demo) => "start the demo",
            Some(Row::New) => "add a connection",
            _ => "open",
        };
        let mut hints = vec![(Command::Open, open), (Command::Quit, "quit")];
        if self.has_clusters() {
            hints.extend([(Command::Find, "filter"), (Command::Redraw, "check again")]);
        }
        hints
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, desk: &mut Desk) -> bool {
        match (invocation.command, self.list.selected().cloned()) {
            (Command::Open, Some(Row::Cluster(ClusterEntry { name, .. }, _))) => {
                desk.then(move |state| go(state, Destination::Named(name.clone()), &name));
            }
            (Command::Open, Some(Row::Demo)) => desk.then(|state| go(state, Destination::Demo, "the demo")),
            (Command::Open, Some(Row::New)) => desk.then(|state| state.open_sheet(Connect::new())),
            (Command::Back, _) if self.is_welcome && self.list.filter().is_empty() => {}
            (Command::Redraw, _) => {
                self.findings = look(&desk.setup.site, desk.effects);
                return false;
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, desk: &mut Desk) {
        while let Some(finding) = self.findings.next() {
            match finding {
                Finding::Listed(Err(problem)) => desk.say(Tone::Error, problem.to_string()),
                Finding::Listed(Ok(listed)) => {
                    self.list.replace(rows(&Site { listed: listed.clone(), ..desk.setup.site.clone() }));
                    desk.then(|state| state.setup.site.listed = listed);
                }
                Finding::Probed(name, health) => {
                    let probed = |row: &Row| match row {
                        Row::Cluster(entry, _) if entry.name == name => {
                            Row::Cluster(entry.clone(), Some(health.clone()))
                        }
                        _ => row.clone(),
                    };
                    self.list.replace(self.list.unfiltered().iter().map(probed).collect());
                }
            }
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) -> Option<Position> {
        let greeting = match (self.is_welcome, state.setup.site.listed.is_empty()) {
            (false, _) => "",
            (true, true) => "Welcome to klane. Look around the demo, or connect to a cluster of yours.",
            (true, false) => "Choose a cluster. To skip this list, give -c NAME or set default_cluster.",
        };
        let area = lists::beneath_lines(
            canvas,
            area,
            &wrap(greeting, canvas.theme.title, area.width.saturating_sub(2).into()),
        );
        let trouble = match self.list.selected() {
            Some(Row::Cluster(_, Some(ClusterHealth::Down(problem) | ClusterHealth::Degraded(problem)))) => {
                Some(problem)
            }
            _ => None,
        };
        let area = lists::above(canvas, area, trouble);
        let panel = Panel { title: canvas.title("Clusters"), focused: true, ..Panel::default() };
        let [name, health, brokers] = if self.has_clusters() { ["NAME", "HEALTH", "BROKERS"] } else { [""; 3] };
        let columns = vec![Column::text(name, 24, 80), Column::whole(health), Column::text(brokers, 20, 120).spare(1)];
        ListPane { list: &self.list, panel, columns, when_empty: Vec::new() }
            .draw(canvas, area, |canvas, row| cells(state, canvas, row));
        None
    }
}

fn cells(state: &State, canvas: &Canvas, row: &Row) -> Vec<Text> {
    let setup = &state.setup;
    let (name, is_open, health, about) = match row {
        Row::Cluster(entry, health) => (
            figures::cluster_name(state, canvas, &entry.name, entry.production, entry.color.as_deref()),
            !setup.demo && entry.name == setup.cluster_name,
            probed(canvas, health.as_ref()),
            entry.bootstrap.as_deref().unwrap_or_default(),
        ),
        Row::Demo => (canvas.plain(row.name()), setup.demo, Text::new(), "a made-up shop inside klane"),
        Row::New => (canvas.plain(row.name()), false, Text::new(), "test it, and save it"),
    };
    // The lanes know more of the open cluster than a probe does.
    let health = match (is_open, state.standing()) {
        (false, _) => health,
        (true, Standing::Connecting) => canvas.muted(format!("{} connecting", canvas.glyphs.idle)),
        (true, Standing::Sound | Standing::Undecided) => canvas.good("up"),
        (true, Standing::Ailing) => canvas.warning("degraded"),
        (true, Standing::CutOff) => canvas.error("down"),
    };
    let here = is_open.then(|| span(" (open)", canvas.theme.accent));
    vec![name.into_iter().chain(here).collect(), health, canvas.muted(about)]
}

fn probed(canvas: &Canvas, health: Option<&ClusterHealth>) -> Text {
    match health {
        None => canvas.muted(format!("{} checking", canvas.glyphs.idle)),
        Some(ClusterHealth::Unchecked) => canvas.muted(format!("{} not checked", canvas.glyphs.idle)),
        Some(ClusterHealth::Up { brokers, took }) => {
            let figures = format!(" {}, {}", counted(*brokers as u64, "broker", "brokers"), text::span(*took));
            [canvas.good("up"), canvas.muted(figures)].concat()
        }
        Some(ClusterHealth::Degraded(_)) => canvas.warning("degraded"),
        Some(ClusterHealth::Down(problem)) => canvas.error(match problem.code {
            ErrorCode::Login => "login refused",
            ErrorCode::BadConfig | ErrorCode::BadFile => "bad settings",
            _ => "down",
        }),
    }
}

impl Item for Row {
    /// They stay as listed.
    const SORTS: &[Sort<Self>] =
        &[Sort { column: "ORDER", descending: false, compare: |_, _| std::cmp::Ordering::Equal }];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(match self {
            Self::Cluster(entry, _) => &entry.name,
            Self::Demo => "Try the demo",
            Self::New => "Add a connection",
        })
    }
}
