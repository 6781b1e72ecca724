//! The rolling log file. Nothing is ever logged to the terminal.

use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::config::{Paths, create_private_dir};

const LEVEL_VARIABLE: &str = "KLANE_LOG";
const DAYS_KEPT: usize = 7;
/// Lines that may wait for a slow disk. Further ones are dropped.
const QUEUED_LINES: usize = 1_024;

/// A headless command may run every second from a script, so it logs only when asked to.
pub fn start_if_asked(paths: &Paths) -> Option<WorkerGuard> {
    std::env::var_os(LEVEL_VARIABLE).and_then(|_| start(paths))
}

/// A log that cannot be written is no reason not to work. Dropping the guard flushes it.
pub fn start(paths: &Paths) -> Option<WorkerGuard> {
    let level = std::env::var(LEVEL_VARIABLE).ok().and_then(|level| level.trim().parse().ok()).unwrap_or(Level::INFO);
    let folder = paths.data_dir.join("logs");
    create_private_dir(&folder).ok()?;
    let files = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(DAYS_KEPT);
    let files = files.filename_prefix("klane").filename_suffix("log").build(folder).ok()?;
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES).finish(files);
    let subscriber = tracing_subscriber::fmt().with_writer(writer).with_max_level(level).log_internal_errors(false);
    tracing::subscriber::set_global_default(subscriber.finish()).ok()?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "klane started");
    Some(guard)
}
