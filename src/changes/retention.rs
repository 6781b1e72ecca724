//! Which changes to configs let the brokers delete records.

use super::topics::GONE;
use super::{Item, PlanSummary, Step};
use crate::projection::ConfigSet;

/// Each by its name for a topic and for a broker. Lowering it deletes records sooner.
const LIMITS: [[&str; 2]; 2] = [["retention.ms", "log.retention.ms"], ["retention.bytes", "log.retention.bytes"]];
/// The same, where records are compacted.
const COMPACTION_LIMITS: [[&str; 2]; 4] = [
    ["delete.retention.ms", "log.cleaner.delete.retention.ms"],
    ["min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms"],
    ["max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms"],
    ["min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    /// When the brokers next clean up, or elect a leader. A prompt undo may come before that.
    Later,
    AtOnce,
}

/// `in_force` has the owner's configs as they are now, with their defaults.
pub(super) fn warn_of_losses(summary: &mut PlanSummary, in_force: &ConfigSet) {
    let Some(loss) = summary.steps.iter().filter_map(|step| loss_by(step, &|key| in_force.get(key))).max() else {
        return;
    };
    summary.destroys = true;
    match loss {
        Loss::AtOnce => {
            summary.add_note("The records that are only in remote storage are deleted.");
            summary.final_because = Some(GONE);
        }
        Loss::Later => {
            summary.add_note("The brokers may then delete records.");
            summary.undo_lacks = Some("the records that are deleted meanwhile");
        }
    }
}

/// An override that is taken away leaves a value that klane does not know, and so counts as the worst.
fn loss_by<'a>(step: &'a Step, in_force: &dyn Fn(&str) -> Option<&'a str>) -> Option<Loss> {
    let Item::Config { key, .. } = &step.item else { return None };
    let (key, before, after) = (key.as_str(), step.before.text().or(in_force(key)), step.after.text());
    let is = |value: Option<&str>, word: &str| value.is_some_and(|value| value.trim().eq_ignore_ascii_case(word));
    // A negative limit is none.
    let limit = |text: Option<&str>| {
        text?.trim().parse::<f64>().ok().map(|number| if number < 0.0 { f64::MAX } else { number })
    };
    let is_lowered = limit(after).unwrap_or(0.0) < limit(before).unwrap_or(f64::MAX);
    let has =
        |policy: Option<&str>, word: &str| policy.map(|policy| policy.split(',').any(|part| is(Some(part), word)));
    let loses = match key {
        "remote.storage.enable" => return (is(before, "true") && !is(after, "true")).then_some(Loss::AtOnce),
        "cleanup.policy" | "log.cleanup.policy" => {
            ["delete", "compact"].iter().any(|word| has(after, word) != Some(false) && has(before, word) != Some(true))
        }
        "unclean.leader.election.enable" => !is(after, "false") && !is(before, "true"),
        _ if LIMITS.as_flattened().contains(&key) => is_lowered,
        _ if COMPACTION_LIMITS.as_flattened().contains(&key) => {
            is_lowered && has(in_force("cleanup.policy"), "compact") != Some(false)
        }
        _ => false,
    };
    loses.then_some(Loss::Later)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::ItemValue;
    use crate::kafka::change::ConfigOwner;

    #[test]
    fn a_config_destroys_only_in_the_direction_that_deletes_records() {
        let later = Some(Loss::Later);
        let at_once = Some(Loss::AtOnce);
        for (policy, key, before, after, expected) in [
            ("delete", "remote.storage.enable", "true", "FALSE", at_once),
            ("delete", "remote.storage.enable", "true", "", at_once),
            ("delete", "remote.storage.enable", "false", "true", None),
            ("delete", "retention.ms", "-1", "1000", later),
            ("delete", "log.retention.bytes", "5", "-1", None),
            ("delete", "retention.ms", "5", "", later),
            ("delete", "cleanup.policy", "delete", "compact", later),
            ("compact", "cleanup.policy", "compact", "compact, delete", later),
            ("compact", "cleanup.policy", "compact,delete", "compact", None),
            ("compact", "delete.retention.ms", "86400000", "1", later),
            ("compact", "min.compaction.lag.ms", "0", "1000", None),
            ("compact", "min.cleanable.dirty.ratio", "0.5", "0.01", later),
            ("delete", "min.cleanable.dirty.ratio", "0.5", "0.01", None),
            ("delete", "unclean.leader.election.enable", "false", "true", later),
            ("delete", "unclean.leader.election.enable", "true", "false", None),
            ("delete", "max.message.bytes", "9", "1", None),
        ] {
            let value = |text: &str| if text.is_empty() { ItemValue::Absent } else { ItemValue::Text(text.into()) };
            let item = Item::Config { owner: ConfigOwner::Topic("t".into()), key: key.into() };
            let step = Step::new(item, value(before), value(after));
            let in_force = |key: &str| (key == "cleanup.policy").then_some(policy);
            assert_eq!(loss_by(&step, &in_force), expected, "{key}: {before} to {after}");
        }
    }
}
