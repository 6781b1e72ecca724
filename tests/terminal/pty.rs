//! klane on a pseudo-terminal, with its output read as a terminal would.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use base64::Engine;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

pub const KLANE: &str = env!("CARGO_BIN_EXE_klane");
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Clipboard(pub Option<String>);

impl vt100::Callbacks for Clipboard {
    fn copy_to_clipboard(&mut self, _: &mut vt100::Screen, _: &[u8], encoded: &[u8]) {
        self.0 = String::from_utf8(base64::prelude::BASE64_STANDARD.decode(encoded).unwrap()).ok();
    }
}

/// A command whose environment holds only what a test chooses.
pub fn command(home: &Path, program: &str, arguments: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    command.args(arguments);
    command.env_clear();
    command.env("HOME", home);
    command.env("TERM", "xterm-256color");
    command.env("LANG", "C.UTF-8");
    command.cwd(home);
    command
}

/// Kills a child that a failed test leaves behind.
pub struct Process(Box<dyn Child + Send + Sync>);

impl Process {
    pub fn exit_code(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.0.try_wait().unwrap() {
                Some(status) => return status.exit_code(),
                None => assert!(Instant::now() < deadline, "klane is still running"),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.0.process_id().unwrap() as i32).unwrap(), signal).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::KILL);
            let _ = self.0.wait();
        }
    }
}

pub struct Pty {
    pub process: Process,
    pub parser: vt100::Parser<Clipboard>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    first_modes: String,
}

fn modes(master: &dyn MasterPty) -> String {
    let termios = master.get_termios().unwrap();
    format!("{:?}", (termios.input_flags, termios.output_flags, termios.local_flags))
}

impl Pty {
    pub fn start(command: CommandBuilder) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() }).unwrap();
        let first_modes = modes(&*pair.master);
        let process = Process(pair.slave.spawn_command(command).unwrap());
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while reader.read(&mut buffer).is_ok_and(|count| count > 0 && sender.send(buffer[..count].to_vec()).is_ok())
            {
            }
        });
        let [rows, columns] = [24, 80].map(|cells| NonZeroU16::new(cells).unwrap());
        let parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Clipboard::default());
        Self { process, parser, keyboard: pair.master.take_writer().unwrap(), master: pair.master, output, first_modes }
    }

    /// `klane demo`, once Home shows its topics.
    pub fn demo(home: &Path) -> Self {
        let mut pty = Self::start(command(home, KLANE, &["demo"]));
        pty.wait_for("shipments");
        pty
    }

    /// The demo's brokers, which last until this is dropped, and the address of the first.
    pub fn served_demo(home: &Path) -> (Self, String) {
        let mut pty = Self::start(command(home, KLANE, &["demo", "--serve"]));
        pty.wait_for("http://");
        let printed = pty.screen().contents();
        let address = printed.split([',', '\n']).find(|word| word.starts_with("127.0.0.1:")).unwrap().to_owned();
        (pty, address)
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.parser.set_size(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(cols).unwrap());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) if Instant::now() < deadline => self.parser.process(&bytes),
                _ => panic!("waited in vain for {what}:\n{}", self.screen().contents()),
            }
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, words: &str) {
        self.wait_until(words, |pty| pty.screen().contents().contains(words));
    }

    #[track_caller]
    pub fn assert_restored(&mut self) {
        self.wait_until("the shell's screen", |pty| {
            let screen = pty.screen();
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        });
        assert_eq!(modes(&*self.master), self.first_modes);
    }

    /// Closes our side. The reading thread lets go of it at klane's next frame.
    pub fn hang_up(self) -> Process {
        self.process
    }
}
