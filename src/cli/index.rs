//! `index`, and the flags by which a search uses the index.

use clap::{Args, Subcommand};

use super::{Context, Outcome};
use crate::codec::Decoder;
use crate::model::Record;
use crate::records::Selection;

/// Flattened into the top-level commands.
#[derive(Subcommand)]
pub enum Command {}

pub async fn run(_: Context<'_>, command: Command) -> Outcome {
    match command {}
}

#[derive(Args)]
pub struct SearchFlags {}

impl SearchFlags {
    pub fn apply(&self, _: &mut Selection) {}
}

/// Says whether the record was a preview, and so has been written.
pub fn write_preview_json(_: &mut Vec<u8>, _: &Record, _: &Decoder) -> bool {
    false
}
