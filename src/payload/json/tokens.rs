//! A validating pull tokenizer that neither recurses nor allocates.

use std::borrow::Cow;
use std::ops::Range;

use super::strings::unescape;

/// How deep objects and arrays may nest.
pub const MAX_DEPTH: usize = 512;

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    ObjectStart,
    ObjectEnd,
    ArrayStart,
    ArrayEnd,
    Key,
    String,
    Number,
    True,
    False,
    Null,
}

impl TokenKind {
    /// Whether it opens an object or an array.
    #[inline]
    pub fn is_start(self) -> bool {
        matches!(self, Self::ObjectStart | Self::ArrayStart)
    }

    #[inline]
    pub fn is_end(self) -> bool {
        matches!(self, Self::ObjectEnd | Self::ArrayEnd)
    }
}

/// A leaf of a document. A number is its own digits; a string is unescaped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(&'a str),
}

/// Commas, colons and white space are checked but not reported.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    escaped: bool,
    start: usize,
    end: usize,
    source: &'a str,
}

impl<'a> Token<'a> {
    /// The token's bytes in the source, with a string's quotes.
    pub fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The token as it was written.
    #[inline]
    pub fn raw(&self) -> &'a str {
        &self.source[self.span()]
    }

    /// What a key or string says, or any other token as written. Half a surrogate pair becomes U+FFFD.
    #[inline(always)]
    pub fn text(&self) -> Cow<'a, str> {
        if !matches!(self.kind, TokenKind::Key | TokenKind::String) {
            return Cow::Borrowed(self.raw());
        }
        let inside = &self.source[self.start + 1..self.end - 1];
        if self.escaped { Cow::Owned(unescape(inside)) } else { Cow::Borrowed(inside) }
    }

    /// The leaf that this token is, given its own [`Token::text`]. Keys and brackets are none.
    #[inline]
    pub fn scalar<'t>(&self, text: &'t str) -> Option<Scalar<'t>> {
        match self.kind {
            TokenKind::String => Some(Scalar::String(text)),
            TokenKind::Number => Some(Scalar::Number(text)),
            TokenKind::True | TokenKind::False => Some(Scalar::Bool(self.kind == TokenKind::True)),
            TokenKind::Null => Some(Scalar::Null),
            TokenKind::ObjectStart
            | TokenKind::ObjectEnd
            | TokenKind::ArrayStart
            | TokenKind::ArrayEnd
            | TokenKind::Key => None,
        }
    }
}

/// Where and why a text is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JsonError {
    /// In bytes.
    pub offset: usize,
    pub cause: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expect {
    Value,
    FirstElement,
    FirstKey,
    /// A comma or a closing bracket; at the top, the end of the text.
    More,
    Nothing,
}

/// The tokens of one document. It ends after the first error, and a clone resumes from the same place.
#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    source: &'a str,
    at: usize,
    depth: usize,
    expect: Expect,
    in_object: bool,
    /// One bit for each open bracket: whether it was opened inside an object. The innermost word comes first, since
    /// a variable index would keep the whole tokenizer out of registers.
    parents: [u64; MAX_DEPTH / 64],
}

/// It tells what kind of value a document is, and is all of a scalar.
#[inline]
pub fn first_token(json: &str) -> Option<Token<'_>> {
    Tokens::new(json).next()?.ok()
}

pub fn validate(text: &str) -> Result<(), JsonError> {
    let mut tokens = Tokens::new(text);
    while tokens.advance()?.is_some() {}
    Ok(())
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Result<Token<'a>, JsonError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.advance().inspect_err(|_| self.expect = Expect::Nothing).transpose()
    }
}

impl<'a> Tokens<'a> {
    #[inline]
    pub fn new(source: &'a str) -> Self {
        Self { source, at: 0, depth: 0, expect: Expect::Value, in_object: false, parents: [0; _] }
    }

    /// How many objects and arrays are open after the last token.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Takes the next value whole, and gives it as it was written. `None` at a closing bracket or an error.
    pub fn next_value(&mut self) -> Option<&'a str> {
        let depth = self.depth;
        let first = self.next()?.ok().filter(|_| self.depth >= depth)?;
        let mut end = first.end;
        while self.depth > depth {
            end = self.next()?.ok()?.end;
        }
        Some(&self.source[first.start..end])
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<Option<Token<'a>>, JsonError> {
        let mut byte = self.peek();
        let wants_key = match self.expect {
            Expect::Value => false,
            Expect::More if self.depth == 0 => {
                return if self.at == self.source.len() { Ok(None) } else { self.fail("expected the end") };
            }
            Expect::More if byte == b',' => {
                self.at += 1;
                byte = self.peek();
                self.in_object
            }
            _ if self.expect == Expect::Nothing => return Ok(None),
            _ if byte == if self.in_object { b'}' } else { b']' } => return Ok(Some(self.close())),
            Expect::FirstKey | Expect::FirstElement => self.in_object,
            Expect::More | Expect::Nothing => return self.fail("expected a comma or a closing bracket"),
        };
        let start = self.at;
        if byte == b'"' {
            let escaped = self.string()?;
            let token = self.token(if wants_key { TokenKind::Key } else { TokenKind::String }, start, escaped);
            self.expect = if wants_key { Expect::Value } else { Expect::More };
            if wants_key {
                if self.peek() != b':' {
                    return self.fail("expected a colon");
                }
                self.at += 1;
            }
            return Ok(Some(token));
        }
        if wants_key {
            return self.fail("expected a quoted name");
        }
        self.expect = Expect::More;
        let kind = match byte {
            b'-' | b'0'..=b'9' => self.number()?,
            b'{' => self.open(TokenKind::ObjectStart)?,
            b'[' => self.open(TokenKind::ArrayStart)?,
            b't' => self.word("true", TokenKind::True)?,
            b'f' => self.word("false", TokenKind::False)?,
            _ => self.word("null", TokenKind::Null)?,
        };
        Ok(Some(self.token(kind, start, false)))
    }

    #[inline(always)]
    fn token(&self, kind: TokenKind, start: usize, escaped: bool) -> Token<'a> {
        Token { kind, escaped, start, end: self.at, source: self.source }
    }

    /// The byte at the cursor. Past the end it is NUL, which is valid nowhere.
    #[inline(always)]
    fn byte(&self) -> u8 {
        self.source.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte();
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return byte;
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn fail<T>(&self, cause: &'static str) -> Result<T, JsonError> {
        Err(JsonError { offset: self.at, cause: if self.at < self.source.len() { cause } else { "unexpected end" } })
    }

    #[inline(always)]
    fn open(&mut self, kind: TokenKind) -> Result<TokenKind, JsonError> {
        if self.depth == MAX_DEPTH {
            return self.fail("nested more than 512 deep");
        }
        if self.depth.is_multiple_of(64) && self.depth > 0 {
            let [a, b, c, d, e, f, g, _] = self.parents;
            self.parents = [0, a, b, c, d, e, f, g];
        }
        self.parents[0] = self.parents[0] << 1 | u64::from(self.in_object);
        self.in_object = kind == TokenKind::ObjectStart;
        self.expect = if self.in_object { Expect::FirstKey } else { Expect::FirstElement };
        self.depth += 1;
        self.at += 1;
        Ok(kind)
    }

    #[inline(always)]
    fn close(&mut self) -> Token<'a> {
        let kind = if self.in_object { TokenKind::ObjectEnd } else { TokenKind::ArrayEnd };
        self.depth -= 1;
        self.in_object = self.parents[0] & 1 == 1;
        self.parents[0] >>= 1;
        if self.depth.is_multiple_of(64) && self.depth > 0 {
            let [_, a, b, c, d, e, f, g] = self.parents;
            self.parents = [a, b, c, d, e, f, g, 0];
        }
        self.expect = Expect::More;
        self.at += 1;
        self.token(kind, self.at - 1, false)
    }

    #[inline(always)]
    fn word(&mut self, word: &str, kind: TokenKind) -> Result<TokenKind, JsonError> {
        if !self.source.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            return self.fail("expected a value");
        }
        self.at += word.len();
        Ok(kind)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<TokenKind, JsonError> {
        self.at += usize::from(self.byte() == b'-');
        if self.byte() == b'0' {
            self.at += 1;
        } else {
            self.digits()?;
        }
        if self.byte() == b'.' {
            self.at += 1;
            self.digits()?;
        }
        if matches!(self.byte(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(TokenKind::Number)
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), JsonError> {
        let start = self.at;
        while self.byte().is_ascii_digit() {
            self.at += 1;
        }
        if self.at == start { self.fail("expected a digit") } else { Ok(()) }
    }

    /// Moves past a string, and tells whether it holds an escape.
    #[inline(always)]
    fn string(&mut self) -> Result<bool, JsonError> {
        let bytes = self.source.as_bytes();
        let mut escaped = false;
        self.at += 1;
        loop {
            self.at = end_of_plain_run(bytes, self.at);
            if self.byte() == b'"' {
                self.at += 1;
                return Ok(escaped);
            }
            self.at += match &bytes[self.at..] {
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) => 6,
                [b'\\', ..] => return self.fail("bad escape"),
                _ => return self.fail("control character in a string"),
            };
            escaped = true;
        }
    }
}

/// The first quote, backslash or control byte from `at` on, found eight bytes at a time: most strings are too short
/// to repay a call into `memchr`.
#[inline(always)]
fn end_of_plain_run(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 moves the quote to 0x20 and keeps control bytes below it, so one test finds both.
        let quote_or_control = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES * 0x80);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes.get(at).is_some_and(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        at += 1;
    }
    at
}
