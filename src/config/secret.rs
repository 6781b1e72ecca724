//! A value that is kept out of the settings: in a variable, in a file, or behind a command.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::{Paths, PropertySource, bad_config};
use crate::model::{Problem, text};

/// Time to touch a hardware key, or to approve a prompt.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: usize = 1_000_000;

/// A secret, or the way to get it.
#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected text in quotes, { env = \"NAME\" }, { file = \"PATH\" } or { command = \"COMMAND\" }"
)]
pub enum Secret {
    Text(String),
    Env { env: String },
    File { file: PathBuf },
    Command { command: String },
}

impl Secret {
    /// For one that stands in the config file.
    pub fn read(&self, source: &PropertySource, paths: &Paths) -> Result<String, Problem> {
        match self {
            Self::File { file } => Self::File { file: paths.locate(file) }.fetch(source),
            other => other.fetch(source),
        }
    }

    /// Blocks while a command runs. No message repeats what was written, in case it is the secret itself.
    pub fn fetch(&self, source: &PropertySource) -> Result<String, Problem> {
        let problem = |cause: &str, next_step: &str| bad_config(format!("{source}: {cause}"), next_step);
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Env { env } => std::env::var(env).ok().filter(|value| !value.is_empty()).ok_or_else(|| {
                let is_name = env.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
                let name = if is_name { env } else { "named here" };
                problem(&format!("the variable {name} is not set"), "Export it, and run klane again.")
            }),
            Self::File { file } => match text::read_user_file(file)?.trim() {
                "" => Err(problem(&format!("{} is empty", file.display()), "Put the secret in it.")),
                secret => Ok(secret.to_owned()),
            },
            Self::Command { command } => {
                let next_step = "Run it in a shell to see why. It must print the secret and exit with 0.";
                // Its stderr would tear the screen, and may hold the secret.
                let output = command_output(Command::new("sh").args(["-c", command]).stderr(Stdio::null()));
                match output.map_err(|cause| problem(&format!("the command {cause}"), next_step))?.trim() {
                    "" => Err(problem("the command printed nothing", next_step)),
                    secret => Ok(secret.to_owned()),
                }
            }
        }
    }
}

/// What a command that gives a secret printed, or how it failed.
pub fn command_output(command: &mut Command) -> Result<String, String> {
    output_of(command, COMMAND_TIMEOUT)
}

fn output_of(command: &mut Command, timeout: Duration) -> Result<String, String> {
    let deadline = Instant::now() + timeout;
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("did not start: {error}"))?;
    let (sender, receiver) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stdout.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes);
            sender.send(bytes)
        });
    }
    let slow = || format!("did not end within {}", text::span(timeout));
    let outcome = receiver.recv_timeout(timeout).map_err(|_| slow()).and_then(|bytes| {
        if bytes.len() > MAX_OUTPUT_BYTES {
            return Err(format!("printed more than {}", text::size(MAX_OUTPUT_BYTES as u64)));
        }
        loop {
            match child.try_wait().map_err(|error| error.to_string())? {
                Some(status) if status.success() => break,
                Some(status) if status.code() == Some(127) => return Err("was not found".into()),
                Some(status) => return Err(format!("failed ({status})")),
                None if Instant::now() >= deadline => return Err(slow()),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        String::from_utf8(bytes).map_err(|_| "printed bytes that are not UTF-8".into())
    });
    let _ = child.kill();
    let _ = child.wait();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_or_floods_is_ended() {
        let hung = output_of(Command::new("sleep").arg("600"), Duration::from_millis(50));
        assert!(hung.unwrap_err().contains("did not end"));
        assert!(
            output_of(Command::new("yes").stderr(Stdio::null()), COMMAND_TIMEOUT)
                .unwrap_err()
                .contains("more than 1.0 MB")
        );
    }
}
