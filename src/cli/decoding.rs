//! How records are decoded: the flags, and the commands about formats and schemas.

mod formats;
mod subjects;

use clap::{Args, Subcommand};

use super::{Context, Outcome};
use crate::model::ErrorCode;
use crate::model::Problem;
use crate::payload::registry::local;
use crate::payload::{ChosenSchema, FormatChoice, Formats, SchemaPlace};

/// Flattened into the top-level commands.
#[derive(Subcommand)]
pub enum Command {
    /// List the registry's subjects
    Subjects,
    /// Show a subject's versions and schema, or how two versions differ
    Subject(subjects::SubjectArguments),
    /// Show what each format makes of a topic's newest record, or remember formats for the topic
    Formats(Box<formats::FormatsArguments>),
}

pub async fn run(context: Context<'_>, command: Command) -> Outcome {
    match command {
        Command::Subjects => subjects::list(context).await,
        Command::Subject(arguments) => subjects::show(context, arguments).await,
        Command::Formats(arguments) => formats::run(context, *arguments).await,
    }
}

#[derive(Args)]
pub struct FormatFlags {
    /// How to read keys; as for --value-format
    #[arg(long, value_name = "FORMAT")]
    key_format: Option<FormatChoice>,
    /// auto, json, text, avro, protobuf, protobuf-raw, msgpack, consumer-offsets, int32, int64, uuid, base64, bytes,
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

impl FormatFlags {
    pub fn formats(&self) -> Result<Formats, Problem> {
        let side = |format: &Option<FormatChoice>, file: &Option<String>| {
            let choice = match file {
                Some(file) => format!("file:{file}").parse()?,
                None => format.clone().unwrap_or_default(),
            };
            // A mistake in a file is one error now, not one for each record.
            if let FormatChoice::Schema(chosen @ ChosenSchema { place: SchemaPlace::File(path), .. }) = &choice {
                local::file(path)?.check_choice(chosen)?;
            }
            Ok::<_, Problem>(choice)
        };
        Ok(Formats {
            key: side(&self.key_format, &self.key_schema)?,
            value: side(&self.value_format, &self.value_schema)?,
            headers: self.header_format.iter().cloned().collect(),
        })
    }
}

fn header_format(text: &str) -> Result<(String, FormatChoice), Problem> {
    let unpaired = || Problem::new(ErrorCode::Usage, "it has no `=`", "Write it like sequence=int64.");
    let (name, format) = text.rsplit_once('=').ok_or_else(unpaired)?;
    Ok((name.to_owned(), FormatChoice::parse_for_header(format)?))
}
