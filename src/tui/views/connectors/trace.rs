//! The stack trace of a connector or a task that has failed.

use crate::tui::prelude::*;

/// A stack trace, as it was when it was opened.
pub struct StackTrace {
    title: String,
    text: String,
    scroll: Scroll,
}

impl StackTrace {
    /// With no task, it is the connector's own.
    pub fn new(task: Option<i32>, text: String) -> Self {
        let title = task.map_or("Stack trace of the connector".to_owned(), |id| format!("Stack trace of task {id}"));
        Self { title, text, scroll: Scroll::default() }
    }

    /// Returns whether the command was one of its own.
    pub fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        if invocation.command != Command::Copy {
            return self.scroll.run(invocation);
        }
        let text = self.text.clone();
        cx.then(move |state| state.copy("the stack trace", text));
        true
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        lists::text_page(canvas, area, &self.title, &self.scroll, |canvas, width| {
            let lines = |line: &str| match line.strip_prefix('\t') {
                Some(frame) => vec![canvas.muted(format!("  {}", frame.replace('\t', "  ")))],
                None => wrap(line, canvas.theme.text, width),
            };
            self.text.lines().flat_map(lines).collect()
        });
    }
}
