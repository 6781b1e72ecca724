//! Writes records to a file: a form, then progress that can be cancelled.

use std::path::Path;

use ratatui::layout::Layout as Split;

use crate::engine::decoding::{ExportEvent, ExportRequest, ExportSource, Exported};
use crate::payload::export::{Column, ExportFormat};
use crate::records::{IndexUse, ReadProgress};
use crate::tui::prelude::*;

const ALL: &str = "all";
const MARKED: &str = "marked";
const SHOWN: &str = "in the tail";
/// Each format's name, and the ending of its file.
const FORMATS: [(&str, &str); 4] =
    [("JSON lines", "jsonl"), ("CSV", "csv"), ("raw values", "raw"), ("template", "txt")];

#[derive(Clone, Copy, PartialEq)]
enum Id {
    File,
    Records,
    Format,
    Columns,
    Template,
}

/// What the user has to agree to before the export can go on.
#[derive(Clone, Copy, PartialEq)]
enum Consent {
    Overwrite,
    Gaps,
}

enum Stage {
    Editing(Option<Problem>),
    /// Dropping the answers cancels the export, which then leaves no file.
    Running(TaskReceiver<ExportEvent>, ReadProgress),
    Asking(Consent, String),
}

struct ExportView {
    scope: Scope,
    marked: Vec<Hit>,
    shown: Vec<Hit>,
    form: Form<Id>,
    stage: Stage,
    /// Forgotten whenever the form is shown again.
    granted: Vec<Consent>,
    /// The file's ending follows the format, for as long as the user leaves it alone.
    ending: &'static str,
}

pub fn open(state: &mut State) -> Result<(), Problem> {
    let nothing = || bad_command("There is nothing here to export", "Open a topic's records.");
    let scope = state.scope().cloned().ok_or_else(nothing)?;
    let marked = Hit::all(state.marks.clone());
    let shown = state.record_list().map(RecordList::held_hits).unwrap_or_default();
    let sources = [(MARKED, !marked.is_empty()), (SHOWN, !shown.is_empty()), (ALL, true)];
    let sources = sources.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name).collect();
    let mut form = Form::new(vec![
        Field::text(Id::File, "File", "").help("It appears whole or not at all, and only you can read it."),
        Field::choice(Id::Records, "Records", sources).help("All is read from Kafka again, partition by partition."),
        Field::choice(Id::Format, "Format", FORMATS.map(|(name, _)| name).into())
            .help("JSON lines hold each record whole. Raw values are the exact bytes, each followed by a line feed."),
        Field::text(Id::Columns, "Columns", "")
            .help("Fields such as customer.id, and @topic, @partition, @offset, @time, @key, @value, @header.NAME."),
        Field::text(Id::Template, "Template", "")
            .help("As in kcat: %t topic, %p partition, %o offset, %T time, %k key, %s value, %h headers."),
    ]);
    form.show(Id::Records, !marked.is_empty() || !shown.is_empty());
    let is_plain = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let stem = scope.topic().unwrap_or("records").replace(|letter| !is_plain(letter), "_");
    let fields = Some(state.columns.written(&scope)).filter(|list| !list.is_empty()).unwrap_or_else(|| "@value".into());
    let time = state.clock.format(state.clock.now.epoch_millis, "%Y%m%d-%H%M%S");
    let ending = FORMATS[0].1;
    form.set(Id::File, &format!("{stem}-{time}.{ending}"));
    let topic = if scope.spans_topics() { "@topic," } else { "" };
    form.set(Id::Columns, &format!("{topic}@partition,@offset,@time,@key,{fields}"));
    form.set(Id::Template, r"%k\t%s\n");
    let mut view = ExportView { scope, marked, shown, form, stage: Stage::Editing(None), granted: Vec::new(), ending };
    view.follow_format();
    state.push(view);
    Ok(())
}

impl ExportView {
    fn follow_format(&mut self) {
        let ending =
            FORMATS.iter().find(|(name, _)| *name == self.form.value(Id::Format)).map_or("", |format| format.1);
        self.form.show(Id::Columns, ending == "csv");
        self.form.show(Id::Template, ending == "txt");
        let stem =
            self.form.value(Id::File).strip_suffix(&format!(".{}", self.ending)).filter(|_| ending != self.ending);
        if let Some(file) = stem.map(|stem| format!("{stem}.{ending}")) {
            self.form.set(Id::File, &file);
        }
        self.ending = ending;
    }

    fn path(&self) -> PathBuf {
        typed_path(Path::new(self.form.value(Id::File).trim()))
    }

    fn held(&self) -> Option<&[Hit]> {
        match self.form.value(Id::Records) {
            MARKED => Some(&self.marked),
            SHOWN => Some(&self.shown),
            _ => None,
        }
    }

    fn request(&self) -> Result<ExportRequest, (Id, String)> {
        let at = |id| move |problem: Problem| (id, problem.to_string());
        if self.form.value(Id::File).trim().is_empty() {
            return Err((Id::File, "Name a file".into()));
        }
        let layout = match self.ending {
            "csv" => ExportFormat::Csv(Column::parse_list(self.form.value(Id::Columns)).map_err(at(Id::Columns))?),
            "txt" => ExportFormat::Template(self.form.value(Id::Template).parse().map_err(at(Id::Template))?),
            "raw" => ExportFormat::Raw,
            _ => ExportFormat::JsonLines,
        };
        let selection = crate::records::Selection { index: IndexUse::Auto, ..self.scope.selection.clone() };
        let source = match self.held() {
            Some(hits) => ExportSource::Hits(hits.to_vec(), selection.formats),
            None => ExportSource::Selection(selection),
        };
        let [overwrite, allow_gaps] =
            [Consent::Overwrite, Consent::Gaps].map(|consent| self.granted.contains(&consent));
        Ok(ExportRequest { source, layout, path: self.path(), overwrite, allow_gaps })
    }

    fn start(&mut self, cx: &mut ViewContext) {
        let request = match self.request() {
            Ok(request) => request,
            Err((id, reason)) => return self.form.refuse(id, reason),
        };
        self.stage = Stage::Running(cx.effects.start(request), ReadProgress::default());
    }

    fn edit(&mut self, problem: Option<Problem>) {
        (self.stage, self.granted) = (Stage::Editing(problem), Vec::new());
    }

    fn finish(&mut self, Exported { summary, bytes, undecoded }: Exported, cx: &mut ViewContext) {
        let gaps = counted(summary.gaps.len() as u64, "gap", "gaps");
        let Some(bytes) = bytes else {
            let first = summary.gaps.first().map(ToString::to_string).unwrap_or_default();
            let question = format!("No file was written, since the read had {gaps}. The first: {first}");
            return self.stage = Stage::Asking(Consent::Gaps, question);
        };
        let records = counted(summary.records, "record", "records");
        let mut words = vec![format!("Exported {records} ({}) to {}", text::size(bytes), self.path().display())];
        words.extend((!summary.complete()).then(|| format!("the read had {gaps}")));
        words.extend((undecoded > 0).then(|| format!("{undecoded} did not decode")));
        words.extend(summary.warnings.first().map(|warning| warning.message.clone()));
        cx.close();
        cx.say_as(if words.len() > 1 { MessageLevel::Warning } else { MessageLevel::Plain }, words.join("; "));
    }

    fn subject(&self, state: &State) -> String {
        let Some(records) = self.held() else {
            let limits = self.scope.limits(|millis| state.clock.in_full(millis));
            let query = Some(format!("matching {}", self.scope.query_text)).filter(|_| self.scope.is_search());
            let words: Vec<_> =
                [format!("Every record of {}", self.scope.title())].into_iter().chain(query).chain(limits).collect();
            return words.join(", ");
        };
        format!("{} {}", counted(records.len() as u64, "record", "records"), self.form.value(Id::Records))
    }

    fn status(&self, canvas: &Canvas, width: usize) -> Vec<Text> {
        let ellipsis = canvas.glyphs.ellipsis;
        match &self.stage {
            Stage::Editing(None) => Vec::new(),
            Stage::Editing(Some(problem)) => canvas.error_lines(problem, width),
            Stage::Asking(_, question) => canvas.warning_lines(question, width),
            Stage::Running(_, ReadProgress { waiting: Some(waiting), .. }) => vec![canvas.warning(waiting.to_string())],
            Stage::Running(_, ReadProgress { total: 0, .. }) => vec![canvas.muted(format!("Exporting{ellipsis}"))],
            Stage::Running(_, ReadProgress { done, total, matched, .. }) => {
                let bar = progress_bar(canvas, *done, *total, width.min(60) / 2);
                let words =
                    format!(" {}/{} read, {} to write", text::count(*done), text::count(*total), text::count(*matched));
                vec![[bar, canvas.plain(words)].concat()]
            }
        }
    }
}

impl View for ExportView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["export".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Prompt
    }

    fn hints(&self, _: &State) -> Hints {
        match self.stage {
            Stage::Editing(_) => hints![
                Accept => "export", Complete => "next field", CharRight if self.form.is_on_choice() => "choose",
                Cancel => "close",
            ],
            Stage::Running(..) => hints![Cancel => "cancel"],
            Stage::Asking(..) => hints![Cancel => "no"],
        }
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        match (&self.stage, command) {
            (Stage::Editing(_), Command::Accept) => self.start(cx),
            (Stage::Editing(_), Command::Cancel) => cx.close(),
            (Stage::Editing(_), _) => {
                self.form.run(command);
                self.follow_format();
            }
            (Stage::Running(..), Command::Cancel) => {
                self.edit(None);
                cx.say("The export is cancelled");
            }
            (Stage::Asking(..), Command::Cancel) => self.edit(None),
            _ => {}
        }
        true
    }

    /// Only `y` agrees, so that a second Enter cannot overwrite a file.
    fn type_in(&mut self, text: &str, cx: &mut ViewContext) {
        match (&self.stage, text) {
            (Stage::Editing(_), _) => {
                self.form.type_in(text);
                self.follow_format();
            }
            (Stage::Asking(consent, _), "y" | "Y") => {
                self.granted.push(*consent);
                self.start(cx);
            }
            (Stage::Asking(..), "n" | "N") => self.edit(None),
            _ => {}
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        while let Stage::Running(events, progress) = &mut self.stage
            && let Some(event) = events.next()
        {
            match event {
                ExportEvent::Progress(latest) => *progress = latest,
                ExportEvent::Done(exported) => return self.finish(*exported, cx),
                ExportEvent::Failed(problem) if problem.code == ErrorCode::Exists => {
                    self.stage =
                        Stage::Asking(Consent::Overwrite, format!("{} exists already.", self.path().display()));
                }
                ExportEvent::Failed(problem) => self.edit(Some(problem)),
            }
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.panel(area, canvas.titled("Export", true));
        let inside = inside.inner(Margin::new(1, 0));
        let mut status = self.status(canvas, inside.width.into());
        if let Stage::Asking(consent, _) = self.stage {
            let question = if consent == Consent::Gaps { "Export what can be read? y/n" } else { "Overwrite it? y/n" };
            status.truncate(usize::from(inside.height).saturating_sub(3).max(1));
            status.push(canvas.title(question));
        }
        let room = inside.height.saturating_sub(2 + status.len() as u16);
        let heights =
            [Constraint::Length(2), Constraint::Length((self.form.height() + 1).min(room)), Constraint::Fill(1)];
        let [top, form, below] = Split::vertical(heights).areas(inside);
        canvas.line(top, &canvas.plain(self.subject(state)));
        canvas.lines(below, &status);
        self.form.draw(canvas, form);
        canvas.cursor.take_if(|_| !matches!(self.stage, Stage::Editing(_)));
    }
}

impl Task for ExportRequest {
    type Output = ExportEvent;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let mut job = cx.engine()?.export_to_file(self);
        loop {
            cx.send(job.next().await?).await;
        }
    }
}
