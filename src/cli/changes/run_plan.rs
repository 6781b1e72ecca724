//! Takes a plan to its end: shows it, asks, applies it, and reports.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::process::Command;

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use serde_json::json;

use super::follow_moves::follow;
use super::show;
use crate::changes::{ChangeEvent, ChangePlan, ChangeReport, ChangeRequest, Confirmation, ConfirmedPlan, StepOutcome};
use crate::cli::console::OutputFormat;
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status, Stop, exit};
use crate::model::{ErrorCode, Problem, text};

#[derive(Clone, Copy, Default, clap::Args)]
pub struct ConfirmFlags {
    /// Print the plan, and stop there
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Apply the plan without asking for confirmation
    #[arg(short, long, global = true)]
    pub yes: bool,
}

impl ConfirmFlags {
    pub fn check_writable(&self, context: &Context) -> Result<(), Problem> {
        if self.dry_run { Ok(()) } else { context.engine.check_writable() }
    }
}

/// The user's terminal, which is still there when records come through a pipe.
pub struct Terminal(File);

impl Terminal {
    pub fn open() -> Option<Self> {
        io::stderr().is_terminal().then(|| File::options().read(true).write(true).open("/dev/tty").ok().map(Self))?
    }

    /// The text is already safe for a terminal.
    pub fn say(&self, text: &str) {
        let _ = (&self.0).write_all(text.as_bytes());
    }

    pub fn lend(self, command: &mut Command) {
        if let Ok(copy) = self.0.try_clone() {
            command.stdin(copy).stdout(self.0);
        }
    }

    /// `None` after Ctrl-C.
    async fn ask(&self, context: &mut Context<'_>, question: &str) -> Option<String> {
        self.say(question);
        let terminal = self.0.try_clone();
        let reading = tokio::task::spawn_blocking(move || BufReader::new(terminal.ok()?).lines().next()?.ok());
        tokio::select! {
            line = reading => Some(line.ok().flatten().unwrap_or_default()),
            () = context.interrupt.wait() => None,
        }
    }

    pub async fn ask_unseen(&self, context: &mut Context<'_>, question: &str) -> String {
        let usual = tcgetattr(&self.0);
        if let Ok(mut unseen) = usual.clone() {
            unseen.local_modes.remove(LocalModes::ECHO);
            let _ = tcsetattr(&self.0, OptionalActions::Flush, &unseen);
        }
        let answer = self.ask(context, question).await;
        let _ = usual.and_then(|usual| tcsetattr(&self.0, OptionalActions::Now, &usual));
        self.say("\n");
        answer.unwrap_or_else(|| exit(Status::INTERRUPTED))
    }
}

pub async fn carry_out(context: &mut Context<'_>, plan: ChangePlan, confirm_flags: &ConfirmFlags) -> Outcome {
    confirm_flags.check_writable(context)?;
    if context.console.is_report() {
        // It would hold the plan back until after the question, and its command could repeat a secret.
        let cause = "-o markdown is for commands that read";
        return Err(Problem::new(ErrorCode::Usage, cause, "Leave it out, or use -o json.").into());
    }
    if confirm_flags.dry_run || context.console.format == OutputFormat::Table {
        show::plan(context, &plan)?;
        context.console.finish()?;
    }
    let left_out = &plan.summary().left_out;
    for gap in left_out {
        context.console.caution(&Problem::new(
            gap.reason.error_code(),
            format!("left out: {gap}"),
            "Run it again for these.",
        ));
    }
    let is_whole = left_out.is_empty() && !plan.summary().skips_records;
    if confirm_flags.dry_run {
        return Ok(if is_whole { Status::Done } else { Status::Incomplete });
    }
    let confirmed = match confirm_flags.yes || plan.summary().steps.is_empty() {
        true => plan.confirm(Confirmation::Waived)?,
        false => ask(context, &plan).await?,
    };
    let report = apply(context, confirmed).await?;
    // Whoever reads the output may have gone, but a failure must still show in the status.
    let printed = show::report(context, &plan, &report);
    let count = |outcome| report.steps.iter().filter(|(_, result)| result.kind() == outcome).count();
    let first =
        |outcome| report.steps.iter().find(|(_, result)| result.kind() == outcome).and_then(|step| step.1.problem());
    let done = count(StepOutcome::Done);
    let total = report.steps.len();
    let summed = |problem: &Problem| match total {
        1 => problem.clone(),
        _ => Problem { cause: format!("{done} of {total} steps were done: {}", problem.cause), ..problem.clone() },
    };
    if let Some(problem) = first(StepOutcome::Unknown).map(summed) {
        let cause = format!("the outcome is unknown: {}", problem.cause);
        context.console.caution(&Problem { code: ErrorCode::UnknownOutcome, cause, ..problem });
    }
    match first(StepOutcome::Failed) {
        _ if context.interrupt.happened() => Ok(Status::INTERRUPTED),
        Some(problem) => Err(summed(problem).into()),
        None if done < total || !is_whole => Ok(Status::Incomplete),
        None => printed.map(|()| Status::Done),
    }
}

async fn ask(context: &mut Context<'_>, plan: &ChangePlan) -> Result<ConfirmedPlan, Problem> {
    let declined =
        |cause, next_step| Problem::new(ErrorCode::NotConfirmed, format!("{cause}, so nothing was changed"), next_step);
    let terminal = Terminal::open();
    let terminal =
        terminal.ok_or_else(|| declined("there is no terminal to confirm on", "Add --yes, or --dry-run."))?;
    if context.console.format == OutputFormat::Json || !io::stdout().is_terminal() {
        terminal.say(&show::in_words(context, plan));
    }
    let question = match plan.name_to_type() {
        Some(name) => format!("Type {} to confirm: ", text::escape(name)),
        None => "Apply it? [y/N] ".to_owned(),
    };
    let answer = terminal.ask(context, &question).await.unwrap_or_else(|| exit(Status::INTERRUPTED));
    match (plan.name_to_type(), answer.trim().to_lowercase().as_str()) {
        (Some(_), _) => plan.confirm(Confirmation::Typed(&answer)),
        (None, "y" | "yes") => plan.confirm(Confirmation::Yes),
        (None, _) => Err(declined("it was not confirmed", "Answer y to apply it.")),
    }
}

async fn apply(context: &mut Context<'_>, confirmed: ConfirmedPlan) -> Result<ChangeReport, Stop> {
    let mut job = context.engine.apply(confirmed);
    loop {
        let event = job.next_or_cancel_on(context.interrupt.wait()).await;
        let console = &mut *context.console;
        match event {
            Some(ChangeEvent::Journaled(id)) if console.format == OutputFormat::Json => {
                console.tell(&json!({"type": "progress", "change": id}), "");
            }
            Some(ChangeEvent::Journaled(_)) => {}
            Some(ChangeEvent::Note(note)) => console.tell(&json!({"type": "progress", "message": note}), &note),
            Some(ChangeEvent::Progress { done, total }) => {
                console.progress_of(
                    done,
                    total,
                    "sent".into(),
                    &json!({"type": "progress", "done": done, "total": total}),
                );
            }
            Some(ChangeEvent::Done(report)) => return Ok(report),
            Some(ChangeEvent::Failed(_)) if job.is_cancelled() => exit(Status::INTERRUPTED),
            Some(ChangeEvent::Failed(problem)) => return Err(problem.into()),
            None => {
                let cause = "the change ended without a word, so its outcome is unknown";
                return Err(Problem::new(ErrorCode::Internal, cause, "This is a fault in klane.").into());
            }
        }
    }
}

pub async fn plan_and_carry_out(
    context: &mut Context<'_>,
    change: ChangeRequest,
    confirm_flags: ConfirmFlags,
) -> Outcome {
    let plan = tokio::select! {
        plan = context.engine.plan(change) => plan?,
        () = context.interrupt.wait() => return Ok(Status::INTERRUPTED),
    };
    let outcome = carry_out(context, plan.clone(), &confirm_flags).await;
    if confirm_flags.dry_run { outcome } else { follow(context, &plan, outcome, true).await }
}
