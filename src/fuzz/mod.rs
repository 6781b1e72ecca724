//! Fuzzing, as tests. Each changes sound samples at random, from a fixed seed; KLANE_FUZZ_INPUTS sets how often.
//!
//! `lab/fuzz` hands the same tests to libFuzzer, which is guided by coverage.

mod files;
#[cfg(fuzzing)]
mod guided;
mod payloads;
mod text;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

use crate::payload::tests::damaged;

const MOST_BYTES: usize = 4_096;

/// `check` panics at a fault, and says whether the input was accepted, as every sample must be.
pub fn run(samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8]) -> bool) {
    let try_one = |input: &[u8]| {
        catch_unwind(AssertUnwindSafe(|| check(input))).unwrap_or_else(|_| panic!("on b\"{}\"", input.escape_ascii()))
    };
    let mut accepted: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    accepted.iter().for_each(|sample| assert!(try_one(sample), "b\"{}\" is refused", sample.escape_ascii()));
    #[cfg(fuzzing)]
    guided::run_if_asked(&accepted, &check);
    let random = &mut Rng::with_seed(1);
    for _ in 0..std::env::var("KLANE_FUZZ_INPUTS").map_or(500, |count| count.parse().unwrap()) {
        let input = mutated(random, &accepted);
        if try_one(&input) && accepted.len() < samples.len() + 1_000 {
            accepted.push(input);
        }
    }
}

/// For a parser of text.
pub fn run_on_text(samples: &[&str], check: impl Fn(&str) -> bool) {
    run(samples, |bytes| check(&String::from_utf8_lossy(bytes)));
}

fn mutated(random: &mut Rng, known: &[Vec<u8>]) -> Vec<u8> {
    let [mut input, other] = [0; 2].map(|_| known[random.usize(..known.len())].clone());
    let [mine, theirs] = [&input, &other].map(|bytes| {
        let start = random.usize(..=bytes.len());
        start..bytes.len().min(start + random.usize(..24))
    });
    match random.u8(..8) {
        0 => input.truncate(mine.start),
        1 => drop(input.splice(mine, other[theirs].repeat(random.usize(2..60)))),
        2 => drop(input.splice(mine.start..mine.start, "9223372036854775807é東".bytes().skip(random.usize(..22)))),
        3 | 4 => drop(input.splice(mine, other[theirs].iter().copied())),
        _ => input = damaged(random, &input),
    }
    input.truncate(MOST_BYTES);
    input
}
