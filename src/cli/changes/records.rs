//! `produce`, `resend` and `redrive`.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};

use super::ConfirmFlags;
use super::run_plan::{Terminal, plan_and_carry_out};
use crate::changes::{self, ChangeRequest, DraftFile, InputFormat, LineFields, Repeat};
use crate::cli::context::Context;
use crate::cli::flags::ScopeFlags;
use crate::cli::outcome::{Outcome, Status};
use crate::engine::json::request::optional_query;
use crate::model::{ErrorCode, Problem};
use crate::payload::{FormatChoice, Formats};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Input {
    /// Tell from the first lines, and refuse if they could be read in two ways
    Auto,
    /// A value on each line, as it stands
    Lines,
    /// JSON in any layout, with a value in each document
    Values,
    /// A JSON array, with a value in each item
    Array,
    /// Whole records: the JSON of `klane export` or `kcat -J`, or CSV with a column `value`
    Records,
    /// One record as JSON, as --edit leaves it
    Record,
    /// The lines of kafka-console-consumer, in which `null` is none
    Console,
    /// CSV with a heading: `records` if that names a record's parts, otherwise `table`
    Csv,
    /// CSV with a heading, with a JSON object in each row
    Table,
    /// One value, byte for byte
    Whole,
}

#[derive(Args)]
struct Writing {
    /// A header to add; with no `=`, its value is null; repeatable
    #[arg(short = 'H', long = "header", value_name = "NAME=VALUE")]
    headers: Vec<String>,
    /// Write to this partition [default: by key, with the partitioner that the topic's producers use, or Java's]
    #[arg(short, long = "partition", id = "to_partition", value_name = "N")]
    partition: Option<i32>,
    /// How to write keys; as for --value-format
    #[arg(long, value_name = "FORMAT")]
    key_format: Option<FormatChoice>,
    /// text, json, base64, int32, int64, uuid, or a schema: subject:NAME[@VERSION], id:NUMBER, file:PATH, each with
    /// #MESSAGE for Protobuf [default: the topic's subject, if the registry has it, else text]
    #[arg(long, value_name = "FORMAT")]
    value_format: Option<FormatChoice>,
}

impl Writing {
    fn request(self, topic: &str) -> changes::ProduceOptions {
        let (key, value) = (self.key_format.unwrap_or_default(), self.value_format.unwrap_or_default());
        changes::ProduceOptions {
            headers: self.headers.iter().map(|text| changes::parse_header(text)).collect(),
            partition: self.partition,
            formats: Formats { key, value, ..Formats::default() },
            ..changes::ProduceOptions::new(topic, io::empty(), InputFormat::Record)
        }
    }
}

#[derive(Args)]
pub struct Produce {
    topic: String,
    /// One record's value [default: read standard input]
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["file", "input", "edit", "tombstone", "key_separator"])]
    value: Option<String>,
    /// Read this file instead of standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// What the input holds; it may be in gzip [default: auto]
    #[arg(long, ignore_case = true, value_name = "LAYOUT")]
    input: Option<Input>,
    /// Write one record in $VISUAL or $EDITOR, starting from a sample if the topic has a schema
    #[arg(long, conflicts_with_all = ["file", "input", "tombstone", "key_separator"])]
    edit: bool,
    /// The key, for records that have none
    #[arg(short, long, allow_hyphen_values = true)]
    key: Option<String>,
    /// The separator between the key and the value on each line, such as = or '\t'
    #[arg(short = 'K', long, value_name = "TEXT", conflicts_with_all = ["key", "tombstone"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    key_separator: Option<String>,
    /// Take each record's key from this field of its JSON, or this column of its CSV
    #[arg(long, value_name = "PATH", conflicts_with_all = ["key", "key_separator", "value", "edit"])]
    key_field: Option<String>,
    /// What the console consumer printed after its labelled numbers, such as headers,key,value [default: as it looks]
    #[arg(long, value_name = "LIST", conflicts_with_all = ["key_field", "value", "edit", "tombstone"])]
    fields: Option<LineFields>,
    /// Write a null value for --key, or else for the key on each line
    #[arg(long)]
    tombstone: bool,
    #[command(flatten)]
    writing: Writing,
    /// Write each exported record to the partition that it came from
    #[arg(long, conflicts_with = "to_partition")]
    keep_partitions: bool,
    /// Give exported records the current time as their timestamp
    #[arg(long)]
    now: bool,
    /// At most this many records a second
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Register the schemas that exported records need and this registry lacks; without --yes, the plan offers it
    #[arg(long)]
    register_schemas: bool,
    /// Copy the schema ids of exported records unchecked; use it when both clusters share a registry
    #[arg(long, conflicts_with = "register_schemas")]
    keep_schema_ids: bool,
    /// Do not read the topic to find how and where the keys of tombstones are stored
    #[arg(long)]
    no_key_lookup: bool,
    /// Skip the records that this unfinished change already wrote
    #[arg(long, value_name = "CHANGE")]
    resume: Option<u64>,
}

impl Produce {
    pub async fn run(self, mut context: Context<'_>, confirm_flags: ConfirmFlags) -> Outcome {
        let Self { topic, key, key_separator, tombstone, keep_partitions, now, rate, .. } = self;
        let layout = match self.input.unwrap_or(Input::Auto) {
            Input::Auto => InputFormat::Auto,
            Input::Lines => InputFormat::Lines,
            Input::Values => InputFormat::Values,
            Input::Array => InputFormat::Array,
            Input::Console => InputFormat::Console,
            Input::Csv => InputFormat::Csv,
            Input::Table => InputFormat::Table,
            Input::Records => InputFormat::Records,
            Input::Record => InputFormat::Record,
            Input::Whole => InputFormat::Whole,
        };
        let (input, layout): (Box<dyn Read + Send>, _) = match (self.value, &self.file) {
            (Some(value), _) => (Box::new(Cursor::new(value)), InputFormat::Whole),
            (_, Some(path)) => (Box::new(open(path)?), layout),
            _ if self.edit || tombstone && key.is_some() => (Box::new(io::empty()), InputFormat::Whole),
            _ => {
                if let Some(terminal) = Terminal::open().filter(|_| io::stdin().is_terminal()) {
                    terminal.say("Type a record on each line, then Ctrl-D.\n");
                }
                (Box::new(io::stdin()), layout)
            }
        };
        let request = self.writing.request(&topic);
        let request = changes::ProduceOptions {
            input,
            path: self.file,
            layout,
            key,
            key_separator: key_separator.as_deref().map(changes::parse_separator),
            key_field: self.key_field,
            line_fields: self.fields,
            tombstones: tombstone,
            keep_partitions,
            now,
            rate,
            keep_schema_ids: self.keep_schema_ids,
            register_schemas: self.register_schemas || !confirm_flags.yes || confirm_flags.dry_run,
            look_up_keys: !self.no_key_lookup,
            resumes: self.resume,
            ..request
        };
        match self.edit {
            true => {
                let sample = context.engine.changes().sample_record(request.sample_request()).await?;
                edit_and_send(&mut context, &sample, request, confirm_flags).await
            }
            false => plan_and_carry_out(&mut context, ChangeRequest::Produce(request.into()), confirm_flags).await,
        }
    }
}

#[derive(Args)]
pub struct Resend {
    topic: String,
    #[arg(value_parser = value_parser!(i32).range(0..))]
    partition: i32,
    #[arg(value_parser = value_parser!(i64).range(0..))]
    offset: i64,
    /// Open it, decoded, in $VISUAL or $EDITOR first
    #[arg(long)]
    edit: bool,
    /// Write it to this topic, placed by key [default: its own topic and partition]
    #[arg(long, value_name = "TOPIC")]
    to: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

impl Resend {
    pub async fn run(self, mut context: Context<'_>, confirm_flags: ConfirmFlags) -> Outcome {
        let draft = context.engine.changes().draft(&self.topic, self.partition, self.offset, self.edit).await?;
        let to = self.to.as_ref().unwrap_or(&self.topic);
        let request = changes::ProduceOptions {
            keep_partitions: *to == self.topic,
            keep_schema_ids: true,
            ..self.writing.request(to)
        };
        if self.edit {
            return edit_and_send(&mut context, &draft, request, confirm_flags).await;
        }
        let request = changes::ProduceOptions { input: Box::new(Cursor::new(draft)), ..request };
        plan_and_carry_out(&mut context, ChangeRequest::Produce(request.into()), confirm_flags).await
    }
}

fn open(path: &Path) -> Result<File, Problem> {
    let unreadable =
        |error| Problem::new(ErrorCode::BadFile, format!("cannot read {}: {error}", path.display()), "Check the path.");
    File::open(path).map_err(unreadable)
}

/// The file stays unless the record was written, so that no typing is lost.
async fn edit_and_send(
    context: &mut Context<'_>,
    draft: &str,
    request: changes::ProduceOptions,
    confirm_flags: ConfirmFlags,
) -> Outcome {
    let file = DraftFile::new(&context.engine.settings().paths.data_dir, draft, ".json")?;
    let edited = file.edit(|command| Terminal::open().into_iter().for_each(|terminal| terminal.lend(command)));
    let outcome = match edited.and_then(|()| open(file.path())) {
        Ok(input) => {
            let request = changes::ProduceOptions { input: Box::new(input), layout: InputFormat::Record, ..request };
            plan_and_carry_out(context, ChangeRequest::Produce(request.into()), confirm_flags).await
        }
        Err(problem) => Err(problem.into()),
    };
    if (confirm_flags.dry_run || !matches!(outcome, Ok(Status::Done)))
        && let Some(path) = file.keep_if_edited()?
    {
        let next_step = "`klane produce TOPIC --input record --file FILE` sends it.";
        context.console.caution(&Problem::new(
            ErrorCode::Draft,
            format!("your edit is kept in {}", path.display()),
            next_step,
        ));
    }
    outcome
}

#[derive(Args)]
pub struct Redrive {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Only the dead letters that match
    query: Option<String>,
    /// Only this one; repeatable
    #[arg(long, value_name = "PARTITION:OFFSET", value_delimiter = ',', value_parser = spot, conflicts_with_all = ["query", "partitions", "since", "until"])]
    record: Vec<(i32, i64)>,
    /// Send them to this topic [default: the one that their headers name]
    #[arg(long, value_name = "TOPIC")]
    to: Option<String>,
    /// Remove the headers that were added on failure
    #[arg(long)]
    strip_error_headers: bool,
    /// At most this many records a second
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Also send dead letters that an interrupted run may have sent, at the risk of duplicates
    #[arg(long)]
    resend_in_doubt: bool,
    /// Also send dead letters that an earlier run has already sent
    #[arg(long)]
    again: bool,
}

fn spot(text: &str) -> Result<(i32, i64), &'static str> {
    let parsed = text.split_once(':').and_then(|(partition, offset)| partition.parse().ok().zip(offset.parse().ok()));
    parsed.ok_or("write it like 0:1234")
}

impl Redrive {
    pub fn change(self) -> Result<ChangeRequest, Problem> {
        let selection = self.scope.selection(optional_query(self.query.as_deref())?)?;
        let repeat = match (self.again, self.resend_in_doubt) {
            (true, _) => Repeat::All,
            (false, true) => Repeat::InDoubt,
            (false, false) => Repeat::Never,
        };
        let Self { record: marked, to, strip_error_headers, rate, .. } = self;
        Ok(ChangeRequest::Redrive(
            changes::RedriveOptions { selection, marked, to, strip_error_headers, rate, repeat }.into(),
        ))
    }
}
