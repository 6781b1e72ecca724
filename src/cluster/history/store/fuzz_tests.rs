//! Frames that are malformed beneath sound checksums.

use super::*;
use crate::cluster::history::Measure;

/// An input is a frame's span, in 8 and 8 bytes, and its content. It is tried as every kind of frame.
#[test]
fn a_malformed_frame_is_survived() {
    const SERIES: &[u8] = br#"[{"measure":"rate","name":"a"}]"#;
    const FIGURES: &[u8] = b"\x01\0\0\xA0\x40\0\0\xA0\x40\xE8\x03\0\0";
    const CHANGE: &[u8] = br#"[{"at":9,"after":5,"kind":"leader","name":"a","action":"changed",
        "details":[{"field":"0","old":"1","new":null}]}]"#;
    let folder = tempfile::tempdir().unwrap();
    let store = HistoryStore::at(folder.path().into(), CHAIN);
    let series = Series { measure: Measure::Rate, name: "a".into() };
    let first = TimeSpan { from: 0, to: 1000 };
    let day = TimeSpan { from: 0, to: DAY };
    let samples = [SERIES, FIGURES, CHANGE].map(|it| [&1000_i64.to_le_bytes(), &2000_i64.to_le_bytes(), it].concat());
    crate::fuzz::run(&samples, |input| {
        let Some((edges, content)) = input.split_at_checked(16) else { return false };
        let [from, to] = [0, 1].map(|edge| i64::from_le_bytes(edges.as_chunks().0[edge]));
        let write = |tier, parts: &[(u8, TimeSpan, &[u8])]| {
            let mut bytes = Vec::new();
            parts.iter().for_each(|&(kind, span, content)| frames::push(&mut bytes, kind, span, content).unwrap());
            fs::write(store.path_of(tier, 0), bytes).unwrap();
        };
        let span = TimeSpan { from, to };
        let last = TimeSpan { from: 2000, to: 3000 };
        let sound = [(frames::SERIES, first, SERIES), (frames::FIGURES, first, FIGURES)];
        let own = [(frames::FIGURES, span, content), (frames::SERIES, last, content), (frames::FIGURES, last, FIGURES)];
        write(&RAW, &[&sound[..], &own].concat());
        write(&CHANGES, &[(frames::JSON, span, content)]);

        let curve = store.curve(&series, day).unwrap();
        let _ = curve.over(day);
        let feed = store.feed(day, 10, |_| true).unwrap();
        feed.changes.iter().for_each(|change| drop(change.in_words()));
        let file = File::open(store.path_of(&RAW, 0)).unwrap();
        let mut coarse = Vec::new();
        frames::periods(&file, TimeSpan::ALWAYS).for_each(|period| period.unpack().add_to(&mut coarse, MINUTE));
        curve.0.len() > 1 || !feed.changes.is_empty()
    });
}
