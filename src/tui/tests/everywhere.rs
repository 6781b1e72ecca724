//! Random keys and sizes in every view, in the real session on the demo cluster.
//!
//! KLANE_TEST_SEEDS=20 makes a longer run.

use std::collections::BTreeSet;
use std::path::Path;

use crossterm::event::Event as TerminalEvent;
use fastrand::Rng;

use super::fixtures::HOSTILE;
use super::session::Rig;
use super::*;
use crate::engine::decoding::{ExportRequest, ExportSource};
use crate::payload::export::ExportFormat;
use crate::tui::keys::KeyContext;
use crate::tui::state::BackgroundExport;
use crate::tui::views::capture;

/// Each view, and the way to it from Home: keys, lines that start with `:` or `/`, and after `=` words to wait for.
pub const WAYS: &[(&str, &[&str])] = &[
    ("Home", &["=fraud-check"]),
    ("Help", &["?"]),
    ("Notices", &["!"]),
    ("Records", &[":read orders", "=ord-", "%"]),
    ("Tail", &[":read orders", "f", "=ord-"]),
    ("Inspector", &[":read orders.dlq", "=ord-", "enter"]),
    ("Topic", &[":topic orders"]),
    ("Group", &[":group billing", "=orders"]),
    ("Diff", &[":read orders", "=ord-", "m j m D"]),
    ("Export", &[":read orders", "=ord-", "e"]),
    ("ExportStatus", &[":read orders", "=ord-", "+export", "e"]),
    ("Formats", &[":read orders", "=ord-", "F", "=not int32"]),
    ("Subjects", &[":subjects", "=invoices-value"]),
    ("Subject", &[":subject invoices-value", "=shop.Address"]),
    ("IndexPlan", &[":topic orders.dlq", "i", "=@key"]),
    ("Indexes", &[":topic orders.dlq", "i", "=@key", "enter", "=The index of orders.dlq has", "I", "=orders.dlq"]),
    ("Findings", &["E", "=Evidence"]),
    ("Blockage", &["=stuck on orders", "E", "g g", "=it belongs to fraud-check-4", "enter", "=near `amount`"]),
    ("ProducePath", &[":path orders", "=Purgatory"]),
    ("Values", &[":causes orders.dlq", "=ROOT CAUSE"]),
    ("Explain", &[":causes orders.dlq", "=ROOT CAUSE", "=complete", ":explain", "=against"]),
    ("Shape", &[":shape orders.dlq", "=customer.id"]),
    ("Trace", &[":trace ord-100407 orders.dlq", "=ord-100407"]),
    ("Reconcile", &[":reconcile orders.dlq orders.dlq --to-query @offset>3", "=4 missing"]),
    ("KeyHistory", &[":read orders.dlq", "=ord-", "@", "=STEP"]),
    ("Latest", &[":latest orders.dlq", "=ord-"]),
    ("Ids", &[":read orders.dlq", "=ord-", "@", "=STEP", "=first", "#"]),
    ("Changed", &[":changed"]),
    ("Chart", &[":topic orders", "~"]),
    ("SavedSearches", &[":search orders.dlq @offset<3", ":save-query few", "=Saved as", "Q", "=few"]),
    ("Brokers", &["B"]),
    ("Broker", &[":broker 1"]),
    ("Reassignments", &[":reassignments", "=is moving"]),
    ("TopicConfigs", &[":topic orders", "c"]),
    ("Connectors", &[":connectors", "=order-mails"]),
    ("Connector", &[":connector order-mails", "=smtp.host"]),
    ("Access", &["A", "=User:"]),
    ("Doctor", &[":doctor", "=passed"]),
    ("Jump", &["'"]),
    ("Clusters", &[":ctx"]),
    ("Connect", &[":connect"]),
    ("ChangeMenu", &["W"]),
    ("Change", &[":group analytics", "=orders", ":reset-offsets"]),
    ("Journal", &["U"]),
    ("Selectable", &["L"]),
    ("Leaving", &["+export", ":quit"]),
    ("Unlock", &["+read-only", ":unlock"]),
];
/// These would go to an address or a file that was typed at random, so they are never started.
const OUTWARD_TASKS: [&str; 4] = ["::TestConnection", "::SaveConnection", "::ExportRequest", "::WriteDocument"];
const NAMED_KEYS: &str = "enter enter enter esc tab tab shift-tab space up down down down left right pageup pagedown \
    home end backspace delete ctrl-w ctrl-u ctrl-y ctrl-d ctrl-c alt-b é 東 j k G g / s y";
const KEYS_PER_VIEW: usize = 30;

pub fn stays_inside(effect: &Effect) -> bool {
    match effect {
        Effect::Start(task) => !OUTWARD_TASKS.iter().any(|name| task.name().ends_with(name)),
        Effect::Write(_) | Effect::Switch(_) | Effect::Exit(_) => false,
        _ => true,
    }
}

impl Rig<'_> {
    #[track_caller]
    pub fn follow(&mut self, step: &str) {
        match step.split_at(1) {
            ("=", words) => self.wait_until(words, |rig| text_of(&rig.buffer()).contains(words)),
            // No real export may start here.
            ("+", "export") => {
                let source = ExportSource::Selection(Default::default());
                let request = ExportRequest {
                    source,
                    layout: ExportFormat::Raw,
                    path: "x".into(),
                    overwrite: false,
                    allow_gaps: false,
                };
                let state = &mut self.session.state;
                state.export = Some(BackgroundExport::running(request.clone(), state.effects.start(request)));
            }
            ("+", "read-only") => {
                *self = Rig::read_only(self.runtime);
                self.session.allows = stays_inside;
            }
            (":" | "/", _) => self.enter(step),
            _ => self.press(step),
        }
    }

    fn resize(&mut self, width: u16, height: u16) {
        self.input(TerminalEvent::Resize(width, height));
    }

    fn act_at_random(&mut self, random: &mut Rng) {
        match random.u8(..12) {
            0 => self.resize(random.u16(1..12), random.u16(1..8)),
            1 => self.resize(random.u16(1..140), random.u16(1..24)),
            2 => self.input(TerminalEvent::Paste([HOSTILE, "1", "a", "-1h"][random.usize(..4)].into())),
            3..6 => self.press(&random.char('!'..='~').to_string()),
            _ => self.press(random.choice(Vec::from_iter(NAMED_KEYS.split(' '))).unwrap()),
        }
    }

    fn check_screen(&self) {
        assert!(!has_raw_text(&self.buffer()), "{}", text_of(&self.buffer()));
    }
}

/// Whatever is not a form has a report, and taking it leaves the screen as it was.
fn check_export(rig: &mut Rig, name: &str) {
    if rig.session.state.key_context() == KeyContext::Prompt {
        return;
    }
    let before = rig.buffer();
    let captured = capture(&mut rig.session.state);
    assert_eq!(text_of(&rig.buffer()), text_of(&before));
    let markdown = captured.report.to_markdown();
    assert!(!captured.report.answer.is_empty(), "{name}:\n{markdown}");
    assert!(captured.table.iter().all(|table| table.rows.iter().all(|row| row.len() == table.headings.len())));
}

/// On a cluster and in a data folder of its own, so that what one view's keys change cannot bar the way to another.
fn shake(runtime: &tokio::runtime::Runtime, (name, way): (&str, &[&str]), seed: u64) {
    let mut rig = Rig::new(runtime, 120, 30);
    rig.session.allows = stays_inside;
    ["=shipments", "=fraud-check"].iter().chain(way).for_each(|step| rig.follow(step));
    let top = rig.session.state.top().type_name();
    assert!(top.ends_with(&format!("::{name}View")), "{top} in\n{}", text_of(&rig.buffer()));
    check_export(&mut rig, name);
    for (width, height) in [(1, 1), (2, 3), (9, 5), (200, 2), (3, 60), (59, 15), (80, 24)] {
        rig.resize(width, height);
        rig.check_screen();
    }
    let depth = rig.session.state.views.len();
    let mut random = Rng::with_seed(seed);
    for _ in 0..KEYS_PER_VIEW {
        rig.act_at_random(&mut random);
        rig.catch_up();
        rig.check_screen();
        // The keys stay in the view or one step from it, until one closes it.
        if random.bool() && rig.session.state.views.len() > depth {
            rig.press("esc");
        }
    }
}

#[test]
fn every_view_takes_random_keys_and_sizes() {
    let runtime = super::session::runtime();
    let seeds = std::env::var("KLANE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    let mut failed = Vec::new();
    for (seed, &way) in (0..).zip(WAYS.iter().cycle().take(seeds * WAYS.len())) {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| shake(&runtime, way, seed)));
        failed.extend(outcome.is_err().then_some((way.0, seed)));
    }
    runtime.shutdown_background();
    assert_eq!(failed, [], "these views and seeds");
}

fn views_in(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| views_in(&entry.unwrap().path())).collect();
    }
    let source = std::fs::read_to_string(path).unwrap();
    source
        .lines()
        .filter_map(|line| Some(line.strip_prefix("impl View for ")?.strip_suffix("View {")?.into()))
        .collect()
}

#[test]
fn every_view_has_a_way_to_it() {
    let all = views_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tui/views"));
    assert_eq!(all, WAYS.iter().map(|(name, _)| name.to_string()).collect());
}
