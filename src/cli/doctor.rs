//! `doctor`.

use super::{Context, Outcome, Status};

#[derive(clap::Args)]
pub struct Arguments {}

pub async fn run(_: Context<'_>, _: Arguments) -> Outcome {
    Ok(Status::Error)
}
