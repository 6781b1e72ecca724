//! `original`.

use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status};
use crate::cli::printer::Printer;
use crate::cli::reading::{check_formats, collect, conclude};
use crate::cli::records::{Get, print_whole};
use crate::model::ErrorCode;
use crate::records::ReadSummary;

/// The arguments of `original`.
pub type Arguments = Get;

pub async fn run(mut context: Context<'_>, arguments: Arguments) -> Outcome {
    let request = arguments.request()?;
    check_formats(&context, &request.selection).await?;
    let mut printer = Printer::new(&context, &request.selection);
    let formats = request.selection.formats.clone();
    let job = context.engine.read(request);
    let (found, summary) = collect(&mut context, job).await?;
    let mut summary = ReadSummary { records: 0, ..summary.of_one_record() };
    match found.first() {
        None if summary.complete() => context.console.caution(&arguments.no_record()),
        None => {}
        Some(dead) => match context.engine.original(dead, formats).await {
            Ok(original) => {
                print_whole(&mut context, &mut printer, &[original.record])?;
                original.doubt.iter().for_each(|doubt| context.console.caution(doubt));
                summary.records = 1;
            }
            Err(problem) if problem.code == ErrorCode::Gone => context.console.caution(&problem),
            Err(problem) => return Err(problem.into()),
        },
    }
    Ok(conclude(&mut context, &summary, Status::NothingFound))
}
