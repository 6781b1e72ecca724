//! The plans that give partitions other replicas. All end in the same checks, figures and throttle.

use std::collections::BTreeSet;

use super::apply::Reassign;
use super::figures::{self, MoveFigures};
use super::file::{ANY_DIR, Assignment, assignment_of};
use super::layout::{Brokers, Move, PartitionState, without};
use super::planner::{self, Placement};
use super::survey::Survey;
use super::{MoveOptions, PartitionScope, ThrottleChoice, checks, left_out, replica_list, throttling};
use crate::changes::throttles::SetThrottle;
use crate::changes::{ChangePlan, Changes, Item, JournalEntry, PlanSummary, counted, listed, usage};
use crate::model::{ErrorCode, Gap, Named, Problem, advice, off_thread, text};
use crate::projection::PartitionName;

/// An undo returns replicas to where they were, so it is refused only if they no longer fit at all.
const GOING_BACK: MoveOptions = MoveOptions { throttle: ThrottleChoice::Measured, max_disk: 100 };

impl Changes {
    pub(super) async fn plan_placement(
        &self,
        scope: &PartitionScope,
        placement: Placement,
        options: MoveOptions,
    ) -> Result<ChangePlan, Problem> {
        let survey = self.survey().await?;
        check_placement(&placement, &survey)?;
        let mut summary = outline(scope, &placement);
        let mut names = self.partitions_in_scope(scope, &survey.topology).await?;
        // On a large cluster most partitions are not on the broker that is drained, and their configs are not needed.
        names.retain(|(topic, id)| {
            let is_met = |replicas: &[i32]| placement.is_met_by(replicas) && survey.moves.get(topic, *id).is_none();
            placement.balance || !survey.topology.partition(topic, *id).is_some_and(|found| is_met(&found.replicas))
        });
        let (offline, partitions): (Vec<PartitionState>, Vec<PartitionState>) =
            (self.partition_states(&survey, &names).await?.into_iter())
                .partition(|partition| partition.leader.is_none() && !placement.is_met_by(partition.assignment()));
        let no_leader = |partition: &PartitionState| left_out(partition.name(), "it has no leader to copy from".into());
        summary.left_out = offline.iter().map(no_leader).collect();
        let is_on_its_way = |partition: &&PartitionState| {
            placement.is_met_by(partition.assignment()) && !placement.is_met_by(&partition.replicas)
        };
        summary.left_out.extend(partitions.iter().filter(is_on_its_way).map(still_moving));
        for &broker in placement.from.iter().filter(|_| scope.topics.is_empty()) {
            if let hidden @ 1.. = survey.hidden_replicas(broker) {
                let replicas = counted(hidden, "replica");
                summary.add_note(format!("Broker {broker} keeps {replicas} of topics that are not visible to you."));
            }
        }
        let brokers = survey.brokers.clone();
        let moves = off_thread(move || planner::place(&brokers, partitions, &placement, options.max_disk)).await?;
        self.plan_of_moves(summary, &survey, moves, options.throttle).await
    }

    pub(super) async fn plan_assignments(
        &self,
        assignments: &[Assignment],
        options: MoveOptions,
    ) -> Result<ChangePlan, Problem> {
        let topics: BTreeSet<String> = assignments.iter().map(|assignment| assignment.topic.clone()).collect();
        let scope = PartitionScope { topics: topics.into_iter().collect(), partitions: Vec::new() };
        let summary = PlanSummary::undoable(format!("Reassign partitions of {}", scope.in_words()), scope.name());
        self.plan_assigning(summary, assignments, options).await
    }

    /// The summary's steps are those of the undo. A move that is still under way is cancelled, and not copied back.
    pub(in crate::changes) async fn plan_moving_back(&self, summary: PlanSummary) -> Result<ChangePlan, Problem> {
        let assignments: Vec<_> = summary.steps.iter().filter_map(|step| assignment_of(step, &step.after)).collect();
        self.plan_assigning(summary, &assignments, GOING_BACK).await
    }

    async fn plan_assigning(
        &self,
        mut summary: PlanSummary,
        assignments: &[Assignment],
        options: MoveOptions,
    ) -> Result<ChangePlan, Problem> {
        let survey = self.survey().await?;
        let names: Vec<PartitionName> =
            assignments.iter().map(|one| (one.topic.as_str().into(), one.partition)).collect();
        self.require_partitions(&names, &survey.topology).await?;
        let partitions = self.partition_states(&survey, &names).await?;
        let each = partitions.into_iter().zip(assignments);
        let mut moves: Vec<Move> =
            each.map(|(partition, one)| Move { partition, target: one.replicas.clone() }).collect();
        let on_their_way = moves.iter().filter(|one| one.partition.moving_to.as_ref() == Some(&one.target));
        summary.left_out = on_their_way.map(|one| still_moving(&one.partition)).collect();
        moves.retain(|one| one.target != one.partition.assignment());
        checks::check(&survey.brokers, &moves, options.max_disk)?;
        assignments.iter().try_for_each(|assignment| check_log_dirs(assignment, &survey.brokers))?;
        self.plan_of_moves(summary, &survey, moves, options.throttle).await
    }

    pub(super) async fn plan_cancel(&self, scope: &PartitionScope) -> Result<ChangePlan, Problem> {
        let survey = self.survey().await?;
        let mut names = self.partitions_in_scope(scope, &survey.topology).await?;
        names.retain(|(topic, id)| survey.moves.get(topic, *id).is_some());
        let history = self.history().await?;
        let mut summary = PlanSummary::undoable(format!("Cancel the moves of {}", scope.in_words()), scope.name());
        summary.undo_lacks = Some("what has been copied so far");
        let mut moves = Vec::new();
        for partition in self.partition_states(&survey, &names).await? {
            match checks::can_cancel(&partition) {
                Ok(()) => moves.push(Move { target: order_before(&partition, &history), partition }),
                Err(problem) => summary.left_out.push(left_out(partition.name(), problem.cause)),
            }
        }
        if names.is_empty() {
            summary.add_note("No such move is under way.");
        }
        self.plan_of_moves(summary, &survey, moves, ThrottleChoice::Off).await
    }

    async fn plan_of_moves(
        &self,
        mut summary: PlanSummary,
        survey: &Survey,
        moves: Vec<Move>,
        choice: ThrottleChoice,
    ) -> Result<ChangePlan, Problem> {
        let chosen = self.throttle_for_moves(survey, &moves, choice).await?;
        let sums =
            MoveFigures { throttle: chosen.as_ref().map(|it| it.rate), ..MoveFigures::of(&survey.brokers, &moves) };
        summary.steps = moves.iter().map(figures::step).collect();
        figures::note_disks(&mut summary, &sums, &moves);
        match &chosen {
            Some(chosen) => chosen.explain(&mut summary),
            None if sums.new_replicas > 0 => summary.add_note("With no throttle, the copying competes with clients."),
            None => {}
        }
        figures::note_risks(&mut summary, &survey.brokers, &moves);
        summary.moves = Some(sums);
        let throttle = chosen.map(|chosen| SetThrottle::new(chosen.throttle, &chosen.configs)).transpose()?;
        self.plan_of(summary, Reassign { moves, throttle }).await
    }

    pub(super) async fn plan_set_throttle(&self, rate: u64) -> Result<ChangePlan, Problem> {
        let survey = self.survey().await?;
        let transfers = throttling::under_way(&survey);
        if transfers.is_empty() {
            let next_step = advice![Named::Reassignments, " lists the moves under way."];
            return Err(Problem::new(
                ErrorCode::NotFound,
                "no move is under way, so there is none to throttle",
                next_step,
            ));
        }
        let title = format!("Throttle {} to {}/s", counted(transfers.len(), "move"), text::size(rate));
        let chosen = self.choose_throttle(&survey, transfers, Vec::new(), Some(rate)).await?;
        let final_because = Some("set the throttle again instead");
        let mut summary = PlanSummary { final_because, ..PlanSummary::undoable(title, "throttle") };
        chosen.explain(&mut summary);
        let throttle = SetThrottle::new(chosen.throttle, &chosen.configs)?;
        summary.steps = throttle.steps.clone();
        self.plan_of(summary, throttle).await
    }
}

/// It needs no step, and yet a script must not take it to have arrived.
fn still_moving(partition: &PartitionState) -> Gap {
    left_out(partition.name(), format!("it is still being moved to {}", replica_list(partition.assignment())))
}

fn outline(scope: &PartitionScope, placement: &Placement) -> PlanSummary {
    let what = scope.in_words();
    let brokers = |ids: &BTreeSet<i32>| {
        format!("broker{} {}", if ids.len() == 1 { "" } else { "s" }, replica_list(&Vec::from_iter(ids.clone())))
    };
    let Placement { to, from, replication_factor, balance } = placement;
    let title = match replication_factor {
        Some(factor) => format!("Set the replication factor of {what} to {factor}"),
        None if !to.is_empty() => format!("Move {what} to {}", brokers(to)),
        None if *balance || from.is_empty() => format!("Balance {what} over the brokers"),
        None if scope.topics.is_empty() => {
            return PlanSummary::undoable(format!("Drain {}", brokers(from)), &brokers(from));
        }
        None => format!("Move {what} off {}", brokers(from)),
    };
    PlanSummary::undoable(title, scope.name())
}

fn check_placement(placement: &Placement, survey: &Survey) -> Result<(), Problem> {
    if let Some(id) = placement.to.intersection(&placement.from).next() {
        return Err(usage(format!("broker {id} is both to get the replicas and to lose them"), "Name it once."));
    }
    let absent = survey.topology.absent_brokers();
    match placement.from.iter().find(|id| !survey.brokers.contains_key(id) && !absent.contains(id)) {
        None => Ok(()),
        Some(id) => {
            let cause = format!("broker {id} is not up, and no partition visible to you has a replica on it");
            let next_step =
                format!("The brokers that are up are {}.", listed(survey.brokers.keys().map(i32::to_string)));
            Err(Problem::new(ErrorCode::NotFound, cause, next_step))
        }
    }
}

/// Kafka's tool writes each replica's directory into the assignment that it prints. With one directory that is no choice.
fn check_log_dirs(assignment: &Assignment, brokers: &Brokers) -> Result<(), Problem> {
    let Assignment { topic, partition, replicas, log_dirs } = assignment;
    for (id, dir) in replicas.iter().zip(log_dirs).filter(|(_, dir)| !dir.trim().eq_ignore_ascii_case(ANY_DIR)) {
        let Some(broker) = brokers.get(id).filter(|broker| broker.obstacle.is_none()) else { continue };
        if !matches!(broker.log_dirs.as_slice(), [only] if only == dir) {
            let cause = format!(
                "the file puts {topic} p{partition} in {dir} on broker {id}, and klane chooses no log directory"
            );
            let next_step = "Write \"any\" in its place, or apply the file with kafka-reassign-partitions.";
            return Err(Problem::new(ErrorCode::Unsupported, cause, next_step));
        }
    }
    Ok(())
}

/// Kafka forgets the order, and with it the preferred leader. The journal has it if the move was begun from here.
fn order_before(partition: &PartitionState, history: &[JournalEntry]) -> Vec<i32> {
    let mut begun = history.iter().flat_map(|entry| &entry.steps).filter(|step| {
        matches!(&step.item, Item::Replicas { topic, partition: id } if **topic == *partition.topic && *id == partition.id)
    });
    let before = begun
        .find(|step| step.after.text() == Some(&replica_list(partition.assignment())))
        .and_then(|step| assignment_of(step, &step.before));
    let is_same_set = |replicas: &Vec<i32>| {
        replicas.len() == partition.replicas.len() && without(&partition.replicas, replicas).is_empty()
    };
    before.map(|before| before.replicas).filter(is_same_set).unwrap_or_else(|| partition.replicas.clone())
}
