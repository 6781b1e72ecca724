//! Cuts `.proto` text into tokens, and steps through them.

use crate::model::text;

/// Of brackets, which bounds the parser's recursion.
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a number.
    Word,
    Quoted,
    Mark,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// With its quotes, so that no string is taken for a keyword.
    pub text: &'a str,
    pub line: usize,
    start: usize,
}

/// An error starts with its line and column.
pub struct Tokens<'a> {
    source: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Result<Self, String> {
        let mut tokens = Vec::new();
        let mut start = 0;
        let mut line = 1;
        let mut depth = 0_usize;
        while start < source.len() {
            let (kind, length) = first_token(&source[start..]).map_err(|cause| placed(source, start, cause))?;
            let text = &source[start..start + length];
            match text {
                "{" | "[" | "<" | "(" => depth += 1,
                "}" | "]" | ">" | ")" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > MAX_NESTING {
                return Err(placed(source, start, &format!("it nests more than {MAX_NESTING} deep")));
            }
            tokens.extend(kind.map(|kind| Token { kind, text, line, start }));
            line += text.matches('\n').count();
            start += length;
        }
        tokens.push(Token { kind: TokenKind::End, text: "", line, start });
        Ok(Self { source, tokens, next: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, count: usize) -> Token<'a> {
        self.tokens[(self.next + count).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += 1;
        token
    }

    /// Steps over the next token if it is this one.
    pub fn take(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.take(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T, String> {
        let next = self.peek();
        let found = match next.kind {
            TokenKind::End => "the end of the file".to_owned(),
            _ => format!("`{}`", text::truncate(next.text, 40, "…")),
        };
        Err(placed(self.source, next.start, &format!("expected {what}, not {found}")))
    }

    pub fn word(&mut self) -> Result<&'a str, String> {
        if self.peek().kind == TokenKind::Word { Ok(self.advance().text) } else { self.expected("a name") }
    }

    /// Words joined by dots, which may have a dot before them.
    pub fn dotted_name(&mut self) -> Result<String, String> {
        let mut name = String::from(if self.take(".") { "." } else { "" });
        name.push_str(self.word()?);
        while self.take(".") {
            name.extend([".", self.word()?]);
        }
        Ok(name)
    }

    /// Strings that follow each other are one. Only names are read from them, which need no escapes.
    pub fn string(&mut self) -> Result<String, String> {
        if self.peek().kind != TokenKind::Quoted {
            return self.expected("text in quotes");
        }
        let mut joined = String::new();
        while self.peek().kind == TokenKind::Quoted {
            let quoted = self.advance().text;
            joined.push_str(&quoted[1..quoted.len() - 1]);
        }
        Ok(joined)
    }

    pub fn integer(&mut self) -> Result<i64, String> {
        let sign = if self.take("-") { -1 } else { 1 };
        let digits = self.peek().text;
        let magnitude = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => u32::from_str_radix(&digits[2..], 16),
            [b'0', ..] => u32::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        let Ok(magnitude) = magnitude else { return self.expected("a whole number of 32 bits") };
        self.advance();
        Ok(sign * i64::from(magnitude))
    }

    /// Steps over an opening bracket and all up to the one that closes it. Gives those tokens.
    pub fn bracketed(&mut self) -> Result<&[Token<'a>], String> {
        let first = self.next;
        let mut depth = 0_usize;
        loop {
            match self.peek().text {
                "" => return self.expected("a closing bracket"),
                "{" | "[" | "(" => depth += 1,
                "}" | "]" | ")" => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Ok(&self.tokens[first..self.next]);
            }
        }
    }
}

fn placed(source: &str, offset: usize, cause: &str) -> String {
    let (line, column) = text::line_and_column(source, offset);
    format!("{line}:{column}: {cause}")
}

/// Its kind and its length. White space and comments have no kind.
fn first_token(rest: &str) -> Result<(Option<TokenKind>, usize), &'static str> {
    let run = |goes_on: &dyn Fn(char) -> bool| rest.find(|character| !goes_on(character)).unwrap_or(rest.len());
    let is_space = |character: char| character.is_whitespace() || character == '\u{feff}';
    let first = rest.chars().next().unwrap_or_default();
    Ok(match rest.as_bytes() {
        // The second kind is allowed inside an option's value.
        [b'/', b'/', ..] | [b'#', ..] => (None, run(&|character| character != '\n')),
        [b'/', b'*', ..] => (None, rest[2..].find("*/").ok_or("a comment is never closed")? + 4),
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let mut is_escaped = false;
            let is_end = |byte: &u8| {
                let is_end = byte == quote && !is_escaped;
                is_escaped = *byte == b'\\' && !is_escaped;
                is_end
            };
            (Some(TokenKind::Quoted), inside.iter().position(is_end).ok_or("a quote is never closed")? + 2)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            (Some(TokenKind::Word), run(&|character| character.is_ascii_alphanumeric() || "_.+-".contains(character)))
        }
        _ if is_space(first) => (None, run(&is_space)),
        _ if first.is_alphabetic() || first == '_' => {
            (Some(TokenKind::Word), run(&|character| character.is_alphanumeric() || "_-".contains(character)))
        }
        _ => (Some(TokenKind::Mark), first.len_utf8()),
    })
}
