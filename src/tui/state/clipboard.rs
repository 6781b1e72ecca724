//! Copying text: into tmux's buffer inside tmux, and otherwise through the terminal.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;

use super::State;
use crate::model::text;
use crate::tui::keys::Command;
use crate::tui::task::{Task, TaskContext};
use crate::tui::terminal::TerminalRequest;

/// 100 kB once encoded. Several terminals silently drop a longer OSC 52 sequence.
const MAX_COPY_BYTES: usize = 74_994;
const TMUX_TIMEOUT: Duration = Duration::from_secs(5);

impl State {
    pub fn copy(&mut self, what: &str, text: String) {
        if text.is_empty() {
            return self.say(format!("Nothing to copy: {} is empty or absent", what.trim()));
        }
        let is_masked = self.is_on_a_record() && self.selected_record().is_some_and(|record| record.masked.is_some());
        let what =
            format!("{what} ({}{})", text::size(text.len() as u64), if is_masked { ", with masking" } else { "" });
        if !self.setup.cluster.is_in_tmux {
            return self.copy_through_terminal(&what, text);
        }
        // By default tmux ignores a program's OSC 52.
        self.copied = Some(text.clone());
        self.run_task(LoadTmuxBuffer(text.clone()), move |state, is_loaded| match is_loaded {
            true => state.tell_of_copy(format!("Copied {what} to tmux's buffer")),
            false => state.copy_through_terminal(&what, text),
        });
    }

    /// A terminal never says whether it took the text, so the message promises nothing.
    fn copy_through_terminal(&mut self, what: &str, text: String) {
        let (size, limit) = (text::size(text.len() as u64), text::size(MAX_COPY_BYTES as u64));
        if text.len() <= MAX_COPY_BYTES {
            self.copied = Some(text.clone());
            self.effects.terminal(TerminalRequest::Copy(text));
            self.tell_of_copy(format!("Sent {what} to the terminal's clipboard"));
        } else if self.is_on_a_record() {
            self.open_palette(Some(Command::Save));
            self.advise(format!(
                "{size} is over the clipboard's {limit}. Save the record's value to this file instead?"
            ));
        } else {
            self.warn(format!("{size} is over the clipboard's {limit}. Open it in the pager instead."));
        }
    }

    fn tell_of_copy(&mut self, words: String) {
        let is_shown = self.top().is_overlay() && !self.is_on_a_record();
        self.say(if is_shown { words } else { format!("{words}; {} shows it", self.shortcut(Command::ShowCopied)) });
    }
}

/// It answers whether tmux took the text.
struct LoadTmuxBuffer(String);

impl LoadTmuxBuffer {
    /// The text goes through a pipe, so it is never in a command line.
    async fn load(&self, arguments: &[&str]) -> std::io::Result<bool> {
        let mut tmux = tokio::process::Command::new("tmux");
        tmux.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = tmux.spawn()?;
        if let Some(mut pipe) = child.stdin.take() {
            pipe.write_all(self.0.as_bytes()).await?;
        }
        Ok(child.wait().await?.success())
    }
}

impl Task for LoadTmuxBuffer {
    type Output = bool;
    async fn run(self, _: TaskContext<Self::Output>) -> Option<Self::Output> {
        // -w also passes it on to the terminal's clipboard, and came with tmux 3.2.
        for arguments in [&["load-buffer", "-w", "-"][..], &["load-buffer", "-"]] {
            if let Ok(Ok(true)) = tokio::time::timeout(TMUX_TIMEOUT, self.load(arguments)).await {
                return Some(true);
            }
        }
        Some(false)
    }
}
