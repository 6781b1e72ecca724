//! The export that runs in the background, or why it left no file.

use crate::engine::decoding::ExportRequest;
use crate::records::ReadProgress;
use crate::tui::prelude::*;

/// It shows the state's export, and closes when there is none.
pub struct ExportStatusView;

impl View for ExportStatusView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["export".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Prompt
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Cancel => "close"]
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        if invocation.command == Command::Cancel {
            self.type_in("n", cx);
        }
        true
    }

    fn type_in(&mut self, text: &str, cx: &mut ViewContext) {
        let agrees = text.eq_ignore_ascii_case("y");
        if agrees || text.eq_ignore_ascii_case("n") || text == "q" {
            cx.close();
            cx.then(move |state| answer(state, agrees));
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.panel(area, canvas.titled("Export", true)).inner(Margin::new(1, 0));
        let width = usize::from(inside.width);
        let Some(export) = &state.export else { return canvas.placeholder(inside, &canvas.note("The export is done")) };
        let (mut lines, question) = match &export.stage {
            ExportStage::Running(_, progress) => (vec![progress_line(canvas, progress, width)], "Cancel it? y/n"),
            ExportStage::Incomplete(words) => (canvas.warning_lines(words, width), "Export what can be read? y/n"),
            ExportStage::Failed(problem) => (canvas.error_lines(problem, width), "Try again? y/n"),
        };
        lines.insert(0, canvas.plain(export.request.path.display().to_string()));
        lines.truncate(usize::from(inside.height).saturating_sub(1));
        lines.push(canvas.title(question));
        canvas.lines(inside, &lines);
    }
}

fn answer(state: &mut State, agrees: bool) {
    let Some(export) = state.export.take() else { return };
    let request = match (&export.stage, agrees) {
        (ExportStage::Running(..), true) => return state.say("The export is cancelled"),
        (ExportStage::Running(..), false) => return state.export = Some(export),
        (ExportStage::Incomplete(_), true) => ExportRequest { allow_gaps: true, ..export.request },
        (ExportStage::Failed(_), true) => export.request,
        (_, false) => return,
    };
    let events = state.effects.start(request.clone());
    state.export = Some(BackgroundExport::running(request, events));
}

fn progress_line(canvas: &Canvas, progress: &ReadProgress, width: usize) -> Text {
    match *progress {
        ReadProgress { waiting: Some(waiting), .. } => canvas.warning(waiting.to_string()),
        ReadProgress { total: 0, .. } => canvas.muted(format!("Exporting{}", canvas.glyphs.ellipsis)),
        ReadProgress { done, total, matched, .. } => {
            let words =
                format!(" {}/{} read, {} to write", text::count(done), text::count(total), text::count(matched));
            [progress_bar(canvas, done, total, width.min(60) / 2), canvas.plain(words)].concat()
        }
    }
}
