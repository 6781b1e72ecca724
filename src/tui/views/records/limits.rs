//! The commands that limit a list of records to some partitions or times, or move it to a place.

use super::state::RecordsView;
use crate::records::IndexUse;
use crate::tui::prelude::*;

pub fn limit(state: &mut State, command: Command, argument: &str) -> Result<(), Problem> {
    let Some(mut scope) = state.scope().cloned() else { return Ok(()) };
    let given = Some(argument).filter(|text| !text.is_empty());
    let now = state.clock.here();
    match command {
        Command::Partitions => {
            scope.selection.partitions = parse_partitions(argument)?;
            check_partitions(state, &scope, &scope.selection.partitions)?;
        }
        _ if state.order().is_none() => return Err(not_in_a_tail()),
        Command::Since => scope.selection.since = time::parse_span(":", given, None, &now)?.0,
        _ => {
            let since = scope.selection.since.map(time::format_rfc3339);
            scope.selection.until = time::parse_span(":", since.as_deref(), given, &now)?.1;
        }
    }
    if let Some((since, until)) =
        scope.selection.since.zip(scope.selection.until).filter(|(since, until)| since >= until)
    {
        let cause =
            format!("No time is since {} and before {}", state.clock.in_full(since), state.clock.in_full(until));
        return Err(bad_command(cause, "Remove one limit with :since or :until and no time."));
    }
    state.rescope(scope);
    Ok(())
}

fn check_partitions(state: &State, scope: &Scope, wanted: &BTreeSet<i32>) -> Result<(), Problem> {
    let topic = state.snapshot.topology.as_ref().and_then(|topology| topology.topics.get(scope.title().as_str()));
    let Some(topic) = topic else { return Ok(()) };
    let known: BTreeSet<i32> = topic.partitions.iter().map(|partition| partition.id).collect();
    match wanted.difference(&known).next() {
        Some(id) => {
            Err(bad_command(format!("{} has no partition {id}", topic.name), format!("It has {}.", ranges(&known))))
        }
        None => Ok(()),
    }
}

pub fn go_to(state: &mut State, argument: &str) -> Result<(), Problem> {
    let place = parse_goto(argument, &state.clock)?;
    let scope = state.scope().filter(|_| state.order().is_some()).ok_or_else(not_in_a_tail)?;
    let start = match place {
        GotoTarget::Time(millis) => ReadStart::Time(millis),
        GotoTarget::Offset { .. } if scope.spans_topics() => {
            return Err(bad_command("An offset belongs to one topic", "Go to a time, or open a single topic."));
        }
        GotoTarget::Offset { partition, offset } => {
            let chosen = &scope.selection.partitions;
            let selected = state.selected_hit().map(|hit| hit.partition);
            let partition = partition.or(selected).or(chosen.first().copied()).unwrap_or(0);
            check_partitions(state, scope, &BTreeSet::from([partition]))?;
            if !chosen.is_empty() && !chosen.contains(&partition) {
                let cause = format!("Partition {partition} is left out");
                return Err(bad_command(cause, "Remove the limit with :partitions."));
            }
            // A number that is far past the partition's end, such as epoch seconds, can only be the time that it spells.
            let is_past_the_end = end_of(state, scope, partition).is_some_and(|end| offset > end.saturating_mul(2));
            let time = time::recent_time(offset, state.clock.here()).filter(|_| is_past_the_end);
            time.map_or(ReadStart::Offset { partition, offset }, ReadStart::Time)
        }
    };
    state.jumps.note_jump();
    state.close_inspector();
    if let Some(view) = state.top_mut().downcast_mut::<RecordsView>() {
        view.jump(start);
    }
    Ok(())
}

fn end_of(state: &State, scope: &Scope, partition: i32) -> Option<i64> {
    let topic = state.snapshot.watermarks.as_ref()?.topics.get(scope.topic()?)?;
    topic.partitions.get(usize::try_from(partition).ok()?)?.end
}

fn not_in_a_tail() -> Problem {
    bad_command("A tail shows only what is new", "Open the topic's records to move in time.")
}

pub fn toggle_offline(state: &mut State) {
    let Some(scope) = state.scope().filter(|_| state.order().is_some()) else {
        return state.say("A tail needs the cluster");
    };
    let mut scope = scope.clone();
    if scope.is_offline() && is_disconnected(&state.snapshot) {
        return state.say("The cluster still does not answer");
    }
    if !scope.is_offline() && scope.topic().is_some() && state.index_of(&scope).is_none() {
        return state.say(format!("This topic has no index: {} plans one", state.shortcut(Command::IndexTopic)));
    }
    scope.selection.index = if scope.is_offline() { IndexUse::Rows } else { IndexUse::Offline };
    state.rescope(scope);
}
