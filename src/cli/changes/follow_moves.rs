//! Waits for the moves that a plan has begun, and then removes their throttle.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::changes::{ChangePlan, MovesLeft, Step};
use crate::cli::context::Context;
use crate::cli::outcome::{Outcome, Status, Stop};
use crate::cli::reassignments::remove_own_throttles;
use crate::diagnosis::{MoveRow, MoveState};
use crate::model::{ErrorCode, Problem, text};

const POLL: Duration = Duration::from_millis(500);
/// Measuring costs the brokers more than asking whether the moves have ended.
const MEASURE_EVERY: Duration = Duration::from_secs(3);
const GO_ON: &str =
    "The moves go on. `klane --writable reassignments` shows them, and removes the throttle once they end.";

/// `outcome` is that of applying the plan. If some of its steps failed, it does not wait for the others.
pub async fn follow(context: &mut Context<'_>, plan: &ChangePlan, outcome: Outcome, waits: bool) -> Outcome {
    let summary = plan.summary();
    let is_declined = matches!(&outcome, Err(Stop::Failed(problem)) if problem.code == ErrorCode::NotConfirmed);
    if summary.moves.is_none() || summary.steps.is_empty() || is_declined {
        return outcome;
    }
    let mut has_arrived = true;
    if matches!(outcome, Ok(Status::Done | Status::Incomplete)) && summary.copies() {
        let interrupt = context.interrupt.clone();
        let ended = tokio::select! {
            has_arrived = wait(context, &summary.steps), if waits => Some(has_arrived),
            () = interrupt.wait(), if waits => None,
            else => None,
        };
        let Some(ended) = ended else {
            context.console.tell(&json!({"type": "progress", "message": GO_ON}), GO_ON);
            return if waits { Ok(Status::INTERRUPTED) } else { outcome };
        };
        has_arrived = ended;
    }
    if outcome.is_err() && context.engine.changes().moving(&summary.steps).await.is_ok_and(|names| !names.is_empty()) {
        context.console.tell(&json!({"type": "progress", "message": GO_ON}), GO_ON);
    }
    let is_clean = remove_own_throttles(context).await;
    outcome.map(|status| if status == Status::Done && !(has_arrived && is_clean) { Status::Incomplete } else { status })
}

/// Says whether every partition has the replicas that were planned. It waits out an outage, as the moves do.
async fn wait(context: &mut Context<'_>, steps: &[Step]) -> bool {
    let words = "Waiting for the moves to end. Ctrl-C leaves them running.";
    context.console.tell(&json!({"type": "progress", "message": words}), words);
    let mut measured_at = Instant::now();
    let mut last_trouble = None;
    loop {
        let trouble = match context.engine.changes().moves_left(steps).await {
            Ok(left) if left.moving.is_empty() => return tell_end(context, &left),
            Ok(left) if measured_at.elapsed() >= MEASURE_EVERY => {
                let trouble = show_progress(context, &left).await;
                measured_at = Instant::now();
                trouble
            }
            Ok(_) => last_trouble.clone(),
            Err(problem) => Some(problem),
        };
        if let Some(problem) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            context.console.caution(problem);
        }
        last_trouble = trouble;
        tokio::time::sleep(POLL).await;
    }
}

fn tell_end(context: &mut Context<'_>, left: &MovesLeft) -> bool {
    let Some(first) = left.strayed.first() else {
        let words = "The moves have ended.";
        context.console.tell(&json!({"type": "progress", "moving": 0, "message": words}), words);
        return true;
    };
    let others = match left.strayed.len() - 1 {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let cause = format!("the {first}{others} are not as planned");
    context.console.caution(&Problem::new(ErrorCode::Moved, cause, "Someone has cancelled or replaced the move."));
    false
}

/// Gives what holds the moves up, if anything does.
async fn show_progress(context: &mut Context<'_>, left: &MovesLeft) -> Option<Problem> {
    let mut rows = context.engine.reassignments().await.ok()?.value.moves;
    rows.retain(|row| left.moving.contains(&(row.topic.clone(), row.partition)));
    let sum = |figure: fn(&MoveRow) -> Option<u64>| rows.iter().map(figure).sum::<Option<u64>>();
    if let Some((bytes, bytes_left)) = sum(|row| row.bytes).zip(sum(|row| row.bytes_left)).filter(|_| !rows.is_empty())
    {
        let times: Option<Vec<Duration>> = rows.iter().map(|row| row.time_left).collect();
        let time_left = times.and_then(|times| times.into_iter().max());
        let time = time_left.map(|time| format!(", about {}", text::span(time))).unwrap_or_default();
        let note = format!("bytes; {} moving, {} left{time}", rows.len(), text::size(bytes_left));
        let fields = json!({
            "type": "progress",
            "moving": rows.len(),
            "bytes_left": bytes_left,
            "time_left_ms": time_left.map(|time| time.as_millis() as u64),
        });
        context.console.progress_of(bytes.saturating_sub(bytes_left), bytes, note, &fields);
    }
    let blocked = rows.iter().find(|row| row.state == MoveState::Blocked)?;
    let why = blocked.brokers_down.first().map_or("a leader".to_owned(), |id| format!("broker {id}, which is down"));
    let cause = format!("the move of {} p{} waits for {why}", blocked.topic, blocked.partition);
    Some(Problem::new(ErrorCode::Unavailable, cause, "It goes on once that is back. `klane cancel move` gives it up."))
}
