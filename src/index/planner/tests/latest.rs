//! Which records `latest` is spared.

use std::collections::BTreeMap;

use super::*;
use crate::index::planner::latest::LatestScanPlan;
use crate::payload::{FormatChoice, Formats, Side};
use crate::query::FacetReader;
use crate::query::indexed::KeyTerms;
use crate::records::ScanStep;

impl Model {
    fn key_term(&self, record: &Record) -> Option<Vec<u8>> {
        let mut reader = FacetReader::new(&[Side::Key.into()]);
        let values = reader.read(&record.view(), &self.decoder)?;
        values.of(0).next().map(|key| key.stored.to_vec())
    }

    /// Checks that the last record before `until` of each chosen key is read. Gives how many records are not.
    #[track_caller]
    pub(super) fn check_latest(&self, mut choose: Option<&mut dyn FnMut() -> bool>, until: Option<i64>) -> usize {
        let all = || self.logs.iter().flat_map(|log| log.records.iter().filter(|it| log.offsets.contains(&it.offset)));
        let keys = choose.as_mut().map(|choose| {
            Arc::new(all().filter(|_| choose()).filter_map(|record| self.key_term(record)).collect::<KeyTerms>())
        });
        let index = OpenIndex::new(self.store.clone(), self.store.load().unwrap(), HitAction::Fetch);
        let selection = Selection { until, ..Selection::default() };
        let inner = IndexScanPlan::new(&selection, self.plan(), Arc::default(), vec![Some(index)], Vec::new());
        let mut cursor = Arc::new(LatestScanPlan::new(inner, keys.clone())).scan_cursor();
        let mut read = BTreeSet::new();
        for (place, log) in self.logs.iter().enumerate() {
            let mut left = log.offsets.clone();
            let mut found = Found::default();
            let mut sink = Collector((place, left.clone()), &mut found);
            while let ScanStep::Scan { until } = cursor.advance(place, &mut left, &mut sink) {
                read.extend((left.start..until).map(|offset| (place as i32, offset)));
                left.start = until;
            }
        }

        let is_early = |record: &&Record| until.is_none_or(|until| record.millis().is_some_and(|it| it < until));
        let is_chosen = |record: &&Record| {
            keys.as_ref().is_none_or(|keys| self.key_term(record).is_some_and(|it| keys.contains(&it)))
        };
        // Records with no key are counted, so each is needed.
        let identity = |record: &Record| (record.partition, record.key.clone().ok_or(record.offset));
        let last = BTreeMap::from_iter(all().filter(is_early).filter(is_chosen).map(|it| (identity(it), it)));
        for record in last.into_values() {
            assert!(read.contains(&(record.partition, record.offset)), "{record:?} is not read");
        }
        all().filter(|record| !read.contains(&(record.partition, record.offset))).count()
    }
}

fn spared(key: FormatChoice, keys: &[&[u8]]) -> usize {
    let mut model = Model::new(1, Decoder::new(Formats { key, ..Formats::default() }));
    for key in keys.iter().chain(keys) {
        model.append(0, 0, Some(key.to_vec()), None, Vec::new());
    }
    (0..keys.len()).for_each(|_| model.sync(&model.writer(), 2));
    model.check_latest(None, None)
}

#[test]
fn a_record_is_spared_only_if_a_later_one_is_sure_to_have_its_key() {
    assert_eq!(spared(FormatChoice::Auto, &[b"a", b"", b"7", br#"{"a":1}"#, br#"{"a": 1}"#, b"\xFF\xFE"]), 6);
    assert_eq!(spared(FormatChoice::Int32, &[&[0, 0, 0, 7], &[0, 0, 0, 8]]), 2);

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, b"a").unwrap();
    let [long, longer] = [600, 601].map(|length| vec![b'k'; length]);
    let alike: [&[u8]; 6] = [&gzip.finish().unwrap(), b"a", b"{\n\"a\":1}", br#"{"a":1}"#, &long, &longer];
    assert_eq!(spared(FormatChoice::Auto, &alike), 2);
}
