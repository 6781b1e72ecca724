//! Sorting with any budget gives what a map in memory gives.

use std::collections::BTreeMap;

use super::*;

type RankAndKey = (u64, Vec<u8>);

fn all(sorted: &Sorted) -> Vec<(RankAndKey, Vec<u8>)> {
    let rows = sorted.rows(|entry| Some(((entry.rank, entry.key.to_vec()), entry.value.to_vec())));
    rows.unwrap().map(Result::unwrap).collect()
}

#[test]
fn any_budget_gives_the_least_value_of_each_key_in_order() {
    let folder = tempfile::tempdir().unwrap();
    for (budget, keys) in [(1_000, 5), (4_000, 2000), (200_000, 2000), (100_000_000, 2000)] {
        let space = SpillSpace::new(folder.path(), budget, 2);
        let mut random = fastrand::Rng::with_seed(budget as u64);
        let mut sorters = [Sorter::new(&space), Sorter::new(&space)];
        let mut expected = BTreeMap::new();
        for number in 0..3000 {
            let id = random.u64(..keys);
            let key = id.to_string().into_bytes();
            let value = vec![random.u8(..); if number % 1000 == 0 { 70_000 } else { random.usize(..60) }];
            sorters[number % 2].push(Entry { rank: id % 50, key: &key, value: &value });
            let least = expected.entry((id % 50, key)).or_insert(value.clone());
            *least = value.min(least.clone());
            if number == 1500 {
                sorters[0].runs();
            }
        }
        let sorted = Sorted::new(&space, sorters.iter_mut().flat_map(Sorter::runs).collect()).unwrap();
        assert!(all(&sorted) == Vec::from_iter(expected), "with {budget} bytes");
        assert!(space.held.load(Relaxed) <= budget / 2);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "the files have no names");
        drop((sorted, sorters));
        assert_eq!(space.held.load(Relaxed), 0);
    }
}

#[test]
fn a_folder_that_cannot_be_written_matters_only_past_the_budget() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let space = SpillSpace::new(&file.path().join("folder"), 100_000, 1);
    let sort = |mut sorter: Sorter| {
        (0..50_000).rev().for_each(|rank| sorter.push(Entry { rank, key: b"", value: b"" }));
        sorter.into_sorted()
    };
    let first = all(&sort(Sorter::of_first(&space, 3)).unwrap());
    assert_eq!(Vec::from_iter(first.iter().map(|((rank, _), _)| *rank)), [0, 1, 2]);
    let problem = sort(Sorter::new(&space)).err().unwrap();
    assert!(problem.code == "store" && problem.cause.contains("folder"), "{problem}");
}

#[test]
fn written_numbers_and_times_sort_as_they_are() {
    let number = |number| {
        let mut bytes = Vec::new();
        codec::write_number(&mut bytes, number);
        assert_eq!(codec::read_number(&mut &bytes[..]), Some(number));
        bytes
    };
    assert!([0, 1, 127, 128, 255, 256, 65_536, u64::MAX].map(number).is_sorted());
    let time = |millis| {
        let mut bytes = Vec::new();
        codec::write_time(&mut bytes, millis);
        assert_eq!(codec::read_time(&mut &bytes[..]), Some(millis));
        bytes
    };
    assert!([Some(i64::MIN), Some(-1), Some(0), Some(256), Some(i64::MAX), None].map(time).is_sorted());
}
