//! A cheap look at raw bytes for a field, which spares most records from being parsed.
//!
//! Like any prefilter, it may pass a record that does not match, and must never reject one that does.

use memchr::memmem::{self, Finder};

use super::Scalar;
use super::lookup::significant;
use super::path::FieldPath;
use super::prefilter::has_short_escape;

/// Finds a field by its last name alone, and peeks at the value after it.
#[derive(Clone, Debug)]
pub struct FieldFilter {
    /// The name and its closing quote.
    needle: Finder<'static>,
    has_short_escape: bool,
    /// Before a position, the value may be a string that holds the array.
    peeks: bool,
    has_name: bool,
}

impl FieldFilter {
    pub fn new(path: &FieldPath) -> Self {
        Self {
            needle: Finder::new(&format!("{}\"", path.last_name())).into_owned(),
            has_short_escape: has_short_escape(path.last_name()),
            peeks: !path.has_positions(),
            has_name: path.has_names(),
        }
    }

    /// Whether `bytes` could hold the field, with an object, an array or a scalar that is `wanted`.
    #[inline]
    pub fn passes(&self, bytes: &[u8], wanted: impl Fn(Scalar) -> bool) -> bool {
        !self.has_name || self.search(bytes, wanted, true)
    }

    /// The same for bytes that do not parse, where an escape somewhere is too little reason for a doubt.
    pub fn finds(&self, bytes: &[u8], wanted: impl Fn(Scalar) -> bool) -> bool {
        self.has_name && self.search(bytes, wanted, !self.name().is_ascii())
    }

    fn name(&self) -> &[u8] {
        self.needle.needle().split_last().map_or(&[], |(_, name)| name)
    }

    #[inline]
    fn search(&self, bytes: &[u8], wanted: impl Fn(Scalar) -> bool, may_be_escaped: bool) -> bool {
        let may_be_wanted = |scalar: Option<Scalar>| !self.peeks || scalar.is_none_or(&wanted);
        let name = self.name();
        let holds = |at: usize| {
            let starts_name = matches!(bytes[..at], [.., b'"' | b'.']) || name.is_empty();
            let value = bytes[at + name.len() + 1..].trim_ascii_start().strip_prefix(b":");
            starts_name && value.is_some_and(|value| may_be_wanted(peek(value.trim_ascii_start())))
        };
        // In JSON that lies in a string, a backslash comes between a name and its quote.
        let hides = |at: usize| match &bytes[at + 1..] {
            _ if self.has_short_escape => true,
            [b'u', ..] => may_be_escaped,
            _ if !bytes[..at].ends_with(name) => false,
            [b'"', rest @ ..] => match rest.trim_ascii_start() {
                [b':', value @ ..] => may_be_wanted(peek_escaped(value.trim_ascii_start())),
                other => other.starts_with(b"\\"),
            },
            other => other.starts_with(b"\\"),
        };
        self.needle.find_iter(bytes).any(holds)
            || memchr::memchr_iter(b'\\', bytes).any(hides)
            || (!bytes.starts_with(b"{\"") && is_in_lax_object(bytes, name, &may_be_wanted))
    }
}

/// For an object as Python, JavaScript or Java print one, with single quotes or none, and for JSON in UTF-16.
fn is_in_lax_object(bytes: &[u8], name: &[u8], may_be_wanted: &dyn Fn(Option<Scalar>) -> bool) -> bool {
    let bytes = significant(bytes);
    let brackets = bytes.iter().take_while(|&&byte| byte == b'[' || byte.is_ascii_whitespace()).count();
    let [b'{', members @ ..] = &bytes[brackets..] else { return false };
    let holds = |at: usize| {
        let starts_name = !members[..at].last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let rest = &members[at + name.len()..];
        let [b':' | b'=', value @ ..] = rest.strip_prefix(b"'").unwrap_or(rest).trim_ascii_start() else {
            return false;
        };
        let value = value.trim_ascii_start();
        starts_name && may_be_wanted(if value.starts_with(b"'") { peek_string(&value[1..], b"'") } else { None })
    };
    match members.trim_ascii_start() {
        [b'"', ..] => false,
        [0, b'"', 0, ..] => true,
        _ => memmem::find_iter(members, name).any(holds),
    }
}

/// The scalar that `value` starts with, if it can be told at a glance.
#[inline]
fn peek(value: &[u8]) -> Option<Scalar<'_>> {
    match value {
        [b'"', rest @ ..] => peek_string(rest, b"\""),
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
            let end = value.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))?;
            str::from_utf8(&value[..end]).ok().map(Scalar::Number)
        }
        [first @ (b't' | b'f'), ..] => Some(Scalar::Bool(*first == b't')),
        [b'n', ..] => Some(Scalar::Null),
        _ => None,
    }
}

/// The same in JSON that lies in a string.
fn peek_escaped(value: &[u8]) -> Option<Scalar<'_>> {
    value.strip_prefix(b"\\\"").map_or_else(|| peek(value), |rest| peek_string(rest, b"\\\""))
}

/// `rest` follows the opening quote.
#[inline]
fn peek_string<'a>(rest: &'a [u8], closer: &[u8]) -> Option<Scalar<'a>> {
    let end = memchr::memchr2(closer[0], b'\\', rest).filter(|&end| rest[end..].starts_with(closer))?;
    str::from_utf8(&rest[..end]).ok().map(Scalar::String)
}
