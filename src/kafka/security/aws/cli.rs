//! Runs the AWS CLI. What it says of a failure is only recognised, since it may quote a `credential_process`.

use std::io::{self, Read};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use crate::config::command_output;
use crate::model::{ErrorCode, Problem};

const MAX_COMPLAINT_BYTES: u64 = 64_000;
/// The CLI has ended by then, but a program that it started may hold the pipe open.
const COMPLAINT_TIMEOUT: Duration = Duration::from_secs(1);
const INSTALL: &str = "Install version 2.9 or later, or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
const LOG_IN: &str = "Choose a profile with AWS_PROFILE or sasl.aws.profile, or run `aws configure`.";

/// Words of the CLI's, in lower case, each with a cause and a next step.
const COMPLAINTS: [(&str, &str, &str); 9] = [
    ("invalid choice", "is too old to export credentials", INSTALL),
    ("could not be found", "has no such profile", "`aws configure list-profiles` lists them."),
    ("sso token", "has no valid SSO session", "Run `aws sso login` for that profile."),
    ("sso session", "has no valid SSO session", "Run `aws sso login` for that profile."),
    ("token from sso", "has no valid SSO session", "Run `aws sso login` for that profile."),
    ("accessdenied", "was not allowed to assume the role", "Check the role's trust policy."),
    ("could not connect", "cannot reach AWS", "Check this host's network and proxy."),
    ("no credentials found", "found no credentials", LOG_IN),
    ("unable to locate credentials", "found no credentials", LOG_IN),
];

pub fn run<'a>(arguments: impl Iterator<Item = &'a str>) -> Result<String, Problem> {
    let problem =
        |cause: &str, next_step: &str| Problem::new(ErrorCode::Login, format!("the AWS CLI {cause}"), next_step);
    let (mut reader, writer) =
        io::pipe().map_err(|error| problem(&format!("did not start: {error}"), "Check `ulimit -n`."))?;
    let (sender, complaint) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = (&mut reader).take(MAX_COMPLAINT_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(String::from_utf8_lossy(&bytes).to_lowercase());
        io::copy(&mut reader, &mut io::sink())
    });
    let mut command = Command::new("aws");
    command.args(arguments).env("AWS_PAGER", "").env("AWS_CLI_AUTO_PROMPT", "off").stderr(writer);
    let output = command_output(&mut command);
    drop(command);
    output.map_err(|cause| {
        let complaint = complaint.recv_timeout(COMPLAINT_TIMEOUT).unwrap_or_default();
        match COMPLAINTS.iter().find(|(words, ..)| complaint.contains(words)) {
            Some((_, cause, next_step)) => problem(cause, next_step),
            None if cause.starts_with("did not start") => {
                problem(&format!("is needed for this login, and {cause}"), INSTALL)
            }
            None => problem(&cause, "Run `aws sts get-caller-identity` with the same profile to see why."),
        }
    })
}
