//! A group's lag as time, where it is heading, and its diagnoses.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::findings::{FindingJson, SinceJson, finding_json, since_json};
use super::groups::{self, LagJson};
use crate::diagnosis::{GroupDiagnosis, LagRow};

/// A group's lag as time, and where it is heading.
#[derive(Serialize, JsonSchema)]
pub struct GroupJson<'a> {
    name: &'a str,
    state: Option<&'a str>,
    lag: Option<u64>,
    partial: bool,
    behind_ms: Option<u64>,
    trend: Option<&'static str>,
    read_rate: Option<f64>,
    write_rate: Option<f64>,
    catch_up_ms: Option<u64>,
    diagnoses: Vec<FindingJson<'a>>,
    partitions: Vec<PartitionJson<'a>>,
}

pub fn group_json(GroupDiagnosis { detail, diagnoses }: &GroupDiagnosis) -> GroupJson<'_> {
    let row = &detail.row;
    GroupJson {
        name: &row.group.name,
        state: row.group.state.as_deref(),
        lag: row.lag.value,
        partial: row.lag.partial,
        behind_ms: row.behind.map(millis),
        trend: row.forecast.map(|forecast| forecast.direction.name()),
        read_rate: row.forecast.map(|forecast| forecast.read_rate),
        write_rate: row.forecast.map(|forecast| forecast.write_rate),
        catch_up_ms: row.forecast.and_then(|forecast| forecast.catch_up()).map(millis),
        diagnoses: diagnoses.iter().map(finding_json).collect(),
        partitions: detail.partitions.iter().map(partition_json).collect(),
    }
}

/// One partition's lag as time.
#[derive(Serialize, JsonSchema)]
pub struct PartitionJson<'a> {
    #[serde(flatten)]
    lag: LagJson<'a>,
    behind_ms: Option<u64>,
    expires_in_ms: Option<u64>,
    standstill: Option<&'static str>,
    since: Option<SinceJson>,
}

pub fn partition_json(row: &LagRow) -> PartitionJson<'_> {
    PartitionJson {
        lag: groups::lag_json(row),
        behind_ms: row.behind.map(millis),
        expires_in_ms: row.expiry.map(|expiry| millis(expiry.left)),
        standstill: row.stall.map(|stall| stall.verdict.name()),
        since: row.stall.map(|stall| since_json(stall.since)),
    }
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
