//! Seeded random records, operations and queries, with the plain scan as the oracle.

use std::fs;

use fastrand::Rng;

use super::*;
use crate::index::store::RewritePolicy;
use crate::payload::{FormatChoice, Formats};
use crate::query::quote;
use crate::query::tests::properties::{pick, random_json, random_query};

const SEEDS: u64 = 8;
const STEPS: usize = 30;
const QUERIES_PER_STEP: usize = 6;
const SCALARS: &[&str] = &[
    "1.10",
    "1.1",
    "-0",
    "1e2",
    "100",
    "9007199254740993",
    "9007199254740992",
    "1714521600000",
    "1714521601",
    "1714521599.5",
    "1714521600000001",
    "\"1714521599000000000\"",
    "\"Jose\u{301}\"",
    "\"José\"",
    "\"14:13:20\"",
    "\"100\"",
    "\"2024-05-01\"",
    "\"2024-04-30T23:59:59.5Z\"",
    "\"Card declined, twice\"",
];
const FIELDS: &[&str] = &["a", "b", "a.b", "ba", "n", "@key", "@key.a", "@value", "@header.h"];
const HEADERS: &[&str] = &["h", "h", "h", "kafka_dlt-exception-fqcn", "__connect.errors.exception.class.name"];

fn payload(random: &mut Rng) -> Option<Vec<u8>> {
    Some(match random.u8(..20) {
        0 => return None,
        1 => pick(random, &["", "a b", "1.0", "null", "{\"a\":", "\u{feff}{\"a\":1}", "[1] x"]).into(),
        2 => b"a\xFF\xFEs".to_vec(),
        3 if random.u8(..4) == 0 => format!(r#"{{"a":"{} card"}}"#, "s ".repeat(2100)).into(),
        3..8 => format!(r#"{{"n":[{},{}]}}"#, pick(random, SCALARS), pick(random, SCALARS)).into(),
        8 => {
            format!(r#"{{"a":{},"n":{}}}"#, random_json(random, 1), pick(random, &["NaN", "-Infinity", "oops"])).into()
        }
        9 => quote(&random_json(random, 0)).into(),
        10 => format!(r#"{{"a":{},"b":1}}"#, quote(&(random_json(random, 0) + pick(random, &["", "", "!"])))).into(),
        11 if random.bool() => pick(random, &["{'a': 'a b'}", "{b=1.1}", r#"{"a":"Jos\u00e9","n":NaN}"#]).into(),
        _ => random_json(random, 0).into(),
    })
}

fn query(random: &mut Rng) -> String {
    let literals = ["1.1", "100", "9007199254740993", "2024-05-01", "0", "*", "null", "a*", "\"a b\"", "C"];
    let with_positions = ["n[0]", "n[-1]", "a[0]", "a[].b[0]", "[0]", "[1].a", "@key.n[1]", "a.a", "a.ba", "$..b"];
    match random.u8(..19) {
        14 | 15 => {
            let test = pick(random, &["=*", "=null", "=1", "!=1", ">0", "=100", "!=a*", "=*a*", " IS NULL"]);
            format!("{}{test}", pick(random, &with_positions))
        }
        16 => format!(
            "n{}{}",
            pick(random, &["<", ">=", "=", "!="]),
            pick(random, &["2024-05-01", "2024-05-01T02:00+02:00[+02:00]", "14:00"])
        ),
        17 => {
            pick(random, &["José", "josé", "n=José", "n!=Jose\u{301}", "a~=José", "n~é$", "a:100", "n IN (100, 1.1)"])
                .into()
        }
        18 => format!("{} {} '%a%'", pick(random, FIELDS), pick(random, &["LIKE", "NOT ILIKE"])),
        12 => format!("@any~={}", pick(random, &["card", "100", "a", "true", "\"a b\"", "2024-05-01"])),
        13 => pick(random, &["@dead.cause=*", "@dead.cause!=null", "@dead.source=connect", "@dead.cause~a"]).into(),
        0..4 => format!("{}{}{}", pick(random, FIELDS), pick(random, &["=", "!="]), pick(random, &literals)),
        4 => format!("n{}{}", pick(random, &["<", "<=", ">", ">="]), pick(random, &literals[..5])),
        5 => format!("{}{}", pick(random, FIELDS), pick(random, &["~=card", "~=s", "~clin", "~^a", "~=\"d, t\""])),
        6 => {
            pick(random, &["card", "Card", "ecli", "\"d, t\"", "740993", "@size>40", "@time<500", "@offset>=20"]).into()
        }
        7 => format!("not ({}) {} {}", query(random), pick(random, &["and", "or"]), query(random)),
        _ => random_query(random, 0),
    }
}

fn policy(random: &mut Rng) -> Policy {
    let mut fields = |most| (0..random.usize(..=most)).map(|_| pick(random, FIELDS).to_owned()).collect();
    let keep = fields(1);
    let leave_out = fields(1);
    let words = fields(3);
    let max_age = (random.u8(..4) == 0).then(|| Duration::from_millis(random.u64(..1000)));
    Policy {
        keep,
        leave_out,
        words,
        max_age,
        max_records: random.bool().then(|| random.u64(20..300)),
        ..Policy::default()
    }
}

/// Leaves the files as a kill or a bad disk would, and forgets all that was loaded.
fn crash(model: &mut Model, random: &mut Rng) {
    let folder = model.index_folder();
    let saved = TempDir::new().unwrap();
    copy(&folder, saved.path());
    model.sync(&model.writer(), 10);
    let restore = |name: &str| {
        let _ = (fs::remove_dir_all(folder.join(name)), fs::remove_file(folder.join(name)));
        saved.path().join(name).exists().then(|| copy(&saved.path().join(name), &folder.join(name)));
    };
    let is_segment = |path: &PathBuf| path.extension().is_some_and(|it| it == "seg");
    let mut segments: Vec<PathBuf> =
        folder.read_dir().unwrap().flatten().map(|it| it.path()).filter(is_segment).collect();
    segments.sort();
    match (random.u8(..6), random.choice(segments)) {
        (0, _) => ["catalog", "stamp"].into_iter().for_each(restore),
        (1, _) => ["stamp", "catalog.copy"].into_iter().for_each(restore),
        (2, _) => fs::remove_dir_all(folder.join("catalog")).unwrap(),
        (3, Some(segment)) => fs::remove_file(segment).unwrap(),
        (4, Some(segment)) => {
            let mut bytes = fs::read(&segment).unwrap();
            let at = (random.f64() * bytes.len() as f64) as usize;
            bytes[at] ^= 0x10;
            fs::write(segment, bytes).unwrap();
        }
        _ => fs::write(folder.join("half.draft"), "half").unwrap(),
    }
    model.store = open(model.folder.path());
}

fn step(model: &mut Model, random: &mut Rng) {
    let partition = random.usize(..model.logs.len());
    match random.u8(..20) {
        0..10 => {
            for _ in 0..random.u8(..30) {
                let partition = random.usize(..model.logs.len());
                model.logs[partition].offsets.end += i64::from(random.u8(..8) == 0);
                let headers = (0..random.u8(..3))
                    .map(|_| Header { name: pick(random, HEADERS).into(), value: payload(random) })
                    .collect();
                model.append(partition, random.i64(-20..1000), payload(random), payload(random), headers);
            }
            model.sync(&model.writer(), random.i64(1..40));
        }
        10 => (0..9).for_each(|_| model.sync(&model.writer(), 2)),
        11 | 12 => model
            .writer()
            .tidy(if random.bool() { RewritePolicy::Eager } else { RewritePolicy::Lazy }, &|| true)
            .unwrap(),
        13 => {
            let log = &mut model.logs[partition];
            log.offsets.start = random.i64(log.offsets.start..=log.offsets.start.midpoint(log.offsets.end));
            let floors = [(partition as i32, log.offsets.start)].into();
            random.bool().then(|| model.writer().trim(&floors).unwrap());
        }
        14 | 15 => {
            model.store.set_policy(&policy(random)).unwrap();
            let writer = model.writer();
            writer.trim_to_policy(1000).unwrap();
            random.bool().then(|| writer.discard_outdated().unwrap());
            writer.tidy(RewritePolicy::Eager, &|| true).unwrap();
        }
        16 if random.bool() => model.logs.push(ModelLog::default()),
        16 => assert!(model.writer().evict_oldest().is_ok()),
        _ => crash(model, random),
    }
}

#[test]
fn the_index_gives_what_a_scan_gives_whatever_happened_to_it() {
    let mut matched = 0;
    let mut indexed = 0;
    let mut scanned = 0;
    let mut undecodable = 0;
    let mut spared = 0;
    let mut groups = 0;
    let mut unread = 0;
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let mut chooser = Rng::with_seed(seed);
        let value = if seed % 4 == 3 { FormatChoice::Json } else { FormatChoice::Auto };
        let mut model = Model::new(2, Decoder::new(Formats { value, ..Formats::default() }));
        model.writer();
        for number in 0..STEPS {
            println!("seed {seed}, step {number}");
            step(&mut model, &mut random);
            let counted_by = [FIELDS, &["@partition", "@topic", "@dead.cause"]].concat();
            let facets: Vec<&str> =
                (0..random.u8(1..3)).map(|_| counted_by[random.usize(..counted_by.len())]).collect();
            let counted = model.check_tally(random.bool().then(|| query(&mut random)).as_deref(), &facets);
            (spared, groups) = (spared + counted.0, groups + counted.1);
            let until = chooser.bool().then(|| chooser.i64(0..1000));
            unread += model.check_latest(None, until) + model.check_latest(Some(&mut || chooser.u8(..20) == 0), until);
            for _ in 0..QUERIES_PER_STEP {
                let (found, summary) = model.check(&query(&mut random), [7, 1000][random.usize(..2)]);
                (matched, undecodable) = (matched + found.matches.len(), undecodable + found.undecodable.len());
                (indexed, scanned) = (indexed + summary.indexed, scanned + summary.scanned);
            }
        }
    }
    assert!(spared > 3000 && groups > 1000 && unread > 3000, "{spared} {groups} {unread}");
    assert!(matched > 5000 && undecodable > 100 && indexed > 50_000 && scanned > 1000, "{matched} {indexed} {scanned}");
}
