//! How records are decoded: the flags, and the commands about schemas.

use clap::{Args, Subcommand};

use super::{Context, Outcome};
use crate::codec::{FormatChoice, Formats};
use crate::demo::Demo;
use crate::model::Problem;

/// Flattened into the top-level commands.
#[derive(Subcommand)]
pub enum Command {}

pub async fn run(_: Context<'_>, command: Command) -> Outcome {
    match command {}
}

#[derive(Args)]
pub struct FormatFlags {
    /// auto, json, text or base64
    #[arg(long, value_name = "FORMAT")]
    key_format: Option<FormatChoice>,
    /// auto, json, text or base64
    #[arg(long, value_name = "FORMAT")]
    value_format: Option<FormatChoice>,
}

impl FormatFlags {
    pub fn formats(&self) -> Result<Formats, Problem> {
        Ok(Formats {
            key: self.key_format.clone().unwrap_or_default(),
            value: self.value_format.clone().unwrap_or_default(),
        })
    }
}

pub fn demo_registry(_: &Demo) -> Option<String> {
    None
}
