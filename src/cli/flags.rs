//! The flags that several record commands share.

use std::sync::Arc;

use clap::Args;
use clap::builder::RangedU64ValueParser;

use crate::config::index::ReadRate;
use crate::engine::json::request;
use crate::model::text::topic_list;
use crate::model::{ErrorCode, Problem};
use crate::payload::{FormatChoice, Formats};
use crate::query::Query;
use crate::records::{IndexUse, Selection};

#[derive(Args)]
pub struct ScopeFlags {
    /// Topic names or globs, separated by commas
    topics: String,
    #[command(flatten)]
    bounds: BoundFlags,
}

#[derive(Args)]
pub struct BoundFlags {
    /// Only this partition; repeatable
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(i32).range(0..))]
    partitions: Vec<i32>,
    /// From this time on, such as -15m, 14:13, yesterday, 2024-05-01T12:30Z or an epoch time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    since: Option<String>,
    /// Before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    until: Option<String>,
    /// Read at most this much a second: records, such as 5000, or a size, such as 20MB
    #[arg(long, value_name = "RATE")]
    max_rate: Option<ReadRate>,
    #[command(flatten)]
    formats: FormatFlags,
}

pub fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

#[derive(Args)]
pub struct FormatFlags {
    /// How to read keys; as for --value-format
    #[arg(long, value_name = "FORMAT")]
    key_format: Option<FormatChoice>,
    /// auto, json, connect-json, text, avro, protobuf, protobuf-raw, msgpack, consumer-offsets, transaction-state,
    /// mirror-maker, time-window, session-window, window-store, int32, int64, uuid, base64, bytes,
    /// or a schema: file:PATH, type:NAME, subject:NAME[@VERSION] or id:NUMBER
    #[arg(long, value_name = "FORMAT")]
    value_format: Option<FormatChoice>,
    /// How to read one header: int32, int64, uuid, text or base64; repeatable
    #[arg(long, value_name = "NAME=FORMAT", value_parser = header_format)]
    header_format: Vec<(String, FormatChoice)>,
    /// Read keys with this file; as for --value-schema
    #[arg(long, value_name = "FILE", conflicts_with = "key_format")]
    key_schema: Option<String>,
    /// Read values with this .avsc or .proto file or descriptor set; FILE#MESSAGE picks a Protobuf message
    #[arg(long, value_name = "FILE", conflicts_with = "value_format")]
    value_schema: Option<String>,
}

pub fn header_format(text: &str) -> Result<(String, FormatChoice), Problem> {
    let unpaired = || Problem::new(ErrorCode::Usage, "it has no `=`", "Write it like sequence=int64.");
    let (name, format) = text.rsplit_once('=').ok_or_else(unpaired)?;
    Ok((name.to_owned(), FormatChoice::parse_for_header(format)?))
}

#[derive(Args)]
pub struct SearchFlags {
    /// Scan, even where there is an index
    #[arg(long, conflicts_with_all = ["preview", "offline"])]
    no_index: bool,
    /// Print the start of each value from the index, and fetch no hit from Kafka
    #[arg(long)]
    preview: bool,
    /// Like --preview, but use only the index, so that it works while the cluster is down
    #[arg(long)]
    offline: bool,
}

/// The message does not repeat the text, whose value may be a secret.
pub fn pair(text: &str) -> Result<(String, String), Problem> {
    let pair = text.split_once('=').map(|(key, value)| (key.trim().to_owned(), value.to_owned()));
    pair.ok_or_else(|| Problem::new(ErrorCode::Usage, "a setting has no `=`", "Write it like retention.ms=86400000."))
}

pub const CONNECTING: &str = "Connecting";

impl ScopeFlags {
    pub fn selection(&self, query: Option<Query>) -> Result<Selection, Problem> {
        self.bounds.selection(topic_list(&self.topics), query)
    }
}

impl BoundFlags {
    pub fn selection(&self, topics: Vec<String>, query: Option<Query>) -> Result<Selection, Problem> {
        let (since, until) = request::time_bounds("--", self.since.as_deref(), self.until.as_deref())?;
        Ok(Selection {
            topics,
            partitions: self.partitions.iter().copied().collect(),
            since,
            until,
            query: query.map(Arc::new),
            formats: self.formats.formats()?,
            max_rate: self.max_rate,
            ..Selection::default()
        })
    }
}

impl FormatFlags {
    pub fn formats(&self) -> Result<Formats, Problem> {
        let side = |format: &Option<FormatChoice>, file: &Option<String>| {
            file.as_ref().map_or_else(|| Ok(format.clone().unwrap_or_default()), |file| format!("file:{file}").parse())
        };
        Ok(Formats {
            key: side(&self.key_format, &self.key_schema)?,
            value: side(&self.value_format, &self.value_schema)?,
            headers: self.header_format.iter().cloned().collect(),
        })
    }
}

impl SearchFlags {
    pub fn apply(&self, selection: &mut Selection) {
        selection.index = match self {
            Self { offline: true, .. } => IndexUse::Offline,
            Self { preview: true, .. } => IndexUse::Rows,
            Self { no_index: true, .. } => IndexUse::Never,
            _ => IndexUse::Auto,
        };
    }
}
