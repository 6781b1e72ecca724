//! Random keys and sizes in every view, with the real engine on the demo cluster behind it.
//!
//! KLANE_TEST_SEEDS=20 makes a longer run.

use std::collections::BTreeSet;
use std::path::Path;

use fastrand::Rng;
use futures_util::FutureExt;
use tokio::sync::Notify;

use super::fixtures::HOSTILE;
use super::*;
use crate::config::{CliOverrides, Paths, Ui};
use crate::model::Hit;
use crate::records::{ReadJob, Tail};
use crate::tui::Front;
use crate::tui::link::{Destination, Link};
use crate::tui::state::View;

/// Each view, and the way to it from Home: keys, lines that start with `:` or `/`, and after `=` words to wait for.
const WAYS: &[(&str, &[&str])] = &[
    ("Home", &["=fraud-check"]),
    ("Page", &["?"]),
    ("Page", &["!"]),
    ("Records", &[":read orders", "=ord-", "%"]),
    ("Tail", &[":read orders", "f", "=ord-"]),
    ("Inspector", &[":read orders.dlq", "=ord-", "enter"]),
    ("Topic", &[":topic orders"]),
    ("Group", &[":group billing", "=orders"]),
    ("Diff", &[":read orders", "=ord-", "m j m D"]),
    ("Export", &[":read orders", "=ord-", "e"]),
    ("Chooser", &[":read orders", "=ord-", "F", "=not int32"]),
    ("Subjects", &[":subjects", "=invoices-value"]),
    ("Versions", &[":subject invoices-value", "=shop.Address"]),
    ("Plan", &[":topic orders.dlq", "i", "=@key"]),
    ("IndexList", &[":topic orders.dlq", "i", "=@key", "enter", "=The index of orders.dlq has", "I", "=orders.dlq"]),
    ("FindingsSheet", &["E", "=Evidence"]),
    ("BlockageSheet", &["=stuck on orders", "E", "g g", "=it belongs to fraud-check-4", "enter", "=near `amount`"]),
    ("PathSheet", &[":path orders", "=Purgatory"]),
    ("Values", &[":causes orders.dlq", "=ROOT CAUSE"]),
    ("Trace", &[":trace ord-100407 orders.dlq", "=ord-100407"]),
    ("History", &[":read orders.dlq", "=ord-", "@", "=STEP"]),
    ("Newest", &[":latest orders.dlq", "=ord-"]),
    ("Ids", &[":read orders.dlq", "=ord-", "@", "=STEP", "=first", "#"]),
    ("Changes", &[":changed"]),
    ("Chart", &[":topic orders", "~"]),
    ("Searches", &[":search orders.dlq @offset<3", ":save-query few", "=Saved as", "Q", "=few"]),
    ("Brokers", &["B"]),
    ("BrokerSheet", &[":broker 1"]),
    ("TopicConfigs", &[":topic orders", "c"]),
    ("Access", &["A", "=User:"]),
    ("Doctor", &[":doctor", "=passed"]),
    ("Jump", &["'"]),
    ("Clusters", &[":ctx"]),
    ("Connect", &[":connect"]),
    ("Menu", &["W"]),
    ("Flow", &[":group analytics", "=orders", ":reset-offsets"]),
    ("Journal", &["U"]),
];
/// Their work would go to an address or a file that was typed at random, so it is never started.
const OUTWARD: [&str; 2] = ["Connect", "Export"];
const NAMED_KEYS: &str = "enter enter enter esc tab tab shift-tab space up down down down left right pageup pagedown \
    home end backspace delete ctrl-w ctrl-u ctrl-y ctrl-d ctrl-c alt-b é 東 j k G g / s y";
const KEYS_PER_VIEW: usize = 30;
const PATIENCE: Duration = Duration::from_secs(90);

fn name_of(view: Option<&View>) -> &'static str {
    match view {
        None => "Home",
        Some(View::Records(_)) => "Records",
        Some(View::Tail(_)) => "Tail",
        Some(View::Inspector(_)) => "Inspector",
        Some(View::Topic(_)) => "Topic",
        Some(View::Group(_)) => "Group",
        Some(View::Page(_)) => "Page",
        Some(View::Sheet(sheet)) => sheet.type_name().rsplit("::").next().unwrap(),
    }
}

/// Carries out the effects that need no terminal.
struct Rig {
    app: App,
    link: Link,
    reads: Vec<(JobId, ReadJob<Vec<Hit>>)>,
    tails: Vec<(JobId, Tail)>,
    answered: Arc<Notify>,
}

impl Rig {
    fn top(&self) -> &'static str {
        name_of(self.app.state.views.last())
    }

    fn send(&mut self, event: Event) {
        let is_outward = |rig: &Self| rig.app.state.views.iter().any(|view| OUTWARD.contains(&name_of(Some(view))));
        let was_outward = is_outward(self);
        self.app.now = crate::tui::session::now();
        self.app.send(event);
        let may_ask = !was_outward && !is_outward(self);
        let engine = self.link.engine.clone();
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Read(id, request) => self.reads.push((id, engine.hits(request))),
                Effect::Count(id, selection) => self.reads.push((id, engine.count(selection))),
                Effect::Tail(id, request) => self.tails.push((id, engine.tail(request))),
                Effect::Cancel(id) => self.reads.iter().filter(|it| it.0 == id).for_each(|(_, job)| job.cancel()),
                Effect::LookAtGroups(names) => engine.look_at_groups(names),
                Effect::Ask(it) if may_ask => self.link.spawn(it.start(Some(engine.clone()), self.answered.clone())),
                _ => {}
            }
        }
        self.reads.retain(|(id, _)| self.app.state.wants(*id));
        self.tails.retain(|(id, _)| self.app.state.wants(*id));
    }

    /// Passes on whatever the engine has ready.
    fn listen(&mut self) {
        let mut events = vec![Event::Tick];
        events.extend(self.link.commits.next().now_or_never().map(|_| Event::Commit(self.link.engine.snapshot())));
        events.extend(self.reads.iter_mut().filter_map(|(id, it)| Some(Event::Read(*id, it.next().now_or_never()??))));
        events.extend(self.tails.iter_mut().filter_map(|(id, it)| Some(Event::Tail(*id, it.next().now_or_never()??))));
        events.into_iter().for_each(|event| self.send(event));
    }

    fn press(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| self.send(Event::Key(key.parse().unwrap())));
    }

    fn follow(&mut self, step: &str) {
        let began = Instant::now();
        match step.split_at(1) {
            ("=", words) => {
                while !self.app.screen().contains(words) {
                    assert!(began.elapsed() < PATIENCE, "no {words:?} in\n{}", self.app.screen());
                    std::thread::sleep(Duration::from_millis(20));
                    self.listen();
                }
            }
            (mark @ (":" | "/"), line) => {
                self.press(mark);
                self.send(Event::Paste(line.into()));
                self.press("enter");
            }
            _ => self.press(step),
        }
    }

    fn resize(&mut self, width: u16, height: u16) {
        self.send(Event::Resize(Size { width, height }));
    }

    fn act_at_random(&mut self, random: &mut Rng) {
        match random.u8(..12) {
            0 => self.resize(random.u16(1..12), random.u16(1..8)),
            1 => self.resize(random.u16(1..140), random.u16(1..24)),
            2 => self.send(Event::Paste([HOSTILE, "1", "a", "-1h"][random.usize(..4)].into())),
            3..6 => self.press(&random.char('!'..='~').to_string()),
            _ => self.press(random.choice(Vec::from_iter(NAMED_KEYS.split(' '))).unwrap()),
        }
    }

    fn check_screen(&self) {
        let is_raw = |symbol: &str| symbol.contains(|letter: char| letter.is_control() || letter == '\u{202e}');
        assert!(!self.app.buffer().content.iter().any(|cell| is_raw(cell.symbol())), "{}", self.app.screen());
    }
}

/// On a cluster and in a data folder of its own, so that what one view's keys change cannot bar the way to another.
fn shake(runtime: &tokio::runtime::Runtime, (name, way): (&str, &[&str]), seed: u64) {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("config.toml");
    std::fs::write(&config, "[tuning]\nrequest_timeout = '60s'\nconsume_timeout = '60s'").unwrap();
    let config_file = Some(config);
    let data_dir = Some(folder.path().into());
    let choices = CliOverrides { config_file, data_dir, writable: true, ..CliOverrides::default() };
    let (ui, paths): (Ui, Paths) = choices.front().unwrap();
    let site = Site { choices, ..Site::default() };
    let link = Link::open(Destination::Demo, &site, runtime.handle()).unwrap();
    let _inside = runtime.enter();
    link.engine.run_lanes();
    let mut app = App::empty(120, 30);
    (app.state.setup, app.now) = (Front { ui, paths }.setup(Some(&link), site).unwrap(), crate::tui::session::now());
    let mut rig = Rig { app, link, reads: Vec::new(), tails: Vec::new(), answered: Arc::default() };

    ["=shipments", "=fraud-check"].iter().chain(way).for_each(|step| rig.follow(step));
    assert_eq!(rig.top(), name, "{}", rig.app.screen());
    for (width, height) in [(1, 1), (2, 3), (9, 5), (200, 2), (3, 60), (59, 15), (80, 24)] {
        rig.resize(width, height);
        rig.check_screen();
    }
    let depth = rig.app.state.views.len();
    let mut random = Rng::with_seed(seed);
    for _ in 0..KEYS_PER_VIEW {
        rig.act_at_random(&mut random);
        rig.listen();
        rig.check_screen();
        // The keys stay in the view or one step from it, until one closes it.
        if random.bool() && rig.app.state.views.len() > depth {
            rig.press("esc");
        }
    }
    runtime.block_on(rig.link.close());
}

#[test]
fn every_view_takes_random_keys_and_sizes() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    let seeds = std::env::var("KLANE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    let mut failed = Vec::new();
    for (seed, &way) in (0..).zip(WAYS.iter().cycle().take(seeds * WAYS.len())) {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| shake(&runtime, way, seed)));
        failed.extend(outcome.is_err().then_some((way.0, seed)));
    }
    runtime.shutdown_background();
    assert_eq!(failed, [], "these views and seeds");
}

fn sheets_in(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| sheets_in(&entry.unwrap().path())).collect();
    }
    let source = std::fs::read_to_string(path).unwrap();
    source.lines().filter_map(|line| Some(line.strip_prefix("impl Sheet for ")?.strip_suffix(" {")?.into())).collect()
}

#[test]
fn every_sheet_has_a_way_to_it() {
    let mut all = sheets_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tui/sheets"));
    all.extend(["Home", "Records", "Tail", "Inspector", "Topic", "Group", "Page"].map(String::from));
    assert_eq!(all, WAYS.iter().map(|(name, _)| name.to_string()).collect());
}
