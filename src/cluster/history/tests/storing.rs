//! The files: tiers, the budget, torn ends and versions.

use std::{fs, io};

use tempfile::{TempDir, tempdir};

use super::*;
use crate::cluster::history::series::{Measurement, Period};
use crate::cluster::history::store::{CHAIN, HistoryWriter};

const DAY: i64 = 86_400;

fn writer(folder: &Path) -> HistoryWriter {
    let mut writer = HistoryWriter::new(store_in(folder));
    writer.claim(START).unwrap().unwrap();
    writer
}

fn period(span: TimeSpan, values: impl IntoIterator<Item = (String, Option<f32>)>) -> Period {
    let figure = |value: Option<f32>| value.map(|value| Measurement::steady(value, span, false));
    let (names, figures): (Vec<_>, _) =
        values.into_iter().map(|(name, value)| (series(Measure::Rate, &name), figure(value))).unzip();
    Period { span, series: names.into(), figures }
}

fn bytes(folder: &Path) -> u64 {
    files(folder).values().map(|content| content.len() as u64).sum()
}

#[test]
fn growing_coarser_keeps_every_blank_total_and_peak() {
    for seed in 0..12 {
        let folder = tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let store = store_in(folder.path());
        let mut writer = writer(folder.path());
        let mut at = 0;
        let mut watched = Vec::new();
        let mut written = Vec::new();
        for _ in 0..60 {
            at += if random.u8(..8) == 0 { random.i64(1..5000) } else { 0 };
            let own = span(at, at + random.i64(1..=60));
            at += own.millis() / 1000;
            let value = (random.u8(..5) > 0).then(|| f32::from(random.u16(..)));
            let other = random.bool().then(|| ("a".to_owned(), Some(1e9)));
            writer.add_sample(&period(own, other.into_iter().chain([("b".to_owned(), value)]))).unwrap();
            watched.push(own);
            written.extend(value.map(|value| (f64::from(value), own.millis() as f64)));
        }
        let whole = span(0, at);
        let measured = written.iter().map(|(_, millis)| millis).sum::<f64>();
        let mean = written.iter().map(|(value, millis)| value * millis).sum::<f64>() / measured;
        let peak = written.iter().map(|(value, _)| *value).fold(0.0, f64::max);
        let mut lengths = Vec::new();
        for age in [0, DAY, 10 * DAY, 100 * DAY] {
            let before = files(folder.path());
            store.downsample(u64::MAX, span(0, at + age).to).unwrap();
            // As if a kill had come before the finer files were removed.
            for (name, content) in before.iter().filter(|(name, _)| seed % 2 == 0 && !folder.path().join(name).exists())
            {
                fs::write(folder.path().join(name), content).unwrap();
            }
            let curve = store.curve(&series(Measure::Rate, "b"), whole).unwrap();
            let all = curve.over(whole).unwrap();
            assert_eq!((f64::from(all.peak), f64::from(all.measured_ms)), (peak, measured), "seed {seed}, age {age}");
            assert!((f64::from(all.mean) / mean - 1.0).abs() < 1e-4, "seed {seed}, age {age}");
            assert_eq!(unwatched(&store, whole), whole.less(watched.clone()), "seed {seed}, age {age}");
            lengths.push(curve.0.len());
        }
        assert!(lengths.is_sorted_by(|finer, coarser| finer >= coarser) && lengths[3] < lengths[0], "{lengths:?}");
        store.downsample(u64::MAX, span(0, 410 * DAY).to).unwrap();
        assert_eq!(unwatched(&store, whole), [whole]);
    }
}

#[test]
fn the_budget_holds_by_growing_coarser_sooner() {
    let folder = tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let store = store_in(folder.path());
    let mut writer = writer(folder.path());
    for minute in 0..150 {
        let own = span(minute * 60, minute * 60 + 60);
        writer.add_sample(&period(own, (100..400).map(|name| (name.to_string(), Some(random.f32()))))).unwrap();
        store.downsample(100_000, own.to).unwrap();
        assert!(bytes(folder.path()) <= 100_000, "minute {minute}");
    }
    assert_eq!(unwatched(&store, span(0, 9000)), []);
}

#[test]
fn changes_that_were_dropped_for_room_leave_a_blank() {
    let folder = tempdir().unwrap();
    let mut world = World::new();
    let mut recorder = recorder(folder.path());
    let store = store_in(folder.path());
    world.watch(&mut recorder, 10);
    world.leader = None;
    world.watch(&mut recorder, 0);
    store.downsample(0, world.now.millis).unwrap();
    HistoryWriter::new(store.clone()).add_sample(&period(span(0, 20), [])).unwrap();
    assert_eq!(unwatched(&store, span(0, 20)), [TimeSpan { from: START, to: START + 10_001 }]);
}

#[test]
fn twenty_thousand_quiet_series_cost_a_sample_little() {
    let folder = tempdir().unwrap();
    let mut writer = writer(folder.path());
    let sample = |at| period(span(at, at + 10), (10_000..30_000).map(|name| (format!("topic-{name}"), Some(0.0))));
    writer.add_sample(&sample(0)).unwrap();
    let first = bytes(folder.path());
    writer.add_sample(&sample(10)).unwrap();
    assert!(bytes(folder.path()) - first < 500);
}

#[test]
fn a_file_cut_or_damaged_anywhere_gives_only_whole_samples() {
    let folder = tempdir().unwrap();
    let mut writer = writer(folder.path());
    let path = folder.path().join(format!("raw{}.{START}", CHAIN.len() + 1));
    let mut ends = Vec::new();
    for at in 0..3 {
        writer.add_sample(&period(span(at, at + 1), [("a".to_owned(), Some(at as f32))])).unwrap();
        ends.push(fs::read(&path).unwrap().len());
    }
    let whole = fs::read(&path).unwrap();
    let read = |content: &[u8]| {
        fs::write(&path, content).unwrap();
        store_in(folder.path()).curve(&series(Measure::Rate, "a"), span(0, 9)).unwrap().0
    };
    let all = read(&whole);
    for at in 0..whole.len() {
        let before = ends.iter().filter(|end| **end <= at).count();
        assert_eq!(read(&whole[..at]), all[..before]);
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        let found = read(&damaged);
        assert!(found.starts_with(&all[..before]) && found.len() < 3 && found.iter().all(|it| all.contains(it)));
    }
}

/// Four runs of 40 s, on days 0, 40, 45 and 46, which have reached one tier each. Never write it anew.
fn format_1() -> TempDir {
    let folder = tempdir().unwrap();
    for (name, content) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history-1")) {
        fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

fn measured_ms(store: &HistoryStore) -> u32 {
    let whole = span(0, 50 * DAY);
    let all = store.curve(&series(Measure::Rate, "orders"), whole).unwrap().over(whole).unwrap();
    assert_eq!(all.mean, 5.0);
    all.measured_ms
}

#[test]
fn format_1_opens() {
    let folder = format_1();
    let store = store_in(folder.path());
    // The last run's samples are raw, and only format 1 reads those.
    assert_eq!(measured_ms(&store), if CHAIN.is_empty() { 160_000 } else { 120_000 });
    assert_eq!(changes(&store), [1, 2, 3, 4].map(|id| format!("leader orders: p0 {id} -> {}", id + 1)));
    assert_eq!(store.stalls().unwrap().of_group("billing").since("orders", 0, 0).unwrap().since_ms, START + 10_000);

    let mut world = World::new();
    world.wait(47 * DAY);
    world.watch(&mut recorder(folder.path()), 0);
    assert_eq!(changes(&store)[4..], ["leader orders: p0 5 -> 1"]);
}

#[test]
fn migrations_run_in_order_resume_after_a_failure_and_drop_raw_samples() {
    fn note(folder: &Path, step: &str) -> io::Result<()> {
        fs::write(folder.join("steps"), fs::read_to_string(folder.join("steps")).unwrap_or_default() + step)
    }
    static STEPS: [fn(&Path) -> io::Result<()>; 2] =
        [|folder| note(folder, "2"), |folder| note(folder, "3").and_then(|()| fs::read(folder.join("room")).map(drop))];
    let folder = format_1();
    let store = HistoryStore::at(folder.path().to_owned(), &STEPS);
    assert_eq!(store.stalls().unwrap_err().code, "history");
    fs::write(folder.path().join("room"), "").unwrap();
    assert_eq!((measured_ms(&store), changes(&store).len()), (120_000, 4));
    store.downsample(u64::MAX, START).unwrap();

    let files = files(folder.path());
    assert_eq!((&files["steps"][..], &files["format.json"][..]), (&b"233"[..], &br#"{"version":3}"#[..]));
    assert!(!files.keys().any(|name| name.starts_with("raw")));
}

#[test]
fn a_newer_or_unknown_format_is_left_untouched() {
    for (format, advice) in [(r#"{"version":99,"more":1}"#, "Upgrade"), ("{", "Delete")] {
        let folder = format_1();
        let mut world = World::new();
        fs::write(folder.path().join("format.json"), format).unwrap();
        let before = files(folder.path());
        let writing = recorder(folder.path()).turn(&world.snapshot(), world.now).unwrap_err();
        let reading = store_in(folder.path()).feed(span(0, 9), 1, |_| true).unwrap_err();
        assert!(writing.next_step.to_string().contains(advice) && reading == writing);
        assert_eq!(files(folder.path()), before);
    }
}
