//! Whatever is pressed, at whatever size, while whatever arrives: nothing panics, and nothing raw reaches a cell.
//!
//! KLANE_TEST_SEEDS=500 makes a longer run.

use fastrand::Rng;

use super::fixtures::{self, HOSTILE, orders};
use super::*;
use crate::engine::decoding::DiffLine;
use crate::engine::index::{Completion, Estimate};
use crate::model::{GapReason, Hit, Problem};
use crate::projection::Projection;
use crate::tui::state::{EngineNews, Suggestions};

const KEYS: &str = "enter enter enter esc tab shift-tab j j k h l g G ctrl-d ctrl-u pagedown pageup 1 2 3 4 9 0 / : n N * \
    f space o t p < > r J K y Y w s S m a d z ! T ? ctrl-c up down left right home end backspace ctrl-w ctrl-y alt-b é 東 \
    c . & x - + v e D M F $ i I X W R Z u U q ctrl-o alt-right L";
const LINES: &[&str] = &[
    "declined",
    "amount>=100 東京",
    "(",
    "/./",
    "@key=*",
    "goto 5",
    "goto 1@7",
    "goto -1h",
    "since 10:00",
    "until now",
    "partitions 1",
    "search o* é",
    "read orders",
    "topic orders",
    "group billing",
    "theme x",
    "subjects",
    "subject orders-value",
    "index",
    "offline",
    "columns amount,items.sku",
    "format key int32",
    "99",
    "sort amount desc",
    "filter !*.dlq ^o(",
    "columns @key.id,@header.trace",
    "groups",
    HOSTILE,
];

fn records(random: &mut Rng) -> Vec<Arc<Record>> {
    if random.bool() { fixtures::oddities() } else { orders(0..random.i64(0..40)) }
}

fn offer<T: 'static>(app: &mut App, answer: T) {
    if app.asking::<T>().is_some() {
        app.reply(answer);
    }
}

fn read_at_random(app: &mut App, random: &mut Rng) {
    let gaps = Vec::from_iter(random.bool().then(|| fixtures::gap(GapReason::Timeout)));
    let records = records(random);
    match random.u8(..16) {
        0 => offer(app, TailEvent::Failed(fixtures::unreachable())),
        1..6 => {
            offer(app, TailEvent::Frame(TailFrame { records, skipped: random.u64(..3), gaps, ..TailFrame::default() }))
        }
        6 => offer::<HitEvent>(app, ReadEvent::Failed(fixtures::unreachable())),
        7..10 => offer(app, HitEvent::Done(ReadSummary { gaps, limited: random.bool(), ..ReadSummary::default() })),
        10 => offer(app, ReadEvent::Records(indexes::rows(records, random.bool()))),
        _ => offer(app, ReadEvent::Records(Hit::all(records))),
    }
}

/// Stands in for the engine, if a view waits for the answer that is drawn.
fn answer_at_random(app: &mut App, random: &mut Rng) {
    let words = || format!("{HOSTILE}東京");
    match random.u8(..6) {
        0 => offer(app, indexes::indexes(random.bool().then(Default::default))),
        1 => offer(app, EngineNews::Decoding),
        2 => offer::<indexes::Fetched>(app, Ok(records(random))),
        3 => offer::<schemas::Lines>(app, Ok(vec![DiffLine::Same(words()), DiffLine::Added(words())])),
        4 => {
            let completions = vec![Completion { from: random.usize(..3), text: words(), count: None }];
            offer(app, Suggestions { is_quick: random.bool(), completions });
        }
        _ => {
            let mut estimate = Estimate::default();
            estimate.undecodable = 1;
            offer::<Result<Estimate, Problem>>(app, Ok(estimate));
        }
    }
}

#[test]
fn random_keys_sizes_and_data() {
    let keys: Vec<&str> = KEYS.split_whitespace().collect();
    let seeds = std::env::var("KLANE_TEST_SEEDS").map_or(10, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut app = App::new(80, 24);
        let random = &mut Rng::with_seed(seed);
        app.state.setup.cluster.writable = seed % 2 == 1;
        for _ in 0..150 {
            match random.u8(..24) {
                0 => {
                    let most = if random.bool() { 12 } else { 140 };
                    app.send(Event::Resize(Size { width: random.u16(..most), height: random.u16(..most.min(32)) }));
                }
                1 => app.wait(random.u64(..4000)),
                2 => app.send(Event::Commit(match random.u8(..6) {
                    0 => Projection::default().snapshot(),
                    1 => fixtures::cut_off(app.state.snapshot.clone()),
                    _ => schemas::with_subjects(fixtures::snapshot(app.now.instant)),
                })),
                3 | 4 => {
                    app.keys(if random.bool() { ":" } else { "/" });
                    app.send(Event::Paste(LINES[random.usize(..LINES.len())].into()));
                    app.keys("enter");
                    if app.state.prompt.is_some() {
                        app.keys("esc");
                    }
                }
                20..22 => answer_at_random(&mut app, random),
                5..10 => read_at_random(&mut app, random),
                _ => app.keys(keys[random.usize(..keys.len())]),
            }
            assert!(!has_raw_text(&app.buffer()), "seed {seed}");
        }
    }
}
