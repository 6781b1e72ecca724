//! Counts and traces from the index, with the plain scan as the oracle.

use super::*;
use crate::model::histogram::Bars;
use crate::query::Facet;
use crate::records::ScanStep;
use crate::records::aggregate::count::group::CountAndTimes;
use crate::records::aggregate::count::{CountFields, Counter};
use crate::records::aggregate::over_time::TimeCounter;
use crate::records::aggregate::spill::SpillSpace;
use crate::records::aggregate::{Aggregate, Aggregation};

/// Each group's query, its records, and how many keys they have.
type Groups = Vec<(String, CountAndTimes, Vec<u64>)>;

impl Model {
    /// Also gives how many records it read from the model's Kafka.
    fn tally(&self, query: Option<&Arc<Query>>, facets: &[&str], with_index: bool) -> ((Groups, Bars, u64), u64) {
        let group_by = Facet::parse_all(facets.iter().copied()).unwrap();
        // With one field and nothing else to count, the index gives totals in place of records.
        let fields = CountFields { distinct: group_by[1..].to_vec(), ..CountFields::by(group_by.clone()) };
        let space = SpillSpace::new("unused".as_ref(), 100_000_000, 1);
        let counting = Aggregation::new(Counter::new(fields, &[], &space).unwrap(), 1);
        let timing = Aggregation::new(TimeCounter { step: 1 }, 1);
        let scanned = self.aggregate(query, &counting, with_index);
        self.aggregate(query, &timing, with_index);
        let groups = counting.sum_up(None).unwrap().rows.map(Result::unwrap);
        let groups = groups.map(|group| (group.query(&group_by), group.totals.seen, group.distinct)).collect();
        let times = timing.sum_up();
        ((groups, times.histogram.bars(2000), times.untimed), scanned)
    }

    fn aggregate<A: Aggregate>(&self, query: Option<&Arc<Query>>, into: &Arc<Aggregation<A>>, with_index: bool) -> u64 {
        let selection = Selection { query: query.cloned(), ..Selection::default() };
        let index =
            with_index.then(|| OpenIndex::new(self.store.clone(), self.store.load().unwrap(), HitAction::Count));
        let mut scan_plan = IndexScanPlan::new(&selection, self.plan(), Arc::default(), vec![index], Vec::new());
        scan_plan.field_sink = Some(into.clone());
        let mut cursor = Arc::new(scan_plan).scan_cursor();
        let mut matcher = query.cloned().map(Matcher::new);
        let mut scanned = 0;
        for (place, log) in self.logs.iter().enumerate() {
            let mut left = log.offsets.clone();
            let mut found = Found::default();
            let mut sink = Collector((place, left.clone()), &mut found);
            while let ScanStep::Scan { until } = cursor.advance(place, &mut left, &mut sink) {
                for record in log.records.iter().filter(|record| (left.start..until).contains(&record.offset)) {
                    scanned += 1;
                    if matcher.as_mut().is_none_or(|it| it.test(&record.view(), &self.decoder) == MatchResult::Match) {
                        into.add_all(std::slice::from_ref(record), &self.decoder);
                    }
                }
                left.start = until;
            }
        }
        scanned
    }

    /// Gives how many records the index spared, and how many groups there were.
    #[track_caller]
    pub(super) fn check_tally(&self, text: Option<&str>, facets: &[&str]) -> (u64, usize) {
        let query = text.map(|text| Arc::new(Query::parse(text, 0).unwrap()));
        let [(plain, all), (planned, scanned)] = [false, true].map(|it| self.tally(query.as_ref(), facets, it));
        assert_eq!(planned, plain, "{text:?} by {facets:?}");
        (all - scanned, plain.0.len())
    }
}

#[test]
fn an_id_is_found_in_any_case_among_many_blocks_of_its_length() {
    let mut model = Model::new(1, Decoder::default());
    for number in 0..12_000 {
        let key = format!("{}-{number:06}", ["ord", "ORD", "Ord"][number % 3]);
        let value = format!(r#"{{"n":{}}}"#, 500_000 + number);
        model.append(0, 0, Some(key.into()), Some(value.into()), Vec::new());
    }
    model.sync(&model.writer(), 12_000);
    let offsets = |id: &str| {
        let (found, summary) = model.search(&Arc::new(Query::tracing(id).unwrap()), Some(HitAction::Fetch), 12_000);
        assert_eq!(summary.scanned, 0);
        found.matches.into_iter().map(|(_, offset)| offset).collect::<Vec<_>>()
    };
    for number in [0, 1, 2, 3999, 4000, 7001, 9999, 10_000, 11_999] {
        assert_eq!(offsets(&format!("ord-{number:06}")), [number]);
        assert_eq!(offsets(&format!("ORD-{number:06}")).len(), usize::from(number % 3 == 1));
        assert_eq!(offsets(&(500_000 + number).to_string()), [number]);
        assert_eq!(offsets(&format!("{number:06}")), [number]);
    }
    assert!(offsets("ord-012000").is_empty() && offsets("ord-00400").is_empty());
}

#[test]
fn a_record_with_too_many_values_is_in_no_group_either_way() {
    let mut model = Model::new(1, Decoder::default());
    for length in [2, 1001, 3] {
        let value = serde_json::json!({"n": Vec::from_iter((0..length).chain([0]))});
        model.append(0, 5, None, Some(value.to_string().into()), Vec::new());
    }
    model.sync(&model.writer(), 10);
    assert_eq!(model.check_tally(None, &["n"]), (3, 3));
    let ((groups, ..), _) = model.tally(None, &["n"], true);
    assert_eq!(Vec::from_iter(groups.iter().map(|(_, seen, _)| seen.count)), [2, 2, 1]);
}
