//! The registry's subjects, their versions, and the schema ids in use.

use std::sync::Arc;
use std::time::Duration;

use super::{Context, Lane, Reading, Trouble};
use crate::config::Tuning;
use crate::projection::LaneId;
use crate::records::Decoders;

/// What the lane reads from. The engine makes it.
#[derive(Clone)]
pub struct SubjectsLane {}

impl SubjectsLane {
    pub fn new(_: &Arc<Decoders>) -> Self {
        Self {}
    }
}

impl Lane for SubjectsLane {
    const ID: LaneId = LaneId::Subjects;

    fn period(tuning: &Tuning) -> Duration {
        tuning.subjects_period
    }

    async fn read(&mut self, _: &Context) -> Result<Reading, Trouble> {
        Ok(Reading::Off)
    }
}
