//! The clusters to choose from, each with its health. On a first run it is the welcome.

use futures_util::{StreamExt, stream};

use super::connect::ConnectView;
use crate::config::{CliOverrides, ClusterEntry};
use crate::engine::doctor::{ClusterHealth, probe};
use crate::tui::prelude::*;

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

enum ProbeEvent {
    Listed(Result<Vec<ClusterEntry>, Problem>),
    Probed(String, ClusterHealth),
}

struct ClustersView {
    list: List<Row>,
    probes: TaskReceiver<ProbeEvent>,
    is_welcome: bool,
}

/// The config file's clusters, after the one from the command line if that is none of them.
fn entries(cluster: &ClusterInfo) -> Vec<ClusterEntry> {
    let unlisted = cluster.launched.clone().filter(|name| cluster.listed.iter().all(|entry| entry.name != *name));
    let unlisted = unlisted.map(|name| ClusterEntry { name, bootstrap: None, production: false, color: None });
    unlisted.into_iter().chain(cluster.listed.iter().cloned()).collect()
}

pub fn names(cluster: &ClusterInfo) -> Vec<String> {
    let mut names: Vec<String> = entries(cluster).into_iter().map(|entry| entry.name).collect();
    if !names.iter().any(|name| name == DEMO) {
        names.push(DEMO.into());
    }
    names
}

/// With no name, it opens the list.
pub fn switch(state: &mut State, name: &str) -> Result<(), Problem> {
    let cluster = &state.setup.cluster;
    if name.is_empty() {
        let probes = state.effects.start(ProbeClusters(cluster.clone()));
        let mut clusters = ClustersView { list: List::default(), probes, is_welcome: cluster.is_unchosen };
        clusters.list.replace(rows(cluster));
        clusters.list.select(&if state.setup.demo {
            Row::Demo.name()
        } else {
            state.setup.cluster_name.as_str().into()
        });
        state.push(clusters);
    } else if entries(cluster).iter().any(|entry| entry.name == name) {
        state.leave(Effect::Switch(Destination::Named(name.into())));
    } else if name == DEMO {
        state.leave(Effect::Switch(Destination::Demo));
    } else {
        let names = names(cluster);
        let next_step = suggest(name, names.iter().map(String::as_str), ":ctx lists them, and :connect adds one.");
        return Err(bad_command(format!("There is no cluster `{name}`"), next_step));
    }
    Ok(())
}

fn rows(cluster: &ClusterInfo) -> Vec<Row> {
    entries(cluster).into_iter().map(|entry| Row::Cluster(entry, None)).chain([Row::Demo, Row::New]).collect()
}

/// Reads the config file again, since the user may just have edited it, and probes each cluster.
struct ProbeClusters(ClusterInfo);

impl Task for ProbeClusters {
    type Output = ProbeEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let Self(mut cluster) = self;
        let overrides = cluster.overrides.clone();
        let listed = blocking(move || overrides.clusters()).await?;
        cluster.listed = listed.clone().unwrap_or(cluster.listed);
        cx.send(ProbeEvent::Listed(listed)).await;
        let targets: Vec<(CliOverrides, String)> =
            entries(&cluster).into_iter().map(|entry| (cluster.overrides_for(&entry.name), entry.name)).collect();
        let probes =
            targets.into_iter().map(|(overrides, name)| async { ProbeEvent::Probed(name, probe(overrides).await) });
        let mut probes = stream::iter(probes.collect::<Vec<_>>()).buffer_unordered(PROBES_AT_ONCE);
        while let Some(event) = probes.next().await {
            cx.send(event).await;
        }
        None
    }
}

impl ClustersView {
    fn has_clusters(&self) -> bool {
        self.list.unfiltered().iter().any(|row| matches!(row, Row::Cluster(..)))
    }
}

impl View for ClustersView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["clusters".into()]
    }

    fn hints(&self, _: &State) -> Hints {
        let open = match self.list.selected() {
            Some(Row::Demo) => "start the demo",
            Some(Row::New) => "add a connection",
            _ => "open",
        };
        let has_clusters = self.has_clusters();
        hints![Open => open, Close if self.is_welcome => "quit", Find if has_clusters => "filter", Redraw if has_clusters => "check again"]
    }

    fn list(&mut self) -> Option<&mut dyn AnyList> {
        Some(&mut self.list)
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        match (invocation.command, self.list.selected().cloned()) {
            (Command::Open, Some(Row::Cluster(ClusterEntry { name, .. }, _))) => {
                cx.then(move |state| state.leave(Effect::Switch(Destination::Named(name))))
            }
            (Command::Open, Some(Row::Demo)) => cx.then(|state| state.leave(Effect::Switch(Destination::Demo))),
            (Command::Open, Some(Row::New)) => cx.then(|state| state.push(ConnectView::new())),
            (Command::Back, _) if self.is_welcome && self.list.filter().is_empty() => {
                cx.then(|state| state.say(format!("Choose a cluster, or quit with {}", state.shortcut(Command::Close))))
            }
            (Command::Redraw, _) => {
                self.probes = cx.effects.start(ProbeClusters(cx.setup.cluster.clone()));
                return false;
            }
            _ => return false,
        }
        true
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        while let Some(event) = self.probes.next() {
            match event {
                ProbeEvent::Listed(Err(problem)) => cx.say_as(MessageLevel::Error, &problem),
                ProbeEvent::Listed(Ok(listed)) => {
                    self.list.replace(rows(&ClusterInfo { listed: listed.clone(), ..cx.setup.cluster.clone() }));
                    cx.then(|state| state.setup.cluster.listed = listed);
                }
                ProbeEvent::Probed(name, health) => {
                    let mut rows = self.list.unfiltered().to_vec();
                    if let Some(Row::Cluster(_, known)) = rows.iter_mut().find(|row| row.name() == name) {
                        *known = Some(health);
                    }
                    self.list.replace(rows);
                }
            }
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let greeting = match (self.is_welcome, state.setup.cluster.listed.is_empty()) {
            (false, _) => "",
            (true, true) => "Welcome to klane. Look around the demo, or connect to a cluster of yours.",
            (true, false) => "Choose a cluster. To skip this list, give -c NAME or set default_cluster.",
        };
        let area =
            lists::below_lines(canvas, area, &wrap(greeting, canvas.theme.title, area.width.saturating_sub(2).into()));
        let failure = match self.list.selected() {
            Some(Row::Cluster(_, Some(ClusterHealth::Down(problem) | ClusterHealth::Degraded(problem)))) => {
                Some(problem)
            }
            _ => None,
        };
        let area = lists::above(canvas, area, failure);
        let panel = canvas.titled("Clusters", true);
        let titles = if self.has_clusters() { ["NAME", "HEALTH", "BROKERS"] } else { [""; 3] };
        self.list.draw(canvas, area, panel, Vec::new(), |canvas, row| cells(state, canvas, row, titles));
    }
}

fn cells(state: &State, canvas: &Canvas, row: &Row, titles: [&str; 3]) -> Vec<TableCell> {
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
    let health = match (is_open, state.health.status(&state.snapshot)) {
        (false, _) => health,
        (true, ClusterStatus::Connecting) => canvas.muted(format!("{} connecting", canvas.glyphs.idle)),
        (true, ClusterStatus::Healthy | ClusterStatus::Undecided) => canvas.good("up"),
        (true, ClusterStatus::Degraded) => canvas.warning("degraded"),
        (true, ClusterStatus::Disconnected) => canvas.error("down"),
    };
    let here = is_open.then(|| span(" (open)", canvas.theme.accent));
    vec![
        Column::text(titles[0], 24, 80).of(name.into_iter().chain(here).collect()),
        Column::whole(titles[1]).of(health),
        Column::text(titles[2], 20, 120).spare(1).of(canvas.muted(about)),
    ]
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

impl ListItem for Row {
    /// They stay as listed.
    const SORTS: &[Sort<Self>] = &[Sort::ascending("ORDER", |_, _| std::cmp::Ordering::Equal)];

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(match self {
            Self::Cluster(entry, _) => &entry.name,
            Self::Demo => "Try the demo",
            Self::New => "Add a connection",
        })
    }
}
