//! `export`.

use clap::Args;

use super::printer::Printer;
use super::records::{Scope, conclude, drive, optional_query};
use super::{Context, Outcome, Status};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    scope: Scope,
    /// Only the records that match
    query: Option<String>,
}

pub async fn export(mut context: Context<'_>, arguments: Export) -> Outcome {
    let selection = arguments.scope.selection(optional_query(arguments.query.as_deref())?)?;
    let mut printer = Printer::new(&context, &selection);
    let job = context.engine.export(selection);
    let summary = drive(&mut context, job, |context, records| printer.print(context.console, records)).await?;
    Ok(conclude(&mut context, &summary, Status::Done))
}
