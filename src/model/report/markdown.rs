//! A report in GitHub's Markdown. Text that a renderer might act on goes in a code span, where none acts: backslashes
//! alone would still leave links, mentions and references.

use super::{Block, Report, TextTable};
use crate::model::text;

impl Report {
    pub fn to_markdown(&self) -> String {
        let facts = self.facts.iter().map(|(label, value)| format!("- **{label}:** {}\n", literal(value)));
        // The heading also ends the list, which would take indented lines for its own.
        let mut parts = vec![format!("# {}\n", literal(&self.question)), facts.collect(), "## Answer\n".into()];
        parts.extend(self.answer.iter().map(block));
        if self.answer.is_empty() {
            parts.push("There are no rows.\n".into());
        }
        if !self.coverage.is_empty() {
            parts.push("## Coverage\n".into());
            parts.push(self.coverage.iter().map(|words| format!("- {}\n", sentence(words))).collect());
        }
        parts.push("## To repeat it\n".into());
        parts.push(indented([self.command.text()]));
        if !self.command.left_out().is_empty() {
            let names = sentence(&self.command.left_out().join(", "));
            parts.push(format!("The command leaves out what may be secret: {names}\n"));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(title) => format!("### {}\n", literal(title)),
        Block::Remark(words) => format!("{}\n", sentence(words)),
        Block::Lines(lines) if lines.iter().all(|line| line.trim().is_empty()) => String::new(),
        Block::Lines(lines) => indented(lines.iter().map(String::as_str)),
        Block::Table(rows) => table(rows),
    }
}

/// Unlike a fence, an indent cannot be closed by what it holds.
fn indented<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().map(|line| format!("{}\n", format!("    {}", text::escape(line)).trim_end())).collect()
}

fn table(TextTable { headings, rows }: &TextTable) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let titles = headings.iter().map(|heading| cell(&heading.title)).collect();
    let rules = headings.iter().map(|heading| if heading.is_figure { "--:" } else { "---" }.to_owned()).collect();
    let rows = rows.iter().map(|row| row.iter().map(|text| cell(text)).collect());
    [titles, rules].into_iter().chain(rows).map(line).collect()
}

/// A table splits at `|` even inside code. Renderers disagree on `\\|`, so the code ends between the two.
fn cell(content: &str) -> String {
    let content = text::escape(content);
    let pieces: Vec<&str> = content.split("\\|").collect();
    let piece = |(place, piece): (usize, &&str)| {
        let backslash = if place + 1 < pieces.len() { "\\" } else { "" };
        literal(&format!("{piece}{backslash}")).replace('|', "\\|")
    };
    pieces.iter().enumerate().map(piece).collect::<Vec<_>>().join("\\|")
}

/// Shown letter for letter.
fn literal(content: &str) -> String {
    let content = text::escape(content);
    if is_plain(&content) && content.trim() == content { content.into_owned() } else { code(&content) }
}

/// klane's own words, which quote names between backticks and may hold outside text anywhere.
fn sentence(words: &str) -> String {
    let words = text::escape(words.trim());
    let parts: Vec<&str> = words.split('`').collect();
    if parts.len().is_multiple_of(2) || words.contains("``") {
        return code(&words);
    }
    let mut written = String::new();
    for (place, part) in parts.into_iter().enumerate() {
        if place % 2 == 1 {
            push_code(&mut written, part);
            continue;
        }
        for word in part.split_inclusive(' ') {
            let bare = word.trim_end_matches(' ');
            let begins_a_block = written.is_empty() && could_begin_a_block(bare);
            if is_plain(bare) && !begins_a_block {
                written.push_str(bare)
            } else {
                push_code(&mut written, bare)
            }
            written.push_str(&word[bare.len()..]);
        }
    }
    written
}

/// Two spans that touch would read as one with other delimiters.
fn push_code(written: &mut String, content: &str) {
    written.extend([if written.ends_with('`') { " " } else { "" }, &code(content)]);
}

/// As `1.`, `-` and `---` do.
fn could_begin_a_block(word: &str) -> bool {
    word.starts_with(['-', '+'])
        || (word.starts_with(|first: char| first.is_ascii_digit()) && word.ends_with(['.', ')']))
}

fn is_plain(content: &str) -> bool {
    let is_inside_a_word = |at: usize| {
        content[..at].ends_with(char::is_alphanumeric) && content[at + 1..].starts_with(char::is_alphanumeric)
    };
    let is_inert = |(at, letter): (usize, char)| match letter {
        '_' => is_inside_a_word(at),
        _ => !letter.is_ascii_punctuation() || ".,:;-+%/()='\"?".contains(letter),
    };
    content.char_indices().all(is_inert) && !content.contains("://") && !content.to_ascii_lowercase().contains("www.")
}

fn code(content: &str) -> String {
    let longest_run = content.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest_run + 1);
    // A renderer takes one space off each end, unless there is nothing but spaces.
    let has_edge = content.starts_with(['`', ' ']) || content.ends_with(['`', ' ']);
    let space = if has_edge && content.contains(|letter| letter != ' ') { " " } else { "" };
    [&ticks, space, content, space, &ticks].concat()
}
