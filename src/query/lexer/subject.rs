//! Paths and `@` names, as klane, jq, JSONPath and SQL write them.

use super::source::{Lexed, Source, is_space};
use crate::payload::json::is_name_character;
use crate::query::clause::{Subject, SubjectKind};
use crate::query::path::{FieldPath, Position};

impl Source<'_> {
    pub fn subject(&self, at: usize) -> Option<Lexed<Subject>> {
        self.subject_before(at, None)
    }

    /// A header's name may hold almost anything, so it must be told of a further character that ends it.
    pub fn subject_before(&self, at: usize, stop: Option<char>) -> Option<Lexed<Subject>> {
        let is_special = self.rest(at).starts_with('@') && !self.rest(at + 1).starts_with(['.', '[']);
        let (kind, end) = if is_special {
            self.special(at + 1, stop)?
        } else {
            let (path, end) = self.path(at)?;
            (SubjectKind::Path { under: None, path }, end)
        };
        Some((Subject { kind, at }, end))
    }

    fn path(&self, at: usize) -> Option<Lexed<FieldPath>> {
        if let Some((name, end)) = self.after(at, "$..").and_then(|name_at| self.name(name_at)) {
            return Some((FieldPath::at_any_depth(name), end));
        }
        let mut path = FieldPath::root();
        let start = match self.rest(at).as_bytes() {
            [b'$' | b'@', b'.' | b'[', ..] => at + 1,
            [b'.' | b'[', ..] => at,
            _ => {
                let (name, end) = self.name(at)?;
                path.push_name(&name);
                end
            }
        };
        let (path, end) = self.steps(start, path);
        let has_name = self.text[at..end].contains(|next: char| !matches!(next, '$' | '@' | '.' | '-'));
        has_name.then_some((path, end))
    }

    /// Adds the names and positions that follow.
    pub fn steps(&self, mut at: usize, mut path: FieldPath) -> Lexed<FieldPath> {
        loop {
            let separator = [".", "?.", "->>", "->"].into_iter().find_map(|separator| self.after(at, separator));
            let is_arrow = self.rest(at).starts_with('-');
            let next = separator.unwrap_or(at);
            if let Some((position, end)) = self.position(next) {
                path.push_position(position);
                at = end;
            } else if let Some((name, end)) = self.name_in_brackets(next) {
                path.push_name(&name);
                at = end;
            } else if let Some((name, end)) = separator.and_then(|next| self.name(next)) {
                path.push_name(&name);
                at = end;
            } else if separator.is_some() && !is_arrow && self.rest(next).starts_with('.') {
                path.push_name("");
                at = next;
            } else {
                // jq's `?` says that a field may be missing, which any may here.
                let is_optional =
                    self.rest(at).starts_with('?') && self.ends_term(at + 1) && self.text.contains("select(");
                return (path.finished(), at + usize::from(is_optional));
            }
        }
    }

    /// A bare name that a bracket follows is a function's.
    fn name(&self, at: usize) -> Option<Lexed<String>> {
        if let Some((name, end)) = self.quoted(at) {
            return Some((name.text, end));
        }
        if let Some(end) = self.closing(at, '`') {
            return Some((self.text[at + 1..end - 1].into(), end));
        }
        let start = self.after(at, "@").unwrap_or(at);
        let mut end = self.skip(start, |next| is_name_character(next) || next == '$');
        let points_at_a_name = |next: char| next.is_alphabetic() || matches!(next, '_' | '>' | '\'' | '"');
        if self.text[start..end].ends_with('-')
            && self.rest(end).strip_prefix('>').is_some_and(|rest| rest.starts_with(points_at_a_name))
        {
            end -= 1;
        }
        (end > start && !self.rest(end).starts_with('(')).then(|| (self.text[at..end].into(), end))
    }

    /// `['name']`.
    fn name_in_brackets(&self, at: usize) -> Option<Lexed<String>> {
        let (name, end) = self.quoted(self.after(at, "[")?)?;
        Some((name.text, self.after(end, "]")?))
    }

    /// `[0]`, `[-1]`, `[*]` or `[]`.
    fn position(&self, at: usize) -> Option<Lexed<Position>> {
        let start = self.after(at, "[")?;
        let end = self.skip(start, |next| next.is_ascii_digit() || matches!(next, '*' | '-'));
        let position = match &self.text[start..end] {
            "" | "*" => Position::Any,
            number => Position::At(number.parse().ok()?),
        };
        Some((position, self.after(end, "]")?))
    }

    /// What follows an `@`.
    fn special(&self, at: usize, stop: Option<char>) -> Option<Lexed<SubjectKind>> {
        let name_end = self.skip(at, is_name_character);
        let name = Some(self.text[at..name_end].to_lowercase()).filter(|name| !name.is_empty())?;
        if matches!(name.as_str(), "header" | "headers") {
            let header = self.name_in_brackets(name_end).or_else(|| self.header_name(self.after(name_end, ".")?, stop));
            let nameless = (SubjectKind::Special("header".into()), self.after(name_end, ".").unwrap_or(name_end));
            return Some(header.map_or(nameless, |(header, end)| (SubjectKind::Header(header), end)));
        }
        Some(match self.steps(name_end, FieldPath::root()) {
            (path, _) if path == FieldPath::root() => (SubjectKind::Special(name), name_end),
            (path, end) => (SubjectKind::Path { under: Some(name), path }, end),
        })
    }

    fn header_name(&self, at: usize, stop: Option<char>) -> Option<Lexed<String>> {
        if let Some((name, end)) = self.quoted(at) {
            return Some((name.text, end));
        }
        let end = self.skip(at, |next| !is_space(next) && !"=<>~≠≤≥(),".contains(next) && Some(next) != stop);
        let name = &self.text[at..end];
        let name = match name.rsplit_once('.') {
            Some((name, _method)) if self.rest(end).starts_with('(') => name,
            _ => name.strip_suffix('!').unwrap_or(name),
        };
        (!name.is_empty()).then(|| (name.into(), at + name.len()))
    }
}
