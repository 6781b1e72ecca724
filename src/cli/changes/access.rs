//! The arguments of changes to ACLs, quotas, users and schemas.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::run_plan::Terminal;
use crate::changes::{self, ChangeRequest, QuotaClient};
use crate::cli::context::Context;
use crate::cli::flags::pair;
use crate::kafka::change::{Mechanism, acl_from_words};
use crate::model::text::read_user_file;
use crate::model::{ErrorCode, Problem};
use crate::payload::registry::write::NewSchema;
use crate::projection::Acl;
use crate::projection::subjects::{Reference, SchemaKind};

#[derive(Args)]
#[command(group(ArgGroup::new("resource").required(true)))]
pub struct Acls {
    /// Such as User:billing
    principal: String,
    /// Separated by commas: read, write, describe, create, delete, alter, describe_configs, alter_configs, all…
    operations: String,
    /// On this topic; * is every one
    #[arg(long, group = "resource", value_name = "NAME")]
    topic: Option<String>,
    /// On this group
    #[arg(long, group = "resource", value_name = "NAME")]
    group: Option<String>,
    /// On this transactional id
    #[arg(long, group = "resource", value_name = "ID")]
    transactional_id: Option<String>,
    /// On the cluster itself
    #[arg(long, group = "resource", conflicts_with = "prefixed")]
    on_cluster: bool,
    /// On every name that starts with the one given
    #[arg(long)]
    prefixed: bool,
    /// Deny instead of allow
    #[arg(long)]
    deny: bool,
    /// The client's IP address
    #[arg(long, default_value = "*")]
    host: String,
}

impl Acls {
    pub fn list(self) -> Result<Vec<Acl>, Problem> {
        let named = [("topic", self.topic), ("group", self.group), ("transactional_id", self.transactional_id)];
        let named = named.into_iter().find_map(|(kind, name)| Some((kind, name?)));
        let (kind, name) = named.unwrap_or(("cluster", "kafka-cluster".to_owned()));
        let pattern = if self.prefixed { "prefixed" } else { "literal" };
        let permission = if self.deny { "deny" } else { "allow" };
        let acl =
            |operation| acl_from_words(&self.principal, &self.host, &name, [kind, pattern, operation, permission]);
        self.operations.split(',').map(acl).collect()
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("entity").required(true).multiple(true)))]
pub struct Quotas {
    /// producer_byte_rate, consumer_byte_rate, request_percentage, controller_mutation_rate or connection_creation_rate
    #[arg(required = true, value_name = "LIMIT")]
    limits: Vec<String>,
    /// Of this user; * is the default for all
    #[arg(long, group = "entity", value_name = "NAME")]
    user: Option<String>,
    /// Of this client id; * is the default for all
    #[arg(long, group = "entity", value_name = "ID")]
    client_id: Option<String>,
    /// Of this address; * is the default for all
    #[arg(long, group = "entity", value_name = "ADDRESS", conflicts_with_all = ["user", "client_id"])]
    ip: Option<String>,
}

impl Quotas {
    fn entity(&self) -> QuotaClient {
        let parts = [("user", &self.user), ("client-id", &self.client_id), ("ip", &self.ip)].into_iter();
        parts
            .filter_map(|(kind, name)| Some((kind.to_owned(), Some(name.clone()?).filter(|name| name != "*"))))
            .collect()
    }

    pub fn change(self) -> Result<ChangeRequest, Problem> {
        let limit = |text: &String| {
            let (key, value) = pair(text)?;
            Ok((key, Some(changes::parse_limit(&value)?)))
        };
        Ok(ChangeRequest::Quotas(self.entity(), self.limits.iter().map(limit).collect::<Result<_, Problem>>()?))
    }

    pub fn deletion(self) -> ChangeRequest {
        ChangeRequest::Quotas(self.entity(), self.limits.into_iter().map(|key| (key, None)).collect())
    }
}

#[derive(Args)]
pub struct User {
    name: String,
    /// Only its SCRAM-SHA-256 or SCRAM-SHA-512 password
    #[arg(long)]
    mechanism: Option<Mechanism>,
}

impl User {
    pub fn deletion(self) -> ChangeRequest {
        ChangeRequest::DeleteUser(self.name, self.mechanism)
    }
}

#[derive(Args)]
pub struct Password {
    name: String,
    /// SCRAM-SHA-256 or SCRAM-SHA-512
    #[arg(long, default_value = "SCRAM-SHA-512")]
    mechanism: Mechanism,
    /// Read the password from this file's first line; /dev/stdin works too [default: ask]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    #[arg(long, value_name = "N", default_value_t = changes::Password::ITERATIONS)]
    iterations: i32,
}

impl Password {
    pub async fn change(self, context: &mut Context<'_>) -> Result<ChangeRequest, Problem> {
        let password = match (&self.password_file, Terminal::open()) {
            (Some(path), _) => read_user_file(path)?.lines().next().unwrap_or_default().to_owned(),
            (None, Some(terminal)) => {
                let password = terminal.ask_unseen(context, "Password: ").await;
                if password != terminal.ask_unseen(context, "Again: ").await {
                    return Err(Problem::new(ErrorCode::Usage, "the two passwords differ", "Try again."));
                }
                password
            }
            (None, None) => {
                return Err(Problem::new(ErrorCode::Usage, "there is no terminal to ask on", "Give --password-file."));
            }
        };
        let Self { name: user, mechanism, iterations, .. } = self;
        Ok(ChangeRequest::SetPassword(changes::Password { user, mechanism, password, iterations }))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Avro,
    Protobuf,
    Json,
}

#[derive(Args)]
pub struct Schema {
    subject: String,
    file: PathBuf,
    /// [default: by the file's name and content]
    #[arg(long = "type", ignore_case = true, value_name = "TYPE")]
    kind: Option<Kind>,
    /// A schema that it refers to, under the name that it uses; repeatable
    #[arg(long = "reference", value_name = "NAME=SUBJECT@VERSION", value_parser = changes::parse_reference)]
    references: Vec<Reference>,
}

impl Schema {
    pub fn change(self) -> Result<ChangeRequest, Problem> {
        let text = read_user_file(&self.file)?;
        let json: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let kind = match self.kind {
            Some(Kind::Avro) => SchemaKind::Avro,
            Some(Kind::Protobuf) => SchemaKind::Protobuf,
            Some(Kind::Json) => SchemaKind::Json,
            None if self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("avsc")) => SchemaKind::Avro,
            None if !text.trim_start().starts_with(['{', '[', '"']) => SchemaKind::Protobuf,
            None if json.get("$schema").or(json.get("properties")).is_some() || json["type"] == "object" => {
                SchemaKind::Json
            }
            None => SchemaKind::Avro,
        };
        Ok(ChangeRequest::RegisterSchema(NewSchema { subject: self.subject, kind, text, references: self.references }))
    }
}
