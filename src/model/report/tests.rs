//! Judged by an independent Markdown parser.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::*;
use crate::model::text;

const PIECES: [&str; 40] = [
    "a",
    "7",
    " ",
    "  ",
    "|",
    "\\",
    "`",
    "``",
    "*",
    "_",
    "__",
    "~~",
    "#",
    "-",
    "---",
    "1.",
    "+",
    ">",
    "<b>",
    "<!--",
    "[x]",
    "(y)",
    "![",
    "&amp;",
    "$",
    "^",
    "=",
    ":",
    "http://x.test",
    "www.x.test",
    "@ops",
    "\n",
    "\r",
    "\t",
    "\x1b[2J",
    "東",
    "{#id}",
    "[^1]",
    "\u{202e}",
    "    ",
];

fn hostile(random: &mut fastrand::Rng) -> String {
    (0..random.usize(1..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn report_of(content: &str) -> Report {
    let headings = ["A", "B"].map(|title| Heading { title: title.into(), is_figure: false }).into();
    let table = TextTable { headings, rows: vec![vec![content.into(), "end".into()]] };
    let mut command = CommandLine::default();
    command.word(content);
    Report {
        question: content.into(),
        facts: vec![("Cluster", content.into())],
        answer: vec![
            Block::Lines(vec!["first".into(), content.into()]),
            Block::Heading(content.into()),
            Block::Remark(format!("{content} end")),
            Block::Table(table),
        ],
        coverage: vec![format!("{content} end")],
        command,
    }
}

fn events(markdown: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_MATH
        | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, options)
}

fn structure(markdown: &str) -> Vec<Event<'_>> {
    events(markdown).filter(|event| !matches!(event, Event::Text(_) | Event::Code(_))).collect()
}

fn cells(markdown: &str) -> Vec<String> {
    let mut cells = Vec::new();
    let mut words = String::new();
    for event in events(markdown) {
        match event {
            Event::Start(Tag::TableCell) => words.clear(),
            Event::Text(part) | Event::Code(part) => words.push_str(&part),
            Event::End(TagEnd::TableCell) => cells.push(words.clone()),
            _ => {}
        }
    }
    cells
}

#[test]
fn outside_text_changes_no_structure_and_reads_back_from_a_cell() {
    let tame = report_of("tame").to_markdown();
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..3000 {
        let content = hostile(&mut random);
        let markdown = report_of(&content).to_markdown();
        assert_eq!(structure(&markdown), structure(&tame), "{content:?} in\n{markdown}");
        assert_eq!(cells(&markdown), ["A", "B", &text::escape(&content), "end"], "{markdown}");
    }
}

#[test]
fn links_and_mentions_are_code_and_plain_words_are_not() {
    let coverage = vec!["see https://x.test or `klane lag`, @ops #12 order_id 14:02:11".into()];
    let markdown = Report { coverage, ..Report::default() }.to_markdown();
    assert!(markdown.contains("- see `https://x.test` or `klane lag`, `@ops` `#12` order_id 14:02:11\n"), "{markdown}");
}
