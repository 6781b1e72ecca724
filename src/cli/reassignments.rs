//! `reassignments`, and the removal of klane's throttles that goes with looking at them.

use serde_json::json;

use super::context::Context;
use super::outcome::Outcome;
use super::table::{self, figure};
use crate::diagnosis::{Answer, MoveRow, ThrottleUse};
use crate::engine::json::reassignments::reassignment_json;
use crate::model::{ErrorCode, Problem, text};

const HEADINGS: [&str; 9] = ["TOPIC", ">PARTITION", "FROM", "TO", ">SIZE", ">LEFT", ">TIME", ">THROTTLE", "STATE"];

fn cells(row: &MoveRow) -> Vec<String> {
    let down = row.brokers_down.iter().map(|id| Some(format!("broker {id} is down")));
    vec![
        row.topic.to_string(),
        row.partition.to_string(),
        table::list(row.reassignment.origin()),
        table::list(row.reassignment.target()),
        figure(row.bytes.map(text::size)),
        figure(row.bytes_left.map(text::size)),
        figure(row.time_left.map(text::span)),
        figure(row.throttle.map(|rate| format!("{}/s", text::size(rate)))),
        table::notes([Some(row.state.name().to_owned())].into_iter().chain(down)),
    ]
}

pub async fn run(mut context: Context<'_>) -> Outcome {
    remove_own_throttles(&mut context).await;
    let Answer { value, coverage } = context.received(context.engine.reassignments().await)?;
    context.console.list(&value.moves, reassignment_json, &HEADINGS, cells)?;
    context.console.if_none(&value.moves, "no partition visible to you is moving");
    let left_behind: Vec<i32> =
        value.throttles.iter().filter(|row| row.purpose == ThrottleUse::LeftBehind).map(|row| row.broker).collect();
    if !left_behind.is_empty() {
        let cause = format!("a throttle that no move needs is set on {}", brokers(&left_behind));
        context.console.caution(&Problem::new(ErrorCode::Throttle, cause, "Clear it with `klane delete throttle`."));
    }
    Ok(context.conclude(&coverage))
}

fn brokers(ids: &[i32]) -> String {
    format!("broker{} {}", if ids.len() == 1 { "" } else { "s" }, table::list(ids))
}

/// Says whether all is removed that no move needs. It does nothing unless the cluster is writable.
pub async fn remove_own_throttles(context: &mut Context<'_>) -> bool {
    let cause = match context.engine.remove_own_throttles().await {
        Ok(removal) => {
            if let Some(id) = removal.change {
                let words = format!("Removed the throttle of moves that have ended; it is change {id} in the journal.");
                context.console.tell(&json!({"type": "progress", "throttle_removed": id, "message": words}), &words);
            }
            if removal.brokers_down.is_empty() {
                return true;
            }
            format!("klane's throttle stays on {} while that is down", brokers(&removal.brokers_down))
        }
        Err(problem) => format!("klane's throttle could not be removed: {}", problem.cause),
    };
    let next_step = "`klane --writable reassignments` tries again, as do the terminal UI and `serve` when writable.";
    context.console.caution(&Problem::new(ErrorCode::Throttle, cause, next_step));
    false
}
