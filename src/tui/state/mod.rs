//! The application's state, and the `update` that changes it. It holds the open views behind the `View` trait, and
//! imports none. Whatever asks Kafka, reads a file or needs the terminal leaves it as an effect.

mod app;
mod arguments;
mod background_tasks;
mod clipboard;
mod clock;
mod commands;
mod effect;
mod export;
mod export_events;
mod findings;
mod health;
mod leaving;
mod list_lines;
mod message;
mod options;
mod previews;
mod prompt;
mod rebuild;
mod refusal;
mod request;
mod scope;
mod selection;
mod setup;
mod sorting;
mod stack;
mod target;
mod update;
mod user_state;

pub use app::{RecordList, Registry, State, View, ViewContext};
pub use arguments::{GotoTarget, bad_command, existing, field_list, parse_goto, parse_partitions};
pub use background_tasks::{RefreshLanes, WatchGroups};
pub use clock::{Clock, Moment};
pub use effect::{Destination, Effect, Effects, Event, Exit};
pub use export::{BackgroundExport, ExportStage};
pub use findings::{FindingsCache, is_same, same_lane_states};
pub use health::{ClusterStatus, HealthSummary, first_failure, is_disconnected};
pub use list_lines::{list_lines, pane_lines, record_sort_lines, sort_in_words};
pub use message::{Message, MessageLevel};
pub use options::OptionLine;
pub use previews::{GONE, OFFLINE, PreviewFetcher, RETRY_AFTER};
pub use prompt::{Feedback, Prompt, Purpose};
pub use rebuild::{ListRebuild, Rebuild};
pub use request::{ViewEvent, ViewRequest};
pub use scope::{ReadGaps, Scope, TimeBounds, ranges};
pub use setup::{ClusterInfo, Setup, no_cluster};
pub use stack::is_cramped;
pub use target::Target;
pub use user_state::{JumpList, MAX_COLUMNS, SavedColumns, check_place, command_line, hand_over, position_of};
#[cfg(test)]
pub use {background_tasks::EngineNews, prompt::Suggestions};
