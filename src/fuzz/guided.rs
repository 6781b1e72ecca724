//! The way into libFuzzer, in a build that `lab/fuzz` has instrumented.

#![allow(unsafe_code, reason = "libFuzzer is called through C")]

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

type Check<'a> = &'a dyn Fn(&[u8]) -> bool;

thread_local!(static CHECK: Cell<Option<Check<'static>>> = const { Cell::new(None) });

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        test: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

/// With KLANE_LIBFUZZER set to libFuzzer's arguments, the last of them a folder for the corpus, it ends the process.
pub fn run_if_asked(samples: &[Vec<u8>], check: Check) {
    let Ok(arguments) = std::env::var("KLANE_LIBFUZZER") else { return };
    let corpus = Path::new(arguments.rsplit(' ').next().unwrap());
    for (number, sample) in samples.iter().enumerate() {
        std::fs::write(corpus.join(format!("sample-{number}")), sample).unwrap();
    }
    let line = format!("fuzz -max_len={} {arguments}", super::MOST_BYTES);
    let mut words: Vec<_> = line.split(' ').map(|word| CString::new(word).unwrap().into_raw()).collect();
    // SAFETY: this function does not return, so `check` and the words outlive every use.
    unsafe {
        CHECK.set(Some(std::mem::transmute::<Check, Check<'static>>(check)));
        std::process::exit(LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut words.as_mut_ptr(), test));
    }
}

unsafe extern "C" fn test(data: *const u8, size: usize) -> c_int {
    // SAFETY: libFuzzer passes a buffer of this size, which is never null.
    let input = unsafe { std::slice::from_raw_parts(data, size) };
    // It goes on, so that one run shows every fault. `lab/fuzz` looks for this line.
    if catch_unwind(AssertUnwindSafe(|| CHECK.get().unwrap()(input))).is_err() {
        eprintln!("FAULT on b\"{}\"", input.escape_ascii());
    }
    0
}
