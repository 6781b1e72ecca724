//! Builds a document: JSON as a tree with folds, text with its line breaks, and tables of names and values.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::document::{Document, Fold, Line, Node, SelectedValue, ValueSource, field_name, root};
use super::{Role, counted};
use crate::model::{Header, Record, text};
use crate::payload::json::{self, Scalar, Token, TokenKind, Tokens};
use crate::payload::{Content, Decoded, Decoder, Side, json_candidate};
use crate::query::{Query, Root, term_for};

/// Bounds the memory of one layout. A 5 MB array of digits has half as many lines.
const MAX_LINES: usize = 5_000_000;
const MAX_NAME_CELLS: usize = 32;
const INDENT: usize = 2;
const HANG: usize = 4;

/// Which values are folded. It names them by path, so it carries over to the next record.
#[derive(Clone, Default)]
pub struct Folds {
    /// Everything below the top starts folded.
    compact: bool,
    toggled: HashSet<u64>,
    unsealed: HashSet<u64>,
}

impl Folds {
    pub fn toggle(&mut self, id: u64, fold: Fold) {
        let set = if matches!(fold, Fold::Sealed | Fold::Unsealed) { &mut self.unsealed } else { &mut self.toggled };
        if !set.remove(&id) {
            set.insert(id);
        }
    }

    pub fn fold_all(&mut self, compact: bool) {
        self.compact = compact;
        self.toggled.clear();
        self.unsealed.retain(|_| !compact);
    }

    fn is_open(&self, id: u64, is_top: bool) -> bool {
        (is_top || !self.compact) != self.toggled.contains(&id)
    }
}

/// What is to be marked in a document.
#[derive(Clone, Copy)]
pub struct Highlight<'a> {
    pub query: &'a Query,
    /// A search of the topic never matches a field's name; a search within the record does.
    pub in_names: bool,
}

/// An object or an array whose end has yet to come.
struct Bracket {
    line: usize,
    members: u64,
}

/// Makes a [`Document`], a line at a time.
pub struct DocumentBuilder<'a> {
    document: Document,
    folds: &'a Folds,
    in_values: Option<&'a Query>,
    in_names: Option<&'a Query>,
}

fn child_id(parent: u64, step: impl std::hash::Hash) -> u64 {
    FixedState::with_seed(parent).hash_one(step)
}

impl<'a> DocumentBuilder<'a> {
    pub fn new(folds: &'a Folds, highlight: Option<Highlight<'a>>) -> Self {
        let in_values = highlight.map(|highlight| highlight.query);
        let in_names = highlight.filter(|highlight| highlight.in_names);
        Self { document: Document::default(), folds, in_values, in_names: in_names.map(|highlight| highlight.query) }
    }

    pub fn remark(self, words: &str) -> Document {
        self.remark_on(ValueSource::Nothing, words)
    }

    fn remark_on(mut self, source: ValueSource, words: &str) -> Document {
        let node = self.add_source(source);
        self.begin_line(0, 0, node);
        self.push(words, Role::Remark);
        self.document
    }

    /// `None` for bytes that are neither JSON nor text.
    pub fn payload(mut self, side: Side, content: &Content) -> Option<Document> {
        let whole = |text: &str, scalar| {
            let term = Some(term_for(root(side), &[], scalar));
            let field = Some(field_name(root(side), &[]));
            ValueSource::Plain(SelectedValue { place: String::new(), text: text.to_owned(), term, field })
        };
        match content {
            Content::Bytes(_) => return None,
            Content::Null => {
                let words = if side == Side::Key { "(no key)" } else { "(tombstone: the record has no value)" };
                return Some(self.remark_on(whole("", Scalar::Null), words));
            }
            Content::Text(text) if text.is_empty() => {
                return Some(self.remark_on(whole("", Scalar::String("")), "(empty: zero bytes)"));
            }
            Content::Text(text) => {
                let node = self.add_source(whole(text, Scalar::String(text)));
                self.lines_of(text, Role::Text, 0, &node);
            }
            Content::Json(json) => self.json(Some(side), json, None),
        }
        Some(self.document)
    }

    pub fn headers(self, record: &Record, decoder: &Decoder) -> Document {
        let line = |Header { name, value }: &Header| {
            let root = str::from_utf8(name).ok().map(Root::Header);
            let term = |scalar| root.map(|root| term_for(root, &[], scalar));
            let known = decoder.known_header_text(name, value.as_deref());
            let (text, term, remark) = match decoder.header(name, value.as_deref()).content {
                // A query reads such a header's bytes, so no term would find it by this text.
                _ if let Some(text) = known => (text, None, ""),
                Content::Null => (String::new(), term(Scalar::Null), "(null)"),
                Content::Bytes(bytes) => (text::hex(&bytes), None, "hex "),
                Content::Json(digits) => (digits.to_string(), term(Scalar::Number(&digits)), ""),
                Content::Text(text) => {
                    (text.to_string(), term(Scalar::String(&text)), if text.is_empty() { "(empty)" } else { "" })
                }
            };
            let field = root.map(|root| field_name(root, &[]));
            (SelectedValue { place: text::escape_bytes(name).into_owned(), text, term, field }, remark)
        };
        match record.headers.is_empty() {
            true => self.remark("(no headers)"),
            false => self.table(record.headers.iter().map(line).collect()),
        }
    }

    /// A name, perhaps a remark, and a value on each line.
    pub fn table(mut self, lines: Vec<(SelectedValue, &str)>) -> Document {
        let widest = lines.iter().map(|(line, _)| text::width(&line.place)).max().unwrap_or(0).min(MAX_NAME_CELLS);
        for (position, (line, remark)) in lines.into_iter().enumerate() {
            let node =
                Node { id: child_id(0, (position, &line.place)), ..self.add_source(ValueSource::Plain(line.clone())) };
            if !self.begin_line(0, widest + 2, node) {
                break;
            }
            self.document.styled.push_searched(&line.place, Role::Field, false, self.in_names);
            self.push(&" ".repeat(widest.saturating_sub(text::width(&line.place)) + 2), Role::Text);
            self.push(remark, Role::Remark);
            self.string(&line.text, Role::Text);
        }
        self.document
    }

    /// With a `host`, the JSON is that of the string on that line, and begins there.
    fn json(&mut self, side: Option<Side>, json: &str, host: Option<usize>) {
        let source = self.add_source(ValueSource::Json(side, json.to_owned())).source;
        let mut open: Vec<Bracket> = Vec::new();
        let mut tokens = Tokens::new(json).flatten().peekable();
        let is_end = |token: &Token| matches!(token.kind, TokenKind::ObjectEnd | TokenKind::ArrayEnd);
        while let Some(first) = tokens.next() {
            if let Some(Bracket { line, .. }) = open.pop_if(|_| is_end(&first)) {
                let opener = &mut self.document.lines[line];
                if Some(line) != host {
                    opener.node.span.end = first.span().end as u32;
                }
                let indent = opener.indent.into();
                let node = opener.node.clone();
                if !self.begin_line(indent, HANG, node) {
                    return;
                }
                self.push(first.raw(), Role::Punctuation);
            } else {
                let name = Some(first).filter(|token| token.kind == TokenKind::Key);
                let Some(token) = name.map_or(Some(first), |_| tokens.next()) else { return };
                let continues_host = host.is_some() && open.is_empty();
                if !continues_host && !self.begin_member(open.last_mut(), source, name, token) {
                    return;
                }
                let line = self.document.lines.len() - 1;
                let text = token.text();
                match Role::of(token.kind) {
                    Role::String => self.string(&text, Role::String),
                    Role::Punctuation => {
                        self.push(&text, Role::Punctuation);
                        let id = self.document.lines[line].node.id;
                        let is_empty = tokens.peek().is_some_and(is_end);
                        if !is_empty && (continues_host || self.folds.is_open(id, open.is_empty())) {
                            self.document.lines[line].fold = if continues_host { Fold::Unsealed } else { Fold::Open };
                            open.push(Bracket { line, members: 0 });
                            continue;
                        }
                        self.skip_members(token.kind, &mut tokens, line);
                    }
                    role => self.document.styled.push_searched(&text, role, false, self.in_values),
                }
            }
            if tokens.peek().is_some_and(|next| !is_end(next)) {
                self.push(",", Role::Punctuation);
            }
        }
    }

    fn begin_member(&mut self, around: Option<&mut Bracket>, source: u32, name: Option<Token>, value: Token) -> bool {
        let span = value.span().start as u32..value.span().end as u32;
        let mut node = Node { source, name: name.map(|name| name.span().start as u32), span, ..Node::default() };
        let mut indent = 0;
        if let Some(around) = around {
            let opener = &self.document.lines[around.line];
            (node.parent, indent) = (Some(around.line as u32), usize::from(opener.indent) + INDENT);
            node.id = child_id(opener.node.id, name.map(|name| name.raw()).ok_or(around.members));
            around.members += 1;
        }
        let has_room = self.begin_line(indent, HANG, node);
        if let Some(name) = name.filter(|_| has_room) {
            self.document.styled.push_searched(&name.text(), Role::Field, true, self.in_names);
            self.push(": ", Role::Punctuation);
        }
        has_room
    }

    /// Ends a folded or empty bracket on its own line, with a count that is marked if a match lies inside.
    fn skip_members<'t>(&mut self, opener: TokenKind, tokens: impl Iterator<Item = Token<'t>>, line: usize) {
        let mut depth = 0;
        let mut members = 0;
        let mut hides_match = false;
        for token in tokens {
            match token.kind {
                TokenKind::ObjectEnd | TokenKind::ArrayEnd if depth == 0 => {
                    if members > 0 {
                        let (one, many) =
                            if opener == TokenKind::ObjectStart { ("field", "fields") } else { ("item", "items") };
                        self.push(&counted(members, one, many), if hides_match { Role::Match } else { Role::Remark });
                        self.document.lines[line].fold = Fold::Closed;
                    }
                    self.document.lines[line].node.span.end = token.span().end as u32;
                    return self.push(token.raw(), Role::Punctuation);
                }
                TokenKind::ObjectEnd | TokenKind::ArrayEnd => depth -= 1,
                TokenKind::ObjectStart | TokenKind::ArrayStart => {
                    members += u64::from(depth == 0);
                    depth += 1;
                }
                kind => {
                    members += u64::from(depth == 0 && kind != TokenKind::Key);
                    let query = if kind == TokenKind::Key { self.in_names } else { self.in_values };
                    hides_match = hides_match || query.is_some_and(|query| !query.highlights(&token.text()).is_empty());
                }
            }
        }
    }

    /// Ends the last line with a text. One of JSON can be opened as a tree, and one of several lines shows them.
    fn string(&mut self, text: &str, role: Role) {
        let line = self.document.lines.len() - 1;
        let Line { indent, node, .. } = &self.document.lines[line];
        let indent = usize::from(*indent);
        let node = node.clone();
        let holds_members = |json: &&str| json::validate(json).is_ok() && Tokens::new(json).nth(2).is_some();
        let fold = match json_candidate(text.as_bytes()).filter(holds_members) {
            Some(json) if self.folds.unsealed.contains(&node.id) => {
                self.push("(JSON in a string) ", Role::Remark);
                return self.json(None, json, Some(line));
            }
            Some(_) => Fold::Sealed,
            None if !text.trim_end().contains('\n') => Fold::None,
            None if self.folds.is_open(node.id, false) => Fold::Open,
            None => Fold::Closed,
        };
        self.document.lines[line].fold = fold;
        let (first, rest) = text.split_once('\n').unwrap_or_default();
        let quoted = role == Role::String;
        if !matches!(fold, Fold::Open | Fold::Closed) {
            return self.document.styled.push_searched(text, role, quoted, self.in_values);
        }
        let quote = if quoted { "\"" } else { "" };
        self.push(quote, role);
        self.document.styled.push_searched(first, role, false, self.in_values);
        if fold == Fold::Open {
            self.lines_of(rest, role, indent + INDENT, &node);
        } else {
            let hides_match = self.in_values.is_some_and(|query| !query.highlights(rest).is_empty());
            let more = counted(rest.lines().count() as u64, "more line", "more lines");
            self.push(&format!(" ({more})"), if hides_match { Role::Match } else { Role::Remark });
        }
        self.push(quote, role);
    }

    /// The tabs that indent a stack trace's frames are shown as an indent.
    fn lines_of(&mut self, text: &str, role: Role, indent: usize, node: &Node) {
        for (number, line) in text.split('\n').enumerate() {
            let words = if number > 0 || indent > 0 { line.trim_start_matches('\t') } else { line };
            if !self.begin_line(indent + INDENT * (line.len() - words.len()), indent.min(INDENT), node.clone()) {
                return;
            }
            self.document.styled.push_searched(words, role, false, self.in_values);
        }
    }

    fn add_source(&mut self, source: ValueSource) -> Node {
        self.document.sources.push(source);
        Node { source: self.document.sources.len() as u32 - 1, ..Node::default() }
    }

    fn push(&mut self, text: &str, role: Role) {
        self.document.styled.push(text, role);
    }

    /// Returns whether there is room for the line. The last one says that there was not.
    fn begin_line(&mut self, indent: usize, hang: usize, node: Node) -> bool {
        let has_room = self.document.lines.len() < MAX_LINES;
        let [indent, hang] = [indent, hang].map(|cells| u16::try_from(cells).unwrap_or(u16::MAX));
        let start = self.document.styled.text().len();
        self.document.lines.push(Line { start, indent, hang, fold: Fold::None, node });
        if !has_room {
            self.push("(too many lines to show: save the value to read the rest)", Role::Error);
        }
        has_room
    }
}

/// A query for the records that have this one's key. Bytes that are no text have none.
pub fn key_term(decoded: &Decoded) -> Option<String> {
    match &decoded.content {
        Content::Null => Some(term_for(Root::Key, &[], Scalar::Null)),
        Content::Text(text) => Some(term_for(Root::Key, &[], Scalar::String(text))),
        Content::Json(_) => {
            let document = DocumentBuilder::new(&Folds::default(), None).payload(Side::Key, &decoded.content)?;
            let mut terms: Vec<_> =
                (0..document.lines.len().min(64)).filter_map(|line| document.selected_value(line)?.term).collect();
            terms.dedup();
            (!terms.is_empty()).then(|| terms.join(" "))
        }
        Content::Bytes(_) => None,
    }
}
