//! Takes the terminal and always gives it back: on exit, on a panic, on a signal and for Ctrl-z.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue, style};
use parking_lot::Mutex;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::{Rect, Size};
use ratatui::{Frame, Terminal};
use rustix::event::{PollFd, PollFlags, Timespec};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;
use tokio::sync::mpsc;

use super::editor::{Edited, Editing};
use crate::changes::DraftFile;
use crate::model::text::read_user_file;
use crate::model::{ErrorCode, Problem};

/// How long the loop has to obey a signal. It can be stuck writing to a terminal that has stopped reading.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
const INPUT_QUEUE: usize = 1024;
/// Large enough that a frame leaves in one write.
const OUTPUT_BUFFER: usize = 256 << 10;

static TAKEN: AtomicBool = AtomicBool::new(false);

/// Held while a pager or an editor has the terminal: its keys and its interrupts are then not ours.
static LENT: Mutex<()> = Mutex::new(());
static IS_LENT: AtomicBool = AtomicBool::new(false);

/// What comes from the terminal, or as a signal.
pub enum Input {
    Terminal(crossterm::event::Event),
    /// The process was stopped and runs again, so the screen holds someone else's text.
    Continued,
    Signal(i32),
}

/// What only the terminal can do.
#[derive(Debug)]
pub enum TerminalRequest {
    /// The terminal itself copies (OSC 52), which works over SSH with no display.
    Copy(String),
    /// Lends the terminal to `$PAGER`. The text holds no control character but line feeds.
    Page(String),
    /// Lends the terminal to the user's editor.
    Edit(Editing),
    Redraw,
    Suspend,
}

/// What the session needs of a terminal. A test gives it one in memory.
pub trait Surface {
    fn size(&self) -> io::Result<Size>;

    /// Gives the bytes that the frame took. `render` gives the canvas's `selectable` text.
    fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>) -> Option<(u16, String)>) -> io::Result<usize>;

    /// Returns when it is done. The inner error is the pager's, which leaves the screen as it was.
    fn perform(&mut self, request: TerminalRequest, data_dir: &Path) -> io::Result<Result<(), Problem>>;
}

/// The real terminal, which is given back as it was when this is dropped.
pub struct Screen {
    // Its `Drop` prints, and so panics, when the terminal is gone.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<CountingWriter>>>>,
    written: Arc<AtomicUsize>,
    /// The text that the terminal has wrapped itself: on which screen, and from which row.
    selectable: Option<(Rect, u16, String)>,
}

struct CountingWriter(File, Arc<AtomicUsize>);

impl Write for CountingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| _ = self.1.fetch_add(count, Ordering::Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Screen {
    pub fn open() -> io::Result<(Self, mpsc::Receiver<Input>)> {
        let (sender, inputs) = mpsc::channel(INPUT_QUEUE);
        watch_signals(sender.clone())?;
        restore_on_panic();
        let written = Arc::<AtomicUsize>::default();
        let backend =
            CrosstermBackend::new(BufWriter::with_capacity(OUTPUT_BUFFER, CountingWriter(output()?, written.clone())));
        let mut screen = Self { terminal: ManuallyDrop::new(Terminal::new(backend)?), written, selectable: None };
        screen.retake()?;
        watch_for_hang_up(sender.clone())?;
        read_input(sender)?;
        Ok((screen, inputs))
    }

    /// Sets the terminal up, whatever was done to it meanwhile, and makes the next frame a whole one.
    fn retake(&mut self) -> io::Result<()> {
        // crossterm would skip the change if it believed raw mode to be on still.
        terminal::disable_raw_mode()?;
        terminal::enable_raw_mode()?;
        if !TAKEN.swap(true, Ordering::SeqCst) {
            queue!(self.terminal.backend_mut(), terminal::EnterAlternateScreen)?;
        }
        execute!(self.terminal.backend_mut(), EnableBracketedPaste, cursor::Hide)?;
        let area = Rect::from((ratatui::layout::Position::ORIGIN, self.size()?));
        self.selectable = None;
        self.terminal.resize(area)
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        let lent = LENT.lock();
        IS_LENT.store(true, Ordering::SeqCst);
        // The reader takes this for a resize, and so comes out of its read to wait for the lock.
        signal_hook::low_level::raise(SIGWINCH)?;
        restore();
        let outcome = borrower();
        let retaken = self.retake();
        IS_LENT.store(false, Ordering::SeqCst);
        drop(lent);
        retaken.map(|()| outcome)
    }
}

impl Surface for Screen {
    fn size(&self) -> io::Result<Size> {
        self.terminal.size()
    }

    fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>) -> Option<(u16, String)>) -> io::Result<usize> {
        self.written.store(0, Ordering::Relaxed);
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        let mut selectable = None;
        let area = self.terminal.draw(|frame| selectable = render(frame))?.area;
        // The same cells again, but wrapped by the terminal. Doing so with each frame would drop a selection.
        let now = selectable.map(|(row, text)| (area, row, text));
        if let Some((_, row, text)) = now.as_ref().filter(|_| now != self.selectable) {
            queue!(self.terminal.backend_mut(), cursor::MoveTo(0, *row), style::Print(text))?;
        }
        self.selectable = now;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)?;
        Ok(self.written.load(Ordering::Relaxed))
    }

    fn perform(&mut self, request: TerminalRequest, data_dir: &Path) -> io::Result<Result<(), Problem>> {
        match request {
            TerminalRequest::Copy(text) => {
                execute!(self.terminal.backend_mut(), CopyToClipboard::to_clipboard_from(text))?
            }
            TerminalRequest::Page(text) => return self.lend(|| run_pager(&text)),
            TerminalRequest::Edit(editing) => self.lend(|| editing.finish(run_editor(&editing, data_dir)))?,
            TerminalRequest::Redraw => self.retake()?,
            TerminalRequest::Suspend => {
                restore();
                // It returns when the shell resumes us; at once with no job control, since the kernel then drops it.
                rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
                self.retake()?;
            }
        }
        Ok(Ok(()))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn run_editor(editing: &Editing, data_dir: &Path) -> Result<Edited, Problem> {
    let file = DraftFile::new(data_dir, &editing.text, editing.ending)?;
    let text = file.edit(|_| {}).and_then(|()| read_user_file(file.path()));
    match (text, file.keep_if_edited()?) {
        (Ok(text), kept) => Ok(Edited { text, kept }),
        (Err(problem), None) => Err(problem),
        (Err(problem), Some(path)) => {
            Err(Problem { next_step: format!("Your edit is kept in {}.", path.display()).into(), ..problem })
        }
    }
}

/// The text goes through a pipe, so it is never on a disk or in a command line.
fn run_pager(text: &str) -> Result<(), Problem> {
    let pager = std::env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty()).unwrap_or_else(|| "less".into());
    // With -F, less would leave at once from a short text, which the screen would then cover.
    let options = format!("{} -+F", std::env::var("LESS").unwrap_or_default());
    let run = || {
        let mut child =
            Command::new("/bin/sh").args(["-c", &pager]).env("LESS", options).stdin(Stdio::piped()).spawn()?;
        // A pager may well be closed before it has read everything.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(text.as_bytes()));
        child.wait()
    };
    let cause = match run().map(|status| status.code()) {
        Ok(Some(0 | 130) | None) => return Ok(()),
        Ok(Some(126 | 127)) => "it was not found, or cannot be run".into(),
        Ok(Some(code)) => format!("it ended with status {code}"),
        Err(error) => error.to_string(),
    };
    let cause = format!("The pager `{pager}` failed: {cause}");
    Err(Problem::new(ErrorCode::Pager, cause, "Set PAGER to one that is installed."))
}

/// Stdout without its shared buffer, where bytes that a dead terminal refused would wait to fail the next writer.
fn output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// A write can fail a moment before the terminal counts as hung up.
pub fn went_away(error: &io::Error) -> bool {
    rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::IO) || is_gone()
}

fn is_gone() -> bool {
    rustix::termios::tcgetattr(io::stdout()).is_err()
}

/// Errors are dropped: they mean that the terminal is gone.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst)
        && let Ok(mut out) = output().map(BufWriter::new)
    {
        let _ = queue!(out, EndSynchronizedUpdate, DisableBracketedPaste, style::ResetColor);
        let _ = queue!(out, terminal::LeaveAlternateScreen, cursor::Show);
        let _ = out.flush();
    }
    let _ = terminal::disable_raw_mode();
}

/// A panic on another thread fails only that thread's job, so it goes to the log and the screen stays up.
fn restore_on_panic() {
    let drawing_thread = thread::current().id();
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        if thread::current().id() == drawing_thread {
            restore();
        }
        if !TAKEN.load(Ordering::SeqCst) {
            report(panic);
        }
    }));
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name(name.to_owned()).spawn(work).map(drop)
}

fn read_input(inputs: mpsc::Sender<Input>) -> io::Result<()> {
    spawn("input", move || {
        while let Ok(event) = crossterm::event::read() {
            drop(LENT.lock());
            if inputs.blocking_send(Input::Terminal(event)).is_err() {
                return;
            }
        }
        demand_exit(&inputs, SIGHUP);
    })
}

fn watch_signals(inputs: mpsc::Sender<Input>) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGCONT])?;
    spawn("signals", move || {
        for signal in &mut signals {
            match signal {
                SIGINT | SIGQUIT if IS_LENT.load(Ordering::SeqCst) => {}
                SIGCONT => drop(inputs.try_send(Input::Continued)),
                _ => demand_exit(&inputs, signal),
            }
        }
    })
}

/// No SIGHUP need come when a terminal dies, and crossterm's reader then spins without ever returning.
fn watch_for_hang_up(inputs: mpsc::Sender<Input>) -> io::Result<()> {
    spawn("hang-up", move || {
        let out = io::stdout();
        loop {
            let mut watched = [PollFd::new(&out, PollFlags::empty())];
            let _ = rustix::event::poll(&mut watched, Some(&Timespec { tv_sec: 1, tv_nsec: 0 }));
            if watched[0].revents().contains(PollFlags::HUP) || is_gone() {
                return demand_exit(&inputs, SIGHUP);
            }
            if !watched[0].revents().is_empty() {
                // Some systems cannot poll a terminal, and say so at once.
                thread::sleep(Duration::from_millis(500));
            }
        }
    })
}

fn demand_exit(inputs: &mpsc::Sender<Input>, signal: i32) {
    let _ = inputs.try_send(Input::Signal(signal));
    thread::sleep(EXIT_TIMEOUT);
    let _ = terminal::disable_raw_mode();
    signal_hook::low_level::exit(128 + signal);
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// Runs itself again on a pty, where it takes the screen and panics.
    #[test]
    fn a_panic_restores_the_terminal_before_it_is_reported() {
        const ON_PTY: &str = "KLANE_TEST_PANIC_ON_PTY";
        if std::env::var_os(ON_PTY).is_some() {
            let _screen = Screen::open().unwrap();
            panic!("the planned panic");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let cooked = pty.master.get_termios().unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_restores_the_terminal"]);
        command.env(ON_PTY, "1");
        command.env("RUST_BACKTRACE", "0");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = Vec::new();
        let _ = pty.master.try_clone_reader().unwrap().read_to_end(&mut output);
        assert!(!child.wait().unwrap().success());

        let output = String::from_utf8_lossy(&output);
        let place = |text| output.find(text).unwrap_or_else(|| panic!("no {text:?} in {output:?}"));
        assert!(place("\x1b[?1049h") < place("\x1b[?1049l") && place("\x1b[?1049l") < place("the planned panic"));
        assert_eq!(pty.master.get_termios().unwrap().local_flags, cooked.local_flags);
    }
}
