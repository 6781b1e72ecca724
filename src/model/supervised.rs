//! Work whose panic must become an error, so that nobody takes its silence for success.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use super::{ErrorCode, Problem};

/// `what` names the work in the error. The panic's own words may quote a record or a setting, so only the log has them.
pub async fn supervised<T>(what: &str, work: impl Future<Output = T>) -> Result<T, Problem> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| {
        let next_step = "This is a fault in klane; its log has the cause.";
        Problem::new(ErrorCode::Internal, format!("{what} broke off"), next_step)
    })
}
