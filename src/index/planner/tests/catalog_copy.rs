//! When a search takes the catalogue's copy, and when it asks sled.

use std::fs;

use super::*;

fn synced() -> Model {
    let mut model = Model::new(2, Decoder::default());
    for number in 0..20 {
        model.append(number % 2, 0, None, Some(format!(r#"{{"n":{number}}}"#).into()), Vec::new());
    }
    (0..2).for_each(|_| model.sync(&model.writer(), 4));
    model
}

/// As another process finds it: the records, and whether anything is damaged.
fn loaded(model: &Model) -> (u64, bool) {
    let snapshot = open(model.folder.path()).load().unwrap();
    (snapshot.records(), snapshot.state().damage.is_some())
}

#[test]
fn a_search_leaves_sled_alone_unless_the_copy_is_damaged() {
    let mut model = synced();
    let (sled, copy) = (model.index_folder().join("catalog"), model.index_folder().join("catalog.copy"));
    fs::remove_dir_all(&sled).unwrap();
    model.store = open(model.folder.path());
    assert_eq!((model.check("n=3 or n=19", 100).0.matches.len(), loaded(&model)), (2, (16, false)));
    assert!(!sled.exists());

    let mut bytes = fs::read(&copy).unwrap();
    *bytes.iter_mut().nth_back(12).unwrap() ^= 1;
    fs::write(&copy, bytes).unwrap();
    assert_eq!((loaded(&model), sled.exists()), ((16, true), true));
}

#[test]
fn a_copy_that_another_release_left_behind_is_replaced() {
    let model = synced();
    let copy = model.index_folder().join("catalog.copy");
    let earlier = fs::read(&copy).unwrap();
    model.sync(&model.writer(), 4);
    let current = fs::read(&copy).unwrap();
    for left in [&earlier[..], &current[..current.len() / 2], &[]] {
        fs::write(&copy, left).unwrap();
        assert_eq!((loaded(&model), fs::read(&copy).unwrap()), ((20, false), current.clone()));
    }

    let other = synced();
    other.writer().note(|_| ()).unwrap();
    let files = model.index_folder().read_dir().unwrap().flatten();
    files.filter(|file| file.path().extension().is_some_and(|it| it == "seg" || it == "copy")).for_each(|file| {
        fs::copy(file.path(), other.index_folder().join(file.file_name())).unwrap();
    });
    assert_eq!(loaded(&other), (16, false), "the copy is of another index");
}
