//! Asks what to export, and to which file.

use std::path::Path;

use super::capture::{Captured, capture};
use super::document::{Document, WriteDocument};
use crate::engine::decoding::{ExportEvent, ExportRequest, ExportSource};
use crate::payload::export::{Column, ExportFormat};
use crate::records::IndexUse;
use crate::tui::prelude::*;

const ALL: &str = "all";
const MARKED: &str = "marked";
const SHOWN: &str = "in the tail";

const JSON_LINES: &str = "JSON lines";
const CSV: &str = "CSV";
const RAW: &str = "raw values";
const TEMPLATE: &str = "template";
const REPORT: &str = "report";
const RECORDS_HELP: &str =
    "JSON lines hold each record whole, raw values are the exact bytes, and a report is this view in Markdown.";
const TABLE_HELP: &str = "A report is this view in Markdown, with what it covers and the command that repeats it.";
/// Of a file's name, before the time.
const MAX_STEM_LETTERS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum Id {
    File,
    Records,
    Format,
    Columns,
    Template,
}

enum Stage {
    Editing(Option<Problem>),
    /// Until the file is known to be free. The export then goes on in the background.
    Starting(Box<ExportRequest>, TaskReceiver<ExportEvent>),
    Writing(TaskReceiver<Result<String, Problem>>),
    AskingToOverwrite,
}

/// The records that a list offers.
struct ListedRecords {
    scope: Scope,
    marked: Vec<Hit>,
    shown: Vec<Hit>,
}

struct ExportView {
    captured: Arc<Captured>,
    /// `None` for a view that is no list of records.
    records: Option<ListedRecords>,
    form: Form<Id>,
    stage: Stage,
    /// The file's ending follows the format, for as long as the user leaves it alone.
    ending: &'static str,
}

pub fn open(state: &mut State) {
    let captured = Arc::new(capture(state));
    let records = records_in_focus(state).cloned().map(|scope| ListedRecords {
        scope,
        marked: Hit::all(state.marks.clone()),
        shown: state.record_list().map(RecordList::held_hits).unwrap_or_default(),
    });
    let mut form = match (&records, &captured.table) {
        (Some(records), _) => form_for_records(state, records),
        (None, table) => {
            let formats = if table.is_some() { vec![REPORT, CSV, JSON_LINES] } else { vec![REPORT] };
            Form::new(vec![file_field(), Field::choice(Id::Format, "Format", formats).help(TABLE_HELP)])
        }
    };
    let name = match &records {
        Some(records) => records.scope.topic().unwrap_or("records"),
        None => &captured.report.question,
    };
    let parts = name.split(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter));
    let stem = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
    let stem: String = stem.chars().take(MAX_STEM_LETTERS).collect();
    let ending = ending_of(form.value(Id::Format));
    form.set(
        Id::File,
        &format!("{stem}-{}.{ending}", state.clock.format(state.clock.now.epoch_millis, "%Y%m%d-%H%M%S")),
    );
    let mut view = ExportView { captured, records, form, stage: Stage::Editing(None), ending };
    view.follow_format();
    state.push(view);
}

/// Home has a tail whichever of its panes has the focus.
pub fn records_in_focus(state: &State) -> Option<&Scope> {
    state.scope().filter(|_| state.key_context().is_of_records())
}

fn file_field() -> Field<Id> {
    Field::text(Id::File, "File", "").help("It appears whole or not at all, and only you can read it.")
}

fn form_for_records(state: &State, ListedRecords { scope, marked, shown }: &ListedRecords) -> Form<Id> {
    let sources = [(MARKED, !marked.is_empty()), (SHOWN, !shown.is_empty()), (ALL, true)];
    let sources = sources.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name).collect();
    let mut form = Form::new(vec![
        file_field(),
        Field::choice(Id::Records, "Records", sources).help("All is read from Kafka again, partition by partition."),
        Field::choice(Id::Format, "Format", vec![JSON_LINES, CSV, RAW, TEMPLATE, REPORT]).help(RECORDS_HELP),
        Field::text(Id::Columns, "Columns", "")
            .help("Fields such as customer.id, and @topic, @partition, @offset, @time, @key, @value, @header.NAME."),
        Field::text(Id::Template, "Template", "")
            .help("As in kcat: %t topic, %p partition, %o offset, %T time, %k key, %s value, %h headers."),
    ]);
    let chosen = state.columns.of(scope).iter().map(ToString::to_string).filter(|name| name.parse::<Column>().is_ok());
    let fields =
        Some(Vec::from_iter(chosen).join(",")).filter(|list| !list.is_empty()).unwrap_or_else(|| "@value".into());
    let topic = if scope.spans_topics() { "@topic," } else { "" };
    form.set(Id::Columns, &format!("{topic}@partition,@offset,@time,@key,{fields}"));
    form.set(Id::Template, r"%k\t%s\n");
    form
}

fn ending_of(format: &str) -> &'static str {
    match format {
        JSON_LINES => "jsonl",
        CSV => "csv",
        RAW => "raw",
        TEMPLATE => "txt",
        _ => "md",
    }
}

impl ExportView {
    fn follow_format(&mut self) {
        let format = self.form.value(Id::Format).to_owned();
        let has_choice = self.chosen_records().is_some_and(|records| records.marked.len() + records.shown.len() > 0);
        self.form.show(Id::Records, has_choice);
        self.form.show(Id::Columns, format == CSV);
        self.form.show(Id::Template, format == TEMPLATE);
        let ending = ending_of(&format);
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

    /// `None` if it is the view that is to be written.
    fn chosen_records(&self) -> Option<&ListedRecords> {
        self.records.as_ref().filter(|_| self.form.value(Id::Format) != REPORT)
    }

    fn held<'a>(&self, records: &'a ListedRecords) -> Option<&'a [Hit]> {
        match self.form.value(Id::Records) {
            MARKED => Some(&records.marked),
            SHOWN => Some(&records.shown),
            _ => None,
        }
    }

    fn request(&self, records: &ListedRecords, overwrite: bool) -> Result<ExportRequest, (Id, String)> {
        let at = |id| move |problem: Problem| (id, problem.to_string());
        let layout = match self.form.value(Id::Format) {
            CSV => ExportFormat::Csv(Column::parse_list(self.form.value(Id::Columns)).map_err(at(Id::Columns))?),
            TEMPLATE => ExportFormat::Template(self.form.value(Id::Template).parse().map_err(at(Id::Template))?),
            RAW => ExportFormat::Raw,
            _ => ExportFormat::JsonLines,
        };
        let selection = Selection { index: IndexUse::Auto, ..records.scope.selection.clone() };
        let source = match self.held(records) {
            Some(hits) => ExportSource::Hits(hits.to_vec(), selection.formats),
            None => ExportSource::Selection(selection),
        };
        Ok(ExportRequest { source, layout, path: self.path(), overwrite, allow_gaps: false })
    }

    fn start(&mut self, overwrite: bool, cx: &mut ViewContext) {
        if self.form.value(Id::File).trim().is_empty() {
            return self.form.refuse(Id::File, "Name a file");
        }
        match self.chosen_records().map(|records| self.request(records, overwrite)) {
            Some(Ok(request)) => self.stage = Stage::Starting(request.clone().into(), cx.effects.start(request)),
            Some(Err((id, reason))) => self.form.refuse(id, reason),
            None => {
                let document = match self.form.value(Id::Format) {
                    CSV => Document::Csv,
                    JSON_LINES => Document::JsonLines,
                    _ => Document::Report,
                };
                let task = WriteDocument { captured: self.captured.clone(), document, path: self.path(), overwrite };
                self.stage = Stage::Writing(cx.effects.start(task));
            }
        }
    }

    fn fail(&mut self, problem: Problem) {
        let exists = problem.code == ErrorCode::Exists;
        self.stage = if exists { Stage::AskingToOverwrite } else { Stage::Editing(Some(problem)) };
    }

    /// `first` is the export's first event.
    fn go_to_background(&mut self, first: ExportEvent, cx: &mut ViewContext) {
        let Stage::Starting(request, events) = std::mem::replace(&mut self.stage, Stage::Editing(None)) else { return };
        cx.close();
        cx.then(move |state| {
            state.say(format!("Exporting to {}", request.path.display()));
            state.export = Some(BackgroundExport::running(*request, events));
            if let ExportEvent::Done(exported) = first {
                state.finish_export(*exported);
            }
        });
    }

    fn subject(&self, state: &State) -> String {
        let Some(records) = self.chosen_records() else {
            return match self.captured.table.as_ref().filter(|_| self.form.value(Id::Format) != REPORT) {
                Some(table) => format!("{} of the focused table", counted(table.rows.len() as u64, "row", "rows")),
                None => format!("A report on this view: {}", self.captured.report.question),
            };
        };
        if let Some(hits) = self.held(records) {
            return format!("{} {}", counted(hits.len() as u64, "record", "records"), self.form.value(Id::Records));
        }
        let scope = &records.scope;
        let limits = scope.limits(|millis| state.clock.in_full(millis));
        let query = Some(format!("matching {}", scope.query_text)).filter(|_| scope.is_search());
        let words: Vec<_> =
            [format!("Every record of {}", scope.title())].into_iter().chain(query).chain(limits).collect();
        words.join(", ")
    }

    fn status(&self, canvas: &Canvas, width: usize) -> Vec<Text> {
        match &self.stage {
            Stage::Editing(None) => Vec::new(),
            Stage::Editing(Some(problem)) => canvas.error_lines(problem, width),
            Stage::AskingToOverwrite => {
                canvas.warning_lines(format!("{} exists already.", self.path().display()), width)
            }
            Stage::Starting(..) | Stage::Writing(_) => {
                vec![canvas.muted(format!("Exporting{}", canvas.glyphs.ellipsis))]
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
            Stage::Starting(..) | Stage::Writing(_) => hints![Cancel => "cancel"],
            Stage::AskingToOverwrite => hints![Cancel => "no"],
        }
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        match (&self.stage, command) {
            (Stage::Editing(_), Command::Accept) => self.start(false, cx),
            (Stage::Editing(_), Command::Cancel) => cx.close(),
            (Stage::Editing(_), _) => {
                self.form.run(command);
                self.follow_format();
            }
            (_, Command::Cancel) => self.stage = Stage::Editing(None),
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
            (Stage::AskingToOverwrite, "y" | "Y") => self.start(true, cx),
            (Stage::AskingToOverwrite, "n" | "N") => self.stage = Stage::Editing(None),
            _ => {}
        }
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        match &mut self.stage {
            Stage::Starting(_, events) => match events.next() {
                Some(ExportEvent::Failed(problem)) => self.fail(problem),
                Some(first) => self.go_to_background(first, cx),
                None => {}
            },
            Stage::Writing(answer) => match answer.next() {
                Some(Ok(words)) => {
                    cx.close();
                    cx.say(words);
                }
                Some(Err(problem)) => self.fail(problem),
                None => {}
            },
            Stage::Editing(_) | Stage::AskingToOverwrite => {}
        }
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.panel(area, canvas.titled("Export", true));
        let inside = inside.inner(Margin::new(1, 0));
        let mut status = self.status(canvas, inside.width.into());
        if let Stage::AskingToOverwrite = self.stage {
            status.truncate(usize::from(inside.height).saturating_sub(3).max(1));
            status.push(canvas.title("Overwrite it? y/n"));
        }
        let room = inside.height.saturating_sub(2 + status.len() as u16);
        let heights =
            [Constraint::Length(2), Constraint::Length((self.form.height() + 1).min(room)), Constraint::Fill(1)];
        let [top, form, below] = Layout::vertical(heights).areas(inside);
        canvas.line(top, &canvas.plain(self.subject(state)));
        canvas.lines(below, &status);
        self.form.draw(canvas, form);
        canvas.cursor.take_if(|_| !matches!(self.stage, Stage::Editing(_)));
    }
}
