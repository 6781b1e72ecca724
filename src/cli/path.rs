//! `path`.

use super::{Context, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    topic: String,
}

pub async fn run(context: Context<'_>, arguments: Arguments) -> Outcome {
    super::cluster::topic(context, &arguments.topic, None).await
}
