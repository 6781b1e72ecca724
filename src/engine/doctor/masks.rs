//! Whether each masking rule finds what it names, going by the newest records of its topics.

use futures_util::{StreamExt, stream};

use super::CheckResult;
use super::steps::counted;
use crate::engine::Engine;
use crate::model::{ErrorCode, Problem};
use crate::records::{Order, ReadDeadline, ReadRequest, ReadStart, Selection};

const MOST_TOPICS: usize = 50;
const RECORDS_PER_TOPIC: usize = 100;
const READS_AT_ONCE: usize = 4;

pub async fn check(engine: &Engine) -> Result<CheckResult, Problem> {
    let records = &engine.0.records;
    records.client.ask_and_recognise().await?;
    let rules = &engine.settings().connection.protection.in_force().rules;
    if rules.is_empty() {
        return Ok(CheckResult::Skipped("no rule applies to this cluster"));
    }
    let topics: Vec<_> = records.client.metadata(None).await?.topology.topics.into_values().collect();
    let covered =
        topics.iter().filter(|topic| !topic.internal && rules.iter().any(|rule| rule.applies_to(&topic.name)));
    let mut sampled: Vec<String> = covered.map(|topic| topic.name.to_string()).collect();
    let all = sampled.len();
    // Those that a rule names come before those that only a rule for every topic covers.
    sampled.sort_by_key(|name| !rules.iter().any(|rule| !rule.topics.is_empty() && rule.applies_to(name)));
    sampled.truncate(MOST_TOPICS);
    let looked_at = if sampled.len() < all { format!("{MOST_TOPICS} of {all} topics") } else { counted(all, "topic") };
    let read = |topic: String| async move {
        let mut job = records.read(ReadRequest {
            selection: Selection { topics: vec![topic], ..Selection::default() },
            order: Order::Newest,
            start: ReadStart::Edge,
            limit: Some(RECORDS_PER_TOPIC),
            byte_limit: Some(records.tuning.page_bytes),
            deadline: ReadDeadline::Page,
        });
        while job.next().await.is_some() {}
    };
    stream::iter(sampled).for_each_concurrent(READS_AT_ONCE, read).await;

    let unmatched = records.unmatched_rules(&topics);
    Ok(match unmatched.is_empty() {
        true => {
            CheckResult::Ok(format!("{}, tried on the newest records of {looked_at}", counted(rules.len(), "rule")))
        }
        false => {
            let next_step = "Correct the rule, unless that is expected. Until then it hides nothing there.";
            CheckResult::Warning(Problem::new(ErrorCode::BadConfig, unmatched.join("; "), next_step))
        }
    })
}
