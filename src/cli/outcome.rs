//! How a command ends, and its exit status.

use std::io;

use crate::model::{ErrorCode, Problem};

/// How a command ended, which decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    NothingFound,
    /// A check found something wrong.
    Findings,
    Error,
    Incomplete,
    Signal(i32),
}

/// Why a command stopped early.
pub enum Stop {
    Failed(Problem),
    /// Whoever read the output has had enough.
    PipeClosed,
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

/// For writes to stdout.
impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Problem::new(ErrorCode::Output, format!("cannot write the output: {error}"), "Check where it goes.")
                .into(),
        }
    }
}

/// What a command returns.
pub type Outcome = Result<Status, Stop>;

/// Runs no destructors: librdkafka's can hang, and OpenSSL's would race with its threads.
pub fn exit(status: Status) -> ! {
    signal_hook::low_level::exit(status.code())
}

impl Status {
    pub const INTERRUPTED: Self = Self::Signal(signal_hook::consts::SIGINT);

    pub fn code(self) -> i32 {
        match self {
            Self::Done => 0,
            Self::NothingFound | Self::Findings => 1,
            Self::Error => 2,
            Self::Incomplete => 3,
            Self::Signal(signal) => 128 + signal,
        }
    }
}
