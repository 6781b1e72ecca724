//! Work that would hold up an async thread.

use super::{ErrorCode, Problem};

/// It runs to its end even if the future is dropped.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| {
        Err(Problem::new(ErrorCode::Internal, format!("the work stopped: {error}"), "This is a fault in klane."))
    })
}
