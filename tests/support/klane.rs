//! Running the real binary, with a home folder of its own.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};

use serde_json::Value;
use tempfile::TempDir;

use super::pty::{self, Pty};
use super::{PATIENCE, eventually, proxy};

pub struct Klane {
    home: TempDir,
    connection: Vec<String>,
    environment: Vec<(String, String)>,
}

impl Klane {
    /// `connection` goes before every command's own arguments.
    pub fn new(connection: &[&str]) -> Self {
        Self {
            home: TempDir::new().unwrap(),
            connection: connection.iter().map(|&word| word.to_owned()).collect(),
            environment: Vec::new(),
        }
    }

    pub fn at(bootstrap: &str) -> Self {
        Self::new(&["-b", bootstrap])
    }

    /// With a relay before each of these brokers.
    pub fn behind(bootstrap: &str, relay: impl Fn(&str) -> String) -> Self {
        let mut klane = Self::at(bootstrap);
        klane.connection.extend(proxy::through(bootstrap, relay));
        klane
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home().join(".local/share/klane")
    }

    /// Writes a file in the home folder, which is also the working directory.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn config(self, toml: &str) -> Self {
        self.file(".config/klane/config.toml", toml);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_klane"));
        command.env_clear().env("HOME", self.home()).env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        command.envs(self.environment.iter().cloned());
        command.current_dir(self.home()).args(&self.connection).args(arguments).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs one of the project's scripts, which hands its arguments on to the `klane` on its path.
    pub fn script(&self, path: &str, arguments: &[&str]) -> Run {
        let binaries = Path::new(env!("CARGO_BIN_EXE_klane")).parent().unwrap();
        let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(path));
        command.env_clear().env("HOME", self.home());
        command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        Run::of(command.args(arguments).args(&self.connection))
    }

    /// Runs a command that must exit with 0.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Run {
        self.run(arguments).exits(0)
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        let mut child = self.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (lines(child.stdout.take().unwrap(), 64), lines(child.stderr.take().unwrap(), 100_000));
        Running { child, stdout, stderr }
    }

    /// The terminal UI, with room for every column.
    pub fn on_terminal(&self, arguments: &[&str]) -> Pty {
        let words: Vec<&str> = self.connection.iter().map(String::as_str).chain(arguments.iter().copied()).collect();
        let mut pty = Pty::start(pty::command(self.home(), pty::KLANE, &words));
        pty.resize(180, 50);
        pty
    }

    /// A `tail` that has fixed its starting offsets.
    pub fn follow(&self, arguments: &[&str]) -> Running {
        let running = self.spawn(&[&["tail"], arguments].concat());
        running.message(|message| message["following"] == true);
        running
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|error| panic!("not JSON ({error}): {line}"))
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout: {:.2000}\nstderr: {:.4000}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(parse).collect()
    }

    #[track_caller]
    pub fn row(&self) -> Value {
        let [row] = <[Value; 1]>::try_from(self.rows()).unwrap_or_else(|_| panic!("not one row: {self:?}"));
        row
    }

    /// One field of every row.
    #[track_caller]
    pub fn column(&self, field: &str) -> Vec<Value> {
        self.rows().iter().map(|row| row[field].clone()).collect()
    }

    /// The partition and offset of every record.
    #[track_caller]
    pub fn places(&self) -> Vec<(i64, i64)> {
        self.rows().iter().map(|row| (row["partition"].as_i64().unwrap(), row["offset"].as_i64().unwrap())).collect()
    }

    /// The messages of one type. Every line of stderr must be JSON.
    #[track_caller]
    pub fn messages(&self, kind: &str) -> Vec<Value> {
        self.stderr.lines().map(parse).filter(|message| message["type"] == kind).collect()
    }

    #[track_caller]
    pub fn summary(&self) -> Value {
        let last = parse(self.stderr.lines().last().unwrap_or_default());
        assert_eq!(last["type"], "summary", "{self:?}");
        last
    }

    /// The reason, partition and offsets of each.
    #[track_caller]
    pub fn gaps(&self) -> Value {
        let brief = |gap: &Value| serde_json::json!([gap["reason"], gap["partition"], gap["from"], gap["to"]]);
        self.summary()["gaps"].as_array().unwrap().iter().map(brief).collect()
    }

    /// `next` or `prev`.
    #[track_caller]
    pub fn cursor(&self, which: &str) -> Option<String> {
        self.summary()[which].as_str().map(str::to_owned)
    }

    /// The message of the warning with this code.
    #[track_caller]
    pub fn warning(&self, code: &str) -> String {
        let found = self.messages("warning").into_iter().find(|warning| warning["code"] == code);
        found.unwrap_or_else(|| panic!("no warning {code}: {}", self.stderr))["message"].as_str().unwrap().to_owned()
    }

    /// Checks that the command failed with this code, and that its cause or next step holds each of `words`.
    #[track_caller]
    pub fn fails(self, code: &str, words: &[&str]) -> Self {
        let run = self.exits(2);
        let error = run.messages("error").pop().unwrap_or_else(|| panic!("no error: {run:?}"));
        let text = format!("{} {}", error["message"].as_str().unwrap(), error["next_step"].as_str().unwrap());
        assert_eq!(error["code"], code, "{text}");
        for word in words {
            assert!(text.contains(word), "`{word}` is not in: {text}");
        }
        run
    }
}

/// Once `room` lines wait, the pipe fills and the process blocks, as it would before a slow reader.
fn lines(pipe: impl Read + Send + 'static, room: usize) -> Receiver<String> {
    let (sender, receiver) = sync_channel(room);
    std::thread::spawn(move || {
        BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}

/// Dropping it ends the process.
pub struct Running {
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

impl Running {
    #[track_caller]
    pub fn line(&self) -> String {
        self.stdout
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| panic!("no line; stderr: {:?}", Vec::from_iter(self.stderr.try_iter())))
    }

    #[track_caller]
    pub fn row(&self) -> Value {
        parse(&self.line())
    }

    /// Skips messages on stderr up to the first that passes the test.
    #[track_caller]
    pub fn message(&self, test: impl Fn(&Value) -> bool) -> Value {
        let mut skipped = Vec::new();
        loop {
            let line =
                self.stderr.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no such message among {skipped:?}"));
            match parse(&line) {
                message if test(&message) => return message,
                _ => skipped.push(line),
            }
        }
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for the process to end, and gives what has not been read yet.
    pub fn finish(mut self) -> Run {
        let rest = |lines: &Receiver<String>| {
            std::iter::from_fn(|| lines.recv_timeout(PATIENCE).ok()).map(|line| line + "\n").collect()
        };
        let (stdout, stderr) = (rest(&self.stdout), rest(&self.stderr));
        Run { status: eventually("klane exits", || self.child.try_wait().unwrap()).code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `klane demo --serve`, for as long as this lives.
pub struct Demo {
    pub bootstrap: String,
    pub server: Running,
}

impl Demo {
    pub fn start() -> Self {
        let server = Klane::new(&[]).spawn(&["demo", "--serve"]);
        Self { bootstrap: server.line(), server }
    }

    pub fn klane(&self) -> Klane {
        Klane::at(&self.bootstrap)
    }
}
